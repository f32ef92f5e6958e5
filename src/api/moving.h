/* Running a task on one device while its operands live on others. */
#ifndef WF_API_MOVING_H
#define WF_API_MOVING_H

#include "core/task.h"
#include "exact/aggregate.h"

/* A NULL device is the host. */
typedef struct wf_route {
    wf_device *home[WF_OPERANDS];
    wf_device *worker;
    wf_workspace *workspace; /* borrowed, if the worker is a GPU */
    uint32_t threads;
    wf_stream *stream;
    wf_device *stream_owner; /* any other GPU uses its default stream */
} wf_route;

static inline wf_stream *wf_route_stream(const wf_route *route, const wf_device *device) {
    return device == route->stream_owner ? route->stream : NULL;
}

/* Operands that aren't at the worker are copied there in chunks. */
wf_status wf_reduce_on_route(const wf_task *task, const wf_route *route, wf_aggregate *aggregate);

#endif
