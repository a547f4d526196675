/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "chunker.h"

#include "dsp/sizes.h"

/* Covers the two seconds or so by which the hearing of a stream can start late. */
enum { SPARE_CHUNKS = 12 };

BssChunker bss_chunker_new(BssArena *arena, const BssTracks *input, int chunk, int ahead)
{
    int capacity = (ahead + BSS_SLACK) / chunk + SPARE_CHUNKS;
    return (BssChunker){.input = input,
                        .chunk = chunk,
                        .ahead = ahead,
                        .waiting = BSS_NEW(arena, BssLesson, capacity),
                        .capacity = capacity,
                        .sent_end = -1};
}

static void take_first(BssChunker *chunker)
{
    chunker->first = (chunker->first + 1) % chunker->capacity;
    chunker->count--;
}

static int64_t first_in_input(const BssChunker *chunker)
{
    return chunker->waiting[chunker->first].chunk.position - chunker->origin +
           chunker->input->origin;
}

static void drop_first(BssChunker *chunker)
{
    take_first(chunker);
    chunker->missed = true;
}

static void cut(BssChunker *chunker, int frames, bool last, const BssControls *controls)
{
    BssLesson lesson = {.chunk = {.frames = frames,
                                  .position = chunker->cut,
                                  .in_step = chunker->in_step,
                                  .last = last,
                                  .controls = *controls},
                        .generation = chunker->generation};
    chunker->cut += frames;
    /* The learner gets half a chunk to answer, so that it works beside the stream, not in turn. */
    lesson.due = chunker->cut - chunker->ahead + chunker->chunk / 2;
    lesson.chunk.deadline = lesson.due + chunker->chunk;
    if (!controls->adapt)
        return;
    if (chunker->count == chunker->capacity)
        drop_first(chunker);
    chunker->waiting[(chunker->first + chunker->count++) % chunker->capacity] = lesson;
}

void bss_chunker_hear(BssChunker *chunker, int frames, const BssControls *controls)
{
    chunker->heard += frames;
    while (chunker->heard - chunker->cut >= chunker->chunk)
        cut(chunker, chunker->chunk, false, controls);
}

void bss_chunker_end(BssChunker *chunker, const BssControls *controls)
{
    cut(chunker, (int)(chunker->heard - chunker->cut), true, controls);
}

/* Until every track has begun, the learner is given silence: a sound that only some of them hear
 * would pass for another room. */
static void fetch_first(const BssChunker *chunker, float *const *planes, int frames)
{
    const BssTracks *input = chunker->input;
    int64_t position = first_in_input(chunker);
    int early = bss_up_to(input->origin + bss_tracks_most_delay(input) - position, frames);
    bss_tracks_get(input, position, planes, frames);
    for (int i = 0; i < bss_tracks_picked(input); i++)
        bss_zero(planes[i], early);
}

void bss_chunker_feed(BssChunker *chunker, BssLearnerThread *thread)
{
    while (chunker->count && !bss_tracks_hold(chunker->input, first_in_input(chunker)))
        drop_first(chunker);
    for (float *const *planes; chunker->count && (planes = bss_learner_thread_room(thread));) {
        BssLesson *lesson = &chunker->waiting[chunker->first];
        BssChunk *chunk = &lesson->chunk;
        chunk->follows = chunk->position == chunker->sent_end;
        chunker->sent_end = chunk->position + chunk->frames;
        fetch_first(chunker, planes, chunk->frames);
        bss_learner_thread_send(thread, lesson);
        take_first(chunker);
    }
}

bool bss_chunker_owes(const BssChunker *chunker, int64_t position)
{
    return chunker->count && chunker->waiting[chunker->first].due <= position;
}

void bss_chunker_restart(BssChunker *chunker)
{
    chunker->count = 0;
    chunker->origin = chunker->cut = chunker->heard;
    chunker->sent_end = -1;
}
