/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Cuts the input into the learner's chunks. A chunk waits here, as a position and no more, until
 * the learner's thread has room for its audio. */
#pragma once

#include "learner_thread.h"

typedef struct {
    const BssTracks *input;
    int chunk, ahead;   /* frames */
    BssLesson *waiting; /* a ring */
    int capacity, first, count;
    int64_t origin; /* the learner's position at the input's origin */
    int64_t cut;    /* the end of the last chunk */
    int64_t heard;
    int64_t in_step;  /* for the chunks */
    int64_t sent_end; /* of the last chunk sent, or -1 if the next cannot follow on from it */
    unsigned generation;
    bool missed; /* a chunk waited too long; the caller clears this */
} BssChunker;

BssChunker bss_chunker_new(BssArena *arena, const BssTracks *input, int chunk, int ahead);

/* So many more frames of the input are final. They are left out unless `controls` say to adapt. */
void bss_chunker_hear(BssChunker *chunker, int frames, const BssControls *controls);
void bss_chunker_end(BssChunker *chunker, const BssControls *controls);

/* Sends as many chunks as the thread has room for. */
void bss_chunker_feed(BssChunker *chunker, BssLearnerThread *thread);

/* Whether a chunk that is due by `position` still waits. */
bool bss_chunker_owes(const BssChunker *chunker, int64_t position);

/* Drops what waits. The next frame heard is the one at the input's origin. */
void bss_chunker_restart(BssChunker *chunker);
