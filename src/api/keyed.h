/* Reductions by key, from what a caller passes to what a back end gets. */
#ifndef WF_API_KEYED_H
#define WF_API_KEYED_H

#include "api/dispatch.h"
#include "core/keyed.h"

/* Arrays and their keys, checked, but for the keys' values. */
typedef struct wf_keyed_input {
    wf_keyed keyed; /* if it has no outputs, the rest of it means nothing */
    wf_span span[WF_OPERANDS], keys_span;
    bool is_integer;
    uint64_t end;   /* one past the highest index; with no positions, the origin */
    wf_shape shape; /* of the output */
} wf_keyed_input;

/* Indices start at 0, unless the options have a placement. */
wf_status wf_request_keyed(const wf_request *request, const wf_array *x, const wf_array *y,
                           uint32_t axes, const wf_array *keys, uint64_t groups,
                           wf_keyed_input *input);

/* A blocking call with at least one output, on its way to a back end. */
typedef struct wf_keyed_call {
    wf_route route;
    wf_copies copies;
    wf_keyed keyed; /* where the worker can read it */
} wf_keyed_call;

/* Chooses the worker, and copies there what lives elsewhere. wf_keyed_call_end must always follow.
 */
wf_status wf_keyed_call_begin(wf_keyed_call *call, const wf_keyed_input *input,
                              const wf_options *options);
/* Returns `status`, which is the call's outcome. */
wf_status wf_keyed_call_end(wf_keyed_call *call, wf_status status);

#endif
