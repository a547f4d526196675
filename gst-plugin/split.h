/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

#define GST_TYPE_BSS_SPLIT (gst_bss_split_get_type())
G_DECLARE_FINAL_TYPE(GstBssSplit, gst_bss_split, GST, BSS_SPLIT, GstBin)
