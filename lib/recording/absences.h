/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* While a track is paused, or once it has ended, its talker is heard in the other tracks alone.
 * Filters that had learned from that could take their words out of their own track, before it. */
#pragma once

#include "schedule.h"

/* Adds cuts to either side of each long absence. The schedule's arena fails if memory runs out. */
void bss_absences_cut(BssSchedule *schedule, const BssSettings *settings);
