/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "network.h"

#include "dsp/sizes.h"

static const float LEAST_UPDATE = 0.004F;
enum { GROUP_BANDS = BSS_BANDS / BSS_GROUPS, GROUPED = BSS_GROUPS * BSS_NARROW };

/* The wide layers take longer to fetch than to use, so two tracks share each fetch. */
enum { PAIR = 2 };
/* Sums that stay in registers, and the bands that share them in a layer of BSS_NARROW outputs. */
enum { TILE = 12, TILE_BANDS = 6 };

typedef float Units[BSS_BANDS][BSS_NARROW];

/* `rows` sets of values, each `stride` floats after the last, with `step` between two values. */
typedef struct {
    const float *at;
    ptrdiff_t stride, step;
} Rows;

/* Some of a layer's inputs: the first `count`, or if that is 0, those with a bit in `chosen`. */
typedef struct {
    int count;
    uint64_t chosen;
} Inputs;

BSS_INLINE BssVec relu(BssVec v)
{
    return vec_max(v, vec_all(0));
}

BSS_INLINE BssVec sigmoid(BssVec v)
{
    return 1 / (1 + vec_exp2(vec_min(vec_max(v * (float)-M_LOG2E, vec_all(-40)), vec_all(40))));
}

/* `cell` holds the gates and then the values. */
BSS_INLINE void remember(float *memory, const float *cell, int count)
{
    for (int n = 0; n < count; n += BSS_LANES) {
        BssVec update = LEAST_UPDATE + (1 - LEAST_UPDATE) * sigmoid(vec_load(cell + n));
        BssVec before = vec_load(memory + n);
        vec_store(memory + n, before + update * (vec_load(cell + count + n) - before));
    }
}

/* to = relu(a + b). About half come out as zero, and the next layer skips those. */
BSS_INLINE Inputs rectify(float *to, const float *a, const float *b, int count)
{
    Inputs firing = {0};
    BSS_UNROLLED
    for (int n = 0; n < count; n += BSS_LANES) {
        BssVec unit = relu(vec_load(a + n) + vec_load(b + n));
        vec_store(to + n, unit);
        firing.chosen |= (uint64_t)vec_bits(vec_above(unit, vec_all(0))) << n;
    }
    return firing;
}

/* A cell of a tile. The tile's shorter side goes round first, so that few registers hold factors.
 */
typedef struct {
    ptrdiff_t row, column;
} Cell;

BSS_INLINE Cell cell_of(int rows, int columns, int n)
{
    return rows > columns ? (Cell){n / columns, n % columns} : (Cell){n % rows, n / rows};
}

#define EACH_IN_TILE(n) _Pragma("GCC unroll 12") for (int(n) = 0; (n) < rows * columns; (n)++)

/* to = start + in weights, for each of `rows` sets of inputs. `to` has its rows side by side. */
BSS_INLINE void multiply(int rows, int outputs, float *to, Rows start, Rows in, Inputs inputs,
                         const float *weights)
{
    int columns = bss_min(TILE / rows, outputs / BSS_REGISTER_LANES);
#pragma GCC unroll 1
    for (int first = 0; first < outputs; first += columns * BSS_REGISTER_LANES) {
        BssRegister sums[TILE] = {0};
        EACH_IN_TILE (n) {
            Cell c = cell_of(rows, columns, n);
            if (start.at)
                sums[n] =
                    ((const BssRegister *)(start.at + c.row * start.stride + first))[c.column];
        }
        uint64_t left = inputs.chosen;
        for (int k = 0; inputs.count ? k < inputs.count : left != 0; k++, left &= left - 1) {
            ptrdiff_t i = inputs.count ? k : __builtin_ctzll(left);
            const BssRegister *row = (const BssRegister *)(weights + i * outputs + first);
            EACH_IN_TILE (n) {
                Cell c = cell_of(rows, columns, n);
                sums[n] += row[c.column] * in.at[c.row * in.stride + i * in.step];
            }
        }
        EACH_IN_TILE (n) {
            Cell c = cell_of(rows, columns, n);
            ((BssRegister *)(to + c.row * outputs + first))[c.column] = sums[n];
        }
    }
}

static void read_features(const BssWeights *w, const BssFeatures *features, Units units)
{
    for (int b = 0; b < BSS_BANDS; b += TILE_BANDS)
        multiply(TILE_BANDS, BSS_NARROW, units[b], (Rows){w->place[b], BSS_NARROW, 1},
                 (Rows){(const float *)features + b, 1, BSS_BANDS}, (Inputs){BSS_FEATURES, 0},
                 (const float *)w->read.weights);
    for (int b = 0; b < BSS_BANDS; b++)
        rectify(units[b], units[b], w->read.bias, BSS_NARROW);
}

/* The mean of each unit over each group of bands. */
static void group(Units units, float *grouped)
{
    for (int b = 0; b < BSS_BANDS; b += GROUP_BANDS) {
        for (int n = 0; n < BSS_NARROW; n += BSS_LANES, grouped += BSS_LANES) {
            BssVec sum = vec_load(&units[b][n]);
            for (int other = 1; other < GROUP_BANDS; other++)
                sum += vec_load(&units[b + other][n]);
            vec_store(grouped, sum / (float)GROUP_BANDS);
        }
    }
}

/* What the layers of a pair of tracks hand on. */
typedef struct {
    _Alignas(64) Units units[PAIR];
    float grouped[PAIR][GROUPED]; /* to the wide units, and then from them */
    float wide[PAIR][BSS_WIDE], memory[PAIR][BSS_WIDE];
} Work;

static void look_across(int block, BssNetworkState *states, Work *work, int count)
{
    const BssBlockWeights *w = &bss_weights.layers.blocks[block];
    _Alignas(64) float cells[PAIR][2 * BSS_WIDE];
    float *grouped = (float *)work->grouped;
    ptrdiff_t second = count - 1; /* a track that is alone stands in for the other too */
    Rows wide = {(const float *)work->wide, second * BSS_WIDE, 1};
    Inputs firing = {0};
    for (int o = 0; o < count; o++)
        group(work->units[o], work->grouped[o]);
    multiply(PAIR, BSS_WIDE, (float *)work->wide, (Rows){0}, (Rows){grouped, second * GROUPED, 1},
             (Inputs){GROUPED, 0}, (const float *)w->gather.weights);
    for (int o = 0; o < count; o++)
        firing.chosen |= rectify(work->wide[o], work->wide[o], w->gather.bias, BSS_WIDE).chosen;
    multiply(PAIR, 2 * BSS_WIDE, (float *)cells, (Rows){w->across.bias, 0, 1}, wide, firing,
             (const float *)w->across.weights);
    for (int o = 0; o < count; o++) {
        remember(states[o].blocks[block].across, cells[o], BSS_WIDE);
        memcpy(work->memory[o], states[o].blocks[block].across, sizeof work->memory[o]);
    }
    multiply(PAIR, GROUPED, grouped, (Rows){w->spread.bias, 0, 1}, wide, firing,
             (const float *)w->spread.weights);
    multiply(PAIR, GROUPED, grouped, (Rows){grouped, GROUPED, 1},
             (Rows){(const float *)work->memory, second * BSS_WIDE, 1}, (Inputs){BSS_WIDE, 0},
             (const float *)w->spread.weights + (ptrdiff_t)BSS_WIDE * GROUPED);
}

static void look_within(const BssBlockWeights *w, const float *told, Units memory, Units units)
{
    enum { MIXED = 2 * BSS_NARROW, ALL = 3 * BSS_NARROW };
    _Alignas(64) Units local;
    _Alignas(64) float cells[BSS_BANDS][ALL];
    Inputs firing[BSS_BANDS];
    for (ptrdiff_t b = 0; b < BSS_BANDS; b++)
        firing[b] = rectify(local[b], units[b], told + b / GROUP_BANDS * BSS_NARROW, BSS_NARROW);
    for (int b = 0; b < BSS_BANDS; b++)
        multiply(1, ALL, cells[b], (Rows){w->within.bias, 0, 1}, (Rows){local[b], 0, 1},
                 (Inputs){0, firing[b].chosen}, (const float *)w->within.weights);
    for (int b = 0; b < BSS_BANDS; b++)
        remember(memory[b], cells[b], BSS_NARROW);
    for (int b = 0; b < BSS_BANDS; b += TILE_BANDS)
        multiply(TILE_BANDS, BSS_NARROW, local[b], (Rows){cells[b] + MIXED, ALL, 1},
                 (Rows){memory[b], BSS_NARROW, 1}, (Inputs){BSS_NARROW, 0},
                 (const float *)w->recall);
    for (int b = 0; b < BSS_BANDS; b++)
        rectify(units[b], units[b], local[b], BSS_NARROW);
}

BSS_INLINE BssVec products(const float *a, const float *b, int count)
{
    BssVec sum = vec_load(a) * vec_load(b);
    BSS_UNROLLED
    for (int n = BSS_LANES; n < count; n += BSS_LANES)
        sum += vec_load(a + n) * vec_load(b + n);
    return sum;
}

static void write_decision(const BssWeights *w, const Work *work, int o, BssDecision *decision)
{
    for (int n = 0; n < BSS_GAINS; n++) {
        for (int v = 0; v < BSS_BAND_VECS; v++) {
            BssVec bands[BSS_LANES];
            BSS_UNROLLED
            for (int b = 0; b < BSS_LANES; b++)
                bands[b] =
                    products(w->write.weights[n], work->units[o][v * BSS_LANES + b], BSS_NARROW);
            decision->gains[n].vec[v] = sigmoid(vec_sums(bands) + w->write.bias[n]);
        }
    }
    float activity = vec_sum(products(w->activity.weights, work->wide[o], BSS_WIDE) +
                             products(w->activity.weights + BSS_WIDE, work->memory[o], BSS_WIDE));
    decision->activity = sigmoid(vec_all(w->activity.bias + activity))[0];
}

static void step_pair(BssNetworkState *states, const BssFeatures *features, BssDecision *decisions,
                      int count)
{
    const BssWeights *w = &bss_weights.layers;
    Work work;
    for (int o = 0; o < count; o++)
        read_features(w, &features[o], work.units[o]);
    for (int b = 0; b < BSS_BLOCKS; b++) {
        look_across(b, states, &work, count);
        for (int o = 0; o < count; o++)
            look_within(&w->blocks[b], work.grouped[o], states[o].blocks[b].within, work.units[o]);
    }
    for (int o = 0; o < count; o++)
        write_decision(w, &work, o, &decisions[o]);
}

static void step(BssNetworkState *states, const BssFeatures *features, BssDecision *decisions,
                 int count)
{
    for (int o = 0; o < count; o += PAIR)
        step_pair(states + o, features + o, decisions + o, bss_min(count - o, PAIR));
}

const BssNetworkKernels BSS_KERNELS(bss_network_kernels) = {step};
