/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Follows the mains hum of one channel: the first harmonics of 50 or 60 Hz. It measures them in
 * windows, and foretells each window from those before, so it adds no delay. */
#pragma once

#include <complex.h>

#include "arena.h"
#include "samples.h"

#define BSS_HUM_LINES 16

typedef struct {
    float complex amplitude; /* against its multiple of the mains' phase */
    float complex last;      /* as measured in the last window */
    float complex shown;     /* at the end of what is foretold */
    float least;             /* power there of late, outside digital silence */
    int repeats;             /* windows in a row that were like the one before */
    int confirmed;           /* windows that agreed with `amplitude` */
} BssHumLine;

/* For each half of a harmonic. With no hum to follow, they stay as they are. */
typedef struct {
    double hertz;                            /* that they are tuned for */
    double complex turns[2 * BSS_HUM_LINES]; /* in a coarse sample */
    double scales[2 * BSS_HUM_LINES];
} BssHumProbes;

typedef struct {
    double hertz;
    double phase; /* radians, at the start of the window */
    float doubt;  /* its variance */
    BssHumLine lines[BSS_HUM_LINES];
    BssHumProbes probes;
} BssMains;

typedef struct {
    const BssSampleKernels *kernels;
    int rate;
    int step, length;     /* samples in a coarse one, and coarse ones in a window */
    int skipped, tapered; /* coarse ones of this window: left out, and then measured */
    int filled;           /* samples of this window */
    float *taper, *heard, *coarse, *foretold;
    bool audible; /* `foretold` holds something */
    BssMains mains[2];
} BssHum;

BssHum bss_hum_new(BssArena *arena, int rate);
void bss_hum_restart(BssHum *hum);

/* Takes samples in, and adds their hum to `steady`. Digital silence has none. */
void bss_hum_follow(BssHum *hum, const float *samples, float *steady, int count);
