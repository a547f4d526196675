/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Puts whole tracks on one timeline, that of the first, from the sound that they share. Each is
 * placed by its best link to another, so it need not share any with the first. */
#pragma once

#include "gain_steps.h"
#include "layout.h"
#include "onsets.h"

typedef struct {
    /* The first track that it is placed against, directly or not. That one starts at time 0. */
    int reference;
    int by;      /* the track whose lag to it was followed, or else itself */
    bool shares; /* sound with some other track */
    BssClock clock;
    /* The same, but with a lag that may only be an echo taken out too. Filters work better so. */
    BssClock working;
    int64_t unshared[2]; /* frames at its start and its end: see overlap.h */
    /* Its unshared start is out of step by a pause of its own recorder: another file has that sound
     * too, but for so many frames at first. */
    bool displaced;
    int64_t unique;
} BssPlace;

typedef struct {
    BssCoarse *coarse;
    int channels;
    /* A mix or a dead channel stays with its file, and a copy with its original. */
    const BssLayout *layout;
    BssOnsets *onsets; /* of each channel, measured in `scratch` if they are needed */
    BssArena *scratch;
    /* Told what share of the work is done. */
    void (*progress)(void *context, double share);
    void *context;
} BssTimingSetup;

/* Fills a place for each channel, and the steps of any gain on the timeline, in `arena`. False if
 * memory ran out. */
bool bss_timing_find(BssArena *arena, const BssTimingSetup *setup, BssPlace *places,
                     BssGainSteps *steps);
