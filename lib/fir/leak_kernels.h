/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The work of leak_tracker.c on the bins. */
#pragma once

#include "dsp/isa.h"
#include "dsp/vec.h"
#include "leak_tracker.h"

enum { BSS_LEAK_SLOTS = 2 * BSS_LEAK_REACH + 1 };

/* The latest frames of the outputs, at even gains, in a ring of slots. */
typedef struct {
    int outputs, groups;
    BssBins *bins;     /* [group][output][slot] */
    float *precisions; /* the same: one over the variance of the output's own sound */
    float *priors;     /* [group]: the weight of the belief that nothing leaks */
} BssLeakFrames;

typedef struct {
    /* Sets a slot's precisions from its bins. */
    void (*weigh)(const BssLeakFrames *frames, int slot);
    /* The leak of the others into `output` in one slot, [group], by a fit in which each slot has
     * the given weight. */
    void (*predict)(const BssLeakFrames *frames, const float *weights, int slot, int output,
                    BssBins *leak);
} BssLeakKernels;

BSS_DECLARE_KERNELS(BssLeakKernels, bss_leak_kernels);
