/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output_assignment.h"

#include "debug.h"
#include "dsp/assign.h"
#include "dsp/sizes.h"

BssAssignment bss_assignment_of(int mics, int outputs, const int *rows)
{
    BssAssignment assignment = {.mics = mics, .outputs = outputs};
    for (int k = 0; k < mics; k++) {
        assignment.background[k] = true;
        assignment.owner[k] = k;
    }
    for (int o = 0; o < outputs; o++) {
        BSS_ASSERT(rows[o] >= 0 && rows[o] < mics && assignment.background[rows[o]]);
        assignment.row[o] = rows[o];
        assignment.background[rows[o]] = false;
    }
    return assignment;
}

static bool outproves(float evidence, float other)
{
    enum { KNOWN = BSS_HOPS(KNOWN_MS) };
    return evidence >= fmaxf(KNOWN, PROMOTION_EVIDENCE * other);
}

/* A voice that was taken for background gets the place of an output that holds less. That may be a
 * loud talker's reverberation, which can be as strong as a quiet talker, but seldom leads. */
static void promote(BssAssignment *a, const float *powers, const float *evidence)
{
    for (int k = 0; k < a->mics; k++) {
        int *weakest = &a->row[0];
        for (int o = 1; o < a->outputs; o++)
            weakest = powers[a->row[o]] < powers[*weakest] ? &a->row[o] : weakest;
        bool proven = outproves(evidence[k], evidence[*weakest]);
        float needed = bss_power_ratio(proven ? -PROMOTION_DB : PROMOTION_DB) * powers[*weakest];
        if (a->background[k] && powers[k] > needed && !outproves(evidence[*weakest], evidence[k])) {
            a->background[*weakest] = true;
            a->background[k] = false;
            *weakest = k;
        }
    }
}

/* With microphones to spare, an output that was heard stays with its source. Otherwise the outputs
 * are in the order of their microphones. */
static BssAssignment reordered(BssAssignment a, const BssPermutation *permutation, bool heard)
{
    int rows[BSS_MOST_ROWS];
    bss_permute(permutation, a.background, a.mics, sizeof *a.background);
    for (int o = 0, m = 0; o < a.outputs; o++, m++) {
        while (a.background[m])
            m++;
        rows[o] = heard && a.outputs < a.mics ? permutation->to[a.row[o]] : m;
    }
    return bss_assignment_of(a.mics, a.outputs, rows);
}

BssPermutation bss_assign_outputs(BssAssignment *assignment, const float *heard,
                                  BssFirmness firmness, const float *evidence)
{
    int n = assignment->mics;
    float powers[BSS_MOST_ROWS] = {0};
    float strongest = 0;
    for (int cell = 0; cell < n * n; cell++)
        powers[cell / n] += heard[cell];
    for (int k = 0; k < n; k++)
        strongest = fmaxf(strongest, powers[k]);
    BssAssignment promoted = *assignment;
    promote(&promoted, powers, evidence);

    float worth[BSS_MOST_CELLS]; /* dB */
    float faint = bss_power_ratio(FAINT_SOURCE_DB) * strongest + BSS_TINY;
    for (int k = 0; k < n; k++) {
        float own = heard[k * n + k] + 1e-6F * powers[k] + BSS_TINY;
        float say = promoted.background[k] ? 0 : powers[k] / (powers[k] + faint);
        for (int m = 0; m < n; m++)
            worth[k * n + m] = say * 10 * log10f(heard[k * n + m] / own + 1e-6F);
        worth[k * n + k] += 0.01F; /* ties stay */
    }
    /* In an array any microphone will do, and a change would only be heard. */
    bool firm = firmness == BSS_ORDER_SETTLED || assignment->outputs < n;
    for (int o = 0; o < assignment->outputs && firmness != BSS_ORDER_UNHEARD; o++) {
        int k = promoted.row[o];
        float hysteresis = evidence[k] >= BSS_FAMILIAR ? FAMILIAR_HYSTERESIS_DB
                                                       : SWAP_HYSTERESIS_DB * (firm ? 1 : 0.5F);
        worth[k * n + assignment->row[o]] += hysteresis * powers[k] / (powers[k] + faint);
    }
    BssPermutation permutation;
    bss_assign(worth, n, n, permutation.to);
    *assignment = reordered(promoted, &permutation, firmness != BSS_ORDER_UNHEARD);
    return permutation;
}

BssPermutation bss_match_reference(const BssAssignment *assignment, const BssBins *demixing,
                                   const BssBins *reference)
{
    ptrdiff_t n = assignment->mics;
    float worth[BSS_MOST_CELLS] = {0}; /* the share of source k that comes out of each row */
    for (ptrdiff_t band = 0; band < BSS_ACTIVITY_BANDS; band++) {
        BssBins global[BSS_MOST_CELLS];
        matrix_divide(global, reference + band * n * n, demixing + band * n * n, n);
        for (ptrdiff_t k = 0; k < n; k++) {
            BssVec total = vec_all(BSS_TINY);
            for (ptrdiff_t row = 0; row < n; row++)
                total += bins_power(global[row * n + k]);
            for (ptrdiff_t row = 0; row < n; row++)
                worth[k * n + row] += vec_sum(bins_power(global[row * n + k]) / total) /
                                      (BSS_LANES * BSS_ACTIVITY_BANDS);
        }
    }
    /* No move can gain `n`, so the background stays where it is. */
    for (ptrdiff_t k = 0; k < n; k++)
        worth[k * n + k] += assignment->background[k] ? (float)n : REFERENCE_SLACK;
    BssPermutation permutation;
    bss_assign(worth, (int)n, (int)n, permutation.to);
    return permutation;
}

void bss_update_reference(BssBins *reference, const BssBins *demixing, const bool *stale, int mics)
{
    ptrdiff_t n = mics;
    for (ptrdiff_t band = 0; band < BSS_ACTIVITY_BANDS; band++) {
        BssBins kept[BSS_MOST_CELLS];
        BssBins fresh[BSS_MOST_CELLS];
        matrix_invert(kept, reference + band * n * n, n);
        matrix_invert(fresh, demixing + band * n * n, n);
        for (ptrdiff_t cell = 0; cell < n * n; cell++)
            kept[cell] = stale[cell % n] ? fresh[cell] : kept[cell];
        matrix_invert(reference + band * n * n, kept, n);
    }
}
