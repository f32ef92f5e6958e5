/* One lane's share of the work on a group. */
#include "gpu/kernels/groups/job.h"
#include "gpu/kernels/place.cuh"

struct share {
    place group;        /* where it starts; the index is its output's number */
    uint64_t number;    /* among the launch's groups */
    int64_t begin, end; /* the part, counted from the group's start */
    bool is_live;       /* else this lane only keeps the others company */
    bool in_vectors;
    /* The team is `lanes` lanes, `spacing` apart, and this is the one of that rank. */
    uint32_t lanes, spacing, rank;
    /* A bundle's part p has ticket first_item + p, and `teams` slots from that many times it. */
    uint32_t part, parts, first_item, team, teams;
};

/* A NaN that no result is, in every floating type. */
#define REDO_MARK (~(uint64_t)0)

DEVICE void *result_of(const wf_group_job *job, uint64_t output) {
    return (char *)job->answer.result + output * job->answer.spec.format.bytes;
}

/* Every lane takes part. */
template <typename T> DEVICE T partner(T mine, int distance) {
    return __shfl_xor_sync(ALL_LANES, mine, distance);
}

DEVICE uint32_t warp_in_grid() {
    return blockIdx.x * warps_in_block() + warp_index();
}

DEVICE uint32_t warps_in_grid() {
    return gridDim.x * warps_in_block();
}
