/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cause.h"

#include <math.h>

static const double LITTLE_DB = 6;
/* Ratios of power. A track is clean if what it holds while others speak is near its own noise, or
 * too far below its talker to be heard. */
static const double NEAR_NOISE = 4, BELOW_TALKER = 1e-4;
/* Where no bleed can be measured: a track that lost less than this came out as it went in. */
static const double LITTLE_TAKEN = 0.003;
/* On less talk than this, in all, the filters have not settled. */
static const double LEARNING_SECONDS = 4;

typedef struct {
    int tracks, listeners, clean, muted; /* among the microphones' sources */
    gboolean placed;                     /* some track was, by sound that it shares */
    double most_db, talk;
    double most_taken;   /* as a share of what is left */
    const char *clipped; /* the label of one that is */
} Evidence;

static gboolean is_clean(const SourceFigures *source)
{
    double bleed = source->before / source->listened;
    return bleed <= NEAR_NOISE * source->quietest ||
           bleed * source->talk.seconds < BELOW_TALKER * source->talk.energy;
}

static gboolean is_any_placed(const Summary *summary)
{
    const BssRecording *recording = summary->recording;
    gboolean placed = tracks_any_apart(summary->tracks, bss_recording_findings(recording));
    for (int i = 0; i < summary->tracks->used; i++)
        placed |= bss_recording_unshared(recording, i, false) ||
                  bss_recording_unshared(recording, i, true);
    return placed;
}

static Evidence gather(const Summary *summary, guint64 microphones)
{
    const Tracks *tracks = summary->tracks;
    Evidence evidence = {.placed = is_any_placed(summary)};
    for (int o = 0; o < tracks->sources; o++) {
        const SourceFigures *source = &summary->source[o];
        if (!(microphones >> source->input & 1))
            continue;
        evidence.tracks++;
        evidence.talk += source->talk.seconds;
        evidence.listeners += summary_listened(summary, o);
        evidence.clean += summary_listened(summary, o) && is_clean(source);
        evidence.muted += summary_listened(summary, o) && !is_clean(source) &&
                          summary_muted_seconds(summary, source->input) > source->listened / 2;
        evidence.most_db = fmax(evidence.most_db, summary_removed_db(summary, o));
        evidence.most_taken = fmax(evidence.most_taken, source->taken / source->energy);
        if (summary->input[source->input].clipped > 0)
            evidence.clipped = tracks->channel[tracks->picks[source->input]].label;
    }
    return evidence;
}

static char *explain(const Evidence *evidence)
{
    if (!evidence->listeners && evidence->most_taken < LITTLE_TAKEN)
        return g_strdup(
            evidence->placed
                ? "Little could be separated: the tracks have enough sound in common to be placed, "
                  "but little more."
                : "Little could be separated: no sound of one track was found in another.");
    if (!evidence->listeners)
        return g_strdup_printf("The bleed removed could not be measured, as %s. What was taken out "
                               "reaches %.0f dB against what is left.",
                               evidence->talk > 0 ? "nobody was silent while another spoke"
                                                  : "no talk was heard",
                               10 * log10(evidence->most_taken));
    if (evidence->clean == evidence->listeners)
        return g_strdup("Little could be separated: the tracks are clean already.");
    if (evidence->clean + evidence->muted == evidence->listeners)
        return g_strdup(
            "Little could be separated: the microphones are muted, or hear no bleed, for "
            "most of the time that others speak.");
    if (evidence->talk < LEARNING_SECONDS)
        return g_strdup_printf("Little could be separated: there is only %.1f s of talk to learn "
                               "from.",
                               evidence->talk);
    if (evidence->clipped)
        return g_strdup_printf("Little could be separated: %s is clipped.", evidence->clipped);
    return g_strdup("Little could be separated: what a track holds while its talker is silent "
                    "could not be matched with the other tracks.");
}

char *cause_of_little(const Summary *summary, guint64 microphones)
{
    const GstBssProperties *properties = &summary->options->properties;
    if (summary->sounding == 0)
        return g_strdup("The input is silent.");
    if (properties->bypass)
        return g_strdup("Nothing was separated: --bypass is on.");
    if (av_popcount64(microphones) < 2)
        return g_strdup("Nothing was separated: that takes two microphones in one room.");
    if (!properties->adapt && !(properties->filters_location && *properties->filters_location))
        return g_strdup("No filters were learned: --adapt is off, and none were loaded.");
    Evidence evidence = gather(summary, microphones);
    if (!summary_is_of_talk(summary) || evidence.tracks < 2 || evidence.most_db >= LITTLE_DB)
        return NULL;
    return explain(&evidence);
}
