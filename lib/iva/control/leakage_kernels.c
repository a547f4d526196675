/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "leakage_kernels.h"

#include "dsp/sizes.h"
#include "iva/estimate/frame_loops.h"

enum { MOST_FRAMES = BSS_MOST_LEAK_FRAMES };

/* The outputs in one band of some frames, and one over their power. */
typedef struct {
    int frames;
    BssBins y[MOST_FRAMES][BSS_MOST_ROWS];
    float weights[MOST_FRAMES][BSS_MOST_ROWS];
} Band;

static void look(const BssOutputView *view, ptrdiff_t band, BssPlaces places, Band *seen)
{
    int n = view->assignment->mics;
    float floor = BSS_TINY;
    seen->frames = places.count;
    for (int t = 0; t < places.count; t++) {
        const BssBins *x = bss_frame_store_spectrum(view->store, places.at[t]);
        demix(n, view->demixing + band * n * n, x + band * n, seen->y[t]);
        for (int k = 0; k < n; k++) {
            seen->weights[t][k] = vec_sum(bins_power(seen->y[t][k]));
            floor +=
                bss_power_ratio(LEAK_FLOOR_DB) * seen->weights[t][k] / (float)(places.count * n);
        }
    }
    for (int t = 0; t < places.count; t++) {
        bool sounds = bss_frame_store_sounds(view->store, places.at[t]);
        for (int k = 0; k < n; k++)
            seen->weights[t][k] = sounds ? BSS_LANES / (seen->weights[t][k] + floor) : 0;
    }
}

/* Adds, for each frame, how well the leak from j to k that the other frames show explains it.
 * Returns the mean over the recent frames: m of eq. 8. */
static float explain(const Band *seen, int k, int j, float *explained)
{
    int first = seen->frames - BSS_RECENT;
    float misfit = 0;
    BssBins sum = {0};
    BssVec curvature = vec_all(BSS_TINY);
    BssBins terms[MOST_FRAMES];
    BssVec curvatures[MOST_FRAMES];
    for (int t = 0; t < seen->frames; t++) {
        BssVec weight = vec_all(seen->weights[t][k]);
        terms[t] = bins_scale(bins_mul(seen->y[t][k], bins_conj(seen->y[t][j])), weight);
        curvatures[t] = bins_power(seen->y[t][j]) * weight;
        if (t >= first) {
            sum = bins_add(sum, terms[t]);
            curvature += curvatures[t];
        }
    }
    for (int t = 0; t < seen->frames; t++) {
        BssBins others = sum;
        BssVec rest = curvature;
        /* Neighbours overlap this frame, and share its sounds by chance. */
        for (int near = bss_max(t - 1, first); near <= bss_min(t + 1, seen->frames - 1); near++) {
            others = bins_sub(others, terms[near]);
            rest -= curvatures[near];
        }
        BssBins leak = bins_scale(others, 1 / vec_max(rest + curvatures[t], 0.1F * curvature));
        BssVec gain = 2 * bins_mul(terms[t], bins_conj(leak)).re - bins_power(leak) * curvatures[t];
        float share = vec_sum(vec_max(gain, vec_all(-1))) / BSS_LANES;
        explained[t] += share;
        misfit += t >= first ? share / BSS_RECENT : 0;
    }
    return misfit;
}

static void judge_band(const BssOutputView *view, int band, BssPlaces places, const bool *judged,
                       float *misfits, float explained[][MOST_FRAMES])
{
    const BssAssignment *assignment = view->assignment;
    Band seen;
    look(view, band, places, &seen);
    for (int j = 0; j < assignment->mics; j++)
        for (int k = 0; k < assignment->mics && judged[j]; k++)
            if (k != j && !assignment->background[k])
                misfits[j] += explain(&seen, k, j, explained[j]);
}

static void compare_band(const BssOutputView *view, int band, BssPlaces places, int row,
                         float *shares)
{
    ptrdiff_t n = view->assignment->mics;
    Band seen;
    look(view, band, places, &seen);
    for (int k = 0; k < n; k++) {
        BssBins leak = {0};
        BssBins bleed = {0};
        BssVec heard = vec_all(BSS_TINY);
        BssVec curvature = vec_all(BSS_TINY);
        for (int t = 0; t < places.count; t++) {
            const BssBins *x = bss_frame_store_spectrum(view->store, places.at[t]) + band * n;
            BssBins source = bins_scale(bins_conj(seen.y[t][row]), vec_all(seen.weights[t][k]));
            leak = bins_mac(leak, seen.y[t][k], source);
            bleed = bins_mac(bleed, x[k], source);
            heard += bins_power(x[k]) * seen.weights[t][k];
            curvature += bins_power(seen.y[t][row]) * seen.weights[t][k];
        }
        BssVec bled = bins_power(bleed) / curvature;
        bool bleeds = vec_sum(bled / heard) > BLEED_COHERENCE * BSS_LANES;
        shares[k] = bleeds ? vec_sum(bins_power(leak) / curvature) / vec_sum(bled) : 0;
    }
}

BSS_INLINE void power_bands(ptrdiff_t n, float *powers, const BssBins *demixing, const BssBins *x,
                            int bands)
{
    for (ptrdiff_t band = 0; band < bands; band++) {
        BssBins y[BSS_MOST_ROWS];
        demix(n, demixing + band * n * n, x + band * n, y);
        for (ptrdiff_t k = 0; k < n; k++)
            *powers++ = vec_sum(bins_power(y[k]));
    }
}

static void powers_of_bands(float *powers, const BssBins *demixing, const BssBins *x, int mics,
                            int bands)
{
    BSS_FOR_SIZE(mics, power_bands, powers, demixing, x, bands)
}

const BssLeakageKernels BSS_KERNELS(bss_leakage_kernels) = {judge_band, compare_band,
                                                            powers_of_bands};
