/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gains.h"

#include <stddef.h>

#define TINY 1e-30F
enum { GROUP_FLOATS = 2 * BSS_LANES, OCTET_FLOATS = 2 * BSS_OCTET_BINS };

/* Correlations from which on the sides count as alike, or as opposed. Chance stays below them. */
static const float ALIKE = 0.25F, OPPOSED = 0.25F;
/* How many times the spill is taken, by side, and how many times more while the sides are alike.
 * The estimate is of its lower edge; more than this starts to take from a second talker. */
static const float OVERRATING[BSS_SIDES] = {[BSS_KEPT] = 0.55F, [BSS_REMOVED] = 1};
static const float WHILE_ALIKE = 4;
/* Two voices meet in pitch now and then. Likeness counts only where it is the habit, this share of
 * the last few seconds. */
static const float HABIT = 0.1F, HABIT_RATE = 0.025F;
static const float LEAST_SPILL = 1e-5F;
static const float SPILL_DRIFT =
    0.09F; /* downward: it outweighs the times that two sources look alike */
static const float FAR_ABOVE = 30, HASTE = 4; /* a far too low estimate rises faster */
static const float LOUD = 0.01F;      /* of a side's peak: below it, spill hides in the noise */
static const float TAIL_SHARE = 0.3F; /* of spill that comes late */
static const float OWN_BIN = 0.2F;    /* a bin's say beside its group's: more would warble */

typedef struct {
    BssVec shared, own[BSS_SIDES], opposed, weight;
} Tally;

static BssVec unit(BssVec v)
{
    return vec_min(vec_max(v, vec_all(0)), vec_all(1));
}

static float above(float correlation, float bar)
{
    return unit(vec_all((correlation - bar) * 5))[0];
}

static void observe(BssOctet *octet, const float *y_pairs, const float *r_pairs,
                    const BssGainRates *rates)
{
    BssVec powers[BSS_SIDES][BSS_LANES];
    BssVec opposed[BSS_LANES];
    for (ptrdiff_t g = 0; g < BSS_LANES; g++) {
        BssBins y = bins_load(y_pairs + g * GROUP_FLOATS);
        BssBins r = bins_load(r_pairs + g * GROUP_FLOATS);
        powers[BSS_KEPT][g] = bins_power(y);
        powers[BSS_REMOVED][g] = bins_power(r);
        opposed[g] = -(y.re * r.re + y.im * r.im);
    }
    octet->opposed += rates->slow * (vec_sums(opposed) / BSS_LANES - octet->opposed);
    for (int side = 0; side < BSS_SIDES; side++) {
        BssSide *s = &octet->sides[side];
        BssVec power = vec_sums(powers[side]) / BSS_LANES;
        for (int g = 0; g < BSS_LANES; g++)
            s->bins[g] += rates->quick * (powers[side][g] - s->bins[g]);
        s->now += rates->quick * (power - s->now);
        s->power += rates->slow * (power - s->power);
        s->tail += rates->tail * (power - s->tail);
        s->peak = vec_max(s->peak * (1 - rates->learn / 10), s->power);
    }
}

/* Correlates the sides' amplitudes within each group, so that their broad shapes do not count. */
static void compare(const BssOctet *octet, BssVec weights, Tally *tally)
{
    const BssSide *sides = octet->sides;
    BssVec sizes[BSS_SIDES][BSS_LANES];
    BssVec both[BSS_LANES];
    BssVec means[BSS_SIDES];
    BssVec scale = vec_all(1);
    for (int side = 0; side < BSS_SIDES; side++) {
        BssVec reciprocal = 1 / vec_sqrt(sides[side].now + TINY);
        for (int g = 0; g < BSS_LANES; g++)
            sizes[side][g] = vec_sqrt(sides[side].bins[g]);
        means[side] = vec_sums(sizes[side]) / BSS_LANES * reciprocal;
        tally->own[side] += weights * (1 - means[side] * means[side]);
        scale *= reciprocal;
    }
    for (int g = 0; g < BSS_LANES; g++)
        both[g] = sizes[BSS_KEPT][g] * sizes[BSS_REMOVED][g];
    tally->shared += weights * (vec_sums(both) / BSS_LANES * scale - means[0] * means[1]);
    tally->opposed +=
        weights * octet->opposed / (vec_sqrt(sides[0].power) * vec_sqrt(sides[1].power) + TINY);
    tally->weight += weights;
}

static void learn_spill(BssSide *side, BssVec other, float alike, float rate)
{
    BssVec haste =
        vec_pick(other > FAR_ABOVE * side->spill * side->power, vec_all(HASTE), vec_all(1));
    BssVec rise = vec_pick(other < side->power, (alike - SPILL_DRIFT) * haste, vec_all(0));
    BssVec step = vec_pick(other > side->spill * side->power, rise, vec_all(-1));
    side->spill *= 1 + vec_pick(side->power > LOUD * side->peak, rate * step, vec_all(0));
    side->spill = unit(vec_max(side->spill, vec_all(LEAST_SPILL)));
}

static BssVec spill_of(const BssGainState *state, const BssOctet *octet, int side,
                       const BssGainRates *rates)
{
    return (octet->sides[side].spill + rates->extra_spill) *
           (OVERRATING[side] * (1 + WHILE_ALIKE * state->alike));
}

static void judge(BssGainState *state, const BssGainRates *rates)
{
    Tally tally = {0};
    for (ptrdiff_t n = 0; n < rates->octets; n++) {
        BssVec groups = (BssVec){0, 1, 2, 3, 4, 5, 6, 7} + (float)(n * BSS_LANES);
        observe(&state->octets[n], state->y + n * OCTET_FLOATS, state->r + n * OCTET_FLOATS, rates);
        if (groups[0] < rates->voiced_groups)
            compare(&state->octets[n], unit(1 - groups / rates->voiced_groups), &tally);
    }
    float spread = sqrtf(fabsf(vec_sum(tally.own[0]) * vec_sum(tally.own[1]))) + 1e-6F;
    float likeness = vec_sum(tally.shared) / spread;
    state->likeness += rates->slow * (likeness - state->likeness);
    float alike = above(fminf(likeness, state->likeness), ALIKE);
    state->unalike += rates->learn * HABIT_RATE * (1 - alike - state->unalike);
    state->alike = alike * unit(vec_all((1 - state->unalike - HABIT) / HABIT))[0];
    state->opposed = above(vec_sum(tally.opposed) / vec_sum(tally.weight), OPPOSED);
    for (BssOctet *octet = state->octets; octet < state->octets + rates->octets; octet++) {
        for (int side = 0; side < BSS_SIDES; side++)
            learn_spill(&octet->sides[side], octet->sides[!side].power, state->alike, rates->learn);
        BssVec kept = octet->sides[BSS_KEPT].now;
        BssVec spilt = spill_of(state, octet, BSS_REMOVED, rates) * octet->sides[BSS_REMOVED].now;
        octet->suppressed = kept * (spilt / (spilt + kept + TINY));
    }
}

/* The output becomes (y + restored r)(1 - suppressed), each by a Wiener gain. `idle` is the share
 * of the other outputs that is only bleed: r is made of those, so that share of it is no bleed at
 * all. */
static void apply(BssGainState *state, ptrdiff_t n, BssVec idle, const BssGainRates *rates)
{
    float floor = rates->floor;
    const BssOctet *octet = &state->octets[n];
    const BssSide *sides = octet->sides;
    BssVec spill[BSS_SIDES];
    BssVec broad[BSS_SIDES];
    for (int side = 0; side < BSS_SIDES; side++) {
        spill[side] = spill_of(state, octet, side, rates);
        broad[side] =
            (1 - TAIL_SHARE) * (1 - OWN_BIN) * sides[side].now + TAIL_SHARE * sides[side].tail;
    }
    /* The share of r that gives the least power: all of it, if the filters only did harm. */
    BssVec harm = unit(state->opposed * octet->opposed / (sides[BSS_REMOVED].power + TINY));
    BssVec least = vec_max(harm, vec_min(idle, vec_all(1 - floor)));
    for (ptrdiff_t g = 0; g < BSS_LANES; g++) {
        BssVec shares[BSS_SIDES];
        for (int side = 0; side < BSS_SIDES; side++) {
            BssVec spilt = spill[side][g] *
                           (broad[side][g] + (1 - TAIL_SHARE) * OWN_BIN * sides[side].bins[g]);
            BssVec other = (1 - OWN_BIN) * sides[!side].now[g] + OWN_BIN * sides[!side].bins[g];
            shares[side] = vec_min(spilt / (spilt + other + TINY), vec_all(1 - floor));
        }
        ptrdiff_t at = n * OCTET_FLOATS + g * GROUP_FLOATS;
        BssBins y = bins_load(state->y + at);
        BssBins restored = bins_add(
            y, bins_scale(bins_load(state->r + at), vec_max(shares[BSS_KEPT], vec_all(least[g]))));
        bins_store(state->y + at, bins_sub(y, bins_scale(restored, 1 - shares[BSS_REMOVED])));
    }
}

static void estimate_errors(BssGainState *states, int outputs, const BssGainRates *rates)
{
    for (int o = 0; o < outputs; o++)
        judge(&states[o], rates);
    for (int n = 0; n < rates->octets; n++) {
        for (int o = 0; o < outputs; o++) {
            BssVec suppressed = {0};
            BssVec kept = vec_all(TINY);
            for (int other = 0; other < outputs; other++) {
                if (other != o) {
                    suppressed += states[other].octets[n].suppressed;
                    kept += states[other].octets[n].sides[BSS_KEPT].now;
                }
            }
            apply(&states[o], n, suppressed / kept, rates);
        }
    }
}

const BssGainKernels BSS_KERNELS(bss_gain_kernels) = {estimate_errors};
