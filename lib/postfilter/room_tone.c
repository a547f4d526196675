/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "room_tone.h"

#include "dsp/sizes.h"

enum { OFFSET_BITS = 13 }; /* of the place at which a frame's numbers start */

/* Until the first pause the least power may be a voice's. A band shows that it is noise by staying
 * within this ratio of it for so long, and until then gets only this share. Laxer puts a rumble
 * behind the first turn, and stricter leaves the tone faint for longer. */
static const float RESTING = 2, REST_SECONDS = 0.35F, UNPROVEN_SHARE = 0.03F;
/* Longer smoothing leaves a dip where a cut starts, and shorter follows the noise's own dips. */
static const float SMOOTHING_SECONDS = 0.04F;
/* With few pauses the noise is overestimated, and too little tone is the lesser fault. */
static const float SHARE_OF_NOISE = 0.67F;
/* The most by which a smoothed power may pass that of a step, which noise seldom dips so far below.
 * Without it, the tone would come late after a loud word, and go late at a gate. */
static const float MOST_DIP = 3;
/* This share of a band is all of it, but for rounding. */
static const float UNCUT = 0.999F;

/* In a long turn the least power is the voice's. So the tone rises only at this pace, until a pause
 * of this length bears the new level out. Faster, or shorter, puts a rumble behind such a turn;
 * slower, or longer, leaves the tone faint after the noise has grown. */
static const float RISE_DB_PER_SECOND = 0.05F, PAUSE_SECONDS = 0.2F;
/* At first it rises freely, as the stream may fade in. */
static const float OPENING_SECONDS = 2;

/* Marsaglia's xorshift. */
static uint32_t next(BssRoomTone *tone)
{
    tone->seed ^= tone->seed << 13;
    tone->seed ^= tone->seed >> 17;
    return tone->seed ^= tone->seed << 5;
}

static float energy(const float *window, int count)
{
    float sum = 0;
    for (int t = 0; t < count; t++)
        sum += window[t] * window[t];
    return sum;
}

BssRoomTone bss_room_tone_new(BssArena *arena, const BssBands *bands, float step,
                              const BssFraming *framing, const float *analysis,
                              const float *synthesis)
{
    size_t count = bss_spectrum_floats(framing->size) + (1 << OFFSET_BITS);
    BssRoomTone tone = {
        bands, step, BSS_NEW(arena, float, count), 1,
        (float)framing->hop / (float)framing->size /
            (energy(analysis, framing->size) * energy(synthesis, framing->synthesis))};
    for (size_t n = 0; n < count && tone.random; n++)
        tone.random[n] = sqrtf(1.5F) * (2 * (float)next(&tone) / (float)UINT32_MAX - 1);
    return tone;
}

const float *bss_room_tone_draw(BssRoomTone *tone)
{
    return tone->random + (next(tone) >> (32 - OFFSET_BITS));
}

/* A rest ends when the power leaves the noise, or the noise sinks with it. */
static void follow_rest(BssTrackTone *track, const BssHabits *habits, int v, float step)
{
    BssVec noise = track->noise.vec[v];
    BssVec now = vec_min(habits->noise.smoothed.vec[v], track->filtered.smoothed.vec[v]);
    BssVec highest = vec_max(now, track->highest.vec[v]);
    BssMask rests = vec_above(RESTING * noise, highest);
    track->highest.vec[v] = vec_pick(rests, vec_max(track->highest.vec[v], noise), noise);
    track->rested.vec[v] = vec_pick(rests, track->rested.vec[v] + step, vec_all(0));
    track->proven.vec[v] = vec_pick(vec_above(track->rested.vec[v], vec_all(REST_SECONDS)), noise,
                                    track->proven.vec[v]);
}

static void follow_noise(const BssRoomTone *tone, BssTrackTone *track, const BssMeasures *m,
                         const BssHabits *habits)
{
    /* While the microphone is silent, Y holds only the filters' faint ringing. */
    track->filtered.unbroken = fminf(track->filtered.unbroken, habits->noise.unbroken);
    if (habits->noise.restored)
        bss_noise_floor_restore(&track->filtered);
    track->filtered.sunk = habits->noise.sunk;
    bss_noise_floor_follow(&track->filtered, &m->y, tone->bands, tone->step);
    bool pausing = bss_noise_floor_reached(&habits->noise, tone->bands);
    track->paused = pausing ? fminf(track->paused + tone->step, PAUSE_SECONDS) : 0;
    bool free =
        habits->noise.restored || track->paused == PAUSE_SECONDS || habits->age < OPENING_SECONDS;
    float rise = 1 + RISE_DB_PER_SECOND * tone->step * (float)(M_LN10 / 10);
    for (int v = 0; v < BSS_BAND_VECS; v++) {
        /* A steady source that the filters cancel is not put back. */
        BssVec noise = vec_min(habits->noise.power.vec[v], track->filtered.power.vec[v]);
        track->noise.vec[v] = free ? noise : vec_min(noise, rise * track->noise.vec[v]);
        follow_rest(track, habits, v, tone->step);
    }
}

BSS_INLINE void smooth(BssVec *smoothed, BssVec power, float share)
{
    *smoothed = vec_min(*smoothed + share * (power - *smoothed), MOST_DIP * power);
}

void bss_room_tone_level(const BssRoomTone *tone, BssTrackTone *track, const BssMeasures *m,
                         const BssHabits *habits, const BssPerBand *left, BssPerBand *amplitude)
{
    float share = tone->step / SMOOTHING_SECONDS;
    follow_noise(tone, track, m, habits);
    for (int v = 0; v < BSS_BAND_VECS; v++) {
        smooth(&track->had.vec[v], vec_min(m->x.vec[v], m->y.vec[v]), share);
        smooth(&track->left.vec[v], left->vec[v], share);
        BssVec noise = track->noise.vec[v];
        noise = vec_pick(vec_above(track->proven.vec[v], vec_all(0)) &
                             vec_above(RESTING * noise, track->proven.vec[v]),
                         noise, UNPROVEN_SHARE * noise);
        noise = vec_min(SHARE_OF_NOISE * noise, UNCUT * track->had.vec[v]);
        amplitude->vec[v] = vec_sqrt(tone->scale * vec_max(noise - track->left.vec[v], vec_all(0)) /
                                     vec_max(tone->bands->width.vec[v], vec_all(1)));
    }
}
