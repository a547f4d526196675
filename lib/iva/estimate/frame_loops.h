/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The learner's inner loops: passes over the frames of one group of bins, [frame][mic]. */
#pragma once

#include "dsp/packed.h"
#include "workspace.h"

BSS_INLINE void demix_rows(ptrdiff_t n, int rows, const BssBins *demixing, const BssBins *x,
                           BssPacked *y)
{
    for (int k = 0; k < rows; k++)
        y[k] = packed_mul(packed_load(x), demixing[k * n]);
    for (ptrdiff_t j = 1; j < n; j++)
        for (int k = 0; k < rows; k++)
            y[k] = packed_mac(y[k], packed_load(x + j), demixing[k * n + j]);
}

/* y = demixing x, for one frame. */
BSS_INLINE void demix(ptrdiff_t n, const BssBins *demixing, const BssBins *x, BssBins *y)
{
    ptrdiff_t k = 0;
    for (; k + 4 <= n; k += 4) {
        BssPacked four[4];
        demix_rows(n, 4, demixing + k * n, x, four);
        for (int r = 0; r < 4; r++)
            y[k + r] = bins_of(four[r]);
    }
    for (; k < n; k++) {
        BssPacked one;
        demix_rows(n, 1, demixing + k * n, x, &one);
        y[k] = bins_of(one);
    }
}

BSS_INLINE void power_frames(ptrdiff_t n, const BssBins *restrict demixing,
                             const BssBins *restrict x, int frames, BssVec *restrict powers,
                             BssVec *restrict sums)
{
    for (ptrdiff_t k = 0; k < n; k++)
        sums[k] = vec_all(0);
    for (int t = 0; t < frames; t++, x += n, powers += n) {
        BssBins y[BSS_MOST_ROWS];
        demix(n, demixing, x, y);
        for (ptrdiff_t k = 0; k < n; k++)
            sums[k] += powers[k] = bins_power(y[k]);
    }
}

/* The same, and replaces x by the outputs. */
BSS_INLINE void demix_frames(ptrdiff_t n, const BssBins *restrict demixing, BssBins *restrict x,
                             int frames, BssVec *restrict powers, BssVec *restrict sums)
{
    for (ptrdiff_t k = 0; k < n; k++)
        sums[k] = vec_all(0);
    for (int t = 0; t < frames; t++, x += n, powers += n) {
        BssBins y[BSS_MOST_ROWS];
        demix(n, demixing, x, y);
        for (ptrdiff_t k = 0; k < n; k++) {
            x[k] = y[k];
            sums[k] += powers[k] = bins_power(y[k]);
        }
    }
}

/* One product of two microphones serves `width` sources. The frames that follow are fetched
 * meanwhile. */
BSS_INLINE void covary_cell(ptrdiff_t n, int width, const BssBins *a, const BssBins *b,
                            const float *weights, ptrdiff_t row, int frames, BssBins *cell)
{
    BssPacked sums[4] = {0};
    for (int t = 0; t < frames; t++, a += n, b += n) {
        BssPacked product = packed_of(bins_mul(*a, bins_conj(*b)));
        __builtin_prefetch(a + frames * n, 0, 2);
        __builtin_prefetch(b + frames * n, 0, 2);
        for (int k = 0; k < width; k++)
            sums[k] = packed_add(sums[k], packed_times(product, weights[k * row + t]));
    }
    for (int k = 0; k < width; k++)
        cell[k * n * n] = bins_add(cell[k * n * n], bins_of(sums[k]));
}

/* The diagonal is real, so two of its cells take the room of one. */
BSS_INLINE void covary_diagonal(ptrdiff_t n, int width, ptrdiff_t i, const BssBins *x,
                                const float *weights, ptrdiff_t row, int frames,
                                BssBins *covariances)
{
    ptrdiff_t j = i + 1 < n ? i + 1 : i;
    BssPacked sums[4] = {0};
    for (int t = 0; t < frames; t++, x += n) {
        BssPacked both = packed_of((BssBins){bins_power(x[i]), bins_power(x[j])});
        for (int k = 0; k < width; k++)
            sums[k] = packed_add(sums[k], packed_times(both, weights[k * row + t]));
    }
    for (int k = 0; k < width; k++) {
        covariances[k * n * n + i * n + i].re += bins_of(sums[k]).re;
        if (j > i)
            covariances[k * n * n + j * n + j].re += bins_of(sums[k]).im;
    }
}

BSS_INLINE void covary_sources(ptrdiff_t n, int width, const BssBins *x, const float *weights,
                               ptrdiff_t row, int frames, BssBins *covariances)
{
    for (ptrdiff_t i = 0; i < n; i++) {
        for (ptrdiff_t j = 0; j < i; j++)
            covary_cell(n, width, x + i, x + j, weights, row, frames, covariances + i * n + j);
        if (i % 2 == 0)
            covary_diagonal(n, width, i, x, weights, row, frames, covariances);
    }
}

/* With more than four sources, the products of two microphones are made once and kept. */
enum { KEPT_FRAMES = 64 };

/* Six sources, or fewer, fill the registers. */
BSS_INLINE void weigh_products(ptrdiff_t n, int width, const BssPacked *products,
                               const float *weights, ptrdiff_t row, int frames, BssBins *cell)
{
    BssPacked sums[6];
    BSS_UNROLLED
    for (int k = 0; k < width; k++)
        sums[k] = packed_load(cell + k * n * n);
    for (int t = 0; t < frames; t++) {
        BSS_UNROLLED
        for (int k = 0; k < width; k++)
            sums[k] = packed_add(sums[k], packed_times(products[t], weights[k * row + t]));
    }
    BSS_UNROLLED
    for (int k = 0; k < width; k++)
        packed_store(cell + k * n * n, sums[k]);
}

static inline void covary_many(ptrdiff_t n, const BssBins *x, const float *weights, ptrdiff_t row,
                               int frames, BssBins *covariances)
{
    /* In `x`, one microphone's frames share a few cache sets. */
    _Alignas(64) BssBins mics[BSS_MOST_ROWS][KEPT_FRAMES + 1];
    for (int t = 0; t < frames; t++)
        for (ptrdiff_t i = 0; i < n; i++)
            mics[i][t] = x[t * n + i];
    for (ptrdiff_t i = 0; i < n; i++) {
        for (ptrdiff_t j = 0; j <= i; j++) {
            _Alignas(64) BssPacked products[KEPT_FRAMES];
            for (int t = 0; t < frames; t++)
                products[t] = packed_mul(packed_load(&mics[i][t]), bins_conj(mics[j][t]));
            for (ptrdiff_t k = 0, width; k < n; k += width) {
                BssBins *cell = covariances + (k * n + i) * n + j;
                width = n - k > 8 ? 6 : n - k > 6 ? 4 : n - k; /* never leaves under 3 */
                if (width == 6)
                    weigh_products(n, 6, products, weights + k * row, row, frames, cell);
                else if (width == 5)
                    weigh_products(n, 5, products, weights + k * row, row, frames, cell);
                else if (width == 4)
                    weigh_products(n, 4, products, weights + k * row, row, frames, cell);
                else
                    weigh_products(n, 3, products, weights + k * row, row, frames, cell);
            }
        }
    }
}

/* The lower triangle of the sum of weights[k][t] x x^H, for each source k. A `row` of
 * weights is so many floats. */
BSS_INLINE void covary_frames(ptrdiff_t n, const BssBins *x, const float *weights, ptrdiff_t row,
                              int frames, BssBins *covariances)
{
    /* Frames that stay in a cache near the core between cells. */
    int tile = n > 4 ? KEPT_FRAMES : 256 / (int)n;
    for (ptrdiff_t cell = 0; cell < n * n * n; cell++)
        covariances[cell] = (BssBins){0};
    for (; frames > 0; frames -= tile, x += tile * n, weights += tile) {
        int count = frames < tile ? frames : tile;
        if (n > 4)
            covary_many(n, x, weights, row, count, covariances);
        else
            covary_sources(n, (int)n, x, weights, row, count, covariances);
    }
}

BSS_INLINE void gather_frames(ptrdiff_t n, const BssFrames *frames, const BssBins *from,
                              BssBins *to)
{
    for (int t = 0; t < frames->count; t++)
        for (ptrdiff_t i = 0; i < n; i++)
            *to++ = from[frames->slots[t] * frames->slot_size + i];
}

/* The frames of one group. They must lie side by side, and not in slots. */
static inline const BssBins *frames_of(const BssFrames *frames, ptrdiff_t group)
{
    return frames->x + group * frames->count * frames->mics;
}

/* The power of each output in each frame, and its sum over them. */
static inline void find_powers(const BssFrames *frames, const BssBins *demixing, const BssBins *x,
                               BssVec *powers, BssVec *sums)
{
    BSS_FOR_SIZE(frames->mics, power_frames, demixing, x, frames->count, powers, sums)
}

/* The band `step` away, or this one where there is none. */
static inline int live_neighbour(const BssFrames *frames, int band, int step)
{
    int other = band + step;
    return other >= 0 && other < frames->bands && frames->live[other] ? other : band;
}
