/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A convolver whose filters a learner keeps up to date:
 *
 *     input -> chunker -> learner's thread -> filter queue -> convolver -> output
 *
 * Unless the stream is live, each block waits for the filters that are due at it, so that every
 * run adopts the same filters at the same frame. */
#pragma once

#include "convolver.h"
#include "learner.h"

typedef struct BssAdaptiveFilter BssAdaptiveFilter;

/* The learner hears `setup->ahead` frames before the convolver. It is fed from `setup->input`,
 * which must keep one chunk more than the convolver needs. */
BssAdaptiveFilter *bss_adaptive_filter_new(const BssCoreSetup *setup, BssLearner *learner,
                                           const BssConvolverShape *shape);

/* Filters one block, and returns the filters in use. */
const BssFilters *bss_adaptive_filter_run(BssAdaptiveFilter *filter, const float *const *inputs,
                                          float *const *outputs);

/* As the calls of BssCoreOps. _hear is false if a live learner has missed audio. */
bool bss_adaptive_filter_hear(BssAdaptiveFilter *filter, int frames);
void bss_adaptive_filter_end(BssAdaptiveFilter *filter);
void bss_adaptive_filter_restart(BssAdaptiveFilter *filter);
void bss_adaptive_filter_forget(BssAdaptiveFilter *filter);
void bss_adaptive_filter_wake(BssAdaptiveFilter *filter);
bool bss_adaptive_filter_load(BssAdaptiveFilter *filter, const BssFilters *saved, BssError *error);

/* After a restart: the output trails by `lead`, and the learner's taps before that are dropped. */
void bss_adaptive_filter_hasten(BssAdaptiveFilter *filter, int lead);

/* The tracks have drifted until now, and are kept in step from here on. */
void bss_adaptive_filter_note_in_step(BssAdaptiveFilter *filter);

const BssFilters *bss_adaptive_filter_in_use(const BssAdaptiveFilter *filter);
bool bss_adaptive_filter_has_learned(const BssAdaptiveFilter *filter); /* or loaded */
const BssFilterFit *bss_adaptive_filter_fit(const BssAdaptiveFilter *filter);
