/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inner loops of newton_refine.c. */
#pragma once

#include <stddef.h>

#include "dsp/isa.h"
#include "dsp/vec.h"

typedef struct BssNewtonKernels {
    /* One output: the sum of filters times x, which are both [mic][group] in rows of `row`. */
    void (*filter)(BssBins *y, const BssBins *filters, const BssBins *x, int mics, int row,
                   int groups);
    /* Divides a spectrum of `bands` groups by its own smoothed power plus `floors`, and
     * adds each band's mean weight to `weights`. */
    void (*score)(BssBins *bins, const float *floors, float *weights, int bands);
    /* Adds a frame, under a window, to `sum`. */
    void (*overlap)(float *sum, const float *frame, const float *window, int count);
    /* Adds scores y* to `gradient`. */
    void (*correlate)(BssBins *gradient, const BssBins *scores, const BssBins *y, int groups);
    /* Adds weights |y|^2 to `curvature`. There is a weight for each band of `width` groups. */
    void (*weigh)(BssVec *curvature, const BssBins *y, const float *weights, int bands, int width);
} BssNewtonKernels;

BSS_DECLARE_KERNELS(BssNewtonKernels, bss_newton_kernels);
