/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* All that the learner keeps from one chunk to the next, and the four things that a scheduler can
 * do with it: observe, update or solve, follow a move, and make filters. This is the only caller of
 * the estimator. */
#pragma once

#include "change_detector.h"
#include "dependence.h"
#include "fir/learner.h"
#include "frame_selection.h"
#include "iva/estimate/output_assignment.h"
#include "pacer.h"
#include "warm_start.h"

typedef struct {
    const BssSettings *settings;
    BssGeometry geometry;
    BssIvaEstimator estimator;
    BssFrameStore store;
    BssSelector selector;
    BssChangeDetector detector;
    BssPacer pacer;
    BssWarmStart warm_start;

    BssEstimate estimate;
    bool estimated;   /* it is more than y = x */
    BssBins *earlier; /* its activity bands, before the last update or solve */
    float change;     /* from those, as a share of the outputs' power */

    BssEstimate matrix; /* the instantaneous rival */
    int matrix_failures, matrix_wait;
    BssDependence left; /* by it, when it last won */

    BssAssignment assignment;
    BssFirmness firmness; /* the scheduler's to set */
    BssBins *reference;   /* the activity bands, when the rows were last sure */
    bool has_reference;
    bool restless; /* the talkers were, at the last fit */

    BssEvidence evidence;
    BssPrior prior;
    double seconds; /* the end of the last chunk, for the trace */
} BssKnowledge;

typedef struct {
    BssReason reason;
    int move;       /* the place in the store where it shows first */
    bool new_gain;  /* it is a microphone's, and so concerns every source */
    bool reboosted; /* the store's `boosts_db` have changed */
} BssNews;

/* The store takes the memory of the settings and `ahead` frames more. `limits.hops` is set here. */
BssKnowledge bss_knowledge_new(BssArena *arena, const BssSettings *settings, int ahead,
                               BssLimits limits, const atomic_bool *abandoned);
void bss_knowledge_forget(BssKnowledge *knowledge, BssFirmness firmness);
void bss_knowledge_warm_start(BssKnowledge *knowledge, const BssFilters *filters);

/* Remembers the chunk, and says whether it calls for an update. */
BssNews bss_knowledge_observe(BssKnowledge *knowledge, const BssChunk *chunk);

/* Forgets what a move has made untrue. */
void bss_knowledge_follow_move(BssKnowledge *knowledge, BssNews news);

/* Brings the lowest `bands` of the estimate up to date. False if there is too little sound. */
bool bss_knowledge_update(BssKnowledge *knowledge, const BssEffort *effort, int bands);

/* Works all of the estimate out again, from the sound before place `end`. False as above. */
bool bss_knowledge_solve(BssKnowledge *knowledge, const BssEffort *effort, int end);

/* Filters from the estimate and the sound before place `end`. They last until the next call. */
BssFilters bss_knowledge_filters(BssKnowledge *knowledge, const BssEffort *effort, int end);

/* The warm start's filters, corrected. False while there is too little sound for their length. */
bool bss_knowledge_correct_warm_start(BssKnowledge *knowledge, const BssEffort *effort,
                                      BssFilters *filters);

/* Whether every output's source has been heard for long enough to be relied on. */
bool bss_knowledge_has_heard_all(const BssKnowledge *knowledge);

/* Whether the filters have stopped changing much. */
bool bss_knowledge_converged(const BssKnowledge *knowledge);

/* Of filters from the sound before place `end`. The scheduler adds the boosts. */
BssFilterFit bss_knowledge_fit(BssKnowledge *knowledge, int end);

/* What an update for this reason may cost. */
const BssEffort *bss_effort_for(BssReason reason);
