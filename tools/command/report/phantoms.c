/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "phantoms.h"

#include <math.h>

/* Ratios of power, over all its turns. A phantom is so far below what was taken out of it, and no
 * further above what it holds while it listens. A smaller first or a larger second takes a faint
 * talker who only ever interrupts for one, and the reverse counts more phantoms. */
static const double BELOW_TAKEN = 8, ABOVE_LEFTOVER = 25;
/* With no pause to show the noise, the room tone is too faint. The leftover then counts as the
 * microphone's noise, up to so many times. More takes a steady source for that noise. */
static const double FAINT_TONE = 4;
/* Of a turn. Less drops words that a faint talker says alone, and more keeps another's echo. */
static const double COVERED_SHARE = 0.5;

static gboolean is_phantom(const Summary *summary, int o)
{
    const SourceFigures *source = &summary->source[o];
    const Turns *talk = &source->talk;
    if (!summary_listened(summary, o))
        return FALSE;
    double leftover = source->after / source->listened;
    leftover = fmin(fmax(leftover, talk->noise_power), FAINT_TONE * leftover);
    return BELOW_TAKEN * talk->energy < talk->taken &&
           talk->energy < ABOVE_LEFTOVER * leftover * talk->seconds;
}

static gboolean is_covered(const Summary *summary, Span turn)
{
    double seconds = 0;
    for (int o = 0; o < summary->tracks->sources; o++)
        if (!is_phantom(summary, o) && !summary_is_passed(summary, o))
            seconds += spans_cover(summary->source[o].talk.spans, turn);
    return seconds > COVERED_SHARE * (turn.end - turn.start);
}

void phantoms_drop_turns(Summary *summary)
{
    for (int o = 0; o < summary->tracks->sources; o++) {
        GArray *turns = summary->source[o].talk.spans;
        for (guint n = turns->len; n > 0 && is_phantom(summary, o); n--)
            if (is_covered(summary, spans_at(turns, n - 1)))
                g_array_remove_index(turns, n - 1);
    }
    /* Only now, as the counts tell the phantoms. */
    for (int o = 0; o < summary->tracks->sources; o++)
        turns_recount(&summary->source[o].talk);
}
