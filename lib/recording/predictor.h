/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes up what a microphone would have heard while its track does not run, from those that do.
 * Without it each talker would seem to come from a second place, which a demixer with fewer outputs
 * than microphones has no room for. */
#pragma once

#include "coverage.h"

typedef struct BssPredictor BssPredictor;

/* Learns from where all tracks run. NULL if that is everywhere or too little, or if the arena
 * fails. */
BssPredictor *bss_predictor_new(BssArena *arena, const BssCoverage *coverage);

/* Fills the gaps of the faithful tracks in `planes`, which bss_coverage_read() gave from `time` on.
 */
void bss_predictor_fill(BssPredictor *predictor, int64_t time, float *const *planes, int count);

/* A bit for each missing track of which the `running` ones tell most, as those of an array do. */
uint64_t bss_predictor_faithful(BssPredictor *predictor, uint64_t running);
