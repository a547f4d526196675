/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "offsets.h"

#include "dsp/sizes.h"

/* Slow enough to leave the lowest voice, 100 Hz, alone to within 60 dB. */
static const double SECONDS = 2;
static const double GLIDE_SECONDS = 0.1;

BssOffsets bss_offsets_new(BssArena *arena, int rate, int channels, int block, int lag)
{
    return (BssOffsets){.kernels = BSS_BEST(bss_sample_kernels),
                        .channels = channels,
                        .block = block,
                        .lag = lag,
                        .share = 1,
                        .least_share = (float)(block / (SECONDS * rate)),
                        .glide = (float)(1 - exp(-block / (GLIDE_SECONDS * rate))),
                        .taken = bss_ring_new(arena, channels, lag + block),
                        .centred = bss_arena_planes(arena, channels, block),
                        .scratch = BSS_NEW(arena, float, block)};
}

const float *const *bss_offsets_remove(BssOffsets *o, const float *const *inputs, int start)
{
    for (int i = 0; i < o->channels; i++) {
        const float *restrict x = inputs[i] + start;
        float *restrict offset = o->scratch;
        float *restrict centred = o->centred[i];
        /* A gap, and the zeros past the end of a stream, have no offset. */
        int first = 0;
        int end = o->block;
        while (first < end && x[first] == 0)
            first++;
        while (end > first && x[end - 1] == 0)
            end--;
        first = first > 1 ? first : 0;
        end = end < o->block - 1 ? end : o->block;
        float excess = o->kernels->sum(x, o->block) - o->means[i] * (float)(end - first);
        float change = o->share * excess / (float)o->block;
        float from = o->share < 1 ? o->means[i] : change;
        o->means[i] += change;
        float slope = (o->means[i] - from) / (float)o->block;
        for (int t = 0; t < o->block; t++) {
            offset[t] = t >= first && t < end ? from + slope * (float)t : 0;
            centred[t] = x[t] - offset[t];
        }
        bss_ring_put(&o->taken, i, o->taken.end, offset, o->block);
    }
    o->taken.end += o->block;
    o->share = fmaxf(o->share / (1 + o->share), o->least_share);
    return (const float *const *)o->centred;
}

void bss_offsets_restore(BssOffsets *o, const BssFilters *filters, float *const *outputs)
{
    for (int i = 0; i < o->channels; i++) {
        bss_ring_get(&o->taken, i, o->taken.end - o->block - o->lag, o->scratch, o->block);
        for (int k = 0; k < filters->outputs; k++) {
            float *route = &o->routes[k][i];
            float goal = filters->length == 1 ? *bss_filters_at(filters, k, i)
                                              : (float)(i == filters->mic[k]);
            bool arrived = o->taken.end <= o->lag + o->block || fabsf(goal - *route) < 1e-4F;
            *route = arrived ? goal : *route + o->glide * (goal - *route);
            if (*route != 0)
                o->kernels->add_scaled(outputs[k], o->scratch, *route, o->block);
        }
    }
}
