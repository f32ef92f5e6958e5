/* What a kernel has of the C library. printf and malloc are the host's own. */
#ifndef WF_EMULATOR_DEVICE_LIBRARY_H
#define WF_EMULATOR_DEVICE_LIBRARY_H

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "language.h"

/* A cycle is a nanosecond. */
static inline long long clock64() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* assert.h may be read again at any time, so it is the function behind the macro that changes. */
extern "C" {
__attribute__((noreturn)) static inline void wf_emu_assert_fail(const char *condition,
                                                                const char *file, unsigned line,
                                                                const char *function) noexcept {
    if (wf_emu_here == &wf_emu_no_block) {
        fprintf(stderr, "%s:%u: %s: Assertion `%s' failed.\n", file, line, function, condition);
        abort();
    }
    fprintf(stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
            file, line, function, blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y,
            threadIdx.z, condition);
    wf_emu_raise(WF_EMU_ASSERT);
}
}
#define __assert_fail wf_emu_assert_fail

#endif
