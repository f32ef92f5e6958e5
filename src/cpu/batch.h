/* The reduction of many groups. groups.c cuts them into *batches* of neighbouring groups, and
 * reduces each by the fast path (fast_path.c) where it can, and otherwise by the exact path
 * (batch.c).
 *
 * A batch's groups are *columns* if the step from group to group is shorter in memory than the step
 * within one, and otherwise they are *rows*. Segments are rows. */
#ifndef WF_CPU_BATCH_H
#define WF_CPU_BATCH_H

#include "core/groups.h"
#include "core/types.h"
#include "cpu/kernels/kernels.h"

/* ---- Batches --------------------------------------------------------------------------------- */

/* The most groups in a batch. Only columns that are read in place gain from a wide one, as they are
 * then read in longer stretches. */
enum { WF_BATCH = 1024, WF_WIDE_BATCH = WF_MOST_SLOTS };

typedef struct wf_cpu_batch {
    wf_task task;        /* the first group, or with segments the whole vector */
    wf_dimension across; /* its extent counts the groups, and its index stride is in outputs */
    wf_operand offsets;  /* of the segments from the first on, or NULL */
    uint64_t output;     /* the first group's */
    wf_tier tier;
    bool is_columns;
} wf_cpu_batch;

/* The number of a group's output. */
static inline uint64_t wf_batch_output(const wf_cpu_batch *batch, uint64_t group) {
    return batch->output + group * batch->across.index_stride;
}

/* Makes a batch of `count` groups of another, from `first` on. */
void wf_batch_part(const wf_cpu_batch *batch, uint64_t first, uint64_t count, wf_cpu_batch *part);

/* Makes a task of one group, which may have no elements. */
void wf_batch_group(const wf_cpu_batch *batch, uint64_t group, wf_task *task);

/* Makes one task of all the elements, whose indices mean nothing. Columns are its last dimension,
 * and rows its first. The batch has elements. */
void wf_batch_join(const wf_cpu_batch *batch, wf_task *task);

/* The type of the values that are reduced, after any map. */
static inline wf_type wf_value_type(const wf_task *task, int operand) {
    return task->map ? task->map_type : task->operand[operand].type;
}

/* Whether a mask, or the skipping of NaNs, may leave elements out. */
static inline bool wf_may_leave_out(const wf_task *task) {
    return task->operand[WF_MASK].data ||
           (task->skip_nan && (wf_type_is_floating(wf_value_type(task, WF_X)) ||
                               wf_type_is_floating(wf_value_type(task, WF_Y))));
}

/* ---- The exact path -------------------------------------------------------------------------- */

/* Gives each group's aggregate to the sink. Up to `threads` threads, at least 1, share each group.
 * Returns false if memory ran out. */
bool wf_batch_aggregate(const wf_cpu_batch *batch, uint32_t threads, wf_aggregate_sink sink);

/* ---- The fast path --------------------------------------------------------------------------- */

/* What one thread keeps from batch to batch. */
typedef struct wf_worker {
    uint32_t threads;                /* that may share one of its batches: at least 1 */
    struct wf_fast_scratch *scratch; /* NULL until the fast path needs it; its owner frees it */
} wf_worker;

/* NULL is allowed. */
void wf_fast_scratch_free(struct wf_fast_scratch *scratch);

/* The most of these groups that one batch should have. */
uint64_t wf_fast_batch_size(const wf_cpu_batch *batch, uint32_t threads);

/* Whether the fast path can keep these for the batch, and is likely to be the quicker one. */
bool wf_fast_path_suits(const wf_cpu_batch *batch, uint32_t keeps);

/* Plans the fast path for a task's groups. `keeps` has the flags WF_FAST_*. */
wf_fast_plan wf_fast_plan_for(const wf_task *task, uint32_t keeps);

/* Reads a batch that the fast path suits, once, and leaves each group's count, bounded sums and
 * extremes in its slot. Returns the slots, which are in the worker's scratch, or NULL if memory ran
 * out. A segment that is too long is not read, and its count is NaN. Needs the default
 * floating-point mode. */
wf_slots *wf_fast_read(const wf_cpu_batch *batch, const wf_fast_plan *plan, wf_worker *worker);

#endif
