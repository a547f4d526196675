/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "elementwise.h"

#include <orc/orc.h>
#include <pthread.h>

static void compile(void)
{
    orc_init();
    bss_passes_compile();
}

void bss_passes_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile);
}
