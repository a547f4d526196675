/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A Kalman filter for the lag between two tracks, and its drift. Times and lags are as in
 * lag_finder.h. */
#pragma once

typedef struct {
    double time, lag, drift;
    double lag_variance, covariance, drift_variance;
} BssCourse;

BssCourse bss_course_predict(BssCourse course, double time);

/* By a reading that is `error` later than the lag, and has that standard deviation. */
BssCourse bss_course_correct(BssCourse course, double error, double scatter);
