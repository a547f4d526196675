/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "mute_detector.h"

#include <stdlib.h>

#include "debug.h"
#include "dsp/sizes.h"
#include "frame_store.h"

enum { ABSENT = BSS_HOPS(ABSENT_MS) };

BssMuteDetector bss_mute_detector_new(int mics)
{
    BssMuteDetector detector = {0};
    for (int i = 0; i < mics; i++)
        detector.muted_hops[i] = ABSENT;
    return detector;
}

static int loudest_other(const BssSlot *slot, int mics, int mic)
{
    int loudest = (mic + 1) % mics;
    for (int j = 0; j < mics; j++)
        loudest = j != mic && slot->levels[j] > slot->levels[loudest] ? j : loudest;
    return loudest;
}

/* Before the run, was the microphone well above it whenever the other was as loud as now? */
static bool used_to_hear(const BssFrameStore *store, int mic, const BssSteadyRun *run, int other)
{
    int now = bss_frame_store_at(store, store->count - 1)->levels[other];
    int frames = 0;
    int faint = 0;
    for (int place = 0; place < store->count - run->hops; place++) {
        const BssSlot *slot = bss_frame_store_at(store, place);
        if (slot->muted >> mic & 1 || abs(slot->levels[other] - now) > AS_LOUD_DB ||
            slot->levels[mic] > now || loudest_other(slot, store->geometry.mics, mic) != other)
            continue;
        frames++;
        faint += slot->levels[mic] < run->most + DEAF_DB;
    }
    return frames >= BSS_HOPS(HEARD_MS) && faint <= frames / FAINT_PARTS;
}

/* Returns how many of the newest frames the microphone proves to have missed. */
static int follow_run(BssSteadyRun *run, const BssFrameStore *store, int mic)
{
    const BssSlot *slot = bss_frame_store_at(store, store->count - 1);
    int other = loudest_other(slot, store->geometry.mics, mic);
    int level = slot->levels[mic];
    int others = slot->levels[other];
    if (!run->hops || bss_max(run->most, level) - bss_min(run->least, level) > STEADY_DB)
        *run = (BssSteadyRun){0, level, level, others, others, false};
    run->hops = bss_min(run->hops + 1, store->count);
    run->least = bss_min(run->least, level);
    run->most = bss_max(run->most, level);
    run->others_least = bss_min(run->others_least, others);
    run->others_most = bss_max(run->others_most, others);
    if (run->deaf)
        return 1;
    run->deaf = level > BSS_SILENCE_DB && run->hops >= BSS_HOPS(STEADY_MS) &&
                run->others_most - run->others_least >= 2 * STEADY_DB &&
                used_to_hear(store, mic, run, other);
    if (run->deaf)
        bss_trace((double)slot->position / store->geometry.rate, "iva: microphone %d is muted",
                  mic);
    return run->deaf ? run->hops : 0;
}

void bss_mute_detector_mark(BssMuteDetector *detector, const BssFrameStore *store, unsigned zeros)
{
    int n = store->geometry.mics;
    if (zeros == (1U << n) - 1)
        return;
    detector->absent = 0;
    for (int i = 0; i < n; i++) {
        int missed = bss_max(follow_run(&detector->runs[i], store, i), (int)(zeros >> i & 1));
        int *hops = &detector->muted_hops[i];
        for (int place = store->count - missed; place < store->count; place++)
            bss_frame_store_at(store, place)->muted |= 1U << i;
        detector->mutes[i] *= 1 - FRAME_MS / 2.0F / GATE_MEMORY_MS;
        detector->mutes[i] += (float)(missed && !*hops);
        *hops = missed ? bss_min(*hops + missed, ABSENT) : 0;
        bool gated = detector->mutes[i] > GATE_MUTES;
        detector->absent |= (unsigned)(gated || *hops == ABSENT) << i;
    }
}

int bss_mute_detector_start(const BssMuteDetector *detector, const BssFrameStore *store,
                            unsigned mics)
{
    unsigned gone = 0;
    for (int i = 0; i < store->geometry.mics; i++)
        gone |= (unsigned)(detector->muted_hops[i] == ABSENT) << i;
    int place = store->count;
    while (place > 0 && bss_frame_store_at(store, place - 1)->muted & gone & mics)
        place--;
    return place < store->count ? place : -1;
}
