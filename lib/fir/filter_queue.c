/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter_queue.h"

#include <stdatomic.h>

#include "debug.h"
#include "dsp/wait.h"

struct BssFilterQueue {
    BssPartitioner *partitioner;
    BssFilterSet *sets[2];
    int spare;          /* the set that the next push fills */
    sem_t room;         /* hands that set to the writer */
    atomic_bool queued; /* hands it back, with `entry` */
    BssQueuedFilters entry;
    atomic_int lead;
    atomic_bool closed;
    bool popped; /* the reader has yet to make room */
};

BssFilterQueue *bss_filter_queue_new(BssArena *arena, const BssConvolver *convolver, int lead)
{
    BssFilterQueue *queue = BSS_NEW(arena, BssFilterQueue, 1);
    if (!queue)
        return NULL;
    queue->lead = lead;
    queue->partitioner = bss_partitioner_new(arena, convolver);
    for (int s = 0; s < 2; s++)
        queue->sets[s] = bss_filter_set_new(arena, convolver);
    sem_init(&queue->room, 0, 1);
    return arena->failed ? NULL : queue;
}

void bss_filter_queue_push(BssFilterQueue *queue, BssQueuedFilters entry, const BssFilters *filters)
{
    bss_semaphore_wait(&queue->room);
    if (queue->closed) {
        sem_post(&queue->room);
        return;
    }
    BSS_ASSERT(!queue->queued);
    queue->entry = entry;
    queue->entry.set = filters ? queue->sets[queue->spare] : NULL;
    if (filters)
        bss_filter_set_fill(queue->entry.set, queue->partitioner, filters, queue->lead);
    queue->queued = true;
}

void bss_filter_queue_close(BssFilterQueue *queue)
{
    queue->closed = true;
    sem_post(&queue->room);
}

const BssQueuedFilters *bss_filter_queue_peek(const BssFilterQueue *queue)
{
    return queue->queued ? &queue->entry : NULL;
}

void bss_filter_queue_pop(BssFilterQueue *queue)
{
    BSS_ASSERT(queue->queued && !queue->popped);
    queue->queued = false;
    queue->popped = true;
}

void bss_filter_queue_set_lead(BssFilterQueue *queue, int lead)
{
    queue->lead = lead;
}

void bss_filter_queue_release(BssFilterQueue *queue, const BssFilterSet *in_use)
{
    if (!queue->popped)
        return;
    queue->popped = false;
    /* Whichever of the two is not in use. */
    queue->spare = in_use == queue->sets[0];
    sem_post(&queue->room);
}

BssFilterSet *bss_filter_queue_preload(BssFilterQueue *queue, const BssFilters *filters)
{
    bss_filter_set_fill(queue->sets[!queue->spare], queue->partitioner, filters, queue->lead);
    return queue->sets[!queue->spare];
}
