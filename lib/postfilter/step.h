/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "features.h"

/* What a step of so many seconds shows of `count` tracks. */
typedef struct {
    const BssBands *bands;
    float seconds;
    int count;
    const BssMeasures *measures;
    BssHabits *habits;
    BssFeatures *features;
    bool long_window; /* as a recording has */
} BssStep;
