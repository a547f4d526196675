/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "turns.h"

#include <math.h>

/* A pause of up to this is part of a turn. More gives fewer labels, and counts more silence. */
static const double BRIDGED_SECONDS = 0.3;
/* Less lets clicks through, and more loses the shortest words. */
static const double SHORTEST_TURN_SECONDS = 0.08;
/* Talk falls by this ratio of power within so long. A smaller fall takes the swings of noise for
 * words, and less time takes a held vowel for noise. */
static const double FALL = 4, FALL_SECONDS = 2.5;
/* A sound from which less than this share was taken must fall at its microphone too, as the
 * post-filter may dip under the room's noise. More misses a word beside a steady sound. */
static const double UNCHANGED = 0.25;
/* So much on either side of such a sound belongs to it. Less cuts soft starts and endings. */
static const double EDGE_SECONDS = 0.2;
/* Less cuts the first word of a track that starts in one, and more takes bleed before it for talk.
 */
static const double OPENING_SECONDS = 0.8;

Turns turns_new(void)
{
    return (Turns){.spans = spans_new(),
                   .waiting = g_array_new(FALSE, FALSE, sizeof(Interval)),
                   .noise_power = INFINITY};
}

void turns_clear(Turns *turns)
{
    g_array_unref(turns->spans);
    g_array_unref(turns->waiting);
}

/* Judges the first of the intervals that wait. If they are the `last`, the end may have cut a word
 * off. */
static void judge_oldest(Turns *turns, gboolean last)
{
    const Interval *oldest = &g_array_index(turns->waiting, Interval, 0);
    double highest = 0;
    gboolean falls = last;
    gboolean unchanged = oldest->taken < UNCHANGED * oldest->power;
    for (const Interval *later = oldest; later < oldest + turns->waiting->len; later++) {
        falls |= highest > FALL * fmax(later->quietest, unchanged ? later->quietest_input : 0);
        if (later->span.start < oldest->span.start + EDGE_SECONDS)
            highest = fmax(highest, later->loudest);
    }
    /* A noise that has begun stays one, though it may fade out or be cut off soon. */
    gboolean goes_on = oldest->span.start < turns->noise.span.end + FALL_SECONDS &&
                       highest < FALL * turns->noise.loudest;
    if (!falls)
        turns->noise = *oldest;
    else if (!goes_on)
        turns->proven_until = oldest->span.end + EDGE_SECONDS;
}

/* A track that starts in the middle of a word is known for talk only once its level has fallen. */
static void complete_opening(Interval *intervals, guint count)
{
    guint first = 0;
    while (first < count && intervals[first].activity == 0)
        first++;
    if (first + 1 >= count ||
        intervals[first].span.start > intervals->span.start + OPENING_SECONDS ||
        fmax(intervals[first].loudest, intervals[first + 1].loudest) > FALL * intervals->loudest)
        return;
    for (guint n = 0; n <= first; n++)
        intervals[n].activity = 1;
}

static void take_oldest(Turns *turns, gboolean last)
{
    Interval *oldest = &g_array_index(turns->waiting, Interval, 0);
    if (!turns->begun && oldest->power > 0)
        complete_opening(oldest, turns->waiting->len);
    turns->begun |= oldest->power > 0;
    if (oldest->activity > 0)
        judge_oldest(turns, last);
    if (oldest->activity > 0 && oldest->span.start < turns->proven_until) {
        spans_add_share(turns->spans, oldest->span, oldest->activity, BRIDGED_SECONDS);
        turns->energy += oldest->power * (oldest->span.end - oldest->span.start);
        turns->taken += oldest->taken * (oldest->span.end - oldest->span.start);
    }
    g_array_remove_index(turns->waiting, 0);
}

void turns_add(Turns *turns, Interval interval)
{
    g_array_append_val(turns->waiting, interval);
    turns->noise_power = fmin(turns->noise_power, interval.quietest_input);
    while (turns->waiting->len &&
           g_array_index(turns->waiting, Interval, 0).span.end + FALL_SECONDS < interval.span.end)
        take_oldest(turns, FALSE);
}

void turns_finish(Turns *turns)
{
    while (turns->waiting->len)
        take_oldest(turns, TRUE);
    turns_recount(turns);
}

void turns_recount(Turns *turns)
{
    spans_drop_short(turns->spans, SHORTEST_TURN_SECONDS);
    turns->seconds = spans_cover(turns->spans, (Span){0, INFINITY});
}
