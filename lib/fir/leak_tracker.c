/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "leak_tracker.h"

#include <stdlib.h>

#include "dsp/fft.h"
#include "dsp/sizes.h"
#include "leak_kernels.h"
#include "ring.h"

/* Sound so far away counts 1/e in the fit. Less follows a head more closely, with more noise. */
static const double MEMORY_SECONDS = 1;
/* The prior counts as a frame in which the other output is so many times stronger: in the far
 * treble, and more by the ratio of these two at 0 Hz, as a move changes long waves less. A weaker
 * one fits the chance likeness of two voices, and takes a talker's bleed for the cause of their
 * voice. A stronger one follows less. */
static const double PRIOR = 15, PRIOR_KNEE_HZ = 6000, PRIOR_BASS_HZ = 200;
/* Above it a leak changes too fast to be followed. */
static const double HIGHEST_HZ = 8000;

/* Of the frame that ends with a block. */
typedef struct {
    bool analysed;
    int mic[BSS_MAX_FIR_CHANNELS];
    float gains[BSS_MAX_FIR_CHANNELS]; /* of the outputs */
} Slot;

struct BssLeakTracker {
    const BssLeakKernels *kernels;
    int block;
    float weights[BSS_LEAK_REACH + 1]; /* by distance, in blocks */
    BssRing delayed;
    BssFft *fft;
    float *window, *samples;
    float **overlap; /* what the last frame leaves for the next block */
    bool overlapping;
    BssBins *spectrum;
    BssLeakFrames frames;
    Slot slots[BSS_LEAK_SLOTS];
};

BssLeakTracker *bss_leak_tracker_new(BssArena *arena, int rate, int outputs, int block)
{
    BssLeakTracker *t = BSS_NEW(arena, BssLeakTracker, 1);
    if (!t)
        return NULL;
    int size = 2 * block;
    int groups = bss_min((int)(HIGHEST_HZ * size / rate), block) / BSS_LANES;
    size_t cells = (size_t)groups * outputs * BSS_LEAK_SLOTS;
    *t = (BssLeakTracker){.kernels = BSS_BEST(bss_leak_kernels),
                          .block = block,
                          .delayed = bss_ring_new(arena, outputs, (BSS_LEAK_BLOCKS + 1) * block),
                          .fft = bss_fft_new(arena, size),
                          .window = BSS_NEW(arena, float, size),
                          .samples = BSS_NEW(arena, float, size),
                          .overlap = bss_arena_planes(arena, outputs, block),
                          .spectrum = BSS_NEW(arena, BssBins, block / BSS_LANES),
                          .frames = {outputs, groups, BSS_NEW(arena, BssBins, cells),
                                     BSS_NEW(arena, float, cells), BSS_NEW(arena, float, groups)}};
    if (arena->failed)
        return NULL;
    for (int n = 0; n <= BSS_LEAK_REACH; n++)
        t->weights[n] = (float)exp(-n * block / (MEMORY_SECONDS * rate));
    for (int g = 0; g < groups; g++) {
        double hz = (double)g * BSS_LANES * rate / size;
        t->frames.priors[g] = (float)(PRIOR * (1 + PRIOR_KNEE_HZ / (hz + PRIOR_BASS_HZ)));
    }
    /* Used on the way in and out, it undoes the scale of both transforms. */
    for (int n = 0; n < block; n++)
        t->window[n] = t->window[size - 1 - n] =
            sinf((float)M_PI * ((float)n + 0.5F) / (float)size) / sqrtf((float)size);
    return t;
}

void bss_leak_tracker_restart(BssLeakTracker *t)
{
    t->delayed.end = 0;
    t->overlapping = false;
    memset(t->slots, 0, sizeof t->slots);
}

/* The slot of the block that came so many before the latest. */
static int slot_at(const BssLeakTracker *t, int age)
{
    return (int)((t->delayed.end / t->block + BSS_LEAK_SLOTS - age) % BSS_LEAK_SLOTS);
}

static void analyse(BssLeakTracker *t, int slot)
{
    const BssLeakFrames *frames = &t->frames;
    int size = 2 * t->block;
    for (ptrdiff_t o = 0; o < frames->outputs; o++) {
        const float *frame =
            bss_ring_view(&t->delayed, (int)o, t->delayed.end - size, t->samples, size);
        BssVec gain = vec_all(t->slots[slot].gains[o]);
        bss_fft_to_bins(t->fft, frame, t->window, t->spectrum, 1);
        for (ptrdiff_t g = 0; g < frames->groups; g++)
            frames->bins[(g * frames->outputs + o) * BSS_LEAK_SLOTS + slot] =
                bins_scale(t->spectrum[g], gain);
    }
    t->kernels->weigh(frames, slot);
}

/* Takes the leak in the middle frame out of its first block, and keeps that of its second. */
static void cancel_leak(BssLeakTracker *t, float *const *outputs)
{
    int middle = slot_at(t, BSS_LEAK_REACH);
    int block = t->block;
    float weights[BSS_LEAK_SLOTS];
    for (int age = 0; age < BSS_LEAK_SLOTS; age++)
        weights[slot_at(t, age)] =
            t->slots[slot_at(t, age)].analysed ? t->weights[abs(age - BSS_LEAK_REACH)] : 0;
    for (int o = 0; o < t->frames.outputs; o++) {
        float scale = 1 / t->slots[middle].gains[o];
        memset(t->spectrum, 0, block / BSS_LANES * sizeof *t->spectrum);
        t->kernels->predict(&t->frames, weights, middle, o, t->spectrum);
        bss_fft_from_bins(t->fft, t->spectrum, 1, 0, t->samples, 0);
        for (int n = 0; n < block; n++) {
            outputs[o][n] -= scale * t->window[n] * t->samples[n];
            t->overlap[o][n] = scale * t->window[block + n] * t->samples[block + n];
        }
    }
}

void bss_leak_tracker_run(BssLeakTracker *t, float *const *outputs, int *mic,
                          const BssFilterFit *fit, bool cancel)
{
    int count = t->frames.outputs;
    for (int o = 0; o < count; o++)
        bss_ring_put(&t->delayed, o, t->delayed.end, outputs[o], t->block);
    t->delayed.end += t->block;
    Slot *latest = &t->slots[slot_at(t, 0)];
    latest->analysed = fit->restless && cancel;
    for (int o = 0; o < count; o++) {
        latest->mic[o] = mic[o];
        latest->gains[o] = fit->gains[mic[o]];
    }
    if (latest->analysed)
        analyse(t, slot_at(t, 0));

    int64_t start = t->delayed.end - (int64_t)(BSS_LEAK_BLOCKS + 1) * t->block;
    for (int o = 0; o < count; o++) {
        mic[o] = start < 0 ? mic[o] : t->slots[slot_at(t, BSS_LEAK_BLOCKS)].mic[o];
        bss_ring_get(&t->delayed, o, start, outputs[o], t->block);
        for (int n = 0; n < t->block && t->overlapping; n++)
            outputs[o][n] -= t->overlap[o][n];
    }
    t->overlapping = cancel && t->slots[slot_at(t, BSS_LEAK_REACH)].analysed;
    if (t->overlapping)
        cancel_leak(t, outputs);
}
