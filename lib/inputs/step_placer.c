/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sound to either side gives examples of the two tracks' levels: for each talker, and for the
 * noise floor. A frame in between is nearest to an example either as it is, or with the step taken
 * out. The step is placed where that changes over. */
#include "step_placer.h"

#include "band_meter.h"
#include "dsp/sizes.h"

/* In frames, of 16 ms. */
enum {
    HOP = BSS_BAND_FRAME / 2,
    /* Of examples, to either side. Fewer may lack a talker, and more take time. */
    EXAMPLES = 1000,
    /* The search goes so far beyond what the talkers show. One who is first heard after the step
     * seems to show the old gain, for as long as they speak. */
    EARLIER = 12 * BSS_BLOCK / HOP,
    LATER = 2 * BSS_BLOCK / HOP,
    /* The most that are searched, back from where a talker shows the step. More take time. */
    DOUBTFUL = 2000,
};

/* A voice's level varies more than its balance does. With none, noise passes for a talker. */
static const float LEVEL_WEIGHT = 0.4F;
/* Distances below this are chance. Less lets two frames that happen to be alike decide. */
static const float CHANCE_DB = 1;

/* In dB, for each band. */
typedef struct {
    BssVec balance, level[2];
} Frame;

typedef struct {
    const BssGainStep *step;
    Frame *frames;
    int first, end, count; /* those from `first` to before `end` are searched */
} Search;

static void measure(const Search *s, const BssBandMeter *meter, BssCoarse *coarse,
                    const BssPlace *places, double start)
{
    for (int n = 0; n < s->count; n++) {
        Frame *frame = &s->frames[n];
        for (int side = 0; side < 2; side++) {
            int channel = s->step->channels[side];
            double position = bss_clock_position(&places[channel].working,
                                                 start + (double)n * HOP * coarse->step);
            float samples[BSS_BAND_FRAME];
            bss_coarse_read(coarse, channel, rint(position / coarse->step) - HOP / 2.0, 1, samples,
                            BSS_BAND_FRAME);
            frame->level[side] = vec_log2(bss_band_powers(meter, samples)) * 3.0103F;
        }
        frame->balance = frame->level[0] - frame->level[1];
    }
}

/* The logarithm of the distance to the nearest example, if frame `n` is from `after` the step, and
 * the track on the `steady` side has kept its gain. */
static float misfit(const Search *s, int n, bool after, int steady)
{
    const Frame *frame = &s->frames[n];
    float least = INFINITY;
    for (int k = 0; k < s->count; k = k + 1 == s->first ? s->end : k + 1) {
        BssVec balance = frame->balance - s->frames[k].balance -
                         s->step->balance_db * (float)(after - (k >= s->end));
        BssVec level = (frame->level[steady] - s->frames[k].level[steady]) * LEVEL_WEIGHT;
        float distance = vec_sum(balance * balance + level * level);
        least = distance < least ? distance : least;
    }
    return logf(least / BSS_LANES + CHANCE_DB * CHANCE_DB);
}

/* Sets the first frame after the step, and returns the misfit of all that are searched. */
static float split(const Search *s, int steady, int *first_after)
{
    float all_before = 0;
    float saved = 0;
    float most = 0;
    *first_after = s->end;
    for (int n = s->end - 1; n >= s->first; n--) {
        float before = misfit(s, n, false, steady);
        all_before += before;
        saved += before - misfit(s, n, true, steady);
        *first_after = saved > most ? n : *first_after;
        most = fmaxf(most, saved);
    }
    return all_before - most;
}

static int frames_in(double length, double hop, int most)
{
    return (int)fmin(fmax(length / hop, 0), most);
}

/* About where both tracks have begun. */
static double start_of(const BssGainStep *step, const BssPlace *places)
{
    return -fmin(bss_clock_position(&places[step->channels[0]].working, 0),
                 bss_clock_position(&places[step->channels[1]].working, 0));
}

bool bss_steps_place(BssGainSteps *steps, BssCoarse *coarse, const BssPlace *places)
{
    if (!steps->count)
        return true;
    BssArena arena = {0};
    BssBandMeter meter = bss_band_meter_new(&arena);
    Frame *frames = BSS_NEW(&arena, Frame, 2 * EXAMPLES + DOUBTFUL);
    double hop = (double)HOP * coarse->step;
    for (int n = 0; n < steps->count && !arena.failed && !*coarse->stopped; n++) {
        BssGainStep *step = &steps->steps[n];
        double earliest = n ? step[-1].at : start_of(step, places);
        double latest = n + 1 < steps->count ? step[1].after : INFINITY;
        double from = fmax(step->after - EARLIER * hop, (earliest + step->after) / 2);
        double to = fmin(step->by + LATER * hop, (step->by + latest) / 2);
        int searched = frames_in(to - from, hop, DOUBTFUL);
        from = to - searched * hop;
        Search s = {step, frames, .first = frames_in(from - earliest, hop, EXAMPLES)};
        s.end = s.first + searched;
        s.count = s.end + frames_in(latest - to, hop, EXAMPLES);
        step->at = step->by;
        if (!s.first || s.count == s.end)
            continue;
        measure(&s, &meter, coarse, places, from - s.first * hop);
        int places_found[2];
        int steady = split(&s, 1, &places_found[1]) < split(&s, 0, &places_found[0]);
        step->at = from + (places_found[steady] - s.first) * hop;
    }
    bool done = !arena.failed;
    bss_arena_clear(&arena);
    return done;
}
