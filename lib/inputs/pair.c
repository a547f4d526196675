/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pair.h"

#include "dsp/sizes.h"
#include "offset_search.h"

bool bss_pair_is_shared(const BssPair *p, double time)
{
    double other = time + bss_course_predict(p->course, time).lag;
    return !*p->coarse->stopped && time >= 0 && other >= 0 &&
           time < (double)bss_coarse_length(p->coarse, p->first) &&
           other < (double)bss_coarse_length(p->coarse, p->second);
}

bool bss_pair_may_be_apart(const BssPair *p)
{
    const BssTrack *tracks = p->coarse->tracks;
    return !bss_tracks_alike(&tracks[p->first], &tracks[p->second]);
}

double bss_pair_listen(BssPair *p, double time, double shift)
{
    BssCourse c = bss_course_predict(p->course, time);
    double half = BSS_BLOCK / 2.0;
    bss_coarse_read(p->coarse, p->first, time - half, 1, p->correlator.block, BSS_BLOCK);
    bss_coarse_read(p->coarse, p->second, time + c.lag + shift - half * (1 + c.drift), 1 + c.drift,
                    p->correlator.around, BSS_BLOCK);
    p->signatures.balance_db = bss_correlate(&p->correlator, p->signatures.likeness);
    return bss_coarse_samples(p->coarse, BSS_GATE_MS) + 3 * sqrt(c.lag_variance);
}

BssMatch bss_pair_hear(BssPair *p, double time, double shift)
{
    return bss_signatures_near(&p->signatures, bss_pair_listen(p, time, shift), true);
}
