/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "media.h"

#include "boxes.h"
#include "extent.h"
#include "failure.h"

/* How far short of its stated length a whole file may end, in microseconds. FLAC counts its
 * samples; but lossy codecs pad their ends, and a last picture may not say how long it lasts. */
enum { EXACT_SLACK = 2000, SLACK = 500000 };

gboolean media_is(const Media *media, const char *kind)
{
    return media->format->iformat == av_find_input_format(kind);
}

Demuxer *media_demux(const Media *media, GError **error)
{
    return demuxer_open(media->source, media->format->iformat, media->chunks.stale, error);
}

void media_remark(Media *media, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *remark = g_strdup_printf("%s: %s.", media->source->label, text);
    if (!g_ptr_array_find_with_equal_func(media->remarks, remark, g_str_equal, NULL))
        g_ptr_array_add(media->remarks, g_steal_pointer(&remark));
}

gboolean media_fault(Media *media, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!media->salvage)
        return fail(error, "%s: %s; --salvage uses what can be read", media->source->label, text);
    media_remark(media, "%s", text);
    return TRUE;
}

static gboolean truncated(Media *media, gint64 held, gint64 stated, GError **error)
{
    media->cut = TRUE;
    return media_fault(media, error,
                       "the file is truncated: it holds %.0f %% of what its header says",
                       CLAMP(100 * (double)held / (double)stated, 0, 99));
}

static gboolean check_size(Media *media, GError **error)
{
    const Chunks *chunks = &media->chunks;
    gint64 size = media->source->size;
    Extent extent = extent_of(media->demuxer);
    gint64 stated = MAX(extent.stated, chunks->stated);
    if (chunks->crowded)
        media_remark(media, "some of its metadata is too large to keep");
    if (extent.ragged)
        media_remark(media, "it ends inside a packet, and may be truncated");
    if (stated > size)
        return truncated(media, size, stated, error);
    if (extent.broken)
        return media_fault(media, error,
                           "the file is damaged, and cannot be read past %.0f %% of it",
                           100 * (double)extent.broken / (double)size);
    return !chunks->unread ||
           media_fault(media, error,
                       "%" G_GINT64_FORMAT " bytes follow its end, and may be another recording",
                       chunks->unread);
}

static void survey_streams(Media *media)
{
    media->origin = G_MAXINT64;
    for (unsigned n = 0; n < media->format->nb_streams; n++) {
        const AVStream *stream = media->format->streams[n];
        media->sounds += is_sound(stream);
        media->has_picture |= is_picture(stream);
        if (is_picture(stream) && stream->start_time != AV_NOPTS_VALUE)
            media->origin = MIN(
                media->origin, av_rescale_q(stream->start_time, stream->time_base, AV_TIME_BASE_Q));
    }
}

static gboolean open_container(Media *media, GError **error)
{
    Source *source = media->source;
    const AVInputFormat *kind = demuxer_probe(source, error);
    if (!kind)
        return FALSE;
    source_complete(source);
    if (source->failure && !media->salvage)
        return fail(error, "%s", source->failure->message);
    if (source->failure)
        g_ptr_array_add(media->remarks, g_strconcat(source->failure->message, ".", NULL));
    g_clear_error(&source->failure);
    chunks_read(&media->chunks, source);
    media->demuxer = demuxer_open(source, kind, media->chunks.stale, error);
    if (!media->demuxer)
        return FALSE;
    media->format = media->demuxer->format;
    if (media_is(media, "mov"))
        boxes_read_titles(source, media->demuxer->format);
    survey_streams(media);
    if (!media->sounds)
        return fail(error, "%s: there is no sound in it", source->label);

    const char *ixml = tag_of(media->format->metadata, "IXML");
    if (ixml && media_is(media, "flac"))
        chunks_add_text(&media->chunks, "iXML", ixml);
    media->ixml = ixml_parse(chunks_find(&media->chunks, "iXML"));
    if (!media->ixml && chunks_find(&media->chunks, "iXML"))
        media_remark(media, "its iXML is malformed, so it names no tracks and is copied as it is");
    return check_size(media, error);
}

Media *media_open(Source *source, gboolean salvage, GError **error)
{
    Media *media = g_new(Media, 1);
    *media = (Media){
        .source = source, .salvage = salvage, .remarks = g_ptr_array_new_with_free_func(g_free)};
    if (!open_container(media, error))
        g_clear_pointer(&media, media_free);
    return media;
}

void media_free(Media *media)
{
    g_clear_pointer(&media->demuxer, demuxer_free);
    g_clear_pointer(&media->ixml, ixml_free);
    chunks_clear(&media->chunks);
    g_ptr_array_unref(media->remarks);
    g_clear_pointer(&media->gaps, g_array_unref);
    g_free(media->stream_bytes);
    g_free(media);
}

static void scan(Media *media)
{
    if (media->stream_bytes)
        return;
    g_autoptr(AVPacket) packet = av_packet_alloc();
    unsigned streams = media->format->nb_streams;
    g_autoptr(Demuxer) demuxer = media_demux(media, NULL);
    media->stream_bytes = g_new0(gint64, streams);
    for (; demuxer && av_read_frame(demuxer->format, packet) >= 0; av_packet_unref(packet)) {
        AVRational unit = demuxer->format->streams[packet->stream_index]->time_base;
        if ((unsigned)packet->stream_index < streams)
            media->stream_bytes[packet->stream_index] += packet->size;
        if (packet->pts != AV_NOPTS_VALUE)
            media->end = MAX(media->end, av_rescale_q(av_sat_add64(packet->pts, packet->duration),
                                                      unit, AV_TIME_BASE_Q));
    }
}

gboolean media_check_end(Media *media, gint64 end, GError **error)
{
    const AVFormatContext *format = media->format;
    gint64 stated = format->duration;
    /* These have had their bytes counted, or state no length. */
    if (media->cut || media->chunks.found || media_is(media, "mov") || media_is(media, "avi") ||
        media_is(media, "ogg") ||
        format->duration_estimation_method != AVFMT_DURATION_FROM_STREAM || stated <= 0)
        return TRUE;
    gboolean exact = media_is(media, "flac");
    gint64 least = stated - (exact ? EXACT_SLACK : SLACK);
    if (end < least && !exact) {
        scan(media);
        end = MAX(end, media->end);
    }
    if (end >= least)
        return TRUE;
    if (!media_is(media, "mp3"))
        return truncated(media, end, stated, error);
    /* Programs that cut MP3 files leave the old length in them. */
    media_remark(media, "it is shorter than its header says, and may be truncated");
    return TRUE;
}

gint64 media_bit_rate(Media *media, int stream)
{
    gint64 stated = media->format->streams[stream]->codecpar->bit_rate;
    if (stated > 0)
        return stated;
    scan(media);
    gint64 length = av_sat_sub64(media->end, media->origin);
    return length > 0 ? av_rescale(media->stream_bytes[stream], 8 * AV_TIME_BASE, length) : 0;
}

const char *media_stream_title(const Media *media, int stream)
{
    const AVFormatContext *format = media->format;
    const AVDictionary *tags = format->streams[stream]->metadata;
    /* Ogg keeps the title of the whole recording with its stream. */
    if (tag_of(tags, "title") && (media->sounds > 1 || !media_is(media, "ogg")))
        return tag_of(tags, "title");
    /* MP4 has a handler's name, which is a title only if it tells the streams apart. */
    const char *handler = tag_of(tags, "handler_name");
    for (unsigned n = 0; n < format->nb_streams; n++)
        if (is_sound(format->streams[n]) && g_strcmp0(handler, "SoundHandler") != 0 &&
            g_strcmp0(handler, tag_of(format->streams[n]->metadata, "handler_name")) != 0)
            return handler;
    return NULL;
}

const char *media_timecode(const Media *media)
{
    const char *timecode = tag_of(media->format->metadata, "timecode");
    for (unsigned n = 0; n < media->format->nb_streams && !timecode; n++)
        timecode = tag_of(media->format->streams[n]->metadata, "timecode");
    return timecode;
}

double media_delay(const Media *media, double seconds)
{
    double delay = 0;
    for (guint n = 0; media->gaps && n < media->gaps->len; n++) {
        const Gap *gap = &g_array_index(media->gaps, Gap, n);
        delay += seconds >= gap->at ? gap->seconds : 0;
    }
    return delay;
}

gint64 media_moved(const Media *media, gint64 frames, int rate)
{
    double shift = (media->offset_seconds + media_delay(media, (double)frames / rate)) * rate -
                   (double)frames * media->drift / (1 + media->drift);
    return MAX(av_sat_add64(frames, llrint(shift)), 0);
}
