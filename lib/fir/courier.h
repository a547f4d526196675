/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs a learner on its own thread: carries audio to it and filters back, without a lock. */
#pragma once

#include "convolver.h"
#include "learner.h"

/* The arena stops the thread, once `cancelled` is raised. */
BssCourier *bss_courier_new(const BssCoreSetup *setup, BssLearner *learner,
                            BssConvolver *convolver);

/* False if a live learner was too far behind to take the audio. */
bool bss_courier_hear(BssCourier *courier, const float *const *inputs, int frames);
void bss_courier_end(BssCourier *courier);

/* Call before each block: hands the convolver what is due. Unless the stream is live, it waits
 * for the learner, so that every run adopts the same filters at the same frame. */
void bss_courier_deliver(BssCourier *courier, int block);

void bss_courier_restart(BssCourier *courier);
void bss_courier_forget(BssCourier *courier);
void bss_courier_wake(BssCourier *courier);

/* Before the first chunk only. */
void bss_courier_load(BssCourier *courier, const BssFilters *filters);

const BssFilters *bss_courier_filters(const BssCourier *courier);
bool bss_courier_converged(const BssCourier *courier);
