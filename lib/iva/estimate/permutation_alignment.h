/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each bin is separated alone, and so may give its sources in any order. No update can mend that:
 * on the way from one order to another lies a mixture that is less likely than either. This matches
 * how the rows' shares of the power rise and fall, eq. 5: whole bands first, and then each bin. */
#pragma once

#include "workspace.h"

/* Reorders the rows of `demixing`, [group][row][mic]. `envelopes` and `heard` are its own, as in
 * BssAuxIva, and are out of date afterwards in the bands for which it sets `moved`, which starts
 * false. Most of the sound keeps its order. */
void bss_align_permutations(const BssWorkspace *space, const BssFrames *frames,
                            const BssPrior *prior, const float *envelopes, const float *heard,
                            BssBins *demixing, bool *moved);
