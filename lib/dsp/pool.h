/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Spreads independent items over threads. Results must not depend on who runs an item. */
#pragma once

#include "arena.h"

typedef struct BssPool BssPool;

/* `worker` is below the pool's thread count, and picks scratch space. */
typedef void BssJob(void *context, int item, int worker);

/* The caller counts as one of `threads`. The arena stops the others. */
BssPool *bss_pool_new(BssArena *arena, int threads);

/* Returns when every item is done. */
void bss_pool_run(BssPool *pool, BssJob *job, void *context, int items);
