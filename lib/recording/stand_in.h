/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A source is heard as one microphone would hear it, so it is silent before that one's track begins
 * and after it ends. With fewer sources than tracks, its words are then in no output. So the mean
 * of the tracks that do run stands in for it. */
#pragma once

#include "schedule.h"

typedef struct BssStandIn BssStandIn;

/* Reads the silent ends of each track. NULL if the arena fails. */
BssStandIn *bss_stand_in_new(BssArena *arena, const BssSchedule *schedule, BssClient *client,
                             BssRetimer *retimer);

/* `samples` are an output's from `time` on, as `channel` hears it. */
void bss_stand_in_fill(BssStandIn *stand_in, int channel, int64_t time, float *samples, int count);

/* Silences what a track holds before a pause, if that is out of step. The demixer would learn it as
 * more talkers than it has outputs. Filling puts back the part that no other track has. */
void bss_stand_in_withhold(const BssStandIn *stand_in, int channel, int64_t time, float *samples,
                           int count);
