/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a separating matrix, whose rows have any order and size, to the matrix of the outputs. */
#pragma once

#include "arena.h"
#include "kernels.h"

typedef struct {
    int n, sources;
    BssScaling scaling;
    int mic_of_row[BSS_MAX_CHANNELS];
    int row[BSS_MAX_CHANNELS], mic[BSS_MAX_CHANNELS]; /* of each output */
    double work[BSS_MAX_CHANNELS][2 * BSS_MAX_CHANNELS];
    float worth[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS];
} BssScaler;

BssScaler *bss_scaler_new(BssArena *arena, const BssSettings *settings);

/* `powers` are those of the outputs of `b`. Once `settled`, the order changes only for a clear
 * gain. False, with `outputs` left alone, if `b` is singular. */
bool bss_scaler_run(BssScaler *scaler, const BssMatrix *b, const float *powers, bool settled,
                    BssMatrix *outputs);
