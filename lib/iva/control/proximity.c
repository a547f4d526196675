/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "proximity.h"

#include "dsp/sizes.h"

enum { FIRST_BAND = BSS_BANDS(ACTIVITY_LOW_HZ), RECENT = BSS_HOPS(PROXIMITY_MS) };

/* The last moments' frames with sound. */
typedef struct {
    const BssBins *spectra[RECENT];
    int count;
    int loudest; /* microphone, as recorded */
} Recent;

static Recent recent_sound(const BssFrameStore *store)
{
    Recent recent = {0};
    int sums[BSS_MOST_ROWS] = {0};
    for (int place = bss_max(store->count - RECENT, 0); place < store->count; place++) {
        if (!bss_frame_store_sounds(store, place))
            continue;
        recent.spectra[recent.count++] = bss_frame_store_spectrum(store, place);
        for (int i = 0; i < store->geometry.mics; i++)
            sums[i] += bss_frame_store_at(store, place)->levels[i];
    }
    for (int i = 1; i < store->geometry.mics; i++)
        recent.loudest = sums[i] > sums[recent.loudest] ? i : recent.loudest;
    return recent;
}

/* Leaves in the low transform's taps the cross-correlation, with phase transform, of the loudest
 * microphone and another. A lag is positive if the other is first. With `by_level`, each bin is
 * weighted by the dB that the other has more. */
static void correlate(BssFrameStore *store, const Recent *recent, int other, bool by_level)
{
    const BssGeometry *g = &store->geometry;
    BssBins cross[BSS_MOST_BANDS];
    float undo = 20 * log10f(store->gains[recent->loudest] / store->gains[other]);
    memset(cross, 0, g->low_bands * sizeof *cross);
    for (int t = 0; t < recent->count; t++)
        for (ptrdiff_t band = FIRST_BAND; band < BSS_ACTIVITY_BANDS; band++) {
            BssBins a = recent->spectra[t][band * g->mics + recent->loudest];
            BssBins b = recent->spectra[t][band * g->mics + other];
            BssVec size_a = vec_sqrt(bins_power(a) + BSS_TINY);
            BssVec size_b = vec_sqrt(bins_power(b) + BSS_TINY);
            BssVec weight = by_level ? 6.0206F * vec_log2(size_b / size_a) + undo : vec_all(1);
            cross[band] =
                bins_mac(cross[band], bins_scale(a, weight / (size_a * size_b)), bins_conj(b));
        }
    bss_transform_to_taps(&store->low, cross, 1);
}

static float at_lag(const BssTransform *correlation, int lag)
{
    return correlation->taps[lag < 0 ? lag + correlation->size : lag];
}

/* A correlation's peak is the product of the two direct sounds. After it comes the other
 * microphone's direct sound times the loudest one's echoes, and before it the reverse. So the two
 * sides tell which has more direct sound for its echoes, whatever the gains and the delay. */
typedef struct {
    int lag;
    float height;
    float before, after; /* mean sizes */
} Peak;

static Peak find_peak(const BssTransform *correlation)
{
    int first = PROXIMITY_DIRECT_MS * correlation->size / FRAME_MS;
    int reach = PROXIMITY_ECHOES_MS * correlation->size / FRAME_MS;
    Peak peak = {0};
    for (int lag = -reach; lag <= reach; lag++)
        if (fabsf(at_lag(correlation, lag)) > fabsf(peak.height))
            peak = (Peak){.lag = lag, .height = at_lag(correlation, lag)};
    for (int lag = first; lag < reach; lag++) {
        peak.before += fabsf(at_lag(correlation, peak.lag - lag)) / (float)(reach - first);
        peak.after += fabsf(at_lag(correlation, peak.lag + lag)) / (float)(reach - first);
    }
    return peak;
}

static float sides_db(Peak peak)
{
    return 20 * log10f(peak.after / peak.before);
}

static bool stands_out(Peak peak)
{
    return fabsf(peak.height) > PROXIMITY_PEAK * (peak.before + peak.after) / 2;
}

/* A late wireless link can fake an early arrival, and a strong echo the sides, so both must agree.
 */
static bool first_is_nearer(Peak peak, int size)
{
    float ms = fabsf((float)peak.lag) * FRAME_MS / (float)size;
    return ms > OWNER_SOONER_MS && ms < PROXIMITY_FARTHEST_MS &&
           (peak.lag > 0 ? sides_db(peak) : -sides_db(peak)) > PROXIMITY_SIDES_DB;
}

void bss_proximity_note(BssFrameStore *store)
{
    int n = store->geometry.mics;
    Recent recent = recent_sound(store);
    if (recent.count < BSS_HOPS(PROXIMITY_LEAST_MS))
        return;
    Peak peaks[BSS_MOST_ROWS] = {0};
    int best = -1;
    for (int i = 0; i < n; i++) {
        if (i == recent.loudest)
            continue;
        correlate(store, &recent, i, false);
        peaks[i] = find_peak(&store->low);
        if (stands_out(peaks[i]) && (best < 0 || sides_db(peaks[i]) > sides_db(peaks[best])))
            best = i;
    }
    if (best < 0 || !first_is_nearer(peaks[best], store->low.size))
        return;
    BssProximity *found = &bss_frame_store_at(store, store->count - 1)->proximity;
    *found = (BssProximity){.nearest = peaks[best].lag > 0 ? best : recent.loudest,
                            .heard = 1U << recent.loudest};
    for (int i = 0; i < n; i++) {
        if (!stands_out(peaks[i]))
            continue;
        correlate(store, &recent, i, true);
        found->levels_db[i] = at_lag(&store->low, peaks[i].lag) / peaks[i].height;
        found->heard |= 1U << i;
    }
}
