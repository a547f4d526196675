/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a step's features to its gains: the network, and the rules that stand over it. */
#pragma once

#include "bssdemix.h"
#include "doubt.h"

/* Starts zeroed, but for `network`. */
typedef struct {
    const BssNetworkKernels *network;
    float lossy; /* seconds for which lost frames may yet be heard */
    BssNetworkState networks[BSS_MAX_FIR_CHANNELS];
    float suspicions[BSS_MAX_FIR_CHANNELS];
    float at_loss[BSS_MAX_FIR_CHANNELS]; /* the suspicions, as frames were last lost */
    BssDoubt doubts[BSS_MAX_FIR_CHANNELS];
} BssJudge;

/* `decisions` start zeroed. */
void bss_judge(BssJudge *judge, const BssStep *step, BssDecision *decisions);

/* As their namesakes in postfilter.h. */
void bss_judge_note_loss(BssJudge *judge);
void bss_judge_restart(BssJudge *judge);
void bss_judge_forget(BssJudge *judge);
