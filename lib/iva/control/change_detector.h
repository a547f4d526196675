/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells a talker who has moved from one who sways, by how their leakage runs over time. */
#pragma once

#include "activity.h"
#include "leakage.h"

enum { BSS_USUAL_LAG = BSS_CHUNKS(USUAL_LAG_MS) };

/* The misfit that a source shows as a rule, and the latest ones, which have not yet entered it. */
typedef struct {
    float usual, lately[BSS_USUAL_LAG];
    int suspicions; /* its chunks that looked like a move, less those since that did not */
} BssBaseline;

typedef struct {
    int rows;
    BssBaseline baselines[BSS_MOST_ROWS];
    int overshoots; /* the same count, of chunks that looked like a new gain */
} BssChangeDetector;

BssChangeDetector bss_change_detector_new(int rows);

/* Call once a chunk. Whether the worst row has stood clear of its baseline for long enough.
 * `established` says that it was known well enough to have moved. The signs count before that too,
 * as a slip shows in one source after another. */
bool bss_change_detector_suspects(BssChangeDetector *detector, const BssLeakage *leakage,
                                  bool established);

/* Call once a chunk. Whether the matrices have for long enough taken far more of the worst row out
 * of a microphone than it hears, as after a change of gain. No head's move does that. */
bool bss_change_detector_sees_new_gain(BssChangeDetector *detector, const BssOutputView *view,
                                       const BssLeakage *leakage, bool established);

/* Call once a change has been followed. */
void bss_change_detector_settle(BssChangeDetector *detector);

/* Call for each chunk that showed neither. */
void bss_change_detector_accept(BssChangeDetector *detector, const BssLeakage *leakage);

void bss_change_detector_reorder(BssChangeDetector *detector, const BssPermutation *permutation);

/* The place at which a suspected row moved, or -1 if the older sound does not bear that out,
 * or if no other microphone hears it, as with a rustle. */
int bss_change_locate(const BssOutputView *view, int row);

/* Forgets the sound before place `move` that the row's source has more than a `harmless` share of.
 */
void bss_change_forget(BssFrameStore *store, int row, int move, float harmless);
