/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "copier.h"

#include <libavutil/display.h>
#include <math.h>

#include "failure.h"

/* Less than this is a demuxer's poor guess at the order of pictures. */
enum { MOST_STEP_BACK_SECONDS = 1 };

Copier *copier_new(Media *media, AVFormatContext *muxer, gint64 shift)
{
    Copier copier = {.media = media,
                     .muxer = muxer,
                     .shift = shift,
                     .copies = g_new0(struct Copy, media->format->nb_streams),
                     .packet = av_packet_alloc()};
    return g_memdup2(&copier, sizeof copier);
}

void copier_free(Copier *copier)
{
    g_clear_pointer(&copier->demuxer, demuxer_free);
    av_packet_free(&copier->packet);
    g_free(copier->copies);
    g_free(copier);
}

static gboolean writes_matroska(const Copier *copier)
{
    return g_str_equal(copier->muxer->oformat->name, "matroska");
}

/* Rotation, HDR and the like. From FFmpeg 6.1 on they come with the codec's parameters, and
 * Matroska gets the rotation too. */
static void copy_side_data(const Copier *copier, AVStream *to, const AVStream *from)
{
#if LIBAVCODEC_VERSION_INT < AV_VERSION_INT(60, 30, 100)
    for (int n = 0; n < from->nb_side_data; n++) {
        const AVPacketSideData *side = &from->side_data[n];
        uint8_t *room = av_stream_new_side_data(to, side->type, side->size);
        if (room)
            memcpy(room, side->data, side->size);
        if (side->type == AV_PKT_DATA_DISPLAYMATRIX && writes_matroska(copier) &&
            av_display_rotation_get((const int32_t *)side->data) != 0)
            media_remark(copier->media,
                         "its picture's rotation is lost in .mkv; .mp4 and .mov keep it");
    }
#else
    (void)copier, (void)to, (void)from;
#endif
}

/* Matroska holds a cover as an attached file, and would make a film of one picture. */
static void attach(AVStream *to, const AVPacket *cover)
{
    AVCodecParameters *parameters = to->codecpar;
    parameters->codec_type = AVMEDIA_TYPE_ATTACHMENT;
    av_free(parameters->extradata);
    parameters->extradata = av_memdup(cover->data, cover->size + AV_INPUT_BUFFER_PADDING_SIZE);
    parameters->extradata_size = parameters->extradata ? cover->size : 0;
    av_dict_set(&to->metadata, "filename",
                parameters->codec_id == AV_CODEC_ID_PNG ? "cover.png" : "cover.jpg",
                AV_DICT_DONT_OVERWRITE);
}

AVStream *copier_add(Copier *copier, int stream)
{
    const AVStream *from = copier->media->format->streams[stream];
    const AVOutputFormat *kind = copier->muxer->oformat;
    AVStream *to = avformat_new_stream(copier->muxer, NULL);
    avcodec_parameters_copy(to->codecpar, from->codecpar);
    /* The tag stays unless the container has its own: it is ProRes's profile, and Apple's players
     * take hvc1 but not hev1. */
    if (av_codec_get_id(kind->codec_tag, from->codecpar->codec_tag) != from->codecpar->codec_id &&
        av_codec_get_tag(kind->codec_tag, from->codecpar->codec_id))
        to->codecpar->codec_tag = 0;
    to->time_base = from->time_base;
    to->avg_frame_rate = from->avg_frame_rate;
    to->r_frame_rate = from->r_frame_rate;
    to->sample_aspect_ratio = from->sample_aspect_ratio;
    to->disposition = from->disposition;
    av_dict_copy(&to->metadata, from->metadata, 0);
    copy_side_data(copier, to, from);
    if (is_cover(from) && writes_matroska(copier))
        attach(to, &from->attached_pic);
    if (to->codecpar->codec_type != AVMEDIA_TYPE_ATTACHMENT)
        copier->copies[stream] = (struct Copy){to, AV_NOPTS_VALUE, AV_NOPTS_VALUE, 0};
    return to;
}

static int write_packet(Copier *copier, AVPacket *packet, const AVStream *from)
{
    struct Copy *copy = &copier->copies[from->index];
    gint64 shift = av_rescale_q(copier->shift, AV_TIME_BASE_Q, from->time_base);
    packet->pts = packet->pts == AV_NOPTS_VALUE ? packet->pts : av_sat_sub64(packet->pts, shift);
    packet->dts = packet->dts == AV_NOPTS_VALUE ? packet->dts : av_sat_sub64(packet->dts, shift);
    av_packet_rescale_ts(packet, from->time_base, copy->to->time_base);
    /* A muxer refuses times that stand still or go back, which demuxers give for some files. */
    gint64 least =
        av_sat_add64(copy->last_dts, !(copier->muxer->oformat->flags & AVFMT_TS_NONSTRICT));
    if (packet->dts != AV_NOPTS_VALUE) {
        copy->last_dts = packet->dts = MAX(packet->dts, least);
        packet->pts = MAX(packet->pts, packet->dts);
    }
    if (packet->flags & AV_PKT_FLAG_DISCARD && is_picture(from) && writes_matroska(copier))
        media_remark(copier->media,
                     "pictures that were trimmed off show again in .mkv, with no sound");
    packet->stream_index = copy->to->index;
    packet->pos = -1;
    forget_complaint();
    return av_interleaved_write_frame(copier->muxer, packet);
}

/* Writes the covers, and opens a demuxer if anything else is to be copied. */
static gboolean start(Copier *copier, const char *label, GError **error)
{
    const AVFormatContext *format = copier->media->format;
    copier->started = copier->ended = TRUE;
    for (unsigned n = 0; n < format->nb_streams; n++) {
        const AVStream *stream = format->streams[n];
        if (!copier->copies[n].to)
            continue;
        copier->ended &= is_cover(stream);
        int code = is_cover(stream) ? av_packet_ref(copier->packet, &stream->attached_pic) : 0;
        if (code >= 0 && is_cover(stream))
            code = write_packet(copier, copier->packet, stream);
        if (code < 0)
            return fail_to_write(error, label, code);
    }
    if (!copier->ended)
        copier->demuxer = media_demux(copier->media, error);
    return copier->ended || copier->demuxer;
}

static gboolean is_copied(const Copier *copier, int stream)
{
    const AVFormatContext *format = copier->media->format;
    return (unsigned)stream < format->nb_streams && copier->copies[stream].to &&
           !is_cover(format->streams[stream]);
}

/* The sound runs on where time starts afresh, but only roughly in step with the picture. */
static gboolean follow_on(Copier *copier, AVPacket *packet, GError **error)
{
    const AVStream *from = copier->demuxer->format->streams[packet->stream_index];
    struct Copy *copy = &copier->copies[from->index];
    if (!is_picture(from) || packet->dts == AV_NOPTS_VALUE)
        return TRUE;
    gint64 back = av_sat_sub64(copy->due, av_sat_add64(packet->dts, copy->delay));
    if (copy->due != AV_NOPTS_VALUE &&
        av_compare_ts(back, from->time_base, MOST_STEP_BACK_SECONDS, (AVRational){1, 1}) > 0) {
        if (!media_fault(copier->media, error,
                         "its picture's timestamps start again, as in joined files, so the sound "
                         "may be out of step from there"))
            return FALSE;
        copy->delay = av_sat_add64(copy->delay, back);
    }
    packet->dts = av_sat_add64(packet->dts, copy->delay);
    if (packet->pts != AV_NOPTS_VALUE)
        packet->pts = av_sat_add64(packet->pts, copy->delay);
    copy->due = av_sat_add64(packet->dts, packet->duration);
    return TRUE;
}

gint64 copier_delayed(const Media *media, gint64 time, AVRational unit)
{
    if (time == AV_NOPTS_VALUE)
        return time;
    double seconds = (double)time * av_q2d(unit) - (double)media->origin / AV_TIME_BASE;
    return av_sat_add64(time, llrint(media_delay(media, seconds) / av_q2d(unit)));
}

/* The picture stands still while the camera was paused, as other recorders went on. */
static void wait_out_gaps(const Copier *copier, AVPacket *packet)
{
    AVRational unit = copier->demuxer->format->streams[packet->stream_index]->time_base;
    packet->pts = copier_delayed(copier->media, packet->pts, unit);
    packet->dts = copier_delayed(copier->media, packet->dts, unit);
}

static gboolean read_packet(Copier *copier, GError **error)
{
    Media *media = copier->media;
    int code = 0;
    do {
        av_packet_unref(copier->packet);
        code = av_read_frame(copier->demuxer->format, copier->packet);
    } while (code >= 0 && !is_copied(copier, copier->packet->stream_index));
    copier->ended = code < 0;
    if (media->source->failure)
        return fail(error, "%s", media->source->failure->message);
    if (code >= 0) {
        gboolean done = follow_on(copier, copier->packet, error);
        wait_out_gaps(copier, copier->packet);
        return done;
    }
    return code == AVERROR_EOF || media->cut ||
           media_fault(media, error,
                       "the file is damaged, and its picture cannot be read to the end");
}

gboolean copier_run(Copier *copier, gint64 until, const char *label, GError **error)
{
    AVPacket *packet = copier->packet;
    if (!copier->started && !start(copier, label, error))
        return FALSE;
    while (!copier->ended) {
        if (!packet->buf && !read_packet(copier, error))
            return FALSE;
        if (copier->ended)
            break;
        const AVStream *from = copier->demuxer->format->streams[packet->stream_index];
        /* A subtitle may be stored long before its time, and must not hold up the picture. */
        if ((is_picture(from) || is_sound(from)) && packet->dts != AV_NOPTS_VALUE &&
            av_sat_sub64(av_rescale_q(packet->dts, from->time_base, AV_TIME_BASE_Q),
                         copier->shift) > until)
            break;
        int code = write_packet(copier, packet, from);
        if (code < 0)
            return fail_to_write(error, label, code);
    }
    return TRUE;
}
