/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Real FFTs of even size. Buffers are aligned to 32 bytes; a spectrum is size / 2 + 1 pairs of
 * real and imaginary parts. Neither direction scales. One thread at a time uses a BssFft. */
#pragma once

#include "arena.h"

typedef struct BssFft BssFft;

BssFft *bss_fft_new(BssArena *arena, int size);
void bss_fft_forward(BssFft *fft, const float *samples, float *spectrum);
/* May destroy `spectrum`. */
void bss_fft_inverse(BssFft *fft, float *spectrum, float *samples);
