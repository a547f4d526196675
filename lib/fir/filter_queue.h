/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Filters on their way from the learner's thread to the convolver, each with the frame at which it
 * takes effect. The reading side takes no lock and never waits.
 *
 * There is room for two sets: the one in use, and one that is queued or still fading out. */
#pragma once

#include <stdint.h>

#include "convolver.h"
#include "fit.h"

typedef struct BssFilterQueue BssFilterQueue;

typedef struct {
    int64_t start;
    unsigned generation; /* how many resets came before the audio that it was learned from */
    BssFilterFit fit;
    BssFilterSet *set; /* given by the queue; NULL if no filters were pushed */
} BssQueuedFilters;

/* For sets that suit `convolver`. */
BssFilterQueue *bss_filter_queue_new(BssArena *arena, const BssConvolver *convolver, int lead);

/* The writer's call. It waits for room, unless the queue is closed. */
void bss_filter_queue_push(BssFilterQueue *queue, BssQueuedFilters entry,
                           const BssFilters *filters);

/* From any thread: every push returns at once, now and later. */
void bss_filter_queue_close(BssFilterQueue *queue);

/* The reader's calls. NULL if nothing is queued. */
const BssQueuedFilters *bss_filter_queue_peek(const BssFilterQueue *queue);
void bss_filter_queue_pop(BssFilterQueue *queue);

/* Sets are filled for this lead from now on; one that is under way may miss that. */
void bss_filter_queue_set_lead(BssFilterQueue *queue, int lead);

/* Says that no set but `in_use` is read any longer. After a pop, this makes room for a push. */
void bss_filter_queue_release(BssFilterQueue *queue, const BssFilterSet *in_use);

/* A set to start with. Only before the first push. */
BssFilterSet *bss_filter_queue_preload(BssFilterQueue *queue, const BssFilters *filters);
