/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "timeline.h"

#include <math.h>

/* Of the windowed sinc. More of either is cleaner at the top of the band, and slower or larger. */
enum { TAPS = 32, PHASES = 1024 };

gint64 timeline_start(const BssRecording *recording)
{
    const BssFindings *findings = bss_recording_findings(recording);
    return findings->aligned ? 0 : findings->start;
}

gint64 timeline_frames(const BssRecording *recording)
{
    return bss_recording_findings(recording)->end - timeline_start(recording);
}

double timeline_lead(const BssRecording *recording, const Tracks *tracks)
{
    return (double)(tracks->lead[0] - timeline_start(recording)) / tracks->rate;
}

Gap timeline_gap(const BssRecording *recording, const Tracks *tracks, int input, int n)
{
    int64_t time = 0;
    double seconds = bss_recording_slip(recording, input, n, &time);
    double position = bss_recording_position(recording, input, (double)time);
    return (Gap){fmax(position - (double)tracks->lead[input], 0) / tracks->rate, seconds};
}

static const float *kernel_for(double fraction)
{
    static float kernels[PHASES + 1][TAPS];
    static gboolean made;
    for (int phase = 0; phase <= PHASES && !made; phase++)
        for (int tap = 0; tap < TAPS; tap++) {
            double x = G_PI * (tap + 1 - TAPS / 2.0 - (double)phase / PHASES);
            kernels[phase][tap] = x == 0 ? 1 : (float)(sin(x) / x * pow(cos(x / TAPS), 2));
        }
    made = TRUE;
    return kernels[lrint(fraction * PHASES)];
}

/* libswresample keeps a phase of its own, so it cannot follow a clock that wanders and slips. */
static gboolean read_drifting(const Signal *signal, gint64 time, float *samples, int frames,
                              GError **error)
{
    float held[BLOCK_FRAMES];
    gint64 from = 0;
    for (int t = 0; t < frames; t++) {
        double position =
            bss_recording_spliced_position(signal->recording, signal->track, (double)(time + t));
        gint64 first = (gint64)floor(position) + 1 - TAPS / 2 - signal->lead;
        if (t == 0 || first < from || first + TAPS > from + BLOCK_FRAMES) {
            from = first;
            if (!spool_read(signal->spool, signal->channel, from, held, BLOCK_FRAMES, error))
                return FALSE;
        }
        const float *kernel = kernel_for(position - floor(position));
        float sum = 0;
        for (int tap = 0; tap < TAPS; tap++)
            sum += kernel[tap] * held[first - from + tap];
        samples[t] = sum;
    }
    return TRUE;
}

void timeline_silence_gaps(const Signal *signal, gint64 time, float *samples, int frames)
{
    for (int n = 0; n < bss_recording_findings(signal->recording)->input[signal->track].slips;
         n++) {
        int64_t start = 0;
        double lack = bss_recording_slip(signal->recording, signal->track, n, &start);
        gint64 end = MIN(start + llrint(lack * signal->rate) - time, frames);
        for (gint64 t = MAX(start - time, 0); t < end && lack > LEAST_LEAD_SECONDS; t++)
            samples[t] = 0;
    }
}

gboolean timeline_read(const Signal *signal, gint64 time, float *samples, int frames,
                       GError **error)
{
    const BssFindings *findings = bss_recording_findings(signal->recording);
    int track = signal->track;
    time += timeline_start(signal->recording);
    if (track >= 0 && (findings->input[track].drift_ppm != 0 || findings->input[track].slips)) {
        gboolean done = read_drifting(signal, time, samples, frames, error);
        timeline_silence_gaps(signal, time, samples, frames);
        return done;
    }
    if (track >= 0)
        time = llrint(bss_recording_position(signal->recording, track, (double)time));
    return spool_read(signal->spool, signal->channel, time - signal->lead, samples, frames, error);
}
