/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the separator's figures add up to. Times are seconds on the common timeline. */
#pragma once

#include "hearing.h"
#include "tracks.h"
#include "turns.h"

/* Less takes a cough for a talker, and more misses someone who says one sentence. */
#define LEAST_TALK_SECONDS 1

typedef struct {
    int input;
    Turns talk;
    GArray *repeats;      /* spans in which it is a copy or a mix of other tracks */
    GArray *near_slips;   /* its intervals there */
    double listened;      /* seconds for which it was silent while another spoke */
    double before, after; /* energies of its input and itself over those: power times seconds */
    double energy, taken; /* of all of it, and of what was taken out */
    double quietest;      /* power of an interval that is not silence, or 0 */
    double mix_gain;      /* or 0 if it is in no mix */
    double mix_share; /* of the gain that would level it, as its noise allows; 0 if not levelled */
} SourceFigures;

typedef struct {
    double dead, clipped, kind[BSS_INPUT_ABSENT + 1], copied[BSS_MAX_CHANNELS]; /* seconds */
    Hearing hearing;
} InputFigures;

typedef struct {
    const Tracks *tracks;
    const Options *options;
    const BssRecording *recording; /* for what pass one found */
    double seconds, sounding;
    SourceFigures source[BSS_MAX_CHANNELS];
    InputFigures input[BSS_MAX_CHANNELS];
    guint64 non_finite;
    const GArray *lead_ins; /* of Plan */
    double lowered_db;      /* so that the outputs fit under full scale */
    double limited_db;      /* the most by which a peak of the mix was */
} Summary;

/* After pass one. */
Summary *summary_new(const Tracks *tracks, const Options *options, const BssRecording *recording);
void summary_free(Summary *summary);

/* As the library gives them, and then once for the end. */
void summary_add(Summary *summary, gint64 time, const BssStats *stats);
void summary_finish(Summary *summary);

/* Whether the sources are taken for talkers, and not for the components of sensor data. */
gboolean summary_is_of_talk(const Summary *summary);

/* Whether the source is one that was not to be separated, such as music or a camera's own mix. What
 * sounds in it is no one's talk. */
gboolean summary_is_passed(const Summary *summary, int source);

/* NAN for sensor data, and for a source that was passed. */
double summary_talk_seconds(const Summary *summary, int source);
int summary_talkers(const Summary *summary);

/* The greatest `mix_share`: 0 if the mix has no talk to be levelled by. */
double summary_mix_share(const Summary *summary);

/* Whether the source listened for long enough to measure its bleed. */
gboolean summary_listened(const Summary *summary, int source);

/* NAN if there was none to measure. */
double summary_removed_db(const Summary *summary, int source);

/* RMS, relative to 1. */
double summary_level_db(const Summary *summary, int source);

/* Whether that is nearly all the time for which there is sound, and the input's track is there. */
gboolean summary_nearly_always(const Summary *summary, int input, double seconds);

/* The least for which the input was muted: its silence, or else the hiss that it gave while others
 * spoke. */
double summary_muted_seconds(const Summary *summary, int input);

/* What it is for most of its length. Sets `original` to the input that it copies, or -1. */
BssInputKind summary_kind(const Summary *summary, int input, int *original);

/* For a table's columns: talk time and bleed removed, or for sensor data the level and nothing. */
const char *summary_heading(const Summary *summary, int column);
char *summary_cell(const Summary *summary, int source, int column);
