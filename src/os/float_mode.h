/* The calling thread's floating-point mode and exception flags.
 *
 * Compilers move arithmetic freely past these functions, so whatever depends on the mode belongs
 * behind a call that they can't see into, such as one through a pointer. */
#ifndef WF_OS_FLOAT_MODE_H
#define WF_OS_FLOAT_MODE_H

#include <stdint.h>

typedef struct wf_float_mode {
    uint64_t control, flags;
} wf_float_mode;

/* Sets the default mode (round to nearest, subnormals kept, no traps), and returns what
 * wf_float_mode_restore needs to bring back the mode and the flags as they were. */
wf_float_mode wf_float_mode_enter_default(void);
void wf_float_mode_restore(wf_float_mode saved);

#endif
