/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stand_in.h"

#include "dsp/sizes.h"

/* A track that misses less than this of the others misses no word. */
static const double LEAST_GAP_MS = 50;
/* A pause is placed to about a second. Less lets sound that is out of step through, and more leaves
 * the demixer a microphone short for longer. */
static const double PAUSE_MARGIN_MS = 2000;

/* Of the timeline. */
typedef struct {
    int64_t start, end;
} Extent;

struct BssStandIn {
    const BssSchedule *schedule;
    BssClient *client;
    BssRetimer *retimer;
    Extent extents[BSS_MAX_CHANNELS]; /* empty for a track that is passed, or silent throughout */
    /* The time before which a pause has put each track out of step, and the part of that which no
     * other track holds. */
    int64_t displaced[BSS_MAX_CHANNELS];
    Extent unique[BSS_MAX_CHANNELS];
    float block[BSS_RECORDING_BLOCK];
};

/* The frames of digital silence that a track starts or ends with. */
static int64_t padding(BssStandIn *s, int channel, bool at_end)
{
    BssSignals tracks = bss_client_signals(s->client);
    int64_t frames = s->schedule->tracks[channel].frames;
    for (int64_t done = 0; done < frames && !s->client->stopped; done += BSS_RECORDING_BLOCK) {
        int count = bss_up_to(frames - done, BSS_RECORDING_BLOCK);
        tracks.fetch(tracks.context, channel, at_end ? frames - done - count : done, s->block,
                     count);
        for (int t = 0; t < count; t++)
            if (s->block[at_end ? count - 1 - t : t] != 0)
                return done + t;
    }
    return frames;
}

static Extent extent_of(BssStandIn *s, BssArena *arena, int channel)
{
    int64_t frames = s->schedule->tracks[channel].frames;
    int64_t first = padding(s, channel, false);
    BssClock back = bss_clock_inverse(arena, &s->schedule->clocks[channel]);
    if (first == frames || arena->failed)
        return (Extent){0};
    int64_t end = frames - padding(s, channel, true);
    return (Extent){(int64_t)ceil(bss_clock_position(&back, (double)first)),
                    (int64_t)floor(bss_clock_position(&back, (double)end))};
}

/* Has the track begin after its pause, if what comes before is displaced. */
static void set_aside(BssStandIn *s, BssArena *arena, int channel)
{
    const BssPlace *place = &s->schedule->places[channel];
    Extent *extent = &s->extents[channel];
    BssClock back = bss_clock_inverse(arena, &s->schedule->clocks[channel]);
    if (!place->displaced || arena->failed)
        return;
    int64_t resumed =
        place->unshared[0] + bss_frames(PAUSE_MARGIN_MS, s->client->setup->settings.rate);
    s->unique[channel] =
        (Extent){extent->start, (int64_t)bss_clock_position(&back, (double)place->unique)};
    extent->start = s->displaced[channel] = (int64_t)bss_clock_position(&back, (double)resumed);
}

BssStandIn *bss_stand_in_new(BssArena *arena, const BssSchedule *schedule, BssClient *client,
                             BssRetimer *retimer)
{
    const BssSettings *settings = &client->setup->settings;
    BssStandIn *s = BSS_NEW(arena, BssStandIn, 1);
    if (!s)
        return NULL;
    BssClient reader =
        *client; /* whose count of bad samples is dropped, as it reads out of order */
    *s = (BssStandIn){.schedule = schedule, .client = &reader, .retimer = retimer};
    for (int c = 0; c < settings->channels; c++) {
        s->displaced[c] = schedule->start;
        if (settings->pass_channels >> c & 1)
            continue;
        s->extents[c] = extent_of(s, arena, c);
        set_aside(s, arena, c);
    }
    client->stopped = reader.stopped;
    s->client = client;
    return arena->failed ? NULL : s;
}

/* Returns a bit for each track that stands in at `time`, and brings `end` down to where that may
 * change. */
static uint64_t cast(const BssStandIn *s, int channel, int64_t time, int64_t *end)
{
    const BssSettings *settings = &s->client->setup->settings;
    const Extent *own = &s->extents[channel];
    int least = bss_frames(LEAST_GAP_MS, settings->rate);
    uint64_t tracks = 0;
    for (int c = 0; c < settings->channels; c++) {
        const Extent *other = &s->extents[c];
        bool needed = time < own->start ? other->start < own->start - least
                                        : time >= own->end && other->end > own->end + least;
        tracks |= (uint64_t)(needed && time >= other->start && time < other->end) << c;
        int64_t change = time < other->start ? other->start : other->end;
        *end = change > time && change < *end ? change : *end;
    }
    return own->start < own->end ? tracks : 0;
}

void bss_stand_in_withhold(const BssStandIn *s, int channel, int64_t time, float *samples,
                           int count)
{
    bss_zero(samples, bss_up_to(s->displaced[channel] - time, count));
}

static void add_unique(BssStandIn *s, int64_t time, float *samples, int count)
{
    for (int c = 0; c < s->client->setup->settings.channels; c++) {
        int first = bss_up_to(s->unique[c].start - time, count);
        int run = bss_up_to(s->unique[c].end - time, count) - first;
        if (run <= 0)
            continue;
        bss_retime(s->retimer, bss_client_signals(s->client), c, &s->schedule->clocks[c],
                   time + first, s->block, run);
        s->client->kernels->add_scaled(samples + first, s->block, 1, run);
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
        for (uint64_t left = tracks; left; left &= left - 1) {
            int c = __builtin_ctzll(left);
            bss_retime(s->retimer, bss_client_signals(s->client), c, &s->schedule->clocks[c],
                       time + done, s->block, run);
            s->client->kernels->add_scaled(samples + done, s->block,
                                           1 / (float)__builtin_popcountll(tracks), run);
        }
    }
    add_unique(s, time, samples, count);
}
