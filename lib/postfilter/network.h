/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The post-filter's network, as tools/train/network.py defines it. */
#pragma once

#include <math.h>

#include "features.h"

#define BSS_NARROW 32 /* units in each band */
#define BSS_WIDE 48   /* units across the bands */
#define BSS_GROUPS 6  /* of neighbouring bands, which those units see and speak to */
#define BSS_BLOCKS 2

#define BSS_LINEAR(inputs, outputs)                                                                \
    struct {                                                                                       \
        float weights[inputs][outputs], bias[outputs];                                             \
    }

typedef struct {
    BSS_LINEAR(BSS_GROUPS *BSS_NARROW, BSS_WIDE) gather;
    BSS_LINEAR(BSS_WIDE, 2 * BSS_WIDE) across; /* gates and values */
    BSS_LINEAR(2 * BSS_WIDE, BSS_GROUPS *BSS_NARROW) spread;
    BSS_LINEAR(BSS_NARROW, 3 * BSS_NARROW) within; /* gates, values, and half of the mix */
    float recall[BSS_NARROW][BSS_NARROW];          /* the other half, from the memory */
} BssBlockWeights;

/* As embed.py arranges weights.f16. */
typedef struct {
    float place[BSS_BANDS][BSS_NARROW];
    BSS_LINEAR(BSS_FEATURES, BSS_NARROW) read;
    BssBlockWeights blocks[BSS_BLOCKS];
    struct {
        float weights[BSS_GAINS][BSS_NARROW], bias[BSS_GAINS];
    } write;
    struct {
        float weights[2 * BSS_WIDE], bias;
    } activity;
} BssWeights;

typedef union {
    _Alignas(64) float values[sizeof(BssWeights) / sizeof(float)];
    BssWeights layers;
} BssStoredWeights;

extern const BssStoredWeights bss_weights;

/* One track's. Starts zeroed. */
typedef struct {
    struct {
        _Alignas(BssVec) float across[BSS_WIDE];
        float within[BSS_BANDS][BSS_NARROW];
    } blocks[BSS_BLOCKS];
} BssNetworkState;

/* All from 0 to 1. */
typedef struct {
    BssPerBand gains[BSS_GAINS];
    float activity; /* the chance that the track's own source is sounding */
    /* The rest is not the network's. */
    float suspicion;    /* the greatest activity of late, dying away */
    BssPerBand refused; /* how far even what is cut must be the microphone's */
} BssDecision;

/* 0 up to `start`, and 1 from `end` on, which may be the lower. */
BSS_INLINE float bss_ramp(float value, float start, float end)
{
    return fminf(fmaxf((value - start) / (end - start), 0), 1);
}

/* Raises `keep` in a vector of bands to at least this. What is added is the filters' output, as the
 * other gains mean nothing where the network had shut a band. */
BSS_INLINE void bss_decision_open(BssDecision *decision, int v, BssVec least)
{
    BssVec before = decision->gains[BSS_GAIN_KEEP].vec[v];
    BssVec after = decision->gains[BSS_GAIN_KEEP].vec[v] = vec_max(least, before);
    for (int n = BSS_GAIN_RESTORE; n < BSS_GAINS; n++)
        decision->gains[n].vec[v] *= before / (after + BSS_LEAST_POWER);
    BssVec *restored = &decision->gains[BSS_GAIN_RESTORE].vec[v];
    *restored = vec_max(*restored, decision->refused.vec[v]);
}

typedef struct {
    /* One step of each of `count` tracks. */
    void (*step)(BssNetworkState *states, const BssFeatures *features, BssDecision *decisions,
                 int count);
} BssNetworkKernels;

BSS_DECLARE_KERNELS(BssNetworkKernels, bss_network_kernels);
