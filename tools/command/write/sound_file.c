/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A WAV or FLAC file of one stream, with its input's metadata. */
#include "broadcast.h"
#include "failure.h"
#include "plan.h"
#include "tags.h"

enum { MOST_FLAC_CHANNELS = 8, MOST_FLAC_CHAPTERS = 1000 };

/* FFmpeg reads chapters from FLAC's comments, and does not write them. */
static void add_chapter_tags(AVDictionary **tags, const Media *media)
{
    for (unsigned n = 0; n < MIN(media->format->nb_chapters, MOST_FLAC_CHAPTERS); n++) {
        const AVChapter *chapter = media->format->chapters[n];
        int ms = (int)MIN(tags_chapter_start(media, chapter, 1000), G_MAXINT);
        g_autofree char *key = g_strdup_printf("CHAPTER%03u", n);
        g_autofree char *name_key = g_strconcat(key, "NAME", NULL);
        g_autofree char *time = g_strdup_printf("%02d:%02d:%02d.%03d", ms / 3600000,
                                                ms / 60000 % 60, ms / 1000 % 60, ms % 1000);
        av_dict_set(tags, key, time, 0);
        av_dict_set(tags, name_key, tag_of(chapter->metadata, "title"), 0);
    }
}

static void describe_flac(Output *output, Media *media, const Track *const *tracks, int count,
                          int rate)
{
    AVDictionary *tags = tags_of(media, rate);
    g_autoptr(GBytes) ixml = media->ixml ? broadcast_ixml(media, tracks, count, rate) : NULL;
    if (ixml) {
        g_autofree char *text = g_strndup(g_bytes_get_data(ixml, NULL), g_bytes_get_size(ixml));
        av_dict_set(&tags, "IXML", g_utf8_validate(text, -1, NULL) ? text : NULL, 0);
    }
    add_chapter_tags(&tags, media);
    output->muxer->metadata = tags;
    output->copier = copier_new(media, output->muxer, 0);
    for (unsigned n = 0; n < media->format->nb_streams; n++) {
        const AVStream *stream = media->format->streams[n];
        enum AVCodecID codec = stream->codecpar->codec_id;
        if (is_cover(stream) && stream->codecpar->width &&
            (codec == AV_CODEC_ID_PNG || codec == AV_CODEC_ID_MJPEG))
            copier_add(output->copier, (int)n);
    }
}

Output *sound_file_open(const Plan *plan, float gain, GError **error)
{
    const Input *original = plan->original;
    gboolean flac = plan->container->muxer != NULL;
    if (flac && plan->count > MOST_FLAC_CHANNELS) {
        fail(error, "%s: FLAC holds at most 8 channels; use .wav or --split for these %d",
             plan->target->label, plan->count);
        return NULL;
    }
    Shape shape = {original ? original->sampling.rate : plan->tracks->rate, unplaced(plan->count),
                   original ? original->depth : plan->tracks->depth};
    if (plan->channel_mask)
        av_channel_layout_from_mask(&shape.layout, plan->channel_mask);
    Feed feed = {.original = original,
                 .aligned = plan->tracks->aligned,
                 .channels = plan->count,
                 .mix_rate = plan->tracks->rate,
                 .gain = gain};
    const Track *tracks[BSS_MAX_CHANNELS];
    for (int c = 0; c < plan->count; c++) {
        feed.output[c] = plan->first + c;
        tracks[c] = tracks_output(plan->tracks, plan->first + c);
    }
    g_autoptr(Output) output = output_new(plan->target, plan->container->muxer, error);
    if (!output || !output_add_stream(output, flac ? codec_for_flac(&shape) : codec_for_wav(&shape),
                                      &feed, error))
        return NULL;
    if (flac && !plan->bare)
        describe_flac(output, plan_media(plan), tracks, plan->count, shape.rate);
    else if (!plan->bare)
        output->chunks = broadcast_chunks(plan_media(plan), tracks, plan->count, shape.rate);
    return output_start(output, NULL, error) ? g_steal_pointer(&output) : NULL;
}
