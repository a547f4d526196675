/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A video as it came in, with the separated sound in place of the old. */
#include "failure.h"
#include "plan.h"
#include "tags.h"

typedef struct {
    const Plan *plan;
    Media *media; /* whose picture it gets */
    Output *output;
    float gain;
    gboolean has_sources; /* the one stream for those that belong to no input has been added */
} Video;

static Media *first_with_picture(const Plan *plan)
{
    const GPtrArray *all = plan->tracks->media;
    Media *first = NULL;
    for (guint n = 0; n < all->len; n++) {
        Media *media = all->pdata[n];
        if (first && media->has_picture)
            media_remark(media, "only its sound is in %s", plan->target->label);
        first = !first && media->has_picture ? media : first;
    }
    return first ? first : plan_media(plan);
}

static const AVStream *stream_of(const Input *input)
{
    return input->media->format->streams[input->stream];
}

static gboolean is_used(const Tracks *tracks, const Input *input)
{
    for (int i = 0; i < tracks->used; i++)
        if (tracks->channel[tracks->picks[i]].input == input)
            return TRUE;
    return FALSE;
}

/* PCM stays PCM. Older FFmpeg writes none to MP4, but its QuickTime files play as widely. */
static const char *choose_muxer(const Plan *plan)
{
    const GPtrArray *inputs = plan->tracks->inputs;
    const char *muxer = plan->container->muxer;
    if (!g_str_equal(muxer, "mp4") ||
        avformat_query_codec(av_guess_format(muxer, NULL, NULL), AV_CODEC_ID_PCM_S16LE,
                             FF_COMPLIANCE_NORMAL) == 1)
        return muxer;
    for (guint n = 0; n < inputs->len; n++) {
        const Input *input = inputs->pdata[n];
        if (is_pcm(stream_of(input)->codecpar->codec_id)) {
            media_remark(input->media, "to keep its sound as PCM, %s is a QuickTime file inside",
                         plan->target->label);
            return "mov";
        }
    }
    return muxer;
}

static gboolean writes(const Video *video, const char *muxer)
{
    return g_str_equal(video->output->muxer->oformat->name, muxer);
}

/* Before version 6, FFmpeg's Matroska muxer would put the whole film later by an encoder's lead-in.
 * It declares Opus's, and does not add that to the times as the format asks. It declares no other,
 * so those take the place of the original's own lead-in. */
static void absorb_lead_in(const Video *video, const AVCodecContext *codec, Feed *feed)
{
    if (LIBAVFORMAT_VERSION_MAJOR >= 60 || !writes(video, "matroska"))
        return;
    if (codec->codec_id == AV_CODEC_ID_OPUS) {
        feed->first_time += codec->initial_padding;
    } else if (feed->original && media_is(feed->original->media, "matroska")) {
        gint64 early = CLAMP(codec->initial_padding - feed->first_time, 0, codec->initial_padding);
        feed->skipped += early;
        feed->first_time += early;
    }
}

/* Each channel in its own place, or else one stream of all the sources. */
static Feed feed_for(const Video *video, const Input *input, Shape *shape)
{
    const Tracks *tracks = video->plan->tracks;
    Feed feed = {.mix_rate = tracks->rate, .gain = video->gain};
    if (tracks_outputs(tracks) < tracks->used) {
        feed.channels = tracks_outputs(tracks);
        for (int o = 0; o < feed.channels; o++)
            feed.output[o] = o;
        *shape = (Shape){tracks->rate, unplaced(feed.channels), input->depth};
        return feed;
    }
    feed.original = input;
    feed.channels = input->channels;
    feed.aligned = tracks->aligned;
    feed.skipped = feed.first_time = input->moved ? 0 : input_lead(input);
    for (int c = 0; c < feed.channels; c++)
        feed.output[c] = UNTOUCHED;
    for (int o = 0; o < tracks->sources; o++)
        if (tracks->source[o].input == input)
            feed.output[tracks->source[o].channel] = o;
    const AVChannelLayout *layout = &input->decoder->codec->ch_layout;
    gboolean placed =
        layout->order == AV_CHANNEL_ORDER_NATIVE && layout->nb_channels == feed.channels;
    *shape =
        (Shape){input->sampling.rate, placed ? *layout : unplaced(feed.channels), input->depth};
    return feed;
}

static gboolean add_sound(Video *video, const Input *input, GError **error)
{
    Shape shape;
    Feed feed = feed_for(video, input, &shape);
    if (!feed.original && video->has_sources)
        return TRUE;
    for (int c = 0; c < feed.channels && input->moved; c++)
        if (feed.output[c] == UNTOUCHED)
            return fail(error,
                        "%s: --align would move only some channels of its sound; use them all",
                        input->media->source->label);
    video->has_sources = !feed.original;
    feed.first_time += av_rescale(video->output->start, shape.rate, AV_TIME_BASE);
    AVCodecContext *codec = codec_like(input, &shape, video->output->muxer->oformat);
    if (codec)
        absorb_lead_in(video, codec, &feed);
    Encoder *encoder = output_add_stream(video->output, codec, &feed, error);
    if (!encoder)
        return FALSE;
    tags_copy(&encoder->stream->metadata, stream_of(input)->metadata);
    if (input->media == video->media)
        encoder->stream->disposition = stream_of(input)->disposition;
    else if (!media_stream_title(input->media, input->stream)) {
        g_autofree char *title = shown(input->media->source->stem);
        av_dict_set(&encoder->stream->metadata, "title", title, 0);
    }
    return TRUE;
}

/* The muxer makes these tracks again, from the chapters and from the picture's tags. */
static gboolean is_remade(const Media *media, const AVStream *stream)
{
    const AVCodecParameters *parameters = stream->codecpar;
    return parameters->codec_tag == MKTAG('t', 'm', 'c', 'd') ||
           (media->format->nb_chapters && parameters->codec_id == AV_CODEC_ID_BIN_DATA &&
            parameters->codec_tag != MKTAG('g', 'p', 'm', 'd'));
}

static void add_picture(const Video *video, int index)
{
    const AVFormatContext *format = video->media->format;
    AVStream *copy = copier_add(video->output->copier, index);
    av_dict_set(&copy->metadata, "timecode", media_timecode(video->media), AV_DICT_DONT_OVERWRITE);
    for (unsigned n = 0; n < format->nb_streams; n++)
        if (tag_of(format->streams[n]->metadata, "reel_name"))
            av_dict_set(&copy->metadata, "reel_name",
                        tag_of(format->streams[n]->metadata, "reel_name"), 0);
}

static gboolean add_copy(const Video *video, const AVStream *stream, GError **error)
{
    const AVCodecParameters *parameters = stream->codecpar;
    const char *label = video->plan->target->label;
    gboolean matroska = writes(video, "matroska");
    gboolean held = codec_fits(video->output->muxer->oformat, parameters->codec_id);
    if (is_remade(video->media, stream))
        return TRUE;
    /* FFmpeg can tell the order of older codecs' pictures from their types. */
    if (media_is(video->media, "avi") && parameters->codec_id == AV_CODEC_ID_H264 &&
        parameters->video_delay &&
        !media_fault(video->media, error,
                     "AVI does not say when these pictures are shown, so a copy may stutter"))
        return FALSE;
    if (is_picture(stream) || parameters->codec_type == AVMEDIA_TYPE_SUBTITLE) {
        if (!held)
            return fail(error, "%s: this format cannot hold the input's %s, in %s; try %s", label,
                        is_picture(stream) ? "picture" : "subtitles",
                        avcodec_get_name(parameters->codec_id), matroska ? ".mp4 or .mov" : ".mkv");
    } else if (parameters->codec_type == AVMEDIA_TYPE_ATTACHMENT) {
        held = matroska;
    } else if (parameters->codec_type == AVMEDIA_TYPE_DATA) {
        held = !matroska && parameters->codec_tag == MKTAG('g', 'p', 'm', 'd');
    } else if (is_cover(stream)) {
        held &= !writes(video, "mov");
    } else if (is_sound(stream)) {
        held &= parameters->codec_id != AV_CODEC_ID_NONE && parameters->sample_rate > 0;
    }
    if (!held)
        media_remark(video->media, "stream %d is not in %s, which cannot hold it", stream->index,
                     label);
    else if (is_picture(stream))
        add_picture(video, stream->index);
    else
        copier_add(video->output->copier, stream->index);
    return TRUE;
}

/* The video's own streams in their order, and then the sound of any other inputs. */
static gboolean add_streams(Video *video, GError **error)
{
    const Tracks *tracks = video->plan->tracks;
    const AVFormatContext *format = video->media->format;
    for (unsigned s = 0; s < format->nb_streams; s++) {
        const Input *replaced = NULL;
        for (guint n = 0; n < tracks->inputs->len; n++)
            if (stream_of(tracks->inputs->pdata[n]) == format->streams[s] &&
                is_used(tracks, tracks->inputs->pdata[n]))
                replaced = tracks->inputs->pdata[n];
        if (replaced ? !add_sound(video, replaced, error)
                     : !add_copy(video, format->streams[s], error))
            return FALSE;
    }
    for (guint n = 0; n < tracks->inputs->len; n++) {
        const Input *input = tracks->inputs->pdata[n];
        if (input->media != video->media && is_used(tracks, input) &&
            !add_sound(video, input, error))
            return FALSE;
    }
    return TRUE;
}

static void add_chapters(AVFormatContext *muxer, const Media *media, gint64 shift)
{
    const AVFormatContext *format = media->format;
    for (unsigned n = 0; n < format->nb_chapters; n++) {
        AVChapter *chapter = av_memdup(format->chapters[n], sizeof *chapter);
        gint64 by = av_rescale_q(shift, AV_TIME_BASE_Q, chapter->time_base);
        chapter->start = copier_delayed(media, chapter->start, chapter->time_base);
        chapter->end = copier_delayed(media, chapter->end, chapter->time_base);
        chapter->start = MAX(av_sat_sub64(chapter->start, by), 0);
        chapter->end = MAX(av_sat_sub64(chapter->end, by), chapter->start);
        chapter->metadata = NULL;
        av_dict_copy(&chapter->metadata, format->chapters[n]->metadata, 0);
        av_dynarray_add(&muxer->chapters, (int *)&muxer->nb_chapters, chapter);
    }
}

Output *video_open(const Plan *plan, float gain, GError **error)
{
    g_autoptr(Output) output = output_new(plan->target, choose_muxer(plan), error);
    if (!output)
        return NULL;
    Video video = {plan, first_with_picture(plan), output, gain, FALSE};
    const Media *media = video.media;
    if (media->leader && media->has_picture) {
        fail(error, "%s: its sound would leave its picture; make it the first input",
             media->source->label);
        return NULL;
    }
    /* A transport stream's clock starts anywhere, and the times of other files are kept. */
    gint64 shift = media_is(media, "mov") || media_is(media, "matroska") ? 0 : media->origin;
    output->start = media->origin - shift;
    output->copier = copier_new(video.media, output->muxer, shift);
    output->muxer->metadata = tags_of(media, plan->tracks->rate);
    add_chapters(output->muxer, media, shift);

    g_autoptr(AVDictionary) options = NULL;
    /* A late start is stated in these units, which are otherwise milliseconds. */
    av_dict_set_int(&options, "movie_timescale", MAX(plan->tracks->rate, 1000), 0);
    /* Phones keep the place and the camera under names that QuickTime's own tags do not have. */
    if (av_dict_get(output->muxer->metadata, "com.", NULL, AV_DICT_IGNORE_SUFFIX))
        av_dict_set(&options, "movflags", "+use_metadata_tags", 0);
    return add_streams(&video, error) && output_start(output, &options, error)
               ? g_steal_pointer(&output)
               : NULL;
}
