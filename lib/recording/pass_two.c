/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Separates a recording:
 *
 *     tracks -> their clocks -> the demixer -> splicers, if aligned -> restorers -> outputs
 *
 * The demixer hears the primer first, and what it makes of that is dropped. Where a gain
 * steps, or a track is long absent, one stream ends and another begins, so that neither side is
 * learned from the other. */
#include "debug.h"
#include "dsp/sizes.h"
#include "restorer.h"
#include "schedule.h"
#include "stand_in.h"
#include "stream/demixer.h"

/* Excerpts fade in and out in this time, so that their cuts are no sound of their own. */
static const double FADE_MS = 50;
/* The post-filter changes little until it has heard some sound, so after a cut it is given so much
 * of what is to come. */
static const double REHEARSAL_MS = 3000;

typedef struct {
    const BssSchedule *schedule;
    const BssSettings *settings;
    BssClient *client;
    BssDemixer *demixer;
    BssRetimer retimer;
    BssRestorer restorers[BSS_MAX_CHANNELS];
    BssSplicer *splicers[BSS_MAX_CHANNELS]; /* NULL where there is nothing to splice */
    BssStandIn stand_in; /* it has no coverage unless there are fewer sources than tracks */
    float **in, **out;
    int interval;
    int64_t fed, given; /* times that the demixer's input and output have reached */
    int64_t first;      /* where both began: the timeline's start, less the primer */
    int64_t reported;
    int unwanted; /* frames of a rehearsal, that are yet to come out */
    int64_t kinds[BSS_MAX_CHANNELS][BSS_INPUT_ABSENT + 1]; /* frames */
} Pass;

static void report(Pass *p)
{
    const BssSchedule *schedule = p->schedule;
    BssStats stats;
    bss_demixer_stats(p->demixer, &stats);
    stats.non_finite = p->client->non_finite;
    for (int c = 0; c < p->settings->channels; c++) {
        const BssClock *clock = &schedule->clocks[c];
        if (schedule->mixes >> c & 1)
            stats.input[c].kind = BSS_INPUT_MIX;
        if (bss_clock_position(clock, (double)p->given) <= 0 ||
            bss_clock_position(clock, (double)p->reported) >= (double)schedule->tracks[c].frames ||
            (bss_clock_lacks(clock, (double)p->reported) &&
             bss_clock_lacks(clock, (double)p->given))) {
            stats.input[c].kind = BSS_INPUT_ABSENT;
            stats.input[c].dead = false;
        }
        p->kinds[c][stats.input[c].kind] += p->given - p->reported;
    }
    bss_client_stats(p->client, p->reported, &stats);
    p->reported = p->given;
}

/* Hearing a frame and filtering it take about as long. */
static void show_progress(Pass *p)
{
    double share = (double)(p->fed + p->given - 2 * p->first) /
                   fmax(2 * (double)(p->schedule->end - p->first), 1);
    bss_client_progress(p->client, BSS_PASS_ONE_SHARE + (1 - BSS_PASS_ONE_SHARE) * share);
}

static void deliver(Pass *p, int output, int count)
{
    BssSplicer *splicer = p->splicers[output];
    int channel = p->restorers[output].channel;
    if (p->settings->sources < p->settings->channels)
        channel = bss_demixer_pipeline(p->demixer)->separator->wiring.input[channel];
    if (p->stand_in.coverage && (output == 0 || p->settings->controls.solo < 0))
        bss_stand_in_fill(&p->stand_in, channel, p->given, p->out[output], count);
    if (splicer)
        bss_splicer_add(splicer, channel, p->given, p->out[output], count);
    if (!splicer || !p->schedule->findings.aligned)
        bss_restorer_add(&p->restorers[output], p->given, p->out[output], count);
}

static void take_output(Pass *p)
{
    int64_t start = p->schedule->start;
    for (int count = 1; count && p->unwanted; p->unwanted -= count) {
        count =
            (int)bss_demixer_read(p->demixer, p->out, bss_min(p->unwanted, BSS_RECORDING_BLOCK));
        bss_demixer_stats(p->demixer, &(BssStats){0});
    }
    for (int count = !p->unwanted; count && !p->client->stopped; show_progress(p)) {
        bool priming = p->given < start;
        int64_t due = priming ? start : p->reported + p->interval;
        count = (int)bss_demixer_read(p->demixer, p->out,
                                      bss_up_to(due - p->given, BSS_RECORDING_BLOCK));
        for (int o = 0; o < p->settings->sources && count && !priming; o++)
            deliver(p, o, count);
        p->given += count;
        if (p->given == due && priming)
            bss_demixer_stats(p->demixer, &(BssStats){0});
        else if (p->given == due)
            report(p);
    }
}

static void feed(Pass *p, int count)
{
    for (int done = 0; done < count && !p->client->stopped; take_output(p)) {
        const float *in[BSS_MAX_CHANNELS];
        for (int c = 0; c < p->settings->channels; c++)
            in[c] = p->in[c] + done;
        int taken = (int)bss_demixer_write(p->demixer, in, count - done);
        done += taken;
        p->fed += taken;
    }
}

static void read_tracks(Pass *p, int64_t time, int count)
{
    for (int c = 0; c < p->settings->channels; c++) {
        if (p->stand_in.coverage)
            bss_coverage_read(p->stand_in.coverage, c, time, p->in[c], count);
        else
            bss_retime(&p->retimer, bss_client_signals(p->client), c, &p->schedule->clocks[c], time,
                       p->in[c], count);
    }
    if (p->stand_in.predictor)
        bss_predictor_fill(p->stand_in.predictor, time, p->in, count);
}

/* The timeline from `start` to `end`, with both ends faded over so many frames. */
static void play(Pass *p, int64_t start, int64_t end, int fade)
{
    for (int64_t time = start; time < end && !p->client->stopped; time += BSS_RECORDING_BLOCK) {
        int count = bss_up_to(end - time, BSS_RECORDING_BLOCK);
        read_tracks(p, time, count);
        for (int c = 0; c < p->settings->channels; c++) {
            for (int t = 0; t < count && fade && (time < start + fade || time + count > end - fade);
                 t++)
                p->in[c][t] *= bss_fall(
                    1 - fminf((float)(time + t - start), (float)(end - time - t)) / (float)fade);
        }
        feed(p, count);
    }
}

static void rest_until(Pass *p, int64_t time)
{
    for (int c = 0; c < p->settings->channels; c++)
        bss_zero(p->in[c], BSS_RECORDING_BLOCK);
    while (p->fed < time && !p->client->stopped)
        feed(p, bss_up_to(time - p->fed, BSS_RECORDING_BLOCK));
}

/* Silence follows for as long as the filters ring, so that none of the primer is in the output. */
static void prime(Pass *p)
{
    const BssPrimer *primer = &p->schedule->primer;
    int64_t start = p->schedule->start;
    p->first = p->fed = p->given = p->reported = start;
    if (!primer->count)
        return;
    BssPipeline *pipeline = bss_demixer_pipeline(p->demixer);
    pipeline->priming = bss_round_up(primer->count * primer->frames + pipeline->core->longest,
                                     pipeline->core->block);
    p->first = p->fed = p->given = start - pipeline->priming;
    for (int n = 0; n < primer->count; n++)
        play(p, primer->times[n], primer->times[n] + primer->frames,
             bss_frames(FADE_MS, p->settings->rate));
    rest_until(p, start);
    p->client->non_finite = 0;
    memset(p->client->counted, 0, sizeof p->client->counted);
}

static void end_stream(Pass *p)
{
    if (p->client->stopped)
        return;
    bss_demixer_drain(p->demixer);
    take_output(p);
    if (p->given > p->reported)
        report(p);
}

static void start_afresh(Pass *p, int64_t time)
{
    BssPipeline *pipeline = bss_demixer_pipeline(p->demixer);
    int rate = p->settings->rate;
    bss_trace((double)time / rate,
              "recording: a gain or the set of tracks has changed, so learning starts afresh");
    end_stream(p);
    bss_demixer_flush(p->demixer);
    bss_demixer_reset(p->demixer);
    pipeline->priming = 0;
    if (p->schedule->in_step)
        bss_alignment_settle(&pipeline->alignment);
    int rehearsal = bss_frames(REHEARSAL_MS, rate);
    p->unwanted = rehearsal + pipeline->core->longest;
    p->fed -= p->unwanted;
    play(p, time, time + rehearsal, bss_frames(FADE_MS, rate));
    rest_until(p, time);
}

static void run(Pass *p, BssFindings *findings)
{
    prime(p);
    const BssGainSteps *cuts = &p->schedule->cuts;
    for (int n = 0; n < cuts->count && cuts->steps[n].at < (double)p->schedule->end; n++) {
        play(p, p->fed, (int64_t)cuts->steps[n].at, 0);
        start_afresh(p, p->fed);
    }
    play(p, p->fed, p->schedule->end, 0);
    end_stream(p);
    if (p->client->stopped)
        return;
    for (int o = 0; o < p->settings->sources; o++) {
        if (p->splicers[o])
            bss_splicer_finish(p->splicers[o]);
        bss_restorer_finish(&p->restorers[o]);
    }
    for (int c = 0; c < p->settings->channels; c++) {
        findings->input[c].kind = BSS_INPUT_MICROPHONE;
        for (BssInputKind kind = BSS_INPUT_MICROPHONE; kind < BSS_INPUT_ABSENT; kind++)
            if (p->kinds[c][kind] > p->kinds[c][findings->input[c].kind])
                findings->input[c].kind = kind;
    }
    bss_client_progress(p->client, 1);
}

bool bss_pass_two(const BssSchedule *schedule, BssClient *client, BssDemixer *demixer, bool lead_in,
                  BssFindings *findings, BssEdits *edits)
{
    const BssSettings *s = &client->setup->settings;
    int64_t first = findings->aligned && lead_in ? schedule->start : 0;
    BssArena arena = {0};
    Pass *p = BSS_NEW(&arena, Pass, 1);
    if (p) {
        *p = (Pass){.schedule = schedule,
                    .settings = s,
                    .client = client,
                    .demixer = demixer,
                    .retimer = bss_retimer_new(&arena, s->rate),
                    .in = bss_arena_planes(&arena, s->channels, BSS_RECORDING_BLOCK),
                    .out = bss_arena_planes(&arena, s->sources, BSS_RECORDING_BLOCK),
                    .interval =
                        (int)fmin(fmax(client->setup->interval_ms * s->rate / 1000, 1), INT32_MAX)};
        if (s->sources < s->channels && s->algorithm != BSS_ALGORITHM_EASI && !s->controls.bypass)
            p->stand_in.coverage = bss_coverage_new(&arena, schedule, client, &p->retimer);
        if (p->stand_in.coverage)
            p->stand_in.predictor = bss_predictor_new(&arena, p->stand_in.coverage);
        for (int o = 0; o < s->sources; o++) {
            int channel = bss_track_of(s, o);
            p->restorers[o] = bss_restorer_new(
                &arena,
                (BssRestorer){.client = client,
                              .retimer = &p->retimer,
                              .output = o,
                              .channel = channel,
                              .clock = findings->aligned ? NULL : &schedule->clocks[channel],
                              .first = first,
                              .frames = findings->frames[o],
                              .start = schedule->start});
            BssSplicerSetup splicing = {
                .client = client,
                .retimer = &p->retimer,
                .clocks = schedule->clocks,
                .channels = s->sources < s->channels ? UINT64_MAX : UINT64_C(1) << channel,
                .start = findings->aligned ? first : schedule->start,
                .sink = findings->aligned ? &p->restorers[o] : NULL,
                .splices = &edits->outputs[o]};
            p->splicers[o] = bss_splicer_new(&arena, &edits->arena, &splicing);
        }
    }
    bool done = p && !arena.failed;
    if (done)
        run(p, findings);
    bss_arena_clear(&arena);
    return done;
}
