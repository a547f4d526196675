/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds when a slip came, once a block has shown it. `shift` is its size. */
#pragma once

#include "pair.h"

/* The first block after a slip that came between the pair's proven course and `time`. */
double bss_slip_first_after(BssPair *pair, double time, double shift);

/* The time, from `time` on for a block, at which a cut in the second track is heard least. */
double bss_slip_quietest(BssPair *pair, double time);
