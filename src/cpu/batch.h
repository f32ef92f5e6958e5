/* The reduction of many groups. schedule.c cuts them into *batches* of neighbouring groups, and
 * groups.c reduces each by the fast path (fast_path.h) where it can, and otherwise by the exact
 * path (batch.c).
 *
 * A batch's groups are *columns* if the step from group to group is shorter in memory than the step
 * within one, and otherwise they are *rows*. Segments are rows. */
#ifndef WF_CPU_BATCH_H
#define WF_CPU_BATCH_H

#include "core/groups.h"
#include "core/types.h"
#include "cpu/kernels/kernels.h"

/* ---- Batches --------------------------------------------------------------------------------- */

/* The order in which the fast path reads a batch. */
typedef enum wf_way {
    WF_BY_COLUMNS, /* one element of every group, and then the next */
    WF_BY_RUNS,    /* one run of every group, and then the next, if there are more */
    WF_BY_GROUPS,  /* all the runs of a short group, copied end to end, and then the next group */
    WF_BY_PIECES   /* the batch's one long group, whose pieces have slots of their own */
} wf_way;

/* A *sequence* is the groups along the last of the dimensions between groups, or all the segments.
 * A batch is a part of one, or several short ones. */
typedef struct wf_cpu_batch {
    wf_task task; /* the first group, or with segments the whole vector */
    /* From group to group, and from sequence to sequence. Their index strides are in outputs. */
    wf_dimension across, outer;
    wf_operand offsets; /* of the segments from the first on, or NULL */
    uint64_t output;    /* the first group's */
    wf_tier tier;
    wf_way way;
    bool is_columns;
} wf_cpu_batch;

static inline uint64_t wf_batch_groups(const wf_cpu_batch *batch) {
    return batch->outer.extent * batch->across.extent;
}

/* The elements in a group; for segments, on average. */
static inline uint64_t wf_batch_length(const wf_cpu_batch *batch) {
    if (!batch->offsets.data) return batch->task.count;
    const uint64_t count = batch->across.extent;
    return (wf_offset_at(batch->offsets, count) - wf_offset_at(batch->offsets, 0)) / count;
}

/* The number of a group's output, in the first sequence. */
static inline uint64_t wf_batch_output(const wf_cpu_batch *batch, uint64_t group) {
    return batch->output + group * batch->across.index_stride;
}

/* Makes a batch of `count` groups of one of another's sequences, from `first` on. */
void wf_batch_part(const wf_cpu_batch *batch, uint64_t sequence, uint64_t first, uint64_t count,
                   wf_cpu_batch *part);

/* Makes a task of one group of the first sequence, which may have no elements. */
void wf_batch_group(const wf_cpu_batch *batch, uint64_t group, wf_task *task);

/* Puts a dimension inside a task's others, and joins it to the last if it can. */
void wf_task_append(wf_task *task, const wf_dimension *dimension);

/* Makes one task of all the elements, whose indices mean nothing. The steps between groups come
 * before the group's dimension number `before`, or last if that is its rank. The batch has
 * elements. For segments, the task is the whole vector. */
void wf_batch_join(const wf_cpu_batch *batch, uint32_t before, wf_task *task);

/* The type of the values that are reduced, after any map. */
static inline wf_type wf_value_type(const wf_task *task, int operand) {
    return task->map ? task->map_type : task->operand[operand].type;
}

static inline bool wf_may_skip_nans(const wf_task *task) {
    return task->skip_nan && (wf_type_is_floating(wf_value_type(task, WF_X)) ||
                              wf_type_is_floating(wf_value_type(task, WF_Y)));
}

static inline bool wf_may_leave_out(const wf_task *task) {
    return task->operand[WF_MASK].data || wf_may_skip_nans(task);
}

/* ---- The exact path -------------------------------------------------------------------------- */

/* Gives the aggregate of each group of the first sequence to the sink. Up to `threads` threads, at
 * least 1, share each group. Returns false if memory ran out. */
bool wf_batch_aggregate(const wf_cpu_batch *batch, uint32_t threads, wf_aggregate_sink sink);

/* ---- Sharing out batches --------------------------------------------------------------------- */

/* What one thread keeps from batch to batch. */
typedef struct wf_worker {
    uint32_t number;                 /* in the pool */
    uint32_t threads;                /* that may share one of its batches: at least 1 */
    struct wf_fast_scratch *scratch; /* NULL until the fast path needs it */
    /* The batches to compensate from the start, after plain sums have left too much undecided. */
    uint32_t pause, pause_left;
} wf_worker;

/* Reduces one batch, in the default floating-point mode. Returns false if memory ran out. */
typedef bool wf_batch_reducer(const wf_cpu_batch *batch, wf_worker *worker, void *context);

/* Gives every group to the reducer once, in batches that suit a fast path which keeps these.
 * `threads` is an upper limit; 0 means the default. */
wf_status wf_reduce_batches(const wf_groups *groups, uint32_t keeps, uint32_t threads,
                            wf_batch_reducer *reducer, void *context);

#endif
