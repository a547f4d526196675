/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "nearest.h"

/* The nearest microphone has so many times the rival's power, and so many times its height over the
 * noise, which its gain does not change. Less of either keeps the bleed in one that is merely more
 * sensitive. */
static const float LOUDER = 6, HIGHER = 2;
/* A sound that has less than this height in the rival may be a call's echo. */
static const float HEARD = 30;
/* It must be the nearest for this share of such a time. Less takes a note that resonates there for
 * its own, and more is late. */
static const float LEAST_SHARE = 0.4F, SECONDS = 1;
/* The filters hold a sound with this share of its power. */
static const float HELD = 0.5F;

static float height(const BssMishapDetector *mic)
{
    return mic->x / (mic->noise + BSS_LEAST_POWER);
}

bool bss_stays_nearest(float *share, const BssMishapDetector *own, const BssMishapDetector *rival,
                       float seconds)
{
    bool nearest =
        own->x > LOUDER * rival->x && height(rival) > HEARD && height(own) > HIGHER * height(rival);
    *share += ((float)nearest - *share) * seconds / SECONDS;
    return nearest && *share > LEAST_SHARE;
}

bool bss_given_away(const BssMishapDetector *own, const BssMishapDetector *rival)
{
    return own->y < HELD * own->x && rival->y > HELD * rival->x;
}
