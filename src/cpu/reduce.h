/* The exact reduction of one task. */
#ifndef WF_CPU_REDUCE_H
#define WF_CPU_REDUCE_H

#include "core/task.h"
#include "exact/aggregate.h"
#include "os/machine.h"

/* As wf_cpu_reduce, on a supported tier. The task may have no elements. */
void wf_add_task(const wf_task *task, wf_tier tier, uint32_t threads, wf_aggregate *aggregate);

#endif
