/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Hours of conversation through the element, as one stream: bench-long [HOURS] */
#include <stdio.h>
#include <sys/resource.h>

#include "rig.h"

static double cpu_seconds(double *peak_mb)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    /* ru_maxrss would be the peak of the program that started this one. */
    g_autofree char *status = NULL;
    g_assert_true(g_file_get_contents("/proc/self/status", &status, NULL, NULL));
    *peak_mb = g_ascii_strtod(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL) / 1024;
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

typedef struct {
    const Scene *scene;
    guint64 frames;
    double before, after; /* energy of the error */
} Tally;

/* The scene repeats. A swap of outputs would show as error. */
static GstPadProbeReturn tally_output(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Tally *tally = data;
    const Audio *own = tally->scene->own;
    GstMapInfo map;
    (void)pad;
    g_assert_cmpuint(GST_BUFFER_PTS(info->data), ==,
                     gst_util_uint64_scale_int_round(tally->frames, GST_SECOND, own->rate));
    gst_buffer_map(info->data, &map, GST_MAP_READ);
    for (const float *y = (const float *)map.data; y < (const float *)(map.data + map.size);
         y += 2) {
        guint64 t = tally->frames++ % own->frames;
        for (int k = 0; k < 2; k++) {
            tally->before += energy(tally->scene->mixture->planes[k] + t, own->planes[k] + t, 1);
            tally->after += energy(y + k, own->planes[k] + t, 1);
        }
    }
    gst_buffer_unmap(info->data, &map);
    return GST_PAD_PROBE_DROP;
}

static void play_hour(GstHarness *harness, const Audio *input, guint64 *sent, double share)
{
    for (guint64 end = *sent + (guint64)(3600 * share * input->rate); *sent < end; *sent += 8000) {
        GstBuffer *buffer = buffer_of(input, (int)(*sent % input->frames), 8000);
        GST_BUFFER_PTS(buffer) = gst_util_uint64_scale_int(*sent, GST_SECOND, input->rate);
        g_assert_cmpint(gst_harness_push(harness, buffer), ==, GST_FLOW_OK);
    }
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    int hours = argc > 1 ? (int)g_ascii_strtoll(argv[1], NULL, 10) : 8;
    g_autoptr(Scene) scene = scene_load("table2");
    g_autoptr(Audio) input = audio_part(scene->mixture, 2, 0, scene->own->frames);
    g_autoptr(GstHarness) harness = rig_new("", input->rate, 2);
    Tally tally = {.scene = scene};
    guint64 sent = 0;
    double peak = 0;
    gst_pad_add_probe(harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, tally_output, &tally, NULL);
    play_hour(harness, input, &sent, 5.0 / 60);
    double start = cpu_seconds(&peak);
    printf("| Stretch | Gain, dB | Peak memory, MB | Times real time |\n|---|---|---|---|\n| First "
           "5 minutes | | %.0f | |\n",
           peak);
    for (int hour = 1; hour <= hours + 2; hour++) {
        double share = hour <= hours ? 1 : 0.25;
        if (hour > hours)
            audio_scale(input, hour == hours + 1 ? 1e-39F : 0);
        tally.before = tally.after = 0;
        play_hour(harness, input, &sent, share);
        double end = cpu_seconds(&peak);
        if (hour > hours)
            printf("| %s | | %.0f | %.0f |\n", hour == hours + 1 ? "Denormals" : "Silence", peak,
                   3600 * share / (end - start));
        else if (hour == 1 || hour == hours)
            printf("| Hour %d | %.1f | %.0f | %.0f |\n", hour, ratio_db(tally.before, tally.after),
                   peak, 3600 / (end - start));
        start = end;
    }
    return 0;
}
