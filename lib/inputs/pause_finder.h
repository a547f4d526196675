/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds where a recorder was paused: one end of its track shares nothing with the track that it was
 * placed by, which has that sound further on. */
#pragma once

#include "pause_filler.h"

/* `setup` reads the tracks of `filler`, and `places` are theirs. Adds one pause, if there is any
 * more, and returns whether it did. The setup's scratch fails if memory runs out. */
bool bss_pause_find(const BssTimingSetup *setup, const BssPlace *places, BssPauseFiller *filler);
