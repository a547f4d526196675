/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chooses between the kernels and the library, and makes the kernels' tables. */
#include "fft.h"

#include <complex.h>

#include "elementwise.h"
#include "fft_kernels.h"
#include "fft_library.h"
#include "sizes.h"

enum { ROW_FLOATS = 2 * BSS_LANES, LEAST_SIZE = BSS_LANES * ROW_FLOATS };

struct BssFft {
    int size;
    const BssFftKernels *kernels;
    BssFftPlan plan;
    BssLibraryFft *library; /* or NULL */
    float *samples, *spectrum;
};

static int first_radix(int size)
{
    return size % 3 ? 4 : 3;
}

/* NULL if there are none for this size and processor. */
static const BssFftKernels *kernels_for(int size)
{
    int rest = size / LEAST_SIZE / (first_radix(size) == 3 ? 3 : 1);
    if (size % LEAST_SIZE || rest != bss_power_of_two(rest) || bss_isa() == BSS_PORTABLE)
        return NULL;
#ifdef __x86_64__
    return BSS_BEST_AVX(bss_fft_kernels);
#else
    return NULL;
#endif
}

static double complex root(int order)
{
    return cexp(-2 * M_PI * I / order);
}

static void fill_twiddles(const BssFftPlan *plan)
{
    float *to = plan->twiddles;
    int radix = plan->radix;
    int span = plan->rows;
    do {
        double complex step = root(span);
        double complex first = 1;
        span /= radix;
        for (int row = 0; row < span; row++, first *= step) {
            double complex twiddle = first;
            for (int leg = 1; leg < radix; leg++, twiddle *= first) {
                *to++ = (float)creal(twiddle);
                *to++ = (float)cimag(twiddle);
            }
        }
        radix = 4;
    } while (span > BSS_FFT_MOST_LEAF);
}

/* Each pass sorts the rows by the next digit of their number, from the lowest. */
static int place_of(const BssFftPlan *plan, int row)
{
    int span = plan->rows / plan->radix;
    int place = row % plan->radix * span;
    for (row /= plan->radix; span > BSS_FFT_MOST_LEAF; row /= 4) {
        span /= 4;
        place += row % 4 * span;
    }
    return place + row;
}

/* Lane n of every `stride`-th of these rows is start unit^n, times unit^8 for each before it. */
static void fill_powers(BssBins *rows, int count, int stride, double complex start,
                        double complex unit)
{
    BssBins lanes;
    double complex step = 1;
    for (int n = 0; n < BSS_LANES; n++, step *= unit) {
        lanes.re[n] = (float)creal(step);
        lanes.im[n] = (float)cimag(step);
    }
    for (ptrdiff_t row = 0; row < count; row += stride, start *= step)
        rows[row] =
            bins_mul(lanes, (BssBins){vec_all((float)creal(start)), vec_all((float)cimag(start))});
}

static void fill_rows(const BssFftPlan *plan)
{
    double complex unit = root(plan->rows * ROW_FLOATS);
    double complex turn = 1;
    for (int column = 0; column < BSS_LANES; column++, turn *= unit * unit)
        fill_powers(plan->turns + column, plan->rows, BSS_LANES, 1, turn);
    fill_powers(plan->tangle, plan->rows / 2, 1, -I / 2, unit);
    for (int row = 0; row < plan->rows / 2; row++)
        plan->tangle[row].re += 0.5F;
    for (int row = 0; row < plan->rows; row++)
        plan->places[row] = place_of(plan, row);
}

static BssFftPlan plan_new(BssArena *arena, int size)
{
    size_t rows = size / ROW_FLOATS;
    BssFftPlan plan = {.rows = (int)rows,
                       .radix = first_radix(size),
                       .twiddles = BSS_NEW(arena, float, 2 * rows),
                       .places = BSS_NEW(arena, int, rows),
                       .turns = BSS_NEW(arena, BssBins, rows),
                       .tangle = BSS_NEW(arena, BssBins, rows / 2),
                       .work = BSS_NEW(arena, BssBins, rows),
                       .ordered = BSS_NEW(arena, BssBins, rows)};
    if (!arena->failed) {
        fill_twiddles(&plan);
        fill_rows(&plan);
    }
    return plan;
}

BssFft *bss_fft_new(BssArena *arena, int size)
{
    BssFft *fft = BSS_NEW(arena, BssFft, 1);
    if (!fft)
        return NULL;
    fft->size = size;
    fft->kernels = kernels_for(size);
    if (fft->kernels) {
        fft->plan = plan_new(arena, size);
    } else {
        fft->library = bss_library_fft_new(arena, size);
        fft->samples = BSS_NEW(arena, float, size);
        fft->spectrum = BSS_NEW(arena, float, size + 2);
    }
    return arena->failed ? NULL : fft;
}

void bss_fft_forward(BssFft *fft, const float *samples, float *spectrum)
{
    if (fft->library)
        bss_library_fft_forward(fft->library, samples, spectrum);
    else
        fft->kernels->forward(&fft->plan, samples, spectrum);
}

void bss_fft_inverse(BssFft *fft, float *spectrum, float *samples)
{
    if (fft->library)
        bss_library_fft_inverse(fft->library, spectrum, samples);
    else
        fft->kernels->inverse(&fft->plan, spectrum, samples);
}

float bss_fft_to_bins(BssFft *fft, const float *samples, const float *window, BssBins *bins,
                      ptrdiff_t stride)
{
    if (!fft->library)
        return fft->kernels->to_bins(&fft->plan, samples, window, bins, stride);
    if (window)
        bss_pass_multiply(fft->samples, samples, window, fft->size);
    bss_library_fft_forward(fft->library, window ? fft->samples : samples, fft->spectrum);
    for (ptrdiff_t g = 0; g < fft->size / ROW_FLOATS; g++)
        bins[g * stride] = bins_load(fft->spectrum + g * ROW_FLOATS);
    return fft->spectrum[fft->size];
}

void bss_fft_from_bins(BssFft *fft, const BssBins *bins, ptrdiff_t stride, float top,
                       float *samples, int first)
{
    if (!fft->library) {
        fft->kernels->from_bins(&fft->plan, bins, stride, top, samples, first);
        return;
    }
    for (ptrdiff_t g = 0; g < fft->size / ROW_FLOATS; g++)
        bins_store(fft->spectrum + g * ROW_FLOATS, bins[g * stride]);
    fft->spectrum[fft->size] = top;
    fft->spectrum[fft->size + 1] = fft->spectrum[1] = 0;
    bss_library_fft_inverse(fft->library, fft->spectrum, samples);
}
