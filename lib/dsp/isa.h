/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A family of kernels is one file, listed in `kernel_sources` and compiled once per instruction
 * set. It defines its table of functions as BSS_KERNELS(name); callers take BSS_BEST(name). */
#pragma once

#include <stdbool.h>

#define BSS_PASTE(a, b) a##_##b
#define BSS_JOIN(a, b) BSS_PASTE(a, b)
#define BSS_KERNELS(name) BSS_JOIN(name, BSS_ISA)

/* False also when BSSDEMIX_PORTABLE is set in the environment. */
bool bss_has_avx2(void);

#ifdef __x86_64__
#define BSS_DECLARE_KERNELS(type, name) extern const type name##_portable, name##_avx2
#define BSS_BEST(name) (bss_has_avx2() ? &name##_avx2 : &name##_portable)
#else
#define BSS_DECLARE_KERNELS(type, name) extern const type name##_portable
#define BSS_BEST(name) (&name##_portable)
#endif

/* Flushes denormals to zero in this thread, and returns the mode to restore. */
unsigned long bss_float_mode_enter(void);
void bss_float_mode_leave(unsigned long mode);
