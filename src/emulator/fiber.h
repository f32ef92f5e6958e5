/* Fibers: stacks that one CPU thread switches between. They share its floating-point mode. */
#ifndef WF_EMULATOR_FIBER_H
#define WF_EMULATOR_FIBER_H

#include <stdbool.h>
#include <stddef.h>

/* GCC's names for the sanitizers, under Clang too. */
#ifdef __has_feature
#if __has_feature(address_sanitizer) && !defined(__SANITIZE_ADDRESS__)
#define __SANITIZE_ADDRESS__ 1
#endif
#if __has_feature(thread_sanitizer) && !defined(__SANITIZE_THREAD__)
#define __SANITIZE_THREAD__ 1
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define WF_EMU_SANITIZED 1
#endif

/* All zeros stands for the CPU thread's own stack. */
typedef struct wf_emu_fiber {
    void *stack_pointer;
    char *mapping, *top;
    bool spent_guard;
#ifdef WF_EMU_SANITIZED
    const void *bottom;
    size_t size;
    void *sanitizer;
    struct wf_emu_fiber *previous;
    void (*entry)(void *);
    void *argument;
#endif
} wf_emu_fiber;

/* The first switch to it calls `entry`, which must not return. Fibers that take turns should have
 * consecutive numbers. False for want of memory. */
bool wf_emu_fiber_create(wf_emu_fiber *fiber, unsigned number, void (*entry)(void *),
                         void *argument);

/* It may be suspended anywhere. */
void wf_emu_fiber_destroy(wf_emu_fiber *fiber);

/* Pushes the registers that a call preserves, stores the stack pointer in `save`, and pops them
 * from `load`. */
void wf_emu_switch(void **save, void *load);

/* `from` is running, and isn't `to`. */
#ifdef WF_EMU_SANITIZED
void wf_emu_fiber_switch(wf_emu_fiber *from, wf_emu_fiber *to);
#else
static inline void wf_emu_fiber_switch(wf_emu_fiber *from, wf_emu_fiber *to) {
    wf_emu_switch(&from->stack_pointer, to->stack_pointer);
}
#endif

#endif
