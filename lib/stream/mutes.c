/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "mutes.h"

#include "dsp/sizes.h"

/* Zeros for so long are a mute. The two together fit in the least latency. */
static const double RUN_MS = 4, FADE_MS = 2;

BssMutes bss_mutes_new(BssArena *arena, int rate, int piece, int ahead)
{
    BssMutes mutes = {.run = bss_frames(RUN_MS, rate), .fade = bss_frames(FADE_MS, rate)};
    mutes.ahead = bss_min(ahead, mutes.run + mutes.fade);
    mutes.samples = BSS_NEW(arena, float, bss_mutes_history(&mutes) + piece + mutes.ahead);
    return mutes;
}

int bss_mutes_history(const BssMutes *mutes)
{
    return mutes->run + 2 * mutes->fade;
}

/* For zeros from `start` up to `end`, counted from the first frame of `input` and `output`. */
static void fade_to_input(const BssMutes *mutes, int start, int end, const float *input,
                          float *output, int count)
{
    int seen = start + mutes->run - mutes->ahead;
    for (int t = bss_max(seen, 0); t < bss_min(end + mutes->fade, count); t++) {
        int wet = bss_max(seen + mutes->fade - 1 - t, t - end + 1);
        output[t] = wet <= 0 ? input[t]
                             : input[t] + (output[t] - input[t]) * (float)wet / (float)mutes->fade;
    }
}

void bss_mutes_keep(const BssMutes *mutes, const BssRing *ring, int channel, int64_t position,
                    float *output, int count)
{
    int before = bss_up_to(position, bss_mutes_history(mutes));
    int known = bss_up_to(ring->end - position, count + mutes->ahead);
    const float *input =
        bss_ring_view(ring, channel, position - before, mutes->samples, before + known) + before;
    /* No mute fits between two of these probes. */
    for (int probe = mutes->run - 1 - before; probe < known; probe += mutes->run) {
        if (input[probe] != 0)
            continue;
        int start = probe;
        while (start > -before && input[start - 1] == 0)
            start--;
        while (probe < known && input[probe] == 0)
            probe++;
        if (probe - start >= mutes->run)
            fade_to_input(mutes, start, probe, input, output, count);
    }
}
