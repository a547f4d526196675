/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The Kalman filter alone, on made-up outputs at random rates, blocks and gains. */
#include <math.h>
#include <string.h>

#include "fir/leak_kalman.h"
#include "numbers.h"
#include "scene.h"

enum { SECONDS = 12, LONGEST_BLOCK = 1024 };

typedef enum { NOTHING, CALM, SILENT, NOT_CANCELLED, SWAP, RESTART } Event;

static int random_rate(void)
{
    static const int rates[] = {8000, 11025, 12000, 16000};
    return rates[g_rand_int_range(random_numbers, 0, G_N_ELEMENTS(rates))];
}

static int frames_at(int rate)
{
    return SECONDS * rate / (2 * LONGEST_BLOCK) * 2 * LONGEST_BLOCK;
}

/* The event comes halfway. On the way, each output has a gain of its own, which the fit knows. */
static Audio *cancelled(const Audio *input, Event event)
{
    int count = input->channels;
    int block = LONGEST_BLOCK >> g_rand_int_range(random_numbers, 0, 7);
    Audio *output = audio_new(input->rate, count, input->frames);
    g_autoptr(Audio) piece = audio_new(input->rate, count, block);
    g_autoptr(Audio) activity = audio_new(input->rate, count, block);
    BssLeakKalman *kalman = bss_leak_kalman_new(&arena, input->rate, count, block);
    BssFilterFit fit = {0};
    for (int o = 0; o < count; o++)
        fit.gains[o] = ldexpf(1, g_rand_int_range(random_numbers, -5, 6));
    for (int at = 0; at < input->frames; at += block) {
        Event now = at >= input->frames / 2 ? event : NOTHING;
        int mic[] = {now == SWAP, now != SWAP, 2, 3};
        fit.restless = now != CALM;
        if (now == RESTART && at == input->frames / 2)
            bss_leak_kalman_restart(kalman);
        for (int o = 0; o < count; o++)
            for (int t = 0; t < block; t++)
                piece->planes[o][t] = input->planes[o][at + t] / fit.gains[mic[o]];
        for (int o = 0; o < count; o++)
            activity->planes[o][block - 1] = now == SILENT ? 0 : 1;
        bss_leak_kalman_note_activity(kalman, activity->planes);
        bss_leak_kalman_run(kalman, piece->planes, mic, &fit, now != NOT_CANCELLED);
        for (int o = 0; o < count; o++)
            for (int t = 0; t < block; t++)
                output->planes[o][at + t] = piece->planes[o][t] * fit.gains[mic[o]];
    }
    return output;
}

/* Each output holds an echo of the next one's source, at a gain that swings as a head does. */
static Audio *leaking(const Audio *sources)
{
    Audio *outputs = audio_part(sources, sources->channels, 0, sources->frames);
    for (int o = 0; o < sources->channels; o++) {
        int delay = g_rand_int_range(random_numbers, 0, sources->rate / 20);
        for (int t = delay; t < sources->frames; t++)
            outputs->planes[o][t] += 0.2F * sinf((float)t / (float)(2 * sources->rate) + (float)o) *
                                     sources->planes[(o + 1) % sources->channels][t - delay];
    }
    return outputs;
}

static void test_swinging_leak_is_followed(void)
{
    double sum = 0;
    int outputs = 0;
    for (int trial = 0; trial < 6; trial++) {
        int rate = random_rate();
        int frames = frames_at(rate);
        g_autoptr(Audio) sources =
            audio_bursts(random_numbers, rate, 2 + trial % 3, frames, rate / 4);
        g_autoptr(Audio) before = leaking(sources);
        g_autoptr(Audio) after = cancelled(before, NOTHING);
        for (int o = 0; o < sources->channels; o++, outputs++) {
            double gain = ratio_db(energy(before->planes[o], sources->planes[o], frames),
                                   energy(after->planes[o], sources->planes[o], frames));
            assert_at_least(gain, 0);
            sum += gain;
        }
    }
    assert_at_least(sum / outputs, 2);
}

static void test_voice_is_not_taken_for_a_leak_of_its_bleed(void)
{
    for (int trial = 0; trial < 8; trial++) {
        int rate = random_rate();
        int frames = frames_at(rate);
        g_autoptr(Audio) voice = audio_bursts(random_numbers, rate, 1, frames, rate / 4);
        g_autoptr(Audio) before = audio_part(voice, 2, 0, frames);
        int delay = trial * rate / 400;
        /* Behind a wireless link, the voice comes after its bleed. */
        memset(before->planes[0], 0, frames * sizeof(float));
        add_echo(before, 0, voice, 0, 1, trial % 2 ? delay : 0, 0);
        add_echo(before, 1, voice, 0, 0.4F, trial % 2 ? 0 : delay, 0);
        g_autoptr(Audio) after = cancelled(before, NOTHING);
        assert_at_least(ratio_db(energy(after->planes[0], NULL, frames),
                                 energy(before->planes[0], NULL, frames)),
                        -0.5);
    }
}

static void test_shared_harmonic_stays(void)
{
    for (int trial = 0; trial < 4; trial++) {
        int rate = random_rate();
        int frames = frames_at(rate);
        double step = 2 * M_PI * g_rand_double_range(random_numbers, 200, 500) / rate;
        g_autoptr(Audio) before = audio_new(rate, 2, frames);
        for (int t = 0; t < frames; t++)
            for (int o = 0; o < 2; o++)
                before->planes[o][t] = (float)sin(step * t + o * trial);
        g_autoptr(Audio) after = cancelled(before, NOTHING);
        assert_at_least(ratio_db(energy(after->planes[0], NULL, frames),
                                 energy(before->planes[0], NULL, frames)),
                        -2.5);
    }
}

static void test_it_lets_go(void)
{
    for (Event event = CALM; event <= NOT_CANCELLED; event++) {
        int rate = random_rate();
        int frames = frames_at(rate);
        int first = frames / 2 + rate / 5;
        g_autoptr(Audio) sources = audio_bursts(random_numbers, rate, 2, frames, rate / 4);
        g_autoptr(Audio) before = leaking(sources);
        g_autoptr(Audio) after = cancelled(before, event);
        g_assert_cmpfloat(audio_difference(after, before), >, 0);
        g_autoptr(Audio) got = audio_part(after, 2, first, frames - first);
        g_autoptr(Audio) given = audio_part(before, 2, first, frames - first);
        g_assert_cmpfloat(audio_difference(got, given), <=, event == SILENT ? 1e-4 : 0);
    }
}

/* The leak ends halfway, so what is still taken out is the old filters' doing. */
static void test_other_outputs_start_afresh(void)
{
    enum { RATE = 16000 };
    int frames = frames_at(RATE);
    int first = frames / 2 + RATE / 5;
    double harm[RESTART + 1];
    g_autoptr(Audio) sources = audio_noise(random_numbers, RATE, 2, frames);
    g_autoptr(Audio) before = audio_part(sources, 2, 0, frames);
    for (int t = 0; t < frames / 2; t++)
        before->planes[0][t] = 0.5F * sources->planes[1][t] + 0.1F * sources->planes[0][t];
    for (Event event = NOTHING; event <= RESTART; event++) {
        g_autoptr(Audio) after = cancelled(before, event);
        harm[event] = energy(after->planes[0] + first, before->planes[0] + first, RATE / 4);
    }
    assert_at_least(ratio_db(harm[NOTHING], harm[SWAP]), 6);
    assert_at_least(ratio_db(harm[NOTHING], harm[RESTART]), 6);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/swinging-leak", test_swinging_leak_is_followed);
    g_test_add_func("/voice-stays", test_voice_is_not_taken_for_a_leak_of_its_bleed);
    g_test_add_func("/shared-harmonic", test_shared_harmonic_stays);
    g_test_add_func("/lets-go", test_it_lets_go);
    g_test_add_func("/afresh", test_other_outputs_start_afresh);
    return run_with_numbers();
}
