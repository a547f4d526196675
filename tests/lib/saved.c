/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Saved filters, and their file. */
#include <glib/gstdio.h>
#include <math.h>

#include "filter_file.h"
#include "scene.h"

static char *folder, *path;

static BssDemixer *loaded(const BssSettings *settings, const char *from)
{
    BssError error = {0};
    BssDemixer *demixer = demixer_new(settings);
    bss_demixer_load(demixer, from, &error);
    g_assert_cmpstr(error.message, ==, "");
    return demixer;
}

static void learn_and_save(const BssSettings *settings, const Audio *input)
{
    g_autoptr(BssDemixer) demixer = demixer_new(settings);
    audio_free(run_stream(demixer, input, settings->sources, NULL));
    g_assert_true(bss_demixer_save(demixer, path, NULL));
}

static Audio *from_saved(const BssSettings *settings, const Audio *input)
{
    g_autoptr(BssDemixer) demixer = loaded(settings, path);
    return run_stream(demixer, input, settings->sources, NULL);
}

/* A short recording is filtered by one set from start to end, so the saved set must give it again.
 */
static void test_reproduces_exactly(gconstpointer algorithm)
{
    g_autoptr(Scene) scene = scene_load("spare");
    g_autoptr(Audio) input = audio_part(scene->mixture, 3, 0, 8 * 16000);
    for (int sources = 2; sources <= 3; sources++) {
        BssSettings settings = recording_settings(input);
        settings.algorithm = GPOINTER_TO_INT(algorithm);
        settings.sources = sources;
        g_autoptr(BssDemixer) demixer = demixer_new(&settings);
        g_autoptr(Audio) first = run_stream(demixer, input, sources, NULL);
        g_assert_true(bss_demixer_save(demixer, path, NULL));
        settings.controls.adapt = false;
        g_autoptr(Audio) again = from_saved(&settings, input);
        g_assert_cmpfloat(audio_difference(first, again), ==, 0);
        g_assert_cmpfloat(energy(first->planes[0], input->planes[0], input->frames), >, 1e-3);
    }
}

static void test_fitted_to_a_shorter_latency(void)
{
    g_autoptr(Scene) scene = scene_load("together");
    BssSettings settings = recording_settings(scene->mixture);
    learn_and_save(&settings, scene->mixture);
    settings = live_settings(scene->mixture);
    settings.latency_ms = 8;
    settings.controls.adapt = false;
    g_autoptr(Audio) output = from_saved(&settings, scene->mixture);
    assert_at_least(worst_db(scene, output), 10);
}

static void test_learning_goes_on(void)
{
    g_autoptr(Scene) scene = scene_load("table4");
    g_autoptr(Audio) start = audio_part(scene->mixture, 4, 0, 12 * 16000);
    BssSettings settings = live_settings(start);
    learn_and_save(&settings, start);
    g_autoptr(BssDemixer) demixer = loaded(&settings, path);
    g_autoptr(Audio) adapted = run_stream(demixer, scene->mixture, 0, NULL);
    g_autoptr(Audio) later = run_stream(demixer, scene->mixture, 0, NULL);
    settings.controls.adapt = false;
    g_autoptr(Audio) frozen = from_saved(&settings, scene->mixture);
    assert_at_least(worst_db(scene, adapted), 8);
    assert_at_least(gain_db(scene, adapted, 0, 16) - gain_db(scene, frozen, 0, 16), -1);
    assert_at_least(settled_db(scene, later) - settled_db(scene, frozen), 5);
}

static void test_other_seating_is_learned(void)
{
    g_autoptr(Scene) before = scene_load("array");
    g_autoptr(Scene) scene = scene_load("table2");
    BssSettings settings = live_settings(scene->mixture);
    learn_and_save(&settings, before->mixture);
    g_autoptr(Audio) output = from_saved(&settings, scene->mixture);
    assert_at_least(gain_db(scene, output, 10, 24), 15);
}

/* y0 = x0(t) + 0.5 x1(t - 1), y1 = x1(t) - 0.25 x0(t + 1) */
static void test_version_1(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Audio) x = audio_noise(random, 16000, 2, 32000);
    BssSettings settings = live_settings(x);
    settings.controls = (BssControls){.solo = -1};
    g_autoptr(BssDemixer) demixer = loaded(&settings, DATA_FOLDER "/version-1.filters");
    g_autoptr(Audio) y = run_stream(demixer, x, 0, NULL);
    for (int t = 16000; t < 31000; t++) {
        g_assert_cmpfloat_with_epsilon(y->planes[0][t], x->planes[0][t] + 0.5 * x->planes[1][t - 1],
                                       0.005);
        g_assert_cmpfloat_with_epsilon(y->planes[1][t],
                                       x->planes[1][t] - 0.25 * x->planes[0][t + 1], 0.005);
    }
    g_autofree char *fixture = NULL;
    g_autofree char *written = NULL;
    gsize sizes[2] = {0};
    g_assert_true(bss_demixer_save(demixer, path, NULL));
    g_file_get_contents(DATA_FOLDER "/version-1.filters", &fixture, &sizes[0], NULL);
    g_file_get_contents(path, &written, &sizes[1], NULL);
    g_assert_cmpmem(fixture, sizes[0], written, sizes[1]);
}

static void assert_refused(const BssSettings *settings, const char *from, BssStatus status,
                           const char *words)
{
    g_autoptr(BssDemixer) demixer = demixer_new(settings);
    BssError error = {0};
    g_assert_false(bss_demixer_load(demixer, from, &error));
    g_assert_cmpint(error.status, ==, status);
    g_assert_nonnull(strstr(error.message, words));
}

static void test_errors(void)
{
    const char *fixture = DATA_FOLDER "/version-1.filters";
    BssSettings settings = bss_settings_default(48000, 2);
    assert_refused(&settings, fixture, BSS_ERROR_MISMATCH,
                   "at 16000 Hz, but the stream has 2 channels and 2 sources at 48000 Hz");
    settings = bss_settings_default(16000, 3);
    assert_refused(&settings, fixture, BSS_ERROR_MISMATCH, "for 2 channels");
    settings.channels = 2;
    settings.algorithm = BSS_ALGORITHM_EASI;
    assert_refused(&settings, fixture, BSS_ERROR_MISMATCH, "needs iva or mdp");
    assert_refused(&settings, folder, BSS_ERROR_FILE, "not a regular file");
    assert_refused(&settings, DATA_FOLDER "/none", BSS_ERROR_FILE, "No such file");
    assert_refused(&settings, DATA_FOLDER "/../meson.build", BSS_ERROR_FILE,
                   "not a bssdemix filter file");

    g_autoptr(BssDemixer) demixer = demixer_new(&settings);
    BssError error = {0};
    g_assert_false(bss_demixer_save(demixer, folder, &error));
    g_assert_nonnull(strstr(error.message, "cannot write"));
}

static void test_fuzzed_bytes(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autofree char *sound = NULL;
    gsize size = 0;
    g_file_get_contents(DATA_FOLDER "/version-1.filters", &sound, &size, NULL);
    for (int trial = 0; trial < 3000; trial++) {
        char bytes[256] = {0};
        memcpy(bytes, sound, size);
        gsize length = trial % 4 ? size : (gsize)g_rand_int_range(random, 0, sizeof bytes);
        for (int n = trial % 4; n > 0; n--)
            bytes[g_rand_int_range(random, 0, (int)size)] = (char)g_rand_int(random);
        g_unlink(path);
        g_file_set_contents_full(path, bytes, (gssize)length, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
        BssArena arena = {0};
        BssFilterFile file;
        g_assert_cmpint(bss_filter_file_read(&file, path, &arena, NULL), ==,
                        length == size && memcmp(bytes, sound, size) == 0);
        bss_arena_clear(&arena);
    }
}

/* Files with a right checksum and wild contents are refused, or run without harm. */
static void test_fuzzed_contents(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(Scene) scene = scene_load("together");
    g_autoptr(Audio) input = audio_part(scene->mixture, 2, 0, 20000);
    g_autoptr(Audio) taps = audio_noise(random, 1, 1, 4 * 20000);
    int accepted = 0;
    for (int trial = 0; trial < 90; trial++) {
        int length = trial % 2 ? 1 : g_rand_int_range(random, 1, 20000);
        BssFilterFile file = {16000,
                              {trial % 11 ? 0 : 9},
                              {g_rand_int_range(random, 0, 2), g_rand_int_range(random, 0, 3)},
                              {0}};
        file.filters = (BssFilters){2,
                                    2,
                                    length,
                                    g_rand_int_range(random, 0, length + (trial % 7 == 0)),
                                    taps->planes[0],
                                    file.mic};
        taps->planes[0][0] = powf(10, (float)g_rand_double_range(random, -20, 14));
        taps->planes[0][1] = taps->planes[0][3] = trial % 5 ? 0.1F : 0;
        g_assert_true(bss_filter_file_write(&file, path, NULL));
        BssSettings settings = live_settings(input);
        settings.algorithm = trial % 3;
        g_autoptr(BssDemixer) demixer = demixer_new(&settings);
        accepted += bss_demixer_load(demixer, path, NULL);
        g_autoptr(Audio) output = run_stream(demixer, input, 0, NULL);
        g_assert_cmpfloat(audio_peak(output), <=, 2 * audio_peak(input));
    }
    g_assert_cmpint(accepted, >, 10);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    folder = g_dir_make_tmp("bssdemix-XXXXXX", NULL);
    path = g_build_filename(folder, "saved", NULL);
    g_test_add_data_func("/reproduces-exactly/iva", GINT_TO_POINTER(BSS_ALGORITHM_IVA),
                         test_reproduces_exactly);
    g_test_add_data_func("/reproduces-exactly/easi", GINT_TO_POINTER(BSS_ALGORITHM_EASI),
                         test_reproduces_exactly);
    g_test_add_data_func("/reproduces-exactly/mdp", GINT_TO_POINTER(BSS_ALGORITHM_MDP),
                         test_reproduces_exactly);
    g_test_add_func("/fitted-to-a-shorter-latency", test_fitted_to_a_shorter_latency);
    g_test_add_func("/learning-goes-on", test_learning_goes_on);
    g_test_add_func("/other-seating-is-learned", test_other_seating_is_learned);
    g_test_add_func("/version-1", test_version_1);
    g_test_add_func("/errors", test_errors);
    g_test_add_func("/fuzzed-bytes", test_fuzzed_bytes);
    g_test_add_func("/fuzzed-contents", test_fuzzed_contents);
    int status = g_test_run();
    g_unlink(path);
    return g_rmdir(folder) == 0 ? status : 1; /* a partial file left behind is a failure */
}
