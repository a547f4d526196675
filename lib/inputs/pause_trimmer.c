/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A block's pattern is its correlation with all the other tracks, which no other seat would give.
 * Each block after the pause is matched with the one before it that is most like it. */
#include "pause_trimmer.h"

#include "correlator.h"
#include "dsp/sizes.h"
#include "median.h"
#include "overlap.h"

enum {
    /* To either side. Fewer may have no talker in common, and more hear them when they have moved.
     */
    BLOCKS = 40,
    BEST = BLOCKS / 4,    /* matches that count */
    FINE = 4,             /* lags in a coarse sample */
    PATTERN = 128 * FINE, /* lags: 32 ms */
    MOST_SHIFT = 3 * FINE,
};

typedef struct {
    BssCoarse *coarse;
    const BssPlace *places;
    int channels;
    BssCorrelator correlator;
    float *likeness;
    float **patterns; /* those before, and one after; [track][lag] */
} Trimmer;

typedef struct {
    float likeness, shift;
} Match;

static void read_block(const Trimmer *t, int channel, double time, double lag, float *block)
{
    const BssClock *clock = &t->places[channel].working;
    const BssSpan *span = &clock->spans[bss_clock_find(clock, time)];
    double middle = bss_span_position(span, time) / t->coarse->step + lag;
    bss_coarse_read(t->coarse, channel, middle - BSS_BLOCK / 2.0 * span->pace, span->pace, block,
                    BSS_BLOCK);
}

/* Its lags are those of `channel`, behind each of the `others`. */
static void hear(Trimmer *t, int channel, uint64_t others, double time, float *pattern)
{
    int length = t->channels * PATTERN;
    bss_zero(pattern, length);
    for (; others; others &= others - 1) {
        ptrdiff_t other = __builtin_ctzll(others);
        for (int phase = 0; phase < FINE; phase++) {
            read_block(t, (int)other, time, 0, t->correlator.block);
            read_block(t, channel, time, (double)phase / FINE, t->correlator.around);
            bss_correlate(&t->correlator, t->likeness);
            for (int lag = phase; lag < PATTERN; lag += FINE)
                pattern[other * PATTERN + lag] =
                    t->likeness[(BSS_BLOCK - PATTERN / FINE) / 2 + lag / FINE];
        }
    }
    const BssSampleKernels *kernels = t->coarse->kernels;
    kernels->scale(pattern, 1 / sqrtf(kernels->dot(pattern, pattern, length) + 1e-20F), length);
}

static Match match(const Trimmer *t, const float *after)
{
    Match best = {0};
    for (int b = 0; b < BLOCKS; b++) {
        float sums[2 * MOST_SHIFT + 1];
        for (int n = 0; n <= 2 * MOST_SHIFT; n++)
            sums[n] = t->coarse->kernels->dot(t->patterns[b] + MOST_SHIFT, after + n,
                                              t->channels * PATTERN - 2 * MOST_SHIFT);
        for (int n = 1; n < 2 * MOST_SHIFT; n++) {
            float rise = sums[n] - sums[n - 1];
            float fall = sums[n] - sums[n + 1];
            if (sums[n] > best.likeness && rise > 0 && fall >= 0)
                best =
                    (Match){sums[n], (float)(n - MOST_SHIFT) + (rise - fall) / (rise + fall) / 2};
        }
    }
    return best;
}

/* Frames by which the track has its sound later than its clock says, from span `n` on. */
static double measure(Trimmer *t, int channel, int n, uint64_t others)
{
    const BssClock *clock = &t->places[channel].working;
    double block = (double)BSS_BLOCK * t->coarse->step;
    double resumed = clock->spans[n].time;
    double stopped = resumed + bss_clock_slip(clock, n);
    for (int b = 0; b < BLOCKS; b++)
        hear(t, channel, others, stopped - (b + 1) * block, t->patterns[b]);
    Match best[BEST + 1] = {0};
    for (int b = 0; b < BLOCKS; b++) {
        hear(t, channel, others, resumed + (b + 1) * block, t->patterns[BLOCKS]);
        Match next = match(t, t->patterns[BLOCKS]);
        int rank = BEST;
        for (; rank > 0 && best[rank - 1].likeness < next.likeness; rank--)
            best[rank] = best[rank - 1];
        best[rank] = next;
    }
    float shifts[BEST];
    for (int b = 0; b < BEST; b++)
        shifts[b] = best[b].shift;
    return rint((double)bss_median(shifts, BEST) / FINE * t->coarse->step);
}

static void shift_from(BssClock *clock, double time, double frames)
{
    for (int n = bss_max(bss_clock_find(clock, time), 1); n < clock->count; n++)
        clock->spans[n].position += frames;
}

/* The tracks of one recorder are measured once, and move together. */
static void trim(Trimmer *t, BssPlace *places, uint64_t paused, int channel, int n)
{
    BssSpan resumed = places[channel].working.spans[n];
    uint64_t own = 0;
    uint64_t others = 0;
    for (int c = 0; c < t->channels; c++) {
        const BssClock *clock = &places[c].working;
        const BssSpan *span = &clock->spans[bss_clock_find(clock, resumed.time)];
        if (paused >> c & 1 && span->time == resumed.time && span->position == resumed.position)
            own |= UINT64_C(1) << c;
        else if (places[c].shares && places[c].reference == places[channel].reference)
            others |= UINT64_C(1) << c;
    }
    if (__builtin_ctzll(own) != channel)
        return;
    double frames = measure(t, channel, n, others);
    for (; own; own &= own - 1) {
        BssPlace *place = &places[__builtin_ctzll(own)];
        /* They differ by no more than an echo, which is shorter than a pause. */
        double time = resumed.time + bss_frames(BSS_LEAST_PAUSE_MS / 2.0, t->coarse->rate);
        shift_from(&place->working, resumed.time, frames);
        shift_from(&place->clock, time, frames);
    }
}

bool bss_pauses_trim(BssCoarse *coarse, int channels, uint64_t paused, BssPlace *places)
{
    BssArena arena = {0};
    Trimmer t = {coarse,
                 places,
                 channels,
                 bss_correlator_new(&arena, BSS_BLOCK),
                 BSS_NEW(&arena, float, BSS_BLOCK),
                 bss_arena_planes(&arena, BLOCKS + 1, (size_t)channels * PATTERN)};
    for (uint64_t left = paused; left && !arena.failed; left &= left - 1) {
        int channel = __builtin_ctzll(left);
        const BssClock *clock = &places[channel].working;
        for (int n = 1; n < clock->count && !*coarse->stopped; n++)
            if (-bss_clock_slip(clock, n) > bss_frames(BSS_LEAST_PAUSE_MS, coarse->rate))
                trim(&t, places, paused, channel, n);
    }
    bool done = !arena.failed;
    bss_arena_clear(&arena);
    return done;
}
