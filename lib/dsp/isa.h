/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A family of kernels is one file, listed in `kernel_sources` and compiled once per instruction
 * set. It defines its table of functions as BSS_KERNELS(name); callers take BSS_BEST(name). */
#pragma once

#include <stdbool.h>

#define BSS_PASTE(a, b) a##_##b
#define BSS_JOIN(a, b) BSS_PASTE(a, b)
#define BSS_KERNELS(name) BSS_JOIN(name, BSS_ISA)

typedef enum { BSS_PORTABLE, BSS_AVX2, BSS_AVX512 } BssIsa;

/* The quickest on this processor. BSSDEMIX_PORTABLE or BSSDEMIX_AVX2 in the environment caps it.
 */
BssIsa bss_isa(void);

#ifdef __x86_64__
#define BSS_DECLARE_KERNELS(type, name)                                                            \
    extern const type name##_portable, name##_avx2, name##_avx512
#define BSS_BEST_AVX(name) (bss_isa() == BSS_AVX512 ? &name##_avx512 : &name##_avx2)
#define BSS_BEST(name) (bss_isa() == BSS_PORTABLE ? &name##_portable : BSS_BEST_AVX(name))
#else
#define BSS_DECLARE_KERNELS(type, name) extern const type name##_portable
#define BSS_BEST(name) (&name##_portable)
#endif

/* Flushes denormals to zero in this thread, and returns the mode to restore. */
unsigned long bss_float_mode_enter(void);
void bss_float_mode_leave(unsigned long mode);
