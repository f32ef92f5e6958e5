#include "api/dispatch.h"

#include "core/status.h"
#include "gpu/workspace.h"

wf_status wf_plan_route(const wf_reach reach[WF_OPERANDS], const wf_options *options,
                        wf_route *route) {
    wf_device *pinned_by = NULL;
    *route = (wf_route){.threads = options->threads, .stream = options->stream};
    for (int o = 0; o < WF_OPERANDS; o++) {
        if (!reach[o].bytes) continue;
        wf_location location;
        const wf_status status = wf_check_location(reach[o], wf_operand_names[o], &location);
        if (status) return status;
        route->home[o] = location.device;
        if (!route->stream_owner) route->stream_owner = location.device;
        if (location.pinned_by) pinned_by = location.pinned_by;
    }
    route->worker = options->device ? options->device : route->stream_owner;
    if (!wf_is_gpu(route->worker)) route->worker = NULL;
    if (!route->stream_owner) route->stream_owner = route->worker;
    /* A copy into pinned memory may still be queued on the stream that the caller named. */
    if (pinned_by && options->stream && !route->stream_owner)
        return wf_stream_synchronize(pinned_by, options->stream);
    return WF_OK;
}

wf_status wf_dispatch(const wf_input *input, const wf_options *options, wf_aggregate *aggregate) {
    const wf_task *task = &input->task;
    if (!task->count) return WF_OK;
    if (task->count > (uint64_t)(INT64_MAX - aggregate->count))
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the count of elements reaches 2^63");
    wf_route route;
    wf_status status = wf_plan_route(input->reach, options, &route);
    if (status) return status;
    if (!task->parts && !task->skip_nan && !task->operand[WF_MASK].data) {
        aggregate->count += (int64_t)task->count;
        return WF_OK;
    }
    if (!route.worker) return wf_reduce_on_route(task, &route, aggregate);
    wf_stream *stream = wf_route_stream(&route, route.worker);
    status = wf_workspace_borrow(route.worker, stream, &route.workspace);
    if (status) return status;
    status = wf_reduce_on_route(task, &route, aggregate);
    wf_workspace_give_back(route.workspace, stream, status);
    return status;
}
