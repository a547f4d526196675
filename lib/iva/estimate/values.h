/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the estimator's stages take and give. Row m of a demixing matrix is the source that belongs
 * to microphone m. Equations are numbered as in docs/iva.md. */
#pragma once

#include <stdbool.h>

#include "arena.h"
#include "iva/geometry.h"

/* A view of spectra of one frame length. */
typedef struct {
    int mics, count;
    int bands, width; /* `width` groups of bins make a band */
    const bool *live; /* per band: those that hold nothing are skipped */
    const BssBins *x; /* [group][frame][mic]; or with `slots`, [slot][group][mic] */
    const int *slots; /* NULL, or the slot of each frame */
    ptrdiff_t slot_size;
} BssFrames;

/* A view of samples at the low rate, as a row of hops. A place is an index in that row. */
typedef struct {
    int mics, count;
    int hop;              /* samples */
    const float *samples; /* [slot][mic][hop] */
    const int *slots;     /* of each place */
} BssSound;

static inline const float *bss_sound_at(const BssSound *sound, int place, int mic)
{
    return sound->samples + ((ptrdiff_t)sound->slots[place] * sound->mics + mic) * sound->hop;
}

typedef struct {
    const int *at;
    int count;
} BssPlaces;

/* What is believed of each row before the frames are seen. */
typedef struct {
    float weights[BSS_MOST_ROWS];   /* up to 1: how little is known of its source; eq. 3 */
    bool background[BSS_MOST_ROWS]; /* it holds steady noise, not a source */
    bool loose;                     /* large filters cost less than usual; eq. 3 */
} BssPrior;

/* Demixing matrices for the short frames, and what they gave on the frames last fitted. */
typedef struct {
    BssBins *demixing; /* [band][row][mic], scaled so that each output has its source's power */
    BssVec *powers;    /* [band][row] */
    float heard[BSS_MOST_CELLS]; /* [row][mic]: the power of each source at each microphone */
    double cost;                 /* eq. 1, in bits, without the prior */
    bool instantaneous;          /* every bin has the same real matrix */
    bool leaves_bleed;           /* that matrix is the best there is, and yet not right */
} BssEstimate;

/* Demixing matrices for the low band at any level, with diag(W^-1) = I. */
typedef struct {
    int level;
    BssBins *demixing; /* [group][row][mic] */
    BssVec *powers;    /* [group][row] */
} BssResponse;

/* Which rows come out. */
typedef struct {
    int mics, outputs;
    int row[BSS_MOST_ROWS];         /* of each output */
    bool background[BSS_MOST_ROWS]; /* per row: it is no output's */
    int owner[BSS_MOST_ROWS];       /* per row: itself, or another row that keeps its source too */
} BssAssignment;

/* The source of row k goes to row to[k]. */
typedef struct {
    int to[BSS_MOST_ROWS];
} BssPermutation;

/* These two give y = x. */
BssEstimate bss_estimate_new(BssArena *arena, const BssGeometry *geometry);
void bss_estimate_reset(BssEstimate *estimate, const BssGeometry *geometry);

void bss_estimate_copy(BssEstimate *to, const BssEstimate *from, const BssGeometry *geometry);

/* With room for up to `level`. */
BssResponse bss_response_new(BssArena *arena, const BssGeometry *geometry, int level);

bool bss_permutation_moves(const BssPermutation *permutation, int rows);

/* Reorders `rows` items of `size` bytes, at most those of a row of a matrix. */
void bss_permute(const BssPermutation *permutation, void *items, int rows, size_t size);

/* Scales each row so that its output is the source as its own microphone hears it: eq. 6.
 * `powers`, unless NULL, follow. */
void bss_minimal_distortion(BssBins *demixing, BssVec *powers, int mics);
