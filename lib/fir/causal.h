/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fits the best filters with limited look-ahead to ones that have all they want. */
#pragma once

#include "response.h"

typedef struct {
    int outputs, inputs;
    BssBins *covariance, *inverse; /* of the input, per group of bins: set by _weigh */
    BssBins *residual, *direction, *product;
} BssCausalFit;

BssCausalFit bss_causal_fit_new(BssArena *arena, int outputs, int inputs, int most_groups);

/* Says what the input is like in one group of bins: sources of these powers, mixed by this square
 * matrix. Only ratios within a bin, and between close bins, matter. */
void bss_causal_fit_weigh(BssCausalFit *fit, int group, const BssBins *mixing,
                          const BssVec *powers);

/* Changes `response`, [group][output][input], to have only `lead` taps before time zero and `tail`
 * from it on, and the least error in its output. */
void bss_causal_fit(BssCausalFit *fit, BssTransform *transform, BssBins *response, int lead,
                    int tail);
