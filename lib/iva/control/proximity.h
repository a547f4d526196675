/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells which microphone a talker is nearest to without trusting the levels. If the talker is
 * louder in another, it is a weak one, though its noise may be like the others'. */
#pragma once

#include "frame_store.h"

/* Gives the newest frame its `proximity`, if the last moments show one. */
void bss_proximity_note(BssFrameStore *store);

/* Takes a gain for each microphone, and mends them if a talker would lead by too little. */
void bss_proximity_correct(const BssFrameStore *store, float *gains_db);

/* Whether the talker of the newest frame leads by far more or less than before place `onset`. */
bool bss_proximity_shows_new_gain(const BssFrameStore *store, int onset);

/* What evens out the recorded levels before place `end`, or 0 if no microphone is weak there. */
void bss_proximity_boosts(const BssFrameStore *store, int end, float *boosts_db);

/* Once a microphone is found weak, keeps the store's `boosts_db` near what evens out the recorded
 * levels. True if they changed. */
bool bss_proximity_follow_weak(BssFrameStore *store);
