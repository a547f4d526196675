/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the FIR core asks of a learner. After `open`, calls come one at a time on the learner's
 * thread, with denormals flushed to zero, and must not allocate. */
#pragma once

#include "core.h"

/* The sizes that the core and its learner agree on, in frames. */
typedef struct {
    const BssSettings *settings; /* but not its `controls`: those come with each chunk */
    int chunk;                   /* about a quarter of a second */
    int lead;                    /* most taps before time zero that the latency allows */
    int ahead;                   /* learn-ahead */
    BssArena *arena;
    const atomic_bool *cancelled; /* long work polls this, and returns without posting */
} BssFirPlan;

/* Positions count frames from the start of the stream. */
typedef struct {
    const float *const *inputs;
    int frames; /* plan.chunk, or fewer (even 0) if `last` */
    int64_t position;
    bool follows; /* on from the chunk before, with nothing lost between */
    bool last;    /* of its stream */
    int missing;  /* how many of the frames are zeros that stand for a gap */
    BssControls controls;
} BssChunk;

typedef struct BssOutbox BssOutbox;

/* Copies `filters`, to be faded in at output position `start`, or as soon after it as can be.
 * Output up to chunk.position + plan.chunk - plan.ahead may be gone when a chunk arrives. `start`
 * never decreases within a stream. Waits while earlier filters are still queued. */
void bss_outbox_post(BssOutbox *outbox, const BssFilters *filters, int64_t start, bool converged);

typedef struct BssLearner BssLearner;

typedef struct {
    /* Chunks that arrive while `adapt` is false are left out. */
    void (*learn)(BssLearner *learner, const BssChunk *chunk, BssOutbox *outbox);
    void (*forget)(BssLearner *learner);
    /* Go on from saved filters, whose `lead` and `length` are within this learner's. */
    void (*seed)(BssLearner *learner, const BssFilters *filters);
} BssLearnerOps;

/* The first member of each learner's own struct. */
struct BssLearner {
    const BssLearnerOps *ops;
    int lead; /* posted filters have at most so many taps before time zero; <= plan.lead */
    int tail; /* and at most so many from time zero on */
};

/* NULL if memory ran out. `plan` outlives the learner. */
typedef BssLearner *BssLearnerOpen(const BssFirPlan *plan);
