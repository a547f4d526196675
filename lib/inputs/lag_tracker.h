/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Follows the lag between two tracks, block by block, from a sighting to both ends of what they
 * have in common. Times and lags are as in lag_finder.h. */
#pragma once

#include "lag_finder.h"

/* The lag, but for a constant that belongs to the talker. */
typedef struct {
    double time, lag;
    float weight;
    int talker;
    int seat; /* the first talker who sounded just so, at any balance; or -1 */
    float balance_db;
} BssReading;

/* Strictly, a way that the room sounded: one person may be several, over time. */
typedef struct {
    int readings;
    float balance_db;
    int peak, first_arrival, last_arrival; /* from the lag of their readings */
} BssTalker;

typedef struct {
    double time, size;
} BssSlip;

/* In order of time. The readings are as if nothing had slipped, either way from the sighting. */
typedef struct {
    BssSighting sighting;
    BssReading *readings;
    BssTalker *talkers;
    BssSlip *slips;
    int count, talker_count, slip_count;
    double first_shift; /* the lag before the first slip, less that of the readings there */
} BssLagTrack;

/* If `wary`, only talkers whose reflections have all moved bear out a slip, however long. Empty if
 * memory ran out. */
BssLagTrack bss_lag_track(BssArena *arena, BssCoarse *coarse, int first, int second,
                          const BssSighting *sighting, bool wary);
