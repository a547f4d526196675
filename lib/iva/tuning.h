/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every tuned number of the iva learner, with what it trades. docs/iva.md has the equations.
 *
 * Names end in their unit; those with none are shares, weights or counts. Times are of sound, with
 * pauses left out, unless they are lengths of frames or filters. Decibels are of power. */
#pragma once

/* Frames */

/* Short enough to find the right solution, and long enough to tell it from a wrong one. */
#define FRAME_MS 128
/* The frames double from FRAME_MS up to these. Longer ones cancel more reverberation, and need more
 * sound and CPU. `filter-length` can ask for any up to the last. */
#define LIVE_FRAME_MS 1024
#define RECORDING_FRAME_MS 2048
#define LONGEST_FRAME_MS 8192
/* Long filters are learned at this rate. A higher one cancels more treble, for more CPU. */
#define LOW_RATE_HZ 16000
/* Or at the stream's own, below this: there a second band would save little. */
#define DECIMATED_FROM_HZ 28000
/* Nothing is learned above it. A higher one costs CPU for what nobody hears. */
#define HEARING_HZ 20000
/* The learner's unit of input. A shorter one answers sooner, and looks for change more often. */
#define CHUNK_MS 256

/* What is remembered */

/* More gives better filters in a still room, and takes memory. */
#define MEMORY_MS 60000
/* Forgotten at a time. Less follows the evidence more finely, and breaks up the long frames. */
#define FORGOTTEN_RUN_MS 2048
/* A run with no more sound than this goes first. More would let short words go with it. */
#define SILENT_RUN_MS 128
/* A run is kept for a source that holds OWNING_SHARE of the power for so long in it. With less, or
 * a lower share, every run is kept for everyone, and so none is. */
#define OWNING_MS 512
#define OWNING_SHARE 0.5F
/* The loud level is what so much of the sound reaches. With less, one bang sets it. */
#define LOUD_MS 750
/* A frame so far above the loud level is a bang. Less would drop shouts too. */
#define DEAFENING_DB 13
/* A frame so far below it is a pause. More spends frames on noise; less loses quiet talkers. */
#define QUIET_DB 45
/* So is one within NOISE_SPREAD_DB of the noise, if that is NOISE_BELOW_DB under the loud level.
 * More spread, or less distance, would take steady sources for noise. */
#define NOISE_SPREAD_DB 3
#define NOISE_BELOW_DB 15
/* A microphone that is muted for so long is learned without, and until then nothing is learned.
 * Less takes a cough button for a change of room; more is slow to follow the others. */
#define ABSENT_MS 30000
/* So is one that falls silent more often than this in about such a time: that is a gate, and the
 * frames in which it is open are no fair sample. Fewer takes a cough button for a gate. */
#define GATE_MUTES 1.25F
#define GATE_MEMORY_MS 120000
/* A mute that leaves noise keeps a microphone's level within this range for so long, while
 * another's ranges twice as far. A narrower range misses one that rumbles; less time takes a held
 * vowel for one. */
#define STEADY_DB 6
#define STEADY_MS 512
/* And when the other was as loud before, to within AS_LOUD_DB, it was DEAF_DB higher: in all but
 * one part in FAINT_PARTS of at least HEARD_MS. Laxer stops the learning where bleed is faint, and
 * stricter takes a mute for a move. */
#define AS_LOUD_DB 4
#define DEAF_DB 7
#define FAINT_PARTS 10
#define HEARD_MS 500
/* The time in which the DC estimate follows a change. Less eats into the bass. */
#define DC_MS 256
/* A band so far under the typical one is skipped. More saves less CPU on band-limited sound. */
#define EMPTY_BAND_DB 40
/* Sound sampled to tell that. More finds rare treble sooner, for more CPU. */
#define EMPTY_BAND_SAMPLE_MS 1536

/* Microphone gains */

/* Unevenness that is left, as it may be the room's doing. More lets a hot microphone claim others'
 * talkers. */
#define TOLERATED_IMBALANCE_DB 3.0F
/* A smaller correction is not worth rescaling all that is remembered. */
#define LEAST_REBALANCE_DB 3.0F
/* More would raise a dead input's noise to the level of the voices. */
#define MOST_REBALANCE_DB 80.0F

/* Weak microphones */

/* The sound in which the nearest microphone is sought, and the least that will do. More is surer,
 * later, and more often of two talkers. */
#define PROXIMITY_MS 1024
#define PROXIMITY_LEAST_MS 400
/* The echoes that count lie between these times after the direct sound. Sooner ones blur into its
 * peak, and later ones hardly fit in a frame. */
#define PROXIMITY_DIRECT_MS 3
#define PROXIMITY_ECHOES_MS 30
/* That peak must be so many times their mean size, and one side so far over the other. Less of
 * either finds a talker in noise; more misses a microphone that is not very close. */
#define PROXIMITY_PEAK 7
#define PROXIMITY_SIDES_DB 2
/* Sound reaches the other microphone within this time. A longer one lets more wireless links in. */
#define PROXIMITY_FARTHEST_MS 10
/* The findings that are averaged. More are steadier, and slower to follow a fader. */
#define PROXIMITY_MEMORY_MS 3072
/* A talker is usually so much louder in their own microphone. More favours the one heard first. */
#define USUAL_LEAD_DB 12
/* The one heard last gets at least this. More tips the gains at each turn; less lags a fader. */
#define FRESH_LEAD_DB 8
/* With less lead than this the learner's gains are mended, and with less than the second, the
 * post-filter's too. More of either upsets what was right. */
#define LEARNER_WEAK_DB 7
#define WEAK_DB 3
/* A misfit is a new gain if a lead changed by so much with it. Less forgets everyone when one
 * leans back. */
#define NEW_LEAD_DB 9
/* A smaller change of a boost is not worth an update. */
#define LEAST_REBOOST_DB 2

/* The source model, eq. 2 */

/* The weight of each neighbouring band. More steadies the variance, and blurs harmonics. */
#define NEIGHBOUR_SHARE 0.1F
/* The whole spectrum's share on long frames. More ties the bins together, and fits voices less. */
#define LONG_BROAD_SHARE 0.3F
/* The least variance, against the mean, on short frames and long. A lower one learns more from
 * pauses, and trusts their noise more. */
#define SHORT_FLOOR_DB (-25)
#define LONG_FLOOR_DB (-20)

/* The prior, eq. 3 */

/* The pull toward y = x on a source never heard, as a share of all the frames: on short frames, on
 * long ones and on the instantaneous matrix. More keeps one voice from being split in two, and
 * leaves more of a new talker's bleed. */
#define SHORT_PULL 1.0F
#define LONG_PULL 0.5F
#define INSTANTANEOUS_PULL 0.01F
/* Evidence that halves a source's prior weight. More is safer at first words, and slower. */
#define HALF_WEIGHT_MS 500
/* The weight that remains for a known source, and for a spare microphone's row. More holds down
 * the noise in the filters, and denies close microphones the large filters that they need. */
#define LEAST_PRIOR_WEIGHT 0.002F
#define BACKGROUND_PRIOR_WEIGHT 0.01F
/* With microphones to spare, the prior on short frames is loose once every output has so much
 * evidence: all rows keep this share of the first weight, and of the 1/T in eq. 3. With a larger
 * share, a small array leaves voices mixed in the bass. Sooner, large filters distort a newcomer.
 */
#define LOOSE_PRIOR_SHARE 0.25F
#define LOOSE_MS 1000
/* A solve then starts with so many rounds of one variance for all bands. With fewer, a part of a
 * voice stays in the background. */
#define LOOSE_BROAD_ROUNDS 5

/* Permutation alignment, eq. 5 */

/* The pass over the bands starts here: lower, and arrays cannot tell voices apart; higher, and
 * voices are weak. */
#define ALIGNMENT_START_HZ 500
/* A band is matched with so much of the spectrum before it. With less, one bad band derails the
 * rest; with more, the bass speaks for the treble. */
#define ALIGNMENT_MEMORY_HZ 1000
/* A bin is matched with the bands within this reach, and with the whole spectrum as with so many
 * more. More of either is steadier, and blind to what is local. */
#define ALIGNMENT_REACH_HZ 250
#define ALIGNMENT_BROAD_WEIGHT 4.0F
/* A band, and a bin, keeps its order unless another is better by so many standard errors. More
 * swaps less by chance, and mends less. */
#define BAND_STAY 0.5F
#define BIN_STAY 0.25F
/* The worth of being twice as loud at one's own microphone: in standard errors, and at full prior
 * weight. More holds outputs with no talker in place, and misleads in arrays. */
#define NEARNESS_WORTH 0.1F
#define UNKNOWN_NEARNESS_WORTH 0.15F
/* Further down, a source is no further away. Less lets one null in the room decide. */
#define LEAST_NEARNESS_DB (-20)
/* Added to the variance of a share of the power. With less, a share that barely moves is blown up
 * into a pattern. */
#define LEAST_SHARE_VARIANCE 1e-3F

/* The instantaneous matrix */

/* A matrix for each bin must gain so many bits for each of its free values, and as many more as
 * CHANCE_MS is of the sound. More takes small rooms for none; fewer spends filters on panned sound.
 * Mixtures with no room gain 1 or less, and rooms 10 or more. */
#define CHANCE_BITS 2
#define CHANCE_MS 1536
/* Rounds go on until so much sound was passed over. More converges on less sound, for more CPU. */
#define INSTANTANEOUS_WORK_MS 6400
/* Failures on less sound than this do not put off the next try. Less gives up on panned sound. */
#define INSTANTANEOUS_PATIENCE_MS 2048
/* Each later one doubles the updates until the next, so many times. More saves CPU in a room. */
#define INSTANTANEOUS_BACKOFFS 4

/* Dependence that rules that matrix out */

/* It is looked for in so much sound. More finds the echo of a rare talker, for more CPU. */
#define DEPENDENCE_SAMPLE_MS 30000
/* It must be so many times chance, and have this squared coherence besides: for an echo, and at no
 * lag. Less spends long filters on tracks with no bleed; more leaves bleed in. */
#define DEPENDENCE_CHANCE 4.0F
#define ECHO_COHERENCE 0.005F
#define LEAST_COHERENCE 0.01F
/* The filters could not reach a later echo. */
#define LATEST_ECHO_MS 640

/* Output assignment */

/* Outputs change places only for this gain each; half of it until they have settled. More keeps a
 * wrong first guess for longer; less swaps talkers in an array. */
#define SWAP_HYSTERESIS_DB 2.0F
#define SETTLING_MS 2560
/* The same for a talker who has been heard for so long. More keeps one who has changed seats at a
 * far microphone; less swaps those who are about as near to two. */
#define FAMILIAR_HYSTERESIS_DB 6.0F
#define FAMILIAR_MS 6144
/* A spare row takes an output's place when it is so much stronger. Less changes places often. */
#define PROMOTION_DB 1.8
/* With so many times the evidence, it may be as much weaker, and an output with so many times its
 * evidence stays. More leaves a quiet talker in the background; less gives a talker who is split in
 * two a second output. */
#define PROMOTION_EVIDENCE 2.5F
/* A source so far under the strongest has half a say in who gets which microphone. Less would let
 * an empty output keep a talker from the nearest one. */
#define FAINT_SOURCE_DB (-20)
/* The share of its power by which a source must favour another row of the reference to go there.
 * More misses a swap that a move caused. */
#define REFERENCE_SLACK 0.05F

/* A microphone keeps another row's source if it hears it so much sooner, and louder: by so much,
 * less so much for each millisecond. With less, talkers among scattered microphones stay together;
 * with more, a voice can end up only where it is faint. */
#define OWNER_SOONER_MS 0.7
#define OWNER_LOUDER_DB 6.5
#define OWNER_DB_PER_MS 0.4

/* Longer frames */

/* The power of the Hann window. Less suits long filters better, and leaks more between bins. */
#define WINDOW_POWER 0.7F
/* The share of a filter's reach that is not faded. More keeps more of the room, and of the noise.
 */
#define FLAT_TAPS 0.5F
/* A length needs so many frames, and more for each microphone. With fewer it is used sooner, and
 * learns more noise than room. */
#define LEAST_LONG_FRAMES 20
#define LEAST_LONG_FRAMES_PER_MIC 4
/* Where the long filters give way to the short ones, as shares of their band. A narrower crossover
 * keeps more treble on the long filters, and rings for longer. */
#define CROSSOVER_START 0.93F
#define CROSSOVER_WIDTH 0.06F
/* From so many times their band on, the convolver may leave the long filters out. Less saves more
 * CPU, until what their partitions spread is too much to leave out. */
#define TREBLE_MARGIN 1.1F

/* Newton refinement, eq. 7 */

/* The share of the step that is taken. More overshoots, as the curvature is an estimate. */
#define NEWTON_STEP 0.9F
/* The most that a step changes an output. More needs fewer steps, and risks a wrong one. */
#define NEWTON_MOST_CHANGE_DB (-15)
/* A block's ends are faded over one part in so many. More parts leave a click in the curvature, and
 * fewer fade sound that the filters reach. */
#define NEWTON_EDGE_PARTS 64
/* As SHORT_FLOOR_DB, LEAST_PRIOR_WEIGHT and FLAT_TAPS. */
#define NEWTON_FLOOR_DB (-25)
#define NEWTON_LEAST_PRIOR_WEIGHT 0.01F
#define NEWTON_FLAT_TAPS 0.2F
/* Frames catch only part of a late echo, so most of it is left to these steps. Under a low floor
 * they are short where much is left. More rounds remove more, for more CPU. */
#define ECHO_FLOOR_DB (-10)
#define ECHO_ROUNDS_FACTOR 3

/* Activity */

/* Who speaks is judged between these. Wider costs CPU, and takes in rumble and hiss. */
#define ACTIVITY_LOW_HZ 125
#define ACTIVITY_HIGH_HZ 2000
/* A source leads in a band where it holds this share and has just risen by so much. Less of either
 * takes reverberation, as it dies away, for another source. */
#define LEAD_SHARE 0.5F
#define LEAD_RISE_DB 3
/* The share of the sound in which it must lead for a frame to start counting as evidence, and how
 * much more makes it count in full. With more, quiet talkers in an array stay unknown. */
#define LEAST_LEAD 0.03F
#define FULL_LEAD 0.125F
/* A source is known from so much evidence on. More keeps up costly updates for it for longer. */
#define KNOWN_MS 3072
/* Relabelled after each update. More mends older labels, for more CPU. */
#define RELABELLED_MS 4096

/* Change detection, eq. 8 */

/* The leak is measured over so long. More is steadier, and later. */
#define RECENT_MS 1000
/* It is measured between these. Higher, a nod is a move; lower, a move is nothing. */
#define LEAK_LOW_HZ 250
#define LEAK_HIGH_HZ 1500
/* A source must have sounded for so long in it to be judged. Less judges noise. */
#define JUDGED_MS 200
/* The least variance, against the mean. Lower lets one pause decide. */
#define LEAK_FLOOR_DB (-20)
/* A move's misfit is above MOVE_MISFIT plus MOVE_FACTOR times the usual one. Less takes a swaying
 * head, which misfits all the time, for a move; more misses small moves. */
#define MOVE_MISFIT 0.05F
#define MOVE_FACTOR 1.5F
/* It must last for so much of the source's sound, and so long must have passed since the last. Both
 * trade speed for fewer alarms at a head that leans back again, each of which throws sound away. */
#define MOVE_LASTS_MS 2560
#define BETWEEN_MOVES_MS 2048
/* With this factor, so much sound will do. More of either leaves wrong filters on after a slip or a
 * jump, and they distort the voices; less of the factor takes a lean for one. */
#define CLEAR_MOVE_FACTOR 4
#define CLEAR_MOVE_LASTS_MS 500
/* It must explain the older sound no better than this. Zero would take any sway for a move, and
 * much less misses moves. The margin is thin: sway has been seen at -0.06, and moves at -0.08. */
#define MOVE_AGREEMENT (-0.07F)
/* A move's start is looked for so far back. More finds a slow one's start, for more CPU. */
#define MOVE_LOOK_BACK_MS 4096
/* A new gain leaves so much more of a source in an output than its microphone heard, with this
 * misfit, for so long. Less of any takes a restless head for one, which has been seen at 4 dB, and
 * throws all sound away. More leaves small changes of gain to be found as moves. */
#define NEW_GAIN_DB 6
#define NEW_GAIN_MISFIT 0.15F
#define NEW_GAIN_LASTS_MS 500
/* The microphone must hear the source with this squared coherence, twice that of chance. Less takes
 * a rustle on the source's own microphone for a change; more misses one in an echoing room. */
#define BLEED_COHERENCE 0.2F
/* The usual misfit starts here, and rises and falls in these times. A higher start, a quicker rise
 * or a slower fall gives fewer alarms, true and false. */
#define FIRST_USUAL_MISFIT 0.1F
#define USUAL_RISE_MS 1280
#define USUAL_FALL_MS 5120
/* It lags by so long. With less, a move raises its own bar. */
#define USUAL_LAG_MS 1000
/* Older sound goes if the mover holds more than this share of it, or of its evidence. Reverberation
 * alone gives about this much; more keeps sound from the old seat. */
#define HARMLESS_SHARE 0.15F
/* The same with microphones to spare, as at an array, where reverberation gives more. Less forgets
 * the other talkers too, who then lose their tracks. */
#define SPARE_HARMLESS_SHARE 0.35F
/* There, a move must also outlast an update that is no older than this. With less, one chunk
 * decides; with more, an update that went wrong throws a talker's sound away. */
#define SPARE_CONFIRMING_MS 600
/* The talkers are restless if the mean misfit at so many moments is above this, in as
 * wide a band from here up: lower, a nod does not show. A lower misfit spends time on still
 * talkers, and adds the noise of a short fit to their filters. */
#define RESTLESS_SAMPLES 24
#define RESTLESS_MISFIT 0.02F
#define RESTLESS_LOW_HZ 2500
/* They stay so down to this. More drops what was learned of the leak at each calmer spell. */
#define CALM_MISFIT 0.01F
/* Saved filters are given up at this misfit. Less gives up right ones, which misfit a little when
 * cut to short frames; more holds on to another seating's. */
#define REFUTING_MISFIT 0.3F

/* When to learn. In each, sooner costs CPU. */

/* The first update. On less sound it would learn noise. */
#define FIRST_UPDATE_MS 500
/* An unknown source gets an update when its evidence has grown by NEW_EVIDENCE_MS, and either by
 * the factor NEW_GROWTH or with NEW_MISFIT. */
#define NEW_EVIDENCE_MS 200
#define NEW_GROWTH 1.5F
#define NEW_MISFIT 0.09F
/* Each such update is paid for with new sound: one part in PRICE_PARTS of what is known, up to
 * HIGHEST_PRICE_MS. The price of so many may be saved up. */
#define PRICE_PARTS 4
#define HIGHEST_PRICE_MS 4096
#define SAVED_UPDATES 3
/* Otherwise the sound must grow by a share, a larger one from MATURE_MS on, and by at least
 * LEAST_GROWTH_MS. Growth by shares keeps the cost in step with the audio. */
#define GROWTH 0.4F
#define MATURE_GROWTH 0.6F
#define MATURE_MS 28800
#define LEAST_GROWTH_MS 250
/* With more learn-ahead than this, filters are solved for each stretch before it is due. With less,
 * the stretches would be too short to pay for a solve each. */
#define RECORDING_AHEAD_MS 3000
/* A stretch ends while one part in so many of the learn-ahead still follows it. More parts solve
 * less often, and know less of what follows. */
#define STRETCH_PARTS 3
/* The filters for after a move start so much before it, as they wait for a block and then fade in.
 * More gives them sound from the old seat. */
#define MOVE_FADE_MS 64
/* Between solves, a recording is followed up to here. Higher costs CPU that the solve repeats. */
#define FOLLOWED_HZ 4000

/* Converged: so much sound since the last move, and an update that changed the outputs by less than
 * this. Less sound, or more change, says so sooner and less surely. The rows' reference is taken
 * after the same time. */
#define CONVERGED_MS 9600
#define CONVERGED_CHANGE_DB (-20)

/* What an update may cost. More frames and rounds than these gain tenths of a dB. */

typedef struct {
    int newest_ms, older_ms; /* short frames: all of the newest, and a sample for each microphone */
    int middle, top;         /* long frames for each microphone: on the way up, and at the last */
    int longest_ms;          /* frame */
    int rounds, newton_rounds;
} BssEffort;

/* With microphones to spare, the long frames get so many times the rounds, as background rows are
 * slow to settle. With fewer, a low band is often left mixed. */
#define SPARE_ROUNDS_FACTOR 3

/* The bounds on all: they size the workspace. */
#define MOST_SHORT_MS 32768
#define MOST_LONG_FRAMES 300

/* Filters that do not know a talker distort that voice, so first words get an answer at once. */
static const BssEffort FIRST_WORDS_EFFORT = {2048, 1024, 20, 20, 256, 2, 0};
static const BssEffort QUICK_EFFORT = {3072, 2048, 28, 50, LONGEST_FRAME_MS, 2, 0};
static const BssEffort THOROUGH_EFFORT = {0, 4096, 28, MOST_LONG_FRAMES, LONGEST_FRAME_MS, 2, 0};
static const BssEffort RECORDING_EFFORT = {0, 12800, 40, MOST_LONG_FRAMES, LONGEST_FRAME_MS, 4, 3};
