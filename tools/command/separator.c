/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "separator.h"

#include <fcntl.h>
#include <float.h>
#include <glib/gstdio.h>
#include <math.h>
#include <unistd.h>

#include "failure.h"
#include "signals.h"

/* Of the progress. */
static const double DECODING_SHARE = 0.08;

struct Separator {
    Tracks *tracks;
    Progress *progress;
    BssRecording *recording;
    Spool inputs;
    float **block;
    GError **error; /* of the call that the library calls back from */

    /* Of pass two. An output waits in the spool while it is ahead of the others. */
    Spool outputs, lead_in;
    gboolean keeps_outputs; /* to the end, for separator_output */
    gint64 written[BSS_MAX_CHANNELS], delivered;
    Summary *summary;
    Deliver *deliver;
    void *data;
};

static const char *advice(const BssSettings *settings)
{
    if (settings->algorithm == BSS_ALGORITHM_EASI)
        return "";
    if (settings->rate < BSS_MIN_FIR_RATE || settings->rate > BSS_MAX_FIR_RATE)
        return "; for sensor data, --algorithm=easi takes any rate";
    return settings->channels > BSS_MAX_FIR_CHANNELS
               ? "; choose some with --input-channels, or for sensor data use --algorithm=easi"
               : "";
}

static bool read_track(void *data, int channel, int64_t position, float *samples, size_t frames)
{
    Separator *s = data;
    return spool_read(&s->inputs, channel, position - s->tracks->lead[channel], samples, frames,
                      s->error);
}

/* Delivers the blocks that every output has reached the end of. */
static gboolean deliver_ready(Separator *s)
{
    const BssFindings *findings = bss_recording_findings(s->recording);
    int outputs = tracks_outputs(s->tracks);
    gint64 length = 0;
    gint64 ready = G_MAXINT64;
    for (int o = 0; o < outputs; o++) {
        length = MAX(length, findings->frames[o]);
        ready = s->written[o] < findings->frames[o] ? MIN(ready, s->written[o]) : ready;
    }
    while (s->delivered < length && s->delivered + BLOCK_FRAMES <= ready) {
        int frames = (int)MIN(length - s->delivered, BLOCK_FRAMES);
        for (int o = 0; o < outputs; o++)
            if (!spool_read(&s->outputs, o, s->delivered, s->block[o], frames, s->error))
                return FALSE;
        if (!s->keeps_outputs)
            spool_release(&s->outputs, s->delivered);
        if (!s->deliver(s->data, s->block, frames, s->error))
            return FALSE;
        s->delivered += frames;
    }
    return TRUE;
}

static bool write_output(void *data, int output, int64_t position, const float *samples,
                         size_t frames)
{
    Separator *s = data;
    if (output >= tracks_outputs(s->tracks))
        return true;
    gint64 start = bss_recording_findings(s->recording)->start;
    size_t early = CLAMP(-position, 0, (gint64)frames);
    if (early && !spool_write(&s->lead_in, output, position - start, samples, early, s->error))
        return false;
    s->written[output] = position + (gint64)frames;
    return spool_write(&s->outputs, output, position + (gint64)early, samples + early,
                       frames - early, s->error) &&
           deliver_ready(s);
}

static bool take_stats(void *data, int64_t time, const BssStats *stats)
{
    summary_add(((Separator *)data)->summary, time, stats);
    return true;
}

static bool show_progress(void *data, double share)
{
    progress_show(((Separator *)data)->progress, DECODING_SHARE + (1 - DECODING_SHARE) * share);
    return true;
}

Separator *separator_new(Tracks *tracks, const Options *options, Progress *progress, GError **error)
{
    const GstBssProperties *properties = &options->properties;
    const char *filters = properties->filters_location;
    Separator *s = g_new(Separator, 1);
    *s = (Separator){.tracks = tracks,
                     .progress = progress,
                     .inputs.file = -1,
                     .outputs.file = -1,
                     .lead_in.file = -1,
                     .keeps_outputs = options->mix || options->report,
                     .block = planes_new(tracks->channels)};
    BssRecordingSetup best = bss_recording_default(tracks->rate, tracks->used);
    BssRecordingSetup setup = {
        .settings = gst_bss_properties_settings(properties, tracks->rate, tracks->used),
        .align = options->align,
        .interval_ms = fmin(properties->interval, best.interval_ms), /* longer blurs the turns */
        .context = s,
        .read = read_track,
        .write = write_output,
        .stats = take_stats,
        .progress = show_progress};
    setup.settings.pass_channels = tracks->passed;
    if (properties->learn_ahead == LEARN_AHEAD_UNSET)
        setup.settings.learn_ahead_ms = best.settings.learn_ahead_ms;
    /* The post-filter tells who speaks, and rests at a depth of 0. This one changes no sample. */
    if (setup.settings.controls.suppression_db == 0 && options_ask_who_speaks(options))
        setup.settings.controls.suppression_db = FLT_MIN;
    BssError cause;
    s->recording = bss_recording_new(&setup, &cause);
    if (!s->recording) {
        fail(error, "cannot separate: %s%s", cause.message, advice(&setup.settings));
    } else if (filters && *filters && !bss_recording_load(s->recording, filters, &cause)) {
        g_autofree char *label = shown(filters);
        fail(error, "%s: cannot use these filters: %s", label, cause.message);
    }
    if (*error)
        g_clear_pointer(&s, separator_free);
    return s;
}

void separator_free(Separator *s)
{
    bss_recording_free(s->recording);
    spool_close(&s->inputs);
    spool_close(&s->outputs);
    spool_close(&s->lead_in);
    g_free(s->block);
    g_free(s);
}

/* Decoders cannot go to an exact frame, and the library reads each part several times. */
static gboolean decode(Separator *s, GError **error)
{
    Tracks *tracks = s->tracks;
    int frames = spool_open(&s->inputs, tracks->used, error) ? 1 : -1;
    for (gint64 position = 0; frames > 0; position += frames) {
        double seconds = (double)position / tracks->rate;
        progress_show(s->progress, DECODING_SHARE * seconds / MAX(tracks->seconds, seconds + 1));
        frames = tracks_read(tracks, s->block, error);
        for (int i = 0; i < tracks->used && frames > 0; i++)
            if (position < tracks_input(tracks, i)->given &&
                !spool_write(&s->inputs, i, position, s->block[tracks->picks[i]], frames, error))
                return FALSE;
    }
    return frames == 0;
}

/* A callback that stopped the library has given its own cause. */
static gboolean fail_for(const BssError *cause, GError **error)
{
    return !*error && fail(error, "cannot separate: %s", cause->message);
}

gboolean separator_survey(Separator *s, GError **error)
{
    if (s->inputs.file < 0 && !decode(s, error))
        return FALSE;
    BssTrack lengths[BSS_MAX_CHANNELS];
    for (int i = 0; i < s->tracks->used; i++) {
        const Input *input = tracks_input(s->tracks, i);
        guint file = 0;
        g_ptr_array_find(s->tracks->media, input->media, &file);
        lengths[i] = (BssTrack){s->tracks->lead[i] + input->given, (int)file};
    }
    BssError cause;
    s->error = error;
    return bss_recording_survey(s->recording, lengths, &cause) || fail_for(&cause, error);
}

const BssRecording *separator_recording(const Separator *s)
{
    return s->recording;
}

gboolean separator_run(Separator *s, Summary *summary, Deliver *deliver, void *data, GError **error)
{
    s->summary = summary;
    s->deliver = deliver;
    s->data = data;
    s->error = error;
    s->delivered = 0;
    memset(s->written, 0, sizeof s->written);
    spool_close(&s->outputs);
    spool_close(&s->lead_in);
    if (!spool_open(&s->outputs, tracks_outputs(s->tracks), error) ||
        !spool_open(&s->lead_in, tracks_outputs(s->tracks), error))
        return FALSE;
    bss_recording_keep_lead_in(s->recording);
    if (!s->keeps_outputs)
        spool_open_window(&s->outputs);
    BssError cause;
    return bss_recording_separate(s->recording, &cause) || fail_for(&cause, error);
}

gboolean separator_inputs(const Separator *s, float *const *planes, int frames, GError **error)
{
    for (int i = 0; i < s->tracks->used; i++) {
        gint64 position =
            bss_recording_findings(s->recording)->aligned
                ? llrint(bss_recording_position(s->recording, i, (double)s->delivered))
                : s->delivered;
        if (!spool_read(&s->inputs, i, position - s->tracks->lead[i], planes[i], frames, error))
            return FALSE;
        Signal input = separator_input(s, i);
        if (s->tracks->aligned)
            timeline_silence_gaps(&input, s->delivered, planes[i], frames);
    }
    return TRUE;
}

Signal separator_input(const Separator *s, int input)
{
    return (Signal){&s->inputs,   input, s->tracks->lead[input],
                    s->recording, input, s->tracks->rate};
}

Signal separator_output(const Separator *s, int output)
{
    int track = s->tracks->aligned ? -1 : tracks_source_of(s->tracks, output);
    return (Signal){&s->outputs, output, 0, s->recording, track, s->tracks->rate};
}

const Spool *separator_lead_in(const Separator *s)
{
    return &s->lead_in;
}

/* The library writes to a path, and a target has none. */
gboolean separator_save(Separator *separator, const Target *target, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("bssdemix-XXXXXX", error);
    if (!folder)
        return FALSE;
    g_autofree char *path = g_build_filename(folder, "filters", NULL);
    signals_remove(folder);
    signals_remove(path);
    BssError cause;
    gboolean saved =
        bss_recording_save(separator->recording, path, &cause) ||
        fail(error, "%s: the filters were not saved: %s", target->label, cause.message);
    int file = saved ? open(path, O_RDONLY) : -1;
    if (saved && (file < 0 || !copy_all(file, target->file)))
        saved = fail_to_write(error, target->label, errno);
    if (file >= 0)
        close(file);
    g_unlink(path);
    g_rmdir(folder);
    return saved;
}
