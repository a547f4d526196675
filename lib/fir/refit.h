/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "arena.h"
#include "filters.h"

/* `filters` itself if it has no more than `lead` taps before time zero and `tail` from it on, and
 * otherwise the closest filters that do, in `arena`. */
BssFilters bss_refit(BssArena *arena, const BssFilters *filters, int lead, int tail);
