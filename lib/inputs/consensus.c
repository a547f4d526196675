/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "consensus.h"

typedef struct {
    const BssClockFit *const *fits;
    int channels;
    int *groups;
} Array;

/* The drift between two groups, as their best pair has it; infinite if their creep proves it.
 */
static double distance(const Array *array, int first, int second)
{
    int n = array->channels;
    double weight = 0;
    double sum = 0;
    BssSlope best = {BSS_MOST_DRIFT, -1};
    for (int pair = 0; pair < n * n; pair++) {
        const BssClockFit *fit = array->fits[pair];
        int earlier = array->groups[pair / n];
        int later = array->groups[pair % n];
        int sign = (earlier == first && later == second) - (earlier == second && later == first);
        if (!fit || !sign)
            continue;
        /* Readings that never change leave no doubt at all. */
        double share = 1 / (fit->creep.doubt * fit->creep.doubt + 1e-30);
        weight += share;
        sum += share * sign * fit->creep.drift;
        if (bss_slope_precision(fit->slope) > bss_slope_precision(best))
            best = (BssSlope){sign * fit->slope.drift, fit->slope.clarity};
    }
    bool proven = weight > 0 && bss_creep_proves((BssCreep){sum / weight, 1 / sqrt(weight)}, best);
    return proven ? INFINITY : fabs(best.drift);
}

/* Returns whether any two groups could be joined. */
static bool join_nearest(const Array *array)
{
    int n = array->channels;
    int *groups = array->groups;
    double least = INFINITY;
    int kept = 0;
    int joined = 0;
    for (int first = 0; first < n; first++) {
        for (int second = first + 1; second < n && groups[first] == first; second++) {
            double apart = groups[second] == second ? distance(array, first, second) : INFINITY;
            if (apart < least) {
                least = apart;
                kept = first;
                joined = second;
            }
        }
    }
    for (int c = 0; c < n; c++)
        groups[c] = groups[c] == joined ? kept : groups[c];
    return least < INFINITY;
}

void bss_consensus(const BssClockFit *const *fits, int channels, int *groups)
{
    for (int c = 0; c < channels; c++)
        groups[c] = c;
    for (bool more = true; more;)
        more = join_nearest(&(Array){fits, channels, groups});
}
