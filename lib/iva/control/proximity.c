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

/* By how much the talker of one microphone is louder there than in another, as recorded. */
typedef struct {
    float db;
    int findings;
    int newest; /* place */
} Lead;

/* From the latest findings before place `end`. */
static void find_leads(const BssFrameStore *store, int end, Lead leads[][BSS_MOST_ROWS])
{
    for (int place = end - 1; place >= 0; place--) {
        const BssProximity *found = &bss_frame_store_at(store, place)->proximity;
        if (!found->heard || !bss_frame_store_sounds(store, place))
            continue;
        for (int m = 0; m < store->geometry.mics; m++) {
            Lead *lead = &leads[found->nearest][m];
            float db = found->levels_db[found->nearest] - found->levels_db[m];
            if (m != found->nearest && found->heard >> m & 1 &&
                lead->findings < BSS_CHUNKS(PROXIMITY_MEMORY_MS)) {
                lead->db += (db - lead->db) / (float)++lead->findings;
                lead->newest = bss_max(lead->newest, place);
            }
        }
    }
}

bool bss_proximity_shows_new_gain(const BssFrameStore *store, int onset)
{
    const BssProximity *now = &bss_frame_store_at(store, store->count - 1)->proximity;
    Lead leads[BSS_MOST_ROWS][BSS_MOST_ROWS] = {0};
    bool jumped = false;
    find_leads(store, onset, leads);
    for (int m = 0; m < store->geometry.mics; m++) {
        Lead before = leads[now->nearest][m];
        float lead = now->levels_db[now->nearest] - now->levels_db[m];
        jumped |= now->heard >> m & 1 && before.findings && fabsf(lead - before.db) > NEW_LEAD_DB;
    }
    return jumped;
}

/* What microphone k lacks beside m, if its talker was heard last. Once both are known they should
 * lead alike, but the other's lead may be from before a change of gain. */
static float lack_db(Lead leads[][BSS_MOST_ROWS], const float *gains_db, int k, int m)
{
    float own = leads[k][m].db + gains_db[k] - gains_db[m];
    float other = leads[m][k].db + gains_db[m] - gains_db[k];
    if (leads[k][m].newest <= leads[m][k].newest)
        return 0;
    return leads[m][k].findings ? fmaxf((other - own) / 2, FRESH_LEAD_DB - own)
                                : fmaxf(USUAL_LEAD_DB - own, 0);
}

/* Only if some talker would lead by less than `least_db`. Small steps share out what the pairs
 * disagree on. */
static void even_out(const BssFrameStore *store, int end, float *gains_db, float least_db)
{
    enum { SWEEPS = 40 };
    static const float step = 0.1F;
    int n = store->geometry.mics;
    Lead leads[BSS_MOST_ROWS][BSS_MOST_ROWS] = {0};
    bool needed = false;
    find_leads(store, end, leads);
    for (int k = 0; k < n; k++)
        for (int m = 0; m < n; m++)
            needed |= leads[k][m].findings && leads[k][m].db + gains_db[k] - gains_db[m] < least_db;
    for (int sweep = 0; sweep < SWEEPS && needed; sweep++)
        for (int k = 0; k < n; k++)
            for (int m = 0; m < n; m++) {
                float change = step * lack_db(leads, gains_db, k, m);
                gains_db[k] += change;
                gains_db[m] -= change;
            }
}

void bss_proximity_correct(const BssFrameStore *store, float *gains_db)
{
    even_out(store, store->count, gains_db, LEARNER_WEAK_DB);
}

void bss_proximity_boosts(const BssFrameStore *store, int end, float *boosts_db)
{
    bss_zero(boosts_db, store->geometry.mics);
    even_out(store, end, boosts_db, WEAK_DB);
}

bool bss_proximity_follow_weak(BssFrameStore *store)
{
    int n = store->geometry.mics;
    float gains_db[BSS_MOST_ROWS] = {0};
    bool boosting = false;
    for (int i = 0; i < n; i++)
        boosting |= store->boosts_db[i] != 0;
    even_out(store, store->count, gains_db, boosting ? INFINITY : WEAK_DB);
    bool changed = false;
    for (int i = 0; i < n; i++)
        changed |= fabsf(gains_db[i] - store->boosts_db[i]) > LEAST_REBOOST_DB;
    if (changed)
        bss_copy(store->boosts_db, gains_db, n);
    return changed;
}
