/* Validates the offsets of segments. It runs before the kernels that trust them. */
#include "gpu/kernels/groups/work_item.cuh"

extern "C" __global__ void wf_offsets_kernel(IN_PLACE(wf_group_params) params) {
    bool is_bad = false;
#pragma unroll 4
    for (uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < params.groups;
         i += gridDim.x * blockDim.x) {
        const uint64_t begin = offset_of(&params, i), end = offset_of(&params, i + 1);
        is_bad |= end < begin || end > params.within.count;
    }
    if (!is_bad) return;
    atomicOr(&params.flags->bad_offsets, 1);
    record_error(&params.errors, params.errors.bad_offsets);
}
