/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Streams over 127.0.0.1, and in playbin. */
#include <gio/gio.h>
#include <glib/gstdio.h>
#include <gst/app/app.h>
#include <math.h>

#include "rig.h"

enum { RATE = 16000, PACKET = 80, SECONDS = 30, FRAMES = SECONDS * RATE };

#define FLOAT_SINK                                                                                 \
    "audio/x-raw,format=" GST_AUDIO_NE(F32) " ! appsink name=out sync=false wait-on-eos=false"

static GstElement *launch(const char *description)
{
    return gst_object_ref_sink(gst_parse_launch(description, NULL));
}

static void set_on(GstElement *pipeline, const char *name, const char *property, const char *value)
{
    g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), name);
    g_object_set(element, property, value, NULL);
}

typedef struct {
    GstElement *pipeline;
    GSocketAddress *address;
} Receiver;

/* With mode=none the timestamps are the sender's own, so that frames can be matched up. */
static Receiver listen_for_rtp(const char *jitter_properties)
{
    g_autofree char *description =
        g_strdup_printf("udpsrc name=in address=127.0.0.1 port=0 reuse=false buffer-size=1000000 "
                        "caps=\"application/x-rtp, media=audio, "
                        "encoding-name=L24, clock-rate=16000, channels=4\" ! rtpjitterbuffer "
                        "latency=2000 mode=none %s ! "
                        "rtpL24depay ! bssdemix ! " FLOAT_SINK " async=false",
                        jitter_properties);
    GstElement *pipeline = launch(description);
    g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "in");
    int port = 0;
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_object_get(source, "port", &port, NULL);
    return (Receiver){pipeline, g_inet_socket_address_new_from_string("127.0.0.1", port)};
}

static void send_packet(GSocket *socket, const Receiver *to, const Audio *audio, int number)
{
    guint8 packet[12 + PACKET * 4 * 3] = {0x80, 96};
    GST_WRITE_UINT16_BE(packet + 2, number);
    GST_WRITE_UINT32_BE(packet + 4, number * PACKET);
    for (gsize n = 0; n < 4UL * PACKET; n++)
        GST_WRITE_UINT24_BE(
            packet + 12 + 3 * n,
            (guint32)lrintf(audio->planes[n % 4][(gsize)number * PACKET + n / 4] * (1 << 23)));
    g_assert_cmpint(
        g_socket_send_to(socket, to->address, (const char *)packet, sizeof packet, NULL, NULL), ==,
        sizeof packet);
}

static Audio *hang_up(Receiver *receiver, float *present)
{
    gst_element_send_event(receiver->pipeline, gst_event_new_eos());
    g_assert_null(play(receiver->pipeline));
    Audio *output = collect(receiver->pipeline, "out", RATE, 4, FRAMES, present);
    gst_element_set_state(receiver->pipeline, GST_STATE_NULL);
    gst_object_unref(receiver->pipeline);
    g_object_unref(receiver->address);
    return output;
}

static double gain_outside_gaps(const Audio *output, const float *present)
{
    g_autoptr(Scene) scene = scene_load("table4");
    g_autoptr(Audio) masked = audio_part(output, 4, 0, FRAMES);
    for (int c = 0; c < 4; c++)
        for (int t = 0; t < FRAMES; t++)
            if (present[t] == 0)
                masked->planes[c][t] = scene->mixture->planes[c][t] = scene->own->planes[c][t];
    return gain_db(scene, masked, 18, SECONDS);
}

static void test_rtp(void)
{
    g_autoptr(Scene) scene = scene_load("table4");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GSocket) socket =
        g_socket_new(G_SOCKET_FAMILY_IPV4, G_SOCKET_TYPE_DATAGRAM, G_SOCKET_PROTOCOL_UDP, NULL);
    Receiver receivers[] = {listen_for_rtp(""), listen_for_rtp(""), listen_for_rtp("do-lost=true")};
    g_autoptr(Audio) present = audio_new(RATE, 4, FRAMES); /* the last plane is what was sent */
    gint64 start = g_get_monotonic_time();
    for (int n = 0; n < FRAMES / PACKET; n++) {
        int shuffled = n % 50 == 20 ? n + 1 : n % 50 == 21 ? n - 1 : n;
        gboolean lost = n > 10 && n < FRAMES / PACKET - 200 && g_rand_double(random) < 0.02;
        g_usleep(
            MAX(start + (gint64)n * PACKET * G_USEC_PER_SEC / RATE - g_get_monotonic_time(), 0));
        send_packet(socket, &receivers[0], scene->mixture, n);
        for (int r = 1; r < 3 && !lost; r++)
            send_packet(socket, &receivers[r], scene->mixture, shuffled);
        for (int t = 0; t < PACKET; t++)
            present->planes[3][shuffled * PACKET + t] = (float)!lost;
    }
    g_usleep(G_USEC_PER_SEC);
    g_autoptr(Audio) clean = hang_up(&receivers[0], present->planes[0]);
    g_assert_cmpfloat(energy(present->planes[0], NULL, FRAMES), ==, FRAMES);
    double best = gain_outside_gaps(clean, present->planes[3]);
    assert_at_least(best, 15);
    for (int r = 1; r < 3; r++) {
        g_autoptr(Audio) lossy = hang_up(&receivers[r], present->planes[r]);
        assert_at_most(energy(present->planes[r], present->planes[3], FRAMES), 0.1);
        assert_at_least(gain_outside_gaps(lossy, present->planes[3]) - best, -3);
    }
}

static void write_file(const char *description, const Audio *audio, const char *path)
{
    g_autoptr(GstElement) pipeline = launch(description);
    set_on(pipeline, "file", "location", path);
    feed_pipeline(pipeline, audio);
    g_assert_cmpstr(play(pipeline), ==, NULL);
    gst_element_set_state(pipeline, GST_STATE_NULL);
}

/* Answers requests for any range of one file, until the socket is closed. */
static gpointer serve(gpointer listener)
{
    gsize size = 0;
    const char *file = g_bytes_get_data(g_object_get_data(listener, "file"), &size);
    for (GSocket *client;
         (client = g_socket_accept(listener, g_object_get_data(listener, "stop"), NULL));
         g_object_unref(client)) {
        char request[4096] = "";
        for (gssize got = 1, used = 0; got > 0 && !strstr(request, "\r\n\r\n"); used += got)
            got = g_socket_receive(client, request + used, sizeof request - 1 - used, NULL, NULL);
        const char *range = strstr(request, "bytes=");
        gsize from = range ? MIN(g_ascii_strtoull(range + 6, NULL, 10), size) : 0;
        g_autoptr(GString) reply = g_string_new(NULL);
        g_string_printf(
            reply,
            "HTTP/1.1 %s\r\nAccept-Ranges: bytes\r\nConnection: close\r\nContent-Length: %zu\r\n"
            "Content-Range: bytes %zu-%zu/%zu\r\n\r\n",
            range ? "206 Partial Content" : "200 OK", size - from, from, size - 1, size);
        g_string_append_len(reply, file + from, (gssize)(size - from));
        g_socket_set_timeout(client, 10);
        for (gssize sent = 1, done = 0; sent > 0 && (gsize)done < reply->len; done += sent)
            sent = g_socket_send(client, reply->str + done, reply->len - done, NULL, NULL);
    }
    return NULL;
}

static void test_http_with_a_seek(gconstpointer path)
{
    g_autoptr(Scene) scene = scene_load("together");
    write_file("appsrc name=in ! wavenc ! filesink name=file", scene->mixture, path);
    g_autoptr(GSocket) listener =
        g_socket_new(G_SOCKET_FAMILY_IPV4, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, NULL);
    g_autoptr(GSocketAddress) any_port = g_inet_socket_address_new_from_string("127.0.0.1", 0);
    g_autoptr(GCancellable) stop = g_cancellable_new();
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    g_assert_true(g_socket_bind(listener, any_port, FALSE, NULL) &&
                  g_socket_listen(listener, NULL));
    g_object_set_data(G_OBJECT(listener), "file", bytes);
    g_object_set_data(G_OBJECT(listener), "stop", stop);
    GThread *server = g_thread_new(NULL, serve, listener);
    g_autoptr(GSocketAddress) bound = g_socket_get_local_address(listener, NULL);
    g_autofree char *uri = g_strdup_printf(
        "http://127.0.0.1:%u/", g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound)));

    g_autoptr(GstElement) pipeline =
        launch("souphttpsrc name=in ! wavparse ! bssdemix ! " FLOAT_SINK);
    set_on(pipeline, "in", "location", uri);
    set_on(pipeline, "in", "proxy", NULL);
    g_assert_cmpstr(play(pipeline), ==, NULL);
    g_autoptr(Audio) first = collect(pipeline, "out", RATE, 2, scene->own->frames, NULL);
    g_assert_true(gst_element_seek_simple(
        pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE, 3 * GST_SECOND));
    g_assert_cmpstr(play(pipeline), ==, NULL);
    g_autoptr(Audio) second = collect(pipeline, "out", RATE, 2, scene->own->frames, NULL);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    g_cancellable_cancel(stop);
    g_thread_join(server);
    assert_at_least(settled_db(scene, first), 12);
    g_assert_cmpfloat(energy(second->planes[0], NULL, 3 * RATE), <, 1e-20);
    assert_at_least(gain_db(scene, second, 3.5, 6), 12);
}

/* Sound and picture are in step if both keep the file's timestamps, in segments that agree. */
static void test_playbin(gconstpointer path)
{
    g_autoptr(Scene) scene = scene_load("table2");
    write_file("matroskamux name=mux ! filesink name=file appsrc name=in ! mux.audio_0 "
               "videotestsrc num-buffers=240 ! "
               "video/x-raw,format=I420,width=32,height=32,framerate=10/1 ! queue max-size-time=0 "
               "! mux.video_0",
               scene->mixture, path);
    g_autofree char *uri = g_filename_to_uri(path, NULL, NULL);
    g_autoptr(GstElement) pipeline =
        launch("playbin audio-filter=bssdemix audio-sink=\"appsink name=out sync=false "
               "wait-on-eos=false\" "
               "video-sink=\"appsink name=picture sync=false wait-on-eos=false\"");
    g_object_set(pipeline, "uri", uri, NULL);
    g_assert_cmpstr(play(pipeline), ==, NULL);
    for (int n = 0; n < 2; n++) {
        g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), n ? "out" : "picture");
        g_autoptr(GstSample) last = gst_base_sink_get_last_sample(GST_BASE_SINK(sink));
        GstBuffer *buffer = gst_sample_get_buffer(last);
        GstClockTime end = gst_segment_to_running_time(gst_sample_get_segment(last),
                                                       GST_FORMAT_TIME, GST_BUFFER_PTS(buffer)) +
                           GST_BUFFER_DURATION(buffer);
        g_assert_cmpuint(end, ==, 24 * GST_SECOND);
    }
    g_autoptr(Audio) output = collect(pipeline, "out", RATE, 2, scene->own->frames, NULL);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    assert_at_least(settled_db(scene, output), 25);
}

int main(int argc, char **argv)
{
    g_autofree char *path = NULL;
    g_setenv("GIO_USE_PROXY_RESOLVER", "dummy", TRUE);
    rig_init(&argc, &argv);
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    g_test_add_func("/rtp", test_rtp);
    g_test_add_data_func("/http-with-a-seek", path, test_http_with_a_seek);
    g_test_add_data_func("/playbin", path, test_playbin);
    int status = g_test_run();
    g_unlink(path);
    return status;
}
