/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One input as a whole: its streams, its metadata, and what is wrong with it. */
#pragma once

#include "chunks.h"
#include "demuxer.h"
#include "ixml.h"

/* Time that a recorder left out, and where in its own sound. */
typedef struct {
    double at, seconds;
} Gap;

typedef struct Media {
    Source *source;
    const AVFormatContext *format; /* for its facts; packets come from media_demux */
    Chunks chunks;
    Ixml *ixml; /* or NULL */
    int sounds; /* streams */
    gboolean has_picture;
    gint64 origin;      /* the time of its first picture or sound, in microseconds */
    GPtrArray *remarks; /* sentences for the summary */

    /* Where its sound is put on the timeline of another input; else NULL, 0 and 0. */
    const struct Media *leader;
    double offset_seconds, drift;
    GArray *gaps; /* that the outputs keep open; NULL if there are none */

    gboolean salvage, cut;
    Demuxer *demuxer;
    gint64 *stream_bytes, end; /* from a scan of every packet, made when first needed */
} Media;

Media *media_open(Source *source, gboolean salvage, GError **error);
void media_free(Media *media);

/* Whether FFmpeg reads it with this demuxer. */
gboolean media_is(const Media *media, const char *kind);

/* A new pass over its packets. */
Demuxer *media_demux(const Media *media, GError **error);

/* Adds a sentence about it to the summary, once. */
void media_remark(Media *media, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For a fault that loses sound: an error, or with --salvage a remark. */
gboolean media_fault(Media *media, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Given the time in microseconds at which a sound stream ended, finds whether the file was cut. */
gboolean media_check_end(Media *media, gint64 end, GError **error);

/* Seconds by which its gaps put off a moment so many seconds from its start. */
double media_delay(const Media *media, double seconds);

/* Where a moment of it, in frames at `rate` from its start, is in the outputs. */
gint64 media_moved(const Media *media, gint64 frames, int rate);

/* In bits a second, or 0. */
gint64 media_bit_rate(Media *media, int stream);

/* What the file calls a sound stream, or NULL. */
const char *media_stream_title(const Media *media, int stream);

/* The timecode of the first picture, or NULL. */
const char *media_timecode(const Media *media);
