/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the frames in which a microphone is muted. It then gives zeros, or behind a switch, a noise
 * that stays the same however loud the others get. */
#pragma once

#include "iva/estimate/values.h"

typedef struct BssFrameStore BssFrameStore;

/* The newest frames, over which a microphone's level has hardly changed. Levels are in dB. */
typedef struct {
    int hops;
    int least, most;
    int others_least, others_most; /* of the loudest other microphone */
    bool deaf;                     /* it should have heard them */
} BssSteadyRun;

typedef struct {
    BssSteadyRun runs[BSS_MOST_ROWS];
    int muted_hops[BSS_MOST_ROWS]; /* since each last gave sound while another did */
    float mutes[BSS_MOST_ROWS];    /* how often each was muted, dying away */
    unsigned absent;               /* bits of those whose silence is part of the room */
} BssMuteDetector;

BssMuteDetector bss_mute_detector_new(int mics);

/* Sets `muted` in the store's newest frame, and in those that prove to be of the same mute. `zeros`
 * has a bit for each microphone that gave nothing else in the last hop. */
void bss_mute_detector_mark(BssMuteDetector *detector, const BssFrameStore *store, unsigned zeros);

/* The place at which a mute began that has lasted for so long that one of these `mics` is absent;
 * or -1. */
int bss_mute_detector_start(const BssMuteDetector *detector, const BssFrameStore *store,
                            unsigned mics);
