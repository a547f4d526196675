/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Clocks, the resampler, and what pass one finds of offsets, drifts and slips. */
#include <math.h>

#include "inputs/retimer.h"
#include "inputs/step_placer.h"
#include "numbers.h"
#include "take.h"
#include "talk.h"

enum { RATE = 8000 };

static int rounds(int usual)
{
    return g_test_thorough() ? 30 * usual : usual;
}

static void assert_found(const Take *take, int c, const Recorder *recorders, double ppm)
{
    const Recorder *first = recorders;
    const Recorder *own = &recorders[c];
    double drift = (own->ppm - first->ppm) / (1 + first->ppm * 1e-6);
    double offset = (own->start - first->start) * (1 + first->ppm * 1e-6);
    g_assert_cmpint(take->findings->input[c].reference, ==, 0);
    assert_at_most(fabs(take->findings->input[c].offset_seconds - offset), 1e-3);
    assert_at_most(fabs(take->findings->input[c].drift_ppm - drift), ppm);
    g_assert_cmpint(take->findings->input[c].slips, ==, own->slip_ms != 0);
    for (int at_end = 0; at_end < 2; at_end++)
        g_assert_cmpint(bss_recording_unshared(take->recording, c, at_end), ==, 0);
}

static void assert_in_step(const Take *take)
{
    for (int c = 0; c < take->setup.settings.channels; c++) {
        g_assert_cmpfloat(take->findings->input[c].offset_seconds, ==, 0);
        g_assert_cmpfloat(take->findings->input[c].drift_ppm, ==, 0);
        g_assert_cmpint(take->findings->input[c].slips, ==, 0);
        g_assert_false(take->findings->input[c].unrelated);
    }
}

static void fetch_tone(void *context, int channel, int64_t position, float *samples, int count)
{
    (void)channel;
    for (int t = 0; t < count; t++)
        samples[t] = (float)sin(*(double *)context * (double)(position + t));
}

static void test_tones_are_resampled_exactly(void)
{
    enum { COUNT = 9000 };
    BssRetimer retimer = bss_retimer_new(&arena, RATE);
    const BssResamplerKernels *best = retimer.resampler.kernels;
    float *samples = BSS_NEW(&arena, float, COUNT);
    for (int round = 0; round < rounds(20); round++) {
        retimer.resampler.kernels = round % 2 ? best : &bss_resampler_kernels_portable;
        double angle = between(0, 0.9 * M_PI);
        BssSpan span = {between(-1e9, 1e9), between(-1e9, 1e9), 1 + between(-6e-4, 6e-4)};
        int64_t time = (int64_t)between(0, 1e9);
        bss_retime(&retimer, (BssSignals){fetch_tone, &angle}, 0, &(BssClock){&span, 1}, time,
                   samples, COUNT);
        for (int t = 0; t < COUNT; t++)
            g_assert_cmpfloat_with_epsilon(
                samples[t], sin(angle * bss_span_position(&span, (double)(time + t))), 2e-4);
    }
}

static BssClock random_clock(void)
{
    BssClock clock = {BSS_NEW(&arena, BssSpan, 9), g_rand_int_range(random_numbers, 1, 10)};
    for (int n = 0; n < clock.count; n++) {
        double time = 1e5 * (n + between(0, 0.5));
        double slip = g_rand_boolean(random_numbers) ? between(-999, 999) : 0;
        clock.spans[n] = (BssSpan){
            time, n ? bss_span_position(&clock.spans[n - 1], time) + slip : between(-1e5, 1e5),
            1 + between(-3e-4, 3e-4)};
    }
    return clock;
}

static void test_clocks_chain_and_invert(void)
{
    for (int round = 0; round < rounds(100); round++) {
        BssClock a = random_clock();
        BssClock b = random_clock();
        BssClock back = bss_clock_inverse(&arena, &a);
        BssClock both = bss_clock_chain(&arena, &a, &b, 0);
        BssClock home = bss_clock_chain(&arena, &a, &back, 5000);
        for (int n = 0; n < 50; n++) {
            double time = between(-2e5, 12e5);
            double position = bss_clock_position(&a, time);
            g_assert_cmpfloat_with_epsilon(bss_clock_position(&both, time),
                                           bss_clock_position(&b, position), 1e-6);
            g_assert_cmpfloat_with_epsilon(bss_clock_position(&home, time), time, 1e-6);
        }
    }
}

static void test_any_offset_and_drift(void)
{
    static const int rates[] = {8000, 11025, 16000, 44100};
    for (int round = 0; round < rounds(8); round++) {
        int channels = 2 + round % 3;
        g_autoptr(Audio) sources = voices(rates[round % 8 == 3 ? 3 : round % 3], channels, 70);
        g_autoptr(Audio) mics = in_a_room(sources, round % 2 ? 1 : channels);
        Recorder recorders[4];
        for (int c = 0; c < channels; c++)
            recorders[c] = (Recorder){between(0, 15), between(55, 70), .ppm = between(-300, 300)};
        g_autoptr(Take) take = take_of(mics, recorders);
        g_assert_true(take_survey(take, NULL));
        for (int c = 1; c < channels; c++)
            assert_found(take, c, recorders, 0.5);
    }
}

static void test_twenty_seconds_in_common(void)
{
    g_autoptr(Audio) sources = voices(RATE, 2, 600);
    g_autoptr(Audio) mics = in_a_room(sources, 1);
    for (int round = 0; round < rounds(2); round++) {
        double start = between(100, 500);
        Recorder recorders[2] = {{.end = start + 20}, {.end = start + 20}};
        recorders[round % 2] = (Recorder){start, .ppm = 0};
        recorders[1].ppm = between(-300, 300);
        g_autoptr(Take) take = take_of(mics, recorders);
        g_assert_true(take_survey(take, NULL));
        /* A drift that adds up to under 0.03 ms counts as none. */
        assert_found(take, 1, recorders, 1.6);
    }
}

static void test_slips(void)
{
    for (int round = 0; round < rounds(8); round++) {
        g_autoptr(Audio) sources = voices(RATE, 2, 80);
        g_autoptr(Audio) mics = in_a_room(sources, 1);
        Recorder own = {between(0, 10), .ppm = round % 4 < 2 ? 0 : between(-300, 300),
                        .slip_at = between(25, 60),
                        .slip_ms = pow(10, between(0.2, 3.3)) * (round % 2 ? 1 : -1)};
        Recorder recorders[2] = {{0}, own};
        g_autoptr(Take) take = take_of(mics, recorders);
        g_assert_true(take_survey(take, NULL));
        assert_found(take, 1, recorders, 0.5);
        int64_t time = 0;
        assert_at_most(fabs(1000 * bss_recording_slip(take->recording, 1, 0, &time) - own.slip_ms),
                       0.2 + 3e-4 * fabs(own.slip_ms));
        assert_at_most(fabs((double)time / RATE - own.slip_at), 2 + fabs(own.slip_ms) / 1000);
        g_assert_cmpfloat(bss_recording_slip(take->recording, 1, 1, &time), ==, 0);
    }
}

/* In this draw the tracker starts just before the slip, and its trial takes that for a drift. */
static void test_a_small_slip_is_no_drift(void)
{
    g_rand_set_seed(random_numbers, 4032);
    g_autoptr(Audio) sources = voices(RATE, 2, 80);
    g_autoptr(Audio) mics = in_a_room(sources, 1);
    Recorder recorders[2] = {{0}, {.start = between(0, 10)}};
    recorders[1].slip_at = between(25, 60);
    recorders[1].slip_ms = -12;
    g_autoptr(Take) take = take_of(mics, recorders);
    g_assert_true(take_survey(take, NULL));
    assert_found(take, 1, recorders, 0.5);
}

/* Some of these seem a block shorter than they are. */
static void test_long_slips_near_an_end(void)
{
    g_autoptr(Audio) sources = voices(RATE, 2, 40);
    g_autoptr(Audio) mics = in_a_room(sources, 1);
    for (int round = 0; round < rounds(6); round++) {
        Recorder recorders[2] = {{0}, {.end = 39}};
        Recorder *own = &recorders[round % 2];
        own->slip_at = round % 4 < 2 ? between(7, 10) : between(28, 31);
        own->slip_ms = between(700, 1000) * (round % 3 ? 1 : -1);
        g_autoptr(Take) take = take_of(mics, recorders);
        g_assert_true(take_survey(take, NULL));
        int64_t time = 0;
        g_assert_cmpint(take->findings->input[1].slips, ==, 1);
        assert_at_most(fabs(take->findings->input[1].offset_seconds), 1e-3);
        assert_at_most(fabs(1000 * fabs(bss_recording_slip(take->recording, 1, 0, &time)) -
                            fabs(own->slip_ms)),
                       0.3);
        assert_at_most(fabs((double)time / RATE - own->slip_at), 2);
    }
}

static void test_long_slips_six_seconds_from_the_end(void)
{
    for (int round = 0; round < 40; round++) {
        g_autoptr(Audio) sources = voices(RATE, 2, 40);
        g_autoptr(Audio) mics = in_a_room(sources, 1);
        Recorder recorders[2] = {{0}, {.end = 39, .slip_at = 31.5, .slip_ms = between(1400, 1600)}};
        g_autoptr(Take) take = take_of(mics, recorders);
        g_assert_true(take_survey(take, NULL));
        assert_found(take, 1, recorders, 0.5);
    }
}

/* One talker has the floor from the start, and the other from just after the slip. */
static void test_a_slip_before_a_new_talker(void)
{
    enum { CHANGE = 24 * RATE, BACK = 36 * RATE };
    for (int round = 0; round < rounds(3); round++) {
        g_autoptr(Audio) speech = voices(RATE, 1, 60);
        g_autoptr(Audio) sources = voices(RATE, 2, 60);
        for (int t = 0; t < BACK; t++)
            for (int k = 0; k < 2; k++)
                sources->planes[k][t] = k == (t >= CHANGE) ? speech->planes[0][t] : 0;
        g_autoptr(Audio) mics = in_a_room(sources, 1);
        Recorder recorders[2] = {{0}, {.slip_at = 24, .slip_ms = between(13, 100)}};
        g_autoptr(Take) take = take_of(mics, recorders);
        g_assert_true(take_survey(take, NULL));
        assert_found(take, 1, recorders, 0.5);
        int64_t time = 0;
        bss_recording_slip(take->recording, 1, 0, &time);
        assert_at_most(fabs((double)time / RATE - 24), 2);
    }
}

static void cut_out(Audio *track, double second, double seconds)
{
    float *from = track->planes[0] + (int)(second * RATE);
    int frames = (int)(seconds * RATE);
    track->frames -= frames;
    memmove(from, from + frames, (track->planes[0] + track->frames - from) * sizeof *from);
}

/* Each of two recorders, or one of them twice. A third runs on. */
static void test_pauses(void)
{
    for (int round = 0; round < rounds(2); round++) {
        g_autoptr(Audio) sources = voices(RATE, 3, 150);
        g_autoptr(Audio) mics = in_a_room(sources, 3);
        Recorder recorders[3] = {{0}, {between(0, 5), .ppm = round / 2 % 2 * between(-300, 300)}};
        g_autoptr(Take) take = take_of(mics, recorders);
        int paused[] = {round % 2, round / 2 % 2};
        double at[] = {between(90, 100), between(25, 30)};
        double seconds[] = {between(3, 20), between(3, 35)};
        for (int n = 0; n < 2; n++)
            cut_out(take->tracks[paused[n]], at[n], seconds[n]);
        g_assert_true(take_survey(take, NULL));
        for (int c = 0; c < 3; c++) {
            g_assert_cmpint(take->findings->input[c].slips, ==,
                            (paused[0] == c) + (paused[1] == c));
            g_assert_cmpint(bss_recording_unshared(take->recording, c, true), ==, 0);
        }
        for (int n = 0; n < 2; n++) {
            int64_t time = 0;
            double lack =
                bss_recording_slip(take->recording, paused[n], !n && paused[0] == paused[1], &time);
            assert_at_most(fabs(lack - seconds[n]), 3e-4);
            assert_at_most(fabs((double)time / RATE - recorders[paused[n]].start - at[n]), 0.5);
        }
    }
}

/* The talkers go apart. Then a loudspeaker plays the first to the second, some seconds late; or
 * each has one that plays the same jingle. */
static void test_a_jingle_or_an_echo_is_no_pause(void)
{
    enum { APART = 40 * RATE };
    for (int round = 0; round < rounds(2); round++) {
        g_autoptr(Audio) sources = voices(RATE, 2, 80);
        g_autoptr(Audio) mics = in_a_room(sources, 1);
        g_autoptr(Audio) jingle = voices(RATE, 1, 80);
        int delay = (int)(between(4, 10) * RATE);
        for (int c = 0; c < 2; c++)
            for (int t = APART; t < mics->frames; t++)
                mics->planes[c][t] = sources->planes[c][t];
        for (int n = 0; n < 8; n++) {
            float gain = (float)(n < 2 ? 0.2 : between(-0.12, 0.12));
            int late = n % 2 * delay + (n < 2 ? 0 : (int)(between(0.002, 0.03) * RATE));
            if (n % 2 || round % 2)
                add_echo(mics, n % 2, round % 2 ? jingle : sources, 0, gain, late, APART);
        }
        Recorder recorders[2] = {{0}, {.end = 79}};
        g_autoptr(Take) take = take_of(mics, recorders);
        g_assert_true(take_survey(take, NULL));
        for (int c = 0; c < 2; c++)
            g_assert_cmpint(take->findings->input[c].slips, ==, 0);
    }
}

static void test_wander(void)
{
    enum { SECONDS = 400 };
    g_autoptr(Audio) sources = voices(RATE, 2, SECONDS);
    g_autoptr(Audio) mics = in_a_room(sources, 1);
    Recorder recorders[2] = {{0}, {.ppm = -10, .wander_ppm = 20}};
    g_autoptr(Take) take = take_of(mics, recorders);
    g_assert_true(take_survey(take, NULL));
    /* A straight line would be 1 ms out. */
    double first = bss_recording_position(take->recording, 1, 0) / RATE;
    for (int s = 0; s <= SECONDS; s += 20)
        g_assert_cmpfloat_with_epsilon(bss_recording_position(take->recording, 1, s * RATE) / RATE -
                                           first,
                                       s + 1e-6 * (-10.0 * s + 10.0 * s * s / SECONDS), 3e-5);
}

static void test_channels_of_one_device_keep_one_clock(void)
{
    g_autoptr(Audio) sources = voices(RATE, 4, 60);
    g_autoptr(Audio) mics = in_a_room(sources, 4);
    Recorder other = {.start = 7.3, .ppm = 83};
    Recorder recorders[4] = {[1] = other, [3] = other};
    g_autoptr(Take) take = take_of(mics, recorders);
    g_assert_true(take_survey(take, NULL));
    assert_found(take, 1, recorders, 0.5);
    for (int time = 0; time < mics->frames; time += 9999) {
        g_assert_cmpfloat(bss_recording_position(take->recording, 2, time), ==, time);
        g_assert_cmpfloat(bss_recording_position(take->recording, 3, time), ==,
                          bss_recording_position(take->recording, 1, time));
    }
}

static void test_rooms_show_no_drift(void)
{
    for (const char *const *name = (const char *const[]){"array", "jump", "panned", "spare", "sway",
                                                         "table2-48k", "table4", "together", NULL};
         *name; name++) {
        g_autoptr(Scene) scene = scene_load(*name);
        g_autoptr(Take) take = take_of(scene->mixture, (Recorder[BSS_MAX_CHANNELS]){0});
        g_assert_true(take_survey(take, NULL));
        assert_in_step(take);
    }
}

static void test_an_echo_is_no_offset(void)
{
    for (int round = 0; round < rounds(6); round++) {
        g_autoptr(Audio) sources = voices(RATE, 2, 40);
        g_autoptr(Audio) mics = in_a_room(sources, round % 3 == 2);
        for (int c = round % 3 == 1; c < 2; c++)
            add_echo(mics, c, sources, 1 - c, (float)between(0.1, 0.3),
                     (int)(between(0.1, 0.6) * RATE), 0);
        g_autoptr(Take) take = take_of(mics, (Recorder[2]){0});
        g_assert_true(take_survey(take, NULL));
        assert_in_step(take);
    }
}

/* Through a room as well, with one loud echo or two; or on a call, with the same delay each way. */
static void test_an_echo_does_not_move_an_offset(void)
{
    for (int round = 0; round < rounds(6); round++) {
        g_autoptr(Audio) sources = voices(RATE, 2, 50);
        g_autoptr(Audio) mics = in_a_room(sources, round % 3 > 0);
        int delay = (int)(between(0.1, 0.7) * RATE);
        for (int c = round % 3 == 1; c < 2; c++)
            add_echo(mics, c, sources, 1 - c, (float)between(0.1, 0.6), delay, 0);
        Recorder recorders[2] = {{0}, {.ppm = (round / 2 % 3 - 1) * between(50, 300)}};
        recorders[round / 2 % 2].start = between(2, 15);
        g_autoptr(Take) take = take_of(mics, recorders);
        g_assert_true(take_survey(take, NULL));
        assert_found(take, 1, recorders, 0.5);
    }
}

static void test_a_loop_of_music_is_no_offset(void)
{
    for (int round = 0; round < rounds(4); round++) {
        g_autoptr(Audio) sources = voices(RATE, 2, 60);
        g_autoptr(Audio) mics = in_a_room(sources, 1);
        g_autoptr(Audio) loop = voices(RATE, 1, 1 + round % 3);
        for (int c = 0; c < 2; c++)
            for (int t = 0; t < mics->frames; t++)
                mics->planes[c][t] += 0.3F * loop->planes[0][t % loop->frames];
        Recorder recorders[2] = {{0},
                                 {round % 4 == 3 ? 0
                                  : round % 2    ? 6
                                                 : between(2, 20),
                                  .end = 59}};
        g_autoptr(Take) take = take_of(mics, recorders);
        g_assert_true(take_survey(take, NULL));
        assert_at_most(fabs(take->findings->input[1].offset_seconds - recorders[1].start), 0.004);
    }
}

/* Microphones at `places` along a line, in steps of 4 cm from 0, and talkers at either end whose
 * turns last about so long. */
static Audio *at_an_array(const int *places, int channels, int seconds, double turn_seconds)
{
    g_autoptr(Audio) speech = voices(RATE, 1, seconds);
    Audio *mics = audio_new(RATE, channels, speech->frames);
    int length = places[channels - 1];
    for (int t = length, talker = 0, turn = length; t < mics->frames; t++) {
        if (t == turn) {
            talker = !talker;
            turn += (int)(between(0.8, 1.2) * turn_seconds * RATE);
        }
        for (int c = 0; c < channels; c++)
            mics->planes[c][t] = speech->planes[0][t - (talker ? length - places[c] : places[c])] +
                                 (float)between(-0.02, 0.02);
    }
    return mics;
}

static void test_slow_drift_at_an_array(void)
{
    for (int round = 0; round < rounds(2); round++) {
        g_autoptr(Audio) mics = at_an_array((int[]){0, 1}, 2, 100, 8);
        Recorder recorders[2] = {{0}, {.ppm = between(4, 9) * (round % 2 ? 1 : -1)}};
        g_autoptr(Take) take = take_of(mics, recorders);
        g_assert_true(take_survey(take, NULL));
        assert_found(take, 1, recorders, 1.5);
    }
}

/* A sloping line would fit these readings well. */
static void test_two_long_turns_at_an_array_are_no_drift(void)
{
    for (int round = 0; round < rounds(2); round++) {
        g_autoptr(Audio) mics = at_an_array((int[]){0, 1}, 2, 80, 45);
        g_autoptr(Take) take = take_of(mics, (Recorder[2]){0});
        g_assert_true(take_survey(take, NULL));
        assert_in_step(take);
    }
}

/* The first microphone or the second is on a clock of its own, or neither. The changes of talker
 * hide that drift from its links to the two that are further off. */
static void test_the_links_of_an_array_agree(void)
{
    for (int round = 0; round < rounds(3); round++) {
        g_autoptr(Audio) mics = at_an_array((int[]){0, 0, 1, 1}, 4, 70, round % 3 < 2 ? 8 : 40);
        Recorder recorders[4] = {{0}};
        recorders[round % 3].ppm = round % 3 < 2 ? between(3, 4) * (round % 2 ? 1 : -1) : 0;
        recorders[2].start = recorders[3].start = round / 3 % 2 * 3;
        g_autoptr(Take) take = take_of(mics, recorders);
        g_assert_true(take_survey(take, NULL));
        for (int c = 1; c < 4; c++)
            assert_found(take, c, recorders, recorders[c].ppm == recorders->ppm ? 0.01 : 1.5);
    }
}

static void fetch_track(void *context, int channel, int64_t position, float *samples, int count)
{
    const Audio *track = ((Take *)context)->tracks[channel];
    for (int64_t t = position; t < position + count; t++)
        samples[t - position] = t >= 0 && t < track->frames ? track->planes[0][t] : 0;
}

/* Either microphone, up or down, with the second on a recorder that starts late. */
static void test_a_step_of_gain_is_placed(void)
{
    for (int round = 0; round < rounds(4); round++) {
        g_autoptr(Scene) scene = scene_load("table4");
        int rate = scene->mixture->rate;
        int turned = round / 2 % 2;
        double at = between(16, 22) * rate;
        float db = (float)(between(10, 20) * (round % 2 ? 1 : -1));
        for (int t = (int)at; t < scene->mixture->frames; t++)
            scene->mixture->planes[turned][t] *= powf(10, db / 20);
        g_autoptr(Take) take = take_of(scene->mixture, (Recorder[4]){[1] = {.start = 2}});
        BssTrack tracks[2] = {{take->tracks[0]->frames, 0}, {take->tracks[1]->frames, 1}};
        BssCoarse coarse =
            bss_coarse_new(&arena, rate, tracks, (BssSignals){fetch_track, take}, &(bool){false});
        BssPlace places[2] = {{.working = bss_clock_steady(&arena, 0)},
                              {.working = bss_clock_steady(&arena, -2 * rate)}};
        BssGainStep step = {.after = at - rate,
                            .by = at + 2 * rate,
                            .balance_db = turned ? -db : db,
                            .channels = {0, 1}};
        g_assert_true(bss_steps_place(&(BssGainSteps){&step, 1}, &coarse, places));
        assert_at_most(fabs(step.at - at) / rate, 0.25);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tones-are-resampled-exactly", test_tones_are_resampled_exactly);
    g_test_add_func("/clocks-chain-and-invert", test_clocks_chain_and_invert);
    g_test_add_func("/any-offset-and-drift", test_any_offset_and_drift);
    g_test_add_func("/twenty-seconds-in-common", test_twenty_seconds_in_common);
    g_test_add_func("/slips", test_slips);
    g_test_add_func("/long-slips-near-an-end", test_long_slips_near_an_end);
    g_test_add_func("/a-slip-before-a-new-talker", test_a_slip_before_a_new_talker);
    g_test_add_func("/wander", test_wander);
    g_test_add_func("/channels-of-one-device-keep-one-clock",
                    test_channels_of_one_device_keep_one_clock);
    g_test_add_func("/rooms-show-no-drift", test_rooms_show_no_drift);
    g_test_add_func("/an-echo-is-no-offset", test_an_echo_is_no_offset);
    g_test_add_func("/an-echo-does-not-move-an-offset", test_an_echo_does_not_move_an_offset);
    g_test_add_func("/a-loop-of-music-is-no-offset", test_a_loop_of_music_is_no_offset);
    g_test_add_func("/a-step-of-gain-is-placed", test_a_step_of_gain_is_placed);
    g_test_add_func("/slow-drift-at-an-array", test_slow_drift_at_an_array);
    g_test_add_func("/two-long-turns-at-an-array-are-no-drift",
                    test_two_long_turns_at_an_array_are_no_drift);
    g_test_add_func("/the-links-of-an-array-agree", test_the_links_of_an_array_agree);
    g_test_add_func("/a-small-slip-is-no-drift", test_a_small_slip_is_no_drift);
    g_test_add_func("/long-slips-six-seconds-from-the-end",
                    test_long_slips_six_seconds_from_the_end);
    g_test_add_func("/pauses", test_pauses);
    g_test_add_func("/a-jingle-or-an-echo-is-no-pause", test_a_jingle_or_an_echo_is_no_pause);
    return run_with_numbers();
}
