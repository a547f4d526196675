/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "timing.h"

#include <math.h>

#include "failure.h"
#include "timeline.h"
#include "write/plan.h"

/* Less than this holds no word. */
static const double NOTABLE_SECONDS = 0.05;

static void append_slips(GString *text, const BssRecording *recording, const Tracks *tracks, int i)
{
    int count = 0;
    Gap first = {0};
    double spare = 0;
    for (int n = 0; n < bss_recording_findings(recording)->input[i].slips; n++) {
        Gap gap = timeline_gap(recording, tracks, i, n);
        if (gap.seconds > LONGEST_SLIP_SECONDS)
            continue;
        first = count++ ? first : gap;
        spare += fmax(-gap.seconds, 0);
    }
    double ms = 1000 * fabs(first.seconds);
    g_autofree char *place = clock_text(first.at);
    if (count == 1)
        g_string_append_printf(text, " It slips by %.1f ms at %s.", ms, place);
    else if (count)
        g_string_append_printf(text, " It slips %d times, first by %.1f ms at %s.", count, ms,
                               place);
    if (bss_recording_findings(recording)->aligned && spare > NOTABLE_SECONDS)
        g_string_append_printf(text, " To stay in step, its pauses there are %.3f s shorter.",
                               spare);
}

static char *describe(const BssRecording *recording, const Tracks *tracks, int i)
{
    const BssFindings *findings = bss_recording_findings(recording);
    const char *reference = tracks->channel[tracks->picks[findings->input[i].reference]].label;
    double offset = tracks_offset(tracks, findings, i);
    double drift = findings->input[i].drift_ppm;
    GString *text = g_string_new(tracks->channel[tracks->picks[i]].label);
    if (fabs(offset) < 0.0005)
        g_string_append_printf(text, " starts with %s", reference);
    else
        g_string_append_printf(text, " starts %.3f s %s %s", fabs(offset),
                               offset > 0 ? "after" : "before", reference);
    if (drift == 0)
        g_string_append(text, ", and does not drift.");
    else
        g_string_append_printf(text, ", and its clock runs %.1f ppm %s.", fabs(drift),
                               drift > 0 ? "fast" : "slow");
    append_slips(text, recording, tracks, i);
    return g_string_free(text, FALSE);
}

static void remark_on_pauses(const Summary *summary, int i, GPtrArray *remarks)
{
    const Tracks *tracks = summary->tracks;
    g_autoptr(GString) list = g_string_new(NULL);
    for (int n = 0; n < bss_recording_findings(summary->recording)->input[i].slips; n++) {
        Gap gap = timeline_gap(summary->recording, tracks, i, n);
        g_autofree char *place = clock_text(gap.at);
        if (gap.seconds > LONGEST_SLIP_SECONDS)
            g_string_append_printf(list, "%s for %.3f s at %s", list->len ? "," : "", gap.seconds,
                                   place);
    }
    if (list->len)
        g_ptr_array_add(
            remarks,
            g_strdup_printf(
                "%s was paused%s.%s", tracks->channel[tracks->picks[i]].label, list->str,
                tracks->aligned && i == 0
                    ? " The results keep that time, so from there on they are later than it."
                    : ""));
}

static void remark_on_unshared(const Summary *summary, int i, GPtrArray *remarks)
{
    const Tracks *tracks = summary->tracks;
    for (int at_end = 0; at_end < 2; at_end++) {
        gint64 frames = bss_recording_unshared(summary->recording, i, at_end);
        if (!frames)
            continue;
        gint64 edge = at_end ? tracks_input(tracks, i)->given - frames : frames - tracks->lead[i];
        g_autofree char *time = clock_text((double)edge / tracks->rate);
        g_ptr_array_add(
            remarks,
            g_strdup_printf("From %s to %s, %s has no sound in common with the other files.",
                            at_end ? time : "its start", at_end ? "its end" : time,
                            tracks->channel[tracks->picks[i]].label));
    }
}

static void remark_on_stretches(const Summary *summary, GPtrArray *remarks)
{
    guint before = remarks->len;
    for (int i = 0; i < summary->tracks->used; i++)
        remark_on_unshared(summary, i, remarks);
    if (remarks->len > before)
        g_ptr_array_add(remarks,
                        g_strdup("If a recorder was paused, the tracks are out of step there, and "
                                 "keep their bleed. Cut its file at the pause, and run each part "
                                 "with the other files."));
}

static void remark_on_start(const Summary *summary, GPtrArray *remarks)
{
    const Tracks *tracks = summary->tracks;
    const Options *options = summary->options;
    double lead = timeline_lead(summary->recording, tracks);
    if (lead > LEAST_LEAD_SECONDS &&
        (tracks->aligned || options->labels || options->mix || options->report))
        g_ptr_array_add(
            remarks, g_strdup_printf("%s start with the earliest track, %.3f s before %s.",
                                     tracks->aligned ? "The results" : "Labels, mix and talk times",
                                     lead, tracks->channel[tracks->picks[0]].label));
}

static void remark_on_lead_in(const Summary *summary, GPtrArray *remarks)
{
    const Tracks *tracks = summary->tracks;
    const GArray *plans = summary->lead_ins;
    double seconds = (double)-bss_recording_findings(summary->recording)->start / tracks->rate;
    if (!tracks->aligned || seconds <= LEAST_LEAD_SECONDS)
        return;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "The results start with %s. The %.3f s before that are",
                    tracks->channel[tracks->picks[0]].label, seconds);
    for (guint n = 0; n < plans->len; n++)
        g_string_append_printf(text, "%s %s", n ? "," : " in",
                               g_array_index(plans, Plan, n).target->label);
    g_string_append(text, plans->len ? "." : " left out.");
    g_ptr_array_add(remarks, g_string_free(text, FALSE));
}

/* Each output keeps its own track's timing, which is not what one file of them all suggests. */
static void remark_on_one_file(const Summary *summary, GPtrArray *remarks)
{
    const Tracks *tracks = summary->tracks;
    const BssFindings *findings = bss_recording_findings(summary->recording);
    if (tracks_any_apart(tracks, findings) && !tracks->aligned && summary->options->output &&
        tracks_outputs(tracks) > 1)
        g_ptr_array_add(
            remarks,
            g_strdup("In the output the tracks are as far out of step. To put them in step, "
                     "give --align, and name any video first."));
}

void timing_remarks(const Summary *summary, GPtrArray *remarks)
{
    const Tracks *tracks = summary->tracks;
    const BssRecording *recording = summary->recording;
    const BssFindings *findings = bss_recording_findings(recording);
    for (int i = 0; i < tracks->used; i++) {
        gboolean leads = FALSE;
        for (int j = i + 1; j < tracks->used; j++)
            leads |= findings->input[j].reference == i;
        if (tracks_is_apart(tracks, findings, i) && findings->input[i].reference != i)
            g_ptr_array_add(remarks, describe(recording, tracks, i));
        else if (i > 0 && leads)
            g_ptr_array_add(remarks,
                            g_strdup_printf("%s and %s have no sound in common, and are taken to "
                                            "start together.",
                                            tracks->channel[tracks->picks[0]].label,
                                            tracks->channel[tracks->picks[i]].label));
        remark_on_pauses(summary, i, remarks);
    }
    remark_on_one_file(summary, remarks);
    remark_on_stretches(summary, remarks);
    remark_on_start(summary, remarks);
    remark_on_lead_in(summary, remarks);
}
