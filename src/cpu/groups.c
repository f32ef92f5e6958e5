/* Cuts groups into batches, and shares out among threads either the batches or, where they are few
 * and long, the elements of each in turn. */
#include <stdlib.h>

#include "core/integers.h"
#include "core/status.h"
#include "cpu/chunks.h"
#include "cpu/cpu.h"
#include "cpu/quick.h"
#include "os/pool.h"
#include "runtime/runtime.h"

/* With fewer batches than this for each thread, some threads would wait long for the last. */
enum { BATCHES_PER_THREAD = 8 };

typedef struct sharing {
    const wf_groups *groups;
    wf_batch_reducer *reduce;
    void *context;
    wf_batch run;            /* the groups along the last dimension, or all the segments */
    uint64_t width, per_run; /* groups in a batch, and batches in a run */
    uint64_t long_segment;   /* from this length on, a segment is shared among the threads */
    uint32_t threads, threads_per_batch;
    wf_chunks batches;
    atomic_bool failed;
} sharing;

static void reduce_part(sharing *job, const wf_batch *run, uint64_t first, uint64_t end,
                        wf_crew *crew) {
    if (first == end || job->failed || wf_interrupted()) return;
    wf_batch batch;
    wf_batch_part(run, first, end - first, &batch);
    if (!job->reduce(&batch, crew, job->context)) job->failed = true;
}

/* The first long segment from `first` on, or else `end`. */
static uint64_t find_long_segment(const sharing *job, uint64_t first, uint64_t end) {
    const wf_operand offsets = job->groups->offsets;
    if (wf_offset_at(offsets, end) - wf_offset_at(offsets, first) < job->long_segment) return end;
    if (end - first == 1) return first;
    const uint64_t middle = first + (end - first) / 2;
    const uint64_t found = find_long_segment(job, first, middle);
    return found < middle ? found : find_long_segment(job, middle, end);
}

static void reduce_batch(sharing *job, uint64_t number, wf_crew *crew) {
    const wf_groups *groups = job->groups;
    wf_batch run = job->run;
    uint64_t first = number % job->per_run * job->width, outer = number / job->per_run;
    const uint64_t end = wf_least(first + job->width, run.across.extent);
    for (uint32_t d = groups->rank - 1; outer && d-- > 0;) {
        const wf_dimension *dimension = &groups->dimension[d];
        const uint64_t steps = outer % dimension->extent;
        if (run.task.count) wf_advance(&run.task, dimension, steps);
        run.output += steps * dimension->index_stride;
        outer /= dimension->extent;
    }
    run.task.origin = groups->task.origin;
    while (first < end) {
        const uint64_t stop = run.offsets.data ? find_long_segment(job, first, end) : end;
        reduce_part(job, &run, first, stop, crew);
        first = stop + 1;
    }
}

static void reduce_batches(void *context, uint32_t worker) {
    (void)worker;
    sharing *job = context;
    wf_crew crew = {.threads = job->threads_per_batch};
    for (wf_chunk chunk; wf_chunks_claim(&job->batches, &chunk);)
        for (size_t i = 0; i < chunk.count; i++) reduce_batch(job, chunk.first + i, &crew);
    free(crew.room);
}

static void reduce_long_segments(void *context, uint32_t worker) {
    (void)worker;
    sharing *job = context;
    const uint64_t end = job->groups->outputs;
    wf_crew crew = {.threads = job->threads};
    for (uint64_t at = 0; (at = find_long_segment(job, at, end)) < end; at++)
        reduce_part(job, &job->run, at, at + 1, &crew);
    free(crew.room);
}

/* As in a task's order, a stride of 0 counts as the longest. */
static bool are_columns(const wf_task *task, const wf_dimension *across) {
    const wf_dimension *down = &task->dimension[task->rank - 1];
    return task->count && across->extent > 1 &&
           (task->count == 1 ||
            wf_magnitude(across->stride[WF_X]) - 1 < wf_magnitude(down->stride[WF_X]) - 1);
}

static void plan(sharing *job) {
    const wf_groups *groups = job->groups;
    const wf_task *task = &groups->task;
    const uint64_t bytes = wf_type_size(task->operand[WF_X].type);
    const bool has_segments = groups->offsets.data != NULL;
    wf_batch *run = &job->run;
    run->across = has_segments ? (wf_dimension){.extent = groups->outputs, .index_stride = 1}
                               : groups->dimension[groups->rank - 1];
    run->is_columns = !has_segments && are_columns(task, &run->across);
    job->long_segment = 2 * WF_BYTES_PER_THREAD / bytes;
    /* An output costs about as much as a cache line of input. The limit keeps products in range. */
    const uint64_t length = has_segments ? task->count / groups->outputs : task->count;
    const uint64_t group_bytes = wf_least(length, UINT32_MAX) * bytes + 64;
    job->width = wf_least(wf_sweep_widest(run, job->threads), run->across.extent);
    if (!run->is_columns) job->width = wf_least(job->width, WF_CHUNK_UNIT_BYTES / group_bytes + 1);
    job->per_run = (run->across.extent - 1) / job->width + 1;
    uint64_t batches = job->per_run;
    for (uint32_t d = 0; d + 1 < groups->rank; d++) batches *= groups->dimension[d].extent;
    wf_chunks_plan(&job->batches, batches, job->width * group_bytes, job->threads);
    job->threads_per_batch = 1;
    if (has_segments || batches >= (uint64_t)BATCHES_PER_THREAD * job->threads) return;
    wf_chunks elements;
    wf_chunks_plan(&elements, length, bytes * (run->is_columns ? job->width : 1), job->threads);
    if (elements.threads < job->batches.threads) return;
    job->threads_per_batch = elements.threads;
    job->batches.threads = 1;
}

/* Counting the cores takes a system call, which would be a third of a small reduction's time. */
static uint32_t default_threads(const wf_groups *groups) {
    enum { FEW_OUTPUTS = 1 << 10, FEW_ELEMENTS = WF_BYTES_PER_THREAD / sizeof(double) };
    const uint64_t repeats = groups->offsets.data ? 1 : groups->outputs;
    const bool is_small = groups->outputs <= FEW_OUTPUTS &&
                          groups->task.count <= FEW_ELEMENTS / wf_larger(repeats, 1);
    return is_small ? 1 : wf_default_threads();
}

static wf_status share(const wf_groups *groups, uint32_t threads, wf_batch_reducer *reduce,
                       void *context) {
    sharing job = {.groups = groups,
                   .reduce = reduce,
                   .context = context,
                   .run = {.task = groups->task, .offsets = groups->offsets},
                   .threads = threads ? threads : default_threads(groups)};
    const wf_status status = wf_tier_current(&job.run.tier);
    if (status != WF_OK) return status;
    plan(&job);
    wf_pool_run(job.batches.threads, reduce_batches, &job);
    if (groups->offsets.data) wf_pool_run(1, reduce_long_segments, &job);
    if (job.failed) return wf_fail(WF_ERROR_MEMORY, "out of memory while reducing groups");
    return wf_interrupt_status();
}

wf_status wf_cpu_aggregate_groups(const wf_groups *groups, uint32_t threads,
                                  wf_aggregate_sink sink) {
    return share(groups, threads, wf_quick_aggregate, &sink);
}

wf_status wf_cpu_round_groups(const wf_groups *groups, const wf_output *outputs, uint32_t count,
                              uint32_t threads, int *outcome) {
    wf_status status = WF_OK;
    *outcome = WF_FINISHED;
    for (uint32_t i = 0; i < count && !status && *outcome == WF_FINISHED; i++) {
        wf_groups own = *groups;
        own.task.parts = wf_formula_parts(outputs[i].spec.formula);
        wf_rounding job = {outputs[i].spec, outputs[i].results, WF_FINISHED};
        status = share(&own, threads, wf_quick_round, &job);
        *outcome = job.outcome;
    }
    return status;
}
