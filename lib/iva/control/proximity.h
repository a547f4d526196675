/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells which microphone a talker is nearest to without trusting the levels. If the talker is
 * louder in another, it is a weak one, though its noise may be like the others'. */
#pragma once

#include "frame_store.h"

/* Gives the newest frame its `proximity`, if the last moments show one. */
void bss_proximity_note(BssFrameStore *store);

/* Takes a gain for each microphone, and raises those that leave its talker less than the usual
 * lead, and less than the boosts alone would. */
void bss_proximity_raise(const BssFrameStore *store, float *gains_db);

/* Keeps the store's `boosts_db` near what each weak microphone lacks. True if one changed. */
bool bss_proximity_follow_weak(BssFrameStore *store);
