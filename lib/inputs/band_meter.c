/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "band_meter.h"

#include "dsp/sizes.h"

enum { FRAME = BSS_BAND_FRAME, FIRST_BIN = 4, BAND_BINS = 6 };

BssBandMeter bss_band_meter_new(BssArena *arena)
{
    BssBandMeter m = {.fft = bss_fft_new(arena, FRAME),
                      .window = BSS_NEW(arena, float, FRAME),
                      .frame = BSS_NEW(arena, float, FRAME),
                      .spectrum = BSS_NEW(arena, float, bss_spectrum_floats(FRAME))};
    for (int t = 0; t < FRAME && !arena->failed; t++)
        m.window[t] = bss_fall(fabsf(2.0F * (float)t / FRAME - 1));
    return m;
}

BssVec bss_band_powers(const BssBandMeter *m, const float *samples)
{
    for (int t = 0; t < FRAME; t++)
        m->frame[t] = samples[t] * m->window[t];
    bss_fft_forward(m->fft, m->frame, m->spectrum);
    BssVec powers = vec_all(1e-30F);
    const float *x = m->spectrum + (ptrdiff_t)2 * FIRST_BIN;
    for (int band = 0; band < BSS_LANES; band++)
        for (int n = 0; n < 2 * BAND_BINS; n++, x++)
            powers[band] += *x * *x;
    return powers;
}
