/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The power of a short frame of a coarse track, in eight bands from 125 to 1625 Hz. */
#pragma once

#include "dsp/fft.h"
#include "dsp/vec.h"

enum { BSS_BAND_FRAME = 128 }; /* coarse samples: 32 ms */

typedef struct {
    BssFft *fft;
    float *window, *frame, *spectrum;
} BssBandMeter;

BssBandMeter bss_band_meter_new(BssArena *arena);

/* Never 0. */
BssVec bss_band_powers(const BssBandMeter *meter, const float *samples);
