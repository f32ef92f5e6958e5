/* Columns are tallied by *panels*: a few of them, for as many rows as stay in the cache. */
#include "cpu/aggregates.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "cpu/chunks.h"
#include "cpu/reduce.h"
#include "cpu/walk.h"
#include "os/pool.h"

enum {
    PANEL_ROWS = 1024,
    /* The lines of a shorter column stay in the cache until its neighbours have used them. */
    FEWEST_ROWS = 32,
    /* Rows further apart may all compete for a few of the cache's sets, so they are copied. */
    CLOSE_BYTES = 256
};

typedef struct panel_room {
    wf_aggregate aggregate[WF_PANEL_COLUMNS];
    uint64_t copy[WF_OPERANDS][PANEL_ROWS * WF_PANEL_COLUMNS];
} panel_room;

typedef struct panel_job {
    wf_batch batch;
    wf_chunks rows;
    pthread_mutex_t lock; /* guards the rest */
    panel_room *total;    /* the room of the first thread to finish */
} panel_job;

/* Adds up to `most` rows, all in one run, and returns how many. */
static size_t add_panel(const wf_batch *batch, uint64_t position, size_t most, panel_room *room) {
    wf_cursor cursor;
    wf_cursor_seek(&cursor, &batch->task, position);
    const size_t rows = wf_least(wf_least(most, PANEL_ROWS), wf_cursor_run(&cursor, &batch->task));
    wf_batch panel = *batch;
    wf_task *task = &panel.task, part;
    for (uint32_t d = 0; d < task->rank; d++)
        wf_advance(task, &task->dimension[d], cursor.coordinate[d]);
    task->dimension[0] = batch->task.dimension[task->rank - 1];
    task->rank = 1;
    task->count = task->dimension[0].extent = rows;
    wf_batch_join(&panel, &part);
    wf_cursor_seek(&cursor, &part, 0);
    for (int o = 0; o < WF_OPERANDS; o++) {
        wf_operand *operand = &task->operand[o];
        int64_t *stride = &task->dimension[0].stride[o];
        if (!operand->data || wf_magnitude(*stride) * wf_type_size(operand->type) <= CLOSE_BYTES)
            continue;
        wf_gather(&part, o, &cursor, part.count, room->copy[o]);
        operand->data = room->copy[o];
        *stride = (int64_t)panel.across.extent;
        panel.across.stride[o] = 1;
    }
    for (uint64_t column = 0; column < panel.across.extent; column++) {
        wf_batch_group(&panel, column, &part);
        wf_add_task(&part, batch->tier, 1, &room->aggregate[column]);
    }
    return rows;
}

/* A thread that gets no memory leaves its share to the others. */
static void add_panels(void *context, uint32_t worker) {
    (void)worker;
    panel_job *job = context;
    const uint64_t columns = job->batch.across.extent;
    panel_room *room = malloc(sizeof *room);
    if (!room) return;
    memset(room->aggregate, 0, columns * sizeof *room->aggregate);
    for (wf_chunk chunk; wf_chunks_claim(&job->rows, &chunk);)
        for (size_t done = 0; done < chunk.count;)
            done += add_panel(&job->batch, chunk.first + done, chunk.count - done, room);
    pthread_mutex_lock(&job->lock);
    if (job->total) {
        for (uint64_t i = 0; i < columns; i++)
            wf_aggregate_merge(&job->total->aggregate[i], &room->aggregate[i],
                               job->batch.task.parts);
        free(room);
    } else {
        job->total = room;
    }
    pthread_mutex_unlock(&job->lock);
}

static bool aggregate_columns(const wf_batch *batch, uint32_t threads, wf_aggregate_sink sink) {
    const wf_task *task = &batch->task;
    bool ok = true;
    for (uint64_t first = 0; ok && first < batch->across.extent; first += WF_PANEL_COLUMNS) {
        const uint64_t columns = wf_least(batch->across.extent - first, WF_PANEL_COLUMNS);
        panel_job job = {.lock = PTHREAD_MUTEX_INITIALIZER};
        wf_batch_part(batch, first, columns, &job.batch);
        wf_chunks_plan(&job.rows, task->count, columns * wf_type_size(task->operand[WF_X].type),
                       threads);
        wf_pool_run(job.rows.threads, add_panels, &job);
        ok = job.total != NULL;
        for (uint64_t i = 0; ok && i < columns; i++)
            ok = sink.take(sink.context, wf_batch_output(&job.batch, i), task->count,
                           &job.total->aggregate[i]);
        free(job.total);
    }
    return ok;
}

bool wf_batch_aggregate(const wf_batch *batch, uint32_t threads, wf_aggregate_sink sink) {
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
