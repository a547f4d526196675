/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* reading = line + wander(time) + a constant for the talker + one for the stretch between slips */
#include "clock_fit.h"

#include "debug.h"
#include "dsp/sizes.h"

enum {
    KNOT = 8 * BSS_BLOCK, /* between the knots of the wander */
    /* Knots to either side that one is smoothed over. Fewer follow faster wander, and heads. */
    NARROWEST = 3,
    WIDEST = 96,
    ROUNDS = 8,
    LEAST_READINGS = 6,
};

/* A smoother curve is taken if it leaves no more than this times the scatter of the narrowest. */
static const double SMOOTHER = 1.3;
/* A drift is real if it adds up to this many times the scatter. Less harms no more than heads do.
 */
static const double REAL_DRIFT = 6;
/* And to this many while one signature lasts, on average. Less strings a few leans together, and
 * more misses a slow drift among restless talkers. */
static const double SEEN_DRIFT = 5;
/* And to this at least: the second where no other talker bears it out, as one may shift by 35 cm.
 */
static const double LEAST_DRIFT_MS = 0.03, LEAST_LONE_DRIFT_MS = 1;
/* A slip that turns out smaller than this was a head that moved. */
static const double LEAST_SLIP_MS = 0.4;
/* The share of the evidence that makes the other talkers a witness. */
static const double WITNESS = 0.05;
/* Talkers whose balances differ by this are on different sides. */
static const float SIDES_DB = 6;

typedef struct {
    double weight, x, y, xx, xy;
} Sums;

typedef struct {
    const BssLagTrack *track;
    int *stretch; /* of each reading */
    double start, drift;
    int knots;
    double *wander, *talkers, *stretches;
    Sums *sums, *totals; /* scratch */
} Fit;

static void add(Sums *s, double weight, double x, double y)
{
    *s = (Sums){s->weight + weight, s->x + weight * x, s->y + weight * y, s->xx + weight * x * x,
                s->xy + weight * x * y};
}

/* About the means. */
static Sums centred(Sums s)
{
    double weight = s.weight + 1e-30;
    return (Sums){s.weight, 0, 0, s.xx - s.x * s.x / weight, s.xy - s.x * s.y / weight};
}

static double wander_at(const Fit *f, double time)
{
    double at = fmin(fmax((time - f->start) / KNOT, 0), f->knots - 1);
    int knot = bss_min((int)at, f->knots - 2);
    return f->wander[knot] + (at - knot) * (f->wander[knot + 1] - f->wander[knot]);
}

static double curve(const Fit *f, double time)
{
    return f->drift * (time - f->start) + wander_at(f, time);
}

static double residual(const Fit *f, int n)
{
    const BssReading *r = &f->track->readings[n];
    return r->lag - f->track->sighting.peak.lag - curve(f, r->time) - f->talkers[r->talker] -
           f->stretches[f->stretch[n]];
}

/* Fills `totals` with each talker's regression of their readings on the curve, within stretches. */
static void regress(Fit *f)
{
    const BssLagTrack *track = f->track;
    memset(f->totals, 0, track->talker_count * sizeof *f->totals);
    memset(f->sums, 0, track->talker_count * sizeof *f->sums);
    for (int first = 0, end = 0; first < track->count; first = end) {
        for (; end < track->count && f->stretch[end] == f->stretch[first]; end++) {
            const BssReading *r = &track->readings[end];
            add(&f->sums[r->talker], r->weight, curve(f, r->time),
                r->lag - track->sighting.peak.lag);
        }
        for (int n = first; n < end; n++) {
            int k = track->readings[n].talker;
            Sums sums = centred(f->sums[k]);
            f->totals[k].xx += sums.xx;
            f->totals[k].xy += sums.xy;
            f->sums[k] = (Sums){0};
        }
    }
}

static Sums all_talkers(const Fit *f)
{
    Sums all = {0};
    for (int k = 0; k < f->track->talker_count; k++) {
        all.xx += f->totals[k].xx;
        all.xy += f->totals[k].xy;
    }
    return all;
}

static void fit_constants(Fit *f, bool of_talkers)
{
    const BssLagTrack *track = f->track;
    int count = of_talkers ? track->talker_count : track->slip_count + 1;
    double *constants = of_talkers ? f->talkers : f->stretches;
    memset(f->sums, 0, count * sizeof *f->sums);
    for (int n = 0; n < track->count; n++)
        add(&f->sums[of_talkers ? track->readings[n].talker : f->stretch[n]],
            track->readings[n].weight, 0, residual(f, n));
    for (int k = 0; k < count; k++)
        constants[k] += f->sums[k].y / (f->sums[k].weight + 1e-30);
}

/* Local linear regression. Where there is little to go by, the window widens. */
static void fit_wander(Fit *f, int width)
{
    const BssLagTrack *track = f->track;
    memset(f->wander, 0, f->knots * sizeof *f->wander);
    memset(f->sums, 0, f->knots * sizeof *f->sums);
    for (int n = 0; n < track->count; n++) {
        double at = (track->readings[n].time - f->start) / KNOT;
        add(&f->sums[lrint(at)], track->readings[n].weight, at, residual(f, n));
    }
    for (int knot = 0; knot < f->knots; knot++) {
        Sums s = {0};
        for (int w = width; w == width || (centred(s).xx < width * width && w < 2 * f->knots);
             w *= 2) {
            s = (Sums){0};
            for (int k = bss_max(knot - w, 0); k <= bss_min(knot + w, f->knots - 1); k++) {
                const Sums *near = &f->sums[k];
                double share = 1 - pow((k - knot) / (w + 1.0), 2);
                s = (Sums){s.weight + share * near->weight, s.x + share * near->x,
                           s.y + share * near->y, s.xx + share * near->xx, s.xy + share * near->xy};
            }
        }
        double slope = centred(s).xy / (centred(s).xx + 1e-3);
        f->wander[knot] = (s.y + slope * (knot * s.weight - s.x)) / (s.weight + 1e-30);
    }
}

/* Fits all but the line; with no wander if `width` is 0. Returns the scatter. */
static double settle(Fit *f, int width)
{
    const BssLagTrack *track = f->track;
    memset(f->wander, 0, f->knots * sizeof *f->wander);
    memset(f->talkers, 0, track->talker_count * sizeof *f->talkers);
    memset(f->stretches, 0, (track->slip_count + 1) * sizeof *f->stretches);
    for (int round = 0; round < ROUNDS; round++) {
        if (width)
            fit_wander(f, width);
        fit_constants(f, false);
        fit_constants(f, true);
    }
    Sums s = {0};
    for (int n = 0; n < track->count; n++)
        add(&s, track->readings[n].weight, residual(f, n), 0);
    return sqrt(s.xx / (s.weight + 1e-30));
}

static double fit_curve(Fit *f)
{
    f->drift = 1;
    regress(f);
    Sums all = all_talkers(f);
    f->drift = fmax(fmin(all.xy / (all.xx + 1), 2 * BSS_MOST_DRIFT), -2 * BSS_MOST_DRIFT);
    double least = settle(f, NARROWEST);
    double scatter = settle(f, 0);
    for (int width = WIDEST; width >= NARROWEST && scatter > SMOOTHER * least; width /= 2)
        scatter = width < f->knots ? settle(f, width) : scatter;
    return scatter;
}

/* A clock moves every talker alike. */
static bool is_real(Fit *f, const BssCoarse *coarse, double scatter)
{
    double low = INFINITY;
    double high = -INFINITY;
    double weight = 1e-30;
    for (int n = 0; n < f->track->count; n++) {
        /* With fmin and fmax here, GCC 12 crashes for aarch64. */
        double value = curve(f, f->track->readings[n].time);
        low = value < low ? value : low;
        high = value > high ? value : high;
        weight += f->track->readings[n].weight;
    }
    regress(f);
    Sums chief = {0};
    Sums all = all_talkers(f);
    for (int k = 0; k < f->track->talker_count; k++)
        chief = f->totals[k].xx > chief.xx ? f->totals[k] : chief;
    bool witnessed = all.xx - chief.xx > WITNESS * all.xx;
    bool agreed = chief.xy > chief.xx / 2 && all.xy - chief.xy > (all.xx - chief.xx) / 2;
    double ms = bss_coarse_samples(coarse, 1);
    bss_trace(f->start * coarse->step / coarse->rate,
              "timing: %d readings of %d talkers move by %.3f ms, and scatter by %.3f ms; %s",
              f->track->count, f->track->talker_count, (high - low) / ms, scatter / ms,
              !witnessed ? "no witness"
              : agreed   ? "they agree"
                         : "they differ");
    /* Of evenly spread readings. */
    double seen = sqrt(12 * all.xx / weight);
    return high - low > REAL_DRIFT * scatter && seen > SEEN_DRIFT * scatter &&
           (agreed || !witnessed) &&
           high - low > ms * (witnessed ? LEAST_DRIFT_MS : LEAST_LONE_DRIFT_MS);
}

static BssSlope slope_of(Fit *f, const BssCoarse *coarse)
{
    double moved = fabs(f->drift) * (f->track->readings[f->track->count - 1].time - f->start);
    bool matters = moved > bss_coarse_samples(coarse, LEAST_DRIFT_MS);
    return (BssSlope){f->drift, matters ? moved / (settle(f, 0) + 1e-30) : 0};
}

/* Sound takes as long one way as the other, so the true lag lies half way between those of the
 * talkers at either microphone. */
static double middle_of_talkers(const Fit *f, bool *one_sided)
{
    const BssLagTrack *track = f->track;
    const BssTalker *talkers = track->talkers;
    int most = 0;
    for (int k = 0; k < track->talker_count; k++)
        most = talkers[k].readings > talkers[most].readings ? k : most;
    int first = most;
    int second = most;
    for (int k = 0; k < track->talker_count; k++) {
        if (talkers[k].readings < bss_clamp(talkers[most].readings / 10, 3, 10))
            continue;
        first = talkers[k].balance_db > talkers[first].balance_db ? k : first;
        second = talkers[k].balance_db < talkers[second].balance_db ? k : second;
    }
    *one_sided = talkers[first].balance_db - talkers[second].balance_db < SIDES_DB;
    if (*one_sided)
        return f->talkers[most] + talkers[most].peak;
    double late = f->talkers[first] + talkers[first].peak;
    double early = f->talkers[second] + talkers[second].peak;
    double direct_late = f->talkers[first] + talkers[first].first_arrival;
    double direct_early = f->talkers[second] + talkers[second].last_arrival;
    /* Arrivals that cross come from blocks in which both spoke. */
    return direct_late > direct_early ? (direct_late + direct_early) / 2 : (late + early) / 2;
}

/* `lag` is what the curve and the stretches' constants are added to. */
static BssClock make_clock(BssArena *arena, const Fit *f, double lag, const BssCoarse *coarse,
                           bool drifts)
{
    int step = coarse->step;
    const BssLagTrack *track = f->track;
    bool wanders = false;
    for (int knot = 0; knot < f->knots; knot++)
        wanders |= f->wander[knot] != 0;
    int knots = wanders ? f->knots : 0;
    BssClock clock = {BSS_NEW(arena, BssSpan, knots + track->slip_count + 1), 0};
    lag += track->first_shift;
    double time = fmin(f->start, track->slip_count ? track->slips->time : f->start) - 1;
    for (int knot = 0, s = 0; clock.spans;) {
        double to_knot = knot < knots ? f->start + (double)knot * KNOT : INFINITY;
        double to_slip = s < track->slip_count ? track->slips[s].time : INFINITY;
        double slope =
            knot > 0 && knot < knots ? (f->wander[knot] - f->wander[knot - 1]) / KNOT : 0;
        double frame = rint(time * step);
        double late = (lag + f->stretches[s] + curve(f, frame / step)) * step;
        clock.spans[clock.count++] =
            (BssSpan){frame, frame + (drifts ? late : rint(late)), 1 + f->drift + slope};
        time = fmin(to_knot, to_slip);
        if (time == INFINITY)
            break;
        knot += time == to_knot;
        lag += time == to_slip ? track->slips[s++].size : 0;
    }
    return clock;
}

/* Returns all but the clocks. */
static BssClockFit fit_all(Fit *f, BssArena *scratch, const BssCoarse *coarse)
{
    const BssLagTrack *track = f->track;
    for (int n = 0, s = 0; n < track->count; f->stretch[n++] = s)
        while (s < track->slip_count && track->slips[s].time < track->readings[n].time)
            s++;
    BssClockFit fit = {.one_sided = true, .creep = {0, INFINITY}};
    if (track->count >= LEAST_READINGS) {
        fit.plain = is_real(f, coarse, fit_curve(f));
        fit.creep = bss_creep(scratch, track);
        if (!fit.plain)
            fit.slope = slope_of(f, coarse);
    }
    fit.drifts = fit.plain || bss_creep_proves(fit.creep, fit.slope);
    if (!fit.drifts) {
        f->drift = 0;
        settle(f, 0);
    }
    return fit;
}

/* Takes the slips that the fit has made too small out of `track`. Returns whether there were any.
 */
static bool drop_leans(const Fit *f, const BssCoarse *coarse, BssLagTrack *track)
{
    int kept = 0;
    double dropped = 0;
    for (int s = 0, n = 0; s < track->slip_count; s++) {
        double size = track->slips[s].size + f->stretches[s + 1] - f->stretches[s];
        if (fabs(size) < bss_coarse_samples(coarse, LEAST_SLIP_MS))
            dropped += track->slips[s].size;
        else
            track->slips[kept++] = track->slips[s];
        for (; n < track->count && f->stretch[n] <= s + 1; n++)
            track->readings[n].lag += f->stretch[n] > s ? dropped : 0;
    }
    bool any = kept < track->slip_count;
    track->slip_count = kept;
    return any;
}

BssClockFit bss_clock_fit(BssArena *arena, const BssCoarse *coarse, BssLagTrack *track)
{
    BssArena scratch = {0};
    double start = track->count ? track->readings->time : 0;
    double end = track->count ? track->readings[track->count - 1].time : 0;
    int knots = (int)((end - start) / KNOT) + 2;
    int most = bss_max(bss_max(knots, track->talker_count), track->slip_count + 1);
    Fit f = {.track = track,
             .stretch = BSS_NEW(&scratch, int, track->count + 1),
             .start = start,
             .knots = knots,
             .wander = BSS_NEW(&scratch, double, knots),
             .talkers = BSS_NEW(&scratch, double, most),
             .stretches = BSS_NEW(&scratch, double, most),
             .sums = BSS_NEW(&scratch, Sums, most),
             .totals = BSS_NEW(&scratch, Sums, most)};
    BssClockFit fit = {.one_sided = true};
    arena->failed |= scratch.failed;
    if (!arena->failed) {
        do
            fit = fit_all(&f, &scratch, coarse);
        while (drop_leans(&f, coarse, track));
        arena->failed |= scratch.failed;
        double middle = track->count ? middle_of_talkers(&f, &fit.one_sided) : 0;
        fit.clock = make_clock(arena, &f, track->sighting.peak.lag + middle, coarse, fit.drifts);
        if (fit.plain) /* only now, as this takes the wander out of `f` */
            fit.slope = slope_of(&f, coarse);
        if (!fit.drifts && fit.slope.clarity > 0) {
            f.drift = fit.slope.drift;
            settle(&f, 0);
            middle = middle_of_talkers(&f, &fit.one_sided);
            fit.sloping = make_clock(arena, &f, track->sighting.peak.lag + middle, coarse, true);
        }
    }
    bss_arena_clear(&scratch);
    return fit;
}
