/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which tracks run at each moment of the timeline. One does not before it starts, after it ends,
 * while it is paused, or in digital silence at either end. */
#pragma once

#include "schedule.h"

/* Of the timeline. */
typedef struct {
    int64_t start, end;
} BssExtent;

typedef struct {
    const BssSchedule *schedule;
    BssClient *client;
    BssRetimer *retimer;
    int least;       /* frames: a shorter gap counts as none */
    uint64_t tracks; /* a bit for each that is not passed, or silent throughout */
    BssExtent extents[BSS_MAX_CHANNELS];
    /* The time before which a pause that was not followed has put each track out of step, and the
     * part of that which no other track holds. */
    int64_t displaced[BSS_MAX_CHANNELS];
    BssExtent unique[BSS_MAX_CHANNELS];
} BssCoverage;

/* Reads the silent ends of each track. NULL if the arena fails. */
BssCoverage *bss_coverage_new(BssArena *arena, const BssSchedule *schedule, BssClient *client,
                              BssRetimer *retimer);

/* Returns a bit for each track that runs at `time`, and brings `end` down to where that may change.
 */
uint64_t bss_coverage_at(const BssCoverage *coverage, int64_t time, int64_t *end);

/* A track on the timeline. What is out of step is silent, as the demixer would learn it as more
 * talkers than it has outputs. */
void bss_coverage_read(const BssCoverage *coverage, int channel, int64_t time, float *samples,
                       int count);
