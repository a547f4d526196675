/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The FFT for the sizes that take most of the time: 128 or 384 times a power of two. It is
 * built only for AVX, as with narrower registers FFTW is quicker.
 *
 * N real samples are taken as M = N / 2 complex ones, in rows of eight. Passes transform the eight
 * columns side by side, in place. Then each row is turned and transformed along itself, and the
 * result is untangled into the real signal's spectrum. The inverse tangles first, and then runs the
 * same steps with the real and imaginary parts exchanged. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "isa.h"
#include "vec.h"

typedef struct {
    int rows;
    int radix;       /* of the first pass: 3 or 4. The others' is 4, and the last's 2, 4 or 8 */
    float *twiddles; /* [pass][butterfly][leg after the first], as real and imaginary parts */
    int *places;     /* of each row, once the passes have shuffled them */
    BssBins *turns;  /* [eight rows][column]: exp(-2 pi i row column / M) */
    BssBins *tangle; /* (1 - i exp(-2 pi i bin / N)) / 2, up to M / 2 */
    BssBins *work, *ordered;
} BssFftPlan;

/* The rows that each transform has when the last pass takes it whole. */
#define BSS_FFT_MOST_LEAF 8

typedef struct {
    /* As their namesakes in fft.h. */
    void (*forward)(const BssFftPlan *plan, const float *samples, float *spectrum);
    void (*inverse)(const BssFftPlan *plan, const float *spectrum, float *samples);
    float (*to_bins)(const BssFftPlan *plan, const float *samples, const float *window,
                     BssBins *bins, ptrdiff_t stride);
    void (*from_bins)(const BssFftPlan *plan, const BssBins *bins, ptrdiff_t stride, float top,
                      float *samples, int first);
} BssFftKernels;

extern const BssFftKernels bss_fft_kernels_avx2, bss_fft_kernels_avx512;
