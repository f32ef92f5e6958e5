/* Reduces a table on all threads. They take turns to read a chunk of whole rows, and each reduces
 * its chunk to a part. Parts join the total in the file's order, so that indices, line numbers and
 * the first error don't depend on the threads. With a sink, the rows go there instead, and a part
 * has only the counts and the sums that check the table. */
#include <stdlib.h>

#include "api/accumulator.h"
#include "core/integers.h"
#include "io/csv/table.h"
#include "os/pool.h"
#include "os/threads.h"

enum {
    CHUNK_BYTES = 1 << 18,        /* stays in the cache between reading and parsing */
    CHUNK_BYTES_A_COLUMN = 16384, /* or more, so that joining a part costs little beside it */
    BATCH_ROWS = 2040,            /* not a power of two, at which columns would share cache sets */
    BATCH_CELLS = 1 << 19,
    PARTS_A_THREAD = 2, /* so that a thread needn't wait for a slower one */
    MEMORY_BYTES = 128 << 20,
};

_Static_assert((int)BATCH_ROWS <= (int)WF_MAX_BATCH_ROWS &&
                   WF_CSV_MAX_ROW_BYTES < 1 << WF_PIECE_BITS,
               "a chunk is a piece for a sink, and is no longer than the longest row");

/* What one chunk reduces to. */
typedef struct part {
    wf_csv_column *columns;
    wf_accumulator **sums; /* as the table's, but of all the chunks that this part has had */
    uint64_t number, rows, lines;
    wf_csv_skipped skipped;
    wf_parse_fault fault; /* its line, like every line in a part, counts from the chunk's start */
    bool failed;          /* for another cause than the text */
    wf_error error;
    bool is_done;
} part;

typedef struct job {
    wf_csv *table;
    wf_csv_column *columns;
    uint32_t count;
    wf_options options;
    const wf_row_sink *sink; /* or NULL */
    const int32_t *text_of;  /* as in a wf_row_batch */
    size_t chunk_bytes, batch_rows;
    part *parts; /* chunk n has part n % part_count; a lone part has the caller's accumulators */
    uint32_t part_count;

    wf_mutex reading; /* guards the stream and these two */
    uint64_t chunks_read;
    bool ended;

    wf_mutex joining; /* guards the caller's columns, each is_done, and the rest */
    wf_condition joined;
    uint64_t chunks_joined, rows, lines;
    bool failed;
    wf_error *error;
} job;

/* One thread's memory. */
typedef struct worker {
    uint32_t number;
    wf_text_chunk chunk;
    wf_number *cells;
    wf_text *texts;
    uint32_t lines[BATCH_ROWS];
    char *scratch; /* for the texts */
    size_t scratch_bytes;
} worker;

/* Whether each part adds to accumulators of its own. */
static bool parts_have_accumulators(const job *job) {
    return job->part_count > 1 && !job->sink;
}

static bool check(wf_status status, wf_error *error) {
    return status == WF_OK || wf_refuse(error, "%s", wf_last_error());
}

/* False once a column has a word, since its result will not be used. */
static bool is_wanted(const job *job, const wf_csv_column *column) {
    return !column->words || job->table->options.skip_words;
}

/* Reads the next chunk, once a part is free for it. Returns that part, or NULL if there is no more
 * to do. */
static part *read_chunk(job *job, wf_text_chunk *chunk) {
    wf_mutex_lock(&job->reading);
    wf_mutex_lock(&job->joining);
    while (!job->ended && !job->failed && job->chunks_read - job->chunks_joined == job->part_count)
        wf_condition_wait(&job->joined, &job->joining);
    job->ended |= job->failed;
    wf_mutex_unlock(&job->joining);

    part *part = job->ended ? NULL : &job->parts[job->chunks_read % job->part_count];
    if (part) {
        part->number = job->chunks_read++;
        part->failed = !wf_text_read_rows(&job->table->stream, &job->table->syntax,
                                          job->chunk_bytes, chunk, &part->error);
        job->ended = part->failed || chunk->is_last;
    }
    wf_mutex_unlock(&job->reading);
    return part;
}

static bool add_cells(const job *job, part *part, uint32_t c, const wf_number *cells, size_t rows) {
    wf_status status = job->sink ? WF_OK
                                 : wf_accumulator_add_numbers(part->columns[c].accumulator, cells,
                                                              NULL, rows, &job->options);
    if (!status && part->sums[c])
        status = wf_accumulator_add_numbers(part->sums[c], cells, NULL, rows, NULL);
    return check(status, &part->error);
}

/* A cell that the sink refuses becomes the part's fault. */
static bool give_rows(const job *job, worker *own, const wf_row_batch *batch, size_t count,
                      part *part) {
    const wf_row_sink *sink = job->sink;
    const size_t needed = own->chunk.size * WF_MAX_UTF8_GROWTH + WF_TEXT_SLACK;
    if (needed > own->scratch_bytes) {
        free(own->scratch);
        own->scratch = calloc(2, needed);
        own->scratch_bytes = own->scratch ? 2 * needed : 0;
        if (!own->scratch) return wf_out_of_memory(&part->error);
    }
    char *scratch = own->scratch;
    for (uint32_t i = 0; i < sink->text_count; i++)
        wf_clean_texts(&job->table->syntax, own->texts + i * batch->stride, count, &scratch);
    const wf_rows rows = {count,
                          batch->stride,
                          own->cells,
                          own->texts,
                          own->lines,
                          part->number,
                          (uint32_t)batch->rows_before};
    wf_bad_text bad = {0};
    if (sink->take(sink->context, own->number, &rows, &bad, &part->error)) return true;
    if (!bad.problem) return false;
    const wf_text text = own->texts[bad.text * batch->stride + bad.row];
    part->fault = (wf_parse_fault){WF_PARSE_BAD_TEXT, .column = sink->text_columns[bad.text],
                                   .problem = bad.problem};
    wf_keep_example(&part->fault.cell, (wf_cell){text.bytes, text.size, false},
                    own->lines[bad.row]);
    return true;
}

static bool reduce_chunk(const job *job, worker *own, part *part) {
    const wf_text_chunk *chunk = &own->chunk;
    wf_number *cells = own->cells;
    if (!cells || (job->sink && !own->texts)) return wf_refuse(&part->error, "out of memory");
    for (uint32_t c = 0; c < job->count; c++) {
        wf_csv_column *column = &part->columns[c];
        *column = (wf_csv_column){.index = column->index,
                                  .required = column->required,
                                  .accumulator = column->accumulator};
        if (parts_have_accumulators(job) &&
            !check(wf_accumulator_reset(column->accumulator, NULL), &part->error))
            return false;
    }
    wf_text_cursor cursor = {chunk->text, chunk->text + chunk->size, 1};
    wf_row_batch batch = {.cells = cells,
                          .stride = job->batch_rows,
                          .most = job->batch_rows,
                          .columns = part->columns,
                          .skipped = &part->skipped,
                          .fault = &part->fault,
                          .text_of = job->text_of,
                          .texts = own->texts,
                          .lines = own->lines};
    part->fault =
        (wf_parse_fault){chunk->is_too_long ? WF_PARSE_LONG_ROW : WF_PARSE_OK, .cell.line = 1};
    part->skipped = (wf_csv_skipped){0};
    while (cursor.at < cursor.end && !part->fault.kind) {
        const size_t rows = wf_parse_rows(job->table, &cursor, &batch);
        for (uint32_t c = 0; c < job->count; c++)
            if (is_wanted(job, &part->columns[c]) &&
                !add_cells(job, part, c, cells + c * job->batch_rows, rows))
                return false;
        if (job->sink && rows && !give_rows(job, own, &batch, rows, part)) return false;
        batch.rows_before += rows;
    }
    part->rows = batch.rows_before;
    part->lines = cursor.line - 1;
    return true;
}

static bool join_column(job *job, wf_csv_column *total, const wf_csv_column *more) {
    wf_join_columns(total, more, job->lines);
    return !parts_have_accumulators(job) || !is_wanted(job, total) ||
           check(wf_accumulator_append(total->accumulator, more->accumulator, NULL), job->error);
}

static bool join_part(job *job, part *part) {
    if (part->failed) {
        *job->error = part->error;
        return false;
    }
    if (part->fault.kind) {
        part->fault.cell.line += job->lines;
        wf_explain_fault(job->table, &part->fault, job->error);
        return false;
    }
    for (uint32_t c = 0; c < job->count; c++)
        if (!join_column(job, &job->columns[c], &part->columns[c])) return false;
    wf_join_skipped(&job->table->skipped, &part->skipped, job->lines, job->rows);
    if (job->sink && !job->sink->end_piece(job->sink->context, part->rows, job->lines))
        return wf_out_of_memory(job->error);
    job->rows += part->rows;
    job->lines += part->lines;
    return true;
}

/* Marks a part as done, and joins every part that is now next in the file's order. */
static void submit_part(job *job, part *done) {
    wf_mutex_lock(&job->joining);
    done->is_done = true;
    while (!job->failed) {
        part *next = &job->parts[job->chunks_joined % job->part_count];
        if (!next->is_done) break;
        job->failed = !join_part(job, next);
        if (job->failed) wf_source_interrupt(job->table->stream.source);
        next->is_done = false;
        job->chunks_joined++;
    }
    wf_condition_signal(&job->joined);
    wf_mutex_unlock(&job->joining);
}

static size_t batch_bytes(const job *job) {
    return job->batch_rows * wf_larger(job->count, 1) * sizeof(wf_number);
}

static void work(void *context, uint32_t number) {
    job *job = context;
    worker own = {.number = number, .cells = malloc(batch_bytes(job))};
    if (job->sink)
        own.texts = calloc(job->batch_rows * job->sink->text_count + 1, sizeof *own.texts);
    for (part *part; (part = read_chunk(job, &own.chunk));) {
        if (!part->failed) part->failed = !reduce_chunk(job, &own, part);
        submit_part(job, part);
    }
    free(own.cells);
    free(own.texts);
    free(own.scratch);
    free(own.chunk.text);
}

/* As many threads as were asked for and would fit in MEMORY_BYTES, if each met the longest row. */
static uint32_t count_threads(const job *job) {
    const uint64_t part_bytes =
        (uint64_t)job->count * (sizeof(wf_csv_column) + 2 * wf_accumulator_max_bytes());
    const uint64_t each = WF_CSV_MAX_ROW_BYTES + batch_bytes(job) + PARTS_A_THREAD * part_bytes;
    const uint32_t asked = job->table->options.threads;
    return (uint32_t)wf_larger(
        1, wf_smaller(asked ? asked : wf_default_threads(), MEMORY_BYTES / each));
}

static bool create_parts(job *job) {
    job->parts = calloc(job->part_count, sizeof *job->parts);
    if (!job->parts) return wf_refuse(job->error, "out of memory");
    for (part *part = job->parts; part < job->parts + job->part_count; part++) {
        part->columns = calloc((size_t)job->count + 1, sizeof *part->columns);
        if (!part->columns) return wf_refuse(job->error, "out of memory");
        if (!wf_create_sums(job->table, job->columns, job->options.map, &part->sums, job->error))
            return false;
        for (uint32_t c = 0; c < job->count; c++) {
            wf_csv_column *column = &part->columns[c];
            *column = job->columns[c];
            if (!parts_have_accumulators(job)) continue;
            const uint32_t operations = wf_accumulator_operations(column->accumulator);
            column->accumulator = NULL;
            if (!check(wf_accumulator_create(operations, NULL, &column->accumulator), job->error))
                return false;
        }
    }
    return true;
}

static void destroy_parts(job *job) {
    for (uint32_t p = 0; job->parts && p < job->part_count; p++) {
        wf_csv_column *columns = job->parts[p].columns;
        for (uint32_t c = 0; columns && parts_have_accumulators(job) && c < job->count; c++)
            wf_accumulator_destroy(columns[c].accumulator);
        free(columns);
        wf_destroy_sums(job->table, job->parts[p].sums);
    }
    free(job->parts);
}

static bool gather_sums(const job *job) {
    wf_csv *table = job->table;
    if (!wf_create_sums(table, job->columns, job->options.map, &table->sums, job->error))
        return false;
    for (const part *part = job->parts; part < job->parts + job->part_count; part++)
        for (uint32_t c = 0; c < job->count; c++)
            if (part->sums[c] &&
                !check(wf_accumulator_merge(table->sums[c], part->sums[c], NULL), job->error))
                return false;
    return true;
}

/* Adds no numbers to each accumulator, so that a map makes its result floating, or is refused, even
 * if the table has no rows. */
static bool add_nothing(const job *job) {
    const wf_number none = {0};
    for (uint32_t c = 0; c < job->count && !job->sink; c++)
        if (!check(wf_accumulator_add_numbers(job->columns[c].accumulator, &none, NULL, 0,
                                              &job->options),
                   job->error))
            return false;
    return true;
}

static job job_for(wf_csv *table, wf_csv_column *columns, uint32_t count, wf_error *error) {
    const size_t stated = table->options.chunk_bytes;
    return (job){.table = table,
                 .columns = columns,
                 .count = count,
                 .options = {.size = sizeof(wf_options)},
                 .chunk_bytes =
                     stated ? stated : wf_larger(CHUNK_BYTES, (size_t)count * CHUNK_BYTES_A_COLUMN),
                 .batch_rows = wf_smaller(BATCH_ROWS, BATCH_CELLS / ((size_t)count + 1) + 1),
                 .reading = WF_MUTEX_INIT,
                 .joining = WF_MUTEX_INIT,
                 .joined = WF_CONDITION_INIT,
                 .lines = table->first_line - 1,
                 .error = error};
}

static bool run(job *job) {
    wf_csv *table = job->table;
    const uint32_t threads = count_threads(job);
    job->part_count = threads > 1 ? threads * PARTS_A_THREAD : 1;

    const bool is_ready = wf_route_columns(table, job->columns, job->count, job->error) &&
                          add_nothing(job) && create_parts(job);
    if (is_ready) wf_pool_run(threads, work, job);
    if (is_ready && !job->failed && table->skipped.totals) job->failed = !gather_sums(job);
    destroy_parts(job);
    if (!is_ready) return false;
    /* A file that is being cut or rewritten may well end in half a row: that is the true cause. */
    if (job->failed) (void)wf_source_check_unchanged(table->stream.source, job->error);
    return !job->failed && wf_check_finished(table, job->columns, job->error);
}

bool wf_csv_reduce(wf_csv *table, wf_csv_column *columns, uint32_t count, const wf_options *options,
                   uint64_t *rows, wf_error *error) {
    job job = job_for(table, columns, count, error);
    if (options) {
        job.options.flags = options->flags;
        job.options.map = options->map;
        job.options.scalars = options->scalars;
        job.options.scalar_count = options->scalar_count;
    }
    if (!run(&job)) return false;
    *rows = job.rows;
    return true;
}

bool wf_csv_scan(wf_csv *table, wf_csv_column *columns, uint32_t count, const wf_row_sink *sink,
                 wf_error *error) {
    const uint32_t width = wf_csv_column_count(table);
    int32_t *text_of = malloc(width * sizeof *text_of);
    if (!text_of) return wf_out_of_memory(error);
    memset(text_of, -1, width * sizeof *text_of);
    for (uint32_t i = 0; i < sink->text_count; i++) text_of[sink->text_columns[i]] = (int32_t)i;
    job job = job_for(table, columns, count, error);
    job.sink = sink;
    job.text_of = text_of;
    const bool done = run(&job);
    free(text_of);
    bool counts_rows = sink->may_count_rows;
    for (uint32_t c = 0; c < sink->value_count; c++)
        counts_rows &= !wf_csv_holds_numbers(&columns[c]);
    return done && (!counts_rows || wf_check_counted_rows(table, error));
}
