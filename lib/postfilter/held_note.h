/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells a note that is held in a track from bleed, which the filters would have cancelled. */
#pragma once

#include "network.h"

/* One track's. Starts zeroed. */
typedef struct {
    float now, lately; /* the power of Y in the bands of a note, smoothed over less and more time */
    float seconds;     /* for which it has been one */
} BssHeldNote;

/* Once in each step. Opens the track for such a note, if the filters are `trusted` to cancel its
 * rival. */
void bss_keep_held_note(BssHeldNote *note, BssDecision *decision, const BssMeasures *measures,
                        const BssHabits *habits, bool trusted, float seconds);
