/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "scheduler.h"

#include "dsp/sizes.h"

static void learn(BssLearner *learner, const BssChunk *chunk, BssFilterSink *sink)
{
    BssKnowledge *k = &((BssScheduler *)learner)->knowledge;
    BssNews news = bss_knowledge_observe(k, chunk);
    const BssEffort *effort = bss_effort_for(news.reason);
    if (news.reason == BSS_MOVE)
        bss_knowledge_follow_move(k, news);
    if (news.reason == BSS_NO_REASON || !bss_knowledge_update(k, effort, k->geometry.bands))
        return;
    if (k->pacer.age > BSS_HOPS(SETTLING_MS))
        k->firmness = BSS_ORDER_SETTLED;
    if (bss_knowledge_has_heard_all(k))
        k->warm_start.held = false;

    BssFilters filters;
    BssFilterFit fit = bss_knowledge_fit(k, k->store.count);
    fit.converged = true;
    bss_copy(fit.boosts_db, k->store.boosts_db, k->geometry.mics);
    if (!k->warm_start.held) {
        filters = bss_knowledge_filters(k, effort, k->store.count);
        /* After any other update, a thorough one has yet to change them. */
        fit.converged = news.reason == BSS_MORE_SOUND && bss_knowledge_converged(k);
        sink->post(sink, &filters, BSS_AT_ONCE, fit);
    } else if (news.reason == BSS_MORE_SOUND &&
               bss_knowledge_correct_warm_start(k, effort, &filters)) {
        sink->post(sink, &filters, BSS_AT_ONCE, fit);
    } else if (news.reboosted) {
        sink->post(sink, NULL, BSS_AT_ONCE, fit);
    }
}

static void forget(BssLearner *learner)
{
    bss_knowledge_forget(&((BssScheduler *)learner)->knowledge, BSS_ORDER_HEARD);
}

BssScheduler *bss_live_scheduler_new(BssArena *arena)
{
    static const BssLearnerOps ops = {learn, forget, bss_scheduler_warm_start};
    BssScheduler *scheduler = BSS_NEW(arena, BssScheduler, 1);
    if (scheduler)
        scheduler->learner.ops = &ops;
    return scheduler;
}
