/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "doubt.h"

#include <math.h>

#include "nearest.h"

/* Filters are often wrong, with no mishap, about a talker who has spoken alone for less. Overlap
 * counts by a share, or nobody would be known beside music. */
static const float KNOWN_SECONDS = 2, OVERLAP_SHARE = 0.2F;
/* The longest wait for the filters to cancel again, and for how long they must. More of either
 * leaves bleed after a false alarm. */
static const float STALE_SECONDS = 15, CANCELLING_SECONDS = 0.4F, FADE_SECONDS = 0.1F;
/* An unmuted microphone stays open for so long: people unmute to speak. Longer leaves more bleed.
 */
static const float UNMUTED_SECONDS = 2;
/* After a turn or behind gates, any track stays open from this activity on, and for so long; behind
 * gates, also while its microphone has so many times the power of any other. Stricter cuts short
 * words, and laxer leaves more bleed. */
static const float ACTIVE = 0.4F, WORD_SECONDS = 0.3F, LOUDEST = 2;

/* Filters that give an open track so many times its microphone's power add bleed, as when the gain
 * was changed during a mute. Less brings the bleed back under the track's own talker. */
static const float ADDING = 1.5F;

/* A microphone comes through whole once all others have been silent for so long. Less brings back a
 * call's echo. */
static const float LONE_SECONDS = 0.7F;

/* A talker is new for so long. Between these suspicions, their track and each band of it come to
 * count as theirs, unless under this share of another's power. Longer, or less of any, leaves bleed
 * while two speak. */
static const float NEW_SECONDS = 1.5F, NEW_SUSPECT = 0.3F, NEW_SURE = 0.5F, NEW_SHARE = 0.1F;

/* With a long window anyone's word is spared so, unless under this share. Less leaves bleed while
 * two speak, as this much would after a live stream's poorer filters. */
static const float WORD_SHARE = 0.3F;

/* From this activity on, the network is left to cut the bleed in the nearest microphone's track.
 * Less is late for a voice that it doubts, and more leaves bleed while two speak. */
static const float SURELY_ACTIVE = 0.8F;

/* The level of a microphone that joins late takes so long to rise from nothing, which would pass
 * for a difference of gains. */
static const float JOINING_SECONDS = 0.3F;

static void forget_gains(BssHabits *habits, int count)
{
    for (int o = 0; o < count; o++)
        habits[o].led = false;
}

static void follow_turn(BssDoubt *d, const BssMeasures *m, BssHabits *habits, int count, int o,
                        const BssDoubt *rival, float seconds)
{
    float pace = bss_mishap_cancelling(&d->mic) ? STALE_SECONDS / CANCELLING_SECONDS : 1;
    d->turned = fmaxf(d->turned - pace * seconds, 0);
    if (!bss_mishap_turned_down(&d->mic, m, &habits[o], &rival->mic, rival->alone == KNOWN_SECONDS,
                                seconds))
        return;
    if (d->turned == 0)
        forget_gains(habits, count);
    d->turned = STALE_SECONDS;
}

/* Without `restore`, what the filters removed stays out: behind gates, that may be a call's echo.
 */
static void let_through(BssDecision *decision, float share, bool restore)
{
    for (int v = 0; v < BSS_BAND_VECS; v++) {
        BssVec before = decision->gains[BSS_GAIN_KEEP].vec[v];
        BssVec after = decision->gains[BSS_GAIN_KEEP].vec[v] = before + share * (1 - before);
        for (int n = BSS_GAIN_RESTORE; n < BSS_GAINS; n++)
            decision->gains[n].vec[v] *=
                (n == BSS_GAIN_RESTORE && !restore ? 1 : 1 - share) * before / after;
        BssVec *restored = &decision->gains[BSS_GAIN_RESTORE].vec[v];
        *restored = vec_max(*restored + (restore ? share : 0) / after, decision->refused.vec[v]);
    }
}

static void follow_talk(BssDoubt *d, const BssDecision *decisions, int count, int o, float seconds)
{
    float spoken = decisions[o].activity * seconds;
    float alone = 1;
    for (int other = 0; other < count; other++)
        alone *= other == o ? 1 : 1 - decisions[other].activity;
    d->spoken = fminf(d->spoken + spoken, NEW_SECONDS);
    d->alone = fminf(d->alone + spoken * fmaxf(alone, OVERLAP_SHARE), KNOWN_SECONDS);
}

/* As far as it is `sure`, opens each band that has well over this share of its power in any other
 * track. */
static void spare(BssDecision *decision, const BssStep *step, int o, float sure, float share)
{
    BssPerBand rival = {0};
    for (int other = 0; other < step->count; other++) {
        float gain = other == o ? 0 : bss_habits_gain(&step->habits[other]);
        for (int v = 0; v < BSS_BAND_VECS; v++)
            rival.vec[v] = vec_max(rival.vec[v], gain * step->measures[other].y.vec[v]);
    }
    share /= bss_habits_gain(&step->habits[o]);
    for (int v = 0; v < BSS_BAND_VECS; v++)
        bss_decision_open(
            decision, v,
            sure * (1 - share * rival.vec[v] / (step->measures[o].y.vec[v] + BSS_LEAST_POWER)));
}

/* The loudest of the others. A track on its own is its own rival. */
static const BssDoubt *rival_of(const BssDoubt *doubts, int count, int o)
{
    const BssDoubt *rival = &doubts[(o + 1) % count];
    for (int other = 0; other < count; other++)
        rival = other != o && doubts[other].mic.x > rival->mic.x ? &doubts[other] : rival;
    return rival;
}

/* With no other sound to go by, the network would only guess. */
static void follow_lone(float *since, BssDecision *decision, bool lone, bool first, float seconds)
{
    *since = lone ? fminf(*since + seconds, LONE_SECONDS + FADE_SECONDS) : 0;
    if (*since > LONE_SECONDS)
        let_through(decision, fminf((*since - LONE_SECONDS) / FADE_SECONDS, 1), true);
    decision->activity = lone && first ? -1 : decision->activity;
}

void bss_doubt(BssDoubt *doubts, const BssStep *step, BssDecision *decisions)
{
    const BssMeasures *measures = step->measures;
    BssHabits *habits = step->habits;
    int count = step->count;
    float seconds = step->seconds;
    float loudest = 0;
    bool gated = false;
    bool stale = false;
    int sounding = 0;
    int heard = 0;
    for (int o = 0; o < count; o++)
        loudest = fmaxf(loudest, bss_bands_total(&measures[o].x));
    for (int o = 0; o < count; o++) {
        bss_mishap_follow(&doubts[o].mic, &measures[o], &habits[o], loudest, seconds);
        follow_talk(&doubts[o], decisions, count, o, seconds);
        gated |= bss_mishap_gated(&doubts[o].mic);
        stale |= doubts[o].turned > 0;
        sounding += !doubts[o].mic.shut;
        heard += habits[o].age > 0;
    }
    for (int o = 0; o < count; o++) {
        BssDoubt *d = &doubts[o];
        const BssDoubt *rival = rival_of(doubts, count, o);
        BssHabits *rivals = &habits[rival - doubts];
        if (!d->mic.shut && habits[o].age < JOINING_SECONDS && rivals->age > JOINING_SECONDS)
            forget_gains(habits, count);
        follow_turn(d, &measures[o], habits, count, o, rival, seconds);
        d->word = fmaxf(d->word - seconds, 0);
        if (bss_mishap_unmuted(&d->mic, &rival->mic, seconds)) {
            d->turned = 0; /* it looked like a turn, but the filters are right again */
            d->word = UNMUTED_SECONDS;
            bss_noise_floor_restore(&habits[o].noise);
        }
        bss_noise_floor_compare(&habits[o].noise, &rivals->noise);
        if (((gated || stale) && decisions[o].activity > ACTIVE) ||
            (gated && d->mic.x > LOUDEST * rival->mic.x))
            d->word = fmaxf(d->word, WORD_SECONDS);
        float open = fminf(fmaxf(d->turned, d->word) / FADE_SECONDS, 1);
        bool nearest = bss_stays_nearest(&d->nearest, &d->mic, &rival->mic, seconds);
        if (nearest && bss_given_away(&d->mic, &rival->mic))
            let_through(&decisions[o], 1, true);
        else if (nearest && d->mic.y > rival->mic.y)
            spare(&decisions[o], step, o, bss_ramp(decisions[o].activity, 1, SURELY_ACTIVE),
                  NEW_SHARE);
        bss_keep_held_note(&d->note, &decisions[o], &measures[o], &habits[o],
                           rival->alone == KNOWN_SECONDS && d->alone == KNOWN_SECONDS, seconds);
        bool is_new = d->spoken < NEW_SECONDS && d->mic.y > NEW_SHARE * rival->mic.y;
        if (is_new || step->long_window)
            spare(&decisions[o], step, o, bss_ramp(decisions[o].suspicion, NEW_SUSPECT, NEW_SURE),
                  is_new ? NEW_SHARE : WORD_SHARE);
        if (open > 0)
            let_through(&decisions[o], open,
                        stale || d->turned > 0 || d->mic.y > ADDING * d->mic.x);
        follow_lone(&d->lone, &decisions[o], sounding == !d->mic.shut, heard == (habits[o].age > 0),
                    seconds);
    }
}
