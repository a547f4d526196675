/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The hot kernels against what this processor can do, and the evenness of the streaming thread. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "arena.h"
#include "dsp/sizes.h"
#include "fir/kernels.h"
#include "iva/estimate/auxiva_kernels.h"
#include "scene.h"

/* The learner and the post-filter each have their own. */
#undef BSS_BANDS
#include "postfilter/network.h"

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Seconds for the quickest of many runs. */
#define QUICKEST(seconds, statement)                                                               \
    for (int run = 0; run < 200; run++) {                                                          \
        double start = now();                                                                      \
        statement;                                                                                 \
        (seconds) = fmin(seconds, now() - start);                                                  \
    }

enum { CHAINS = 12, ROUNDS = 20000, MOST_LANES = 16 };

/* The body of a function of `kept` that gives the lanes of a register. */
#define RUN_CHAINS(lanes, fma)                                                                     \
    typedef float Register __attribute__((vector_size((lanes) * sizeof(float))));                  \
    Register sums[CHAINS];                                                                         \
    Register factor = ((Register *)kept)[CHAINS];                                                  \
    memcpy(sums, kept, sizeof sums);                                                               \
    for (int round = 0; round < ROUNDS; round++)                                                   \
        _Pragma("GCC unroll 12") for (int c = 0; c < CHAINS; c++) sums[c] =                        \
            fma(sums[c], factor, factor);                                                          \
    memcpy(kept, sums, sizeof sums);                                                               \
    return lanes

#ifdef __x86_64__
#include <immintrin.h>
#define WIDE __attribute__((target("avx2,fma"), noinline))
#define multiply_and_add BSS_BEST_AVX(chains)

WIDE static int chains_avx2(float *kept)
{
    RUN_CHAINS(8, _mm256_fmadd_ps);
}

__attribute__((target("avx512f"), noinline)) static int chains_avx512(float *kept)
{
    RUN_CHAINS(16, _mm512_fmadd_ps);
}
#else
#define WIDE __attribute__((noinline))
#define FMA(a, b, c) ((a) * (b) + (c))

WIDE static int multiply_and_add(float *kept)
{
    RUN_CHAINS(4, FMA);
}
#endif

WIDE static void read_all(BssVec *values, size_t count)
{
    BssVec sums[4] = {0};
    for (size_t n = 0; n < count; n += 4)
        for (int c = 0; c < 4; c++)
            sums[c] += values[n + c];
    values[0] = sums[0] + sums[1] + sums[2] + sums[3];
}

static void bench_covariance(BssArena *arena, int n, double peak)
{
    enum { FRAMES = 200 };
    int repeats = 1 + 200 / (n * n);
    size_t row = (size_t)FRAMES * n;
    BssFrames frames = {.mics = n, .count = FRAMES};
    const BssBins *x = BSS_NEW(arena, BssBins, row);
    BssScratch scratch = {.covariances = BSS_NEW(arena, BssBins, (size_t)n * n * n),
                          .weights = BSS_NEW(arena, float, row)};
    const BssAuxIvaKernels *kernels = BSS_BEST(bss_auxiva_kernels);
    double seconds = INFINITY;
    QUICKEST(seconds, for (int r = 0; r < repeats; r++) kernels->covary(&frames, x, &scratch))
    /* The least there can be: 2 n^2 for the outer product, and n^2 for each source. */
    double operations = (double)repeats * FRAMES * (2 + n) * n * n;
    printf("| Covariances, %d channels | FMA peak | %.0f %% |\n", n,
           100 * operations / seconds / peak);
}

/* The partitions of half a second of taps at 48 kHz, which no cache near the core holds. */
static void bench_convolution(BssArena *arena, int n)
{
    enum { GROUPS = 513, PARTITIONS = 6 };
    size_t terms = (size_t)PARTITIONS * n;
    size_t count = GROUPS * terms * (n + 1);
    BssBins *data = BSS_NEW(arena, BssBins, count + 2 * (size_t)n);
    const BssFirKernels *kernels = BSS_BEST(bss_fir_kernels);
    double seconds = INFINITY;
    double reading = INFINITY;
    memset(data, 0, count * sizeof *data);
    QUICKEST(reading, read_all((BssVec *)data, 2 * count))
    BssTerms shape = {n, n, PARTITIONS, PARTITIONS, 0, (ptrdiff_t)terms * n};
    QUICKEST(seconds, for (size_t g = 0; g < GROUPS; g++) kernels->foresee(
                          &shape, data + g * terms * n, data + (GROUPS * n + g) * terms,
                          data + count, data + count + n))
    printf("| Convolution, %d channels | reading its %.0f MB, at %.0f GB/s | %.0f %% |\n", n,
           (double)(count * sizeof *data) / 1e6, (double)(count * sizeof *data) / reading / 1e9,
           100 * reading / seconds);
}

static void bench_network(BssArena *arena, int n, double peak)
{
    enum { REPEATS = 10 };
    const BssWeights *w = NULL;
    const BssBlockWeights *b = NULL;
    size_t in_each_band = sizeof w->read.weights + sizeof w->write.weights +
                          BSS_BLOCKS * (sizeof b->within.weights + sizeof b->recall);
    size_t once = BSS_BLOCKS *
                  (sizeof b->gather.weights + sizeof b->across.weights + sizeof b->spread.weights);
    BssNetworkState *states = BSS_NEW(arena, BssNetworkState, n);
    BssFeatures *features = BSS_NEW(arena, BssFeatures, n);
    BssDecision *decisions = BSS_NEW(arena, BssDecision, n);
    const BssNetworkKernels *kernels = BSS_BEST(bss_network_kernels);
    double seconds = INFINITY;
    QUICKEST(seconds,
             for (int r = 0; r < REPEATS; r++) kernels->step(states, features, decisions, n))
    double operations = (double)(BSS_BANDS * in_each_band + once) / sizeof(BssVec) * n * REPEATS;
    printf("| The network, %d tracks | FMA peak, with the zeros that it skips | %.0f %% |\n", n,
           100 * operations / seconds / peak);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* CPU time, so that waiting for the learner does not count: a live stream would not wait. */
static void bench_blocks(void)
{
    enum { BLOCK = 256, CHANNELS = 8 };
    g_autoptr(Scene) scene = scene_load("table2-48k");
    g_autoptr(Audio) input = audio_new(48000, CHANNELS, scene->own->frames);
    g_autoptr(Audio) output = audio_new(48000, CHANNELS, input->frames);
    for (int c = 0; c < CHANNELS; c++)
        for (int t = 0; t < input->frames; t++)
            input->planes[c][t] =
                scene->mixture->planes[c % 2][(t + c / 2 * 200000) % input->frames];
    BssSettings settings = streaming_settings(input);
    g_autoptr(BssDemixer) demixer = demixer_new(&settings);
    int blocks = input->frames / BLOCK;
    g_autofree double *shares = g_new(double, 3UL * blocks);
    for (int n = 0, read = 0; n < 3 * blocks; n++) {
        double start = now();
        read = MIN(read, BLOCK);
        pump(demixer, input, n % blocks * BLOCK, (n % blocks + 1) * BLOCK, output, &read, NULL);
        shares[n] = 100 * (now() - start) * input->rate / BLOCK;
    }
    qsort(shares, 3UL * blocks, sizeof *shares, compare);
    printf("\nA block of 8 channels at 48 kHz takes %.0f %% of its duration at the median, and "
           "%.0f %% at the 99.9th percentile.\n",
           shares[3 * blocks / 2], shares[3 * blocks * 999 / 1000]);
}

int main(void)
{
    BssArena arena = {0};
    float *kept = BSS_NEW(&arena, float, (size_t)(CHAINS + 1) * MOST_LANES);
    double seconds = INFINITY;
    int lanes = 0;
    QUICKEST(seconds, lanes = multiply_and_add(kept))
    double peak = (double)CHAINS * ROUNDS * lanes / BSS_LANES / seconds; /* in BssVecs */
    printf("One core peaks at %.0f GFLOP/s.\n\n| Kernel | Bound | Share of it |\n|---|---|---|\n",
           peak * 2 * BSS_LANES / 1e9);
    for (int n = 2; n <= 16; n *= 2)
        bench_covariance(&arena, n, peak);
    for (int n = 2; n <= 8; n *= 2)
        bench_convolution(&arena, n);
    for (int n = 2; n <= 8; n *= 2)
        bench_network(&arena, n, peak);
    bench_blocks();
    bss_arena_clear(&arena);
    return 0;
}
