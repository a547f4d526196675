/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "summary.h"

#include <math.h>

#include "failure.h"
#include "phantoms.h"
#include "slips.h"
#include "timeline.h"

static const double SILENCE_DB = -400;
/* Less gives a figure from one syllable of bleed, and more gives none where all talk at once. */
static const double LEAST_LISTENING_SECONDS = 0.2;
static const double DEEPEST = 1e-12; /* what an output of zeros counts as */

Summary *summary_new(const Tracks *tracks, const Options *options, const BssRecording *recording)
{
    Summary *summary = g_new0(Summary, 1);
    summary->tracks = tracks;
    summary->options = options;
    summary->recording = recording;
    summary->seconds = (double)timeline_frames(recording) / tracks->rate;
    for (int o = 0; o < tracks->sources; o++) {
        summary->source[o].talk = turns_new();
        summary->source[o].repeats = spans_new();
        summary->source[o].near_slips = g_array_new(FALSE, FALSE, sizeof(Interval));
    }
    return summary;
}

void summary_free(Summary *summary)
{
    for (int o = 0; o < summary->tracks->sources; o++) {
        turns_clear(&summary->source[o].talk);
        g_array_unref(summary->source[o].repeats);
        g_array_unref(summary->source[o].near_slips);
    }
    g_free(summary);
}

static double power_of(double level_db)
{
    return level_db > SILENCE_DB ? pow(10, level_db / 10) : 0;
}

static void add_source(Summary *summary, int o, Span interval, const BssStats *stats)
{
    SourceFigures *source = &summary->source[o];
    double rate = summary->tracks->rate;
    double seconds = interval.end - interval.start;
    double power = power_of(stats->source[o].level_db);
    double taken = power_of(stats->source[o].taken_db);
    source->input = stats->source[o].input;
    source->energy += power * seconds;
    source->taken += taken * seconds;
    if (power > 0 && (source->quietest == 0 || power < source->quietest))
        source->quietest = power;
    if (stats->source[o].bleed_before > 0 || stats->input[source->input].kind != BSS_INPUT_ABSENT)
        source->listened += (double)stats->source[o].listened / rate;
    source->before += stats->source[o].bleed_before / rate;
    source->after += stats->source[o].bleed_after / rate;

    BssInputKind kind = stats->input[source->input].kind;
    if (kind == BSS_INPUT_MICROPHONE || kind == BSS_INPUT_MUTED)
        hearing_add(&summary->input[source->input].hearing, stats->source[o].bleed_before / rate,
                    (double)stats->source[o].listened / rate);
    gboolean repeats =
        (kind == BSS_INPUT_COPY || kind == BSS_INPUT_MIX) && o != summary->tracks->solo;
    if (repeats)
        spans_add(source->repeats, interval, 0);
    gboolean may_talk =
        !repeats && kind != BSS_INPUT_DEAD && power > 0 && summary_is_of_talk(summary);
    Interval figures = {.span = interval,
                        .activity = may_talk ? stats->source[o].activity : 0,
                        .power = power,
                        .taken = taken,
                        .loudest = power_of(stats->source[o].loudest_db),
                        .quietest = power_of(stats->source[o].quietest_db),
                        .quietest_input = power_of(stats->source[o].quietest_input_db)};
    turns_add(&source->talk, figures);
    if (slips_are_near(summary, interval))
        g_array_append_val(source->near_slips, figures);
}

void summary_add(Summary *summary, gint64 time, const BssStats *stats)
{
    const Tracks *tracks = summary->tracks;
    double start = (double)(time - timeline_start(summary->recording)) / tracks->rate;
    Span interval = {start, fmin(start + (double)stats->frames / tracks->rate, summary->seconds)};
    double seconds = interval.end - interval.start;
    summary->non_finite = stats->non_finite;
    if (interval.end <= fmax(interval.start, 0))
        return;

    gboolean sounds = FALSE;
    for (int o = 0; o < stats->sources; o++) {
        sounds |= stats->source[o].level_db > SILENCE_DB;
        add_source(summary, o, interval, stats);
    }
    summary->sounding += sounds ? seconds : 0;
    for (int i = 0; i < stats->channels; i++) {
        InputFigures *input = &summary->input[i];
        gboolean early = time < tracks->lead[i];
        input->dead += (stats->input[i].dead && !early) * seconds;
        input->kind[early ? BSS_INPUT_ABSENT : stats->input[i].kind] += sounds ? seconds : 0;
        input->clipped += stats->input[i].clipped * seconds;
        if (stats->input[i].duplicate_of >= 0)
            input->copied[stats->input[i].duplicate_of] += seconds;
    }
}

void summary_finish(Summary *summary)
{
    for (int o = 0; o < summary->tracks->sources; o++)
        turns_finish(&summary->source[o].talk);
    phantoms_drop_turns(summary);
    slips_trim_turns(summary);
}

gboolean summary_is_of_talk(const Summary *summary)
{
    const Options *options = summary->options;
    return options->properties.algorithm != BSS_ALGORITHM_EASI || options->labels || options->mix;
}

gboolean summary_is_passed(const Summary *summary, int source)
{
    int original = -1;
    return summary_kind(summary, summary->source[source].input, &original) == BSS_INPUT_PASSED;
}

double summary_talk_seconds(const Summary *summary, int source)
{
    return summary_is_of_talk(summary) && !summary_is_passed(summary, source)
               ? summary->source[source].talk.seconds
               : NAN;
}

int summary_talkers(const Summary *summary)
{
    int talkers = 0;
    for (int o = 0; o < summary->tracks->sources; o++)
        talkers += summary_talk_seconds(summary, o) >= LEAST_TALK_SECONDS;
    return talkers;
}

double summary_mix_share(const Summary *summary)
{
    double most = 0;
    for (int o = 0; o < summary->tracks->sources; o++)
        most = fmax(most, summary->source[o].mix_share);
    return most;
}

gboolean summary_listened(const Summary *summary, int source)
{
    return summary->source[source].listened >= LEAST_LISTENING_SECONDS;
}

double summary_removed_db(const Summary *summary, int source)
{
    const SourceFigures *figures = &summary->source[source];
    if (!summary_is_of_talk(summary) || !summary_listened(summary, source) || figures->before == 0)
        return NAN;
    return -10 * log10(fmax(figures->after / figures->before, DEEPEST));
}

double summary_level_db(const Summary *summary, int source)
{
    return 10 * log10(summary->source[source].energy / summary->seconds);
}

gboolean summary_nearly_always(const Summary *summary, int input, double seconds)
{
    double present = summary->sounding - summary->input[input].kind[BSS_INPUT_ABSENT];
    return seconds >= 0.95 * fmax(present, 1e-9);
}

double summary_muted_seconds(const Summary *summary, int input)
{
    const InputFigures *figures = &summary->input[input];
    return fmax(figures->kind[BSS_INPUT_MUTED] + figures->kind[BSS_INPUT_DEAD],
                summary_is_of_talk(summary) ? hearing_deaf_seconds(&figures->hearing) : 0);
}

BssInputKind summary_kind(const Summary *summary, int input, int *original)
{
    const InputFigures *figures = &summary->input[input];
    BssInputKind most = BSS_INPUT_MICROPHONE;
    for (BssInputKind kind = most; kind < BSS_INPUT_ABSENT; kind++)
        most = figures->kind[kind] > figures->kind[most] ? kind : most;
    *original = -1;
    for (int j = 0; j < summary->tracks->used; j++)
        if ((most == BSS_INPUT_COPY || summary_nearly_always(summary, input, figures->copied[j])) &&
            figures->copied[j] > (*original < 0 ? 0 : figures->copied[*original]))
            *original = j;
    if (most == BSS_INPUT_PASSED)
        return bss_recording_findings(summary->recording)->input[input].unrelated
                   ? BSS_INPUT_MICROPHONE
                   : most;
    if (summary->sounding == 0 || summary_nearly_always(summary, input, figures->dead))
        return BSS_INPUT_DEAD;
    return *original < 0 ? most : BSS_INPUT_COPY;
}

const char *summary_heading(const Summary *summary, int column)
{
    static const char *const headings[2][2] = {{"RMS level", ""}, {"talk time", "bleed removed"}};
    return headings[summary_is_of_talk(summary)][column];
}

char *summary_cell(const Summary *summary, int source, int column)
{
    double removed_db = summary_removed_db(summary, source);
    if (!summary_is_of_talk(summary))
        return column ? g_strdup("")
                      : g_strdup_printf("%.3g", pow(10, summary_level_db(summary, source) / 20));
    double talk = summary_talk_seconds(summary, source);
    if (column == 0)
        return isnan(talk) ? g_strdup("-") : clock_text(talk);
    return isnan(removed_db) ? g_strdup("-") : g_strdup_printf("%ld dB", lround(removed_db));
}
