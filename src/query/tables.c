/* Reduces the columns of tables. Columns with no other operand take the format's fast path, if it
 * has one. Otherwise the operands are read side by side, a chunk of rows at a time, as exact
 * numbers; some of them may then be arrays. */
#include <inttypes.h>
#include <stdlib.h>

#include "query/engine.h"

/* ---- What a table says of a column ----------------------------------------------------------- */

bool wf_take_summary(const wf_job *job, const wf_selection *selection, wf_role role,
                     uint32_t request) {
    const wf_data_file *file = selection->operands[role].file;
    wf_report_column *into = selection->into;
    wf_column_summary found;
    wf_error reason;
    const bool is_usable = file->format->summarise(file, request, &found, &reason);
    into->missing += found.missing;
    into->skipped_words += found.skipped_words;
    if (role == WF_ROLE_X) {
        into->is_wanted |= found.is_numeric;
        into->unit = found.unit;
        into->has_plain_numbers = found.numbers && !found.unit.kind;
        const uint8_t mark = file->decimal_mark == '.'   ? WF_DECIMAL_POINT
                             : file->decimal_mark == ',' ? WF_DECIMAL_COMMA
                                                         : 0;
        if (file->mark_is_known)
            into->known_marks = mark;
        else if (!wf_is_integer_state(&into->state))
            into->assumed_marks = mark;
    }
    if (is_usable) return true;
    into->has_bad_cell = true;
    return wf_set_problem(into, job->error, "%s: %s", file->name, reason.text);
}

bool wf_start_rows(const wf_job *job, wf_data_file *table, const wf_column_request *requests,
                   uint32_t count) {
    table->is_consumed = true;
    return table->format->start_rows(table, requests, count, job->error) ||
           wf_blame(job->error, table->name);
}

/* ---- The fast path --------------------------------------------------------------------------- */

static bool reduce_alone(const wf_job *job, const wf_selection *selections, uint32_t count) {
    wf_data_file *table = selections->operands[WF_ROLE_X].file;
    wf_column_request *requests = calloc(count, sizeof *requests);
    if (!requests) return wf_out_of_memory(job->error);
    for (uint32_t i = 0; i < count; i++)
        requests[i] = (wf_column_request){.index = selections[i].operands[WF_ROLE_X].index,
                                          .required = selections[i].required[WF_ROLE_X],
                                          .accumulator = selections[i].into->state.accumulator};
    wf_options on_cpu = job->work;
    on_cpu.device = NULL;
    bool done = wf_start_rows(job, table, requests, count) &&
                (table->format->reduce_rows(table, &on_cpu, job->error) ||
                 wf_blame(job->error, table->name));
    free(requests);
    for (uint32_t i = 0; i < count && done; i++)
        done = wf_take_summary(job, &selections[i], WF_ROLE_X, i);
    return done;
}

/* ---- Side by side: reading ------------------------------------------------------------------- */

/* A chunk of 4 MiB for each file, unless that is too few rows to be worth a call. */
enum { CHUNK_CELLS = 1 << 17, MAX_CHUNK_ROWS = 1 << 14, MIN_CHUNK_ROWS = 16 };

typedef struct array_cursor {
    wf_reader *reader;
    wf_array chunk;
} array_cursor;

/* The columns that are read from one file, each of them once, and their current chunk. */
typedef struct cursor {
    wf_data_file *file;
    wf_column_request *requests;
    uint32_t count;
    uint32_t *request_of; /* for each column of a table: its request's number plus 1, or 0 */
    array_cursor *arrays; /* for each request, unless the file is a table */
    wf_number *cells;     /* a run of `capacity` for each request */
} cursor;

/* Where an operand's cells come from. */
typedef struct place {
    cursor *from; /* NULL if there is no such operand */
    uint32_t request;
} place;

/* A selection's operands. */
typedef struct pairing {
    place places[WF_ROLES];
    bool has_floats;
} pairing;

typedef struct row_pass {
    const wf_job *job;
    cursor cursors[WF_ROLES];
    pairing *pairings;
    size_t capacity; /* the rows of a chunk */
    uint64_t rows;   /* before this chunk */
    wf_number *masked;
    uint8_t *selected;
} row_pass;

/* The number of the column's request, which is from->count if it has none yet. */
static uint32_t find_request(cursor *from, uint32_t index) {
    if (from->request_of) {
        if (!from->request_of[index]) from->request_of[index] = from->count + 1;
        return from->request_of[index] - 1;
    }
    uint32_t request = 0;
    while (request < from->count && from->requests[request].index != index) request++;
    return request;
}

/* `most` is how many requests a file can have. */
static bool place_operand(row_pass *pass, const wf_selection *selection, wf_role role,
                          uint32_t most, place *at) {
    const wf_column_ref column = selection->operands[role];
    if (!column.file) return true;
    cursor *from = pass->cursors;
    while (from->file && from->file != column.file) from++;
    if (!from->file) {
        const bool is_table = wf_is_table(column.file);
        from->file = column.file;
        from->requests = calloc(most, sizeof *from->requests);
        if (is_table) from->request_of = calloc(from->file->column_count, sizeof *from->request_of);
        if (!from->requests || (is_table && !from->request_of))
            return wf_out_of_memory(pass->job->error);
    }
    const uint32_t request = find_request(from, column.index);
    if (request == from->count) from->requests[from->count++].index = column.index;
    from->requests[request].required |= selection->required[role];
    *at = (place){from, request};
    return true;
}

static wf_column_ref column_in(const cursor *from, uint32_t request) {
    return (wf_column_ref){from->file, from->requests[request].index};
}

static bool open_cursor(const row_pass *pass, cursor *from) {
    wf_error *error = pass->job->error;
    from->cells = calloc(from->count * pass->capacity + 1, sizeof *from->cells);
    if (!from->cells) return wf_out_of_memory(error);
    if (wf_is_table(from->file))
        return wf_start_rows(pass->job, from->file, from->requests, from->count);
    from->arrays = calloc(from->count, sizeof *from->arrays);
    if (!from->arrays) return wf_out_of_memory(error);
    const wf_reader_options reading = {.chunk_elements = (uint32_t)pass->capacity,
                                       .allocator = &wf_heap_allocator};
    for (uint32_t i = 0; i < from->count; i++) {
        wf_reader *reader = from->arrays[i].reader =
            wf_data_file_read_array(from->file, from->requests[i].index, &reading, error);
        if (!reader) return false;
        if (wf_reader_info(reader)->rank != 1)
            return wf_refuse(
                error, "the shapes differ: %s has %s, but a column of text has one dimension",
                wf_label_of(column_in(from, i)).text, wf_format_shape(wf_reader_info(reader)).text);
    }
    return true;
}

static void close_cursor(cursor *from) {
    for (uint32_t i = 0; from->arrays && i < from->count; i++)
        wf_reader_close(from->arrays[i].reader);
    free(from->arrays);
    free(from->request_of);
    free(from->requests);
    free(from->cells);
}

wf_number wf_number_of_bits(uint64_t bits, const wf_type_row *type) {
    const uint32_t width = 8 * type->bytes;
    const bool negative = type->kind != WF_TYPE_UNSIGNED && bits >> (width - 1);
    if (type->kind != WF_TYPE_FLOATING)
        return (wf_number){.low = negative ? -bits & UINT64_MAX >> (64 - width) : bits,
                           .kind = WF_NUMBER_INTEGER,
                           .negative = negative};

    const int fraction_bits = (int)type->precision - 1, all_ones = (1 << type->exponent_bits) - 1;
    const int field = (int)(bits >> fraction_bits) & all_ones;
    const uint64_t hidden = UINT64_C(1) << fraction_bits, fraction = bits & (hidden - 1);
    if (field == all_ones)
        return (wf_number){.kind = fraction ? WF_NUMBER_NAN : WF_NUMBER_INFINITY,
                           .negative = negative};
    return (wf_number){.low = field ? hidden | fraction : fraction,
                       .exponent = (field ? field : 1) - all_ones / 2 - fraction_bits,
                       .kind = WF_NUMBER_BINARY,
                       .negative = negative};
}

static bool read_array(const row_pass *pass, cursor *from, uint32_t request, size_t *rows) {
    array_cursor *array = &from->arrays[request];
    wf_chunk chunk;
    if (!wf_reader_next(array->reader, &chunk, pass->job->error))
        return wf_blame(pass->job->error, wf_label_of(column_in(from, request)).text);
    array->chunk = wf_vector(chunk.data, chunk.count, wf_reader_info(array->reader)->type);
    const wf_type_row type = wf_types[array->chunk.type];
    wf_number *cells = from->cells + request * pass->capacity;
    for (uint64_t i = 0; i < chunk.count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)chunk.data + i * type.bytes, type.bytes);
        cells[i] = wf_number_of_bits(bits, &type);
    }
    *rows = chunk.count;
    return true;
}

static bool read_table(const row_pass *pass, cursor *from, size_t *rows) {
    wf_data_file *table = from->file;
    *rows = 0;
    return pass->rows % pass->capacity != 0 || /* the short chunk was the last */
           table->format->next_rows(table, from->cells, pass->capacity, rows, pass->job->error) ||
           wf_blame(pass->job->error, table->name);
}

static bool refuse_lengths(const row_pass *pass, wf_column_ref shorter, size_t rows,
                           wf_column_ref longer) {
    return wf_refuse(pass->job->error, "the lengths differ: %s has %" PRIu64 ", but %s has more",
                     wf_label_of(shorter).text, pass->rows + rows, wf_label_of(longer).text);
}

static bool read_chunk(row_pass *pass, size_t *rows) {
    const wf_column_ref first = column_in(pass->cursors, 0);
    for (cursor *from = pass->cursors; from < pass->cursors + WF_ROLES && from->file; from++)
        for (uint32_t i = 0; i < (from->arrays ? from->count : 1); i++) {
            size_t got = 0;
            if (!(from->arrays ? read_array(pass, from, i, &got) : read_table(pass, from, &got)))
                return false;
            if (from == pass->cursors && i == 0) *rows = got;
            if (got < *rows) return refuse_lengths(pass, column_in(from, i), got, first);
            if (got > *rows) return refuse_lengths(pass, first, *rows, column_in(from, i));
        }
    return true;
}

static bool check_pairings(const row_pass *pass) {
    const cursor *end = pass->cursors + WF_ROLES;
    for (const cursor *a = pass->cursors; a < end && a->file; a++)
        for (const cursor *b = pass->cursors; b < end && b->file; b++) {
            const wf_file_format *format = a->file->format;
            if (format == b->file->format && format->check_pairing &&
                !format->check_pairing(a->file, b->file, pass->job->error))
                return false;
        }
    return true;
}

/* ---- Side by side: adding -------------------------------------------------------------------- */

static const wf_number *cells_at(const row_pass *pass, place at) {
    return at.from ? at.from->cells + at.request * pass->capacity : NULL;
}

/* NULL unless the operand is an array. */
static const wf_array *array_at(place at) {
    return at.from && at.from->arrays ? &at.from->arrays[at.request].chunk : NULL;
}

bool wf_has_fractions(const wf_number *cells, size_t count) {
    for (size_t i = 0; cells && i < count; i++)
        if (cells[i].kind > WF_NUMBER_INTEGER) return true;
    return false;
}

static bool holds_floats(const row_pass *pass, place at, size_t rows) {
    return array_at(at) ? wf_type_is_floating(array_at(at)->type)
                        : wf_has_fractions(cells_at(pass, at), rows);
}

/* Selects the rows that the mask has, and that no array marks as missing. */
static bool select_rows(const row_pass *pass, const place *at, wf_report_column *into,
                        size_t rows) {
    const wf_job *job = pass->job;
    const wf_number *mask = cells_at(pass, at[WF_ROLE_MASK]);
    memset(pass->selected, 1, rows);
    for (int role = WF_ROLE_X; role <= WF_ROLE_Y; role++) {
        const wf_array *array = array_at(at[role]);
        if (array &&
            !wf_clear_marked(&job->markers, array->data, array->type, rows, pass->selected))
            return wf_out_of_memory(job->error);
    }
    for (size_t i = 0; i < rows; i++) into->missing += !pass->selected[i];
    for (size_t i = 0; mask && i < rows; i++) pass->selected[i] &= wf_is_nonzero(&mask[i]);
    return true;
}

static wf_status add_chunk(const row_pass *pass, const pairing *pair, wf_accumulator *state,
                           size_t rows) {
    const place x = pair->places[WF_ROLE_X], y = pair->places[WF_ROLE_Y];
    wf_options work = pass->job->work;
    /* Where only the mask is a table's, the arrays keep their types, on which a map depends. */
    if (array_at(x) && (array_at(y) || !y.from)) {
        const wf_array selected = wf_vector(pass->selected, rows, WF_U8);
        work.mask = &selected;
        return wf_accumulator_add_arrays(state, array_at(x), array_at(y), 1, &work);
    }
    work.device = NULL;
    if (rows == 0) {
        /* A fraction makes its column floating, even in a row that is left out. */
        const wf_array none = wf_vector(NULL, 0, WF_F64);
        if (!pair->has_floats && !work.map) return WF_OK;
        return wf_accumulator_add_arrays(state, &none, y.from ? &none : NULL, 1, &work);
    }
    const wf_number *cells = cells_at(pass, x);
    if (pair->places[WF_ROLE_MASK].from || pass->job->markers.count) {
        for (size_t i = 0; i < rows; i++)
            pass->masked[i] = pass->selected[i] ? cells[i] : (wf_number){0};
        cells = pass->masked;
    }
    return wf_accumulator_add_numbers(state, cells, cells_at(pass, y), rows, &work);
}

static bool add_rows(row_pass *pass, const wf_selection *selections, uint32_t count) {
    size_t rows = 0;
    do {
        if (!read_chunk(pass, &rows)) return false;
        for (uint32_t i = 0; i < count; i++) {
            pairing *pair = &pass->pairings[i];
            wf_report_column *into = selections[i].into;
            for (int role = WF_ROLE_X; role <= WF_ROLE_Y && !pair->has_floats; role++)
                pair->has_floats = holds_floats(pass, pair->places[role], rows);
            if (!select_rows(pass, pair->places, into, rows) ||
                !wf_succeeded(add_chunk(pass, pair, into->state.accumulator, rows),
                              pass->job->error))
                return false;
        }
        pass->rows += rows;
    } while (rows > 0);
    return check_pairings(pass);
}

static bool start_pass(row_pass *pass, const wf_selection *selections, uint32_t count) {
    pass->capacity = wf_larger(MIN_CHUNK_ROWS, wf_smaller(CHUNK_CELLS / count, MAX_CHUNK_ROWS));
    pass->pairings = calloc(count, sizeof *pass->pairings);
    pass->masked = calloc(pass->capacity, sizeof *pass->masked);
    pass->selected = calloc(pass->capacity, 1);
    if (!pass->pairings || !pass->masked || !pass->selected)
        return wf_out_of_memory(pass->job->error);
    for (uint32_t i = 0; i < count; i++)
        for (int role = WF_ROLE_X; role < WF_ROLES; role++)
            if (!place_operand(pass, &selections[i], (wf_role)role, WF_ROLES * count,
                               &pass->pairings[i].places[role]))
                return false;
    for (int i = 0; i < WF_ROLES && pass->cursors[i].file; i++)
        if (!open_cursor(pass, &pass->cursors[i])) return false;
    return true;
}

static bool take_summaries(const wf_job *job, const wf_selection *selection, const place *at) {
    for (int role = WF_ROLE_X; role < WF_ROLES; role++) {
        const bool is_x_again = role != WF_ROLE_X && at[role].from == at[WF_ROLE_X].from &&
                                at[role].request == at[WF_ROLE_X].request;
        if (at[role].from && !at[role].from->arrays && !is_x_again &&
            !wf_take_summary(job, selection, (wf_role)role, at[role].request))
            return false;
    }
    return true;
}

static bool reduce_side_by_side(const wf_job *job, const wf_selection *selections, uint32_t count) {
    row_pass pass = {.job = job};
    bool done = start_pass(&pass, selections, count) && add_rows(&pass, selections, count);
    for (uint32_t i = 0; i < count && done; i++)
        done = take_summaries(job, &selections[i], pass.pairings[i].places);
    for (int i = 0; i < WF_ROLES; i++) close_cursor(&pass.cursors[i]);
    free(pass.pairings);
    free(pass.masked);
    free(pass.selected);
    return done;
}

bool wf_reduce_rows(const wf_job *job, const wf_selection *selections, uint32_t count) {
    bool is_alone = selections->operands[WF_ROLE_X].file->format->reduce_rows;
    for (int role = WF_ROLE_Y; role < WF_ROLES; role++)
        is_alone &= !selections->operands[role].file;
    return is_alone ? reduce_alone(job, selections, count)
                    : reduce_side_by_side(job, selections, count);
}
