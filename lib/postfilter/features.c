/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The network was trained on these: a change here needs `tools/dev train`. */
#include "features.h"

#include "bssdemix.h"

static const float RANGE_BELS = 5; /* of any feature, either way */
static const float PEAK_DB_PER_SECOND = 0.5F, TAIL_DB_PER_SECOND = 130;
/* A ratio is usual if this share of loud steps is below it. It is followed at this pace. */
static const float QUANTILE = 0.3F, QUANTILE_BELS_PER_SECOND = 2.5F;
static const float LOUD_BELS = -2; /* from the peak */
static const float LEVEL_SECONDS = 0.15F, LEAD_BELS_PER_SECOND = 0.02F;
static const float OLD_SECONDS = 30;

/* Bels of what the tracks are compared by. A gain does not change the last two. */
enum { X, Y, AHEAD, TAIL, WHOLE_Y, WHOLE_AHEAD, OVER_NOISE, UNDER_PEAK, LEVELS };
enum { ABSOLUTE_LEVELS = OVER_NOISE };

typedef struct {
    BssVec of[LEVELS];
} Levels;

BSS_INLINE BssVec bels(BssVec power)
{
    return vec_log2(power + BSS_LEAST_POWER) * (float)(M_LN2 / M_LN10);
}

static float decay(float db_per_second, float seconds)
{
    return 1 / (1 + db_per_second * seconds * (float)(M_LN10 / 10));
}

static void follow_powers(BssHabits *h, const BssMeasures *m, const BssBands *bands, float step)
{
    float tail = decay(TAIL_DB_PER_SECOND, step);
    bss_noise_floor_follow(&h->noise, &m->x, bands, step);
    for (int v = 0; v < BSS_BAND_VECS; v++) {
        h->y_tail.vec[v] += (1 - tail) * (m->y.vec[v] - h->y_tail.vec[v]);
        h->r_tail.vec[v] += (1 - tail) * (m->r.vec[v] - h->r_tail.vec[v]);
        h->peak.vec[v] =
            vec_max(h->peak.vec[v] * decay(PEAK_DB_PER_SECOND, step), h->y_tail.vec[v]);
    }
    h->level += step / LEVEL_SECONDS * (bss_habits_gain(h) * bss_bands_total(&m->x) - h->level);
    h->age = fminf(h->age + (bss_bands_total(&m->x) > BSS_LEAST_POWER ? step : 0), OLD_SECONDS);
}

/* Once two people have spoken, the middle of this range is the difference of their gains. */
static float follow_lead(BssHabits *h, float rival, float step)
{
    float both = sqrtf(h->level) * sqrtf(rival);
    float lead = log10f(h->level + BSS_LEAST_POWER) - log10f(rival + BSS_LEAST_POWER);
    h->loudest = fmaxf(h->loudest * decay(PEAK_DB_PER_SECOND, step), both);
    if (both > h->loudest / 30) {
        float drift = LEAD_BELS_PER_SECOND * step;
        h->least_lead = h->led ? fminf(h->least_lead + drift, lead) : lead;
        h->most_lead = h->led ? fmaxf(h->most_lead - drift, lead) : lead;
        h->led = true;
    }
    return lead;
}

static Levels levels_of(const BssMeasures *m, const BssHabits *h, int v)
{
    BssVec x = bels(m->x.vec[v]);
    BssVec y = bels(m->y.vec[v]);
    return (Levels){{[X] = x,
                     [Y] = y,
                     [AHEAD] = bels(m->ahead.vec[v]),
                     [OVER_NOISE] = x - bels(h->noise.power.vec[v]),
                     [UNDER_PEAK] = y - bels(h->peak.vec[v]),
                     [TAIL] = bels(h->y_tail.vec[v]),
                     [WHOLE_Y] = bels(vec_all(bss_bands_total(&m->y))),
                     [WHOLE_AHEAD] = bels(vec_all(bss_bands_total(&m->ahead)))}};
}

static Levels boosted(Levels levels, float by)
{
    for (int n = 0; n < ABSOLUTE_LEVELS; n++)
        levels.of[n] += by;
    return levels;
}

/* For each track, the greatest of the others: the first, or for the track that is first, the
 * second. A track on its own is its own rival. */
static void find_rivals(const Levels *levels, int count, Levels *rivals)
{
    for (int n = 0; n < LEVELS; n++) {
        BssVec first = levels[0].of[n];
        BssVec second = count > 1 ? vec_all(-INFINITY) : first;
        for (int o = 1; o < count; o++) {
            second = vec_max(second, vec_min(first, levels[o].of[n]));
            first = vec_max(first, levels[o].of[n]);
        }
        for (int o = 0; o < count; o++)
            rivals[o].of[n] = vec_pick(vec_above(first, levels[o].of[n]), first, second);
    }
}

static void follow_quantile(BssVec *usual, const BssVec *value, const BssMask *counts, float step)
{
    BssVec move = vec_pick(vec_above(*usual, *value), vec_all(QUANTILE - 1), vec_all(QUANTILE));
    *usual += vec_pick(*counts, move * (QUANTILE_BELS_PER_SECOND * step), vec_all(0));
    *usual = vec_max(*usual, vec_all(-RANGE_BELS));
}

BSS_INLINE BssVec cosine(BssVec cross, BssVec a, BssVec b)
{
    return cross / (vec_sqrt(a) * vec_sqrt(b) + BSS_LEAST_POWER);
}

static void describe(const BssMeasures *m, BssHabits *h, const Levels *levels, const Levels *rivals,
                     const BssTiming *timing, float lead, int v, BssVec *columns)
{
    const BssVec *own = levels->of;
    const BssVec *rival = rivals->of;
    BssVec r = bels(m->r.vec[v]);
    /* How far the track lies under a loud rival, a rival under it, and it under what was removed.
     */
    BssVec ratios[3] = {own[Y] - rival[Y], rival[Y] - own[Y], own[Y] - r};
    BssMask listens =
        vec_above(vec_all(0), ratios[0]) & vec_above(rival[UNDER_PEAK], vec_all(LOUD_BELS));
    BssMask speaks =
        vec_above(vec_all(0), ratios[1]) & vec_above(own[UNDER_PEAK], vec_all(LOUD_BELS));
    BssMask cancels = listens & vec_above(vec_all(1), ratios[2]);
    follow_quantile(&h->leak_in.vec[v], &ratios[0], &listens, timing->step);
    follow_quantile(&h->leak_out.vec[v], &ratios[1], &speaks, timing->step);
    follow_quantile(&h->cancelled.vec[v], &ratios[2], &cancels, timing->step);
    const BssVec all[BSS_FEATURES] = {
        own[Y] - own[X],
        (r - own[Y]) / 2,
        2 * cosine(m->yr.vec[v], m->y.vec[v], m->r.vec[v]),
        vec_max(bels(m->t.vec[v]) - own[Y], vec_all(-3)) + 1,
        2 * cosine(m->yt.vec[v], m->y.vec[v], m->t.vec[v]),
        2 * (bels(m->masked.vec[v]) - own[Y] + 1),
        rival[Y] - own[Y],
        rival[X] - own[X],
        rival[TAIL] - own[Y],
        own[AHEAD] - own[X],
        rival[AHEAD] - own[AHEAD],
        own[OVER_NOISE] / 2 - 0.5F,
        rival[OVER_NOISE] - own[OVER_NOISE],
        own[UNDER_PEAK] / 2 + 1,
        rival[UNDER_PEAK] / 2 + 1,
        own[TAIL] - own[Y],
        (bels(h->r_tail.vec[v]) - own[Y]) / 2,
        (own[Y] - own[WHOLE_Y]) / 2 + 1,
        h->leak_in.vec[v] + 1,
        h->leak_out.vec[v] + 1,
        h->cancelled.vec[v],
        2 * m->like_others.vec[v],
        2 * m->like_removed.vec[v],
        2 * m->lead_re.vec[v],
        3 * m->lead_im.vec[v],
        rival[WHOLE_Y] - own[WHOLE_Y],
        rival[WHOLE_AHEAD] - own[WHOLE_AHEAD],
        vec_all(lead - h->least_lead - 1),
        vec_all(h->most_lead - lead - 1),
        vec_all(log10f(h->age + 0.1F) - 1),
        vec_all(timing->ahead * 50 - 1),
        vec_all(log10f(timing->synthesis) + 2),
    };
    memcpy(columns, all, sizeof all);
}

static void features_of(const BssBands *bands, const BssTiming *timing, const BssMeasures *measures,
                        BssHabits *habits, int count, BssFeatures *features)
{
    float leads[BSS_MAX_FIR_CHANNELS];
    for (int o = 0; o < count; o++)
        follow_powers(&habits[o], &measures[o], bands, timing->step);
    for (int o = 0; o < count; o++) {
        float rival = count > 1 ? 0 : habits[o].level;
        for (int other = 0; other < count; other++)
            rival = fmaxf(rival, other == o ? 0 : habits[other].level);
        leads[o] = follow_lead(&habits[o], rival, timing->step);
    }
    for (int v = 0; v < BSS_BAND_VECS && count > 0; v++) {
        Levels levels[BSS_MAX_FIR_CHANNELS];
        Levels rivals[BSS_MAX_FIR_CHANNELS];
        for (int o = 0; o < count; o++)
            levels[o] = boosted(levels_of(&measures[o], &habits[o], v), habits[o].boost);
        find_rivals(levels, count, rivals);
        for (int o = 0; o < count; o++) {
            BssVec columns[BSS_FEATURES];
            Levels own = boosted(levels[o], -habits[o].boost);
            Levels rival = boosted(rivals[o], -habits[o].boost);
            describe(&measures[o], &habits[o], &own, &rival, timing, leads[o], v, columns);
            for (int n = 0; n < BSS_FEATURES; n++) {
                BssVec held =
                    vec_min(vec_max(columns[n], vec_all(-RANGE_BELS)), vec_all(RANGE_BELS));
                features[o].column[n].vec[v] =
                    vec_pick(vec_above(bands->width.vec[v], vec_all(0)), held, vec_all(0));
            }
        }
    }
}

const BssFeatureKernels BSS_KERNELS(bss_feature_kernels) = {features_of};
