/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meter.h"

#include <float.h>

#include "dsp/samples.h"
#include "dsp/sizes.h"
#include "voice.h"

static const double WINDOW_MS = 50; /* activity is judged window by window */
enum { SHORTEST_WINDOW = 16, LONGEST_WINDOW = 1 << 16 };

/* Ratios of power. By the levels, a source sounds when it is not far below its loudest, and a real
 * part of what its microphone hears. */
static const double BELOW_LOUDEST = 1e-3, OF_MICROPHONE = 0.25;
/* Further below another source than this, it is that one's bleed: each against its noise, or until
 * that is known, as they are. More misses the fainter of two who speak at once. */
static const double OF_ANOTHER = 0.4;
/* Unless it is so many times nearer its own loudest. More gives the words of a noisy microphone to
 * a quiet one, and less takes bleed for talk. */
static const double NEARER_LOUDEST = 3;
/* Per window, for those two. Less takes the echo of another's word for talk, and more is late. */
static const double SMOOTHING = 0.7;
/* The post-filter leans toward the louder microphones, so the chance from which a source sounds
 * follows its microphone's level, between these. Wider takes bleed for talk in a faint track, and
 * misses words in a loud one. */
static const double LEAST_CHANCE = 0.08, MOST_CHANCE = 0.8;
/* A source with this share of its microphone's power is only as much a voice as that is. Less
 * misses a word beside a steady sound that was taken out. */
static const double UNCHANGED = 0.75;
static const double DRIFT_PER_WINDOW = 1.005; /* lets the loudest follow: 0.4 dB/s */
static const double DEAD = 1e-6;              /* below the strongest input */
static const double SAME = 0.999;             /* squared correlation of duplicates */
static const double SILENCE_DB = -400;        /* below the square of any float */
enum { CLIPPED_RUN = 3, CLIPPED_RUNS = 3, PROBE = 64 };
/* Onto a clipped run. Rounding to 16 bits leaves runs after smaller ones. */
static const float LEAST_STEP = 8.0F / 32768;

/* In windows. A longer hold bridges more pauses, and ends later. */
enum { HOLD = 8 };
/* A voice rings on after its last window, and may start before its first. Less of either counts a
 * source's own words as bleed that is left; more leaves less to measure. */
enum { RINGING = 5, ONSET = 3 };
/* At first a track's noise is not known, and any sound of its own is no bleed. Less counts a first
 * word as bleed that is left, and more takes room tone for another's talk. */
enum { OPENING = 12 };
/* Less takes a cough for a talker, and more is late to count one. */
enum { LEAST_TALK = 20 };
static const double KEPT_PER_WINDOW = 0.998; /* about 25 s: steadier, or quicker to follow */
static const double DEEPEST = 1e-12;         /* what an output of zeros counts as */

typedef struct {
    uint64_t frames;
    double before, after;
} Bleed;

typedef struct {
    double input, output; /* energies of this window */
    int claimed, voiced;  /* its frames that are the source's, and those above its noise */
    double loudest, smoothed;
    bool sounding; /* by the levels */
    BssVoice voice, microphone;
    double heard; /* its microphone's energy of late */
    float chance; /* above which it sounds, by the post-filter */

    int mic;
    bool own;             /* it is separated, and no copy */
    bool passed;          /* it came out as it went in, when another last did not */
    int hold;             /* windows for which it yet counts as speaking */
    int ringing;          /* and as not silent */
    int talk;             /* windows, up to LEAST_TALK */
    Bleed pending[ONSET]; /* windows that count unless a word follows; a ring */
    Bleed of_late;

    /* Of this interval. */
    double energy, input_energy, product;
    double highest, lowest;  /* energies of the voice in a window */
    double lowest_input;     /* and of its microphone's */
    uint64_t active, spoken; /* frames, and windows */
    Bleed bleed;
} Source;

typedef struct {
    double sum, products[BSS_MAX_CHANNELS]; /* with this and each earlier input, over the probes */
    float peak, last;
    int run, runs;
} Input;

struct BssMeter {
    const BssSampleKernels *kernels;
    int channels, sources, window, filled;
    int oldest;                       /* of the pending windows */
    uint64_t frames, windows, probed; /* of this interval */
    Source source[BSS_MAX_CHANNELS];
    Input input[BSS_MAX_CHANNELS];
};

BssMeter *bss_meter_new(BssArena *arena, int rate, int channels, int sources)
{
    BssMeter *meter = BSS_NEW(arena, BssMeter, 1);
    if (!meter)
        return NULL;
    meter->kernels = BSS_BEST(bss_sample_kernels);
    meter->channels = channels;
    meter->sources = sources;
    meter->window = bss_clamp(bss_frames(WINDOW_MS, rate), SHORTEST_WINDOW, LONGEST_WINDOW);
    for (int o = 0; o < sources; o++)
        meter->source[o] = (Source){.voice = bss_voice_new(meter->window),
                                    .microphone = bss_voice_new(meter->window),
                                    .chance = 0.5F};
    return meter;
}

static void judge_by_level(Source *source)
{
    double energy = source->output;
    source->loudest = fmax(source->loudest / DRIFT_PER_WINDOW, energy);
    source->smoothed += (1 - SMOOTHING) * (energy - source->smoothed);
    source->sounding =
        energy > OF_MICROPHONE * source->input && energy > BELOW_LOUDEST * source->loudest;
}

/* Microphones differ in gain, and the room's noise shows by how much. The less bleed is left in a
 * source, the fainter it may be. */
static bool is_overshadowed(const BssMeter *meter, const Source *source)
{
    Bleed bleed = source->of_late;
    double share = OF_ANOTHER * (bleed.after < bleed.before ? bleed.after / bleed.before : 1);
    for (int o = 0; o < meter->sources && source->own; o++) {
        const Source *other = &meter->source[o];
        bool known = source->voice.noise > 0 && other->voice.noise > 0;
        double gain = known ? source->voice.noise / other->voice.noise : 1;
        if (other->own && source->smoothed < share * gain * other->smoothed &&
            source->smoothed * other->loudest < NEARER_LOUDEST * other->smoothed * source->loudest)
            return true;
    }
    return false;
}

static bool is_gauged(const Source *source)
{
    return source->own && source->heard > 0 && source->voice.noise > 0;
}

/* The odds that a source needs are its gain over the geometric mean of all. Its microphone's level
 * shows that, but also who talks, and so does its noise, but also a gate: the milder counts. */
static void weigh_chances(BssMeter *meter)
{
    double levels = 0; /* sums of logarithms */
    double noises = 0;
    int count = 0;
    for (int o = 0; o < meter->sources; o++) {
        Source *source = &meter->source[o];
        if (source->input > 0)
            source->heard = KEPT_PER_WINDOW * source->heard + source->input;
        if (is_gauged(source)) {
            levels += log(source->heard);
            noises += log(source->voice.noise);
            count++;
        }
    }
    for (int o = 0; o < meter->sources; o++) {
        Source *source = &meter->source[o];
        if (!is_gauged(source))
            continue;
        double level = log(source->heard) - levels / count;
        double noise = log(source->voice.noise) - noises / count;
        double milder = fmax(fmin(level, noise), fmin(fmax(level, noise), 0));
        source->chance = (float)fmin(fmax(1 / (1 + exp(-milder / 2)), LEAST_CHANCE), MOST_CHANCE);
    }
}

static void find_passed(BssMeter *meter)
{
    bool separating = false;
    for (int o = 0; o < meter->sources; o++)
        separating |= meter->source[o].output != meter->source[o].input;
    for (int o = 0; o < meter->sources && separating; o++)
        if (meter->source[o].input > 0)
            meter->source[o].passed = meter->source[o].output == meter->source[o].input;
}

static Bleed bleed_sum(Bleed old, double kept, Bleed more)
{
    return (Bleed){old.frames + more.frames, kept * old.before + more.before,
                   kept * old.after + more.after};
}

static void measure_bleed(const BssMeter *meter, Source *source, bool anyone_sounds,
                          bool anyone_speaks)
{
    Bleed *oldest = &source->pending[meter->oldest];
    if (source->ringing) {
        memset(source->pending, 0, sizeof source->pending);
        return;
    }
    source->bleed = bleed_sum(source->bleed, 1, *oldest);
    if (oldest->before > 0)
        source->of_late = bleed_sum(source->of_late, KEPT_PER_WINDOW, *oldest);
    /* What sounds in the opening may be noise, and is not enough for a figure of its own. */
    *oldest = anyone_sounds
                  ? (Bleed){anyone_speaks ? meter->window : 0, source->input, source->output}
                  : (Bleed){0};
}

static void end_window(BssMeter *meter)
{
    bool anyone_sounds = false;
    bool anyone_speaks = false;
    find_passed(meter);
    weigh_chances(meter);
    for (int o = 0; o < meter->sources; o++)
        judge_by_level(&meter->source[o]);
    for (int o = 0; o < meter->sources; o++)
        meter->source[o].sounding &= !is_overshadowed(meter, &meter->source[o]);
    for (int o = 0; o < meter->sources; o++) {
        Source *source = &meter->source[o];
        bool speaks = 2 * source->voiced > meter->window;
        source->hold = speaks ? HOLD : bss_max(source->hold - 1, 0);
        int sounded = source->voice.known < OPENING ? source->claimed : source->voiced;
        source->ringing = sounded ? RINGING + 1 : bss_max(source->ringing - 1, 0);
        double energy = source->voice.energy;
        source->highest = meter->windows ? fmax(source->highest, energy) : energy;
        source->lowest = meter->windows ? fmin(source->lowest, energy) : energy;
        double heard = source->microphone.energy;
        source->lowest_input = meter->windows ? fmin(source->lowest_input, heard) : heard;
        source->spoken += bss_voice_end_window(&source->voice, speaks && source->own);
        bss_voice_end_window(&source->microphone, false);
        anyone_speaks |= source->own && speaks;
        anyone_sounds |= source->own && 2 * sounded > meter->window;
    }
    for (int o = 0; o < meter->sources; o++) {
        Source *source = &meter->source[o];
        measure_bleed(meter, source, anyone_sounds, anyone_speaks);
        source->input = source->output = 0;
        source->claimed = source->voiced = 0;
    }
    meter->windows++;
    meter->oldest = (meter->oldest + 1) % ONSET;
}

static bool is_own(const BssMeter *meter, const float *const *activity, int output)
{
    for (int o = 0; o < meter->sources; o++)
        if (activity[o] && (!activity[output] || (o < output && activity[o] == activity[output])))
            return false;
    return activity[output] || !meter->source[output].passed;
}

/* The post-filter may dip under the room's noise, and coming back to that is no word. */
static bool stands_out(const Source *source)
{
    return bss_voice_stands_out(&source->voice) && (bss_voice_stands_out(&source->microphone) ||
                                                    source->output < UNCHANGED * source->input);
}

static int active_frames(const Source *source, const float *activity, int count)
{
    if (!activity)
        return source->sounding * count;
    float chance = source->chance;
    int unknown = 0;
    int active = 0;
    for (int t = 0; t < count; t++) {
        unknown += activity[t] < 0;
        active += (activity[t] >= 0) & (activity[t] > chance);
    }
    return active + source->sounding * unknown;
}

static void find_clipping(BssMeter *meter, Input *input, const float *samples, int count)
{
    float peak = meter->kernels->peak(samples, count);
    if (peak > input->peak) {
        input->peak = peak;
        input->runs = 0;
    }
    if (peak < input->peak || peak == 0) {
        input->run = 0;
        return;
    }
    for (int t = 0; t < count; t++) {
        /* A step onto the plateau tells clipping from the flat top of a quiet, slow wave. */
        bool at_peak = fabsf(samples[t]) >= 0.9999F * peak;
        bool stepped = fabsf(samples[t] - input->last) > fmaxf(0.01F * peak, LEAST_STEP);
        input->run = !at_peak ? 0 : input->run ? input->run + 1 : stepped;
        input->runs += input->run == CLIPPED_RUN;
        input->last = samples[t];
    }
}

static void probe(BssMeter *meter, const float *const *inputs, int offset, int count)
{
    for (int i = 0; i < meter->channels; i++) {
        for (int t = 0; t < count; t++)
            meter->input[i].sum += inputs[i][offset + t];
        for (int j = 0; j <= i; j++)
            meter->input[i].products[j] +=
                meter->kernels->dot(inputs[i] + offset, inputs[j] + offset, count);
    }
    meter->probed += count;
}

void bss_meter_add(BssMeter *meter, const float *const *inputs, const float *const *outputs,
                   const float *const *activity, const int *mic, int frames)
{
    for (int i = 0; i < meter->channels; i++)
        find_clipping(meter, &meter->input[i], inputs[i], frames);
    for (int o = 0; o < meter->sources; o++) {
        meter->source[o].own = is_own(meter, activity, o);
        meter->source[o].mic = mic[o];
    }
    for (int done = 0, count; done < frames; done += count) {
        count = bss_min(frames - done, meter->window - meter->filled);
        if (meter->filled < PROBE)
            probe(meter, inputs, done, bss_min(count, PROBE - meter->filled));
        meter->filled = (meter->filled + count) % meter->window;
        for (int o = 0; o < meter->sources; o++) {
            Source *source = &meter->source[o];
            const float *x = inputs[mic[o]] + done;
            const float *y = outputs[o] + done;
            double input = meter->kernels->dot(x, x, count);
            double output = meter->kernels->dot(y, y, count);
            source->input += input;
            source->input_energy += input;
            source->product += meter->kernels->dot(x, y, count);
            source->output += output;
            source->energy += output;
            bss_voice_add(&source->voice, y, count);
            bss_voice_add(&source->microphone, x, count);
            const float *chances = activity[o] ? activity[o] + done : NULL;
            int claimed = source->input > 0 ? active_frames(source, chances, count) : 0;
            int active = stands_out(source) ? claimed : 0;
            source->claimed += claimed;
            source->active += active;
            source->voiced += active;
        }
        if (meter->filled == 0)
            end_window(meter);
    }
    meter->frames += frames;
}

static double covariance(const BssMeter *meter, int i, int j)
{
    return meter->input[i].products[j] -
           meter->input[i].sum * meter->input[j].sum / fmax((double)meter->probed, 1);
}

static void take_inputs(BssMeter *meter, BssStats *stats)
{
    double strongest = 0;
    for (int i = 0; i < meter->channels; i++)
        strongest = fmax(strongest, covariance(meter, i, i));
    for (int i = 0; i < meter->channels; i++) {
        stats->input[i].dead = covariance(meter, i, i) < DEAD * strongest;
        stats->input[i].clipped = meter->input[i].runs >= CLIPPED_RUNS;
        stats->input[i].duplicate_of = -1;
        for (int j = i - 1; j >= 0 && !stats->input[i].dead; j--)
            if (!stats->input[j].dead &&
                pow(covariance(meter, i, j), 2) >
                    SAME * covariance(meter, i, i) * covariance(meter, j, j))
                stats->input[i].duplicate_of = j;
    }
    for (int i = 0; i < meter->channels; i++)
        meter->input[i] = (Input){.peak = meter->input[i].peak};
    meter->probed = 0;
}

static double level_db(double power)
{
    return fmax(10 * log10(fmax(power, DBL_MIN)), SILENCE_DB);
}

/* To a tenth of a decibel. */
static double removed_db(Bleed bleed)
{
    if (bleed.before <= 0)
        return 0;
    return round(-100 * log10(fmax(bleed.after / bleed.before, DEEPEST))) / 10 + 0.0;
}

/* Whether its microphone is a copy of another source's. */
static bool repeats(const BssMeter *meter, const BssStats *stats, const Source *source)
{
    for (int o = 0; o < meter->sources; o++)
        if (meter->source[o].own && meter->source[o].mic == stats->input[source->mic].duplicate_of)
            return true;
    return false;
}

static void take_source(BssMeter *meter, int o, BssStats *stats)
{
    Source *source = &meter->source[o];
    double frames = fmax((double)meter->frames, 1);
    double taken = source->input_energy + source->energy - 2 * source->product;
    stats->source[o].level_db = level_db(source->energy / frames);
    stats->source[o].taken_db = level_db(taken / frames);
    stats->source[o].loudest_db = level_db(source->highest / meter->window);
    stats->source[o].quietest_db = level_db(source->lowest / meter->window);
    stats->source[o].quietest_input_db = level_db(source->lowest_input / meter->window);
    stats->source[o].activity = (double)source->active / frames;
    stats->source[o].speaking = source->hold > 0;
    stats->source[o].bleed_removed_db = removed_db(source->of_late);
    stats->source[o].listened = source->bleed.frames;
    stats->source[o].bleed_before = source->bleed.before;
    stats->source[o].bleed_after = source->bleed.after;

    if (!repeats(meter, stats, source))
        source->talk += bss_up_to((int64_t)source->spoken, LEAST_TALK - source->talk);
    stats->talkers += source->own && source->talk == LEAST_TALK;
    source->energy = source->input_energy = source->product = 0;
    source->active = source->spoken = 0;
    source->bleed = (Bleed){0};
}

void bss_meter_take(BssMeter *meter, BssStats *stats)
{
    stats->frames = meter->frames;
    stats->channels = meter->channels;
    stats->sources = meter->sources;
    stats->talkers = 0;
    take_inputs(meter, stats);
    for (int o = 0; o < meter->sources; o++)
        take_source(meter, o, stats);
    meter->frames = meter->windows = 0;
}
