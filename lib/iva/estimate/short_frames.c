/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "short_frames.h"

#include "auxiva.h"
#include "dsp/sizes.h"

static BssAuxIva begin(const BssWorkspace *space, const BssFrames *frames, const BssPrior *prior,
                       float pull, BssEstimate *estimate)
{
    BssSourceModel model = {.floor = bss_power_ratio(SHORT_FLOOR_DB), .pull = pull};
    return bss_auxiva_begin(space, frames, prior, model, estimate->demixing, estimate->powers);
}

void bss_short_frames_solve(const BssWorkspace *space, const BssFrames *frames,
                            const BssPrior *prior, BssEstimate *estimate)
{
    BssAuxIva descent = begin(space, frames, prior, SHORT_PULL, estimate);
    /* One variance for the whole spectrum ties the bins together first. Nothing else draws a band
     * of a voice out of a background row. */
    descent.model.broad = 1;
    bss_auxiva_improve(space, &descent, prior->loose ? LOOSE_BROAD_ROUNDS : 2);
    descent.model.broad = 0;
    bss_auxiva_improve(space, &descent, 5);
    bss_auxiva_align(space, &descent);
    bss_auxiva_improve(space, &descent, 2);
    bss_auxiva_align(space, &descent);
    bss_auxiva_improve(space, &descent, 1);
    bss_auxiva_sum_up(space, &descent, estimate);
    estimate->instantaneous = false;
}

void bss_short_frames_refine(const BssWorkspace *space, const BssFrames *frames,
                             const BssPrior *prior, BssEstimate *estimate)
{
    BssAuxIva descent = begin(space, frames, prior, SHORT_PULL, estimate);
    bss_auxiva_improve(space, &descent, 1);
    bss_auxiva_align(space, &descent);
    bss_auxiva_improve(space, &descent, 1);
    bss_auxiva_sum_up(space, &descent, estimate);
    estimate->instantaneous = false;
}

void bss_short_frames_reorder(const BssWorkspace *space, const BssFrames *frames,
                              const BssPrior *prior, const BssPermutation *permutation,
                              BssEstimate *estimate)
{
    const BssGeometry *g = &space->geometry;
    for (int band = 0; band < g->bands; band++)
        if (frames->live[band] || estimate->instantaneous)
            bss_permute(permutation, estimate->demixing + band * bss_cells(g), g->mics,
                        g->mics * sizeof(BssBins));
    /* The prior pulls each source toward another microphone now. */
    BssAuxIva descent = begin(space, frames, prior, SHORT_PULL, estimate);
    bss_auxiva_improve(space, &descent, estimate->instantaneous ? 0 : 2);
    bss_auxiva_sum_up(space, &descent, estimate);
}

/* The bits that a matrix for each bin may gain by chance. */
static double chance_gain(const BssFrames *frames, const BssPrior *prior)
{
    int sources = 0;
    for (int k = 0; k < frames->mics; k++)
        sources += !prior->background[k];
    int free_values = bss_live_bands(frames) * BSS_LANES * sources * (frames->mics - 1);
    int chance = BSS_HOPS(CHANCE_MS);
    return (CHANCE_BITS + (double)chance / frames->count) * free_values;
}

void bss_short_frames_try_instantaneous(const BssWorkspace *space, const BssFrames *frames,
                                        const BssPrior *prior, int rounds, BssEstimate *matrix,
                                        BssEstimate *estimate)
{
    const BssGeometry *g = &space->geometry;
    BssAuxIva descent = begin(space, frames, prior, INSTANTANEOUS_PULL, matrix);
    bss_auxiva_improve_matrix(space, &descent, rounds);
    bss_auxiva_sum_up(space, &descent, matrix);
    for (int band = frames->bands; band < g->bands; band++)
        bss_copy_bins(matrix->demixing + band * bss_cells(g), matrix->demixing, bss_cells(g));
    matrix->instantaneous = true;
    if (bss_workspace_abandoned(space) ||
        !(matrix->cost - estimate->cost < chance_gain(frames, prior)))
        return;
    bss_estimate_copy(estimate, matrix, g);
}

float bss_short_frames_change(const BssFrames *frames, const BssPrior *prior, const BssBins *before,
                              const BssEstimate *estimate)
{
    ptrdiff_t n = frames->mics;
    BssVec leaked = {0};
    BssVec all = vec_all(BSS_TINY);
    for (ptrdiff_t band = 0; band < BSS_ACTIVITY_BANDS; band++) {
        BssBins global[BSS_MOST_CELLS];
        if (!frames->live[band])
            continue;
        matrix_divide(global, before + band * n * n, estimate->demixing + band * n * n, n);
        for (ptrdiff_t k = 0; k < n; k++) {
            for (ptrdiff_t j = 0; j < n && !prior->background[k]; j++) {
                BssVec power = bins_power(global[k * n + j]) * estimate->powers[band * n + j];
                all += power;
                leaked += j == k ? vec_all(0) : power;
            }
        }
    }
    return vec_sum(leaked) / vec_sum(all);
}
