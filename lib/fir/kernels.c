/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernels.h"

#include "dsp/matrix.h"
#include "dsp/packed.h"

/* `width` outputs share each load of an input, and with `twice`, two times each load of a filter.
 */
BSS_INLINE void add_partition(ptrdiff_t inputs, int width, bool twice, const BssBins *filters,
                              const BssBins *x, const BssBins *newer, ptrdiff_t next,
                              BssPacked sums[2][2])
{
    for (ptrdiff_t i = 0; i < inputs; i++) {
        BSS_UNROLLED
        for (int o = 0; o < width; o++) {
            sums[0][o] = packed_mac(sums[0][o], packed_load(x + i), filters[o * inputs + i]);
            __builtin_prefetch(&filters[o * inputs + i + next], 0, 2);
            if (twice)
                sums[1][o] =
                    packed_mac(sums[1][o], packed_load(newer + i), filters[o * inputs + i]);
        }
    }
}

typedef struct {
    const BssTerms *terms;
    const BssBins *filters, *history, *start;
    BssBins *sums, *later;
} Group;

BSS_INLINE void add_outputs(ptrdiff_t inputs, int width, bool twice, Group g, ptrdiff_t first)
{
    const BssBins *filters = g.filters + first * inputs;
    const BssBins *x = g.history + g.terms->slot * inputs;
    const BssBins *end = g.history + g.terms->slots * inputs;
    BssPacked sums[2][2];
    BSS_UNROLLED
    for (int o = 0; o < width; o++) {
        sums[0][o] = g.start ? packed_load(g.start + first + o) : (BssPacked){0};
        sums[1][o] = (BssPacked){0};
    }
    if (g.terms->partitions)
        add_partition(inputs, width, false, filters, x, NULL, g.terms->next, sums);
    for (int p = 1; p < g.terms->partitions; p++) {
        const BssBins *newer = x;
        x = x + inputs == end ? g.history : x + inputs;
        filters += g.terms->outputs * inputs;
        add_partition(inputs, width, twice, filters, x, newer, g.terms->next, sums);
    }
    BSS_UNROLLED
    for (int o = 0; o < width; o++) {
        packed_store(g.sums + first + o, sums[0][o]);
        if (twice)
            packed_store(g.later + first + o, sums[1][o]);
    }
}

BSS_INLINE void add_group(ptrdiff_t inputs, bool twice, Group g)
{
    int o = 0;
    for (; o + 2 <= g.terms->outputs; o += 2)
        add_outputs(inputs, 2, twice, g, o);
    if (o < g.terms->outputs)
        add_outputs(inputs, 1, twice, g, o);
}

static void accumulate(const BssTerms *terms, const BssBins *filters, const BssBins *history,
                       const BssBins *start, BssBins *sums)
{
    Group group = {terms, filters, history, start, sums, NULL};
    BSS_FOR_SIZE(terms->inputs, add_group, false, group)
}

static void foresee(const BssTerms *terms, const BssBins *filters, const BssBins *history,
                    BssBins *sums, BssBins *later)
{
    Group group = {terms, filters, history, NULL, sums, later};
    BSS_FOR_SIZE(terms->inputs, add_group, true, group)
}

static void dots(BssResponseShape shape, const BssBins *a, const BssBins *b, float *sums)
{
    BssVec lanes[BSS_MOST_ROWS] = {0};
    for (int g = 0; g < shape.groups; g++)
        for (int o = 0; o < shape.outputs; o++)
            for (int i = 0; i < shape.inputs; i++, a++, b++)
                lanes[o] += a->re * b->re + a->im * b->im;
    for (int o = 0; o < shape.outputs; o++)
        sums[o] = vec_sum(lanes[o]);
}

static void combine(BssResponseShape shape, BssBins *to, const BssBins *a, const float *gains,
                    const BssBins *b)
{
    for (int g = 0; g < shape.groups; g++)
        for (int o = 0; o < shape.outputs; o++)
            for (int i = 0; i < shape.inputs; i++)
                *to++ = bins_add(*a++, bins_scale(*b++, vec_all(gains[o])));
}

const BssFirKernels BSS_KERNELS(bss_fir_kernels) = {accumulate, foresee, dots, combine};
