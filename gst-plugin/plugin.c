/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "demix.h"
#include "split.h"

static gboolean plugin_init(GstPlugin *plugin)
{
    return gst_element_register(plugin, "bssdemix", GST_RANK_NONE, GST_TYPE_BSS_DEMIX) &&
           gst_element_register(plugin, "bsssplit", GST_RANK_NONE, GST_TYPE_BSS_SPLIT);
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, bssdemix,
                  "Blind separation of microphone channels into their sources", plugin_init,
                  VERSION, PLUGIN_LICENSE, PACKAGE, "Unknown package origin")
