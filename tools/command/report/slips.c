/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "slips.h"

#include <math.h>

#include "timeline.h"

/* How far a slip may be from the place found. Less leaves false turns, and more doubts true ones.
 */
static const double MISPLACED_SECONDS = 2;
/* A voice rings on, or pauses, for so long. Less leaves its echo as a turn, and more cuts the start
 * of an answer. */
static const double RINGING_SECONDS = 0.2;
/* Bleed swings up to this ratio of power above what is usual for a voice so loud. Less leaves it as
 * a turn, and more cuts the fainter of two who speak at once. */
static const double BLEED_SWING = 4;

typedef struct {
    int input;
    Span place;     /* what the track lacks; a moment if it has too much */
    double seconds; /* by which it may be out of step; a pause is placed too well for that */
} Slip;

static Slip slip_of(const Summary *summary, int input, int n)
{
    int64_t time = 0;
    double lack = bss_recording_slip(summary->recording, input, n, &time);
    double start = (double)(time - timeline_start(summary->recording)) / summary->tracks->rate;
    return (Slip){
        input, {start, start + fmax(lack, 0)}, lack > LONGEST_SLIP_SECONDS ? 0 : fabs(lack)};
}

static gboolean is_within(Span a, double seconds, Span b)
{
    return fmax(a.start - b.end, b.start - a.end) < seconds - ROUNDING_SECONDS;
}

gboolean slips_are_near(const Summary *summary, Span interval)
{
    for (int i = 0; i < summary->tracks->used; i++)
        for (int n = 0; n < bss_recording_findings(summary->recording)->input[i].slips; n++)
            if (is_within(interval, MISPLACED_SECONDS, slip_of(summary, i, n).place))
                return TRUE;
    return FALSE;
}

static const Interval *interval_at(const SourceFigures *source, guint n)
{
    return &g_array_index(source->near_slips, Interval, n);
}

/* The power of its loudest talk within so many seconds of a span. */
static double loudest_talk(const SourceFigures *source, double seconds, Span span)
{
    double power = 0;
    for (guint n = 0; n < source->near_slips->len; n++) {
        const Interval *interval = interval_at(source, n);
        if (interval->activity > 0 && is_within(interval->span, seconds, span))
            power = fmax(power, interval->power);
    }
    return power;
}

/* The power of its microphone while it listens, or 0. */
static double usual_bleed(const SourceFigures *source)
{
    return source->listened > 0 ? source->before / source->listened : 0;
}

static double usual_talk(const SourceFigures *source)
{
    return source->talk.seconds > 0 ? source->talk.energy / source->talk.seconds : 0;
}

/* Whether a `voice` of that power in the other's track accounts for the `power` in this one. Of two
 * that could account for each other, the one that stands higher above its bleed speaks. */
static gboolean is_bleed(const SourceFigures *source, double power, const SourceFigures *other,
                         double voice)
{
    return power * usual_talk(other) < BLEED_SWING * usual_bleed(source) * voice &&
           power * usual_bleed(other) < voice * usual_bleed(source);
}

/* The power of the other's voice that a source may hold during a span. A talker who is heard at the
 * edge of a hole in their track is taken to go on through it. */
static double voice_in(const SourceFigures *source, Span span, const SourceFigures *other,
                       const Slip *slip)
{
    gboolean apart = other->input == slip->input || source->input == slip->input;
    Span reach = {span.start - RINGING_SECONDS, span.end};
    double voice = loudest_talk(other, apart * slip->seconds, reach);
    if (other->input != slip->input || !is_within(reach, 0, slip->place))
        return voice;
    double edge = loudest_talk(other, RINGING_SECONDS, slip->place);
    return edge > 0 ? fmax(fmax(voice, edge), usual_talk(other)) : voice;
}

static void trim_around(Summary *summary, const Slip *slip, int o)
{
    SourceFigures *source = &summary->source[o];
    g_autoptr(GArray) doubted = spans_new();
    for (guint n = 0; n < source->near_slips->len; n++) {
        const Interval *interval = interval_at(source, n);
        if (!is_within(interval->span, MISPLACED_SECONDS, slip->place))
            continue;
        gboolean foreign = interval->activity == 0;
        for (int k = 0; k < summary->tracks->sources && !foreign; k++) {
            const SourceFigures *other = &summary->source[k];
            foreign = k != o && !summary_is_passed(summary, k) &&
                      is_bleed(source, interval->power, other,
                               voice_in(source, interval->span, other, slip));
        }
        if (foreign)
            spans_add(doubted, interval->span, 0);
    }
    for (guint n = 0; n < doubted->len; n++)
        spans_trim(source->talk.spans, spans_at(doubted, n));
}

void slips_trim_turns(Summary *summary)
{
    for (int i = 0; i < summary->tracks->used; i++)
        for (int n = 0; n < bss_recording_findings(summary->recording)->input[i].slips; n++) {
            Slip slip = slip_of(summary, i, n);
            for (int o = 0; o < summary->tracks->sources; o++)
                trim_around(summary, &slip, o);
        }
    for (int o = 0; o < summary->tracks->sources; o++)
        turns_recount(&summary->source[o].talk);
}
