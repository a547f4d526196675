/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "relay.h"

#include <stdatomic.h>

#include "bssdemix.h"
#include "dsp/elementwise.h"
#include "dsp/sizes.h"
#include "dsp/thread.h"
#include "dsp/wait.h"

enum { SLOTS = BSS_RELAY_BLOCKS + 1 };

typedef struct {
    float **inputs, **outputs, **activity, **addend;
    int mic[BSS_MAX_FIR_CHANNELS];
    double depth_db;
    bool lost;
    float boosts_db[BSS_MAX_FIR_CHANNELS];
} Slot;

struct BssRelay {
    BssPostfilter *postfilter;
    BssPostfilterSetup setup;
    Slot slots[SLOTS];
    int64_t sent, done; /* blocks, as far as the caller knows */
    int64_t first;      /* since the last restart */
    bool threaded;
    pthread_t thread;
    sem_t work, progress;
    atomic_bool closing;
};

static void work(BssRelay *relay, int64_t block)
{
    const Slot *slot = &relay->slots[block % SLOTS];
    if (slot->lost)
        bss_postfilter_note_loss(relay->postfilter);
    bss_postfilter_boost(relay->postfilter, slot->boosts_db);
    bss_postfilter_run(relay->postfilter, (const float *const *)slot->inputs, slot->outputs,
                       slot->activity, slot->mic, slot->depth_db);
}

static void *serve(void *argument)
{
    BssRelay *relay = argument;
    bss_float_mode_enter();
    for (int64_t block = 0;; block++) {
        bss_semaphore_wait(&relay->work);
        if (relay->closing)
            return NULL;
        work(relay, block);
        sem_post(&relay->progress);
    }
}

static void stop(void *argument)
{
    BssRelay *relay = argument;
    relay->closing = true;
    sem_post(&relay->work);
    if (relay->threaded)
        pthread_join(relay->thread, NULL);
}

BssRelay *bss_relay_new(BssArena *arena, BssPostfilter *postfilter, const BssPostfilterSetup *setup,
                        bool threaded)
{
    BssRelay *relay = BSS_NEW(arena, BssRelay, 1);
    for (int n = 0; n < SLOTS && relay; n++)
        relay->slots[n] = (Slot){.inputs = bss_arena_planes(arena, setup->inputs, setup->block),
                                 .outputs = bss_arena_planes(arena, setup->outputs, setup->block),
                                 .activity = bss_arena_planes(arena, setup->outputs, setup->block),
                                 .addend = bss_arena_planes(arena, setup->outputs, setup->block)};
    if (!relay || arena->failed)
        return NULL;
    relay->postfilter = postfilter;
    relay->setup = *setup;
    sem_init(&relay->work, 0, 0);
    sem_init(&relay->progress, 0, 0);
    /* A thread that cannot start costs only time. */
    relay->threaded = threaded && bss_thread_start(&relay->thread, serve, relay);
    return bss_arena_own(arena, relay, stop);
}

float *const *bss_relay_addend(BssRelay *relay)
{
    float **addend = relay->slots[relay->sent % SLOTS].addend;
    for (int o = 0; o < relay->setup.outputs; o++)
        bss_zero(addend[o], relay->setup.block);
    return addend;
}

static void send(BssRelay *relay, const BssRelayBlock *block)
{
    const BssPostfilterSetup *setup = &relay->setup;
    Slot *slot = &relay->slots[relay->sent % SLOTS];
    for (int i = 0; i < setup->inputs; i++)
        bss_copy(slot->inputs[i], block->inputs[i], setup->block);
    for (int o = 0; o < setup->outputs; o++) {
        bss_copy(slot->outputs[o], block->outputs[o], setup->block);
        slot->mic[o] = block->mic[o];
    }
    slot->depth_db = block->depth_db;
    slot->lost = block->lost;
    bss_copy(slot->boosts_db, block->boosts_db, setup->inputs);
    relay->sent++;
    if (relay->threaded)
        sem_post(&relay->work);
    else
        work(relay, relay->done++);
}

static void wait_for(BssRelay *relay, int64_t blocks)
{
    for (; relay->done < blocks; relay->done++)
        bss_semaphore_wait(&relay->progress);
}

void bss_relay_run(BssRelay *relay, const BssRelayBlock *block)
{
    const BssPostfilterSetup *setup = &relay->setup;
    int64_t due = relay->sent - BSS_RELAY_BLOCKS;
    send(relay, block);
    if (due < relay->first) {
        for (int o = 0; o < setup->outputs; o++) {
            bss_zero(block->outputs[o], setup->block);
            bss_zero(block->activity[o], setup->block);
        }
        return;
    }
    wait_for(relay, due + 1);
    const Slot *slot = &relay->slots[due % SLOTS];
    for (int o = 0; o < setup->outputs; o++) {
        bss_copy(block->outputs[o], slot->outputs[o], setup->block);
        bss_pass_add(block->outputs[o], slot->addend[o], setup->block);
        bss_copy(block->activity[o], slot->activity[o], setup->block);
        block->mic[o] = slot->mic[o];
    }
}

void bss_relay_wait(BssRelay *relay)
{
    wait_for(relay, relay->sent);
}

void bss_relay_restart(BssRelay *relay)
{
    bss_relay_wait(relay);
    relay->first = relay->sent;
}
