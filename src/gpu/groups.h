/* The parameters that the kernels for axes, segments and keys have in common. */
#ifndef WF_GPU_GROUPS_H
#define WF_GPU_GROUPS_H

#include "gpu/workspace.h"

/* Starts the parameters afresh, with the task's operands and options. */
void wf_gpu_describe_task(const wf_workspace *workspace, const wf_task *task,
                          wf_group_params *params);
void wf_gpu_describe_outputs(const wf_output *outputs, uint32_t count, wf_group_params *params);
/* For the fast kernels' means. `count` is the task's. */
void wf_gpu_describe_length(uint64_t count, wf_group_params *params);

#endif
