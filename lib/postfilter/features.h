/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the network sees of each track. All are ratios or likenesses, so that neither the level nor
 * the number of tracks shows. docs/postfilter.md lists them. */
#pragma once

#include "bins.h"
#include "noise_floor.h"

#define BSS_FEATURES 32

typedef struct {
    BssPerBand column[BSS_FEATURES];
} BssFeatures;

/* What is usual for one track, over more time than the network remembers. Starts zeroed. */
typedef struct {
    BssNoiseFloor noise;                     /* at the microphone */
    BssPerBand peak;                         /* of Y */
    BssPerBand y_tail, r_tail;               /* dying away as a room does */
    BssPerBand leak_in, leak_out, cancelled; /* bels: see features.c */
    float level;                             /* the microphone's smoothed power */
    float loudest;               /* of late: the geometric mean of that and its rival's */
    float least_lead, most_lead; /* bels: the range of their ratio, while they were loud */
    bool led;                    /* that range is set */
    float age;                   /* seconds with sound */
    float boost;                 /* bels: what the microphone lacks beside the others */
} BssHabits;

/* The boost, as a ratio of powers. */
static inline float bss_habits_gain(const BssHabits *habits)
{
    return habits->boost != 0 ? powf(10, habits->boost) : 1;
}

/* Gives track `o` of `count` this boost. */
static inline void bss_habits_boost(BssHabits *habits, int count, int o, float bels)
{
    if (bels == habits[o].boost)
        return;
    habits[o].level *= powf(10, bels - habits[o].boost);
    for (int k = 0; k < count; k++) {
        float shift = (bels - habits[o].boost) * (k == o ? 1 : -1 / (float)(count - 1));
        habits[k].least_lead += shift;
        habits[k].most_lead += shift;
    }
    habits[o].boost = bels;
}

/* In seconds. */
typedef struct {
    float step;
    float ahead;     /* from the frame to the one that `BssMeasures.ahead` is of */
    float synthesis; /* the length of that window */
} BssTiming;

typedef struct {
    /* Takes one step's measures of `count` tracks, and updates their habits. */
    void (*features_of)(const BssBands *bands, const BssTiming *timing, const BssMeasures *measures,
                        BssHabits *habits, int count, BssFeatures *features);
} BssFeatureKernels;

BSS_DECLARE_KERNELS(BssFeatureKernels, bss_feature_kernels);
