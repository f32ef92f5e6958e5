/* A workspace is the memory that kernels work in, and serves one call at a time. Callers own those
 * of asynchronous calls; a blocking call borrows one from a pool. */
#ifndef WF_GPU_WORKSPACE_H
#define WF_GPU_WORKSPACE_H

#include "core/types.h"
#include "gpu/kernels/keyed/params.h"
#include "gpu/plan.h"

/* In device memory. All zeros at first. */
typedef struct wf_gpu_scratch {
    wf_sum_scratch sum;
    wf_aggregate_scratch aggregate;
    wf_aggregate unrounded; /* between an asynchronous call's two kernels */
    wf_group_flags group_flags;
    wf_keyed_flags keyed_flags;
    wf_status status; /* the first error that a kernel has recorded */
    wf_bad_key bad_key;
} wf_gpu_scratch;

/* In pinned memory, where a blocking call's kernel leaves its result. */
typedef union wf_pinned_result {
    uint64_t word[WF_MAX_SUM_WORDS];
    wf_aggregate aggregate;
} wf_pinned_result;

/* Device memory for the partial results of groups that are split between warps, and of small
 * reductions by key. */
enum { WF_SMALL_CELLS_BYTES = 1 << 20 };
typedef struct wf_partials {
    uint32_t *tickets; /* the start of the allocation */
    char *cells;       /* zero between calls, as the tickets are */
    int64_t *slots;
    uint32_t ticket_count, slot_words;
} wf_partials;

struct wf_workspace {
    wf_device *device;
    bool has_slow_doubles; /* the device runs them at 1/32 or 1/64 of the rate of floats */
    bool saves_launches;   /* they cost a real GPU's host microseconds, and the emulator nothing */
    wf_gpu_scratch *scratch;
    wf_gpu_plan sum_plans[WF_TYPE_END];
    wf_partials partials;  /* a borrowed workspace has none until it needs one */
    wf_stream *own_stream; /* on which a caller's workspace was cleared */
    /* Only after wf_workspace_pin, as in a borrowed workspace: */
    wf_pinned_result *pinned;
    int32_t *has_failed; /* in the same allocation: 1 if the status word has an error */
    void *staging; /* in a borrowed one: WF_STAGING_BYTES of device memory, once it is needed */
};

/* Large enough that a chunk's launch is a few percent of its upload. */
enum { WF_STAGING_BYTES = 16 << 20 };

/* Gives an unused workspace its pinned memory. A check that finds no error then takes no copy,
 * which would be a third of a small call's wait. */
wf_status wf_workspace_pin(wf_workspace *workspace);

/* The plan of the sum kernel for `type`, made on first use. */
wf_status wf_workspace_sum_plan(wf_workspace *workspace, wf_type type, const wf_gpu_plan **plan);

/* The staging buffer, allocated on first use. */
wf_status wf_workspace_staging(wf_workspace *workspace, char **staging);

/* Allocates `partials` for work on `stream`, unless they are there already. */
wf_status wf_workspace_partials(wf_workspace *workspace, wf_stream *stream);

/* Tells a kernel how to record its errors in the status word. */
wf_kernel_errors wf_workspace_errors(const wf_workspace *workspace);

/* Takes an idle workspace, or makes one, ready for work on `stream`. */
wf_status wf_workspace_borrow(wf_device *device, wf_stream *stream, wf_workspace **workspace);

/* `status` is that of the work done with it. After a failure its state is unknown, so it is
 * destroyed rather than kept. */
void wf_workspace_give_back(wf_workspace *workspace, wf_stream *stream, wf_status status);

#endif
