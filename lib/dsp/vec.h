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
