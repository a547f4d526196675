/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base.h"

#include "dsp/assign.h"
#include "dsp/sizes.h"

/* A strong pull on sources in doubt keeps one voice from being split in two. */
static const BssModel USUAL = {.local = 1, .floor = 0.003F, .pull = 1, .pull_share = 0.2F};
/* A start from nothing ties the bins together first. */
static const BssModel BROAD = {.broad = 1, .floor = 0.003F, .pull = 1, .pull_share = 0.2F};
/* One matrix for all bins has few values to get wrong. */
static const BssModel PLAIN = {.local = 1, .floor = 0.003F, .pull = 1, .pull_share = 0.01F};

/* A band's amplitude against the typical one, below which it holds nothing: 40 dB. */
static const float LEAST_SIZE = 0.01F;
/* Outputs that have settled change places only for this gain each, in dB. */
static const float HYSTERESIS_DB = 2;
static const float PROMOTION = 1.5F; /* ratio of powers */

static ptrdiff_t cells_of(const BssBase *base)
{
    return (ptrdiff_t)base->settings->channels * base->settings->channels;
}

BssBase bss_base_new(const BssCoreSetup *setup, BssMemory *memory, BssSolver *solver)
{
    BssBase base = {.settings = setup->settings, .memory = memory, .solver = solver};
    int bands = memory->geometry.bands;
    base.demixing = BSS_NEW(setup->arena, BssBins, bands * cells_of(&base));
    base.plain = BSS_NEW(setup->arena, BssBins, bands * cells_of(&base));
    base.live = BSS_NEW(setup->arena, bool, bands);
    base.slots = BSS_NEW(setup->arena, int, memory->capacity);
    if (!setup->arena->failed)
        bss_base_forget(&base);
    return base;
}

void bss_base_forget(BssBase *base)
{
    int n = base->settings->channels;
    for (int band = 0; band < base->memory->geometry.bands; band++) {
        matrix_identity(base->demixing + band * cells_of(base), n);
        matrix_identity(base->plain + band * cells_of(base), n);
        base->live[band] = false;
    }
    for (int m = 0; m < n; m++)
        base->background[m] = true;
    for (int o = 0; o < base->settings->sources; o++) {
        base->row[o] = bss_first_mic(base->settings, o);
        base->background[base->row[o]] = false;
    }
    base->is_plain = false;
    base->frames = base->plain_failures = base->plain_wait = 0;
}

/* A band that holds next to nothing is left alone, until it has once held something. */
static void find_live_bands(BssBase *base, int frames, int bands)
{
    enum { SAMPLED = 24 };
    const BssGeometry *g = &base->memory->geometry;
    float sizes[BSS_MOST_BANDS] = {0};
    float typical = 0;
    for (int t = frames - 1; t >= 0; t -= frames / SAMPLED + 1) {
        const float *x = (const float *)bss_memory_spectrum(base->memory, base->slots[t]);
        int floats = g->mics * 2 * BSS_LANES;
        for (int band = 0; band < bands; band++, x += floats)
            sizes[band] += base->solver->samples->dot(x, x, floats);
    }
    for (int band = 0; band < bands; band++) {
        sizes[band] = sqrtf(sizes[band]);
        typical += band < g->low_bands ? sizes[band] / (float)bss_min(bands, g->low_bands) : 0;
    }
    for (int band = 0; band < bands; band++)
        base->live[band] |= sizes[band] > LEAST_SIZE * typical;
}

int bss_base_select(BssBase *base, int end, int newest, int older, int bands)
{
    BssMemory *memory = base->memory;
    BssRung *rung = &base->solver->rung;
    int split = bss_max(end - newest, 0);
    int frames = bss_memory_choose(memory, 0, split, 1, 1, older, base->slots);
    frames += bss_memory_choose(memory, split, end, 1, 1, newest, base->slots + frames);
    for (int t = 0; t < frames; t++)
        base->slots[t] = memory->order[base->slots[t]];
    find_live_bands(base, frames, bands);
    rung->frames = frames;
    rung->bands = bands;
    rung->width = 1;
    rung->live = base->live;
    rung->background = base->background;
    rung->x = memory->spectra;
    rung->slots = base->slots;
    rung->slot_size = (ptrdiff_t)memory->geometry.bands * rung->mics;
    rung->demixing = base->demixing;
    rung->model = USUAL;
    return frames;
}

void bss_base_start(BssBase *base)
{
    BssSolver *solver = base->solver;
    bss_solver_measure(solver);
    solver->rung.model = BROAD;
    bss_solver_improve(solver, 2);
    solver->rung.model = USUAL;
    bss_solver_improve(solver, 5);
    bss_solver_align(solver);
    bss_solver_improve(solver, 2);
    bss_solver_align(solver);
    bss_solver_improve(solver, 1);
    base->frames = solver->rung.frames;
}

void bss_base_refine(BssBase *base)
{
    bss_solver_measure(base->solver);
    bss_solver_improve(base->solver, 1);
    bss_solver_align(base->solver);
    bss_solver_improve(base->solver, 1);
    base->frames = base->solver->rung.frames;
}

/* The bits that a matrix for each bin may gain by chance, for each of its free values. Mixtures
 * with no room give 1 or less once there are frames enough, and rooms 10 or more. */
static double chance_gain(int frames)
{
    return 2 + 24.0 / frames;
}

void bss_base_try_plain(BssBase *base, bool insist)
{
    enum { EARLY_FRAMES = 32, MOST_FAILURES = 4 };
    BssSolver *solver = base->solver;
    BssRung *rung = &solver->rung;
    if (--base->plain_wait > 0 && !insist)
        return;
    double rival = bss_solver_cost(solver);
    int free_values = 0;
    for (int band = 0; band < rung->bands; band++)
        free_values += base->live[band] * BSS_LANES * base->settings->sources * (rung->mics - 1);
    rung->model = PLAIN;
    rung->demixing = base->plain;
    bss_solver_measure(solver);
    bss_solver_improve_matrix(solver, bss_clamp(100 / rung->frames, 2 + insist, 10));
    if (!*solver->cancelled)
        base->is_plain = bss_solver_cost(solver) - rival < chance_gain(rung->frames) * free_values;
    rung->model = USUAL;
    rung->demixing = base->demixing;
    for (int band = 0; band < base->memory->geometry.bands; band++) {
        bss_copy_bins(base->plain + band * cells_of(base), base->plain, cells_of(base));
        if (base->is_plain)
            bss_copy_bins(base->demixing + band * cells_of(base), base->plain, cells_of(base));
    }
    if (!base->is_plain)
        bss_solver_measure(solver);
    bool hopeful = base->is_plain || rung->frames < EARLY_FRAMES;
    base->plain_failures = hopeful ? 0 : bss_min(base->plain_failures + 1, MOST_FAILURES);
    base->plain_wait = hopeful ? 0 : 2 << base->plain_failures;
}

/* A voice that was taken for background gets the place of an output that holds less. */
static void promote(BssBase *base, const float *heard)
{
    int n = base->settings->channels;
    float powers[BSS_MOST_ROWS] = {0};
    for (int cell = 0; cell < n * n; cell++)
        powers[cell / n] += heard[cell];
    for (int k = 0; k < n; k++) {
        int *weakest = &base->row[0];
        for (int o = 1; o < base->settings->sources; o++)
            weakest = powers[base->row[o]] < powers[*weakest] ? &base->row[o] : weakest;
        if (base->background[k] && powers[k] > PROMOTION * powers[*weakest]) {
            base->background[*weakest] = true;
            base->background[k] = false;
            *weakest = k;
        }
    }
}

static void move_rows(BssBase *base, const int *to)
{
    BssMemory *memory = base->memory;
    int n = base->settings->channels;
    int from[BSS_MOST_ROWS] = {0};
    BssBase before = *base;
    for (int k = 0; k < n; k++) {
        from[to[k]] = k;
        base->background[to[k]] = before.background[k];
    }
    for (int band = 0; band < memory->geometry.bands; band++) {
        if (base->live[band] || base->is_plain)
            matrix_pick_rows(base->demixing + band * cells_of(base), from, n);
        if (base->is_plain)
            matrix_pick_rows(base->plain + band * cells_of(base), from, n);
    }
    for (int place = 0; place < memory->count; place++) {
        BssSlot *slot = &memory->slots[memory->order[place]];
        BssSlot old = *slot;
        for (int k = 0; k < n; k++)
            slot->shares[to[k]] = old.shares[k];
    }
    bss_solver_measure(base->solver);
}

void bss_base_order(BssBase *base, bool settled)
{
    int n = base->settings->channels;
    float worth[BSS_MOST_CELLS];
    int to[BSS_MOST_ROWS];
    if (*base->solver->cancelled)
        return;
    bss_solver_heard(base->solver, worth);
    promote(base, worth);
    for (int k = 0; k < n; k++) {
        float own = worth[k * n + k] + BSS_TINY;
        for (int m = 0; m < n; m++)
            worth[k * n + m] =
                base->background[k] ? 0 : 10 * log10f(worth[k * n + m] / own + 1e-6F);
        worth[k * n + k] += settled && !base->background[k] ? HYSTERESIS_DB : 0.01F;
    }
    bss_assign(worth, n, n, to);
    bool moved = false;
    for (int k = 0; k < n; k++)
        moved |= to[k] != k;
    if (moved)
        move_rows(base, to);
    /* With microphones to spare, a settled output stays with its source and not with a microphone.
     */
    for (int o = 0, m = 0; o < base->settings->sources; o++, m++) {
        while (m < n - 1 && base->background[m])
            m++;
        base->row[o] = settled && base->settings->sources < n ? to[base->row[o]] : m;
    }
}
