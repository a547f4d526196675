/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Convolution and correlation go by overlap-save, in blocks of twice the filters' size. A block's
 * outputs are correlated as they come, with margins that have wrapped around. That touches only the
 * far taps of a step through the far taps of the filters, and both are faded. */
#include "newton_refine.h"

#include "debug.h"
#include "dsp/elementwise.h"
#include "dsp/sizes.h"
#include "multiresolution.h"
#include "newton_kernels.h"

/* Spectra are multiplied in slices, which stay in a cache near the core from one cell to the next.
 */
enum { SLICE_BANDS = 4 };

/* What the jobs of one call work on. */
typedef struct {
    const BssWorkspace *space;
    BssNewton room;
    const BssSound *sound;
    const bool *live;
    const BssPrior *prior;
    BssBins *demixing;
    float floor;
    int level;
    int span;   /* hops that a block gives */
    int groups; /* of a block's spectrum */
    int block;  /* the one in hand */
} Pass;

BssNewton bss_newton_refine_new(BssArena *arena, const BssGeometry *g, const BssLimits *limits)
{
    size_t bands = (size_t)g->low_bands * g->mics;
    size_t rows = bands << (limits->top + 2);
    BssNewton room = {
        .kernels = BSS_BEST(bss_newton_kernels),
        .filters = BSS_NEW(arena, BssBins, rows * g->mics),
        .gradient = BSS_NEW(arena, BssBins, rows * g->mics),
        .curvature = BSS_NEW(arena, BssVec, rows * g->mics),
        .spectra = BSS_NEW(arena, BssBins, 2 * rows),
        .weights = BSS_NEW(arena, float, bands),
        .floors = BSS_NEW(arena, float, bands),
        .sine = BSS_NEW(arena, float, g->frame),
        .fade = BSS_NEW(arena, float, (size_t)g->frame << (limits->top + 1)),
        .usable = BSS_NEW(arena, bool, limits->hops),
    };
    for (int t = 0; t < g->frame && !arena->failed; t++)
        room.sine[t] = sinf((float)M_PI * (float)t / (float)g->frame) / (float)g->frame;
    return room;
}

/* The spectra of all blocks, [block][mic][group], serve every round. */
static BssBins *inputs_of(const Pass *p, ptrdiff_t mic)
{
    return p->space->large + ((ptrdiff_t)p->block * p->sound->mics + mic) * p->groups;
}

static BssBins *outputs_of(const Pass *p, ptrdiff_t k)
{
    return p->room.spectra + k * p->groups;
}

static BssBins *scores_of(const Pass *p, int k)
{
    return outputs_of(p, p->sound->mics + k);
}

static float *per_band(const Pass *p, float *table, ptrdiff_t k)
{
    return table + k * p->space->geometry.low_bands;
}

/* Of the short frame that starts so many hops into what the block gives. */
static bool is_usable(const Pass *p, int hops)
{
    int place = p->block * p->span + hops;
    return place < p->sound->count && p->room.usable[place];
}

static ptrdiff_t start_of(const Pass *p, int hops)
{
    return (ptrdiff_t)(p->span / 2 + hops) * p->sound->hop;
}

/* Goes on to the next block that has a usable frame. False after the last, and then starts over. */
static bool next_block(Pass *p)
{
    while (++p->block * p->span < p->sound->count)
        for (int hops = 0; hops < p->span; hops++)
            if (is_usable(p, hops))
                return true;
    p->block = -1;
    return false;
}

static void transform_input(void *context, int mic, int worker)
{
    const Pass *p = context;
    BssTransform *transform = bss_workspace_transform(p->space, p->level + 1, worker);
    int hop = p->sound->hop;
    for (int s = 0; s < 2 * p->span; s++) {
        int place = p->block * p->span - p->span / 2 + s;
        float *to = transform->taps + (ptrdiff_t)s * hop;
        if (place < 0 || place >= p->sound->count)
            bss_zero(to, hop);
        else
            bss_copy(to, bss_sound_at(p->sound, place, mic), hop);
    }
    /* The jump from the end to the start would spread into every bin, and no filter cancels that.
     */
    int edge = transform->size / NEWTON_EDGE_PARTS;
    for (int t = 0; t < edge; t++) {
        float share = (float)t / (float)edge;
        transform->taps[t] *= share;
        transform->taps[transform->size - 1 - t] *= share;
    }
    bss_transform_from_taps(transform, inputs_of(p, mic), 1);
}

static ptrdiff_t slice_start(const Pass *p, int slice)
{
    return (ptrdiff_t)slice * SLICE_BANDS * (2 << p->level);
}

static int slice_bands(const Pass *p, int slice)
{
    return bss_min(SLICE_BANDS, p->space->geometry.low_bands - slice * SLICE_BANDS);
}

static void run_slices(Pass *p, BssJob *job)
{
    bss_workspace_run(p->space, job, p, bss_divide_up(p->space->geometry.low_bands, SLICE_BANDS));
}

static void filter(void *context, int slice, int worker)
{
    const Pass *p = context;
    ptrdiff_t n = p->sound->mics;
    ptrdiff_t first = slice_start(p, slice);
    (void)worker;
    for (ptrdiff_t k = 0; k < n; k++)
        p->room.kernels->filter(
            outputs_of(p, k) + first, p->room.filters + k * n * p->groups + first,
            inputs_of(p, 0) + first, (int)n, p->groups, slice_bands(p, slice) * (2 << p->level));
}

/* Leaves the block's output in the `taps` of the transform that it returns. */
static BssTransform *find_output(const Pass *p, int k, int worker)
{
    BssTransform *transform = bss_workspace_transform(p->space, p->level + 1, worker);
    bss_transform_to_taps(transform, outputs_of(p, k), 1);
    return transform;
}

static BssBins *analyse(const Pass *p, BssTransform *frame, const float *samples)
{
    BssBins *bins = (BssBins *)frame->spectrum;
    bss_fft_to_bins(frame->fft, samples, p->room.sine, bins, 1);
    return bins;
}

/* Sums the power of every other frame in `floors`. */
static void add_powers(void *context, int k, int worker)
{
    const Pass *p = context;
    BssTransform *frame = bss_workspace_transform(p->space, 0, worker);
    if (p->prior->background[k])
        return;
    const float *output = find_output(p, k, worker)->taps;
    float *floors = per_band(p, p->room.floors, k);
    for (int hops = 0; hops < p->span; hops += 2) {
        if (!is_usable(p, hops))
            continue;
        const BssBins *bins = analyse(p, frame, output + start_of(p, hops));
        for (int band = 0; band < frame->groups; band++)
            floors[band] += vec_sum(bins_power(bins[band]));
    }
}

static void find_floors(Pass *p)
{
    int n = p->sound->mics;
    int bands = p->space->geometry.low_bands;
    int frames = 0;
    bss_zero(p->room.floors, (ptrdiff_t)n * bands);
    while (next_block(p)) {
        bss_workspace_run(p->space, transform_input, p, n);
        run_slices(p, filter);
        bss_workspace_run(p->space, add_powers, p, n);
        for (int hops = 0; hops < p->span; hops += 2)
            frames += is_usable(p, hops);
    }
    float scale = p->floor / (float)(bss_max(frames, 1) * BSS_LANES);
    for (int k = 0; k < n; k++) {
        float *floors = per_band(p, p->room.floors, k);
        float total = p->space->samples->sum(floors, bands);
        for (int band = 0; band < bands; band++)
            floors[band] = (floors[band] + 1e-6F * total) * scale + 1e-24F;
    }
}

/* The score function: the output over its own variance, frame by short frame. */
static void find_scores(void *context, int k, int worker)
{
    const Pass *p = context;
    BssTransform *frame = bss_workspace_transform(p->space, 0, worker);
    if (p->prior->background[k])
        return;
    BssTransform *block = find_output(p, k, worker);
    float *scores = block->spectrum; /* as spare room */
    float *weights = per_band(p, p->room.weights, k);
    bss_zero(scores, block->size);
    bss_zero(weights, frame->groups);
    for (int hops = 0; hops < p->span; hops++) {
        if (!is_usable(p, hops))
            continue;
        BssBins *bins = analyse(p, frame, block->taps + start_of(p, hops));
        p->room.kernels->score(bins, per_band(p, p->room.floors, k), weights, frame->groups);
        bss_fft_from_bins(frame->fft, bins, 1, 0, frame->taps, 0);
        p->room.kernels->overlap(scores + start_of(p, hops), frame->taps, p->room.sine,
                                 frame->size);
    }
    bss_fft_to_bins(block->fft, scores, NULL, scores_of(p, k), 1);
    /* Half of a block is scored, and the two windows of a short frame leave 1 / frame. The outputs'
     * spectra lack a factor of the block's size: once in the gradient, and twice in the curvature.
     */
    for (int band = 0; band < frame->groups; band++)
        weights[band] *= (float)block->size / (float)(2 * p->span * frame->size);
}

static void correlate(void *context, int slice, int worker)
{
    const Pass *p = context;
    int n = p->sound->mics;
    int bands = slice_bands(p, slice);
    int width = 2 << p->level;
    ptrdiff_t first = slice_start(p, slice);
    (void)worker;
    for (int cell = 0; cell < n * n; cell++) {
        int k = cell / n;
        const BssBins *y = outputs_of(p, cell % n) + first;
        ptrdiff_t at = (ptrdiff_t)cell * p->groups + first;
        if (p->prior->background[k]) /* such a row takes no steps */
            continue;
        if (cell % n != k)
            p->room.kernels->correlate(p->room.gradient + at, scores_of(p, k) + first, y,
                                       bands * width);
        p->room.kernels->weigh(p->room.curvature + at, y,
                               per_band(p, p->room.weights, k) + (ptrdiff_t)slice * SLICE_BANDS,
                               bands, width);
    }
}

static void clear_sums(void *context, int cell, int worker)
{
    const Pass *p = context;
    ptrdiff_t first = (ptrdiff_t)cell * p->groups;
    (void)worker;
    if (cell % (p->sound->mics + 1))
        memset(p->room.gradient + first, 0, sizeof *p->room.gradient * p->groups);
    memset(p->room.curvature + first, 0, sizeof *p->room.curvature * p->groups);
}

static void spread_filter(void *context, int cell, int worker)
{
    const Pass *p = context;
    BssTransform *low = bss_workspace_transform(p->space, p->level, worker);
    BssTransform *high = bss_workspace_transform(p->space, p->level + 1, worker);
    int n = p->sound->mics;
    int half = low->size / 2;
    float scale = 1 / (float)low->size / (float)high->size;
    bss_transform_to_taps(low, p->demixing + cell, n * n);
    bss_zero(high->taps + half, low->size);
    for (int t = 0; t < half; t++) {
        high->taps[t] = low->taps[t] * scale;
        high->taps[high->size - half + t] = low->taps[half + t] * scale;
    }
    bss_transform_from_taps(high, p->room.filters + (ptrdiff_t)cell * p->groups, 1);
}

/* The curvature of one cell at the filters' size: bin b takes in bins 2b - 2 to 2b + 3. */
static BssVec coarse_curvature(const Pass *p, ptrdiff_t cell, ptrdiff_t group)
{
    const BssVec *fine = p->room.curvature + cell * p->groups + 2 * group;
    BssVec a = fine[0];
    BssVec b = fine[1];
    BssVec pairs = __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14) +
                   __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15);
    BssVec below = group ? fine[-1] : a;
    BssVec above = 2 * group + 2 < p->groups ? fine[2] : b;
    return (pairs + __builtin_shufflevector(pairs, 2 * below, 15, 0, 1, 2, 3, 4, 5, 6) +
            __builtin_shufflevector(pairs, 2 * above, 1, 2, 3, 4, 5, 6, 7, 8)) /
           6;
}

/* Leaves the step for one cell in `filters`, as [group][cell] at the filters' own size: eq. 7. */
static void find_step(void *context, int cell, int worker)
{
    const Pass *p = context;
    BssTransform *low = bss_workspace_transform(p->space, p->level, worker);
    BssTransform *high = bss_workspace_transform(p->space, p->level + 1, worker);
    int n = p->sound->mics;
    int cells = n * n;
    int own = cell / n * (n + 1);
    int half = low->size / 2;
    if (cell == own)
        return;
    bss_transform_to_taps(high, p->room.gradient + (ptrdiff_t)cell * p->groups, 1);
    bss_pass_multiply(low->taps, high->taps, p->room.fade, half);
    bss_pass_multiply(low->taps + half, high->taps + high->size - half, p->room.fade + half, half);
    bss_fft_forward(low->fft, low->taps, low->spectrum);
    for (ptrdiff_t g = 0; g < low->groups; g++) {
        BssVec curvature = coarse_curvature(p, cell, g) + BSS_TINY;
        BssVec usual = coarse_curvature(p, own, g);
        curvature += (p->prior->weights[cell % n] + NEWTON_LEAST_PRIOR_WEIGHT) * usual;
        float *pairs = low->spectrum + g * 2 * BSS_LANES;
        /* The fade's own scale suits the smaller transform, which is half the size. */
        float step =
            p->live[g >> p->level] && !p->prior->background[cell / n] ? -NEWTON_STEP / 2 : 0;
        BssBins change = bins_scale(bins_load(pairs), step / curvature);
        BssVec size = bins_power(change) * curvature / (usual + BSS_TINY);
        bins_store(
            pairs,
            bins_scale(change, 1 / vec_sqrt(1 + size / bss_power_ratio(NEWTON_MOST_CHANGE_DB))));
    }
    low->spectrum[low->size] = 0;
    bss_fft_inverse(low->fft, low->spectrum, low->taps);
    bss_pass_scale(low->taps, p->room.fade, low->size);
    bss_transform_from_taps(low, p->room.filters + cell, cells);
}

static void take_step(void *context, int band, int worker)
{
    const Pass *p = context;
    ptrdiff_t n = p->sound->mics;
    (void)worker;
    for (ptrdiff_t g = (ptrdiff_t)band << p->level; g < (ptrdiff_t)(band + 1) << p->level; g++) {
        BssBins *step = p->room.filters + g * n * n;
        BssBins product[BSS_MOST_CELLS];
        for (ptrdiff_t k = 0; k < n; k++)
            step[k * n + k] = (BssBins){vec_all(1), vec_all(0)};
        matrix_multiply(product, step, p->demixing + g * n * n, n, n);
        bss_minimal_distortion(product, NULL, (int)n);
        memcpy(p->demixing + g * n * n, product, sizeof *product * n * n);
    }
}

static void run_round(Pass *p, int round)
{
    const BssWorkspace *space = p->space;
    int n = p->sound->mics;
    int bands = space->geometry.low_bands;
    bss_workspace_run(space, spread_filter, p, n * n);
    if (round == 0)
        find_floors(p);
    bss_workspace_run(space, clear_sums, p, n * n);
    while (next_block(p)) {
        run_slices(p, filter);
        bss_workspace_run(space, find_scores, p, n);
        run_slices(p, correlate);
    }
    bss_workspace_run(space, find_step, p, n * n);
    bss_workspace_run(space, take_step, p, bands);
}

void bss_newton_refine(const BssWorkspace *space, const BssNewton *room, const BssSound *sound,
                       BssNewtonPlan plan, const bool *live, const BssPrior *prior,
                       BssResponse *response)
{
    int span = bss_newton_refine_span(response->level);
    BssPlaces starts = plan.starts;
    memset(room->usable, 0, sizeof *room->usable * sound->count);
    for (int n = 0; n < starts.count; n++) {
        BSS_ASSERT(starts.at[n] + span <= sound->count);
        room->usable[starts.at[n] + span / 2 - 1] = true; /* the frame in its middle */
    }
    bss_response_lengthen(space, response->level + 1, response);
    int size = space->geometry.frame << response->level;
    for (int t = 0; t < size; t++) {
        float far = (float)bss_min(t, size - t) / (float)size * 2;
        room->fade[t] = bss_fall((far - NEWTON_FLAT_TAPS) / (1 - NEWTON_FLAT_TAPS)) / (float)size;
    }
    Pass pass = {.space = space,
                 .room = *room,
                 .sound = sound,
                 .live = live,
                 .prior = prior,
                 .demixing = response->demixing,
                 .floor = bss_power_ratio(plan.floor_db),
                 .level = response->level,
                 .span = bss_level_span(response->level),
                 .groups = space->geometry.low_bands << (response->level + 1),
                 .block = -1};
    for (int round = 0; round < plan.rounds; round++)
        run_round(&pass, round);
}
