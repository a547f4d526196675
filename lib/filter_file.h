/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Saved filters, in the format that docs/filter-file.md describes. */
#pragma once

#include "arena.h"
#include "bssdemix.h"
#include "filters.h"

typedef struct {
    int rate;
    int delays[BSS_MAX_CHANNELS]; /* frames by which each input is held back before the filters */
    int mic[BSS_MAX_CHANNELS];
    BssFilters filters;
} BssFilterFile;

bool bss_filter_file_write(const BssFilterFile *file, const char *path, BssError *error);

/* The taps go in `arena`. */
bool bss_filter_file_read(BssFilterFile *file, const char *path, BssArena *arena, BssError *error);
