/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The rules as the paper writes them, a frame at a time. */
#include "rule.h"

#include "dsp/phi.h"
#include "dsp/sizes.h"

enum { SHORTEST_BLOCK = 128 };

BssMdpRule *bss_rule_new(BssArena *arena, int channels, int length, int lead, BssRule kind)
{
    BssMdpRule *rule = BSS_NEW(arena, BssMdpRule, 1);
    if (!rule)
        return NULL;
    size_t n = channels;
    int block = bss_max(2 * bss_power_of_two(2.0 * length - 1), SHORTEST_BLOCK);
    size_t groups = bss_groups(2 * block);
    *rule = (BssMdpRule){
        .samples = BSS_BEST(bss_sample_kernels),
        .w = {channels, channels, length, lead, BSS_NEW(arena, float, (n * n * length)), NULL},
        .rule = kind,
        .block = block,
        .size = 2 * block,
        .x = bss_arena_planes(arena, channels, 2 * (size_t)block),
        .y = bss_arena_planes(arena, channels, 2 * (size_t)block),
        .reversed = bss_arena_planes(arena, channels, (size_t)length + block),
        .z = bss_arena_planes(arena, channels * (channels + 1), (size_t)length + block),
        .fft = bss_fft_new(arena, 2 * block),
        .scratch = bss_arena_planes(arena, 2, bss_spectrum_floats(2 * block)),
        .response = BSS_NEW(arena, BssBins, groups * n * n),
        .spectra = BSS_NEW(arena, BssBins, groups * 3 * n),
        .powers = BSS_NEW(arena, BssVec, groups * n),
    };
    if (arena->failed)
        return NULL;
    bss_rule_reset(rule);
    return rule;
}

void bss_rule_reset(BssMdpRule *rule)
{
    int n = rule->w.inputs;
    bss_zero(rule->w.taps, (ptrdiff_t)n * n * rule->w.length);
    memset(rule->powers, 0, sizeof *rule->powers * bss_groups(rule->size) * n);
    for (int i = 0; i < n; i++) {
        bss_filters_at(&rule->w, i, i)[rule->w.lead] = 1;
        bss_zero(rule->y[i], rule->size);
    }
    for (int plane = 0; plane < n * (n + 1); plane++)
        bss_zero(rule->z[plane], rule->w.length);
}

void bss_rule_shift(BssMdpRule *rule)
{
    for (int i = 0; i < rule->w.inputs; i++) {
        bss_copy(rule->x[i], rule->x[i] + rule->block, rule->block);
        bss_copy(rule->y[i], rule->y[i] + rule->block, rule->block);
    }
}

/* x runs forward in memory, so eq. 2 wants it turned round. z is kept that way from the start. */
static void filter_frame(BssMdpRule *rule, int t, int z_at)
{
    int n = rule->w.inputs;
    int length = rule->w.length;
    for (int i = 0; i < n; i++) {
        float y = 0;
        for (int j = 0; j < n; j++)
            y += rule->samples->dot(bss_filters_at(&rule->w, i, j), rule->reversed[j] + z_at,
                                    length);
        rule->y[i][t] = y;
    }
    for (int m = 0; m < n; m++) {
        float all = 0;
        for (int j = 0; j < n; j++)
            all += rule->z[j * n + m][z_at] = rule->samples->dot(
                bss_filters_at(&rule->w, j, m), rule->y[j] + t - (length - 1), length);
        rule->z[n * n + m][z_at] = all;
    }
}

static void update_row(BssMdpRule *rule, int i, int t, int z_at)
{
    int n = rule->w.inputs;
    int length = rule->w.length;
    int then = t - (length - 1); /* t - L */
    float y = rule->y[i][then];
    float phi = phi_value(rule->phi[i], vec_all(y))[0];
    float distortion = rule->rule == BSS_RULE_MINIMAL_DISTORTION
                           ? rule->beta * (y - rule->x[i][then - rule->w.lead])
                           : 0;
    for (int m = 0; m < n; m++) {
        float *w = bss_filters_at(&rule->w, i, m);
        if (rule->rule == BSS_RULE_WHITENING) /* eq. 11 */
            rule->samples->add_scaled(w, w, rule->alpha, length);
        else /* off-diag, eqs. 13 and 14: output i's own part is given back */
            rule->samples->add_scaled(w, rule->z[i * n + m] + z_at, rule->alpha * phi, length);
        rule->samples->add_scaled(w, rule->z[n * n + m] + z_at, -rule->alpha * (phi + distortion),
                                  length);
    }
}

void bss_rule_learn_frames(BssMdpRule *rule)
{
    int n = rule->w.inputs;
    for (int plane = 0; plane < n * (n + 1); plane++)
        bss_copy(rule->z[plane] + rule->block, rule->z[plane], rule->w.length);
    for (int j = 0; j < n; j++)
        for (int back = 0; back < rule->block + rule->w.length; back++)
            rule->reversed[j][back] = rule->x[j][rule->size - 1 - back];
    for (int t = rule->block; t < rule->size; t++) {
        filter_frame(rule, t, rule->size - 1 - t);
        for (int i = 0; i < n; i++)
            update_row(rule, i, t, rule->size - 1 - t);
    }
}
