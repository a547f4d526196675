/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gain_steps.h"

#include <stdlib.h>

#include "dsp/sizes.h"
#include "median.h"

/* Less takes a turned head for a step, and is one that the learner follows by itself. */
static const float LEAST_STEP_DB = 7;
/* Readings, of about a second each. */
enum {
    KNOWN = 3,  /* that give a seat its balance */
    MEMORY = 8, /* that this is the mean of */
    /* That are heard on a step, and the fewest that will do. Fewer take two who speak at once for
     * one, and more miss one that is soon undone. */
    WITNESSES = 12,
    LEAST_WITNESSES = 6,
    DISSENT = 6, /* one in so many may differ */
};

typedef struct {
    int readings;
    float balance_db;
} Seat;

/* From what its seat has given so far, or NaN. */
static float departure_db(const Seat *seats, const BssReading *reading)
{
    return reading->seat >= 0 && seats[reading->seat].readings >= KNOWN
               ? reading->balance_db - seats[reading->seat].balance_db
               : NAN;
}

static bool is_nearer(float departure, float step)
{
    return fabsf(departure - step) < fabsf(step) / 2;
}

/* The step in dB, or 0. */
static float step_at(const Seat *seats, const BssLagTrack *track, int first)
{
    float departures[WITNESSES];
    int count = 0;
    for (int n = first; n < track->count && count < WITNESSES; n++) {
        departures[count] = departure_db(seats, &track->readings[n]);
        count += !isnan(departures[count]);
    }
    if (count < LEAST_WITNESSES)
        return 0;
    float firsts[] = {departures[0], departures[1]};
    float step = bss_median(departures, count);
    int dissent = 0;
    for (int n = 0; n < count; n++)
        dissent += !is_nearer(departures[n], step);
    bool steps = fabsf(step) >= LEAST_STEP_DB && dissent <= count / DISSENT &&
                 is_nearer(firsts[0], step) && is_nearer(firsts[1], step);
    return steps ? step : 0;
}

BssGainSteps bss_gain_steps_find(BssArena *arena, const BssLagTrack *track)
{
    BssGainSteps found = {BSS_NEW(arena, BssGainStep, track->count / KNOWN + 1), 0};
    Seat *seats = BSS_NEW(arena, Seat, track->talker_count + 1);
    double unchanged = 0;
    for (int n = 0; n < track->count && !arena->failed; n++) {
        const BssReading *reading = &track->readings[n];
        float departure = departure_db(seats, reading);
        float step = fabsf(departure) > LEAST_STEP_DB / 2 ? step_at(seats, track, n) : 0;
        if (step != 0) {
            found.steps[found.count++] = (BssGainStep){
                .after = unchanged, .by = reading->time + BSS_BLOCK / 2.0, .balance_db = step};
            memset(seats, 0, track->talker_count * sizeof *seats);
        } else if (reading->seat >= 0 && !(fabsf(departure) > LEAST_STEP_DB)) {
            Seat *seat = &seats[reading->seat];
            seat->readings = bss_min(seat->readings + 1, MEMORY);
            seat->balance_db += (reading->balance_db - seat->balance_db) / (float)seat->readings;
            unchanged = isnan(departure) ? unchanged : reading->time - BSS_BLOCK / 2.0;
        }
    }
    return found;
}

static int by_end(const void *a, const void *b)
{
    double first = ((const BssGainStep *)a)->by;
    double second = ((const BssGainStep *)b)->by;
    return (first > second) - (first < second);
}

void bss_gain_steps_merge(BssGainSteps *all)
{
    int kept = 0;
    if (all->count)
        qsort(all->steps, all->count, sizeof *all->steps, by_end);
    for (int n = 0; n < all->count; n++)
        if (!kept || all->steps[n].after > all->steps[kept - 1].by)
            all->steps[kept++] = all->steps[n];
    all->count = kept;
}
