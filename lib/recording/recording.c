/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The public calls for a whole recording. */
#include <stdlib.h>

#include "dsp/sizes.h"
#include "error.h"
#include "schedule.h"
#include "settings.h"
#include "stream/demixer.h"

/* More of either separates little better, and takes memory. */
static const double LATENCY_MS = 1000, LEARN_AHEAD_MS = 90000;
/* Less for more samples a second than this, so that 8 channels at 48 kHz stay under 1 GB. */
static const double WIDE_LEARN_AHEAD_MS = 60000, WIDE = 7 * 48000;
static const double INTERVAL_MS = 250;
/* So that counts of blocks fit an int, and a double tells a frame's fractions apart. */
static const double LONGEST_TRACK_HOURS = 1000, MOST_FRAMES = 0x1p40;

struct BssRecording {
    BssRecordingSetup setup; /* resolved */
    BssArena loaded_arena;
    BssFilterFile loaded; /* no outputs if there is none */
    BssSchedule schedule;
    BssEdits edits;
    bool surveyed, keeps_lead_in;
    BssDemixer *demixer; /* from the last pass two, or else one that has heard nothing */
    bool fresh;          /* the latter */
};

BssRecordingSetup bss_recording_default(int rate, int channels)
{
    BssRecordingSetup setup = {.settings = bss_settings_default(rate, channels),
                               .interval_ms = INTERVAL_MS};
    setup.settings.latency_ms = LATENCY_MS;
    setup.settings.learn_ahead_ms =
        (double)rate * channels > WIDE ? WIDE_LEARN_AHEAD_MS : LEARN_AHEAD_MS;
    return setup;
}

static bool check(const BssRecordingSetup *setup, BssError *error)
{
    const BssSettings *s = &setup->settings;
    if (!setup->read || !setup->write)
        return bss_fail(error, BSS_ERROR_SETTINGS, "a recording needs a read and a write callback");
    if (!(setup->interval_ms > 0))
        return bss_fail(error, BSS_ERROR_SETTINGS, "the interval is %g ms, but must be above 0",
                        setup->interval_ms);
    if (setup->align && (s->channels > BSS_MAX_FIR_CHANNELS || s->rate < BSS_MIN_FIR_RATE ||
                         s->rate > BSS_MAX_FIR_RATE))
        return bss_fail(error, BSS_ERROR_SETTINGS,
                        "aligning takes up to %d channels at %d to %d Hz, not %d at %d Hz",
                        BSS_MAX_FIR_CHANNELS, BSS_MIN_FIR_RATE, BSS_MAX_FIR_RATE, s->channels,
                        s->rate);
    return true;
}

BssRecording *bss_recording_new(const BssRecordingSetup *setup, BssError *error)
{
    BssRecordingSetup resolved = *setup;
    resolved.settings.live = false;
    if (!bss_settings_resolve(&resolved.settings, error) || !check(&resolved, error))
        return NULL;
    BssRecording *r = calloc(1, sizeof *r);
    if (!r) {
        bss_fail(error, BSS_ERROR_MEMORY, "not enough memory for a recording");
        return NULL;
    }
    r->setup = resolved;
    r->demixer = bss_demixer_new(&resolved.settings, error);
    r->fresh = true;
    if (r->demixer)
        return r;
    free(r);
    return NULL;
}

static void clear_edits(BssRecording *r)
{
    bss_arena_clear(&r->edits.arena);
    r->edits = (BssEdits){0};
}

void bss_recording_free(BssRecording *r)
{
    if (!r)
        return;
    bss_demixer_free(r->demixer);
    bss_arena_clear(&r->schedule.arena);
    clear_edits(r);
    bss_arena_clear(&r->loaded_arena);
    free(r);
}

bool bss_recording_load(BssRecording *r, const char *path, BssError *error)
{
    if (r->surveyed || !r->fresh)
        return bss_fail(error, BSS_ERROR_TOO_LATE, "filters must be loaded before pass one");
    BssArena arena = {0};
    BssFilterFile file = {0};
    bool done = bss_filter_file_read(&file, path, &arena, error);
    if (r->setup.align) /* pass one takes out the offsets */
        memset(file.delays, 0, sizeof file.delays);
    done = done && bss_demixer_take(r->demixer, &file, error);
    bss_arena_clear(done ? &r->loaded_arena : &arena);
    if (done) {
        r->loaded_arena = arena;
        r->loaded = file;
        r->loaded.filters.mic = file.filters.mic ? r->loaded.mic : NULL;
    }
    return done;
}

/* The filters are for tracks in step. Offsets that a stream can take out are saved with them. */
bool bss_recording_save(BssRecording *r, const char *path, BssError *error)
{
    if (!r->demixer)
        return bss_fail(error, BSS_ERROR_MEMORY, "pass two had no memory, so there are no filters");
    const BssPipeline *pipeline = bss_demixer_pipeline(r->demixer);
    int channels = r->surveyed ? r->setup.settings.channels : 0;
    double lateness[BSS_MAX_CHANNELS];
    double latest = -INFINITY;
    double earliest = INFINITY;
    for (int c = 0; c < channels; c++) {
        const BssClock *clock = &r->schedule.clocks[c];
        lateness[c] = bss_clock_is_steady(clock) ? bss_clock_position(clock, 0) : INFINITY;
        lateness[c] -= pipeline->tracks.delays[c];
        latest = fmax(latest, lateness[c]);
        earliest = fmin(earliest, lateness[c]);
    }
    if (!channels || latest - earliest > pipeline->reach)
        return bss_demixer_save(r->demixer, path, error);
    int delays[BSS_MAX_CHANNELS] = {0};
    for (int c = 0; c < channels; c++)
        delays[c] = (int)(latest - lateness[c]);
    return bss_demixer_save_delayed(r->demixer, delays, path, error);
}

bool bss_recording_survey(BssRecording *r, const BssTrack *tracks, BssError *error)
{
    const BssSettings *s = &r->setup.settings;
    double most = s->rate < BSS_MIN_FIR_RATE
                      ? MOST_FRAMES
                      : fmin(LONGEST_TRACK_HOURS * 3600 * s->rate, MOST_FRAMES);
    for (int c = 0; c < s->channels; c++)
        if (tracks[c].frames < 0 || (double)tracks[c].frames > most)
            return bss_fail(error, BSS_ERROR_SETTINGS,
                            "track %d has %.0f frames, but the limit is 0 to %.0f", c,
                            (double)tracks[c].frames, most);
    bss_arena_clear(&r->schedule.arena);
    clear_edits(r);
    r->schedule = (BssSchedule){0};
    memcpy(r->schedule.tracks, tracks, s->channels * sizeof *tracks);
    BssClient client = bss_client_enter(&r->setup, r->schedule.tracks);
    bool done = bss_pass_one(&r->schedule, &client, r->loaded.filters.outputs > 0);
    r->surveyed = bss_client_leave(&client, error) &&
                  (done || bss_fail(error, BSS_ERROR_MEMORY, "not enough memory for pass one"));
    return r->surveyed;
}

/* One that has heard nothing, and knows what pass one found. */
static bool prepare_demixer(BssRecording *r, BssError *error)
{
    const BssSchedule *schedule = &r->schedule;
    BssSettings settings = r->setup.settings;
    settings.pass_channels |= schedule->passed;
    if (schedule->matrix.outputs) {
        settings.controls.adapt = false;
        settings.learn_ahead_ms = 0;
    }
    if (!r->fresh || schedule->passed || schedule->matrix.outputs) {
        bss_demixer_free(r->demixer);
        r->demixer = bss_demixer_new(&settings, error);
        r->fresh = false;
        if (!r->demixer ||
            (r->loaded.filters.outputs && !bss_demixer_take(r->demixer, &r->loaded, error)))
            return false;
    }
    r->fresh = false;
    BssPipeline *pipeline = bss_demixer_pipeline(r->demixer);
    pipeline->follower.meter = NULL; /* a recording's clocks are those of pass one */
    if (schedule->in_step)
        bss_alignment_settle(&pipeline->alignment);
    return !schedule->matrix.outputs ||
           pipeline->core->ops->load(pipeline->core, &schedule->matrix, error);
}

void bss_recording_keep_lead_in(BssRecording *r)
{
    r->keeps_lead_in = true;
}

bool bss_recording_separate(BssRecording *r, BssError *error)
{
    if (!r->surveyed)
        return bss_fail(error, BSS_ERROR_SETTINGS, "pass one must come before pass two");
    if (!prepare_demixer(r, error))
        return false;
    clear_edits(r);
    BssClient client = bss_client_enter(&r->setup, r->schedule.tracks);
    bool done = bss_pass_two(&r->schedule, &client, r->demixer, r->keeps_lead_in,
                             &r->schedule.findings, &r->edits);
    return bss_client_leave(&client, error) &&
           (done || bss_fail(error, BSS_ERROR_MEMORY, "not enough memory for pass two"));
}

const BssFindings *bss_recording_findings(const BssRecording *r)
{
    return &r->schedule.findings;
}

static const BssClock *clock_of(const BssRecording *r, int channel)
{
    bool known = r->surveyed && channel >= 0 && channel < r->setup.settings.channels;
    return known ? &r->schedule.places[channel].clock : NULL;
}

double bss_recording_position(const BssRecording *r, int channel, double time)
{
    return clock_of(r, channel) ? bss_clock_position(clock_of(r, channel), time) : time;
}

double bss_recording_spliced_position(const BssRecording *r, int channel, double time)
{
    const BssSettings *s = &r->setup.settings;
    double position = bss_recording_position(r, channel, time);
    for (int o = 0; o < s->sources && s->sources == s->channels; o++)
        if (bss_track_of(s, o) == channel)
            return position + bss_splices_lead(&r->edits.outputs[o], time);
    return position;
}

int64_t bss_recording_unshared(const BssRecording *r, int channel, bool at_end)
{
    return clock_of(r, channel) ? r->schedule.places[channel].unshared[at_end] : 0;
}

double bss_recording_slip(const BssRecording *r, int channel, int n, int64_t *time)
{
    const BssClock *clock = clock_of(r, channel);
    for (int span = 1; clock && span < clock->count; span++) {
        double leap = bss_clock_slip(clock, span);
        if (leap != 0 && n-- == 0) {
            *time = (int64_t)(clock->spans[span].time + fmin(leap, 0));
            return -leap / r->setup.settings.rate;
        }
    }
    return 0;
}
