/* A task in the terms of kernels' arguments. */
#ifndef WF_GPU_DESCRIBE_H
#define WF_GPU_DESCRIBE_H

#include "core/task.h"
#include "gpu/kernels/aggregate_job.h"

/* Whether indices never fall from one element to the next. */
bool wf_indices_rise(const wf_task *task);

void wf_describe_scalars(const wf_task *task, wf_job_scalars *scalars);
void wf_describe_source(const wf_task *task, wf_strided_source *source);
/* Of any dimensions over the source's operands. */
void wf_describe_shape(const wf_strided_source *source, const wf_dimension *dimensions,
                       uint32_t rank, wf_job_shape *shape);

#endif
