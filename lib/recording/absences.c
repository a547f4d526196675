/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "absences.h"

#include "dsp/sizes.h"

/* The learner waits a little longer than this for a silent microphone, and then does without it.
 * Less parts what could be learned together. */
static const double LEAST_ABSENCE_MS = 25000;
/* Cuts that are nearer are one. Less leaves a stream too short to learn from. */
static const double LEAST_STREAM_MS = 5000;

static void cut_at(BssGainSteps *cuts, double time, int rate)
{
    int place = 0;
    for (int n = 0; n < cuts->count; n++) {
        if (fabs(cuts->steps[n].at - time) < bss_frames(LEAST_STREAM_MS, rate))
            return;
        place += cuts->steps[n].at < time;
    }
    memmove(cuts->steps + place + 1, cuts->steps + place,
            (cuts->count++ - place) * sizeof *cuts->steps);
    cuts->steps[place] = (BssGainStep){.after = time, .by = time, .at = time};
}

void bss_absences_cut(BssSchedule *schedule, const BssSettings *s)
{
    int least = bss_frames(LEAST_ABSENCE_MS, s->rate);
    int room = schedule->cuts.count;
    for (int c = 0; c < s->channels; c++)
        room += 2 * schedule->clocks[c].count;
    BssGainSteps cuts = {BSS_NEW(&schedule->arena, BssGainStep, room), 0};
    for (; cuts.steps && cuts.count < schedule->cuts.count; cuts.count++)
        cuts.steps[cuts.count] = schedule->cuts.steps[cuts.count];
    for (int c = 0; c < s->channels && cuts.steps; c++) {
        const BssClock *clock = &schedule->clocks[c];
        if (!schedule->places[c].shares || (schedule->passed | s->pass_channels) >> c & 1)
            continue;
        for (int n = 1; n < clock->count; n++) {
            double lack = -bss_clock_slip(clock, n);
            if (lack < least)
                continue;
            cut_at(&cuts, clock->spans[n].time - lack, s->rate);
            cut_at(&cuts, clock->spans[n].time, s->rate);
        }
        double end =
            bss_span_time(&clock->spans[clock->count - 1], (double)schedule->tracks[c].frames);
        if (end + least <= (double)schedule->end)
            cut_at(&cuts, end, s->rate);
    }
    schedule->cuts = cuts;
}
