/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "response.h"

#include "dsp/sizes.h"

BssTransform bss_transform_new(BssArena *arena, int size)
{
    return (BssTransform){size, size / 2 / BSS_LANES, bss_fft_new(arena, size),
                          BSS_NEW(arena, float, size),
                          BSS_NEW(arena, float, bss_spectrum_floats(size))};
}

void bss_transform_to_taps(BssTransform *transform, const BssBins *cell, int stride)
{
    float top = cell[(ptrdiff_t)(transform->groups - 1) * stride].re[BSS_LANES - 1];
    bss_fft_from_bins(transform->fft, cell, stride, top, transform->taps, 0);
}

void bss_transform_from_taps(BssTransform *transform, BssBins *cell, int stride)
{
    bss_fft_to_bins(transform->fft, transform->taps, NULL, cell, stride);
}

void bss_transform_filters(BssTransform *transform, const BssFilters *filters, BssBins *response)
{
    int cells = filters->outputs * filters->inputs;
    int lead = bss_min(filters->lead, transform->size / 2);
    int tail = bss_min(filters->length - filters->lead, transform->size / 2);
    for (ptrdiff_t cell = 0; cell < cells; cell++) {
        const float *zero = filters->taps + cell * filters->length + filters->lead;
        bss_zero(transform->taps, transform->size);
        bss_copy(transform->taps, zero, tail);
        bss_copy(transform->taps + transform->size - lead, zero - lead, lead);
        bss_transform_from_taps(transform, response + cell, cells);
    }
}
