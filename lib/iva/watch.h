/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Looks at remembered frames through the base: who sounds in them, and whether someone has moved.
 */
#pragma once

#include "base.h"

/* Sets the `shares` of the slots from place `first` on. */
void bss_watch_label(const BssBase *base, int first);

/* For each row, how many frames' worth of its source are remembered. */
void bss_watch_evidence(const BssMemory *memory, int first, int end, float *evidence);

#define BSS_RECENT 16 /* frames: about a second */

/* How well the base keeps one source out of the other outputs, in the recent frames. */
typedef struct {
    bool judged;  /* the source sounded in them */
    float misfit; /* 0 if the others are independent of it, 1 if they are filtered copies */
    int place;    /* in the memory, where it began to leak */
} BssFit;

/* `demixing` is the base's own, or stands in for it. */
void bss_watch_fit(const BssBase *base, const BssBins *demixing, BssFit *fits);
