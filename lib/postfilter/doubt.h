/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Seven cases in which the network cannot be trusted to know whose a sound is.
 *
 * A talker has hardly been heard yet. Once it suspects a word of theirs, it may cut only what is
 * far louder in another track. With a long window, much the same holds for every talker.
 *
 * A sound is by far the loudest in this microphone, and not by its gain. It is no bleed then,
 * whatever the network or the filters make of it.
 *
 * Two people hold the same note. Each then has the other's harmonics, as bleed does, but the
 * filters let both through.
 *
 * All other microphones are silent. Nothing can then be told for bleed, so it comes through. If
 * they always were, its activity is unknown too, and so negative.
 *
 * A microphone is unmuted. What was known of its noise and its bleed is untrue, so for a moment the
 * filters act alone, and its noise is taken to be as before the mute.
 *
 * A microphone is turned down. Its talker is then louder elsewhere, and the filters, which still
 * expect the old gain, give far more than it hears. It comes through until they have caught up.
 *
 * Gates are on. The filters then cancel little, and noise floors and levels say nothing of the
 * gains.
 *
 * After either of the last two, every microphone comes through while its talker may be speaking. */
#pragma once

#include "held_note.h"
#include "mishap_detector.h"
#include "network.h"
#include "step.h"

/* One track's. Starts zeroed. */
typedef struct {
    BssMishapDetector mic;
    BssHeldNote note;
    float spoken, alone; /* seconds of its talker; in the second, overlap counts for less */
    float nearest;       /* see nearest.h */
    float lone;          /* seconds for which every other microphone has been silent */
    /* Seconds for which it is yet to come through: after a turn, and for a word. */
    float turned, word;
} BssDoubt;

/* Opens the tracks that are in doubt. Habits that a new gain has made untrue are dropped. */
void bss_doubt(BssDoubt *doubts, const BssStep *step, BssDecision *decisions);
