/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Takes out the bleed that the filters leave, and puts back what they wrongly removed. */
#pragma once

#include "network.h"

typedef struct BssPostfilter BssPostfilter;

/* Stands in for the network, which is how training gets its examples. */
typedef void BssDecider(void *context, int output, const BssFeatures *features,
                        BssDecision *decision);

typedef struct {
    int rate, inputs, outputs;
    int block;           /* two or three times a power of two */
    int lead;            /* frames by which the filters' outputs trail their inputs */
    BssDecider *decider; /* NULL for the network */
    void *context;
} BssPostfilterSetup;

/* Frames by which it delays the filters' outputs. */
int bss_postfilter_lag(int rate, int block);

BssPostfilter *bss_postfilter_new(BssArena *arena, const BssPostfilterSetup *setup);

/* Takes a block of the filters' inputs and outputs, and replaces the outputs. Output o has the
 * level of input mic[o]. Bleed goes down by `depth_db` at most, and at 0 the outputs are only
 * delayed. Fills `activity` with the chance that each output's source sounds, or at a depth of 0
 * with -1. */
void bss_postfilter_run(BssPostfilter *postfilter, const float *const *inputs,
                        float *const *outputs, float *const *activity, const int *mic,
                        double depth_db);

/* From now on, each input counts as so much louder when the tracks are compared. */
void bss_postfilter_boost(BssPostfilter *postfilter, const float *boosts_db);

/* Frames were lost just now, and what stands in for them leaves bleed. */
void bss_postfilter_note_loss(BssPostfilter *postfilter);

/* Clears the signal's history, and keeps what is known of the tracks. */
void bss_postfilter_restart(BssPostfilter *postfilter);

/* Forgets what is known of the tracks. */
void bss_postfilter_forget(BssPostfilter *postfilter);
