/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "leads.h"

#include "dsp/sizes.h"

/* Of one microphone's talker over another microphone, as recorded. */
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

bool bss_leads_show_new_gain(const BssFrameStore *store, int onset)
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

void bss_leads_correct(const BssFrameStore *store, float *gains_db)
{
    even_out(store, store->count, gains_db, LEARNER_WEAK_DB);
}

void bss_leads_boosts(const BssFrameStore *store, int end, float *boosts_db)
{
    bss_zero(boosts_db, store->geometry.mics);
    even_out(store, end, boosts_db, WEAK_DB);
}

bool bss_leads_follow_weak(BssFrameStore *store)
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
