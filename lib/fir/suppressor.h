/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns down the bleed that the filters leave, and falls back to the input where they do harm. */
#pragma once

#include "convolver.h"

typedef struct BssSuppressor BssSuppressor;

/* Frames by which it delays the convolver's output. */
int bss_suppressor_lag(int rate, int block);

BssSuppressor *bss_suppressor_new(BssArena *arena, int rate, const BssConvolverShape *shape);

/* Takes the convolver's block of inputs and outputs, and replaces the outputs. `damaged` says that
 * the filters have just missed some of their input. */
void bss_suppressor_run(BssSuppressor *suppressor, const float *const *inputs,
                        float *const *outputs, const BssFilters *filters, double depth_db,
                        bool damaged);
void bss_suppressor_restart(BssSuppressor *suppressor);
