/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A source is heard as one microphone would hear it, so its words are in no output while that one's
 * track does not run, if there are fewer sources than tracks. So unless enough others can make up
 * for that track, their mean stands in for the source. */
#pragma once

#include "predictor.h"
#include "restorer.h"

/* Starts zeroed, but for the first two. */
typedef struct {
    const BssCoverage *coverage;
    BssPredictor *predictor; /* or NULL */
    uint64_t running;        /* the tracks that ran in the last gap, */
    uint64_t made_up;        /* and those that they made up for */
    float block[BSS_RECORDING_BLOCK];
} BssStandIn;

/* `samples` are an output's from `time` on, as `channel` hears it. What only a displaced track
 * holds is added too. */
void bss_stand_in_fill(BssStandIn *stand_in, int channel, int64_t time, float *samples, int count);
