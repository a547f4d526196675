/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A matrix of filters, as its response at each frequency and as taps. */
#pragma once

#include "arena.h"
#include "dsp/fft.h"
#include "filters.h"

/* One transform size with its scratch space. A response has size / 16 groups of bins, each with
 * the same number of cells; the bin at half the rate is taken to match its neighbour. */
typedef struct {
    int size, groups;
    BssFft *fft;
    float *taps; /* time zero first; the second half looks ahead */
    float *spectrum;
} BssTransform;

BssTransform bss_transform_new(BssArena *arena, int size);

/* Between one cell of a response, whose groups lie `stride` apart, and `transform->taps`. Taps
 * come out `size` times too large. */
void bss_transform_to_taps(BssTransform *transform, const BssBins *cell, int stride);
void bss_transform_from_taps(BssTransform *transform, BssBins *cell, int stride);

/* The response of all the filters, [group][output][input]. Taps that do not fit are dropped. */
void bss_transform_filters(BssTransform *transform, const BssFilters *filters, BssBins *response);
