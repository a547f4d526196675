/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Takes what is steady in each input around the filters: its DC offset and its mains hum. Through
 * them it would come out at a level that changes with every new set, and the post-filter would
 * cut it with the bleed and put noise in its place. */
#pragma once

#include "bssdemix.h"
#include "dsp/dc.h"
#include "dsp/hum.h"
#include "filters.h"
#include "ring.h"

typedef struct {
    const BssSampleKernels *kernels;
    int channels, block, lag;
    BssDc dc[BSS_MAX_FIR_CHANNELS];
    BssHum hum[BSS_MAX_FIR_CHANNELS];
    float glide;                                              /* share of a block in `routes` */
    float routes[BSS_MAX_FIR_CHANNELS][BSS_MAX_FIR_CHANNELS]; /* [output][input] */
    BssRing taken;
    float **centred, *scratch;
} BssSteady;

BssSteady bss_steady_new(BssArena *arena, int rate, int channels, int block, int lag);

/* Returns one block of the inputs without it. */
const float *const *bss_steady_remove(BssSteady *steady, const float *const *inputs, int start);

void bss_steady_restart(BssSteady *steady);

/* Gives a block of outputs, which is `lag` frames behind, the share of each one's `mic` back. A
 * plain matrix holds down to 0 Hz, and so separates that too. */
void bss_steady_restore(BssSteady *steady, const BssFilters *filters, const int *mic,
                        float *const *outputs);
