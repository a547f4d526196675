/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells which of an array's channels are on one clock. A slow drift may hide in one pair's
 * readings, so all the pairs between two groups of channels decide together. */
#pragma once

#include "clock_fit.h"

/* `fits` has `channels` rows, for the earlier of each pair, and NULL where a pair has no say. Fills
 * `groups` with a number that is alike for the channels of one clock. */
void bss_consensus(const BssClockFit *const *fits, int channels, int *groups);
