/* Opens a table, answers questions about it, and reads its rows in order on the calling thread. */
#include "io/csv/table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/integers.h"
#include "core/ops.h"

enum { READ_CHUNK_BYTES = 1 << 18, TOP_ROWS = 8 };

/* ---- Opening --------------------------------------------------------------------------------- */

/* Refuses a file whose sample has no rows: guesses made from it would be baseless. */
static bool check_has_rows(const wf_sample *sample, const wf_text_chunk *chunk, wf_error *error) {
    if (sample->row_count || chunk->is_last) return true;
    wf_text_cursor cursor = sample->text;
    while (cursor.at < cursor.end && wf_skip_ignored_line(&sample->syntax, &cursor)) continue;
    return cursor.at - chunk->text <= WF_CSV_MAX_ROW_BYTES ||
           wf_refuse(error, "the first %d MiB hold no row; pass them with --skip-lines",
                     WF_CSV_MAX_ROW_BYTES >> 20);
}

static void undouble_quotes(char *text) {
    for (const char *from = text; (*text++ = *from);)
        from += 1 + (from[0] == '"' && from[1] == '"');
}

static bool add_name(wf_strings *names, wf_cell cell) {
    const size_t capacity = cell.size * WF_MAX_UTF8_GROWTH + 1;
    char *text = malloc(capacity);
    if (!text) return false;
    wf_copy_as_utf8(text, capacity, cell.text, cell.size);
    if (cell.is_quoted) undouble_quotes(text);
    wf_strings_add(names, "%s", text);
    free(text);
    return true;
}

static bool name_columns(wf_sample *sample, const wf_layout *layout, wf_strings *names) {
    const uint32_t count = layout->names.at ? wf_sample_cells(sample, layout->names) : 0;
    for (uint32_t column = 0; column < layout->columns; column++) {
        const uint32_t cell = column - layout->has_row_names; /* wraps for the row names */
        if (cell >= count || !sample->cells[cell].size)
            wf_strings_add(names, "%" PRIu32, column + 1);
        else if (!add_name(names, sample->cells[cell]))
            return false;
    }
    return !names->failed;
}

static bool has_marker(const wf_csv_options *options, const char *marker) {
    for (size_t i = 0; i < options->missing_count; i++)
        if (strcmp(options->missing[i], marker) == 0) return true;
    return false;
}

/* Refuses a header in which a separator could be half of a character. The parser checks the other
 * rows, against the header's width. */
static bool check_header_bytes(const wf_csv *table, const wf_sample *sample,
                               const wf_layout *layout, wf_error *error) {
    const char *names = layout->names.at;
    if (!table->may_split_characters || !names || table->usual_width == sample->width ||
        !wf_has_split_character(&table->syntax, names, wf_find_line_end(names)))
        return true;
    wf_explain_fault(
        table, &(wf_parse_fault){WF_PARSE_SPLIT_CHARACTER, .cell.line = layout->names.line}, error);
    return false;
}

/* Finds an early row of words, which a message may suggest is the true header. 0 if none. */
static uint64_t find_header_like_line(const wf_sample *sample, const wf_layout *layout) {
    const uint32_t end = layout->first_row + (layout->has_header ? 1 : TOP_ROWS);
    for (uint32_t r = layout->first_row; r < end && r + 1 < sample->row_count; r++) {
        const wf_sample_row *row = &sample->rows[r];
        /* Below numbers, a lone word is more likely a bad cell. */
        if (!row->numbers && row->words > (r > sample->first_numeric) && row[1].numbers)
            return row->start.line;
    }
    return 0;
}

static bool adopt_layout(wf_csv *table, wf_sample *sample, const wf_layout *layout,
                         wf_error *error) {
    table->syntax = sample->syntax;
    table->notation = sample->notation;
    table->has_header = layout->has_header;
    table->header_is_guessed = layout->header_is_guessed;
    table->blank_lines_are_rows = has_marker(&table->options, "");
    /* The second byte of a character is at least this in Shift JIS, GBK and Big5. */
    table->may_split_characters = !table->stream.unit_bytes && table->syntax.separator >= 0x40;
    table->usual_width = layout->names.at && !layout->has_row_names
                             ? wf_sample_cells(sample, layout->names)
                             : sample->width;
    table->first_line = table->cursor.line = layout->data.line;
    table->header_like_line = find_header_like_line(sample, layout);
    table->skipped.preamble_end = layout->preamble_end;
    table->skipped.units_line = layout->units_line;
    if (!name_columns(sample, layout, &table->names) || !wf_set_missing_numbers(&table->notation))
        return wf_refuse(error, "out of memory");
    table->least_width = layout->columns;
    for (uint32_t r = layout->first_row; r < sample->row_count; r++)
        if (sample->rows[r].numbers && sample->rows[r].width > 1)
            table->least_width = (uint32_t)wf_smaller(table->least_width, sample->rows[r].width);
    return check_header_bytes(table, sample, layout, error);
}

/* Finds the dialect and the layout from a sample, and leaves the stream where the data starts. */
static bool sniff(wf_csv *table, wf_sample *sample, wf_error *error) {
    const wf_csv_options *options = &table->options;
    sample->syntax = (wf_syntax){.ignores_quotes = options->quotes == WF_SYMBOL_PLAIN,
                                 .ignores_comments = options->comments == WF_SYMBOL_PLAIN,
                                 .has_banners = options->comments == WF_SYMBOL_SPECIAL};
    sample->notation = (wf_notation){.point = WF_MARK_DECIMAL,
                                     .missing = options->missing,
                                     .missing_count = options->missing_count};
    if (options->thousands == '_') sample->notation.thousands = '_'; /* which no guess tries */
    if (!wf_text_skip_lines(&table->stream, options->skip_lines, error) ||
        !wf_sample_read(sample, &table->stream, &table->chunk, options->skip_lines + 1, error) ||
        !wf_find_separator(sample, options, error) || !check_has_rows(sample, &table->chunk, error))
        return false;
    wf_layout layout;
    const bool has_layout = wf_find_layout(sample, options->header, &layout, error);
    table->traits = layout.traits;
    if (!has_layout) return false;
    wf_find_marks(sample, options, layout.first_row, layout.has_header);
    if (!adopt_layout(table, sample, &layout, error)) return false;
    const size_t used = (size_t)(layout.data.at - table->chunk.text);
    if (!wf_text_put_back(&table->stream, &table->chunk, used, error)) return false;
    free(table->chunk.text);
    table->chunk = (wf_text_chunk){0};
    return true;
}

bool wf_csv_open(wf_source *source, const wf_csv_options *options, wf_csv **table,
                 wf_error *error) {
    if (!wf_csv_check_options(options, error)) return false;
    wf_csv *opened = calloc(1, sizeof *opened);
    wf_sample *sample = malloc(sizeof *sample);
    wf_prepare_total_labels();
    if (opened) opened->options = *options;
    const bool ok = ((opened && sample) || wf_refuse(error, "out of memory")) &&
                    wf_text_open(&opened->stream, source, options->encoding, error) &&
                    sniff(opened, sample, error);
    free(sample);
    if (ok)
        *table = opened;
    else
        wf_csv_close(opened);
    return ok;
}

void wf_csv_close(wf_csv *table) {
    if (!table) return;
    wf_text_close(&table->stream);
    wf_strings_free(&table->names);
    free(table->notation.missing_numbers);
    wf_destroy_sums(table, table->sums);
    free(table->traits);
    free(table->routes.first);
    free(table->chunk.text);
    free(table);
}

uint32_t wf_csv_column_count(const wf_csv *table) {
    return (uint32_t)table->names.count;
}

bool wf_csv_has_header(const wf_csv *table) {
    return table->has_header;
}

bool wf_csv_header_is_guessed(const wf_csv *table) {
    return table->header_is_guessed;
}

const char *wf_csv_column_name(const wf_csv *table, uint32_t column) {
    return table->names.items[column];
}

char wf_csv_decimal_mark(const wf_csv *table, bool *is_known) {
    *is_known = table->notation.decimal_is_known;
    return table->notation.comma == WF_MARK_DECIMAL ? ',' : '.';
}

bool wf_csv_starts_with_numbers(const wf_csv *table, uint32_t column) {
    return table->traits[column] & WF_NUMBER_COLUMN;
}

bool wf_csv_starts_with_dates(const wf_csv *table, uint32_t column) {
    return table->traits[column] & WF_DATE_COLUMN;
}

const wf_csv_skipped *wf_csv_skipped_rows(const wf_csv *table) {
    return &table->skipped;
}

/* ---- Reading in order ------------------------------------------------------------------------ */

bool wf_create_sums(const wf_csv *table, const wf_csv_column *columns, bool is_mapped,
                    wf_accumulator ***sums, wf_error *error) {
    *sums = calloc((size_t)table->routes.count + 1, sizeof(wf_accumulator *));
    if (!*sums) return wf_refuse(error, "out of memory");
    for (uint32_t c = 0; c < table->routes.count; c++) {
        const wf_accumulator *own = is_mapped ? NULL : columns[c].accumulator;
        const bool has_sum = own && (wf_parts_for(wf_accumulator_operations(own)) & WF_PART_SUM);
        if (table->options.totals != WF_TOTALS_DETECT || has_sum) continue;
        if (wf_accumulator_create(WF_KEEP(WF_SUM), NULL, &(*sums)[c]))
            return wf_refuse(error, "%s", wf_last_error());
    }
    return true;
}

void wf_destroy_sums(const wf_csv *table, wf_accumulator **sums) {
    for (uint32_t c = 0; sums && c < table->routes.count; c++) wf_accumulator_destroy(sums[c]);
    free(sums);
}

/* Parses rows of the chunk in hand, and adds them to the sums. */
static bool take_rows(wf_csv *table, const wf_row_batch *batch, size_t *rows, wf_error *error) {
    const size_t count = wf_parse_rows(table, &table->cursor, batch);
    for (uint32_t c = 0; c < table->routes.count; c++)
        if (table->sums[c] &&
            wf_accumulator_add_numbers(table->sums[c], batch->cells + c * batch->stride, NULL,
                                       count, NULL))
            return wf_refuse(error, "%s", wf_last_error());
    *rows += count;
    table->rows_read += count;
    if (table->rows_read > table->skipped.rows_above_last_blank)
        wf_close_blank_lines(&table->skipped);
    return true;
}

bool wf_csv_read(wf_csv *table, wf_csv_column *columns, uint32_t count, wf_number *cells,
                 size_t capacity, size_t *rows, wf_error *error) {
    /* The columns' accumulators are not this function's to fill, so each needs a sum. */
    if (!wf_route_columns(table, columns, count, error) ||
        (!table->sums && !wf_create_sums(table, columns, true, &table->sums, error)))
        return false;
    const size_t size = table->options.chunk_bytes ? table->options.chunk_bytes : READ_CHUNK_BYTES;
    wf_text_chunk *chunk = &table->chunk;
    wf_text_cursor *cursor = &table->cursor;
    wf_parse_fault fault = {0};
    for (*rows = 0; *rows < capacity && !fault.kind;) {
        if (cursor->at && cursor->at < cursor->end) {
            const wf_row_batch batch = {.cells = cells + *rows,
                                        .stride = capacity,
                                        .most = capacity - *rows,
                                        .rows_before = table->rows_read,
                                        .columns = columns,
                                        .skipped = &table->skipped,
                                        .fault = &fault};
            if (!take_rows(table, &batch, rows, error)) return false;
        } else if (chunk->is_too_long) {
            fault = (wf_parse_fault){WF_PARSE_LONG_ROW, .cell.line = cursor->line};
        } else if (chunk->is_last) {
            return wf_check_finished(table, columns, error);
        } else {
            cursor->at = NULL;
            if (!wf_text_read_rows(&table->stream, &table->syntax, size, chunk, error))
                return false;
            *cursor = (wf_text_cursor){chunk->text, chunk->text + chunk->size, cursor->line};
        }
    }
    /* A file that is being cut or rewritten may well end in half a row. */
    if (fault.kind && wf_source_check_unchanged(table->stream.source, error))
        wf_explain_fault(table, &fault, error);
    return !fault.kind;
}
