#include "io/csv/layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "io/csv/header.h"
#include "io/csv/totals.h"

enum { NONE = -1, TITLE_SPACES = 2, PREAMBLE_ROWS = 64 };

typedef struct search {
    wf_sample *sample;
    int16_t lead[WF_CSV_MAX_COLUMNS]; /* of a column's numbers over its words */
    int anchor;                       /* the first row that is plainly data */
} search;

static bool is_aligned(const wf_sample *sample) {
    return sample->syntax.separator == WF_BLANKS;
}

/* ---- Finding the header ---------------------------------------------------------------------- */

static void weigh_columns(search *search) {
    wf_sample *sample = search->sample;
    for (uint32_t r = sample->first_numeric; r < sample->row_count; r++) {
        const uint32_t width = wf_sample_cells(sample, sample->rows[r].start);
        for (uint32_t i = 0; i < width && i < sample->width; i++) {
            const wf_cell_kind kind = wf_sample_cell_kind(sample, i);
            search->lead[i] += kind == WF_CELL_NUMBER;
            search->lead[i] -= kind == WF_CELL_WORD && r > sample->first_numeric;
        }
    }
}

static bool has_word_above_numbers(search *search, int row) {
    const uint32_t width = wf_sample_cells(search->sample, search->sample->rows[row].start);
    for (uint32_t i = 0; i < width; i++)
        if (search->lead[i] > 0 && wf_sample_cell_kind(search->sample, i) == WF_CELL_WORD)
            return true;
    return false;
}

static void find_anchor(search *search) {
    wf_sample *sample = search->sample;
    search->anchor = (int)sample->first_numeric;
    for (int r = search->anchor; r < (int)sample->row_count; r++) {
        const wf_sample_row *row = &sample->rows[r];
        const bool is_full = row->width >= sample->filled && row->filled <= sample->width;
        if (!row->numbers || (row->words && (!is_full || has_word_above_numbers(search, r))))
            continue;
        search->anchor = r;
        break;
    }
    const uint32_t width = wf_sample_cells(sample, sample->rows[search->anchor].start);
    for (uint32_t i = 0; i < width; i++)
        if (wf_sample_cell_kind(sample, i) == WF_CELL_NUMBER) search->lead[i] = 1;
}

static bool first_cell_is(wf_sample *sample, int row, char digit) {
    return row < (int)sample->row_count && wf_sample_cells(sample, sample->rows[row].start) &&
           sample->cells[0].size == 1 && sample->cells[0].text[0] == digit;
}

/* Unquoted among commas, the extra cell of "north,1,5" is as likely half of a number. */
static bool lacks_row_name(search *search, int header) {
    wf_sample *sample = search->sample;
    const wf_sample_row *row = &sample->rows[header];
    if (row->width + 1 != sample->filled || !row->words || header + 1 != search->anchor ||
        row[1].follows_gap)
        return false;
    const bool is_quoted = *wf_skip_blanks(&sample->syntax, row->start.at) == '"';
    if (!is_quoted && (row->width == 1 || sample->syntax.separator == ',')) return false;
    (void)wf_sample_cells(sample, row[1].start);
    if (sample->cells[0].is_quoted || wf_sample_cell_kind(sample, 0) == WF_CELL_WORD) return true;
    return (first_cell_is(sample, header + 1, '1') && first_cell_is(sample, header + 2, '2')) ||
           (first_cell_is(sample, header + 1, '0') && first_cell_is(sample, header + 2, '1'));
}

static bool is_prose(const wf_sample *sample, const wf_sample_row *row,
                     const wf_sample_row *beside) {
    if (sample->filled > 1) return row->is_spaced && !beside->is_spaced;
    int spaces = 0;
    for (const char *at = row->start.at; !wf_is_line_end(*at); at++)
        spaces += at[0] != ' ' && at[1] == ' ';
    return spaces >= TITLE_SPACES;
}

/* One that is too narrow still counts, so that its rows are refused and not misread. */
static bool could_be_header(search *search, int index) {
    const wf_sample *sample = search->sample;
    const wf_sample_row *row = &sample->rows[index];
    if (lacks_row_name(search, index)) return true;
    if (!has_word_above_numbers(search, index)) return false;
    if (row->filled == sample->filled) return true;
    return !is_aligned(sample) && row->words + row->numbers > 1 &&
           !is_prose(sample, row, &sample->rows[search->anchor]);
}

/* Of several candidates in a block, the first is the header: the words of the others are then
 * reported, where calling the first a title would hide a damaged row. */
static int find_header(search *search) {
    const wf_sample *sample = search->sample;
    int header = NONE;
    bool gap = false;
    for (int r = search->anchor - 1; r >= 0; r--) {
        const wf_sample_row *row = &sample->rows[r];
        gap |= row[1].follows_gap;
        if (!could_be_header(search, r)) continue;
        if (header != NONE) {
            const wf_sample_row *below = &sample->rows[header];
            const bool is_alike = row->filled == below->filled || row->filled == sample->filled;
            const bool is_apart = gap || is_prose(sample, row, below);
            if (!is_alike || (is_apart && !below->numbers)) continue;
        }
        header = r;
        gap = false;
    }
    return header;
}

/* With no header, only rows that can't be data are titles. */
static int find_first_data(search *search) {
    const wf_sample *sample = search->sample;
    for (int r = 0; r < search->anchor; r++) {
        const wf_sample_row *row = &sample->rows[r];
        if (!row->words || row->numbers > row->words) return r;
        if ((row->numbers || row->width == sample->width) && !has_word_above_numbers(search, r))
            return r;
    }
    return search->anchor;
}

/* With no numbers to go by, the first full row is the header, unless it is a lone word. */
static int find_header_among_words(const wf_sample *sample) {
    if (sample->row_count == 1 && sample->width == 1) return NONE;
    for (int r = 0; r < (int)sample->row_count; r++) {
        const wf_sample_row *row = &sample->rows[r];
        if (!row->words) break;
        if (row->filled >= sample->filled) return r;
    }
    return NONE;
}

/* ---- Preambles and units --------------------------------------------------------------------- */

/* Whether row `r` is a label and its values, and no row of the table that `header` starts. */
static bool is_preamble_row(wf_sample *sample, int r, int header, const uint8_t *traits,
                            bool is_apart) {
    const uint32_t columns = sample->rows[header].filled;
    const uint32_t width = wf_sample_cells(sample, sample->rows[r].start);
    if (wf_sample_cell_kind(sample, 0) != WF_CELL_WORD || wf_is_date(sample->cells[0]))
        return false;
    if (is_apart && (sample->rows[r].filled < columns || (traits[0] & WF_DATE_COLUMN))) return true;
    for (uint32_t i = 0; i < width && i < columns; i++)
        if ((traits[i] & WF_NUMBER_COLUMN) && wf_sample_cell_kind(sample, i) == WF_CELL_NUMBER)
            return false;
    return true;
}

static bool has_total_label(wf_sample *sample, int row) {
    return wf_sample_cells(sample, sample->rows[row].start) && wf_is_total_label(sample->cells[0]);
}

/* Whether the rows above have a header of their own, with nothing but rows of numbers below it. */
static bool has_table_above(wf_sample *sample, int header) {
    int rows = 0;
    for (int r = header - 1; r >= 0; r--) {
        const wf_sample_row *row = &sample->rows[r];
        if (row[1].follows_gap) rows = 0;
        if (row->numbers) {
            rows += rows >= 0 && !has_total_label(sample, r);
            continue;
        }
        const bool starts_block = r == 0 || row->follows_gap || row[-1].words < 2;
        if (rows > 1 && row->words > 1 && starts_block) return true;
        rows = rows ? -1 : 0;
    }
    return false;
}

static bool follows_preamble(wf_sample *sample, int header) {
    const wf_sample_row *row = &sample->rows[header];
    if (row->numbers || row->words < 2 || row->filled > WF_CSV_MAX_COLUMNS || !row[1].numbers)
        return false;
    const uint32_t end = (uint32_t)wf_smaller(sample->row_count, header + PREAMBLE_ROWS);
    uint8_t *traits = wf_sample_traits(sample, header + 1, end, row->filled);
    if (!traits) return false;
    bool names_numbers = false, is_apart = false, fits = true;
    (void)wf_sample_cells(sample, row->start);
    for (uint32_t i = 0; i < row->filled; i++)
        names_numbers |=
            (traits[i] & WF_NUMBER_COLUMN) && wf_sample_cell_kind(sample, i) == WF_CELL_WORD;
    for (int r = header - 1; r >= 0 && fits && names_numbers; r--) {
        is_apart |= sample->rows[r + 1].follows_gap;
        /* A full row of words above is the true header, unless it is just a label and its value. */
        fits = sample->rows[r].numbers ? is_preamble_row(sample, r, header, traits, is_apart)
                                       : row->filled == 2 || sample->rows[r].words < row->filled;
    }
    free(traits);
    return names_numbers && fits && !has_table_above(sample, header);
}

/* A bank puts the account and its balance above the header. Gives the last such line, or 0. */
static uint64_t drop_preamble(wf_sample *sample) {
    const int last = (int)wf_smaller(sample->row_count, PREAMBLE_ROWS) - 2;
    for (int r = last; r > (int)sample->first_numeric; r--) {
        if (!follows_preamble(sample, r)) continue;
        const uint64_t line = sample->rows[r - 1].start.line;
        wf_sample_drop_rows(sample, (uint32_t)r);
        return line;
    }
    return 0;
}

/* It has a unit above some column of numbers, and above the others nothing or a dash. A 1 is the
 * unit of a ratio, unless the row could be data: it has a label, or its units could be codes. */
static bool is_row_of_units(search *search, int row) {
    wf_sample *sample = search->sample;
    if (row + 1 >= (int)sample->row_count) return false;
    const uint32_t width = wf_sample_cells(sample, sample->rows[row].start);
    const bool is_shifted = is_aligned(sample) && width != sample->width;
    size_t longest = 0;
    bool has_one = false, has_label = false;
    for (uint32_t i = 0; i < width; i++) {
        const wf_cell cell = sample->cells[i];
        const wf_cell_kind kind = wf_sample_cell_kind(sample, i);
        if (kind == WF_CELL_MISSING || (cell.size == 1 && cell.text[0] == '-')) continue;
        if (wf_is_date(cell)) return false;
        if (kind == WF_CELL_WORD && search->lead[i] <= 0 && !is_shifted)
            has_label |= cell.size != 3 || memcmp(cell.text, "UTC", 3) != 0;
        else if (cell.size == 1 && cell.text[0] == '1')
            has_one = true;
        else if (wf_names_unit(cell))
            longest = wf_larger(longest, cell.size);
        else
            return false;
    }
    return has_one ? longest > 3 && !has_label : longest > 0;
}

/* ---- The layout ------------------------------------------------------------------------------ */

/* NumPy writes its header as a comment: the line just above the data, with a word a column. */
static bool find_names_in_comment(wf_sample *sample, wf_layout *layout) {
    const wf_text_cursor first = sample->rows[layout->first_row].start;
    const char *top = sample->text.at, *end = first.at;
    if (end <= top) return false;
    end -= 1 + (end - top > 1 && end[-1] == '\n' && end[-2] == '\r');
    const char *line = wf_find_last_line(top, end);
    if (!wf_is_comment(&sample->syntax, line)) return false;
    const wf_text_cursor names = {line + strspn(line, " \t") + 1, end, first.line - 1};
    if (wf_sample_cells(sample, names) != sample->filled) return false;
    for (uint32_t i = 0; i < sample->filled; i++)
        if (wf_sample_cell_kind(sample, i) != WF_CELL_WORD && (sample->cells[i].size || i))
            return false;
    const wf_cell lone = sample->cells[0];
    if (sample->filled == 1 && (memchr(lone.text, ' ', lone.size) || lone.text[0] == '#'))
        return false;
    layout->names = names;
    layout->has_header = sample->filled > 1;
    return true;
}

static wf_text_cursor end_of_row(const wf_sample *sample, uint32_t row) {
    wf_text_cursor cursor = sample->rows[row].start;
    (void)wf_take_row(&sample->syntax, &cursor, NULL, 0);
    return cursor;
}

/* Blank lines and comments below the titles are the parser's to judge, but ruled lines are not. */
static wf_text_cursor start_of_data(const wf_sample *sample, uint32_t first_row) {
    wf_text_cursor start = first_row ? end_of_row(sample, first_row - 1) : sample->text;
    const char *end = first_row < sample->row_count ? sample->rows[first_row].start.at : start.at;
    for (wf_text_cursor next = start; next.at < end;) {
        const bool is_ruled = wf_is_ruled_line(next.at);
        next.at = wf_pass_line_end(wf_find_line_end(next.at));
        next.line++;
        if (is_ruled) start = next;
    }
    return start;
}

static void put_header_at(wf_sample *sample, int header, bool has_units, wf_layout *layout) {
    const wf_sample_row *row = &sample->rows[header];
    layout->names = row->start;
    layout->has_header = true;
    layout->first_row = (uint32_t)header + 1 + has_units;
    if (has_units) layout->units_line = row[1].start.line;

    /* Columns with neither a name nor a value come from trailing separators. */
    layout->columns = (uint32_t)wf_larger(row->filled, 1);
    for (const wf_sample_row *below = row + 1; below < sample->rows + sample->row_count; below++)
        layout->columns =
            (uint32_t)wf_larger(layout->columns, wf_smaller(below->filled, row->width));
    layout->columns += layout->has_row_names;
}

/* Numbers with another separator between them look like one word, and so like a title. */
static bool check_titles(const wf_sample *sample, uint32_t count, wf_error *error) {
    for (const wf_sample_row *row = sample->rows; row < sample->rows + count; row++) {
        const char *start = row->start.at + strspn(row->start.at, " \t");
        const char *gap = start + strspn(start, "0123456789+-.eE");
        const char *next = gap + strspn(gap, " \t,;|");
        if (gap > start && !wf_is_line_end(*next) &&
            wf_is_line_end(next[strspn(next, "0123456789+-.eE \t,;|")]))
            return wf_refuse(error,
                             "line %" PRIu64 ": these numbers aren't separated as those below are; "
                             "use --separator, or --skip-lines if they are a title",
                             row->start.line);
    }
    return true;
}

/* The first row with a number that would be passed as a title, or NONE. */
static int find_title_with_number(const wf_sample *sample, const wf_layout *layout) {
    return sample->first_numeric < layout->first_row ? (int)sample->first_numeric : NONE;
}

/* With no row of names above the numbers, sets *header only if the rule asks for one. */
static bool settle_first_row(wf_sample *sample, wf_header_rule rule, wf_layout *layout, int *header,
                             wf_error *error) {
    const int first = (int)layout->first_row, title = find_title_with_number(sample, layout);
    /* A spreadsheet pads a title to the table's width, so that it passes for a row. */
    const int numeric = (int)wf_larger(layout->first_row, sample->first_numeric);
    const bool is_doubtful = wf_may_be_labels(sample, numeric);
    const bool is_named =
        !(is_doubtful && rule == WF_HEADER_PRESENT) && find_names_in_comment(sample, layout);
    if (!is_named && rule == WF_HEADER_PRESENT)
        *header = title != NONE ? title : is_doubtful ? numeric : first;
    if (is_named || rule == WF_HEADER_PRESENT) return true;
    if (title != NONE)
        return wf_refuse(error,
                         "line %" PRIu64 ": this row has a number, but doesn't fit the rows below; "
                         "if it is a title use --skip-lines %" PRIu64 ", or else say what it is "
                         "with --header or --no-header",
                         sample->rows[title].start.line, sample->rows[first].start.line - 1);
    return !is_doubtful ||
           wf_refuse(error,
                     "line %" PRIu64 ": these numbers could be the names of the columns; "
                     "say which with --header or --no-header",
                     sample->rows[numeric].start.line);
}

bool wf_find_layout(wf_sample *sample, wf_header_rule rule, wf_layout *layout, wf_error *error) {
    *layout = (wf_layout){.preamble_end = rule == WF_HEADER_ABSENT ? 0 : drop_preamble(sample)};
    layout->columns = sample->width - (sample->filled < sample->width);
    int header = NONE, anchor = 0;
    bool has_units = false;
    if (rule != WF_HEADER_ABSENT && sample->first_numeric < sample->row_count) {
        search search = {.sample = sample};
        weigh_columns(&search);
        find_anchor(&search);
        anchor = search.anchor;
        header = find_header(&search);
        if (header == NONE) layout->first_row = (uint32_t)find_first_data(&search);
        layout->has_row_names = header != NONE && lacks_row_name(&search, header);
        has_units = header != NONE && is_row_of_units(&search, header + 1);
    } else if (rule != WF_HEADER_ABSENT) {
        header = find_header_among_words(sample);
    }

    if (!check_titles(sample, header == NONE ? layout->first_row : (uint32_t)header, error))
        return false;
    if (header == NONE && rule != WF_HEADER_ABSENT && sample->row_count &&
        !settle_first_row(sample, rule, layout, &header, error))
        return false;
    if (header > 0 && (uint32_t)header > sample->first_numeric)
        layout->preamble_end = sample->rows[header - 1].start.line;
    if (header != NONE) put_header_at(sample, header, has_units, layout);
    if (layout->columns > WF_CSV_MAX_COLUMNS)
        return wf_refuse(error, "the table has %" PRIu32 " columns, and the limit is %d",
                         layout->columns, WF_CSV_MAX_COLUMNS);
    layout->data =
        rule == WF_HEADER_ABSENT ? sample->text : start_of_data(sample, layout->first_row);
    layout->traits =
        wf_sample_traits(sample, layout->first_row, sample->row_count, layout->columns);
    if (!layout->traits) return wf_refuse(error, "out of memory");
    return header == NONE || rule == WF_HEADER_PRESENT ||
           wf_check_header(sample, header, anchor, layout, error);
}
