/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "leak_kernels.h"

#include <stddef.h>

/* An output's variance is at least this share of all their power. Less lets one pause decide, and
 * more learns less from pauses. */
static const float LEAST_VARIANCE = 2e-3F;
static const float LEAST_POWER = 1e-25F;

static void weigh(const BssLeakFrames *frames, int slot)
{
    ptrdiff_t n = frames->outputs;
    for (ptrdiff_t g = 0; g < frames->groups; g++) {
        float powers[BSS_MAX_FIR_CHANNELS];
        float all = 0;
        for (ptrdiff_t k = 0; k < n; k++)
            all += powers[k] =
                vec_sum(bins_power(frames->bins[(g * n + k) * BSS_LEAK_SLOTS + slot]));
        for (ptrdiff_t k = 0; k < n; k++)
            frames->precisions[(g * n + k) * BSS_LEAK_SLOTS + slot] =
                BSS_LANES / (powers[k] + LEAST_VARIANCE * all + LEAST_POWER);
    }
}

/* By weighted least squares. */
BSS_INLINE BssBins leak_between(const BssBins *own, const BssBins *other, const float *weights,
                                float prior)
{
    BssBins cross = {0};
    BssVec power = vec_all(prior);
    for (int t = 0; t < BSS_LEAK_SLOTS; t++) {
        BssBins weighted = bins_scale(other[t], vec_all(weights[t]));
        cross = bins_add(cross, bins_mul(own[t], bins_conj(weighted)));
        power += weighted.re * other[t].re + weighted.im * other[t].im;
    }
    return bins_scale(cross, 1 / power);
}

static void predict(const BssLeakFrames *frames, const float *weights, int slot, int output,
                    BssBins *leak)
{
    ptrdiff_t n = frames->outputs;
    for (ptrdiff_t g = 0; g < frames->groups; g++) {
        ptrdiff_t own = (g * n + output) * BSS_LEAK_SLOTS;
        float worth[BSS_LEAK_SLOTS];
        BssBins sum = {0};
        for (int t = 0; t < BSS_LEAK_SLOTS; t++)
            worth[t] = weights[t] * frames->precisions[own + t];
        for (ptrdiff_t j = 0; j < n; j++) {
            const BssBins *other = frames->bins + (g * n + j) * BSS_LEAK_SLOTS;
            if (j != output)
                sum =
                    bins_mac(sum, leak_between(frames->bins + own, other, worth, frames->priors[g]),
                             other[slot]);
        }
        leak[g] = sum;
    }
}

const BssLeakKernels BSS_KERNELS(bss_leak_kernels) = {weigh, predict};
