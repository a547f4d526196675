/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Two whole tracks, heard together a block at a time, along the course of their lag. */
#pragma once

#include "course.h"
#include "signatures.h"

/* The most by which a nod or a lean moves a reading. A smaller slip passes for one. */
#define BSS_GATE_MS 0.3
/* One talker is witness enough to a slip of more than lies between two of one balance: 4 m. */
#define BSS_BEYOND_TALKERS_MS 12

enum {
    /* Blocks in which a slip must be borne out, and how many must do so. */
    BSS_SLIP_HEARING = 60,
    BSS_SLIP_WITNESSES = 4,
    BSS_LOST_BLOCKS = 2, /* with no match, that are no sign of anything */
};

typedef struct {
    BssCoarse *coarse;
    int first, second;
    BssCorrelator correlator;
    BssSignatures signatures;
    double stride;    /* from block to block, with the direction's sign */
    BssCourse course; /* as of the last match */
    BssCourse proven; /* as of the last that showed that nothing had slipped */
} BssPair;

/* False too once the work is stopped. */
bool bss_pair_is_shared(const BssPair *pair, double time);

/* Slips are rare within one device, so less time is spent on them there. */
bool bss_pair_may_be_apart(const BssPair *pair);

/* Correlates the block around `time`, at the expected lag and `shift` more. Returns the gate. */
double bss_pair_listen(BssPair *pair, double time, double shift);

/* The same, and returns the best match with a proven signature there. */
BssMatch bss_pair_hear(BssPair *pair, double time, double shift);
