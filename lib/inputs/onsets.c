/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "onsets.h"

#include "band_meter.h"
#include "dsp/sizes.h"

_Static_assert(BSS_BAND_FRAME == 2 * BSS_ONSET_HOP, "frames overlap by half");

/* A rise is measured across so many hops. One is mostly the noise of the overlap. */
enum { RISE_HOPS = 2 };
/* Less makes faint bleed count as much as a loud voice, and noise too. */
static const float MOST_RISE_DB = 10;
/* Steady noise spans 3 to 6 dB in a moment. */
static const float EVENT_DB = 10;

typedef struct {
    BssBandMeter bands;
    float *samples;
    BssVec past[RISE_HOPS]; /* dB */
} Meter;

static void measure_moment(Meter *m, BssOnsets *onsets, int moment)
{
    float total = 0;
    float least = INFINITY;
    float most = 0;
    for (ptrdiff_t n = 0; n < BSS_MOMENT_HOPS; n++) {
        ptrdiff_t hop = (ptrdiff_t)moment * BSS_MOMENT_HOPS + n;
        BssVec powers = bss_band_powers(&m->bands, m->samples + n * BSS_ONSET_HOP);
        BssVec levels = vec_log2(powers) * 3.0103F;
        BssVec rise = (levels - m->past[hop % RISE_HOPS]) * (float)(hop >= RISE_HOPS);
        rise = vec_max(vec_min(rise, vec_all(MOST_RISE_DB)), vec_all(-MOST_RISE_DB));
        m->past[hop % RISE_HOPS] = levels;
        for (int band = 0; band < BSS_ONSET_BANDS; band++)
            onsets->rises[hop * BSS_ONSET_BANDS + band] = (int8_t)(8 * rise[band]);
        float power = vec_sum(powers);
        total += power;
        least = power < least ? power : least;
        most = power > most ? power : most;
    }
    onsets->levels[moment] = 10 * log10f(total);
    onsets->eventful[moment] = 10 * (log10f(most) - log10f(least)) > EVENT_DB;
    onsets->events += onsets->eventful[moment];
}

bool bss_onsets_measure(BssOnsets *onsets, BssArena *arena, BssCoarse *coarse, int channel)
{
    if (onsets->rises)
        return !arena->failed;
    int moments = (int)(bss_coarse_length(coarse, channel) / BSS_MOMENT);
    *onsets = (BssOnsets){
        .hops = moments * BSS_MOMENT_HOPS,
        .moments = moments,
        .rises = BSS_NEW(arena, int8_t, (size_t)(moments + 1) * BSS_MOMENT_HOPS * BSS_ONSET_BANDS),
        .levels = BSS_NEW(arena, float, moments + 1),
        .eventful = BSS_NEW(arena, bool, moments + 1)};
    BssArena scratch = {0};
    Meter m = {.bands = bss_band_meter_new(&scratch),
               .samples = BSS_NEW(&scratch, float, BSS_MOMENT + BSS_ONSET_HOP)};
    arena->failed |= scratch.failed || !onsets->rises;
    for (int moment = 0; moment < moments && !arena->failed && !*coarse->stopped; moment++) {
        bss_coarse_read(coarse, channel, (double)moment * BSS_MOMENT, 1, m.samples,
                        BSS_MOMENT + BSS_ONSET_HOP);
        measure_moment(&m, onsets, moment);
    }
    bss_arena_clear(&scratch);
    return !arena->failed;
}
