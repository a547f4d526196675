/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "permutation_alignment.h"

#include "dsp/assign.h"
#include "dsp/sizes.h"
#include "permutation_kernels.h"

enum { FIRST_BAND = BSS_BANDS(ALIGNMENT_START_HZ) };
static const float DECAY = (float)(BSS_BAND_HZ / ALIGNMENT_MEMORY_HZ); /* from band to band */

typedef unsigned char Order[BSS_MOST_ROWS];

/* How each output's share of the band's power rises and falls, with mean 0 and length up to 1. */
static void profile(const BssProfiles *p, const BssSampleKernels *samples, const float *envelopes,
                    const float *heard, int band)
{
    const BssFrames *frames = &p->frames;
    int n = frames->mics;
    float *totals = p->broadband;
    float powers[BSS_MOST_ROWS] = {0};
    for (int cell = 0; cell < n * n; cell++)
        powers[cell / n] += heard[band * n * n + cell];
    bss_zero(totals, frames->count);
    for (int k = 0; k < n; k++)
        samples->add_scaled(totals, envelopes + bss_table_at(frames, band, k), powers[k],
                            frames->count);
    for (int k = 0; k < n; k++) {
        const float *envelope = envelopes + bss_table_at(frames, band, k);
        float *share = p->profiles + bss_table_at(frames, band, k);
        for (int t = 0; t < frames->count; t++)
            share[t] = envelope[t] * powers[k] / (totals[t] + BSS_TINY);
        float mean = samples->sum(share, frames->count) / (float)frames->count;
        float spread = samples->dot(share, share, frames->count) +
                       (LEAST_SHARE_VARIANCE - mean * mean) * (float)frames->count;
        float scale = 1 / sqrtf(spread);
        for (int t = 0; t < frames->count; t++)
            share[t] = (share[t] - mean) * scale;
        bss_zero(share + frames->count, bss_padded(frames) - frames->count);
    }
}

/* Eq. 5 for one band. `broadband` carries what the bands before this one did. */
static void step(const BssProfiles *p, const BssSampleKernels *samples, const float *heard,
                 int band, Order order)
{
    const BssFrames *frames = &p->frames;
    int n = frames->mics;
    int count = frames->count;
    float worth[BSS_MOST_CELLS] = {0};
    int from[BSS_MOST_ROWS];
    for (int k = 0; k < n; k++) {
        const float *before = p->broadband + bss_table_at(frames, 0, k);
        float scale = 1 / sqrtf(samples->dot(before, before, count) + BSS_TINY);
        for (int j = 0; j < n; j++)
            worth[k * n + j] =
                scale * samples->dot(before, p->profiles + bss_table_at(frames, band, j), count);
        worth[k * n + k] += BAND_STAY / sqrtf((float)count);
    }
    for (int j = 0; j < n; j++) {
        const float *source = heard + (band * n + j) * n;
        float total = samples->sum(source, n) + BSS_TINY;
        for (int k = 0; k < n; k++)
            worth[k * n + j] +=
                p->nearness[k] * log2f(source[k] / total + bss_power_ratio(LEAST_NEARNESS_DB));
    }
    bss_assign(worth, n, n, from);
    for (int k = 0; k < n; k++) {
        float *before = p->broadband + bss_table_at(frames, 0, k);
        samples->add_scaled(before, before, -DECAY, count);
        samples->add_scaled(before, p->profiles + bss_table_at(frames, band, from[k]), 1, count);
        order[k] = (unsigned char)from[k];
    }
}

static void reorder_band(const BssProfiles *p, int band, const int *from)
{
    const BssFrames *frames = &p->frames;
    ptrdiff_t n = frames->mics;
    bss_copy(p->broadband, p->profiles + bss_table_at(frames, band, 0), n * bss_padded(frames));
    for (int k = 0; k < n; k++)
        bss_copy(p->profiles + bss_table_at(frames, band, k),
                 p->broadband + bss_table_at(frames, 0, from[k]), bss_padded(frames));
    for (ptrdiff_t g = (ptrdiff_t)band * frames->width; g < (ptrdiff_t)(band + 1) * frames->width;
         g++)
        matrix_pick_rows(p->demixing + g * n * n, from, n);
}

/* Bins can agree with their neighbours and still have two sources swapped across a whole stretch of
 * the spectrum. So each source's profile is made to run on from one band to the next. */
static void align_bands(const BssProfiles *p, const BssSampleKernels *samples, const float *heard)
{
    const BssFrames *frames = &p->frames;
    int n = frames->mics;
    Order orders[BSS_MOST_BANDS] = {0};
    bss_zero(p->broadband, (ptrdiff_t)n * bss_padded(frames));
    for (int band = FIRST_BAND; band < frames->bands; band++)
        if (frames->live[band])
            step(p, samples, heard, band, orders[band]);
    for (int band = frames->bands - 1; band >= 0; band--)
        if (frames->live[band])
            step(p, samples, heard, band, orders[band]);

    /* The order that most of the sound had before stays, so that no two outputs swap. */
    float votes[BSS_MOST_CELLS] = {0};
    int became[BSS_MOST_ROWS];
    for (int band = 0; band < frames->bands; band++)
        for (int k = 0; k < n && frames->live[band]; k++)
            votes[orders[band][k] * n + k] += 1 / (float)(band + FIRST_BAND);
    bss_assign(votes, n, n, became);
    for (int band = 0; band < frames->bands; band++) {
        int from[BSS_MOST_ROWS] = {0};
        for (int k = 0; k < n && frames->live[band]; k++) {
            from[k] = orders[band][became[k]];
            p->moved[band] |= from[k] != k;
        }
        if (p->moved[band])
            reorder_band(p, band, from);
    }
}

void bss_align_permutations(const BssWorkspace *space, const BssFrames *frames,
                            const BssPrior *prior, const float *envelopes, const float *heard,
                            BssBins *demixing, bool *moved)
{
    BssProfiles p = {*frames, {0}, space->profiles, space->broad_profiles, demixing, moved};
    for (int k = 0; k < frames->mics; k++)
        p.nearness[k] = NEARNESS_WORTH / sqrtf((float)frames->count) +
                        UNKNOWN_NEARNESS_WORTH * prior->weights[k];
    for (int band = 0; band < frames->bands; band++)
        if (frames->live[band])
            profile(&p, space->samples, envelopes, heard, band);
    align_bands(&p, space->samples, heard);
    bss_table_mean(space, frames, p.profiles, p.broadband);
    bss_workspace_run_bands(space, frames, space->permutation->align_bins, &p);
}
