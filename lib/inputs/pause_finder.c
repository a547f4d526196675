/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pause_finder.h"

#include "clock_fit.h"
#include "debug.h"
#include "dsp/sizes.h"
#include "overlap.h"
#include "pair.h"
#include "pause_placer.h"
#include "probes.h"

/* A pause is first filled short by this, for the tracker to find as a slip. That must come out
 * within half of it. Less may be the way from one talker to another, and more is past its reach. */
static const double SHORTFALL_MS = 150;
/* After a pause, the tracker learns the talkers for so long. Less may not hear those from before
 * it, and more hears them when they have moved. */
static const double ACQUAINTANCE_MS = 120000;

/* The tracker follows slips a little longer than this. The first track's would leave the timeline
 * short of more than the others' quiet moments can make up for. */
static const double LONGEST_SLIP_MS = 2500;
/* Two pauses with less between them are one, that was measured against two other recorders. */
static const double LEAST_RUN_MS = 2000;
/* In standard deviations: a window's peak that is worth trying, though too few of its blocks make
 * it clear, as when many take turns. Chance reaches about 5. */
static const float LEAST_HEIGHT = 10;

/* Windows past the last shared sound that are looked for. More take a sound that comes twice for a
 * pause, and fewer miss one of two recorders that were stopped at about the same time. */
enum { WINDOWS = 4 };

/* Times are coarse samples of the track that may have been paused. */
typedef struct {
    const BssTimingSetup *setup;
    const BssPlace *places;
    BssPauseFiller *filler;
    BssArena *arena;
    int channel, other;
    int direction; /* from the side that is placed to the one that is not */
} Search;

/* Where `other` has each moment of the track, on either side of what may be a pause. */
typedef struct {
    BssSpan placed, found;
    int distance;   /* in windows from the last shared sound; WINDOWS if there is no candidate */
    float strength; /* of what that window shares */
} Candidate;

/* Where `other` is taken to have each moment around `time`. */
static BssSpan placed_course(const Search *s, int other, double time)
{
    int step = s->setup->coarse->step;
    BssClock back = bss_clock_inverse(s->arena, &s->places[s->channel].working);
    if (s->arena->failed)
        return (BssSpan){0, 0, 1};
    const BssSpan *own = &back.spans[bss_clock_find(&back, time * step)];
    const BssClock *clock = &s->places[other].working;
    double moment = bss_span_position(own, time * step);
    const BssSpan *span = &clock->spans[bss_clock_find(clock, moment)];
    return (BssSpan){time, bss_span_position(span, moment) / step, own->pace * span->pace};
}

/* Windows from `edge` on, each from where there is sound. Returns how many. */
static int place_windows(const Search *s, int64_t edge, int64_t *starts)
{
    enum { MOMENTS = BSS_WINDOW / BSS_MOMENT };
    const BssOnsets *onsets = &s->setup->onsets[s->channel];
    int count = 0;
    for (int m = (int)(edge / BSS_MOMENT) - (s->direction < 0);
         m >= 0 && m < onsets->moments && count < WINDOWS; m += s->direction) {
        if (!onsets->eventful[m])
            continue;
        starts[count++] = (int64_t)bss_max(s->direction > 0 ? m : m + 1 - MOMENTS, 0) * BSS_MOMENT;
        m += s->direction * (MOMENTS / 2 - 1);
    }
    return count;
}

/* The first window past the last shared sound short of the time `limit` that the other track has
 * elsewhere. Of the repeats of any music, it takes the one where most else is shared too. */
static Candidate sight(const Search *s, double limit)
{
    BssCoarse *coarse = s->setup->coarse;
    BssOnsets *onsets = s->setup->onsets;
    Candidate best = {.distance = WINDOWS};
    double from = bss_clock_position(&s->places[s->channel].working, limit);
    int64_t edge = bss_overlap_edge(s->setup, s->places, s->channel, s->other, from, -s->direction);
    if (edge < 0)
        return best;
    edge /= coarse->step;
    best.placed = placed_course(s, s->other, (double)edge - s->direction * BSS_WINDOW / 2.0);
    int64_t starts[WINDOWS];
    BssGuess guesses[WINDOWS * BSS_GUESSES_A_PROBE];
    BssLagFinder *finder = bss_lag_finder_new(s->arena, coarse);
    int count = place_windows(s, edge, starts);
    s->arena->failed |=
        !bss_onsets_measure(&onsets[s->other], s->setup->scratch, coarse, s->other) ||
        !bss_probes_slide(&onsets[s->channel], starts, count, &onsets[s->other], guesses);
    for (int n = 0;
         n < bss_min(count, best.distance + 1) * BSS_GUESSES_A_PROBE && !s->arena->failed; n++) {
        const BssGuess *guess = &guesses[n];
        double off = (double)(guess->start + guess->lag) -
                     bss_span_position(&best.placed, (double)guess->start);
        if (guess->likeness <= 0 || fabs(off) < bss_coarse_samples(coarse, BSS_LEAST_PAUSE_MS))
            continue;
        BssSighting seen =
            bss_lag_finder_look(finder, s->channel, s->other, guess->start, guess->lag, false);
        BssSpan found = {seen.time, seen.time + seen.peak.lag, best.placed.pace};
        float strength = seen.strength + (seen.peak.height > LEAST_HEIGHT ? seen.peak.height : 0);
        if (strength > best.strength)
            best = (Candidate){best.placed, found, n / BSS_GUESSES_A_PROBE, strength};
    }
    return best;
}

/* Those of its file, and files as long that are in step with it. */
static uint64_t recorder_of(const Search *s)
{
    const BssTrack *tracks = s->setup->coarse->tracks;
    const BssTrack *own = &tracks[s->channel];
    uint64_t channels = 0;
    for (int c = 0; c < s->setup->channels; c++) {
        bool twin = tracks[c].frames == own->frames && tracks[s->other].frames != own->frames &&
                    s->places[c].working.spans == s->places[s->channel].working.spans;
        channels |= (uint64_t)(twin || tracks[c].file == own->file) << c;
    }
    return channels;
}

/* Follows the tracks back over `pause`, from the course `after` it. Only talkers who sound alike on
 * both sides show the shortfall, which an echo or a jingle does not, and they show it to a frame.
 * Returns it in frames, or 0. */
static double measure_shortfall(const Search *s, BssRecorderPause pause, const BssSpan *after)
{
    BssCoarse coarse = *s->setup->coarse;
    BssTrack tracks[BSS_MAX_CHANNELS];
    bss_filler_add(s->filler, pause);
    memcpy(tracks, coarse.tracks, s->setup->channels * sizeof *tracks);
    double resumed = (double)(pause.position + pause.frames);
    tracks[s->channel].frames = (int64_t)fmin((double)tracks[s->channel].frames,
                                              resumed + bss_frames(ACQUAINTANCE_MS, coarse.rate));
    coarse.tracks = tracks;
    double time = after->time + (double)pause.frames / coarse.step;
    BssSighting sighting = {
        .time = time, .drift = after->pace - 1, .peak.lag = after->position - time};
    double expected = bss_frames(SHORTFALL_MS, coarse.rate);
    double shortfall = 0;
    for (int wary = 1; wary >= 0 && shortfall == 0; wary--) {
        BssLagTrack track = bss_lag_track(s->arena, &coarse, s->channel, s->other, &sighting, wary);
        BssClockFit fit = bss_clock_fit(s->arena, &coarse, &track);
        /* At an array, where all come from one side, the direct sound drowns the reflections. */
        for (int n = 1; n < fit.clock.count && (wary || fit.one_sided); n++)
            if (fabs(bss_clock_slip(&fit.clock, n) - expected) < expected / 2)
                shortfall = bss_clock_slip(&fit.clock, n) / fit.clock.spans[n].pace;
    }
    bss_filler_undo(s->filler);
    return shortfall;
}

/* Adds the pause to the filler if it is borne out. */
static bool try_candidate(const Search *s, const Candidate *c)
{
    BssCoarse *coarse = s->setup->coarse;
    double length =
        s->direction * (c->found.position - bss_span_position(&c->placed, c->found.time));
    /* Below 0, it is the other that was paused. */
    if (c->distance == WINDOWS || length < 0)
        return false;
    BssPauseSides sides = {coarse, s->channel, s->setup->channels, .shift = s->direction * length,
                           .window = c->found.time};
    for (int other = 0; other < sides.channels; other++)
        sides.placed[other] = placed_course(s, other, c->placed.time);
    double time = bss_pause_place(s->arena, &sides);
    BssRecorderPause pause = {recorder_of(s),
                              bss_filler_join(s->filler, s->channel, llrint(time * coarse->step),
                                              bss_frames(LEAST_RUN_MS, coarse->rate)),
                              llrint(length / c->placed.pace * coarse->step) -
                                  bss_frames(SHORTFALL_MS, coarse->rate)};
    const BssSpan *after = s->direction > 0 ? &c->found : &c->placed;
    double shortfall = s->arena->failed ? 0 : measure_shortfall(s, pause, after);
    bss_trace(time * coarse->step / coarse->rate, "timing: track %d lacks %.3f s of %d, %s",
              s->channel, length * coarse->step / coarse->rate, s->other,
              shortfall > 0 ? "so it was paused" : "but no talker bears that out");
    pause.frames += llrint(shortfall);
    if (shortfall > 0)
        bss_filler_add(s->filler, pause);
    return shortfall > 0;
}

/* Either track of a link may be the one that was paused. What the other heard meanwhile may seem to
 * be in it too, if a sound comes twice, but seldom right after the last that they shared. */
static bool search_side(Search s, double limit, int direction)
{
    s.direction = direction;
    Search sides[] = {s, s};
    sides[1].channel = s.other;
    sides[1].other = s.channel;
    Candidate c[] = {sight(&sides[0], limit), sight(&sides[1], limit)};
    bool first = c[1].distance == c[0].distance ? c[1].strength > c[0].strength
                                                : c[1].distance < c[0].distance;
    return try_candidate(&sides[first], &c[first]) || try_candidate(&sides[!first], &c[!first]);
}

/* At both ends, and beside each slip: where each was paused for about as long, the tracker takes
 * the difference for one. */
static bool search_link(Search s)
{
    bool found = search_side(s, INFINITY, 1) || search_side(s, -INFINITY, -1);
    for (int side = 0; side < 2; side++) {
        const BssClock *clock = &s.places[side ? s.other : s.channel].working;
        for (int n = 1; n < clock->count && !found; n++)
            found = fabs(bss_clock_slip(clock, n)) >
                        bss_frames(BSS_BEYOND_TALKERS_MS, s.setup->coarse->rate) &&
                    (search_side(s, clock->spans[n].time, 1) ||
                     search_side(s, clock->spans[n].time, -1));
    }
    return found;
}

/* `s.channel` is the track whose timeline `s.other` is on. */
static bool search_slips(Search s)
{
    const BssCoarse *coarse = s.setup->coarse;
    const BssClock *clock = &s.places[s.other].working;
    for (int n = 1; n < clock->count; n++) {
        double time = clock->spans[n].time / coarse->step;
        if (bss_clock_slip(clock, n) > bss_frames(LONGEST_SLIP_MS, coarse->rate) &&
            try_candidate(&s, &(Candidate){.placed = placed_course(&s, s.other, time - 1),
                                           .found = placed_course(&s, s.other, time + 1)}))
            return true;
    }
    return false;
}

bool bss_pause_find(const BssTimingSetup *setup, const BssPlace *places, BssPauseFiller *filler)
{
    const BssTrack *tracks = setup->coarse->tracks;
    bool found = false;
    for (int c = 0; c < setup->channels && !found && filler->count < BSS_MOST_PAUSES; c++) {
        BssArena arena = {0};
        int by = places[c].by;
        int reference = places[c].reference;
        found = tracks[c].file != tracks[by].file &&
                (search_link((Search){setup, places, filler, &arena, c, by, 1}) ||
                 (tracks[c].file != tracks[reference].file &&
                  search_slips((Search){setup, places, filler, &arena, reference, c, 1})));
        setup->scratch->failed |= arena.failed;
        bss_arena_clear(&arena);
    }
    return found && !setup->scratch->failed;
}
