/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells from levels alone that a sound is a microphone's own. `rival` is the loudest other one. */
#pragma once

#include "mishap_detector.h"

/* Once in each step. `share` starts at zero, and follows how often of late it was the nearest. */
bool bss_stays_nearest(float *share, const BssMishapDetector *own, const BssMishapDetector *rival,
                       float seconds);

/* Whether the filters have given the sound to the rival's track. */
bool bss_given_away(const BssMishapDetector *own, const BssMishapDetector *rival);
