/* The launch of a fast kernel along axes. */
#ifndef WF_GPU_AXES_H
#define WF_GPU_AXES_H

#include "gpu/workspace.h"

/* Chooses the kernel for the groups that `params` describes, deals them out to it, and queues it.
 * The workspace has its partials. */
wf_status wf_gpu_launch_axes(const wf_workspace *workspace, const wf_task *task,
                             wf_group_params *params, wf_stream *stream);

/* Whether x's runs are contiguous, and each of y's is as far from a vector's boundary as x's. */
bool wf_gpu_can_load_vectors(const wf_group_params *params);

/* Whether any run of x starts or ends inside an aligned vector. */
bool wf_gpu_is_ragged(const wf_group_params *params);

#endif
