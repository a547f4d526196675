/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "held_note.h"

/* From 100 Hz to about 1.5 kHz, the filters cancel even a head that moves. A note has this share of
 * its power there. Less, or more bands, takes a hiss or a rumble that they missed for one. */
enum { FIRST_BAND = 1, END_BAND = 13 };
static const float IN_BANDS = 0.7F;
/* The filters pass this share of it. More loses a singer who is fainter than their bleed, and
 * less keeps the bleed of one who has leant. */
static const float PASSED = 0.15F;
/* It stays within this ratio of its recent level, and over this share of the track's peak. Laxer
 * takes speech or noise for a note. */
static const float STEADY = 0.7F, AUDIBLE = 0.005F;
static const float NOW_SECONDS = 0.04F, LATELY_SECONDS = 0.15F;
/* It must last so long, and counts up to so much more, against a falter. Less of the first takes a
 * vowel for a note, and more cuts its start. More of the second leaves bleed after it. */
static const float PROOF_SECONDS = 0.35F, HOLD_SECONDS = 0.1F;
/* A band opens in full if the filters pass this share of it. More cuts a note under its bleed. */
static const float OPEN_SHARE = 0.4F;

static bool follow(BssHeldNote *note, const BssMeasures *m, const BssHabits *habits, float seconds)
{
    float x = 0;
    float y = 0;
    for (int b = FIRST_BAND; b < END_BAND; b++) {
        x += m->x.at[b];
        y += m->y.at[b];
    }
    note->now += fminf(seconds / NOW_SECONDS, 1) * (y - note->now);
    note->lately += fminf(seconds / LATELY_SECONDS, 1) * (y - note->lately);
    return x > IN_BANDS * bss_bands_total(&m->x) && y > PASSED * x &&
           y > AUDIBLE * bss_bands_total(&habits->peak) && note->now > STEADY * note->lately &&
           note->lately > STEADY * note->now;
}

void bss_keep_held_note(BssHeldNote *note, BssDecision *decision, const BssMeasures *m,
                        const BssHabits *habits, bool trusted, float seconds)
{
    bool held = follow(note, m, habits, seconds) && trusted;
    note->seconds = fminf(fmaxf(note->seconds + (held ? seconds : -2 * seconds), 0),
                          PROOF_SECONDS + HOLD_SECONDS);
    for (int v = 0; v < BSS_BAND_VECS && note->seconds > PROOF_SECONDS; v++) {
        BssVec passed = m->y.vec[v] / (m->x.vec[v] + BSS_LEAST_POWER);
        bss_decision_open(decision, v, vec_min(passed / OPEN_SHARE, vec_all(1)));
    }
}
