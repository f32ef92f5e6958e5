/* From what a caller passes to what a back end gets: the checks of arguments (arguments.c), and the
 * making of tasks from arrays, axes and offsets (request.c). A failed check names the argument. */
#ifndef WF_API_REQUEST_H
#define WF_API_REQUEST_H

#include "core/groups.h"
#include "runtime/runtime.h"
#include "state/shaped.h"

/* ---- Arguments ------------------------------------------------------------------------------- */

/* Checks a caller's options, of any version, and copies them. */
wf_status wf_check_options(const wf_options *given, wf_options *options);
/* The same, for a call that takes more flags than WF_SKIP_NAN. */
wf_status wf_read_options(const wf_options *given, uint32_t more_flags, wf_options *options);
wf_status wf_check_op(wf_op op);
wf_status wf_check_element_type(wf_type type);

/* The options of an asynchronous call, whose device becomes the workspace's. For the first, they
 * have been read already. */
wf_status wf_check_workspace(const wf_workspace *workspace, wf_options *options);
wf_status wf_check_async_options(const wf_options *given, const wf_workspace *workspace,
                                 wf_options *options);

/* The bytes from an array's lowest address to the end of its highest element. */
typedef struct wf_span {
    const char *start;
    uint64_t bytes;
    uint64_t below; /* how many of them lie below the array's own pointer */
} wf_span;

/* Checks an array's type, rank, alignment and size, and gives its count and its span. */
wf_status wf_check_array(const wf_array *array, const char *what, uint64_t *count, wf_span *span);

/* Says where the bytes live, and fails if they go outside their allocation. */
wf_status wf_check_location(wf_span span, const char *what, wf_location *location);

/* Fails unless kernels that are queued as `options` say can use those bytes. */
wf_status wf_check_addressable(wf_span span, const char *what, const wf_options *options);

/* Checks that `op` can have that result type, given whether the data is all integers, and makes the
 * spec of the result from them and from the options' ddof and if_empty. */
wf_status wf_check_spec(wf_op op, wf_type type, bool is_integer, const wf_options *options,
                        wf_result_spec *spec);

/* The same for each of several statistics, with its own if_empty. */
wf_status wf_check_specs(const wf_statistic *statistics, uint32_t count, bool is_integer,
                         const wf_options *options, wf_output *outputs);

/* Check the place for a result that the host writes, or for `count` that a queued kernel does. */
wf_status wf_check_host_result(const void *result);
wf_status wf_check_device_result(const void *result, wf_type type, uint64_t count,
                                 const wf_options *options);
/* Checks only that it is not NULL, and is aligned. */
wf_status wf_check_aligned_result(const void *result, wf_type type);

/* Counts the outputs, and fails if there are too many. */
wf_status wf_check_output_shape(wf_shape *shape);

/* ---- Tasks ----------------------------------------------------------------------------------- */

/* What all the arrays of one call share. */
typedef struct wf_request {
    const wf_options *options;
    wf_task model; /* without operands or shape */
    bool needs_y;
} wf_request;

/* One array, or one pair, checked. */
typedef struct wf_input {
    wf_task task; /* if its count is 0, the rest means nothing */
    wf_span span[WF_OPERANDS];
    bool is_integer;
    uint64_t end; /* one past its highest index; for an empty array, the origin given */
} wf_input;

extern const char *const wf_operand_names[WF_OPERANDS];

/* `options` has been checked, and outlasts the request. */
wf_status wf_request_start(wf_request *request, uint32_t operations, const wf_options *options);

/* The same, for the operations of a list of statistics, which this checks. */
wf_status wf_request_statistics(wf_request *request, const wf_statistic *statistics, uint32_t count,
                                const wf_options *options);

/* Fails unless y is there just when dot or the map needs it. */
wf_status wf_check_second(bool needs_y, bool has_y, bool has_map);

/* Checks the arrays, and gives the task the caller's own dimensions, with no indices. */
wf_status wf_request_operands(const wf_request *request, const wf_array *x, const wf_array *y,
                              const wf_array *mask, wf_input *input);

/* Indices start at `origin`, unless the options have a placement. */
wf_status wf_request_input(const wf_request *request, const wf_array *x, const wf_array *y,
                           const wf_array *mask, uint64_t origin, wf_input *input);

/* Fails unless an asynchronous call can read an input. */
wf_status wf_check_operands_addressable(const wf_span span[WF_OPERANDS], const wf_options *options);

/* Whether a step along `outer` is the step after the last along `inner`, so that they can join. */
bool wf_continues(const wf_dimension *outer, const wf_dimension *inner);

/* Turns any dimensions, none of them empty, into those that core/task.h promises. */
void wf_simplify(wf_task *task);

/* ---- Groups ---------------------------------------------------------------------------------- */

wf_status wf_check_axes(uint32_t axes, uint32_t rank);

/* How a call divides its elements: along a set of axes, or at offsets. */
typedef struct wf_grouping {
    bool has_segments;
    uint32_t axes;
    const wf_array *offsets;
} wf_grouping;

/* Arrays and their grouping, checked. */
typedef struct wf_grouped_input {
    wf_groups groups; /* if it has no outputs, the rest of it means nothing */
    wf_span span[WF_OPERANDS], offsets_span;
    bool is_integer;
    uint64_t end;   /* one past the highest index that a group can have */
    wf_shape shape; /* of the output */
} wf_grouped_input;

/* Each group's indices start at 0, unless the options have a placement. */
wf_status wf_request_groups(const wf_request *request, const wf_array *x, const wf_array *y,
                            wf_grouping grouping, wf_grouped_input *input);

#endif
