/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Matsuoka's learning rules, eqs. 11, 13 and 14: frame by frame, and in blocks on FFTs. */
#pragma once

#include "arena.h"
#include "bssdemix.h"
#include "dsp/fft.h"
#include "dsp/samples.h"
#include "dsp/vec.h"
#include "filters.h"

typedef struct {
    const BssSampleKernels *samples;
    BssFilters w; /* L + 1 taps; `lead` is the paper's L / 2 */
    BssRule rule;
    BssNonlinearity phi[BSS_MAX_FIR_CHANNELS];
    float alpha, beta;
    /* With alpha = 0, each output's phi works at this scale, and the block form chooses its step.
     */
    float scale[BSS_MAX_FIR_CHANNELS];

    int block, size;  /* frames that one call learns from, and twice that */
    float **x, **y;   /* the last `size` frames */
    float **reversed; /* frame by frame: x, newest first */
    float **z;        /* and the sum over r of y_j(t - L + r) W_r[j], [j][input], then for all j */

    BssFft *fft;
    float **scratch;
    BssBins *response, *spectra; /* [group][output][input], and [group][3][channel] */
    BssVec *powers;              /* [group][output], smoothed */
} BssMdpRule;

BssMdpRule *bss_rule_new(BssArena *arena, int channels, int length, int lead, BssRule rule);

/* W(z) = z^-lead I */
void bss_rule_reset(BssMdpRule *rule);

/* Makes room for the next block, which goes at bss_rule_input(). */
void bss_rule_shift(BssMdpRule *rule);
static inline float *bss_rule_input(const BssMdpRule *rule, int i)
{
    return rule->x[i] + rule->size - rule->block;
}

void bss_rule_learn_frames(BssMdpRule *rule);
void bss_rule_learn_block(BssMdpRule *rule);
