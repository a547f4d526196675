/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One source's turns, from its activity and with hindsight. The library must judge a sound as it
 * starts, and so takes a fade-in, or a fan that comes on, for talk at first. */
#pragma once

#include "spans.h"

typedef struct {
    Span span;
    double activity;
    double power, taken;      /* of the source, and of what was taken out */
    double loudest, quietest; /* powers of its moments */
    double quietest_input;    /* and of its microphone's */
} Interval;

typedef struct {
    GArray *spans;
    double seconds;       /* that they cover, once finished */
    double energy, taken; /* over them: power times seconds */
    GArray *waiting;      /* intervals, until it is known what follows them */
    double proven_until;
    Interval noise;     /* the last that was active, and did not fall */
    gboolean begun;     /* an interval with sound has been taken */
    double noise_power; /* the least at its microphone */
} Turns;

Turns turns_new(void);
void turns_clear(Turns *turns);

/* In order, and then once for the end. */
void turns_add(Turns *turns, Interval interval);
void turns_finish(Turns *turns);

/* After its spans have been cut. */
void turns_recount(Turns *turns);
