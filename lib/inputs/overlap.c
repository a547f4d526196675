/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Listens from either end of a track, so one that is in its place takes a few blocks. */
#include "overlap.h"

#include <stdlib.h>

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
    uint64_t partners;
    BssClock back; /* from its track to the timeline */
} Listener;

typedef enum { ALONE, UNSHARED, SHARED } Company;

static Listener listener_new(BssArena *arena, const BssTimingSetup *setup, const BssPlace *places,
                             int channel, uint64_t partners)
{
    return (Listener){.setup = setup,
                      .places = places,
                      .arena = arena,
                      .correlator = bss_correlator_new(arena, BSS_BLOCK),
                      .likeness = BSS_NEW(arena, float, BSS_BLOCK),
                      .channel = channel,
                      .partners = partners,
                      .back = bss_clock_inverse(arena, &places[channel].working)};
}

static bool is_partner(const Listener *l, int other)
{
    return l->partners >> other & 1;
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

/* Whether there is enough sound in those of the blocks from `first` up to `end` that are
 * `unshared`. Onsets take time to measure, so the blocks are counted first. */
static bool is_notable(const Listener *l, const bool *unshared, int first, int end)
{
    enum { MOMENTS = BSS_BLOCK / BSS_MOMENT };
    BssOnsets *onsets = &l->setup->onsets[l->channel];
    double least = bss_coarse_samples(l->setup->coarse, LEAST_UNSHARED_MS) / BSS_MOMENT;
    if ((end - first) * MOMENTS < least ||
        !bss_onsets_measure(onsets, l->setup->scratch, l->setup->coarse, l->channel))
        return false;
    int events = 0;
    for (int moment = first * MOMENTS; moment < end * MOMENTS; moment++)
        events += unshared[moment / MOMENTS] && onsets->eventful[moment];
    return events >= least;
}

/* See bss_overlap_edge(). */
static int64_t find_edge(Listener *l, double from, int direction)
{
    const BssCoarse *coarse = l->setup->coarse;
    int blocks = (int)(bss_coarse_length(coarse, l->channel) / BSS_BLOCK);
    int start = (int)fmin(fmax(from / coarse->step / BSS_BLOCK, 0), blocks);
    bool back = direction < 0;
    bool *unshared = BSS_NEW(l->arena, bool, blocks + 1);
    int first = 0;
    int witnesses = 0;
    for (int block = start - back, last = 0;
         block >= 0 && block < blocks && witnesses < WITNESSES && !*coarse->stopped &&
         !l->arena->failed;
         block += direction) {
        Company company = hear(l, block);
        unshared[block] = company == UNSHARED;
        if (company != SHARED)
            continue;
        if (!witnesses || abs(block - last) > LONGEST_GAP) {
            first = block;
            witnesses = 0;
        }
        witnesses++;
        last = block;
    }
    bool found = witnesses == WITNESSES &&
                 is_notable(l, unshared, bss_min(start, first), bss_max(start, first));
    return found ? (int64_t)(first + back) * BSS_BLOCK * coarse->step : -1;
}

int64_t bss_overlap_edge(const BssTimingSetup *setup, const BssPlace *places, int channel,
                         int other, double from, int direction)
{
    BssArena arena = {0};
    Listener l = listener_new(&arena, setup, places, channel, UINT64_C(1) << other);
    int64_t edge = find_edge(&l, from, direction);
    setup->scratch->failed |= arena.failed;
    bss_arena_clear(&arena);
    return edge;
}

/* Whether `other` has the sound of the window at `start` earlier than it should, as if this
 * recorder was paused since. Sets `lag` to where it is. */
static bool find_earlier(Listener *l, int other, int64_t start, double *lag)
{
    BssCoarse *coarse = l->setup->coarse;
    BssOnsets *onsets = l->setup->onsets;
    double time = bss_clock_position(&l->back, (double)start * coarse->step);
    double latest = bss_clock_position(&l->places[other].working, time) / coarse->step -
                    bss_coarse_samples(coarse, BSS_LEAST_PAUSE_MS);
    BssGuess guesses[BSS_GUESSES_A_PROBE];
    l->finder = l->finder ? l->finder : bss_lag_finder_new(l->arena, coarse);
    l->arena->failed |= !bss_onsets_measure(&onsets[other], l->setup->scratch, coarse, other) ||
                        !bss_probes_slide(&onsets[l->channel], &start, 1, &onsets[other], guesses);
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

/* The tracks of other files that it is placed against. */
static uint64_t partners_of(const BssTimingSetup *setup, const BssPlace *places, int channel)
{
    const BssTrack *tracks = setup->coarse->tracks;
    uint64_t partners = 0;
    for (int c = 0; c < setup->channels; c++)
        partners |= (uint64_t)(tracks[c].file != tracks[channel].file && places[c].shares &&
                               places[c].reference == places[channel].reference)
                    << c;
    return partners;
}

bool bss_overlap_find(const BssTimingSetup *setup, BssPlace *places)
{
    const BssTrack *tracks = setup->coarse->tracks;
    bool apart = false;
    for (int c = 0; c < setup->channels; c++)
        apart |= !bss_tracks_alike(tracks, &tracks[c]);
    for (int c = 0; c < setup->channels && apart && !setup->scratch->failed; c++) {
        BssArena arena = {0};
        Listener l = listener_new(&arena, setup, places, c, partners_of(setup, places, c));
        int64_t first = places[c].shares ? find_edge(&l, 0, 1) : -1;
        int64_t last = places[c].shares ? find_edge(&l, INFINITY, -1) : -1;
        places[c].unshared[0] = first < 0 ? 0 : first;
        places[c].unshared[1] = last < 0 ? 0 : tracks[c].frames - last;
        find_displaced(&l, &places[c]);
        setup->scratch->failed |= arena.failed;
        bss_arena_clear(&arena);
    }
    return !setup->scratch->failed;
}
