/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Measures a slow drift between microphones that are close together. All talkers share one
 * signature there, so none is a witness to another, and each change of talker is a jump in the
 * readings. But heads move these very little, and between the jumps they creep at the pace of the
 * clock. */
#pragma once

#include "lag_tracker.h"

typedef struct {
    double drift, doubt; /* the latter is a standard error, and infinite with too little to go by */
} BssCreep;

BssCreep bss_creep(BssArena *scratch, const BssLagTrack *track);

/* A straight line through all the readings. It is more exact than the creep, but a change of talker
 * alone would give it a slope. */
typedef struct {
    double drift;
    double clarity; /* what it adds up to, over the scatter; 0 if that is too little to matter */
} BssSlope;

/* Its clarity for each ppm. A slope that owes much to changes of talker may be clear, but is not
 * precise. */
double bss_slope_precision(BssSlope slope);

/* Whether the slope stands out, and the creep at least goes its way. */
bool bss_creep_suggests(BssCreep creep, BssSlope slope);

/* Whether the creep bears the slope out. */
bool bss_creep_proves(BssCreep creep, BssSlope slope);
