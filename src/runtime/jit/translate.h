/* Rewrites the parts of CUDA that no C++ macro can express. Every line keeps its number, and what
 * is malformed is left for the compiler to report. */
#ifndef WF_RUNTIME_JIT_TRANSLATE_H
#define WF_RUNTIME_JIT_TRANSLATE_H

#include <stddef.h>

#include "warpfold.h"

typedef enum wf_translation {
    /* Kernels for the emulator's prelude, preprocessed or not: rewrites `extern __shared__`. */
    WF_TRANSLATE_KERNELS,
    /* A whole program, preprocessed after cudart/include/runtime.h: also rewrites launches and
     * the kernels that they call, and makes errors of inline PTX and of launches in device code. */
    WF_TRANSLATE_PROGRAM
} wf_translation;

/* The caller frees `*text`, which ends in a 0 that `*text_bytes` doesn't count. Fails only for
 * want of memory. */
wf_status wf_translate(wf_translation kind, const char *source, size_t bytes, char **text,
                       size_t *text_bytes);

#endif
