/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "planes.h"

gboolean gst_bss_planes_open(GstBssPlanes *planes, const GstAudioInfo *info, gboolean output,
                             int count)
{
    GstAudioInfo floats;
    gst_bss_planes_close(planes);
    gst_audio_info_set_format(&planes->info, GST_AUDIO_INFO_FORMAT(info), info->rate,
                              info->channels, NULL);
    gst_audio_info_set_format(&floats, GST_AUDIO_FORMAT_F32, info->rate, info->channels, NULL);
    planes->info.layout = info->layout;
    floats.layout = GST_AUDIO_LAYOUT_NON_INTERLEAVED;
    GstAudioInfo own = planes->info;
    /* The converter of GStreamer 1.22 rounds only some samples of planar audio, so output goes
     * through it as mono. */
    if (output) {
        gst_audio_info_set_format(&floats, GST_AUDIO_FORMAT_F32, info->rate, 1, NULL);
        gst_audio_info_set_format(&own, GST_AUDIO_INFO_FORMAT(info), info->rate, 1, NULL);
    }
    if (output && info->layout == GST_AUDIO_LAYOUT_INTERLEAVED)
        planes->interleaved = g_new(float, (gsize)GST_BSS_PIECE * info->channels);
    planes->converter = gst_audio_converter_new(
        GST_AUDIO_CONVERTER_FLAG_NONE, output ? &floats : &own, output ? &own : &floats, NULL);
    planes->planes = g_new0(float *, count + 1);
    for (int i = 0; i < count; i++)
        planes->planes[i] = g_new0(float, GST_BSS_PIECE);
    return planes->converter != NULL;
}

void gst_bss_planes_close(GstBssPlanes *planes)
{
    g_clear_pointer(&planes->converter, gst_audio_converter_free);
    for (float **plane = planes->planes; plane && *plane; plane++)
        g_free(*plane);
    g_clear_pointer(&planes->planes, g_free);
    g_clear_pointer(&planes->interleaved, g_free);
}

void gst_bss_planes_unpack(GstBssPlanes *planes, const GstAudioBuffer *from, gsize offset,
                           gsize frames)
{
    gpointer *starts = g_newa(gpointer, from->n_planes);
    for (int n = 0; n < from->n_planes; n++)
        starts[n] = (guint8 *)from->planes[n] + offset * (planes->info.bpf / from->n_planes);
    gst_audio_converter_samples(planes->converter, 0, starts, frames, (gpointer *)planes->planes,
                                frames);
}

GstBuffer *gst_bss_planes_pack(GstBssPlanes *planes, gsize frames)
{
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, frames * planes->info.bpf, NULL);
    GstAudioBuffer to;
    if (planes->info.layout == GST_AUDIO_LAYOUT_NON_INTERLEAVED)
        gst_buffer_add_audio_meta(buffer, &planes->info, frames, NULL);
    gsize channels = planes->info.channels;
    for (gsize c = 0; c < channels && planes->interleaved; c++)
        for (gsize t = 0; t < frames; t++)
            planes->interleaved[t * channels + c] = planes->planes[c][t];
    float **from = planes->interleaved ? &planes->interleaved : planes->planes;
    if (gst_audio_buffer_map(&to, &planes->info, buffer, GST_MAP_WRITE)) {
        gsize count = frames * channels / to.n_planes;
        for (int n = 0; n < to.n_planes; n++)
            gst_audio_converter_samples(planes->converter, 0, (gpointer *)from + n, count,
                                        to.planes + n, count);
        gst_audio_buffer_unmap(&to);
    }
    return buffer;
}
