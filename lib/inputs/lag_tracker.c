/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "lag_tracker.h"

#include <stdlib.h>

#include "dsp/sizes.h"
#include "slip_finder.h"
#include "slip_placer.h"

/* How far a nod or a lean moves a reading. */
static const double SCATTER_MS = 0.08;
/* The doubt in a sighting's drift, and in that after a trial. */
static const double SIGHTED_DRIFT = 200e-6, TRIED_DRIFT = 30e-6;

enum {
    /* A signature that has held so many blocks, with no slip found, is a talker's. */
    PROOF = 6,
    TRIAL = 12, /* readings */
};

typedef struct {
    BssSlipFinder finder;
    BssLagTrack track;
    double slipped;
} Tracker;

static void note(Tracker *t, double time, const BssMatch *match)
{
    BssPair *p = &t->finder.pair;
    BssCourse expected = bss_course_predict(p->course, time);
    const BssSignature *signature = match->signature;
    BssTalker *talker = &t->track.talkers[signature->number];
    float share = fminf(match->height / BSS_FULL_HEIGHT, 1);
    if (signature->blocks)
        p->course = bss_course_correct(expected, match->shift,
                                       bss_coarse_samples(p->coarse, SCATTER_MS) / share);
    if (!signature->blocks || match->cosine > BSS_SURE_COSINE)
        t->finder.signs[signature->number] = (BssSign){p->signatures.made, expected};
    bss_signatures_learn(&p->signatures, match);
    if (signature->number < p->signatures.proven
            ? match->cosine > BSS_SURE_COSINE
            : signature->blocks >= (p->signatures.proven ? PROOF : 2)) {
        p->signatures.proven = p->signatures.made;
        p->proven = p->course;
    }
    t->track.readings[t->track.count++] =
        (BssReading){time,          expected.lag + match->shift - t->slipped,
                     share * share, signature->number,
                     match->seat,   p->signatures.balance_db};
    *talker = (BssTalker){talker->readings + 1, signature->balance_db,
                          bss_signature_peak(signature), bss_signature_arrival(signature, true),
                          bss_signature_arrival(signature, false)};
}

/* The latest, from the block at `first` to before that at `end`. */
static void drop_readings(Tracker *t, double first, double end)
{
    BssPair *p = &t->finder.pair;
    while (t->track.count &&
           (t->track.readings[t->track.count - 1].time - first) * p->stride >= 0 &&
           (t->track.readings[t->track.count - 1].time - end) * p->stride < 0)
        t->track.talkers[t->track.readings[--t->track.count].talker].readings--;
}

/* Takes a slip that came by `time`, just before the first block that shows it. Returns the time of
 * that block. */
static double slip(Tracker *t, double time, double shift)
{
    BssPair *p = &t->finder.pair;
    shift += bss_course_predict(p->course, time).lag - bss_course_predict(p->proven, time).lag;
    p->course = p->proven;
    double after = bss_slip_first_after(p, time, shift);
    bss_signatures_drop_unproven(&p->signatures);
    drop_readings(t, after, time);
    double place = bss_slip_quietest(p, fmin(after, after - p->stride));
    /* Its time is the end of what the second track lacks, if anything. */
    t->track.slips[t->track.slip_count++] =
        p->stride > 0 ? (BssSlip){place, shift} : (BssSlip){place + fmax(shift, 0), -shift};
    p->course = bss_course_predict(p->course, after);
    p->course.lag += shift;
    bss_slip_finder_start(&t->finder, p->course, time + p->stride);
    t->slipped += shift;
    t->finder.leaps = 0;
    return after;
}

/* From the block at `time` on, until the track has `room` readings. */
static void follow(Tracker *t, BssCourse known, double time, double stride, int room)
{
    BssPair *p = &t->finder.pair;
    p->stride = stride;
    bss_slip_finder_start(&t->finder, known, time);
    while (bss_pair_is_shared(p, time) && t->track.count < room && p->signatures.made < room &&
           t->track.slip_count < room) {
        BssMatch match = bss_signatures_near(&p->signatures, bss_pair_listen(p, time, 0), false);
        double shift = 0;
        if (bss_slip_find(&t->finder, &t->track, time, &match, &shift)) {
            time = slip(t, time, shift);
            continue;
        }
        if (!match.signature)
            match = bss_signatures_add(&p->signatures, match.seat);
        if (match.signature)
            note(t, time, &match);
        time += p->stride;
    }
}

/* A sighting that rests on a few blocks tells little of the drift, and a slip may have come between
 * those and its middle. Returns a better one, from a copy of the tracker. */
static BssCourse try_out(Tracker t, BssCourse sighted, int room)
{
    BssPair *p = &t.finder.pair;
    follow(&t, sighted, sighted.time, BSS_BLOCK, bss_min(TRIAL, room));
    bool holds = p->signatures.proven > 0;
    sighted.drift = p->course.drift;
    sighted.drift_variance = p->course.drift_variance;
    follow(&t, sighted, sighted.time - BSS_BLOCK, -BSS_BLOCK,
           bss_min(holds ? TRIAL : t.track.count + TRIAL, room));
    return (BssCourse){.time = holds ? sighted.time : p->course.time,
                       .lag = holds ? sighted.lag : p->course.lag,
                       .drift = p->course.drift,
                       .drift_variance = TRIED_DRIFT * TRIED_DRIFT};
}

/* Of the blocks to either side, those that match a signature on this course. */
static int support_for(Tracker t, BssCourse course, int room)
{
    follow(&t, course, course.time, BSS_BLOCK, bss_min(TRIAL, room));
    follow(&t, course, course.time - BSS_BLOCK, -BSS_BLOCK, bss_min(2 * TRIAL, room));
    return t.track.count - t.finder.pair.signatures.made;
}

/* While the gate is wide, a trial may take a small slip or a second talker for a drift. Signatures
 * then last for a block or two each, and nothing brings the course back. */
static BssCourse settle_drift(const Tracker *t, BssCourse sighted, int room)
{
    BssCourse tried = try_out(*t, sighted, room);
    BssCourse doubted = tried;
    doubted.drift = sighted.drift;
    return fabs(tried.drift - sighted.drift) > 3 * TRIED_DRIFT &&
                   support_for(*t, doubted, room) > support_for(*t, tried, room)
               ? doubted
               : tried;
}

/* What is unproven at the end may be after a slip that no known talker has shown. So that is heard
 * again, once those from the start are known too. */
static void follow_both_ways(Tracker *t, BssCourse sighted, int room)
{
    BssPair *p = &t->finder.pair;
    follow(t, sighted, sighted.time, BSS_BLOCK, room);
    BssCourse last = p->proven;
    double slipped = t->slipped;
    bool again = p->signatures.proven &&
                 bss_pair_is_shared(p, last.time + BSS_SLIP_WITNESSES * BSS_BLOCK) &&
                 bss_pair_may_be_apart(p);
    if (again) {
        drop_readings(t, last.time + BSS_BLOCK, INFINITY);
        bss_signatures_drop_unproven(&p->signatures);
    }
    t->slipped = 0;
    follow(t, sighted, sighted.time - BSS_BLOCK, -BSS_BLOCK, room);
    t->track.first_shift = t->slipped;
    t->slipped = slipped;
    if (again)
        follow(t, last, last.time + BSS_BLOCK, BSS_BLOCK, room);
}

/* Readings and slips both begin with their time. */
static int by_time(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

BssLagTrack bss_lag_track(BssArena *arena, BssCoarse *coarse, int first, int second,
                          const BssSighting *sighting, bool wary)
{
    int room = 2 * (int)(bss_coarse_length(coarse, first) / BSS_BLOCK + 2);
    BssPair pair = {.coarse = coarse,
                    .first = first,
                    .second = second,
                    .correlator = bss_correlator_new(arena, BSS_BLOCK),
                    .signatures = {.coarse = coarse, .likeness = BSS_NEW(arena, float, BSS_BLOCK)}};
    Tracker t = {.finder = {.pair = pair, .wary = wary, .signs = BSS_NEW(arena, BssSign, room)},
                 .track = {.sighting = *sighting,
                           .readings = BSS_NEW(arena, BssReading, room),
                           .talkers = BSS_NEW(arena, BssTalker, room),
                           .slips = BSS_NEW(arena, BssSlip, room)}};
    if (arena->failed)
        return (BssLagTrack){0};
    /* A window may reach past the end of a short track. */
    double end = fmin((double)bss_coarse_length(coarse, first),
                      (double)bss_coarse_length(coarse, second) - sighting->peak.lag);
    double start =
        rint(fmax(fmin(sighting->time, end - BSS_BLOCK), -sighting->peak.lag + BSS_BLOCK / 2.0));
    BssCourse sighted = {.time = start,
                         .lag = sighting->peak.lag + (start - sighting->time) * sighting->drift,
                         .drift = sighting->drift,
                         .drift_variance = SIGHTED_DRIFT * SIGHTED_DRIFT};
    sighted = settle_drift(&t, sighted, room);
    memset(t.track.talkers, 0, room * sizeof *t.track.talkers);
    follow_both_ways(&t, sighted, room);
    t.track.talker_count = t.finder.pair.signatures.made;
    qsort(t.track.readings, t.track.count, sizeof *t.track.readings, by_time);
    qsort(t.track.slips, t.track.slip_count, sizeof *t.track.slips, by_time);
    return t.track;
}
