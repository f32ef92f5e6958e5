/* From a caller's arrays and options to tasks. */
#ifndef WF_API_REQUEST_H
#define WF_API_REQUEST_H

#include "api/arguments.h"
#include "core/task.h"

/* What all the arrays of one call share. */
typedef struct wf_request {
    const wf_options *options;
    wf_task model; /* without operands or shape */
    bool needs_y;
} wf_request;

/* One array, or one pair, checked. */
typedef struct wf_input {
    wf_task task; /* if its count is 0, the rest means nothing */
    wf_reach reach[WF_OPERANDS];
    bool is_integer;
    uint64_t end; /* one past its highest index; for an empty array, the origin given */
} wf_input;

extern const char *const wf_operand_names[WF_OPERANDS];

/* `options` has been checked, and outlasts the request. */
wf_status wf_request_start(wf_request *request, uint32_t operations, const wf_options *options);

/* Fails unless y is there just when dot or the map needs it. */
wf_status wf_check_second(bool needs_y, bool has_y, bool has_map);

/* Indices start at `origin`, unless the options have a placement. */
wf_status wf_request_input(const wf_request *request, const wf_array *x, const wf_array *y,
                           const wf_array *mask, uint64_t origin, wf_input *input);

/* Its two steps. After the first, the task has the caller's dimensions. The second gives them
 * indices, from input->end unless there is a placement, and simplifies them. */
wf_status wf_request_operands(const wf_request *request, const wf_array *x, const wf_array *y,
                              const wf_array *mask, wf_input *input);
wf_status wf_place_input(wf_input *input, const wf_placement *placement);

/* Fails unless an asynchronous call can read an input. */
wf_status wf_check_operands_addressable(const wf_reach reach[WF_OPERANDS],
                                        const wf_options *options);

#endif
