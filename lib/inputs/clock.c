/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "clock.h"

#include <math.h>

/* Frames. A smaller jump is rounding. */
static const double LEAST_SLIP = 0.5;
/* The share of a slip that may be left when another undoes it: each is measured on its own. */
static const double UNDONE = 0.1;

BssClock bss_clock_steady(BssArena *arena, double position)
{
    BssClock clock = {BSS_NEW(arena, BssSpan, 1), 0};
    if (clock.spans)
        clock.spans[clock.count++] = (BssSpan){0, position, 1};
    return clock;
}

int bss_clock_find(const BssClock *clock, double time)
{
    int low = 0;
    for (int high = clock->count; high - low > 1;) {
        int middle = (low + high) / 2;
        if (clock->spans[middle].time <= time)
            low = middle;
        else
            high = middle;
    }
    return low;
}

double bss_clock_position(const BssClock *clock, double time)
{
    return bss_span_position(&clock->spans[bss_clock_find(clock, time)], time);
}

double bss_clock_slip(const BssClock *clock, int n)
{
    if (n <= 0 || n >= clock->count)
        return 0;
    const BssSpan *span = &clock->spans[n];
    double jump = span->position - bss_span_position(span - 1, span->time);
    return fabs(jump) < LEAST_SLIP ? 0 : jump;
}

bool bss_clock_lacks(const BssClock *clock, double time)
{
    int next = bss_clock_find(clock, time) + 1;
    return bss_clock_slip(clock, next) < 0 &&
           bss_clock_position(clock, time) >= clock->spans[next].position;
}

bool bss_clock_is_steady(const BssClock *clock)
{
    double offset = bss_span_position(clock->spans, 0);
    return clock->count == 1 && clock->spans->pace == 1 && offset == rint(offset);
}

/* Takes the place of any spans that start no earlier. The first stays, as it has no beginning. */
static void append(BssClock *clock, BssSpan span)
{
    while (clock->count > 1 && clock->spans[clock->count - 1].time >= span.time)
        clock->count--;
    clock->spans[clock->count++] = span;
}

BssClock bss_clock_inverse(BssArena *arena, const BssClock *clock)
{
    BssClock inverse = {BSS_NEW(arena, BssSpan, clock->count), 0};
    for (int n = 0; n < clock->count && inverse.spans; n++) {
        const BssSpan *span = &clock->spans[n];
        append(&inverse, (BssSpan){span->position, span->time, 1 / span->pace});
    }
    return inverse;
}

/* If the newest span undoes a recent slip, bridges both. */
static void cancel_slips(BssClock *clock, double blur)
{
    int last = clock->count - 1;
    BssSpan after = clock->spans[last];
    double slip = bss_clock_slip(clock, last);
    for (int n = last - 1; slip != 0 && n > 0 && after.time - clock->spans[n].time < blur; n--) {
        if (fabs(bss_clock_slip(clock, n) + slip) > UNDONE * fabs(slip))
            continue;
        /* What is left of the two is spread over `blur`, as a slight change of pace. */
        BssSpan *bridge = &clock->spans[n];
        bridge->position = bss_span_position(bridge - 1, bridge->time);
        double end = bridge->time + blur;
        after = (BssSpan){end, bss_span_position(&after, end), after.pace};
        bridge->pace = (after.position - bridge->position) / blur;
        clock->count = n + 1;
        append(clock, after);
        return;
    }
}

BssClock bss_clock_chain(BssArena *arena, const BssClock *first, const BssClock *second,
                         double blur)
{
    /* A jump back in `first` meets some spans of `second` twice. */
    int room = 2 * (first->count + second->count);
    BssClock chain = {BSS_NEW(arena, BssSpan, room), 0};
    for (int a = 0; a < first->count && chain.spans; a++) {
        const BssSpan *outer = &first->spans[a];
        double end = a + 1 < first->count ? outer[1].time : INFINITY;
        int start = a ? bss_clock_find(second, outer->position) : 0;
        for (int b = start; b < second->count && chain.count < room; b++) {
            const BssSpan *inner = &second->spans[b];
            double time = b > start ? bss_span_time(outer, inner->time) : outer->time;
            if (b > start && time >= end)
                break;
            /* A bridge may reach past here. */
            if (chain.count > 1)
                time = fmax(time, chain.spans[chain.count - 1].time);
            append(&chain, (BssSpan){time, bss_span_position(inner, bss_span_position(outer, time)),
                                     outer->pace * inner->pace});
            if (first->count > 1 && second->count > 1)
                cancel_slips(&chain, blur);
        }
    }
    return chain;
}
