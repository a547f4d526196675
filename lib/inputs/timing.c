/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "timing.h"

#include "clock_fit.h"
#include "consensus.h"
#include "debug.h"
#include "delay_estimator.h"
#include "dsp/sizes.h"
#include "echoes.h"
#include "offset_search.h"
#include "step_placer.h"

/* A steady lag up to this, one way only, between tracks that seem to have started together, is more
 * likely an echo than an offset. */
static const double LONGEST_ECHO_MS = 700;
/* Such a link's offset is out by the way that the sound takes. Less prefers ever shorter others. */
static const double ONE_SIDED_WORTH = 0.25;
/* For a link that the others contradict: it is used only where there is no other. */
static const double OVERRULED_WORTH = 1e-3;
/* Two links place one slip no further apart than this. */
static const double SLIP_BLUR_MS = 10000;

typedef struct {
    bool searched;
    BssAnchor anchor;
    BssClockFit fit; /* of the later channel on the earlier's timeline; empty until followed */
    bool rigid;      /* they are in step throughout, as the channels of one device are */
    bool echo;
    BssGainSteps steps; /* in coarse samples of the earlier */
    double worth;       /* 0 if there is no link */
} Link;

typedef struct {
    const BssTimingSetup *setup;
    BssArena *scratch;
    BssOffsetSearch search;
    Link links[BSS_MAX_FIR_CHANNELS][BSS_MAX_FIR_CHANNELS]; /* [earlier][later] */
    int device[BSS_MAX_FIR_CHANNELS];                       /* alike where rigid links join */
} Timing;

/* There is a step for each pair, and then one for each track. */
static void report(const Timing *t, int steps)
{
    int n = t->setup->channels;
    t->setup->progress(t->setup->context, steps / (n * (n + 1) / 2.0));
}

static BssClockFit fit_clock(Timing *t, int first, int second, const BssSighting *sighting)
{
    BssCoarse *coarse = t->setup->coarse;
    BssArena readings = {0};
    BssLagTrack track = bss_lag_track(&readings, coarse, first, second, sighting, false);
    t->scratch->failed |= readings.failed;
    BssClockFit fit = bss_clock_fit(t->scratch, coarse, &track);
    t->links[first][second].steps = bss_gain_steps_find(t->scratch, &track);
    bss_arena_clear(&readings);
    return fit;
}

static bool are_together(const Timing *t, const BssClockFit *fit)
{
    return !fit->drifts &&
           fabs(bss_clock_position(&fit->clock, 0)) <= bss_delay_acoustic(t->setup->coarse->rate);
}

/* The clock of the sound that came straight over, or else one half way between two echoes. */
static BssClockFit fit_past_echoes(Timing *t, int first, int second, BssSighting sighting)
{
    BssCoarse *coarse = t->setup->coarse;
    BssClockFit fit = fit_clock(t, first, second, &sighting);
    if (t->scratch->failed || are_together(t, &fit))
        return fit;
    BssEchoes echoes = bss_echoes_find(t->scratch, coarse, first, second, &fit.clock);
    sighting.peak.lag += rint(echoes.shift);
    BssClockFit direct = echoes.direct ? fit_clock(t, first, second, &sighting) : fit;
    if (echoes.direct && !direct.one_sided)
        return direct;
    for (int n = 0; n < fit.clock.count; n++)
        fit.clock.spans[n].position += rint(echoes.shift * coarse->step);
    for (int n = 0; n < fit.sloping.count; n++)
        fit.sloping.spans[n].position += rint(echoes.shift * coarse->step);
    return fit;
}

static void follow(Timing *t, int first, int second)
{
    BssCoarse *coarse = t->setup->coarse;
    Link *link = &t->links[first][second];
    BssClockFit fit = fit_past_echoes(t, first, second, link->anchor.sighting);
    if (t->scratch->failed)
        return;
    link->fit = fit;
    link->worth *= fit.one_sided ? ONE_SIDED_WORTH : 1;
    double lag = bss_clock_position(&fit.clock, 0);
    bool together = are_together(t, &fit);
    for (int n = 0; n < fit.clock.count && together; n++)
        fit.clock.spans[n].position -= lag;
    link->rigid = together && fit.clock.count == 1;
    link->echo = fit.one_sided && bss_clock_is_steady(&fit.clock) &&
                 fabs(lag) <= bss_frames(LONGEST_ECHO_MS, coarse->rate) &&
                 bss_tracks_alike(&coarse->tracks[first], &coarse->tracks[second]);
    bss_trace(link->anchor.sighting.time * coarse->step / coarse->rate,
              "timing: track %d lags %d by %.4f s and %.2f ppm, in %d span(s)%s", second, first,
              lag / coarse->rate, 1e6 * (fit.clock.spans->pace - 1), fit.clock.count,
              link->rigid  ? ": they are in step"
              : link->echo ? ": perhaps an echo"
                           : "");
}

static void link_pair(Timing *t, int first, int second)
{
    const BssCoarse *coarse = t->setup->coarse;
    Link *link = &t->links[first][second];
    link->searched = true;
    link->anchor = bss_offset_search(&t->search, first, second);
    if (!link->anchor.found)
        return;
    const BssSighting *sighting = &link->anchor.sighting;
    double lag = sighting->peak.lag;
    double shared = fmin((double)bss_coarse_length(coarse, first),
                         (double)bss_coarse_length(coarse, second) - lag) -
                    fmax(-lag, 0);
    /* A clock is only guessed where the tracks do not overlap, so that counts for most. */
    link->worth = fmax(shared, 1) * sqrt(1 + (double)sighting->strength);
    link->rigid = link->anchor.settled;
    if (!link->rigid && fabs(lag) <= bss_coarse_samples(coarse, LONGEST_ECHO_MS))
        follow(t, first, second);
    for (int c = 0, joined = t->device[second]; c < t->setup->channels && link->rigid; c++)
        t->device[c] = t->device[c] == joined ? t->device[first] : t->device[c];
}

static bool is_searched(const BssTimingSetup *setup, int c)
{
    BssInputKind kind = setup->layout->role[c].kind;
    return kind == BSS_INPUT_MICROPHONE || kind == BSS_INPUT_PASSED;
}

/* Neighbours first, so that the channels of one device need no more links than there are of them.
 */
static void link_pairs(Timing *t)
{
    const BssTimingSetup *setup = t->setup;
    int n = setup->channels;
    t->search = (BssOffsetSearch){setup->coarse, bss_lag_finder_new(t->scratch, setup->coarse),
                                  t->scratch, setup->onsets};
    for (int c = 0; c < n; c++) {
        const BssRole *role = &setup->layout->role[c];
        t->device[c] = c;
        if (role->kind == BSS_INPUT_COPY)
            t->links[bss_min(c, role->original)][bss_max(c, role->original)].rigid = true;
    }
    for (int apart = 1, done = 0; apart < n; apart++) {
        for (int c = 0; c + apart < n && !t->scratch->failed && !*setup->coarse->stopped; c++) {
            if (t->device[c] != t->device[c + apart] && is_searched(setup, c) &&
                is_searched(setup, c + apart))
                link_pair(t, c, c + apart);
            report(t, ++done);
        }
    }
}

/* Channels of one file stay together if nothing says otherwise. */
static double worth_of(const Timing *t, int a, int b)
{
    const Link *link = &t->links[bss_min(a, b)][bss_max(a, b)];
    const BssTrack *tracks = t->setup->coarse->tracks;
    bool follows = !is_searched(t->setup, a) && bss_tracks_alike(&tracks[a], &tracks[b]);
    return link->rigid                        ? INFINITY
           : link->worth > 0                  ? 1 + link->worth
           : tracks[a].file == tracks[b].file ? 1
                                              : follows / 2.0;
}

static void place_by(Timing *t, BssArena *arena, BssPlace *places, int known, int next)
{
    const Link *link = &t->links[bss_min(known, next)][bss_max(known, next)];
    places[next] = places[known];
    places[next].by = link->fit.clock.count ? known : next;
    if (!link->fit.clock.count || link->rigid)
        return;
    double blur = bss_frames(SLIP_BLUR_MS, t->setup->coarse->rate);
    BssClock step =
        known < next ? link->fit.clock : bss_clock_inverse(t->scratch, &link->fit.clock);
    places[next].working = bss_clock_chain(arena, &places[known].working, &step, blur);
    if (!link->echo)
        places[next].clock = bss_clock_chain(arena, &places[known].clock, &step, blur);
}

/* Returns the track that has the best link to one that is placed, which `known` is set to; or else
 * the first that is not placed, and -1. */
static int choose_next(const Timing *t, const bool *placed, int *known)
{
    int next = -1;
    double most = 0;
    *known = -1;
    for (int c = 0; c < t->setup->channels; c++) {
        next = next < 0 && !placed[c] ? c : next;
        for (int other = 0; other < t->setup->channels && !placed[c]; other++) {
            if (placed[other] && worth_of(t, c, other) > most) {
                most = worth_of(t, c, other);
                *known = other;
                next = c;
            }
        }
    }
    return next;
}

/* Prim's algorithm. A link is followed only once it is chosen, and may then prove worth less. */
static void place_all(Timing *t, BssArena *arena, BssPlace *places)
{
    int n = t->setup->channels;
    bool placed[BSS_MAX_FIR_CHANNELS] = {false};
    for (int count = 0; count < n && !arena->failed && !t->scratch->failed;) {
        int known = -1;
        int next = choose_next(t, placed, &known);
        const Link *link = known < 0 ? NULL : &t->links[bss_min(known, next)][bss_max(known, next)];
        if (link && link->worth > 0 && !link->rigid && !link->fit.clock.count) {
            follow(t, bss_min(known, next), bss_max(known, next));
            continue;
        }
        if (link)
            place_by(t, arena, places, known, next);
        else
            places[next] = (BssPlace){.reference = next,
                                      .by = next,
                                      .clock = bss_clock_steady(arena, 0),
                                      .working = bss_clock_steady(arena, 0)};
        placed[next] = true;
        report(t, n * (n - 1) / 2 + ++count);
    }
}

/* Whether the link may be one of an array, where all talkers come from one side. */
static bool has_say(const Link *link)
{
    return link->fit.clock.count && link->fit.one_sided;
}

static bool is_in_doubt(const Timing *t)
{
    int n = t->setup->channels;
    bool doubt = false;
    for (int pair = 0; pair < n * n; pair++) {
        const Link *link = &t->links[pair / n][pair % n];
        doubt |= has_say(link) && !link->fit.plain &&
                 bss_creep_suggests(link->fit.creep, link->fit.slope);
    }
    return doubt && n > 2;
}

static void follow_all(Timing *t)
{
    int n = t->setup->channels;
    for (int first = 0; first < n; first++) {
        for (int second = first + 1; second < n && !t->scratch->failed; second++) {
            Link *link = &t->links[first][second];
            if (link->rigid || *t->setup->coarse->stopped || !is_searched(t->setup, first) ||
                !is_searched(t->setup, second))
                continue;
            if (!link->searched)
                link_pair(t, first, second);
            if (link->worth > 0 && !link->rigid && !link->fit.clock.count && !t->scratch->failed)
                follow(t, first, second);
        }
    }
}

/* A link between two clocks drifts. The most precise is worth most, but far less than a link that
 * is in step on one clock. */
static void overrule(Link *link, bool one_clock)
{
    BssClockFit *fit = &link->fit;
    if (one_clock) {
        link->worth = fit->drifts && !fit->plain ? OVERRULED_WORTH : link->worth;
        return;
    }
    if (fit->sloping.count) {
        fit->clock = fit->sloping;
        link->echo = false;
    }
    link->rigid = false;
    link->worth = OVERRULED_WORTH + fmin(bss_slope_precision(fit->slope), link->worth / 2);
}

/* One link that misses a slow drift would tie a track to the wrong clock. */
static void reconcile(Timing *t)
{
    int n = t->setup->channels;
    const BssClockFit *fits[BSS_MAX_FIR_CHANNELS * BSS_MAX_FIR_CHANNELS] = {NULL};
    int groups[BSS_MAX_FIR_CHANNELS];
    follow_all(t);
    for (int pair = 0; pair < n * n; pair++) {
        const Link *link = &t->links[pair / n][pair % n];
        fits[pair] = has_say(link) ? &link->fit : NULL;
    }
    bss_consensus(fits, n, groups);
    for (int c = 1; c < n; c++)
        bss_trace(0, "timing: by all its links, track %d is on the clock of %d", c, groups[c]);
    for (int pair = 0; pair < n * n; pair++)
        if (fits[pair])
            overrule(&t->links[pair / n][pair % n], groups[pair / n] == groups[pair % n]);
}

static BssGainSteps gather_steps(Timing *t, BssArena *arena, const BssPlace *places)
{
    int n = t->setup->channels;
    int step = t->setup->coarse->step;
    int count = 0;
    for (int pair = 0; pair < n * n; pair++)
        count += t->links[pair / n][pair % n].steps.count;
    BssGainSteps all = {BSS_NEW(arena, BssGainStep, count + 1), 0};
    for (int pair = 0; pair < n * n && !arena->failed; pair++) {
        const BssGainSteps *own = &t->links[pair / n][pair % n].steps;
        BssClock back =
            own->count ? bss_clock_inverse(t->scratch, &places[pair / n].working) : (BssClock){0};
        for (int s = 0; s < own->count && back.count; s++)
            all.steps[all.count++] =
                (BssGainStep){.after = bss_clock_position(&back, own->steps[s].after * step),
                              .by = bss_clock_position(&back, own->steps[s].by * step),
                              .balance_db = own->steps[s].balance_db,
                              .channels = {pair / n, pair % n}};
    }
    bss_gain_steps_merge(&all);
    t->scratch->failed |= !bss_steps_place(&all, t->setup->coarse, places);
    return all;
}

bool bss_timing_find(BssArena *arena, const BssTimingSetup *setup, BssPlace *places,
                     BssGainSteps *steps)
{
    Timing *t = BSS_NEW(setup->scratch, Timing, 1);
    if (!t)
        return false;
    t->setup = setup;
    t->scratch = setup->scratch;
    link_pairs(t);
    place_all(t, arena, places);
    if (!t->scratch->failed && is_in_doubt(t)) {
        reconcile(t);
        place_all(t, arena, places);
    }
    if (!t->scratch->failed)
        *steps = gather_steps(t, arena, places);
    for (int c = 0; c < setup->channels; c++) {
        places[c].shares = false;
        for (int other = 0; other < setup->channels; other++)
            places[c].shares |= t->links[bss_min(c, other)][bss_max(c, other)].worth > 0;
    }
    return !arena->failed && !t->scratch->failed;
}
