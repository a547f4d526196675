/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "course.h"

#include <math.h>

#include "lag_finder.h"

/* How far a drift may wander in a block. More follows faster wander, and more of each lean. */
static const double WANDER = 0.3e-6;

BssCourse bss_course_predict(BssCourse c, double time)
{
    double dt = time - c.time;
    double noise = WANDER * WANDER * fabs(dt) / BSS_BLOCK;
    return (BssCourse){time,
                       c.lag + c.drift * dt,
                       c.drift,
                       c.lag_variance +
                           dt * (2 * c.covariance + dt * (c.drift_variance + noise / 3)),
                       c.covariance + dt * (c.drift_variance + noise / 2),
                       c.drift_variance + noise};
}

BssCourse bss_course_correct(BssCourse c, double error, double scatter)
{
    double total = c.lag_variance + scatter * scatter;
    double drift = c.drift + c.covariance / total * error;
    return (BssCourse){c.time,
                       c.lag + c.lag_variance / total * error,
                       fmax(fmin(drift, 2 * BSS_MOST_DRIFT), -2 * BSS_MOST_DRIFT),
                       c.lag_variance * (1 - c.lag_variance / total),
                       c.covariance * (1 - c.lag_variance / total),
                       c.drift_variance - c.covariance * c.covariance / total};
}
