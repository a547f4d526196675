/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The convolutive core. filter() shows its stages. */
#include "core.h"
#include "adaptive_filter.h"
#include "dsp/sizes.h"
#include "leak_kalman.h"
#include "leak_tracker.h"
#include "postfilter/framing.h"
#include "postfilter/postfilter.h"
#include "relay.h"
#include "steady.h"
#include "understudy.h"

/* The block's share of the latency. A smaller one leaves more look-ahead and costs more CPU. */
static const double BLOCK_SHARE = 1.0 / 6;
static const double LONGEST_BLOCK_MS = 128;
/* With a block and a learn-ahead as long as these, the stream is in no hurry. Some of the
 * learn-ahead then goes to longer blocks, which cost less CPU and take new filters later, to the
 * leak tracker and to a relay. */
static const double UNHURRIED_FROM_BLOCK_MS = 60, UNHURRIED_FROM_AHEAD_MS = 8000;
enum { UNHURRIED_HOPS = 8 }; /* of the post-filter's, in such a block */
static const double FADE_MS = 32;
/* Of a tight core. Less of either leaves more room for drift. A shorter block costs CPU, and a
 * shorter lead depth. */
static const double TIGHT_BLOCK_MS = 1.4, TIGHT_LEAD_MS = 2;
/* On less sound than this, a room can pass for a plain matrix. */
static const double PROOF_MS = 3000;

/* The shares of the lead that each haste spares. More steps keep more lead, and each costs a fade.
 */
static const double SPARE_SHARES[BSS_HASTES] = {0, 1.0 / 3, 2.0 / 3, 7.0 / 8};

static const struct {
    BssLearnerOpen *open;
    bool postfiltered;
} LEARNERS[] = {
    [BSS_ALGORITHM_IVA] = {bss_iva_open, true},
    [BSS_ALGORITHM_MDP] = {bss_mdp_open, false},
};

typedef struct {
    BssCore core;
    const BssSettings *settings;
    BssSteady steady;
    BssAdaptiveFilter *adaptive;
    BssLeakTracker *tracker;                /* with a relay, */
    BssLeakKalman *kalman;                  /* and without, before a post-filter */
    BssPostfilter *postfilter;              /* the one in use, */
    BssPostfilter *postfilters[BSS_HASTES]; /* of one for each haste */
    BssRelay *relay;                        /* or NULL */
    BssUnderstudy understudy;
    int haste;
    bool tight;
    int lead;     /* with none */
    int unproven; /* frames for which a plain matrix must yet stand */
    int proof;    /* what that starts at */
} Fir;

/* A plain matrix that was learned, or is frozen, leaves only noise. Any change to its output would
 * be for the worse. */
static double depth_db(Fir *fir, const BssFilters *in_use)
{
    const BssControls *controls = &fir->settings->controls;
    if (in_use->outputs == 1) /* the post-filter knows bleed by the other tracks */
        return 0;
    bool plain = in_use->length == 1;
    bool learned = plain && bss_adaptive_filter_has_learned(fir->adaptive);
    fir->unproven = learned ? bss_max(fir->unproven - fir->core.block, 0) : fir->proof;
    return plain && (!controls->adapt || (learned && !fir->unproven)) ? 0
                                                                      : controls->suppression_db;
}

/* Runs what follows the filters, and puts back what is steady. */
static void finish(Fir *fir, const BssFilters *in_use, const float *const *in, float *const *out,
                   float *const *activity, bool lost)
{
    BssCore *core = &fir->core;
    memcpy(core->mic, in_use->mic, in_use->outputs * sizeof *core->mic);
    const BssFilterFit *fit = bss_adaptive_filter_fit(fir->adaptive);
    if (fir->relay && core->priming <= 0) {
        double depth = depth_db(fir, in_use);
        bss_leak_tracker_run(fir->tracker, out, core->mic, fit, depth > 0);
        bss_steady_restore(&fir->steady, in_use, core->mic, bss_relay_addend(fir->relay));
        bss_relay_run(fir->relay,
                      &(BssRelayBlock){in, out, activity, core->mic, depth, lost, fit->boosts_db});
        return;
    }
    if (fir->postfilter && core->priming <= 0) {
        for (int haste = 0; haste < BSS_HASTES && fir->postfilters[haste]; haste++)
            bss_postfilter_boost(fir->postfilters[haste], fit->boosts_db);
        double depth = depth_db(fir, in_use);
        bss_leak_kalman_run(fir->kalman, out, in_use->mic, fit,
                            depth > 0 && fir->settings->controls.adapt);
        bss_postfilter_run(fir->postfilter, in, out, activity, in_use->mic, depth);
        bss_leak_kalman_note_activity(fir->kalman, activity);
    }
    bss_steady_restore(&fir->steady, in_use, in_use->mic, out);
}

static void filter(BssCore *core, const float *const *inputs, float *const *outputs, int frames)
{
    Fir *fir = (Fir *)core;
    int sources = fir->settings->sources;
    float *out[BSS_MAX_FIR_CHANNELS];
    float *activity[BSS_MAX_FIR_CHANNELS];
    if (core->lost && fir->postfilter && !fir->relay)
        bss_postfilter_note_loss(fir->postfilter);
    for (int done = 0; done < frames; done += core->block) {
        for (int o = 0; o < sources; o++) {
            out[o] = outputs[o] + done;
            activity[o] = fir->postfilter ? core->activity[o] + done : NULL;
        }
        const float *const *in = bss_steady_remove(&fir->steady, inputs, done);
        const BssFilters *in_use = bss_adaptive_filter_run(fir->adaptive, in, out);
        if (fir->postfilter && !fir->tight && core->next_haste > fir->haste &&
            core->until_preparing <= done)
            bss_understudy_listen(&fir->understudy, fir->postfilters[core->next_haste],
                                  core->spare[core->next_haste] - core->spare[fir->haste], in, out,
                                  in_use->mic, fir->settings->controls.suppression_db);
        finish(fir, in_use, in, out, activity, core->lost && done == 0);
        /* What follows the priming starts as a stream does. */
        if (core->priming > 0 && core->priming <= core->block)
            bss_steady_restart(&fir->steady);
        core->priming -= core->block;
    }
    const BssFilterFit *fit = bss_adaptive_filter_fit(fir->adaptive);
    core->converged = fit->converged;
    bss_copy(core->boosts_db, fit->boosts_db, fir->settings->channels);
}

static void hear(BssCore *core, const float *const *inputs, int frames)
{
    (void)inputs;
    core->missed_audio |= !bss_adaptive_filter_hear(((Fir *)core)->adaptive, frames);
}

static void end(BssCore *core)
{
    bss_adaptive_filter_end(((Fir *)core)->adaptive);
}

static void restart(BssCore *core)
{
    Fir *fir = (Fir *)core;
    bss_steady_restart(&fir->steady);
    bss_adaptive_filter_restart(fir->adaptive);
    if (fir->relay) {
        bss_leak_tracker_restart(fir->tracker);
        bss_relay_restart(fir->relay);
    }
    if (fir->kalman)
        bss_leak_kalman_restart(fir->kalman);
    if (fir->postfilter)
        bss_postfilter_restart(fir->postfilter);
}

static void forget(BssCore *core)
{
    Fir *fir = (Fir *)core;
    bss_adaptive_filter_forget(fir->adaptive);
    if (fir->relay)
        bss_relay_wait(fir->relay);
    for (int haste = 0; haste < BSS_HASTES && fir->postfilters[haste]; haste++)
        bss_postfilter_forget(fir->postfilters[haste]);
}

static void wake(BssCore *core)
{
    bss_adaptive_filter_wake(((Fir *)core)->adaptive);
}

static BssFilters filters(BssCore *core)
{
    return *bss_adaptive_filter_in_use(((Fir *)core)->adaptive);
}

static bool load(BssCore *core, const BssFilters *saved, BssError *error)
{
    return bss_adaptive_filter_load(((Fir *)core)->adaptive, saved, error);
}

static void hasten(BssCore *core, int haste, bool relearn)
{
    Fir *fir = (Fir *)core;
    if (relearn && fir->settings->controls.adapt)
        bss_adaptive_filter_forget(fir->adaptive);
    if (haste == fir->haste || fir->tight)
        return;
    if (!fir->haste)
        bss_adaptive_filter_note_in_step(fir->adaptive);
    core->lag += core->spare[fir->haste] - core->spare[haste];
    fir->steady.lag = core->lag;
    fir->haste = haste;
    bss_adaptive_filter_hasten(fir->adaptive, fir->lead - core->spare[haste]);
    fir->postfilter = fir->postfilters[haste];
    if (fir->postfilter)
        bss_postfilter_restart(fir->postfilter);
}

/* Only the learner's thread uses its memory, so that can come as it is needed. */
static BssLearner *open_learner(const BssCoreSetup *setup, int lead)
{
    bool resident = setup->arena->resident;
    setup->arena->resident = false;
    BssLearner *learner = LEARNERS[setup->settings->algorithm].open(setup, lead);
    setup->arena->resident = resident;
    return learner;
}

typedef struct {
    int block, lead;            /* frames */
    int tracked, late, relayed; /* the lags of the leak tracker, the post-filter and the relay */
} Timing;

static Timing timing_of(const BssCoreSetup *setup, bool tight)
{
    const BssSettings *settings = setup->settings;
    bool postfiltered = LEARNERS[settings->algorithm].postfiltered;
    int rate = settings->rate;
    int latency = bss_frames(settings->latency_ms, rate);
    int block = bss_power_of_two(
        fmin(latency * BLOCK_SHARE, bss_frames(tight ? TIGHT_BLOCK_MS : LONGEST_BLOCK_MS, rate)));
    bool unhurried = postfiltered && block >= bss_frames(UNHURRIED_FROM_BLOCK_MS, rate) &&
                     setup->ahead >= bss_frames(UNHURRIED_FROM_AHEAD_MS, rate);
    block = unhurried ? UNHURRIED_HOPS * bss_framing_longest_hop(rate) : block;
    int relayed = unhurried ? BSS_RELAY_BLOCKS * block : 0;
    int late = postfiltered ? bss_postfilter_lag(rate, block) : 0;
    int lead = latency - block - late - relayed;
    return (Timing){block, tight ? bss_min(lead, bss_frames(TIGHT_LEAD_MS, rate)) : lead,
                    unhurried ? BSS_LEAK_BLOCKS * block : 0, late, relayed};
}

static void set_spares(BssCore *core, const BssCoreSetup *setup, int lead)
{
    Timing tight = timing_of(setup, true);
    const BssCore *usual = setup->usual ? setup->usual : core;
    core->tight_spare = usual->lag + usual->block - tight.block - tight.late - tight.lead;
    for (int haste = 1; haste < BSS_HASTES; haste++)
        core->spare[haste] = setup->usual ? core->tight_spare : (int)(lead * SPARE_SHARES[haste]);
}

BssCore *bss_fir_open(const BssCoreSetup *setup)
{
    static const BssCoreOps ops = {hear, end, filter, restart, forget, wake, filters, load, hasten};
    const BssSettings *settings = setup->settings;
    bool postfiltered = LEARNERS[settings->algorithm].postfiltered;
    Timing timing = timing_of(setup, setup->usual != NULL);
    int block = timing.block;
    Fir *fir = BSS_NEW(setup->arena, Fir, 1);
    /* Audio that is held for the learner can give the filters their look-ahead too. */
    int lead = timing.lead + (setup->usual ? 0 : setup->ahead / 4);
    BssCoreSetup rest = *setup;
    BssLearner *learner = open_learner(setup, lead);
    if (!fir || !learner)
        return NULL;

    BssConvolverShape shape = {
        settings->channels, settings->sources, block,
        learner->lead,      learner->tail,     bss_frames(FADE_MS, settings->rate),
        learner->treble};
    /* What the post-filter's outputs trail its inputs by. */
    int trail = learner->lead + timing.tracked;
    rest.ahead = setup->usual
                     ? setup->usual->ahead
                     : setup->ahead - bss_max(learner->lead - timing.lead, 0) - timing.tracked;
    fir->core = (BssCore){.ops = &ops,
                          .block = block,
                          .lag = trail + timing.late + timing.relayed,
                          .ahead = rest.ahead,
                          .history = learner->chunk,
                          .longest = learner->lead + learner->tail};
    fir->settings = settings;
    fir->lead = learner->lead;
    fir->tight = setup->usual != NULL;
    if (setup->hastens)
        set_spares(&fir->core, setup, learner->lead);
    fir->proof = bss_max(bss_frames(PROOF_MS, settings->rate) - setup->ahead, 0);
    fir->steady = bss_steady_new(setup->arena, settings->rate, settings->channels, block,
                                 trail + timing.late);
    fir->adaptive = bss_adaptive_filter_new(&rest, learner, &shape);
    BssPostfilterSetup after = {.rate = settings->rate,
                                .inputs = settings->channels,
                                .outputs = settings->sources,
                                .block = block,
                                .lead = trail};
    fir->understudy = bss_understudy_new(setup->arena, &after);
    for (int haste = 0; haste < (setup->hastens && !fir->tight ? BSS_HASTES : 1); haste++) {
        after.lead = trail - fir->core.spare[haste];
        fir->postfilters[haste] = postfiltered ? bss_postfilter_new(setup->arena, &after) : NULL;
    }
    if (postfiltered) {
        fir->postfilter = fir->postfilters[0];
        fir->core.activity =
            bss_arena_planes(setup->arena, settings->sources, bss_max(BSS_PIECE, block));
    }
    if (timing.relayed) {
        fir->tracker = bss_leak_tracker_new(setup->arena, settings->rate, settings->sources, block);
        fir->relay = bss_relay_new(setup->arena, fir->postfilter, &after,
                                   settings->threads > 1 && !settings->live);
    } else if (postfiltered) {
        fir->kalman = bss_leak_kalman_new(setup->arena, settings->rate, settings->sources, block);
    }
    return setup->arena->failed ? NULL : &fir->core;
}
