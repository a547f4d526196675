/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An application that feeds the element its own audio: raw stereo floats at 16 kHz, from standard
 * input to standard output.
 *     cc app.c $(pkg-config --cflags --libs gstreamer-app-1.0) -o app */
#include <gst/app/app.h>
#include <stdio.h>

enum { FRAME_BYTES = 2 * sizeof(float), FRAMES = 1024 };

static void give(GstAppSrc *source, guint wanted, gpointer data)
{
    char *bytes = g_malloc_n(FRAMES, FRAME_BYTES);
    size_t frames = fread(bytes, FRAME_BYTES, FRAMES, stdin);
    (void)wanted, (void)data;
    if (frames > 0) {
        gst_app_src_push_buffer(source, gst_buffer_new_wrapped(bytes, frames * FRAME_BYTES));
    } else {
        g_free(bytes);
        gst_app_src_end_of_stream(source);
    }
}

static GstFlowReturn take(GstAppSink *sink, gpointer data)
{
    g_autoptr(GstSample) sample = gst_app_sink_pull_sample(sink);
    GstMapInfo map;
    (void)data;
    if (!sample || !gst_buffer_map(gst_sample_get_buffer(sample), &map, GST_MAP_READ))
        return GST_FLOW_ERROR;
    fwrite(map.data, 1, map.size, stdout);
    gst_buffer_unmap(gst_sample_get_buffer(sample), &map);
    return GST_FLOW_OK;
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    g_autoptr(GError) error = NULL;
    g_autoptr(GstElement) pipeline =
        gst_parse_launch("appsrc name=in format=time "
                         "caps=audio/x-raw,format=F32LE,layout=interleaved,rate=16000,channels=2"
                         " ! bssdemix ! appsink name=out sync=false",
                         &error);
    if (!error) {
        g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "in");
        g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "out");
        gst_app_src_set_callbacks(GST_APP_SRC(source), &(GstAppSrcCallbacks){.need_data = give},
                                  NULL, NULL);
        gst_app_sink_set_callbacks(GST_APP_SINK(sink), &(GstAppSinkCallbacks){.new_sample = take},
                                   NULL, NULL);
        gst_element_set_state(pipeline, GST_STATE_PLAYING);
        g_autoptr(GstMessage) end = gst_bus_timed_pop_filtered(
            GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
        if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR)
            gst_message_parse_error(end, &error, NULL);
        gst_element_set_state(pipeline, GST_STATE_NULL);
    }
    if (error)
        g_printerr("%s\n", error->message);
    return error != NULL;
}
