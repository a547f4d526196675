/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the demixer asks of a separating core.
 *
 * Each frame reaches a core twice: `hear` as it is written, and `filter` at least `ahead` frames
 * later, or after `end`. Samples are finite, and denormals are flushed to zero. */
#pragma once

#include <stdatomic.h>

#include "arena.h"
#include "bssdemix.h"
#include "filters.h"
#include "tracks.h"

/* Most frames by which `hear` runs further ahead of `filter` than `ahead` and a block. */
#define BSS_SLACK 4096

/* Most frames that are filtered at a time, unless the core's block is longer. */
#define BSS_PIECE 1024

/* The steps in which a core may give up look-ahead. The first is none. */
#define BSS_HASTES 4

typedef struct BssCore BssCore;

typedef struct {
    /* May be NULL. `inputs` is NULL for a core with a `history`, which fetches them itself. */
    void (*hear)(BssCore *core, const float *const *inputs, int frames);
    /* Nothing more will be heard in this stream. May be NULL. */
    void (*end)(BssCore *core);
    /* `frames` is a multiple of `block`. Zeros follow the end. */
    void (*filter)(BssCore *core, const float *const *inputs, float *const *outputs, int frames);
    /* A new stream starts: clear the signal history and keep what was learned. */
    void (*restart)(BssCore *core);
    void (*forget)(BssCore *core);
    /* From any thread, after `cancelled` is raised: wake whatever waits. May be NULL. */
    void (*wake)(BssCore *core);
    /* The filters in use; the core keeps the taps. */
    BssFilters (*filters)(BssCore *core);
    /* Rate, inputs and outputs are already checked. */
    bool (*load)(BssCore *core, const BssFilters *filters, BssError *error);
    /* Takes `spare[haste]` off the lag that it opened with. With `relearn` it forgets its filters,
     * unless they are frozen. Only after a restart, unless it changes nothing. May be NULL. */
    void (*hasten)(BssCore *core, int haste, bool relearn);
} BssCoreOps;

/* The first member of each core's own struct. */
struct BssCore {
    const BssCoreOps *ops;
    int block;   /* frames; 1 = any count */
    int lag;     /* frames by which the output of `filter` trails its input */
    int ahead;   /* of the setup's, what is left after any that went into `lag` */
    int history; /* frames before those being filtered that it may yet fetch from the input */
    int longest; /* taps that each of its filters may have; only the FIR core says */
    int spare[BSS_HASTES];     /* frames, rising; all 0 if it can spare none */
    int tight_spare;           /* what a tight core in its place would spare */
    int mic[BSS_MAX_CHANNELS]; /* the input whose level and tone each output has */
    /* NULL, or for each output and each frame of the last `filter`, the chance that its source
     * sounds; below 0 where the core does not know. */
    float **activity;
    /* Frames, from the next to be filtered on, that are there only to be learned from. The caller
     * sets this, and drops their output. */
    int64_t priming;
    bool lost; /* a gap starts in the next block to be filtered; the caller sets this */
    /* A greater haste that is to come, and the frames until it may start to prepare for that. The
     * caller sets these. */
    int next_haste;
    int64_t until_preparing;
    bool converged;
    float boosts_db[BSS_MAX_FIR_CHANNELS]; /* of its inputs, for training: see fir/fit.h */
    bool missed_audio;                     /* set by the core, cleared by whoever reports it */
};

/* What a core is opened with. All of it outlives the core. */
typedef struct {
    const BssSettings *settings; /* checked; `sources` and `threads` resolved; `controls` change */
    int ahead;                   /* frames */
    BssArena *arena;
    const atomic_bool *cancelled; /* long work polls this */
    const BssTracks *input;       /* the first frame heard after a restart is at its origin */
    bool hastens;                 /* it may be asked to */
    /* NULL, or the core that it stands in for. It is then tight: it has the least lag and block
     * that work, and any haste spares the rest of that one's. */
    const BssCore *usual;
} BssCoreSetup;

/* The input that an output passes on before anything is learned: spread evenly over spare ones. */
static inline int bss_first_mic(const BssSettings *settings, int output)
{
    return settings->sources > 1 ? output * (settings->channels - 1) / (settings->sources - 1) : 0;
}

/* NULL if memory ran out. */
typedef BssCore *BssCoreOpen(const BssCoreSetup *setup);

BssCoreOpen bss_fir_open, bss_easi_open;

/* A core with no channels, and the timing of `model` if that is given. */
BssCore *bss_idle_open(const BssCoreSetup *setup, const BssCore *model);
