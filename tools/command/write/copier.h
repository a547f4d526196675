/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Streams that go from an input into an output untouched. */
#pragma once

#include "read/media.h"

typedef struct {
    Media *media;
    AVFormatContext *muxer;
    gint64 shift; /* taken off every time, in microseconds */

    struct Copy {
        AVStream *to; /* or NULL */
        gint64 last_dts;
        gint64 due, delay; /* in the input's units: the next packet's time, and what is added */
    } * copies;            /* one for each of the input's streams */
    Demuxer *demuxer;
    AVPacket *packet;
    gboolean started, ended;
} Copier;

Copier *copier_new(Media *media, AVFormatContext *muxer, gint64 shift);
void copier_free(Copier *copier);

/* Before the muxer's header is written. */
AVStream *copier_add(Copier *copier, int stream);

/* A time of the input's, put off by the gaps before it. */
gint64 copier_delayed(const Media *media, gint64 time, AVRational unit);

/* Copies packets up to a time of the output's, in microseconds. `label` is the output's. */
gboolean copier_run(Copier *copier, gint64 until, const char *label, GError **error);
