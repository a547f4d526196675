/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Small complex matrices, one for each of eight bins at once. Row-major, n by n. */
#pragma once

#include <stddef.h>

#include "isa.h"
#include "vec.h"

#define BSS_MOST_ROWS 16
#define BSS_MOST_CELLS (BSS_MOST_ROWS * BSS_MOST_ROWS)
#define BSS_TINY 1e-30F

/* Few microphones are the common case, and loops of a known length keep their sums in registers. */
#define BSS_FOR_SIZE(n, call, ...)                                                                 \
    switch (n) {                                                                                   \
    case 2:                                                                                        \
        call(2, __VA_ARGS__);                                                                      \
        break;                                                                                     \
    case 3:                                                                                        \
        call(3, __VA_ARGS__);                                                                      \
        break;                                                                                     \
    case 4:                                                                                        \
        call(4, __VA_ARGS__);                                                                      \
        break;                                                                                     \
    default:                                                                                       \
        call(n, __VA_ARGS__);                                                                      \
    }

/* Behind their namesakes below. */
typedef struct {
    void (*multiply)(BssBins *product, const BssBins *a, const BssBins *b, ptrdiff_t rows,
                     ptrdiff_t n);
    void (*invert)(BssBins *inverse, BssVec *log_size, const BssBins *m, ptrdiff_t n);
} BssMatrixKernels;

BSS_DECLARE_KERNELS(BssMatrixKernels, bss_matrix_kernels);

static inline void matrix_identity(BssBins *m, ptrdiff_t n)
{
    for (ptrdiff_t i = 0; i < n; i++)
        for (ptrdiff_t j = 0; j < n; j++)
            m[i * n + j] = (BssBins){vec_all(i == j ? 1 : 0), vec_all(0)};
}

/* product = a b, where `a` has `rows` rows. */
static inline void matrix_multiply(BssBins *product, const BssBins *a, const BssBins *b,
                                   ptrdiff_t rows, ptrdiff_t n)
{
    BSS_BEST(bss_matrix_kernels)->multiply(product, a, b, rows, n);
}

/* Returns log2 |det m|^2. */
static inline BssVec matrix_invert(BssBins *inverse, const BssBins *m, ptrdiff_t n)
{
    BssVec log_size;
    BSS_BEST(bss_matrix_kernels)->invert(inverse, &log_size, m, n);
    return log_size;
}

/* Row k becomes what row from[k] was. */
static inline void matrix_pick_rows(BssBins *m, const int *from, ptrdiff_t n)
{
    BssBins before[BSS_MOST_CELLS];
    for (ptrdiff_t cell = 0; cell < n * n; cell++)
        before[cell] = m[cell];
    for (ptrdiff_t k = 0; k < n; k++)
        for (ptrdiff_t j = 0; j < n; j++)
            m[k * n + j] = before[from[k] * n + j];
}

static inline void matrix_swap_rows(BssBins *a, BssBins *b, BssMask where, ptrdiff_t n)
{
    for (ptrdiff_t j = 0; j < n; j++) {
        BssBins old = a[j];
        a[j] = (BssBins){vec_pick(where, b[j].re, old.re), vec_pick(where, b[j].im, old.im)};
        b[j] = (BssBins){vec_pick(where, old.re, b[j].re), vec_pick(where, old.im, b[j].im)};
    }
}

/* quotient = a b^-1 */
static inline void matrix_divide(BssBins *quotient, const BssBins *a, const BssBins *b, ptrdiff_t n)
{
    BssBins inverse[BSS_MOST_CELLS];
    matrix_invert(inverse, b, n);
    matrix_multiply(quotient, a, inverse, n, n);
}

/* Solves v u = b in place, for positive definite v given by its lower triangle, which is lost. */
BSS_INLINE void matrix_solve_hermitian(BssBins *v, BssBins *b, ptrdiff_t n)
{
    BssVec reciprocal[BSS_MOST_ROWS];
    for (ptrdiff_t i = 0; i < n; i++) { /* Cholesky, and the forward pass with it */
        BssBins *row = v + i * n;
        BssVec pivot = row[i].re;
        for (ptrdiff_t j = 0; j < i; j++) {
            BssBins sum = row[j];
            for (ptrdiff_t k = 0; k < j; k++)
                sum = bins_msub(sum, row[k], bins_conj(v[j * n + k]));
            row[j] = bins_scale(sum, reciprocal[j]);
            pivot -= bins_power(row[j]);
            b[i] = bins_msub(b[i], row[j], b[j]);
        }
        /* Rounding can take a pivot below zero when inputs are copies of each other. */
        reciprocal[i] = 1 / vec_sqrt(vec_max(pivot, 1e-6F * row[i].re + BSS_TINY));
        b[i] = bins_scale(b[i], reciprocal[i]);
    }
    for (ptrdiff_t i = n - 1; i >= 0; i--) {
        for (ptrdiff_t j = i + 1; j < n; j++)
            b[i] = bins_msub(b[i], bins_conj(v[j * n + i]), b[j]);
        b[i] = bins_scale(b[i], reciprocal[i]);
    }
}

/* Scales `demixing` so that the columns of `mixing`, its inverse, have unit length. Returns what
 * that adds to log2 |det demixing|^2. */
BSS_INLINE BssVec matrix_normalise(BssBins *demixing, BssBins *mixing, ptrdiff_t n)
{
    BssVec growth = {0};
    for (ptrdiff_t k = 0; k < n; k++) {
        BssVec length = vec_all(BSS_TINY);
        for (ptrdiff_t i = 0; i < n; i++)
            length += bins_power(mixing[i * n + k]);
        growth += vec_log2(length);
        length = vec_sqrt(length);
        BssVec reciprocal = 1 / length;
        for (ptrdiff_t i = 0; i < n; i++) {
            demixing[k * n + i] = bins_scale(demixing[k * n + i], length);
            mixing[i * n + k] = bins_scale(mixing[i * n + k], reciprocal);
        }
    }
    return growth;
}
