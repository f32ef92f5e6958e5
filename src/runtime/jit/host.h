/* Building CUDA source for the emulator with the host's C++ compiler: CXX, else g++, c++ or
 * clang++. */
#ifndef WF_RUNTIME_JIT_HOST_H
#define WF_RUNTIME_JIT_HOST_H

#include "runtime/jit/jit.h"

/* The translation unit is the preamble, the source and the trailer. Any field after `source` may be
 * NULL, and each list ends with NULL. */
typedef struct wf_host_unit {
    const char *name; /* the source's, for messages and the debugger */
    const char *source;
    /* It can include the emulator's headers, such as "emulator/device/prelude.h". */
    const char *preamble;
    const char *trailer;
    const wf_file *headers; /* more that can be included, by these names */
    /* Searched after those. Name folders here, not in `flags`, so that the cache sees edits. */
    const char *const *include_folders;
    bool only_quoted; /* those folders serve #include "...", and can't hide a standard header */
    /* They follow ours, so -O0 overrides -O2. The preprocessor gets them too. */
    const char *const *flags;
    /* Changes the preprocessed unit before it is compiled. What it adds may include `headers`. The
     * result must follow from the fields above, since they are the cache's key. */
    wf_status (*rewrite)(wf_buffer *text, const struct wf_host_unit *unit);
    bool check; /* for barriers, bounds and races, as its kernels run */
} wf_host_unit;

/* Fills an empty buffer with a shared object, from the disk cache if it is there. Its symbols are
 * hidden unless they say otherwise. WF_ERROR_COMPILE comes with the compiler's log, and
 * WF_ERROR_UNAVAILABLE means that there is no compiler. */
wf_status wf_host_build(const wf_host_unit *unit, wf_buffer *object);

/* Gives a handle for dlsym and dlclose. Each call loads a copy with variables of its own. */
wf_status wf_host_load(const wf_buffer *object, wf_library **handle);

#endif
