/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "hum.h"

#include "hum_kernels.h"
#include "sizes.h"

static const double MAINS_HZ[] = {50, 60};
/* Grids keep within a fifth of this. More would take in musical notes. */
static const double MOST_DETUNING_HZ = 0.5;
/* Longer windows see fainter hum under talk, and find fewer pauses. */
static const double WINDOW_SECONDS = 0.125;
/* The taper leaves out this share of a window, at its start and its end in turn. At even steps, a
 * tone that gains a whole cycle in each would pass for a line. */
static const double LEFT_OUT = 0.2;
static const int LEAST_COARSE_RATE = 2500;

/* Shares of a line's power. A window shows the line if its noise is under CLEAR, is like another
 * within CLEAR, and refutes the line if it holds less than that. It agrees within AGREES. */
static const float CLEAR = 0.125F, AGREES = 0.25F;
/* Hum never pauses, unlike a note or a source that hums. So a line counts only if it is not far
 * above the least there, which rises by 1 dB a second. Less is slower to find hum that is switched
 * on. */
static const float LEAST_RISE = 1.03F;
/* A line moves by up to this share of a window's error, and by half of that at this noise. More
 * follows a change sooner, and takes in more of the voice. */
static const float MOST_GAIN = 0.3F, TOLERATED_NOISE = 0.01F;
/* The mains' phase strays by about so many radians in a window, and in all. This share of that
 * goes to the frequency. More of each follows a restless grid, and is less steady. */
static const float STRAY = 0.03F, MOST_STRAY = 0.3F, FREQUENCY_GAIN = 0.3F;

enum {
    REPEATS = 3,    /* make a line; no voice holds its phase for so long */
    CONFIRMED = 12, /* make it hum; fewer would take held notes for it */
    LOW_LINES = 3,  /* one of which all hum has, unlike a test tone */
    PROBES = 2 * BSS_HUM_LINES,
};
_Static_assert(PROBES == BSS_PROBE_VECS * BSS_LANES, "the kernel takes all the probes");

BssHum bss_hum_new(BssArena *arena, int rate)
{
    BssHum hum = {.kernels = BSS_BEST(bss_sample_kernels), .rate = rate};
    hum.step = bss_max(rate / LEAST_COARSE_RATE, 1);
    hum.length = (int)(WINDOW_SECONDS * rate / hum.step);
    hum.tapered = hum.length - (int)(LEFT_OUT * hum.length);
    hum.taper = BSS_NEW(arena, float, hum.tapered);
    hum.coarse = BSS_NEW(arena, float, hum.tapered + BSS_LANES);
    hum.heard = BSS_NEW(arena, float, (size_t)(hum.length + BSS_LANES) * hum.step);
    hum.foretold = BSS_NEW(arena, float, (size_t)hum.length *hum.step + BSS_LANES);
    for (int t = 0; t < hum.tapered && hum.taper; t++)
        hum.taper[t] = bss_fall(fabsf((float)(2 * t + 1) / (float)hum.tapered - 1));
    bss_hum_restart(&hum);
    return hum;
}

void bss_hum_restart(BssHum *hum)
{
    hum->filled = hum->skipped = 0;
    hum->audible = false;
    for (int m = 0; m < 2; m++)
        hum->mains[m] = (BssMains){.hertz = MAINS_HZ[m]};
}

static float power(float complex z)
{
    return crealf(z) * crealf(z) + cimagf(z) * cimagf(z);
}

static double radians_per_sample(const BssHum *hum, const BssMains *mains)
{
    return 2 * M_PI * mains->hertz / hum->rate;
}

static void decimate(BssHum *hum)
{
    const float *first = hum->heard + (ptrdiff_t)hum->skipped * hum->step;
    BSS_BEST(bss_hum_kernels)->sum_runs(hum->coarse, first, hum->step, hum->tapered);
    float mean = 2 * hum->kernels->dot(hum->coarse, hum->taper, hum->tapered) / (float)hum->tapered;
    for (int t = 0; t < hum->tapered; t++)
        hum->coarse[t] = (hum->coarse[t] - mean) * hum->taper[t];
}

static void tune(const BssHum *hum, BssMains *mains)
{
    BssHumProbes *probes = &mains->probes;
    double half = radians_per_sample(hum, mains) / 2;
    double complex units[] = {cexp(I * half * hum->step), cexp(I * half)};
    double complex turn = 1;
    double complex fine = 1;
    probes->hertz = mains->hertz;
    for (int p = 0; p < PROBES; p++) {
        turn *= units[0];
        fine *= units[1];
        probes->turns[p] = turn;
        /* What the sum of `step` samples makes of this frequency. */
        double gain = sqrt((1 - creal(turn)) / (1 - creal(fine)));
        probes->scales[p] = 4 / gain / hum->tapered;
    }
}

/* The window's amplitudes at each half of a harmonic, by Goertzel's recursion. Odd probes are the
 * lines, and even ones the noise between them. */
static void measure(const BssHum *hum, BssMains *mains, float complex *probes)
{
    if (mains->probes.hertz != mains->hertz)
        tune(hum, mains);
    const double complex *turns = mains->probes.turns;
    double last = (hum->skipped + hum->tapered) * hum->step -
                  (hum->step + 1) / 2.0; /* coarse sample's centre */
    double complex unit = cexp(-I * (mains->phase + radians_per_sample(hum, mains) * last) / 2);
    double complex back = 1;
    BssVec twice[BSS_PROBE_VECS];
    for (int p = 0; p < PROBES; p++)
        twice[p / BSS_LANES][p % BSS_LANES] = 2 * (float)creal(turns[p]);
    BssVec now[BSS_PROBE_VECS];
    BssVec before[BSS_PROBE_VECS];
    BSS_BEST(bss_hum_kernels)->resonate(hum->coarse, hum->tapered, twice, now, before);
    for (int p = 0; p < PROBES; p++) {
        back *= unit;
        double complex sum = now[p / BSS_LANES][p % BSS_LANES] -
                             conj(turns[p]) * before[p / BSS_LANES][p % BSS_LANES];
        probes[p] = (float complex)(sum * back * mains->probes.scales[p]);
    }
}

/* Returns one over the variance of this window's measurement, which a wrong size betrays. */
static float follow_line(BssHumLine *line, float complex measured, float noise)
{
    float size = power(line->amplitude);
    float error = power(measured - line->amplitude);
    bool clear = noise < CLEAR * size;
    bool agrees = error < AGREES * size;
    bool repeated = power(measured - line->last) + noise < CLEAR * power(measured);
    line->repeats = repeated ? bss_min(line->repeats + 1, REPEATS) : 0;
    line->last = measured;
    float most = power(measured) + 2 * noise; /* that a line can have had */
    if (most > 0)
        line->least = line->least > 0 ? fminf(LEAST_RISE * line->least, most) : most;
    if (most < CLEAR * size || (line->repeats == REPEATS && !agrees)) {
        line->amplitude = line->repeats ? measured : 0;
        line->confirmed = 0;
        return 0;
    }
    line->confirmed =
        bss_min(line->confirmed + (clear && agrees && CLEAR * size < line->least), CONFIRMED);
    float misfit = sqrtf(power(measured)) - sqrtf(size);
    return size > 0 ? 1 / (noise + 2 * misfit * misfit + 1e-3F * size + 1e-30F) : 0;
}

static void follow_mains(const BssHum *hum, BssMains *mains, double nominal)
{
    float complex probes[PROBES];
    float weights[BSS_HUM_LINES];
    float lead = 0;
    float doubt = fminf(mains->doubt + STRAY * STRAY, MOST_STRAY * MOST_STRAY);
    float certainty = 0;
    measure(hum, mains, probes);
    for (int k = 1; k <= BSS_HUM_LINES; k++) {
        BssHumLine *line = &mains->lines[k - 1];
        float noise = power(probes[2 * k - 2]) + power(probes[bss_min(2 * k, PROBES - 2)]);
        float weight = weights[k - 1] = follow_line(line, probes[2 * k - 1], noise / 2);
        lead += weight * (float)k * cimagf(line->last * conjf(line->amplitude));
        certainty += weight * (float)(k * k) * power(line->amplitude);
    }
    mains->doubt = 1 / (1 / doubt + certainty);
    lead *= mains->doubt;
    float complex unit = cexpf(I * lead);
    float complex turn = 1;
    for (int k = 0; k < BSS_HUM_LINES; k++) {
        BssHumLine *line = &mains->lines[k];
        float trust = TOLERATED_NOISE * power(line->amplitude) * weights[k];
        turn *= unit;
        line->amplitude *= turn;
        line->amplitude += MOST_GAIN * trust / (1 + trust) * (line->last - line->amplitude);
    }
    int window = hum->length * hum->step;
    mains->phase = fmod(mains->phase + radians_per_sample(hum, mains) * window, 4 * M_PI);
    mains->hertz += FREQUENCY_GAIN * lead * STRAY / sqrtf(doubt) / (2 * M_PI * WINDOW_SECONDS);
    if (certainty == 0 || !(fabs(mains->hertz - nominal) < MOST_DETUNING_HZ))
        mains->hertz = nominal;
}

/* Its amplitude glides from what was shown to `goal`. */
static void foretell_line(BssHum *hum, const BssMains *mains, int k, float complex goal)
{
    int window = hum->length * hum->step;
    double speed = k * radians_per_sample(hum, mains);
    float complex from = mains->lines[k - 1].shown;
    float complex slope = (goal - from) / (float)window;
    BssBins phasors;
    BssVec times;
    for (int n = 0; n < BSS_LANES; n++) {
        phasors.re[n] = (float)cos(k * mains->phase + speed * n);
        phasors.im[n] = (float)sin(k * mains->phase + speed * n);
        times[n] = (float)n;
    }
    BssBins turn = {vec_all((float)cos(speed * BSS_LANES)), vec_all((float)sin(speed * BSS_LANES))};
    if (!hum->audible)
        bss_zero(hum->foretold, window + BSS_LANES);
    hum->audible = true;
    for (float *at = hum->foretold; at < hum->foretold + window; at += BSS_LANES) {
        vec_store(at, vec_load(at) + (crealf(from) + crealf(slope) * times) * phasors.re -
                          (cimagf(from) + cimagf(slope) * times) * phasors.im);
        phasors = bins_mul(phasors, turn);
        times += BSS_LANES;
    }
}

/* The two families share some lines, so only the first that hums is foretold. Its other lines then
 * need little proof, as those under a voice's pitch seldom show. */
static void foretell(BssHum *hum)
{
    bool found = false;
    hum->audible = false;
    for (BssMains *mains = hum->mains; mains < hum->mains + 2; mains++) {
        bool hums = false;
        for (int k = 0; k < LOW_LINES && !found; k++)
            found = hums = mains->lines[k].confirmed == CONFIRMED;
        for (int k = 1; k <= BSS_HUM_LINES; k++) {
            BssHumLine *line = &mains->lines[k - 1];
            float complex goal = hums && line->confirmed > 0 ? line->amplitude : 0;
            if (goal != 0 || line->shown != 0)
                foretell_line(hum, mains, k, goal);
            line->shown = goal;
        }
    }
}

void bss_hum_follow(BssHum *hum, const float *samples, float *steady, int count)
{
    int window = hum->length * hum->step;
    bool silent = samples[0] == 0 && hum->kernels->peak(samples, count) == 0;
    for (int done = 0, part; done < count; done += part) {
        part = bss_min(count - done, window - hum->filled);
        bss_copy(hum->heard + hum->filled, samples + done, part);
        if (hum->audible && !silent)
            hum->kernels->add_scaled(steady + done, hum->foretold + hum->filled, 1, part);
        hum->filled = (hum->filled + part) % window;
        if (hum->filled)
            continue;
        decimate(hum);
        for (int m = 0; m < 2; m++)
            follow_mains(hum, &hum->mains[m], MAINS_HZ[m]);
        foretell(hum);
        hum->skipped = hum->length - hum->tapered - hum->skipped;
    }
}
