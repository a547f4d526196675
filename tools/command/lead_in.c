/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "lead_in.h"

/* Sets a bit for each input that has more than digital silence there. No level tells faint words
 * from noise for sure. */
static gboolean find_sounding(const Tracks *tracks, const Separator *separator, guint64 *sounding,
                              GError **error)
{
    const BssRecording *recording = separator_recording(separator);
    float samples[BLOCK_FRAMES];
    for (int i = 0; i < tracks->used; i++) {
        Signal input = separator_input(separator, i);
        gint64 end =
            (gint64)bss_recording_position(recording, i, -LEAST_LEAD_SECONDS * tracks->rate) -
            input.lead;
        for (gint64 at = 0; at < end && !(*sounding >> i & 1); at += BLOCK_FRAMES) {
            int frames = (int)MIN(end - at, BLOCK_FRAMES);
            if (!spool_read(input.spool, input.channel, at, samples, frames, error))
                return FALSE;
            for (int t = 0; t < frames; t++)
                *sounding |= (guint64)(samples[t] != 0) << i;
        }
    }
    return TRUE;
}

static gboolean lacks_sound(const Plan *plan, guint64 sounding)
{
    const Tracks *tracks = plan->tracks;
    gboolean lacks = tracks->sources < tracks->used && sounding;
    for (int o = plan->first; o < plan->first + plan->count; o++)
        lacks |= (gboolean)(sounding >> tracks_source_of(tracks, o) & 1);
    return lacks;
}

static gboolean add(GArray *lead_ins, Plan plan, Targets *targets, GError **error)
{
    const char *name = plan.target->name;
    g_autofree char *stem = plan.target->path ? g_strndup(name, strrchr(name, '.') - name)
                                              : g_strdup(plan.tracks->channel->stem);
    g_autofree char *lead_in = g_strconcat(stem, ".lead-in", NULL);
    if (plan.container->open != sound_file_open)
        plan.container = container_of(".wav");
    plan.bare = TRUE;
    plan.target = targets_add_with(targets, plan.target, lead_in, plan.container->extension, error);
    if (plan.target)
        g_array_append_val(lead_ins, plan);
    return plan.target != NULL;
}

gboolean lead_in_plan(GArray *lead_ins, const GArray *plans, const Target *mix, Targets *targets,
                      const Tracks *tracks, const Separator *separator, GError **error)
{
    guint64 sounding = 0;
    if (tracks->aligned && !find_sounding(tracks, separator, &sounding, error))
        return FALSE;
    Plan all = {tracks, mix, container_of(".wav"), .count = tracks_outputs(tracks)};
    for (guint n = 0; n < plans->len; n++) {
        const Plan *plan = &g_array_index(plans, Plan, n);
        if (!plan->target->path && !mix)
            all = *plan;
        if (plan->target->path && lacks_sound(plan, sounding) &&
            !add(lead_ins, *plan, targets, error))
            return FALSE;
    }
    return lead_ins->len || !all.target || !lacks_sound(&all, sounding) ||
           add(lead_ins, all, targets, error);
}

gboolean lead_in_write(Output *output, const Tracks *tracks, const Separator *separator,
                       GError **error)
{
    g_autofree float **block = planes_new(tracks_outputs(tracks));
    gint64 length = -bss_recording_findings(separator_recording(separator))->start;
    for (gint64 at = 0; at < length; at += BLOCK_FRAMES) {
        int frames = (int)MIN(length - at, BLOCK_FRAMES);
        for (int o = 0; o < tracks_outputs(tracks); o++)
            if (!spool_read(separator_lead_in(separator), o, at, block[o], frames, error))
                return FALSE;
        if (!output_write(output, block, frames, error))
            return FALSE;
    }
    return output_finish(output, error);
}
