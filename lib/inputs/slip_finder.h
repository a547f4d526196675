/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells whether a block shows a slip. A change of talker moves the peak too, by up to twice the
 * distance between the microphones. So a slip must move the signatures that are known, and none may
 * be heard in its old place after it. */
#pragma once

#include "lag_tracker.h"
#include "pair.h"

/* A block in which a signature was in its place. */
typedef struct {
    int made; /* signatures, by then */
    BssCourse course;
} BssSign;

typedef struct {
    BssPair pair;
    bool wary;        /* see bss_lag_track() */
    BssSign *signs;   /* the last of each signature */
    int leaps;        /* at which the last block had sound in common, though of no known talker */
    double unslipped; /* no slip is looked for before this time */
    double refuted, refuted_until; /* nor one of this size, before this */
} BssSlipFinder;

/* Takes it that all signatures hold on this course, and looks for slips from `time` on. */
void bss_slip_finder_start(BssSlipFinder *finder, BssCourse course, double time);

/* For the block that the pair has just heard, whose best match in its place is `near`. If there is
 * a slip, only what came before it stays proven. `track` has those that are known. */
bool bss_slip_find(BssSlipFinder *finder, const BssLagTrack *track, double time,
                   const BssMatch *near, double *shift);
