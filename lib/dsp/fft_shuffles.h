/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What fft_kernels.c does across the lanes, for AVX-512 and for AVX2:
 *
 * load_floats, multiplied  16 floats as they lie, and their products with 16 more
 * unzipped                 8 (re, im) pairs as a row, in the order of unzipped_lane()
 * store_pairs              a row as such pairs, in their own order
 * transpose                lanes[n] gets lane n of each of eight rows
 * mirrored                 lane 0 of `above`, and then lanes 7 to 1 of `below` */
#pragma once

#include "packed.h"

/* The cheapest shuffle of AVX2 leaves columns 2 and 3 in the lanes of 4 and 5. */
BSS_INLINE int unzipped_lane(int column)
{
    return column / 4 * 2 + column / 2 % 2 * 4 + column % 2;
}

#if BSS_REGISTER_LANES == 2 * BSS_LANES

/* The same shuffle of both parts: 0 to 7 are lanes of `a`, and 8 to 15 of `b`. */
#define RE(n) ((n) + (n) / 8 * 8)
#define SHUFFLE(a, b, i, j, k, l, m, n, o, p)                                                      \
    __builtin_shufflevector(a, b, RE(i), RE(j), RE(k), RE(l), RE(m), RE(n), RE(o), RE(p),          \
                            RE(i) + 8, RE(j) + 8, RE(k) + 8, RE(l) + 8, RE(m) + 8, RE(n) + 8,      \
                            RE(o) + 8, RE(p) + 8)

BSS_INLINE BssPacked load_floats(const float *from)
{
    return _mm512_loadu_ps(from);
}

BSS_INLINE BssPacked multiplied(BssPacked a, BssPacked b)
{
    return a * b;
}

BSS_INLINE BssPacked unzipped(BssPacked a)
{
    return __builtin_shufflevector(a, a, 0, 2, 8, 10, 4, 6, 12, 14, 1, 3, 9, 11, 5, 7, 13, 15);
}

BSS_INLINE void store_pairs(float *to, BssPacked a)
{
    _mm512_storeu_ps(
        to, __builtin_shufflevector(a, a, 0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15));
}

BSS_INLINE void transpose(const BssBins *const *rows, BssPacked *lanes)
{
    BssPacked twos[BSS_LANES];
    BssPacked fours[BSS_LANES];
    BSS_UNROLLED
    for (int n = 0; n < BSS_LANES; n += 2) {
        BssPacked a = packed_load(rows[n]);
        BssPacked b = packed_load(rows[n + 1]);
        twos[n] = SHUFFLE(a, b, 0, 8, 1, 9, 4, 12, 5, 13);
        twos[n + 1] = SHUFFLE(a, b, 2, 10, 3, 11, 6, 14, 7, 15);
    }
    BSS_UNROLLED
    for (int n = 0; n < BSS_LANES; n += 2) {
        const BssPacked *at = twos + n / 4 * 4 + n / 2 % 2;
        fours[n] = SHUFFLE(at[0], at[2], 0, 1, 8, 9, 4, 5, 12, 13);
        fours[n + 1] = SHUFFLE(at[0], at[2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
    BSS_UNROLLED
    for (int n = 0; n < 4; n++) {
        lanes[n] = SHUFFLE(fours[n], fours[n + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        lanes[n + 4] = SHUFFLE(fours[n], fours[n + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}

BSS_INLINE BssPacked mirrored(BssPacked above, BssPacked below)
{
    return SHUFFLE(above, below, 0, 15, 14, 13, 12, 11, 10, 9);
}

#else

BSS_INLINE BssPacked load_floats(const float *from)
{
    return (BssPacked){vec_load(from), vec_load(from + BSS_LANES)};
}

BSS_INLINE BssPacked multiplied(BssPacked a, BssPacked b)
{
    return (BssPacked){a.re * b.re, a.im * b.im};
}

BSS_INLINE BssPacked unzipped(BssPacked a)
{
    return (BssPacked){VEC_SHUFFLE(a.re, a.im, 0, 2, 4, 6), VEC_SHUFFLE(a.re, a.im, 1, 3, 5, 7)};
}

#define store_pairs bins_store

/* Four lanes of eight rows, as four vectors. `half` counts the halves of a row's two vectors. */
BSS_INLINE void transpose_half(const BssBins *const *rows, int half, BssVec *lanes)
{
    BSS_UNROLLED
    for (int n = 0; n < 4; n++)
        lanes[n] = vec_join(((const BssHalf *)rows[n])[half], ((const BssHalf *)rows[n + 4])[half]);
    vec_transpose(lanes);
}

BSS_INLINE void transpose(const BssBins *const *rows, BssPacked *lanes)
{
    BSS_UNROLLED
    for (int half = 0; half < 2; half++) {
        BssVec re[4];
        BssVec im[4];
        transpose_half(rows, half, re);
        transpose_half(rows, half + 2, im);
        BSS_UNROLLED
        for (int n = 0; n < 4; n++)
            lanes[half * 4 + n] = (BssPacked){re[n], im[n]};
    }
}

BSS_INLINE BssVec mirror(BssVec above, BssVec below)
{
    BssVec both = __builtin_shufflevector(above, below, 0, 9, 10, 11, 12, 13, 14, 15);
    return __builtin_shufflevector(both, both, 0, 7, 6, 5, 4, 3, 2, 1);
}

BSS_INLINE BssPacked mirrored(BssPacked above, BssPacked below)
{
    return (BssPacked){mirror(above.re, below.re), mirror(above.im, below.im)};
}

#endif
