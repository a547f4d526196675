/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Eight floats at a time, in the compiler's vector extension: one AVX register, or two of SSE or
 * NEON. Vectors cross from one file to another only by pointer, as their ABI differs by target. */
#pragma once

#include <math.h>
#include <stdint.h>

#define BSS_LANES 8

typedef float BssVec __attribute__((vector_size(32), aligned(32), may_alias));
typedef float BssLooseVec __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t BssMask __attribute__((vector_size(32), aligned(32)));

/* Eight complex numbers: neighbouring bins of a spectrum. */
typedef struct {
    BssVec re, im;
} BssBins;

#define BSS_INLINE static inline __attribute__((always_inline))

BSS_INLINE BssVec vec_all(float x)
{
    return (BssVec){x, x, x, x, x, x, x, x};
}

BSS_INLINE BssVec vec_load(const float *from)
{
    return *(const BssLooseVec *)from;
}

BSS_INLINE void vec_store(float *to, BssVec v)
{
    *(BssLooseVec *)to = v;
}

BSS_INLINE BssVec vec_pick(BssMask mask, BssVec yes, BssVec no)
{
    return (BssVec)((mask & (BssMask)yes) | (~mask & (BssMask)no));
}

BSS_INLINE BssVec vec_max(BssVec a, BssVec b)
{
    return vec_pick(a > b, a, b);
}

BSS_INLINE BssVec vec_min(BssVec a, BssVec b)
{
    return vec_pick(a < b, a, b);
}

BSS_INLINE BssVec vec_sqrt(BssVec v)
{
    for (int i = 0; i < BSS_LANES; i++)
        v[i] = sqrtf(v[i]);
    return v;
}

BSS_INLINE float vec_sum(BssVec v)
{
    v += __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3);
    v += __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5);
    return v[0] + v[1];
}

BSS_INLINE BssVec vec_add_pairs(BssVec a, BssVec b)
{
    return __builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14) +
           __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15);
}

/* Lane n is the sum of v[n]. */
BSS_INLINE BssVec vec_sums(const BssVec v[BSS_LANES])
{
    BssVec a = vec_add_pairs(vec_add_pairs(v[0], v[1]), vec_add_pairs(v[2], v[3]));
    BssVec b = vec_add_pairs(vec_add_pairs(v[4], v[5]), vec_add_pairs(v[6], v[7]));
    return __builtin_shufflevector(a, b, 0, 1, 2, 3, 8, 9, 10, 11) +
           __builtin_shufflevector(a, b, 4, 5, 6, 7, 12, 13, 14, 15);
}

BSS_INLINE BssVec bins_power(BssBins a)
{
    return a.re * a.re + a.im * a.im;
}

BSS_INLINE BssBins bins_conj(BssBins a)
{
    return (BssBins){a.re, -a.im};
}

BSS_INLINE BssBins bins_scale(BssBins a, BssVec gain)
{
    return (BssBins){a.re * gain, a.im * gain};
}

BSS_INLINE BssBins bins_add(BssBins a, BssBins b)
{
    return (BssBins){a.re + b.re, a.im + b.im};
}

BSS_INLINE BssBins bins_sub(BssBins a, BssBins b)
{
    return (BssBins){a.re - b.re, a.im - b.im};
}

BSS_INLINE BssBins bins_mul(BssBins a, BssBins b)
{
    return (BssBins){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* sum + a b */
BSS_INLINE BssBins bins_mac(BssBins sum, BssBins a, BssBins b)
{
    return (BssBins){sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
}

/* sum - a b */
BSS_INLINE BssBins bins_msub(BssBins sum, BssBins a, BssBins b)
{
    return (BssBins){sum.re - a.re * b.re + a.im * b.im, sum.im - a.re * b.im - a.im * b.re};
}

/* Eight (re, im) pairs, as an FFT gives them. */
BSS_INLINE BssBins bins_load(const float *pairs)
{
    BssVec a = vec_load(pairs);
    BssVec b = vec_load(pairs + BSS_LANES);
    return (BssBins){__builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14),
                     __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15)};
}

BSS_INLINE void bins_store(float *pairs, BssBins a)
{
    vec_store(pairs, __builtin_shufflevector(a.re, a.im, 0, 8, 1, 9, 2, 10, 3, 11));
    vec_store(pairs + BSS_LANES, __builtin_shufflevector(a.re, a.im, 4, 12, 5, 13, 6, 14, 7, 15));
}

/* Good to 1e-4, for positive normal numbers. */
BSS_INLINE BssVec vec_log2(BssVec v)
{
    BssMask exponent = ((BssMask)v - 0x3F3504F3) >> 23; /* leaves a mantissa around 1 */
    BssVec mantissa = (BssVec)((BssMask)v - exponent * (1 << 23));
    BssVec s = (mantissa - 1) / (mantissa + 1);
    return __builtin_convertvector(exponent, BssVec) + s * (2.885228F + 0.983534F * s * s);
}

/* Good to one part in 1e4, for powers within 120 of zero. */
BSS_INLINE BssVec vec_exp2(BssVec v)
{
    BssMask biased = __builtin_convertvector(v + 127, BssMask);
    BssVec f = v + 127 - __builtin_convertvector(biased, BssVec);
    return (BssVec)(biased << 23) * (1 + f * (0.695121F + f * (0.227636F + f * 0.077071F)));
}
