/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The nonlinear functions that both papers call phi. */
#pragma once

#include "bssdemix.h"
#include "vec.h"

BSS_INLINE BssVec phi_tanh(BssVec y)
{
    BssVec size = vec_min(vec_max(y, -y), vec_all(9));
    BssVec value = 1 - 2 / (vec_exp2(size * (float)(2 * M_LOG2E)) + 1);
    /* Near zero that loses its digits, and the series takes over. */
    value = vec_pick(vec_above(vec_all(0.25F), size),
                     size * (1 - size * size * (1.0F / 3 - size * size * 0.13F)), value);
    return vec_pick(vec_above(vec_all(0), y), -value, value);
}

BSS_INLINE BssVec phi_value(BssNonlinearity kind, BssVec y)
{
    if (kind == BSS_PHI_CUBIC)
        return y * y * y;
    if (kind == BSS_PHI_SIGN)
        return vec_of_integers(vec_above(vec_all(0), y) - vec_above(y, vec_all(0)));
    return phi_tanh(y);
}

/* The step of `sign` is spread over a tenth of a standard deviation. */
BSS_INLINE BssVec phi_slope(BssNonlinearity kind, BssVec y, BssVec value)
{
    if (kind == BSS_PHI_CUBIC)
        return 3 * y * y;
    if (kind == BSS_PHI_SIGN)
        return vec_max(20 - 200 * vec_max(y, -y), vec_all(0));
    return 1 - value * value;
}

/* Cardoso's eq. 13 for tanh, before the mean is taken. Peaky sources such as speech give a positive
 * mean. Flat ones such as tones give a negative one, and then the cube's is positive. */
BSS_INLINE BssVec phi_kappa(BssVec y)
{
    BssVec value = phi_tanh(y);
    return 1 - value * value - y * value;
}

/* Eq. 12 holds if each output has a phi with positive kappa. */
static inline BssNonlinearity phi_choose(BssNonlinearity wanted, float kappa)
{
    return wanted != BSS_PHI_AUTO ? wanted : kappa >= 0 ? BSS_PHI_TANH : BSS_PHI_CUBIC;
}
