/* A *batch* is some neighbouring groups, which one thread reduces together. They are *columns* if
 * the step from group to group is shorter in memory than the step within one, and else *rows*. */
#ifndef WF_CPU_BATCH_H
#define WF_CPU_BATCH_H

#include "core/groups.h"
#include "os/machine.h"

/* The most groups in a batch. Only columns that are read in place gain from a wide one, as they are
 * then read in longer stretches. */
enum { WF_BATCH = 1024, WF_WIDE_BATCH = 4096 };

typedef struct wf_batch {
    wf_task task;        /* the first group, or with segments the whole vector */
    wf_dimension across; /* its extent counts the groups, and its index stride is in outputs */
    wf_operand offsets;  /* of the segments from the first on, or NULL */
    uint64_t output;     /* the first group's */
    wf_tier tier;
    bool is_columns;
} wf_batch;

static inline uint64_t wf_least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t wf_batch_output(const wf_batch *batch, uint64_t group) {
    return batch->output + group * batch->across.index_stride;
}

/* Makes a batch of `count` groups of another, from `first` on. */
void wf_batch_part(const wf_batch *batch, uint64_t first, uint64_t count, wf_batch *part);

/* One group, which may have no elements. */
void wf_batch_group(const wf_batch *batch, uint64_t group, wf_task *task);

/* All the elements as one task, whose indices mean nothing. Columns are its last dimension, and
 * rows its first. The batch has elements. */
void wf_batch_join(const wf_batch *batch, wf_task *task);

#endif
