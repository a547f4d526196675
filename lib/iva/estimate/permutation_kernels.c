/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "permutation_kernels.h"

#include "dsp/assign.h"
#include "frame_loops.h"

enum { REACH = BSS_BANDS(ALIGNMENT_REACH_HZ) };

/* What each output's share should do in this band, [output][frame], with a length of 1. */
static void find_centres(const BssProfiles *p, int band, float *centres)
{
    const BssFrames *frames = &p->frames;
    for (int k = 0; k < frames->mics; k++) {
        float *centre = centres + bss_table_at(frames, 0, k);
        BssVec length = vec_all(BSS_TINY);
        for (int t = 0; t < bss_padded(frames); t += BSS_LANES) {
            BssVec sum =
                vec_load(p->broadband + bss_table_at(frames, 0, k) + t) * ALIGNMENT_BROAD_WEIGHT;
            for (int step = -REACH; step <= REACH; step++)
                sum += vec_load(p->profiles +
                                bss_table_at(frames, live_neighbour(frames, band, step), k) + t);
            vec_store(centre + t, sum);
            length += sum * sum;
        }
        float scale = 1 / sqrtf(vec_sum(length));
        for (int t = 0; t < bss_padded(frames); t++)
            centre[t] *= scale;
    }
}

/* The correlation of centre k with output j's share of the power. The centres have mean 0. */
BSS_INLINE void liken_frames(ptrdiff_t n, const BssFrames *frames, const float *centres,
                             BssVec *powers, BssVec *likeness)
{
    BssVec means[BSS_MOST_ROWS] = {0};
    BssVec scales[BSS_MOST_ROWS] = {0};
    float count = (float)frames->count;
    for (BssVec *p = powers; p < powers + frames->count * n; p += n) {
        BssVec total = vec_all(BSS_TINY);
        for (ptrdiff_t j = 0; j < n; j++)
            total += p[j];
        total = 1 / total;
        for (ptrdiff_t j = 0; j < n; j++) {
            p[j] *= total;
            means[j] += p[j];
            scales[j] += p[j] * p[j];
        }
    }
    for (ptrdiff_t j = 0; j < n; j++)
        scales[j] =
            1 / vec_sqrt(scales[j] - means[j] * means[j] / count + LEAST_SHARE_VARIANCE * count);
    for (ptrdiff_t k = 0; k < n; k++) {
        BssVec sums[BSS_MOST_ROWS] = {0};
        for (int t = 0; t < frames->count; t++)
            for (ptrdiff_t j = 0; j < n; j++)
                sums[j] += centres[k * bss_padded(frames) + t] * powers[t * n + j];
        for (ptrdiff_t j = 0; j < n; j++)
            likeness[k * n + j] = sums[j] * scales[j];
        likeness[k * n + k] += BIN_STAY / sqrtf(count);
    }
}

/* Gives each bin's outputs to the sources that they fit best. True if any may have moved. */
static bool reorder(const BssFrames *frames, BssBins *demixing, const BssVec *fits)
{
    ptrdiff_t n = frames->mics;
    BssMask doubtful = {0};
    for (ptrdiff_t k = 0; k < n; k++)
        for (ptrdiff_t j = 0; j < k; j++)
            doubtful |=
                vec_above(fits[k * n + j] + fits[j * n + k], fits[k * n + k] + fits[j * n + j]);
    for (int lane = 0; lane < BSS_LANES; lane++) {
        if (!doubtful[lane])
            continue;
        float worth[BSS_MOST_CELLS] = {0};
        float before[BSS_MOST_CELLS][2];
        int from[BSS_MOST_ROWS];
        for (ptrdiff_t cell = 0; cell < n * n; cell++) {
            worth[cell] = fits[cell][lane];
            before[cell][0] = demixing[cell].re[lane];
            before[cell][1] = demixing[cell].im[lane];
        }
        bss_assign(worth, frames->mics, frames->mics, from);
        for (ptrdiff_t k = 0; k < n; k++) {
            for (ptrdiff_t i = 0; i < n; i++) {
                demixing[k * n + i].re[lane] = before[from[k] * n + i][0];
                demixing[k * n + i].im[lane] = before[from[k] * n + i][1];
            }
        }
    }
    return vec_bits(doubtful);
}

/* Eq. 5 for each bin. The columns of `mixing` have length 1, so their powers are h. */
static void align_bins(const void *context, int band, BssScratch *scratch)
{
    const BssProfiles *p = context;
    const BssFrames *frames = &p->frames;
    ptrdiff_t n = frames->mics;
    find_centres(p, band, scratch->weights);
    for (int g = band * frames->width; g < (band + 1) * frames->width; g++) {
        BssBins *demixing = p->demixing + g * n * n;
        BssVec likeness[BSS_MOST_CELLS];
        BssBins mixing[BSS_MOST_CELLS];
        find_powers(frames, demixing, frames_of(frames, g), scratch->powers, likeness);
        BSS_FOR_SIZE(n, liken_frames, frames, scratch->weights, scratch->powers, likeness)
        matrix_invert(mixing, demixing, n);
        for (ptrdiff_t k = 0; k < n; k++)
            for (ptrdiff_t j = 0; j < n; j++)
                likeness[k * n + j] +=
                    p->nearness[k] *
                    vec_log2(bins_power(mixing[k * n + j]) + bss_power_ratio(LEAST_NEARNESS_DB));
        p->moved[band] |= reorder(frames, demixing, likeness);
    }
}

const BssPermutationKernels BSS_KERNELS(bss_permutation_kernels) = {align_bins};
