/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "adaptive_filter.h"

#include "chunker.h"
#include "debug.h"
#include "dsp/sizes.h"
#include "error.h"
#include "refit.h"

/* Chunks of audio that the learner's thread holds. A live learner that falls further behind than
 * these and the learn-ahead misses audio. */
enum { BACKLOG = 8, LIVE_BACKLOG = 40 };

struct BssAdaptiveFilter {
    const BssSettings *settings;
    const atomic_bool *cancelled;
    BssChunker chunker;
    BssLearner *learner;
    BssLearnerThread *thread;
    BssFilterQueue *queue;
    BssConvolver *convolver;
    int block, lead;
    int64_t position; /* of the next block, as the learner counts */
    BssFilterSet *identity, *in_use;
    BssFilterFit fit;
    bool forgetting; /* the identity is next, once a fade allows */
};

static void use(BssAdaptiveFilter *filter, BssFilterSet *set, BssFilterFit fit)
{
    bss_filter_set_hasten(set, filter->convolver, filter->lead);
    filter->in_use = set;
    filter->fit = fit;
    bss_convolver_use(filter->convolver, set);
}

static BssFilterSet *new_identity(BssArena *arena, const BssAdaptiveFilter *filter)
{
    const BssSettings *settings = filter->settings;
    float taps[BSS_MAX_FIR_CHANNELS * BSS_MAX_FIR_CHANNELS] = {0};
    int mic[BSS_MAX_FIR_CHANNELS];
    BssFilters identity = {settings->sources, settings->channels, 1, 0, taps, mic};
    for (int o = 0; o < identity.outputs; o++) {
        mic[o] = bss_first_mic(settings, o);
        *bss_filters_at(&identity, o, mic[o]) = 1;
    }
    BssFilterSet *set = bss_filter_set_new(arena, filter->convolver);
    if (!arena->failed)
        bss_filter_set_take(set, filter->convolver, &identity, filter->lead);
    return set;
}

BssAdaptiveFilter *bss_adaptive_filter_new(const BssCoreSetup *setup, BssLearner *learner,
                                           const BssConvolverShape *shape)
{
    const BssSettings *settings = setup->settings;
    BssArena *arena = setup->arena;
    BssAdaptiveFilter *filter = BSS_NEW(arena, BssAdaptiveFilter, 1);
    BssConvolver *convolver = bss_convolver_new(arena, shape);
    if (arena->failed)
        return NULL;
    filter->settings = settings;
    filter->cancelled = setup->cancelled;
    filter->chunker = bss_chunker_new(arena, setup->input, learner->chunk, setup->ahead);
    filter->learner = learner;
    filter->convolver = convolver;
    filter->block = shape->block;
    filter->lead = shape->lead;
    filter->identity = new_identity(arena, filter);
    filter->queue = bss_filter_queue_new(arena, convolver, shape->lead);
    /* A long fade holds up the learner's next filters, and the chunks behind them. */
    int backlog =
        (settings->live ? LIVE_BACKLOG : BACKLOG) + (shape->lead + shape->tail) / learner->chunk;
    filter->thread = bss_learner_thread_new(arena, learner, shape->inputs, backlog, filter->queue);
    if (arena->failed)
        return NULL;
    use(filter, filter->identity, (BssFilterFit){0});
    return filter;
}

/* Hands the convolver whatever is queued for `position`. False if something stands in the way of
 * any further filters there: a fade, or filters that start later. */
static bool read_queue(BssAdaptiveFilter *filter, int64_t position)
{
    while (!bss_convolver_fading(filter->convolver)) {
        bss_filter_queue_release(filter->queue, filter->in_use);
        if (filter->forgetting) {
            filter->forgetting = false;
            use(filter, filter->identity, (BssFilterFit){0});
            continue;
        }
        const BssQueuedFilters *next = bss_filter_queue_peek(filter->queue);
        if (!next)
            return true;
        if (next->generation == filter->chunker.generation) {
            if (next->start > position)
                return false;
            if (next->set)
                use(filter, next->set, next->fit);
            else
                filter->fit = next->fit;
        }
        bss_filter_queue_pop(filter->queue);
    }
    return false;
}

static void catch_up(BssAdaptiveFilter *filter, int64_t position, bool cancellable)
{
    for (;;) {
        bss_chunker_feed(&filter->chunker, filter->thread);
        /* Asked first: whatever the learner queued before it finished is then seen below. */
        bool owed = bss_learner_thread_owes(filter->thread, position) ||
                    bss_chunker_owes(&filter->chunker, position);
        if (!read_queue(filter, position) || !owed || filter->settings->live ||
            (cancellable && *filter->cancelled))
            return;
        bss_learner_thread_wait(filter->thread);
    }
}

const BssFilters *bss_adaptive_filter_run(BssAdaptiveFilter *filter, const float *const *inputs,
                                          float *const *outputs)
{
    catch_up(filter, filter->position, true);
    bss_convolver_run(filter->convolver, inputs, outputs);
    filter->position += filter->block;
    return bss_adaptive_filter_in_use(filter);
}

bool bss_adaptive_filter_hear(BssAdaptiveFilter *filter, int frames)
{
    bss_chunker_hear(&filter->chunker, frames, &filter->settings->controls);
    bss_chunker_feed(&filter->chunker, filter->thread);
    bool whole = !filter->chunker.missed;
    filter->chunker.missed = false;
    BSS_ASSERT(whole || filter->settings->live);
    return whole;
}

void bss_adaptive_filter_end(BssAdaptiveFilter *filter)
{
    bss_chunker_end(&filter->chunker, &filter->settings->controls);
    bss_chunker_feed(&filter->chunker, filter->thread);
}

void bss_adaptive_filter_restart(BssAdaptiveFilter *filter)
{
    if (*filter->cancelled) {
        bss_chunker_restart(&filter->chunker);
        bss_learner_thread_abandon(filter->thread);
    }
    bss_convolver_restart(filter->convolver);
    catch_up(filter, INT64_MAX, false);
    bss_chunker_restart(&filter->chunker);
    filter->position = filter->chunker.origin;
}

void bss_adaptive_filter_forget(BssAdaptiveFilter *filter)
{
    filter->chunker.generation++;
    filter->forgetting = true;
}

void bss_adaptive_filter_wake(BssAdaptiveFilter *filter)
{
    bss_learner_thread_abandon(filter->thread);
}

bool bss_adaptive_filter_load(BssAdaptiveFilter *filter, const BssFilters *saved, BssError *error)
{
    BssLearner *learner = filter->learner;
    BssArena arena = {0};
    BSS_ASSERT(filter->chunker.heard == 0);
    BssFilters fitted = bss_refit(&arena, saved, learner->lead, learner->tail);
    bool done = !arena.failed;
    if (done) {
        use(filter, bss_filter_queue_preload(filter->queue, &fitted),
            (BssFilterFit){.converged = true});
        /* A reset before this must not undo it. */
        filter->chunker.generation = 0;
        filter->forgetting = false;
        learner->ops->forget(learner);
        learner->ops->warm_start(learner, saved);
    }
    bss_arena_clear(&arena);
    return done || bss_fail(error, BSS_ERROR_MEMORY, "not enough memory to fit the saved filters");
}

void bss_adaptive_filter_hasten(BssAdaptiveFilter *filter, int lead)
{
    filter->lead = lead;
    bss_filter_queue_set_lead(filter->queue, lead);
    use(filter, filter->in_use, filter->fit);
}

void bss_adaptive_filter_note_in_step(BssAdaptiveFilter *filter)
{
    filter->chunker.in_step = filter->chunker.heard;
}

const BssFilters *bss_adaptive_filter_in_use(const BssAdaptiveFilter *filter)
{
    return bss_filter_set_taps(filter->in_use);
}

bool bss_adaptive_filter_has_learned(const BssAdaptiveFilter *filter)
{
    return filter->in_use != filter->identity;
}

const BssFilterFit *bss_adaptive_filter_fit(const BssAdaptiveFilter *filter)
{
    return &filter->fit;
}
