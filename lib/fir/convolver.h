/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A matrix of long FIR filters at the delay of one short block, with even work in every block. */
#pragma once

#include <stdbool.h>

#include "arena.h"
#include "filters.h"

typedef struct BssConvolver BssConvolver;
typedef struct BssFilterSet BssFilterSet;
typedef struct BssPartitioner BssPartitioner;

typedef struct {
    int inputs, outputs;
    int block;      /* whole vectors */
    int lead, tail; /* taps before time zero, which delay the output, and from it on */
    int fade;       /* least frames over which one set gives way to the next */
    float treble;   /* the top share of the band, in which the far taps may hold nothing */
} BssConvolverShape;

BssConvolver *bss_convolver_new(BssArena *arena, const BssConvolverShape *shape);

/* Room for filters in the form that the convolver runs. */
BssFilterSet *bss_filter_set_new(BssArena *arena, const BssConvolver *convolver);

/* Cuts filters into the convolver's partitions. It shares nothing with the convolver, so it may
 * work on another thread. */
BssPartitioner *bss_partitioner_new(BssArena *arena, const BssConvolver *convolver);

/* For an output that trails by `lead`, which is no more than the shape's. Taps before that, or past
 * the shape's tail, are dropped. */
void bss_filter_set_fill(BssFilterSet *set, BssPartitioner *partitioner, const BssFilters *filters,
                         int lead);
/* The same, but leaves the cutting to the convolver. That does it little by little if it starts
 * with this set, and else as it is given it. */
void bss_filter_set_take(BssFilterSet *set, const BssConvolver *convolver,
                         const BssFilters *filters, int lead);
/* Likewise with its own taps, unless it is for this `lead` already. Not while it is being run. */
void bss_filter_set_hasten(BssFilterSet *set, const BssConvolver *convolver, int lead);
const BssFilters *bss_filter_set_taps(const BssFilterSet *set);

/* Fades to `set`, or takes it at once before the first block. Not while fading. */
void bss_convolver_use(BssConvolver *convolver, BssFilterSet *set);
bool bss_convolver_fading(const BssConvolver *convolver);

/* Filters one block. */
void bss_convolver_run(BssConvolver *convolver, const float *const *inputs, float *const *outputs);

/* Clears the history and ends a fade. */
void bss_convolver_restart(BssConvolver *convolver);
