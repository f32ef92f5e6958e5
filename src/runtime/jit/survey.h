/* Finds the kernels and device variables of a source, since C++ has no way to list them. */
#ifndef WF_RUNTIME_JIT_SURVEY_H
#define WF_RUNTIME_JIT_SURVEY_H

#include "core/buffer.h"

/* C++ text: rows of wf_emu_kernel and of wf_emu_variable, each followed by a comma. */
typedef struct wf_survey {
    wf_buffer kernels, variables;
} wf_survey;

/* `source` is preprocessed but still has __global__, __device__ and __constant__. It is added to
 * `text` without them. Templates are passed over. */
wf_status wf_survey_source(const char *source, size_t bytes, wf_buffer *text, wf_survey *survey);

#endif
