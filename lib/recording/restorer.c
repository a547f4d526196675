/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "restorer.h"

#include "dsp/sizes.h"

/* The most by which the clock goes back on where it has been. */
static double longest_return(const BssClock *clock)
{
    double furthest = -INFINITY;
    double longest = 0;
    for (int n = 1; n < clock->count; n++) {
        furthest = fmax(furthest, bss_span_position(&clock->spans[n - 1], clock->spans[n].time));
        longest = fmax(longest, furthest - clock->spans[n].position);
    }
    return longest;
}

BssRestorer bss_restorer_new(BssArena *arena, BssRestorer r)
{
    if (!r.clock || bss_clock_is_steady(r.clock))
        return r;
    r.back = bss_clock_inverse(arena, r.clock);
    r.changes = bss_ring_new(arena, 1, 3 * BSS_RECORDING_BLOCK + (int)longest_return(&r.back));
    r.block = bss_arena_planes(arena, 2, BSS_RECORDING_BLOCK);
    return r;
}

static void fetch_changes(void *context, int channel, int64_t time, float *samples, int count)
{
    const BssRestorer *r = context;
    bss_ring_get(&r->changes, channel, time - r->start, samples, count);
}

/* Writes the frames of the track that need no changes from `known` on. */
static void write_up_to(BssRestorer *r, double known)
{
    BssSignals tracks = bss_client_signals(r->client);
    while (r->written < r->frames && !r->client->stopped) {
        int n = bss_clock_find(&r->back, (double)r->written);
        const BssSpan *span = &r->back.spans[n];
        double end =
            fmin(floor(bss_span_time(span, known - BSS_RESAMPLER_REACH - 2)), (double)r->frames);
        end = n + 1 < r->back.count ? fmin(end, ceil(span[1].time)) : end;
        int count = bss_up_to((int64_t)end - r->written, BSS_RECORDING_BLOCK);
        if (!count)
            return;
        tracks.fetch(tracks.context, r->channel, r->written, r->block[0], count);
        bss_retime(r->retimer, (BssSignals){fetch_changes, r}, 0, &r->back, r->written, r->block[1],
                   count);
        r->client->kernels->add_scaled(r->block[0], r->block[1], 1, count);
        bss_client_write(r->client, r->output, r->written, r->block[0], count);
        r->written += count;
    }
}

void bss_restorer_add(BssRestorer *r, int64_t time, const float *samples, int count)
{
    if (!r->block) {
        int64_t position = r->clock ? (int64_t)bss_clock_position(r->clock, (double)time) : time;
        int early = bss_up_to(r->first - position, count);
        bss_client_write(r->client, r->output, position + early, samples + early,
                         bss_up_to(r->frames - position, count) - early);
        return;
    }
    float *change = r->block[0];
    bss_retime(r->retimer, bss_client_signals(r->client), r->channel, r->clock, time, change,
               count);
    for (int t = 0; t < count; t++)
        change[t] = samples[t] - change[t];
    bss_ring_put(&r->changes, 0, r->changes.end, change, count);
    r->changes.end += count;
    write_up_to(r, (double)(time + count));
}

void bss_restorer_finish(BssRestorer *r)
{
    if (r->block)
        write_up_to(r, INFINITY);
}
