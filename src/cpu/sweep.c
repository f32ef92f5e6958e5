#include "cpu/sweep.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/chunks.h"
#include "os/pool.h"

enum {
    /* Beyond these lengths, an aggregate's fixed cost is repaid by its quicker kernels. */
    LONGEST_ROW_IN_PLACE = 8192,
    LONGEST_OTHER_ROW = 1024,
    /* Rows this short leave most of a vector empty, so they are swept as columns. */
    LONGEST_TURNED_ROW = 4,
    /* Lines are added a block at a time. A block has about this many elements, and no fewer lines.
     * Memory is quickest with few lines at once, and a sum alone has little to load and store. */
    BLOCK_ELEMENTS = 512,
    FEWEST_LINES = WF_STAGE_ELEMENTS / WF_BATCH,
    FEWEST_LINES_OF_SUMS = 4,
    /* With fewer rows for each thread, clearing and merging a wide batch would not be repaid. */
    ROWS_FOR_WIDE_BATCH = 1024,
    /* The fewer terms a partial has, the wider the range over which it is exact. */
    TERMS_PER_FOLD = 256,
    /* Consecutive lines narrower than this are joined, in multiples of the widest strip. */
    NARROW_LINE = 64,
    WIDEST_STRIP = 16
};

typedef struct sweep {
    wf_batch batch;
    const wf_lane_plan *plan;
    const wf_lane_kernels *kernels;
    const wf_lane_finishers *finishers;
    int y; /* the operand that the kernels get as y */
    bool in_place, counts;
    wf_task joined; /* these two are for staging */
    wf_tiling tiling;
    /* For columns. */
    size_t rows_per_line;
    wf_chunks rows;
    wf_sweep_room *first_room;
    pthread_mutex_t lock; /* guards the rest */
    wf_sweep_room *total; /* the room of the first thread to finish */
} sweep;

static bool is_in_place(const wf_batch *batch, bool as_columns) {
    const wf_task *task = &batch->task;
    const wf_type type = task->operand[WF_X].type;
    const int64_t *stride = as_columns ? batch->across.stride : task->dimension[0].stride;
    return (type == WF_F32 || type == WF_F64) && task->rank == 1 && !task->map &&
           !wf_may_leave_out(task) && stride[WF_X] == 1 &&
           (!task->operand[WF_Y].data || (task->operand[WF_Y].type == type && stride[WF_Y] == 1));
}

static uint64_t longest_row(const wf_batch *batch, uint32_t keeps) {
    return is_in_place(batch, false) && !(keeps & WF_LANE_ANY_EXTREME) ? LONGEST_ROW_IN_PLACE
                                                                       : LONGEST_OTHER_ROW;
}

uint64_t wf_sweep_widest(const wf_batch *batch, uint32_t threads) {
    const bool is_long = batch->task.count / threads >= ROWS_FOR_WIDE_BATCH;
    return batch->is_columns && is_long && is_in_place(batch, true) ? WF_WIDE_BATCH : WF_BATCH;
}

bool wf_sweep_suits(const wf_batch *batch, uint32_t keeps) {
    const uint64_t count = batch->task.count;
    if (!count) return false;
    if (batch->offsets.data) return batch->across.extent > 1;
    /* Doubles must count the rows exactly. */
    return batch->is_columns ? count >> 53 == 0 : count <= longest_row(batch, keeps);
}

static void fill(double *lanes, size_t count, double value) {
    for (size_t i = 0; i < count; i++) lanes[i] = value;
}

/* Clears what the plan uses from lane `first` on, as far as vectors reach past `count` lanes. */
static void clear(wf_lanes *lanes, uint32_t keeps, size_t first, size_t count) {
    const size_t bytes = (count - first + WF_LANES - WF_WIDE_BATCH) * sizeof(double);
    void *arrays[20] = {lanes->terms,           lanes->counter.high,
                        lanes->counter.largest, lanes->counter.smallest,
                        lanes->leaders.key,     lanes->leaders.position};
    size_t used = keeps & WF_LANE_ANY_EXTREME ? 6 : 4;
    const int sums = keeps & WF_LANE_ANY_PRODUCT ? 2 : keeps & WF_LANE_ANY_SUM ? 1 : 0;
    for (int i = 0; i < sums; i++) {
        wf_partials *partial = &lanes->partial[i];
        wf_estimates *estimate = &lanes->estimate[i];
        void *const more[] = {partial->high,  partial->low,  partial->largest, partial->smallest,
                              estimate->high, estimate->low, estimate->error};
        for (size_t k = 0; k < sizeof more / sizeof *more; k++) arrays[used++] = more[k];
    }
    for (size_t k = 0; k < used; k++) memset((char *)arrays[k] + first * sizeof(double), 0, bytes);
}

static wf_values values_in_place(const sweep *job, uint64_t row) {
    const wf_task *task = &job->batch.task;
    const int64_t bytes = (int64_t)row * wf_type_size(task->operand[WF_X].type);
    const int64_t *stride = task->dimension[0].stride;
    return (wf_values){.x = (const char *)task->operand[WF_X].data + bytes * stride[WF_X],
                       .y = (const char *)task->operand[job->y].data + bytes * stride[job->y]};
}

static wf_values marks_of(wf_values values) {
    return (wf_values){.x = values.used, .y = values.used};
}

/* ---- Rows ---- */

/* Their starts are in the operands, or else in the joined task. */
static void list_rows(const sweep *job, wf_row *rows) {
    const wf_batch *batch = &job->batch;
    const int64_t count = (int64_t)batch->across.extent, length = (int64_t)batch->task.count;
    if (!batch->offsets.data) {
        const int64_t x_step = job->in_place ? batch->across.stride[WF_X] : length;
        const int64_t y_step = job->in_place ? batch->across.stride[job->y] : length;
        for (int64_t i = 0; i < count; i++) rows[i] = (wf_row){{i * x_step, i * y_step}, length};
        return;
    }
    const uint64_t base = job->in_place ? 0 : wf_offset_at(batch->offsets, 0);
    for (int64_t i = 0; i < count; i++) {
        const uint64_t offset = wf_offset_at(batch->offsets, i);
        const int64_t start = (int64_t)(offset - base);
        rows[i] = (wf_row){{start, start}, wf_offset_at(batch->offsets, i + 1) - offset};
    }
}

/* Stages the rows from `first` on that follow one another and fit, and returns where they end. */
static size_t stage_rows(const sweep *job, wf_sweep_room *room, size_t first, wf_values *values) {
    const int64_t position = room->rows[first].start[WF_X];
    int64_t count = 0;
    size_t end = first;
    for (; end < job->batch.across.extent && count < 2 * (int64_t)LONGEST_OTHER_ROW; end++) {
        wf_row *row = &room->rows[end];
        if (row->start[WF_X] != position + count) break;
        row->start[WF_X] = row->start[WF_Y] = count;
        count += (int64_t)row->length;
    }
    *values = wf_stage_fill(&room->stage, &job->tiling, position, count);
    return end;
}

static void sweep_rows(const sweep *job, wf_sweep_room *room) {
    const uint32_t keeps = job->plan->keeps;
    const size_t count = job->batch.across.extent, longest = longest_row(&job->batch, keeps);
    wf_lanes *lanes = &room->lanes;
    wf_row *rows = room->rows;
    clear(lanes, keeps, count, count);
    list_rows(job, rows);
    if (!job->batch.offsets.data) fill(lanes->terms, count, (double)job->batch.task.count);
    for (size_t i = 0; i < count && job->batch.offsets.data; i++) {
        const bool fits = rows[i].length <= longest;
        lanes->terms[i] = fits ? (double)(int32_t)rows[i].length : NAN;
        if (!fits) rows[i].length = 0;
    }
    for (size_t first = 0, end = count; first < count; first = end) {
        wf_values values = values_in_place(job, 0);
        if (!job->in_place) end = stage_rows(job, room, first, &values);
        if (keeps & WF_LANE_ANY_EXTREME)
            job->kernels->search_rows(keeps, values, rows + first, end - first, &lanes->leaders,
                                      first);
        else
            job->kernels->sum_rows(keeps, values, rows + first, end - first, lanes->partial, first);
        if (job->counts)
            job->kernels->sum_rows(WF_LANE_PLAIN_SUM, marks_of(values), rows + first, end - first,
                                   &lanes->counter, first);
    }
    if (!job->counts) memcpy(lanes->counter.high, lanes->terms, count * sizeof *lanes->terms);
    for (size_t i = 0; i < count && job->counts; i++)
        if (isnan(lanes->terms[i])) lanes->counter.high[i] = lanes->terms[i];
    job->finishers->fold(job->plan, lanes, count, true);
}

/* ---- Columns ---- */

/* Adds a block of up to `most` rows, and returns its lines. */
static wf_lines add_block(const sweep *job, wf_sweep_room *room, uint64_t row, size_t most) {
    const uint32_t keeps = job->plan->keeps;
    const size_t columns = job->batch.across.extent, joined = wf_least(job->rows_per_line, most);
    wf_lines lines = {
        .width = columns * joined, .position = (int64_t)row, .position_step = (int64_t)joined};
    const size_t wanted = wf_least(BLOCK_ELEMENTS / lines.width, TERMS_PER_FOLD);
    const size_t fewest =
        job->in_place && !(keeps & ~WF_LANE_ANY_SUM) ? FEWEST_LINES_OF_SUMS : FEWEST_LINES;
    lines.count = wf_least(most / joined, wanted > fewest ? wanted : fewest);
    const int64_t *stride = job->batch.task.dimension[0].stride;
    for (int o = WF_X; o <= WF_Y; o++)
        lines.step[o] = job->in_place ? stride[o == WF_X ? o : job->y] * lines.position_step
                                      : (int64_t)lines.width;
    const wf_values values =
        job->in_place
            ? values_in_place(job, row)
            : wf_stage_fill(&room->stage, &job->tiling, row * columns, lines.count * lines.width);
    wf_lanes *lanes = &room->lanes;
    if (keeps & WF_LANE_ANY_EXTREME)
        job->kernels->search_lines(keeps, values, &lines, &lanes->leaders);
    else
        job->kernels->sum_lines(keeps, values, &lines, lanes->partial);
    if (job->counts)
        job->kernels->sum_lines(WF_LANE_PLAIN_SUM, marks_of(values), &lines, &lanes->counter);
    return lines;
}

static void fold_lines(const sweep *job, wf_lanes *lanes, size_t width, size_t terms) {
    fill(lanes->terms, width, (double)terms);
    job->finishers->fold(job->plan, lanes, width, false);
}

static wf_sweep_room *new_room(void) {
    return aligned_alloc(_Alignof(wf_sweep_room), sizeof(wf_sweep_room));
}

/* The first worker's room stays the crew's. A thread that gets none leaves its share to the others.
 */
static void add_columns(void *context, uint32_t worker) {
    sweep *job = context;
    const uint32_t keeps = job->plan->keeps;
    const size_t columns = job->batch.across.extent, width = columns * job->rows_per_line;
    wf_sweep_room *room = worker ? new_room() : job->first_room;
    if (!room) return;
    wf_lanes *lanes = &room->lanes;
    clear(lanes, keeps, 0, width);
    size_t terms = 0;
    for (wf_chunk chunk; wf_chunks_claim(&job->rows, &chunk);)
        for (size_t done = 0; done < chunk.count;) {
            if (terms >= TERMS_PER_FOLD) {
                fold_lines(job, lanes, width, terms);
                terms = 0;
            }
            const wf_lines lines = add_block(job, room, chunk.first + done, chunk.count - done);
            done += lines.count * lines.position_step;
            terms += lines.count;
        }
    fold_lines(job, lanes, width, terms);
    for (size_t i = 1; i < job->rows_per_line; i++)
        job->finishers->merge(keeps, lanes, lanes, i * columns, columns, (int64_t)i);
    if (!worker) return;
    pthread_mutex_lock(&job->lock);
    if (job->total) {
        job->finishers->merge(keeps, &job->total->lanes, lanes, 0, columns, 0);
        free(room);
    } else {
        job->total = room;
    }
    pthread_mutex_unlock(&job->lock);
}

static void sweep_columns(sweep *job, wf_crew *crew) {
    const wf_task *task = &job->batch.task;
    const int64_t *stride = task->dimension[0].stride;
    const size_t columns = job->batch.across.extent;
    const bool are_consecutive =
        !job->in_place || (stride[WF_X] == (int64_t)columns && stride[job->y] == stride[WF_X]);
    job->rows_per_line = 1;
    if (are_consecutive && columns < NARROW_LINE && task->count >= TERMS_PER_FOLD)
        while (columns * job->rows_per_line % WIDEST_STRIP) job->rows_per_line *= 2;
    job->first_room = crew->room;
    wf_chunks_plan(&job->rows, task->count, columns * wf_type_size(task->operand[WF_X].type),
                   crew->threads);
    wf_pool_run(job->rows.threads, add_columns, job);
    wf_lanes *lanes = &crew->room->lanes;
    if (job->total)
        job->finishers->merge(job->plan->keeps, lanes, &job->total->lanes, 0, columns, 0);
    free(job->total);
    if (!job->counts) fill(lanes->counter.high, columns, (double)task->count);
}

wf_lanes *wf_sweep(const wf_batch *batch, const wf_lane_plan *plan, wf_crew *crew) {
    if (!crew->room) crew->room = new_room();
    if (!crew->room) return NULL;
    const wf_task *task = &batch->task;
    sweep job = {.batch = *batch,
                 .plan = plan,
                 .finishers = wf_lane_finishers_for(batch->tier),
                 .y = plan->keeps & WF_LANE_PRODUCTS ? WF_Y : WF_X,
                 .counts = wf_may_leave_out(task),
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    job.batch.is_columns |= !batch->offsets.data && task->count <= LONGEST_TURNED_ROW;
    job.in_place = is_in_place(batch, job.batch.is_columns);
    job.kernels =
        wf_lane_kernels_for(batch->tier, job.in_place ? task->operand[WF_X].type : WF_F64);
    if (!job.in_place) {
        wf_batch_join(&job.batch, &job.joined);
        wf_tiling_plan(&job.tiling, &job.joined, batch->tier);
    }
    if (job.batch.is_columns)
        sweep_columns(&job, crew);
    else
        sweep_rows(&job, crew->room);
    return &crew->room->lanes;
}
