/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frame_store.h"

#include "debug.h"
#include "dsp/elementwise.h"
#include "dsp/sizes.h"

enum { RUN = BSS_HOPS(FORGOTTEN_RUN_MS) };

BssFrameStore bss_frame_store_new(BssArena *arena, const BssGeometry *g, int kept, int ahead)
{
    size_t capacity = bss_max(kept / g->hop, RUN) + ahead / g->hop + RUN;
    BssFrameStore store = {
        .geometry = *g,
        .capacity = (int)capacity,
        .quota = kept / g->hop / (g->mics + 1),
        .slots = BSS_NEW(arena, BssSlot, capacity),
        .spectra = BSS_NEW(arena, BssBins, capacity * g->bands * g->mics),
        .samples = BSS_NEW(arena, float, (capacity * g->mics * g->frame / 2)),
        .order = BSS_NEW(arena, int, capacity),
        .mutes = bss_mute_detector_new(g->mics),
        .kernels = BSS_BEST(bss_sample_kernels),
        .full = bss_transform_new(arena, 2 * g->hop),
        .low = bss_transform_new(arena, g->frame),
        .window = BSS_NEW(arena, float, 2 * (size_t)g->hop),
        .recent = bss_arena_planes(arena, g->mics, 2 * (size_t)g->hop),
        .overlap = bss_arena_planes(arena, g->mics, g->frame / 2),
    };
    if (arena->failed)
        return store;
    for (int i = 0; i < g->mics; i++) {
        store.gains[i] = 1;
        store.dc[i] = bss_dc_new(DC_MS * 2.0 / FRAME_MS);
        store.hum[i] = bss_hum_new(arena, g->rate);
    }
    for (int n = 0; n < store.capacity; n++)
        store.order[n] = n;
    /* Hann, scaled so that the inverse transform gives the samples back. */
    for (int t = 0; t < 2 * g->hop; t++)
        store.window[t] = bss_fall(fabsf((float)t / (float)g->hop - 1)) / (float)(2 * g->hop);
    return store;
}

static float *samples_at(const BssFrameStore *store, int place, int mic)
{
    const BssGeometry *g = &store->geometry;
    return store->samples + ((ptrdiff_t)store->order[place] * g->mics + mic) * (g->frame / 2);
}

static void reverse(int *order, int first, int end)
{
    for (end--; first < end; first++, end--) {
        int slot = order[first];
        order[first] = order[end];
        order[end] = slot;
    }
}

void bss_frame_store_drop(BssFrameStore *store, int first, int end)
{
    BSS_ASSERT(first >= 0 && first <= end && end <= store->count);
    reverse(store->order, end, store->count);
    reverse(store->order, first, store->count);
    store->count -= end - first;
}

/* Silence goes first, then the oldest run that no source depends on. */
static void make_room(BssFrameStore *store)
{
    int newer[BSS_MOST_ROWS] = {0};
    int silent = -1;
    int spare = 0;
    for (int first = (store->count / RUN - 1) * RUN; first >= 0; first -= RUN) {
        int owned[BSS_MOST_ROWS] = {0};
        int sounding = 0;
        for (int place = first; place < first + RUN; place++) {
            bool sounds = bss_frame_store_sounds(store, place);
            const BssLabel *label = &bss_frame_store_at(store, place)->label;
            for (int k = 0; k < store->geometry.mics; k++)
                owned[k] += sounds && label->shares[k] > OWNING_SHARE;
            sounding += sounds;
        }
        bool needed = false;
        for (int k = 0; k < store->geometry.mics; k++) {
            bool owns = owned[k] >= BSS_HOPS(OWNING_MS);
            needed |= owns && newer[k] < store->quota;
            newer[k] += owns ? RUN : 0;
        }
        silent = sounding <= BSS_HOPS(SILENT_RUN_MS) ? first : silent;
        spare = needed ? spare : first;
    }
    int first = silent >= 0 ? silent : spare;
    bss_frame_store_drop(store, first, first + RUN);
}

void bss_frame_store_break(BssFrameStore *store)
{
    store->unbroken = 0;
    store->serial++;
}

/* Takes a slowly moving mean and the hum out, which would otherwise pass for the loudest sound. */
static void take_in(BssFrameStore *store, int mic, const float *samples)
{
    int hop = store->geometry.hop;
    float *recent = store->recent[mic];
    float gain = store->gains[mic];
    bss_copy(recent, recent + hop, hop);
    if (!store->unbroken) {
        bss_dc_restart(&store->dc[mic]);
        bss_hum_restart(&store->hum[mic]);
    }
    bss_dc_follow(&store->dc[mic], samples, recent + hop, hop);
    bss_hum_follow(&store->hum[mic], samples, recent + hop, hop);
    for (int t = 0; t < hop; t++)
        recent[hop + t] = (samples[t] - recent[hop + t]) * gain;
}

/* The low rate comes from the frame's own low bins, overlapped and added. */
static void keep_samples(BssFrameStore *store, int place, int mic)
{
    int half = store->geometry.frame / 2;
    float *samples = samples_at(store, place, mic);
    if (!store->geometry.decimated) {
        bss_copy(samples, store->recent[mic], half);
        return;
    }
    bss_transform_to_taps(&store->low, bss_frame_store_spectrum(store, place) + mic,
                          store->geometry.mics);
    bss_copy(samples, store->overlap[mic], half);
    bss_pass_add(samples, store->low.taps, half);
    bss_copy(store->overlap[mic], store->low.taps + half, half);
}

static int level_of(float power)
{
    return bss_clamp((int)floorf(10 * log10f(power + 1e-30F)), BSS_SILENCE_DB,
                     BSS_SILENCE_DB + BSS_DB_STEPS - 1);
}

/* Sets `quiet` and `deafening`. The noise is the level of the quietest fiftieth. */
static void survey(BssFrameStore *store)
{
    int counts[BSS_DB_STEPS] = {0};
    for (int place = 0; place < store->count; place++)
        counts[bss_frame_store_at(store, place)->level - BSS_SILENCE_DB]++;
    int heard = store->count - counts[0];
    int loud = BSS_DB_STEPS - 1;
    for (int above = counts[loud]; loud > 1 && above < bss_clamp(heard / 4, 1, BSS_HOPS(LOUD_MS));)
        above += counts[--loud];
    int noise = 1;
    for (int below = counts[noise]; noise < loud && below <= heard / 50;)
        below += counts[++noise];
    int quiet = bss_max(loud - QUIET_DB, bss_min(noise + NOISE_SPREAD_DB, loud - NOISE_BELOW_DB));
    store->quiet = BSS_SILENCE_DB + bss_max(quiet, 0);
    store->deafening = BSS_SILENCE_DB + loud + DEAFENING_DB;
}

void bss_frame_store_scale(BssFrameStore *store, const float *factors)
{
    const BssGeometry *g = &store->geometry;
    const BssSampleKernels *kernels = store->kernels;
    for (int i = 0; i < g->mics; i++) {
        store->gains[i] *= factors[i];
        kernels->scale(store->recent[i], factors[i], 2 * g->hop);
        kernels->scale(store->overlap[i], factors[i], g->frame / 2);
    }
    for (int place = 0; place < store->count; place++) {
        BssSlot *slot = bss_frame_store_at(store, place);
        BssBins *x = bss_frame_store_spectrum(store, place);
        for (int cell = 0; cell < g->bands * g->mics; cell++)
            x[cell] = bins_scale(x[cell], vec_all(factors[cell % g->mics]));
        for (int i = 0; i < g->mics; i++) {
            kernels->scale(samples_at(store, place, i), factors[i], g->frame / 2);
            slot->powers[i] *= factors[i] * factors[i];
        }
        slot->level = level_of(kernels->sum(slot->powers, g->mics));
    }
    survey(store);
}

bool bss_frame_store_add(BssFrameStore *store, const float *const *inputs, int offset,
                         int64_t position)
{
    const BssGeometry *g = &store->geometry;
    unsigned zeros = 0;
    for (int i = 0; i < g->mics; i++)
        take_in(store, i, inputs[i] + offset);
    if (!store->unbroken) {
        store->unbroken = 1;
        return false;
    }
    if (store->count == store->capacity)
        make_room(store);
    int place = store->count++;
    BssSlot *slot = bss_frame_store_at(store, place);
    *slot = (BssSlot){.serial = store->serial++, .position = position};
    for (int i = 0; i < g->mics; i++) {
        BssTransform *full = &store->full;
        BssBins *bins = (BssBins *)full->spectrum;
        BssBins *kept = bss_frame_store_spectrum(store, place) + i;
        bss_fft_to_bins(full->fft, store->recent[i], store->window, bins, 1);
        for (ptrdiff_t band = 0; band < g->bands; band++)
            kept[band * g->mics] = bins[band];
        slot->powers[i] =
            store->kernels->dot(full->spectrum, full->spectrum, g->bands * 2 * BSS_LANES);
        slot->levels[i] = (short)level_of(slot->powers[i] / store->gains[i] / store->gains[i]);
        keep_samples(store, place, i);
        zeros |= (unsigned)(store->kernels->peak(inputs[i] + offset, g->hop) == 0) << i;
    }
    bss_mute_detector_mark(&store->mutes, store, zeros);
    slot->level = level_of(store->kernels->sum(slot->powers, g->mics));
    /* The first frame has nothing to overlap with, so its samples join no longer frame. */
    store->serial += store->unbroken == 1;
    store->unbroken = 2;
    survey(store);
    return true;
}
