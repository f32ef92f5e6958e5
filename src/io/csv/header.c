#include "io/csv/header.h"

#include <inttypes.h>
#include <stdio.h>

#include "io/csv/encoding.h"

enum { FIRST_YEAR = 1800, LAST_YEAR = 2200 };

static bool starts_empty(wf_sample *sample, int row) {
    return wf_sample_cells(sample, sample->rows[row].start) && !sample->cells[0].size;
}

static bool is_period(uint64_t number, uint64_t scale) {
    const uint64_t year = number / scale, month = scale == 1 ? 1 : number * 100 / scale % 100;
    return year > FIRST_YEAR && year < LAST_YEAR && month >= 1 && month <= 12;
}

/* What the numbers of a row could be, besides data. */
typedef struct run {
    uint64_t count, first;
    bool is_periods;               /* years, or months or days as in 202401, in either order */
    bool is_counting, is_stepping; /* up by one; up or down by one */
    bool has_fractions;
} run;

static run run_of(wf_sample *sample, int row) {
    const uint32_t width = wf_sample_cells(sample, sample->rows[row].start);
    run found = {.is_periods = true, .is_counting = true, .is_stepping = true};
    uint64_t previous = 0, rises = 0;
    for (uint32_t i = 0; i < width; i++) {
        if (wf_sample_cell_kind(sample, i) != WF_CELL_NUMBER) continue;
        wf_cell_value value;
        (void)wf_read_cell(&sample->notation, sample->cells[i], &value);
        const uint64_t number = value.number.low;
        /* Tables in papers number their columns (1), (2). */
        const bool is_whole = value.number.kind == WF_NUMBER_INTEGER && !value.number.high &&
                              !value.unit.kind &&
                              (!value.number.negative || sample->cells[i].text[0] == '(');
        if (found.count == 0) found.first = number;
        found.has_fractions |= value.number.kind != WF_NUMBER_INTEGER;
        found.is_counting &= is_whole && number == found.first + found.count;
        found.is_periods &=
            is_whole && number != previous &&
            (is_period(number, 1) || is_period(number, 100) || is_period(number, 10000));
        found.is_stepping &= !found.count || number == previous + 1 || number + 1 == previous;
        rises += found.count++ && number > previous;
        previous = number;
    }
    found.is_periods &= found.count && (rises == 0 || rises + 1 == found.count);
    found.is_counting &= found.count > 0;
    return found;
}

/* Whether most rows below are runs of periods too, and as regular. */
static bool has_periods_below(wf_sample *sample, int row, run own) {
    int alike = 0;
    for (int r = row + 1; r < (int)sample->row_count; r++) {
        const run below = run_of(sample, r);
        alike += below.is_periods && (below.count > 1) == (own.count > 1) &&
                 below.is_stepping >= own.is_stepping;
    }
    return 2 * alike > (int)sample->row_count - row - 1;
}

/* A lone number needs a sign: a name beside a year, pandas' empty cell above its index, or pandas'
 * 0 above numbers that all have fractions. */
static bool may_be_lone_label(wf_sample *sample, int row, run own) {
    const wf_sample_row *line = &sample->rows[row];
    if (own.is_periods && own.first < LAST_YEAR && line->words)
        return !has_periods_below(sample, row, own);
    if (!own.is_counting || own.first != 0) return false;
    if (line->width > 1) return starts_empty(sample, row) && !starts_empty(sample, row + 1);
    for (int r = row + 1; r < (int)sample->row_count; r++) {
        const run below = run_of(sample, r);
        if (below.count && !below.has_fractions) return false;
    }
    return true;
}

bool wf_may_be_labels(wf_sample *sample, int row) {
    if (row + 1 >= (int)sample->row_count) return false;
    const run own = run_of(sample, row);
    if (own.count == 1) return may_be_lone_label(sample, row, own);
    /* pandas counts from 0, and never separates with blanks. */
    if (own.is_counting && own.first == 0) return sample->syntax.separator != WF_BLANKS;
    if (own.is_counting && own.first == 1) {
        const bool is_run =
            own.count > 2 || (starts_empty(sample, row) && !starts_empty(sample, row + 1));
        return is_run && (starts_empty(sample, row) || !run_of(sample, row + 1).is_counting);
    }
    return own.is_periods && !has_periods_below(sample, row, own);
}

static bool ends_in_word(const wf_sample *sample, wf_cell cell) {
    wf_cell_value value;
    return wf_read_cell(&sample->notation, cell, &value) != WF_CELL_WORD &&
           value.unit.kind == WF_UNIT_WORD;
}

/* Such as <5 ppm, $5k, 12*, 1..5 and #DIV/0!, but not 0-10 or 2024-01, which are names. */
static bool is_nearly_number(const wf_sample *sample, wf_cell cell) {
    if (cell.size && wf_starts_with_error_value(&sample->syntax, cell.text)) return true;
    static const char symbols[] =
        "<>=~*?'`()+-% \xe2\x89\xa4\xa5\x88\xc2\xb1\xbc\xbd\xbe"; /* ≤≥≈±¼½¾ */
    const char *at = cell.text, *end = at + cell.size;
    for (size_t length = 1; at < end && length; at += length) {
        length = wf_take_currency(at, end, &(wf_unit){0});
        if (!length) length = *at && strchr(symbols, *at);
    }
    const char *stop = wf_find_numeral_end(at, end);
    if (stop == at || at > cell.text) return stop > at;
    while (stop < end && *stop && strchr(symbols, *stop)) stop++;
    return stop == end && !wf_is_date(cell);
}

/* The cell that makes a header doubtful, or one with no text. */
static wf_cell find_cell_like_data(wf_sample *sample, int header, const wf_layout *layout) {
    const uint32_t width = wf_sample_cells(sample, sample->rows[header].start);
    wf_cell lone = {0};
    uint32_t names = 0, counted_things = 0;
    for (uint32_t i = 0; i < width; i++) {
        const uint32_t column = i + layout->has_row_names;
        const unsigned below = column < layout->columns ? layout->traits[column] : 0;
        const wf_cell cell = sample->cells[i];
        const wf_cell_kind kind = wf_sample_cell_kind(sample, i);
        if (kind == WF_CELL_MISSING) continue;
        if (kind == WF_CELL_NUMBER && !(below & WF_TEXT_COLUMN)) return cell;
        if ((below & WF_DATE_COLUMN) && wf_is_date(cell)) return cell;
        if ((below & WF_UNIT_COLUMN) && ends_in_word(sample, cell)) return cell;
        if (!(below & WF_NUMBER_COLUMN)) continue;
        const bool is_counted_thing = ends_in_word(sample, cell);
        counted_things += is_counted_thing;
        if (is_counted_thing || is_nearly_number(sample, cell))
            lone = cell;
        else
            names++;
    }
    /* One "5 apples" could be data. Several, as in "2019 sales" and "2020 sales", are names. */
    return names || counted_things > 1 ? (wf_cell){0} : lone;
}

bool wf_check_header(wf_sample *sample, int header, int anchor, const wf_layout *layout,
                     wf_error *error) {
    const wf_cell cell = find_cell_like_data(sample, header, layout);
    const uint64_t line = sample->rows[header].start.line;
    if (cell.text) {
        char text[WF_CSV_WORD_BYTES], titles[80] = "";
        wf_copy_as_utf8(text, sizeof text, cell.text, cell.size);
        if (anchor > header + 1)
            (void)snprintf(titles, sizeof titles, ", or pass titles with --skip-lines %" PRIu64,
                           sample->rows[anchor].start.line - 1);
        return wf_refuse(error,
                         "line %" PRIu64 ": this row could be the names of the columns, but \"%s\" "
                         "could be data; say which with --header or --no-header%s",
                         line, text, titles);
    }
    /* A header of two rows has no label at the start of its second. */
    const int next = (int)layout->first_row;
    if (next + 1 >= (int)sample->row_count || sample->rows[next].numbers < 2 ||
        !starts_empty(sample, next) || starts_empty(sample, next + 1) ||
        !wf_may_be_labels(sample, next))
        return true;
    const uint64_t second = sample->rows[next].start.line;
    return wf_refuse(error,
                     "line %" PRIu64 ": these numbers could be a second row of names; if so, use "
                     "--skip-lines %" PRIu64 " --header, and if they are data, --header alone",
                     second, second - 1);
}
