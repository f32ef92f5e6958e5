#include "rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "columns.h"
#include "core/types.h"
#include "elements.h"

/* A batch of 4 MiB for each file, unless that is too few rows to be worth a call. */
enum { BATCH_CELLS = 1 << 17, MAX_BATCH_ROWS = 1 << 14, MIN_BATCH_ROWS = 16 };

typedef struct array_lane {
    wf_reader *reader;
    wf_array batch;
} array_lane;

/* The entries that are read from one file, each in a lane. */
typedef struct feed {
    data_file *file;
    uint32_t count;
    wf_csv_column *columns; /* in any kind of file, `index` is the lane's entry */
    uint32_t *lanes;        /* for each column of a table, its lane plus 1, or 0 */
    array_lane *arrays;     /* unless it is a table */
    wf_number *cells;
} feed;

typedef struct place {
    feed *from; /* NULL if there is no such operand */
    uint32_t lane;
} place;

typedef struct pairing {
    place places[ROLES];
    bool has_floats;
} pairing;

typedef struct pass {
    const method *how;
    feed feeds[ROLES];
    pairing *pairings;
    size_t capacity; /* rows of a batch */
    uint64_t rows;   /* before this batch */
    wf_number *masked;
    uint8_t *selected;
} pass;

/* ---- Feeds ----------------------------------------------------------------------------------- */

static uint32_t find_lane(feed *from, uint32_t entry) {
    if (from->lanes) {
        if (!from->lanes[entry]) from->lanes[entry] = from->count + 1;
        return from->lanes[entry] - 1;
    }
    uint32_t lane = 0;
    while (lane < from->count && from->columns[lane].index != entry) lane++;
    return lane;
}

static outcome place_operand(pass *job, const pick *each, int role, uint32_t most, place *at) {
    const operand one = each->operands[role];
    if (!one.file) return DONE;
    feed *from = job->feeds;
    while (from->file && from->file != one.file) from++;
    if (!from->file) {
        from->file = one.file;
        from->columns = calloc(most, sizeof *from->columns);
        if (one.file->table) from->lanes = calloc(entry_count(one.file), sizeof *from->lanes);
        if (!from->columns || (one.file->table && !from->lanes)) return lack_of_memory();
    }
    const uint32_t lane = find_lane(from, one.entry);
    if (lane == from->count) from->columns[from->count++].index = one.entry;
    from->columns[lane].required |= each->required[role];
    *at = (place){from, lane};
    return DONE;
}

static operand operand_in(const feed *from, uint32_t lane) {
    return (operand){from->file, from->columns[lane].index};
}

static outcome open_feed(const pass *job, feed *from) {
    from->cells = calloc(from->count * job->capacity + 1, sizeof *from->cells);
    if (!from->cells) return lack_of_memory();
    if (from->file->table) {
        from->file->is_spent = true;
        return DONE;
    }
    from->arrays = calloc(from->count, sizeof *from->arrays);
    if (!from->arrays) return lack_of_memory();
    const wf_reader_options reading = {.stated_type = job->how->reading.stated_type,
                                       .chunk_elements = (uint32_t)job->capacity,
                                       .allocator = &wf_heap_allocator};
    for (uint32_t lane = 0; lane < from->count; lane++) {
        if (open_reader(operand_in(from, lane), &reading, &from->arrays[lane].reader))
            return FAILED;
        const wf_array_info *info = wf_reader_info(from->arrays[lane].reader);
        if (info->rank != 1)
            return complain(FAILED,
                            "the shapes differ: %s has %s, but a column of text has one dimension",
                            label_of(operand_in(from, lane)).text, wf_spell_shape(info).text);
    }
    return DONE;
}

static void close_feed(feed *from) {
    for (uint32_t lane = 0; from->arrays && lane < from->count; lane++)
        wf_reader_close(from->arrays[lane].reader);
    free(from->arrays);
    free(from->lanes);
    free(from->columns);
    free(from->cells);
}

static outcome read_array(const pass *job, feed *from, uint32_t lane, size_t *rows) {
    array_lane *array = &from->arrays[lane];
    wf_chunk chunk;
    wf_error error;
    if (!wf_reader_next(array->reader, &chunk, &error))
        return complain(FAILED, "%s: %s", label_of(operand_in(from, lane)).text, error.text);
    array->batch = wf_vector(chunk.data, chunk.count, wf_reader_info(array->reader)->type);
    numbers_of(&array->batch, from->cells + lane * job->capacity);
    *rows = chunk.count;
    return DONE;
}

static outcome read_table(const pass *job, feed *from, size_t *rows) {
    wf_error error;
    *rows = 0;
    if (job->rows % job->capacity || /* the short batch was the last */
        wf_csv_read(from->file->table, from->columns, from->count, from->cells, job->capacity, rows,
                    &error))
        return DONE;
    return complain(FAILED, "%s: %s", name_of(from->file->path), error.text);
}

static outcome refuse_lengths(operand shorter, uint64_t length, operand longer) {
    return complain(FAILED, "the lengths differ: %s has %" PRIu64 ", but %s has more",
                    label_of(shorter).text, length, label_of(longer).text);
}

static outcome read_batch(pass *job, size_t *rows) {
    const operand first = operand_in(job->feeds, 0);
    for (feed *from = job->feeds; from < job->feeds + ROLES && from->file; from++)
        for (uint32_t lane = 0; lane < (from->arrays ? from->count : 1); lane++) {
            size_t got;
            if (from->arrays ? read_array(job, from, lane, &got) : read_table(job, from, &got))
                return FAILED;
            if (from == job->feeds && lane == 0) *rows = got;
            if (got < *rows) return refuse_lengths(operand_in(from, lane), job->rows + got, first);
            if (got > *rows)
                return refuse_lengths(first, job->rows + *rows, operand_in(from, lane));
        }
    return DONE;
}

/* A blank line is skipped, but in a single column it is also how an empty cell is written. Where
 * the files could have as many rows that way too, their rows might be paired wrongly. */
static outcome check_skipped_lines(const pass *job) {
    for (const feed *a = job->feeds; a < job->feeds + ROLES && a->file; a++)
        for (const feed *b = job->feeds; b < job->feeds + ROLES && b->file; b++) {
            if (a->arrays || b->arrays) continue;
            const wf_csv_skipped *own = wf_csv_skipped_rows(a->file->table);
            const wf_csv_skipped *other = wf_csv_skipped_rows(b->file->table);
            if (own->row_hash && other->row_hash && own->row_hash != other->row_hash)
                return complain(
                    FAILED,
                    "%s and %s have comments or totals at different rows, so the others "
                    "might be paired wrongly; remove those rows, or keep them with "
                    "--comment none or --totals count",
                    name_of(a->file->path), name_of(b->file->path));
            if (own->blank_hash == other->blank_hash || own->inner_blank_lines == 0 ||
                own->inner_blank_lines > other->blank_lines ||
                other->inner_blank_lines > own->blank_lines)
                continue;
            return complain(FAILED,
                            "%s: line %" PRIu64 ": this file and %s have blank lines at different "
                            "rows; if they are empty cells use --missing '', or else remove them",
                            name_of(a->file->path), own->first_blank_line, name_of(b->file->path));
        }
    return DONE;
}

/* ---- Adding ---------------------------------------------------------------------------------- */

static const wf_number *cells_at(const pass *job, place at) {
    return at.from ? at.from->cells + at.lane * job->capacity : NULL;
}

static const wf_array *array_at(place at) {
    return at.from && at.from->arrays ? &at.from->arrays[at.lane].batch : NULL;
}

static bool holds_floats(const pass *job, place at, size_t rows) {
    if (array_at(at)) return wf_type_is_floating(array_at(at)->type);
    const wf_number *cells = cells_at(job, at);
    for (size_t i = 0; cells && i < rows; i++)
        if (cells[i].kind > WF_NUMBER_INTEGER) return true;
    return false;
}

static bool selects(const wf_number *cell) {
    return cell->kind >= WF_NUMBER_INFINITY ||
           (cell->kind != WF_NUMBER_MISSING && (cell->low || cell->high));
}

/* Selects the rows that the mask has, and that no array marks as missing. */
static outcome select_rows(const pass *job, const place *at, series *into, size_t rows) {
    const wf_number *mask = cells_at(job, at[MASK]);
    memset(job->selected, 1, rows);
    for (int role = X; role <= Y; role++) {
        const wf_array *array = array_at(at[role]);
        if (array &&
            !wf_clear_marked(&job->how->markers, array->data, array->type, rows, job->selected))
            return lack_of_memory();
    }
    for (size_t i = 0; i < rows; i++) into->missing += !job->selected[i];
    for (size_t i = 0; mask && i < rows; i++) job->selected[i] &= selects(&mask[i]);
    return DONE;
}

static wf_status add_batch(const pass *job, pairing *pair, wf_accumulator *state, size_t rows) {
    const place *at = pair->places;
    const wf_number *x = cells_at(job, at[X]);
    const bool is_masked = at[MASK].from || job->how->markers.count;
    wf_options work = job->how->work;
    /* Where only the mask is text, the arrays keep their types, on which a map depends. */
    if (array_at(at[X]) && (array_at(at[Y]) || !at[Y].from)) {
        const wf_array selected = wf_vector(job->selected, rows, WF_U8);
        work.mask = &selected;
        return wf_accumulator_add_arrays(state, array_at(at[X]), array_at(at[Y]), 1, &work);
    }
    work.device = NULL;
    if (rows == 0) {
        /* A fraction makes its column floating, even in a row that is left out. */
        const wf_array none = wf_vector(NULL, 0, WF_F64);
        if (!pair->has_floats && !work.map) return WF_OK;
        return wf_accumulator_add_arrays(state, &none, at[Y].from ? &none : NULL, 1, &work);
    }
    for (size_t i = 0; is_masked && i < rows; i++)
        job->masked[i] = job->selected[i] ? x[i] : (wf_number){0};
    return wf_accumulator_add_numbers(state, is_masked ? job->masked : x, cells_at(job, at[Y]),
                                      rows, &work);
}

static outcome add_rows(pass *job, const pick *picks, uint32_t count) {
    size_t rows = 0;
    do {
        if (read_batch(job, &rows)) return FAILED;
        for (uint32_t i = 0; i < count; i++) {
            pairing *pair = &job->pairings[i];
            for (int role = X; role <= Y && !pair->has_floats; role++)
                pair->has_floats = holds_floats(job, pair->places[role], rows);
            if (select_rows(job, pair->places, picks[i].into, rows) ||
                check(add_batch(job, pair, picks[i].into->state.awake, rows)))
                return FAILED;
        }
        job->rows += rows;
    } while (rows > 0);
    return check_skipped_lines(job);
}

static outcome start(pass *job, const pick *picks, uint32_t count) {
    job->capacity = wf_larger(MIN_BATCH_ROWS, wf_smaller(BATCH_CELLS / count, MAX_BATCH_ROWS));
    job->pairings = calloc(count, sizeof *job->pairings);
    job->masked = calloc(job->capacity, sizeof *job->masked);
    job->selected = calloc(job->capacity, 1);
    if (!job->pairings || !job->masked || !job->selected) return lack_of_memory();
    for (uint32_t i = 0; i < count; i++)
        for (int role = X; role < ROLES; role++)
            if (place_operand(job, &picks[i], role, ROLES * count, &job->pairings[i].places[role]))
                return FAILED;
    for (int i = 0; i < ROLES && job->feeds[i].file; i++)
        if (open_feed(job, &job->feeds[i])) return FAILED;
    return DONE;
}

static outcome take_all_findings(const pick *each, const place *at) {
    for (int role = X; role < ROLES; role++) {
        const bool is_x_again =
            role != X && at[role].from == at[X].from && at[role].lane == at[X].lane;
        if (at[role].from && !at[role].from->arrays && !is_x_again &&
            take_findings(each, role, &at[role].from->columns[at[role].lane]))
            return FAILED;
    }
    return DONE;
}

outcome reduce_rows(const method *how, const pick *picks, uint32_t count) {
    pass job = {.how = how};
    outcome status = start(&job, picks, count);
    if (!status) status = add_rows(&job, picks, count);
    for (uint32_t i = 0; i < count && !status; i++)
        status = take_all_findings(&picks[i], job.pairings[i].places);
    for (int i = 0; i < ROLES; i++) close_feed(&job.feeds[i]);
    free(job.pairings);
    free(job.masked);
    free(job.selected);
    return status;
}
