/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Between buffers in any format and the planar floats that the library takes. */
#pragma once

#include <gst/audio/audio.h>

enum { GST_BSS_PIECE = 4096 }; /* frames */

typedef struct {
    GstAudioInfo info;
    GstAudioConverter *converter;
    float **planes; /* of one piece */
    float *interleaved;
} GstBssPlanes;

/* `count` planes, which may be more than the channels of an output. */
gboolean gst_bss_planes_open(GstBssPlanes *planes, const GstAudioInfo *info, gboolean output,
                             int count);
void gst_bss_planes_close(GstBssPlanes *planes);

void gst_bss_planes_unpack(GstBssPlanes *planes, const GstAudioBuffer *from, gsize offset,
                           gsize frames);
GstBuffer *gst_bss_planes_pack(GstBssPlanes *planes, gsize frames);
