/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "broadcast.h"

#include <libavutil/intreadwrite.h>

#include "tags.h"
#include "wav.h"

/* Offsets in bext (EBU Tech 3285), and in a cue point and a labelled region. */
enum { BEXT_TIME = 338, BEXT_VERSION = 346, BEXT_BYTES = 602 };
enum { CUE_POSITION = 4, CUE_CHUNK = 8, CUE_OFFSET = 20, CUE_BYTES = 24, LTXT_LENGTH = 12 };

static int rate_of(const Media *media)
{
    return MAX(media->format->streams[0]->codecpar->sample_rate, 1);
}

GBytes *broadcast_ixml(const Media *media, const Track *const *tracks, int count, int rate)
{
    GBytes *text = chunks_find(&media->chunks, "iXML");
    IxmlTrack described[BSS_MAX_CHANNELS];
    gboolean same = rate == rate_of(media) && !media->leader;
    for (int n = 0; n < count; n++) {
        const Input *input = tracks[n]->input;
        described[n] =
            (IxmlTrack){input ? input->media->ixml : NULL, tracks[n]->channel, tracks[n]->label};
        same &=
            input && input->media == media && input->channels == count && tracks[n]->channel == n;
    }
    IxmlTiming timing = {rate_of(media), rate, media->offset_seconds,
                         media->leader ? tags_time_reference(media, rate) : -1};
    if (media->ixml && !same)
        return ixml_rewrite(media->ixml, described, count, &timing);
    return text ? g_bytes_ref(text) : NULL;
}

static void rescale(guint8 *frames, int old_rate, int rate)
{
    AV_WL32(frames, MIN(av_rescale(AV_RL32(frames), rate, old_rate), G_MAXUINT32));
}

static void move(guint8 *frames, const Media *media, int rate)
{
    rescale(frames, rate_of(media), rate);
    AV_WL32(frames, MIN(media_moved(media, AV_RL32(frames), rate), G_MAXUINT32));
}

/* For another rate or timeline. Returns whether the chunk is still true. */
static gboolean retime(const char *name, guint8 *body, gsize size, const Media *media, int rate)
{
    int old_rate = rate_of(media);
    if (g_str_equal(name, "bext") && size >= BEXT_VERSION)
        AV_WL64(body + BEXT_TIME,
                media->leader ? MAX(tags_time_reference(media, rate), 0)
                              : av_rescale((gint64)AV_RL64(body + BEXT_TIME), rate, old_rate));
    for (gsize at = 4; g_str_equal(name, "cue ") && at + CUE_BYTES <= size; at += CUE_BYTES) {
        move(body + at + CUE_POSITION, media, rate);
        move(body + at + CUE_OFFSET, media, rate);
    }
    for (guint64 at = 4; g_str_equal(name, "LIST") && at + LTXT_LENGTH + 4 <= size;
         at += 8 + FFALIGN((guint64)AV_RL32(body + at + 4), 2))
        if (memcmp(body + at, "ltxt", 4) == 0)
            rescale(body + at + LTXT_LENGTH, old_rate, rate);
    return !g_str_equal(name, "smpl") && !g_str_equal(name, "plst") && !g_str_equal(name, "cart");
}

static void carry_chunks(GByteArray *out, const Media *media, GBytes *ixml, int rate)
{
    for (guint n = 0; n < media->chunks.kept->len; n++) {
        const Chunk *chunk = media->chunks.kept->pdata[n];
        gboolean is_ixml = g_str_equal(chunk->name, "iXML");
        if (is_ixml && chunk->body != chunks_find(&media->chunks, "iXML"))
            continue;
        gsize size = 0;
        g_autofree guint8 *body =
            g_bytes_unref_to_data(g_bytes_ref(is_ixml ? ixml : chunk->body), &size);
        if ((rate == rate_of(media) && !media->leader && !media->gaps) ||
            retime(chunk->name, body, size, media, rate))
            wav_append_chunk(out, chunk->name, body, size);
    }
}

static void make_bext(GByteArray *out, gint64 time_reference)
{
    guint8 body[BEXT_BYTES] = {0};
    AV_WL64(body + BEXT_TIME, time_reference);
    AV_WL16(body + BEXT_VERSION, 1);
    wav_append_chunk(out, "bext", body, sizeof body);
}

static void append_list(GByteArray *out, const char *kind, GByteArray *list)
{
    if (!list->len)
        return;
    g_byte_array_prepend(list, (const guint8 *)kind, 4);
    wav_append_chunk(out, "LIST", list->data, list->len);
}

static void make_info(GByteArray *out, const Media *media, int rate)
{
    static const char *const names[][2] = {
        {"INAM", "title"},    {"IART", "artist"},     {"IPRD", "album"},    {"IPRT", "track"},
        {"ICRD", "date"},     {"IGNR", "genre"},      {"ICMT", "comment"},  {"ICOP", "copyright"},
        {"ILNG", "language"}, {"ITCH", "encoded_by"}, {"ISMP", "timecode"},
    };
    g_autoptr(AVDictionary) tags = tags_of(media, rate);
    g_autoptr(GByteArray) list = g_byte_array_new();
    for (gsize n = 0; n < G_N_ELEMENTS(names); n++) {
        const char *text = tag_of(tags, names[n][1]);
        if (text)
            wav_append_chunk(list, names[n][0], text, strlen(text) + 1);
    }
    append_list(out, "INFO", list);
}

static void make_cues(GByteArray *out, const Media *media, int rate)
{
    unsigned count = media->format->nb_chapters;
    gsize size = 4 + (gsize)count * CUE_BYTES;
    g_autofree guint8 *cues = g_malloc0(size);
    g_autoptr(GByteArray) labels = g_byte_array_new();
    AV_WL32(cues, count);
    for (gsize n = 0; n < count; n++) {
        const AVChapter *chapter = media->format->chapters[n];
        const char *title = tag_of(chapter->metadata, "title");
        guint32 start = MIN(tags_chapter_start(media, chapter, rate), G_MAXUINT32);
        guint8 *cue = cues + 4 + n * CUE_BYTES;
        AV_WL32(cue, n + 1);
        AV_WL32(cue + CUE_POSITION, start);
        AV_WL32(cue + CUE_CHUNK, MKTAG('d', 'a', 't', 'a'));
        AV_WL32(cue + CUE_OFFSET, start);
        if (title) {
            g_autoptr(GByteArray) label = g_byte_array_append(g_byte_array_new(), cue, 4);
            g_byte_array_append(label, (const guint8 *)title, strlen(title) + 1);
            wav_append_chunk(labels, "labl", label->data, label->len);
        }
    }
    if (count)
        wav_append_chunk(out, "cue ", cues, size);
    append_list(out, "adtl", labels);
}

GBytes *broadcast_chunks(const Media *media, const Track *const *tracks, int count, int rate)
{
    GByteArray *out = g_byte_array_new();
    g_autoptr(GBytes) ixml = broadcast_ixml(media, tracks, count, rate);
    gint64 time_reference = tags_time_reference(media, rate);
    if (!chunks_find(&media->chunks, "bext") && time_reference >= 0)
        make_bext(out, time_reference);
    carry_chunks(out, media, ixml, rate);
    if (!media_is(media, "wav") || !media->chunks.kept->len) {
        make_info(out, media, rate);
        make_cues(out, media, rate);
    }
    return g_byte_array_free_to_bytes(out);
}
