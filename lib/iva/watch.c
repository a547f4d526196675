/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "watch.h"

#include "dsp/sizes.h"
#include "frames.h"

enum { MOST_FRAMES = 2 * BSS_RECENT };

/* Above this share of a frame an output counts as a source. With a higher bar, quiet talkers in an
 * array stay in doubt; with a lower one, leaks pass for talkers. */
static const float OWN_SHARE = 0.18F;
static const float LEAST_EVIDENCE = 3; /* for a source to be judged */
static const float VARIANCE_FLOOR = 0.01F;

static void demix_slot(const BssBase *base, const BssBins *demixing, int place, ptrdiff_t band,
                       BssBins *y)
{
    ptrdiff_t n = base->settings->channels;
    const BssBins *x = bss_memory_spectrum(base->memory, base->memory->order[place]);
    demix(n, demixing + band * n * n, x + band * n, y);
}

void bss_watch_label(const BssBase *base, int first)
{
    BssMemory *memory = base->memory;
    int n = base->settings->channels;
    for (int place = bss_max(first, 0); place < memory->count; place++) {
        float *shares = memory->slots[memory->order[place]].shares;
        float sum = BSS_TINY;
        bss_zero(shares, n);
        for (int band = 2; band < BSS_WATCHED_BANDS; band++) {
            BssBins y[BSS_MOST_ROWS];
            float powers[BSS_MOST_ROWS];
            float total = BSS_TINY;
            demix_slot(base, base->demixing, place, band, y);
            for (int k = 0; k < n; k++)
                total += powers[k] = vec_sum(bins_power(y[k]));
            /* Bands count by their amplitude: a voice has its say beside a hum. */
            float size = sqrtf(total);
            for (int k = 0; k < n; k++)
                shares[k] += powers[k] / size;
            sum += size;
        }
        for (int k = 0; k < n; k++)
            shares[k] /= sum;
    }
}

void bss_watch_evidence(const BssMemory *memory, int first, int end, float *evidence)
{
    int n = memory->geometry.mics;
    bss_zero(evidence, n);
    for (int place = bss_max(first, 1); place < end; place++) {
        const BssSlot *slot = &memory->slots[memory->order[place]];
        /* As a sound dies away, its reverberation passes for other sources. */
        if (!bss_memory_sounds(memory, memory->order[place]) ||
            slot->level < memory->slots[memory->order[place - 1]].level)
            continue;
        for (int k = 0; k < n; k++)
            evidence[k] += 2 * fminf(fmaxf((slot->shares[k] - OWN_SHARE) * 4, 0), 1);
    }
}

/* The outputs in one band of the last frames, and one over their power. */
typedef struct {
    int frames;
    BssBins y[MOST_FRAMES][BSS_MOST_ROWS];
    float weights[MOST_FRAMES][BSS_MOST_ROWS];
} Band;

static void look(const BssBase *base, const BssBins *demixing, int band, int frames, Band *seen)
{
    const BssMemory *memory = base->memory;
    int n = base->settings->channels;
    float floor = BSS_TINY;
    seen->frames = frames;
    for (int t = 0; t < frames; t++) {
        demix_slot(base, demixing, memory->count - frames + t, band, seen->y[t]);
        for (int k = 0; k < n; k++) {
            seen->weights[t][k] = vec_sum(bins_power(seen->y[t][k]));
            floor += VARIANCE_FLOOR * seen->weights[t][k] / (float)(frames * n);
        }
    }
    for (int t = 0; t < frames; t++) {
        bool sounds = bss_memory_sounds(memory, memory->order[memory->count - frames + t]);
        for (int k = 0; k < n; k++)
            seen->weights[t][k] = sounds ? BSS_LANES / (seen->weights[t][k] + floor) : 0;
    }
}

/* Adds, for each frame, how well the leak from j to k that the other frames show explains it. */
static float explain(const Band *seen, int k, int j, float *explained)
{
    int first = seen->frames - BSS_RECENT;
    float misfit = 0;
    BssBins sum = {0};
    BssVec curvature = vec_all(BSS_TINY);
    BssBins terms[MOST_FRAMES];
    BssVec curvatures[MOST_FRAMES];
    for (int t = 0; t < seen->frames; t++) {
        BssVec weight = vec_all(seen->weights[t][k]);
        terms[t] = bins_scale(bins_mul(seen->y[t][k], bins_conj(seen->y[t][j])), weight);
        curvatures[t] = bins_power(seen->y[t][j]) * weight;
        if (t >= first) {
            sum = bins_add(sum, terms[t]);
            curvature += curvatures[t];
        }
    }
    for (int t = 0; t < seen->frames; t++) {
        BssBins others = sum;
        BssVec rest = curvature;
        /* Neighbours overlap this frame, and share its sounds by chance. */
        for (int near = bss_max(t - 1, first); near <= bss_min(t + 1, seen->frames - 1); near++) {
            others = bins_sub(others, terms[near]);
            rest -= curvatures[near];
        }
        BssBins leak = bins_scale(others, 1 / vec_max(rest + curvatures[t], 0.1F * curvature));
        BssVec gain = 2 * bins_mul(terms[t], bins_conj(leak)).re - bins_power(leak) * curvatures[t];
        float share = vec_sum(vec_max(gain, vec_all(-1))) / BSS_LANES;
        explained[t] += share;
        misfit += t >= first ? share / BSS_RECENT : 0;
    }
    return misfit;
}

static float median(float *values, int count)
{
    for (int n = 1; n < count; n++) {
        for (int at = n; at > 0 && values[at] < values[at - 1]; at--) {
            float value = values[at];
            values[at] = values[at - 1];
            values[at - 1] = value;
        }
    }
    return values[count / 2];
}

/* The frame from which on the leak explains the most, by cumulative sums. */
static int onset(const float *explained, int frames, float typical)
{
    int first = frames - BSS_RECENT;
    float sum = 0;
    float best = 0;
    for (int t = frames - 1; t >= 0; t--) {
        sum += explained[t] - typical / 4;
        if (sum > best) {
            best = sum;
            first = t;
        }
    }
    return first;
}

void bss_watch_fit(const BssBase *base, const BssBins *demixing, BssFit *fits)
{
    enum { FIRST_BAND = 4, BANDS = 20 }; /* 250 to 1500 Hz: above that, a nod is a move */
    const BssMemory *memory = base->memory;
    int n = base->settings->channels;
    int frames = bss_min(MOST_FRAMES, memory->count);
    float explained[BSS_MOST_ROWS][MOST_FRAMES] = {0};
    float misfits[BSS_MOST_ROWS][BANDS] = {0};
    float evidence[BSS_MOST_ROWS];
    float others = (float)bss_max(base->settings->sources - 1, 1);
    bss_watch_evidence(memory, memory->count - BSS_RECENT, memory->count, evidence);
    for (int j = 0; j < n; j++)
        fits[j] = (BssFit){.judged = frames >= BSS_RECENT && evidence[j] > LEAST_EVIDENCE};
    for (int band = 0; band < BANDS && frames >= BSS_RECENT; band++) {
        Band seen;
        look(base, demixing, FIRST_BAND + band, frames, &seen);
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n && fits[j].judged; k++)
                if (k != j && !base->background[k])
                    misfits[j][band] += explain(&seen, k, j, explained[j]) / others;
    }
    for (int j = 0; j < n; j++) {
        if (!fits[j].judged)
            continue;
        /* A move shows in every band, and a new note of music in only a few. */
        fits[j].misfit = fmaxf(median(misfits[j], BANDS), 0);
        fits[j].place =
            memory->count - frames + onset(explained[j], frames, fits[j].misfit * others * BANDS);
    }
}
