/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gain_balance.h"

#include "dsp/sizes.h"
#include "leads.h"

typedef struct {
    float mean, low; /* dB: of the sound, and what the quietest eighth reaches */
} Levels;

/* False for a microphone that has been silent. */
static bool find_levels(const BssFrameStore *store, int mic, Levels *levels)
{
    int counts[BSS_DB_STEPS] = {0};
    int heard = 0;
    int sounding = 0;
    float sum = 0;
    for (int place = 0; place < store->count; place++) {
        const BssSlot *slot = bss_frame_store_at(store, place);
        int level = slot->muted >> mic & 1 ? BSS_SILENCE_DB : slot->levels[mic];
        bool sounds = level > BSS_SILENCE_DB && bss_frame_store_sounds(store, place);
        counts[level - BSS_SILENCE_DB]++;
        heard += level > BSS_SILENCE_DB;
        sounding += sounds;
        sum += sounds ? (float)level : 0;
    }
    int low = 1;
    for (int below = counts[low]; low < BSS_DB_STEPS - 1 && below <= heard / 8;)
        below += counts[++low];
    *levels = (Levels){sum / (float)bss_max(sounding, 1), (float)(low + BSS_SILENCE_DB)};
    return sounding > 0;
}

/* A gain moves the mean level and the level of the pauses alike. A near talker moves only the
 * first, and a noise gate only the second. */
static float gain_between(Levels a, Levels b)
{
    float mean = a.mean - b.mean;
    float low = a.low - b.low;
    return mean * low <= 0 ? 0 : fabsf(mean) < fabsf(low) ? mean : low;
}

void bss_gain_balance_matrices(BssBins *matrices, int count, int mics, const float *factors)
{
    for (int n = 0; n < count; n++)
        for (int k = 0; k < mics; k++)
            for (int i = 0; i < mics; i++, matrices++)
                *matrices = bins_scale(*matrices, vec_all(factors[k] / factors[i]));
}

bool bss_gain_balance(const BssFrameStore *store, float *factors)
{
    int n = store->geometry.mics;
    Levels levels[BSS_MOST_ROWS];
    bool heard[BSS_MOST_ROWS];
    int count = 0;
    for (int i = 0; i < n; i++)
        count += heard[i] = find_levels(store, i, &levels[i]);
    float wanted[BSS_MOST_ROWS];
    for (int i = 0; i < n; i++) {
        float excess = 0;
        for (int j = 0; j < n && heard[i]; j++)
            excess += heard[j] ? gain_between(levels[i], levels[j]) / (float)count : 0;
        wanted[i] = -copysignf(
            fminf(fmaxf(fabsf(excess) - TOLERATED_IMBALANCE_DB, 0), MOST_REBALANCE_DB), excess);
    }
    bss_leads_correct(store, wanted);
    bool uneven = false;
    for (int i = 0; i < n; i++) {
        float change = heard[i] ? wanted[i] - 20 * log10f(store->gains[i]) : 0;
        factors[i] = powf(10, change / 20);
        uneven |= fabsf(change) >= LEAST_REBALANCE_DB;
    }
    return uneven;
}

void bss_gain_balance_undo(const BssFrameStore *store, const BssFilters *filters)
{
    for (int o = 0; o < filters->outputs; o++)
        for (int i = 0; i < filters->inputs; i++)
            store->kernels->scale(bss_filters_at(filters, o, i),
                                  store->gains[i] / store->gains[filters->mic[o]], filters->length);
}
