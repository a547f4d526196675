/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "coverage.h"

#include "dsp/sizes.h"
#include "restorer.h"

/* A track that misses less than this of the others misses no word. */
static const double LEAST_GAP_MS = 50;
/* A pause that was not followed is placed to about a second. Less lets sound that is out of step
 * through, and more leaves the demixer a microphone short for longer. */
static const double PAUSE_MARGIN_MS = 2000;

/* The frames of digital silence that a track starts or ends with. */
static int64_t padding(BssClient *client, int channel, bool at_end)
{
    float block[BSS_RECORDING_BLOCK];
    BssSignals tracks = bss_client_signals(client);
    int64_t frames = client->tracks[channel].frames;
    for (int64_t done = 0; done < frames && !client->stopped; done += BSS_RECORDING_BLOCK) {
        int count = bss_up_to(frames - done, BSS_RECORDING_BLOCK);
        tracks.fetch(tracks.context, channel, at_end ? frames - done - count : done, block, count);
        for (int t = 0; t < count; t++)
            if (block[at_end ? count - 1 - t : t] != 0)
                return done + t;
    }
    return frames;
}

/* A track begins after its pause, if what comes before is displaced. */
static void measure(BssCoverage *c, BssArena *arena, BssClient *reader, int channel)
{
    const BssPlace *place = &c->schedule->places[channel];
    int64_t frames = c->schedule->tracks[channel].frames;
    int64_t first = padding(reader, channel, false);
    BssClock back = bss_clock_inverse(arena, &c->schedule->clocks[channel]);
    if (first == frames || arena->failed)
        return;
    int64_t end = frames - padding(reader, channel, true);
    BssExtent *extent = &c->extents[channel];
    *extent = (BssExtent){(int64_t)ceil(bss_clock_position(&back, (double)first)),
                          (int64_t)floor(bss_clock_position(&back, (double)end))};
    c->tracks |= UINT64_C(1) << channel;
    if (!place->displaced)
        return;
    int64_t resumed =
        place->unshared[0] + bss_frames(PAUSE_MARGIN_MS, reader->setup->settings.rate);
    c->unique[channel] =
        (BssExtent){extent->start, (int64_t)bss_clock_position(&back, (double)place->unique)};
    extent->start = c->displaced[channel] = (int64_t)bss_clock_position(&back, (double)resumed);
}

/* Tracks that start or end at nearly the same time are taken to do so together. */
static void even_out(BssCoverage *c)
{
    BssExtent exact[BSS_MAX_CHANNELS];
    memcpy(exact, c->extents, sizeof exact);
    for (uint64_t left = c->tracks; left; left &= left - 1) {
        BssExtent *own = &c->extents[__builtin_ctzll(left)];
        BssExtent widest = {own->start - c->least, own->end + c->least};
        for (uint64_t others = c->tracks; others; others &= others - 1) {
            const BssExtent *other = &exact[__builtin_ctzll(others)];
            if (other->start >= widest.start && other->start < own->start)
                own->start = other->start;
            if (other->end <= widest.end && other->end > own->end)
                own->end = other->end;
        }
    }
}

BssCoverage *bss_coverage_new(BssArena *arena, const BssSchedule *schedule, BssClient *client,
                              BssRetimer *retimer)
{
    const BssSettings *settings = &client->setup->settings;
    BssCoverage *c = BSS_NEW(arena, BssCoverage, 1);
    if (!c)
        return NULL;
    *c =
        (BssCoverage){schedule, client, retimer, .least = bss_frames(LEAST_GAP_MS, settings->rate)};
    /* Its count of bad samples is dropped, as it reads out of order. */
    BssClient reader = *client;
    for (int channel = 0; channel < settings->channels; channel++) {
        c->displaced[channel] = schedule->start;
        if (!(settings->pass_channels >> channel & 1))
            measure(c, arena, &reader, channel);
    }
    client->stopped = reader.stopped;
    even_out(c);
    return arena->failed ? NULL : c;
}

/* Whether `time` is in `extent`; brings `end` down to where that changes. */
static bool is_within(BssExtent extent, int64_t time, int64_t *end)
{
    int64_t change = time < extent.start ? extent.start : extent.end;
    *end = change > time && change < *end ? change : *end;
    return time >= extent.start && time < extent.end;
}

/* What a track lacks at the end of the span that holds at `time`, if anything. */
static BssExtent next_gap(const BssCoverage *c, const BssClock *clock, int64_t time)
{
    int n = bss_clock_find(clock, (double)time) + 1;
    if (n == clock->count)
        return (BssExtent){time, time};
    int64_t end = (int64_t)ceil(clock->spans[n].time);
    int64_t lack = llrint(-bss_clock_slip(clock, n) / clock->spans[n - 1].pace);
    return (BssExtent){lack > c->least ? end - lack : end, end};
}

uint64_t bss_coverage_at(const BssCoverage *c, int64_t time, int64_t *end)
{
    uint64_t running = 0;
    for (uint64_t left = c->tracks; left; left &= left - 1) {
        int channel = __builtin_ctzll(left);
        if (is_within(c->extents[channel], time, end) &&
            !is_within(next_gap(c, &c->schedule->clocks[channel], time), time, end))
            running |= UINT64_C(1) << channel;
    }
    return running;
}

void bss_coverage_read(const BssCoverage *c, int channel, int64_t time, float *samples, int count)
{
    bss_retime(c->retimer, bss_client_signals(c->client), channel, &c->schedule->clocks[channel],
               time, samples, count);
    bss_zero(samples, bss_up_to(c->displaced[channel] - time, count));
}
