/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Blind separation of N microphones into their sources: a BssDemixer for a stream, and a
 * BssRecording or bss_separate() for a whole recording.
 *
 * Write planar float frames in and read the sources out. Output frame k belongs to input frame k,
 * and the samples do not depend on how the input is cut.
 *
 * Streaming allocates nothing while the microphones stay the same. When iva or mdp finds that a
 * channel is none, or that a dead one has come alive, it takes memory for the new set and frees the
 * old: in a read, or with `live` on a thread of its own. If there is none, the old set stays.
 *
 * With `live`, _write and _read suit a real-time thread. They wait for nothing, and their memory is
 * in place from the start, but for up to 256 kB of the caller's stack. The library's own threads
 * never have a real-time priority.
 *
 * A demixer takes one call at a time, except for _cancel. */
#ifndef BSSDEMIX_H
#define BSSDEMIX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BSS_API __attribute__((visibility("default")))

#define BSS_MAX_CHANNELS 64     /* for easi */
#define BSS_MAX_FIR_CHANNELS 16 /* for iva and mdp, as are the rates */
#define BSS_MIN_FIR_RATE 8000
#define BSS_MAX_FIR_RATE 192000
#define BSS_MIN_LATENCY_MS 8
#define BSS_MAX_LATENCY_MS 1000
#define BSS_MAX_FILTER_LENGTH_MS 4000
#define BSS_MAX_MEMORY_MS 600000
#define BSS_MAX_LEARN_AHEAD_MS 600000
#define BSS_MAX_SUPPRESSION_DB 60
#define BSS_MAX_THREADS 64

typedef struct BssDemixer BssDemixer;
typedef struct BssRecording BssRecording;

typedef enum {
    BSS_OK,
    BSS_ERROR_SETTINGS, /* a setting is past its limit */
    BSS_ERROR_MEMORY,   /* memory or a thread could not be had */
    BSS_ERROR_FILE,     /* a filter file cannot be read or written, or is damaged */
    BSS_ERROR_MISMATCH, /* a filter file is for another rate, channel count or algorithm */
    BSS_ERROR_UNSOLVED, /* the batch solver found no answer */
    BSS_ERROR_TOO_LATE, /* filters were to be loaded after a write */
    BSS_ERROR_STOPPED,  /* a callback returned false */
} BssStatus;

typedef struct {
    BssStatus status;
    char message[256]; /* names the cause, and the limit if there is one */
} BssError;

typedef enum { BSS_ALGORITHM_IVA, BSS_ALGORITHM_EASI, BSS_ALGORITHM_MDP } BssAlgorithm;
typedef enum { BSS_ESTIMATING_SYMMETRIC, BSS_ESTIMATING_LIKELIHOOD } BssEstimatingFunction;
typedef enum { BSS_PHI_AUTO, BSS_PHI_CUBIC, BSS_PHI_TANH, BSS_PHI_SIGN } BssNonlinearity;
typedef enum { BSS_SCALING_MINIMAL_DISTORTION, BSS_SCALING_UNIT_VARIANCE } BssScaling;
typedef enum { BSS_RULE_MINIMAL_DISTORTION, BSS_RULE_NONHOLONOMIC, BSS_RULE_WHITENING } BssRule;

/* What a channel is. Only microphones are separated. */
typedef enum {
    BSS_INPUT_MICROPHONE,
    BSS_INPUT_MUTED,  /* a microphone that is silent for now, as is its output */
    BSS_INPUT_DEAD,   /* has held nothing yet but silence or faint, steady noise; is untouched */
    BSS_INPUT_COPY,   /* of a microphone, at any gain; becomes the same copy of its output */
    BSS_INPUT_MIX,    /* of other channels; is untouched */
    BSS_INPUT_PASSED, /* is untouched, as `pass_channels` or the loaded filters ask */
    BSS_INPUT_ABSENT, /* in a recording: its track has not begun, or has ended */
} BssInputKind;

/* What may change while streaming. No change clicks. */
typedef struct {
    bool adapt;               /* false freezes the filters */
    bool bypass;              /* the input comes out, with the same delay */
    int solo;                 /* -1, or the source that output 0 carries in place of its own */
    double suppression_db;    /* iva: greatest depth of the post-filter; 0 = purely linear */
    double step_size;         /* easi: mu; mdp: alpha; 0 = automatic */
    double distortion_weight; /* mdp: beta */
} BssControls;

typedef struct {
    int rate;     /* Hz */
    int channels; /* inputs; a single one passes through */
    int sources;  /* outputs; 0 = as many as channels */
    /* Bit i: input i comes out untouched, as output i or, with too few, among the last. These
     * count among the `sources`. */
    uint64_t pass_channels;
    BssAlgorithm algorithm;
    double latency_ms;       /* iva, mdp: block wait plus look-ahead */
    double filter_length_ms; /* iva, mdp: 0 = automatic */
    double memory_ms;        /* how much sound is learned from; 0 = automatic */
    double learn_ahead_ms;   /* audio held back, so that the learner knows what follows */
    bool live;               /* never wait for the learner; two runs may then differ */
    int threads;             /* for learning; 0 = automatic. The samples do not depend on it */
    BssEstimatingFunction estimating_function; /* easi */
    BssNonlinearity nonlinearity;              /* easi, mdp */
    BssScaling scaling;                        /* easi */
    BssRule rule;                              /* mdp: eq. 14, 13 or 11 */
    BssControls controls;
} BssSettings;

/* Figures over the frames read since the last bss_demixer_stats(). */
typedef struct {
    uint64_t frames;
    int channels, sources;
    bool converged;      /* the filters have stopped changing much */
    bool keeping_up;     /* the learner has missed no audio */
    uint64_t non_finite; /* input samples taken as zero, since the start */
    int talkers;         /* separated sources that have spoken for a second, since the start */
    struct {
        int input;       /* the one whose level and tone it has */
        double level_db; /* RMS, relative to full scale; -400 for silence */
        double
            taken_db; /* the same for what was taken out of its input, down to 60 dB below that */
        /* Among its 50 ms windows, with the bass turned down: close together for steady sound. */
        double loudest_db, quietest_db;
        double quietest_input_db; /* the same, at its microphone */
        double activity; /* share of the time for which it sounded above its noise, 0 to 1 */
        bool speaking;   /* at the end of the interval; a pause between words does not end it */
        /* How far it fell below its input while it listened: that is, was silent while another
         * spoke. Over the last 25 s or so of that, and 0 before there is any. */
        double bleed_removed_db;
        /* The same in parts, to add up over any stretch: the frames for which it listened, and the
         * sums of squares of its input and itself over those. They come 0.15 s late. */
        uint64_t listened;
        double bleed_before, bleed_after;
    } source[BSS_MAX_CHANNELS];
    struct {
        BssInputKind kind; /* for easi, only a microphone or passed */
        bool dead;         /* silent while others sound */
        bool clipped;      /* has runs of samples stuck at its peak */
        int duplicate_of;  /* the input that it is a copy of, or -1 */
        /* Against the first input: how much sooner a sound comes in it, as if it had started so
         * much later, and how fast its clock runs. Both are 0 until one is found. For a recording,
         * see the findings. */
        double offset_seconds, drift_ppm;
    } input[BSS_MAX_CHANNELS];
} BssStats;

/* Of the library in use, as "major.minor.patch". */
BSS_API const char *bss_version(void);

/* The defaults, for this rate and channel count. */
BSS_API BssSettings bss_settings_default(int rate, int channels);

/* NULL on BSS_ERROR_SETTINGS or BSS_ERROR_MEMORY. `error` may be NULL, here and below. */
BSS_API BssDemixer *bss_demixer_new(const BssSettings *settings, BssError *error);
BSS_API void bss_demixer_free(BssDemixer *demixer);

/* Most frames by which reading trails writing: latency plus learn-ahead. */
BSS_API size_t bss_demixer_delay(const BssDemixer *demixer);

/* Takes up to `frames` and returns how many; fewer means: read, then write the rest. Non-finite
 * samples count as zero. NULL `inputs` marks lost frames. For iva and mdp, a loss of up to 60 ms is
 * filled with a guess, which waits for the next 2 ms of input; a longer one is silence. */
BSS_API size_t bss_demixer_write(BssDemixer *demixer, const float *const *inputs, size_t frames);

/* Gives up to `frames` and returns how many; 0 means: write more. May wait for the learner,
 * unless `live` is set. */
BSS_API size_t bss_demixer_read(BssDemixer *demixer, float *const *outputs, size_t frames);

/* Ends the stream: read until 0 to get every frame written. The next write starts a new stream,
 * with what was learned. */
BSS_API void bss_demixer_drain(BssDemixer *demixer);

/* Drops unread audio and starts a new stream, with what was learned. Ends a cancel. */
BSS_API void bss_demixer_flush(BssDemixer *demixer);

/* From any thread: cuts short a read that waits. Reads give 0 until the next flush. */
BSS_API void bss_demixer_cancel(BssDemixer *demixer);

/* Forgets what was learned. The stream goes on, as if it had just begun. */
BSS_API void bss_demixer_reset(BssDemixer *demixer);

/* Values past their limits are clamped. */
BSS_API void bss_demixer_control(BssDemixer *demixer, const BssControls *controls);

BSS_API void bss_demixer_stats(BssDemixer *demixer, BssStats *stats);

/* Writes the filters in use, atomically. Fails with BSS_ERROR_FILE or BSS_ERROR_MEMORY. */
BSS_API bool bss_demixer_save(BssDemixer *demixer, const char *path, BssError *error);

/* Starts from saved filters; call it before the first write. Fails with BSS_ERROR_FILE,
 * BSS_ERROR_MISMATCH, BSS_ERROR_MEMORY or BSS_ERROR_TOO_LATE, and then changes nothing. */
BSS_API bool bss_demixer_load(BssDemixer *demixer, const char *path, BssError *error);

/* Cardoso's batch solver, for instantaneous mixtures. Fills `matrix`, `sources` rows of `channels`,
 * so that outputs = matrix inputs. Fails with BSS_ERROR_SETTINGS, BSS_ERROR_MEMORY or, with the
 * last matrix it tried, BSS_ERROR_UNSOLVED. */
BSS_API bool bss_solve(const BssSettings *settings, const float *const *inputs, size_t frames,
                       float *matrix, BssError *error);

/* Whole recordings
 *
 * Each channel is a track with its own start, length and clock. Pass one, _survey, puts them on one
 * timeline, that of track 0. Pass two, _separate, gives each output the timing of its own track,
 * sample for sample. A recording takes one call at a time, and calls back on the caller's thread.
 *
 * With loaded filters, or under 5 s of learn-ahead, the tracks are separated as a stream would be,
 * and placed only for `align`. */

typedef struct {
    int64_t frames;
    int file; /* the same for tracks that were stored together, which most likely are in step */
} BssTrack;

typedef struct {
    BssSettings settings; /* `live` is ignored */
    /* Outputs are on the timeline, from its frame 0 to the end of the last track. So they are in
     * any case with fewer sources than channels, as they then belong to no one track. */
    bool align;
    double interval_ms; /* that one call of `stats` covers */

    /* Only `read` and `write` are needed. Returning false stops the pass. */
    void *context;
    /* Any frames within the track, in any order, and more than once. */
    bool (*read)(void *context, int channel, int64_t position, float *samples, size_t frames);
    /* Each output's frames come once, in order. One output may be an offset ahead of another. */
    bool (*write)(void *context, int output, int64_t position, const float *samples, size_t frames);
    /* For the frames of the timeline from `time` on, which is below 0 before track 0 begins. */
    bool (*stats)(void *context, int64_t time, const BssStats *stats);
    /* `share` rises from 0 to 1 over both passes. This is the place to cancel. */
    bool (*progress)(void *context, double share);
} BssRecordingSetup;

typedef struct {
    bool aligned;                     /* the outputs are on the timeline */
    int64_t start, end;               /* of all the tracks, on the timeline */
    int64_t frames[BSS_MAX_CHANNELS]; /* of each output */
    struct {
        BssInputKind kind; /* for most of its length; known only after pass two */
        bool unrelated;    /* has sound, but none in common with another; is untouched */
        /* The track that the next two are measured against. If it is not track 0, the two share
         * nothing, and are taken to start together. */
        int reference;
        double offset_seconds; /* by which it starts later */
        double drift_ppm;      /* by which its clock runs fast, on average */
        int slips;             /* how many: see bss_recording_slip() */
    } input[BSS_MAX_CHANNELS];
} BssFindings;

/* The defaults, for the best quality, and no callbacks. */
BSS_API BssRecordingSetup bss_recording_default(int rate, int channels);

/* NULL on BSS_ERROR_SETTINGS or BSS_ERROR_MEMORY. */
BSS_API BssRecording *bss_recording_new(const BssRecordingSetup *setup, BssError *error);
BSS_API void bss_recording_free(BssRecording *recording);

/* As for a demixer. Load before pass one, and save after pass two. */
BSS_API bool bss_recording_load(BssRecording *recording, const char *path, BssError *error);
BSS_API bool bss_recording_save(BssRecording *recording, const char *path, BssError *error);

/* Pass one, with a track for each channel. Both passes fail with BSS_ERROR_SETTINGS,
 * BSS_ERROR_MEMORY or BSS_ERROR_STOPPED, and may be run again. */
BSS_API bool bss_recording_survey(BssRecording *recording, const BssTrack *tracks, BssError *error);

/* Has pass two write aligned outputs from the `start` of the findings on, so that they lack nothing
 * of a track that begins before track 0. Those frames have positions below 0, and are not among the
 * `frames` of the findings. */
BSS_API void bss_recording_keep_lead_in(BssRecording *recording);

/* Pass two. Each run gives the same samples. */
BSS_API bool bss_recording_separate(BssRecording *recording, BssError *error);

/* The next five are for after pass one. The findings last as long as the recording. */
BSS_API const BssFindings *bss_recording_findings(const BssRecording *recording);

/* The frame of a track, counted from its start, that belongs to a frame of the timeline. */
BSS_API double bss_recording_position(const BssRecording *recording, int channel, double time);

/* The same, but after pass two it skips no words. Where the track has frames too many, as when
 * track 0 dropped some, it skips as many in the nearest pauses instead. Aligned outputs do so too.
 */
BSS_API double bss_recording_spliced_position(const BssRecording *recording, int channel,
                                              double time);

/* Seconds that the track lacks at its slip `n`, or below 0 that it has too many. `time` is set to
 * the place on the timeline. 0 if there is no such slip. A recorder's pause is a slip too, and the
 * only kind that track 0 has: the timeline runs on through it. */
BSS_API double bss_recording_slip(const BssRecording *recording, int channel, int n, int64_t *time);

/* Frames at a track's start or end that have sound, but none in common with the other files that
 * run then, as on the far side of a pause that was not followed. 0 if there are none. */
BSS_API int64_t bss_recording_unshared(const BssRecording *recording, int channel, bool at_end);

/* Both passes on arrays of `frames`, which must not overlap. Take `settings` from
 * bss_recording_default(). `findings` may be NULL. */
BSS_API bool bss_separate(const BssSettings *settings, const float *const *inputs, size_t frames,
                          float *const *outputs, BssFindings *findings, BssError *error);

#ifdef __cplusplus
}
#endif

#endif
