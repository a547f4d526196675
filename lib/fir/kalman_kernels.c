/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kalman_kernels.h"

#include <stddef.h>

/* Of a frame, only the second half is observed. */
static const float OBSERVED = 0.5F;
/* The output's own sound counts as this share of the error's power. Less follows a head sooner, and
 * fits the chance likeness of two voices. */
static const float OWN_SHARE = 0.3F;
/* The share grows by this times the output's power over the others'. Less takes a talker's bleed
 * for the cause of their voice, and more learns less while two speak. */
static const float LEAD_SHARE = 2;
/* Of the error's power, so much is the mean of a bin's group, and so much outlasts a hop. Less of
 * either takes a chance dip in a voice for a pause, and more learns less between its harmonics and
 * words.
 */
static const float GROUP_SHARE = 0.7F, LASTING_SHARE = 0.7F;
static const float LEAST_POWER = 1e-20F;

static ptrdiff_t place_of(const BssKalmanSources *sources, ptrdiff_t other, int part)
{
    return (other * sources->parts + part) * sources->groups;
}

static void predict(const BssKalmanState *state, const BssKalmanSources *sources, int first,
                    int end, BssBins *sum)
{
    int groups = sources->groups;
    for (int j = 0; j < sources->others; j++) {
        for (int p = first; p < end; p++) {
            const BssBins *leak = state->leaks + place_of(sources, j, p);
            const BssBins *frame = sources->frames[j][p];
            for (int g = 0; g < groups; g++)
                sum[g] = bins_mac(sum[g], leak[g], frame[g]);
        }
    }
}

/* Sets the precisions: one over the power that the error was expected to have. */
static void weigh(const BssKalmanState *state, const BssKalmanSources *sources,
                  const BssKalmanPrior *prior, const BssBins *error)
{
    int groups = sources->groups;
    BssVec *sum = state->precisions;
    BssVec *others = state->others;
    for (int g = 0; g < groups; g++)
        sum[g] = others[g] = vec_all(LEAST_POWER);
    for (int j = 0; j < sources->others; j++) {
        for (int p = 0; p < sources->parts; p++) {
            const BssVec *variance = state->variances + place_of(sources, j, p);
            const BssBins *frame = sources->frames[j][p];
            float weight = prior->of_other[j] * prior->of_part[p];
            for (int g = 0; g < groups; g++) {
                BssVec power = bins_power(frame[g]);
                sum[g] += variance[g] * power;
                others[g] += weight * power;
            }
        }
    }
    for (int g = 0; g < groups; g++) {
        BssVec power = bins_power(error[g]) / OBSERVED;
        power += GROUP_SHARE * (vec_sum(power) / BSS_LANES - power);
        BssVec own = state->own[g] = vec_max(power, LASTING_SHARE * state->own[g]);
        float lead = vec_sum(own) / vec_sum(others[g]);
        sum[g] = 1 / (sum[g] + own * (OWN_SHARE + LEAD_SHARE * lead));
    }
}

/* The factor that brings a leak of this power back to about the `most`. Without it, a harmonic that
 * two singers share would pass for a leak of any size. */
BSS_INLINE BssVec bound(BssVec power, BssVec most)
{
    return vec_min(2 * most / (most + power + LEAST_POWER), vec_all(1));
}

static void correct(const BssKalmanState *state, const BssKalmanSources *sources,
                    const BssKalmanPrior *prior, const BssBins *error)
{
    const BssVec *precisions = state->precisions;
    const BssVec *of_group = prior->of_group;
    const BssVec *most_of_group = prior->most_of_group;
    int groups = sources->groups;
    float kept = prior->kept;
    weigh(state, sources, prior, error);
    for (int j = 0; j < sources->others; j++) {
        for (int p = 0; p < sources->parts; p++) {
            BssBins *leak = state->leaks + place_of(sources, j, p);
            BssVec *variance = state->variances + place_of(sources, j, p);
            const BssBins *frame = sources->frames[j][p];
            float weight = prior->of_other[j] * prior->of_part[p];
            for (int g = 0; g < groups; g++) {
                BssBins heard = frame[g];
                BssVec expected = weight * of_group[g];
                BssVec step = variance[g] * precisions[g];
                BssBins next = bins_mac(leak[g], bins_scale(bins_conj(heard), step), error[g]);
                BssVec left = variance[g] * (1 - OBSERVED * step * bins_power(heard));
                variance[g] = expected + kept * kept * (left - expected);
                leak[g] =
                    bins_scale(next, kept * bound(bins_power(next), weight * most_of_group[g]));
            }
        }
    }
}

const BssKalmanKernels BSS_KERNELS(bss_kalman_kernels) = {predict, correct};
