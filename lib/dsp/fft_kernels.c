/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fft_kernels.h"

enum { ROW_FLOATS = 2 * BSS_LANES };
/* So many rows go through all their passes at once, within the first-level cache. */
enum { CACHED_ROWS = 256 };
/* Groups that lie far apart are out of the caches, and are asked for so many rows early. */
enum { FETCHED_AHEAD = 24 };

BSS_INLINE BssBins exchanged(BssBins a)
{
    return (BssBins){a.im, a.re};
}

/* a - i b, and a + i b */
BSS_INLINE BssBins sub_turned(BssBins a, BssBins b)
{
    return (BssBins){a.re + b.im, a.im - b.re};
}

BSS_INLINE BssBins add_turned(BssBins a, BssBins b)
{
    return (BssBins){a.re - b.im, a.im + b.re};
}

BSS_INLINE void butterfly_3(BssBins *x)
{
    const float sine = 0.8660254F; /* of a third of a turn */
    BssBins sum = bins_add(x[1], x[2]);
    BssBins across = bins_scale(bins_sub(x[1], x[2]), vec_all(sine));
    BssBins middle = bins_sub(x[0], bins_scale(sum, vec_all(0.5F)));
    x[0] = bins_add(x[0], sum);
    x[1] = sub_turned(middle, across);
    x[2] = add_turned(middle, across);
}

BSS_INLINE void butterfly_4(BssBins *x)
{
    BssBins even[] = {bins_add(x[0], x[2]), bins_sub(x[0], x[2])};
    BssBins odd[] = {bins_add(x[1], x[3]), bins_sub(x[1], x[3])};
    x[0] = bins_add(even[0], odd[0]);
    x[1] = sub_turned(even[1], odd[1]);
    x[2] = bins_sub(even[0], odd[0]);
    x[3] = add_turned(even[1], odd[1]);
}

BSS_INLINE void butterfly_8(BssBins *x)
{
    BssBins even[] = {x[0], x[2], x[4], x[6]};
    BssBins odd[] = {x[1], x[3], x[5], x[7]};
    butterfly_4(even);
    butterfly_4(odd);
    odd[1] = bins_scale(sub_turned(odd[1], odd[1]), vec_all((float)M_SQRT1_2));
    odd[3] = bins_scale(sub_turned(odd[3], odd[3]), vec_all((float)M_SQRT1_2));
    BSS_UNROLLED
    for (int n = 0; n < 2; n++) {
        x[n] = bins_add(even[n], odd[n]);
        x[n + 4] = bins_sub(even[n], odd[n]);
        x[n + 2] = sub_turned(even[n + 2], odd[n + 2]);
        x[n + 6] = add_turned(even[n + 2], odd[n + 2]);
    }
}

/* The transform of so many values, in place. */
BSS_INLINE void butterfly(int radix, BssBins *x)
{
    if (radix == 2) {
        BssBins sum = bins_add(x[0], x[1]);
        x[1] = bins_sub(x[0], x[1]);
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

BSS_INLINE BssBins row_of(SourceKind kind, Source source, ptrdiff_t row)
{
    if (kind == ROWS)
        return (BssBins){source.rows[row].re, source.rows[row].im};
    const float *at = source.samples + row * ROW_FLOATS;
    BssVec a = vec_load(at);
    BssVec b = vec_load(at + BSS_LANES);
    if (kind == WINDOWED) {
        a *= vec_load(source.window + row * ROW_FLOATS);
        b *= vec_load(source.window + row * ROW_FLOATS + BSS_LANES);
    }
    /* The cheapest shuffle, which leaves columns 2 and 3 in the lanes of 4 and 5. */
    return (BssBins){VEC_SHUFFLE(a, b, 0, 2, 4, 6), VEC_SHUFFLE(a, b, 1, 3, 5, 7)};
}

BSS_INLINE void put(BssBins *to, BssBins value)
{
    to->re = value.re;
    to->im = value.im;
}

/* Decimation in frequency: one transform of radix times `part` rows becomes `radix` of `part`. */
BSS_INLINE void split(int radix, SourceKind kind, Source from, BssBins *to, ptrdiff_t part,
                      const float *twiddles)
{
    for (ptrdiff_t row = 0; row < part; row++) {
        BssBins x[4];
        BSS_UNROLLED
        for (int leg = 0; leg < radix; leg++)
            x[leg] = row_of(kind, from, row + leg * part);
        butterfly(radix, x);
        put(to + row, x[0]);
        BSS_UNROLLED
        for (int leg = 1; leg < radix; leg++, twiddles += 2)
            put(to + row + leg * part,
                bins_mul(x[leg], (BssBins){vec_all(twiddles[0]), vec_all(twiddles[1])}));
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
        BssBins x[BSS_FFT_MOST_LEAF];
        BSS_UNROLLED
        for (int n = 0; n < radix; n++)
            x[n] = row_of(ROWS, (Source){.rows = at}, n);
        butterfly(radix, x);
        BSS_UNROLLED
        for (int n = 0; n < radix; n++)
            put(at + n, x[n]);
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

/* Four lanes of eight rows, as four vectors. `half` counts the halves of a row's two vectors. */
BSS_INLINE void transpose(const BssBins *const *rows, int half, BssVec *lanes)
{
    BSS_UNROLLED
    for (int n = 0; n < 4; n++)
        lanes[n] = vec_join(((const BssHalf *)rows[n])[half], ((const BssHalf *)rows[n + 4])[half]);
    vec_transpose(lanes);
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
        BssBins x[BSS_LANES];
        BSS_UNROLLED
        for (int n = 0; n < BSS_LANES; n++)
            rows[n] = work + places[n];
        BSS_UNROLLED
        for (int half = 0; half < 2; half++) {
            BssVec re[4];
            BssVec im[4];
            transpose(rows, half, re);
            transpose(rows, half + 2, im);
            BSS_UNROLLED
            for (int n = 0; n < 4; n++) {
                int column = forward ? n / 2 * 4 + half * 2 + n % 2 : half * 4 + n;
                BssBins value = {re[n], im[n]};
                x[column] = column ? bins_mul(value, turns[column]) : value;
            }
        }
        butterfly_8(x);
        BSS_UNROLLED
        for (int n = skipped; n < BSS_LANES; n++) {
            if (forward)
                put(ordered + n * eighth + block, x[n]);
            else
                bins_store(samples + (n * eighth + block) * ROW_FLOATS, exchanged(x[n]));
        }
    }
}

/* Lane 0 of `above`, and then lanes 7 to 1 of `below`. */
BSS_INLINE BssVec mirror(BssVec above, BssVec below)
{
    BssVec both = __builtin_shufflevector(above, below, 0, 9, 10, 11, 12, 13, 14, 15);
    return __builtin_shufflevector(both, both, 0, 7, 6, 5, 4, 3, 2, 1);
}

BSS_INLINE BssBins mirrored(BssBins above, BssBins below)
{
    return (BssBins){mirror(above.re, below.re), mirror(above.im, below.im)};
}

/* Groups that lie `stride` apart, or with `paired`, a spectrum of real and imaginary parts. */
typedef struct {
    BssBins *at;
    ptrdiff_t stride;
    bool paired;
} Groups;

BSS_INLINE BssBins get_group(Groups groups, ptrdiff_t g)
{
    const BssBins *at = groups.at + g * groups.stride;
    return groups.paired ? bins_load((const float *)at) : (BssBins){at->re, at->im};
}

BSS_INLINE void put_group(Groups groups, ptrdiff_t g, bool exchange, BssBins value)
{
    BssBins *at = groups.at + g * groups.stride;
    if (groups.paired)
        bins_store((float *)at, value);
    else
        put(at, exchange ? exchanged(bins_add(value, value)) : value);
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
    BssBins above = top;
    BssBins last = {0};
    float result = 0;
    for (ptrdiff_t g = 0; g < rows / 2; g++) {
        BssBins own = get_group(from, g);
        BssBins below = get_group(from, rows - 1 - g);
        BssBins m = bins_conj(mirrored(above, below));
        BssBins t = bins_mul(forward ? factors[g] : bins_conj(factors[g]), bins_sub(own, m));
        BssBins other = {own.re - t.re, t.im - own.im};
        put_group(to, g, !forward, bins_add(m, t));
        if (g)
            put_group(to, rows - g, !forward, mirrored(other, last));
        else
            result = other.re[0];
        above = below;
        last = other;
        if (far != 1 && g + FETCHED_AHEAD < rows / 2) {
            __builtin_prefetch(apart + (g + FETCHED_AHEAD) * far);
            __builtin_prefetch(apart + (rows - 1 - g - FETCHED_AHEAD) * far);
        }
    }
    put_group(to, rows / 2, !forward, mirrored(bins_conj(above), last));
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
