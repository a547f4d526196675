/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "safeguard.h"

#include <math.h>

#include "bssdemix.h"

/* Usual cancellations from which the filters count at all, and in full. With less, every turn of a
 * head lets bleed through. */
static const float GOOD_BELS = -1.8F, BEST_BELS = -2.4F;
/* Bleed may be so many times the usual. More cuts quieter words, and less leaves more bleed. */
static const float SPREAD = 6;
/* The suspicion that counts in full. More clips the start of a quiet word. After a loss it takes
 * more, or the bleed that the gap leaves would be kept. */
static const float SUSPECT = 0.02F, SUSPECT_AFTER_LOSS = 0.4F;

/* Over three bands, the filters' output is seldom so many times its microphone's power by chance.
 * With less, two voices that cancel each other there bring the bleed back. */
static const float LOUD = 6, TOO_LOUD = 16;

/* A thump need only raise the whole track by so much. In more bands than its own, this takes in
 * voices that cancel. */
enum { THUMP_BANDS = 2 };
static const float ALL_LOUD = 1.3F, ALL_TOO_LOUD = 1.8F;

static float with_neighbours(const BssPerBand *power, int b)
{
    return (b > 0 ? power->at[b - 1] : 0) + power->at[b] +
           (b + 1 < BSS_BANDS ? power->at[b + 1] : 0);
}

static void refuse_what_was_not_heard(BssDecision *decision, const BssMeasures *m)
{
    float all = bss_bands_total(&m->y) / (bss_bands_total(&m->x) + BSS_LEAST_POWER);
    for (int b = 0; b < BSS_BANDS; b++) {
        float over = with_neighbours(&m->y, b) / (with_neighbours(&m->x, b) + BSS_LEAST_POWER);
        if (over <= ALL_LOUD)
            continue;
        float trust =
            1 - fmaxf(bss_ramp(over, LOUD, TOO_LOUD),
                      bss_ramp(b < THUMP_BANDS ? fminf(all, over) : 0, ALL_LOUD, ALL_TOO_LOUD));
        decision->refused.at[b] = 1 - trust;
        float *restore = &decision->gains[BSS_GAIN_RESTORE].at[b];
        *restore = 1 - trust * (1 - *restore);
        decision->gains[BSS_GAIN_CANCEL].at[b] *= trust;
        decision->gains[BSS_GAIN_MASK].at[b] *= trust;
    }
}

void bss_safeguard(BssDecision *decision, const BssMeasures *m, const BssHabits *habits, bool lossy)
{
    for (int v = 0; v < BSS_BAND_VECS; v++) {
        BssVec usual = habits->cancelled.vec[v];
        BssVec trust = vec_min(
            (usual - GOOD_BELS) / (BEST_BELS - GOOD_BELS),
            vec_all(fminf(decision->suspicion / (lossy ? SUSPECT_AFTER_LOSS : SUSPECT), 1)));
        BssVec bleed = SPREAD * vec_exp2(usual * (float)(M_LN10 / M_LN2)) *
                       vec_max(m->r.vec[v], habits->r_tail.vec[v]);
        BssVec own = vec_max(trust, vec_all(0)) *
                     vec_max(1 - bleed / (m->y.vec[v] + BSS_LEAST_POWER), vec_all(0));
        BssVec *keep = &decision->gains[BSS_GAIN_KEEP].vec[v];
        /* The network's other gains mean nothing where it had shut the band. */
        decision->gains[BSS_GAIN_RESTORE].vec[v] *= *keep / (vec_max(*keep, own) + 1e-9F);
        decision->gains[BSS_GAIN_MASK].vec[v] *= 1 - own;
        *keep = vec_max(*keep, own);
    }
    refuse_what_was_not_heard(decision, m);
}

/* Microphones whose levels stay within this range of each other are an array. More takes in close
 * ones, where the filters may have misplaced a talker. */
static const float ARRAY_BELS = 0.5F;
/* From this activity on, another talker counts. Less takes a spare track's murmur for one. */
static const float TALKING = 0.6F;

void bss_safeguard_array(BssDecision *decisions, const BssHabits *habits, int count, int o)
{
    float others = 0;
    if (habits[o].most_lead - habits[o].least_lead > ARRAY_BELS)
        return;
    for (int other = 0; other < count; other++)
        others = fmaxf(others, other == o ? 0 : decisions[other].activity);
    for (int v = 0; v < BSS_BAND_VECS; v++) {
        BssVec *restore = &decisions[o].gains[BSS_GAIN_RESTORE].vec[v];
        BssVec most =
            vec_max(vec_all(1 - bss_ramp(others, TALKING, 1)), decisions[o].refused.vec[v]);
        *restore = vec_pick(vec_above(vec_all(GOOD_BELS), habits[o].cancelled.vec[v]),
                            vec_min(*restore, most), *restore);
    }
}

/* A wrong guess at lost frames leaves up to this share of what the filters removed. More takes from
 * a word that starts just then. */
static const float CLICK_SHARE = 0.15F;

void bss_safeguard_click(BssDecision *decision, const BssMeasures *m, float suspicion)
{
    float share = CLICK_SHARE * (1 - bss_ramp(suspicion, 0, SUSPECT_AFTER_LOSS));
    for (int v = 0; v < BSS_BAND_VECS; v++) {
        BssVec y = m->y.vec[v] + BSS_LEAST_POWER;
        decision->gains[BSS_GAIN_KEEP].vec[v] *= y / (y + share * m->r.vec[v]);
    }
}

/* The least that the most open track keeps. More leaves bleed where the network is rightly unsure.
 */
static const float LEAST_OPEN = 0.8F;

/* A microphone with this share of the loudest one's power, or less, is gated or muted, and cannot
 * keep the sound. More would open the bleed in a microphone that is merely hot. */
static const float SHUT = 1e-3F;

static void open_some_track(BssDecision *decisions, const BssMask *hears, int count, int v)
{
    BssVec most = vec_all(1e-20F);
    for (int o = 0; o < count; o++)
        most = vec_pick(hears[o], vec_max(most, decisions[o].gains[BSS_GAIN_KEEP].vec[v]), most);
    for (int o = 0; o < count; o++) {
        BssVec *keep = &decisions[o].gains[BSS_GAIN_KEEP].vec[v];
        *keep = vec_min(*keep * vec_max(LEAST_OPEN / most, vec_all(1)),
                        vec_max(*keep, vec_all(LEAST_OPEN)));
    }
}

/* The share of the microphone's sound that the filters pass. */
BSS_INLINE BssVec passed(const BssMeasures *m, int v)
{
    BssVec share = (m->y.vec[v] + m->yr.vec[v]) / (m->x.vec[v] + BSS_LEAST_POWER);
    return vec_min(vec_max(share, vec_all(0)), vec_all(1));
}

/* An open track is of no use if the filters have put the sound in another. */
static void open_the_holder(BssDecision *decisions, const BssMeasures *measures,
                            const BssMask *hears, int count, int v)
{
    BssVec shares[BSS_MAX_FIR_CHANNELS];
    BssVec most = vec_all(1e-6F);
    BssVec kept = {0};
    for (int o = 0; o < count; o++) {
        const BssPerBand *gains = decisions[o].gains;
        shares[o] = vec_pick(hears[o], passed(&measures[o], v), vec_all(0));
        most = vec_max(most, shares[o]);
        kept += vec_pick(hears[o],
                         gains[BSS_GAIN_KEEP].vec[v] *
                             (shares[o] + (1 - shares[o]) * gains[BSS_GAIN_RESTORE].vec[v]),
                         vec_all(0));
    }
    BssVec missing = vec_max(LEAST_OPEN - kept / most, vec_all(0));
    for (int o = 0; o < count; o++) {
        BssVec keep = decisions[o].gains[BSS_GAIN_KEEP].vec[v];
        bss_decision_open(&decisions[o], v, vec_pick(shares[o] >= most, keep + missing, keep));
    }
}

void bss_safeguard_all(BssDecision *decisions, const BssMeasures *measures, int count)
{
    for (int v = 0; v < BSS_BAND_VECS; v++) {
        BssMask hears[BSS_MAX_FIR_CHANNELS];
        BssVec loudest = {0};
        for (int o = 0; o < count; o++)
            loudest = vec_max(loudest, measures[o].x.vec[v]);
        for (int o = 0; o < count; o++)
            hears[o] = measures[o].x.vec[v] >= SHUT * loudest;
        open_some_track(decisions, hears, count, v);
        open_the_holder(decisions, measures, hears, count, v);
    }
}
