/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inputs side by side as one mix, and the names of what goes in and comes out. */
#pragma once

#include "options.h"
#include "read/input.h"

/* Less than this, before the first input's start, holds no word. */
#define LEAST_LEAD_SECONDS 0.05

typedef struct {
    const Input *input; /* NULL for a source that belongs to no one input */
    int channel;        /* of that input */
    char *stem;         /* for a file of its own */
    char *label;
} Track;

typedef struct {
    GPtrArray *files, *media, *inputs; /* of Source, Media and Input */
    int rate;
    double seconds; /* as the files say, or 0 */
    Depth depth;    /* the finest among the inputs */
    int channels, used, sources, solo;
    Track channel[BSS_MAX_CHANNELS], source[BSS_MAX_CHANNELS];
    int picks[BSS_MAX_CHANNELS]; /* the channel that each input of the separator is */
    guint64 passed;              /* a bit for each of those inputs that stays untouched */
    gboolean aligned; /* all outputs are on the first input's timeline, and of one length */
    /* Frames of silence that go before each input of the separator, to make that timeline start
     * sooner. */
    gint64 lead[BSS_MAX_CHANNELS];
} Tracks;

gboolean tracks_open(Tracks *tracks, const Options *options, GError **error);
void tracks_clear(Tracks *tracks);

/* The stream that an input of the separator is from. */
static inline const Input *tracks_input(const Tracks *tracks, int input)
{
    return tracks->channel[tracks->picks[input]].input;
}

/* Channels that the separator puts out, and the source that one of them carries. */
static inline int tracks_outputs(const Tracks *tracks)
{
    return tracks->solo < 0 ? tracks->sources : 1;
}

static inline int tracks_source_of(const Tracks *tracks, int output)
{
    return tracks->solo < 0 ? output : tracks->solo;
}

static inline const Track *tracks_output(const Tracks *tracks, int output)
{
    return &tracks->source[tracks_source_of(tracks, output)];
}

/* The next block of every channel, with silence for inputs that have ended. Returns its frames: 0
 * at the end, and -1 on an error. */
int tracks_read(Tracks *tracks, float *const *planes, GError **error);

/* Seconds by which an input of the separator starts after the first. */
static inline double tracks_offset(const Tracks *tracks, const BssFindings *findings, int input)
{
    return findings->input[input].offset_seconds +
           (double)(tracks->lead[input] - tracks->lead[0]) / tracks->rate;
}

/* Whether an input of the separator was found to have a start or a clock of its own. */
static inline gboolean tracks_is_apart(const Tracks *tracks, const BssFindings *findings, int input)
{
    return tracks_offset(tracks, findings, input) != 0 || findings->input[input].drift_ppm != 0 ||
           findings->input[input].slips;
}

static inline gboolean tracks_any_apart(const Tracks *tracks, const BssFindings *findings)
{
    gboolean apart = FALSE;
    for (int i = 0; i < tracks->used; i++)
        apart |= tracks_is_apart(tracks, findings, i);
    return apart;
}
