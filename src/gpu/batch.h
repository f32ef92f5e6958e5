/* A batch adds any number of tasks to one aggregate on a device, in as few launches of the
 * aggregate kernel as it can: contiguous arrays of one type share a launch. It never allocates or
 * waits. */
#ifndef WF_GPU_BATCH_H
#define WF_GPU_BATCH_H

#include "gpu/workspace.h"

typedef struct wf_batch {
    wf_workspace *workspace;
    wf_stream *stream;
    wf_aggregate_params params;
    wf_aggregate_key key; /* the kernel for the arrays that wait */
    wf_array_list list;   /* those arrays */
} wf_batch;

/* The tasks go to an aggregate that the device can address: on top of what it holds, if `adds`.
 * They all have the same parts, map and options. */
void wf_batch_start(wf_batch *batch, wf_workspace *workspace, wf_aggregate *aggregate, bool adds,
                    wf_stream *stream);
wf_status wf_batch_add(wf_batch *batch, const wf_task *task);
/* Queues whatever still waits. */
wf_status wf_batch_finish(wf_batch *batch);

#endif
