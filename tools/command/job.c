/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "job.h"

#include <math.h>

#include "align.h"
#include "failure.h"
#include "lead_in.h"
#include "mix/mix.h"
#include "progress.h"
#include "report/facts.h"
#include "report/labels.h"
#include "report/remarks.h"
#include "report/report.h"
#include "separator.h"
#include "write/plan.h"

/* Up to here, a sample is no more than half a step of 16 bits from full scale. */
static const float FULL_SCALE = 1 + 0x1p-16F;
static const double HEADROOM_DB = 0.1;
/* More than this is a glitch or not audio, and would leave the speech too few bits. */
static const double MOST_LOWERING_DB = 48;

typedef struct {
    const Options *options;
    Tracks tracks;
    Targets targets;
    GArray *plans, *lead_ins;
    const Target *report, *facts, *mix, *filters;
    GPtrArray *labels; /* a Target for each name */
    double lowered_db;
    Separator *separator;
    Progress progress;

    /* Of one run of pass two. */
    GPtrArray *outputs;
    Sketch *before, *after;
    float **inputs; /* a block, for the first of those */
    Summary *summary;
} Job;

static gboolean add_plan(Job *job, const char *path, Plan plan, GError **error)
{
    plan.tracks = &job->tracks;
    plan.container = container_of(path);
    plan.target = targets_add(&job->targets, path, error);
    if (!plan.target)
        return FALSE;
    if (!plan.container)
        return fail(error,
                    "%s: the name must end in .wav or .flac, or for a video .mp4, .mov or .mkv",
                    plan.target->label);
    g_array_append_val(job->plans, plan);
    return TRUE;
}

static gboolean plan_split(Job *job, const char *folder, GError **error)
{
    if (!targets_make_folder(&job->targets, folder, error))
        return FALSE;
    for (int o = 0; o < tracks_outputs(&job->tracks); o++) {
        const Track *track = tracks_output(&job->tracks, o);
        const Media *like = track->input ? track->input->media : job->tracks.media->pdata[0];
        g_autofree char *name =
            g_strconcat(track->stem, media_is(like, "flac") ? ".flac" : ".wav", NULL);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!add_plan(job, path, (Plan){.first = o, .count = 1, .original = track->input}, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean plan_whole(Job *job, const char *path, GError **error)
{
    int count = tracks_outputs(&job->tracks);
    guint64 mask = count > 1 ? MAX(job->options->properties.channel_mask, 0) : 0;
    if (mask && av_popcount64(mask) != count)
        return fail(error, "--channel-mask names %d positions, but there are %d sources",
                    av_popcount64(mask), count);
    return add_plan(job, path, (Plan){.count = count, .channel_mask = mask}, error);
}

static const Target *add_if_named(Job *job, const char *path, GError **error)
{
    return path && !*error ? targets_add(&job->targets, path, error) : NULL;
}

static gboolean plan_mix_and_labels(Job *job, GError **error)
{
    const Options *options = job->options;
    if ((options->mix || options->labels) && job->tracks.rate < BSS_MIN_FIR_RATE)
        return fail(error, "--%s is for talk, at %d Hz or more, and this is at %d Hz",
                    options->mix ? "mix" : "labels", BSS_MIN_FIR_RATE, job->tracks.rate);
    job->mix = add_if_named(job, options->mix, error);
    const Container *container = job->mix ? container_of(options->mix) : NULL;
    if (job->mix && !(container && container->open == sound_file_open))
        return fail(error, "%s: the name of a mix must end in .wav or .flac", job->mix->label);
    for (char **name = options->labels; name && *name && !*error; name++) {
        const Target *target = targets_add(&job->targets, *name, error);
        if (target && !labels_know_format(*name))
            return fail(error, "%s: the name of labels must end in .rttm or .txt", target->label);
        g_ptr_array_add(job->labels, (gpointer)target);
    }
    return !*error;
}

static gboolean open_targets(Job *job, GError **error)
{
    const Options *options = job->options;
    struct stat filters;
    if (options->properties.filters_location &&
        stat(options->properties.filters_location, &filters) == 0)
        g_array_append_val(job->targets.inputs, filters);
    for (guint n = 0; n < job->tracks.files->len; n++)
        g_array_append_val(job->targets.inputs, ((Source *)job->tracks.files->pdata[n])->identity);

    if ((options->split && !plan_split(job, options->split, error)) ||
        (options->output && !plan_whole(job, options->output, error)) ||
        !plan_mix_and_labels(job, error))
        return FALSE;
    job->filters = add_if_named(job, options->save_filters, error);
    job->report = add_if_named(job, options->report, error);
    job->facts = add_if_named(job, options->summary, error);
    return !*error;
}

static void clear_pass(Job *job)
{
    g_ptr_array_set_size(job->outputs, 0);
    g_clear_pointer(&job->inputs, g_free);
    g_clear_pointer(&job->before, sketch_free);
    g_clear_pointer(&job->after, sketch_free);
    g_clear_pointer(&job->summary, summary_free);
}

static Output *open_output(Job *job, const Plan *plan, GError **error)
{
    Output *output = plan->container->open(plan, (float)pow(10, -job->lowered_db / 20), error);
    if (output)
        g_ptr_array_add(job->outputs, output);
    return output;
}

static gboolean start_pass(Job *job, GError **error)
{
    const Tracks *tracks = &job->tracks;
    clear_pass(job);
    job->summary = summary_new(tracks, job->options, separator_recording(job->separator));
    for (guint n = 0; n < job->plans->len && !*error; n++)
        open_output(job, &g_array_index(job->plans, Plan, n), error);
    if (job->report && !*error) {
        job->inputs = planes_new(tracks->used);
        job->before = sketch_new(tracks->rate, tracks->used);
        job->after = sketch_new(tracks->rate, tracks_outputs(tracks));
    }
    return !*error;
}

static gboolean deliver(void *data, float *const *outputs, int frames, GError **error)
{
    Job *job = data;
    if (job->after) {
        if (!separator_inputs(job->separator, job->inputs, frames, error))
            return FALSE;
        sketch_add(job->before, job->inputs, frames);
        sketch_add(job->after, outputs, frames);
    }
    for (guint n = 0; n < job->outputs->len; n++)
        if (!output_write(job->outputs->pdata[n], outputs, frames, error))
            return FALSE;
    return TRUE;
}

/* --align asks for the first input's start, and a picture has its own. */
static gboolean may_start_sooner(const Job *job)
{
    const Options *options = job->options;
    return !options->align &&
           (!options->output || container_of(options->output)->open != video_open);
}

static gboolean survey(Job *job, GError **error)
{
    job->separator = separator_new(&job->tracks, job->options, &job->progress, error);
    job->progress = progress_new(job->options->quiet);
    if (!job->separator || !separator_survey(job->separator, error))
        return FALSE;
    const BssRecording *recording = separator_recording(job->separator);
    if (may_start_sooner(job) && align_to_earliest(&job->tracks, recording) &&
        !separator_survey(job->separator, error))
        return FALSE;
    align_tracks(&job->tracks, recording);
    return lead_in_plan(job->lead_ins, job->plans, job->mix, &job->targets, &job->tracks,
                        job->separator, error);
}

/* Pass two, to the last frame of the outputs. */
static gboolean run_pass(Job *job, GError **error)
{
    gboolean going =
        start_pass(job, error) && separator_run(job->separator, job->summary, deliver, job, error);
    for (guint n = 0; going && n < job->outputs->len; n++)
        going = output_finish(job->outputs->pdata[n], error);
    for (guint n = 0; going && n < job->lead_ins->len; n++) {
        Output *output = open_output(job, &g_array_index(job->lead_ins, Plan, n), error);
        going = output && lead_in_write(output, &job->tracks, job->separator, error);
    }
    return going;
}

/* The peak is known only at the end, and few jobs pass full scale. So those are run again, where
 * keeping every job's outputs as floats would double the temporary space that all need. */
static gboolean lower_if_clipped(Job *job, GError **error)
{
    const Output *loudest = NULL;
    for (guint n = 0; n < job->outputs->len; n++)
        if (output_peak(job->outputs->pdata[n]) > (loudest ? output_peak(loudest) : FULL_SCALE))
            loudest = job->outputs->pdata[n];
    if (!loudest)
        return TRUE;
    double over_db = 20 * log10((double)output_peak(loudest));
    if (over_db > MOST_LOWERING_DB)
        return fail(error,
                    "%s: the sound is %.0f dB above full scale; only a float WAV file holds that",
                    loudest->target->label, over_db);
    job->lowered_db = over_db + HEADROOM_DB;
    job->progress.started = g_get_monotonic_time();
    return run_pass(job, error);
}

/* What needs the whole of pass two. The mix comes first, as the others tell of it. */
static gboolean write_the_rest(Job *job, GError **error)
{
    const Options *options = job->options;
    Summary *summary = job->summary;
    summary->lead_ins = job->lead_ins;
    summary->lowered_db = job->lowered_db;
    summary_finish(summary);
    if (job->mix &&
        !mix_write(job->mix, container_of(options->mix), job->separator, summary, error))
        return FALSE;
    for (guint n = 0; n < job->labels->len; n++)
        if (!labels_write(job->labels->pdata[n], options->labels[n], summary, error))
            return FALSE;
    Report report = {summary, job->separator, job->before, job->after};
    return (!job->filters || separator_save(job->separator, job->filters, error)) &&
           (!job->facts || facts_write(job->facts, summary, error)) &&
           (!job->report || report_write(job->report, &report, error));
}

gboolean job_run(const Options *options, GError **error)
{
    g_autofree Job *job = g_new0(Job, 1);
    job->options = options;
    job->targets = targets_new(options->force);
    job->plans = g_array_new(FALSE, FALSE, sizeof(Plan));
    job->lead_ins = g_array_new(FALSE, FALSE, sizeof(Plan));
    job->labels = g_ptr_array_new();
    job->outputs = g_ptr_array_new_with_free_func((GDestroyNotify)output_free);
    gboolean done = tracks_open(&job->tracks, options, error) && open_targets(job, error) &&
                    survey(job, error) && run_pass(job, error) && lower_if_clipped(job, error) &&
                    write_the_rest(job, error);
    progress_end(&job->progress);
    done = done && targets_commit(&job->targets, error);
    if (done && !options->quiet)
        remarks_print(job->summary, targets_use_stdout(&job->targets) ? stderr : stdout);

    clear_pass(job);
    g_clear_pointer(&job->separator, separator_free);
    g_ptr_array_unref(job->outputs);
    g_ptr_array_unref(job->labels);
    g_array_unref(job->plans);
    g_array_unref(job->lead_ins);
    targets_clear(&job->targets);
    tracks_clear(&job->tracks);
    return done;
}
