/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Audio on its way to a learner and filters on their way back, with a learner that follows a
 * script: after chunk n, output 0 is to be input 0 times n + 2. */
#include "dsp/wait.h"
#include "fir/adaptive_filter.h"
#include "numbers.h"

enum { CHUNK = 256, BLOCK = 32, CAPACITY = 128 * CHUNK };

typedef struct {
    BssLearner learner;
    BssSettings settings;
    BssTracks input;
    atomic_bool cancelled;
    BssAdaptiveFilter *filter;

    bool halts; /* in each chunk, from `halted` until `resumed` */
    sem_t halted, resumed;
    bool diverges, was_abandoned;
    int chunks, breaks, forgettings;
} Rig;

/* Each sample of the input is its own position. */
static void learn(BssLearner *learner, const BssChunk *chunk, BssFilterSink *sink)
{
    Rig *rig = (Rig *)learner;
    if (rig->halts) {
        sem_post(&rig->halted);
        bss_semaphore_wait(&rig->resumed);
    }
    g_assert_cmpfloat(chunk->inputs[0][0], ==, chunk->position);
    rig->was_abandoned |= learner->abandoned;
    rig->breaks += !chunk->follows;
    float tap = rig->diverges ? NAN : (float)rig->chunks + 2;
    rig->chunks++;
    sink->post(sink, &(BssFilters){1, 1, 1, 0, &tap, NULL}, BSS_AT_ONCE, (BssFilterFit){0});
}

static void forget(BssLearner *learner)
{
    ((Rig *)learner)->forgettings++;
}

static Rig *rig_new(bool live, int ahead)
{
    static const BssLearnerOps ops = {.learn = learn, .forget = forget};
    Rig *rig = BSS_NEW(&arena, Rig, 1);
    rig->learner = (BssLearner){.ops = &ops, .chunk = CHUNK, .tail = 1};
    rig->settings =
        (BssSettings){.channels = 1, .sources = 1, .live = live, .controls.adapt = true};
    rig->input = (BssTracks){.ring = bss_ring_new(&arena, 1, CAPACITY), .channels = 1};
    sem_init(&rig->halted, 0, 0);
    sem_init(&rig->resumed, 0, 0);
    BssCoreSetup setup = {&rig->settings,  ahead,       &arena,
                          &rig->cancelled, &rig->input, .hastens = false};
    rig->filter = bss_adaptive_filter_new(&setup, &rig->learner,
                                          &(BssConvolverShape){1, 1, BLOCK, 0, 1, BLOCK, 0});
    return rig;
}

static bool hear(Rig *rig, int frames)
{
    BssRing *ring = &rig->input.ring;
    for (int t = 0; t < frames; t++, ring->end++)
        bss_ring_put(ring, 0, ring->end, &(float){(float)ring->end}, 1);
    return bss_adaptive_filter_hear(rig->filter, frames);
}

/* Runs one block, and returns the gain in use. */
static float run(Rig *rig)
{
    float samples[BLOCK] = {0};
    float *plane = samples;
    return bss_adaptive_filter_run(rig->filter, (const float *const *)&plane, &plane)->taps[0];
}

/* The learn-ahead is far longer than the audio that the learner's thread has room for. */
static void test_filters_start_at_their_frame(void)
{
    enum { AHEAD = 50 };
    Rig *rig = rig_new(false, AHEAD * CHUNK);
    g_assert_true(hear(rig, AHEAD * CHUNK));
    for (int position = 0; position < 300 * CHUNK; position += BLOCK) {
        g_assert_true(hear(rig, BLOCK));
        int learned = AHEAD + (position + CHUNK / 2) / CHUNK - 1;
        g_assert_cmpfloat(run(rig), ==, learned + 1);
    }
    bss_adaptive_filter_restart(rig->filter);
    g_assert_cmpint(rig->chunks, ==, AHEAD + 300);
    g_assert_cmpint(rig->breaks, ==, 1);
}

static void test_live_flush_publishes_nothing(void)
{
    Rig *rig = rig_new(true, 0);
    rig->halts = true;
    hear(rig, 2 * CHUNK);
    bss_semaphore_wait(&rig->halted);
    rig->cancelled = true;
    bss_adaptive_filter_restart(rig->filter);
    rig->cancelled = false;
    sem_post(&rig->resumed);
    bss_semaphore_wait(&rig->halted);
    g_assert_true(rig->was_abandoned);
    for (int block = 0; block < 4 * CHUNK / BLOCK; block++)
        g_assert_cmpfloat(run(rig), ==, 1);
    sem_post(&rig->resumed);
}

static void test_stuck_learner_misses_audio_and_holds_nothing_up(void)
{
    Rig *rig = rig_new(true, 0);
    rig->halts = true;
    int heard = 0;
    while (heard < CAPACITY && hear(rig, BLOCK)) {
        g_assert_cmpfloat(run(rig), ==, 1);
        heard += BLOCK;
    }
    g_assert_cmpint(heard, >, 32 * CHUNK);
    g_assert_cmpint(heard, <, CAPACITY);
    for (int chunk = 0; chunk < CAPACITY / CHUNK; chunk++)
        sem_post(&rig->resumed);
}

static void test_reset_voids_what_is_queued(void)
{
    Rig *rig = rig_new(false, 0);
    hear(rig, CHUNK);
    bss_adaptive_filter_forget(rig->filter);
    hear(rig, CHUNK);
    for (int position = 0; position < 3 * CHUNK; position += BLOCK)
        g_assert_cmpfloat(run(rig), ==, position < 2 * CHUNK + CHUNK / 2 ? 1 : 3);
    g_assert_cmpint(rig->forgettings, ==, 1);
}

static void test_diverged_filters_are_not_used(void)
{
    Rig *rig = rig_new(false, 0);
    rig->diverges = true;
    hear(rig, 2 * CHUNK);
    for (int position = 0; position < 3 * CHUNK; position += BLOCK)
        g_assert_cmpfloat(run(rig), ==, 1);
    g_assert_cmpint(rig->forgettings, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/filters-start-at-their-frame", test_filters_start_at_their_frame);
    g_test_add_func("/live-flush-publishes-nothing", test_live_flush_publishes_nothing);
    g_test_add_func("/stuck-learner-misses-audio-and-holds-nothing-up",
                    test_stuck_learner_misses_audio_and_holds_nothing_up);
    g_test_add_func("/reset-voids-what-is-queued", test_reset_voids_what_is_queued);
    g_test_add_func("/diverged-filters-are-not-used", test_diverged_filters_are_not_used);
    return run_with_numbers();
}
