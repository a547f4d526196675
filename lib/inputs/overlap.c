/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Listens from either end of a track, so one that is in its place takes a few blocks. */
#include "overlap.h"

#include "correlator.h"
#include "delay_estimator.h"
#include "dsp/sizes.h"
#include "offset_search.h"
#include "probes.h"

/* A block is shared if its peak is so high, in standard deviations. Chance reaches about 4, and
 * more misses faint bleed. */
static const float LEAST_HEIGHT = 6;
/* Sound that no other file has, while one runs, counts from so much on. Less takes a rustle or an
 * aside for a pause, and more misses one near a track's end. */
static const double LEAST_UNSHARED_MS = 10000;
/* A lag that is out by less is a slip or an echo, and no pause. */
static const double LEAST_PAUSE_MS = 2000;

/* Any two clicks are alike, so it takes so many shared blocks, each within a gap of the last. */
enum { WITNESSES = 3, LONGEST_GAP = 8 };
/* Windows of an unshared start that are looked for elsewhere. More take time. */
enum { MOST_WINDOWS = 16 };

typedef struct {
    const BssTimingSetup *setup;
    const BssPlace *places;
    BssCorrelator correlator;
    float *likeness;
    BssArena *arena;
    BssLagFinder *finder; /* NULL until it is needed */
    int channel;
    BssClock back; /* from its track to the timeline */
} Listener;

typedef enum { ALONE, UNSHARED, SHARED } Company;

static bool is_partner(const Listener *l, int other)
{
    const BssTrack *tracks = l->setup->coarse->tracks;
    return tracks[other].file != tracks[l->channel].file && l->places[other].shares &&
           l->places[other].reference == l->places[l->channel].reference;
}

static Company hear(Listener *l, int block)
{
    BssCoarse *coarse = l->setup->coarse;
    int reach = bss_min(bss_delay_acoustic(coarse->rate) / coarse->step, BSS_BLOCK / 2);
    double half = BSS_BLOCK / 2.0;
    double middle = (block + 0.5) * BSS_BLOCK;
    double time = bss_clock_position(&l->back, middle * coarse->step);
    double own_pace = l->back.spans[bss_clock_find(&l->back, middle * coarse->step)].pace;
    Company company = ALONE;
    for (int other = 0; other < l->setup->channels; other++) {
        const BssClock *clock = &l->places[other].working;
        const BssSpan *span = &clock->spans[bss_clock_find(clock, time)];
        double position = bss_span_position(span, time) / coarse->step;
        if (!is_partner(l, other) || position < 0 ||
            position >= (double)bss_coarse_length(coarse, other))
            continue;
        double pace = own_pace * span->pace;
        bss_coarse_read(coarse, l->channel, middle - half, 1, l->correlator.block, BSS_BLOCK);
        bss_coarse_read(coarse, other, position - half * pace, pace, l->correlator.around,
                        BSS_BLOCK);
        bss_correlate(&l->correlator, l->likeness);
        if (coarse->kernels->peak(l->likeness + BSS_BLOCK / 2 - reach, 2 * reach) > LEAST_HEIGHT)
            return SHARED;
        company = UNSHARED;
    }
    return company;
}

/* Returns the frames at one end of the track that are not shared; 0 if they hold little sound, or
 * if no part of it is plainly shared. */
static int64_t unshared(Listener *l, bool at_end)
{
    enum { MOMENTS = BSS_BLOCK / BSS_MOMENT };
    const BssCoarse *coarse = l->setup->coarse;
    const BssOnsets *onsets = &l->setup->onsets[l->channel];
    int blocks = onsets->moments / MOMENTS;
    int events = 0;
    int first = 0;
    int events_before = 0;
    int witnesses = 0;
    for (int n = 0, last = 0; n < blocks && witnesses < WITNESSES && !*coarse->stopped; n++) {
        int block = at_end ? blocks - 1 - n : n;
        Company company = hear(l, block);
        for (int moment = 0; moment < MOMENTS && company == UNSHARED; moment++)
            events += onsets->eventful[block * MOMENTS + moment];
        if (company != SHARED)
            continue;
        if (!witnesses || n - last > LONGEST_GAP) {
            first = block;
            events_before = events;
            witnesses = 0;
        }
        witnesses++;
        last = n;
    }
    if (witnesses < WITNESSES ||
        events_before < bss_coarse_samples(coarse, LEAST_UNSHARED_MS) / BSS_MOMENT)
        return 0;
    int64_t edge = (int64_t)(first + at_end) * BSS_BLOCK * coarse->step;
    return at_end ? coarse->tracks[l->channel].frames - edge : edge;
}

/* Whether `other` has the sound of the window at `start` earlier than it should, as if this
 * recorder was paused since. Sets `lag` to where it is. */
static bool find_earlier(Listener *l, int other, int64_t start, double *lag)
{
    BssCoarse *coarse = l->setup->coarse;
    const BssOnsets *onsets = l->setup->onsets;
    double time = bss_clock_position(&l->back, (double)start * coarse->step);
    double latest = bss_clock_position(&l->places[other].working, time) / coarse->step -
                    bss_coarse_samples(coarse, LEAST_PAUSE_MS);
    BssGuess guesses[BSS_GUESSES_A_PROBE];
    l->finder = l->finder ? l->finder : bss_lag_finder_new(l->arena, coarse);
    l->arena->failed |= !bss_probes_slide(&onsets[l->channel], &start, 1, &onsets[other], guesses);
    for (int n = 0; n < BSS_GUESSES_A_PROBE && !l->arena->failed && guesses[n].likeness > 0; n++) {
        if ((double)(start + guesses[n].lag) > latest)
            continue;
        BssPeak peak =
            bss_lag_finder_look(l->finder, l->channel, other, start, guesses[n].lag, false).peak;
        *lag = peak.lag;
        if (peak.clear)
            return true;
    }
    return false;
}

/* Windows that are not found may hold anything, and so count as unique. */
static void find_displaced(Listener *l, BssPlace *place)
{
    const BssCoarse *coarse = l->setup->coarse;
    place->unique = place->unshared[0];
    for (int64_t n = 0; n < MOST_WINDOWS && !place->displaced && !*coarse->stopped; n++) {
        int64_t start = n * BSS_WINDOW;
        for (int other = 0; other < l->setup->channels && start < place->unshared[0] / coarse->step;
             other++) {
            double lag = 0;
            if (!is_partner(l, other) || !find_earlier(l, other, start, &lag))
                continue;
            place->displaced = true;
            place->unique =
                (int64_t)fmin((double)place->unique, fmax(-lag, (double)start) * coarse->step);
        }
    }
}

bool bss_overlap_find(const BssTimingSetup *setup, BssPlace *places)
{
    const BssTrack *tracks = setup->coarse->tracks;
    bool apart = false;
    for (int c = 0; c < setup->channels; c++)
        apart |= !bss_tracks_alike(tracks, &tracks[c]);
    if (!apart)
        return true;
    BssArena arena = {0};
    Listener l = {.setup = setup,
                  .places = places,
                  .arena = &arena,
                  .correlator = bss_correlator_new(&arena, BSS_BLOCK),
                  .likeness = BSS_NEW(&arena, float, BSS_BLOCK)};
    for (; l.channel < setup->channels; l.channel++) {
        BssPlace *place = &places[l.channel];
        l.back = bss_clock_inverse(&arena, &place->working);
        for (int end = 0; end < 2 && place->shares && !arena.failed; end++)
            place->unshared[end] = unshared(&l, end);
        find_displaced(&l, place);
    }
    bool done = !arena.failed;
    bss_arena_clear(&arena);
    return done;
}
