/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The small stages of a stream, each alone. */
#include <math.h>

#include "dsp/linear.h"
#include "fir/steady.h"
#include "numbers.h"
#include "scene.h"
#include "stream/gaps.h"
#include "stream/limiter.h"

enum { RATE = 16000 };

static void test_gap_in_a_tone_is_filled(void)
{
    enum { START = 2000, LOST = 160, ALL = 2400 };
    float tone[ALL];
    float got[ALL];
    for (int t = 0; t < ALL; t++)
        tone[t] = sinf((float)t / 9);
    BssTracks tracks = {.ring = bss_ring_new(&arena, 1, ALL), .channels = 1};
    BssGaps gaps = bss_gaps_new(&arena, RATE, ALL);
    bss_ring_put(&tracks.ring, 0, 0, tone, START);
    tracks.ring.end = START;
    bss_gaps_open(&gaps, &tracks, LOST);
    tracks.ring.end += LOST;
    g_assert_cmpint(bss_gaps_fill(&gaps, &tracks, false), ==, START);
    bss_ring_put(&tracks.ring, 0, START + LOST, tone + START + LOST, ALL - START - LOST);
    tracks.ring.end = ALL;
    g_assert_cmpint(bss_gaps_fill(&gaps, &tracks, false), ==, ALL);
    g_assert_true(bss_gaps_within(&gaps, START, LOST) && !bss_gaps_within(&gaps, 0, START));
    bss_tracks_get(&tracks, 0, &(float *){got}, ALL);
    assert_at_least(ratio_db(energy(tone + START, NULL, LOST), energy(tone, got, ALL)), 20);
}

static void test_limiter_follows_the_loudest_input(void)
{
    BssLimiter limiter = bss_limiter_new(&(BssSettings){.channels = 1, .sources = 1});
    const float *input = (float[]){0.1F, 0, 0, -1, 0};
    float *output = (float[]){0.15F, -5, NAN, 1.5F, 5};
    bss_limiter_run(&limiter, &input, &output, 5);
    static const double wanted[] = {0.15, -0.199, 0, 1.5, 1.99};
    for (int t = 0; t < 5; t++)
        assert_near(output[t], wanted[t], 1e-6);
}

static void test_dc_goes_round_the_filters(void)
{
    enum { BLOCK = 64 };
    BssSteady steady = bss_steady_new(&arena, RATE, 1, BLOCK, 0);
    BssFilters filters = {1, 1, 2, 0, (float[]){1, 0}, (int[]){0}};
    float input[BLOCK];
    float output[BLOCK];
    for (int t = 0; t < BLOCK; t++)
        input[t] = t % 2 ? 0.4F : 0.2F;
    for (int block = 0; block < 10; block++) {
        memcpy(output, *bss_steady_remove(&steady, &(const float *){input}, 0), sizeof output);
        assert_near(output[7], 0.1, 1e-5);
        bss_steady_restore(&steady, &filters, filters.mic, &(float *){output});
        assert_near(output[7], 0.4, 1e-5);
    }
}

static void test_infrasound_goes_through_the_filters(void)
{
    enum { BLOCK = 64, FRAMES = 40 * RATE };
    BssSteady steady = bss_steady_new(&arena, RATE, 1, BLOCK, 0);
    double around = 0;
    double all = 0;
    for (int at = 0; at < FRAMES; at += BLOCK) {
        float input[BLOCK];
        for (int t = 0; t < BLOCK; t++)
            input[t] = sinf(2 * (float)M_PI * (float)((at + t) % RATE) / RATE); /* 1 Hz */
        const float *centred = *bss_steady_remove(&steady, &(const float *){input}, 0);
        around += at < FRAMES / 2 ? 0 : energy(input, centred, BLOCK);
        all += at < FRAMES / 2 ? 0 : energy(input, NULL, BLOCK);
    }
    assert_at_most(ratio_db(around, all), -30);
}

/* What the follower finds in the second half of one channel, against all that is in `wanted`. */
static double hum_error_db(const Audio *input, const Audio *wanted, const Audio *unit)
{
    g_autoptr(Audio) found = audio_new(input->rate, 1, input->frames);
    BssHum hum = bss_hum_new(&arena, input->rate);
    for (int at = 0, count; at < input->frames; at += count) {
        count = g_rand_int_range(random_numbers, 8, 5000);
        count = MIN(count, input->frames - at);
        bss_hum_follow(&hum, input->planes[0] + at, found->planes[0] + at, count);
    }
    int half = input->frames / 2;
    return ratio_db(energy(found->planes[0] + half, wanted->planes[0] + half, half),
                    energy(unit->planes[0] + half, NULL, half));
}

static void test_hum_is_followed_under_talk(void)
{
    static const int rates[] = {8000, 11025, 16000, 44100};
    for (int trial = 0; trial < 8; trial++) {
        int rate = rates[trial / 2];
        g_autoptr(Audio) input = audio_bursts(random_numbers, rate, 1, 24 * rate, rate / 4);
        g_autoptr(Audio) hum = audio_new(rate, 1, input->frames);
        assert_at_most(hum_error_db(input, hum, input), -100);
        double hertz = (trial % 2 ? 50 : 60) + g_rand_double_range(random_numbers, -0.1, 0.1);
        double size = sqrt(energy(input->planes[0], NULL, input->frames) / input->frames) / 4;
        for (int k = 1; k <= 7; k += 2) {
            double phase = g_rand_double_range(random_numbers, 0, 7);
            for (int t = 0; t < hum->frames; t++) {
                phase += 2 * G_PI * k * (hertz + 0.02 * sin(0.3 * t / rate)) / rate;
                hum->planes[0][t] += (float)(size * sin(phase) / k);
            }
        }
        add_echo(input, 0, hum, 0, 1, 0, 0);
        assert_at_most(hum_error_db(input, hum, hum), -20);
    }
}

static void test_hum_ends_with_a_mute_and_a_tone_is_none(void)
{
    g_autoptr(Audio) none = audio_new(RATE, 1, 10 * RATE);
    g_autoptr(Audio) muted = audio_noise(random_numbers, RATE, 1, none->frames);
    g_autoptr(Audio) note = audio_noise(random_numbers, RATE, 1, none->frames);
    g_autoptr(Audio) tone = audio_noise(random_numbers, RATE, 1, none->frames);
    for (int t = 0; t < none->frames; t++) {
        muted->planes[0][t] += t < 4.7 * RATE ? (float)sin(2 * G_PI * 100 * t / RATE) : 0;
        note->planes[0][t] += t > RATE ? (float)(30 * sin(2 * G_PI * 120 * t / RATE)) : 0;
        tone->planes[0][t] +=
            (float)(sin(2 * G_PI * 400 * t / RATE) + sin(2 * G_PI * 108 * t / RATE));
    }
    assert_at_most(hum_error_db(muted, none, muted), -100);
    assert_at_most(hum_error_db(note, none, note), -100);
    assert_at_most(hum_error_db(tone, none, tone), -100);
}

static void test_linear_solver(void)
{
    double rows[3][4] = {{0, 2, 1, 7}, {1, 0, 1, 4}, {2, 1, 0, 4}};
    g_assert_true(bss_linear_solve((double *)rows, 4, 3, 4));
    for (int k = 0; k < 3; k++)
        assert_near(rows[k][3], k + 1, 1e-12);
    g_assert_false(bss_linear_solve((double[]){1, 2, 3, 2, 4, 5}, 3, 2, 3));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gap-in-a-tone-is-filled", test_gap_in_a_tone_is_filled);
    g_test_add_func("/limiter-follows-the-loudest-input", test_limiter_follows_the_loudest_input);
    g_test_add_func("/dc-goes-round-the-filters", test_dc_goes_round_the_filters);
    g_test_add_func("/infrasound-goes-through", test_infrasound_goes_through_the_filters);
    g_test_add_func("/hum/under-talk", test_hum_is_followed_under_talk);
    g_test_add_func("/hum/mute-and-tones", test_hum_ends_with_a_mute_and_a_tone_is_none);
    g_test_add_func("/linear-solver", test_linear_solver);
    return run_with_numbers();
}
