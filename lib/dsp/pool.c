/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pool.h"

#include <stdatomic.h>

#include "isa.h"
#include "thread.h"

typedef struct {
    BssPool *pool;
    pthread_t thread;
    int number;
} Worker;

struct BssPool {
    pthread_mutex_t lock;
    pthread_cond_t started, finished;
    Worker *workers;
    int helpers, busy;
    unsigned round;
    bool closing;
    BssJob *job;
    void *context;
    int items;
    atomic_int next;
};

static void work(BssPool *pool, int worker)
{
    /* Runs of neighbours, so that two threads seldom write to one cache line. */
    int run = pool->items / (8 * (pool->helpers + 1)) + 1;
    for (int first; (first = atomic_fetch_add(&pool->next, run)) < pool->items;)
        for (int item = first; item < first + run && item < pool->items; item++)
            pool->job(pool->context, item, worker);
}

static void *serve(void *argument)
{
    Worker *worker = argument;
    BssPool *pool = worker->pool;
    bss_float_mode_enter();
    pthread_mutex_lock(&pool->lock);
    for (unsigned seen = 0;;) {
        while (pool->round == seen && !pool->closing)
            pthread_cond_wait(&pool->started, &pool->lock);
        if (pool->closing)
            break;
        seen = pool->round;
        if (pool->next >= pool->items) /* too late to help, and nobody waits for it */
            continue;
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);
        work(pool, worker->number);
        pthread_mutex_lock(&pool->lock);
        if (--pool->busy == 0)
            pthread_cond_signal(&pool->finished);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static void stop(void *argument)
{
    BssPool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->started);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->helpers; i++)
        pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->started);
    pthread_cond_destroy(&pool->finished);
    pthread_mutex_destroy(&pool->lock);
}

BssPool *bss_pool_new(BssArena *arena, int threads)
{
    BssPool *pool = BSS_NEW(arena, BssPool, 1);
    Worker *workers = BSS_NEW(arena, Worker, threads);
    if (!workers)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->started, NULL);
    pthread_cond_init(&pool->finished, NULL);
    pool->workers = workers;
    /* A thread that cannot start costs only time. */
    for (; pool->helpers < threads - 1; pool->helpers++) {
        Worker *worker = &workers[pool->helpers];
        *worker = (Worker){.pool = pool, .number = pool->helpers + 1};
        if (!bss_thread_start(&worker->thread, serve, worker))
            break;
    }
    return bss_arena_own(arena, pool, stop);
}

void bss_pool_run(BssPool *pool, BssJob *job, void *context, int items)
{
    pthread_mutex_lock(&pool->lock);
    pool->job = job;
    pool->context = context;
    pool->items = items;
    atomic_store(&pool->next, 0);
    pool->round++;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->started);

    work(pool, 0);

    pthread_mutex_lock(&pool->lock);
    while (pool->busy)
        pthread_cond_wait(&pool->finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
