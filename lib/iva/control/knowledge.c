/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "knowledge.h"

#include "debug.h"
#include "dsp/sizes.h"
#include "gain_balance.h"
#include "iva/estimate/ownership.h"
#include "iva/estimate/short_frames.h"
#include "leads.h"
#include "proximity.h"

BssKnowledge bss_knowledge_new(BssArena *arena, const BssSettings *settings, int ahead,
                               BssLimits limits, const atomic_bool *abandoned)
{
    BssGeometry g = bss_geometry(settings->rate, settings->channels);
    double memory_ms = settings->memory_ms > 0 ? settings->memory_ms : MEMORY_MS;
    BssKnowledge k = {
        .settings = settings,
        .geometry = g,
        .store = bss_frame_store_new(arena, &g, bss_frames(memory_ms, settings->rate), ahead),
        .warm_start = bss_warm_start_new(arena, &g, limits.top),
        .estimate = bss_estimate_new(arena, &g),
        .earlier = BSS_NEW(arena, BssBins, BSS_ACTIVITY_BANDS * bss_cells(&g)),
        .matrix = bss_estimate_new(arena, &g),
        .reference = BSS_NEW(arena, BssBins, BSS_ACTIVITY_BANDS * bss_cells(&g)),
    };
    BssWorkers workers = {bss_pool_new(arena, settings->threads), settings->threads, abandoned};
    limits.hops = k.store.capacity;
    k.estimator = bss_iva_estimator_new(arena, &g, &limits, workers);
    k.selector = bss_selector_new(arena, &k.store, limits.top);
    return k;
}

void bss_knowledge_forget(BssKnowledge *k, BssFirmness firmness)
{
    int rows[BSS_MOST_ROWS];
    for (int o = 0; o < k->settings->sources; o++)
        rows[o] = bss_first_mic(k->settings, o);
    k->assignment = bss_assignment_of(k->geometry.mics, k->settings->sources, rows);
    k->firmness = firmness;
    bss_frame_store_drop(&k->store, 0, k->store.count);
    bss_selector_forget(&k->selector, &k->store);
    k->detector = bss_change_detector_new(k->geometry.mics);
    k->pacer = (BssPacer){.rows = k->geometry.mics, .capacity = k->store.capacity};
    bss_estimate_reset(&k->estimate, &k->geometry);
    bss_estimate_reset(&k->matrix, &k->geometry);
    k->warm_start.held = k->estimated = k->has_reference = k->restless = false;
    bss_zero(k->store.boosts_db, k->geometry.mics);
    k->left = BSS_INDEPENDENT;
    k->matrix_failures = k->matrix_wait = 0;
}

void bss_knowledge_warm_start(BssKnowledge *k, const BssFilters *filters)
{
    const BssGeometry *g = &k->geometry;
    int rows[BSS_MOST_ROWS];
    for (int o = 0; o < filters->outputs; o++)
        rows[o] = bss_filters_mic(filters, o);
    k->assignment = bss_assignment_of(g->mics, filters->outputs, rows);
    k->firmness = BSS_ORDER_SETTLED;
    bss_warm_start_take(&k->warm_start, g, &k->estimator.design, filters);
    bss_copy_bins(k->estimate.demixing, k->warm_start.demixing, g->bands * bss_cells(g));
    k->estimated = true;
}

static bool abandoned(const BssKnowledge *k)
{
    return bss_workspace_abandoned(&k->estimator.space);
}

static bool has_spare(const BssKnowledge *k)
{
    return k->assignment.outputs < k->assignment.mics;
}

static BssOutputView view_of(const BssKnowledge *k)
{
    return (BssOutputView){&k->store, k->estimate.demixing, &k->assignment};
}

/* The background is as it is now, though outputs may have been assigned since weigh(). */
static BssPrior prior_of(const BssKnowledge *k)
{
    BssPrior prior = k->prior;
    memcpy(prior.background, k->assignment.background, sizeof prior.background);
    return prior;
}

/* Counts the evidence before place `end`, and sets the prior by it. */
static void weigh(BssKnowledge *k, int end)
{
    k->evidence = bss_activity_evidence(&k->store, 0, end);
    k->prior = bss_activity_prior(&k->evidence, &k->assignment);
}

/* Returns how many of the chunk's frames have sound. */
static int remember(BssKnowledge *k, const BssChunk *chunk)
{
    int hop = k->geometry.hop;
    int sounding = 0;
    if (!chunk->follows || abandoned(k))
        bss_frame_store_break(&k->store);
    for (int at = 0; at + hop <= chunk->frames && !abandoned(k); at += hop) {
        if (bss_frame_store_add(&k->store, chunk->inputs, at, chunk->position + at)) {
            bss_activity_label(&k->store, k->estimate.demixing, k->store.count - 1);
            sounding += bss_frame_store_sounds(&k->store, k->store.count - 1);
        }
    }
    return sounding;
}

/* Where the sound ends that was heard while the tracks drifted, if the row's source is known from
 * it; or -1. */
static int end_of_drift(const BssKnowledge *k, int row, int64_t in_step)
{
    int end = 0;
    while (end < k->store.count && bss_frame_store_at(&k->store, end)->position < in_step)
        end++;
    return bss_activity_evidence(&k->store, 0, end).hops[row] >= BSS_KNOWN ? end : -1;
}

static BssNews look(BssKnowledge *k, int sounding, int64_t in_step)
{
    BssOutputView view = view_of(k);
    int remembered = 0;
    for (int place = 0; place < k->store.count; place++)
        remembered += bss_frame_store_at(&k->store, place)->level > k->store.quiet;
    bss_pacer_count(&k->pacer, sounding, remembered);
    weigh(k, k->store.count);
    BssLeakage leakage = k->estimated ? bss_leakage(&view) : (BssLeakage){0};
    /* While someone who was announced is still to be heard, a stranger's voice is theirs. */
    bool awaited =
        has_spare(k) && !bss_activity_all_heard(&k->pacer.learned, &k->assignment, BSS_KNOWN);
    bool established = !awaited && k->pacer.known >= BSS_HOPS(BETWEEN_MOVES_MS) &&
                       k->pacer.learned.hops[leakage.worst] >= BSS_KNOWN;
    bool suspect = bss_change_detector_suspects(&k->detector, &leakage, established);
    if (bss_change_detector_sees_new_gain(&k->detector, &view, &leakage,
                                          established && !has_spare(k)) ||
        (suspect && bss_leads_show_new_gain(&k->store, bss_leakage_onset(&view, leakage.worst)))) {
        bss_trace(k->seconds, "iva: row %d shows a new gain", leakage.worst);
        return (BssNews){BSS_MOVE, bss_leakage_onset(&view, leakage.worst), .new_gain = true};
    }
    if (suspect) {
        int move = bss_change_locate(&view, leakage.worst);
        /* A drift leaves the older sound half right, so that cannot bear a change out. */
        if (move < 0)
            move = end_of_drift(k, leakage.worst, in_step);
        bss_trace(k->seconds, "iva: row %d misfits by %.2f, which is %s", leakage.worst,
                  leakage.misfit[leakage.worst], move >= 0 ? "a move" : "no move");
        /* A voice that is partly in the background misfits too, and an update mends that. */
        if (move >= 0 && has_spare(k) && k->pacer.fresh > BSS_HOPS(SPARE_CONFIRMING_MS))
            return (BssNews){.reason = BSS_MORE_SOUND};
        if (move >= 0)
            return (BssNews){BSS_MOVE, move, .new_gain = false};
    }
    bss_change_detector_accept(&k->detector, &leakage);
    BssReason reason = bss_pacer_decide(&k->pacer, sounding, &k->evidence, &leakage);
    /* What is new is then in the background, and a hasty update would cost the known voices. */
    if (has_spare(k) && !awaited && reason != BSS_NO_REASON)
        reason = reason == BSS_FIRST_WORDS ? BSS_NO_REASON : BSS_MORE_SOUND;
    return (BssNews){.reason = reason};
}

BssNews bss_knowledge_observe(BssKnowledge *k, const BssChunk *chunk)
{
    static const char *const reasons[] = {[BSS_MORE_SOUND] = "more sound",
                                          [BSS_NEW_SOURCE] = "a new source",
                                          [BSS_FIRST_WORDS] = "first words",
                                          [BSS_MOVE] = "a move"};
    k->seconds = (double)(chunk->position + chunk->frames) / k->settings->rate;
    int sounding = remember(k, chunk);
    if (!sounding)
        return (BssNews){0};
    /* With some to spare, no microphone need be anyone's own. */
    if (!has_spare(k))
        bss_proximity_note(&k->store);
    BssNews news = look(k, sounding, chunk->in_step);
    news.reboosted = bss_leads_follow_weak(&k->store);
    for (int i = 0; i < k->geometry.mics && news.reboosted; i++)
        bss_trace(k->seconds, "iva: microphone %d counts as %+.0f dB", i, k->store.boosts_db[i]);
    if (news.reboosted && news.reason == BSS_NO_REASON)
        news.reason = BSS_NEW_SOURCE;
    if (k->warm_start.held && bss_warm_start_refuted(&k->warm_start, &k->store, &k->assignment)) {
        bss_trace(k->seconds, "iva: the saved filters do not fit, and are given up");
        k->warm_start.held = false;
        news.reason = BSS_NEW_SOURCE;
    }
    if (news.reason != BSS_NO_REASON)
        bss_trace(k->seconds, "iva: update for %s", reasons[news.reason]);
    return news;
}

void bss_knowledge_follow_move(BssKnowledge *k, BssNews news)
{
    /* A solve since the news may have put the mover in another row. */
    BssOutputView view = view_of(k);
    if (news.new_gain)
        bss_frame_store_drop(&k->store, 0, news.move);
    else
        bss_change_forget(&k->store, bss_leakage(&view).worst, news.move,
                          has_spare(k) ? SPARE_HARMLESS_SHARE : HARMLESS_SHARE);
    bss_change_detector_settle(&k->detector);
    k->pacer.known = 0;
    k->warm_start.held = false;
    weigh(k, k->store.count);
}

static void rebalance(BssKnowledge *k)
{
    const BssGeometry *g = &k->geometry;
    float factors[BSS_MOST_ROWS];
    if (!bss_gain_balance(&k->store, factors))
        return;
    bss_trace(k->seconds, "iva: the microphones' gains are evened out");
    bss_frame_store_scale(&k->store, factors);
    bss_warm_start_rebalance(&k->warm_start, g, factors);
    bss_gain_balance_matrices(k->matrix.demixing, g->bands, g->mics, factors);
    bss_gain_balance_matrices(k->reference, BSS_ACTIVITY_BANDS, g->mics, factors);
    bss_gain_balance_matrices(k->estimate.demixing, g->bands, g->mics, factors);
    for (ptrdiff_t band = 0; band < g->bands; band++) {
        BssBins mixing[BSS_MOST_CELLS];
        BssBins *demixing = k->estimate.demixing + band * bss_cells(g);
        matrix_invert(mixing, demixing, g->mics);
        matrix_normalise(demixing, mixing, g->mics);
    }
    bss_activity_label(&k->store, k->estimate.demixing, 0);
    weigh(k, k->store.count);
}

/* Each failure puts the next try off for longer, unless the caller insists. */
static void try_instantaneous(BssKnowledge *k, const BssFrames *frames, int end, bool insist)
{
    if (--k->matrix_wait > 0 && !insist)
        return;
    BssPrior prior = prior_of(k);
    int rounds = bss_clamp(BSS_HOPS(INSTANTANEOUS_WORK_MS) / frames->count, 2 + insist, 10);
    bss_short_frames_try_instantaneous(&k->estimator.space, frames, &prior, rounds, &k->matrix,
                                       &k->estimate);
    BssOutputView view = view_of(k);
    k->left = k->estimate.instantaneous ? bss_dependence(&view, end) : BSS_INDEPENDENT;
    if (k->left != BSS_INDEPENDENT)
        bss_trace(k->seconds, "iva: one matrix leaves %s",
                  k->left == BSS_LATE_ECHO ? "a late echo" : "bleed");
    k->estimate.leaves_bleed = k->left == BSS_CORRELATED;
    k->estimate.instantaneous &= k->left != BSS_LATE_ECHO;
    bool hopeful = k->estimate.instantaneous || frames->count < BSS_HOPS(INSTANTANEOUS_PATIENCE_MS);
    k->matrix_failures = hopeful ? 0 : bss_min(k->matrix_failures + 1, INSTANTANEOUS_BACKOFFS);
    k->matrix_wait = hopeful ? 0 : 2 << k->matrix_failures;
}

/* False if no source moves. */
static bool move_rows(BssKnowledge *k, const BssFrames *frames, const BssPermutation *permutation)
{
    int n = k->geometry.mics;
    if (!bss_permutation_moves(permutation, n))
        return false;
    bss_permute(permutation, k->prior.weights, n, sizeof *k->prior.weights);
    bss_activity_reorder(&k->store, permutation);
    BssPrior prior = prior_of(k);
    bss_short_frames_reorder(&k->estimator.space, frames, &prior, permutation, &k->estimate);
    if (k->estimate.instantaneous)
        bss_estimate_copy(&k->matrix, &k->estimate, &k->geometry);
    return true;
}

static void assign_outputs(BssKnowledge *k, const BssFrames *frames)
{
    if (abandoned(k))
        return;
    /* This undoes a shuffle by the fit itself. What was counted before the fit is in order. */
    if (k->firmness == BSS_ORDER_SETTLED && k->has_reference) {
        BssPermutation back =
            bss_match_reference(&k->assignment, k->estimate.demixing, k->reference);
        if (move_rows(k, frames, &back))
            bss_trace(k->seconds, "iva: sources go back to their rows");
    }
    BssPermutation nearest =
        bss_assign_outputs(&k->assignment, k->estimate.heard, k->firmness, k->evidence.hops);
    if (move_rows(k, frames, &nearest)) {
        bss_trace(k->seconds, "iva: sources go to other microphones");
        bss_change_detector_reorder(&k->detector, &nearest);
        bss_permute(&nearest, k->pacer.learned.hops, k->geometry.mics, sizeof(float));
        for (ptrdiff_t band = 0; band < BSS_ACTIVITY_BANDS; band++)
            bss_permute(&nearest, k->reference + band * bss_cells(&k->geometry), k->geometry.mics,
                        k->geometry.mics * sizeof(BssBins));
    }
}

static void copy_activity_bands(const BssKnowledge *k, BssBins *to)
{
    bss_copy_bins(to, k->estimate.demixing, BSS_ACTIVITY_BANDS * bss_cells(&k->geometry));
}

/* A talker whose sound was forgotten keeps a place in it, and so a track. */
static void take_reference(BssKnowledge *k)
{
    bool stale[BSS_MOST_ROWS];
    for (int row = 0; row < k->geometry.mics; row++)
        stale[row] = !k->has_reference || k->assignment.background[row] ||
                     k->evidence.hops[row] >= BSS_KNOWN;
    bss_update_reference(k->reference, k->estimate.demixing, stale, k->geometry.mics);
    k->has_reference = true;
}

static void measure_change(BssKnowledge *k, const BssFrames *frames)
{
    BssPrior prior = prior_of(k);
    k->change = bss_short_frames_change(frames, &prior, k->earlier, &k->estimate);
    bss_trace(k->seconds, "iva: %d short frames give %s, and change the outputs by %.1f dB",
              frames->count, k->estimate.instantaneous ? "one matrix" : "a matrix for each bin",
              10 * log10f(k->change + BSS_TINY));
}

static bool known_for_long(const BssKnowledge *k)
{
    return k->pacer.known > BSS_HOPS(CONVERGED_MS);
}

bool bss_knowledge_update(BssKnowledge *k, const BssEffort *effort, int bands)
{
    int end = k->store.count;
    rebalance(k);
    BssFrames frames = bss_select_frames(&k->selector, &k->store, end, effort, bands);
    if (frames.count < BSS_HOPS(FIRST_UPDATE_MS))
        return false;
    BssPrior prior = prior_of(k);
    copy_activity_bands(k, k->earlier);
    if (k->estimated && (!has_spare(k) || k->warm_start.held))
        bss_short_frames_refine(&k->estimator.space, &frames, &prior, &k->estimate);
    else
        bss_short_frames_solve(&k->estimator.space, &frames, &prior, &k->estimate);
    k->estimated = true;
    /* A solve may move a voice into the background, and only its evidence gets it back. */
    if (has_spare(k)) {
        bss_activity_label(&k->store, k->estimate.demixing, 0);
        weigh(k, end);
    }
    try_instantaneous(k, &frames, end, false);
    if (!k->warm_start.held)
        assign_outputs(k, &frames);
    measure_change(k, &frames);

    bss_activity_label(&k->store, k->estimate.demixing, end - BSS_HOPS(RELABELLED_MS));
    weigh(k, end);
    bss_pacer_updated(&k->pacer, &k->evidence);
    if (k->firmness == BSS_ORDER_SETTLED && known_for_long(k))
        take_reference(k);
    return true;
}

bool bss_knowledge_solve(BssKnowledge *k, const BssEffort *effort, int end)
{
    BssFrames frames = bss_select_frames(&k->selector, &k->store, end, effort, k->geometry.bands);
    if (frames.count < BSS_HOPS(FIRST_UPDATE_MS))
        return false;
    weigh(k, end);
    BssPrior prior = prior_of(k);
    copy_activity_bands(k, k->earlier);
    /* A loose prior finds each voice, but its large filters lose short words as heads move. */
    if (prior.loose)
        bss_short_frames_solve(&k->estimator.space, &frames, &prior, &k->estimate);
    prior = bss_activity_tightened(&prior, k->geometry.mics);
    bss_short_frames_solve(&k->estimator.space, &frames, &prior, &k->estimate);
    k->estimated = true;
    bss_activity_label(&k->store, k->estimate.demixing, 0);
    weigh(k, end);
    try_instantaneous(k, &frames, end, true);
    assign_outputs(k, &frames);
    measure_change(k, &frames);
    take_reference(k);
    return true;
}

static int highest_level(BssKnowledge *k, int end)
{
    int top = k->estimate.instantaneous ? 0 : k->estimator.limits.top;
    return bss_select_level(&k->selector, &k->store, end, top);
}

static void find_owners(BssKnowledge *k, const bool *live)
{
    bss_find_owners(&k->assignment, &k->estimate, live, k->store.gains);
    for (int row = 0; row < k->geometry.mics; row++)
        if (k->assignment.owner[row] != row)
            bss_trace(k->seconds, "iva: the source of row %d stays in microphone %d", row,
                      k->assignment.owner[row]);
}

static BssFilters carry_out(BssKnowledge *k, BssPlan plan, const BssResponse *start)
{
    find_owners(k, plan.live);
    BssPrior prior = prior_of(k);
    /* Long frames are too few to hold down the noise in large filters. */
    prior = bss_activity_tightened(&prior, k->geometry.mics);
    if (has_spare(k))
        plan.rounds *= SPARE_ROUNDS_FACTOR;
    BssFilters filters = bss_iva_estimator_filters(&k->estimator, &plan, &prior, &k->estimate,
                                                   start, &k->assignment);
    bss_gain_balance_undo(&k->store, &filters);
    bss_trace(k->seconds, "iva: filters of %d taps", filters.length);
    return filters;
}

BssFilters bss_knowledge_filters(BssKnowledge *k, const BssEffort *effort, int end)
{
    int level = bss_min(highest_level(k, end), bss_level_of(effort->longest_ms));
    bool newton = k->estimator.limits.newton && !k->estimate.instantaneous;
    BssPlan plan = bss_select_climb(&k->selector, &k->store, end, effort, level,
                                    newton ? effort->newton_rounds : 0);
    if (k->left == BSS_LATE_ECHO) {
        plan.newton.rounds *= ECHO_ROUNDS_FACTOR;
        plan.newton.floor_db = ECHO_FLOOR_DB;
    }
    return carry_out(k, plan, NULL);
}

bool bss_knowledge_correct_warm_start(BssKnowledge *k, const BssEffort *effort, BssFilters *filters)
{
    int level = k->warm_start.response.level;
    BSS_ASSERT(k->warm_start.held);
    if (highest_level(k, k->store.count) < level)
        return false;
    BssPlan plan = bss_select_single(&k->selector, &k->store, k->store.count, effort, level);
    *filters = carry_out(k, plan, &k->warm_start.response);
    return true;
}

bool bss_knowledge_has_heard_all(const BssKnowledge *k)
{
    return bss_activity_all_heard(&k->pacer.learned, &k->assignment, BSS_FAMILIAR);
}

bool bss_knowledge_converged(const BssKnowledge *k)
{
    return known_for_long(k) && k->change < bss_power_ratio(CONVERGED_CHANGE_DB);
}

BssFilterFit bss_knowledge_fit(BssKnowledge *k, int end)
{
    BssOutputView view = view_of(k);
    float misfit = k->estimate.instantaneous ? 0 : bss_leakage_mean(&view, end);
    k->restless = misfit > (k->restless ? CALM_MISFIT : RESTLESS_MISFIT);
    BssFilterFit fit = {.converged = bss_knowledge_converged(k), .restless = k->restless};
    bss_copy(fit.gains, k->store.gains, k->geometry.mics);
    bss_trace(k->seconds, "iva: their mean misfit is %.3f", misfit);
    return fit;
}

const BssEffort *bss_effort_for(BssReason reason)
{
    return reason == BSS_MORE_SOUND    ? &THOROUGH_EFFORT
           : reason == BSS_FIRST_WORDS ? &FIRST_WORDS_EFFORT
                                       : &QUICK_EFFORT;
}
