/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Overlap-save in levels of growing partitions. The first level works within the block. Each later
 * one starts at twice its partition size, so it has a whole partition's time to do its work in.
 *
 * Fetching the filters takes longer than using them. So each fetch serves two turns: half of the
 * bins foresee their next sums in one turn, and the other half in the next. And the far
 * partitions seldom hold any treble, which is then not fetched at all. */
#include "convolver.h"

#include <limits.h>
#include <string.h>

#include "bssdemix.h"
#include "dsp/elementwise.h"
#include "dsp/fft.h"
#include "dsp/sizes.h"
#include "kernels.h"

enum {
    MOST_LEVELS = 6,
    GROWTH = 4,
    /* New filters reach a level only after a partition or two. So partitions of more than so many
     * fades are used only where there would otherwise be more than MOST_PARTITIONS. */
    MOST_FADES = 4,
    MOST_PARTITIONS = 24,
    /* A level costs an FFT for each input and output, and that as much as so many partitions of one
     * filter. */
    FFT_COST = 16,
};

/* A partition holds no treble if its mean gain there, for each output, is under this power: -50 dB.
 * Less takes what the partition's own edges spread for treble, and more drops faint echoes. */
static const float LEAST_TREBLE = 1e-5F;

typedef struct {
    int first, count;
} Partitions;

/* How a level cuts the taps into partitions. */
typedef struct {
    int size, offset, partitions, groups;
    BssFft *fft;
} Cut;

typedef struct {
    Cut cut;
    float **gathered, **window; /* input so far, and the last two whole partitions of it */
    BssBins *history;           /* [group][partition][input], a ring with `newest` first */
    int newest, filled;
    BssBins *sums[2];          /* [group][output], for the current set and the one that fades out */
    BssBins *later;            /* [group][output], as foreseen */
    bool foreseeing, foreseen; /* in this turn, and in the last */
    int half;                  /* of the bins, whose turn it is */
    float **making, **ready;   /* output of the next partition, and of this one */
    int step;                  /* blocks into the partition */
    BssFilterSet *sets[2];
    int faded, fade; /* frames */
} Level;

struct BssConvolver {
    BssConvolverShape shape;
    const BssFirKernels *kernels;
    Level levels[MOST_LEVELS];
    int level_count;
    BssFilterSet *set;
    bool started;
    float *samples, *shares;
};

struct BssPartitioner {
    BssConvolverShape shape;
    Cut levels[MOST_LEVELS];
    int level_count;
    float *samples;
};

struct BssFilterSet {
    BssFilters filters;
    int mic[BSS_MAX_FIR_CHANNELS];
    int lead; /* by which its output trails */
    struct {
        BssBins *spectra;        /* [group][partition - taps.first][output][input] */
        Partitions taps, treble; /* those that hold any */
        int treble_from;         /* group */
        int made;                /* spectra, in the order of their partitions */
    } levels[MOST_LEVELS];
};

static void open_level(Level *level, BssArena *arena, const BssConvolverShape *shape)
{
    size_t size = level->cut.size;
    level->cut.groups = bss_groups(2 * level->cut.size);
    level->fade = bss_round_up(shape->fade, level->cut.size);
    level->cut.fft = bss_fft_new(arena, 2 * level->cut.size);
    level->gathered = bss_arena_planes(arena, shape->inputs, size);
    level->window = bss_arena_planes(arena, shape->inputs, 2 * size);
    level->history =
        BSS_NEW(arena, BssBins, (size_t)level->cut.groups * level->cut.partitions * shape->inputs);
    for (int s = 0; s < 2; s++)
        level->sums[s] = BSS_NEW(arena, BssBins, (size_t)level->cut.groups * shape->outputs);
    level->later = BSS_NEW(arena, BssBins, (size_t)level->cut.groups * shape->outputs);
    level->making = bss_arena_planes(arena, shape->outputs, size);
    level->ready = bss_arena_planes(arena, shape->outputs, size);
}

/* Whether to leave most of the partitions that are still `needed` to a level of larger ones. */
static bool grows(const BssConvolverShape *shape, const Level *level, int needed)
{
    int rest = needed - level->cut.partitions;
    int saved = (rest - bss_divide_up(rest, GROWTH)) * shape->inputs * shape->outputs;
    return needed > MOST_PARTITIONS || (GROWTH * level->cut.size <= MOST_FADES * shape->fade &&
                                        saved > FFT_COST * (shape->inputs + shape->outputs));
}

BssConvolver *bss_convolver_new(BssArena *arena, const BssConvolverShape *shape)
{
    BssConvolver *convolver = BSS_NEW(arena, BssConvolver, 1);
    if (!convolver)
        return NULL;
    convolver->shape = *shape;
    convolver->kernels = BSS_BEST(bss_fir_kernels);
    int length = shape->lead + shape->tail;
    int size = shape->block;
    for (int offset = 0;; size *= GROWTH) {
        Level *level = &convolver->levels[convolver->level_count++];
        int needed = bss_divide_up(length - offset, size);
        *level = (Level){
            .cut = {.size = size, .offset = offset, .partitions = 2 * GROWTH - offset / size}};
        bool last = !grows(shape, level, needed) || convolver->level_count == MOST_LEVELS;
        level->cut.partitions = last ? needed : level->cut.partitions;
        open_level(level, arena, shape);
        if (last)
            break;
        offset += level->cut.partitions * size;
    }
    convolver->samples = BSS_NEW(arena, float, 2 * (size_t)size);
    convolver->shares = BSS_NEW(arena, float, size);
    return arena->failed ? NULL : convolver;
}

BssFilterSet *bss_filter_set_new(BssArena *arena, const BssConvolver *convolver)
{
    const BssConvolverShape *shape = &convolver->shape;
    size_t pairs = (size_t)shape->inputs * shape->outputs;
    BssFilterSet *set = BSS_NEW(arena, BssFilterSet, 1);
    if (!set)
        return NULL;
    set->filters.taps = BSS_NEW(arena, float, (pairs * (shape->lead + shape->tail)));
    for (int l = 0; l < convolver->level_count; l++) {
        const Level *level = &convolver->levels[l];
        set->levels[l].spectra =
            BSS_NEW(arena, BssBins, pairs * level->cut.groups * level->cut.partitions);
    }
    return arena->failed ? NULL : set;
}

BssPartitioner *bss_partitioner_new(BssArena *arena, const BssConvolver *convolver)
{
    BssPartitioner *partitioner = BSS_NEW(arena, BssPartitioner, 1);
    if (!partitioner)
        return NULL;
    partitioner->shape = convolver->shape;
    partitioner->level_count = convolver->level_count;
    for (int l = 0; l < convolver->level_count; l++) {
        Cut *cut = &partitioner->levels[l];
        *cut = convolver->levels[l].cut;
        cut->fft = bss_fft_new(arena, 2 * cut->size);
    }
    int largest = convolver->levels[convolver->level_count - 1].cut.size;
    partitioner->samples = BSS_NEW(arena, float, 2 * (size_t)largest);
    return arena->failed ? NULL : partitioner;
}

static void keep_taps(BssFilterSet *set, const BssConvolverShape *shape, const BssFilters *filters)
{
    int lead = bss_min(filters->lead, set->lead);
    int length = lead + bss_min(filters->length - filters->lead, shape->tail);
    set->filters =
        (BssFilters){shape->outputs, shape->inputs, length, lead, set->filters.taps, set->mic};
    for (int o = 0; o < shape->outputs; o++) {
        set->mic[o] = bss_filters_mic(filters, o);
        for (int i = 0; i < shape->inputs; i++)
            bss_copy(bss_filters_at(&set->filters, o, i),
                     bss_filters_at(filters, o, i) + filters->lead - lead, length);
    }
}

/* The last group holds only the bin at half the rate. */
static void analyse(BssFft *fft, const float *samples, BssBins *groups, ptrdiff_t stride, int count)
{
    float top = bss_fft_to_bins(fft, samples, NULL, groups, stride);
    groups[(count - 1) * stride] = (BssBins){.re = {top}};
}

/* Whether the set's `p`-th partition in this level holds any. */
static bool holds_treble(const BssFilterSet *set, int l, const Cut *level, int p)
{
    ptrdiff_t pairs = (ptrdiff_t)set->filters.inputs * set->filters.outputs;
    ptrdiff_t count = set->levels[l].taps.count;
    int from = set->levels[l].treble_from;
    float gain = 2 * (float)level->size; /* that the spectra lack */
    float least = LEAST_TREBLE *
                  (float)((level->groups - from) * BSS_LANES * set->filters.outputs) /
                  (gain * gain);
    BssVec power = {0};
    for (ptrdiff_t g = from; g < level->groups && !(vec_sum(power) > least); g++)
        for (ptrdiff_t pair = 0; pair < pairs; pair++)
            power += bins_power(set->levels[l].spectra[(g * count + p) * pairs + pair]);
    return vec_sum(power) > least;
}

/* Of tap 0, in this level. */
static int start_of(const BssFilterSet *set, const Cut *level)
{
    return set->lead - set->filters.lead - level->offset;
}

/* Says which partitions hold taps, with none made yet. */
static void lay_out(BssFilterSet *set, int l, const Cut *level, float treble)
{
    int start = start_of(set, level);
    int first = bss_max(start, 0) / level->size;
    int end = bss_divide_up(bss_max(start + set->filters.length, 0), level->size);
    set->levels[l].taps = (Partitions){first, bss_max(bss_min(end, level->partitions) - first, 0)};
    set->levels[l].treble = (Partitions){first, 0};
    set->levels[l].treble_from = level->groups - (int)(treble * (float)level->groups);
    set->levels[l].made = 0;
}

static int spectra_in(const BssFilterSet *set, int l)
{
    return set->levels[l].taps.count * set->filters.inputs * set->filters.outputs;
}

/* Goes on until the level has so many of its spectra, or all. `samples` is scratch. */
static void make_spectra(BssFilterSet *set, int l, const Cut *level, float *samples, int wanted)
{
    const BssFilters *filters = &set->filters;
    Partitions *treble = &set->levels[l].treble;
    int pairs = filters->inputs * filters->outputs;
    float scale = 0.5F / (float)level->size;
    while (set->levels[l].made < bss_min(wanted, spectra_in(set, l))) {
        int n = set->levels[l].made++;
        int partition = set->levels[l].taps.first + n / pairs;
        int from = partition * level->size - start_of(set, level);
        const float *taps =
            bss_filters_at(filters, n % pairs / filters->inputs, n % filters->inputs);
        bss_zero(samples, 2 * level->size);
        for (int t = bss_max(-from, 0); t < bss_min(level->size, filters->length - from); t++)
            samples[t] = taps[from + t] * scale;
        analyse(level->fft, samples, set->levels[l].spectra + n, spectra_in(set, l), level->groups);
        if ((n + 1) % pairs == 0 && holds_treble(set, l, level, n / pairs)) {
            treble->first = treble->count ? treble->first : partition;
            treble->count = partition + 1 - treble->first;
        }
    }
}

void bss_filter_set_fill(BssFilterSet *set, BssPartitioner *partitioner, const BssFilters *filters,
                         int lead)
{
    set->lead = lead;
    keep_taps(set, &partitioner->shape, filters);
    for (int l = 0; l < partitioner->level_count; l++) {
        lay_out(set, l, &partitioner->levels[l], partitioner->shape.treble);
        make_spectra(set, l, &partitioner->levels[l], partitioner->samples, INT_MAX);
    }
}

static void lay_out_all(BssFilterSet *set, const BssConvolver *convolver)
{
    for (int l = 0; l < convolver->level_count; l++)
        lay_out(set, l, &convolver->levels[l].cut, convolver->shape.treble);
}

void bss_filter_set_take(BssFilterSet *set, const BssConvolver *convolver,
                         const BssFilters *filters, int lead)
{
    set->lead = lead;
    keep_taps(set, &convolver->shape, filters);
    lay_out_all(set, convolver);
}

void bss_filter_set_hasten(BssFilterSet *set, const BssConvolver *convolver, int lead)
{
    if (set->lead == lead)
        return;
    set->lead = lead;
    lay_out_all(set, convolver);
}

const BssFilters *bss_filter_set_taps(const BssFilterSet *set)
{
    return &set->filters;
}

void bss_convolver_use(BssConvolver *convolver, BssFilterSet *set)
{
    convolver->set = set;
    for (int l = 0; l < convolver->level_count; l++) {
        if (convolver->started) {
            make_spectra(set, l, &convolver->levels[l].cut, convolver->samples, INT_MAX);
        } else {
            convolver->levels[l].sets[0] = set;
            convolver->levels[l].sets[1] = NULL;
        }
    }
}

bool bss_convolver_fading(const BssConvolver *convolver)
{
    for (int l = 0; l < convolver->level_count; l++)
        if (convolver->levels[l].sets[1] || convolver->levels[l].sets[0] != convolver->set)
            return true;
    return false;
}

void bss_convolver_restart(BssConvolver *convolver)
{
    for (int l = 0; l < convolver->level_count && convolver->started; l++) {
        Level *level = &convolver->levels[l];
        level->step = level->filled = level->half = 0;
        level->foreseeing = false;
        for (int i = 0; i < convolver->shape.inputs; i++)
            bss_zero(level->window[i], 2 * level->cut.size);
        for (int o = 0; o < convolver->shape.outputs; o++)
            bss_zero(level->ready[o], level->cut.size);
    }
    convolver->started = false;
    bss_convolver_use(convolver, convolver->set);
}

static void multiply_groups(const BssConvolver *convolver, int l, int s, Partitions used, int from,
                            int to)
{
    const Level *level = &convolver->levels[l];
    const BssFilterSet *set = level->sets[s];
    int inputs = convolver->shape.inputs;
    int outputs = convolver->shape.outputs;
    Partitions taps = set->levels[l].taps;
    BssTerms all = {inputs,
                    outputs,
                    bss_clamp(level->filled - used.first, 0, used.count),
                    level->cut.partitions,
                    (level->newest + used.first) % level->cut.partitions,
                    0};
    ptrdiff_t cells = (ptrdiff_t)taps.count * inputs * outputs; /* in a group */
    ptrdiff_t skipped = (ptrdiff_t)(used.first - taps.first) * inputs * outputs;
    BssTerms rest = all;
    rest.partitions = bss_min(all.partitions, 1);
    for (ptrdiff_t g = from; g < to; g++) {
        BssBins *sums = level->sums[s] + g * outputs;
        BssBins *later = level->later + g * outputs;
        const BssBins *filters = set->levels[l].spectra + g * cells + skipped;
        all.next = rest.next = g + 2 < level->cut.groups ? 2 * cells : 0;
        const BssBins *history = level->history + g * level->cut.partitions * inputs;
        bool its_turn = g % 2 == level->half;
        if (its_turn && level->foreseeing)
            convolver->kernels->foresee(&all, filters, history, sums, later);
        else if (!its_turn && level->foreseen)
            convolver->kernels->accumulate(&rest, filters, history, later, sums);
        else
            convolver->kernels->accumulate(&all, filters, history, NULL, sums);
    }
}

static void multiply(const BssConvolver *convolver, int l, int s, int from, int to)
{
    const BssFilterSet *set = convolver->levels[l].sets[s];
    int split = bss_clamp(set->levels[l].treble_from, from, to);
    if (from < split)
        multiply_groups(convolver, l, s, set->levels[l].taps, from, split);
    if (split < to)
        multiply_groups(convolver, l, s, set->levels[l].treble, split, to);
}

static const float *synthesise(BssConvolver *convolver, const Level *level, int s, int output)
{
    const BssBins *sums = level->sums[s] + output;
    ptrdiff_t stride = convolver->shape.outputs;
    bss_fft_from_bins(level->cut.fft, sums, stride, sums[(level->cut.groups - 1) * stride].re[0],
                      convolver->samples, level->cut.size);
    return convolver->samples + level->cut.size;
}

static void finish_output(BssConvolver *convolver, Level *level, int output)
{
    bss_copy(level->making[output], synthesise(convolver, level, 0, output), level->cut.size);
    if (!level->sets[1])
        return;
    float *shares = convolver->shares;
    float slope = 1 / (float)level->fade;
    for (int t = 0; t < level->cut.size; t++)
        shares[t] = (float)(level->faded + t) * slope;
    bss_pass_fade(level->making[output], synthesise(convolver, level, 1, output), shares,
                  level->cut.size);
}

/* After a restart, a partition meets no sound until the history reaches it. So those that a
 * hastened set lacks are made one in each turn, which keeps every block short. */
static void make_due_spectra(BssConvolver *convolver, int l)
{
    const Level *level = &convolver->levels[l];
    int pairs = convolver->shape.inputs * convolver->shape.outputs;
    int steps = level->cut.size / convolver->shape.block;
    for (int s = 0; s < 2 && level->sets[s]; s++) {
        int whole = level->filled - 1 - level->sets[s]->levels[l].taps.first;
        make_spectra(level->sets[s], l, &level->cut, convolver->samples,
                     whole * pairs + (level->step + 1) * pairs / steps);
    }
}

/* Does this block's share of the level's tasks: transforms, slices of the bins, then outputs. */
static void work(BssConvolver *convolver, int l)
{
    Level *level = &convolver->levels[l];
    int inputs = convolver->shape.inputs;
    int steps = level->cut.size / convolver->shape.block;
    int slices = l ? 4 * bss_max(steps, inputs) : 1;
    int tasks = inputs + slices + convolver->shape.outputs;
    if (level->step == 0) {
        level->newest = (level->newest + level->cut.partitions - 1) % level->cut.partitions;
        level->filled = bss_min(level->filled + 1, level->cut.partitions);
        if (level->sets[0] != convolver->set) {
            level->sets[1] = level->sets[0];
            level->sets[0] = convolver->set;
            level->faded = 0;
        }
        level->foreseen = level->foreseeing && !level->sets[1];
        level->foreseeing = level->filled == level->cut.partitions && !level->sets[1] &&
                            convolver->set->levels[l].made == spectra_in(convolver->set, l);
        level->half = !level->half;
    }
    make_due_spectra(convolver, l);
    for (int task = level->step * tasks / steps; task < (level->step + 1) * tasks / steps; task++) {
        int64_t slice = task - inputs;
        if (slice < 0) {
            analyse(level->cut.fft, level->window[task],
                    level->history + (ptrdiff_t)level->newest * inputs + task,
                    (ptrdiff_t)level->cut.partitions * inputs, level->cut.groups);
        } else if (slice < slices) {
            for (int s = 0; s < 2 && level->sets[s]; s++)
                multiply(convolver, l, s, (int)(slice * level->cut.groups / slices),
                         (int)((slice + 1) * level->cut.groups / slices));
        } else {
            finish_output(convolver, level, (int)slice - slices);
        }
    }
    level->step = (level->step + 1) % steps;
    if (level->step == 0) {
        float **made = level->making;
        level->making = level->ready;
        level->ready = made;
        if (level->sets[1] && (level->faded += level->cut.size) >= level->fade)
            level->sets[1] = NULL;
    }
}

static void slide(Level *level, int inputs, const float *const *samples)
{
    for (int i = 0; i < inputs; i++) {
        bss_copy(level->window[i], level->window[i] + level->cut.size, level->cut.size);
        bss_copy(level->window[i] + level->cut.size, samples[i], level->cut.size);
    }
}

void bss_convolver_run(BssConvolver *convolver, const float *const *inputs, float *const *outputs)
{
    const BssConvolverShape *shape = &convolver->shape;
    convolver->started = true;
    slide(&convolver->levels[0], shape->inputs, inputs);
    work(convolver, 0);
    for (int o = 0; o < shape->outputs; o++)
        bss_copy(outputs[o], convolver->levels[0].ready[o], shape->block);

    for (int l = 1; l < convolver->level_count; l++) {
        Level *level = &convolver->levels[l];
        int at = level->step * shape->block;
        for (int o = 0; o < shape->outputs; o++)
            bss_pass_add(outputs[o], level->ready[o] + at, shape->block);
        for (int i = 0; i < shape->inputs; i++)
            bss_copy(level->gathered[i] + at, inputs[i], shape->block);
        work(convolver, l);
        if (level->step == 0)
            slide(level, shape->inputs, (const float *const *)level->gathered);
    }
}
