/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* The upper of the middle two if `count` is even. Puts `values` in order. */
float bss_median(float *values, int count);
