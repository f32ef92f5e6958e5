/* Gathers tasks into as few launches of the aggregate kernel as can be. It never allocates or
 * waits. */
#ifndef WF_GPU_BATCH_H
#define WF_GPU_BATCH_H

#include "core/task.h"
#include "gpu/variant.h"
#include "gpu/workspace.h"

typedef struct wf_batch {
    wf_workspace *workspace;
    wf_stream *stream;
    wf_aggregate_job job;
    wf_variant variant;    /* of the pieces that wait */
    wf_packed_source list; /* those pieces */
} wf_batch;

/* The tasks go to an aggregate that the device can address: on top of what it holds, if `adds`.
 * They all have the same parts, map and options. */
void wf_batch_start(wf_batch *batch, wf_workspace *workspace, wf_aggregate *aggregate, bool adds,
                    wf_stream *stream);
wf_status wf_batch_add(wf_batch *batch, const wf_task *task);
/* Queues whatever still waits. */
wf_status wf_batch_finish(wf_batch *batch);

#endif
