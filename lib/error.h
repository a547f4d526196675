/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "bssdemix.h"

/* Fills `error`, if there is one, and returns false. */
bool bss_fail(BssError *error, BssStatus status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
