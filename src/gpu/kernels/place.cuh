/* From a position in row-major order to a place in memory. */
#ifndef WF_GPU_KERNELS_PLACE_CUH
#define WF_GPU_KERNELS_PLACE_CUH

#include "gpu/kernels/aggregate_job.h"
#include "gpu/kernels/intrinsics.cuh"

struct place {
    int64_t offset[WF_JOB_MASK + 1]; /* in bytes */
    uint64_t index;
    uint64_t left; /* of the innermost dimension, from here on */
};

DEVICE void advance(place *at, const wf_job_dimension *along, uint64_t steps) {
#pragma unroll
    for (int o = 0; o <= WF_JOB_MASK; o++) at->offset[o] += steps * along->bytes[o];
    at->index += steps * along->index_stride;
}

/* `at` is the place of position 0. */
DEVICE place locate(const wf_job_shape *shape, uint64_t position, place at) {
    uint64_t rest = shape->rank > 1 ? position / shape->dimension[0].extent : 0;
    position -= rest * shape->dimension[0].extent;
    advance(&at, &shape->dimension[0], position);
    at.left = shape->dimension[0].extent - position;
#pragma unroll 1
    for (uint32_t d = 1; d < shape->rank; d++) {
        position = rest;
        rest = d + 1 < shape->rank ? position / shape->dimension[d].extent : 0;
        advance(&at, &shape->dimension[d], position - rest * shape->dimension[d].extent);
    }
    return at;
}

#endif
