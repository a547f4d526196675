/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stand_in.h"

#include "dsp/sizes.h"

/* Returns a bit for each track that stands in at `time`, and brings `end` down to where that may
 * change. */
static uint64_t cast(BssStandIn *s, int channel, int64_t time, int64_t *end)
{
    uint64_t running = bss_coverage_at(s->coverage, time, end);
    if (!((s->coverage->tracks & ~running) >> channel & 1))
        return 0;
    if (running != s->running) {
        bool enough = __builtin_popcountll(running) >= s->coverage->client->setup->settings.sources;
        s->running = running;
        s->made_up = s->predictor && enough ? bss_predictor_faithful(s->predictor, running) : 0;
    }
    return s->made_up >> channel & 1 ? 0 : running;
}

static void add_track(BssStandIn *s, int channel, float gain, int64_t time, float *samples,
                      int count)
{
    const BssCoverage *c = s->coverage;
    bss_retime(c->retimer, bss_client_signals(c->client), channel, &c->schedule->clocks[channel],
               time, s->block, count);
    c->client->kernels->add_scaled(samples, s->block, gain, count);
}

static void add_unique(BssStandIn *s, int64_t time, float *samples, int count)
{
    for (uint64_t left = s->coverage->tracks; left; left &= left - 1) {
        const BssExtent *unique = &s->coverage->unique[__builtin_ctzll(left)];
        int first = bss_up_to(unique->start - time, count);
        int run = bss_up_to(unique->end - time, count) - first;
        if (run > 0)
            add_track(s, __builtin_ctzll(left), 1, time + first, samples + first, run);
    }
}

void bss_stand_in_fill(BssStandIn *s, int channel, int64_t time, float *samples, int count)
{
    for (int done = 0, run; done < count; done += run) {
        int64_t end = time + count;
        uint64_t tracks = cast(s, channel, time + done, &end);
        run = (int)(end - time) - done;
        if (tracks)
            bss_zero(samples + done, run);
        for (uint64_t left = tracks; left; left &= left - 1)
            add_track(s, __builtin_ctzll(left), 1 / (float)__builtin_popcountll(tracks),
                      time + done, samples + done, run);
    }
    add_unique(s, time, samples, count);
}
