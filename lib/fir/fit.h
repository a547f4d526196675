/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a learner says of how its filters fit the sound. */
#pragma once

#include "bssdemix.h"

typedef struct {
    bool converged;
    bool restless;                         /* the talkers move, so no one set can fit for long */
    float gains[BSS_MAX_FIR_CHANNELS];     /* if so, what evens out the levels of the microphones */
    float boosts_db[BSS_MAX_FIR_CHANNELS]; /* what evens them out, once one is weak */
} BssFilterFit;
