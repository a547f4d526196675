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

static void correct(const BssKalmanState *state, const BssKalmanSources *sources,
                    const BssKalmanPrior *prior, const BssBins *error)
{
    const BssVec *precisions = state->precisions;
    const BssVec *of_group = prior->of_group;
    int groups = sources->groups;
    float kept = prior->kept;
    weigh(state, sources, prior, error);
    for (int j = 0; j < sources->others; j++) {
        for (int p = 0; p < sources->parts; p++) {
            BssBins *leak = state->leaks + place_of(sources, j, p);
            BssVec *variance = state->variances + place_of(sources, j, p);
            const BssBins *frame = sources->frames[j][p];
            float fresh = (1 - kept * kept) * prior->of_other[j] * prior->of_part[p];
            for (int g = 0; g < groups; g++) {
                BssBins heard = frame[g];
                BssVec step = variance[g] * precisions[g];
                BssBins gain = bins_scale(bins_conj(heard), step);
                variance[g] =
                    kept * kept * variance[g] * (1 - OBSERVED * step * bins_power(heard)) +
                    fresh * of_group[g];
                leak[g] = bins_scale(bins_mac(leak[g], gain, error[g]), vec_all(kept));
            }
        }
    }
}

const BssKalmanKernels BSS_KERNELS(bss_kalman_kernels) = {predict, correct};
