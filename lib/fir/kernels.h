/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inner loops of the convolver and of the causal fit. */
#pragma once

#include <stddef.h>

#include "dsp/isa.h"
#include "dsp/vec.h"

/* What is the same for all groups of bins. Filters are [partition][output][input], and the inputs'
 * history is [slot][input]: a ring, in which older ones follow. */
typedef struct {
    int inputs, outputs;
    int partitions;
    int slots, slot; /* of the ring: how many, and the first partition's */
    ptrdiff_t next;  /* from these filters to ones that are to be fetched meanwhile */
} BssTerms;

/* Of a response, which is [group][output][input]. */
typedef struct {
    int groups, outputs, inputs;
} BssResponseShape;

typedef struct {
    /* Sets each output's sum of filters times history, plus its `start` unless that is NULL. */
    void (*accumulate)(const BssTerms *terms, const BssBins *filters, const BssBins *history,
                       const BssBins *start, BssBins *sums);
    /* Sets the sums, and in the same pass those of one partition's time later, but for the first
     * partition's terms. */
    void (*foresee)(const BssTerms *terms, const BssBins *filters, const BssBins *history,
                    BssBins *sums, BssBins *later);
    /* The real part of two responses' inner product, for each output. */
    void (*dots)(BssResponseShape shape, const BssBins *a, const BssBins *b, float *sums);
    /* to = a + gains b, with a gain for each output. */
    void (*combine)(BssResponseShape shape, BssBins *to, const BssBins *a, const float *gains,
                    const BssBins *b);
} BssFirKernels;

BSS_DECLARE_KERNELS(BssFirKernels, bss_fir_kernels);
