/* Shares a task out among threads, each of which makes tiles and adds them to an aggregate. */
#include "cpu/reduce.h"

#include <pthread.h>

#include "core/status.h"
#include "cpu/add.h"
#include "cpu/chunks.h"
#include "cpu/cpu.h"
#include "cpu/numbers.h"
#include "os/pool.h"
#include "runtime/runtime.h"

_Static_assert(WF_LARGEST_CHUNK_BYTES <= WF_ADDITIONS_BETWEEN_CARRIES / 64,
               "a chunk must fit between two settlings");

typedef struct reduction {
    wf_tiling tiling;
    wf_chunks chunks;
    pthread_mutex_t lock; /* guards the aggregate */
    wf_aggregate *aggregate;
} reduction;

static void add_chunks(reduction *job, wf_tile_room *room, wf_aggregate *aggregate) {
    const uint32_t parts = job->tiling.task->parts;
    for (wf_chunk chunk; wf_chunks_claim(&job->chunks, &chunk);) {
        wf_tile tile;
        for (size_t done = 0; done < chunk.count; done += tile.count) {
            wf_tile_make(&tile, &job->tiling, chunk.first + done, chunk.count - done, room);
            wf_tile_add(&tile, &job->tiling, room, aggregate);
        }
        if (parts & WF_PART_SUM) wf_superaccumulator_carry(&aggregate->sum);
        if (parts & (WF_PART_SQUARES | WF_PART_DOT))
            wf_digits_carry(aggregate->product, WF_PRODUCT_DIGITS);
    }
}

/* Not inlined, so that only the tasks that need the room pay for its stack. */
__attribute__((noinline)) static void add_chunks_with_room(reduction *job,
                                                           wf_aggregate *aggregate) {
    wf_tile_room room;
    add_chunks(job, &room, aggregate);
}

static void add_share(reduction *job, wf_aggregate *aggregate) {
    if (job->tiling.needs_room)
        add_chunks_with_room(job, aggregate);
    else
        add_chunks(job, NULL, aggregate);
}

static void work(void *context, uint32_t worker) {
    (void)worker;
    reduction *job = context;
    if (job->chunks.threads == 1) {
        add_share(job, job->aggregate);
        return;
    }
    wf_aggregate own = {0};
    add_share(job, &own);
    pthread_mutex_lock(&job->lock);
    wf_aggregate_merge(job->aggregate, &own, job->tiling.task->parts);
    pthread_mutex_unlock(&job->lock);
}

static void add_in_tiles(const wf_task *task, wf_tier tier, uint32_t threads,
                         wf_aggregate *aggregate) {
    reduction job = {.lock = PTHREAD_MUTEX_INITIALIZER, .aggregate = aggregate};
    wf_tiling_plan(&job.tiling, task, tier);
    wf_chunks_plan(&job.chunks, task->count, job.tiling.widest_bytes, threads);
    wf_pool_run(job.chunks.threads, work, &job);
}

void wf_add_task(const wf_task *task, wf_tier tier, uint32_t threads, wf_aggregate *aggregate) {
    if (!task->count) return;
    if (!task->parts && !task->skip_nan && !task->operand[WF_MASK].data)
        aggregate->count += (int64_t)task->count;
    else if (task->count <= WF_FEW_ELEMENTS && !task->map)
        wf_add_numbers(task, aggregate);
    else
        add_in_tiles(task, tier, threads, aggregate);
}

wf_status wf_cpu_reduce(const wf_task *task, uint32_t threads, wf_aggregate *aggregate) {
    wf_tier tier;
    const wf_status status = wf_tier_current(&tier);
    if (status) return status;
    wf_add_task(task, tier, threads, aggregate);
    return wf_interrupt_status();
}

wf_status wf_cpu_sum(const void *data, uint64_t count, wf_type type, uint32_t threads,
                     wf_superaccumulator *total) {
    const wf_task task = {.parts = WF_PART_SUM,
                          .operand = {{data, type}},
                          .count = count,
                          .rank = 1,
                          .dimension = {{.extent = count, .stride = {1}}}};
    wf_aggregate aggregate = {.sum = *total};
    const wf_status status = wf_cpu_reduce(&task, threads, &aggregate);
    if (!status) *total = aggregate.sum;
    return status;
}
