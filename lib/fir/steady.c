/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "steady.h"

#include "dsp/sizes.h"

/* Over so long the DC is found. Less takes infrasound round the filters with it, and so its bleed.
 * More leaves a new offset in them for longer. */
static const double SECONDS = 8;
static const double GLIDE_SECONDS = 0.1;

BssSteady bss_steady_new(BssArena *arena, int rate, int channels, int block, int lag)
{
    BssSteady s = {.kernels = BSS_BEST(bss_sample_kernels),
                   .channels = channels,
                   .block = block,
                   .lag = lag,
                   .glide = (float)(1 - exp(-block / (GLIDE_SECONDS * rate))),
                   .taken = bss_ring_new(arena, channels, lag + block),
                   .centred = bss_arena_planes(arena, channels, block),
                   .scratch = BSS_NEW(arena, float, block)};
    for (int i = 0; i < channels; i++) {
        s.dc[i] = bss_dc_new(SECONDS * rate / block);
        s.hum[i] = bss_hum_new(arena, rate);
    }
    return s;
}

const float *const *bss_steady_remove(BssSteady *s, const float *const *inputs, int start)
{
    for (int i = 0; i < s->channels; i++) {
        const float *restrict x = inputs[i] + start;
        float *restrict offsets = s->scratch;
        float *restrict centred = s->centred[i];
        bss_dc_follow(&s->dc[i], x, offsets, s->block);
        bss_hum_follow(&s->hum[i], x, offsets, s->block);
        for (int t = 0; t < s->block; t++)
            centred[t] = x[t] - offsets[t];
        bss_ring_put(&s->taken, i, s->taken.end, offsets, s->block);
    }
    s->taken.end += s->block;
    return (const float *const *)s->centred;
}

void bss_steady_restart(BssSteady *s)
{
    s->taken.end = 0;
    for (int i = 0; i < s->channels; i++)
        bss_hum_restart(&s->hum[i]);
}

void bss_steady_restore(BssSteady *s, const BssFilters *filters, const int *mic,
                        float *const *outputs)
{
    for (int i = 0; i < s->channels; i++) {
        const float *taken =
            bss_ring_view(&s->taken, i, s->taken.end - s->block - s->lag, s->scratch, s->block);
        for (int k = 0; k < filters->outputs; k++) {
            float *route = &s->routes[k][i];
            float goal =
                filters->length == 1 ? *bss_filters_at(filters, k, i) : (float)(i == mic[k]);
            bool arrived = s->taken.end <= s->lag + s->block || fabsf(goal - *route) < 1e-4F;
            *route = arrived ? goal : *route + s->glide * (goal - *route);
            if (*route != 0)
                s->kernels->add_scaled(outputs[k], taken, *route, s->block);
        }
    }
}
