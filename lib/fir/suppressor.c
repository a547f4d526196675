/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Short frames in, the estimated error out, and that is taken from the filters' own output. The
 * analysis window is long and leans to the present, so that only the short synthesis costs delay
 * (Mauler and Martin 2007). */
#include "suppressor.h"

#include "bssdemix.h"
#include "dsp/elementwise.h"
#include "dsp/fft.h"
#include "dsp/samples.h"
#include "dsp/sizes.h"
#include "gains.h"
#include "ring.h"

/* In seconds. A frame must be long enough to show a voice's harmonics. */
static const double LONGEST_HOP = 0.016, LONGEST_FRAME = 0.04;
/* Time constants: the first is all that the start of a word waits for. */
static const double QUICK = 0.008, SLOW = 0.02, TAIL = 0.1, LEARN = 0.1;
static const double VOICED_HZ = 4000, HEARING_HZ = 20000;
/* Assumed just after a gap. More costs talkers who speak at once, and less those who take turns. */
static const float LOST_SPILL = 0.12F;

typedef struct {
    int hop, size, synthesis;
} Framing;

typedef struct {
    float *kept, *removed; /* the last frame of y and of x - y */
    float *error;          /* overlapped and added */
} Channel;

struct BssSuppressor {
    const BssGainKernels *kernels;
    const BssSampleKernels *sums;
    BssConvolverShape shape;
    Framing framing;
    BssGainRates rates;
    double depth_db;
    BssFft *fft;
    BssRing inputs;
    float *analysis, *synthesis, *samples;
    BssGainState states[BSS_MAX_FIR_CHANNELS];
    Channel channels[BSS_MAX_FIR_CHANNELS];
};

static Framing framing(int rate, int block)
{
    int longest = bss_power_of_two(M_SQRT2 * LONGEST_HOP * rate);
    if (block >= 4 * longest)
        return (Framing){longest, 4 * longest, 4 * longest};
    int hop = bss_min(block, longest);
    return (Framing){hop, bss_clamp(bss_power_of_two(LONGEST_FRAME * rate), 2 * hop, 16 * hop),
                     2 * hop};
}

int bss_suppressor_lag(int rate, int block)
{
    Framing f = framing(rate, block);
    return f.synthesis - f.hop;
}

static void make_windows(BssSuppressor *s)
{
    Framing f = s->framing;
    int half = f.synthesis / 2;
    int peak = f.size - half;
    for (int t = 0; t < f.size; t++) {
        float from_peak = (float)(t - peak) + 0.5F;
        s->analysis[t] =
            sqrtf(bss_fall(t < peak ? -from_peak / (float)peak : from_peak / (float)half)) /
            (float)f.size;
        if (t >= peak - half)
            s->synthesis[t - peak + half] = bss_fall(fabsf(from_peak) / (float)half) *
                                            (float)f.hop / (float)half / s->analysis[t] /
                                            (float)f.size;
    }
}

static float share(double seconds, double hop_seconds)
{
    return (float)(1 - exp(-hop_seconds / seconds));
}

BssSuppressor *bss_suppressor_new(BssArena *arena, int rate, const BssConvolverShape *shape)
{
    BssSuppressor *s = BSS_NEW(arena, BssSuppressor, 1);
    if (!s)
        return NULL;
    Framing f = framing(rate, shape->block);
    double hop = (double)f.hop / rate;
    int octets = bss_divide_up((int)(f.size * fmin(0.5, HEARING_HZ / rate)), BSS_OCTET_BINS);
    *s = (BssSuppressor){
        .kernels = BSS_BEST(bss_gain_kernels),
        .sums = BSS_BEST(bss_sample_kernels),
        .shape = *shape,
        .framing = f,
        .rates = {octets, (float)(VOICED_HZ * f.size / rate / BSS_LANES), share(QUICK, hop),
                  share(SLOW, hop), share(TAIL, hop), share(LEARN, hop), 1, 0},
        .fft = bss_fft_new(arena, f.size),
        .inputs = bss_ring_new(arena, shape->inputs, shape->lead + shape->block),
        .analysis = BSS_NEW(arena, float, f.size),
        .synthesis = BSS_NEW(arena, float, f.synthesis),
        .samples = BSS_NEW(arena, float, f.size),
    };
    size_t floats = bss_spectrum_floats(bss_max(f.size, 2 * BSS_OCTET_BINS));
    for (int o = 0; o < shape->outputs; o++) {
        s->channels[o] = (Channel){BSS_NEW(arena, float, f.size), BSS_NEW(arena, float, f.size),
                                   BSS_NEW(arena, float, f.synthesis)};
        s->states[o] = (BssGainState){.octets = BSS_NEW(arena, BssOctet, octets),
                                      .y = BSS_NEW(arena, float, floats),
                                      .r = BSS_NEW(arena, float, floats)};
    }
    if (arena->failed)
        return NULL;
    make_windows(s);
    return s;
}

void bss_suppressor_restart(BssSuppressor *s)
{
    s->inputs.end = 0;
    for (int o = 0; o < s->shape.outputs; o++) {
        bss_zero(s->channels[o].kept, s->framing.size);
        bss_zero(s->channels[o].removed, s->framing.size);
        bss_zero(s->channels[o].error, s->framing.synthesis);
    }
}

static void take_hop(BssSuppressor *s, int o, int mic, int64_t position, const float *output)
{
    Framing f = s->framing;
    Channel *channel = &s->channels[o];
    int older = f.size - f.hop;
    bss_copy(channel->kept, channel->kept + f.hop, older);
    bss_copy(channel->removed, channel->removed + f.hop, older);
    bss_copy(channel->kept + older, output, f.hop);
    bss_ring_get(&s->inputs, mic, position, channel->removed + older, f.hop);
    s->sums->add_scaled(channel->removed + older, output, -1, f.hop);
    if (s->depth_db > 0) {
        bss_pass_multiply(s->samples, channel->kept, s->analysis, f.size);
        bss_fft_forward(s->fft, s->samples, s->states[o].y);
        bss_pass_multiply(s->samples, channel->removed, s->analysis, f.size);
        bss_fft_forward(s->fft, s->samples, s->states[o].r);
    }
}

static void give_hop(BssSuppressor *s, int o, float *output)
{
    Framing f = s->framing;
    Channel *channel = &s->channels[o];
    float *error = s->samples + f.size - f.synthesis;
    if (s->depth_db > 0) {
        int judged = s->rates.octets * 2 * BSS_OCTET_BINS;
        bss_zero(s->states[o].y + judged, bss_max(f.size + 2 - judged, 0));
        bss_fft_inverse(s->fft, s->states[o].y, s->samples);
        bss_pass_scale(error, s->synthesis, f.synthesis);
        bss_pass_add(channel->error, error, f.synthesis);
    }
    bss_copy(output, channel->kept + f.size - f.synthesis, f.hop);
    s->sums->add_scaled(output, channel->error, -1, f.hop);
    bss_copy(channel->error, channel->error + f.hop, f.synthesis - f.hop);
    bss_zero(channel->error + f.synthesis - f.hop, f.hop);
}

void bss_suppressor_run(BssSuppressor *s, const float *const *inputs, float *const *outputs,
                        const BssFilters *filters, double depth_db, bool damaged)
{
    /* A learned plain matrix leaves only noise, which is not this stage's business. */
    depth_db = filters->length > 1 ? depth_db : 0;
    if (depth_db != s->depth_db)
        s->rates.floor = (float)pow(10, -depth_db / 20);
    s->depth_db = depth_db;
    s->rates.extra_spill = damaged ? LOST_SPILL : 0;
    int64_t position = s->inputs.end - s->shape.lead;
    for (int i = 0; i < s->shape.inputs; i++)
        bss_ring_put(&s->inputs, i, s->inputs.end, inputs[i], s->shape.block);
    s->inputs.end += s->shape.block;
    for (int at = 0; at < s->shape.block; at += s->framing.hop) {
        for (int o = 0; o < s->shape.outputs; o++)
            take_hop(s, o, filters->mic[o], position + at, outputs[o] + at);
        if (depth_db > 0)
            s->kernels->estimate_errors(s->states, s->shape.outputs, &s->rates);
        for (int o = 0; o < s->shape.outputs; o++)
            give_hop(s, o, outputs[o] + at);
    }
}
