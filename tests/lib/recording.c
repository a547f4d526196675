/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Both passes over a whole recording. */
#include <glib/gstdio.h>
#include <math.h>

#include "numbers.h"
#include "take.h"
#include "talk.h"

static void run(Take *take)
{
    g_assert_true(take_survey(take, NULL) && take_separate(take, NULL));
}

/* How much closer output `c` is to `own` than its track is, between these frames. */
static double track_gain_db(const Take *take, int c, const Audio *own, int from, int to)
{
    const float *wanted = own->planes[0] + from;
    return ratio_db(energy(take->tracks[c]->planes[0] + from, wanted, to - from),
                    energy(take->outputs[c]->planes[0] + from, wanted, to - from));
}

/* The mean, where both recorders ran. */
static double common_gain_db(const Take *take, const Scene *scene, const Recorder *recorders)
{
    double sum = 0;
    for (int c = 0; c < 2; c++) {
        g_autoptr(Audio) own = record(scene->own, c, recorders[c]);
        g_assert_cmpint(take->outputs[c]->frames, ==, take->tracks[c]->frames);
        double late = fmax(recorders[1 - c].start - recorders[c].start, 0);
        sum += track_gain_db(take, c, own, (int)((late + 1) * own->rate), own->frames - own->rate);
    }
    return sum / 2;
}

static void test_one_device_loses_nothing(void)
{
    g_autoptr(Scene) scene = scene_load("table2");
    const Audio *input = scene->mixture;
    BssSettings settings = bss_recording_default(input->rate, 2).settings;
    g_autoptr(Audio) streamed = separate(&settings, input);
    g_autoptr(Audio) output = audio_new(input->rate, 2, input->frames);
    BssFindings findings;
    g_assert_true(bss_separate(&settings, (const float *const *)input->planes, input->frames,
                               output->planes, &findings, NULL));
    g_assert_cmpfloat(audio_difference(output, streamed), ==, 0);
    g_assert_cmpint(findings.input[1].kind, ==, BSS_INPUT_MICROPHONE);
    g_assert_cmpint(findings.end, ==, input->frames);
}

static void test_drift_is_measured_and_taken_out(void)
{
    g_autoptr(Scene) scene = scene_load("table2");
    for (int late = 0; late < 2; late++) {
        Recorder recorders[2] = {{0}, {.ppm = 50}};
        recorders[late].start = 2.3;
        g_autoptr(Take) take = take_of(scene->mixture, recorders);
        run(take);
        assert_at_most(fabs(take->findings->input[1].drift_ppm - 50), 0.2);
        assert_at_least(common_gain_db(take, scene, recorders), 25);
        assert_at_most(fabs((double)take->absent[late] / scene->mixture->rate - 2.3), 0.5);
    }
}

static void test_a_slip_is_followed(void)
{
    g_autoptr(Scene) scene = scene_load("table2");
    for (int sign = -1; sign < 2; sign += 2) {
        Recorder recorders[2] = {{0},
                                 {.ppm = 40.0 * (sign + 1), .slip_at = 15, .slip_ms = 40.0 * sign}};
        g_autoptr(Take) take = take_of(scene->mixture, recorders);
        run(take);
        g_autoptr(Audio) own = record(scene->own, 1, recorders[1]);
        assert_at_least(track_gain_db(take, 1, own, 0, 13 * own->rate), 25);
        assert_at_least(track_gain_db(take, 1, own, 18 * own->rate, own->frames - own->rate), 25);
    }
}

static void test_own_samples_are_not_resampled(void)
{
    g_autoptr(Scene) scene = scene_load("together");
    Recorder recorders[2] = {{1.5, .ppm = -200}, {.ppm = 100, .slip_at = 16, .slip_ms = -300}};
    g_autoptr(Take) take = take_of(scene->mixture, recorders);
    take->setup.settings.controls.bypass = true;
    take->setup.settings.controls.adapt = false;
    take->tracks[1]->planes[0][9999] = NAN;
    run(take);
    take->tracks[1]->planes[0][9999] = 0;
    g_assert_cmpuint(take->non_finite, ==, 1);
    g_assert_cmpint(take->findings->input[1].slips, ==, 1);
    for (int c = 0; c < 2; c++)
        g_assert_cmpfloat(audio_difference(take->outputs[c], take->tracks[c]), ==, 0);
}

static void test_align(void)
{
    g_autoptr(Scene) scene = scene_load("table2");
    int rate = scene->mixture->rate;
    for (int late = 0; late < 2; late++) {
        Recorder recorders[2] = {{.end = 22}, {.ppm = -150}};
        recorders[late].start = 3;
        g_autoptr(Take) take = take_of(scene->mixture, recorders);
        take->setup.align = take->setup.settings.controls.bypass = true;
        take->setup.settings.controls.adapt = false;
        run(take);
        int skipped = late ? 0 : 3 * rate;
        assert_at_most(fabs((double)take->findings->end + skipped - scene->mixture->frames),
                       rate / 1000.0);
        g_assert_cmpmem(take->outputs[0]->planes[0], 18 * rate * sizeof(float),
                        take->tracks[0]->planes[0], 18 * rate * sizeof(float));
        /* But for the fraction of a millisecond that the seats leave in doubt. */
        Recorder found = {(double)skipped / rate, .ppm = 0};
        g_autoptr(Audio) wanted = record(scene->mixture, 1, found);
        double best = 0;
        for (int lag = -rate / 1000; lag <= rate / 1000; lag++)
            best = fmax(best, ratio_db(energy(wanted->planes[0] + 4 * rate, NULL, 16 * rate),
                                       energy(take->outputs[1]->planes[0] + 4 * rate + lag,
                                              wanted->planes[0] + 4 * rate, 16 * rate)));
        assert_at_least(best, 12);
    }
}

/* The second talker's own sound, in the frames of their track that the timeline leaps over. */
static double skipped_energy(const Take *take, const Audio *sources)
{
    double sum = 0;
    int next = 0;
    for (int t = 0; t < take->findings->end; t++) {
        int position = (int)bss_recording_spliced_position(take->recording, 1, t);
        sum += energy(sources->planes[1] + next, NULL, MIN(position, sources->frames) - next);
        next = CLAMP(position + 1, 0, sources->frames);
    }
    return sum;
}

/* The first recorder drops sound in the middle of the second's turn. Outputs are aligned, are not,
 * or are fewer than the tracks. */
static void test_no_word_goes_with_a_dropped_buffer(void)
{
    enum { RATE = 8000, SECOND = 1 };
    for (int round = 0; round < (g_test_thorough() ? 30 : 3); round++) {
        g_autoptr(Audio) sources = voices(RATE, 2, 36);
        for (int t = 14 * RATE; t < 21 * RATE; t++) {
            sources->planes[SECOND][t] += sources->planes[0][t];
            sources->planes[0][t] = 0;
        }
        g_autoptr(Audio) mics = in_a_room(sources, 1);
        g_autoptr(Audio) all = audio_part(mics, round % 3 == 2 ? 3 : 2, 0, mics->frames);
        Recorder recorders[3] = {{.slip_at = 17, .slip_ms = between(100, 1500)}};
        g_autoptr(Take) take = take_of(all, recorders);
        take->setup.align = round % 3 == 0;
        take->setup.settings.sources = 2;
        take->setup.settings.filter_length_ms = 128;
        take->setup.settings.controls.suppression_db = 0;
        run(take);
        g_assert_cmpint(take->findings->input[SECOND].slips, ==, 1);
        const Audio *output = take->outputs[SECOND];
        double spoken = energy(sources->planes[SECOND], NULL, sources->frames);
        if (all->channels == 2)
            assert_at_least(ratio_db(spoken, skipped_energy(take, sources)), 40);
        if (!take->findings->aligned)
            continue;
        assert_at_least(ratio_db(energy(output->planes[0], NULL, output->frames), spoken), -0.05);
        int late = output->frames - 7 * RATE;
        const float *own =
            sources->planes[SECOND] + (int)bss_recording_position(take->recording, SECOND, late);
        assert_at_least(
            ratio_db(energy(own, NULL, 6 * RATE), energy(output->planes[0] + late, own, 6 * RATE)),
            20);
    }
}

static void test_a_step_of_gain_parts_what_is_learned(void)
{
    enum { RATE = 8000, STEP = 20 * RATE, NEAR = RATE / 4 };
    for (int round = 0; round < 3; round++) {
        g_autoptr(Audio) sources = voices(RATE, 3, 44);
        g_autoptr(Audio) mics = in_a_room(sources, 3);
        float gain = (float)pow(10, between(0.5, 0.9) * (round % 2 ? -1 : 1));
        for (int t = STEP; t < mics->frames; t++) {
            mics->planes[1][t] *= gain;
            sources->planes[1][t] *= gain;
        }
        g_autoptr(Take) take = take_of(mics, (Recorder[3]){0});
        take->setup.settings.filter_length_ms = 128;
        take->setup.settings.controls.suppression_db = 0;
        run(take);
        for (int c = 0; c < 3; c++) {
            g_autoptr(Audio) own = record(sources, c, (Recorder){0});
            assert_at_least(track_gain_db(take, c, own, 0, STEP - NEAR), 12);
            assert_at_least(track_gain_db(take, c, own, STEP + NEAR, own->frames), 12);
        }
    }
}

/* Each microphone in turn starts late and stops early. Some make up for that with silence. */
static void test_fewer_sources_outlast_their_microphones(void)
{
    enum { RATE = 8000, GAP = 4 * RATE, LENGTH = 30 * RATE, EDGE = RATE / 100 };
    g_autoptr(Audio) sources = voices(RATE, 2, LENGTH / RATE);
    g_autoptr(Audio) mics = in_a_room(sources, 1);
    for (int brief = 0; brief < 2; brief++) {
        g_autoptr(Take) take = take_of(mics, (Recorder[2]){0});
        Audio *track = take->tracks[brief];
        memset(track->planes[0], 0, GAP * sizeof(float));
        track->frames = LENGTH - GAP;
        take->setup.settings.sources = 1;
        take->setup.settings.filter_length_ms = 128;
        run(take);
        for (int t = EDGE; t < LENGTH; t += LENGTH - GAP)
            assert_at_least(ratio_db(energy(take->outputs[0]->planes[0] + t, NULL, GAP - 2 * EDGE),
                                     energy(mics->planes[!brief] + t, NULL, GAP - 2 * EDGE)),
                            -1);
    }
}

/* No talker is heard on both sides of the pause, so it is not followed. */
static void test_fewer_sources_keep_what_only_a_displaced_track_heard(void)
{
    enum { RATE = 8000, LATE = 4 * RATE, STOP = 20 * RATE, PAUSE = 6 * RATE };
    g_autoptr(Audio) speech = voices(RATE, 1, 60);
    g_autoptr(Audio) sources = audio_new(RATE, 3, speech->frames);
    for (int t = 0; t < speech->frames; t++)
        sources->planes[t < STOP + PAUSE ? 2 : 0][t] = speech->planes[0][t];
    g_autoptr(Audio) mics = in_a_room(sources, 2);
    g_autoptr(Take) take =
        take_of(mics, (Recorder[3]){{.start = 4}, {.start = 4}, {.slip_at = 20, .slip_ms = 6000}});
    take->setup.settings.sources = 2;
    take->setup.settings.filter_length_ms = 128;
    run(take);
    assert_at_most(fabs((double)bss_recording_unshared(take->recording, 2, false) - STOP),
                   2 * RATE);
    for (int o = 0; o < 2; o++) {
        const float *got = take->outputs[o]->planes[0] +
                           (int)(take->findings->input[2].offset_seconds * RATE + 0.5);
        double sum = 0;
        for (int t = 0; t < LATE; t++)
            sum += got[t] * speech->planes[0][t];
        assert_at_least(sum / energy(speech->planes[0], NULL, LATE), 0.8);
    }
}

static void test_a_track_with_nothing_in_common_passes(void)
{
    g_autoptr(Scene) scene = scene_load("together");
    const Audio *mixture = scene->mixture;
    g_autoptr(Take) take = take_new(mixture->rate, 4);
    take->tracks[0] = audio_bursts(random_numbers, mixture->rate, 1, 45 * mixture->rate, 2000);
    Recorder recorders[2] = {{0}, {2, .ppm = 0}};
    for (int c = 0; c < 2; c++)
        take->tracks[1 + c] = record(mixture, c, recorders[c]);
    take->tracks[3] = audio_new(mixture->rate, 1, 40 * mixture->rate);
    run(take);
    const BssFindings *findings = take->findings;
    g_assert_true(findings->input[0].unrelated && !findings->input[3].unrelated);
    g_assert_cmpint(findings->input[3].kind, ==, BSS_INPUT_DEAD);
    g_assert_cmpint(findings->input[2].reference, ==, 1);
    g_assert_cmpfloat(audio_difference(take->outputs[0], take->tracks[0]), ==, 0);
    g_autoptr(Audio) own = record(scene->own, 1, recorders[1]);
    assert_at_least(track_gain_db(take, 2, own, 0, own->frames - own->rate), 12);
}

static void test_a_mix_of_a_late_microphone_passes(void)
{
    g_autoptr(Scene) scene = scene_load("together");
    int rate = scene->mixture->rate;
    for (int late_ms = 30; late_ms <= 120; late_ms += 90) {
        g_autoptr(Take) take = take_new(rate, 3);
        for (int c = 0; c < 3; c++)
            take->tracks[c] = audio_new(rate, 1, scene->mixture->frames);
        for (int c = 0; c < 2; c++) {
            add_echo(take->tracks[c], 0, scene->mixture, c, 1, c * late_ms * rate / 1000, 0);
            add_echo(take->tracks[2], 0, take->tracks[c], 0, 0.7F, 0, 0);
        }
        run(take);
        g_autoptr(Audio) own = audio_part(scene->own, 1, 0, scene->own->frames);
        g_assert_cmpint(take->findings->input[2].kind, ==, BSS_INPUT_MIX);
        g_assert_cmpfloat(audio_difference(take->outputs[2], take->tracks[2]), ==, 0);
        assert_at_least(track_gain_db(take, 0, own, 0, own->frames - rate), 12);
    }
}

/* The guest puts in two words while the host speaks, and is alone only after the learn-ahead. */
static void test_first_words_are_learned_from_later_ones(void)
{
    g_autoptr(Scene) scene = scene_load("together");
    int rate = scene->mixture->rate;
    int length = scene->mixture->frames;
    g_autoptr(Audio) input = audio_new(rate, 2, length + 14 * rate);
    for (int c = 0; c < 2; c++) {
        for (int t = 0; t < input->frames; t++) {
            bool word = t / rate == 3 || t / rate == 7;
            input->planes[c][t] =
                (t < length ? scene->images[0]->planes[c][t] : 0) +
                (word || t >= length ? scene->images[1]->planes[c][t % length] : 0) +
                scene->mixture->planes[c][t % length] - scene->images[0]->planes[c][t % length] -
                scene->images[1]->planes[c][t % length];
        }
    }
    g_autoptr(Take) take = take_of(input, (Recorder[2]){0});
    take->setup.settings.learn_ahead_ms = 30000;
    take->setup.settings.controls.suppression_db = 0;
    run(take);
    g_autoptr(Audio) streamed = separate(&take->setup.settings, input);
    const float *host = scene->images[0]->planes[0] + 3 * rate;
    assert_at_least(ratio_db(energy(streamed->planes[0] + 3 * rate, host, rate),
                             energy(take->outputs[0]->planes[0] + 3 * rate, host, rate)),
                    3);
}

/* In dB: how well one mixture of the inputs gives the output, as fitted on every frame. */
static double linearity_db(const Audio *input, const float *output)
{
    double xx[2][3] = {0};
    for (int t = 0; t < input->frames; t++)
        for (int a = 0; a < 2; a++)
            for (int b = 0; b < 3; b++)
                xx[a][b] += (double)input->planes[a][t] * (b < 2 ? input->planes[b][t] : output[t]);
    double det = xx[0][0] * xx[1][1] - xx[0][1] * xx[1][0];
    double w[2] = {(xx[0][2] * xx[1][1] - xx[1][2] * xx[0][1]) / det,
                   (xx[1][2] * xx[0][0] - xx[0][2] * xx[1][0]) / det};
    double error = 1e-30;
    for (int t = 0; t < input->frames; t++)
        error += pow(output[t] - w[0] * input->planes[0][t] - w[1] * input->planes[1][t], 2);
    return ratio_db(energy(output, NULL, input->frames), error);
}

static void test_sensors_get_one_matrix_unless_memory_is_set(void)
{
    enum { RATE = 200, FRAMES = 600 * RATE };
    g_autoptr(Audio) sources = audio_bursts(random_numbers, RATE, 3, FRAMES, 20);
    for (int changing = 0; changing < 2; changing++) {
        g_autoptr(Audio) input = audio_part(sources, 3, 0, FRAMES);
        add_echo(input, 0, sources, 1, 0.5F, 0, changing * FRAMES / 2);
        add_echo(input, 1, sources, 0, 0.4F, 0, 0);
        g_autoptr(Take) take = take_of(input, (Recorder[3]){0});
        take->setup.settings.algorithm = BSS_ALGORITHM_EASI;
        take->setup.settings.pass_channels = 1 << 2;
        take->setup.settings.learn_ahead_ms = 10000;
        take->setup.settings.memory_ms = changing * 30000;
        run(take);
        for (int c = 0; c < 2; c++) {
            g_autoptr(Audio) own = record(sources, c, (Recorder){0});
            assert_at_least(track_gain_db(take, c, own, changing * FRAMES * 9 / 10, FRAMES), 15);
            if (!changing)
                assert_at_least(linearity_db(input, take->outputs[c]->planes[0]), 90);
        }
        g_assert_cmpfloat(audio_difference(take->outputs[2], take->tracks[2]), ==, 0);
    }
}

static Take *short_take(const Scene *scene, double late)
{
    return take_of(scene->mixture, (Recorder[2]){{.end = 12}, {late, .end = 12}});
}

static void test_any_callback_stops_it_and_it_can_start_again(void)
{
    g_autoptr(Scene) scene = scene_load("together");
    g_autoptr(Take) whole = short_take(scene, 2);
    g_autoptr(Take) take = short_take(scene, 2);
    take->setup.settings.threads = 2;
    run(whole);
    for (int round = 0; round < 5; round++) {
        BssError error;
        take->calls = 0;
        take->most_calls = g_rand_int_range(random_numbers, 1, whole->calls);
        g_assert_false(take_survey(take, &error) && take_separate(take, &error));
        g_assert_cmpint(error.status, ==, BSS_ERROR_STOPPED);
    }
    take->most_calls = 0;
    run(take);
    for (int c = 0; c < 2; c++)
        g_assert_cmpfloat(audio_difference(take->outputs[c], whole->outputs[c]), ==, 0);
}

static void test_saved_filters_keep_a_short_offset(void)
{
    g_autoptr(Scene) scene = scene_load("together");
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "filters", NULL);
    g_autoptr(Take) first = short_take(scene, 0.9);
    run(first);
    g_assert_true(bss_recording_save(first->recording, path, NULL));
    BssError error;
    g_assert_false(bss_recording_load(first->recording, path, &error));
    g_assert_cmpint(error.status, ==, BSS_ERROR_TOO_LATE);

    g_autoptr(Take) again = short_take(scene, 0.9);
    again->setup.settings.controls.adapt = false;
    again->recording = bss_recording_new(&again->setup, NULL);
    g_assert_true(bss_recording_load(again->recording, path, NULL));
    g_unlink(path);
    g_rmdir(folder);
    run(again);
    g_assert_true(take_separate(again, NULL));
    Recorder recorders[2] = {{.end = 12}, {0.9, .end = 12}};
    assert_at_least(common_gain_db(again, scene, recorders),
                    common_gain_db(first, scene, recorders) - 1);
}

static void test_tracks_of_any_length(void)
{
    static const int lengths[] = {0, 1, 63, 4097, 20000};
    for (int round = 0; round < 12; round++) {
        g_autoptr(Take) take = take_new(8000, 2 + round % 2);
        take->setup.settings.algorithm = round % 3 ? BSS_ALGORITHM_IVA : BSS_ALGORITHM_EASI;
        take->setup.settings.learn_ahead_ms = 5000;
        take->setup.settings.sources = round % 4 == 3;
        take->setup.align = round % 5 == 0;
        for (int c = 0; c < take->setup.settings.channels; c++)
            take->tracks[c] =
                audio_noise(random_numbers, 8000, 1,
                            round ? lengths[g_rand_int_range(random_numbers, 0, 5)] : 0);
        run(take);
        g_assert_true(isfinite(audio_peak(take->outputs[0])));
    }
}

static void test_mistakes_are_named(void)
{
    BssError error;
    g_autoptr(Take) take = take_new(250, 2);
    take->setup.settings.algorithm = BSS_ALGORITHM_EASI;
    BssRecordingSetup setup = take->setup;
    setup.align = true;
    g_assert_null(bss_recording_new(&setup, &error));
    g_assert_nonnull(strstr(error.message, "8000 to 192000 Hz"));
    setup.read = NULL;
    g_assert_null(bss_recording_new(&setup, &error));
    g_assert_nonnull(strstr(error.message, "callback"));
    take->recording = bss_recording_new(&take->setup, NULL);
    g_assert_false(bss_recording_separate(take->recording, &error));
    g_assert_nonnull(strstr(error.message, "pass one"));
    g_assert_false(bss_recording_survey(take->recording, (BssTrack[]){{9, 0}, {-1, 0}}, &error));
    g_assert_nonnull(strstr(error.message, "track 1"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/one-device-loses-nothing", test_one_device_loses_nothing);
    g_test_add_func("/drift-is-measured-and-taken-out", test_drift_is_measured_and_taken_out);
    g_test_add_func("/a-slip-is-followed", test_a_slip_is_followed);
    g_test_add_func("/own-samples-are-not-resampled", test_own_samples_are_not_resampled);
    g_test_add_func("/align", test_align);
    g_test_add_func("/no-word-goes-with-a-dropped-buffer", test_no_word_goes_with_a_dropped_buffer);
    g_test_add_func("/mix-of-a-late-microphone", test_a_mix_of_a_late_microphone_passes);
    g_test_add_func("/nothing-in-common", test_a_track_with_nothing_in_common_passes);
    g_test_add_func("/first-words", test_first_words_are_learned_from_later_ones);
    g_test_add_func("/one-matrix", test_sensors_get_one_matrix_unless_memory_is_set);
    g_test_add_func("/stop-and-start-again", test_any_callback_stops_it_and_it_can_start_again);
    g_test_add_func("/saved-filters", test_saved_filters_keep_a_short_offset);
    g_test_add_func("/tracks-of-any-length", test_tracks_of_any_length);
    g_test_add_func("/mistakes-are-named", test_mistakes_are_named);
    g_test_add_func("/a-step-of-gain", test_a_step_of_gain_parts_what_is_learned);
    g_test_add_func("/fewer-sources-outlast-their-microphones",
                    test_fewer_sources_outlast_their_microphones);
    g_test_add_func("/fewer-sources-keep-what-only-a-displaced-track-heard",
                    test_fewer_sources_keep_what_only_a_displaced_track_heard);
    return run_with_numbers();
}
