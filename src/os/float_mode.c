#include "os/float_mode.h"

/* Writing a control register can stall the pipeline, so it is written only to change it. */
#if defined(__x86_64__)

#include <xmmintrin.h>

/* MXCSR holds both. The x87 unit has its own, but serves only long double, which we don't use. */
enum { FLAG_BITS = 0x3f, DEFAULT_CONTROL = 0x1f80 };

wf_float_mode wf_float_mode_enter_default(void) {
    const uint32_t both = _mm_getcsr();
    const wf_float_mode saved = {both & ~(uint32_t)FLAG_BITS, both & FLAG_BITS};
    if (saved.control != DEFAULT_CONTROL) _mm_setcsr(DEFAULT_CONTROL);
    return saved;
}

void wf_float_mode_restore(wf_float_mode saved) {
    const uint32_t both = (uint32_t)(saved.control | saved.flags);
    if (_mm_getcsr() != both) _mm_setcsr(both);
}

#elif defined(__aarch64__)

static wf_float_mode current_mode(void) {
    wf_float_mode mode;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(mode.control), "=r"(mode.flags));
    return mode;
}

static void set_control(uint64_t control) {
    __asm__ volatile("msr fpcr, %0" : : "r"(control) : "memory");
}

wf_float_mode wf_float_mode_enter_default(void) {
    const wf_float_mode saved = current_mode();
    if (saved.control) set_control(0);
    return saved;
}

void wf_float_mode_restore(wf_float_mode saved) {
    const wf_float_mode now = current_mode();
    if (now.control != saved.control) set_control(saved.control);
    if (now.flags != saved.flags) __asm__ volatile("msr fpsr, %0" : : "r"(saved.flags) : "memory");
}

#else
#error "warpfold runs on x86-64 and AArch64"
#endif
