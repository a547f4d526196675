/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A talker's lead is how much louder they are in their nearest microphone than in another. A small
 * one shows a weak microphone, even if its noise is like the others'. */
#pragma once

#include "frame_store.h"

/* Takes a gain for each microphone, and mends them if a talker would lead by too little. */
void bss_leads_correct(const BssFrameStore *store, float *gains_db);

/* Whether the talker of the newest frame leads by far more or less than before place `onset`. */
bool bss_leads_show_new_gain(const BssFrameStore *store, int onset);

/* What evens out the recorded levels before place `end`, or 0 if no microphone is weak there. */
void bss_leads_boosts(const BssFrameStore *store, int end, float *boosts_db);

/* Once a microphone is found weak, keeps the store's `boosts_db` near what evens out the recorded
 * levels. True if they changed. */
bool bss_leads_follow_weak(BssFrameStore *store);
