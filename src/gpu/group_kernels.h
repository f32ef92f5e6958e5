/* The compilations of the kernel for many outputs. Each is loaded or compiled on first use. */
#ifndef WF_GPU_GROUP_KERNELS_H
#define WF_GPU_GROUP_KERNELS_H

#include "core/groups.h"
#include "gpu/fit.h"

typedef struct wf_group_kernel {
    wf_fit fit;
    uint32_t shared_bytes, slot_words;
    uint32_t values; /* that a lane takes at a time */
    bool loads_vectors;
    bool takes_one_batch; /* so a team needs lanes enough for its whole row */
} wf_group_kernel;

wf_status wf_find_group_kernel(wf_device *device, const wf_groups *groups, bool is_exact,
                               wf_group_kernel *found);
wf_status wf_find_offsets_kernel(wf_device *device, wf_kernel **kernel);

/* Every one that a task without a map may need. */
wf_status wf_load_group_kernels(wf_device *device, wf_type type, uint32_t parts);

#endif
