/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What tracks hold before aligned outputs start. It is separated like the rest, and goes into files
 * of its own, which end where the outputs begin. */
#pragma once

#include "separator.h"
#include "write/plan.h"

/* After pass one: adds a Plan to `lead_ins` for each of `plans` that would lack sound. If none of
 * those is a file, all the sources go beside the `mix`, which may be NULL, or else stay here. */
gboolean lead_in_plan(GArray *lead_ins, const GArray *plans, const Target *mix, Targets *targets,
                      const Tracks *tracks, const Separator *separator, GError **error);

/* After pass two. Finishes the output. */
gboolean lead_in_write(Output *output, const Tracks *tracks, const Separator *separator,
                       GError **error);
