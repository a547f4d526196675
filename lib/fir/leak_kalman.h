/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Follows heads that move, with no delay. The learner's filters fit the mean of a head's places,
 * and leave a leak of each output in the others. A Kalman filter in each bin follows that leak and
 * takes it out, as in an echo canceller. docs/postfilter.md has the equations. */
#pragma once

#include "arena.h"
#include "fit.h"

typedef struct BssLeakKalman BssLeakKalman;

/* `block` is a power of two. */
BssLeakKalman *bss_leak_kalman_new(BssArena *arena, int rate, int outputs, int block);

/* Changes a block in place. Unless the fit is `restless`, or without `cancel`, it soon lets go, and
 * then costs nothing. */
void bss_leak_kalman_run(BssLeakKalman *kalman, float *const *outputs, const int *mic,
                         const BssFilterFit *fit, bool cancel);

/* Takes the post-filter's activity in the last block. The leak stays in an output whose source is
 * silent, though it is still learned there. */
void bss_leak_kalman_note_activity(BssLeakKalman *kalman, float *const *activity);

void bss_leak_kalman_restart(BssLeakKalman *kalman);
