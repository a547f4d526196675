/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Four rules that stand over the network.
 *
 * Where the filters cancel well, sound far above what they usually leave is the track's own,
 * however quiet. Once the network has taken it for a word, it may not cut it.
 *
 * Where the filters give far more than the microphone heard, they have copied something from
 * another one, such as a bump. The microphone comes through instead.
 *
 * At an array whose filters cancel well, the microphone holds every voice as loud as the track's
 * own. It is not restored while another talker speaks.
 *
 * Sound is someone's, so in each band at least one track stays open. If the filters have put the
 * sound in another, so does that. */
#pragma once

#include "network.h"

/* `lossy`: frames were lost of late. */
void bss_safeguard(BssDecision *decision, const BssMeasures *measures, const BssHabits *habits,
                   bool lossy);

/* Just after lost frames, whose click the network may take for a word. A track that had little
 * `suspicion` before them keeps only what is not far under its bleed. */
void bss_safeguard_click(BssDecision *decision, const BssMeasures *measures, float suspicion);

/* The third rule, for track `o`. */
void bss_safeguard_array(BssDecision *decisions, const BssHabits *habits, int count, int o);

/* The last rule, over the decisions for all tracks. */
void bss_safeguard_all(BssDecision *decisions, const BssMeasures *measures, int count);
