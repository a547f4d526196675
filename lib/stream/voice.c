/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "voice.h"

#include <string.h>

#include "dsp/sizes.h"

/* Levels are those of a frame less the one 1 ms before, which takes DC and rumble out. A longer lag
 * leaves rumble, whose level swings as a voice's does, and a shorter one favours hiss over vowels.
 */
enum { LAGS_PER_WINDOW = 50 };
/* A ratio of power. Less takes the swings of noise for words, and more misses faint words. */
static const double ABOVE_FLOOR = 4;
/* And against the first sound. Less takes the noise after that for talk, and more cuts its words.
 */
static const double FAINT = 0.02;
/* In windows. Fewer cut faint endings, and more end a turn late. */
enum { FADING = 3 };
/* In a long turn the recent floor is the talker's own dips, so a rise above it holds for so many
 * windows. Fewer break the turn, and more end it late in a noise that has just grown. */
enum { MOVING = 12 };
/* Per window: 0.4 dB/s. Faster cuts into a long turn, and slower lags a noise that grows. */
static const double FLOOR_RISE = 1.005;
/* A pause shows the noise if it is so many windows long, and level to this ratio of power. Fewer
 * take a vowel for one, and more wait longer for one. */
enum { PAUSE = 4 };
static const double LEVEL = 2;
/* So many windows may lie under the floor, as at the edges of a dropout. More need longer pauses
 * between words. */
enum { OUTLIERS = 2 };

BssVoice bss_voice_new(int window)
{
    return (BssVoice){.kernels = BSS_BEST(bss_sample_kernels),
                      .lag = bss_clamp(window / LAGS_PER_WINDOW, 1, BSS_VOICE_LONGEST_LAG),
                      .floor = INFINITY,
                      .lasting_floor = INFINITY};
}

void bss_voice_add(BssVoice *voice, const float *samples, int count)
{
    int first = bss_min(count, voice->lag);
    int kept = voice->lag - first;
    voice->energy += voice->kernels->distance(samples, voice->last, first);
    voice->energy += voice->kernels->distance(samples + first, samples, count - first);
    bss_copy(voice->last, voice->last + first, kept);
    bss_copy(voice->last + kept, samples + count - first, first);
}

bool bss_voice_stands_out(const BssVoice *voice)
{
    return (voice->moving > 0 || voice->energy > ABOVE_FLOOR * voice->floor) &&
           (voice->fading > 0 || voice->energy > ABOVE_FLOOR * voice->lasting_floor);
}

static double floor_of(const double *energies, int count)
{
    double lowest[OUTLIERS + 1] = {0};
    int kept = 0;
    for (int n = 0; n < count; n++) {
        double energy = energies[n];
        if (kept > OUTLIERS && energy >= lowest[OUTLIERS])
            continue;
        int place = bss_min(kept, OUTLIERS);
        for (; place > 0 && energy < lowest[place - 1]; place--)
            lowest[place] = lowest[place - 1];
        lowest[place] = energy;
        kept = bss_min(kept + 1, OUTLIERS + 1);
    }
    return lowest[bss_max(kept - 1, 0)];
}

static void follow_noise(BssVoice *voice)
{
    double lowest = INFINITY;
    double highest = 0;
    for (int n = 0; n < PAUSE; n++) {
        lowest = fmin(lowest, voice->past[n]);
        highest = fmax(highest, voice->past[n]);
    }
    if (highest < LEVEL * fmin(lowest, voice->lasting_floor))
        voice->noise = (lowest + highest) / 2;
}

/* A track that starts in the middle of a word has no floor yet, and shows a voice by falling. */
static bool opens_in_talk(BssVoice *voice, double energy)
{
    if (voice->known <= OUTLIERS || voice->known == BSS_VOICE_WINDOWS || energy == 0)
        return false;
    const double *earliest = voice->past + voice->known - OUTLIERS - 1;
    double first = INFINITY;
    for (int n = 0; n <= OUTLIERS; n++)
        first = fmin(first, earliest[n]);
    voice->fallen |= first > ABOVE_FLOOR * energy;
    return voice->fallen && energy > FAINT * first;
}

/* Until the level first leaps or drops it is all noise, and what was far lower was a fade-in. The
 * last few windows may be the soft start of a word. */
static void forget_fade_in(BssVoice *voice)
{
    const double *past = voice->past;
    if (voice->known <= OUTLIERS)
        return;
    voice->stirred |= fmax(past[0], past[1]) > ABOVE_FLOOR * fmin(past[0], past[1]);
    if (voice->stirred || voice->known <= PAUSE)
        return;
    double least = past[PAUSE] / LEVEL;
    for (int n = PAUSE; n < voice->known; n++)
        voice->past[n] = fmax(past[n], least);
    voice->lasting_floor = fmax(voice->lasting_floor, least);
}

int bss_voice_end_window(BssVoice *voice, bool spoke)
{
    double energy = voice->energy;
    voice->energy = 0;
    bool opening = opens_in_talk(voice, energy);
    voice->moving =
        opening || energy > ABOVE_FLOOR * voice->floor ? MOVING : bss_max(voice->moving - 1, 0);
    voice->fading = opening || energy > ABOVE_FLOOR * voice->lasting_floor
                        ? FADING
                        : bss_max(voice->fading - 1, 0);
    int proven = 0;
    for (int n = 0; n < voice->known; n++) {
        if (voice->unproven[n] && voice->past[n] > ABOVE_FLOOR * energy) {
            voice->unproven[n] = false;
            proven++;
        }
    }
    /* Digital silence is a gate, a mute or a gap, and says nothing of the room. */
    if (energy == 0)
        return proven;
    memmove(voice->past + 1, voice->past, sizeof voice->past - sizeof *voice->past);
    memmove(voice->unproven + 1, voice->unproven, sizeof voice->unproven - sizeof *voice->unproven);
    voice->past[0] = energy;
    voice->unproven[0] = spoke;
    voice->known = bss_min(voice->known + 1, BSS_VOICE_WINDOWS);
    forget_fade_in(voice);
    voice->floor = floor_of(voice->past, voice->known);
    voice->lasting_floor =
        voice->moving ? fmin(voice->lasting_floor * FLOOR_RISE, voice->floor) : voice->floor;
    follow_noise(voice);
    return proven;
}
