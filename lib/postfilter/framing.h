/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The post-filter's frames. The analysis window is long and leans to the present, so that only the
 * short synthesis window costs delay (Mauler and Martin 2007). */
#pragma once

/* Counts are in frames of the stream. */
typedef struct {
    int hop;       /* divides the block */
    int size;      /* of the analysis */
    int synthesis; /* the end of the analysis frame that is put out */
    int hops;      /* in a step: the network decides once in each */
} BssFraming;

/* Two or three times a power of two. Blocks of such hops take the fewest frames. */
int bss_framing_longest_hop(int rate);

/* A longer block comes with more latency to spend. */
BssFraming bss_framing(int rate, int block);

/* Fills `size` and `synthesis` values that give a signal back through an unscaled FFT. */
void bss_framing_windows(const BssFraming *framing, float *analysis, float *synthesis);
