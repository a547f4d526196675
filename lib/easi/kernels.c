/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernels.h"

#include <stddef.h>

#include "dsp/phi.h"

enum { MOST_VECTORS = BSS_MAX_CHANNELS / BSS_LANES };

BSS_INLINE void apply_rows(int width, const BssMatrix *m, int row, int columns, float *const *x,
                           float *const *y, int t)
{
    BssVec sums[4] = {0};
    for (int j = 0; j < columns; j++)
        for (int r = 0; r < width; r++)
            sums[r] += m->at[row + r][j] * vec_load(x[j] + t);
    for (int r = 0; r < width; r++)
        vec_store(y[row + r] + t, sums[r]);
}

static void apply(const BssMatrix *m, int rows, int columns, float *const *x, float *const *y,
                  int first, int end)
{
    for (int t = first; t < end; t += BSS_LANES) {
        int row = 0;
        for (; row + 4 <= rows; row += 4)
            apply_rows(4, m, row, columns, x, y, t);
        for (; row < rows; row++)
            apply_rows(1, m, row, columns, x, y, t);
    }
}

static void tally_output(const BssEquation *equation, int i, const float *y, int frames,
                         float *const *scratch, BssMoments *moments)
{
    BssVec power = {0};
    BssVec slopes = {0};
    BssVec kappa = {0};
    for (int t = 0; t < frames; t += BSS_LANES) {
        BssMask real = (BssMask){0, 1, 2, 3, 4, 5, 6, 7} + t < frames;
        BssVec v = vec_load(y + t);
        float gain = 1 + equation->steeper[i];
        BssVec value = phi_value(equation->phi[i], gain * v);
        BssVec slope = gain * phi_slope(equation->phi[i], gain * v, value);
        vec_store(scratch[0] + t, value);
        vec_store(scratch[1] + t, slope);
        power += v * v;
        slopes += vec_pick(real, slope, vec_all(0));
        kappa += vec_pick(real, phi_kappa(v), vec_all(0));
    }
    moments->powers[i] += vec_sum(power);
    moments->slopes[i] += vec_sum(slopes);
    moments->kappas[i] += vec_sum(kappa);
}

static void tally(const BssEquation *equation, float *const *y, int frames, float *const *scratch,
                  BssMoments *moments)
{
    for (int i = 0; i < equation->n; i++) {
        tally_output(equation, i, y[i], frames, scratch, moments);
        for (int j = 0; j < equation->n; j++) {
            BssVec score = {0};
            BssVec product = {0};
            for (int t = 0; t < frames; t += BSS_LANES) {
                BssVec other = vec_load(y[j] + t);
                score += vec_load(scratch[0] + t) * other;
                if (equation->symmetric)
                    product += vec_load(y[i] + t) * other;
                else
                    product += vec_load(scratch[1] + t) * other * other;
            }
            moments->scores.at[i][j] += vec_sum(score);
            moments->products.at[i][j] += vec_sum(product);
        }
    }
}

typedef struct {
    _Alignas(32) float x[BSS_MAX_CHANNELS], y[BSS_MAX_CHANNELS], phi[BSS_MAX_CHANNELS];
    BssMask kinds[MOST_VECTORS];
} Frame;

/* Fills y and phi, and returns a bound on the size of H(y). */
static float demix(const BssMatrix *b, int width, Frame *f)
{
    BssVec y_size = {0};
    BssVec phi_size = {0};
    for (int row = 0; row < width; row += BSS_LANES) {
        BssVec sums[BSS_LANES] = {0};
        for (int j = 0; j < width; j += BSS_LANES)
            for (int r = 0; r < BSS_LANES; r++)
                sums[r] += vec_load(&b->at[row + r][j]) * vec_load(f->x + j);
        BssVec y = vec_sums(sums);
        BssMask kinds = f->kinds[row / BSS_LANES];
        BssVec phi = vec_pick(kinds == BSS_PHI_SIGN, phi_value(BSS_PHI_SIGN, y), phi_tanh(y));
        phi = vec_pick(kinds == BSS_PHI_CUBIC, phi_value(BSS_PHI_CUBIC, y), phi);
        vec_store(f->y + row, y);
        vec_store(f->phi + row, phi);
        y_size += y * y;
        phi_size += phi * phi;
    }
    return vec_sum(y_size) + sqrtf(vec_sum(y_size)) * sqrtf(vec_sum(phi_size));
}

/* H(y) B never needs H itself: it is made of y^T B and phi^T B, so a frame costs O(n^2). */
static void serial_update(const BssEquation *equation, BssMatrix *b, float *const *x, int frames,
                          float step)
{
    int n = equation->n;
    int width = (n + BSS_LANES - 1) / BSS_LANES * BSS_LANES;
    float symmetric = equation->symmetric;
    Frame f = {0};
    for (int i = 0; i < n; i++)
        f.kinds[i / BSS_LANES][i % BSS_LANES] = (int)equation->phi[i];
    for (int t = 0; t < frames; t++) {
        for (int j = 0; j < n; j++)
            f.x[j] = x[j][t];
        float size = demix(b, width, &f);
        if (!(size < 1e30F))
            continue;
        float mu = step / (1 + step * size); /* or one loud sample would end the run */
        for (int j = 0; j < width; j += BSS_LANES) {
            BssVec yb = {0};
            BssVec phib = {0};
            for (int i = 0; i < n; i++) {
                yb += f.y[i] * vec_load(&b->at[i][j]);
                phib += f.phi[i] * vec_load(&b->at[i][j]);
            }
            for (int i = 0; i < n; i++) {
                BssVec row = vec_load(&b->at[i][j]);
                BssVec hb = f.phi[i] * yb - row + symmetric * f.y[i] * (yb - phib); /* eq. 14, 11 */
                vec_store(&b->at[i][j], row - mu * hb);                             /* eq. 9 */
            }
        }
    }
}

const BssEasiKernels BSS_KERNELS(bss_easi_kernels) = {apply, tally, serial_update};
