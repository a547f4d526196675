/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the moment of a step of gain, which the talkers show only to a second or more. */
#pragma once

#include "timing.h"

/* Sets `at` for steps that are merged, and on the timeline. False if memory ran out. */
bool bss_steps_place(BssGainSteps *steps, BssCoarse *coarse, const BssPlace *places);
