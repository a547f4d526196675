/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fft_kernels.h"

#include "fft_shuffles.h"

enum { ROW_FLOATS = 2 * BSS_LANES };
/* So many rows go through all their passes at once, within the first-level cache. */
enum { CACHED_ROWS = 256 };
/* Groups that lie far apart are out of the caches, and are asked for so many rows early. */
enum { FETCHED_AHEAD = 24 };

/* a - i b, and a + i b */
BSS_INLINE BssPacked sub_turned(BssPacked a, BssPacked b)
{
    return packed_sub(a, packed_turned(b));
}

BSS_INLINE BssPacked add_turned(BssPacked a, BssPacked b)
{
    return packed_add(a, packed_turned(b));
}

BSS_INLINE void butterfly_3(BssPacked *x)
{
    const float sine = 0.8660254F; /* of a third of a turn */
    BssPacked sum = packed_add(x[1], x[2]);
    BssPacked across = packed_times(packed_sub(x[1], x[2]), sine);
    BssPacked middle = packed_sub(x[0], packed_times(sum, 0.5F));
    x[0] = packed_add(x[0], sum);
    x[1] = sub_turned(middle, across);
    x[2] = add_turned(middle, across);
}

BSS_INLINE void butterfly_4(BssPacked *x)
{
    BssPacked even[] = {packed_add(x[0], x[2]), packed_sub(x[0], x[2])};
    BssPacked odd[] = {packed_add(x[1], x[3]), packed_sub(x[1], x[3])};
    x[0] = packed_add(even[0], odd[0]);
    x[1] = sub_turned(even[1], odd[1]);
    x[2] = packed_sub(even[0], odd[0]);
    x[3] = add_turned(even[1], odd[1]);
}

BSS_INLINE void butterfly_8(BssPacked *x)
{
    BssPacked even[] = {x[0], x[2], x[4], x[6]};
    BssPacked odd[] = {x[1], x[3], x[5], x[7]};
    butterfly_4(even);
    butterfly_4(odd);
    odd[1] = packed_times(sub_turned(odd[1], odd[1]), (float)M_SQRT1_2);
    odd[3] = packed_times(sub_turned(odd[3], odd[3]), (float)M_SQRT1_2);
    BSS_UNROLLED
    for (int n = 0; n < 2; n++) {
        x[n] = packed_add(even[n], odd[n]);
        x[n + 4] = packed_sub(even[n], odd[n]);
        x[n + 2] = sub_turned(even[n + 2], odd[n + 2]);
        x[n + 6] = add_turned(even[n + 2], odd[n + 2]);
    }
}

/* The transform of so many values, in place. */
BSS_INLINE void butterfly(int radix, BssPacked *x)
{
    if (radix == 2) {
        BssPacked sum = packed_add(x[0], x[1]);
        x[1] = packed_sub(x[0], x[1]);
        x[0] = sum;
    } else if (radix == 3) {
        butterfly_3(x);
    } else if (radix == 4) {
        butterfly_4(x);
    } else {
        butterfly_8(x);
    }
}

/* Where a pass finds its rows: in `rows`, or else in samples, which may have a window. */
typedef struct {
    const BssBins *rows;
    const float *samples, *window;
} Source;

typedef enum { ROWS, SAMPLES, WINDOWED } SourceKind;

BSS_INLINE BssPacked row_of(SourceKind kind, Source source, ptrdiff_t row)
{
    if (kind == ROWS)
        return packed_load(source.rows + row);
    BssPacked pairs = load_floats(source.samples + row * ROW_FLOATS);
    if (kind == WINDOWED)
        pairs = multiplied(pairs, load_floats(source.window + row * ROW_FLOATS));
    return unzipped(pairs);
}

/* Decimation in frequency: one transform of radix times `part` rows becomes `radix` of `part`. */
BSS_INLINE void split(int radix, SourceKind kind, Source from, BssBins *to, ptrdiff_t part,
                      const float *twiddles)
{
    for (ptrdiff_t row = 0; row < part; row++) {
        BssPacked x[4];
        BSS_UNROLLED
        for (int leg = 0; leg < radix; leg++)
            x[leg] = row_of(kind, from, row + leg * part);
        butterfly(radix, x);
        packed_store(to + row, x[0]);
        BSS_UNROLLED
        for (int leg = 1; leg < radix; leg++, twiddles += 2)
            packed_store(to + row + leg * part,
                         packed_add(packed_times(x[leg], twiddles[0]),
                                    packed_times(packed_turned(x[leg]), twiddles[1])));
    }
}

BSS_INLINE void first_pass(const BssFftPlan *plan, SourceKind kind, Source from)
{
    if (plan->radix == 3)
        split(3, kind, from, plan->work, plan->rows / 3, plan->twiddles);
    else
        split(4, kind, from, plan->work, plan->rows / 4, plan->twiddles);
}

/* Splits each transform of `span` rows among these, and returns the next pass's twiddles. */
BSS_INLINE const float *middle_pass(BssBins *rows, ptrdiff_t count, ptrdiff_t span,
                                    const float *twiddles)
{
    for (BssBins *at = rows; at < rows + count; at += span)
        split(4, ROWS, (Source){.rows = at}, at, span / 4, twiddles);
    return twiddles + span / 4 * 3 * 2;
}

BSS_INLINE void last_pass(int radix, BssBins *rows, ptrdiff_t count)
{
    for (BssBins *at = rows; at < rows + count; at += radix) {
        BssPacked x[BSS_FFT_MOST_LEAF];
        BSS_UNROLLED
        for (int n = 0; n < radix; n++)
            x[n] = row_of(ROWS, (Source){.rows = at}, n);
        butterfly(radix, x);
        BSS_UNROLLED
        for (int n = 0; n < radix; n++)
            packed_store(at + n, x[n]);
    }
}

static void later_passes(const BssFftPlan *plan)
{
    ptrdiff_t rows = plan->rows;
    ptrdiff_t large = rows / plan->radix;
    const float *shared = plan->twiddles + large * (plan->radix - 1) * 2;
    for (; large > CACHED_ROWS; large /= 4)
        shared = middle_pass(plan->work, rows, large, shared);
    ptrdiff_t count = rows > CACHED_ROWS ? large : rows;
    for (BssBins *at = plan->work; at < plan->work + rows; at += count) {
        const float *twiddles = shared;
        ptrdiff_t span = large;
        for (; span > BSS_FFT_MOST_LEAF; span /= 4)
            twiddles = middle_pass(at, count, span, twiddles);
        if (span == 8)
            last_pass(8, at, count);
        else if (span == 4)
            last_pass(4, at, count);
        else
            last_pass(2, at, count);
    }
}

/* Transforms along the rows. The forward transform leaves its result in `ordered`, and the inverse
 * in `samples`, but for the first `skipped` eighths. */
BSS_INLINE void across(const BssFftPlan *plan, bool forward, BssBins *ordered, float *samples,
                       int skipped)
{
    ptrdiff_t eighth = plan->rows / BSS_LANES;
    const BssBins *work = plan->work;
    const BssBins *turns = plan->turns;
    const int *places = plan->places;
    for (ptrdiff_t block = 0; block < eighth; block++, turns += BSS_LANES, places += BSS_LANES) {
        const BssBins *rows[BSS_LANES];
        BssPacked lanes[BSS_LANES];
        BssPacked x[BSS_LANES];
        BSS_UNROLLED
        for (int n = 0; n < BSS_LANES; n++)
            rows[n] = work + places[n];
        transpose(rows, lanes);
        BSS_UNROLLED
        for (int column = 0; column < BSS_LANES; column++) {
            BssPacked value = lanes[forward ? unzipped_lane(column) : column];
            x[column] = column ? packed_mul(value, turns[column]) : value;
        }
        butterfly_8(x);
        BSS_UNROLLED
        for (int n = skipped; n < BSS_LANES; n++) {
            if (forward)
                packed_store(ordered + n * eighth + block, x[n]);
            else
                store_pairs(samples + (n * eighth + block) * ROW_FLOATS, packed_exchanged(x[n]));
        }
    }
}

/* Groups that lie `stride` apart, or with `paired`, a spectrum of real and imaginary parts. */
typedef struct {
    BssBins *at;
    ptrdiff_t stride;
    bool paired;
} Groups;

BSS_INLINE BssPacked get_group(Groups groups, ptrdiff_t g)
{
    const BssBins *at = groups.at + g * groups.stride;
    return groups.paired ? packed_of(bins_load((const float *)at)) : packed_load(at);
}

BSS_INLINE void put_group(Groups groups, ptrdiff_t g, bool exchange, BssPacked value)
{
    BssBins *at = groups.at + g * groups.stride;
    if (groups.paired)
        store_pairs((float *)at, value);
    else
        packed_store(at, exchange ? packed_exchanged(packed_add(value, value)) : value);
}

/* With m the conjugate of the bins as far below M as `own` is above 0, and t = tangle (own - m),
 * those two become m + t and the conjugate of own - t. So it works from both ends, and may do so in
 * place. `top` stands for bin M, and its result is returned. */
BSS_INLINE float tangle(const BssFftPlan *plan, bool forward, Groups from, Groups to, BssBins top)
{
    const BssBins *factors = plan->tangle;
    ptrdiff_t rows = plan->rows;
    ptrdiff_t far = forward ? to.stride : from.stride;
    const BssBins *apart = forward ? to.at : from.at;
    BssPacked above = packed_of(top);
    BssPacked last = {0};
    float result = 0;
    for (ptrdiff_t g = 0; g < rows / 2; g++) {
        BssPacked own = get_group(from, g);
        BssPacked below = get_group(from, rows - 1 - g);
        BssPacked m = packed_conj(mirrored(above, below));
        BssPacked t = packed_mul(packed_sub(own, m), forward ? factors[g] : bins_conj(factors[g]));
        BssPacked other = packed_conj(packed_sub(own, t));
        put_group(to, g, !forward, packed_add(m, t));
        if (g)
            put_group(to, rows - g, !forward, mirrored(other, last));
        else
            result = bins_of(other).re[0];
        above = below;
        last = other;
        if (far != 1 && g + FETCHED_AHEAD < rows / 2) {
            __builtin_prefetch(apart + (g + FETCHED_AHEAD) * far);
            __builtin_prefetch(apart + (rows - 1 - g - FETCHED_AHEAD) * far);
        }
    }
    put_group(to, rows / 2, !forward, mirrored(packed_conj(above), last));
    return result;
}

static void transform_samples(const BssFftPlan *plan, const float *samples, const float *window,
                              BssBins *ordered)
{
    if (window)
        first_pass(plan, WINDOWED, (Source){.samples = samples, .window = window});
    else
        first_pass(plan, SAMPLES, (Source){.samples = samples});
    later_passes(plan);
    across(plan, true, ordered, NULL, 0);
}

static void forward(const BssFftPlan *plan, const float *samples, float *spectrum)
{
    BssBins *z = (BssBins *)spectrum;
    float *top = spectrum + (ptrdiff_t)plan->rows * ROW_FLOATS;
    transform_samples(plan, samples, NULL, z);
    top[0] = tangle(plan, true, (Groups){z, 1, false}, (Groups){z, 1, true}, *z);
    top[1] = spectrum[1] = 0;
}

static float to_bins(const BssFftPlan *plan, const float *samples, const float *window,
                     BssBins *bins, ptrdiff_t stride)
{
    BssBins *z = stride == 1 ? bins : plan->ordered;
    transform_samples(plan, samples, window, z);
    float top = tangle(plan, true, (Groups){z, 1, false}, (Groups){bins, stride, false}, *z);
    bins->im[0] = 0;
    return top;
}

/* Takes the tangled rows in `work`, but for the two real bins at the ends. */
static void transform_back(const BssFftPlan *plan, float bottom, float top, float *samples,
                           int first)
{
    plan->work->im[0] = bottom + top;
    plan->work->re[0] = bottom - top;
    first_pass(plan, ROWS, (Source){.rows = plan->work});
    later_passes(plan);
    int skipped = first / (plan->rows * ROW_FLOATS / BSS_LANES);
    if (skipped >= 6)
        across(plan, false, NULL, samples, 6);
    else if (skipped >= 4)
        across(plan, false, NULL, samples, 4);
    else
        across(plan, false, NULL, samples, 0);
}

static void from_bins(const BssFftPlan *plan, const BssBins *bins, ptrdiff_t stride, float top,
                      float *samples, int first)
{
    tangle(plan, false, (Groups){(BssBins *)bins, stride, false}, (Groups){plan->work, 1, false},
           (BssBins){0});
    transform_back(plan, bins->re[0], top, samples, first);
}

static void inverse(const BssFftPlan *plan, const float *spectrum, float *samples)
{
    tangle(plan, false, (Groups){(BssBins *)spectrum, 1, true}, (Groups){plan->work, 1, false},
           (BssBins){0});
    transform_back(plan, spectrum[0], spectrum[(ptrdiff_t)plan->rows * ROW_FLOATS], samples, 0);
}

const BssFftKernels BSS_KERNELS(bss_fft_kernels) = {forward, inverse, to_bins, from_bins};
