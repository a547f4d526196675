/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "bssdemix.h"

/* Checks `settings` against the limits, and resolves `sources` and `threads`. */
bool bss_settings_resolve(BssSettings *settings, BssError *error);

BssControls bss_controls_clamped(BssControls controls, int sources);
