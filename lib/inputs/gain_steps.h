/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds where a microphone was turned up or down: from there on the same seats, known by their
 * reflections, give another balance of two tracks. Levels alone cannot tell that from a new talker.
 */
#pragma once

#include "lag_tracker.h"

/* The old gain is last shown at `after`, and the new one surely holds at `by`. */
typedef struct {
    double after, by;
    float balance_db; /* by which the first track rises over the second */
    int channels[2];  /* the two tracks, which bss_gain_steps_find() leaves to its caller */
    double at;        /* the moment itself, from step_placer.h */
} BssGainStep;

typedef struct {
    BssGainStep *steps; /* in order of time */
    int count;
} BssGainSteps;

/* Times are those of the readings. Empty if memory ran out. */
BssGainSteps bss_gain_steps_find(BssArena *arena, const BssLagTrack *track);

/* Puts steps from several pairs of tracks in order, and makes one of those that may be the same. */
void bss_gain_steps_merge(BssGainSteps *steps);
