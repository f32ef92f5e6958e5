/* The fast path's reading of a batch. Threads claim chunks of it, read those into slots of their
 * own (rounds.c), and merge the slots at the end. */
#include <stdlib.h>

#include "cpu/kernels/exceptions.h"
#include "cpu/rounds.h"

/* ---- Scratch --------------------------------------------------------------------------------- */

/* Scratch is kept from call to call, since touching new pages takes longer than a small call does.
 * A worker looks first under its own number, for the memory that is in its own cache. */
enum { KEPT_SCRATCHES = 256 };
static struct { _Alignas(64) _Atomic(wf_fast_scratch *) scratch; } kept[KEPT_SCRATCHES];

/* Calls from several threads at once have the same numbers, and so also try some of these places.
 */
enum { OTHER_PLACES = 16, OTHER_STEP = KEPT_SCRATCHES / OTHER_PLACES };

wf_fast_scratch *wf_fast_scratch_take(uint32_t worker) {
    wf_fast_scratch *scratch = NULL;
    for (uint32_t i = 0; i < OTHER_PLACES && !scratch; i++)
        scratch = atomic_exchange(&kept[(worker + i * OTHER_STEP) % KEPT_SCRATCHES].scratch, NULL);
    if (!scratch) {
        /* Kernels compute with what lies past the last slot, so that must have some value. */
        const size_t alignment = _Alignof(wf_fast_scratch);
        char *allocation = calloc(1, sizeof *scratch + alignment);
        if (!allocation) return NULL;
        scratch = (void *)(allocation + (-(uintptr_t)allocation & (alignment - 1)));
        scratch->allocation = allocation;
    }
    scratch->home = worker;
    return scratch;
}

void wf_fast_scratch_release(wf_fast_scratch *scratch) {
    if (!scratch) return;
    for (uint32_t i = 0, home = scratch->home; i < OTHER_PLACES; i++) {
        wf_fast_scratch *none = NULL;
        if (atomic_compare_exchange_strong(&kept[(home + i * OTHER_STEP) % KEPT_SCRATCHES].scratch,
                                           &none, scratch))
            return;
    }
    free(scratch->allocation);
}

wf_slots *wf_fast_slots(const wf_worker *worker) {
    return &worker->scratch->slots;
}

/* ---- Threads --------------------------------------------------------------------------------- */

/* Merges the several slots that each group may have into its first. */
static void fold(const wf_round_reader *self) {
    const wf_cpu_batch *batch = self->job->batch;
    const size_t groups = wf_batch_groups(batch);
    wf_slots *slots = &self->scratch->slots;
    for (size_t parts = self->slots_set > groups ? self->slots_set / groups : 1; parts > 1;) {
        const size_t half = (parts + 1) / 2;
        wf_cpu_kernels_for(batch->tier, WF_F64)
            ->merge(self->plan->keeps, slots, slots, half * groups, (parts - half) * groups,
                    batch->way == WF_BY_COLUMNS ? (int64_t)half : 0);
        parts = half;
    }
}

/* Takes in the slots of other threads until there are none, and leaves these in their place. So
 * merges run side by side, as in a tree. */
static void hand_in(wf_batch_reading *job, wf_fast_scratch *own) {
    for (;;) {
        own->slots.has_overflowed |= wf_take_exceptions(own) & WF_OVERFLOW;
        wf_fast_scratch *other = NULL;
        if (atomic_compare_exchange_strong(&job->total, &other, own)) return;
        other = atomic_exchange(&job->total, NULL);
        if (!other) continue;
        wf_cpu_kernels_for(job->batch->tier, WF_F64)
            ->merge(job->plan->keeps, &own->slots, &other->slots, 0, wf_batch_groups(job->batch),
                    0);
        own->slots.has_overflowed |= other->slots.has_overflowed;
        wf_fast_scratch_release(other);
    }
}

/* One thread's share. Any but the first that gets no memory leaves its share to the rest. */
static void read_share(void *context, uint32_t worker) {
    wf_batch_reading *job = context;
    wf_round_reader self = {.job = job,
                            .plan = job->plan,
                            .scratch = worker ? wf_fast_scratch_take(worker) : job->first_scratch};
    if (!self.scratch) return;
    self.scratch->slots.has_overflowed = false;
    wf_take_exceptions(job);
    for (wf_chunk chunk = {.worker = worker};
         !job->has_rounded && wf_chunks_claim(&job->items, &chunk);)
        for (size_t done = 0; done < chunk.count;)
            done += wf_read_round(&self, chunk.first + done, chunk.count - done);
    if (!self.slots_set) {
        wf_fast_scratch_release(self.scratch);
        return;
    }
    fold(&self);
    hand_in(job, self.scratch);
}

/* ---- Starting -------------------------------------------------------------------------------- */

static size_t rows_to_join(const wf_batch_reading *job) {
    enum { FULL_WIDTH = 64, WIDE_ENOUGH = 256 };
    const wf_task *task = &job->batch->task;
    const size_t columns = wf_batch_groups(job->batch);
    if (job->batch->way != WF_BY_COLUMNS || job->batch->outer.extent > 1) return 1;
    for (int o = WF_X; o <= job->y; o++)
        if (!job->staging.is_staged[o] && (task->rank > 1 || job->batch->across.stride[o] != 1 ||
                                           task->dimension[0].stride[o] != (int64_t)columns))
            return 1;
    size_t joined = 1;
    while (columns * joined % FULL_WIDTH && columns * joined < WIDE_ENOUGH &&
           joined * WF_FEWEST_JOINED_ROWS <= task->count)
        joined *= 2;
    return joined;
}

static void plan_items(wf_batch_reading *job, uint32_t threads) {
    const wf_cpu_batch *batch = job->batch;
    const wf_task *task = &batch->task;
    const uint64_t bytes = wf_batch_groups(batch) * wf_types[task->operand[WF_X].type].bytes;
    const uint64_t run = task->dimension[task->rank - 1].extent;
    if (batch->way == WF_BY_COLUMNS)
        wf_chunks_plan(&job->items, task->count, bytes, WF_FEWEST_CHUNK_ROWS, threads);
    else if (batch->way == WF_BY_PIECES)
        wf_chunks_plan(&job->items, task->count, bytes, 1, threads);
    else if (batch->way == WF_BY_RUNS && task->rank > 1)
        wf_chunks_plan(&job->items, task->count / run, bytes * run, 1, threads);
    else
        wf_chunks_plan(&job->items, 1, WF_CHUNK_UNIT_BYTES, 1, 1);
}

static void plan_staging(wf_batch_reading *job) {
    const wf_cpu_batch *batch = job->batch;
    wf_staging *staging = &job->staging;
    for (int o = WF_X; o <= WF_Y; o++)
        staging->is_staged[o] = o <= job->y && !wf_fast_is_in_place(batch, job->plan->keeps, o);
    job->has_staging = staging->is_staged[WF_X] || staging->is_staged[WF_Y];
    if (!job->has_staging) return;
    const uint32_t rank = batch->task.rank;
    wf_batch_join(batch,
                  batch->way == WF_BY_COLUMNS ? rank
                  : batch->way == WF_BY_RUNS  ? rank - 1
                                              : 0,
                  &staging->joined);
    staging->tier = batch->tier;
    staging->type = job->plan->type;
    staging->keeps_bools = job->plan->is_bool;
}

wf_reading wf_fast_read(const wf_cpu_batch *batch, const wf_fast_plan *plan, wf_worker *worker) {
    wf_batch_reading job;
    job.first_scratch = worker->scratch ? worker->scratch : wf_fast_scratch_take(worker->number);
    if (!job.first_scratch) return WF_NO_MEMORY_TO_READ;
    job.batch = batch;
    job.plan = plan;
    job.kernels = wf_cpu_kernels_for(batch->tier, plan->type);
    job.y = plan->keeps & WF_FAST_PRODUCTS ? WF_Y : WF_X;
    /* Only f64 can leave the range of doubles. */
    job.exceptions_assumed = wf_exceptions_work()   ? 0
                             : plan->type == WF_F64 ? WF_ALL_EXCEPTIONS
                                                    : WF_INEXACT;
    atomic_init(&job.total, NULL);
    atomic_init(&job.has_rounded, false);
    plan_staging(&job);
    job.joined_rows = rows_to_join(&job);
    plan_items(&job, worker->threads);
    if (job.items.threads == 1)
        read_share(&job, 0);
    else
        wf_pool_run(job.items.threads, read_share, &job);
    worker->scratch = job.total;
    return worker->scratch && !job.has_rounded && !wf_interrupted() ? WF_READ : WF_NOT_READ;
}
