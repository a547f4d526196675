/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What pass one hands to pass two. Pass two changes none of it, and a clock gives the same samples
 * from wherever it is read, so any part of the timeline can be separated on its own. */
#pragma once

#include "client.h"
#include "filter_file.h"
#include "inputs/timing.h"
#include "primer.h"
#include "splicer.h"

/* Of the progress. */
#define BSS_PASS_ONE_SHARE 0.08

typedef struct {
    BssArena arena;
    BssTrack tracks[BSS_MAX_CHANNELS];
    BssPlace places[BSS_MAX_CHANNELS];
    BssClock clocks[BSS_MAX_CHANNELS]; /* by which the tracks are separated */
    int64_t start, end;                /* of what those clocks cover */
    bool in_step;                      /* the demixer need not look for offsets */
    uint64_t passed;                   /* a bit for each track that is to be passed */
    uint64_t mixes;                    /* those of them that are mixes */
    BssGainSteps cuts;                 /* the demixer starts afresh at each */
    BssPrimer primer;
    BssFilters matrix; /* for easi, on the channels that are not passed; or no outputs */
    BssFindings findings;
} BssSchedule;

/* Fills a schedule that has only its tracks. `setup` is resolved. With `loaded` filters the tracks
 * are taken as they are. False if memory ran out. */
bool bss_pass_one(BssSchedule *schedule, BssClient *client, bool loaded);

/* What pass two learns of the timing. */
typedef struct {
    BssArena arena;
    BssSplices outputs[BSS_MAX_CHANNELS];
} BssEdits;

/* `demixer` has heard nothing. Sets the kinds in `findings`, and fills `edits`, which is empty.
 * With `lead_in`, aligned outputs start with the schedule. False if memory ran out. */
bool bss_pass_two(const BssSchedule *schedule, BssClient *client, BssDemixer *demixer, bool lead_in,
                  BssFindings *findings, BssEdits *edits);

/* The track whose timing an output has, where there is one output for each. */
static inline int bss_track_of(const BssSettings *settings, int output)
{
    return output == 0 && settings->controls.solo > 0 ? settings->controls.solo : output;
}
