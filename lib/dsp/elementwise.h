/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The passes of passes.orc. */
#pragma once

#include "passes.h"

/* Compiles them, once, so that no pass has to while streaming. */
void bss_passes_prepare(void);
