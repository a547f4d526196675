/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the moment at which a recorder was paused, to about a tenth of a second. */
#pragma once

#include "coarse.h"

/* In coarse samples of the track that was paused. */
typedef struct {
    BssCoarse *coarse;
    int channel, channels;
    /* Where each track has its sound on one side of the pause, */
    BssSpan placed[BSS_MAX_FIR_CHANNELS];
    /* and how much later those that ran on have it in a window on the other side. */
    double shift, window; /* the latter is its middle */
} BssPauseSides;

/* The arena fails if memory runs out. */
double bss_pause_place(BssArena *arena, const BssPauseSides *sides);
