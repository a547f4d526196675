/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "mishap_detector.h"

#include <math.h>

/* Less takes two voices that cancel in one frame for stale filters; more is late. */
static const float SMOOTHING_SECONDS = 0.04F;
/* Stale filters give so many times the microphone's power, and half of that in this share of the
 * bands, unlike a bump. Less of either lets bleed through whenever a head turns. */
static const float TOO_MUCH = 4, MOST_BANDS = 0.6F;
/* Under this share of the track's peak, it is an array's filters raising the noise. */
static const float AUDIBLE = 1e-2F;
/* That must last so long. Less takes the start of a word for it; more
 * cuts the first word. */
static const float PROOF_SECONDS = 0.06F;
/* The microphone must also be so far under the least that it used to hear of the others, which
 * sinks at this pace. Less takes a poor set of filters for it; more misses small turns. */
static const float FALL_BELS = 0.8F, SINKING_BELS_PER_SECOND = 0.2F;
/* The fall shows only in some syllables, so it is forgotten at this pace. */
static const float RECOVERY_BELS_PER_SECOND = 2;
/* No poor set gives so many times, so that needs no such fall. */
static const float FAR_TOO_MUCH = 100;

/* A muted microphone stays within so many times its noise, for so long, while another has LOUD
 * times its own. Laxer takes faint bleed for a mute, or a microphone that was just turned down. */
static const float DEAF = 2, DEAF_SECONDS = 0.5F, LOUD = 300;
/* Less will do for someone who has just used their switch. */
static const float DEAF_AGAIN_SECONDS = 0.03F;
/* It is back once it has so many times. */
static const float UNMUTED = 10;

/* A microphone with this share of another's power is shut, until it has that. More takes a quiet
 * room's noise for a gate, at the start of a word. */
static const float SHUT = 1e-9F, REOPENED = 1e-5F;
/* It has a gate if it shuts so often in about such a time. Less takes a cough button for one. */
static const float GATE_SHUTS = 1.5F, GATE_MEMORY_SECONDS = 30;

void bss_mishap_follow(BssMishapDetector *d, const BssMeasures *m, const BssHabits *habits,
                       float loudest, float seconds)
{
    float x = bss_bands_total(&m->x);
    float gain = bss_habits_gain(habits);
    bool shut = x < SHUT * loudest;
    float share = fminf(seconds / SMOOTHING_SECONDS, 1);
    d->x += share * (gain * x - d->x);
    d->y += share * (gain * bss_bands_total(&m->y) - d->y);
    d->noise = gain * bss_bands_total(&habits->noise.power);
    d->shuts += (float)(shut && !d->shut) - d->shuts * seconds / GATE_MEMORY_SECONDS;
    d->shut = shut || (d->shut && x < REOPENED * loudest);
}

bool bss_mishap_gated(const BssMishapDetector *d)
{
    return d->shuts > GATE_SHUTS;
}

bool bss_mishap_cancelling(const BssMishapDetector *d)
{
    return TOO_MUCH * d->y < d->x;
}

static bool exceeds_in_most_bands(const BssMeasures *m)
{
    int bands = 0;
    int over = 0;
    for (int b = 0; b < BSS_BANDS; b++) {
        bands += m->y.at[b] > 0;
        over += m->y.at[b] > TOO_MUCH / 2 * m->x.at[b];
    }
    return (float)over > MOST_BANDS * (float)bands;
}

bool bss_mishap_turned_down(BssMishapDetector *d, const BssMeasures *m, const BssHabits *habits,
                            const BssMishapDetector *rival, bool known, float seconds)
{
    float lead = log10f((d->x + BSS_LEAST_POWER) / (rival->x + BSS_LEAST_POWER));
    float sunk = d->least_lead - SINKING_BELS_PER_SECOND * seconds;
    d->least_lead = known ? fmaxf(habits->least_lead, sunk) : habits->least_lead;
    d->fall = fmaxf(d->fall - RECOVERY_BELS_PER_SECOND * seconds,
                    fminf(d->least_lead - lead, 2 * FALL_BELS));
    bool fallen = d->fall > FALL_BELS || d->y > FAR_TOO_MUCH * d->x;
    bool stale = known && !d->shut && fallen && d->y > TOO_MUCH * d->x &&
                 d->y > AUDIBLE * bss_habits_gain(habits) * bss_bands_total(&habits->peak) &&
                 exceeds_in_most_bands(m);
    d->stale += stale ? seconds : -seconds;
    d->stale = fminf(fmaxf(d->stale, 0), PROOF_SECONDS);
    return stale && d->stale == PROOF_SECONDS;
}

bool bss_mishap_unmuted(BssMishapDetector *d, const BssMishapDetector *rival, float seconds)
{
    bool muted = d->deaf >= (d->muter > 0 ? DEAF_AGAIN_SECONDS : DEAF_SECONDS);
    bool back = muted && d->x > UNMUTED * d->noise;
    d->muter = back ? GATE_MEMORY_SECONDS : fmaxf(d->muter - seconds, 0);
    if (back || (d->x > DEAF * d->noise && (!muted || d->y > TOO_MUCH * d->x)))
        d->deaf = 0;
    else if (!d->shut && d->x <= DEAF * d->noise && rival->x > LOUD * rival->noise)
        d->deaf = fminf(d->deaf + seconds, DEAF_SECONDS);
    return back;
}
