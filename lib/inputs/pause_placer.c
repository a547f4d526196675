/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Hears short pieces on both courses, and adds up by how much one suits them better. */
#include "pause_placer.h"

#include "delay_estimator.h"
#include "dsp/sizes.h"
#include "lag_finder.h"

/* Coarse samples. A longer piece shows fainter bleed, and blurs the moment. */
enum { PIECE = 1024, HOP = 128 };
/* Of a piece's peak, as bss_correlate() scales it. Chance reaches about the first, and no piece
 * counts for more than the second. */
static const float CHANCE = 9, MOST = 20;
/* The sum falls by this in some seconds of talk on the far side. More takes time. */
static const double DECISIVE = 2000;

typedef struct {
    const BssPauseSides *sides;
    BssCorrelator correlator;
    float *likeness;
} Placer;

static void read_piece(const Placer *p, int channel, double middle, float *block)
{
    float *piece = block + (BSS_BLOCK - PIECE) / 2;
    bss_zero(block, BSS_BLOCK);
    bss_coarse_read(p->sides->coarse, channel, rint(middle) - PIECE / 2.0, 1, piece, PIECE);
    for (int t = 0; t < PIECE; t++)
        piece[t] *= bss_fall(fabsf(2 * (float)t / PIECE - 1));
}

static float likeness_at(Placer *p, double time, int other, double shift)
{
    const BssCoarse *coarse = p->sides->coarse;
    int reach = bss_delay_acoustic(coarse->rate) / coarse->step;
    read_piece(p, p->sides->channel, time, p->correlator.block);
    read_piece(p, other, bss_span_position(&p->sides->placed[other], time) + shift,
               p->correlator.around);
    bss_correlate(&p->correlator, p->likeness);
    float peak = coarse->kernels->peak(p->likeness + BSS_BLOCK / 2 - reach, 2 * reach);
    return fminf(fmaxf(peak, CHANCE), MOST);
}

/* Above 0 if the piece at `time` seems to be on the window's side. */
static float vote(Placer *p, double time, int other)
{
    return likeness_at(p, time, other, p->sides->shift) - likeness_at(p, time, other, 0);
}

/* A bit for each track that ran on, as the sound from the window outwards shows. One that was
 * paused too shares that with no shift. */
static uint64_t find_witnesses(Placer *p)
{
    uint64_t witnesses = 0;
    for (int c = 0; c < p->sides->channels; c++) {
        float sum = 0;
        for (int t = 0; t < BSS_WINDOW && c != p->sides->channel; t += PIECE / 2)
            sum += vote(p, p->sides->window + copysign(t, p->sides->shift), c);
        witnesses |= (uint64_t)(sum > 0) << c;
    }
    return witnesses;
}

double bss_pause_place(BssArena *arena, const BssPauseSides *sides)
{
    Placer p = {sides, bss_correlator_new(arena, BSS_BLOCK), BSS_NEW(arena, float, BSS_BLOCK)};
    uint64_t witnesses = arena->failed ? 0 : find_witnesses(&p);
    double end = (double)bss_coarse_length(sides->coarse, sides->channel);
    double hop = -copysign(HOP, sides->shift);
    double time = fmin(fmax(sides->window + copysign(BSS_WINDOW / 2.0, sides->shift), 0), end);
    double best = time;
    double sum = 0;
    double most = 0;
    while (witnesses && sum > most - DECISIVE && time >= 0 && time <= end &&
           !*sides->coarse->stopped) {
        for (uint64_t left = witnesses; left; left &= left - 1)
            sum += vote(&p, time, __builtin_ctzll(left));
        best = sum > most ? time + hop / 2 : best;
        most = fmax(most, sum);
        time += hop;
    }
    return best;
}
