/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "framing.h"

#include "dsp/sizes.h"

/* A frame must be long enough to show a voice's harmonics, and a longer one smears its onsets. */
static const double FRAME_SECONDS = 0.032;
/* With a block this long, there is delay to spare for the whole of such a frame. */
static const double SYMMETRIC_SECONDS = 0.045;
/* Shorter steps follow words more closely, and cost more time. */
static const double LONGEST_STEP_SECONDS = 0.018;

/* The nearest size that is two or three times a power of two. */
static int fast_size(double wanted)
{
    int power = bss_power_of_two(wanted);
    return power / 2 * (int)lround(2 * wanted / power);
}

int bss_framing_longest_hop(int rate)
{
    int power = bss_power_of_two(LONGEST_STEP_SECONDS * rate);
    return power / 2 * (int)(2 * LONGEST_STEP_SECONDS * rate / power);
}

BssFraming bss_framing(int rate, int block)
{
    BssFraming f = {.hop = block};
    while (f.hop > bss_framing_longest_hop(rate))
        f.hop /= 2;
    f.hops = (int)(LONGEST_STEP_SECONDS * rate / f.hop);
    if (block >= SYMMETRIC_SECONDS * rate) {
        f.size = f.synthesis = fast_size(SYMMETRIC_SECONDS * rate);
    } else {
        f.synthesis = 2 * f.hop;
        f.size = bss_max(fast_size(FRAME_SECONDS * rate), f.synthesis);
    }
    return f;
}

void bss_framing_windows(const BssFraming *f, float *analysis, float *synthesis)
{
    int half = f->synthesis / 2;
    int peak = f->size - half;
    for (int t = 0; t < f->size; t++) {
        float from_peak = (float)(t - peak) + 0.5F;
        float window = sqrtf(bss_fall(fabsf(from_peak) / (float)(t < peak ? peak : half)));
        analysis[t] = window / (float)f->size;
        if (t >= peak - half)
            synthesis[t - peak + half] =
                bss_fall(fabsf(from_peak) / (float)half) / fmaxf(window, 1e-9F);
    }
    for (int first = 0; first < f->hop; first++) {
        float sum = 0;
        for (int t = first; t < f->synthesis; t += f->hop)
            sum += synthesis[t] * analysis[peak - half + t] * (float)f->size;
        for (int t = first; t < f->synthesis; t += f->hop)
            synthesis[t] /= sum;
    }
}
