/* The floating-point control and flag registers, set directly, as any caller might. */
#ifndef WF_TESTS_BASE_HOSTILE_MODE_H
#define WF_TESTS_BASE_HOSTILE_MODE_H

#include <stdint.h>

typedef uint64_t raw_mode;
enum { ROUNDING_MODES = 4 };

#ifdef __x86_64__

#include <xmmintrin.h>

/* Flush to zero, subnormals are zero, every trap on, and the divide-by-zero flag raised. */
#define HOSTILE_BITS 0x8044
#define ROUNDING_SHIFT 13
#define CONTROL_BITS 0xffc0

static inline raw_mode get_raw_mode(void) {
    return _mm_getcsr();
}

static inline void set_raw_mode(raw_mode mode) {
    _mm_setcsr((unsigned)mode);
}

#else

/* FPCR: alternative half precision, default NaN, flush to zero, traps on. Above it, FPSR: the
 * divide-by-zero flag. */
#define HOSTILE_BITS 0x207081f00
#define ROUNDING_SHIFT 22
#define CONTROL_BITS 0xffffffff

static inline raw_mode get_raw_mode(void) {
    uint64_t control, flags;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(flags) : : "memory");
    return flags << 32 | control;
}

static inline void set_raw_mode(raw_mode mode) {
    __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1"
                     :
                     : "r"(mode & UINT32_MAX), "r"(mode >> 32)
                     : "memory");
}

#endif

/* Returns as much of the mode as the processor accepted. */
static inline raw_mode set_hostile_mode(int rounding) {
    set_raw_mode(HOSTILE_BITS | (raw_mode)rounding << ROUNDING_SHIFT);
    return get_raw_mode();
}

#endif
