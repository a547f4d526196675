/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "noise_floor.h"

#include <math.h>

/* Longer smoothing is steadier, and misses the short pauses in which the noise shows. */
static const float SMOOTHING_SECONDS = 0.06F;
/* All spans together must outlast a turn with no pause, and a rise of the noise waits as long. */
static const float SPAN_SECONDS = 3;
/* A frame must have filled with sound before it can be the least. */
static const float SETTLING_SECONDS = 0.15F;
/* The least of a steady noise lies under its mean, by a factor of 1 + this / sqrt(bins). */
static const float BIAS = 1.8F;

/* The mean difference of a steady floor's spans, and the share of it that is no chance. More of
 * either takes a long turn with no pause for noise. */
static const float STEADY_DB = 1.5F, FAR_UNDER = 0.25F;

/* A signal is at its floor within this, as a mean over the bands. More takes a word's end for it.
 */
static const float REACHED_DB = 2;

/* A floor sinks by falling to the first share in about such a time, while another keeps the second.
 * Laxer takes a stream's first pause for a mute. */
static const float SINKING_SECONDS = 1, SUNK = 0.3F, STAYING = 0.7F;
/* With so many times that floor, the microphone was only turned down. A mute's end shows sooner. */
static const float HEARING = 30;

/* A restored floor is a guess for so long. If this share of the bands falls by this factor, so do
 * the rest, which bleed may hide for many seconds. A smaller share follows chance, and a greater is
 * late. */
static const float GUESSING_SECONDS = 3, FALLING_SHARE = 0.25F, FALL = 0.8F;

static void raise_to(BssPerBand *least, const BssPerBand *value)
{
    for (int v = 0; v < BSS_BAND_VECS; v++)
        least->vec[v] = vec_max(least->vec[v], value->vec[v]);
}

static void lower(BssPerBand *least, const BssPerBand *value)
{
    for (int b = 0; b < BSS_BANDS; b++)
        least->at[b] = value->at[b] < least->at[b] ? value->at[b] : least->at[b];
}

static BssPerBand least_of(const BssNoiseFloor *floor)
{
    BssPerBand least = floor->older;
    lower(&least, &floor->spans[0]);
    return least;
}

/* Whether the last two spans found the same floor. */
static bool steady(const BssNoiseFloor *floor, const BssBands *bands)
{
    float apart = 0;
    float counted = 0;
    for (int b = 0; b < BSS_BANDS; b++) {
        float ratio =
            (floor->spans[0].at[b] + BSS_LEAST_POWER) / (floor->spans[1].at[b] + BSS_LEAST_POWER);
        apart += fabsf(10 * log10f(ratio));
        counted += (float)(bands->width.at[b] > 0);
    }
    return apart < STEADY_DB * counted;
}

static void start_span(BssNoiseFloor *floor, const BssBands *bands)
{
    /* What is far under a steady floor was a fade or a dropout. */
    bool outdated = floor->known && steady(floor, bands);
    for (int n = 2; n < BSS_FLOOR_SPANS && outdated; n++)
        for (int b = 0; b < BSS_BANDS; b++)
            if (floor->spans[n].at[b] < FAR_UNDER * floor->spans[1].at[b])
                floor->spans[n].at[b] = floor->spans[1].at[b];
    for (int n = BSS_FLOOR_SPANS - 1; n > 0; n--)
        floor->spans[n] = floor->known ? floor->spans[n - 1] : floor->smoothed;
    floor->older = floor->spans[0] = floor->smoothed;
    for (int n = 1; n < BSS_FLOOR_SPANS; n++)
        lower(&floor->older, &floor->spans[n]);
    floor->in_span = 0;
    floor->known = true;
}

/* `former` stays, as the fall may be the next mute. */
static void check_guess(BssNoiseFloor *floor, const BssBands *bands)
{
    BssPerBand lesser;
    for (int v = 0; v < BSS_BAND_VECS; v++)
        lesser.vec[v] = FALL * floor->guess * floor->former.vec[v];
    float beyond = 0;
    for (int b = 0; b < BSS_BANDS; b++)
        if (bands->width.at[b] > 0)
            beyond += (float)(floor->spans[0].at[b] < lesser.at[b]) - FALLING_SHARE;
    if (beyond <= 0)
        return;
    floor->guess *= FALL;
    lower(&floor->older, &lesser);
    lower(&floor->spans[1], &lesser);
}

void bss_noise_floor_follow(BssNoiseFloor *floor, const BssPerBand *power, const BssBands *bands,
                            float seconds)
{
    floor->restored = false;
    /* Digital silence is a mute or a gap, and says nothing of the room. */
    if (!(vec_sum(power->vec[0]) > BSS_LEAST_POWER)) {
        floor->unbroken = 0;
        return;
    }
    floor->unbroken = fminf(floor->unbroken + seconds, SETTLING_SECONDS);
    float share = seconds / fminf(floor->unbroken, SMOOTHING_SECONDS);
    for (int v = 0; v < BSS_BAND_VECS; v++)
        floor->smoothed.vec[v] += share * (power->vec[v] - floor->smoothed.vec[v]);
    if (floor->unbroken < SETTLING_SECONDS) {
        floor->power = floor->known ? floor->power : floor->smoothed;
        return;
    }
    floor->in_span += seconds;
    if (!floor->known || floor->in_span >= SPAN_SECONDS)
        start_span(floor, bands);
    lower(&floor->spans[0], &floor->smoothed);
    floor->guessing = fmaxf(floor->guessing - seconds, 0);
    if (floor->guessing > 0)
        check_guess(floor, bands);
    floor->power = least_of(floor);
    for (int v = 0; v < BSS_BAND_VECS; v++) {
        if (!floor->sunk && floor->guessing == 0)
            floor->former.vec[v] = vec_max(floor->former.vec[v] * (1 - seconds / SINKING_SECONDS),
                                           floor->power.vec[v]);
        floor->power.vec[v] *= 1 + BIAS / vec_sqrt(bands->width.vec[v] + 1);
    }
}

static bool keeps(const BssNoiseFloor *floor, float share)
{
    BssPerBand least = least_of(floor);
    return bss_bands_total(&least) >= share * bss_bands_total(&floor->former);
}

void bss_noise_floor_compare(BssNoiseFloor *floor, const BssNoiseFloor *other)
{
    floor->sunk |= !keeps(floor, SUNK) && other->known && keeps(other, STAYING);
    floor->sunk &= bss_bands_total(&floor->smoothed) < HEARING * bss_bands_total(&floor->power);
}

void bss_noise_floor_restore(BssNoiseFloor *floor)
{
    if (!floor->sunk)
        return;
    BssPerBand least = least_of(floor);
    for (int v = 0; v < BSS_BAND_VECS; v++)
        floor->power.vec[v] *=
            vec_max(floor->former.vec[v] / (least.vec[v] + BSS_LEAST_POWER), vec_all(1));
    raise_to(&floor->smoothed, &floor->former);
    raise_to(&floor->older, &floor->former);
    for (int n = 0; n < BSS_FLOOR_SPANS; n++)
        raise_to(&floor->spans[n], &floor->former);
    floor->guess = 1;
    floor->guessing = GUESSING_SECONDS;
    floor->sunk = false;
    floor->restored = true;
}

bool bss_noise_floor_reached(const BssNoiseFloor *floor, const BssBands *bands)
{
    BssVec beyond = {0};
    for (int v = 0; v < BSS_BAND_VECS; v++) {
        BssVec over_db = 3.0103F * vec_log2((floor->smoothed.vec[v] + BSS_LEAST_POWER) /
                                            (floor->power.vec[v] + BSS_LEAST_POWER));
        beyond +=
            vec_pick(vec_above(bands->width.vec[v], vec_all(0)), over_db - REACHED_DB, vec_all(0));
    }
    return vec_sum(beyond) < 0;
}
