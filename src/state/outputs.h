/* The outputs of a reduction that has many: their shape, and working through them on threads. */
#ifndef WF_STATE_OUTPUTS_H
#define WF_STATE_OUTPUTS_H

#include <stdbool.h>

#include "warpfold.h"

/* A thread takes this many consecutive outputs at a time, and their records are stored together. */
enum { WF_PAGE_OUTPUTS = 256 };

typedef struct wf_shape {
    uint32_t rank;
    uint64_t extent[WF_MAX_RANK];
    uint64_t outputs; /* their product */
} wf_shape;

/* Sets shape->outputs. Returns false for 2^52 or more, which keeps every size that is derived from
 * it, at up to 2 KB an output, below 2^63. */
bool wf_shape_count(wf_shape *shape);
/* Fails unless they are the same. `what` has the other shape. */
wf_status wf_shape_match(const wf_shape *accumulator, const wf_shape *other, const char *what);

/* Runs `step` for each output, on up to `threads` threads (0 for the default). If any fails, gives
 * the status and message of the first that does. */
wf_status wf_for_each_output(uint64_t outputs, uint32_t threads,
                             wf_status (*step)(void *context, uint64_t output), void *context);

#endif
