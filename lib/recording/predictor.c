/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A multichannel Wiener filter in each bin, on frames that overlap by half. What it cannot tell is
 * put in with random phases: a track that was only a sum of the others would seem to have moved. */
#include "predictor.h"

#include "debug.h"
#include "dsp/fft.h"
#include "dsp/matrix.h"
#include "dsp/sizes.h"

/* The most; a frame is a power of two. Longer holds more reflections, and takes more to learn. */
static const double FRAME_MS = 100;
/* Less time in which all tracks run tells too little of the talkers. More to learn from takes time.
 */
static const double LEAST_LESSON_MS = 5000, MOST_LESSON_MS = 120000;
/* Added to each track's power, as a share of it, so that copies leave the filter bounded. */
static const float LOADING = 1e-4F;
/* A track is told faithfully if this share of its power is, on average over the bins up to there.
 * Less makes up a close microphone from others' bleed, and may lose its talker. More leaves out
 * an array in a livelier room. */
static const float FAITHFUL_SHARE = 0.5F;
static const double SPEECH_HZ = 4000;
/* It must also be so far in phase with another in the bass, as microphones within a hand's breadth
 * are. Only then does what was learned hold for a talker who has not spoken yet. Less garbles
 * such a talker among scattered microphones; more leaves out a wide array. */
static const float LEAST_NEARNESS = 0.7F;
static const double BASS_FROM_HZ = 200, BASS_TO_HZ = 600;
/* A bin of which less is told gets no more noise for that. Less raises what is mostly chance. */
static const float LEAST_SHARE = 0.25F;

struct BssPredictor {
    const BssCoverage *coverage;
    int channels, size, groups;
    BssFft *fft;
    float *window, *samples, *made, *sum;
    float **spectra;
    BssBins *covariance, *weights; /* [group][track][other track] */
    BssVec *untold; /* [group][track]: the amplitude of the rest, against what is told */
    uint64_t running, faithful; /* that the weights are for, and what they tell well */
};

static BssBins *row_of(const BssPredictor *p, BssBins *matrices, ptrdiff_t group, int track)
{
    return matrices + (group * p->channels + track) * p->channels;
}

static BssBins bins_of(const BssPredictor *p, ptrdiff_t group, int track)
{
    return bins_load(p->spectra[track] + group * 2 * BSS_LANES);
}

static void read_frame(BssPredictor *p, const BssCoverage *coverage, int track, int64_t time)
{
    bss_coverage_read(coverage, track, time, p->samples, p->size);
    for (int t = 0; t < p->size; t++)
        p->samples[t] *= p->window[t];
}

static void analyse(BssPredictor *p, const BssCoverage *coverage, uint64_t tracks, int64_t time)
{
    for (; tracks; tracks &= tracks - 1) {
        read_frame(p, coverage, __builtin_ctzll(tracks), time);
        bss_fft_forward(p->fft, p->samples, p->spectra[__builtin_ctzll(tracks)]);
    }
}

/* The tracks that run through all of a frame. */
static uint64_t running_in(const BssPredictor *p, int64_t time)
{
    uint64_t running = UINT64_MAX;
    for (int64_t last = time + p->size, end; time < last; time = end) {
        end = last;
        running &= bss_coverage_at(p->coverage, time, &end);
    }
    return running;
}

/* From a frame in every `stride`, where all tracks run. */
static void learn(BssPredictor *p, int64_t stride)
{
    const BssSchedule *schedule = p->coverage->schedule;
    /* Its count of bad samples is dropped, as it reads out of order. */
    BssClient reader = *p->coverage->client;
    BssCoverage coverage = *p->coverage;
    coverage.client = &reader;
    for (int64_t time = schedule->start; time < schedule->end && !reader.stopped; time += stride) {
        if (running_in(p, time) != coverage.tracks)
            continue;
        analyse(p, &coverage, coverage.tracks, time);
        for (int g = 0; g < p->groups; g++) {
            for (int a = 0; a < p->channels; a++) {
                BssBins *row = row_of(p, p->covariance, g, a);
                for (int b = 0; b < p->channels; b++)
                    row[b] = bins_mac(row[b], bins_of(p, g, a), bins_conj(bins_of(p, g, b)));
            }
        }
    }
    p->coverage->client->stopped = reader.stopped;
}

BssPredictor *bss_predictor_new(BssArena *arena, const BssCoverage *coverage)
{
    const BssSettings *settings = &coverage->client->setup->settings;
    int64_t lesson = 0;
    bool needed = false;
    for (int64_t time = coverage->schedule->start, end; time < coverage->schedule->end;
         time = end) {
        end = coverage->schedule->end;
        uint64_t running = bss_coverage_at(coverage, time, &end);
        lesson += running == coverage->tracks ? end - time : 0;
        needed |= running && running != coverage->tracks;
    }
    if (!needed || lesson < bss_frames(LEAST_LESSON_MS, settings->rate))
        return NULL;
    int n = settings->channels;
    int size = bss_power_of_two(bss_frames(FRAME_MS, settings->rate));
    int groups = bss_groups(size);
    BssPredictor *p = BSS_NEW(arena, BssPredictor, 1);
    if (p)
        *p = (BssPredictor){.coverage = coverage,
                            .channels = n,
                            .size = size,
                            .groups = groups,
                            .fft = bss_fft_new(arena, size),
                            .window = BSS_NEW(arena, float, size),
                            .samples = BSS_NEW(arena, float, size),
                            .made = BSS_NEW(arena, float, size),
                            .sum = BSS_NEW(arena, float, bss_spectrum_floats(size)),
                            .spectra = bss_arena_planes(arena, n, bss_spectrum_floats(size)),
                            .covariance = BSS_NEW(arena, BssBins, (size_t)groups * n * n),
                            .untold = BSS_NEW(arena, BssVec, (size_t)groups * n),
                            .weights = BSS_NEW(arena, BssBins, (size_t)groups * n * n)};
    if (!p || arena->failed)
        return NULL;
    for (int t = 0; t < size; t++)
        p->window[t] = sinf((float)M_PI * (float)t / (float)size);
    learn(p, size * (1 + lesson / bss_frames(MOST_LESSON_MS, settings->rate)));
    return p;
}

/* Sets a track's weights in one group of bins. Returns the share of its power that they tell. */
static BssVec solve(BssPredictor *p, int group, int track)
{
    BssBins matrix[BSS_MOST_CELLS];
    BssBins *weights = row_of(p, p->weights, group, track);
    int n = __builtin_popcountll(p->running);
    int i = 0;
    for (uint64_t rows = p->running; rows; rows &= rows - 1, i++) {
        const BssBins *row = row_of(p, p->covariance, group, __builtin_ctzll(rows));
        int j = 0;
        for (uint64_t columns = p->running; columns; columns &= columns - 1)
            matrix[i * n + j++] = row[__builtin_ctzll(columns)];
        matrix[i * n + i].re *= 1 + LOADING;
        weights[i] = row[track];
    }
    matrix_solve_hermitian(matrix, weights, n);
    const BssBins *own = row_of(p, p->covariance, group, track);
    BssBins told = {0};
    i = 0;
    for (uint64_t left = p->running; left; left &= left - 1)
        told = bins_mac(told, weights[i++], own[__builtin_ctzll(left)]);
    BssVec share = told.re / (own[track].re + BSS_TINY);
    p->untold[(ptrdiff_t)group * p->channels + track] =
        vec_sqrt(vec_max(1 - share, vec_all(0)) / vec_max(share, vec_all(LEAST_SHARE)));
    return share;
}

/* How far two tracks keep one difference of phase throughout the bass. */
static float nearness(const BssPredictor *p, int a, int b, double group_hz)
{
    int first = (int)(BASS_FROM_HZ / group_hz);
    int end = (int)(BASS_TO_HZ / group_hz) + 1;
    BssBins sum = {0};
    for (int g = first; g < end; g++) {
        const BssBins *row = row_of(p, p->covariance, g, a);
        BssVec other = row_of(p, p->covariance, g, b)[b].re;
        sum = bins_add(sum,
                       bins_scale(row[b], 1 / (vec_sqrt(row[a].re) * vec_sqrt(other) + BSS_TINY)));
    }
    return hypotf(vec_sum(sum.re), vec_sum(sum.im)) / (float)(BSS_LANES * (end - first));
}

static void prepare(BssPredictor *p, uint64_t running)
{
    if (running == p->running)
        return;
    double hertz = (double)BSS_LANES * p->coverage->client->setup->settings.rate / p->size;
    int speech = bss_min((int)(SPEECH_HZ / hertz), p->groups - 1);
    p->running = running;
    p->faithful = 0;
    for (uint64_t missing = p->coverage->tracks & ~running; missing; missing &= missing - 1) {
        int track = __builtin_ctzll(missing);
        float share = 0;
        for (int g = 0; g < p->groups; g++) {
            BssVec told = solve(p, g, track);
            share += g < speech ? vec_sum(told) / (float)(BSS_LANES * speech) : 0;
        }
        float nearest = 0;
        for (uint64_t left = running; left; left &= left - 1)
            nearest = fmaxf(nearest, nearness(p, track, __builtin_ctzll(left), hertz));
        bss_trace(0, "recording: other tracks tell %.2f of track %d, and one is %.2f in phase",
                  share, track, nearest);
        p->faithful |= (uint64_t)(share >= FAITHFUL_SHARE && nearest >= LEAST_NEARNESS) << track;
    }
}

/* The same whenever `seed` is. Their power is 2, as unrelated frames lose half in overlapping. */
static BssBins random_phases(uint64_t seed)
{
    seed = (seed ^ seed >> 29) * UINT64_C(0xBF58476D1CE4E5B9);
    seed = (seed ^ seed >> 32) * UINT64_C(0x94D049BB133111EB);
    BssBins phases;
    for (int lane = 0; lane < BSS_LANES; lane++) {
        phases.re[lane] = seed >> (63 - 2 * lane) & 1 ? 1 : -1;
        phases.im[lane] = seed >> (62 - 2 * lane) & 1 ? 1 : -1;
    }
    return phases;
}

/* Fills `made` with a frame of a missing track, from the spectra of the others. */
static void predict(BssPredictor *p, int track, int64_t time)
{
    for (ptrdiff_t g = 0; g < p->groups; g++) {
        const BssBins *weights = row_of(p, p->weights, g, track);
        BssBins sum = {0};
        for (uint64_t left = p->running; left; left &= left - 1)
            sum = bins_mac(sum, bins_conj(*weights++), bins_of(p, g, __builtin_ctzll(left)));
        ptrdiff_t cell = g * p->channels + track;
        BssBins phases = random_phases(((uint64_t)time << 20) + cell);
        sum = bins_mac(sum, sum, bins_scale(phases, p->untold[cell]));
        bins_store(p->sum + g * 2 * BSS_LANES, bins_scale(sum, vec_all(1 / (float)p->size)));
    }
    bss_fft_inverse(p->fft, p->sum, p->made);
}

/* A frame that a track runs in only in part is made up too, so each gap fades in and out. */
void bss_predictor_fill(BssPredictor *p, int64_t time, float *const *planes, int count)
{
    int hop = p->size / 2;
    for (int at = -(int)(time & (hop - 1)) - hop; at < count; at += hop) {
        uint64_t running = running_in(p, time + at);
        uint64_t missing = bss_predictor_faithful(p, running);
        if (!missing)
            continue;
        analyse(p, p->coverage, running, time + at);
        for (; missing; missing &= missing - 1) {
            int track = __builtin_ctzll(missing);
            predict(p, track, time + at);
            read_frame(p, p->coverage, track, time + at);
            for (int t = bss_max(-at, 0); t < bss_min(p->size, count - at); t++)
                planes[track][at + t] += p->window[t] * (p->made[t] - p->samples[t]);
        }
    }
}

uint64_t bss_predictor_faithful(BssPredictor *p, uint64_t running)
{
    if (!running || running == p->coverage->tracks)
        return 0;
    prepare(p, running);
    return p->faithful;
}
