/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes the length of each pause exact. At an array the tracker cannot tell talkers apart, so it
 * may be out by the way from one microphone to the next, which the demixer takes for a move. */
#pragma once

#include "timing.h"

/* `paused` has a bit for each track to trim; those share their clocks with no other. False if
 * memory ran out. */
bool bss_pauses_trim(BssCoarse *coarse, int channels, uint64_t paused, BssPlace *places);
