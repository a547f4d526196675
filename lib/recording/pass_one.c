/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Surveys a recording: where each track is on the timeline, and what pass two should hear first. */
#include "absences.h"
#include "dsp/sizes.h"
#include "inputs/alignment.h"
#include "inputs/overlap.h"
#include "inputs/pause_finder.h"
#include "inputs/pause_trimmer.h"
#include "one_matrix.h"
#include "preview.h"
#include "schedule.h"

/* A track with less sound than this may share it unnoticed. */
static const double LEAST_UNRELATED_MS = 20000;

typedef struct {
    BssSchedule *schedule;
    BssClient *client;
    const BssSettings *settings;
    BssArena scratch;
    BssLayout layout;
    BssPauseFiller filler;
    BssCoarse coarse;
    BssOnsets onsets[BSS_MAX_FIR_CHANNELS];
    double share; /* of the placing, which starts again for each pause */
} Pass;

static void report(void *context, double share)
{
    Pass *p = context;
    p->share = fmax(p->share, share);
    bss_client_progress(p->client, 0.7 * BSS_PASS_ONE_SHARE * p->share);
}

static void take_as_they_are(Pass *p)
{
    BssClock steady = bss_clock_steady(&p->schedule->arena, 0);
    for (int c = 0; c < p->settings->channels; c++)
        p->schedule->places[c] = (BssPlace){.shares = true, .clock = steady, .working = steady};
}

/* The onsets of tracks that have changed must be measured again. */
static void forget_onsets(Pass *p, uint64_t channels)
{
    for (int c = 0; c < p->settings->channels; c++)
        if (channels >> c & 1)
            p->onsets[c] = (BssOnsets){0};
}

static bool find_places(Pass *p)
{
    BssSchedule *schedule = p->schedule;
    BssPauseFiller *filler = &p->filler;
    filler->own = bss_client_signals(p->client);
    memcpy(filler->tracks, schedule->tracks, sizeof filler->tracks);
    p->coarse = bss_coarse_new(&p->scratch, p->settings->rate, filler->tracks,
                               bss_filler_signals(filler), &p->client->stopped);
    BssTimingSetup setup = {
        &p->coarse, p->settings->channels, &p->layout, p->onsets, &p->scratch, report, p};
    while (!p->scratch.failed &&
           bss_timing_find(&schedule->arena, &setup, schedule->places, &schedule->cuts) &&
           bss_pause_find(&setup, schedule->places, filler))
        forget_onsets(p, filler->pauses[filler->count - 1].channels);
    if (p->scratch.failed || schedule->arena.failed || !bss_overlap_find(&setup, schedule->places))
        return false;
    for (int c = 0; c < p->settings->channels; c++)
        bss_filler_restore(filler, &schedule->arena, c, &schedule->places[c]);
    uint64_t paused = 0;
    for (int n = 0; n < filler->count; n++)
        paused |= filler->pauses[n].channels;
    forget_onsets(p, paused);
    p->coarse.signals = filler->own;
    p->coarse.tracks = schedule->tracks;
    return !schedule->arena.failed && (!paused || bss_pauses_trim(&p->coarse, p->settings->channels,
                                                                  paused, schedule->places));
}

/* A track that is not placed, and not passed either, is left to the demixer's search, which can do
 * with less sound. */
static void find_unrelated(Pass *p, bool passable)
{
    BssSchedule *schedule = p->schedule;
    double least = bss_coarse_samples(&p->coarse, LEAST_UNRELATED_MS) / BSS_MOMENT;
    schedule->in_step = true;
    for (int c = 0; c < p->settings->channels; c++) {
        if (schedule->places[c].shares || p->settings->pass_channels >> c & 1)
            continue;
        bool unrelated = passable && p->onsets[c].events >= least;
        schedule->findings.input[c].unrelated = unrelated;
        schedule->passed |= (uint64_t)unrelated << c;
        schedule->in_step &= unrelated || !p->onsets[c].events;
    }
}

/* Once the tracks are moved, a mix is no sum of them, and pass two would take it for a microphone.
 */
static void pass_mixes(Pass *p)
{
    BssSchedule *schedule = p->schedule;
    bool moved = false;
    for (int c = 0; c < p->settings->channels; c++)
        moved |= !bss_clock_is_steady(&schedule->places[c].working) ||
                 bss_clock_position(&schedule->places[c].working, 0) != 0;
    if (moved && p->settings->sources == p->settings->channels)
        schedule->mixes = bss_layout_all(&p->layout, BSS_INPUT_MIX);
    schedule->passed |= schedule->mixes;
}

static void describe_track(Pass *p, int c)
{
    BssSchedule *schedule = p->schedule;
    BssFindings *findings = &schedule->findings;
    const BssPlace *place = &schedule->places[c];
    double frames = (double)schedule->tracks[c].frames;
    schedule->clocks[c] = findings->aligned ? place->clock : place->working;
    BssClock back = bss_clock_inverse(&p->scratch, &place->clock);
    BssClock working_back = bss_clock_inverse(&p->scratch, &schedule->clocks[c]);
    if (p->scratch.failed)
        return;
    double start = bss_clock_position(&back, 0);
    double end = bss_clock_position(&back, frames);
    findings->start = (int64_t)fmin((double)findings->start, floor(start));
    findings->end = (int64_t)fmax((double)findings->end, ceil(end));
    schedule->start =
        (int64_t)fmin((double)schedule->start, floor(bss_clock_position(&working_back, 0)));
    schedule->end =
        (int64_t)fmax((double)schedule->end, ceil(bss_clock_position(&working_back, frames)));

    double gained = 0;
    for (int n = 0; n < place->clock.count; n++) {
        const BssSpan *span = &place->clock.spans[n];
        double from = n ? fmax(span->time, start) : start;
        double to = n + 1 < place->clock.count ? fmin(span[1].time, end) : end;
        gained += (span->pace - 1) * fmax(to - from, 0);
        findings->input[c].slips += bss_clock_slip(&place->clock, n) != 0;
    }
    findings->input[c].reference = place->reference;
    findings->input[c].offset_seconds = start / p->settings->rate;
    findings->input[c].drift_ppm = 1e6 * gained / fmax(end - start, 1);
}

static void describe(Pass *p)
{
    BssSchedule *schedule = p->schedule;
    const BssSettings *s = p->settings;
    for (int c = 0; c < s->channels; c++)
        describe_track(p, c);
    for (int o = 0; o < s->sources; o++)
        schedule->findings.frames[o] = schedule->findings.aligned
                                           ? schedule->findings.end
                                           : schedule->tracks[bss_track_of(s, o)].frames;
}

static void choose_primer(Pass *p)
{
    BssSchedule *schedule = p->schedule;
    const BssSettings *s = p->settings;
    const BssGainStep *cut = schedule->cuts.steps;
    BssPrimerSetup setup = {
        .coarse = &p->coarse,
        .onsets = p->onsets,
        .clocks = schedule->clocks,
        .channels = s->channels,
        .skipped = ~bss_layout_all(&p->layout, BSS_INPUT_MICROPHONE) | schedule->passed,
        .start = schedule->start,
        .known = schedule->start + bss_frames(s->learn_ahead_ms, s->rate),
        .end = schedule->cuts.count ? (int64_t)fmin(cut->after, cut->at) : schedule->end};
    schedule->primer = bss_primer_choose(&p->scratch, &setup);
}

bool bss_pass_one(BssSchedule *schedule, BssClient *client, bool loaded)
{
    const BssSettings *s = &client->setup->settings;
    Pass p = {.schedule = schedule, .client = client, .settings = s};
    bool whole = !loaded && s->learn_ahead_ms >= BSS_ALIGNMENT_LEAST_AHEAD_MS && s->channels > 1;
    bool rooms = whole && s->algorithm != BSS_ALGORITHM_EASI;
    bool timed = rooms || (client->setup->align && s->channels > 1);
    schedule->findings.aligned = client->setup->align || s->sources < s->channels;
    bss_client_progress(client, 0);

    take_as_they_are(&p);
    p.layout = rooms ? bss_preview(&p.scratch, s, schedule->tracks, bss_client_signals(client))
                     : bss_layout_first(s);
    bool done = !schedule->arena.failed && (!timed || find_places(&p));
    if (done && timed) {
        find_unrelated(&p, rooms && s->sources == s->channels);
        pass_mixes(&p);
    }
    if (done)
        describe(&p);
    /* Outputs that belong to no one track might not keep their talkers. */
    if (!rooms || !s->controls.adapt || s->sources < s->channels)
        schedule->cuts.count = 0;
    else if (done)
        bss_absences_cut(schedule, s);
    if (done && rooms && s->controls.adapt && !p.scratch.failed)
        choose_primer(&p);
    if (done && whole && !rooms && s->memory_ms == 0 && s->controls.adapt)
        done = bss_one_matrix(schedule, client);
    bss_client_progress(client, BSS_PASS_ONE_SHARE);
    done &= !p.scratch.failed && !schedule->arena.failed;
    bss_arena_clear(&p.scratch);
    return done;
}
