/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "auxiva.h"

#include "auxiva_kernels.h"
#include "debug.h"
#include "dsp/sizes.h"
#include "permutation_alignment.h"

/* Runs a job that fills `next_envelopes`, and makes those the current ones. */
static void run_round(const BssWorkspace *space, BssAuxIva *descent, BssBandJob *job)
{
    bss_workspace_run_bands(space, &descent->frames, job, descent);
    float *fresh = descent->next_envelopes;
    descent->next_envelopes = descent->envelopes;
    descent->envelopes = fresh;
    bss_table_mean(space, &descent->frames, fresh, descent->broadband);
}

static void sum_heard(const BssWorkspace *space, const BssAuxIva *descent, float *heard)
{
    const BssFrames *frames = &descent->frames;
    int cells = frames->mics * frames->mics;
    bss_zero(heard, cells);
    for (ptrdiff_t band = 0; band < frames->bands; band++)
        if (frames->live[band])
            space->samples->add_scaled(heard, descent->heard + band * cells, 1, cells);
}

/* The weakest row goes first. With a single talker, the rows that go first cancel the voice and the
 * last one keeps it. Ties go by number, so that a copied channel is the one cancelled. */
static void order_sweep(const BssWorkspace *space, BssAuxIva *descent)
{
    int n = descent->frames.mics;
    float heard[BSS_MOST_CELLS];
    float strength[BSS_MOST_ROWS] = {0};
    sum_heard(space, descent, heard);
    for (int cell = 0; cell < n * n; cell++)
        strength[cell / n] += descent->prior.background[cell / n] ? 0 : heard[cell];
    for (int k = 0; k < n; k++) {
        int at = k;
        for (; at > 0 && strength[descent->sweep[at - 1]] >= strength[k]; at--)
            descent->sweep[at] = descent->sweep[at - 1];
        descent->sweep[at] = k;
    }
}

static BssAuxIva descent_of(const BssWorkspace *space, const BssFrames *frames,
                            const BssPrior *prior, BssSourceModel model, BssBins *demixing,
                            BssVec *powers)
{
    BSS_ASSERT(frames->count > 0 && frames->count <= BSS_HOPS(MOST_SHORT_MS));
    BSS_ASSERT(frames->mics == space->geometry.mics && frames->bands <= space->geometry.bands);
    for (int k = 0; k < frames->mics; k++)
        BSS_ASSERT(!(prior->weights[k] < 0));
    return (BssAuxIva){.frames = *frames,
                       .prior = *prior,
                       .model = model,
                       .demixing = demixing,
                       .powers = powers,
                       .envelopes = space->envelopes[0],
                       .next_envelopes = space->envelopes[1],
                       .broadband = space->broadband,
                       .heard = space->heard,
                       .costs = space->costs,
                       .pooled = space->pooled};
}

BssAuxIva bss_auxiva_begin(const BssWorkspace *space, const BssFrames *frames,
                           const BssPrior *prior, BssSourceModel model, BssBins *demixing,
                           BssVec *powers)
{
    BssAuxIva descent = descent_of(space, frames, prior, model, demixing, powers);
    /* Each round would wait for every far-apart slot again. */
    if (frames->slots) {
        BSS_ASSERT(frames->width == 1);
        descent.stored = frames;
        descent.frames.x = descent.inputs = space->large;
        descent.frames.slots = NULL;
    }
    run_round(space, &descent,
              frames->slots ? space->auxiva->gather_and_measure : space->auxiva->measure);
    order_sweep(space, &descent);
    return descent;
}

BssAuxIva bss_auxiva_begin_correction(const BssWorkspace *space, const BssFrames *frames,
                                      BssBins *inputs, const BssBins *earlier,
                                      const BssPrior *prior, BssSourceModel model,
                                      BssBins *demixing, BssVec *powers)
{
    ptrdiff_t n = frames->mics;
    BSS_ASSERT(inputs == frames->x && !frames->slots);
    BssAuxIva descent = descent_of(space, frames, prior, model, demixing, powers);
    descent.earlier = earlier;
    descent.inputs = inputs;
    for (ptrdiff_t group = 0; group < (ptrdiff_t)frames->bands * frames->width; group++)
        matrix_identity(demixing + group * n * n, n);
    run_round(space, &descent, space->auxiva->demix_and_measure);
    order_sweep(space, &descent);
    return descent;
}

void bss_auxiva_improve(const BssWorkspace *space, BssAuxIva *descent, int rounds)
{
    for (int round = 0; round < rounds; round++)
        run_round(space, descent, space->auxiva->improve_and_measure);
}

void bss_auxiva_improve_matrix(const BssWorkspace *space, BssAuxIva *descent, int rounds)
{
    const BssFrames *frames = &descent->frames;
    ptrdiff_t n = frames->mics;
    BssBins *covariances = space->scratch[0].covariances;
    BSS_ASSERT(frames->width == 1);
    for (int round = 0; round < rounds; round++) {
        bss_workspace_run_bands(space, frames, space->auxiva->pool, descent);
        if (bss_workspace_abandoned(space))
            return;
        for (ptrdiff_t cell = 0; cell < n * n * n; cell++) {
            float sum = 0;
            for (int band = 0; band < frames->bands; band++)
                sum += frames->live[band] ? descent->pooled[band * n * n * n + cell] : 0;
            covariances[cell] = (BssBins){vec_all(sum), vec_all(0)};
        }
        space->auxiva->update(descent, descent->demixing, covariances,
                              (float)(frames->count * bss_live_bands(frames)));
        for (ptrdiff_t band = 1; band < frames->bands; band++)
            bss_copy_bins(descent->demixing + band * n * n, descent->demixing, n * n);
        run_round(space, descent, space->auxiva->measure);
    }
}

void bss_auxiva_align(const BssWorkspace *space, BssAuxIva *descent)
{
    if (bss_workspace_abandoned(space))
        return;
    bool moved[BSS_MOST_BANDS] = {false};
    bss_align_permutations(space, &descent->frames, &descent->prior, descent->envelopes,
                           descent->heard, descent->demixing, moved);
    /* The other bands' measures still hold. */
    BssAuxIva changed = *descent;
    changed.frames.live = moved;
    changed.next_envelopes = descent->envelopes;
    bss_workspace_run_bands(space, &changed.frames, space->auxiva->measure, &changed);
    bss_table_mean(space, &descent->frames, descent->envelopes, descent->broadband);
}

void bss_auxiva_finish(const BssWorkspace *space, BssAuxIva *descent)
{
    bss_workspace_run_bands(space, &descent->frames, space->auxiva->improve, descent);
}

void bss_auxiva_sum_up(const BssWorkspace *space, const BssAuxIva *descent, BssEstimate *estimate)
{
    sum_heard(space, descent, estimate->heard);
    estimate->cost = 0;
    for (int band = 0; band < descent->frames.bands; band++)
        estimate->cost += descent->frames.live[band] ? descent->costs[band] : 0;
}
