/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The rules summed over a block, with W held still. Each sum over taps is then a product of
 * spectra. */
#include "dsp/matrix.h"
#include "dsp/phi.h"
#include "dsp/sizes.h"
#include "rule.h"

/* A larger step converges sooner and settles higher. It shrinks where the output that it changes is
 * loud, because that output's own sound is noise to the rule. */
static const float STEP = 0.5F, OWN_WEIGHT = 15;
static const float POWER_SHARE = 0.1F; /* of each block, in a bin's usual power */

enum { SAMPLES, SPECTRUM };
enum { OUTPUTS, SCORES, DISTORTIONS, KINDS }; /* spectra; the inputs' go in SCORES for a while */

static void forward(BssMdpRule *rule, const float *samples, BssBins *to, ptrdiff_t stride)
{
    bss_fft_forward(rule->fft, samples, rule->scratch[SPECTRUM]);
    for (ptrdiff_t g = 0; g < bss_groups(rule->size); g++)
        to[g * stride] = bins_load(rule->scratch[SPECTRUM] + g * 2 * BSS_LANES);
}

static const float *inverse(BssMdpRule *rule, const BssBins *from, ptrdiff_t stride)
{
    for (ptrdiff_t g = 0; g < bss_groups(rule->size); g++)
        bins_store(rule->scratch[SPECTRUM] + g * 2 * BSS_LANES,
                   bins_scale(from[g * stride], vec_all(1 / (float)rule->size)));
    bss_fft_inverse(rule->fft, rule->scratch[SPECTRUM], rule->scratch[SAMPLES]);
    return rule->scratch[SAMPLES];
}

static void filter_block(BssMdpRule *rule)
{
    ptrdiff_t n = rule->w.inputs;
    for (ptrdiff_t cell = 0; cell < n * n; cell++) {
        bss_zero(rule->scratch[SAMPLES], rule->size);
        bss_copy(rule->scratch[SAMPLES], rule->w.taps + cell * rule->w.length, rule->w.length);
        forward(rule, rule->scratch[SAMPLES], rule->response + cell, n * n);
    }
    for (ptrdiff_t j = 0; j < n; j++)
        forward(rule, rule->x[j], rule->spectra + SCORES * n + j, KINDS * n);
    for (ptrdiff_t g = 0; g < bss_groups(rule->size); g++) {
        BssBins *spectra = rule->spectra + g * KINDS * n;
        for (ptrdiff_t i = 0; i < n; i++) {
            spectra[i] = (BssBins){0};
            for (ptrdiff_t j = 0; j < n; j++)
                spectra[i] = bins_mac(spectra[i], rule->response[(g * n + i) * n + j],
                                      spectra[SCORES * n + j]);
        }
    }
    for (ptrdiff_t i = 0; i < n; i++)
        bss_copy(rule->y[i] + rule->block,
                 inverse(rule, rule->spectra + i, KINDS * n) + rule->block, rule->block);
}

/* phi(y(t - L)) and y(t - L) - x(t - L - lead), for the frames t of the block. */
static void transform_terms(BssMdpRule *rule, int i)
{
    ptrdiff_t n = rule->w.inputs;
    float *samples = rule->scratch[SAMPLES];
    int first = rule->block - (rule->w.length - 1);
    float scale = rule->alpha > 0 ? 1 : rule->scale[i];
    forward(rule, rule->y[i], rule->spectra + i, KINDS * n);
    bss_zero(samples, rule->size);
    for (int t = first; t < first + rule->block; t += BSS_LANES)
        vec_store(samples + t, scale * phi_value(rule->phi[i], vec_load(rule->y[i] + t) / scale));
    forward(rule, samples, rule->spectra + SCORES * n + i, KINDS * n);
    float beta = rule->rule == BSS_RULE_MINIMAL_DISTORTION ? rule->beta : 0;
    for (int t = first; t < first + rule->block; t++)
        samples[t] = beta * (rule->y[i][t] - rule->x[i][t - rule->w.lead]);
    forward(rule, samples, rule->spectra + DISTORTIONS * n + i, KINDS * n);
}

/* The automatic step: in each bin, a share of the step that would cancel what this block shows. No
 * level or colour of the input can then make it large. */
static void normalise(BssMdpRule *rule, ptrdiff_t group, BssBins *change, const float *targets)
{
    ptrdiff_t n = rule->w.inputs;
    const BssBins *spectra = rule->spectra + group * KINDS * n;
    BssVec powers[BSS_MOST_ROWS];
    BssVec scores[BSS_MOST_ROWS];
    for (ptrdiff_t i = 0; i < n; i++) {
        BssVec now = bins_power(spectra[i]);
        BssVec *usual = &rule->powers[group * n + i];
        now = (now + vec_sum(now) / BSS_LANES) / 2;
        *usual += POWER_SHARE * (now - *usual);
        powers[i] = now + *usual + BSS_TINY;
        scores[i] = vec_all(vec_sum(bins_power(spectra[SCORES * n + i]) +
                                    bins_power(spectra[DISTORTIONS * n + i])) /
                            BSS_LANES);
    }
    for (ptrdiff_t i = 0; i < n; i++)
        for (ptrdiff_t j = 0; j < n; j++)
            change[i * n + j] =
                bins_scale(change[i * n + j],
                           STEP / (float)n / (powers[j] + OWN_WEIGHT * scores[i] + targets[i]));
}

void bss_rule_learn_block(BssMdpRule *rule)
{
    ptrdiff_t n = rule->w.inputs;
    bool whitening = rule->rule == BSS_RULE_WHITENING;
    float targets[BSS_MOST_ROWS] = {0}; /* what eq. 11 holds phi_i y_i against */
    filter_block(rule);
    for (int i = 0; i < n; i++) {
        transform_terms(rule, i);
        if (whitening)
            targets[i] =
                (float)rule->block * (rule->alpha > 0 ? 1 : rule->scale[i] * rule->scale[i]);
    }
    for (ptrdiff_t g = 0; g < bss_groups(rule->size); g++) {
        const BssBins *spectra = rule->spectra + g * KINDS * n;
        BssBins change[BSS_MOST_CELLS];
        BssBins product[BSS_MOST_CELLS];
        for (ptrdiff_t i = 0; i < n; i++) {
            for (ptrdiff_t j = 0; j < n; j++) {
                BssBins term = spectra[DISTORTIONS * n + i];
                if (i != j || whitening)
                    term = bins_add(term, spectra[SCORES * n + i]);
                change[i * n + j] = bins_mul(term, bins_conj(spectra[j]));
            }
            change[i * n + i].re -= targets[i];
        }
        if (rule->alpha == 0)
            normalise(rule, g, change, targets);
        matrix_multiply(product, change, rule->response + g * n * n, n, n);
        memcpy(rule->response + g * n * n, product, sizeof *product * n * n);
    }
    for (ptrdiff_t cell = 0; cell < n * n; cell++)
        rule->samples->add_scaled(rule->w.taps + cell * rule->w.length,
                                  inverse(rule, rule->response + cell, n * n),
                                  rule->alpha > 0 ? -rule->alpha : -1, rule->w.length);
}
