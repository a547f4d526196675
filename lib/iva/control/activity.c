/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "activity.h"

#include "dsp/sizes.h"
#include "leakage_kernels.h"

enum { FIRST_BAND = BSS_BANDS(ACTIVITY_LOW_HZ) };

/* `powers` are those of the frame before, by band and row, and become this one's. */
static BssLabel label_of(const BssBins *x, const BssBins *demixing, ptrdiff_t n,
                         float powers[][BSS_MOST_ROWS])
{
    BssLabel label = {0};
    float sum = BSS_TINY;
    float found[BSS_ACTIVITY_BANDS * BSS_MOST_ROWS];
    BSS_BEST(bss_leakage_kernels)
        ->find_powers(found, demixing + FIRST_BAND * n * n, x + FIRST_BAND * n, (int)n,
                      BSS_ACTIVITY_BANDS - FIRST_BAND);
    for (ptrdiff_t band = FIRST_BAND; band < BSS_ACTIVITY_BANDS; band++) {
        const float *now = found + (band - FIRST_BAND) * n;
        float total = BSS_TINY;
        for (int k = 0; k < n; k++)
            total += now[k];
        /* Bands count by their amplitude: a voice has its say beside a hum. */
        float size = sqrtf(total);
        for (int k = 0; k < n; k++) {
            label.shares[k] += now[k] / size;
            if (now[k] > LEAD_SHARE * total &&
                now[k] > bss_power_ratio(LEAD_RISE_DB) * powers[band][k])
                label.leads[k] += size;
            powers[band][k] = now[k];
        }
        sum += size;
    }
    for (int k = 0; k < n; k++) {
        label.shares[k] /= sum;
        label.leads[k] /= sum;
    }
    return label;
}

void bss_activity_label(BssFrameStore *store, const BssBins *demixing, int first)
{
    float powers[BSS_ACTIVITY_BANDS][BSS_MOST_ROWS] = {0};
    for (int place = bss_max(first - 1, 0); place < store->count; place++) {
        BssLabel label = label_of(bss_frame_store_spectrum(store, place), demixing,
                                  store->geometry.mics, powers);
        if (place >= first)
            bss_frame_store_at(store, place)->label = label;
    }
}

void bss_activity_reorder(BssFrameStore *store, const BssPermutation *permutation)
{
    for (int place = 0; place < store->count; place++) {
        BssLabel *label = &bss_frame_store_at(store, place)->label;
        bss_permute(permutation, label->shares, store->geometry.mics, sizeof *label->shares);
        bss_permute(permutation, label->leads, store->geometry.mics, sizeof *label->leads);
    }
}

BssEvidence bss_activity_evidence(const BssFrameStore *store, int first, int end)
{
    BssEvidence evidence = {0};
    for (int place = bss_max(first, 1); place < end; place++) {
        const BssSlot *slot = bss_frame_store_at(store, place);
        /* Only frames that rise count, and so each counts twice. */
        if (!bss_frame_store_sounds(store, place) ||
            slot->level < bss_frame_store_at(store, place - 1)->level)
            continue;
        for (int k = 0; k < store->geometry.mics; k++)
            evidence.hops[k] +=
                2 * fminf(fmaxf((slot->label.leads[k] - LEAST_LEAD) / FULL_LEAD, 0), 1);
    }
    return evidence;
}

bool bss_activity_all_heard(const BssEvidence *evidence, const BssAssignment *assignment, int hops)
{
    bool all = true;
    for (int o = 0; o < assignment->outputs; o++)
        all &= evidence->hops[assignment->row[o]] >= (float)hops;
    return all;
}

static float least_weight(const BssPrior *prior, int row)
{
    return prior->loose             ? LOOSE_PRIOR_SHARE * LEAST_PRIOR_WEIGHT
           : prior->background[row] ? BACKGROUND_PRIOR_WEIGHT
                                    : LEAST_PRIOR_WEIGHT;
}

BssPrior bss_activity_prior(const BssEvidence *evidence, const BssAssignment *assignment)
{
    enum { HALF_WEIGHT = BSS_HOPS(HALF_WEIGHT_MS) };
    BssPrior prior = {.loose = assignment->outputs < assignment->mics &&
                               bss_activity_all_heard(evidence, assignment, BSS_HOPS(LOOSE_MS))};
    for (int k = 0; k < assignment->mics; k++) {
        float known = evidence->hops[k] / HALF_WEIGHT;
        prior.background[k] = assignment->background[k];
        prior.weights[k] =
            least_weight(&prior, k) + (prior.background[k] ? 0 : 1 / (1 + known * known));
    }
    return prior;
}

BssPrior bss_activity_tightened(const BssPrior *prior, int rows)
{
    BssPrior tight = *prior;
    tight.loose = false;
    for (int k = 0; k < rows; k++)
        tight.weights[k] += least_weight(&tight, k) - least_weight(prior, k);
    return tight;
}
