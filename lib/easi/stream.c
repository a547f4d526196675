/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream.h"

#include "dsp/sizes.h"

/* In windows: the first results are worse than none, and the order is free for a while. */
enum { WARMING_UP = 16, SETTLING = 192 };
/* Speech looks like a tone until its first pauses. So for this long phi leans toward tanh, and only
 * outputs that are clearly peaky are trusted. */
enum { LEANING = 64 };
static const float LEAN = 0.2F, PEAKY = 0.03F;

/* The gain starts at the first figure and falls as the second over t. Higher ones converge sooner
 * and settle higher. */
static const float MOST_GAIN = 0.2F, DECAY = 4;
static const float SHARE = 1.0F / 32;   /* of a window, in running means */
static const float CHANCE_PULL = 0.16F; /* ten times what independent steps give */
/* The mixture has changed when new frames pull this steadily, by steps of this size (-20 dB).
 * Speech alone gives a pull of up to 0.06. */
static const float CHANGE_PULL = 0.3F, CHANGE_SIZE = 0.1F, CHANGE_SHARE = 1.0F / 64;
static const float QUIET = 1e-4F; /* of the usual power: nothing is learned below it */

BssStream *bss_stream_new(BssArena *arena, const BssSettings *settings, BssReservoir *reservoir,
                          int window, double memory)
{
    BssStream *s = BSS_NEW(arena, BssStream, 1);
    if (!s)
        return NULL;
    s->kernels = BSS_BEST(bss_easi_kernels);
    s->samples = BSS_BEST(bss_sample_kernels);
    s->equation.n = settings->channels;
    s->equation.symmetric = settings->estimating_function == BSS_ESTIMATING_SYMMETRIC;
    s->wanted = settings->nonlinearity;
    s->reservoir = reservoir;
    s->window = window;
    s->least_gain = (float)fmin(window / memory, MOST_GAIN);
    s->x = bss_arena_planes(arena, settings->channels, window);
    s->y = bss_arena_planes(arena, settings->channels, window);
    s->scratch = bss_arena_planes(arena, 2, window);
    bss_stream_forget(s);
    return arena->failed ? NULL : s;
}

static void open_up(BssStream *s)
{
    bss_reservoir_forget(s->reservoir);
    bss_matrix_diagonal(&s->drift, 0, 0);
    bss_matrix_diagonal(&s->fresh_drift, 0, 0);
    s->windows = 0;
    s->gain = MOST_GAIN;
}

void bss_stream_forget(BssStream *s)
{
    open_up(s);
    bss_matrix_diagonal(&s->b, s->equation.n, 1);
    s->usable = s->settled = false;
}

void bss_stream_seed(BssStream *s, const BssMatrix *b)
{
    s->b = *b;
    s->gain = s->least_gain;
    s->usable = s->settled = true;
}

/* Takes the mean out, as the sources must have none (assumption A2). Returns the power left. */
static float centre(BssStream *s, float *const *inputs)
{
    float power = 0;
    for (int i = 0; i < s->equation.n; i++) {
        for (int t = 0; t < s->window; t++)
            s->x[i][t] = inputs[i][t] - s->means[i];
        power += s->samples->dot(s->x[i], s->x[i], s->window);
    }
    return power / (float)(s->window * s->equation.n);
}

/* Fills `now` and `step` from the frames in `x`. */
static void measure(BssStream *s)
{
    int n = s->equation.n;
    bss_moments_blend(&s->now, 0, &s->usual, 0, n);
    s->kernels->apply(&s->b, n, n, s->x, s->y, 0, s->window);
    s->kernels->tally(&s->equation, s->y, s->window, s->scratch, &s->now);
    bss_moments_blend(&s->now, 1 / (float)s->window, &s->usual, 0, n);
}

/* How steadily the steps pull one way, from 0 to 1, for the output that is pulled most. Large steps
 * count by their direction alone, so that loud windows do not drown the rest. */
static float pull(BssStream *s, BssMatrix *drift, float share, float small)
{
    int n = s->equation.n;
    float most = 0;
    bss_newton_step(&s->equation, &s->now, &s->usual, &s->step);
    for (int i = 0; i < n; i++) {
        float size = s->samples->dot(s->step.at[i], s->step.at[i], n) + small * small;
        if (!isfinite(size))
            continue;
        s->samples->add_scaled(drift->at[i], drift->at[i], -share, n);
        s->samples->add_scaled(drift->at[i], s->step.at[i], share / sqrtf(size), n);
        most = fmaxf(most, s->samples->dot(drift->at[i], drift->at[i], n));
    }
    return most;
}

/* Brings the outputs toward unit variance: slowly, or at once if one is far off. */
static void rescale(BssStream *s, float share)
{
    for (int i = 0; i < s->equation.n; i++) {
        float power = s->now.powers[i];
        bss_matrix_scale_row(&s->b, i, s->equation.n,
                             1 / sqrtf(fmaxf(1 + share * (power - 1), power / 4) + 1e-12F),
                             s->power);
    }
}

static void follow_input(BssStream *s, float *const *inputs, float power)
{
    float share = fmaxf(1 / (float)(s->windows + 1), 1.0F / 256);
    for (int i = 0; i < s->equation.n; i++)
        s->means[i] +=
            share * (s->samples->sum(inputs[i], s->window) / (float)s->window - s->means[i]);
    s->power += share * (power - s->power);
    bss_reservoir_hear(s->reservoir, (const float *const *)inputs, s->window);
    bss_reservoir_admit(s->reservoir, INT64_MAX);
}

static void scale_to_input(BssStream *s)
{
    int n = s->equation.n;
    for (int i = 0; i < n; i++)
        bss_matrix_scale_row(
            &s->b, i, n, 1 / sqrtf(s->samples->dot(s->b.at[i], s->b.at[i], n)) / sqrtf(s->power),
            s->power);
}

bool bss_stream_learn(BssStream *s, float *const *inputs, float step)
{
    int n = s->equation.n;
    float power = centre(s, inputs);
    if (!(power > 1e-30F) || (s->windows && power < QUIET * s->power)) {
        s->power *= 0.999F; /* so that a lasting drop of level is followed in the end */
        return false;
    }
    if (s->windows && step > 0) {
        s->kernels->serial_update(&s->equation, &s->b, s->x, s->window, step);
    } else if (s->windows > WARMING_UP) {
        measure(s);
        if (pull(s, &s->fresh_drift, CHANGE_SHARE, CHANGE_SIZE) > CHANGE_PULL)
            open_up(s);
    }
    follow_input(s, inputs, power);
    if (!s->windows)
        scale_to_input(s);

    bss_reservoir_draw(s->reservoir, s->x, s->window);
    centre(s, s->x);
    measure(s);
    float share = fmaxf(1 / (float)++s->windows, fmaxf(step > 0 ? 0 : s->gain, SHARE));
    if (s->samples->peak(s->now.powers, n) > 4 || s->windows == 1) {
        rescale(s, share);
        measure(s);
    }
    bss_moments_blend(&s->usual, 1 - share, &s->now, share, n);
    if (step == 0) {
        /* Left alone the gain falls as 1 / t. A steady pull raises it, as a Kalman filter would. */
        float steady = pull(s, &s->drift, SHARE, 1e-6F) - CHANCE_PULL;
        s->gain = fmaxf(s->gain / (1 + s->gain / DECAY), steady / 2);
        s->gain = fmaxf(fminf(s->gain, MOST_GAIN), s->least_gain);
        bss_matrix_advance(&s->b, &s->step, n, s->gain, s->gain);
        rescale(s, share);
    }
    bss_equation_choose(&s->equation, s->wanted, &s->usual, s->windows < LEANING ? LEAN : 0);
    bool peaky = true;
    for (int i = 0; i < n; i++)
        peaky &= s->usual.kappas[i] > PEAKY;
    s->usable |= s->windows >= (peaky ? WARMING_UP : 2 * LEANING);
    s->settled |= s->windows >= SETTLING;
    return true;
}
