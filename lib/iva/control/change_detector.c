/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "change_detector.h"

#include "dsp/sizes.h"

enum { MOVE_LASTS = BSS_CHUNKS(MOVE_LASTS_MS), NEW_GAIN_LASTS = BSS_CHUNKS(NEW_GAIN_LASTS_MS) };

BssChangeDetector bss_change_detector_new(int rows)
{
    BssChangeDetector detector = {.rows = rows};
    for (int k = 0; k < rows; k++)
        detector.baselines[k].usual = FIRST_USUAL_MISFIT;
    return detector;
}

/* What a chunk with this misfit adds to a source's suspicions. */
static int weight_of(float misfit, float usual)
{
    if (misfit >= MOVE_MISFIT + CLEAR_MOVE_FACTOR * usual)
        return bss_divide_up(MOVE_LASTS, BSS_CHUNKS(CLEAR_MOVE_LASTS_MS));
    return misfit >= MOVE_MISFIT + MOVE_FACTOR * usual ? 1 : -1;
}

bool bss_change_detector_suspects(BssChangeDetector *detector, const BssLeakage *leakage,
                                  bool established)
{
    for (int k = 0; k < detector->rows; k++) {
        BssBaseline *baseline = &detector->baselines[k];
        int weight = weight_of(leakage->misfit[k], baseline->usual);
        if (leakage->judged[k])
            baseline->suspicions = bss_clamp(baseline->suspicions + weight, 0, MOVE_LASTS);
    }
    return established && detector->baselines[leakage->worst].suspicions == MOVE_LASTS;
}

bool bss_change_detector_sees_new_gain(BssChangeDetector *detector, const BssOutputView *view,
                                       const BssLeakage *leakage, bool established)
{
    bool overshoots = established && leakage->misfit[leakage->worst] > NEW_GAIN_MISFIT &&
                      bss_leakage_uncancelled(view, leakage->worst) > bss_power_ratio(NEW_GAIN_DB);
    detector->overshoots =
        bss_clamp(detector->overshoots + (overshoots ? 1 : -1), 0, NEW_GAIN_LASTS);
    return detector->overshoots == NEW_GAIN_LASTS;
}

void bss_change_detector_settle(BssChangeDetector *detector)
{
    detector->overshoots = 0;
    for (int k = 0; k < detector->rows; k++)
        detector->baselines[k].suspicions = 0;
}

void bss_change_detector_accept(BssChangeDetector *detector, const BssLeakage *leakage)
{
    for (int k = 0; k < detector->rows; k++) {
        BssBaseline *baseline = &detector->baselines[k];
        /* While the case is open, a move must not raise its own bar. */
        if (!leakage->judged[k] || (baseline->suspicions > 0 && baseline->suspicions < MOVE_LASTS))
            continue;
        float excess = baseline->lately[0] - baseline->usual;
        baseline->usual +=
            excess * ((float)CHUNK_MS / (float)(excess > 0 ? USUAL_RISE_MS : USUAL_FALL_MS));
        bss_copy(baseline->lately, baseline->lately + 1, BSS_USUAL_LAG - 1);
        baseline->lately[BSS_USUAL_LAG - 1] = leakage->misfit[k];
    }
}

void bss_change_detector_reorder(BssChangeDetector *detector, const BssPermutation *permutation)
{
    bss_permute(permutation, detector->baselines, detector->rows, sizeof *detector->baselines);
}

int bss_change_locate(const BssOutputView *view, int row)
{
    int place = bss_leakage_onset(view, row);
    bool moved = bss_activity_evidence(view->store, 0, place).hops[row] >= BSS_KNOWN &&
                 bss_leakage_agreement(view, row, place) < MOVE_AGREEMENT &&
                 bss_leakage_uncancelled(view, row) > 0;
    return moved ? place : -1;
}

void bss_change_forget(BssFrameStore *store, int row, int move, float harmless)
{
    for (int end = move, first; end > 0; end = first) {
        float share = 0;
        first = bss_max(end - BSS_RECENT, 0);
        for (int place = first; place < end; place++)
            share += bss_frame_store_at(store, place)->label.shares[row];
        BssEvidence evidence = bss_activity_evidence(store, first, end);
        float all = store->kernels->sum(evidence.hops, store->geometry.mics);
        if (evidence.hops[row] > fmaxf(0.5F, harmless * all) ||
            share > harmless * (float)(end - first))
            bss_frame_store_drop(store, first, end);
    }
}
