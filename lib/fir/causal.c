/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A multichannel Wiener-Hopf problem, solved by conjugate gradients. The preconditioner is the
 * inverse that would be exact with no limit on the taps. */
#include "causal.h"

#include "dsp/matrix.h"
#include "dsp/sizes.h"
#include "kernels.h"

/* Each round costs four FFTs for each filter. The next eight would gain about half a dB, but 2 dB
 * with microphones to spare, where there are fewer filters too. */
enum { ROUNDS = 4 };
/* Assumed at each microphone, as a share of the sound: it keeps the filters' gain down. */
static const float NOISE = 1e-3F;

BssCausalFit bss_causal_fit_new(BssArena *arena, int outputs, int inputs, int most_groups)
{
    size_t square = (size_t)most_groups * inputs * inputs;
    size_t cells = (size_t)most_groups * outputs * inputs;
    return (BssCausalFit){outputs,
                          inputs,
                          BSS_NEW(arena, BssBins, square),
                          BSS_NEW(arena, BssBins, square),
                          BSS_NEW(arena, BssBins, cells),
                          BSS_NEW(arena, BssBins, cells),
                          BSS_NEW(arena, BssBins, cells)};
}

void bss_causal_fit_weigh(BssCausalFit *fit, int group, const BssBins *mixing, const BssVec *powers)
{
    ptrdiff_t n = fit->inputs;
    BssBins *covariance = fit->covariance + group * n * n;
    BssVec trace = {0};
    for (ptrdiff_t i = 0; i < n; i++) {
        for (ptrdiff_t j = 0; j <= i; j++) {
            BssBins sum = {0};
            for (ptrdiff_t k = 0; k < n; k++)
                sum = bins_mac(sum, bins_scale(mixing[i * n + k], powers[k]),
                               bins_conj(mixing[j * n + k]));
            covariance[j * n + i] = bins_conj(sum);
            covariance[i * n + j] = sum;
        }
        trace += covariance[i * n + i].re;
    }
    for (ptrdiff_t i = 0; i < n; i++)
        covariance[i * n + i].re += NOISE * trace / (float)n + 1e-9F;
    matrix_invert(fit->inverse + group * n * n, covariance, n);
}

static void confine(const BssCausalFit *fit, BssTransform *transform, BssBins *response, int lead,
                    int tail)
{
    int cells = fit->outputs * fit->inputs;
    int size = transform->size;
    float scale = 1 / (float)size;
    for (int cell = 0; cell < cells; cell++) {
        bss_transform_to_taps(transform, response + cell, cells);
        for (int t = 0; t < tail; t++)
            transform->taps[t] *= scale;
        bss_zero(transform->taps + tail, size - lead - tail);
        for (int t = size - lead; t < size; t++)
            transform->taps[t] *= scale;
        bss_transform_from_taps(transform, response + cell, cells);
    }
}

/* to = from m, bin by bin */
static void multiply(const BssCausalFit *fit, int groups, BssBins *to, const BssBins *from,
                     const BssBins *m)
{
    ptrdiff_t n = fit->inputs;
    for (ptrdiff_t g = 0; g < groups; g++)
        matrix_multiply(to + g * fit->outputs * n, from + g * fit->outputs * n, m + g * n * n,
                        fit->outputs, n);
}

/* Each output is a problem of its own, with its own step. */
static void dots(const BssCausalFit *fit, int groups, const BssBins *a, const BssBins *b,
                 float *sums)
{
    BSS_BEST(bss_fir_kernels)
        ->dots((BssResponseShape){groups, fit->outputs, fit->inputs}, a, b, sums);
}

static void combine(const BssCausalFit *fit, int groups, BssBins *to, const BssBins *a,
                    const float *gains, const BssBins *b)
{
    BSS_BEST(bss_fir_kernels)
        ->combine((BssResponseShape){groups, fit->outputs, fit->inputs}, to, a, gains, b);
}

void bss_causal_fit(BssCausalFit *fit, BssTransform *transform, BssBins *response, int lead,
                    int tail)
{
    int groups = transform->groups;
    size_t bytes = sizeof *response * groups * fit->outputs * fit->inputs;
    float gains[BSS_MOST_ROWS];
    float before[BSS_MOST_ROWS] = {0};
    float now[BSS_MOST_ROWS] = {0};
    for (int o = 0; o < fit->outputs; o++)
        gains[o] = -1;
    memcpy(fit->direction, response, bytes);
    confine(fit, transform, response, lead, tail);
    combine(fit, groups, fit->direction, fit->direction, gains, response);
    multiply(fit, groups, fit->residual, fit->direction, fit->covariance);

    for (int round = 0; round < ROUNDS * fit->inputs / fit->outputs; round++) {
        confine(fit, transform, fit->residual, lead, tail);
        multiply(fit, groups, fit->product, fit->residual, fit->inverse);
        confine(fit, transform, fit->product, lead, tail);
        dots(fit, groups, fit->residual, fit->product, now);
        for (int o = 0; o < fit->outputs; o++) {
            gains[o] = before[o] > 0 ? now[o] / before[o] : 0;
            before[o] = now[o];
        }
        combine(fit, groups, fit->direction, fit->product, gains, fit->direction);
        multiply(fit, groups, fit->product, fit->direction, fit->covariance);
        dots(fit, groups, fit->direction, fit->product, now);
        for (int o = 0; o < fit->outputs; o++)
            gains[o] = now[o] > 0 ? before[o] / now[o] : 0;
        combine(fit, groups, response, response, gains, fit->direction);
        for (int o = 0; o < fit->outputs; o++)
            gains[o] = -gains[o];
        combine(fit, groups, fit->residual, fit->residual, gains, fit->product);
    }
}
