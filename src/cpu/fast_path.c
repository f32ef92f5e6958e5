/* The fast path's one reading of a batch, which sums each group in a bounded double-double and
 * finds its extremes. kernels/kernels.h describes the slots that hold these.
 *
 * Consecutive f32 and f64 are read in place. Other types, strides, masks, maps and skipped NaNs are
 * first *staged*: copied to the scratch as doubles. Where several kernels need the data, they take
 * turns over pieces that stay in the cache. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/batch.h"
#include "cpu/chunks.h"
#include "cpu/reduce.h"
#include "os/threads.h"

enum {
    /* Beyond these lengths, an aggregate's fixed cost is repaid by its quicker kernels. */
    LONGEST_ROW_IN_PLACE = 8192,
    LONGEST_STAGED_ROW = 1024,
    /* Rows this short leave most of a vector empty, so they are transposed into columns. */
    LONGEST_TRANSPOSED_ROW = 4,
    /* A piece of rows ends once it has this many elements. */
    PIECE_ELEMENTS = 2048,
    STAGED_ELEMENTS = 8 * WF_BATCH,
    /* Columns are read a block at a time. A block has about this many elements, and no fewer rows.
     * Memory is quickest with few rows at once, and a sum alone has little to load and store. */
    BLOCK_ELEMENTS = 512,
    FEWEST_BLOCK_ROWS = STAGED_ELEMENTS / WF_BATCH,
    FEWEST_BLOCK_ROWS_OF_SUMS = 4,
    /* With fewer rows for each thread, clearing and merging a wide batch would not be repaid. */
    ROWS_FOR_WIDE_BATCH = 1024,
    /* The fewer terms a partial sum has, the wider the range over which it is exact. */
    TERMS_PER_FLUSH = 256,
    /* Consecutive rows of a narrower table are joined, to a multiple of the kernels' widest strip.
     * Each column then has several slots, which are merged at the end. */
    NARROW_TABLE = 64,
    WIDEST_STRIP = 16,
    WIDEST_VECTOR = 8
};

typedef struct wf_fast_scratch {
    wf_tile_scratch tiles;
    /* A whole vector fits after the last staged element. */
    double staged[2][STAGED_ELEMENTS + WIDEST_VECTOR], used[STAGED_ELEMENTS + WIDEST_VECTOR];
    wf_slots slots;
    wf_row rows[WF_BATCH];
    void *allocation; /* what malloc gave */
} wf_fast_scratch;

typedef struct reading {
    wf_cpu_batch batch;
    const wf_fast_plan *plan;
    const wf_cpu_kernels *kernels; /* of the values' type */
    const wf_cpu_kernels *doubles; /* of f64, which flush and merge */
    int y;                         /* the operand that the kernels get as y */
    bool in_place;
    bool counts;    /* the elements used must be counted, as some may be left out */
    wf_task joined; /* these two are for staging */
    wf_tiling tiling;
    /* For columns. */
    size_t joined_rows;
    wf_chunks rows;
    wf_fast_scratch *first_scratch;
    wf_mutex lock;          /* guards the rest */
    wf_fast_scratch *total; /* the scratch of the first other thread to finish */
} reading;

/* ---- Planning -------------------------------------------------------------------------------- */

static bool is_in_place(const wf_cpu_batch *batch, bool as_columns) {
    const wf_task *task = &batch->task;
    const wf_type type = task->operand[WF_X].type;
    const int64_t *stride = as_columns ? batch->across.stride : task->dimension[0].stride;
    return (type == WF_F32 || type == WF_F64) && task->rank == 1 && !task->map &&
           !wf_may_leave_out(task) && stride[WF_X] == 1 &&
           (!task->operand[WF_Y].data || (task->operand[WF_Y].type == type && stride[WF_Y] == 1));
}

static uint64_t longest_row(const wf_cpu_batch *batch) {
    return is_in_place(batch, false) ? LONGEST_ROW_IN_PLACE : LONGEST_STAGED_ROW;
}

uint64_t wf_fast_batch_size(const wf_cpu_batch *batch, uint32_t threads) {
    const bool is_long = batch->task.count / threads >= ROWS_FOR_WIDE_BATCH;
    return batch->is_columns && is_long && is_in_place(batch, true) ? WF_WIDE_BATCH : WF_BATCH;
}

/* Slots know positions, not indices. The one gives the other only if indices rise evenly. */
static bool indices_follow_positions(const wf_task *task) {
    for (uint32_t d = 1; d < task->rank; d++) {
        const wf_dimension *inner = &task->dimension[d];
        if (task->dimension[d - 1].index_stride != inner->index_stride * inner->extent)
            return false;
    }
    return true;
}

bool wf_fast_path_suits(const wf_cpu_batch *batch, uint32_t keeps) {
    const uint64_t count = batch->task.count;
    if (!count || ((keeps & WF_FAST_POSITIONS) && !indices_follow_positions(&batch->task)))
        return false;
    if (batch->offsets.data) return batch->across.extent > 1;
    /* Doubles must count the rows exactly. */
    return batch->is_columns ? count >> 53 == 0 : count <= longest_row(batch);
}

static wf_resolution resolution_of(wf_type type) {
    if (!wf_type_is_floating(type)) return (wf_resolution){0x1p-52, 1, 0x1p53};
    return (wf_resolution){2 / (double)((uint64_t)1 << wf_types[type].precision), 0, INFINITY};
}

wf_fast_plan wf_fast_plan_for(const wf_task *task, uint32_t keeps) {
    return (wf_fast_plan){.keeps = keeps,
                          .resolution = {resolution_of(wf_value_type(task, WF_X)),
                                         resolution_of(wf_value_type(task, WF_Y))},
                          .index_origin = task->origin,
                          .index_step = task->dimension[task->rank - 1].index_stride};
}

/* ---- What rows and columns share ------------------------------------------------------------- */

/* Aligned by hand, since aligned_alloc would be a noticeable part of a small call's time. */
static wf_fast_scratch *new_scratch(void) {
    const size_t alignment = _Alignof(wf_fast_scratch);
    char *allocation = malloc(sizeof(wf_fast_scratch) + alignment);
    if (!allocation) return NULL;
    wf_fast_scratch *scratch = (void *)(allocation + (-(uintptr_t)allocation & (alignment - 1)));
    scratch->allocation = allocation;
    return scratch;
}

void wf_fast_scratch_free(wf_fast_scratch *scratch) {
    if (scratch) free(scratch->allocation);
}

static void fill(double *array, size_t count, double value) {
    for (size_t i = 0; i < count; i++) array[i] = value;
}

/* Clears what the plan uses from slot `first` on, as far as vectors reach past `count` slots. */
static void clear(wf_slots *slots, uint32_t keeps, size_t first, size_t count) {
    const size_t bytes = (count - first + WIDEST_VECTOR) * sizeof(double);
    void *arrays[24] = {slots->terms, slots->counter.high, slots->counter.largest,
                        slots->counter.smallest};
    size_t used = 4;
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!(keeps & WF_FAST_LEAST << which)) continue;
        arrays[used++] = slots->best[which].key;
        arrays[used++] = slots->best[which].position;
    }
    const int sums = keeps & WF_FAST_ANY_PRODUCT ? 2 : keeps & WF_FAST_ANY_SUM ? 1 : 0;
    for (int i = 0; i < sums; i++) {
        wf_partials *partial = &slots->partial[i];
        wf_bounded_sums *bounded = &slots->bounded[i];
        void *const more[] = {partial->high, partial->low, partial->largest, partial->smallest,
                              bounded->high, bounded->low, bounded->error};
        for (size_t k = 0; k < sizeof more / sizeof *more; k++) arrays[used++] = more[k];
    }
    for (size_t k = 0; k < used; k++) memset((char *)arrays[k] + first * sizeof(double), 0, bytes);
}

/* The operands, from `row` steps along the first group on. */
static wf_values values_in_place(const reading *job, uint64_t row) {
    const wf_task *task = &job->batch.task;
    const int64_t bytes = (int64_t)row * wf_types[task->operand[WF_X].type].bytes;
    const int64_t *stride = task->dimension[0].stride;
    return (wf_values){.x = (const char *)task->operand[WF_X].data + bytes * stride[WF_X],
                       .y = (const char *)task->operand[job->y].data + bytes * stride[job->y]};
}

/* Stages up to STAGED_ELEMENTS of the joined task, from `position` on. Integers beyond 2^53 are
 * rounded. */
static wf_values stage(const reading *job, wf_fast_scratch *scratch, uint64_t position,
                       size_t count) {
    wf_tile tile;
    for (size_t done = 0; done < count; done += tile.count) {
        wf_tile_make(&tile, &job->tiling, position + done, count - done, &scratch->tiles);
        for (int o = WF_X; o <= job->y; o++)
            wf_cpu_kernels_for(job->batch.tier, tile.type[o])
                ->widen(tile.data[o], tile.count, WF_F64, scratch->staged[o] + done);
        if (job->counts)
            job->doubles->mark_used(
                scratch->staged[WF_X] + done, job->y == WF_Y ? scratch->staged[WF_Y] + done : NULL,
                tile.data[WF_MASK], job->joined.skip_nan, tile.count, scratch->used + done);
    }
    return (wf_values){scratch->staged[WF_X], scratch->staged[job->y],
                       job->counts ? scratch->used : NULL};
}

/* The ones and zeros whose sum is the count. */
static wf_values marks_of(wf_values values) {
    return (wf_values){.x = values.used, .y = values.used};
}

/* ---- Rows ------------------------------------------------------------------------------------ */

/* Lists where each row starts, in the operands or else in the joined task, and its length. */
static void list_rows(const reading *job, wf_row *rows) {
    const wf_cpu_batch *batch = &job->batch;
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
static size_t stage_rows(const reading *job, wf_fast_scratch *scratch, size_t first,
                         wf_values *values) {
    const int64_t position = scratch->rows[first].start[WF_X];
    int64_t count = 0;
    size_t end = first;
    for (; end < job->batch.across.extent && count < PIECE_ELEMENTS; end++) {
        wf_row *row = &scratch->rows[end];
        if (row->start[WF_X] != position + count) break;
        row->start[WF_X] = row->start[WF_Y] = count;
        count += (int64_t)row->length;
    }
    *values = stage(job, scratch, position, count);
    return end;
}

/* Where the piece of rows in place that starts at `first` ends. One kernel takes them all. For two,
 * a piece is short enough for the cache, but fills whole vectors of slots. */
static size_t end_of_piece(const reading *job, const wf_row *rows, size_t first) {
    const uint32_t keeps = job->plan->keeps;
    const size_t count = job->batch.across.extent;
    if (!(keeps & WF_FAST_ANY_EXTREME) ||
        (!(keeps & WF_FAST_ANY_MOMENT) && (~keeps & WF_FAST_ANY_EXTREME)))
        return count;
    size_t end = first;
    for (size_t elements = 0; end < count && (elements < PIECE_ELEMENTS || end % WIDEST_VECTOR);)
        elements += rows[end++].length;
    return end;
}

static void read_rows(const reading *job, wf_fast_scratch *scratch) {
    const uint32_t keeps = job->plan->keeps;
    const size_t count = job->batch.across.extent, longest = longest_row(&job->batch);
    wf_slots *slots = &scratch->slots;
    wf_row *rows = scratch->rows;
    clear(slots, keeps, count, count);
    list_rows(job, rows);
    if (!job->batch.offsets.data) fill(slots->terms, count, (double)job->batch.task.count);
    for (size_t i = 0; i < count && job->batch.offsets.data; i++) {
        const bool fits = rows[i].length <= longest;
        slots->terms[i] = fits ? (double)(int32_t)rows[i].length : NAN;
        if (!fits) rows[i].length = 0;
    }
    for (size_t first = 0, end; first < count && (keeps || job->counts); first = end) {
        wf_values values = values_in_place(job, 0);
        end = job->in_place ? end_of_piece(job, rows, first)
                            : stage_rows(job, scratch, first, &values);
        if (keeps & WF_FAST_ANY_MOMENT)
            job->kernels->sum_rows(keeps, values, rows + first, end - first, slots->partial, first);
        if (keeps & WF_FAST_ANY_EXTREME)
            job->kernels->search_rows(keeps, values, rows + first, end - first, slots->best, first);
        if (job->counts)
            job->kernels->sum_rows(WF_FAST_PLAIN_SUM, marks_of(values), rows + first, end - first,
                                   &slots->counter, first);
    }
    if (!job->counts) memcpy(slots->counter.high, slots->terms, count * sizeof *slots->terms);
    for (size_t i = 0; i < count && job->counts; i++)
        if (isnan(slots->terms[i])) slots->counter.high[i] = slots->terms[i];
    job->doubles->flush(job->plan, slots, count, true);
}

/* ---- Columns --------------------------------------------------------------------------------- */

/* Adds a block of up to `most` rows of the table, from `row` on, and returns its shape. */
static wf_block add_block(const reading *job, wf_fast_scratch *scratch, uint64_t row, size_t most) {
    const uint32_t keeps = job->plan->keeps;
    const size_t columns = job->batch.across.extent, joined = wf_smaller(job->joined_rows, most);
    wf_block block = {
        .width = columns * joined, .position = (int64_t)row, .position_step = (int64_t)joined};
    const size_t wanted = wf_smaller(BLOCK_ELEMENTS / block.width, TERMS_PER_FLUSH);
    const size_t fewest = job->in_place && !(keeps & ~WF_FAST_ANY_SUM) ? FEWEST_BLOCK_ROWS_OF_SUMS
                                                                       : FEWEST_BLOCK_ROWS;
    block.rows = wf_smaller(most / joined, wf_larger(wanted, fewest));
    const int64_t *stride = job->batch.task.dimension[0].stride;
    for (int o = WF_X; o <= WF_Y; o++)
        block.step[o] = job->in_place ? stride[o == WF_X ? o : job->y] * block.position_step
                                      : (int64_t)block.width;
    const wf_values values = job->in_place
                                 ? values_in_place(job, row)
                                 : stage(job, scratch, row * columns, block.rows * block.width);
    wf_slots *slots = &scratch->slots;
    if (keeps & WF_FAST_ANY_MOMENT)
        job->kernels->sum_columns(keeps, values, &block, slots->partial);
    if (keeps & WF_FAST_ANY_EXTREME)
        job->kernels->search_columns(keeps, values, &block, slots->best);
    if (job->counts)
        job->kernels->sum_columns(WF_FAST_PLAIN_SUM, marks_of(values), &block, &slots->counter);
    return block;
}

static void flush_columns(const reading *job, wf_slots *slots, size_t width, size_t terms) {
    fill(slots->terms, width, (double)terms);
    job->doubles->flush(job->plan, slots, width, false);
}

/* One thread's share of the rows. Thread 0 uses the worker's scratch. Any other that gets no memory
 * leaves its share to the rest. */
static void add_columns(void *context, uint32_t thread) {
    reading *job = context;
    const uint32_t keeps = job->plan->keeps;
    const size_t columns = job->batch.across.extent, width = columns * job->joined_rows;
    wf_fast_scratch *scratch = thread ? new_scratch() : job->first_scratch;
    if (!scratch) return;
    wf_slots *slots = &scratch->slots;
    clear(slots, keeps, 0, width);
    size_t terms = 0;
    for (wf_chunk chunk; wf_chunks_claim(&job->rows, &chunk);)
        for (size_t done = 0; done < chunk.count;) {
            if (terms >= TERMS_PER_FLUSH) {
                flush_columns(job, slots, width, terms);
                terms = 0;
            }
            const wf_block block = add_block(job, scratch, chunk.first + done, chunk.count - done);
            done += block.rows * block.position_step;
            terms += block.rows;
        }
    flush_columns(job, slots, width, terms);
    for (size_t i = 1; i < job->joined_rows; i++)
        job->doubles->merge(keeps, slots, slots, i * columns, columns, (int64_t)i);
    if (!thread) return;
    wf_mutex_lock(&job->lock);
    if (job->total) {
        job->doubles->merge(keeps, &job->total->slots, slots, 0, columns, 0);
        wf_fast_scratch_free(scratch);
    } else {
        job->total = scratch;
    }
    wf_mutex_unlock(&job->lock);
}

static void read_columns(reading *job, wf_worker *worker) {
    const wf_task *task = &job->batch.task;
    const int64_t *stride = task->dimension[0].stride;
    const size_t columns = job->batch.across.extent;
    const bool are_consecutive =
        !job->in_place || (stride[WF_X] == (int64_t)columns && stride[job->y] == stride[WF_X]);
    job->joined_rows = 1;
    if (are_consecutive && columns < NARROW_TABLE && task->count >= TERMS_PER_FLUSH)
        while (columns * job->joined_rows % WIDEST_STRIP) job->joined_rows *= 2;
    job->first_scratch = worker->scratch;
    wf_chunks_plan(&job->rows, task->count, columns * wf_types[task->operand[WF_X].type].bytes,
                   worker->threads);
    wf_pool_run(job->rows.threads, add_columns, job);
    wf_slots *slots = &worker->scratch->slots;
    if (job->total) job->doubles->merge(job->plan->keeps, slots, &job->total->slots, 0, columns, 0);
    wf_fast_scratch_free(job->total);
    if (!job->counts) fill(slots->counter.high, columns, (double)task->count);
}

wf_slots *wf_fast_read(const wf_cpu_batch *batch, const wf_fast_plan *plan, wf_worker *worker) {
    if (!worker->scratch) worker->scratch = new_scratch();
    if (!worker->scratch) return NULL;
    const wf_task *task = &batch->task;
    reading job = {.batch = *batch,
                   .plan = plan,
                   .doubles = wf_cpu_kernels_for(batch->tier, WF_F64),
                   .y = plan->keeps & WF_FAST_PRODUCTS ? WF_Y : WF_X,
                   .counts = wf_may_leave_out(task),
                   .lock = WF_MUTEX_INIT};
    job.batch.is_columns |= !batch->offsets.data && task->count <= LONGEST_TRANSPOSED_ROW;
    job.in_place = is_in_place(batch, job.batch.is_columns);
    job.kernels = wf_cpu_kernels_for(batch->tier, job.in_place ? task->operand[WF_X].type : WF_F64);
    if (!job.in_place) {
        wf_batch_join(&job.batch, &job.joined);
        wf_tiling_plan(&job.tiling, &job.joined, batch->tier);
    }
    if (job.batch.is_columns)
        read_columns(&job, worker);
    else
        read_rows(&job, worker->scratch);
    return &worker->scratch->slots;
}
