/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "slip_placer.h"

#include "dsp/sizes.h"

/* By so much must a peak at one lag beat that at the other. Less takes reflections for it. */
static const float CLEARER = 1.7F;

enum { QUIET = 64 }; /* coarse samples in which a slip is placed */

/* Fills `late` for each signature that is not proven: above 0 if the blocks from `time` on show
 * that it has the slip in its shape, and below 0 if they show that it has not. */
static void date_signatures(BssPair *p, double time, double shift, int *late)
{
    BssSignatures *s = &p->signatures;
    for (int n = 0; n < 2 * BSS_SLIP_HEARING && bss_pair_is_shared(p, time);
         time += n++ % 2 * p->stride) {
        BssMatch match = bss_signatures_near(s, bss_pair_listen(p, time, n % 2 * shift), false);
        if (match.cosine > BSS_SURE_COSINE && match.signature->number >= s->proven)
            late[match.signature - s->known] += n % 2 ? -1 : 1;
    }
}

/* Above 0 if the block seems to be from after the slip, and below 0 if from before. */
static int side_of(BssPair *p, double time, double shift, const int *late)
{
    BssSignatures *s = &p->signatures;
    int reach = (int)bss_coarse_samples(p->coarse, BSS_BEYOND_TALKERS_MS);
    BssMatch stayed = bss_signatures_near(s, bss_pair_listen(p, time, 0), false);
    float before = bss_signatures_peak_among(s, reach);
    BssMatch moved = bss_pair_hear(p, time, shift);
    float after = bss_signatures_peak_among(s, reach);
    if (moved.height > stayed.height)
        return 1;
    /* Even a stranger is near the others. */
    if (fabs(shift) > reach && fmaxf(before, after) > CLEARER * fminf(before, after))
        return after > before ? 1 : -1;
    if (!stayed.signature)
        return 0;
    return stayed.signature->number < s->proven
               ? -1
               : bss_clamp(late[stayed.signature - s->known], -1, 1);
}

double bss_slip_first_after(BssPair *p, double time, double shift)
{
    int late[BSS_SIGNATURES] = {0};
    int blocks = (int)lrint((time - p->proven.time) / p->stride);
    if (blocks > BSS_LOST_BLOCKS)
        date_signatures(p, time, shift, late);
    double first = time;
    for (int n = 1, sum = 0, most = 0; n < blocks && !*p->coarse->stopped; n++) {
        sum += side_of(p, time - n * p->stride, shift, late);
        first = sum > most ? time - n * p->stride : first;
        most = bss_max(most, sum);
    }
    return first;
}

double bss_slip_quietest(BssPair *p, double time)
{
    float *samples = p->correlator.around;
    bss_coarse_read(p->coarse, p->second, rint(time + bss_course_predict(p->course, time).lag), 1,
                    samples, BSS_BLOCK);
    int best = 0;
    float least = INFINITY;
    for (int at = 0; at < BSS_BLOCK; at += QUIET) {
        float energy = p->coarse->kernels->dot(samples + at, samples + at, QUIET);
        best = energy < least ? at : best;
        least = fminf(least, energy);
    }
    return time + best + QUIET / 2.0;
}
