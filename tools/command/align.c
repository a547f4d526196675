/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "align.h"

#include "timeline.h"

gboolean align_to_earliest(Tracks *tracks, const BssRecording *recording)
{
    const BssFindings *findings = bss_recording_findings(recording);
    if (!findings->aligned || (double)findings->start > -LEAST_LEAD_SECONDS * tracks->rate)
        return FALSE;
    /* Tracks that start with the first, or are only taken to, go with it. */
    for (int i = 0; i < tracks->used; i++)
        if (findings->input[i].offset_seconds == 0 || findings->input[i].reference != 0)
            tracks->lead[i] = -findings->start;
    return TRUE;
}

static double start_of(const Tracks *tracks, const BssFindings *findings, int input)
{
    return findings->input[input].offset_seconds + (double)tracks->lead[input] / tracks->rate;
}

/* The input that the outputs start with. */
static int leader_of(const Tracks *tracks, const BssFindings *findings)
{
    int leader = 0;
    for (int i = 0; i < tracks->used && tracks->lead[0]; i++)
        leader = start_of(tracks, findings, i) < start_of(tracks, findings, leader) ? i : leader;
    return leader;
}

static void note_gaps(Media *media, const Tracks *tracks, const BssRecording *recording, int input)
{
    int slips = bss_recording_findings(recording)->input[input].slips;
    if (media->gaps || !slips)
        return;
    media->gaps = g_array_new(FALSE, FALSE, sizeof(Gap));
    for (int n = 0; n < slips; n++) {
        Gap gap = timeline_gap(recording, tracks, input, n);
        g_array_append_val(media->gaps, gap);
    }
}

void align_tracks(Tracks *tracks, const BssRecording *recording)
{
    const BssFindings *findings = bss_recording_findings(recording);
    const Media *first = tracks_input(tracks, leader_of(tracks, findings))->media;
    tracks->aligned = findings->aligned;
    for (guint n = 0; n < tracks->inputs->len && tracks->aligned; n++) {
        Input *input = tracks->inputs->pdata[n];
        Media *media = input->media;
        for (int i = 0; i < tracks->used; i++) {
            if (tracks_input(tracks, i) != input ||
                !(tracks->lead[i] || tracks_is_apart(tracks, findings, i)))
                continue;
            input->moved = TRUE;
            note_gaps(media, tracks, recording, i);
            if (media != first && !media->leader) {
                media->leader = first;
                media->offset_seconds = start_of(tracks, findings, i);
                media->drift = findings->input[i].drift_ppm / 1e6;
            }
        }
    }
}
