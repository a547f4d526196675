/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The FIR core alone beside GStreamer's audiofirfilter, each with a second of taps at 48 kHz. */
#define GLIB_DISABLE_DEPRECATION_WARNINGS /* its kernel is a GValueArray */

#include <glib/gstdio.h>
#include <stdio.h>
#include <time.h>

#include "filter_file.h"
#include "rig.h"

enum { RATE = 48000, TAPS = RATE, BUFFER = 4800, SECONDS = 200 };

static void report(const char *name, GstHarness *harness, int channels, int filters)
{
    g_autoptr(Audio) noise = audio_new(RATE, channels, RATE);
    for (int c = 0; c < channels; c++)
        for (int t = 0; t < RATE; t++)
            noise->planes[c][t] = (float)g_random_double_range(-0.1, 0.1);
    GstAudioInfo info;
    gst_audio_info_set_format(&info, GST_AUDIO_FORMAT_F32, RATE, channels, NULL);
    gst_harness_set_src_caps(harness, gst_audio_info_to_caps(&info));
    gst_harness_set_drop_buffers(harness, TRUE);
    clock_t start = clock();
    for (int t = 0; t < SECONDS * RATE; t += BUFFER) {
        GstBuffer *buffer = buffer_of(noise, t % RATE, BUFFER);
        GST_BUFFER_PTS(buffer) = frames_to_time(t, RATE);
        g_assert_cmpint(gst_harness_push(harness, buffer), ==, GST_FLOW_OK);
    }
    double milliseconds = 1000.0 * (double)(clock() - start) / CLOCKS_PER_SEC;
    printf("| %s | %d | %d | %.0f | %.2f |\n", name, channels, filters,
           (double)gst_harness_query_latency(harness) / GST_MSECOND,
           milliseconds / SECONDS / filters);
}

static void bench_ours(int channels)
{
    static const char PATH[] = SCENE_FOLDER "/frozen.filters";
    g_autofree float *taps = g_new(float, (gsize)channels *channels *TAPS);
    for (int n = 0; n < channels * channels * TAPS; n++)
        taps[n] = (float)g_random_double_range(-1e-3, 1e-3);
    BssFilterFile file = {.rate = RATE, .filters = {channels, channels, TAPS, 0, taps, NULL}};
    g_assert_true(bss_filter_file_write(&file, PATH, NULL));
    g_autoptr(GstHarness) harness = gst_harness_new("bssdemix");
    g_object_set(harness->element, "filters-location", PATH, "adapt", FALSE, "suppression", 0.0,
                 NULL);
    report("**bssdemix**", harness, channels, channels * channels);
    g_unlink(PATH);
}

static void bench_theirs(int channels)
{
    GValueArray *kernel = g_value_array_new(TAPS);
    GValue tap = G_VALUE_INIT;
    g_value_init(&tap, G_TYPE_DOUBLE);
    for (int n = 0; n < TAPS; n++) {
        g_value_set_double(&tap, g_random_double_range(-1e-3, 1e-3));
        g_value_array_append(kernel, &tap);
    }
    g_autoptr(GstHarness) harness = gst_harness_new("audiofirfilter");
    g_object_set(harness->element, "kernel", kernel, NULL);
    g_value_array_free(kernel);
    report("audiofirfilter", harness, channels, channels);
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    g_random_set_seed(1);
    puts("| Element | Channels | Filters | Delay, ms | CPU ms per filter and second |\n"
         "|---|---|---|---|---|");
    for (int channels = 2; channels <= 4; channels *= 2) {
        bench_ours(channels);
        bench_theirs(channels);
    }
    return 0;
}
