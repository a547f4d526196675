/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The work of permutation_alignment.c on the bins of one band. */
#pragma once

#include "dsp/isa.h"
#include "workspace.h"

typedef struct {
    BssFrames frames;
    float nearness[BSS_MOST_ROWS]; /* the worth of being twice as loud at this row's microphone */
    float *profiles;  /* [band][row][frame]: its share of the power, with mean 0 and length to 1 */
    float *broadband; /* [row][frame] */
    BssBins *demixing;
    bool *moved; /* whether a band's outputs have changed places in any bin */
} BssProfiles;

typedef struct BssPermutationKernels {
    /* Reorders each bin's rows to match the profiles around it. The context is a BssProfiles. */
    BssBandJob *align_bins;
} BssPermutationKernels;

BSS_DECLARE_KERNELS(BssPermutationKernels, bss_permutation_kernels);
