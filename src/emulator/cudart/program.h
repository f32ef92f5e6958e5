/* Building and starting a whole CUDA program. */
#ifndef WF_EMULATOR_CUDART_PROGRAM_H
#define WF_EMULATOR_CUDART_PROGRAM_H

#include "runtime/jit/jit.h"

typedef struct wf_whole_program {
    const char *name; /* as the user gave it */
    const char *source;
    const char *folder; /* where its #include "..." looks */
    const wf_device_info *device;
    bool debug;
    bool check; /* on the emulator: its first fault ends it */
} wf_whole_program;

/* Each fills an empty buffer, from the disk cache if it can: the first with a shared object and the
 * second with an executable. WF_ERROR_COMPILE comes with the compiler's log, and
 * WF_ERROR_UNAVAILABLE means that there is no compiler. */
wf_status wf_build_for_emulator(const wf_whole_program *program, wf_buffer *object);
wf_status wf_build_for_gpu(const wf_whole_program *program, wf_buffer *executable);

/* Each makes this process the program, and returns only if it can't. `arguments` starts with the
 * program's name and ends with NULL. `alone` hides the other GPUs. */
wf_status wf_become_emulated(const wf_whole_program *program, const wf_buffer *object,
                             char **arguments);
wf_status wf_become_gpu_program(const wf_whole_program *program, const wf_buffer *executable,
                                char **arguments, bool alone);

#endif
