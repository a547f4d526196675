/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The post-filter's stages. tests/life/ judges what it does to conversations. */
#include "postfilter/postfilter.h"
#include "dsp/elementwise.h"
#include "dsp/sizes.h"
#include "numbers.h"
#include "postfilter/doubt.h"
#include "postfilter/framing.h"
#include "postfilter/safeguard.h"
#include "scene.h"

/* tools/train/train.py writes this beside the weights. */
static void test_network_agrees_with_training(void)
{
    enum { STEPS = 32, SCALE = 25, TRACKS = 6 };
    typedef struct {
        gint8 features[STEPS][BSS_FEATURES][BSS_BANDS];
        struct {
            float gains[BSS_GAINS][BSS_BANDS], activity;
        } decisions[STEPS];
    } Reference;
    g_autofree Reference *reference = NULL;
    gsize size = 0;
    g_assert_true(
        g_file_get_contents(DATA_FOLDER "/network.reference", (char **)&reference, &size, NULL));
    g_assert_cmpuint(size, ==, sizeof *reference);
    BssNetworkState states[TRACKS] = {0};
    /* Each track starts a step after the one before, so that no two hold the same. */
    for (int step = 0; step < STEPS; step++) {
        BssFeatures features[TRACKS];
        BssDecision decisions[TRACKS];
        int count = MIN(step + 1, TRACKS);
        for (int o = 0; o < count; o++)
            for (int n = 0; n < BSS_FEATURES; n++)
                for (int b = 0; b < BSS_BANDS; b++)
                    features[o].column[n].at[b] =
                        (float)reference->features[step - o][n][b] / SCALE;
        BSS_BEST(bss_network_kernels)->step(states, features, decisions, count);
        for (int o = 0; o < count; o++) {
            for (int n = 0; n < BSS_GAINS; n++)
                for (int b = 0; b < BSS_BANDS; b++)
                    g_assert_cmpfloat_with_epsilon(decisions[o].gains[n].at[b],
                                                   reference->decisions[step - o].gains[n][b],
                                                   1e-3);
            g_assert_cmpfloat_with_epsilon(decisions[o].activity,
                                           reference->decisions[step - o].activity, 1e-3);
        }
    }
}

typedef struct {
    float gains[BSS_GAINS];
    int steps, shut_at; /* from that step on, unless it is 0, so are the gains */
    BssFeatures last[BSS_MAX_FIR_CHANNELS];
} Fixed;

static void decide_fixed(void *context, int output, const BssFeatures *features,
                         BssDecision *decision)
{
    Fixed *fixed = context;
    fixed->last[output] = *features;
    fixed->steps += output == 0;
    bool shut = fixed->shut_at && fixed->steps > fixed->shut_at;
    decision->activity = 0;
    for (int n = 0; n < BSS_GAINS; n++)
        for (int b = 0; b < BSS_BANDS; b++)
            decision->gains[n].at[b] = shut ? 0 : fixed->gains[n];
}

/* What it makes of the filters' outputs `y`, with its delay taken out. NULL leaves the network in.
 */
static Audio *run(const Audio *x, const Audio *y, int block, double depth_db, Fixed *fixed)
{
    static const int mic[] = {0, 1, 2, 3};
    int lag = bss_postfilter_lag(x->rate, block);
    int frames = (x->frames + lag) / block * block + block;
    g_autoptr(Audio) in = audio_new(x->rate, x->channels, frames);
    g_autoptr(Audio) out = audio_new(x->rate, x->channels, frames);
    BssPostfilterSetup setup = {
        x->rate, x->channels, x->channels, block, 0, fixed ? decide_fixed : NULL, fixed};
    BssPostfilter *postfilter = bss_postfilter_new(&arena, &setup);
    float **activity = bss_arena_planes(&arena, x->channels, block);
    for (int c = 0; c < x->channels; c++) {
        bss_copy(in->planes[c], x->planes[c], x->frames);
        bss_copy(out->planes[c], y->planes[c], x->frames);
    }
    for (int at = 0; at < frames; at += block) {
        const float *from[G_N_ELEMENTS(mic)];
        float *to[G_N_ELEMENTS(mic)];
        for (int c = 0; c < x->channels; c++) {
            from[c] = in->planes[c] + at;
            to[c] = out->planes[c] + at;
        }
        bss_postfilter_run(postfilter, from, to, activity, mic, depth_db);
    }
    return audio_part(out, x->channels, lag, x->frames);
}

/* These two look at the second half of the first channel. */
static double level_db(const Audio *a, const Audio *unit)
{
    int half = a->frames / 2;
    return ratio_db(energy(a->planes[0] + half, NULL, half),
                    energy(unit->planes[0] + half, NULL, half));
}

static double difference_db(const Audio *a, const Audio *unit)
{
    int half = a->frames / 2;
    const float *wanted = unit->planes[0] + half;
    return ratio_db(energy(a->planes[0] + half, wanted, half), energy(wanted, NULL, half));
}

static int any_rate(void)
{
    static const int rates[] = {8000, 11025, 16000, 22050, 32000, 44100, 48000};
    return rates[g_rand_int_range(random_numbers, 0, G_N_ELEMENTS(rates))];
}

static int any_block(int rate)
{
    int doublings = g_rand_int_range(random_numbers, 0, 8);
    return doublings < 7 ? bss_power_of_two(rate * 0.008 / 6) << doublings
                         : 8 * bss_framing_longest_hop(rate);
}

static void test_open_gains_give_known_signals(void)
{
    for (int trial = 0; trial < 12; trial++) {
        int rate = any_rate();
        int block = any_block(rate);
        g_autoptr(Audio) x = audio_noise(random_numbers, rate, 2, rate / 2);
        g_autoptr(Audio) y = audio_noise(random_numbers, rate, 2, rate / 2);
        g_autoptr(Audio) delayed = run(x, y, block, 0, NULL);
        g_autoptr(Audio) kept = run(x, y, block, INFINITY, &(Fixed){.gains = {1}});
        g_autoptr(Audio) restored = run(x, y, block, INFINITY, &(Fixed){.gains = {1, 1}});
        g_assert_cmpfloat(audio_difference(delayed, y), ==, 0);
        g_assert_cmpfloat(audio_difference(kept, y), ==, 0);
        assert_at_most(difference_db(restored, x), -100);
    }
}

/* By turns, as a long run of either would be steady noise, which is kept. */
static Audio *bursts_and_pauses(int channels)
{
    Audio *audio = audio_noise(random_numbers, 16000, channels, 48000);
    for (int c = 0; c < channels; c++)
        for (int t = 0; t < audio->frames; t++)
            audio->planes[c][t] *= t / 4000 % 2 ? 1 : 0.01F;
    return audio;
}

static void test_depth_bounds_the_cut(void)
{
    g_autoptr(Audio) x = bursts_and_pauses(2);
    for (int depth_db = 3; depth_db <= 24; depth_db *= 2) {
        g_autoptr(Audio) cut = run(x, x, 64, depth_db, &(Fixed){0});
        g_assert_cmpfloat_with_epsilon(level_db(cut, x), -depth_db, 1);
    }
}

/* With everything cut, what is left is the room tone: just under the noise, and not a copy of it.
 */
static void test_room_tone_matches_the_noise(void)
{
    for (int trial = 0; trial < 8; trial++) {
        int rate = any_rate();
        g_autoptr(Audio) x = audio_noise(random_numbers, rate, 1, 4 * rate);
        g_autoptr(Audio) y = audio_part(x, 1, 0, x->frames);
        /* Filters ring before the first sound, which must not pass for the noise. */
        for (int t = 0; t < rate / 2; t++) {
            x->planes[0][t] = 0;
            y->planes[0][t] *= 1e-4F;
        }
        g_autoptr(Audio) tone = run(x, y, any_block(rate), INFINITY, &(Fixed){0});
        g_assert_cmpfloat_with_epsilon(level_db(tone, x), -1.5, 1);
        assert_at_least(difference_db(tone, x), 2);
    }
}

static void test_room_tone_gets_over_a_faint_start(void)
{
    g_autoptr(Audio) x = audio_noise(random_numbers, 8000, 1, 20 * 8000);
    for (int t = 0; t < 8000; t++)
        x->planes[0][t] *= 1e-3F;
    g_autoptr(Audio) tone = run(x, x, 64, INFINITY, &(Fixed){0});
    g_assert_cmpfloat_with_epsilon(level_db(tone, x), -1.5, 1);
}

/* The track's talker stops, however loud, while another's bleed goes on. */
static void test_room_tone_is_there_as_a_word_ends(void)
{
    enum { RATE = 16000, STEP = 256, SHUT = 250 * STEP, AFTER = SHUT + 2 * STEP, LOOK = RATE / 20 };
    for (int loud = 3; loud <= 3000; loud *= 10) {
        g_autoptr(Audio) x = audio_noise(random_numbers, RATE, 1, SHUT + RATE);
        double noise = energy(x->planes[0] + AFTER, NULL, LOOK);
        for (int t = SHUT - RATE; t < x->frames; t++)
            x->planes[0][t] *= (float)loud;
        g_autoptr(Audio) tone =
            run(x, x, 64, INFINITY, &(Fixed){.gains = {1}, .shut_at = SHUT / STEP});
        double left = energy(tone->planes[0] + AFTER, NULL, LOOK);
        g_assert_cmpfloat_with_epsilon(ratio_db(left, noise), -1.5, 1.5);
    }
}

/* Syllables that never die down to the noise, from `start` to `end` seconds. */
static void add_turn(Audio *x, int start, int end)
{
    g_autoptr(Audio) voice = audio_noise(random_numbers, x->rate, 1, x->frames);
    for (int t = start * x->rate; t < end * x->rate;) {
        int length = (int)(g_rand_double_range(random_numbers, 0.2, 0.35) * x->rate);
        double peak = g_rand_double_range(random_numbers, 100, 300);
        for (int n = 0; n < length && t < end * x->rate; n++, t++)
            x->planes[0][t] += (float)(peak * pow(0.03, (double)n / length)) * voice->planes[0][t];
    }
}

static void test_long_turn_is_not_taken_for_noise(void)
{
    g_autoptr(Audio) x = audio_noise(random_numbers, 8000, 1, 60 * 8000);
    g_autoptr(Audio) noise = audio_part(x, 1, 0, x->frames);
    add_turn(x, 3, 60);
    g_autoptr(Audio) tone = run(x, x, 64, INFINITY, &(Fixed){0});
    g_assert_cmpfloat_with_epsilon(level_db(tone, noise), 0, 2);
}

static void test_first_turn_is_not_taken_for_noise(void)
{
    g_autoptr(Audio) x = audio_noise(random_numbers, 8000, 1, 10 * 8000);
    g_autoptr(Audio) noise = audio_part(x, 1, 0, x->frames);
    add_turn(x, 0, 10);
    g_autoptr(Audio) tone = run(x, x, 64, INFINITY, &(Fixed){0});
    assert_at_most(level_db(tone, noise), 10);
}

static void test_room_tone_is_there_within_a_second(void)
{
    g_autoptr(Audio) x = audio_noise(random_numbers, 16000, 1, 16000);
    g_autoptr(Audio) tone = run(x, x, 64, INFINITY, &(Fixed){0});
    g_assert_cmpfloat_with_epsilon(level_db(tone, x), -1.5, 1);
}

/* The noise grows by 20 dB in the first of several long turns. */
static void test_room_tone_follows_the_noise_in_pauses(void)
{
    g_autoptr(Audio) x = audio_noise(random_numbers, 8000, 1, 80 * 8000);
    for (int t = 0; t < 5 * 8000; t++)
        x->planes[0][t] *= 0.1F;
    g_autoptr(Audio) noise = audio_part(x, 1, 0, x->frames);
    for (int start = 3; start < 70; start += 11)
        add_turn(x, start, start + 10);
    g_autoptr(Audio) tone = run(x, x, 64, INFINITY, &(Fixed){0});
    g_assert_cmpfloat_with_epsilon(level_db(tone, noise), -1, 1.5);
}

static void test_some_track_stays_open(void)
{
    BssDecision decisions[2] = {0};
    BssPerBand *first = &decisions[0].gains[BSS_GAIN_KEEP];
    BssPerBand *second = &decisions[1].gains[BSS_GAIN_KEEP];
    first->at[0] = first->at[1] = 0.01F;
    second->at[0] = 0.1F;
    second->at[1] = 0.95F;
    first->at[2] = 0.01F;
    second->at[2] = 1;
    BssMeasures measures[2] = {{.x.at = {1, 1, 1}}, {.x.at = {0.1F, 0.1F, 1e-4F}}};
    bss_safeguard_all(decisions, measures, 2);
    assert_near(first->at[2], 0.8, 1e-5);
    assert_near(second->at[2], 1, 1e-5);
    assert_near(second->at[0], 0.8, 1e-5);
    assert_near(first->at[0], 0.08, 1e-5);
    assert_near(first->at[1], 0.01, 1e-5);
}

/* The network favours the second track. The filters put the sound in the first, but for band 1. */
static void test_track_that_holds_the_sound_stays_open(void)
{
    BssDecision decisions[2] = {{.gains[BSS_GAIN_KEEP].at = {0.01F, 0.01F, 0.01F}},
                                {.gains = {{.at = {1, 1, 1}}, {.at = {0, 0, 1}}}}};
    BssMeasures measures[2] = {{.x.at = {1, 1, 1}, .y.at = {1, 0, 1}},
                               {.x.at = {1, 1, 1}, .y.at = {0, 1, 0}}};
    bss_safeguard_all(decisions, measures, 2);
    const float *first = decisions[0].gains[BSS_GAIN_KEEP].at;
    assert_near(first[0], 0.8, 1e-5);
    assert_near(first[1], 0.01, 1e-5);
    assert_near(first[2], 0.01, 1e-5); /* the second restores it */
}

/* The filters cancel by 30 dB in the first band, and not at all in the second. */
static void test_array_restores_only_a_lone_talker(void)
{
    for (int n = 0; n < 4; n++) {
        bool array = n & 1;
        bool other_talks = n & 2;
        BssHabits habits[2] = {{.cancelled.at = {-3}, .most_lead = array ? 0.2F : 2}};
        BssDecision decisions[2] = {{.gains[BSS_GAIN_RESTORE].at = {1, 1}, .activity = 1},
                                    {.activity = (float)other_talks}};
        bss_safeguard_array(decisions, habits, 2, 0);
        assert_near(decisions[0].gains[BSS_GAIN_RESTORE].at[0], !(array && other_talks), 1e-6);
        assert_near(decisions[0].gains[BSS_GAIN_RESTORE].at[1], 1, 1e-6);
    }
}

/* In the first band the track is as loud as its bleed, and in the second 20 dB under it. */
static void test_click_of_a_loss_is_no_word(void)
{
    BssMeasures measures = {.y.at = {1, 0.01F}, .r.at = {1, 1}};
    for (int speaking = 0; speaking < 2; speaking++) {
        BssDecision decision = {.gains[BSS_GAIN_KEEP].at = {1, 1}};
        bss_safeguard_click(&decision, &measures, (float)speaking);
        assert_at_least(decision.gains[BSS_GAIN_KEEP].at[0], pow(10, -2 / 20.0));
        assert_near(decision.gains[BSS_GAIN_KEEP].at[1], speaking, 0.1);
    }
}

static void doubt_pair(BssDoubt *doubts, BssDecision *decisions, const BssMeasures *measures,
                       BssHabits *habits, float seconds)
{
    BssStep step = {.seconds = seconds, .count = 2, .measures = measures, .habits = habits};
    bss_doubt(doubts, &step, decisions);
}

/* For so long, the first microphone hears `x` and its filters give `y`, beside a second at 1. The
 * network shuts both. Returns how far the first comes through after all. */
static float doubted(BssDoubt *doubts, float x, float y, float activity, int centiseconds)
{
    BssMeasures measures[2] = {0};
    BssHabits habits[2] = {{.age = 30, .least_lead = -1.2F}, {.age = 30}};
    habits[0].noise.power.at[0] = habits[1].noise.power.at[0] = 1e-5F;
    float through = 0;
    for (int b = 0; b < BSS_BANDS; b++) {
        measures[0].x.at[b] = x;
        measures[0].y.at[b] = y;
        measures[1].x.at[b] = measures[1].y.at[b] = 1;
        habits[0].peak.at[b] = habits[1].peak.at[b] = 1;
    }
    for (int step = 0; step < centiseconds; step++) {
        BssDecision decisions[2] = {{.activity = activity}, {.activity = 1}};
        doubt_pair(doubts, decisions, measures, habits, 0.01F);
        through = decisions[0].gains[BSS_GAIN_KEEP].at[0] *
                  (x == y ? 1 : decisions[0].gains[BSS_GAIN_RESTORE].at[0]);
    }
    return through;
}

static void test_turned_down_microphone_comes_through(void)
{
    BssDoubt doubts[2] = {0};
    assert_near(doubted(doubts, 0.1F, 0.001F, 0, 600), 0, 1e-6);
    assert_near(doubted(doubts, 0.1F, 1, 0, 25), 0, 1e-6);
    doubted(doubts, 0.1F, 0.001F, 0, 100);
    assert_near(doubted(doubts, 0.001F, 0.1F, 0, 25), 1, 1e-6);
    assert_near(doubted(doubts, 0.1F, 0.1F, 0, 500), 1, 1e-6);
    assert_near(doubted(doubts, 0.001F, 0.0001F, 0, 100), 0, 1e-6);
}

static void test_unmuted_microphone_comes_through_for_a_moment(void)
{
    BssDoubt doubts[2] = {0};
    const float hiss = 1e-5F / BSS_BANDS;
    doubted(doubts, hiss, hiss, 0, 100);
    assert_near(doubted(doubts, 0.1F, 0.1F, 0, 150), 1, 1e-6);
    assert_near(doubted(doubts, 0.1F, 0.1F, 0, 100), 0, 1e-6);
    doubted(doubts, hiss, hiss, 0, 70);
    assert_near(doubted(doubts, 0.1F, 0.1F, 0, 150), 1, 1e-6);
}

static void test_first_words_are_spared(void)
{
    BssDoubt doubts[2] = {0};
    BssMeasures measures[2] = {{.x.at = {1, 1}, .y.at = {1, 0.01F}},
                               {.x.at = {1, 1}, .y.at = {1, 1}}};
    BssHabits habits[2] = {0};
    for (int step = 0; step < 4; step++) {
        BssDecision decisions[2] = {{.activity = 1, .suspicion = 1}};
        doubt_pair(doubts, decisions, measures, habits, 0.6F);
        assert_near(decisions[0].gains[BSS_GAIN_KEEP].at[0], step < 2, 0.1);
        assert_near(decisions[0].gains[BSS_GAIN_KEEP].at[1], 0, 1e-6);
    }
}

/* The talker is known. Their first band is as loud as the other track's, and their second fainter.
 */
static void test_long_window_spares_every_word(void)
{
    for (int long_window = 0; long_window < 2; long_window++) {
        BssDoubt doubts[2] = {{.spoken = 30}};
        BssMeasures measures[2] = {{.x.at = {1, 1}, .y.at = {1, 0.2F}},
                                   {.x.at = {1, 1}, .y.at = {1, 1}}};
        BssHabits habits[2] = {0};
        BssStep step = {NULL, 0.01F, 2, measures, habits, NULL, long_window};
        BssDecision decisions[2] = {{.suspicion = 1}};
        bss_doubt(doubts, &step, decisions);
        assert_near(decisions[0].gains[BSS_GAIN_KEEP].at[0], 0.7 * long_window, 1e-5);
        assert_near(decisions[0].gains[BSS_GAIN_KEEP].at[1], 0, 1e-6);
        assert_near(decisions[1].gains[BSS_GAIN_KEEP].at[0], 0, 1e-6);
    }
}

static void test_gated_microphone_comes_through_for_a_word(void)
{
    BssDoubt doubts[2] = {0};
    for (int shuts = 1; shuts <= 3; shuts++) {
        doubted(doubts, 0, 0, 0, 100);
        assert_near(doubted(doubts, 0.1F, 0.1F, 0, 20), 0, 1e-6);
        assert_near(doubted(doubts, 0.1F, 0.1F, 0.5F, 20), shuts > 1, 1e-6);
    }
}

/* The network shuts the first track. Its microphone is the nearest, or only has more gain. */
static void test_nearest_microphone_keeps_a_sound(void)
{
    for (int n = 0; n < 4; n++) {
        bool hot = n & 1;
        bool cancelled = n & 2;
        BssDoubt doubts[2] = {0};
        BssMeasures measures[2] = {{.x.at = {10}, .y.at = {cancelled ? 0.1F : 10}},
                                   {.x.at = {1}, .y.at = {1}}};
        BssHabits habits[2] = {{.noise.power.at = {hot ? 1e-2F : 1e-3F}},
                               {.noise.power.at = {1e-3F}}};
        for (int step = 0; step < 2; step++) {
            BssDecision decisions[2] = {0};
            bool kept = !hot && step > 0;
            doubt_pair(doubts, decisions, measures, habits, 0.3F);
            assert_near(decisions[0].gains[BSS_GAIN_KEEP].at[0], kept, 0.02);
            assert_near(decisions[0].gains[BSS_GAIN_RESTORE].at[0], kept && cancelled, 1e-5);
            assert_near(decisions[1].gains[BSS_GAIN_KEEP].at[0], 0, 1e-6);
        }
    }
}

static void test_late_microphone_says_nothing_of_the_gains(void)
{
    for (int late = 0; late < 2; late++) {
        BssDoubt doubts[2] = {0};
        BssMeasures measures[2] = {{.x.at = {1}}, {.x.at = {1e-6F}}};
        BssHabits habits[2] = {{.age = late ? 5 : 0.01F, .led = true}, {.age = 0.01F, .led = true}};
        BssDecision decisions[2] = {0};
        doubt_pair(doubts, decisions, measures, habits, 0.01F);
        g_assert_cmpint(habits[0].led + habits[1].led, ==, late ? 0 : 2);
    }
}

static void test_lone_microphone_comes_through(void)
{
    for (int age = 0; age <= 30; age += 30) {
        BssDoubt doubts[2] = {0};
        BssMeasures measures[2] = {{.x.at = {1}, .y.at = {0.5F}}};
        BssHabits habits[2] = {{.age = 30}, {.age = (float)age}};
        for (int step = 1; step <= 4; step++) {
            BssDecision decisions[2] = {0};
            doubt_pair(doubts, decisions, measures, habits, 0.3F);
            assert_near(decisions[0].gains[BSS_GAIN_KEEP].at[0], step > 2, 1e-5);
            assert_near(decisions[0].gains[BSS_GAIN_RESTORE].at[0], step > 2, 1e-5);
            assert_near(decisions[0].activity, age ? 0 : -1, 1e-6);
        }
    }
}

/* The filters put loud noise into a track whose microphone is all but silent. */
static void test_track_is_no_louder_than_its_microphone(void)
{
    g_autoptr(Audio) x = audio_noise(random_numbers, 16000, 2, 16000);
    g_autoptr(Audio) y = audio_noise(random_numbers, 16000, 2, 16000);
    for (int over_db = 20; over_db <= 60; over_db += 20) {
        audio_scale(x, 0.1F);
        g_autoptr(Audio) output = run(x, y, 64, 40, NULL);
        assert_near(level_db(y, x), over_db, 1);
        assert_at_most(level_db(output, x), 2);
    }
}

static void test_cancelled_noise_is_not_put_back(void)
{
    g_autoptr(Audio) x = audio_noise(random_numbers, 16000, 2, 48000);
    g_autoptr(Audio) y = audio_noise(random_numbers, 16000, 2, 48000);
    audio_scale(y, 0.03F);
    g_autoptr(Audio) tone = run(x, y, 64, INFINITY, &(Fixed){0});
    g_assert_cmpfloat_with_epsilon(level_db(tone, y), -1.5, 1);
}

/* The filters leave a share of what they remove, as when a head has moved. */
static void test_cancel_follows_the_residual(void)
{
    g_autoptr(Audio) other = bursts_and_pauses(1);
    g_autoptr(Audio) x = audio_new(16000, 2, other->frames);
    g_autoptr(Audio) y = audio_new(16000, 2, other->frames);
    add_echo(x, 0, other, 0, 0.3F, 5, 0);
    add_echo(y, 0, other, 0, 0.06F, 5, 0);
    add_echo(x, 1, other, 0, 1, 0, 0);
    add_echo(y, 1, other, 0, 1, 0, 0);
    g_autoptr(Audio) left = run(x, y, 64, INFINITY, &(Fixed){.gains = {1, 0, 1}});
    assert_at_most(level_db(left, y), -12);
}

/* Of three channels. */
static void lower_and_reverse(Audio *audio)
{
    audio_scale(audio, 1.0F / 4096);
    for (int t = 0; t < audio->frames; t++) {
        float sample = audio->planes[0][t];
        audio->planes[0][t] = audio->planes[2][t];
        audio->planes[2][t] = sample;
    }
}

static void test_features_ignore_level_and_order(void)
{
    enum { TRACKS = 3 };
    g_autoptr(Audio) x = audio_bursts(random_numbers, 16000, TRACKS, 16000, 2000);
    g_autoptr(Audio) y = audio_bursts(random_numbers, 16000, TRACKS, 16000, 2000);
    Fixed first = {0};
    Fixed second = {0};
    audio_free(run(x, y, 64, INFINITY, &first));
    lower_and_reverse(x);
    lower_and_reverse(y);
    audio_free(run(x, y, 64, INFINITY, &second));
    for (int o = 0; o < TRACKS; o++)
        for (int n = 0; n < BSS_FEATURES; n++)
            for (int b = 0; b < BSS_BANDS; b++)
                g_assert_cmpfloat_with_epsilon(first.last[o].column[n].at[b],
                                               second.last[TRACKS - 1 - o].column[n].at[b], 0.05);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    bss_passes_prepare();
    g_test_add_func("/network-agrees-with-training", test_network_agrees_with_training);
    g_test_add_func("/open-gains-give-known-signals", test_open_gains_give_known_signals);
    g_test_add_func("/depth-bounds-the-cut", test_depth_bounds_the_cut);
    g_test_add_func("/room-tone-matches-the-noise", test_room_tone_matches_the_noise);
    g_test_add_func("/room-tone-is-there-as-a-word-ends", test_room_tone_is_there_as_a_word_ends);
    g_test_add_func("/room-tone-gets-over-a-faint-start", test_room_tone_gets_over_a_faint_start);
    g_test_add_func("/long-turn-is-not-taken-for-noise", test_long_turn_is_not_taken_for_noise);
    g_test_add_func("/first-turn-is-not-taken-for-noise", test_first_turn_is_not_taken_for_noise);
    g_test_add_func("/room-tone-is-there-within-a-second", test_room_tone_is_there_within_a_second);
    g_test_add_func("/room-tone-follows-the-noise-in-pauses",
                    test_room_tone_follows_the_noise_in_pauses);
    g_test_add_func("/some-track-stays-open", test_some_track_stays_open);
    g_test_add_func("/safeguard/holder", test_track_that_holds_the_sound_stays_open);
    g_test_add_func("/safeguard/array", test_array_restores_only_a_lone_talker);
    g_test_add_func("/safeguard/click", test_click_of_a_loss_is_no_word);
    g_test_add_func("/doubt/turned-down", test_turned_down_microphone_comes_through);
    g_test_add_func("/doubt/unmuted", test_unmuted_microphone_comes_through_for_a_moment);
    g_test_add_func("/doubt/first-words", test_first_words_are_spared);
    g_test_add_func("/doubt/long-window", test_long_window_spares_every_word);
    g_test_add_func("/doubt/nearest", test_nearest_microphone_keeps_a_sound);
    g_test_add_func("/doubt/late", test_late_microphone_says_nothing_of_the_gains);
    g_test_add_func("/doubt/lone", test_lone_microphone_comes_through);
    g_test_add_func("/doubt/gated", test_gated_microphone_comes_through_for_a_word);
    g_test_add_func("/no-louder-than-its-microphone", test_track_is_no_louder_than_its_microphone);
    g_test_add_func("/cancelled-noise-is-not-put-back", test_cancelled_noise_is_not_put_back);
    g_test_add_func("/cancel-follows-the-residual", test_cancel_follows_the_residual);
    g_test_add_func("/features-ignore-level-and-order", test_features_ignore_level_and_order);
    return run_with_numbers();
}
