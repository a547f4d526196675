/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells which microphone a talker is nearest to without trusting the levels. */
#pragma once

#include "frame_store.h"

/* Gives the newest frame its `proximity`, if the last moments show one. */
void bss_proximity_note(BssFrameStore *store);
