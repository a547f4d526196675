/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The library's two passes over the tracks, with the element's properties as their settings. */
#pragma once

#include "progress.h"
#include "report/summary.h"
#include "timeline.h"
#include "write/target.h"

typedef struct Separator Separator;

/* Takes a block of every output. */
typedef gboolean Deliver(void *data, float *const *outputs, int frames, GError **error);

/* Checks the settings, and reads nothing yet. The passes show their `progress`. */
Separator *separator_new(Tracks *tracks, const Options *options, Progress *progress,
                         GError **error);
void separator_free(Separator *separator);

/* Runs pass one. The first call decodes the inputs. */
gboolean separator_survey(Separator *separator, GError **error);

const BssRecording *separator_recording(const Separator *separator);

/* Pass two, as often as is needed. Outputs that end early go on as silence. */
gboolean separator_run(Separator *separator, Summary *summary, Deliver *deliver, void *data,
                       GError **error);

/* The frames of the library's inputs that belong to the block being delivered. */
gboolean separator_inputs(const Separator *separator, float *const *planes, int frames,
                          GError **error);

/* After pass two. The outputs are kept only for a mix or a report. */
Signal separator_input(const Separator *separator, int input);
Signal separator_output(const Separator *separator, int output);

/* After pass two: the aligned outputs, from the earliest track's start to their own. */
const Spool *separator_lead_in(const Separator *separator);

gboolean separator_save(Separator *separator, const Target *target, GError **error);
