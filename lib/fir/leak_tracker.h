/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Follows heads that move, in a recording. One set of filters serves a whole stretch, and leaves a
 * leak of each output in the others that changes by the second. This fits that leak in each bin to
 * the sound before and after, and takes it out. docs/postfilter.md has the equation. */
#pragma once

#include "arena.h"
#include "fit.h"

/* Blocks that the fit reaches on each side. More delays the outputs, and gains little. */
#define BSS_LEAK_REACH 10
/* Blocks by which the outputs trail. */
#define BSS_LEAK_BLOCKS (BSS_LEAK_REACH + 1)

typedef struct BssLeakTracker BssLeakTracker;

/* Its frames are two blocks long, and should last about a quarter of a second. */
BssLeakTracker *bss_leak_tracker_new(BssArena *arena, int rate, int outputs, int block);

/* Takes a block, and replaces it and `mic` by an earlier one's. Unless the fit was `restless` then,
 * or without `cancel`, it only delays. */
void bss_leak_tracker_run(BssLeakTracker *tracker, float *const *outputs, int *mic,
                          const BssFilterFit *fit, bool cancel);

void bss_leak_tracker_restart(BssLeakTracker *tracker);
