/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the FIR core asks of a learner. After opening, calls come one at a time on the learner's
 * thread, with denormals flushed to zero, and must not allocate. */
#pragma once

#include "core.h"
#include "fit.h"

/* Positions count frames since the demixer was made. */
typedef struct {
    const float *const *inputs;
    int frames; /* the learner's `chunk`, or fewer (even 0) if `last` */
    int64_t position;
    int64_t deadline; /* a later chunk can no longer change the output before this position */
    int64_t in_step;  /* before this position, the tracks drifted apart unfollowed */
    bool follows;     /* on from the chunk before, with nothing lost between */
    bool last;        /* of its stream */
    BssControls controls;
} BssChunk;

#define BSS_AT_ONCE INT64_MIN

/* Where a learner's filters go. */
typedef struct BssFilterSink {
    /* Copies `filters`, to be faded in at position `start` or as soon after it as can be. Waits
     * while earlier filters are still queued. With NULL, only the fit changes. */
    void (*post)(struct BssFilterSink *sink, const BssFilters *filters, int64_t start,
                 BssFilterFit fit);
} BssFilterSink;

typedef struct BssLearner BssLearner;

typedef struct {
    /* Chunks that arrive while `adapt` is false are left out. */
    void (*learn)(BssLearner *learner, const BssChunk *chunk, BssFilterSink *sink);
    void (*forget)(BssLearner *learner);
    /* Go on from saved filters, of any lead and length. Only before the first chunk. */
    void (*warm_start)(BssLearner *learner, const BssFilters *filters);
} BssLearnerOps;

/* The first member of each learner's own struct. Counts are in frames. */
struct BssLearner {
    const BssLearnerOps *ops;
    int chunk;    /* about a quarter of a second */
    int lead;     /* posted filters have at most so many taps before time zero */
    int tail;     /* and at most so many from time zero on */
    float treble; /* the top share of the band, in which they are short */
    /* Long work polls this. Once raised it stays so until `learn` returns, and nothing that is
     * posted meanwhile is used. */
    atomic_bool abandoned;
};

/* `lead` is the most that the latency allows. NULL if memory ran out. Of `setup`, a learner reads
 * neither the controls, which come with each chunk, nor `input` and `cancelled`. */
typedef BssLearner *BssLearnerOpen(const BssCoreSetup *setup, int lead);

BssLearnerOpen bss_iva_open, bss_mdp_open;
