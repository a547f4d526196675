/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds how much of a placed track really has sound in common with the other files. A recorder that
 * was paused is in its place on one side of the pause only, until that is filled. */
#pragma once

#include "timing.h"

/* A lag that is out by less is a slip or an echo, and no pause. */
#define BSS_LEAST_PAUSE_MS 2000

/* Listens to a track from the frame `from`, forwards if `direction` is 1 or else backwards, until
 * it shares sound with `other`. Returns that frame, and its onsets have then been measured; or -1
 * if there is little sound on the way, or no such frame. The setup's scratch fails if memory runs
 * out.
 */
int64_t bss_overlap_edge(const BssTimingSetup *setup, const BssPlace *places, int channel,
                         int other, double from, int direction);

/* Sets `unshared`, `displaced` and `unique` in each place. False if memory ran out. */
bool bss_overlap_find(const BssTimingSetup *setup, BssPlace *places);
