/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sound that the learner remembers, as half-overlapping short frames. It forgets by evidence
 * and not by age, so that a silent talker is not lost.
 *
 * A frame lives in a slot. Its place is its index among those remembered, oldest first. */
#pragma once

#include <stdint.h>

#include "dsp/dc.h"
#include "dsp/hum.h"
#include "fir/response.h"
#include "mute_detector.h"

#define BSS_SILENCE_DB (-250)
#define BSS_DB_STEPS 512 /* from there up */

/* Who sounds in a frame, by row: see activity.h. */
typedef struct {
    float shares[BSS_MOST_ROWS]; /* of the power */
    float leads[BSS_MOST_ROWS];  /* of the sound, in bands where the source is rising and on top */
} BssLabel;

/* The microphone that a talker is nearest to: see proximity.h. */
typedef struct {
    int nearest;
    unsigned heard; /* a bit for each microphone with a level; none if nothing was found */
    float levels_db[BSS_MOST_ROWS]; /* of that talker, as recorded */
} BssProximity;

typedef struct {
    int64_t serial;              /* consecutive where the sound is continuous */
    int64_t position;            /* of the frame's centre */
    int level;                   /* dB */
    short levels[BSS_MOST_ROWS]; /* dB, of each microphone before its gain */
    float powers[BSS_MOST_ROWS]; /* and after it */
    unsigned muted;              /* a bit for each microphone */
    BssLabel label;
    BssProximity proximity;
} BssSlot;

typedef struct BssFrameStore {
    BssGeometry geometry;
    int capacity, quota; /* slots in all, and those that each source can keep against the rest */
    BssSlot *slots;
    BssBins *spectra; /* [slot][band][mic] */
    float *samples;   /* [slot][mic][frame / 2]: the frame's first half, at the low rate */
    int *order;       /* the slot of each place, and then the free ones */
    int count;
    int quiet, deafening;           /* levels between which a frame is worth learning from */
    float gains[BSS_MOST_ROWS];     /* in all that is remembered: see gain_balance.h */
    float boosts_db[BSS_MOST_ROWS]; /* of weak microphones: see leads.h */

    const BssSampleKernels *kernels;
    BssTransform full, low;
    float *window, **recent, **overlap;
    BssDc dc[BSS_MOST_ROWS];
    BssHum hum[BSS_MOST_ROWS];
    BssMuteDetector mutes;
    int64_t serial;
    int unbroken; /* hops since the sound last broke off, up to 2 */
} BssFrameStore;

/* `kept` and `ahead` are in frames of the stream. */
BssFrameStore bss_frame_store_new(BssArena *arena, const BssGeometry *geometry, int kept,
                                  int ahead);

/* Takes one hop from `offset` on. True if that made a frame, which is then the newest; the first
 * hop after a break does not. */
bool bss_frame_store_add(BssFrameStore *store, const float *const *inputs, int offset,
                         int64_t position);
void bss_frame_store_break(BssFrameStore *store);

/* Multiplies each microphone by a factor, in what is remembered and from now on. */
void bss_frame_store_scale(BssFrameStore *store, const float *factors);

/* Forgets the places from `first` up to, but not with, `end`. */
void bss_frame_store_drop(BssFrameStore *store, int first, int end);

static inline BssSlot *bss_frame_store_at(const BssFrameStore *store, int place)
{
    return &store->slots[store->order[place]];
}

static inline BssBins *bss_frame_store_spectrum(const BssFrameStore *store, int place)
{
    return store->spectra +
           (ptrdiff_t)store->order[place] * store->geometry.bands * store->geometry.mics;
}

/* Whether the frame holds a bang, or lacks a muted microphone. Neither tells of the room. */
static inline bool bss_frame_store_misleads(const BssFrameStore *store, int place)
{
    const BssSlot *slot = bss_frame_store_at(store, place);
    return slot->level >= store->deafening || slot->muted & ~store->mutes.absent;
}

/* Whether the frame is worth learning from. */
static inline bool bss_frame_store_sounds(const BssFrameStore *store, int place)
{
    return bss_frame_store_at(store, place)->level > store->quiet &&
           !bss_frame_store_misleads(store, place);
}
