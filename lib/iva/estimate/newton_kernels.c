/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "newton_kernels.h"

#include "workspace.h"

BSS_INLINE void sum_products(ptrdiff_t n, BssBins *y, const BssBins *filters, const BssBins *x,
                             ptrdiff_t row, ptrdiff_t groups)
{
    for (ptrdiff_t g = 0; g < groups; g++) {
        BssBins sum = bins_mul(filters[g], x[g]);
        for (ptrdiff_t i = 1; i < n; i++)
            sum = bins_mac(sum, filters[i * row + g], x[i * row + g]);
        y[g] = sum;
    }
}

static void filter(BssBins *y, const BssBins *filters, const BssBins *x, int mics, int row,
                   int groups)
{
    BSS_FOR_SIZE(mics, sum_products, y, filters, x, row, groups)
}

static void score(BssBins *bins, const float *floors, float *weights, int bands)
{
    float padded[(BSS_MOST_BANDS + 2) * BSS_LANES];
    float *powers = padded + BSS_LANES;
    for (ptrdiff_t band = 0; band < bands; band++)
        vec_store(powers + band * BSS_LANES, bins_power(bins[band]));
    vec_store(padded, bins_power(bins[0]));
    vec_store(powers + (ptrdiff_t)bands * BSS_LANES, bins_power(bins[bands - 1]));
    for (ptrdiff_t band = 0; band < bands; band++) {
        const float *p = powers + band * BSS_LANES;
        BssVec variance =
            (vec_load(p - 2) + vec_load(p - 1) + vec_load(p) + vec_load(p + 1) + vec_load(p + 2)) *
            0.2F;
        BssVec weight = 1 / (variance + floors[band]);
        bins[band] = bins_scale(bins[band], weight);
        weights[band] += vec_sum(weight) / BSS_LANES;
    }
}

static void overlap(float *restrict sum, const float *frame, const float *window, int count)
{
    for (int t = 0; t < count; t++)
        sum[t] += frame[t] * window[t];
}

static void correlate(BssBins *gradient, const BssBins *scores, const BssBins *y, int groups)
{
    for (int g = 0; g < groups; g++)
        gradient[g] = bins_mac(gradient[g], scores[g], bins_conj(y[g]));
}

static void weigh(BssVec *restrict curvature, const BssBins *y, const float *weights, int bands,
                  int width)
{
    for (int band = 0; band < bands; band++)
        for (int g = band * width; g < (band + 1) * width; g++)
            curvature[g] += weights[band] * bins_power(y[g]);
}

const BssNewtonKernels BSS_KERNELS(bss_newton_kernels) = {filter, score, overlap, correlate, weigh};
