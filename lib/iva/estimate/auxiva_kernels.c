/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "auxiva_kernels.h"

#include "dsp/sizes.h"
#include "frame_loops.h"

static BssBins *demixing_of(const BssAuxIva *descent, ptrdiff_t group)
{
    return descent->demixing + group * descent->frames.mics * descent->frames.mics;
}

static void begin_band(const BssAuxIva *descent, int band, BssScratch *scratch)
{
    const BssFrames *frames = &descent->frames;
    ptrdiff_t n = frames->mics;
    memset(scratch->powers + frames->count * n, 0,
           sizeof(BssVec) * (bss_padded(frames) - frames->count) * n);
    bss_zero(descent->heard + band * n * n, n * n);
    descent->costs[band] = 0;
}

/* Sums the lanes of powers times `gain`, plus `sums` unless that is NULL. Both are [frame][output].
 */
BSS_INLINE void fold(const BssFrames *frames, const BssVec *sums, const BssVec *powers, BssVec gain,
                     float *row)
{
    ptrdiff_t n = frames->mics;
    for (ptrdiff_t t = 0; t < bss_padded(frames); t += BSS_LANES) {
        BssVec v[BSS_LANES];
        BSS_UNROLLED
        for (ptrdiff_t r = 0; r < BSS_LANES; r++) {
            v[r] = powers[(t + r) * n] * gain;
            if (sums)
                v[r] += sums[(t + r) * n];
        }
        vec_store(row + t, vec_sums(v));
    }
}

/* Takes in the last group's powers. */
static void end_band(const BssAuxIva *descent, int band, const BssVec *gains, BssScratch *scratch)
{
    const BssFrames *frames = &descent->frames;
    BssVec bits = {0};
    for (int k = 0; k < frames->mics; k++) {
        float *envelope = descent->next_envelopes + bss_table_at(frames, band, k);
        if (frames->width == 1)
            fold(frames, NULL, scratch->powers + k, gains[k], envelope);
        else
            fold(frames, scratch->sums + k, scratch->powers + k, gains[k], envelope);
        for (int t = 0; t < bss_padded(frames); t += BSS_LANES)
            bits += vec_log2(vec_load(envelope + t) + descent->model.floor);
    }
    descent->costs[band] += vec_sum(bits) * (float)(BSS_LANES * frames->width);
}

BSS_INLINE void add_scaled_frames(ptrdiff_t n, bool first, BssVec *restrict sums,
                                  const BssVec *restrict powers, const BssVec *restrict gains,
                                  int frames)
{
    for (int t = 0; t < frames; t++)
        for (ptrdiff_t k = 0; k < n; k++, sums++, powers++)
            *sums = first ? *powers * gains[k] : *sums + *powers * gains[k];
}

/* Of one group's demixing matrices. */
typedef struct {
    BssVec log_size; /* log2 |det demixing|^2 */
    BssBins mixing[BSS_MOST_CELLS];
} Inverse;

/* Takes the outputs' powers from the scratch, and their sums from `powers`. With end_band(), this
 * sums eq. 1. */
static void account_group(const BssAuxIva *descent, int group, const Inverse *inverse,
                          BssScratch *scratch)
{
    const BssFrames *frames = &descent->frames;
    ptrdiff_t n = frames->mics;
    int band = group / frames->width;
    const BssBins *mixing = inverse->mixing;
    BssVec gains[BSS_MOST_ROWS];
    BssVec *powers = descent->powers + group * n;
    BssVec bits = -inverse->log_size;
    BssVec total = {0};
    for (ptrdiff_t k = 0; k < n; k++)
        total += powers[k];
    for (ptrdiff_t k = 0; k < n; k++) {
        powers[k] = (powers[k] + 1e-8F * total) / (float)frames->count + BSS_TINY;
        gains[k] = 1 / (powers[k] * (float)(BSS_LANES * frames->width));
        bits += vec_log2(powers[k]);
        for (ptrdiff_t i = 0; i < n; i++)
            descent->heard[(band * n + k) * n + i] +=
                vec_sum(bins_power(mixing[i * n + k]) * powers[k]);
    }
    descent->costs[band] += vec_sum(bits) * (float)frames->count;
    if ((group + 1) % frames->width == 0) {
        end_band(descent, band, gains, scratch);
        return;
    }
    BSS_FOR_SIZE(n, add_scaled_frames, group % frames->width == 0, scratch->sums, scratch->powers,
                 gains, bss_padded(frames))
}

static void measure_group(const BssAuxIva *descent, int group, const BssBins *x,
                          const Inverse *inverse, BssScratch *scratch)
{
    find_powers(&descent->frames, demixing_of(descent, group), x, scratch->powers,
                descent->powers + (ptrdiff_t)group * descent->frames.mics);
    account_group(descent, group, inverse, scratch);
}

static void demix_and_measure(const void *context, int band, BssScratch *scratch)
{
    const BssAuxIva *descent = context;
    const BssFrames *frames = &descent->frames;
    ptrdiff_t n = frames->mics;
    Inverse identity;
    identity.log_size = vec_all(0);
    matrix_identity(identity.mixing, n);
    begin_band(descent, band, scratch);
    for (int g = band * frames->width; g < (band + 1) * frames->width; g++) {
        BSS_FOR_SIZE(n, demix_frames, descent->earlier + g * n * n,
                     descent->inputs + g * n * frames->count, frames->count, scratch->powers,
                     descent->powers + g * n)
        account_group(descent, g, &identity, scratch);
    }
}

static void measure(const void *context, int band, BssScratch *scratch)
{
    const BssAuxIva *descent = context;
    const BssFrames *frames = &descent->frames;
    begin_band(descent, band, scratch);
    for (int g = band * frames->width; g < (band + 1) * frames->width; g++) {
        Inverse inverse;
        inverse.log_size = matrix_invert(inverse.mixing, demixing_of(descent, g), frames->mics);
        measure_group(descent, g, frames_of(frames, g), &inverse, scratch);
    }
}

static void gather_and_measure(const void *context, int band, BssScratch *scratch)
{
    const BssAuxIva *descent = context;
    const BssFrames *stored = descent->stored;
    ptrdiff_t n = stored->mics;
    BSS_FOR_SIZE(n, gather_frames, stored, stored->x + band * n,
                 descent->inputs + band * n * stored->count)
    measure(context, band, scratch);
}

/* One over each output's variance in this band, [row][frame]: eq. 2. */
static void model_band(const BssAuxIva *descent, int band, float *weights)
{
    const BssFrames *frames = &descent->frames;
    const BssSourceModel *model = &descent->model;
    for (int k = 0; k < frames->mics; k++) {
        const float *own = descent->envelopes + bss_table_at(frames, band, k);
        const float *below =
            descent->envelopes + bss_table_at(frames, live_neighbour(frames, band, -1), k);
        const float *above =
            descent->envelopes + bss_table_at(frames, live_neighbour(frames, band, 1), k);
        const float *broad = descent->broadband + bss_table_at(frames, 0, k);
        float *weight = weights + bss_table_at(frames, 0, k);
        for (int t = 0; t < bss_padded(frames); t += BSS_LANES) {
            BssVec local = (1 - 2 * NEIGHBOUR_SHARE) * vec_load(own + t) +
                           NEIGHBOUR_SHARE * (vec_load(below + t) + vec_load(above + t));
            BssVec variance = local + 1e-9F;
            if (descent->prior.background[k])
                variance = vec_all(1);
            else if (model->broad > 0)
                variance = vec_exp2((1 - model->broad) * vec_log2(variance) +
                                    model->broad * vec_log2(vec_load(broad + t) + 1e-9F));
            vec_store(weight + t, 1 / (variance + model->floor));
        }
    }
}

static void covary(const BssFrames *frames, const BssBins *x, BssScratch *scratch){
    BSS_FOR_SIZE(frames->mics, covary_frames, x, scratch->weights, bss_padded(frames),
                 frames->count, scratch->covariances)}

/* row v row^H */
BSS_INLINE BssVec output_power(const BssBins *row, const BssBins *v, ptrdiff_t n)
{
    BssVec power = {0};
    for (ptrdiff_t i = 0; i < n; i++) {
        BssBins sum = {0};
        for (ptrdiff_t j = 0; j < i; j++)
            sum = bins_mac(sum, v[i * n + j], bins_conj(row[j]));
        power += 2 * bins_mul(row[i], sum).re + bins_power(row[i]) * v[i * n + i].re;
    }
    return vec_max(power, vec_all(0));
}

/* Matsuoka's distortion term as a prior: it costs to take anything from another microphone.
 * Eq. 3. Eq. 4 ignores the scale of `v`, so it is brought near 1 for the sake of floats, and its
 * diagonal is raised a little so that it can always be solved. */
BSS_INLINE void add_prior(BssBins *v, ptrdiff_t k, BssVec pull, const float *pulls, ptrdiff_t n)
{
    BssVec trace = vec_all(BSS_TINY);
    for (ptrdiff_t i = 0; i < n; i++)
        trace += v[i * n + i].re;
    BssVec scale = 1 / trace;
    for (ptrdiff_t i = 0; i < n; i++) {
        v[i * n + i].re = v[i * n + i].re * (1 + 2e-6F) + pull * (i == k ? 0 : pulls[i]);
        for (ptrdiff_t j = 0; j <= i; j++)
            v[i * n + j] = bins_scale(v[i * n + j], scale);
        v[i * n + i].re += 1e-9F;
    }
}

/* Iterative projection (Ono 2011): each output in turn becomes the one of least weighted power
 * that still passes its own source unchanged. Eq. 4. */
BSS_INLINE void project(ptrdiff_t n, const BssAuxIva *descent, BssBins *demixing,
                        BssBins *covariances, float count, Inverse *inverse)
{
    BssBins *mixing = inverse->mixing;
    float pulls[BSS_MOST_ROWS];
    for (ptrdiff_t i = 0; i < n; i++)
        pulls[i] = (descent->prior.loose ? LOOSE_PRIOR_SHARE : 1) / count +
                   descent->model.pull * descent->prior.weights[i];
    inverse->log_size = matrix_invert(mixing, demixing, n);
    for (ptrdiff_t turn = 0; turn < n; turn++) {
        ptrdiff_t k = descent->sweep[turn];
        BssBins *v = covariances + k * n * n;
        BssBins *row = demixing + k * n;
        BssBins u[BSS_MOST_ROWS];
        BssVec pull = output_power(row, v, n) * bins_power(mixing[k * n + k]);
        add_prior(v, k, pull, pulls, n);
        for (ptrdiff_t i = 0; i < n; i++)
            u[i] = mixing[i * n + k];
        matrix_solve_hermitian(v, u, n);
        BssVec gain = vec_all(BSS_TINY);
        for (ptrdiff_t i = 0; i < n; i++)
            gain += bins_mul(bins_conj(u[i]), mixing[i * n + k]).re;
        gain = 1 / gain;
        for (ptrdiff_t i = 0; i < n; i++)
            row[i] = bins_scale(bins_conj(u[i]), gain);
        /* One row has changed, so a rank-one step keeps `mixing` the inverse. The determinant
         * stays, as the row still passes its own source. */
        for (ptrdiff_t j = 0; j < n; j++) {
            if (j == k)
                continue;
            BssBins leak = bins_mul(row[0], mixing[j]);
            for (ptrdiff_t i = 1; i < n; i++)
                leak = bins_mac(leak, row[i], mixing[i * n + j]);
            for (ptrdiff_t i = 0; i < n; i++)
                mixing[i * n + j] = bins_msub(mixing[i * n + j], mixing[i * n + k], leak);
        }
    }
    inverse->log_size += matrix_normalise(demixing, mixing, n);
}

static void update_both(const BssAuxIva *descent, BssBins *demixing, BssBins *covariances,
                        float count, Inverse *inverse)
{
    BSS_FOR_SIZE(descent->frames.mics, project, descent, demixing, covariances, count, inverse)
}

static void update(const BssAuxIva *descent, BssBins *demixing, BssBins *covariances, float count)
{
    Inverse inverse;
    update_both(descent, demixing, covariances, count, &inverse);
}

static void improve_band(const BssAuxIva *descent, int band, BssScratch *scratch, bool measuring)
{
    const BssFrames *frames = &descent->frames;
    model_band(descent, band, scratch->weights);
    if (measuring)
        begin_band(descent, band, scratch);
    for (int g = band * frames->width; g < (band + 1) * frames->width; g++) {
        const BssBins *x = frames_of(frames, g);
        Inverse inverse;
        covary(frames, x, scratch);
        update_both(descent, demixing_of(descent, g), scratch->covariances, (float)frames->count,
                    &inverse);
        if (measuring)
            measure_group(descent, g, x, &inverse, scratch);
    }
}

static void improve_and_measure(const void *context, int band, BssScratch *scratch)
{
    improve_band(context, band, scratch, true);
}

static void improve(const void *context, int band, BssScratch *scratch)
{
    improve_band(context, band, scratch, false);
}

static void pool(const void *context, int band, BssScratch *scratch)
{
    const BssAuxIva *descent = context;
    const BssFrames *frames = &descent->frames;
    ptrdiff_t n = frames->mics;
    model_band(descent, band, scratch->weights);
    covary(frames, frames_of(frames, band), scratch);
    for (ptrdiff_t cell = 0; cell < n * n * n; cell++)
        descent->pooled[band * n * n * n + cell] =
            vec_sum(scratch->covariances[cell].re / descent->powers[band * n + cell / (n * n)]);
}

const BssAuxIvaKernels BSS_KERNELS(bss_auxiva_kernels) = {
    measure, gather_and_measure, demix_and_measure, improve, improve_and_measure, pool, covary,
    update};
