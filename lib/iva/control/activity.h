/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Who sounds in the remembered frames, and how much is known of each source. */
#pragma once

#include "frame_store.h"

/* Labels the frames from place `first` on, as `demixing` separates them. */
void bss_activity_label(BssFrameStore *store, const BssBins *demixing, int first);

/* The labels follow their sources to other rows. */
void bss_activity_reorder(BssFrameStore *store, const BssPermutation *permutation);

/* The evidence from which on a source is known. */
enum { BSS_KNOWN = BSS_HOPS(KNOWN_MS) };

/* For each row, how many hops' worth of its source there are. */
typedef struct {
    float hops[BSS_MOST_ROWS];
} BssEvidence;

BssEvidence bss_activity_evidence(const BssFrameStore *store, int first, int end);

/* Whether the source of every output has so much evidence. */
bool bss_activity_all_heard(const BssEvidence *evidence, const BssAssignment *assignment, int hops);

/* The less evidence, the more weight: eq. 3. */
BssPrior bss_activity_prior(const BssEvidence *evidence, const BssAssignment *assignment);

/* The same, but not loose. */
BssPrior bss_activity_tightened(const BssPrior *prior, int rows);
