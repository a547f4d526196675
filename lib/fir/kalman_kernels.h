/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The work of leak_kalman.c on the bins. */
#pragma once

#include "bssdemix.h"
#include "dsp/isa.h"
#include "dsp/vec.h"

enum { BSS_KALMAN_MOST_PARTS = 18 };

/* The filters from the other outputs to one, in parts of a hop each. */
typedef struct {
    BssBins *leaks;              /* [other][part][group] */
    BssVec *variances;           /* the same: of their errors */
    BssVec *own;                 /* [group]: the power of the output's own sound */
    BssVec *precisions, *others; /* [group]: room for `correct` */
} BssKalmanState;

/* What such filters act on. */
typedef struct {
    int others, parts, groups;
    const BssBins *frames[BSS_MAX_FIR_CHANNELS][BSS_KALMAN_MOST_PARTS]; /* the latest first */
} BssKalmanSources;

/* With no sound to go by, a leak has the variance of_other · of_part · of_group, and keeps the
 * share `kept` of itself over a hop. `of_part` adds up to 1. */
typedef struct {
    float of_other[BSS_MAX_FIR_CHANNELS], of_part[BSS_KALMAN_MOST_PARTS];
    BssVec *of_group;
    BssVec *most_of_group; /* in its place, for the greatest power of a leak */
    float kept;
} BssKalmanPrior;

typedef struct {
    /* Adds what the parts from `first` to before `end` leak to `sum`, [group]. */
    void (*predict)(const BssKalmanState *state, const BssKalmanSources *sources, int first,
                    int end, BssBins *sum);
    /* Learns from the `error` that was left in a hop, and moves on to the next. */
    void (*correct)(const BssKalmanState *state, const BssKalmanSources *sources,
                    const BssKalmanPrior *prior, const BssBins *error);
} BssKalmanKernels;

BSS_DECLARE_KERNELS(BssKalmanKernels, bss_kalman_kernels);
