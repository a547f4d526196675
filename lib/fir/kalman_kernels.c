/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kalman_kernels.h"

#include <stddef.h>

/* Of a frame, only the second half is observed. */
static const float OBSERVED = 0.5F;
/* The output's own sound counts as this share of the error's power. Less follows a head sooner, and
 * fits the chance likeness of two voices. */
static const float OWN_SHARE = 0.3F;
/* Of that power, so much is the mean of a bin's group, and so much outlasts a hop. Less of either
 * takes a chance dip in a voice for a pause, and more learns less between its harmonics and words.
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

static void weigh(const BssKalmanState *state, const BssKalmanSources *sources,
                  const BssBins *error)
{
    int groups = sources->groups;
    BssVec *sum = state->precisions;
    for (int g = 0; g < groups; g++) {
        BssVec power = bins_power(error[g]);
        power += GROUP_SHARE * (vec_sum(power) / BSS_LANES - power);
        state->own[g] = vec_max(OWN_SHARE * power, LASTING_SHARE * state->own[g]);
        sum[g] = state->own[g] / OBSERVED + LEAST_POWER;
    }
    for (int j = 0; j < sources->others; j++) {
        for (int p = 0; p < sources->parts; p++) {
            const BssVec *variance = state->variances + place_of(sources, j, p);
            const BssBins *frame = sources->frames[j][p];
            for (int g = 0; g < groups; g++)
                sum[g] += variance[g] * bins_power(frame[g]);
        }
    }
    for (int g = 0; g < groups; g++)
        sum[g] = 1 / sum[g];
}

static void correct(const BssKalmanState *state, const BssKalmanSources *sources,
                    const BssKalmanPrior *prior, const BssBins *error)
{
    const BssVec *precisions = state->precisions;
    const BssVec *of_group = prior->of_group;
    int groups = sources->groups;
    float kept = prior->kept;
    weigh(state, sources, error);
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
