/* The processor's sticky flag for inexact results, as a proof that some arithmetic lost nothing.
 * It is for code that runs between wf_float_mode_enter_default and wf_float_mode_restore. */
#ifndef WF_CPU_INEXACT_H
#define WF_CPU_INEXACT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Says whether the flag was set, and clears it. The compiler first stores all that belongs in
 * `results`, and reads no memory for later arithmetic before this. */
static inline bool wf_take_inexact(const void *results) {
#if defined(__x86_64__)
    enum { INEXACT = 1 << 5 };
    uint32_t status;
    __asm__ volatile("stmxcsr %0" : "=m"(status) : "r"(results) : "memory");
    const uint32_t cleared = status & ~(uint32_t)INEXACT;
    if (cleared != status) __asm__ volatile("ldmxcsr %0" : : "m"(cleared) : "memory");
#else
    enum { INEXACT = 1 << 4 };
    uint64_t status;
    __asm__ volatile("mrs %0, fpsr" : "=r"(status) : "r"(results) : "memory");
    const uint64_t cleared = status & ~(uint64_t)INEXACT;
    if (cleared != status) __asm__ volatile("msr fpsr, %0" : : "r"(cleared) : "memory");
#endif
    return cleared != status;
}

/* Some simulators, such as Valgrind, never set the flag. */
bool wf_inexact_works(void);

/* What wf_inexact_works has found. Tests set it. */
enum { WF_INEXACT_UNTRIED, WF_INEXACT_WORKS, WF_INEXACT_IS_DEAD };
extern atomic_int wf_inexact_finding;

#endif
