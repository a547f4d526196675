/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each vector kernel against plain C, under every instruction set that this processor has. */
#include "dsp/assign.h"
#include "dsp/elementwise.h"
#include "dsp/fft.h"
#include "dsp/hum_kernels.h"
#include "dsp/phi.h"
#include "dsp/samples.h"
#include "dsp/sizes.h"
#include "fir/convolver.h"
#include "iva/estimate/auxiva_kernels.h"
#include "iva/estimate/newton_kernels.h"
#include "numbers.h"
#include "scene.h"

static void test_samples(void)
{
    const BssSampleKernels *kernels = BSS_BEST(bss_sample_kernels);
    for (int count = 1; count < 70; count++) {
        float *a = (float *)random_floats(400) + count % 5;
        float *b = random_floats(400);
        float c[100];
        double sums[4] = {0};
        for (int t = 0; t < count; t++) {
            sums[0] += a[t];
            sums[1] += (double)a[t] * b[t];
            sums[2] = fmax(sums[2], fabsf(a[t]));
            sums[3] += pow(a[t] - b[t], 2);
        }
        assert_near(kernels->sum(a, count), sums[0], 1e-5);
        assert_near(kernels->dot(a, b, count), sums[1], 1e-5);
        assert_near(kernels->peak(a, count), sums[2], 0);
        assert_near(kernels->distance(a, b, count) / (double)count, sums[3] / count, 1e-5);
        a[count / 2] = count % 2 ? NAN : -INFINITY;
        g_assert_cmpint(kernels->sanitise(c, a, count), ==, 1);
        kernels->add_scaled(c, b, 3, count);
        kernels->scale(c, 2, count);
        for (int t = 0; t < count; t++)
            assert_near(c[t], 2 * ((t == count / 2 ? 0 : a[t]) + 3.0 * b[t]), 1e-6);
    }
}

static void test_decimate(void)
{
    enum { STEP = 3, COUNT = 19, LENGTH = 24 };
    const float *samples = random_floats(400);
    const float *taps = random_floats(400);
    float sums[COUNT];
    BSS_BEST(bss_sample_kernels)->decimate(sums, samples, STEP, COUNT, taps, LENGTH);
    for (int n = 0; n < COUNT; n++) {
        double sum = 0;
        for (int t = 0; t < LENGTH; t++)
            sum += (double)taps[t] * samples[n * STEP + t];
        assert_near(sums[n], sum, 1e-5);
    }
}

static void test_orc_passes(void)
{
    for (int count = 1; count < 70; count++) {
        const float *a = random_floats(400);
        const float *b = (float *)random_floats(400) + 1;
        float c[100];
        bss_pass_multiply(c, a, b, count);
        bss_pass_add(c, a, count);
        bss_pass_scale(c, b, count);
        bss_pass_fade(c, a, b, count);
        for (int t = 0; t < count; t++)
            assert_near(c[t], a[t] + b[t] * ((a[t] * b[t] + a[t]) * b[t] - a[t]), 1e-6);
    }
}

static void check_fft(int size)
{
    enum { STRIDE = 3 };
    BssFft *fft = bss_fft_new(&arena, size);
    const float *samples = random_floats(size * sizeof(float));
    const float *window = random_floats(size * sizeof(float));
    float *spectrum = BSS_NEW(&arena, float, size + 2);
    float **back = bss_arena_planes(&arena, 3, size);
    BssBins *bins = BSS_NEW(&arena, BssBins, (size_t)bss_groups(size) * STRIDE);
    float top = bss_fft_to_bins(fft, samples, window, bins, STRIDE);
    bss_fft_forward(fft, samples, spectrum);
    for (ptrdiff_t n = 0; n <= 11; n++) {
        ptrdiff_t bin = size / 2 * n / 11;
        double complex step = cexp(-2 * M_PI * I * (double)bin / size);
        double complex turn = 1;
        double complex sums[2] = {0};
        for (int t = 0; t < size; t++, turn *= step) {
            sums[0] += turn * samples[t];
            sums[1] += turn * samples[t] * window[t];
        }
        double complex grouped =
            bin < size / 2 ? lane_of(bins + bin / BSS_LANES * STRIDE, (int)(bin % BSS_LANES)) : top;
        assert_near((spectrum[2 * bin] + I * spectrum[2 * bin + 1] - sums[0]) / sqrt(size), 0,
                    1e-5);
        assert_near((grouped - sums[1]) / sqrt(size), 0, 1e-5);
    }
    bss_fft_inverse(fft, spectrum, back[0]);
    bss_fft_from_bins(fft, bins, STRIDE, top, back[1], 0);
    for (int first = size / 16; first < size; first += size / 16) {
        bss_zero(back[2], size);
        bss_fft_from_bins(fft, bins, STRIDE, top, back[2], first);
        for (int t = first; t < size; t += 7)
            assert_near((double)back[2][t] / size, samples[t] * window[t], 1e-5);
    }
    for (int t = 0; t < size; t++) {
        assert_near((double)back[0][t] / size, samples[t], 1e-5);
        assert_near((double)back[1][t] / size, samples[t] * window[t], 1e-5);
    }
}

static void test_fft(void)
{
    for (int size = 16; size <= 32768; size *= 2) {
        check_fft(size);
        check_fft(3 * size);
    }
    check_fft(5 * 128);
    check_fft(9 * 128);
}

static void test_functions(void)
{
    for (int n = -400; n <= 400; n++) {
        float x = (float)n / 37;
        assert_near(vec_log2(vec_all(exp2f(5 * x)))[0] - 5 * x, 0, 1e-4);
        assert_near(vec_exp2(vec_all(5 * x))[0] / exp2f(5 * x), 1, 1e-4);
        assert_near(vec_rough_root4(vec_all(exp2f(8 * x)))[0] / exp2f(2 * x), 1, 1e-3);
        assert_near(phi_tanh(vec_all(x))[0], tanhf(x), 1e-4);
    }
}

static void test_hum(void)
{
    enum { COUNT = 21 };
    const BssHumKernels *kernels = BSS_BEST(bss_hum_kernels);
    const float *samples = random_floats(1024 * sizeof(float));
    for (int run = 1; run < 30; run++) {
        float sums[COUNT + BSS_LANES];
        kernels->sum_runs(sums, samples, run, COUNT);
        for (int t = 0; t < COUNT * run; t++)
            sums[t / run] -= samples[t];
        for (int n = 0; n < COUNT; n++)
            assert_near(sums[n], 0, 1e-5);
    }
    BssVec values[2][BSS_PROBE_VECS];
    const BssVec *twice = random_floats(sizeof values[0]);
    kernels->resonate(samples, COUNT, twice, values[0], values[1]);
    for (int v = 0; v < BSS_PROBE_VECS; v++) {
        double complex turn = cexp(I * acos((double)twice[v][v] / 2));
        double complex sum = 0;
        for (int t = 0; t < COUNT; t++)
            sum = sum * turn + samples[t];
        assert_near(values[0][v][v] - conj(turn) * values[1][v][v], sum, 1e-4);
    }
}

static void test_matrices(void)
{
    for (ptrdiff_t n = 1; n <= BSS_MOST_ROWS; n++) {
        const BssBins *m = random_floats(n * n * sizeof *m);
        BssBins inverse[BSS_MOST_CELLS];
        BssBins product[BSS_MOST_CELLS];
        matrix_invert(inverse, m, n);
        matrix_multiply(product, m, inverse, n, n);
        for (ptrdiff_t cell = 0; cell < n * n; cell++) {
            double complex sum = 0;
            for (ptrdiff_t k = 0; k < n; k++)
                sum += lane_of(m + cell / n * n + k, 2) * lane_of(inverse + k * n + cell % n, 2);
            assert_near(sum, cell / n == cell % n, 1e-3);
            assert_near(lane_of(product + cell, 2), sum, 1e-4);
        }
    }
}

static void test_assign(void)
{
    for (int trial = 0; trial < 200; trial++) {
        const float *worth = random_floats(20 * sizeof(float));
        int columns[4];
        double best = -INFINITY;
        for (int n = 0; n < 625; n++) {
            int pick[4] = {n % 5, n / 5 % 5, n / 25 % 5, n / 125};
            if (__builtin_popcount(1U << pick[0] | 1U << pick[1] | 1U << pick[2] | 1U << pick[3]) ==
                4)
                best = fmax(best, worth[pick[0]] + worth[5 + pick[1]] + worth[10 + pick[2]] +
                                      worth[15 + pick[3]]);
        }
        assert_near(bss_assign(worth, 4, 5, columns), best, 1e-5);
    }
}

static void run_convolver(BssConvolver *convolver, int block, const Audio *in, Audio *out,
                          int first, int end)
{
    for (int t = first; t < end; t += block) {
        const float *from[BSS_MAX_CHANNELS];
        float *to[BSS_MAX_CHANNELS];
        for (int c = 0; c < in->channels; c++) {
            from[c] = in->planes[c] + t;
            to[c] = out->planes[c % out->channels] + t;
        }
        bss_convolver_run(convolver, from, to);
    }
}

static void test_convolver(void)
{
    for (int trial = 0; trial < 12; trial++) {
        int inputs = g_rand_int_range(random_numbers, 2, 6);
        BssConvolverShape shape = {inputs,
                                   g_rand_int_range(random_numbers, 1, inputs + 1),
                                   trial < 10 ? 8 << trial % 4 : 24 << trial % 2,
                                   g_rand_int_range(random_numbers, 0, 700),
                                   g_rand_int_range(random_numbers, 1, 9000),
                                   64,
                                   0};
        int lead = trial % 2 ? shape.lead : shape.lead / 3;
        int length = lead + (trial % 3 ? shape.tail : shape.tail / 5 + 1);
        BssFilters filters = {shape.outputs,
                              inputs,
                              length,
                              lead,
                              random_floats(sizeof(float) * inputs * inputs * length),
                              NULL};
        BssConvolver *convolver = bss_convolver_new(&arena, &shape);
        BssFilterSet *set = bss_filter_set_new(&arena, convolver);
        g_autoptr(Audio) in = audio_noise(random_numbers, 1, inputs, 12288);
        g_autoptr(Audio) out = audio_new(1, shape.outputs, in->frames);
        bss_filter_set_fill(set, bss_partitioner_new(&arena, convolver), &filters, shape.lead);
        bss_convolver_use(convolver, set);
        run_convolver(convolver, shape.block, in, out, 1024, 4096 + trial * 64);
        bss_convolver_restart(convolver);
        int lag = trial % 4 < 2 ? shape.lead : shape.lead / 2;
        bss_filter_set_hasten(set, convolver, lag);
        run_convolver(convolver, shape.block, in, out, 0, in->frames);
        for (int t = 0, o = 0; t < in->frames; t += 97, o = (o + 1) % shape.outputs) {
            double sum = 0;
            for (int i = 0; i < inputs; i++)
                for (int k = MAX(lead - lag, 0); k < length && k <= t - lag + lead; k++)
                    sum += bss_filters_at(&filters, o, i)[k] * in->planes[i][t - lag + lead - k];
            assert_near(out->planes[o][t], sum, 1e-4);
        }
    }
}

/* One far partition holds only bass, and one beyond it a click. */
static void test_convolver_treble(void)
{
    enum { LENGTH = 1536, BASS = 320, WIDTH = 64 };
    BssConvolverShape shape = {1, 1, 128, 0, LENGTH, 16, 0.6F};
    g_autoptr(Audio) in = audio_noise(random_numbers, 1, 1, 4096);
    g_autoptr(Audio) out = audio_new(1, 1, in->frames);
    for (int click = 0; click < 2; click++) {
        BssFilters filters = {1, 1, LENGTH, 0, BSS_NEW(&arena, float, LENGTH), NULL};
        for (int t = -WIDTH; t < WIDTH; t++)
            filters.taps[BASS + t] = powf(bss_fall(fabsf((float)t) / WIDTH), 2) / WIDTH;
        filters.taps[130] = 1;
        filters.taps[1400] = 0.01F * (float)click;
        BssConvolver *convolver = bss_convolver_new(&arena, &shape);
        BssFilterSet *set = bss_filter_set_new(&arena, convolver);
        bss_filter_set_fill(set, bss_partitioner_new(&arena, convolver), &filters, 0);
        bss_convolver_use(convolver, set);
        run_convolver(convolver, shape.block, in, out, 0, in->frames);
        for (int t = 0; t < in->frames; t += 31) {
            double sum = 0;
            for (int k = 0; k < LENGTH && k <= t; k++)
                sum += filters.taps[k] * in->planes[0][t - k];
            assert_near(out->planes[0][t], sum, 1e-4);
        }
    }
}

/* A constant input shows every step that a change of filters makes. */
static void test_convolver_fades(void)
{
    BssConvolverShape shape = {2, 1, 16, 0, 6000, 512, 0};
    BssConvolver *convolver = bss_convolver_new(&arena, &shape);
    BssFilters filters = {1, 2, 6000, 0, BSS_NEW(&arena, float, 12000), NULL};
    g_autoptr(Audio) in = audio_new(1, 2, 16384);
    g_autoptr(Audio) out = audio_new(1, 1, in->frames);
    for (int t = 0; t < in->frames; t++)
        in->planes[0][t] = 1;
    for (int half = 0; half < 2; half++) {
        BssFilterSet *set = bss_filter_set_new(&arena, convolver);
        filters.taps[0] = filters.taps[300] = filters.taps[5000] = half ? -1 : 1;
        bss_filter_set_fill(set, bss_partitioner_new(&arena, convolver), &filters, shape.lead);
        bss_convolver_use(convolver, set);
        run_convolver(convolver, shape.block, in, out, half * 8192, (half + 1) * 8192);
    }
    for (int t = 8000; t < in->frames; t++)
        g_assert_cmpfloat(fabsf(out->planes[0][t] - out->planes[0][t - 1]), <, 6.1 / shape.fade);
    assert_near(out->planes[0][8191], 3, 1e-5);
    assert_near(out->planes[0][in->frames - 1], -3, 1e-5);
    g_assert_false(bss_convolver_fading(convolver));
}

static double complex output_of(const BssBins *row, const BssBins *x, int n, int lane)
{
    double complex y = 0;
    for (int j = 0; j < n; j++)
        y += lane_of(row + j, lane) * lane_of(x + j, lane);
    return y;
}

static void check_covariances(const BssFrames *frames, const BssScratch *scratch)
{
    ptrdiff_t n = frames->mics;
    for (ptrdiff_t cell = 0; cell < n * n * n; cell++) {
        ptrdiff_t i = cell / n % n;
        ptrdiff_t j = cell % n;
        double complex sum = 0;
        for (ptrdiff_t t = 0; t < frames->count; t++)
            sum += scratch->weights[cell / (n * n) * bss_padded(frames) + t] *
                   lane_of(frames->x + t * n + i, 3) * conj(lane_of(frames->x + t * n + j, 3));
        if (j <= i)
            assert_near(lane_of(scratch->covariances + cell, 3) / frames->count,
                        sum / frames->count, 1e-4);
    }
}

/* With no prior, the last output to be updated is uncorrelated with the others, by its own weights.
 */
static void check_update(const BssFrames *frames, const BssBins *demixing,
                         const BssScratch *scratch)
{
    int n = frames->mics;
    for (ptrdiff_t j = 0; j < n - 1; j++) {
        double complex both = 0;
        double powers[2] = {0};
        for (ptrdiff_t t = 0; t < frames->count; t++) {
            double weight = scratch->weights[(ptrdiff_t)(n - 1) * bss_padded(frames) + t];
            double complex last =
                output_of(demixing + (ptrdiff_t)(n - 1) * n, frames->x + t * n, n, 5);
            double complex other = output_of(demixing + j * n, frames->x + t * n, n, 5);
            both += weight * last * conj(other);
            powers[0] += weight * pow(cabs(last), 2);
            powers[1] += weight * pow(cabs(other), 2);
        }
        assert_near(both / sqrt(powers[0] * powers[1]), 0, 1e-3);
    }
}

/* A round measures with the inverse that it has kept up, and must find what a fresh one does. */
static void check_kept_inverse(const BssAuxIva *descent, BssScratch *scratch)
{
    const BssAuxIvaKernels *kernels = BSS_BEST(bss_auxiva_kernels);
    int n = descent->frames.mics;
    float heard[BSS_MOST_CELLS];
    kernels->improve_and_measure(descent, 0, scratch);
    float cost = descent->costs[0];
    bss_copy(heard, descent->heard, (ptrdiff_t)n * n);
    kernels->measure(descent, 0, scratch);
    assert_near((cost - descent->costs[0]) / (float)(descent->frames.count * n * BSS_LANES), 0,
                1e-3);
    for (int cell = 0; cell < n * n; cell++)
        assert_near(heard[cell] / descent->heard[cell], 1, 1e-3);
}

static void test_auxiva(void)
{
    enum { FRAMES = 150, PADDED = 152 };
    static const bool live[1] = {true};
    const BssAuxIvaKernels *kernels = BSS_BEST(bss_auxiva_kernels);
    for (int n = 2; n <= BSS_MOST_ROWS; n++) {
        size_t row = (size_t)PADDED * n;
        size_t cells = (size_t)n * n;
        BssScratch scratch = {BSS_NEW(&arena, BssBins, cells * n), BSS_NEW(&arena, BssVec, row),
                              BSS_NEW(&arena, BssVec, row), BSS_NEW(&arena, float, row)};
        BssBins *x = random_floats(row * sizeof(BssBins));
        BssBins *demixing = random_floats(cells * sizeof(BssBins));
        BssAuxIva descent = {.frames = {n, FRAMES, 1, 1, live, x, NULL, 0},
                             .model.floor = 0.01F,
                             .demixing = demixing,
                             .powers = BSS_NEW(&arena, BssVec, n),
                             .heard = BSS_NEW(&arena, float, cells),
                             .costs = BSS_NEW(&arena, float, 1),
                             .pooled = BSS_NEW(&arena, float, (cells * n))};
        descent.envelopes = descent.next_envelopes = descent.broadband =
            BSS_NEW(&arena, float, row);
        kernels->measure(&descent, 0, &scratch);
        for (int k = 0; k < n; k++) {
            double power = 0;
            for (ptrdiff_t t = 0; t < FRAMES; t++)
                power += pow(cabs(output_of(demixing + (ptrdiff_t)k * n, x + t * n, n, 1)), 2);
            assert_near(descent.powers[k][1], power / FRAMES, 1e-4);
            descent.sweep[k] = k;
        }
        kernels->pool(&descent, 0, &scratch);
        assert_near(scratch.weights[7], 1 / (descent.envelopes[7] + 0.01), 1e-3);
        check_covariances(&descent.frames, &scratch);
        kernels->update(&descent, demixing, scratch.covariances, INFINITY);
        check_update(&descent.frames, demixing, &scratch);
        check_kept_inverse(&descent, &scratch);
        double complex y = output_of(demixing + n, x + (ptrdiff_t)9 * n, n, 6);
        descent.earlier = demixing;
        descent.inputs = x;
        kernels->demix_and_measure(&descent, 0, &scratch);
        assert_near(scratch.powers[9 * n + 1][6], pow(cabs(y), 2), 1e-4);
        assert_near(lane_of(x + (ptrdiff_t)9 * n + 1, 6), y, 1e-4);
    }
}

static void test_newton(void)
{
    const BssNewtonKernels *kernels = BSS_BEST(bss_newton_kernels);
    const BssBins *filters = random_floats(9 * sizeof(BssBins));
    const BssBins *x = random_floats(3 * sizeof(BssBins));
    double complex y = output_of(filters + 6, x, 3, 2);
    BssBins outputs[3] = {0};
    kernels->filter(outputs + 2, filters + 6, x, 3, 1, 1);
    assert_near(lane_of(outputs + 2, 2), y, 1e-5);

    BssBins gradient[3] = {0};
    BssVec curvature[3] = {0};
    kernels->correlate(gradient, filters, outputs, 3);
    kernels->weigh(curvature, outputs, (float[]){1, 3, 7}, 3, 1);
    assert_near(lane_of(gradient + 2, 2), lane_of(filters + 2, 2) * conj(y), 1e-5);
    assert_near(curvature[2][2], 7 * pow(cabs(y), 2), 1e-5);

    BssBins *bins = random_floats(3 * sizeof(BssBins));
    float weights[3] = {0};
    double variance = 0.25;
    double complex before = lane_of(bins + 1, 0);
    for (int n = 6; n < 11; n++)
        variance += pow(cabs(lane_of(bins + n / BSS_LANES, n % BSS_LANES)), 2) / 5;
    kernels->score(bins, (float[]){1, 0.25F, 1}, weights, 3);
    assert_near(lane_of(bins + 1, 0), before / variance, 1e-5);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/samples", test_samples);
    g_test_add_func("/decimate", test_decimate);
    g_test_add_func("/orc-passes", test_orc_passes);
    g_test_add_func("/fft", test_fft);
    g_test_add_func("/functions", test_functions);
    g_test_add_func("/hum", test_hum);
    g_test_add_func("/matrices", test_matrices);
    g_test_add_func("/assign", test_assign);
    g_test_add_func("/convolver", test_convolver);
    g_test_add_func("/convolver-treble", test_convolver_treble);
    g_test_add_func("/convolver-fades", test_convolver_fades);
    g_test_add_func("/auxiva", test_auxiva);
    g_test_add_func("/newton", test_newton);
    return run_with_numbers();
}
