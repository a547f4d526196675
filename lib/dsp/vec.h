/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Eight floats at a time, in the compiler's vector extension: one AVX register, or two of SSE or
 * NEON. Vectors cross from one file to another only by pointer, as their ABI differs by target. */
#pragma once

#include <math.h>
#include <stdint.h>

#define BSS_LANES 8

typedef float BssVec __attribute__((vector_size(32), aligned(32)));
typedef float BssLooseVec __attribute__((vector_size(32), aligned(4)));
typedef int32_t BssMask __attribute__((vector_size(32), aligned(32)));

/* Eight complex numbers: neighbouring bins of a spectrum. */
typedef struct {
    BssVec re, im;
} BssBins;

#define BSS_INLINE static inline __attribute__((always_inline))
/* Before a short loop over an array that must stay in registers. */
#define BSS_UNROLLED _Pragma("GCC unroll 8")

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

/* GCC cuts arithmetic into as many registers as it takes, but without AVX it compares, converts and
 * shuffles eight lanes one by one. So those go by halves there. */
typedef float BssHalf __attribute__((vector_size(16), aligned(4)));

typedef union {
    BssVec whole;
    BssHalf halves[2];
} BssHalves;

BSS_INLINE BssHalf vec_half(BssVec v, int which)
{
    return (BssHalves){v}.halves[which];
}

/* What one register holds. GCC keeps a wider sum in memory from one round of a loop
 * to the next. */
#if defined(__AVX512F__)
#define BSS_REGISTER_LANES 16
#elif defined(__AVX__)
#define BSS_REGISTER_LANES 8
#else
#define BSS_REGISTER_LANES 4
#endif
typedef float BssRegister __attribute__((vector_size(4 * BSS_REGISTER_LANES), aligned(16)));

#ifdef __AVX__

BSS_INLINE BssVec vec_join(BssHalf low, BssHalf high)
{
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
}

/* The same shuffle in each half: 0 to 3 are lanes of `a`, and 4 to 7 of `b`. */
#define VEC_LANE(n) ((n) + (n) / 4 * 4)
#define VEC_SHUFFLE(a, b, i, j, k, l)                                                              \
    __builtin_shufflevector(a, b, VEC_LANE(i), VEC_LANE(j), VEC_LANE(k), VEC_LANE(l),              \
                            VEC_LANE(i) + 4, VEC_LANE(j) + 4, VEC_LANE(k) + 4, VEC_LANE(l) + 4)

/* The low halves of both, or the high ones. */
#define VEC_HALVES(a, b, which)                                                                    \
    __builtin_shufflevector(a, b, 4 * (which), 4 * (which) + 1, 4 * (which) + 2, 4 * (which) + 3,  \
                            4 * (which) + 8, 4 * (which) + 9, 4 * (which) + 10, 4 * (which) + 11)

BSS_INLINE BssMask vec_above(BssVec a, BssVec b)
{
    return a > b;
}

BSS_INLINE BssMask vec_truncate(BssVec v)
{
    return __builtin_convertvector(v, BssMask);
}

BSS_INLINE BssVec vec_of_integers(BssMask v)
{
    return __builtin_convertvector(v, BssVec);
}

#else

BSS_INLINE BssVec vec_join(BssHalf low, BssHalf high)
{
    return (BssHalves){.halves = {low, high}}.whole;
}

#define VEC_SHUFFLE(a, b, i, j, k, l)                                                              \
    vec_join(__builtin_shufflevector(vec_half(a, 0), vec_half(b, 0), i, j, k, l),                  \
             __builtin_shufflevector(vec_half(a, 1), vec_half(b, 1), i, j, k, l))

#define VEC_HALVES(a, b, which) vec_join(vec_half(a, which), vec_half(b, which))

BSS_INLINE BssMask vec_above(BssVec a, BssVec b)
{
    return (BssMask)vec_join((BssHalf)(vec_half(a, 0) > vec_half(b, 0)),
                             (BssHalf)(vec_half(a, 1) > vec_half(b, 1)));
}

BSS_INLINE BssMask vec_truncate(BssVec v)
{
    typedef int32_t Integers __attribute__((vector_size(16)));
    return (BssMask)vec_join((BssHalf) __builtin_convertvector(vec_half(v, 0), Integers),
                             (BssHalf) __builtin_convertvector(vec_half(v, 1), Integers));
}

BSS_INLINE BssVec vec_of_integers(BssMask v)
{
    typedef int32_t Integers __attribute__((vector_size(16)));
    return vec_join(__builtin_convertvector((Integers)vec_half((BssVec)v, 0), BssHalf),
                    __builtin_convertvector((Integers)vec_half((BssVec)v, 1), BssHalf));
}

#endif

BSS_INLINE BssVec vec_pick(BssMask mask, BssVec yes, BssVec no)
{
    return (BssVec)((mask & (BssMask)yes) | (~mask & (BssMask)no));
}

/* Bit n is lane n. */
BSS_INLINE int vec_bits(BssMask mask)
{
#ifdef __AVX__
    return __builtin_ia32_movmskps256((BssVec)mask);
#else
    BssMask bits = mask & (BssMask){1, 2, 4, 8, 16, 32, 64, 128};
    return bits[0] + bits[1] + bits[2] + bits[3] + bits[4] + bits[5] + bits[6] + bits[7];
#endif
}

/* These two give `b` if either is no number. */
BSS_INLINE BssVec vec_max(BssVec a, BssVec b)
{
#ifdef __AVX__
    return __builtin_ia32_maxps256(a, b);
#else
    return vec_pick(vec_above(a, b), a, b);
#endif
}

BSS_INLINE BssVec vec_min(BssVec a, BssVec b)
{
#ifdef __AVX__
    return __builtin_ia32_minps256(a, b);
#else
    return vec_pick(vec_above(b, a), a, b);
#endif
}

BSS_INLINE BssVec vec_sqrt(BssVec v)
{
    for (int i = 0; i < BSS_LANES; i++)
        v[i] = sqrtf(v[i]);
    return v;
}

/* The fourth root, good to one part in 1000. */
BSS_INLINE BssVec vec_rough_root4(BssVec v)
{
#ifdef __AVX__
    return __builtin_ia32_rsqrtps256(__builtin_ia32_rsqrtps256(v));
#else
    return vec_sqrt(vec_sqrt(v));
#endif
}

BSS_INLINE float half_sum(BssHalf v)
{
    v += __builtin_shufflevector(v, v, 2, 3, 0, 1);
    return v[0] + v[1];
}

BSS_INLINE float vec_sum(BssVec v)
{
    return half_sum(vec_half(v, 0) + vec_half(v, 1));
}

BSS_INLINE float register_sum(BssRegister v)
{
#if BSS_REGISTER_LANES == 16
    return vec_sum(__builtin_shufflevector(v, v, 0, 1, 2, 3, 4, 5, 6, 7) +
                   __builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15));
#elif BSS_REGISTER_LANES == 8
    return vec_sum(v);
#else
    return half_sum(v);
#endif
}

BSS_INLINE BssVec vec_add_pairs(BssVec a, BssVec b)
{
    return VEC_SHUFFLE(a, b, 0, 2, 4, 6) + VEC_SHUFFLE(a, b, 1, 3, 5, 7);
}

/* Lane n is the sum of v[n]. */
BSS_INLINE BssVec vec_sums(const BssVec v[BSS_LANES])
{
    BssVec a = vec_add_pairs(vec_add_pairs(v[0], v[1]), vec_add_pairs(v[2], v[3]));
    BssVec b = vec_add_pairs(vec_add_pairs(v[4], v[5]), vec_add_pairs(v[6], v[7]));
    return VEC_HALVES(a, b, 0) + VEC_HALVES(a, b, 1);
}

/* Transposes the low halves of four vectors, and the high ones. */
BSS_INLINE void vec_transpose(BssVec v[4])
{
    BssVec low[] = {VEC_SHUFFLE(v[0], v[1], 0, 4, 1, 5), VEC_SHUFFLE(v[2], v[3], 0, 4, 1, 5)};
    BssVec high[] = {VEC_SHUFFLE(v[0], v[1], 2, 6, 3, 7), VEC_SHUFFLE(v[2], v[3], 2, 6, 3, 7)};
    v[0] = VEC_SHUFFLE(low[0], low[1], 0, 1, 4, 5);
    v[1] = VEC_SHUFFLE(low[0], low[1], 2, 3, 6, 7);
    v[2] = VEC_SHUFFLE(high[0], high[1], 0, 1, 4, 5);
    v[3] = VEC_SHUFFLE(high[0], high[1], 2, 3, 6, 7);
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
    const BssHalf *halves = (const BssHalf *)pairs;
    BssVec a = vec_join(halves[0], halves[2]);
    BssVec b = vec_join(halves[1], halves[3]);
    return (BssBins){VEC_SHUFFLE(a, b, 0, 2, 4, 6), VEC_SHUFFLE(a, b, 1, 3, 5, 7)};
}

BSS_INLINE void bins_store(float *pairs, BssBins a)
{
    BssVec low = VEC_SHUFFLE(a.re, a.im, 0, 4, 1, 5);
    BssVec high = VEC_SHUFFLE(a.re, a.im, 2, 6, 3, 7);
    vec_store(pairs, VEC_HALVES(low, high, 0));
    vec_store(pairs + BSS_LANES, VEC_HALVES(low, high, 1));
}

/* Good to 1e-4, for positive normal numbers. */
BSS_INLINE BssVec vec_log2(BssVec v)
{
    BssMask exponent = ((BssMask)v - 0x3F3504F3) >> 23; /* leaves a mantissa around 1 */
    BssVec mantissa = (BssVec)((BssMask)v - exponent * (1 << 23));
    BssVec s = (mantissa - 1) / (mantissa + 1);
    return vec_of_integers(exponent) + s * (2.885228F + 0.983534F * s * s);
}

/* Good to one part in 1e4, for powers within 120 of zero. */
BSS_INLINE BssVec vec_exp2(BssVec v)
{
    BssMask biased = vec_truncate(v + 127);
    BssVec f = v + 127 - vec_of_integers(biased);
    return (BssVec)(biased << 23) * (1 + f * (0.695121F + f * (0.227636F + f * 0.077071F)));
}
