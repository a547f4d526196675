/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "isa.h"

#include <stdatomic.h>
#include <stdlib.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

static BssIsa find_isa(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        getenv("BSSDEMIX_PORTABLE"))
        return BSS_PORTABLE;
    /* Processors from before VBMI2 lower their clock for AVX-512. */
    if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512vbmi2") || getenv("BSSDEMIX_AVX2"))
        return BSS_AVX2;
    return BSS_AVX512;
}

BssIsa bss_isa(void)
{
    static atomic_int answer = -1;
    if (answer < 0)
        answer = (int)find_isa();
    return (BssIsa)answer;
}

unsigned long bss_float_mode_enter(void)
{
    enum { DENORMALS_ARE_ZERO = 0x40 };
    unsigned long mode = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | DENORMALS_ARE_ZERO);
    return mode;
}

void bss_float_mode_leave(unsigned long mode)
{
    _mm_setcsr((unsigned)mode);
}

#else

BssIsa bss_isa(void)
{
    return BSS_PORTABLE;
}

unsigned long bss_float_mode_enter(void)
{
    unsigned long mode = 0;
#ifdef __aarch64__
    const unsigned long flush_to_zero = 1UL << 24;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    bss_float_mode_leave(flush_to_zero);
#endif
    return mode;
}

void bss_float_mode_leave(unsigned long mode)
{
#ifdef __aarch64__
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#else
    (void)mode;
#endif
}

#endif
