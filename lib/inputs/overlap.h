/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds how much of a placed track really has sound in common with the other files. A recorder that
 * was paused is in its place on one side of the pause only. */
#pragma once

#include "timing.h"

/* Sets `unshared`, `displaced` and `unique` in each place. False if memory ran out. */
bool bss_overlap_find(const BssTimingSetup *setup, BssPlace *places);
