/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an output file is to hold, and the kinds of file that can be made of that. */
#pragma once

#include "output.h"
#include "tracks.h"

typedef struct Plan Plan;

typedef struct {
    const char *extension;
    const char *muxer; /* NULL for WAV */
    Output *(*open)(const Plan *plan, float gain, GError **error);
} Container;

struct Plan {
    const Tracks *tracks;
    const Target *target;
    const Container *container;
    int first, count;      /* of the separator's outputs */
    const Input *original; /* whose rate, format and length it gets, or NULL for those of the mix */
    guint64 channel_mask;  /* or 0 */
    gboolean bare;         /* it gets no metadata, whose times would be wrong */
};

/* By the extension of a name, or NULL. Standard output is WAV. */
const Container *container_of(const char *name);

/* The input whose metadata it gets: its own, or else the first that has a time reference. */
Media *plan_media(const Plan *plan);

Output *sound_file_open(const Plan *plan, float gain, GError **error);
Output *video_open(const Plan *plan, float gain, GError **error);
