/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "scheduler.h"

#include "debug.h"
#include "leads.h"

typedef struct {
    BssScheduler scheduler;
    int ahead;
    bool unsolved;   /* there was an update since the last solve */
    int64_t decided; /* filters are posted for the output before this position */
} Recording;

/* Posts the best filters, from the sound before place `end`, for the stretch of output from
 * `decided` up to position `until`. */
static void decide(Recording *r, BssFilterSink *sink, int end, int64_t until)
{
    BssKnowledge *k = &r->scheduler.knowledge;
    const atomic_bool *abandoned = &r->scheduler.learner.abandoned;
    if (r->unsolved && !*abandoned && bss_knowledge_solve(k, &RECORDING_EFFORT, end)) {
        BssFilters filters = bss_knowledge_filters(k, &RECORDING_EFFORT, end);
        bss_trace(k->seconds, "iva: they are for the output from %.3f s on",
                  (double)r->decided / k->settings->rate);
        BssFilterFit fit = bss_knowledge_fit(k, end);
        bss_leads_boosts(&k->store, end, fit.boosts_db);
        sink->post(sink, &filters, r->decided, fit);
        r->unsolved = *abandoned;
        k->firmness = r->unsolved ? k->firmness : BSS_ORDER_SETTLED;
    }
    r->decided = until > r->decided ? until : r->decided;
}

/* The stretch before a change gets its filters from the sound before it, while that is still
 * remembered. */
static void end_stretch(Recording *r, BssFilterSink *sink, int place)
{
    BssKnowledge *k = &r->scheduler.knowledge;
    /* The filters work on a frame when the input is `lead` frames past it. */
    int64_t position = bss_frame_store_at(&k->store, place)->position -
                       (1 + BSS_HOPS(MOVE_FADE_MS)) * k->geometry.hop + r->scheduler.learner.lead;
    if (position > r->decided)
        decide(r, sink, place, position);
}

static void learn(BssLearner *learner, const BssChunk *chunk, BssFilterSink *sink)
{
    Recording *r = (Recording *)learner;
    BssKnowledge *k = &r->scheduler.knowledge;
    if (!chunk->follows && r->decided < chunk->position)
        r->decided = chunk->position;
    unsigned absent = k->store.mutes.absent;
    BssNews news = bss_knowledge_observe(k, chunk);
    int mute = bss_mute_detector_start(&k->store.mutes, &k->store, ~absent);
    if (mute >= 0)
        end_stretch(r, sink, mute);
    if (news.reason == BSS_MOVE) {
        end_stretch(r, sink, news.move);
        bss_knowledge_follow_move(k, news);
    }
    if (news.reason != BSS_NO_REASON &&
        bss_knowledge_update(k, bss_effort_for(news.reason), BSS_BANDS(FOLLOWED_HZ))) {
        r->unsolved = true;
        k->warm_start.held = false; /* a solve hears everyone whom its stretch holds */
    }
    if (chunk->last || chunk->deadline > r->decided)
        decide(r, sink, k->store.count,
               chunk->position + chunk->frames - (chunk->last ? 0 : r->ahead / STRETCH_PARTS));
}

static void forget(BssLearner *learner)
{
    Recording *r = (Recording *)learner;
    bss_knowledge_forget(&r->scheduler.knowledge, BSS_ORDER_UNHEARD);
    r->unsolved = false;
}

BssScheduler *bss_recording_scheduler_new(BssArena *arena, int ahead)
{
    static const BssLearnerOps ops = {learn, forget, bss_scheduler_warm_start};
    Recording *r = BSS_NEW(arena, Recording, 1);
    if (!r)
        return NULL;
    r->scheduler.learner.ops = &ops;
    r->ahead = ahead;
    return &r->scheduler;
}
