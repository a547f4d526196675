/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "creep.h"

#include "dsp/sizes.h"
#include "median.h"

enum {
    /* Readings, of about a second each, in a run. More give each a surer slope, and fewer runs. */
    LONGEST_RUN = 8,
    SHORTEST_RUN = 3,
    LEAST_RUNS = 6, /* Fewer may agree by chance. */
};

/* A change of so many times the median ends a run. Less cuts at noise, and more misses a talker. */
static const double JUMP = 3;
/* A drift is real if it adds up to this many times the scatter, and creep bears it out by as many
 * standard errors. Less takes heads for clocks, and more lets talkers drift into each other's
 * places. */
static const double CREEPING_DRIFT = 3;

/* Sums about the means. */
typedef struct {
    double tt, tl;
} Run;

static double change(const BssReading *reading)
{
    return fabs(reading->lag - reading[-1].lag);
}

static Run run_of(const BssReading *readings, int count)
{
    double middle = 0;
    for (int n = 0; n < count; n++)
        middle += readings[n].time / count;
    Run run = {0};
    for (int n = 0; n < count; n++) {
        double time = readings[n].time - middle;
        run.tt += time * time;
        run.tl += time * (readings[n].lag - readings->lag);
    }
    return run;
}

/* Returns how many there are. */
static int find_runs(const BssLagTrack *track, double jump, Run *runs)
{
    const BssReading *readings = track->readings;
    int count = 0;
    for (int first = 0, end = 1; first < track->count; first = end++) {
        while (end < bss_min(track->count, first + LONGEST_RUN) &&
               readings[end].talker == readings[first].talker && change(&readings[end]) <= jump &&
               readings[end].time - readings[first].time < 2.0 * LONGEST_RUN * BSS_BLOCK)
            end++;
        if (end - first >= SHORTEST_RUN)
            runs[count++] = run_of(&readings[first], end - first);
    }
    return count;
}

BssCreep bss_creep(BssArena *scratch, const BssLagTrack *track)
{
    float *changes = BSS_NEW(scratch, float, track->count + 1);
    Run *runs = BSS_NEW(scratch, Run, track->count + 1);
    if (scratch->failed || track->count < LEAST_RUNS * SHORTEST_RUN)
        return (BssCreep){0, INFINITY};
    for (int n = 1; n < track->count; n++)
        changes[n - 1] = (float)change(&track->readings[n]);
    int count = find_runs(track, JUMP * bss_median(changes, track->count - 1), runs);
    if (count < LEAST_RUNS)
        return (BssCreep){0, INFINITY};
    Run all = {0};
    for (int n = 0; n < count; n++)
        all = (Run){all.tt + runs[n].tt, all.tl + runs[n].tl};
    double drift = all.tl / all.tt;
    double dissent = 0;
    for (int n = 0; n < count; n++)
        dissent += pow(runs[n].tl - drift * runs[n].tt, 2);
    return (BssCreep){drift, sqrt(dissent) / all.tt};
}

double bss_slope_precision(BssSlope slope)
{
    return slope.clarity / (1e6 * fabs(slope.drift) + 1e-30);
}

bool bss_creep_suggests(BssCreep creep, BssSlope slope)
{
    return slope.clarity > CREEPING_DRIFT && creep.drift * slope.drift > 0;
}

bool bss_creep_proves(BssCreep creep, BssSlope slope)
{
    return bss_creep_suggests(creep, slope) && fabs(creep.drift) > CREEPING_DRIFT * creep.doubt &&
           fabs(creep.drift) >= fabs(slope.drift) / 2;
}
