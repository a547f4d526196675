/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Puts back the steady noise that goes out with the bleed, so that a track's noise does not pump.
 * It is fresh noise of the same colour: any part of the real sound would carry the other's words.
 */
#pragma once

#include <stdint.h>

#include "features.h"
#include "framing.h"

/* What the tracks share. */
typedef struct {
    const BssBands *bands;
    float step;    /* seconds */
    float *random; /* of unit power as pairs */
    uint32_t seed;
    float scale; /* of the power in a bin, to make up for the windows */
} BssRoomTone;

BssRoomTone bss_room_tone_new(BssArena *arena, const BssBands *bands, float step,
                              const BssFraming *framing, const float *analysis,
                              const float *synthesis);

/* Fresh random numbers, as many as a spectrum has floats. */
const float *bss_room_tone_draw(BssRoomTone *tone);

/* One track's. Starts zeroed. */
typedef struct {
    BssNoiseFloor filtered; /* the noise in Y */
    BssPerBand noise;       /* that is made up */
    float paused;           /* seconds */
    BssPerBand rested;      /* seconds for which each band has been at the noise */
    BssPerBand highest;     /* that the noise has been in that time */
    BssPerBand proven;      /* the noise at the last rest that was long enough */
    BssPerBand had, left;   /* smoothed powers, before the gains and after */
} BssTrackTone;

/* Takes one step, whose gains leave this power, and gives the amplitude for each bin of a band. */
void bss_room_tone_level(const BssRoomTone *tone, BssTrackTone *track, const BssMeasures *measures,
                         const BssHabits *habits, const BssPerBand *left, BssPerBand *amplitude);
