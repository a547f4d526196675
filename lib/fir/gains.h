/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The suppressor's work on one short frame.
 *
 * y is what the filters kept of the microphone's signal x, and r = x - y is what they removed. Each
 * side spills into the other: bleed is left in y, and a little of the talker is lost to r. Spill
 * has the fine spectrum of its origin, and two talkers do not share theirs, so the estimate of it
 * may rise only while the two sides look alike. It falls whenever one side is seen to be lower. */
#pragma once

#include "dsp/isa.h"
#include "dsp/vec.h"

#define BSS_OCTET_BINS (BSS_LANES * BSS_LANES)

enum { BSS_KEPT, BSS_REMOVED, BSS_SIDES };

/* One side in eight neighbouring groups of bins, a lane for each group. */
typedef struct {
    BssVec power, tail, peak; /* smoothed; dying away as a room does; lately the greatest */
    BssVec spill;             /* how much of this side's power shows up in the other */
    BssVec now;               /* the mean of each group's `bins` */
    BssVec bins[BSS_LANES];   /* lightly smoothed power, a lane for each bin */
} BssSide;

typedef struct {
    BssSide sides[BSS_SIDES];
    BssVec suppressed; /* the power of y that is taken for bleed */
    BssVec opposed;    /* -Re(y r*), smoothed: where it is positive, the filters added power */
} BssOctet;

typedef struct {
    BssOctet *octets;
    float *y, *r;         /* this frame's spectra */
    float alike, opposed; /* from 0 to 1 */
    float unalike;        /* share of the last seconds */
    float likeness;       /* correlation of the two sides' fine spectra */
} BssGainState;

typedef struct {
    int octets;
    float voiced_groups;            /* those that hold a voice's harmonics */
    float quick, slow, tail, learn; /* shares of the new frame, by time constant */
    float floor;                    /* least gain */
    float extra_spill;              /* known of, beyond what is estimated */
} BssGainRates;

typedef struct {
    /* Replaces each output's spectrum y by the part of it to take away. */
    void (*estimate_errors)(BssGainState *states, int outputs, const BssGainRates *rates);
} BssGainKernels;

BSS_DECLARE_KERNELS(BssGainKernels, bss_gain_kernels);
