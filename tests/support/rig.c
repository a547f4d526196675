/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rig.h"

#include <gst/app/app.h>

void rig_init(int *argc, char ***argv)
{
    g_test_init(argc, argv, NULL);
    gst_init(NULL, NULL);
}

static GstCaps *float_caps(int rate, int channels)
{
    return gst_caps_new_simple("audio/x-raw", "format", G_TYPE_STRING, GST_AUDIO_NE(F32), "layout",
                               G_TYPE_STRING, "interleaved", "rate", G_TYPE_INT, rate, "channels",
                               G_TYPE_INT, channels, NULL);
}

void rig_set_caps(GstHarness *harness, int rate, int channels)
{
    g_autoptr(GstCaps) caps = float_caps(rate, channels);
    gst_harness_push_event(harness, gst_event_new_caps(caps));
}

GstHarness *rig_new(const char *properties, int rate, int channels)
{
    g_autofree char *description = g_strconcat("bssdemix ", properties, NULL);
    g_autoptr(GstElement) element = gst_object_ref_sink(gst_parse_launch(description, NULL));
    g_autoptr(GstBus) bus = gst_bus_new();
    gst_element_set_bus(element, bus);
    GstHarness *harness = gst_harness_new_with_element(element, "sink", "src");
    gst_harness_set_live(harness, FALSE);
    if (rate) {
        GstSegment segment;
        gst_segment_init(&segment, GST_FORMAT_TIME);
        rig_set_caps(harness, rate, channels);
        gst_harness_push_event(harness, gst_event_new_segment(&segment));
    }
    return harness;
}

void rig_free(GstHarness *harness)
{
    /* Unread messages would hold the element, which holds the bus. */
    gst_element_set_bus(harness->element, NULL);
    gst_harness_teardown(harness);
}

GstClockTime frames_to_time(int frames, int rate)
{
    return gst_util_uint64_scale_int_round(frames, GST_SECOND, rate);
}

GstBuffer *buffer_of(const Audio *audio, int first, int frames)
{
    gsize count = (gsize)frames * audio->channels;
    float *samples = g_new(float, count + 1);
    for (gsize n = 0; n < count; n++)
        samples[n] = audio->planes[n % audio->channels][first + n / audio->channels];
    GstBuffer *buffer = gst_buffer_new_wrapped_full(0, samples, (count + 1) * sizeof *samples, 0,
                                                    count * sizeof *samples, samples, g_free);
    GST_BUFFER_PTS(buffer) = frames_to_time(first, audio->rate);
    GST_BUFFER_DURATION(buffer) =
        frames_to_time(first + frames, audio->rate) - GST_BUFFER_PTS(buffer);
    return buffer;
}

void rig_push(GstHarness *harness, const Audio *audio, int first, int end)
{
    for (; first < end; first += 1000)
        g_assert_cmpint(gst_harness_push(harness, buffer_of(audio, first, MIN(end - first, 1000))),
                        ==, GST_FLOW_OK);
}

static int unpack(GstBuffer *buffer, Audio *audio, int first)
{
    GstMapInfo map;
    g_assert_true(gst_buffer_map(buffer, &map, GST_MAP_READ));
    int frames = MIN((int)(map.size / sizeof(float)) / audio->channels, audio->frames - first);
    for (int n = 0; n < frames * audio->channels; n++)
        audio->planes[n % audio->channels][first + n / audio->channels] =
            ((const float *)map.data)[n];
    gst_buffer_unmap(buffer, &map);
    return frames;
}

Audio *rig_take(GstHarness *harness, int rate, int channels)
{
    g_autoptr(GstBuffer) all = gst_harness_take_all_data_as_buffer(harness);
    Audio *audio =
        audio_new(rate, channels, (int)(gst_buffer_get_size(all) / sizeof(float)) / channels);
    unpack(all, audio, 0);
    return audio;
}

Audio *rig_run(const char *properties, const Audio *input, int outputs)
{
    g_autoptr(GstHarness) harness = rig_new(properties, input->rate, input->channels);
    rig_push(harness, input, 0, input->frames);
    gst_harness_push_event(harness, gst_event_new_eos());
    return rig_take(harness, input->rate, outputs);
}

static char *text_of(GstMessage *message)
{
    g_autoptr(GError) error = NULL;
    if (!message || GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS)
        return NULL;
    (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR
         ? gst_message_parse_error
         : gst_message_parse_warning)(message, &error, NULL);
    return g_strdup(error->message);
}

char *next_complaint(GstElement *element)
{
    g_autoptr(GstMessage) message =
        gst_bus_pop_filtered(GST_ELEMENT_BUS(element), GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
    return text_of(message);
}

char *play(GstElement *pipeline)
{
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(
        GST_ELEMENT_BUS(pipeline), 60 * GST_SECOND, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    g_assert_nonnull(message);
    return text_of(message);
}

void feed_pipeline(GstElement *pipeline, const Audio *audio)
{
    g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "in");
    g_autoptr(GstCaps) caps = float_caps(audio->rate, audio->channels);
    gst_caps_set_simple(caps, "channel-mask", GST_TYPE_BITMASK,
                        (guint64)(audio->channels == 2 ? 3 : 0), NULL);
    g_object_set(source, "caps", caps, "format", GST_FORMAT_TIME, NULL);
    gst_element_set_state(pipeline, GST_STATE_PAUSED);
    for (int first = 0; first < audio->frames; first += 2000)
        gst_app_src_push_buffer(GST_APP_SRC(source),
                                buffer_of(audio, first, MIN(audio->frames - first, 2000)));
    gst_app_src_end_of_stream(GST_APP_SRC(source));
}

Audio *collect(GstElement *pipeline, const char *name, int rate, int channels, int frames,
               float *present)
{
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), name);
    Audio *audio = audio_new(rate, channels, frames);
    for (GstSample *sample; (sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 0));
         gst_sample_unref(sample)) {
        GstBuffer *buffer = gst_sample_get_buffer(sample);
        int first = (int)gst_util_uint64_scale_int_round(GST_BUFFER_PTS(buffer), rate, GST_SECOND);
        g_assert_cmpuint(GST_BUFFER_PTS(buffer), <=, frames_to_time(frames, rate) + GST_SECOND);
        for (int t = 0, count = unpack(buffer, audio, first); t < count && present; t++)
            present[first + t] = 1;
    }
    return audio;
}
