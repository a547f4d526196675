/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

/* Gives each row its own column, for the greatest total of worth[row * columns + column], and
 * returns that total. rows <= columns <= BSS_MAX_CHANNELS. */
float bss_assign(const float *worth, int rows, int columns, int *column_of_row);
