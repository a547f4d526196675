/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Real FFTs of even size. Buffers are aligned to 32 bytes; a spectrum is size / 2 + 1 pairs of
 * real and imaginary parts. Neither direction scales. One thread at a time uses a BssFft. */
#pragma once

#include "arena.h"
#include "vec.h"

typedef struct BssFft BssFft;

BssFft *bss_fft_new(BssArena *arena, int size);
void bss_fft_forward(BssFft *fft, const float *samples, float *spectrum);
/* May destroy `spectrum`. */
void bss_fft_inverse(BssFft *fft, float *spectrum, float *samples);

/* The same for a multiple of 16, with the spectrum as size / 16 groups that lie `stride` apart. The
 * bin at half the rate, which is real, goes apart as `top`. */

/* The samples are multiplied by `window`, unless that is NULL. Returns `top`. */
float bss_fft_to_bins(BssFft *fft, const float *samples, const float *window, BssBins *bins,
                      ptrdiff_t stride);
/* The samples before `first` may be left out. */
void bss_fft_from_bins(BssFft *fft, const BssBins *bins, ptrdiff_t stride, float top,
                       float *samples, int first);
