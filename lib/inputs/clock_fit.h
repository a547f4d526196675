/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns the readings of a lag into a clock: the straightest that they allow, and one with no drift
 * at all unless heads cannot explain it. */
#pragma once

#include "creep.h"

typedef struct {
    BssClock clock; /* of the second track, on the first's timeline */
    bool drifts;
    bool one_sided; /* all that was shared came from one side, so the lag includes its way over */
    bool plain;     /* the drift needs no creep to bear it out */
    BssCreep creep;
    BssSlope slope;
    BssClock sloping; /* the clock, if that slope is a drift after all; or empty */
} BssClockFit;

/* Slips that prove to be none are taken out of `track`. The arena fails if memory runs out. */
BssClockFit bss_clock_fit(BssArena *arena, const BssCoarse *coarse, BssLagTrack *track);
