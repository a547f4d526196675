/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs a post-filter a few blocks behind the convolver, so that it can have a thread of its own.
 * The samples are the same with that thread and without. */
#pragma once

#include "postfilter/postfilter.h"

/* By which the outputs trail. Fewer would leave one thread waiting whenever the other is slow. */
#define BSS_RELAY_BLOCKS 3

typedef struct BssRelay BssRelay;

/* A block, with the arguments of bss_postfilter_run(). */
typedef struct {
    const float *const *inputs;
    float *const *outputs, *const *activity;
    int *mic;
    double depth_db;
    bool lost;              /* as for bss_postfilter_note_loss() */
    const float *boosts_db; /* as for bss_postfilter_boost() */
} BssRelayBlock;

BssRelay *bss_relay_new(BssArena *arena, BssPostfilter *postfilter, const BssPostfilterSetup *setup,
                        bool threaded);

/* Silent planes, for what is to be added to the next block's outputs after the post-filter. */
float *const *bss_relay_addend(BssRelay *relay);

/* Takes a block, and replaces its outputs, activity and `mic` by those of an earlier one. */
void bss_relay_run(BssRelay *relay, const BssRelayBlock *block);

/* Until the next block, the caller may use the post-filter. */
void bss_relay_wait(BssRelay *relay);

/* Waits, and drops the blocks that have not come out. */
void bss_relay_restart(BssRelay *relay);
