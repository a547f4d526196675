/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "slip_finder.h"

#include <stdlib.h>

#include "dsp/sizes.h"

enum {
    /* An older signature that has moved casts doubt on a proven one for so many blocks. More finds
     * the slip that came before a long speech, and takes time. */
    DOUBTED = 300,
    /* Once the lag is lost, each block also tries one that is further off, by up to so many leaps
     * to either side: 2.9 s in all. */
    LEAPS = 4,
    LEAP = 2 * BSS_MOST_SHIFT,
    /* Tracks that may be of two devices try all leaps in each block, for so many. More takes time.
     */
    EAGER = 32,
};

void bss_slip_finder_start(BssSlipFinder *f, BssCourse course, double time)
{
    BssPair *p = &f->pair;
    p->proven = p->course = course;
    f->unslipped = f->refuted_until = time;
    for (int k = 0; k < p->signatures.made; k++)
        f->signs[k] = (BssSign){p->signatures.made, course};
}

static bool are_two_talkers(const BssSignature *a, const BssSignature *b)
{
    return abs(a->centre - b->centre) > 2 && fabsf(a->balance_db - b->balance_db) > 3;
}

/* The last sign that nothing had slipped since `talker` was heard in their place. A signature made
 * after that may have the slip in its shape, however long it has held. */
static BssSign last_sign(const BssSlipFinder *f, int talker, double time)
{
    const BssPair *p = &f->pair;
    BssSign last = f->signs[talker];
    for (int k = 0; k < last.made; k++)
        if (f->signs[k].made && (f->signs[k].course.time - last.course.time) * p->stride > 0)
            last = f->signs[k];
    bool recent = last.made && (time - last.course.time) / p->stride < DOUBTED;
    return recent && last.made < p->signatures.proven ? last
                                                      : (BssSign){p->signatures.proven, p->proven};
}

static bool has_slip(const BssLagTrack *track, double time)
{
    bool found = false;
    for (int n = 0; n < track->slip_count; n++)
        found |= fabs(track->slips[n].time - time) <
                 BSS_LOST_BLOCKS * BSS_BLOCK + fabs(track->slips[n].size);
    return found;
}

/* Whether talkers were heard at `shift` already before `time`, when nothing had slipped. */
static bool is_echo(BssPair *p, const BssLagTrack *track, double time, double shift)
{
    int count = 0;
    for (int n = 0; n < BSS_SLIP_HEARING && count < BSS_SLIP_WITNESSES / 2; n++) {
        time -= p->stride;
        if (!bss_pair_is_shared(p, time) || has_slip(track, time))
            break;
        count += bss_pair_hear(p, time, shift).signature != NULL;
    }
    return count >= BSS_SLIP_WITNESSES / 2;
}

/* Hears the blocks from `time` on both ways. Improves `shift` if they bear it out. */
static bool bear_out(BssSlipFinder *f, double time, double *shift)
{
    BssPair *p = &f->pair;
    const BssSignature *first = NULL;
    bool far = !f->wary && fabs(*shift) > bss_coarse_samples(p->coarse, BSS_BEYOND_TALKERS_MS);
    bool two = false;
    int count = 0;
    int sure = 0;
    double sum = 0;
    bool refuted = false;
    for (int n = 0; n < BSS_SLIP_HEARING && bss_pair_is_shared(p, time); n++, time += p->stride) {
        /* The first block may hold the slip. */
        BssMatch stayed = n ? bss_pair_hear(p, time, 0) : (BssMatch){0};
        BssMatch moved = bss_pair_hear(p, time, *shift);
        refuted = stayed.cosine > BSS_SURE_COSINE && stayed.height > moved.height;
        if (refuted)
            break;
        if (!moved.signature)
            continue;
        first = first ? first : moved.signature;
        two |= !f->wary && are_two_talkers(first, moved.signature);
        sure += moved.cosine > BSS_SURE_COSINE && bss_signatures_same_seat(&p->signatures, &moved);
        sum += moved.shift;
        if (++count >= BSS_SLIP_WITNESSES && (two || sure >= BSS_SLIP_WITNESSES))
            break;
    }
    f->refuted = *shift;
    f->refuted_until = time;
    /* Its length alone counts only after the whole hearing, as one side's echo may pass for the
     * other's. */
    if (!refuted && (far || two ? count >= BSS_SLIP_WITNESSES || sure >= BSS_SLIP_WITNESSES / 2
                                : sure >= BSS_SLIP_WITNESSES)) {
        *shift += sum / count;
        return true;
    }
    return false;
}

/* The correlation is circular, so a match that is far out may be a block from where it seems. */
static BssMatch unwrap(BssPair *p, double time, double shift)
{
    BssMatch match = bss_pair_hear(p, time, shift);
    match.shift += shift;
    for (int side = -1; side < 2 && !match.signature; side += 2) {
        match = bss_pair_hear(p, time, shift + side * BSS_BLOCK);
        match.shift += shift + side * BSS_BLOCK;
    }
    return match;
}

/* Tries lags that are further off, the nearest first, and stays with one that has sound in common.
 */
static BssMatch leap(BssSlipFinder *f, double time, int missed)
{
    BssPair *p = &f->pair;
    bool eager = missed < EAGER && bss_pair_may_be_apart(p);
    BssMatch match = {0};
    for (int n = 0; n < (eager ? 2 * LEAPS : 1) && !match.signature; n++) {
        int turn = (missed - BSS_LOST_BLOCKS - 1 + n) % (2 * LEAPS);
        int leaps = f->leaps && !eager ? f->leaps : (turn / 2 + 1) * (turn % 2 ? -1 : 1);
        bss_pair_listen(p, time, leaps * LEAP);
        f->leaps = bss_signatures_hear_something(&p->signatures) ? leaps : 0;
        match = bss_signatures_anywhere(&p->signatures);
        match.shift += leaps * LEAP;
    }
    return match;
}

bool bss_slip_find(BssSlipFinder *f, const BssLagTrack *track, double time, const BssMatch *near,
                   double *shift)
{
    BssPair *p = &f->pair;
    int missed = (int)((time - p->proven.time) / p->stride);
    double gate = bss_coarse_samples(p->coarse, BSS_GATE_MS);
    if ((time - f->unslipped) * p->stride < 0 || missed < 1 ||
        (near->cosine > BSS_SURE_COSINE && near->signature->number < p->signatures.proven))
        return false;
    BssMatch match = bss_signatures_anywhere(&p->signatures);
    /* The blocks before the first leap are witnesses too, as a track may end soon. */
    int waited = 0;
    if (!match.signature && !near->signature && missed > BSS_LOST_BLOCKS) {
        match = leap(f, time, missed);
        waited = BSS_LOST_BLOCKS;
    } else if (!match.signature || fabs(match.shift - near->shift) < gate) {
        return false;
    }
    if (match.signature && fabs(match.shift) > BSS_SIGNATURE)
        match = unwrap(p, time, match.shift);
    *shift = match.shift;
    if (match.signature &&
        (fabs(*shift - f->refuted) > gate || (time - f->refuted_until) * p->stride >= 0)) {
        int proven = p->signatures.proven;
        BssSign sign = last_sign(f, match.signature->number, time);
        p->signatures.proven = sign.made;
        if (bear_out(f, time - waited * p->stride, shift) &&
            (fabs(*shift) < BSS_SIGNATURE / 2.0 || !is_echo(p, track, sign.course.time, *shift))) {
            p->proven = sign.course;
            return true;
        }
        p->signatures.proven = proven;
    }
    bss_pair_listen(p, time, 0);
    return false;
}
