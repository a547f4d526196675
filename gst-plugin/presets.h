/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

/* GstPreset, with built-in presets beside the user's own, so that the plugin stays one file. */
void gst_bss_presets_init(gpointer iface, gpointer data);
