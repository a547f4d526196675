/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "learner_thread.h"

#include <pthread.h>

#include "debug.h"
#include "dsp/samples.h"
#include "dsp/thread.h"
#include "dsp/wait.h"

struct BssLearnerThread {
    BssFilterSink sink;
    BssLearner *learner;
    BssFilterQueue *queue;
    const BssSampleKernels *kernels;
    pthread_t id;
    sem_t work, progress;
    atomic_bool closing;

    int channels, backlog;
    BssLesson *lessons; /* a ring */
    float **planes;     /* [lesson][channel] */
    /* Counts of lessons. */
    _Atomic int64_t sent, finished, abandoned;

    bool diverged; /* the learner gave filters that are no numbers, and must start again */
};

static const BssLesson *current(const BssLearnerThread *thread)
{
    return &thread->lessons[thread->finished % thread->backlog];
}

static void post(BssFilterSink *sink, const BssFilters *filters, int64_t start, BssFilterFit fit)
{
    BssLearnerThread *thread = (BssLearnerThread *)sink;
    const BssLesson *lesson = current(thread);
    if (thread->learner->abandoned)
        return;
    if (filters) {
        BSS_ASSERT(filters->lead <= thread->learner->lead &&
                   filters->length - filters->lead <= thread->learner->tail);
        int taps = filters->outputs * filters->inputs * filters->length;
        thread->diverged |= !(thread->kernels->peak(filters->taps, taps) <= BSS_LARGEST_TAP);
    }
    if (thread->diverged)
        return;
    BssQueuedFilters entry = {.start = start > lesson->due ? start : lesson->due,
                              .generation = lesson->generation,
                              .fit = fit};
    bss_filter_queue_push(thread->queue, entry, filters);
    sem_post(&thread->progress);
}

static void *serve(void *argument)
{
    BssLearnerThread *thread = argument;
    BssLearner *learner = thread->learner;
    unsigned generation = 0;
    bss_float_mode_enter();
    for (;;) {
        bss_semaphore_wait(&thread->work);
        /* Lowered only here, between lessons; and first, so that no raising is lost. */
        learner->abandoned = false;
        if (thread->closing)
            return NULL;
        if (thread->finished < thread->abandoned)
            learner->abandoned = true;
        const BssLesson *lesson = current(thread);
        if (lesson->generation != generation || thread->diverged)
            learner->ops->forget(learner);
        generation = lesson->generation;
        thread->diverged = false;
        learner->ops->learn(learner, &lesson->chunk, &thread->sink);
        thread->finished++;
        sem_post(&thread->progress);
    }
}

static void stop(void *argument)
{
    BssLearnerThread *thread = argument;
    thread->closing = true;
    bss_learner_thread_abandon(thread);
    bss_filter_queue_close(thread->queue);
    sem_post(&thread->work);
    pthread_join(thread->id, NULL);
}

BssLearnerThread *bss_learner_thread_new(BssArena *arena, BssLearner *learner, int channels,
                                         int backlog, BssFilterQueue *queue)
{
    BssLearnerThread *thread = BSS_NEW(arena, BssLearnerThread, 1);
    BssLesson *lessons = BSS_NEW(arena, BssLesson, backlog);
    float **planes = bss_arena_planes(arena, backlog * channels, learner->chunk);
    if (arena->failed)
        return NULL;
    *thread = (BssLearnerThread){.sink = {post},
                                 .learner = learner,
                                 .queue = queue,
                                 .kernels = BSS_BEST(bss_sample_kernels),
                                 .channels = channels,
                                 .backlog = backlog,
                                 .lessons = lessons,
                                 .planes = planes};
    sem_init(&thread->work, 0, 0);
    sem_init(&thread->progress, 0, 0);
    bool started = bss_thread_start(&thread->id, serve, thread);
    return bss_arena_own(arena, started ? thread : NULL, stop);
}

float *const *bss_learner_thread_room(const BssLearnerThread *thread)
{
    if (thread->sent - thread->finished == thread->backlog)
        return NULL;
    return thread->planes + thread->sent % thread->backlog * thread->channels;
}

void bss_learner_thread_send(BssLearnerThread *thread, const BssLesson *lesson)
{
    BssLesson *place = &thread->lessons[thread->sent % thread->backlog];
    BSS_ASSERT(bss_learner_thread_room(thread));
    *place = *lesson;
    place->chunk.inputs = (const float *const *)bss_learner_thread_room(thread);
    thread->sent++;
    sem_post(&thread->work);
}

bool bss_learner_thread_owes(const BssLearnerThread *thread, int64_t position)
{
    int64_t finished = thread->finished;
    return finished < thread->sent && thread->lessons[finished % thread->backlog].due <= position;
}

void bss_learner_thread_wait(BssLearnerThread *thread)
{
    bss_semaphore_wait(&thread->progress);
}

void bss_learner_thread_abandon(BssLearnerThread *thread)
{
    thread->abandoned = thread->sent;
    thread->learner->abandoned = true;
    sem_post(&thread->progress);
}
