/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the learner remembers and decides, stage by stage, on made-up input. */
#include "dsp/sizes.h"
#include "iva/control/dependence.h"
#include "iva/control/gain_balance.h"
#include "iva/control/leads.h"
#include "iva/control/proximity.h"
#include "iva/control/scheduler.h"
#include "numbers.h"
#include "scene.h"

enum { RATE = 8000, MICS = 2, HOP = RATE * BSS_HOP_MS / 1000 };

static const BssPermutation SWAP = {{1, 0}};

static Audio *bursts(int hops)
{
    return audio_bursts(random_numbers, RATE, MICS, hops * HOP, 2 * HOP);
}

static BssBins *identity(const BssFrameStore *store)
{
    return bss_estimate_new(&arena, &store->geometry).demixing;
}

/* Each frame is labelled as though the channels were the sources. */
static BssFrameStore store_of(const Audio *audio, int kept_hops)
{
    BssGeometry g = bss_geometry(RATE, MICS);
    BssFrameStore store = bss_frame_store_new(&arena, &g, kept_hops * HOP, 0);
    const BssBins *demixing = identity(&store);
    for (int at = 0; at + HOP <= audio->frames; at += HOP)
        if (bss_frame_store_add(&store, (const float *const *)audio->planes, at, at))
            bss_activity_label(&store, demixing, store.count - 1);
    return store;
}

static void scale(Audio *audio, int channel, int first_hop, int end_hop, float gain)
{
    for (int t = first_hop * HOP; t < end_hop * HOP; t++)
        audio->planes[channel][t] *= gain;
}

static int remembered(const BssFrameStore *store, int first_hop, int end_hop)
{
    int count = 0;
    for (int place = 0; place < store->count; place++) {
        int64_t hop = bss_frame_store_at(store, place)->position / HOP;
        count += hop >= first_hop && hop < end_hop;
    }
    return count;
}

/* Talker 1 speaks first, then nobody, and then talker 0 for longer than the store holds. */
static void test_store_forgets_by_evidence(void)
{
    g_autoptr(Audio) audio = audio_noise(random_numbers, RATE, MICS, 1000 * HOP);
    scale(audio, 0, 0, 200, 1e-4F);
    scale(audio, 1, 64, 1000, 1e-4F);
    BssFrameStore store = store_of(audio, 192);
    g_assert_cmpint(remembered(&store, 0, 64), ==, 63);
    g_assert_cmpint(remembered(&store, 70, 800), ==, 0);
    g_assert_cmpint(remembered(&store, 900, 1000), ==, 100);
}

static void test_selection_leaves_out_pauses_bangs_and_gaps(void)
{
    g_autoptr(Audio) audio = audio_noise(random_numbers, RATE, MICS, 200 * HOP);
    scale(audio, 0, 20, 40, 1e-4F);
    scale(audio, 1, 20, 40, 1e-4F);
    scale(audio, 0, 60, 61, 100);
    BssFrameStore store = store_of(audio, 200);
    bss_frame_store_drop(&store, 100, 110);
    BssSelector selector = bss_selector_new(&arena, &store, 3);
    BssFrames frames = bss_select_frames(&selector, &store, store.count, &RECORDING_EFFORT, 8);
    g_assert_cmpint(frames.count, >, 160);
    for (int t = 0; t < frames.count; t++) {
        int64_t hop = store.slots[frames.slots[t]].position / HOP;
        g_assert_true(hop < 24 || hop >= 40);
        g_assert_true(hop != 60 && hop != 61);
    }
    int level = bss_select_level(&selector, &store, store.count, 3);
    g_assert_cmpint(level, ==, 2);
    BssPlaces starts =
        bss_select_single(&selector, &store, store.count, &RECORDING_EFFORT, level).starts[level];
    for (int t = 0; t < starts.count; t++)
        g_assert_true(starts.at[t] + bss_level_span(level) <= 100 || starts.at[t] >= 100);
}

static int sounding(const BssFrameStore *store)
{
    int count = 0;
    for (int place = 0; place < store->count; place++)
        count += bss_frame_store_sounds(store, place);
    return count;
}

static void test_a_mute_is_not_learned_from_unless_it_lasts(void)
{
    enum { HOPS = BSS_HOPS(ABSENT_MS) + 100 };
    static const struct {
        int first, end, sounding;
    } mutes[] = {
        {100, 200, HOPS - 101}, {0, 200, HOPS - 200}, {50, HOPS, HOPS - 1}, {0, HOPS, HOPS - 1}};
    for (guint n = 0; n < G_N_ELEMENTS(mutes); n++) {
        g_autoptr(Audio) audio = audio_noise(random_numbers, RATE, MICS, HOPS * HOP);
        scale(audio, 1, mutes[n].first, mutes[n].end, 0);
        BssFrameStore store = store_of(audio, HOPS);
        g_assert_cmpint(sounding(&store), ==, mutes[n].sounding);
    }
}

/* Microphone 1 has `bleed` of a voice in microphone 0, and from hop 200 to 300, `then` of it. */
static int marked_as_muted(float bleed, float then)
{
    g_autoptr(Audio) audio = audio_noise(random_numbers, RATE, MICS, 400 * HOP);
    for (int t = 0; t < audio->frames; t++) {
        float voice = audio->planes[0][t] * (t / HOP % 8 < 4 ? 300.0F : 1);
        audio->planes[1][t] += voice * (t / HOP / 100 == 2 ? then : bleed);
        audio->planes[0][t] = voice;
    }
    BssFrameStore store = store_of(audio, 400);
    int marked = 0;
    for (int place = 0; place < store.count; place++)
        marked += bss_frame_store_misleads(&store, place);
    return marked;
}

static void test_a_mute_may_leave_noise(void)
{
    g_assert_cmpfloat_with_epsilon(marked_as_muted(0.1F, 0), 103, 6);
    g_assert_cmpint(marked_as_muted(0.1F, 0.03F), ==, 0);
    g_assert_cmpint(marked_as_muted(0, 0), ==, 0);
}

static void test_a_gate_is_no_mute(void)
{
    g_autoptr(Audio) audio = audio_noise(random_numbers, RATE, MICS, 200 * HOP);
    for (int hop = 20; hop < 200; hop += 60)
        scale(audio, 1, hop, hop + 30, 0);
    BssFrameStore store = store_of(audio, 200);
    g_assert_cmpint(sounding(&store), ==, 199);
}

static void test_gain_is_told_from_a_near_talker(void)
{
    float factors[BSS_MOST_ROWS];
    g_autoptr(Audio) audio = audio_noise(random_numbers, RATE, MICS, 100 * HOP);
    scale(audio, 0, 40, 100, 10);
    BssFrameStore near = store_of(audio, 100);
    g_assert_false(bss_gain_balance(&near, factors));
    scale(audio, 0, 0, 40, 10);
    BssFrameStore hot = store_of(audio, 100);
    g_assert_true(bss_gain_balance(&hot, factors));
    g_assert_cmpfloat_with_epsilon(20 * log10f(factors[1] / factors[0]),
                                   20 - 2 * TOLERATED_IMBALANCE_DB, 1);
    bss_frame_store_scale(&hot, factors);
    g_assert_false(bss_gain_balance(&hot, factors));
}

/* The talker is 3 ms and 12 dB nearer to microphone 0, which has this gain and is so much late. */
static BssFrameStore near_the_first(float gain_db, int late_ms)
{
    enum { MS = RATE / 1000, HOPS = 20, ECHOES = 200 };
    g_autoptr(Audio) voice = audio_noise(random_numbers, RATE, 1, HOPS * HOP);
    g_autoptr(Audio) heard = audio_new(RATE, MICS, HOPS * HOP);
    for (int i = 0; i < MICS; i++) {
        int late = i ? 3 * MS : late_ms * MS;
        add_echo(heard, i, voice, 0, i ? 0.25F : 1, late, 0);
        for (int n = 0; n < ECHOES; n++)
            add_echo(heard, i, voice, 0, g_rand_boolean(random_numbers) ? 0.015F : -0.015F,
                     late + g_rand_int_range(random_numbers, 4 * MS, 50 * MS), 0);
    }
    scale(heard, 0, 0, HOPS, powf(10, gain_db / 20));
    BssFrameStore store = store_of(heard, HOPS);
    bss_proximity_note(&store);
    bss_leads_follow_weak(&store);
    return store;
}

static void test_a_weak_microphone_is_told_from_a_late_one(void)
{
    for (int gain_db = -30; gain_db <= -15; gain_db += 5) {
        BssFrameStore store = near_the_first((float)gain_db, 0);
        g_assert_cmpfloat_with_epsilon(store.boosts_db[0] - store.boosts_db[1], (float)-gain_db, 2);
        g_assert_false(bss_leads_follow_weak(&store));
    }
    for (int late_ms = 0; late_ms <= 20; late_ms++) {
        BssFrameStore store = near_the_first(0, late_ms);
        g_assert_cmpfloat(store.boosts_db[0] - store.boosts_db[1], ==, 0);
    }
}

static void test_evidence_goes_to_the_talker(void)
{
    g_autoptr(Audio) audio = bursts(200);
    scale(audio, 0, 0, 200, 1e-3F);
    BssFrameStore store = store_of(audio, 200);
    BssAssignment pair = bss_assignment_of(2, 2, (int[]){0, 1});
    BssEvidence evidence = bss_activity_evidence(&store, 0, store.count);
    BssPrior prior = bss_activity_prior(&evidence, &pair);
    g_assert_cmpfloat(evidence.hops[1], >, BSS_KNOWN);
    g_assert_cmpfloat(prior.weights[0], >, 0.9);
    g_assert_cmpfloat(prior.weights[1], <, 0.1);
    bss_activity_reorder(&store, &SWAP);
    g_assert_cmpfloat(bss_activity_evidence(&store, 0, store.count).hops[0], ==, evidence.hops[1]);
}

/* Source 1 starts to leak at a known frame, or has always leaked, or never does. */
static void test_new_leak_is_a_move(void)
{
    enum { HOPS = 300, MOVE = 270 };
    BssAssignment pair = bss_assignment_of(2, 2, (int[]){0, 1});
    static const int firsts[] = {MOVE, 0, HOPS};
    for (int n = 0; n < 3; n++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(1);
        g_autoptr(Audio) audio = audio_bursts(random, RATE, MICS, HOPS * HOP, 2 * HOP);
        scale(audio, 0, HOPS / 2, HOPS, 0.02F);
        add_echo(audio, 0, audio, 1, 0.3F, 5, firsts[n] * HOP);
        BssFrameStore store = store_of(audio, HOPS);
        BssOutputView view = {&store, identity(&store), &pair};
        BssLeakage leakage = bss_leakage(&view);
        g_assert_true(leakage.judged[1]);
        if (firsts[n] == HOPS) {
            assert_at_most(leakage.misfit[1], MOVE_MISFIT);
            continue;
        }
        assert_at_least(leakage.misfit[1], 0.3);
        int move = bss_change_locate(&view, leakage.worst);
        if (firsts[n] == 0) {
            g_assert_cmpint(move, ==, -1);
            continue;
        }
        assert_at_most(abs(move - MOVE), BSS_RECENT / 2.0);
        bss_change_forget(&store, 1, move, HARMLESS_SHARE);
        g_assert_cmpfloat(bss_activity_evidence(&store, 0, remembered(&store, 0, move)).hops[1], <,
                          1);
        g_assert_cmpint(remembered(&store, move + 1, HOPS), ==, HOPS - move - 1);
    }
}

static void test_dependence_is_found_at_any_delay(void)
{
    BssAssignment pair = bss_assignment_of(2, 2, (int[]){0, 1});
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 12; trial++) {
        g_autoptr(Audio) audio =
            audio_bursts(random, RATE, MICS, g_rand_int_range(random, 150, 500) * HOP, 2 * HOP);
        BssDependence kind = trial % 3;
        int delay =
            kind == BSS_LATE_ECHO ? g_rand_int_range(random, RATE / 8, RATE * 6 / 10) : trial;
        add_echo(audio, trial % 2, audio, 1 - trial % 2, kind == BSS_INDEPENDENT ? 0 : 0.2F, delay,
                 0);
        BssFrameStore store = store_of(audio, 500);
        BssOutputView view = {&store, identity(&store), &pair};
        g_assert_cmpint(bss_dependence(&view, store.count), ==, kind);
    }
}

static bool suspects(BssChangeDetector *detector, int row, float misfit)
{
    BssLeakage leakage = {.worst = row};
    leakage.judged[row] = true;
    leakage.misfit[row] = misfit;
    bool suspected = bss_change_detector_suspects(detector, &leakage, true);
    bss_change_detector_accept(detector, &leakage);
    return suspected;
}

/* Of a source that usually misfits by 0.1, with a stray chunk and a lean of 2 s now and then. */
static BssChangeDetector restless_detector(void)
{
    BssChangeDetector detector = bss_change_detector_new(2);
    for (int chunk = 0; chunk < 1000; chunk++) {
        float noise = (float)g_rand_double_range(random_numbers, 0.05, 0.15);
        bool leans = chunk % 100 < BSS_CHUNKS(2000);
        g_assert_false(suspects(&detector, 0, chunk % 100 == 50 ? 0.6F : leans ? 0.3F : noise));
    }
    return detector;
}

static void test_step_is_detected_and_noise_is_not(void)
{
    BssChangeDetector detector = restless_detector();
    g_assert_false(suspects(&detector, 0, 0.6F));
    g_assert_true(suspects(&detector, 0, 0.6F));
}

/* A second source's change shows while the first one's is still being followed. */
static void test_signs_count_before_a_source_is_established(void)
{
    BssChangeDetector detector = restless_detector();
    BssLeakage leakage = {.judged = {true}, .misfit = {0.6F}};
    for (int chunk = 0; chunk < BSS_CHUNKS(BETWEEN_MOVES_MS); chunk++) {
        g_assert_false(bss_change_detector_suspects(&detector, &leakage, false));
        bss_change_detector_accept(&detector, &leakage);
    }
    g_assert_true(suspects(&detector, 0, 0.6F));
}

static void test_lean_that_lasts_is_a_move(void)
{
    BssChangeDetector detector = restless_detector();
    for (int chunk = 1; chunk < BSS_CHUNKS(MOVE_LASTS_MS); chunk++) {
        g_assert_false(suspects(&detector, 0, 0.3F));
        g_assert_false(suspects(&detector, 1, 0.1F));
    }
    g_assert_true(suspects(&detector, 0, 0.3F));
}

static void test_updates_thin_out_until_a_new_source(void)
{
    BssPacer pacer = {.rows = 2, .capacity = 1000};
    BssEvidence evidence = {0};
    BssLeakage leakage = {0};
    int updates[2] = {0};
    for (int chunk = 0; chunk < 200; chunk++) {
        evidence.hops[0] += 2;
        bss_pacer_count(&pacer, 4, pacer.capacity);
        if (bss_pacer_decide(&pacer, 4, &evidence, &leakage) != BSS_NO_REASON) {
            bss_pacer_updated(&pacer, &evidence);
            updates[chunk / 100]++;
        }
    }
    g_assert_cmpint(updates[0], >=, 6);
    g_assert_cmpint(updates[1], >=, 1);
    g_assert_cmpint(updates[1], <=, 2);
    evidence.hops[1] = 4;
    g_assert_cmpint(bss_pacer_decide(&pacer, 4, &evidence, &leakage), ==, BSS_NEW_SOURCE);
}

static void test_room_tone_does_not_put_off_learning(void)
{
    BssPacer pacer = {.rows = 2, .capacity = 1000};
    BssEvidence evidence = {0};
    BssLeakage leakage = {0};
    bss_pacer_count(&pacer, 400, 400);
    bss_pacer_updated(&pacer, &evidence);
    bss_pacer_count(&pacer, 4, 404);
    g_assert_cmpint(bss_pacer_decide(&pacer, 4, &evidence, &leakage), ==, BSS_NO_REASON);
    bss_pacer_count(&pacer, 4, 12);
    g_assert_cmpint(bss_pacer_decide(&pacer, 4, &evidence, &leakage), ==, BSS_MORE_SOUND);
}

/* A whole learner, and a sink that notes what it is given. */
typedef struct {
    BssFilterSink sink;
    BssSettings settings;
    BssLearner *learner;
    int64_t heard;
    int count;
    struct {
        int64_t start, heard;
        bool converged;
    } posts[200];
} Rig;

static void note(BssFilterSink *sink, const BssFilters *filters, int64_t start, BssFilterFit fit)
{
    Rig *rig = (Rig *)sink;
    (void)filters;
    g_assert_cmpint(rig->count, <, G_N_ELEMENTS(rig->posts));
    rig->posts[rig->count].start = start;
    rig->posts[rig->count].heard = rig->heard;
    rig->posts[rig->count++].converged = fit.converged;
}

static Rig *rig_new(int ahead)
{
    Rig *rig = BSS_NEW(&arena, Rig, 1);
    rig->sink.post = note;
    rig->settings = (BssSettings){.rate = RATE, .channels = MICS, .sources = MICS, .threads = 1};
    rig->learner = bss_iva_open(
        &(BssCoreSetup){.settings = &rig->settings, .ahead = ahead, .arena = &arena}, 200);
    return rig;
}

static BssKnowledge *knowledge_of(const Rig *rig)
{
    return &((BssScheduler *)rig->learner)->knowledge;
}

/* Two talkers, who each leak into the other's microphone with this gain. */
static Audio *leaky(int seconds, float leak)
{
    g_autoptr(Audio) sources = bursts(seconds * RATE / HOP);
    Audio *x = audio_part(sources, MICS, 0, sources->frames);
    add_echo(x, 0, sources, 1, leak, 9, 0);
    add_echo(x, 1, sources, 0, leak, 14, 0);
    return x;
}

static BssChunk next_chunk(Rig *rig, const Audio *x, int at, const float **planes, int ahead)
{
    int size = rig->learner->chunk;
    for (int mic = 0; mic < MICS; mic++)
        planes[mic] = x->planes[mic] + at;
    rig->heard += size;
    return (BssChunk){.inputs = planes,
                      .frames = size,
                      .position = rig->heard - size,
                      .deadline = rig->heard - ahead,
                      .follows = at > 0};
}

static void teach(Rig *rig, int seconds, float leak, int ahead)
{
    g_autoptr(Audio) x = leaky(seconds, leak);
    for (int at = 0; at + rig->learner->chunk <= x->frames; at += rig->learner->chunk) {
        const float *planes[MICS];
        BssChunk chunk = next_chunk(rig, x, at, planes, ahead);
        rig->learner->ops->learn(rig->learner, &chunk, &rig->sink);
    }
}

/* Either makes the matrices put into one output what its microphone did not hear. */
static void test_new_gain_is_told_from_a_rustle(void)
{
    for (int rustles = 0; rustles < 2; rustles++) {
        Rig *rig = rig_new(0);
        BssKnowledge *k = knowledge_of(rig);
        teach(rig, 20, 0.4F, 0);
        g_autoptr(Audio) x = bursts(2 * RATE / HOP);
        scale(x, 1, 0, 2 * RATE / HOP, 0.01F);
        add_echo(x, 1, x, 0, 0.4F, 14, 0);
        g_autoptr(Audio) rustle = audio_noise(random_numbers, RATE, 1, x->frames);
        add_echo(x, 0, rustles ? rustle : x, 0, 7, 0, 0);
        BssNews news = {0};
        for (int at = 0; at + rig->learner->chunk <= x->frames && !news.new_gain;
             at += rig->learner->chunk) {
            const float *planes[MICS];
            BssChunk chunk = next_chunk(rig, x, at, planes, 0);
            news = bss_knowledge_observe(k, &chunk);
            g_assert_true(!rustles || news.reason != BSS_MOVE);
        }
        g_assert_cmpint(news.new_gain, ==, !rustles);
        if (news.new_gain) {
            bss_knowledge_follow_move(k, news);
            g_assert_cmpint(k->store.count, <=, BSS_HOPS(2000));
        }
    }
}

/* The matrices are wrong for all the sound alike. */
static void test_misfit_after_a_drift_is_a_move(void)
{
    for (int drifted = 0; drifted < 2; drifted++) {
        Rig *rig = rig_new(0);
        BssKnowledge *k = knowledge_of(rig);
        teach(rig, 20, 0.4F, 0);
        bss_estimate_reset(&k->estimate, &k->geometry);
        int64_t in_step = drifted ? rig->heard : 0;
        g_autoptr(Audio) x = leaky(4, 0.4F);
        bool moved = false;
        for (int at = 0; at + rig->learner->chunk <= x->frames; at += rig->learner->chunk) {
            const float *planes[MICS];
            BssChunk chunk = next_chunk(rig, x, at, planes, 0);
            chunk.in_step = in_step;
            moved |= bss_knowledge_observe(k, &chunk).reason == BSS_MOVE;
        }
        g_assert_cmpint(moved, ==, drifted);
    }
}

static void test_live_converges_and_a_move_undoes_that(void)
{
    Rig *rig = rig_new(0);
    teach(rig, 30, 0.4F, 0);
    g_assert_cmpint(rig->posts[0].start, ==, BSS_AT_ONCE);
    g_assert_cmpint(rig->posts[0].heard, <=, RATE);
    g_assert_false(rig->posts[0].converged);
    g_assert_true(rig->posts[rig->count - 1].converged);
    int before = rig->count;
    teach(rig, 3, -0.4F, 0);
    g_assert_cmpint(rig->count, >, before);
    g_assert_false(rig->posts[rig->count - 1].converged);
}

/* However long the sound has lasted. */
static void test_large_change_is_not_converged(void)
{
    Rig *rig = rig_new(0);
    BssKnowledge *k = knowledge_of(rig);
    teach(rig, 20, 0.4F, 0);
    bss_estimate_reset(&k->estimate, &k->geometry);
    for (int update = 0; update < 4; update++) {
        bss_knowledge_update(k, &THOROUGH_EFFORT, k->geometry.bands);
        g_assert_true(update > 0 || !bss_knowledge_converged(k));
    }
    g_assert_true(bss_knowledge_converged(k));
}

static void test_recording_solves_each_stretch_in_time(void)
{
    enum { AHEAD = 6 * RATE };
    Rig *rig = rig_new(AHEAD);
    teach(rig, 20, 0.4F, AHEAD);
    g_assert_cmpint(rig->count, >=, 2);
    g_assert_cmpint(rig->count, <=, 4);
    g_assert_cmpint(rig->posts[0].start, ==, 0);
    for (int n = 0; n < rig->count; n++) {
        int64_t seen = rig->posts[n].heard - rig->posts[n].start;
        g_assert_cmpint(seen, >, AHEAD);
        g_assert_cmpint(seen, <=, AHEAD + rig->learner->chunk);
    }
}

static void test_baselines_follow_their_sources(void)
{
    Rig *rig = rig_new(0);
    BssKnowledge *k = knowledge_of(rig);
    teach(rig, 6, 0.4F, 0);
    for (ptrdiff_t band = 0; band < k->geometry.bands; band++)
        bss_permute(&SWAP, k->estimate.demixing + band * MICS * MICS, MICS, MICS * sizeof(BssBins));
    k->detector.baselines[0].usual = 0.25F;
    k->detector.baselines[1].usual = 0.5F;
    bss_knowledge_update(k, &THOROUGH_EFFORT, k->geometry.bands);
    g_assert_cmpfloat(k->detector.baselines[0].usual, ==, 0.5);
    g_assert_cmpfloat(k->detector.baselines[1].usual, ==, 0.25);
}

static void test_warm_start_is_held_only_if_it_fits(void)
{
    for (int fits = 0; fits < 2; fits++) {
        Rig *rig = rig_new(0);
        float taps[MICS][MICS][16] = {0};
        taps[0][0][0] = taps[1][1][0] = 1;
        taps[0][1][9] = taps[1][0][14] = fits ? -0.4F : 0.4F;
        rig->learner->ops->warm_start(rig->learner, &(BssFilters){MICS, MICS, 16, 0, **taps, NULL});
        teach(rig, 3, 0.4F, 0);
        g_assert_cmpint(knowledge_of(rig)->warm_start.held, ==, fits);
    }
}

static void test_trace(void)
{
    if (g_test_subprocess()) {
        teach(rig_new(0), 2, 0.4F, 0);
        return;
    }
    g_test_trap_subprocess(NULL, 0, 0);
    g_test_trap_assert_stderr("");
    g_setenv("BSSDEMIX_TRACE", "1", TRUE);
    g_test_trap_subprocess(NULL, 0, 0);
    g_test_trap_assert_stderr("*iva: update for a new source*iva: filters of * taps*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/frame-store/gates", test_a_gate_is_no_mute);
    g_test_add_func("/frame-store/mutes", test_a_mute_is_not_learned_from_unless_it_lasts);
    g_test_add_func("/frame-store/noisy-mutes", test_a_mute_may_leave_noise);
    if (!g_test_subprocess())
        g_unsetenv("BSSDEMIX_TRACE");
    g_test_add_func("/frame-store", test_store_forgets_by_evidence);
    g_test_add_func("/frame-selection", test_selection_leaves_out_pauses_bangs_and_gaps);
    g_test_add_func("/gain-balance", test_gain_is_told_from_a_near_talker);
    g_test_add_func("/weak-microphone", test_a_weak_microphone_is_told_from_a_late_one);
    g_test_add_func("/activity", test_evidence_goes_to_the_talker);
    g_test_add_func("/leakage", test_new_leak_is_a_move);
    g_test_add_func("/dependence", test_dependence_is_found_at_any_delay);
    g_test_add_func("/change-detector", test_step_is_detected_and_noise_is_not);
    g_test_add_func("/pacer", test_updates_thin_out_until_a_new_source);
    g_test_add_func("/pacer/room-tone", test_room_tone_does_not_put_off_learning);
    g_test_add_func("/warm-start", test_warm_start_is_held_only_if_it_fits);
    g_test_add_func("/knowledge/baselines", test_baselines_follow_their_sources);
    g_test_add_func("/knowledge/converged", test_large_change_is_not_converged);
    g_test_add_func("/second-move", test_signs_count_before_a_source_is_established);
    g_test_add_func("/lasting-lean", test_lean_that_lasts_is_a_move);
    g_test_add_func("/new-gain", test_new_gain_is_told_from_a_rustle);
    g_test_add_func("/live-scheduler", test_live_converges_and_a_move_undoes_that);
    g_test_add_func("/recording-scheduler", test_recording_solves_each_stretch_in_time);
    g_test_add_func("/trace", test_trace);
    g_test_add_func("/misfit-after-drift", test_misfit_after_a_drift_is_a_move);
    return run_with_numbers();
}
