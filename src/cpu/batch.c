/* Batches of groups: taking them apart, and the exact path, which gives each group an aggregate. */
#include "cpu/batch.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/chunks.h"
#include "cpu/reduce.h"
#include "os/threads.h"

/* ---- Parts of a batch ------------------------------------------------------------------------ */

/* Moves the operands only, since every group's indices start at the same origin. */
static void move(wf_task *task, const wf_dimension *along, uint64_t steps) {
    const uint64_t origin = task->origin;
    if (task->count) wf_advance(task, along, steps);
    task->origin = origin;
}

void wf_batch_part(const wf_cpu_batch *batch, uint64_t sequence, uint64_t first, uint64_t count,
                   wf_cpu_batch *part) {
    *part = *batch;
    part->outer.extent = 1;
    part->across.extent = count;
    part->output = wf_batch_output(batch, first) + sequence * batch->outer.index_stride;
    if (sequence) move(&part->task, &batch->outer, sequence);
    if (batch->offsets.data)
        part->offsets.data =
            (const char *)batch->offsets.data + first * wf_types[batch->offsets.type].bytes;
    else
        move(&part->task, &batch->across, first);
}

void wf_batch_group(const wf_cpu_batch *batch, uint64_t group, wf_task *task) {
    *task = batch->task;
    if (!batch->offsets.data) {
        move(task, &batch->across, group);
        return;
    }
    const uint64_t start = wf_offset_at(batch->offsets, group);
    task->count = task->dimension[0].extent = wf_offset_at(batch->offsets, group + 1) - start;
    move(task, &task->dimension[0], start);
}

/* Whether two dimensions can be joined into one. */
static bool continues(const wf_dimension *outer, const wf_dimension *inner) {
    for (int o = 0; o < WF_OPERANDS; o++)
        if ((uint64_t)outer->stride[o] != (uint64_t)inner->stride[o] * inner->extent) return false;
    return true;
}

/* Every extent above 1 comes from a dimension of the array, so the task has space for them all. */
void wf_task_append(wf_task *task, const wf_dimension *dimension) {
    if (dimension->extent == 1) return;
    uint64_t extent = dimension->extent;
    if (task->rank && continues(&task->dimension[task->rank - 1], dimension))
        extent *= task->dimension[--task->rank].extent;
    task->dimension[task->rank] = *dimension;
    task->dimension[task->rank++].extent = extent;
}

void wf_batch_join(const wf_cpu_batch *batch, uint32_t before, wf_task *task) {
    *task = batch->task;
    if (batch->offsets.data) return;
    task->count *= wf_batch_groups(batch);
    task->rank = 0;
    for (uint32_t d = 0; d < before; d++) wf_task_append(task, &batch->task.dimension[d]);
    wf_task_append(task, &batch->outer);
    wf_task_append(task, &batch->across);
    for (uint32_t d = before; d < batch->task.rank; d++)
        wf_task_append(task, &batch->task.dimension[d]);
    if (!task->rank) task->rank = 1;
}

/* ---- The exact path -------------------------------------------------------------------------- */

/* Columns are read in *panels*: a few of them, for as many rows as stay in the cache. */
enum {
    PANEL_COLUMNS = 16,
    PANEL_ROWS = 1024,
    /* The lines of a shorter column stay in the cache until its neighbours have used them. */
    FEWEST_ROWS = 32,
    /* Rows further apart may all compete for a few of the cache's sets, so they are copied. */
    CLOSE_BYTES = 256
};

typedef struct panel_scratch {
    wf_aggregate aggregate[PANEL_COLUMNS];
    uint64_t copy[WF_OPERANDS][PANEL_ROWS * PANEL_COLUMNS];
} panel_scratch;

typedef struct panel_job {
    wf_chunks rows;
    wf_cpu_batch batch;
    wf_mutex lock;        /* guards the rest */
    panel_scratch *total; /* the scratch of the first thread to finish */
} panel_job;

/* Adds up to `most` rows, all in one run, and returns how many. */
static size_t add_panel(const wf_cpu_batch *batch, uint64_t position, size_t most,
                        panel_scratch *scratch) {
    wf_cursor cursor;
    wf_cursor_seek(&cursor, &batch->task, position);
    const size_t rows =
        wf_smaller(wf_smaller(most, PANEL_ROWS), wf_cursor_run(&cursor, &batch->task));
    wf_cpu_batch panel = *batch;
    wf_task *task = &panel.task, part;
    for (uint32_t d = 0; d < task->rank; d++)
        wf_advance(task, &task->dimension[d], cursor.coordinate[d]);
    task->dimension[0] = batch->task.dimension[task->rank - 1];
    task->rank = 1;
    task->count = task->dimension[0].extent = rows;
    wf_batch_join(&panel, 1, &part);
    wf_cursor_seek(&cursor, &part, 0);
    for (int o = 0; o < WF_OPERANDS; o++) {
        wf_operand *operand = &task->operand[o];
        int64_t *stride = &task->dimension[0].stride[o];
        if (!operand->data || wf_magnitude(*stride) * wf_types[operand->type].bytes <= CLOSE_BYTES)
            continue;
        wf_gather(&part, batch->tier, o, &cursor, part.count, scratch->copy[o]);
        operand->data = scratch->copy[o];
        *stride = (int64_t)panel.across.extent;
        panel.across.stride[o] = 1;
    }
    for (uint64_t column = 0; column < panel.across.extent; column++) {
        wf_batch_group(&panel, column, &part);
        wf_add_task(&part, batch->tier, 1, &scratch->aggregate[column]);
    }
    return rows;
}

/* One thread's share of the rows. A thread that gets no memory leaves its share to the others. */
static void add_panels(void *context, uint32_t worker) {
    panel_job *job = context;
    const uint64_t columns = job->batch.across.extent;
    panel_scratch *scratch = malloc(sizeof *scratch);
    if (!scratch) return;
    memset(scratch->aggregate, 0, columns * sizeof *scratch->aggregate);
    for (wf_chunk chunk = {.worker = worker}; wf_chunks_claim(&job->rows, &chunk);)
        for (size_t done = 0; done < chunk.count;)
            done += add_panel(&job->batch, chunk.first + done, chunk.count - done, scratch);
    wf_mutex_lock(&job->lock);
    if (job->total) {
        for (uint64_t i = 0; i < columns; i++)
            wf_aggregate_merge(&job->total->aggregate[i], &scratch->aggregate[i],
                               job->batch.task.parts);
        free(scratch);
    } else {
        job->total = scratch;
    }
    wf_mutex_unlock(&job->lock);
}

static bool aggregate_columns(const wf_cpu_batch *batch, uint32_t threads, wf_aggregate_sink sink) {
    const wf_task *task = &batch->task;
    bool ok = true;
    for (uint64_t first = 0; ok && first < batch->across.extent; first += PANEL_COLUMNS) {
        const uint64_t columns = wf_smaller(batch->across.extent - first, PANEL_COLUMNS);
        panel_job job = {.lock = WF_MUTEX_INIT};
        wf_batch_part(batch, 0, first, columns, &job.batch);
        wf_chunks_plan(&job.rows, task->count, columns * wf_types[task->operand[WF_X].type].bytes,
                       1, threads);
        wf_pool_run(job.rows.threads, add_panels, &job);
        ok = job.total != NULL;
        for (uint64_t i = 0; ok && i < columns; i++)
            ok = sink.take(sink.context, wf_batch_output(&job.batch, i), task->count,
                           &job.total->aggregate[i]);
        free(job.total);
    }
    return ok;
}

bool wf_batch_aggregate(const wf_cpu_batch *batch, uint32_t threads, wf_aggregate_sink sink) {
    if (batch->is_columns && batch->across.extent > 1 &&
        batch->task.dimension[batch->task.rank - 1].extent >= FEWEST_ROWS)
        return aggregate_columns(batch, threads, sink);
    for (uint64_t group = 0; group < batch->across.extent; group++) {
        wf_task task;
        wf_aggregate aggregate = {0};
        wf_batch_group(batch, group, &task);
        wf_add_task(&task, batch->tier, threads, &aggregate);
        if (!sink.take(sink.context, wf_batch_output(batch, group), task.count, &aggregate))
            return false;
    }
    return true;
}
