/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Overlap-save, on frames of two hops. A block that ends within a hop has zeros for the rest of the
 * frame, which a causal filter does not reach. */
#include "leak_kalman.h"

#include "dsp/fft.h"
#include "dsp/sizes.h"
#include "kalman_kernels.h"

/* The filters change once in a hop. A longer one costs more in each block, and a shorter one more
 * in all. */
static const double LONGEST_HOP_SECONDS = 0.022;
/* The filters are so long, and a leak is expected to fall to 1/e of its power in so long. More of
 * either takes in more echoes, for more CPU and more noise. */
static const double LENGTH_SECONDS = 0.19, DECAY_SECONDS = 0.07;
/* A leak is expected to last so long, with this share of its source's power for each hertz: a move
 * changes long waves less. More power suits lapel microphones, and less desk ones. */
static const double MEMORY_SECONDS = 5, POWER_PER_HZ = 1e-5;
/* Below the one, it would add more rumble than it takes. Above the other, a leak changes too fast
 * to be followed. */
static const double LOWEST_HZ = 120, HIGHEST_HZ = 8000;
/* Up to here a leak is held to its expected power, and above it ever less. Higher follows a head
 * less far, and lower takes more from the harmonics of two singers. */
static const double STRICT_HZ = 700;
/* From this activity on, all of the leak is taken out. The post-filter shuts a silent talker's
 * track anyway, and would take the noise of this fit for a word. More is late for a word's start.
 */
static const float ACTIVE = 0.3F;
/* It lets go by halving the filters in each of so many hops. Fewer leave a click. */
enum { RELEASE_HOPS = 6 };

typedef struct {
    float *frame;      /* the last hop, and this one so far */
    float *error;      /* a hop of zeros, and this one so far without its leak */
    BssBins *spectra;  /* [part][group]: a ring of the latest frames */
    BssBins *foreseen; /* [group]: the leak from the frames before the latest */
    BssKalmanState state;
    int mic;
    float activity;
    float share; /* of the leak, that is taken out */
} Output;

struct BssLeakKalman {
    const BssKalmanKernels *kernels;
    int count, block, hop, parts, groups;
    int filled; /* frames of this hop */
    int latest; /* its place in the rings */
    int hold;   /* hops until it stops, unless it is wanted */
    BssKalmanPrior prior;
    BssFft *fft;
    float *samples;
    BssBins *spectrum;
    Output outputs[BSS_MAX_FIR_CHANNELS];
};

static size_t cells(const BssLeakKalman *k)
{
    return (size_t)(k->count - 1) * k->parts * k->groups;
}

static void set_prior(BssLeakKalman *k, double hop_seconds)
{
    k->prior.kept = (float)exp(-hop_seconds / MEMORY_SECONDS);
    double fall = exp(-hop_seconds / DECAY_SECONDS);
    for (int p = 0; p < k->parts; p++)
        k->prior.of_part[p] = (float)(pow(fall, p) * (1 - fall) / (1 - pow(fall, k->parts)));
    for (int bin = 0; bin < k->groups * BSS_LANES; bin++) {
        double hz = bin / (2 * hop_seconds);
        double power = hz < LOWEST_HZ ? 0 : POWER_PER_HZ * hz;
        k->prior.of_group[bin / BSS_LANES][bin % BSS_LANES] = (float)power;
        k->prior.most_of_group[bin / BSS_LANES][bin % BSS_LANES] =
            (float)(power * fmax(hz / STRICT_HZ, 1));
    }
}

BssLeakKalman *bss_leak_kalman_new(BssArena *arena, int rate, int outputs, int block)
{
    BssLeakKalman *k = BSS_NEW(arena, BssLeakKalman, 1);
    if (!k)
        return NULL;
    int hop = bss_max(bss_power_of_two(LONGEST_HOP_SECONDS * rate), 2 * BSS_LANES);
    int size = 2 * hop;
    int groups = bss_min((int)(HIGHEST_HZ * size / rate), hop) / BSS_LANES;
    int parts = bss_min((int)ceil(LENGTH_SECONDS * rate / hop), BSS_KALMAN_MOST_PARTS);
    *k = (BssLeakKalman){.kernels = BSS_BEST(bss_kalman_kernels),
                         .count = outputs,
                         .block = block,
                         .hop = hop,
                         .parts = parts,
                         .groups = groups,
                         .prior = {.of_group = BSS_NEW(arena, BssVec, groups),
                                   .most_of_group = BSS_NEW(arena, BssVec, groups)},
                         .fft = bss_fft_new(arena, size),
                         .samples = BSS_NEW(arena, float, size),
                         .spectrum = BSS_NEW(arena, BssBins, hop / BSS_LANES)};
    for (int o = 0; o < outputs; o++)
        k->outputs[o] =
            (Output){.frame = BSS_NEW(arena, float, size),
                     .error = BSS_NEW(arena, float, size),
                     .spectra = BSS_NEW(arena, BssBins, (size_t)parts * groups),
                     .foreseen = BSS_NEW(arena, BssBins, groups),
                     .state = {BSS_NEW(arena, BssBins, cells(k)), BSS_NEW(arena, BssVec, cells(k)),
                               BSS_NEW(arena, BssVec, groups), BSS_NEW(arena, BssVec, groups),
                               BSS_NEW(arena, BssVec, groups)}};
    if (arena->failed)
        return NULL;
    set_prior(k, (double)hop / rate);
    return k;
}

void bss_leak_kalman_restart(BssLeakKalman *k)
{
    k->hold = k->filled = 0;
}

void bss_leak_kalman_note_activity(BssLeakKalman *k, float *const *activity)
{
    for (int o = 0; o < k->count; o++)
        k->outputs[o].activity = activity[o][k->block - 1];
}

static const Output *other_of(const BssLeakKalman *k, int output, int n)
{
    return &k->outputs[n + (n >= output)];
}

/* With the frames of the parts before `end`. */
static void find_sources(const BssLeakKalman *k, int output, int end, BssKalmanSources *sources)
{
    sources->others = k->count - 1;
    sources->parts = k->parts;
    sources->groups = k->groups;
    for (int p = 0; p < end; p++) {
        ptrdiff_t slot = (k->latest + k->parts - p) % k->parts;
        for (int n = 0; n < sources->others; n++)
            sources->frames[n][p] = other_of(k, output, n)->spectra + slot * k->groups;
    }
}

static BssKalmanPrior prior_of(const BssLeakKalman *k, int output, const BssFilterFit *fit)
{
    BssKalmanPrior prior = k->prior;
    for (int n = 0; n < k->count - 1; n++) {
        float ratio = fit->gains[other_of(k, output, n)->mic] / fit->gains[k->outputs[output].mic];
        prior.of_other[n] = ratio * ratio;
    }
    return prior;
}

static void start(BssLeakKalman *k, int output, const BssFilterFit *fit)
{
    Output *out = &k->outputs[output];
    BssKalmanPrior prior = prior_of(k, output, fit);
    BssVec *variance = out->state.variances;
    out->share = 0;
    bss_zero(out->frame, 2 * (ptrdiff_t)k->hop);
    memset(out->spectra, 0, (size_t)k->parts * k->groups * sizeof *out->spectra);
    memset(out->foreseen, 0, k->groups * sizeof *out->foreseen);
    memset(out->state.leaks, 0, cells(k) * sizeof *out->state.leaks);
    memset(out->state.own, 0, k->groups * sizeof *out->state.own);
    for (int n = 0; n < k->count - 1; n++)
        for (int p = 0; p < k->parts; p++)
            for (int g = 0; g < k->groups; g++)
                *variance++ = prior.of_other[n] * prior.of_part[p] * prior.of_group[g];
}

/* Turns `spectrum` into `samples`, from `first` on. They are too large by the frame's size. */
static void to_samples(BssLeakKalman *k, int first)
{
    memset(k->spectrum + k->groups, 0, (k->hop / BSS_LANES - k->groups) * sizeof *k->spectrum);
    bss_fft_from_bins(k->fft, k->spectrum, 1, 0, k->samples, first);
}

/* The leak is in `samples`. Its share glides to its goal in about a hop. */
static void take_out(const BssLeakKalman *k, Output *out, float *restrict piece, int frames)
{
    const float *restrict leaks = k->samples + k->hop + k->filled;
    float *restrict error = out->error + k->hop + k->filled;
    float scale = 0.5F / (float)k->hop;
    float share = out->share;
    float slope = (fminf(fmaxf(out->activity / ACTIVE, 0), 1) - share) / (float)k->hop;
    for (int n = 0; n < frames; n++) {
        error[n] = piece[n] - scale * leaks[n];
        piece[n] -= (share + slope * (float)n) * scale * leaks[n];
    }
    out->share += slope * (float)frames;
}

static void cancel_piece(BssLeakKalman *k, float *const *outputs, int at, int frames)
{
    int first = k->hop + k->filled;
    for (int o = 0; o < k->count; o++) {
        Output *out = &k->outputs[o];
        bss_copy(out->frame + first, outputs[o] + at, frames);
        bss_fft_to_bins(k->fft, out->frame, NULL, k->spectrum, 1);
        bss_copy_bins(out->spectra + (ptrdiff_t)k->latest * k->groups, k->spectrum, k->groups);
    }
    for (int o = 0; o < k->count; o++) {
        Output *out = &k->outputs[o];
        BssKalmanSources sources;
        find_sources(k, o, 1, &sources);
        bss_copy_bins(k->spectrum, out->foreseen, k->groups);
        k->kernels->predict(&out->state, &sources, 0, 1, k->spectrum);
        to_samples(k, first);
        take_out(k, out, outputs[o] + at, frames);
    }
    k->filled += frames;
}

/* Cuts a part back to a hop of taps. */
static void constrain(BssLeakKalman *k, BssBins *leak)
{
    bss_copy_bins(k->spectrum, leak, k->groups);
    to_samples(k, 0);
    bss_zero(k->samples + k->hop, k->hop);
    bss_fft_to_bins(k->fft, k->samples, NULL, k->spectrum, 1);
    for (int g = 0; g < k->groups; g++)
        leak[g] = bins_scale(k->spectrum[g], vec_all(0.5F / (float)k->hop));
}

static void learn(BssLeakKalman *k, int output, const BssFilterFit *fit)
{
    Output *out = &k->outputs[output];
    BssKalmanPrior prior = prior_of(k, output, fit);
    BssKalmanSources sources;
    find_sources(k, output, k->parts, &sources);
    bss_fft_to_bins(k->fft, out->error, NULL, k->spectrum, 1);
    k->kernels->correct(&out->state, &sources, &prior, k->spectrum);
    /* The parts change slowly, so they can take turns. */
    for (ptrdiff_t n = 0; n < sources.others; n++)
        constrain(k, out->state.leaks + (n * k->parts + k->latest) * k->groups);
}

static void let_go(BssLeakKalman *k, int output)
{
    BssBins *leaks = k->outputs[output].state.leaks;
    for (size_t n = 0; n < cells(k); n++)
        leaks[n] = bins_scale(leaks[n], vec_all(0.5F));
}

static void next_hop(BssLeakKalman *k)
{
    k->filled = 0;
    k->latest = (k->latest + 1) % k->parts;
    for (int o = 0; o < k->count; o++) {
        Output *out = &k->outputs[o];
        BssKalmanSources sources;
        find_sources(k, o, k->parts, &sources);
        bss_copy(out->frame, out->frame + k->hop, k->hop);
        bss_zero(out->frame + k->hop, k->hop);
        memset(out->foreseen, 0, k->groups * sizeof *out->foreseen);
        k->kernels->predict(&out->state, &sources, 1, k->parts, out->foreseen);
    }
}

void bss_leak_kalman_run(BssLeakKalman *k, float *const *outputs, const int *mic,
                         const BssFilterFit *fit, bool cancel)
{
    bool wanted = cancel && fit->restless;
    int piece = bss_min(k->block, k->hop);
    if (wanted && !k->hold) {
        for (int o = 0; o < k->count; o++)
            k->outputs[o].mic = mic[o];
        for (int o = 0; o < k->count; o++)
            start(k, o, fit);
        k->hold = RELEASE_HOPS;
    }
    /* Outputs that have changed places have other leaks. */
    for (int o = 0; o < k->count; o++)
        wanted &= k->outputs[o].mic == mic[o];
    for (int at = 0; at < k->block && k->hold; at += piece) {
        cancel_piece(k, outputs, at, piece);
        if (k->filled < k->hop)
            continue;
        for (int o = 0; o < k->count; o++) {
            if (wanted)
                learn(k, o, fit);
            else
                let_go(k, o);
        }
        k->hold = wanted ? RELEASE_HOPS : k->hold - 1;
        next_hop(k);
    }
}
