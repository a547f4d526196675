/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "primer.h"

#include <stdlib.h>

#include "debug.h"
#include "dsp/sizes.h"

/* In moments of half a second. */
enum {
    EXCERPT = 24,
    /* A talker who is alone for fewer is not known well enough. More primes talkers who need it
     * less, at the cost of an excerpt each. */
    ENOUGH = 12,
    /* Later than this, the talker has most likely moved: 10 minutes. */
    FURTHEST = 1200,
    LOUDEST = 12, /* a microphone's usual level is the one that so many moments reach */
};
/* A talker is alone if their microphone is no more than the first below its usual level, and all
 * others are the second further below theirs. They speak over another if none is that much less. */
static const float SPEAKING_DB = 12, LEAD_DB = 6;
/* Heads change the balance of two microphones by less. An excerpt from after more would mislead. */
static const float GAIN_CHANGE_DB = 2.5F;

static int descending(const void *a, const void *b)
{
    return (*(const float *)a < *(const float *)b) - (*(const float *)a > *(const float *)b);
}

/* Fills `levels` for the moments of the timeline, against the microphone's usual level. Returns
 * whether it has any sound in the first `known`. */
static bool measure(const BssPrimerSetup *s, int c, int known, int moments, float *levels,
                    float *sorted)
{
    const BssOnsets *onsets = &s->onsets[c];
    double frames = (double)BSS_MOMENT * s->coarse->step;
    bool sounds = false;
    for (int m = 0; m < moments; m++) {
        double time = (double)s->start + (m + 0.5) * frames;
        double own = bss_clock_position(&s->clocks[c], time) / frames;
        bool present = own >= 0 && own < onsets->moments && !bss_clock_lacks(&s->clocks[c], time);
        sorted[m] = levels[m] = present ? onsets->levels[(int)own] : -1000;
        sounds |= present && m < known && onsets->eventful[(int)own];
    }
    qsort(sorted, moments, sizeof *sorted, descending);
    float usual = sorted[bss_min(LOUDEST, moments - 1)];
    for (int m = 0; m < moments; m++)
        levels[m] -= usual;
    return sounds;
}

static bool leads(float *const *levels, uint64_t heard, int c, int m, float by_db)
{
    bool leading = levels[c][m] > -SPEAKING_DB;
    for (int other = 0; heard >> other; other++)
        leading &= other == c || !(heard >> other & 1) || levels[other][m] < levels[c][m] - by_db;
    return leading;
}

static bool is_alone(float *const *levels, uint64_t heard, int c, int m)
{
    return leads(levels, heard, c, m, LEAD_DB);
}

/* The start of the first excerpt that is enough, improved for as long as it overlaps; or -1. */
static int find_excerpt(float *const *levels, uint64_t heard, int c, int known, int moments)
{
    int alone = 0;
    bool speaks = false;
    for (int m = 0; m < known; m++) {
        alone += is_alone(levels, heard, c, m);
        speaks |= leads(levels, heard, c, m, -LEAD_DB);
    }
    if (alone >= ENOUGH || !speaks)
        return -1;
    int best = -1;
    int most = ENOUGH - 1;
    alone = 0;
    for (int m = known; m < moments && (best < 0 || m < best + 2 * EXCERPT); m++) {
        alone += is_alone(levels, heard, c, m);
        alone -= m - EXCERPT >= known && is_alone(levels, heard, c, m - EXCERPT);
        best = alone > most ? m + 1 - EXCERPT : best;
        most = bss_max(most, alone);
    }
    return best;
}

/* The mean level of microphone `c` against that of another talker, in the moments nearest to
 * `middle` in which that one is alone; or NaN if they are few. */
static float balance_near(float *const *levels, uint64_t heard, int c, int talker, int middle,
                          int reach, int moments)
{
    float sum = 0;
    int count = 0;
    for (int n = 0; n < 2 * reach && count < 2 * ENOUGH; n++) {
        int m = middle + (n % 2 ? -(n + 1) / 2 : n / 2);
        if (m >= 0 && m < moments && is_alone(levels, heard, talker, m)) {
            sum += levels[c][m] - levels[talker][m];
            count++;
        }
    }
    return count < ENOUGH / 2 ? NAN : sum / (float)count;
}

/* A talker's gain is often set only once they speak up. */
static bool gain_changes(float *const *levels, uint64_t heard, int c, int excerpt, int known,
                         int moments)
{
    for (int talker = 0; heard >> talker; talker++) {
        if (talker == c || !(heard >> talker & 1))
            continue;
        float before = balance_near(levels, heard, c, talker, known / 4, known / 2, moments);
        float after = balance_near(levels, heard, c, talker, excerpt + EXCERPT, known / 2, moments);
        if (fabsf(after - before) > GAIN_CHANGE_DB)
            return true;
    }
    return false;
}

BssPrimer bss_primer_choose(BssArena *scratch, const BssPrimerSetup *s)
{
    int frames = BSS_MOMENT * s->coarse->step;
    int known = (int)((s->known - s->start) / frames);
    int moments = bss_up_to((s->end - s->start) / frames, known + FURTHEST);
    BssPrimer primer = {.frames = EXCERPT * frames};
    if (moments < known + ENOUGH || known < EXCERPT)
        return primer;
    float **levels = bss_arena_planes(scratch, s->channels + 1, moments);
    uint64_t heard = 0;
    for (int c = 0; c < s->channels; c++)
        if (!(s->skipped >> c & 1) && bss_onsets_measure(&s->onsets[c], scratch, s->coarse, c))
            heard |= (uint64_t)measure(s, c, known, moments, levels[c], levels[s->channels]) << c;
    for (int c = 0; c < s->channels && primer.count < BSS_MOST_EXCERPTS && !scratch->failed; c++) {
        int moment = heard >> c & 1 ? find_excerpt(levels, heard, c, known, moments) : -1;
        if (moment < 0 || gain_changes(levels, heard, c, moment, known, moments))
            continue;
        int64_t time = s->start + (int64_t)moment * frames;
        primer.times[primer.count++] = time;
        bss_trace((double)time / s->coarse->rate, "recording: talker %d is first learned from here",
                  c);
    }
    return primer;
}
