/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The element in a GstHarness or a pipeline. */
#pragma once

#include <gst/audio/audio.h>
#include <gst/check/gstharness.h>

#include "scene.h"

void rig_free(GstHarness *harness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstHarness, rig_free)

void rig_init(int *argc, char ***argv);

/* Not live, with a bus of its own, for interleaved floats. `properties` are as in gst-launch. */
GstHarness *rig_new(const char *properties, int rate, int channels);
void rig_set_caps(GstHarness *harness, int rate, int channels);

GstClockTime frames_to_time(int frames, int rate);

/* Interleaved, and stamped with the time of `first`. */
GstBuffer *buffer_of(const Audio *audio, int first, int frames);
void rig_push(GstHarness *harness, const Audio *audio, int first, int end);

/* All the interleaved floats that have come out. */
Audio *rig_take(GstHarness *harness, int rate, int channels);

/* One whole stream. */
Audio *rig_run(const char *properties, const Audio *input, int outputs);

/* The text of the next error or warning on the element's bus, or NULL. Free it. */
char *next_complaint(GstElement *element);

/* Plays to the end. Returns NULL, or the text of the error. Free it. */
char *play(GstElement *pipeline);

/* The pipeline's `appsrc name=in` gets this audio and then ends. */
void feed_pipeline(GstElement *pipeline, const Audio *audio);

/* What the named appsink holds, each frame at the place that its timestamp gives. `present`, unless
 * NULL, is set to 1 for those frames. */
Audio *collect(GstElement *pipeline, const char *name, int rate, int channels, int frames,
               float *present);
