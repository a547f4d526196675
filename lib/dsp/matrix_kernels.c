/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "matrix.h"

/* So many columns share each load of `a`. */
BSS_INLINE void multiply_columns(ptrdiff_t n, int width, BssBins *product, const BssBins *a,
                                 const BssBins *b)
{
    BssBins sums[4];
    BSS_UNROLLED
    for (int j = 0; j < width; j++)
        sums[j] = bins_mul(a[0], b[j]);
    for (ptrdiff_t k = 1; k < n; k++) {
        BSS_UNROLLED
        for (int j = 0; j < width; j++)
            sums[j] = bins_mac(sums[j], a[k], b[k * n + j]);
    }
    BSS_UNROLLED
    for (int j = 0; j < width; j++)
        product[j] = sums[j];
}

BSS_INLINE void multiply_rows(ptrdiff_t n, BssBins *product, const BssBins *a, const BssBins *b,
                              ptrdiff_t rows)
{
    for (ptrdiff_t i = 0; i < rows; i++, product += n, a += n) {
        ptrdiff_t j = 0;
        for (; j + 4 <= n; j += 4)
            multiply_columns(n, 4, product + j, a, b + j);
        for (; j < n; j++)
            multiply_columns(n, 1, product + j, a, b + j);
    }
}

static void multiply(BssBins *product, const BssBins *a, const BssBins *b, ptrdiff_t rows,
                     ptrdiff_t n){BSS_FOR_SIZE(n, multiply_rows, product, a, b, rows)}

/* Gauss-Jordan, with each bin choosing its own pivots. */
BSS_INLINE void eliminate(ptrdiff_t n, BssBins *inverse, BssVec *log_size, const BssBins *m)
{
    BssBins work[BSS_MOST_CELLS];
    *log_size = vec_all(0);
    for (ptrdiff_t cell = 0; cell < n * n; cell++)
        work[cell] = m[cell];
    matrix_identity(inverse, n);
    for (ptrdiff_t c = 0; c < n; c++) {
        BssBins *top = work + c * n;
        for (ptrdiff_t r = c + 1; r < n; r++) {
            BssMask better = vec_above(bins_power(work[r * n + c]), 4 * bins_power(top[c]));
            if (vec_bits(better)) {
                matrix_swap_rows(top + c, work + r * n + c, better, n - c);
                matrix_swap_rows(inverse + c * n, inverse + r * n, better, n);
            }
        }
        BssVec size = bins_power(top[c]) + BSS_TINY;
        BssBins reciprocal = bins_scale(bins_conj(top[c]), 1 / size);
        *log_size += vec_log2(size);
        for (ptrdiff_t j = c + 1; j < n; j++)
            top[j] = bins_mul(top[j], reciprocal);
        for (ptrdiff_t j = 0; j < n; j++)
            inverse[c * n + j] = bins_mul(inverse[c * n + j], reciprocal);
        for (ptrdiff_t r = 0; r < n; r++) {
            BssBins factor = work[r * n + c];
            for (ptrdiff_t j = c + 1; j < n && r != c; j++)
                work[r * n + j] = bins_msub(work[r * n + j], factor, top[j]);
            for (ptrdiff_t j = 0; j < n && r != c; j++)
                inverse[r * n + j] = bins_msub(inverse[r * n + j], factor, inverse[c * n + j]);
        }
    }
}

static void invert(BssBins *inverse, BssVec *log_size, const BssBins *m, ptrdiff_t n)
{
    BSS_FOR_SIZE(n, eliminate, inverse, log_size, m)
}

const BssMatrixKernels BSS_KERNELS(bss_matrix_kernels) = {multiply, invert};
