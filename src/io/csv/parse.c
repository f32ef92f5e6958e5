/* Turns chunks of rows into columns of numbers. A plain number takes the fast path, at the end of
 * this file; any other cell or line goes to a function that is kept out of that loop. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/csv/table.h"

enum { NO_MARK = -1 };

/* A requested cell that isn't a plain number. It is read at the end of its row, since a later
 * cell may show that the row is one of totals. */
typedef struct deferred_cell {
    wf_cell cell;
    uint32_t index;
    uint64_t line;
} deferred_cell;

/* The state of one call of wf_parse_rows. The fast path keeps its own copies in registers. */
typedef struct parser {
    const wf_csv *table;
    wf_text_cursor cursor;
    wf_row_batch batch;
    /* Of the row in progress. */
    const char *row_start;
    deferred_cell *deferred;
    uint32_t deferred_count;
    wf_cell label; /* that marks a total; its text is NULL if there is none */
    bool has_extra_cells;
    bool is_unusual; /* it has deferred cells, a label or extra cells */
} parser;

bool wf_route_columns(wf_csv *table, const wf_csv_column *columns, uint32_t count,
                      wf_error *error) {
    if (table->routes.first) return true;
    const uint32_t width = wf_csv_column_count(table);
    for (uint32_t c = 0; c < count; c++)
        if (columns[c].index >= width)
            return wf_refuse(error, "there is no column %" PRIu32, columns[c].index + 1);
    int32_t *first = malloc((2 * (size_t)width + count) * sizeof *first);
    if (!first) return wf_refuse(error, "out of memory");
    table->routes = (wf_routes){count, first, first + width, first + width + count};
    for (uint32_t i = 0; i < width; i++) first[i] = -1;
    for (uint32_t c = count; c-- > 0;) {
        table->routes.next[c] = first[columns[c].index];
        first[columns[c].index] = (int32_t)c;
    }
    for (uint32_t i = 0; i < width; i++)
        table->routes.plain[i] = first[i] >= 0 && table->routes.next[first[i]] < 0 &&
                                         !(table->traits[i] & WF_UNIT_COLUMN)
                                     ? first[i]
                                     : -1;
    return true;
}

static bool fail(parser *parser, wf_parse_fault_kind kind, wf_cell cell, uint64_t line) {
    *parser->batch.fault = (wf_parse_fault){.kind = kind};
    wf_keep_example(&parser->batch.fault->cell, cell, line);
    return false;
}

static const wf_cell no_cell = {"", 0, false};

/* ---- Lines that could be rows ---------------------------------------------------------------- */

/* Adds to a hash the place of a line that is left out, below `rows` rows. */
static uint64_t hash_place(uint64_t hash, uint64_t rows) {
    const uint64_t mixed = (hash + rows + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return mixed ^ mixed >> 32;
}

/* What a line would be as a row, with quotes as ordinary characters or not. */
typedef struct line_as_row {
    bool is_whole;   /* it is as wide as the table's other rows */
    bool has_label;  /* of a total */
    bool has_number; /* in a column of numbers, between the given bounds */
    bool has_date;   /* in a column of dates */
    wf_cell first;
} line_as_row;

static line_as_row read_as_row(const wf_csv *table, const wf_syntax *syntax, const char *line,
                               const char *from, const char *to) {
    wf_text_cursor cursor = {line, wf_find_line_end(line), 0};
    line_as_row found = {.first = no_cell};
    size_t width = 0, filled = 0;
    for (wf_cell cell; wf_take_cell(syntax, &cursor, &cell);
         cursor.at += syntax->separator != WF_BLANKS) {
        wf_cell_value value;
        const wf_cell_kind kind = wf_read_cell(&table->notation, cell, &value);
        if (width == 0) found.first = cell;
        found.has_label |= wf_is_total_label(cell);
        found.has_number |= kind != WF_CELL_WORD && kind != WF_CELL_MISSING && cell.text >= from &&
                            cell.text < to && width < table->names.count &&
                            !(table->traits[width] & (WF_TEXT_COLUMN | WF_DATE_COLUMN));
        found.has_date |= width < table->names.count && (table->traits[width] & WF_DATE_COLUMN) &&
                          wf_is_date(wf_trim(cell));
        width++;
        if (wf_trim(cell).size) filled = width;
        cursor.at = wf_skip_blanks(syntax, cursor.at);
        if (wf_is_line_end(*cursor.at)) break;
    }
    found.is_whole = width >= table->least_width && filled <= table->names.count;
    return found;
}

/* Fails if a line that starts with # could be a row. No number or date starts with #, so there is
 * doubt only if the first column is text. */
static __attribute__((noinline)) bool check_comment(parser *parser, const char *line,
                                                    uint64_t rows) {
    const wf_csv *table = parser->table;
    if (table->traits[0] & WF_NUMBER_COLUMN) line = wf_skip_blanks(&table->syntax, line) + 1;
    const line_as_row row = read_as_row(table, &table->syntax, line, line, parser->cursor.end);
    if (!row.is_whole || !row.has_number) return true;
    wf_csv_skipped *skipped = parser->batch.skipped;
    skipped->commented_rows++;
    skipped->row_hash = hash_place(skipped->row_hash, rows);
    return table->options.comments == WF_SYMBOL_SPECIAL || row.has_label ||
           (table->traits[0] & (WF_NUMBER_COLUMN | WF_DATE_COLUMN)) ||
           fail(parser, WF_PARSE_COMMENTED_ROW, row.first, parser->cursor.line - 1);
}

/* Fails if a quoted cell with line breaks, which starts on `line`, could be whole rows between two
 * stray quotes. */
static __attribute__((noinline)) bool check_quoted_lines(parser *parser, wf_cell cell,
                                                         uint64_t line) {
    const wf_csv *table = parser->table;
    if (table->options.quotes == WF_SYMBOL_SPECIAL) return true;
    wf_syntax unquoted = table->syntax;
    unquoted.ignores_quotes = true;
    const char *end = cell.text + cell.size;
    for (const char *at = wf_find_last_line(parser->row_start, cell.text); at <= end;
         at = wf_pass_line_end(wf_find_line_end(at))) {
        const line_as_row row = read_as_row(table, &unquoted, at, cell.text, end);
        if (row.is_whole && row.has_number) return fail(parser, WF_PARSE_QUOTED_ROW, no_cell, line);
    }
    return true;
}

bool wf_has_split_character(const wf_syntax *syntax, const char *row, const char *end) {
    for (size_t length; row + 1 < end; row += length ? length : 1) {
        uint32_t code;
        length = wf_decode_utf8(row, (size_t)(end - row), &code);
        if (length == 0 && row[1] == syntax->separator) return true;
    }
    return false;
}

/* Counts a blank line, which follows `rows` rows. It is an inner one once another row comes. */
static void count_blank_line(wf_csv_skipped *skipped, uint64_t line, uint64_t rows) {
    if (skipped->blank_lines == 0) skipped->first_blank_line = line;
    if (rows != skipped->rows_above_last_blank) wf_close_blank_lines(skipped);
    skipped->rows_above_last_blank = rows;
    skipped->blank_lines++;
}

void wf_close_blank_lines(wf_csv_skipped *skipped) {
    for (; skipped->inner_blank_lines < skipped->blank_lines; skipped->inner_blank_lines++)
        skipped->blank_hash = hash_place(skipped->blank_hash, skipped->rows_above_last_blank);
}

typedef enum line_kind { ROW_LINE, IGNORED_LINE, FAULTY_LINE } line_kind;

/* Passes the next line if it is a comment or a blank one. */
static __attribute__((noinline)) line_kind pass_ignored_line(parser *parser, size_t rows) {
    const wf_csv *table = parser->table;
    const wf_text_cursor start = parser->cursor;
    if (!wf_skip_ignored_line(&table->syntax, &parser->cursor)) return ROW_LINE;
    if (*wf_skip_blanks(&table->syntax, start.at) == '#')
        return check_comment(parser, start.at, parser->batch.rows_before + rows) ? IGNORED_LINE
                                                                                 : FAULTY_LINE;
    if (table->blank_lines_are_rows) {
        parser->cursor = start;
        return ROW_LINE;
    }
    count_blank_line(parser->batch.skipped, start.line, parser->batch.rows_before + rows);
    return IGNORED_LINE;
}

/* ---- Cells and rows off the fast path -------------------------------------------------------- */

static inline void defer_if_requested(parser *parser, wf_cell cell, uint32_t index, uint64_t line) {
    if (parser->table->routes.first[index] < 0) return;
    parser->deferred[parser->deferred_count++] = (deferred_cell){cell, index, line};
    parser->is_unusual = true;
}

/* Takes a cell of any form, and notes whether it labels a total. False after a fault. */
static __attribute__((noinline)) bool take_any_cell(parser *parser, uint32_t index) {
    const wf_csv *table = parser->table;
    const uint64_t line = parser->cursor.line;
    wf_cell cell;
    if (!wf_take_cell(&table->syntax, &parser->cursor, &cell))
        return fail(parser, WF_PARSE_QUOTE, no_cell, line);
    if (parser->cursor.line != line && !check_quoted_lines(parser, cell, line)) return false;
    /* A table that is drawn with bars has an empty cell before its first. */
    const bool is_leading = index == (*parser->row_start == '|');
    if (table->options.totals != WF_TOTALS_COUNT && !parser->label.text &&
        (wf_is_total_label(cell) || (is_leading && wf_is_leading_label(cell)))) {
        parser->label = cell;
        parser->is_unusual = true;
    }
    if (index < table->names.count)
        defer_if_requested(parser, cell, index, line);
    else
        parser->has_extra_cells |= wf_trim(cell).size > 0;
    return true;
}

/* Stores a deferred cell's number in each of its requests, and counts it. False after a fault. */
static inline bool read_deferred_cell(parser *parser, const deferred_cell *each, wf_number *row) {
    const wf_csv *table = parser->table;
    const int32_t first = table->routes.first[each->index];
    wf_csv_column *columns = parser->batch.columns;
    if (columns[first].words && table->routes.next[first] < 0 &&
        wf_is_plain_word(&table->notation, each->cell)) {
        /* A column of text: only its first word needs more than counting. */
        row[first * parser->batch.stride] = (wf_number){.kind = WF_NUMBER_MISSING};
        columns[first].numbers--;
        columns[first].words++;
        return true;
    }
    wf_cell_value value;
    const wf_cell_kind kind = wf_read_cell(&table->notation, each->cell, &value);
    for (int32_t c = first; c >= 0; c = table->routes.next[c]) {
        row[c * parser->batch.stride] = value.number;
        wf_count_cell(&columns[c], each->cell, kind, &value, each->line);
        if (kind == WF_CELL_NUMBER || kind == WF_CELL_MISSING) continue;
        /* Skipping words must not drop a number that only lacks a flag. */
        if (table->options.skip_words ? kind == WF_CELL_WORD : !columns[c].required) continue;
        (void)fail(parser, WF_PARSE_WORD, each->cell, each->line);
        parser->batch.fault->column = each->index;
        parser->batch.fault->word_kind = kind;
        return false;
    }
    return true;
}

/* Records a row that is labelled as a total, and returns whether it is left out. With no number in
 * the requested columns it does no harm, and stays. */
static bool set_total_aside(parser *parser, wf_number *row) {
    const wf_csv *table = parser->table;
    const size_t stride = parser->batch.stride;
    for (const deferred_cell *each = parser->deferred;
         each < parser->deferred + parser->deferred_count; each++) {
        wf_cell_value value;
        (void)wf_read_cell(&table->notation, each->cell, &value);
        for (int32_t c = table->routes.first[each->index]; c >= 0; c = table->routes.next[c])
            row[c * stride] = value.number;
    }
    bool is_total = table->options.totals == WF_TOTALS_SKIP;
    for (uint32_t c = 0; c < table->routes.count; c++) {
        wf_csv_column *column = &parser->batch.columns[c];
        is_total |= row[c * stride].kind != WF_NUMBER_MISSING;
        if (!column->total.kind) column->total = row[c * stride];
    }
    wf_csv_skipped *skipped = parser->batch.skipped;
    if (!is_total) {
        wf_keep_example(&skipped->kept_total, parser->label, parser->cursor.line);
        return false;
    }
    const uint64_t rows = parser->batch.rows_before + (size_t)(row - parser->batch.cells);
    if (skipped->totals++ == 0) {
        const char *start = parser->row_start;
        skipped->rows_above_total = rows;
        skipped->total_has_date = read_as_row(table, &table->syntax, start, start, start).has_date;
    }
    skipped->row_hash = hash_place(skipped->row_hash, rows);
    wf_keep_label(skipped, parser->label, parser->cursor.line);
    return true;
}

/* Ends an unusual row of `width` cells, at `end`. A row of totals gives IGNORED_LINE. */
static __attribute__((noinline)) line_kind finish_row(parser *parser, uint32_t width,
                                                      const char *end, wf_number *row) {
    const wf_csv *table = parser->table;
    const uint64_t line = parser->cursor.line;
    /* With separators, the cells that a row lacks are its last. With blanks they could be any. */
    const bool lacks_cells = width < table->names.count && table->syntax.separator == WF_BLANKS &&
                             wf_skip_blanks(&table->syntax, parser->row_start) < end;
    for (uint32_t index = width; index < table->names.count; index++)
        defer_if_requested(parser, no_cell, index, line);

    wf_parse_fault_kind fault = parser->has_extra_cells ? WF_PARSE_MANY_CELLS
                                : lacks_cells           ? WF_PARSE_FEW_CELLS
                                                        : WF_PARSE_OK;
    if (table->may_split_characters && width != table->usual_width &&
        wf_has_split_character(&table->syntax, parser->row_start, end))
        fault = WF_PARSE_SPLIT_CHARACTER;
    line_kind kind = ROW_LINE;
    if (parser->label.text && (!fault || table->options.totals == WF_TOTALS_SKIP) &&
        set_total_aside(parser, row))
        kind = IGNORED_LINE;
    else if (fault && !fail(parser, fault, parser->label.text ? parser->label : no_cell, line))
        return FAULTY_LINE;
    for (uint32_t i = 0; kind == ROW_LINE && i < parser->deferred_count; i++)
        if (!read_deferred_cell(parser, &parser->deferred[i], row)) return FAULTY_LINE;
    parser->deferred_count = 0;
    parser->label.text = NULL;
    parser->has_extra_cells = parser->is_unusual = false;
    return kind;
}

/* ---- The fast path --------------------------------------------------------------------------- */

/* Gives the end of a cell that is a plain number, perhaps after blanks or in quotes, or NULL. */
static inline __attribute__((always_inline)) const char *
take_plain_cell(const wf_syntax *syntax, const char *at, int mark, wf_number *number) {
    bool is_quoted = false;
    if (__builtin_expect((unsigned char)*at <= '"', 0)) {
        at = wf_skip_blanks(syntax, at);
        is_quoted = *at == '"' && !syntax->ignores_quotes;
        at += is_quoted;
    }
    at = wf_take_plain(at, mark, number);
    if (!at || (is_quoted && *at++ != '"')) return NULL;
    return wf_has_role(syntax, *at, WF_IS_SEPARATOR | WF_IS_LINE_END) ? at : NULL;
}

/* Gives the end of a cell that has no quotes and is surely no label of a total, or NULL. */
static inline __attribute__((always_inline)) const char *
take_plain_text(parser *parser, const char *at, uint32_t index) {
    const wf_csv *table = parser->table;
    if ((unsigned char)*at <= '"' || index >= table->names.count) return NULL;
    const char *end = wf_find_cell_end(&table->syntax, at);
    if (wf_may_be_total_label(at, end)) return NULL;
    defer_if_requested(parser, (wf_cell){at, (size_t)(end - at), false}, index,
                       parser->cursor.line);
    return end;
}

/* Where text is only passed over, that would take registers from the numbers. */
static __attribute__((noinline)) const char *pass_plain_text(parser *parser, const char *at,
                                                             uint32_t index) {
    return take_plain_text(parser, at, index);
}

static int plain_mark(const wf_csv *table) {
    const int mark = table->notation.comma == WF_MARK_DECIMAL ? ',' : '.';
    return mark == table->syntax.separator ? NO_MARK : mark;
}

static inline void keep_text(const parser *parser, uint32_t index, size_t row, wf_text cell) {
    const int32_t run = parser->batch.text_of[index];
    if (run >= 0) parser->batch.texts[(size_t)run * parser->batch.stride + row] = cell;
}

/* The loop over rows and cells. It is compiled several times, so that the usual table pays nothing
 * for `has_texts`, or for `is_special`: blanks as separators, or numbers that mean missing. */
static inline __attribute__((always_inline)) size_t parse_rows(parser *parser, bool is_special,
                                                               bool has_texts) {
    const wf_csv *table = parser->table;
    const wf_syntax *syntax = &table->syntax;
    const int32_t *plain = table->routes.plain;
    const size_t width = table->names.count, stride = parser->batch.stride;
    const int mark = plain_mark(table);
    const char *at = parser->cursor.at, *end = parser->cursor.end;
    wf_number *const cells = parser->batch.cells, *const last = cells + parser->batch.most;
    wf_number *row = cells;
    while (at < end && row < last) {
        if (syntax->roles[(unsigned char)*at] || *at == '#') {
            parser->cursor.at = at;
            const line_kind kind = pass_ignored_line(parser, (size_t)(row - cells));
            if (kind == FAULTY_LINE) return 0;
            at = parser->cursor.at;
            if (kind == IGNORED_LINE) continue;
        }
        parser->row_start = at;
        const size_t number = (size_t)(row - cells);
        if (has_texts) parser->batch.lines[number] = (uint32_t)parser->cursor.line;
        uint32_t index = 0;
        for (;; at++) {
            const int32_t c = index < width ? plain[index] : -1;
            const char *stop = c >= 0 ? take_plain_cell(syntax, at, mark, &row[c * stride]) : NULL;
            if (is_special && stop && table->notation.missing_number_count &&
                wf_is_missing_number(&table->notation, &row[c * stride]))
                stop = NULL;
            if (!stop)
                stop = has_texts ? take_plain_text(parser, at, index)
                                 : pass_plain_text(parser, at, index);
            if (!stop) {
                parser->cursor.at = at;
                if (!take_any_cell(parser, index)) return 0;
                stop = parser->cursor.at;
            }
            if (has_texts && index < width)
                keep_text(parser, index, number, (wf_text){at, (size_t)(stop - at)});
            at = stop;
            index++;
            if (is_special && syntax->separator == WF_BLANKS) {
                at = wf_skip_blanks(syntax, at);
                if (wf_is_line_end(*at)) break;
                at--;
            } else if (wf_is_line_end(*at)) {
                break;
            }
        }
        if (__builtin_expect(index != width || parser->is_unusual, 0)) {
            for (uint32_t lacking = index; has_texts && lacking < width; lacking++)
                keep_text(parser, lacking, number, (wf_text){at, 0});
            const line_kind kind = finish_row(parser, index, at, row);
            if (kind == FAULTY_LINE) return 0;
            row += kind == ROW_LINE;
        } else {
            row++;
        }
        at = wf_pass_line_end(at);
        parser->cursor.line++;
    }
    parser->cursor.at = at;
    return (size_t)(row - cells);
}

static __attribute__((noinline)) size_t parse_rows_with_texts(parser *parser, bool is_special) {
    return is_special ? parse_rows(parser, true, true) : parse_rows(parser, false, true);
}

size_t wf_parse_rows(const wf_csv *table, wf_text_cursor *cursor, const wf_row_batch *batch) {
    parser parser = {.table = table, .cursor = *cursor, .batch = *batch};
    parser.deferred = malloc(((size_t)table->routes.count + 1) * sizeof *parser.deferred);
    if (!parser.deferred) return fail(&parser, WF_PARSE_MEMORY, no_cell, cursor->line);
    const bool is_special =
        table->syntax.separator == WF_BLANKS || table->notation.missing_number_count;
    const size_t rows = batch->texts ? parse_rows_with_texts(&parser, is_special)
                        : is_special ? parse_rows(&parser, true, false)
                                     : parse_rows(&parser, false, false);
    free(parser.deferred);
    /* wf_count_cell has taken back those that aren't. */
    for (uint32_t c = 0; c < table->routes.count; c++) batch->columns[c].numbers += rows;
    *cursor = parser.cursor;
    return rows;
}
