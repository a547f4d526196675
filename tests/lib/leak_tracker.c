/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The leak tracker alone, on made-up outputs at random gains. */
#include <math.h>

#include "fir/leak_tracker.h"
#include "numbers.h"
#include "scene.h"

enum { RATE = 16000, BLOCK = 2048, LAG = BSS_LEAK_BLOCKS * BLOCK, FRAMES = 120 * BLOCK };

/* Lined up with `input`. On the way, each output has a gain of its own, which the fit knows. */
static Audio *tracked(const Audio *input, bool restless, bool cancel)
{
    int count = input->channels;
    Audio *output = audio_new(RATE, count, FRAMES);
    g_autoptr(Audio) block = audio_new(RATE, count, BLOCK);
    BssLeakTracker *tracker = bss_leak_tracker_new(&arena, RATE, count, BLOCK);
    BssFilterFit fit = {.restless = restless};
    for (int o = 0; o < count; o++)
        fit.gains[o] = ldexpf(1, g_rand_int_range(random_numbers, -5, 6));
    for (int at = 0; at < FRAMES + LAG; at += BLOCK) {
        int mic[] = {0, 1, 2, 3};
        for (int o = 0; o < count; o++)
            for (int t = 0; t < BLOCK; t++)
                block->planes[o][t] = at < FRAMES ? input->planes[o][at + t] / fit.gains[o] : 0;
        bss_leak_tracker_run(tracker, block->planes, mic, &fit, cancel);
        for (int o = 0; o < count && at >= LAG; o++)
            for (int t = 0; t < BLOCK; t++)
                output->planes[o][at - LAG + t] = block->planes[o][t] * fit.gains[o];
    }
    return output;
}

/* Each output holds the next one's source, at a gain that swings as a head does. */
static Audio *leaking(const Audio *sources)
{
    Audio *outputs = audio_part(sources, sources->channels, 0, FRAMES);
    for (int o = 0; o < sources->channels; o++)
        for (int t = 0; t < FRAMES; t++)
            outputs->planes[o][t] += 0.3F * sinf((float)t / (2 * RATE) + (float)o) *
                                     sources->planes[(o + 1) % sources->channels][t];
    return outputs;
}

static void test_swinging_leak_is_followed(void)
{
    double sum = 0;
    int outputs = 0;
    for (int count = 2; count <= 4; count++) {
        g_autoptr(Audio) sources = audio_bursts(random_numbers, RATE, count, FRAMES, RATE);
        g_autoptr(Audio) before = leaking(sources);
        g_autoptr(Audio) after = tracked(before, true, true);
        for (int o = 0; o < count; o++, outputs++) {
            double gain = ratio_db(energy(before->planes[o], sources->planes[o], FRAMES),
                                   energy(after->planes[o], sources->planes[o], FRAMES));
            assert_at_least(gain, 1);
            sum += gain;
        }
    }
    assert_at_least(sum / outputs, 3);
}

static void test_voice_is_not_taken_for_a_leak_of_its_bleed(void)
{
    for (int trial = 0; trial < 4; trial++) {
        g_autoptr(Audio) before = audio_noise(random_numbers, RATE, 2, FRAMES);
        for (int t = 0; t < FRAMES; t++)
            before->planes[1][t] = 0.3F * before->planes[0][t];
        g_autoptr(Audio) after = tracked(before, true, true);
        assert_at_least(ratio_db(energy(after->planes[0], NULL, FRAMES),
                                 energy(before->planes[0], NULL, FRAMES)),
                        -0.5);
    }
}

static void test_otherwise_it_only_delays(void)
{
    g_autoptr(Audio) sources = audio_bursts(random_numbers, RATE, 2, FRAMES, RATE / 2);
    g_autoptr(Audio) before = leaking(sources);
    for (int restless = 0; restless < 2; restless++) {
        g_autoptr(Audio) after = tracked(before, restless, !restless);
        g_assert_cmpfloat(audio_difference(before, after), ==, 0);
    }
}

static void test_microphones_change_with_the_sound(void)
{
    enum { CHANGE = 5 };
    BssLeakTracker *tracker = bss_leak_tracker_new(&arena, RATE, 1, BLOCK);
    g_autoptr(Audio) block = audio_new(RATE, 1, BLOCK);
    for (int n = 0; n < 3 * BSS_LEAK_BLOCKS; n++) {
        int mic = n >= CHANGE;
        block->planes[0][0] = (float)mic;
        bss_leak_tracker_run(tracker, block->planes, &mic, &(BssFilterFit){0}, true);
        g_assert_cmpfloat(block->planes[0][0], ==, n >= CHANGE + BSS_LEAK_BLOCKS);
        if (n >= BSS_LEAK_BLOCKS)
            g_assert_cmpint(mic, ==, n >= CHANGE + BSS_LEAK_BLOCKS);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/swinging-leak", test_swinging_leak_is_followed);
    g_test_add_func("/voice-stays", test_voice_is_not_taken_for_a_leak_of_its_bleed);
    g_test_add_func("/only-delays", test_otherwise_it_only_delays);
    g_test_add_func("/microphones", test_microphones_change_with_the_sound);
    return run_with_numbers();
}
