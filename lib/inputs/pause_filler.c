/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pause_filler.h"

#include <stdlib.h>

#include "dsp/sizes.h"

/* Where a frame of the filled track was before this pause was put in. */
static int64_t without(const BssRecorderPause *pause, int64_t position)
{
    int64_t past = position - pause->position;
    return position - (past < 0 ? 0 : past < pause->frames ? past : pause->frames);
}

static void fetch(void *context, int channel, int64_t position, float *samples, int count)
{
    const BssPauseFiller *f = context;
    for (int run; count > 0; count -= run, position += run, samples += run) {
        int64_t own = position;
        bool silent = false;
        run = count;
        for (int n = f->count - 1; n >= 0 && !silent; n--) {
            const BssRecorderPause *pause = &f->pauses[n];
            if (!(pause->channels >> channel & 1))
                continue;
            int64_t end = pause->position + pause->frames;
            silent = own >= pause->position && own < end;
            run = own < end ? bss_up_to((silent ? end : pause->position) - own, run) : run;
            own = without(pause, own);
        }
        if (silent)
            bss_zero(samples, run);
        else
            f->own.fetch(f->own.context, channel, own, samples, run);
    }
}

BssSignals bss_filler_signals(BssPauseFiller *filler)
{
    return (BssSignals){fetch, filler};
}

int64_t bss_filler_join(const BssPauseFiller *f, int channel, int64_t position, int reach)
{
    int64_t own = position;
    for (int n = f->count - 1; n >= 0; n--) {
        const BssRecorderPause *pause = &f->pauses[n];
        if (!(pause->channels >> channel & 1))
            continue;
        own = without(pause, own);
        if (llabs(own - pause->position) <= reach)
            return position - (own - pause->position);
    }
    return position;
}

static void lengthen(BssPauseFiller *f, uint64_t channels, int64_t frames)
{
    for (; channels; channels &= channels - 1)
        f->tracks[__builtin_ctzll(channels)].frames += frames;
}

void bss_filler_add(BssPauseFiller *f, BssRecorderPause pause)
{
    f->pauses[f->count++] = pause;
    lengthen(f, pause.channels, pause.frames);
}

void bss_filler_undo(BssPauseFiller *f)
{
    f->count--;
    lengthen(f, f->pauses[f->count].channels, -f->pauses[f->count].frames);
}

/* By way of the inverse, which leaps over any spans within the pause. */
static BssClock clock_without(BssArena *arena, const BssRecorderPause *pause, const BssClock *clock)
{
    double position = (double)pause->position;
    BssSpan spans[] = {{0, 0, 1}, {position, position + (double)pause->frames, 1}};
    BssClock filled = bss_clock_inverse(arena, clock);
    BssClock back = bss_clock_chain(arena, &(BssClock){spans, 2}, &filled, 0);
    return bss_clock_inverse(arena, &back);
}

void bss_filler_restore(const BssPauseFiller *f, BssArena *arena, int channel, BssPlace *place)
{
    int64_t frames = f->tracks[channel].frames;
    for (int n = f->count - 1; n >= 0; n--) {
        const BssRecorderPause *pause = &f->pauses[n];
        if (!(pause->channels >> channel & 1))
            continue;
        place->clock = clock_without(arena, pause, &place->clock);
        place->working = clock_without(arena, pause, &place->working);
        int64_t last_shared = without(pause, frames - place->unshared[1]);
        frames -= pause->frames;
        place->unshared[0] = without(pause, place->unshared[0]);
        place->unshared[1] = frames - last_shared;
        place->unique = without(pause, place->unique);
    }
}
