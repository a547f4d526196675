/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The Hungarian method: rows join one at a time, along the cheapest chain of displacements. */
#include "assign.h"

#include <float.h>
#include <math.h>

#include "bssdemix.h"

typedef struct {
    const float *worth;
    int columns;
    float row_price[BSS_MAX_CHANNELS], column_price[BSS_MAX_CHANNELS];
    int owner[BSS_MAX_CHANNELS];
} Market;

static void seat(Market *market, int newcomer)
{
    float slack[BSS_MAX_CHANNELS];
    int before[BSS_MAX_CHANNELS] = {0};
    bool reached[BSS_MAX_CHANNELS] = {false};
    for (int c = 0; c < market->columns; c++) {
        slack[c] = FLT_MAX;
        before[c] = -1;
    }
    int at = -1;
    for (int row = newcomer; row >= 0; row = market->owner[at]) {
        int next = -1;
        for (int c = 0; c < market->columns; c++) {
            if (reached[c])
                continue;
            float worth = market->worth[row * market->columns + c];
            float cost =
                (isfinite(worth) ? -worth : 0) - market->row_price[row] - market->column_price[c];
            if (cost < slack[c]) {
                slack[c] = cost;
                before[c] = at;
            }
            if (next < 0 || slack[c] < slack[next])
                next = c;
        }
        if (next < 0)
            return;
        float step = slack[next];
        market->row_price[newcomer] += step;
        for (int c = 0; c < market->columns; c++) {
            if (reached[c]) {
                market->row_price[market->owner[c]] += step;
                market->column_price[c] -= step;
            } else {
                slack[c] -= step;
            }
        }
        at = next;
        reached[at] = true;
    }
    for (; at >= 0; at = before[at])
        market->owner[at] = before[at] < 0 ? newcomer : market->owner[before[at]];
}

float bss_assign(const float *worth, int rows, int columns, int *column_of_row)
{
    Market market = {.worth = worth, .columns = columns};
    for (int c = 0; c < columns; c++)
        market.owner[c] = -1;
    for (int row = 0; row < rows; row++)
        seat(&market, row);
    float total = 0;
    for (int c = 0; c < columns; c++) {
        if (market.owner[c] >= 0) {
            column_of_row[market.owner[c]] = c;
            total += worth[market.owner[c] * columns + c];
        }
    }
    return total;
}
