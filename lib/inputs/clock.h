/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a track is at each moment of a timeline: straight spans, with a jump at each slip. Both are
 * counted in frames. The first span has no beginning, and the last no end. */
#pragma once

#include <stdint.h>

#include "arena.h"

typedef struct {
    double time;     /* from which it holds */
    double position; /* in the track, then */
    double pace;     /* frames of the track in one of the timeline */
} BssSpan;

typedef struct {
    BssSpan *spans;
    int count; /* 0 only if memory ran out */
} BssClock;

static inline double bss_span_position(const BssSpan *span, double time)
{
    return span->position + (time - span->time) * span->pace;
}

static inline double bss_span_time(const BssSpan *span, double position)
{
    return span->time + (position - span->position) / span->pace;
}

/* A track that is at `position` at time 0, and keeps in step. */
BssClock bss_clock_steady(BssArena *arena, double position);

/* The index of the span that holds at `time`. */
int bss_clock_find(const BssClock *clock, double time);
double bss_clock_position(const BssClock *clock, double time);

/* Frames by which the track leaps ahead as span `n` starts; below 0 if it lacks some. 0 if it only
 * changes its pace. */
double bss_clock_slip(const BssClock *clock, int n);

/* Whether `time` is within what the track lacks at a slip. */
bool bss_clock_lacks(const BssClock *clock, double time);

/* Whether every frame of the track is a frame of the timeline, at one offset. */
bool bss_clock_is_steady(const BssClock *clock);

/* From the track to the timeline. */
BssClock bss_clock_inverse(BssArena *arena, const BssClock *clock);

/* `second` has the track of `first` for its timeline. Two slips that undo each other within `blur`
 * frames were one slip of that middle track, and are left out. */
BssClock bss_clock_chain(BssArena *arena, const BssClock *first, const BssClock *second,
                         double blur);
