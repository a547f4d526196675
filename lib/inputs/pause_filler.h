/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tracks as they would be if their recorders had run on through each pause, and heard silence. They
 * can then be placed as any others, on a timeline that lacks nothing of any of them. */
#pragma once

#include "timing.h"

enum { BSS_MOST_PAUSES = 64 };

typedef struct {
    uint64_t channels;        /* a bit for each of that recorder's */
    int64_t position, frames; /* in those tracks, as the pauses before this one have left them */
} BssRecorderPause;

typedef struct {
    BssSignals own;
    BssTrack tracks[BSS_MAX_CHANNELS]; /* as filled */
    BssRecorderPause pauses[BSS_MOST_PAUSES];
    int count;
} BssPauseFiller;

BssSignals bss_filler_signals(BssPauseFiller *filler);

/* `position`, or the nearer end of a pause of that track if that is within `reach` frames. */
int64_t bss_filler_join(const BssPauseFiller *filler, int channel, int64_t position, int reach);

/* There must be room for it. */
void bss_filler_add(BssPauseFiller *filler, BssRecorderPause pause);
void bss_filler_undo(BssPauseFiller *filler);

/* Turns the place of a filled track into that of the track itself, with a slip at each pause. */
void bss_filler_restore(const BssPauseFiller *filler, BssArena *arena, int channel,
                        BssPlace *place);
