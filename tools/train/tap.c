/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lets tap.py run the product's own filters and features. Samples are [channel][frame], `mics`
 * is [frame / MIC_FRAMES][output], and `boosts_db` [frame / MIC_FRAMES][input]. */
#include "bssdemix.h"
#include "dsp/elementwise.h"
#include "dsp/sizes.h"
#include "postfilter/framing.h"
#include "postfilter/postfilter.h"
#include "stream/demixer.h"

enum { MIC_FRAMES = 256 };
/* With any suppression the core follows heads, and with this little the network does nothing. */
static const double FAINTEST_DB = 1e-6;

typedef struct {
    int rate, inputs, outputs, frames;
    int block, lead; /* of the post-filter */
    float *x, *y;
    int *mics;
    float *boosts_db;
} Take;

bool tap_separate(const Take *take, double latency_ms, double learn_ahead_ms);
bool tap_observe(const Take *take, BssGain gain, BssFeatures *features, float *changed);
BssFraming tap_framing(int rate, int block);
bool tap_bands(int rate, int size, float *weights);

static void note_inputs(const Take *take, BssDemixer *demixer, ptrdiff_t row)
{
    const BssSeparator *separator = bss_demixer_pipeline(demixer)->separator;
    for (int o = 0; o < take->outputs; o++)
        take->mics[row * take->outputs + o] = separator->wiring.input[o];
    for (int k = 0; k < separator->settings.channels; k++)
        take->boosts_db[row * take->inputs + separator->wiring.picks[k]] =
            separator->core->boosts_db[k];
}

/* Fills `y`, `mics` and `boosts_db` with what the post-filter would be given for `x`. */
bool tap_separate(const Take *take, double latency_ms, double learn_ahead_ms)
{
    BssSettings settings = bss_settings_default(take->rate, take->inputs);
    settings.sources = take->outputs;
    settings.latency_ms = latency_ms;
    settings.learn_ahead_ms = learn_ahead_ms;
    settings.threads = 1;
    settings.controls.suppression_db = FAINTEST_DB;
    BssDemixer *demixer = bss_demixer_new(&settings, NULL);
    for (size_t written = 0, read = 0; demixer && read < (size_t)take->frames;) {
        const float *from[BSS_MAX_FIR_CHANNELS];
        float *to[BSS_MAX_FIR_CHANNELS];
        for (ptrdiff_t c = 0; c < take->inputs; c++) {
            from[c] = take->x + c * take->frames + written;
            to[c] = take->y + c % take->outputs * take->frames + read;
        }
        size_t got = bss_demixer_read(demixer, to, MIC_FRAMES - read % MIC_FRAMES);
        note_inputs(take, demixer, (ptrdiff_t)(read / MIC_FRAMES));
        read += got;
        if (!got && written == (size_t)take->frames)
            bss_demixer_drain(demixer);
        else if (!got)
            written += bss_demixer_write(demixer, from, take->frames - written);
    }
    bss_demixer_free(demixer);
    return demixer;
}

typedef struct {
    BssGain gain;
    BssFeatures *next;
} Observer;

static void note(void *context, int output, const BssFeatures *features, BssDecision *decision)
{
    Observer *observer = context;
    (void)output;
    *observer->next++ = *features;
    *decision = (BssDecision){0};
    for (int b = 0; b < BSS_BANDS; b++)
        decision->gains[BSS_GAIN_KEEP].at[b] = decision->gains[observer->gain].at[b] = 1;
}

/* Runs the post-filter on whole blocks with one gain wide open. `y` must trail `x` by the lead.
 * Fills `features`, [step][output], and `changed`, which starts as a copy of `y`. */
bool tap_observe(const Take *take, BssGain gain, BssFeatures *features, float *changed)
{
    BssArena arena = {0};
    Observer observer = {gain, features};
    BssPostfilterSetup setup = {take->rate, take->inputs, take->outputs, take->block,
                                take->lead, note,         &observer};
    unsigned long mode = bss_float_mode_enter();
    bss_passes_prepare();
    BssPostfilter *postfilter = bss_postfilter_new(&arena, &setup);
    float **activity = bss_arena_planes(&arena, take->outputs, take->block);
    bool done = !arena.failed;
    for (int at = 0; done && at < take->frames; at += take->block) {
        const float *x[BSS_MAX_FIR_CHANNELS];
        float *y[BSS_MAX_FIR_CHANNELS];
        for (ptrdiff_t c = 0; c < take->inputs; c++) {
            x[c] = take->x + c * take->frames + at;
            y[c] = changed + c % take->outputs * take->frames + at;
        }
        ptrdiff_t row = bss_max(at - take->lead, 0) / MIC_FRAMES;
        bss_postfilter_boost(postfilter, take->boosts_db + row * take->inputs);
        bss_postfilter_run(postfilter, x, y, activity, take->mics + row * take->outputs, INFINITY);
    }
    bss_float_mode_leave(mode);
    bss_arena_clear(&arena);
    return done;
}

BssFraming tap_framing(int rate, int block)
{
    return bss_framing(rate, block);
}

/* Fills `weights`, [band][bin], whose rows have room for whole groups of bins. */
bool tap_bands(int rate, int size, float *weights)
{
    BssArena arena = {0};
    BssBands bands = bss_bands_new(&arena, rate, size);
    bool done = !arena.failed;
    const BssVec *weight = bands.by_band;
    for (ptrdiff_t b = 0; b < BSS_BANDS && done; b++)
        for (int g = 0; g < bands.of_band[b].count; g++)
            vec_store(weights + (b * bss_groups(size) + bands.of_band[b].first + g) * BSS_LANES,
                      *weight++);
    bss_arena_clear(&arena);
    return done;
}
