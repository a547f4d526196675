/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inner loops of leakage.c and activity.c, which look at the outputs. */
#pragma once

#include "leakage.h"

enum { BSS_MOST_LEAK_FRAMES = BSS_HOPS(MOVE_LOOK_BACK_MS) };

typedef struct {
    /* For each row that is `judged`, sums over the other outputs: adds m of eq. 8 to its misfit,
     * and to `explained`, how well its recent leak explains each frame. */
    void (*judge_band)(const BssOutputView *view, int band, BssPlaces places, const bool *judged,
                       float *misfits, float explained[][BSS_MOST_LEAK_FRAMES]);
    /* For each output, the power of the row's leak in it, against that in its microphone; or
     * 0, if the microphone hardly hears the row's source. */
    void (*compare_band)(const BssOutputView *view, int band, BssPlaces places, int row,
                         float *shares);
    /* The outputs' powers in so many bands of one frame, [band][row]. */
    void (*find_powers)(float *powers, const BssBins *demixing, const BssBins *x, int mics,
                        int bands);
} BssLeakageKernels;

BSS_DECLARE_KERNELS(BssLeakageKernels, bss_leakage_kernels);
