/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "leakage.h"

#include "activity.h"
#include "dsp/sizes.h"
#include "leakage_kernels.h"

enum {
    MOST_FRAMES = BSS_MOST_LEAK_FRAMES,
    FIRST_BAND = BSS_BANDS(LEAK_LOW_HZ),
    BANDS = BSS_BANDS(LEAK_HIGH_HZ) - FIRST_BAND,
    JUDGED = BSS_HOPS(JUDGED_MS),
};

static float median(float *values, int count)
{
    for (int n = 1; n < count; n++) {
        for (int at = n; at > 0 && values[at] < values[at - 1]; at--) {
            float value = values[at];
            values[at] = values[at - 1];
            values[at - 1] = value;
        }
    }
    return values[count / 2];
}

/* The frame from which on the leak explains the most, by cumulative sums. */
static int onset(const float *explained, int frames, float typical)
{
    int first = frames - BSS_RECENT;
    float sum = 0;
    float best = 0;
    for (int t = frames - 1; t >= 0; t--) {
        sum += explained[t] - typical / 4;
        if (sum > best) {
            best = sum;
            first = t;
        }
    }
    return first;
}

/* Sets the misfit of each row that is `judged`, and how much its recent leak explains of each
 * frame, in the bands from `first_band` on. The last of the `places` are the recent ones. */
static void judge(const BssOutputView *view, int first_band, BssPlaces places, BssLeakage *leakage,
                  float explained[][MOST_FRAMES])
{
    const BssAssignment *assignment = view->assignment;
    int n = assignment->mics;
    float misfits[BSS_MOST_ROWS][BANDS] = {0};
    float others = (float)bss_max(assignment->outputs - 1, 1);
    for (int band = 0; band < BANDS; band++) {
        float sums[BSS_MOST_ROWS] = {0};
        BSS_BEST(bss_leakage_kernels)
            ->judge_band(view, first_band + band, places, leakage->judged, sums, explained);
        for (int j = 0; j < n; j++)
            misfits[j][band] = sums[j] / others;
    }
    for (int j = 0; j < n; j++) {
        /* A move shows in every band, and a new note of music in only a few. */
        leakage->misfit[j] = fmaxf(median(misfits[j], BANDS), 0);
        leakage->worst = leakage->misfit[j] > leakage->misfit[leakage->worst] ? j : leakage->worst;
        for (int t = 0; t < places.count; t++)
            explained[j][t] /= others * BANDS;
    }
}

/* Adds the `count` places before `end` to the `older` ones. */
static BssPlaces add_latest(int end, int count, int *places, int older)
{
    for (int t = 0; t < count; t++)
        places[older + t] = end - count + t;
    return (BssPlaces){places, older + count};
}

/* As if the frames ended at place `end`. */
static BssLeakage leakage_before(const BssOutputView *view, int first_band, int end)
{
    BssLeakage leakage = {0};
    if (end < BSS_RECENT)
        return leakage;
    float explained[BSS_MOST_ROWS][MOST_FRAMES] = {0};
    int places[BSS_RECENT];
    BssEvidence evidence = bss_activity_evidence(view->store, end - BSS_RECENT, end);
    for (int j = 0; j < view->assignment->mics; j++)
        leakage.judged[j] = evidence.hops[j] > JUDGED;
    judge(view, first_band, add_latest(end, BSS_RECENT, places, 0), &leakage, explained);
    return leakage;
}

BssLeakage bss_leakage(const BssOutputView *view)
{
    return leakage_before(view, FIRST_BAND, view->store->count);
}

float bss_leakage_mean(const BssOutputView *view, int end)
{
    const BssAssignment *assignment = view->assignment;
    int first_band = bss_min(BSS_BANDS(RESTLESS_LOW_HZ), view->store->geometry.bands - BANDS);
    int step = bss_max(end / RESTLESS_SAMPLES, BSS_RECENT);
    float sum = 0;
    int count = 0;
    for (int place = end; place > 0; place -= step) {
        BssLeakage leakage = leakage_before(view, first_band, place);
        for (int o = 0; o < assignment->outputs; o++) {
            sum += leakage.misfit[assignment->row[o]];
            count += leakage.judged[assignment->row[o]];
        }
    }
    return sum / (float)bss_max(count, 1);
}

int bss_leakage_onset(const BssOutputView *view, int row)
{
    const BssFrameStore *store = view->store;
    float explained[BSS_MOST_ROWS][MOST_FRAMES] = {0};
    int places[MOST_FRAMES];
    int frames = bss_min(MOST_FRAMES, store->count);
    BssLeakage leakage = {0};
    leakage.judged[row] = true;
    judge(view, FIRST_BAND, add_latest(store->count, frames, places, 0), &leakage, explained);
    return store->count - frames + onset(explained[row], frames, leakage.misfit[row]);
}

float bss_leakage_agreement(const BssOutputView *view, int row, int end)
{
    const BssFrameStore *store = view->store;
    float explained[BSS_MOST_ROWS][MOST_FRAMES] = {0};
    int places[MOST_FRAMES];
    int older = 0;
    /* Every third frame, so that none overlaps the next. */
    for (int place = end - 1; place >= 0 && older < MOST_FRAMES - BSS_RECENT; place -= 3)
        if (bss_frame_store_at(store, place)->label.leads[row] > LEAST_LEAD + FULL_LEAD / 2)
            places[older++] = place;
    BssLeakage leakage = {0};
    leakage.judged[row] = true;
    judge(view, FIRST_BAND, add_latest(store->count, BSS_RECENT, places, older), &leakage,
          explained);
    return store->kernels->sum(explained[row], older) / (float)bss_max(older, 1);
}

float bss_leakage_uncancelled(const BssOutputView *view, int row)
{
    const BssAssignment *assignment = view->assignment;
    int at[BSS_RECENT];
    BssPlaces places = add_latest(view->store->count, BSS_RECENT, at, 0);
    float shares[BSS_MOST_ROWS][BANDS];
    for (int band = 0; band < BANDS; band++) {
        float of_band[BSS_MOST_ROWS];
        BSS_BEST(bss_leakage_kernels)->compare_band(view, FIRST_BAND + band, places, row, of_band);
        for (int k = 0; k < assignment->mics; k++)
            shares[k][band] = of_band[k];
    }
    float most = 0;
    for (int k = 0; k < assignment->mics; k++)
        if (k != row && !assignment->background[k])
            most = fmaxf(most, median(shares[k], BANDS));
    return most;
}
