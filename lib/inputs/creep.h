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
