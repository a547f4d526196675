/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells a voice from steady sound, such as room tone, hum or a fan, by how a track's level moves.
 * The post-filter only tells whose a sound is. */
#pragma once

#include <stdbool.h>

#include "dsp/samples.h"

/* In windows of 50 ms. What stays level for so long is noise. Fewer take a held vowel for noise,
 * and more are slow to pass over a fan that starts. */
enum { BSS_VOICE_WINDOWS = 50 };
enum { BSS_VOICE_LONGEST_LAG = 192 }; /* frames */

typedef struct {
    const BssSampleKernels *kernels;
    int lag;
    float last[BSS_VOICE_LONGEST_LAG]; /* the frames of that lag */
    double energy;                     /* of this window so far, with the bass turned down */

    /* The last windows that were not digital silence, the latest first. */
    double past[BSS_VOICE_WINDOWS];
    bool unproven[BSS_VOICE_WINDOWS]; /* taken for talk, and the level has not fallen since */
    int known;
    double floor, lasting_floor; /* of those windows, and of a longer past */
    int moving, fading;          /* windows for which it yet counts as above each */
    bool fallen;                 /* from its first sound */
    bool stirred;                /* the level has leapt or dropped */
    double noise; /* energy of a window in the last steady pause, or 0 before there is one */
} BssVoice;

BssVoice bss_voice_new(int window);

/* Takes frames of the window. */
void bss_voice_add(BssVoice *voice, const float *samples, int count);

/* Whether this window so far, or one just before, stands above the track's noise. */
bool bss_voice_stands_out(const BssVoice *voice);

/* `spoke` says that the window was taken for talk. Returns how many such windows have now proved to
 * be, as the level has fallen from them: that of a fade-in or a new noise never does. */
int bss_voice_end_window(BssVoice *voice, bool spoke);
