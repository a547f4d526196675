/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the public header promises of a stream, for every algorithm. */
#include <fenv.h>
#include <float.h>
#include <math.h>

#include "dsp/sizes.h"
#include "scene.h"

static Audio *speech(int channels, int rate, int frames)
{
    g_autoptr(Scene) scene = scene_load("table4");
    Audio *audio = audio_new(rate, channels, frames);
    for (int c = 0; c < channels; c++)
        memcpy(audio->planes[c], scene->mixture->planes[c % 4] + (ptrdiff_t)c / 4 * 50000,
               frames * sizeof(float));
    return audio;
}

static BssSettings random_settings(GRand *random, int trial)
{
    static const int rates[] = {8000, 11025, 16000, 22050, 32000, 44100, 48000, 96000, 192000};
    static const double aheads[] = {0, 0, 3, 700, 5200};
    int rate = rates[g_rand_int_range(random, 0, G_N_ELEMENTS(rates))];
    BssSettings s = bss_settings_default(rate, g_rand_int_range(random, 2, 5));
    s.algorithm = trial % 3;
    s.sources = g_rand_int_range(random, 0, s.channels + 1);
    s.latency_ms = 8 << g_rand_int_range(random, 0, 7);
    s.learn_ahead_ms = aheads[trial / 3 % G_N_ELEMENTS(aheads)];
    s.filter_length_ms = g_rand_boolean(random) ? 0 : g_rand_double_range(random, 0.01, 700);
    s.memory_ms = g_rand_boolean(random) ? 0 : g_rand_double_range(random, 1, 5000);
    s.threads = 1;
    return s;
}

#ifdef __SANITIZE_THREAD__
enum { TRIALS = 15 }; /* each algorithm with each learn-ahead, once */
#else
enum { TRIALS = 30 };
#endif

static void test_cuts_and_threads_do_not_matter(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < TRIALS; trial++) {
        BssSettings settings = random_settings(random, trial);
        g_autoptr(Audio) input =
            speech(settings.channels, settings.rate, MIN(7 * settings.rate, 100000) + trial);
        g_autoptr(Audio) whole = separate(&settings, input);
        settings.threads = 3;
        g_autoptr(BssDemixer) demixer = demixer_new(&settings);
        g_autoptr(Audio) pieces = run_stream(demixer, input, settings.sources, random);
        g_assert_cmpfloat(audio_difference(whole, pieces), ==, 0);
        g_assert_cmpfloat(audio_peak(whole), <=, 2 * audio_peak(input));
    }
}

/* As for a recording, where the post-filter has a thread of its own. A reset and a new stream
 * follow. */
static void test_threads_do_not_matter_to_a_long_delay(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(Audio) input = speech(2, 8000, 16000);
    BssSettings settings = bss_recording_default(input->rate, 2).settings;
    settings.learn_ahead_ms = 10000;
    settings.threads = 1;
    g_autoptr(BssDemixer) one = demixer_new(&settings);
    settings.threads = 3;
    g_autoptr(BssDemixer) three = demixer_new(&settings);
    g_assert_cmpint(bss_demixer_delay(one), <=,
                    bss_frames(settings.learn_ahead_ms + settings.latency_ms, input->rate));
    for (int stream = 0; stream < 2; stream++) {
        g_autoptr(Audio) whole = run_stream(one, input, 0, NULL);
        g_autoptr(Audio) pieces = run_stream(three, input, 0, random);
        g_assert_cmpfloat(audio_difference(whole, pieces), ==, 0);
        g_assert_cmpfloat(audio_difference(whole, input), >, 0.01);
        bss_demixer_reset(one);
        bss_demixer_reset(three);
    }
}

/* Frozen from the start, the output is the input, in time with it and no later than was said. */
static void test_delay(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int trial = 0; trial < 15; trial++) {
        BssSettings settings = random_settings(random, trial);
        settings.sources = 0;
        settings.controls.adapt = false;
        g_autoptr(BssDemixer) demixer = demixer_new(&settings);
        int delay = (int)bss_demixer_delay(demixer);
        double allowed = settings.learn_ahead_ms +
                         (settings.algorithm == BSS_ALGORITHM_EASI ? 0 : settings.latency_ms);
        g_assert_cmpfloat(delay, <=, allowed * settings.rate / 1000);

        g_autoptr(Audio) input =
            audio_noise(random, settings.rate, settings.channels, delay + 20000);
        g_autoptr(Audio) output = audio_new(settings.rate, settings.channels, input->frames);
        int read = 0;
        int longest = 0;
        for (int written = delay; written < input->frames; written++) {
            pump(demixer, input, written == delay ? 0 : written, written + 1, output, &read, NULL);
            longest = MAX(longest, written + 1 - read);
        }
        g_assert_cmpint(longest, <=, delay);
        if (settings.learn_ahead_ms <
            5000) /* above, a second is kept for tracks that start apart */
            g_assert_cmpint(longest, ==, delay);
        pump_rest(demixer, output, &read);
        g_assert_cmpfloat(audio_difference(input, output), <, 1e-5);
    }
}

static void test_limits(void)
{
    static const struct {
        int rate, channels, algorithm;
        const char *message;
    } cases[] = {
        {16000, 17, BSS_ALGORITHM_IVA, "the channel count is 17, but the limit for iva is 1 to 16"},
        {7999, 2, BSS_ALGORITHM_MDP,
         "the sample rate is 7999 Hz, but the limit for mdp is 8000 to 192000 Hz"},
        {192001, 2, BSS_ALGORITHM_IVA,
         "the sample rate is 192001 Hz, but the limit for iva is 8000 to 192000 Hz"},
        {250, 65, BSS_ALGORITHM_EASI, "the channel count is 65, but the limit is 1 to 64"},
    };
    BssError error;
    for (guint n = 0; n < G_N_ELEMENTS(cases); n++) {
        BssSettings settings = bss_settings_default(cases[n].rate, cases[n].channels);
        settings.algorithm = cases[n].algorithm;
        g_assert_null(bss_demixer_new(&settings, &error));
        g_assert_cmpint(error.status, ==, BSS_ERROR_SETTINGS);
        g_assert_cmpstr(error.message, ==, cases[n].message);
    }
    BssSettings settings = bss_settings_default(192000, 16);
    settings.latency_ms = NAN;
    g_assert_null(bss_demixer_new(&settings, NULL));
    settings.latency_ms = 32;
    settings.learn_ahead_ms = BSS_MAX_LEARN_AHEAD_MS;
    settings.memory_ms = BSS_MAX_MEMORY_MS;
    settings.filter_length_ms = BSS_MAX_FILTER_LENGTH_MS;
    g_assert_null(bss_demixer_new(&settings, &error));
    g_assert_cmpint(error.status, ==, BSS_ERROR_MEMORY);
}

static void test_edges_of_the_limits(void)
{
    static const int cases[][4] = {{8000, 16, BSS_ALGORITHM_IVA, 12000},
                                   {192000, 2, BSS_ALGORITHM_MDP, 99000},
                                   {1, 64, BSS_ALGORITHM_EASI, 36000},
                                   {100, 1, BSS_ALGORITHM_IVA, 500}};
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (guint n = 0; n < G_N_ELEMENTS(cases); n++) {
        g_autoptr(Audio) input = audio_noise(random, cases[n][0], cases[n][1], cases[n][3]);
        BssSettings settings = streaming_settings(input);
        settings.algorithm = cases[n][2];
        g_autoptr(Audio) output = separate(&settings, input);
        g_assert_cmpfloat(audio_peak(output), <=, 1);
        g_assert_cmpint(audio_difference(input, output) == 0, ==, input->channels == 1);
    }
}

static float largest_step(const float *samples, int first, int end)
{
    float most = 0;
    for (int t = first; t < end; t++)
        most = fmaxf(most, fabsf(samples[t] - samples[t - 1]));
    return most;
}

/* Slow tones of two sizes: a click would be a step far above their own. */
static void test_switches_do_not_click(void)
{
    g_autoptr(Scene) scene = scene_load("panned");
    g_autoptr(Audio) tones = audio_new(16000, 3, 32000);
    g_autoptr(Audio) output = audio_new(16000, 3, tones->frames);
    BssSettings settings = streaming_settings(tones);
    g_autoptr(BssDemixer) demixer = demixer_new(&settings);
    audio_free(run_stream(demixer, scene->mixture, 0, NULL));
    for (int t = 0; t < tones->frames; t++) {
        tones->planes[0][t] = 0.3F * sinf((float)t / 40);
        tones->planes[1][t] = -0.4F * cosf((float)t / 50);
    }
    int read = 0;
    settings.controls.adapt = false;
    settings.controls.suppression_db = 0;
    for (int step = 0; step < 8; step++) {
        settings.controls.bypass = step == 1 || step == 2;
        settings.controls.solo = step == 4 ? 1 : step == 5 ? 2 : -1;
        bss_demixer_control(demixer, &settings.controls);
        if (step == 7)
            bss_demixer_reset(demixer);
        pump(demixer, tones, step * 4000, (step + 1) * 4000, output, &read, NULL);
    }
    pump_rest(demixer, output, &read);
    assert_at_most(largest_step(output->planes[0], 100, 32000), 0.04);
    g_assert_cmpfloat(energy(output->planes[0] + 2000, tones->planes[0] + 2000, 1000), >, 1);
    g_assert_cmpfloat(energy(output->planes[0] + 6000, tones->planes[0] + 6000, 4000), <, 1e-20);
    g_assert_cmpfloat(energy(output->planes[0] + 18000, output->planes[1] + 18000, 1000), <, 1e-20);
    g_assert_cmpfloat(energy(output->planes[0] + 31000, tones->planes[0] + 31000, 500), <, 1e-2);
}

static void test_new_streams_keep_what_was_learned(void)
{
    g_autoptr(Scene) scene = scene_load("together");
    g_autoptr(Audio) start = audio_part(scene->mixture, 2, 0, 16000 * 12);
    g_autoptr(Audio) output = audio_new(16000, 2, start->frames);
    g_autoptr(Audio) silence = audio_new(16000, 2, 16000);
    BssSettings settings = streaming_settings(start);
    g_autoptr(BssDemixer) demixer = demixer_new(&settings);
    int read = 0;
    pump(demixer, start, 0, start->frames, output, &read, NULL);
    bss_demixer_flush(demixer);
    g_autoptr(Audio) after_flush = run_stream(demixer, silence, 0, NULL);
    g_assert_cmpfloat(audio_peak(after_flush), ==, 0);
    g_autoptr(Audio) again = run_stream(demixer, start, 0, NULL);
    assert_at_least(gain_db(scene, again, 0, 1), 10);
    bss_demixer_reset(demixer);
    g_autoptr(Audio) forgotten = run_stream(demixer, start, 0, NULL);
    g_autoptr(Audio) fresh = separate(&settings, start);
    assert_at_most(fabs(gain_db(scene, forgotten, 0, 0.5) - gain_db(scene, fresh, 0, 0.5)), 0.5);
    assert_at_least(gain_db(scene, forgotten, 9, 12), 8);
}

static gpointer cancel_soon(gpointer demixer)
{
    g_usleep(20000);
    bss_demixer_cancel(demixer);
    return NULL;
}

static void test_cancel(void)
{
    g_autoptr(Scene) scene = scene_load("table4");
    g_autoptr(Audio) output = audio_new(16000, 4, scene->mixture->frames);
    g_autoptr(Audio) scrap = audio_part(scene->mixture, 4, 0, 100);
    BssSettings settings = recording_settings(scene->mixture);
    g_autoptr(BssDemixer) demixer = demixer_new(&settings);
    int read = 0;
    pump(demixer, scene->mixture, 0, output->frames, output, &read, NULL);
    bss_demixer_drain(demixer);
    GThread *thread = g_thread_new(NULL, cancel_soon, demixer);
    g_assert_cmpuint(bss_demixer_read(demixer, output->planes, output->frames), <, output->frames);
    g_thread_join(thread);
    g_assert_cmpuint(bss_demixer_read(demixer, output->planes, 1), ==, 0);
    bss_demixer_flush(demixer);
    audio_free(run_stream(demixer, scrap, 0, NULL));
}

/* Audio that comes far faster than it can be learned from stands for a learner short of CPU. */
static void test_live_never_waits(void)
{
    g_autoptr(Audio) input = speech(12, 8000, 400000);
    g_autoptr(Audio) output = audio_new(8000, 1, input->frames);
    BssSettings settings = streaming_settings(input);
    settings.live = true;
    settings.sources = 1;
    settings.latency_ms = 200;
    g_autoptr(BssDemixer) demixer = demixer_new(&settings);
    BssStats stats;
    int read = 0;
    pump(demixer, input, 0, input->frames, output, &read, NULL);
    g_assert_cmpint(read, >=, input->frames - (int)bss_demixer_delay(demixer));
    bss_demixer_stats(demixer, &stats);
    g_assert_false(stats.keeping_up);
}

/* A live stream does not wait, so the test does: it plays the scene until the filters are good.
 * The pauses grow, or a learner short of CPU would only ever have room for the scene's opening. */
static void test_live_separates(gconstpointer learn_ahead_ms)
{
    g_autoptr(Scene) scene = scene_load("together");
    g_autoptr(Audio) start = audio_part(scene->mixture, 2, 0, 16000 * 16);
    BssSettings settings = streaming_settings(start);
    settings.live = true;
    settings.learn_ahead_ms = GPOINTER_TO_INT(learn_ahead_ms);
    settings.controls.suppression_db = 0;
    g_autoptr(BssDemixer) demixer = demixer_new(&settings);
    double gain = 0;
    for (int pass = 0; pass < 11 && gain < 12; pass++) {
        g_autoptr(Audio) output = run_stream(demixer, start, 0, NULL);
        gain = gain_db(scene, output, 0, 16);
        if (pass % 4 == 1)
            bss_demixer_flush(demixer);
        g_usleep(50000UL << pass);
    }
    assert_at_least(gain, 12);
}

static gpointer run_one(gpointer input)
{
    BssSettings settings = streaming_settings(input);
    return separate(&settings, input);
}

static void test_twenty_at_once(void)
{
    g_autoptr(Audio) input = speech(2, 16000, 40000);
    GThread *threads[20];
    for (guint n = 0; n < G_N_ELEMENTS(threads); n++)
        threads[n] = g_thread_new(NULL, run_one, input);
    g_autoptr(Audio) first = g_thread_join(threads[0]);
    for (guint n = 1; n < G_N_ELEMENTS(threads); n++) {
        g_autoptr(Audio) other = g_thread_join(threads[n]);
        g_assert_cmpfloat(audio_difference(first, other), ==, 0);
    }
}

static void test_float_mode_is_restored(void)
{
    g_autoptr(Audio) input = speech(2, 16000, 4000);
    fesetround(FE_UPWARD);
    audio_free(run_one(input));
    volatile float smallest = FLT_MIN;
    volatile float one = 1;
    g_assert_true(smallest / 4 > 0);
    g_assert_true(one + smallest > one);
    fesetround(FE_TONEAREST);
}

/* Rounding to 16 bits gives a faint sound flat tops. */
static void test_faint_integers_are_not_clipped(void)
{
    for (int steps = 1; steps <= 256; steps *= 2) {
        g_autoptr(Audio) input = audio_new(48000, 2, 48000);
        for (int c = 0; c < 2; c++)
            for (int t = 0; t < input->frames; t++)
                input->planes[c][t] = (float)(rint(steps * sin(0.011 * (c + 1) * t)) / 32768);
        BssSettings settings = streaming_settings(input);
        g_autoptr(BssDemixer) demixer = demixer_new(&settings);
        BssStats stats;
        audio_free(run_stream(demixer, input, 0, NULL));
        bss_demixer_stats(demixer, &stats);
        g_assert_false(stats.input[0].clipped || stats.input[1].clipped);
    }
}

static void test_stats(void)
{
    g_autoptr(Scene) scene = scene_load("table2");
    g_autoptr(Audio) input = audio_part(scene->mixture, 5, 0, scene->mixture->frames);
    for (int t = 0; t < input->frames; t++) {
        input->planes[3][t] = -0.5F * input->planes[1][t];
        input->planes[4][t] = CLAMP(input->planes[0][MAX(t - 100, 0)], -0.05F, 0.05F);
    }
    input->planes[2][7] = NAN;
    BssSettings settings = streaming_settings(input);
    settings.controls.adapt = false;
    g_autoptr(BssDemixer) frozen = demixer_new(&settings);
    BssStats stats;
    audio_free(run_stream(frozen, input, 0, NULL));
    bss_demixer_stats(frozen, &stats);
    g_assert_cmpuint(stats.frames, ==, input->frames);
    g_assert_cmpuint(stats.non_finite, ==, 1);
    for (int i = 0; i < 5; i++) {
        g_assert_cmpint(stats.input[i].dead, ==, i == 2);
        g_assert_cmpint(stats.input[i].duplicate_of, ==, i == 3 ? 1 : -1);
        g_assert_cmpint(stats.input[i].clipped, ==, i == 4);
        g_assert_cmpfloat(stats.source[i].bleed_removed_db, ==, 0);
    }
    g_assert_false(stats.converged);

    settings = recording_settings(scene->mixture);
    g_autoptr(BssDemixer) demixer = demixer_new(&settings);
    g_autoptr(Audio) output = run_stream(demixer, scene->mixture, 0, NULL);
    bss_demixer_stats(demixer, &stats);
    g_assert_true(stats.converged && stats.keeping_up);
    g_assert_cmpfloat_with_epsilon(
        stats.source[1].level_db,
        ratio_db(energy(output->planes[1], NULL, output->frames), output->frames), 0.01);
    g_assert_cmpfloat_with_epsilon(stats.source[1].activity, 0.5, 0.15);
    assert_at_least(stats.source[1].bleed_removed_db, 25);
    g_assert_cmpint(stats.talkers, ==, 2);
}

static void test_mdp_converges_and_a_change_undoes_that(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Audio) sources = audio_bursts(random, 8000, 2, 40 * 8000, 400);
    BssSettings settings = streaming_settings(sources);
    settings.algorithm = BSS_ALGORITHM_MDP;
    settings.filter_length_ms = 32;
    g_autoptr(BssDemixer) demixer = demixer_new(&settings);
    for (int moved = 0; moved < 2; moved++) {
        g_autoptr(Audio) input = audio_part(sources, 2, 0, moved ? 8 * 8000 : sources->frames);
        add_echo(input, 0, sources, 1, moved ? -0.4F : 0.4F, 3, 0);
        add_echo(input, 1, sources, 0, moved ? -0.4F : 0.4F, 5, 0);
        audio_free(run_stream(demixer, input, 0, NULL));
        BssStats stats;
        bss_demixer_stats(demixer, &stats);
        g_assert_cmpint(stats.converged, ==, !moved);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/threads/cuts-and-threads-do-not-matter", test_cuts_and_threads_do_not_matter);
    g_test_add_func("/threads/long-delay", test_threads_do_not_matter_to_a_long_delay);
    g_test_add_func("/delay", test_delay);
    g_test_add_func("/limits", test_limits);
    g_test_add_func("/edges-of-the-limits", test_edges_of_the_limits);
    g_test_add_func("/switches-do-not-click", test_switches_do_not_click);
    g_test_add_func("/threads/new-streams-keep-what-was-learned",
                    test_new_streams_keep_what_was_learned);
    g_test_add_func("/threads/cancel", test_cancel);
    g_test_add_func("/threads/live-never-waits", test_live_never_waits);
    g_test_add_data_func("/threads/live-separates", NULL, test_live_separates);
    g_test_add_data_func("/threads/live-separates-with-learn-ahead", GINT_TO_POINTER(6000),
                         test_live_separates);
    g_test_add_func("/threads/twenty-at-once", test_twenty_at_once);
    g_test_add_func("/float-mode-is-restored", test_float_mode_is_restored);
    g_test_add_func("/stats", test_stats);
    g_test_add_func("/faint-integers-are-not-clipped", test_faint_integers_are_not_clipped);
    g_test_add_func("/mdp-converged", test_mdp_converges_and_a_change_undoes_that);
    return g_test_run();
}
