/* Workspaces: callers own those of asynchronous calls, and blocking calls borrow one. */
#ifndef WF_GPU_WORKSPACE_H
#define WF_GPU_WORKSPACE_H

#include "core/types.h"
#include "gpu/kernels/groups/job.h"
#include "gpu/plan.h"

/* In device memory. All zeros at first. */
typedef struct wf_scratch {
    wf_sum_scratch sum; /* which has the status word */
    wf_aggregate_scratch aggregate;
    wf_aggregate unrounded; /* between an asynchronous call's two kernels */
    wf_group_flags group_flags;
} wf_scratch;

/* In pinned memory, where a blocking call's kernel leaves its result. */
typedef union wf_mailbox {
    uint64_t word[WF_MAX_WORDS];
    wf_aggregate aggregate;
} wf_mailbox;

/* Device memory where the parts of long groups meet. */
typedef struct wf_meeting {
    uint32_t *tickets; /* the start of the allocation */
    int64_t *slots;
    uint32_t ticket_count, slot_words;
} wf_meeting;

struct wf_workspace {
    wf_device *device;
    wf_scratch *scratch;
    wf_plan sum_plans[WF_TYPE_END];
    wf_meeting meeting;    /* a borrowed workspace has none until it needs one */
    wf_stream *own_stream; /* on which a caller's workspace was cleared */
    /* Only in borrowed workspaces: */
    wf_mailbox *mailbox;
    void *staging; /* WF_STAGING_BYTES of device memory, once host data has needed it */
};

/* Large enough that a chunk's launch is a few percent of its upload. */
enum { WF_STAGING_BYTES = 16 << 20 };

/* The plan for `type`, made on first use. */
wf_status wf_workspace_plan(wf_workspace *workspace, wf_type type, const wf_plan **plan);

/* The staging buffer, allocated on first use. */
wf_status wf_workspace_staging(wf_workspace *workspace, char **staging);

/* Makes sure of the meeting place, for work on `stream`. */
wf_status wf_workspace_meeting(wf_workspace *workspace, wf_stream *stream);

/* An answer whose failures go to the status word. */
wf_answer wf_workspace_answer(wf_workspace *workspace, wf_result_spec spec, void *result);

/* A workspace that is ready for work on `stream`. */
wf_status wf_workspace_borrow(wf_device *device, wf_stream *stream, wf_workspace **workspace);

/* `status` is that of the work done with it. After a failure its state is unknown, so it is
 * destroyed rather than kept. */
void wf_workspace_give_back(wf_workspace *workspace, wf_stream *stream, wf_status status);

#endif
