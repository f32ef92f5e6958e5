/* Evaluates a map with vector code. */
#ifndef WF_CPU_MAP_H
#define WF_CPU_MAP_H

#include <stddef.h>

#include "core/task.h"
#include "os/machine.h"

/* Writes to `values` the task's map of `count` consecutive elements of x and y, as elements of
 * task->map_type. The runs have the types of the task's operands, and must not overlap `values`;
 * one that the map doesn't use may be NULL. Which NaN it gives is unspecified. It needs the default
 * floating-point mode and 20 KB of stack, and allocates nothing. */
typedef void wf_map_kernel(const wf_task *task, const void *x, const void *y, size_t count,
                           void *values);

/* For a supported tier, and WF_F32 or WF_F64. */
wf_map_kernel *wf_map_kernel_for(wf_tier tier, wf_type map_type);

#endif
