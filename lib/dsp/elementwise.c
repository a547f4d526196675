/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "elementwise.h"

#include <orc/orc.h>

/* Each pass compiles on its first call, under the lock that every other user of ORC takes. With
 * `.init` it would not, and ORC 0.4.33 can then give two threads the same memory for their code. */
void bss_passes_prepare(void)
{
    float a = 0;
    float b = 0;
    float c = 0;
    orc_init();
    bss_pass_add(&a, &b, 1);
    bss_pass_multiply(&a, &b, &c, 1);
    bss_pass_fade(&a, &b, &c, 1);
    bss_pass_scale(&a, &b, 1);
}
