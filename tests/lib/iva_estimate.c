/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The estimator's stages, each on a made-up input with a known answer. */
#include "dsp/sizes.h"
#include "iva/estimate/auxiva.h"
#include "iva/estimate/estimator.h"
#include "iva/estimate/output_assignment.h"
#include "iva/estimate/ownership.h"
#include "iva/estimate/permutation_alignment.h"
#include "iva/estimate/short_frames.h"
#include "numbers.h"
#include "scene.h"

enum { RATE = 8000, MICS = 2, CELLS = MICS * MICS, FRAMES = 120, HOPS = 400 };

static const BssPrior KNOWN = {0};
static bool live[BSS_MOST_BANDS];

static BssIvaEstimator *estimator_new(int rate, int lead, int tail, bool newton)
{
    static const atomic_bool never;
    BssGeometry g = bss_geometry(rate, MICS);
    BssIvaEstimator *estimator = BSS_NEW(&arena, BssIvaEstimator, 1);
    *estimator = bss_iva_estimator_new(&arena, &g, &(BssLimits){HOPS, 2, newton, MICS, lead, tail},
                                       (BssWorkers){bss_pool_new(&arena, 1), 1, &never});
    return estimator;
}

/* Spectra of two sources, and the matrices that mix them. */
typedef struct {
    const BssWorkspace *space;
    BssFrames frames;
    BssBins *mixing;
    BssEstimate estimate;
} Spectra;

static Spectra spectra_new(bool instantaneous)
{
    Spectra s = {.space = &estimator_new(RATE, 0, 1, false)->space};
    ptrdiff_t bands = s.space->geometry.bands;
    BssBins *x = random_floats(bands * FRAMES * MICS * sizeof *x);
    float levels[FRAMES][MICS];
    for (int t = 0; t < FRAMES; t++)
        for (int k = 0; k < MICS; k++)
            levels[t][k] = powf(10, (float)g_rand_double_range(random_numbers, -1.5, 0));
    s.mixing = random_floats(bands * CELLS * sizeof *s.mixing);
    for (ptrdiff_t band = 0; band < bands; band++) {
        BssBins *a = s.mixing + band * CELLS;
        a[0] = a[3] = (BssBins){vec_all(1), vec_all(0)};
        for (int cell = 1; cell <= 2; cell++)
            a[cell] = bins_scale(instantaneous ? a[0] : a[cell], vec_all(0.3F * (float)cell));
        for (int t = 0; t < FRAMES; t++) {
            BssBins *frame = x + (band * FRAMES + t) * MICS;
            BssBins sources[MICS] = {bins_scale(frame[0], vec_all(levels[t][0])),
                                     bins_scale(frame[1], vec_all(levels[t][1]))};
            for (ptrdiff_t i = 0; i < MICS; i++)
                frame[i] = bins_mac(bins_mul(a[i * MICS], sources[0]), a[i * MICS + 1], sources[1]);
        }
    }
    s.frames = (BssFrames){MICS, FRAMES, (int)bands, 1, live, x, NULL, 0};
    s.estimate = bss_estimate_new(&arena, &s.space->geometry);
    return s;
}

/* Of W A, off its diagonal against on it. */
static double crosstalk_db(const Spectra *s)
{
    double powers[2] = {1e-30, 1e-30};
    for (ptrdiff_t band = 0; band < s->frames.bands; band++) {
        BssBins global[CELLS];
        matrix_multiply(global, s->estimate.demixing + band * CELLS, s->mixing + band * CELLS, MICS,
                        MICS);
        for (int cell = 0; cell < CELLS; cell++)
            powers[cell / MICS == cell % MICS] += vec_sum(bins_power(global[cell]));
    }
    return ratio_db(powers[0], powers[1]);
}

static void set_true_inverse(Spectra *s)
{
    for (ptrdiff_t band = 0; band < s->frames.bands; band++)
        matrix_invert(s->estimate.demixing + band * CELLS, s->mixing + band * CELLS, MICS);
}

static BssAuxIva begin(Spectra *s)
{
    return bss_auxiva_begin(s->space, &s->frames, &KNOWN, (BssSourceModel){.floor = 0.003F},
                            s->estimate.demixing, s->estimate.powers);
}

static void test_each_round_lowers_the_cost(void)
{
    Spectra s = spectra_new(false);
    BssAuxIva descent = begin(&s);
    for (int round = 0; round < 3; round++) {
        bss_auxiva_sum_up(s.space, &descent, &s.estimate);
        double before = s.estimate.cost;
        bss_auxiva_improve(s.space, &descent, 1);
        bss_auxiva_sum_up(s.space, &descent, &s.estimate);
        g_assert_cmpfloat(s.estimate.cost, <, before);
    }
}

static void test_known_mixing_is_undone(void)
{
    Spectra s = spectra_new(false);
    assert_at_least(crosstalk_db(&s), -10);
    bss_short_frames_solve(s.space, &s.frames, &KNOWN, &s.estimate);
    assert_at_most(crosstalk_db(&s), -25);
}

/* In the limit, the prior leaves the microphones as they are. */
static void test_prior_holds_back(void)
{
    Spectra s = spectra_new(false);
    double unseparated = crosstalk_db(&s);
    bss_short_frames_solve(s.space, &s.frames, &(BssPrior){.weights = {1e5F, 1e5F}}, &s.estimate);
    g_assert_cmpfloat_with_epsilon(crosstalk_db(&s), unseparated, 0.5);
}

/* A stretch of whole bands is swapped, and single bins everywhere. */
static void test_permuted_bins_come_back(void)
{
    Spectra s = spectra_new(false);
    set_true_inverse(&s);
    for (ptrdiff_t band = 0; band < s.frames.bands; band++) {
        BssMask swapped = {0};
        swapped[g_rand_int_range(random_numbers, 0, BSS_LANES)] = -1;
        BssBins *rows = s.estimate.demixing + band * CELLS;
        matrix_swap_rows(rows, rows + MICS, band >= 30 && band < 50 ? ~swapped : swapped, MICS);
    }
    assert_at_least(crosstalk_db(&s), -5);
    BssAuxIva descent = begin(&s);
    bool moved[BSS_MOST_BANDS] = {false};
    bss_align_permutations(s.space, &s.frames, &KNOWN, descent.envelopes, descent.heard,
                           s.estimate.demixing, moved);
    assert_at_most(crosstalk_db(&s), -60);
}

/* Only the bands that changed are measured again. */
static void test_alignment_leaves_fresh_measures(void)
{
    Spectra s = spectra_new(false);
    set_true_inverse(&s);
    for (ptrdiff_t band = 0; band < s.frames.bands; band += 5) {
        BssMask one = {0, 0, -1};
        BssBins *rows = s.estimate.demixing + band * CELLS;
        matrix_swap_rows(rows, rows + MICS, band % 3 ? one : one | ~one, MICS);
    }
    BssAuxIva descent = begin(&s);
    bss_auxiva_align(s.space, &descent);
    size_t bytes = sizeof(float) * bss_table_at(&s.frames, s.frames.bands, 0);
    g_autofree float *envelopes = g_memdup2(descent.envelopes, bytes);
    descent = begin(&s);
    g_assert_cmpmem(envelopes, bytes, descent.envelopes, bytes);
}

static void test_one_matrix_wins_only_without_a_room(void)
{
    for (int instantaneous = 0; instantaneous < 2; instantaneous++) {
        Spectra s = spectra_new(instantaneous);
        BssEstimate matrix = bss_estimate_new(&arena, &s.space->geometry);
        bss_short_frames_solve(s.space, &s.frames, &KNOWN, &s.estimate);
        bss_short_frames_try_instantaneous(s.space, &s.frames, &KNOWN, 10, &matrix, &s.estimate);
        g_assert_cmpint(s.estimate.instantaneous, ==, instantaneous);
        assert_at_most(crosstalk_db(&s), instantaneous ? -40 : -25);
    }
}

static void test_change_is_the_leak_between_estimates(void)
{
    Spectra s = spectra_new(true);
    BssEstimate before = bss_estimate_new(&arena, &s.space->geometry);
    for (ptrdiff_t band = 0; band < BSS_ACTIVITY_BANDS; band++) {
        before.demixing[band * CELLS + 1].im = vec_all(0.2F);
        s.estimate.powers[band * MICS] = s.estimate.powers[band * MICS + 1] = vec_all(1);
    }
    assert_near(bss_short_frames_change(&s.frames, &KNOWN, before.demixing, &s.estimate),
                0.04 / 2.04, 1e-5);
}

static void test_sources_go_to_their_microphones(void)
{
    BssAssignment pair = bss_assignment_of(2, 2, (int[]){0, 1});
    static const float unknown[3] = {0};
    static const float far[] = {1, 4, 4, 1};
    static const float alike[] = {1, 1.1F, 1.1F, 1};
    g_assert_cmpint(bss_assign_outputs(&pair, far, BSS_ORDER_SETTLED, unknown).to[0], ==, 1);
    g_assert_cmpint(bss_assign_outputs(&pair, alike, BSS_ORDER_UNHEARD, unknown).to[0], ==, 1);
    g_assert_cmpint(bss_assign_outputs(&pair, alike, BSS_ORDER_SETTLED, unknown).to[0], ==, 0);

    BssAssignment spare = bss_assignment_of(3, 2, (int[]){0, 2});
    static const float voice_in_the_middle[] = {9, 1, 0, 1, 9, 1, 0, 0, 0.01F};
    bss_assign_outputs(&spare, voice_in_the_middle, BSS_ORDER_UNHEARD, unknown);
    g_assert_cmpint(spare.row[1], ==, 1);
    g_assert_true(spare.background[2]);

    static const float nearer_the_spare[] = {1, 0, 2.5F, 0, 1, 0, 0, 0, 0.01F};
    for (int familiar = 0; familiar < 2; familiar++) {
        spare = bss_assignment_of(3, 2, (int[]){0, 1});
        bss_assign_outputs(&spare, nearer_the_spare, BSS_ORDER_SETTLED,
                           (float[3]){(float)(familiar * BSS_FAMILIAR)});
        g_assert_cmpint(spare.row[0], ==, familiar ? 0 : 2);
    }

    static const float reverberation_and_a_voice[] = {9, 1, 1, 0, 1, 0, 0, 0, 1};
    spare = bss_assignment_of(3, 2, (int[]){0, 1});
    bss_assign_outputs(&spare, reverberation_and_a_voice, BSS_ORDER_SETTLED,
                       (float[]){200, 20, 100});
    g_assert_cmpint(spare.row[1], ==, 2);

    static const float a_voice_and_louder_reverberation[] = {9, 1, 1, 0, 1, 0, 0, 0, 3};
    spare = bss_assignment_of(3, 2, (int[]){0, 1});
    bss_assign_outputs(&spare, a_voice_and_louder_reverberation, BSS_ORDER_SETTLED,
                       (float[]){200, 100, 20});
    g_assert_cmpint(spare.row[1], ==, 1);
}

/* Microphone 0 hears the source of row 1 so much louder, and so much sooner. */
static int owner_of(double louder_db, double sooner_ms, float gain)
{
    Spectra s = spectra_new(false);
    float size = (float)pow(10, louder_db / 20);
    for (ptrdiff_t band = 0; band < BSS_ACTIVITY_BANDS; band++) {
        for (int lane = 0; lane < BSS_LANES; lane++) {
            double phase = 2 * M_PI * (double)(band * BSS_LANES + lane) * sooner_ms / FRAME_MS;
            s.estimate.demixing[band * CELLS + 1].re[lane] = -size * (float)cos(phase);
            s.estimate.demixing[band * CELLS + 1].im[lane] = -size * (float)sin(phase);
        }
    }
    memcpy(s.estimate.heard, (float[]){1, 0, size * size, 1}, CELLS * sizeof(float));
    BssAssignment pair = bss_assignment_of(2, 2, (int[]){0, 1});
    bss_find_owners(&pair, &s.estimate, live, (float[]){1, gain});
    bss_give_to_owners(&pair, s.estimate.demixing);
    assert_near(cabs(lane_of(s.estimate.demixing + 1, 3)), pair.owner[1] ? size : 0, 1e-4);
    g_assert_cmpint(pair.owner[0], ==, 0);
    return pair.owner[1];
}

static void test_a_microphone_keeps_what_it_hears_first_and_best(void)
{
    g_assert_cmpint(owner_of(10, 3, 1), ==, 0);
    g_assert_cmpint(owner_of(0, 3, 4), ==, 0);
    g_assert_cmpint(owner_of(10, -3, 1), ==, 1);  /* a hot microphone */
    g_assert_cmpint(owner_of(10, 0.2, 1), ==, 1); /* an array */
    g_assert_cmpint(owner_of(3, 3, 1), ==, 1);    /* scattered microphones */
    g_assert_cmpint(owner_of(-10, 3, 1), ==, 1);  /* a late track */
}

static void test_reference_keeps_a_forgotten_source(void)
{
    Spectra s = spectra_new(false);
    BssBins *reference = bss_estimate_new(&arena, &s.space->geometry).demixing;
    for (ptrdiff_t band = 0; band < BSS_ACTIVITY_BANDS; band++) {
        reference[band * CELLS + 1].re = vec_all(-0.5F);
        s.estimate.demixing[band * CELLS + 2].re = vec_all(-0.25F);
    }
    bss_update_reference(reference, s.estimate.demixing, (bool[]){true, false}, MICS);
    BssBins mixing[CELLS];
    matrix_invert(mixing, reference, MICS);
    assert_near(lane_of(mixing + 1, 0), 0.5, 1e-5);
    assert_near(lane_of(mixing + 2, 0), 0.25, 1e-5);
}

static void test_swap_against_the_reference_is_found(void)
{
    Spectra s = spectra_new(false);
    BssAssignment pair = bss_assignment_of(2, 2, (int[]){0, 1});
    BssEstimate reference = bss_estimate_new(&arena, &s.space->geometry);
    set_true_inverse(&s);
    bss_estimate_copy(&reference, &s.estimate, &s.space->geometry);
    g_assert_cmpint(bss_match_reference(&pair, s.estimate.demixing, reference.demixing).to[0], ==,
                    0);
    bss_short_frames_reorder(s.space, &s.frames, &KNOWN, &(BssPermutation){{1, 0}}, &s.estimate);
    g_assert_cmpint(bss_match_reference(&pair, s.estimate.demixing, reference.demixing).to[0], ==,
                    1);
}

/* Microphone 0 hears source 1 too, at half its level and later than a short frame can reach. So
 * the answer is one tap of -0.5. Returns how far the filter is from that. */
static double echo_error_db(int levels, int newton_rounds)
{
    enum { DELAY = 600, REACH = 4096 };
    BssIvaEstimator *estimator = estimator_new(RATE, REACH, REACH, true);
    const BssGeometry *g = &estimator->space.geometry;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Audio) x = audio_bursts(random, RATE, MICS, HOPS * g->hop, 3000);
    add_echo(x, 0, x, 1, 0.5F, DELAY, 0);
    float *samples = BSS_NEW(&arena, float, (size_t)MICS * x->frames);
    int places[HOPS];
    int fourths[HOPS / 4];
    for (ptrdiff_t place = 0; place < HOPS; place++) {
        places[place] = (int)place;
        fourths[place / 4] = (int)place / 4 * 4;
        for (int i = 0; i < MICS; i++)
            bss_copy(samples + (place * MICS + i) * g->hop, x->planes[i] + place * g->hop, g->hop);
    }
    BssPlan plan = {.sound = {MICS, HOPS, g->hop, samples, places},
                    .live = live,
                    .rounds = 4,
                    .newton = {{places, HOPS - bss_newton_refine_span(levels)},
                               newton_rounds,
                               NEWTON_FLOOR_DB}};
    for (int level = 1; level <= levels; level++)
        plan.starts[level] = (BssPlaces){fourths, HOPS / 4 - 2};
    BssEstimate identity = bss_estimate_new(&arena, g);
    BssAssignment pair = bss_assignment_of(2, 2, (int[]){0, 1});
    BssFilters filters =
        bss_iva_estimator_filters(estimator, &plan, &KNOWN, &identity, NULL, &pair);
    float *taps = bss_filters_at(&filters, 0, 1);
    taps[filters.lead + DELAY] += 0.5F;
    return ratio_db(energy(taps, NULL, filters.length), 0.25);
}

static void test_long_frames_fit_a_late_echo(void)
{
    double error = echo_error_db(2, 0);
    assert_at_most(error, -12);
    assert_at_most(error - echo_error_db(1, 0), -3);
}

static void test_newton_improves_on_frames(void)
{
    assert_at_most(echo_error_db(2, 3) - echo_error_db(2, 0), -3);
}

/* At a rate with two bands, the taps go to matrices and come back through the crossover. */
static void test_known_response_is_designed(gconstpointer rate)
{
    enum { LEAD = 700, LENGTH = 3000 };
    BssIvaEstimator *estimator = estimator_new(GPOINTER_TO_INT(rate), LEAD, LENGTH - LEAD, false);
    const BssGeometry *g = &estimator->space.geometry;
    BssFilters wanted = {MICS, MICS, LENGTH, LEAD, BSS_NEW(&arena, float, (size_t)CELLS *LENGTH),
                         NULL};
    bss_filters_at(&wanted, 0, 0)[LEAD] = bss_filters_at(&wanted, 1, 1)[LEAD] = 1;
    /* Smooth, as nothing above the edge of hearing comes back. */
    for (int t = -8; t <= 8; t++)
        bss_filters_at(&wanted, 0, 1)[LEAD + 100 + t] = 0.3F * expf((float)(-t * t) / 3);
    BssEstimate estimate = bss_estimate_new(&arena, g);
    BssResponse response = bss_response_new(&arena, g, 1);
    bss_fir_design_invert(&estimator->design, &wanted, 0, g->bands, estimate.demixing);
    bss_fir_design_invert(&estimator->design, &wanted, 1, g->low_bands << 1, response.demixing);
    BssAssignment pair = bss_assignment_of(2, 2, (int[]){0, 1});
    BssFilters got =
        bss_fir_design(&estimator->space, &estimator->design, &estimate, &response, &pair);
    g_assert_cmpint(got.lead, ==, LEAD);
    double error = 0;
    for (int cell = 0; cell < CELLS; cell++)
        error += energy(bss_filters_at(&got, cell / MICS, cell % MICS),
                        bss_filters_at(&wanted, cell / MICS, cell % MICS), got.length);
    assert_at_most(ratio_db(error, energy(bss_filters_at(&wanted, 0, 1), NULL, LENGTH)), -40);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    memset(live, true, sizeof live);
    g_test_add_func("/auxiva/each-round-lowers-the-cost", test_each_round_lowers_the_cost);
    g_test_add_func("/short-frames/known-mixing-is-undone", test_known_mixing_is_undone);
    g_test_add_func("/short-frames/prior-holds-back", test_prior_holds_back);
    g_test_add_func("/short-frames/one-matrix", test_one_matrix_wins_only_without_a_room);
    g_test_add_func("/short-frames/change", test_change_is_the_leak_between_estimates);
    g_test_add_func("/permutation-alignment", test_permuted_bins_come_back);
    g_test_add_func("/alignment-leaves-fresh-measures", test_alignment_leaves_fresh_measures);
    g_test_add_func("/ownership", test_a_microphone_keeps_what_it_hears_first_and_best);
    g_test_add_func("/output-assignment/forgotten-source", test_reference_keeps_a_forgotten_source);
    g_test_add_func("/output-assignment/nearest", test_sources_go_to_their_microphones);
    g_test_add_func("/output-assignment/reference", test_swap_against_the_reference_is_found);
    g_test_add_func("/multiresolution", test_long_frames_fit_a_late_echo);
    g_test_add_func("/newton-refine", test_newton_improves_on_frames);
    g_test_add_data_func("/fir-design/one-band", GINT_TO_POINTER(16000),
                         test_known_response_is_designed);
    g_test_add_data_func("/fir-design/two-bands", GINT_TO_POINTER(48000),
                         test_known_response_is_designed);
    return run_with_numbers();
}
