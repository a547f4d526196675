/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Notices, step by step, that a track's microphone is gated, turned down or unmuted. `rival` is the
 * loudest other track's. */
#pragma once

#include "features.h"

/* One track's. Starts zeroed. */
typedef struct {
    float x, y;       /* powers in all bands, smoothed */
    float noise;      /* of the microphone, in all bands */
    float least_lead; /* bels: the habit's, lagging */
    float fall;       /* bels under that, of late */
    float stale;      /* seconds for which the filters have seemed so */
    float shuts;      /* how often the microphone fell silent, dying away */
    bool shut;
    float muter; /* seconds for which its last unmuting is yet remembered */
    float deaf;  /* seconds for which it gave only its noise, and should have heard much */
} BssMishapDetector;

/* First in each step, for every track. `loudest` is the greatest power of any microphone. */
void bss_mishap_follow(BssMishapDetector *detector, const BssMeasures *measures,
                       const BssHabits *habits, float loudest, float seconds);

bool bss_mishap_gated(const BssMishapDetector *detector);

/* Whether the filters give far less than the microphone hears. */
bool bss_mishap_cancelling(const BssMishapDetector *detector);

/* Once in each step. True while the filters are proven to expect a greater gain, which only a
 * `known` talker in the rival's track can show. */
bool bss_mishap_turned_down(BssMishapDetector *detector, const BssMeasures *measures,
                            const BssHabits *habits, const BssMishapDetector *rival, bool known,
                            float seconds);

/* Once in each step. True as the microphone comes back from a mute that left noise. */
bool bss_mishap_unmuted(BssMishapDetector *detector, const BssMishapDetector *rival, float seconds);
