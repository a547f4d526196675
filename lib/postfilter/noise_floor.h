/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The power of a signal's steady noise in each band, from its least of late (after Martin 2001). */
#pragma once

#include "bands.h"

#define BSS_FLOOR_SPANS 8

/* Starts zeroed. */
typedef struct {
    BssPerBand power; /* the estimate */
    BssPerBand smoothed;
    BssPerBand spans[BSS_FLOOR_SPANS]; /* the least in each of the last spans, newest first */
    BssPerBand older;                  /* the least in all but the newest */
    BssPerBand former;                 /* the least of a moment ago, or from before it sank */
    float guess;                       /* once restored: the share of that which holds */
    float guessing;                    /* seconds yet to check it */
    float unbroken, in_span;           /* seconds of sound */
    bool known;
    bool sunk;     /* as by a mute, so it will be too low when that ends */
    bool restored; /* in this step */
} BssNoiseFloor;

/* Takes the powers of a step of so many seconds. */
void bss_noise_floor_follow(BssNoiseFloor *floor, const BssPerBand *power, const BssBands *bands,
                            float seconds);

/* Takes a floor that has sunk back to where it was. If that is too high, the quietest bands show
 * it. */
void bss_noise_floor_restore(BssNoiseFloor *floor);

/* Once in each step, after any restoring. A floor has sunk if it falls far and another microphone's
 * does not, until there is sound again. */
void bss_noise_floor_compare(BssNoiseFloor *floor, const BssNoiseFloor *other);

/* Whether the signal is down at its floor now, as in a pause. */
bool bss_noise_floor_reached(const BssNoiseFloor *floor, const BssBands *bands);
