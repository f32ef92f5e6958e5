/* Any set of statistics, exactly, in one launch and one reading of the data. values.cuh lists the
 * ways to compile it. Which parts of the aggregate are wanted is a run-time argument. */
#include "gpu/kernels/values.cuh"

#if STRIDED
#include "gpu/kernels/source_strided.cuh"
#else
#include "gpu/kernels/source_packed.cuh"
#endif

#if IS_INTEGER
#include "gpu/kernels/moments_integer.cuh"
#else
#include "gpu/kernels/moments_floating.cuh"
#endif

#include "gpu/kernels/extremes.cuh"

#include "gpu/kernels/aggregate_merge.cuh"

struct thread_aggregate {
    uint32_t count;
    depositor table;
    moments sums;
    extremes best;
};

DEVICE void add_tile(thread_aggregate *mine, const tile *in, const source *from,
                     const wf_aggregate_job *job) {
    batch values;
    unpack(&values, in, from, &job->scalars);
    sift(&values, job->skip_nan);
    mine->count += __popc(values.included);
    if (!IS_DOT && job->parts & WF_PART_EXTREMES)
        add_extremes(&mine->best, &values, in, from, job->indices_rise);
    if (job->parts & ~WF_PART_EXTREMES) add_moments(&mine->sums, &values, job->parts, &mine->table);
}

/* A block has a stretch of tiles, which its warps take in turn: so a warp seldom passes from one
 * array of a list to the next, whose values may need another window. */
DEVICE void add_tiles(thread_aggregate *mine, const source *from, const wf_aggregate_job *job) {
    const uint64_t share = job->tiles / gridDim.x, spare = job->tiles % gridDim.x;
    const uint64_t first = blockIdx.x * share + min(blockIdx.x, (unsigned)spare);
    const uint64_t end = first + share + (blockIdx.x < spare);
    uint64_t number = first + warp_index();
    if (number >= end) return;
    uint32_t piece = find_piece(from, number);
    tile current, next;
    if (LOADS_AHEAD) fetch(&next, from, &piece, number);
    while (number < end) {
        if (!LOADS_AHEAD) fetch(&next, from, &piece, number);
        current = next;
        number += warps_in_block();
        if (LOADS_AHEAD && number < end) fetch(&next, from, &piece, number);
        add_tile(mine, &current, from, job);
    }
}

extern "C" __global__ void __launch_bounds__(WF_AGGREGATE_THREADS, 1)
    wf_aggregate_kernel(IN_PLACE(wf_aggregate_job) job, IN_PLACE(source) from) {
    __shared__ block_state block;
    uint32_t *table = (uint32_t *)dynamic_shared();
    for (unsigned i = threadIdx.x; i < TABLE_CELLS / 4; i += blockDim.x)
        ((uint4 *)table)[i] = make_uint4(0, 0, 0, 0);
    if (threadIdx.x < WF_COUNTER_WORDS) block.word[threadIdx.x] = 0;
    __syncthreads(); /* the table is clear */

    thread_aggregate mine = {0, {table + lane_index(), {}}, start_moments(), start_extremes()};
    add_tiles(&mine, &from, &job);
    flush(&mine.sums, job.parts, &mine.table);
    merge_specials(&mine.table.specials, block.word + 1);
    const int64_t count = warp_sum(mine.count);
    if (lane_index() == 0) {
        atomic_add(&block.word[0], count);
#pragma unroll
        for (int which = WF_LEAST; which <= WF_GREATEST; which++)
            block.best[which][warp_index()] = {mine.best.key[which], mine.best.index[which]};
    }
    __syncthreads(); /* the table, the counters and the warps' extremes are complete */
    merge_block(&block, table, job.scratch);
    if (block.is_last) deliver(&block, &job, kind_of(&from, 0));
}
