/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the FIR core asks of a learner. After opening, calls come one at a time on the learner's
 * thread, with denormals flushed to zero, and must not allocate. */
#pragma once

#include "core.h"

/* Positions count frames since the demixer was made. */
typedef struct {
    const float *const *inputs;
    int frames; /* the learner's `chunk`, or fewer (even 0) if `last` */
    int64_t position;
    int64_t deadline; /* a later chunk can no longer change the output before this position */
    bool follows;     /* on from the chunk before, with nothing lost between */
    bool last;        /* of its stream */
    BssControls controls;
} BssChunk;

typedef struct BssCourier BssCourier;

/* Copies `filters`, to be faded in at position `start` or as soon after it as can be. Waits while
 * earlier filters are still queued. */
void bss_courier_post(BssCourier *courier, const BssFilters *filters, int64_t start,
                      bool converged);

typedef struct BssLearner BssLearner;

typedef struct {
    /* Chunks that arrive while `adapt` is false are left out. */
    void (*learn)(BssLearner *learner, const BssChunk *chunk, BssCourier *courier);
    void (*forget)(BssLearner *learner);
    /* Go on from saved filters, of any lead and length. */
    void (*seed)(BssLearner *learner, const BssFilters *filters);
} BssLearnerOps;

/* The first member of each learner's own struct. Counts are in frames. */
struct BssLearner {
    const BssLearnerOps *ops;
    int chunk; /* about a quarter of a second */
    int lead;  /* posted filters have at most so many taps before time zero */
    int tail;  /* and at most so many from time zero on */
};

/* `lead` is the most that the latency allows. NULL if memory ran out. The learner reads controls
 * from its chunks, never from `setup`. */
typedef BssLearner *BssLearnerOpen(const BssCoreSetup *setup, int lead);

BssLearnerOpen bss_iva_open, bss_mdp_open;
