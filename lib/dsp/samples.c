/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "samples.h"

#include <stddef.h>

#include "vec.h"

static int sanitise(float *to, const float *from, int count)
{
    int bad = 0;
    for (int t = 0; t < count; t++) {
        bool good = fabsf(from[t]) <= BSS_LARGEST_SAMPLE;
        to[t] = good ? from[t] : 0;
        bad += !good;
    }
    return bad;
}

/* The bits of floats without their sign sort as the floats do, with NaN on top. */
static float peak(const float *samples, int count)
{
    typedef int32_t Bits __attribute__((may_alias));
    union {
        int32_t bits;
        float value;
    } most = {0};
    for (int t = 0; t < count; t++) {
        int32_t size = ((const Bits *)samples)[t] & INT32_MAX;
        most.bits = size > most.bits ? size : most.bits;
    }
    return most.value;
}

typedef enum { VALUES, PRODUCTS, SQUARED_DIFFERENCES } Terms;

#define TERM(terms, a, b)                                                                          \
    ((terms) == VALUES ? (a) : (terms) == PRODUCTS ? (a) * (b) : ((a) - (b)) * ((a) - (b)))

/* Several sums run side by side, as each addition waits for the last. */
BSS_INLINE float add_up(Terms terms, const float *a, const float *b, int count)
{
    enum { SUMS = 4, LANES = BSS_REGISTER_LANES };
    typedef BssRegister Loose __attribute__((aligned(4)));
    BssRegister sums[SUMS] = {0};
    int t = 0;
    for (; t + SUMS * LANES <= count; t += SUMS * LANES) {
        BSS_UNROLLED
        for (int n = 0; n < SUMS; n++)
            sums[n] += TERM(terms, ((const Loose *)(a + t))[n], ((const Loose *)(b + t))[n]);
    }
    for (; t + LANES <= count; t += LANES)
        sums[0] += TERM(terms, *(const Loose *)(a + t), *(const Loose *)(b + t));
    float total = register_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; t < count; t++)
        total += TERM(terms, a[t], b[t]);
    return total;
}

static float sum(const float *samples, int count)
{
    return add_up(VALUES, samples, samples, count);
}

static float dot(const float *a, const float *b, int count)
{
    return add_up(PRODUCTS, a, b, count);
}

static float distance(const float *a, const float *b, int count)
{
    return add_up(SQUARED_DIFFERENCES, a, b, count);
}

static void decimate(float *to, const float *from, int step, int count, const float *taps,
                     int length)
{
    ptrdiff_t n = 0;
    for (; n + BSS_LANES <= count; n += BSS_LANES) {
        BssVec sums[BSS_LANES] = {0};
        for (int t = 0; t < length; t += BSS_LANES) {
            BSS_UNROLLED
            for (int lane = 0; lane < BSS_LANES; lane++)
                sums[lane] += vec_load(taps + t) * vec_load(from + (n + lane) * step + t);
        }
        vec_store(to + n, vec_sums(sums));
    }
    for (; n < count; n++)
        to[n] = dot(from + n * step, taps, length);
}

static void scale(float *samples, float gain, int count)
{
    for (int t = 0; t < count; t++)
        samples[t] *= gain;
}

static void add_scaled(float *to, const float *from, float gain, int count)
{
    for (int t = 0; t < count; t++)
        to[t] += gain * from[t];
}

const BssSampleKernels BSS_KERNELS(bss_sample_kernels) = {sanitise, peak,     sum,   dot,
                                                          distance, decimate, scale, add_scaled};
