/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The common timeline, which the labels, the mix and the report are on. It runs on the first
 * input's clock, and starts with the earliest track; or with the outputs, if those are aligned. */
#pragma once

#include "spool.h"
#include "tracks.h"

/* The frame of the library's timeline at which it starts. */
gint64 timeline_start(const BssRecording *recording);
gint64 timeline_frames(const BssRecording *recording);

/* Seconds by which it starts before the first input. */
double timeline_lead(const BssRecording *recording, const Tracks *tracks);

/* A recorder that lacks more than this at a slip was paused. */
#define LONGEST_SLIP_SECONDS 2.5

/* What an input lacks at its slip `n`; below 0 if it has too much. */
Gap timeline_gap(const BssRecording *recording, const Tracks *tracks, int input, int n);

/* A channel of a spool, and the track whose start and clock it has. */
typedef struct {
    const Spool *spool;
    int channel;
    gint64 lead; /* frames of the track that come before the spool's first */
    const BssRecording *recording;
    int track; /* or -1 if it is on the library's timeline already */
    int rate;
} Signal;

/* Where its track lacks sound; `time` is of the library's timeline. */
void timeline_silence_gaps(const Signal *signal, gint64 time, float *samples, int frames);

gboolean timeline_read(const Signal *signal, gint64 time, float *samples, int frames,
                       GError **error);
