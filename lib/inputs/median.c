/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "median.h"

#include <stdlib.h>

static int ascending(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

float bss_median(float *values, int count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}
