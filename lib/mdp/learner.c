/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Matsuoka's time-domain rule as a learner for the FIR core. */
#include "fir/learner.h"

#include "dsp/phi.h"
#include "dsp/sizes.h"
#include "rule.h"

static const double LENGTH_MS = 128, CHUNK_MS = 256;
static const double LEVEL_MS = 4000; /* over which the level and kappa are taken */
/* Converged: for so much sound, the taps have stayed within this of where they were. */
static const double CONVERGED_MS = 10000, CONVERGED_CHANGE_DB = -20;
enum { MOST_TAPS_BY_FRAME = 64 };
/* Past this a chosen step has diverged, and learning starts again. */
static const float LARGEST_TAP = 1e6F;

typedef struct {
    BssLearner learner;
    BssCoreSetup setup;
    BssMdpRule *rule;
    int filled;
    int64_t blocks; /* with sound */
    float input_power[BSS_MAX_FIR_CHANNELS], kappa[BSS_MAX_FIR_CHANNELS];
    int mic[BSS_MAX_FIR_CHANNELS];
    BssFilters posted;
    float *anchor;       /* the posted taps, as they were up to CONVERGED_MS ago */
    int64_t anchor_time; /* `blocks` then */
    bool converged;
} Mdp;

static void forget(BssLearner *learner)
{
    Mdp *mdp = (Mdp *)learner;
    bss_rule_reset(mdp->rule);
    mdp->blocks = mdp->anchor_time = 0;
    mdp->converged = false;
    bss_zero(mdp->kappa, BSS_MAX_FIR_CHANNELS);
}

static float power_of(const BssMdpRule *rule, const float *samples)
{
    return rule->samples->dot(samples, samples, rule->block) / (float)rule->block;
}

/* Sets each output's phi and its scale. False if the block is silent. */
static bool prepare(Mdp *mdp)
{
    BssMdpRule *rule = mdp->rule;
    int n = rule->w.inputs;
    float powers[BSS_MAX_FIR_CHANNELS];
    float total = 0;
    for (int i = 0; i < n; i++)
        total += powers[i] = power_of(rule, bss_rule_input(rule, i));
    if (!(total > 1e-24F))
        return false;
    float blocks = (float)bss_frames(LEVEL_MS, mdp->setup.settings->rate) / (float)rule->block;
    float share = 1 / fmaxf(fminf((float)++mdp->blocks, blocks), 1);
    for (int i = 0; i < n; i++) {
        /* The outputs are a block behind, and the first block has only its input to go by. */
        const float *y = mdp->blocks > 1 ? rule->y[i] : bss_rule_input(rule, i);
        float size = sqrtf(power_of(rule, y)) + 1e-15F;
        BssVec kappa = {0};
        for (int t = 0; t < rule->block; t += BSS_LANES)
            kappa += phi_kappa(vec_load(y + t) / size);
        mdp->kappa[i] += share * (vec_sum(kappa) / (float)rule->block - mdp->kappa[i]);
        mdp->input_power[i] += share * (powers[i] - mdp->input_power[i]);
        rule->phi[i] = phi_choose(mdp->setup.settings->nonlinearity, mdp->kappa[i]);
        float level = sqrtf(mdp->input_power[i] + 1e-8F * total);
        /* A cube must not be driven hard. */
        rule->scale[i] = rule->phi[i] == BSS_PHI_CUBIC ? fmaxf(level, sqrtf(powers[i])) * 2 : level;
    }
    return true;
}

static void learn_block(Mdp *mdp)
{
    BssMdpRule *rule = mdp->rule;
    int n = rule->w.inputs;
    if (!prepare(mdp)) {
        for (int i = 0; i < n; i++)
            bss_zero(rule->y[i] + rule->block, rule->block);
    } else if (rule->alpha > 0 && rule->w.length <= MOST_TAPS_BY_FRAME) {
        bss_rule_learn_frames(rule);
    } else {
        bss_rule_learn_block(rule);
    }
    if (!(rule->samples->peak(rule->w.taps, n * n * rule->w.length) < LARGEST_TAP))
        forget(&mdp->learner);
    bss_rule_shift(rule);
}

static void judge_change(Mdp *mdp)
{
    const BssFilters *posted = &mdp->posted;
    const BssSampleKernels *samples = mdp->rule->samples;
    int taps = posted->outputs * posted->inputs * posted->length;
    float size = samples->dot(posted->taps, posted->taps, taps);
    float change = size - 2 * samples->dot(posted->taps, mdp->anchor, taps) +
                   samples->dot(mdp->anchor, mdp->anchor, taps);
    bool strayed = change > pow(10, CONVERGED_CHANGE_DB / 10) * size;
    int64_t frames = (mdp->blocks - mdp->anchor_time) * mdp->rule->block;
    if (strayed || frames > bss_frames(CONVERGED_MS, mdp->setup.settings->rate)) {
        bss_copy(mdp->anchor, posted->taps, taps);
        mdp->anchor_time = mdp->blocks;
        mdp->converged = !strayed;
    }
}

static void learn(BssLearner *learner, const BssChunk *chunk, BssFilterSink *sink)
{
    Mdp *mdp = (Mdp *)learner;
    BssMdpRule *rule = mdp->rule;
    bool changed = false;
    rule->alpha = (float)chunk->controls.step_size;
    rule->beta = (float)chunk->controls.distortion_weight;
    for (int done = 0, count; done < chunk->frames && !learner->abandoned; done += count) {
        count = bss_min(chunk->frames - done, rule->block - mdp->filled);
        for (int i = 0; i < rule->w.inputs; i++)
            bss_copy(bss_rule_input(rule, i) + mdp->filled, chunk->inputs[i] + done, count);
        mdp->filled = (mdp->filled + count) % rule->block;
        if (mdp->filled == 0)
            learn_block(mdp);
        changed |= mdp->filled == 0;
    }
    if (!changed || learner->abandoned)
        return;
    for (int o = 0; o < mdp->posted.outputs; o++)
        bss_copy(bss_filters_at(&mdp->posted, o, 0), bss_filters_at(&rule->w, mdp->mic[o], 0),
                 (ptrdiff_t)rule->w.inputs * rule->w.length);
    judge_change(mdp);
    sink->post(sink, &mdp->posted, BSS_AT_ONCE, (BssFilterFit){.converged = mdp->converged});
}

static void warm_start(BssLearner *learner, const BssFilters *filters)
{
    Mdp *mdp = (Mdp *)learner;
    const BssFilters *w = &mdp->rule->w;
    int lead = bss_min(filters->lead, learner->lead);
    int tail = bss_min(filters->length - filters->lead, learner->tail);
    for (int o = 0; o < filters->outputs; o++) {
        mdp->mic[o] = bss_filters_mic(filters, o);
        for (int i = 0; i < filters->inputs; i++)
            bss_copy(bss_filters_at(w, mdp->mic[o], i) + w->lead - lead,
                     bss_filters_at(filters, o, i) + filters->lead - lead, lead + tail);
    }
}

BssLearner *bss_mdp_open(const BssCoreSetup *setup, int lead)
{
    static const BssLearnerOps ops = {learn, forget, warm_start};
    const BssSettings *settings = setup->settings;
    double ms = settings->filter_length_ms > 0 ? settings->filter_length_ms : LENGTH_MS;
    int length = bss_max((int)lround(ms * settings->rate / 1000), 1);
    lead = bss_min(lead, (length - 1) / 2);
    Mdp *mdp = BSS_NEW(setup->arena, Mdp, 1);
    if (!mdp)
        return NULL;
    mdp->learner =
        (BssLearner){&ops, bss_frames(CHUNK_MS, settings->rate), lead, length - lead, 0, false};
    mdp->setup = *setup;
    mdp->rule = bss_rule_new(setup->arena, settings->channels, length, lead, settings->rule);
    for (int o = 0; o < settings->sources; o++)
        mdp->mic[o] = bss_first_mic(settings, o);
    size_t taps = (size_t)settings->sources * settings->channels * length;
    mdp->posted = (BssFilters){
        settings->sources, settings->channels, length, lead, BSS_NEW(setup->arena, float, taps),
        mdp->mic};
    mdp->anchor = BSS_NEW(setup->arena, float, taps);
    return setup->arena->failed ? NULL : &mdp->learner;
}
