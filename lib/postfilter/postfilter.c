/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each hop adds a change to the filters' own output, so that where nothing is to be changed, the
 * frames leave no trace. */
#include "postfilter.h"

#include "dsp/fft.h"
#include "dsp/samples.h"
#include "dsp/sizes.h"
#include "judge.h"
#include "ring.h"
#include "room_tone.h"

/* The microphones are known before the filters' outputs are, and tell of a word before it starts.
 */
static const double MOST_AHEAD_MS = 32;

/* A hop that is this much louder than the last ones starts a step early, so that a sudden word is
 * not clipped. Less costs more steps; with none this close to the last, they stay bounded. */
static const float SUDDEN = 3, RECENT_SECONDS = 0.04F, SHORTEST_STEP_SECONDS = 0.0035F;

/* In a track with this activity, so does a smaller rise with so many times its microphone's energy:
 * a thump on another is then refused from its start. Less of any hurries the network for nothing,
 * which clips the start of a quiet word. */
static const float OPEN = 0.5F, RISING = 2, UNHEARD = 2;

/* On less sound than this, the network knows nothing of the gains and the noise, and changes
 * nothing. */
static const float FIRST_SECONDS = 0.28F;

/* A frame that wraps around a ring must be copied. Longer rings have fewer, and take more cache. */
enum { RING_FRAMES = 4 };

/* Of the frame of a microphone that ends at some position. */
typedef struct {
    BssBins *bins;
    int64_t end;
    int mic; /* or -1 */
} Spectrum;

typedef struct {
    Spectrum x, *ahead; /* a ring, as what is ahead now is often X some hops later */
    float recent;       /* the greatest energy of a hop of Y, dying away */
    float *change;      /* overlapped and added */
    BssTrackTone tone;
    float activity;
} Track;

struct BssPostfilter {
    BssPostfilterSetup setup;
    const BssSampleKernels *sample_kernels;
    const BssBinKernels *bin_kernels;
    const BssFeatureKernels *feature_kernels;
    BssFraming framing;
    BssTiming timing;
    int ahead;       /* frames */
    int slots, slot; /* of the rings of spectra: how many, and this hop's */
    BssFft *fft;
    BssRing inputs, filtered;
    float *analysis, *synthesis, *samples;
    BssRoomTone tone;
    int hop;      /* within the step */
    bool hurried; /* the step started early */
    float depth;  /* the share of the network's change that this step makes */
    bool idle;    /* the last step made none either, so the gains are at rest */

    float boosts_db[BSS_MAX_FIR_CHANNELS]; /* of the inputs */

    BssSharedBins shared;
    BssTrackBins bins[BSS_MAX_FIR_CHANNELS];
    BssMeasures measures[BSS_MAX_FIR_CHANNELS];
    BssHabits habits[BSS_MAX_FIR_CHANNELS];
    BssJudge judge;
    BssFeatures features[BSS_MAX_FIR_CHANNELS];
    Track tracks[BSS_MAX_FIR_CHANNELS];
};

int bss_postfilter_lag(int rate, int block)
{
    BssFraming f = bss_framing(rate, block);
    return f.synthesis - f.hop;
}

static Track track_new(BssArena *arena, BssFraming f, int slots)
{
    Track track = {.x.bins = BSS_NEW(arena, BssBins, bss_groups(f.size)),
                   .ahead = BSS_NEW(arena, Spectrum, slots),
                   .change = BSS_NEW(arena, float, f.synthesis)};
    for (int n = 0; n < slots && track.ahead; n++)
        track.ahead[n] = (Spectrum){BSS_NEW(arena, BssBins, bss_groups(f.size)), .mic = -1};
    return track;
}

BssPostfilter *bss_postfilter_new(BssArena *arena, const BssPostfilterSetup *setup)
{
    BssPostfilter *p = BSS_NEW(arena, BssPostfilter, 1);
    if (!p)
        return NULL;
    BssFraming f = bss_framing(setup->rate, setup->block);
    float rate = (float)setup->rate;
    p->setup = *setup;
    p->sample_kernels = BSS_BEST(bss_sample_kernels);
    p->bin_kernels = BSS_BEST(bss_bin_kernels);
    p->feature_kernels = BSS_BEST(bss_feature_kernels);
    p->judge.network = BSS_BEST(bss_network_kernels);
    p->framing = f;
    p->ahead = bss_min(setup->lead, bss_frames(MOST_AHEAD_MS, setup->rate));
    p->slots = bss_divide_up(p->ahead, f.hop) + 1;
    p->timing = (BssTiming){(float)(f.hops * f.hop) / rate, (float)p->ahead / rate,
                            (float)f.synthesis / rate};
    p->fft = bss_fft_new(arena, f.size);
    p->inputs =
        bss_ring_new(arena, setup->inputs, setup->lead + setup->block + RING_FRAMES * f.size);
    p->filtered = bss_ring_new(arena, setup->outputs, RING_FRAMES * f.size);
    p->analysis = BSS_NEW(arena, float, f.size);
    p->synthesis = BSS_NEW(arena, float, f.synthesis);
    p->samples = BSS_NEW(arena, float, f.size);
    p->shared = bss_shared_bins_new(arena, setup->rate, f.size);
    for (int o = 0; o < setup->outputs; o++) {
        p->bins[o] = bss_track_bins_new(arena, &p->shared.bands, f.size);
        p->tracks[o] = track_new(arena, f, p->slots);
    }
    if (arena->failed)
        return NULL;
    bss_framing_windows(&f, p->analysis, p->synthesis);
    p->tone =
        bss_room_tone_new(arena, &p->shared.bands, p->timing.step, &f, p->analysis, p->synthesis);
    return arena->failed ? NULL : p;
}

void bss_postfilter_restart(BssPostfilter *p)
{
    p->inputs.end = p->filtered.end = 0;
    p->hop = 0;
    p->depth = 0;
    bss_judge_restart(&p->judge);
    for (int o = 0; o < p->setup.outputs; o++) {
        bss_zero(p->tracks[o].change, p->framing.synthesis);
        bss_track_bins_restart(&p->bins[o], &p->shared.bands);
        for (int n = 0; n < p->slots; n++)
            p->tracks[o].ahead[n].mic = -1;
        p->tracks[o].recent = 0;
        p->tracks[o].tone.filtered.unbroken = p->habits[o].noise.unbroken = 0;
    }
}

void bss_postfilter_boost(BssPostfilter *p, const float *boosts_db)
{
    bss_copy(p->boosts_db, boosts_db, p->setup.inputs);
}

void bss_postfilter_note_loss(BssPostfilter *p)
{
    bss_judge_note_loss(&p->judge);
}

void bss_postfilter_forget(BssPostfilter *p)
{
    bss_judge_forget(&p->judge);
    for (int o = 0; o < p->setup.outputs; o++) {
        p->habits[o] = (BssHabits){0};
        p->tracks[o].tone = (BssTrackTone){0};
    }
}

static void transform(BssPostfilter *p, const BssRing *ring, int channel, int64_t end,
                      BssBins *bins)
{
    const float *frame =
        bss_ring_view(ring, channel, end - p->framing.size, p->samples, p->framing.size);
    float top = bss_fft_to_bins(p->fft, frame, p->analysis, bins, 1);
    bins[bss_groups(p->framing.size) - 1] = (BssBins){.re = {top}};
}

static const BssBins *analyse_input(BssPostfilter *p, int mic, int64_t end, Spectrum *spectrum)
{
    transform(p, &p->inputs, mic, end, spectrum->bins);
    spectrum->end = end;
    spectrum->mic = mic;
    return spectrum->bins;
}

static void analyse(BssPostfilter *p, int o, int mic, int64_t end)
{
    Track *track = &p->tracks[o];
    BssTrackBins *bins = &p->bins[o];
    transform(p, &p->filtered, o, p->filtered.end, bins->y);
    if (p->hop == 0)
        bins->ahead = analyse_input(p, mic, end + p->ahead,
                                    &track->ahead[(p->slot + p->slots - 1) % p->slots]);
    const Spectrum *kept = &track->ahead[p->slot];
    bins->x =
        kept->mic == mic && kept->end == end ? kept->bins : analyse_input(p, mic, end, &track->x);
}

/* One step: measures, features, the network, and the gains for each bin. */
static void decide(BssPostfilter *p)
{
    const BssBands *bands = &p->shared.bands;
    int outputs = p->setup.outputs;
    BssDecision decisions[BSS_MAX_FIR_CHANNELS];
    memset(decisions, 0, outputs * sizeof *decisions);
    p->bin_kernels->measure(&p->shared, p->bins, outputs, p->measures);
    p->feature_kernels->features_of(bands, &p->timing, p->measures, p->habits, outputs,
                                    p->features);
    BssStep step = {bands,
                    p->timing.step,
                    outputs,
                    p->measures,
                    p->habits,
                    p->features,
                    .long_window = p->framing.synthesis > 2 * p->framing.hop};
    if (!p->setup.decider)
        bss_judge(&p->judge, &step, decisions);
    for (int o = 0; o < outputs; o++) {
        Track *track = &p->tracks[o];
        bool ready = p->setup.decider || p->habits[o].age > FIRST_SECONDS;
        BssPerBand left;
        BssPerBand tone;
        if (p->setup.decider)
            p->setup.decider(p->setup.context, o, &p->features[o], &decisions[o]);
        track->activity = decisions[o].activity;
        p->bin_kernels->aim(&p->shared, &p->bins[o], decisions[o].gains, &decisions[o].refused,
                            ready ? p->depth : 0, &left);
        bss_room_tone_level(&p->tone, &track->tone, &p->measures[o], &p->habits[o], &left, &tone);
        p->bin_kernels->fill(&p->shared, &p->bins[o], &tone);
    }
}

/* Leaves it in `samples`. The gains glide to their goal over the first half of a step, unless it is
 * hurried. */
static void find_change(BssPostfilter *p, int o)
{
    BssFraming f = p->framing;
    int groups = p->shared.bands.groups;
    int top = bss_groups(f.size) - 1;
    BssBins *bins = p->bins[o].y;
    float share = p->hurried ? 1 : 1 / (float)bss_max((f.hops + 1) / 2 - p->hop, 1);
    p->bin_kernels->apply(&p->bins[o], groups, share, bss_room_tone_draw(&p->tone));
    memset(bins + groups, 0, (top + 1 - groups) * sizeof *bins);
    bss_fft_from_bins(p->fft, bins, 1, bins[top].re[0], p->samples, f.size - f.synthesis);
}

static float input_energy(BssPostfilter *p, int mic, int64_t start)
{
    const float *hop = bss_ring_view(&p->inputs, mic, start, p->samples, p->framing.hop);
    return p->sample_kernels->dot(hop, hop, p->framing.hop);
}

/* Training takes even steps, as its loss is reckoned on them. */
static void hurry_if_sudden(BssPostfilter *p, float *const *outputs, const int *mic, int64_t start,
                            int at)
{
    float seconds = (float)p->framing.hop / (float)p->setup.rate;
    bool sudden = false;
    for (int o = 0; o < p->setup.outputs; o++) {
        float *recent = &p->tracks[o].recent;
        float energy = p->sample_kernels->dot(outputs[o] + at, outputs[o] + at, p->framing.hop);
        sudden |= energy > SUDDEN * *recent ||
                  (p->tracks[o].activity > OPEN && energy > RISING * *recent &&
                   energy > UNHEARD * input_energy(p, mic[o], start + at));
        *recent = fmaxf(*recent * (1 - seconds / RECENT_SECONDS), energy);
    }
    bool early = sudden && !p->setup.decider && (float)p->hop * seconds >= SHORTEST_STEP_SECONDS;
    p->hurried = early || (p->hop > 0 && p->hurried);
    p->hop = early ? 0 : p->hop;
}

static void give_hop(BssPostfilter *p, int o, float *samples)
{
    BssFraming f = p->framing;
    float *fresh = p->samples + f.size - f.synthesis;
    if (p->idle)
        bss_zero(fresh, f.synthesis);
    else
        find_change(p, o);
    bss_ring_get(&p->filtered, o, p->filtered.end - f.synthesis, samples, f.hop);
    p->bin_kernels->overlap(samples, p->tracks[o].change, fresh, p->synthesis, f.hop, f.synthesis);
}

void bss_postfilter_run(BssPostfilter *p, const float *const *inputs, float *const *outputs,
                        float *const *activity, const int *mic, double depth_db)
{
    const BssPostfilterSetup *setup = &p->setup;
    BssFraming f = p->framing;
    int64_t start = p->inputs.end - setup->lead;
    for (int i = 0; i < setup->inputs; i++)
        bss_ring_put(&p->inputs, i, p->inputs.end, inputs[i], setup->block);
    p->inputs.end += setup->block;
    for (int o = 0; o < setup->outputs; o++)
        bss_habits_boost(p->habits, setup->outputs, o, p->boosts_db[mic[o]] / 10);
    for (int at = 0; at < setup->block; at += f.hop) {
        hurry_if_sudden(p, outputs, mic, start, at);
        if (p->hop == 0) {
            /* What comes out before the stream's start is dropped. */
            bool early = start + at + f.size + p->ahead < 0 && !setup->decider;
            p->idle = early || (p->depth == 0 && depth_db == 0);
            p->depth = (float)(1 - pow(10, -depth_db / 20));
        }
        p->filtered.end += f.hop;
        for (int o = 0; o < setup->outputs; o++) {
            bss_ring_put(&p->filtered, o, p->filtered.end - f.hop, outputs[o] + at, f.hop);
            if (!p->idle)
                analyse(p, o, mic[o], start + at + f.hop);
        }
        if (p->hop == 0 && !p->idle)
            decide(p);
        for (int o = 0; o < setup->outputs; o++) {
            float chance = p->idle ? -1 : p->tracks[o].activity;
            give_hop(p, o, outputs[o] + at);
            for (int t = at; t < at + f.hop; t++)
                activity[o][t] = chance;
        }
        p->hop = (p->hop + 1) % f.hops;
        p->slot = (p->slot + 1) % p->slots;
    }
}
