/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A BssBins as the hottest loops hold it: in one register of AVX-512, or else as it is. */
#pragma once

#include "vec.h"

#if BSS_REGISTER_LANES == 2 * BSS_LANES

#include <immintrin.h>

typedef BssRegister BssPacked;

BSS_INLINE BssPacked packed_of(BssBins a)
{
    return __builtin_shufflevector(a.re, a.im, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14,
                                   15);
}

BSS_INLINE BssBins bins_of(BssPacked a)
{
    return (BssBins){__builtin_shufflevector(a, a, 0, 1, 2, 3, 4, 5, 6, 7),
                     __builtin_shufflevector(a, a, 8, 9, 10, 11, 12, 13, 14, 15)};
}

BSS_INLINE BssPacked packed_load(const BssBins *from)
{
    return *(const BssPacked *)from;
}

BSS_INLINE void packed_store(BssBins *to, BssPacked a)
{
    *(BssPacked *)to = a;
}

BSS_INLINE BssPacked packed_add(BssPacked a, BssPacked b)
{
    return a + b;
}

BSS_INLINE BssPacked packed_sub(BssPacked a, BssPacked b)
{
    return a - b;
}

BSS_INLINE BssPacked packed_times(BssPacked a, float factor)
{
    return a * factor;
}

BSS_INLINE BssPacked packed_scale(BssPacked a, BssVec gain)
{
    return a * _mm512_broadcast_f32x8(gain);
}

BSS_INLINE BssPacked packed_conj(BssPacked a)
{
    return a * (BssPacked){1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1, -1};
}

/* The real parts for the imaginary ones. */
BSS_INLINE BssPacked packed_exchanged(BssPacked a)
{
    return __builtin_shufflevector(a, a, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7);
}

/* i a */
BSS_INLINE BssPacked packed_turned(BssPacked a)
{
    return packed_exchanged(a) * packed_conj((BssPacked){0} - 1);
}

#else

typedef BssBins BssPacked;

BSS_INLINE BssPacked packed_of(BssBins a)
{
    return a;
}

BSS_INLINE BssBins bins_of(BssPacked a)
{
    return a;
}

/* Part by part, or GCC goes through the stack. */
BSS_INLINE BssPacked packed_load(const BssBins *from)
{
    return (BssPacked){from->re, from->im};
}

BSS_INLINE void packed_store(BssBins *to, BssPacked a)
{
    to->re = a.re;
    to->im = a.im;
}

#define packed_add bins_add
#define packed_sub bins_sub
#define packed_scale bins_scale
#define packed_conj bins_conj

BSS_INLINE BssPacked packed_times(BssPacked a, float factor)
{
    return bins_scale(a, vec_all(factor));
}

BSS_INLINE BssPacked packed_exchanged(BssPacked a)
{
    return (BssPacked){a.im, a.re};
}

BSS_INLINE BssPacked packed_turned(BssPacked a)
{
    return (BssPacked){-a.im, a.re};
}

#endif

/* In these products `a` should be the factor that serves many, as it is turned only once. */
BSS_INLINE BssPacked packed_mul(BssPacked a, BssBins b)
{
    return packed_add(packed_scale(a, b.re), packed_scale(packed_turned(a), b.im));
}

/* sum + a b */
BSS_INLINE BssPacked packed_mac(BssPacked sum, BssPacked a, BssBins b)
{
    return packed_add(packed_add(sum, packed_scale(a, b.re)), packed_scale(packed_turned(a), b.im));
}
