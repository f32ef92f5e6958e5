/* Checking wf_cpu_reduce against the truth. */
#ifndef WF_TESTS_CPU_TASKS_H
#define WF_TESTS_CPU_TASKS_H

#include "cpu/cpu.h"
#include "cpu/tiers.h"

enum { ALL_PARTS = WF_PART_SUM | WF_PART_SQUARES | WF_PART_EXTREMES };

/* The task that walks the views as they are. `y` may be NULL, and so may the placement, which then
 * is row-major. */
wf_task task_of(const wf_array *x, const wf_array *y, const wf_placement *placement);

/* The mask has the shape of the task's views. */
void add_mask(wf_task *task, const wf_array *mask);

/* Reduces into an empty aggregate, and checks that this succeeds, leaves it normalised, and fills
 * in no part that the task doesn't name. */
wf_aggregate cpu_aggregate(const wf_task *task, uint32_t threads);

/* Checks the dot product if there is a `y`, and otherwise every set of the other parts, both with
 * NaNs and skipping them. */
void check_views(const wf_array *x, const wf_array *y, const wf_placement *placement,
                 uint32_t threads);

/* The same for consecutive elements, on one thread. */
void check_statistics(const void *data, uint64_t count, wf_type type);
void check_dot(const void *x, wf_type x_type, const void *y, wf_type y_type, uint64_t count);

#endif
