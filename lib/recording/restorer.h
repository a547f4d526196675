/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gives an output the timing of its own track. The track's samples stay as they are: only what the
 * demixer took out of them is resampled. */
#pragma once

#include "client.h"
#include "ring.h"

enum { BSS_RECORDING_BLOCK = 4096 }; /* the most frames that go from stage to stage at once */

typedef struct {
    BssClient *client;
    BssRetimer *retimer;
    int output, channel;
    const BssClock *clock;
    int64_t first; /* the position of the first frame: below 0 only with no `clock` */
    int64_t frames, written;

    /* For a clock that is not steady. */
    BssClock back;
    int64_t start;   /* of the timeline */
    BssRing changes; /* output less input, from there on */
    float **block;
} BssRestorer;

/* With no `clock`, the output stays on the timeline. */
BssRestorer bss_restorer_new(BssArena *arena, BssRestorer wanted);

/* Takes the output's next frames, which are for `time`, and writes what is ready. */
void bss_restorer_add(BssRestorer *restorer, int64_t time, const float *samples, int count);

/* The timeline has ended. */
void bss_restorer_finish(BssRestorer *restorer);
