/* Running a blocking call: the choice of a back end (dispatch.c), and the moving of data that lives
 * elsewhere (transfer.c). Throughout, a NULL device is the host. */
#ifndef WF_API_DISPATCH_H
#define WF_API_DISPATCH_H

#include "api/request.h"

static inline bool wf_is_gpu(const wf_device *device) {
    return device && wf_device_properties(device)->kind != WF_DEVICE_CPU;
}

/* Where a call's operands live, and which device does its work. */
typedef struct wf_route {
    wf_device *home[WF_OPERANDS];
    wf_device *worker;
    wf_workspace *workspace; /* borrowed, if the worker is a GPU */
    uint32_t threads;
    wf_stream *stream;
    wf_device *stream_owner; /* any other GPU uses its default stream */
} wf_route;

/* Finds the operands' homes and the device that does the work: by default, the first GPU that holds
 * one. The caller's stream is that GPU's too, or else the working one's. */
wf_status wf_plan_route(const wf_span span[WF_OPERANDS], const wf_options *options,
                        wf_route *route);

/* Finds the home of offsets or keys, which has no say in the choice of the worker. */
wf_status wf_route_locate(wf_route *route, wf_span span, const char *what, wf_device **home);

static inline wf_stream *wf_route_stream(const wf_route *route, const wf_device *device) {
    return device == route->stream_owner ? route->stream : NULL;
}

/* ---- Transfers ------------------------------------------------------------------------------- */

/* Adds a task to a normalised aggregate, on the route's worker. Operands that live elsewhere are
 * copied there in chunks. */
wf_status wf_reduce_on_route(const wf_task *task, const wf_route *route, wf_aggregate *aggregate);

/* Each operand, the offsets or keys, and the results, and a copy of each on its way through the
 * host; and the offsets of the segments that aren't empty, or scratch. */
enum { WF_MAX_COPIES = 2 * (WF_OPERANDS + 1 + WF_MAX_STATISTICS) + 1 };

/* Memory for whole copies of arrays, which lasts as long as one call. */
typedef struct wf_copies {
    const wf_route *route;
    uint32_t count;
    wf_device *device[WF_MAX_COPIES];
    void *memory[WF_MAX_COPIES];
} wf_copies;

wf_status wf_copies_allocate(wf_copies *copies, wf_device *device, uint64_t bytes, void **memory);

/* Copies bytes between two different devices, and waits. */
wf_status wf_copies_transfer(wf_copies *copies, void *to, wf_device *to_device, const void *from,
                             wf_device *from_device, uint64_t bytes);

/* Unless its home is `device`, copies all that an array spans there. *data points to any of its
 * elements, since a task may read it from the other end, and moves to the copy of that one. */
wf_status wf_copies_fetch(wf_copies *copies, wf_span span, wf_device *home, wf_device *device,
                          const void **data);

/* Frees them all, and keeps the thread's message. */
void wf_copies_free(wf_copies *copies);

/* ---- One output ------------------------------------------------------------------------------ */

/* Adds the input to a normalised aggregate, which stays so. A failure may add a part of it. */
wf_status wf_dispatch(const wf_input *input, const wf_options *options, wf_aggregate *aggregate);

/* The whole of a call that rounds the input to one result. *outcome is what wf_finish says of it.
 */
wf_status wf_round_whole(const wf_input *input, const wf_options *options,
                         const wf_result_spec *spec, wf_result_bits *bits, int *outcome);

/* ---- Arrays of results ----------------------------------------------------------------------- */

/* Where the caller wants each statistic, and where the worker writes it. */
typedef struct wf_results {
    const wf_statistic *statistics;
    wf_output *outputs;
    uint32_t count;
    uint64_t length; /* of each array */
    wf_device *home[WF_MAX_STATISTICS];
} wf_results;

/* Checks the caller's arrays, and finds their homes. */
wf_status wf_results_locate(wf_results *results);
/* Points the outputs at the worker's memory, which gets the old values if those `are_read`. */
wf_status wf_results_place(wf_results *results, wf_route *route, wf_copies *copies, bool are_read);
/* Copies those that were written elsewhere to their homes. */
wf_status wf_results_return(const wf_results *results, wf_copies *copies);

/* Waits for a GPU, and sets *outcome if it has met a result that doesn't exist. */
wf_status wf_await_outcome(wf_workspace *workspace, wf_stream *stream, int *outcome);
/* The status for an outcome. Back ends don't say which statistic failed, so this names one that
 * could have. */
wf_status wf_results_explain(const wf_results *results, int outcome);

/* ---- Many outputs ---------------------------------------------------------------------------- */

/* A call with at least one output, on its way to a back end. */
typedef struct wf_group_call {
    const wf_grouped_input *input;
    wf_route route;
    wf_copies copies;
    wf_groups groups; /* after wf_group_call_move, where the worker can read them */
    /* For segments. The rest is known only if the host has read the offsets. */
    wf_device *offsets_home; /* of those in `groups` */
    wf_operand host_offsets;
    uint64_t nonempty;     /* how many segments have elements */
    uint64_t length_bound; /* at least the longest's length, and less than twice that */
} wf_group_call;

/* Chooses the worker, and checks any offsets. Without `host_needs_offsets`, those that are on a
 * working GPU are left for its kernel to check. wf_group_call_end must always follow. */
wf_status wf_group_call_begin(wf_group_call *call, const wf_grouped_input *input,
                              const wf_options *options, bool host_needs_offsets);
/* Leaves only the segments that have elements, of which there are some, and lists their outputs. */
wf_status wf_group_call_drop_empty(wf_group_call *call, const uint64_t **outputs);
/* Copies the operands and the offsets to the worker, unless they are there. */
wf_status wf_group_call_move(wf_group_call *call);
/* Has the worker hand each group to the sink. A failure may come after some have been. */
wf_status wf_group_call_aggregate(wf_group_call *call, wf_aggregate_sink sink);
/* Returns `status`, which is the call's outcome. */
wf_status wf_group_call_end(wf_group_call *call, wf_status status);

/* The whole of a call that rounds each group into each of the statistics, whose specs are in
 * `outputs`. A failure leaves the results undefined. */
wf_status wf_round_groups(const wf_grouped_input *input, const wf_options *options,
                          const wf_statistic *statistics, wf_output *outputs, uint32_t count);

#endif
