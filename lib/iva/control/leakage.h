/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How well demixing matrices keep each source out of the other outputs, in the recent frames:
 * eq. 8.
 */
#pragma once

#include "frame_store.h"

enum { BSS_RECENT = BSS_HOPS(RECENT_MS) };

/* The remembered frames, seen through these matrices. */
typedef struct {
    const BssFrameStore *store;
    const BssBins *demixing;
    const BssAssignment *assignment;
} BssOutputView;

typedef struct {
    bool judged[BSS_MOST_ROWS];  /* the source sounded in the recent frames */
    float misfit[BSS_MOST_ROWS]; /* 0 if the others are independent of it, 1 if they are copies */
    int worst;                   /* the row with the most */
} BssLeakage;

BssLeakage bss_leakage(const BssOutputView *view);

/* The mean misfit of the outputs' sources in the treble, at moments spread over the places before
 * `end`. */
float bss_leakage_mean(const BssOutputView *view, int end);

/* The place from which on a source has leaked as it does now. */
int bss_leakage_onset(const BssOutputView *view, int row);

/* How much of the source's leak before place `end` its recent leak explains, on the scale of a
 * misfit. It is positive where the matrices have always been a little off, and negative after a
 * move. */
float bss_leakage_agreement(const BssOutputView *view, int row, int end);

/* The greatest share of the source's recent bleed, by power, that an output still holds. Above 1,
 * the matrices take out far more than there is. It is 0 if no other microphone hears the source. */
float bss_leakage_uncancelled(const BssOutputView *view, int row);
