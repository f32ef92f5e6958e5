/* The order in which the CPU visits a task's elements, the last dimension fastest. An element's
 * *position* is its number in that order, and a *run* is a stretch along the last dimension. */
#ifndef WF_CPU_WALK_H
#define WF_CPU_WALK_H

#include <stddef.h>

#include "core/task.h"

typedef struct wf_cursor {
    uint64_t coordinate[WF_MAX_RANK];
    int64_t offset[WF_OPERANDS]; /* in elements */
    uint64_t index;
} wf_cursor;

void wf_cursor_seek(wf_cursor *cursor, const wf_task *task, uint64_t position);

/* The elements left in the cursor's run, its own included. */
static inline uint64_t wf_cursor_run(const wf_cursor *cursor, const wf_task *task) {
    return task->dimension[task->rank - 1].extent - cursor->coordinate[task->rank - 1];
}

/* The lowest index among `count` elements from the cursor on. */
uint64_t wf_lowest_index(const wf_task *task, const wf_cursor *start, uint64_t count);

/* Copies `count` elements of an operand, from the cursor on, to consecutive places. */
void wf_gather(const wf_task *task, int operand, const wf_cursor *start, size_t count, void *to);

#endif
