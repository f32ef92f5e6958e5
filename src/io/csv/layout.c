/* Tells a table's titles, header and data apart, going by the sample. A row that could be either
 * names or data is refused, since a wrong guess would lose or invent a number. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/integers.h"
#include "io/csv/table.h"

enum { NONE = -1, TITLE_SPACES = 2, PREAMBLE_ROWS = 64 };

typedef struct search {
    wf_sample *sample;
    int16_t surplus[WF_CSV_MAX_COLUMNS]; /* of a column's numbers over its words */
    int anchor;                          /* the first row that is plainly data */
} search;

/* Whether blanks separate the columns. */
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
            search->surplus[i] += kind == WF_CELL_NUMBER;
            search->surplus[i] -= kind == WF_CELL_WORD && r > sample->first_numeric;
        }
    }
}

static bool has_word_above_numbers(search *search, int row) {
    const uint32_t width = wf_sample_cells(search->sample, search->sample->rows[row].start);
    for (uint32_t i = 0; i < width; i++)
        if (search->surplus[i] > 0 && wf_sample_cell_kind(search->sample, i) == WF_CELL_WORD)
            return true;
    return false;
}

/* Sets search->anchor: the first row of numbers that has no word where other rows have numbers. */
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
        if (wf_sample_cell_kind(sample, i) == WF_CELL_NUMBER) search->surplus[i] = 1;
}

static bool first_cell_is(wf_sample *sample, int row, char digit) {
    return row < (int)sample->row_count && wf_sample_cells(sample, sample->rows[row].start) &&
           sample->cells[0].size == 1 && sample->cells[0].text[0] == digit;
}

/* Whether this is a header as R writes it, with no cell above the rows' names. Between commas it
 * must be quoted, since the extra cell of "north,1,5" is as likely half of a number. */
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

/* Whether a row reads like a sentence, and not like the row `beside` it. */
static bool is_prose(const wf_sample *sample, const wf_sample_row *row,
                     const wf_sample_row *beside) {
    if (sample->filled > 1) return row->is_spaced && !beside->is_spaced;
    int spaces = 0;
    for (const char *at = row->start.at; !wf_is_line_end(*at); at++)
        spaces += at[0] != ' ' && at[1] == ' ';
    return spaces >= TITLE_SPACES;
}

/* Whether a row could name the columns. One that is too narrow still counts, so that the rows below
 * it are refused and not misread. */
static bool could_be_header(search *search, int index) {
    const wf_sample *sample = search->sample;
    const wf_sample_row *row = &sample->rows[index];
    if (lacks_row_name(search, index)) return true;
    if (!has_word_above_numbers(search, index)) return false;
    if (row->filled == sample->filled) return true;
    return !is_aligned(sample) && row->words + row->numbers > 1 &&
           !is_prose(sample, row, &sample->rows[search->anchor]);
}

/* Finds the header above the anchor, or NONE. Of several candidates in a block it takes the first:
 * the words of the others are then reported, where calling the first a title would hide a damaged
 * row. */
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

/* Finds the first row of a table with no header. Only rows that can't be data are titles. */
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

/* Whether this row is a header with only labelled values above it, as in a bank's export. */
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

/* Drops the lines that a bank puts above the header, such as the account and its balance. Returns
 * the last one's number, or 0. */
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

/* Whether a row has a unit above some column of numbers, and above the others nothing or a dash. A
 * 1 is the unit of a ratio, unless the row could be data: it has a label, or its units could be
 * codes. */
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
        if (kind == WF_CELL_WORD && search->surplus[i] <= 0 && !is_shifted)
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

/* ---- Rows that could be either names or data ------------------------------------------------- */

enum { FIRST_YEAR = 1800, LAST_YEAR = 2200 };

static bool starts_empty(wf_sample *sample, int row) {
    return wf_sample_cells(sample, sample->rows[row].start) && !sample->cells[0].size;
}

static bool is_period(uint64_t number, uint64_t scale) {
    const uint64_t year = number / scale, month = scale == 1 ? 1 : number * 100 / scale % 100;
    return year > FIRST_YEAR && year < LAST_YEAR && month >= 1 && month <= 12;
}

/* What the numbers of a row could be, besides data. */
typedef struct sequence {
    uint64_t count, first;
    bool is_periods;               /* years, or months or days as in 202401, in either order */
    bool is_counting, is_stepping; /* up by one; up or down by one */
    bool has_fractions;
} sequence;

static sequence sequence_of(wf_sample *sample, int row) {
    const uint32_t width = wf_sample_cells(sample, sample->rows[row].start);
    sequence found = {.is_periods = true, .is_counting = true, .is_stepping = true};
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
static bool has_periods_below(wf_sample *sample, int row, sequence own) {
    int alike = 0;
    for (int r = row + 1; r < (int)sample->row_count; r++) {
        const sequence below = sequence_of(sample, r);
        alike += below.is_periods && (below.count > 1) == (own.count > 1) &&
                 below.is_stepping >= own.is_stepping;
    }
    return 2 * alike > (int)sample->row_count - row - 1;
}

/* Whether a row's only number could be a name. That needs evidence: a name beside a year, pandas'
 * empty cell above its index, or pandas' 0 above numbers that all have fractions. */
static bool may_be_lone_label(wf_sample *sample, int row, sequence own) {
    const wf_sample_row *line = &sample->rows[row];
    if (own.is_periods && own.first < LAST_YEAR && line->words)
        return !has_periods_below(sample, row, own);
    if (!own.is_counting || own.first != 0) return false;
    if (line->width > 1) return starts_empty(sample, row) && !starts_empty(sample, row + 1);
    for (int r = row + 1; r < (int)sample->row_count; r++) {
        const sequence below = sequence_of(sample, r);
        if (below.count && !below.has_fractions) return false;
    }
    return true;
}

/* Whether a row of numbers is a run of periods or of indices, as the rows below are not. */
static bool may_be_labels(wf_sample *sample, int row) {
    if (row + 1 >= (int)sample->row_count) return false;
    const sequence own = sequence_of(sample, row);
    if (own.count == 1) return may_be_lone_label(sample, row, own);
    /* pandas counts from 0, and never separates with blanks. */
    if (own.is_counting && own.first == 0) return sample->syntax.separator != WF_BLANKS;
    if (own.is_counting && own.first == 1) {
        const bool is_run =
            own.count > 2 || (starts_empty(sample, row) && !starts_empty(sample, row + 1));
        return is_run && (starts_empty(sample, row) || !sequence_of(sample, row + 1).is_counting);
    }
    return own.is_periods && !has_periods_below(sample, row, own);
}

static bool ends_in_word(const wf_sample *sample, wf_cell cell) {
    wf_cell_value value;
    return wf_read_cell(&sample->notation, cell, &value) != WF_CELL_WORD &&
           value.unit.kind == WF_UNIT_WORD;
}

/* Whether a cell looks like a damaged number: <5 ppm, $5k, 12*, 1..5 or #DIV/0!, but not 0-10 or
 * 2024-01, which are names. */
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

/* Finds a cell of the header that could be data. Its text is NULL if there is none. */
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

/* Fails if the row that was taken for the header could be data, or the next could be names.
 * `anchor` is the first row that is plainly data. */
static bool check_header(wf_sample *sample, int header, int anchor, const wf_layout *layout,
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
        !may_be_labels(sample, next))
        return true;
    const uint64_t second = sample->rows[next].start.line;
    return wf_refuse(error,
                     "line %" PRIu64 ": these numbers could be a second row of names; if so, use "
                     "--skip-lines %" PRIu64 " --header, and if they are data, --header alone",
                     second, second - 1);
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

/* Finds where the parser starts: after the titles, the header and any ruled line. Blank lines and
 * comments are left for the parser to judge. */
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

/* Refuses a title that is really numbers with another separator between them. */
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

/* Decides what the first row is, when no row of words is above the numbers. It sets *header only if
 * the rule asks for one, and refuses a row that could be either. */
static bool resolve_first_row(wf_sample *sample, wf_header_rule rule, wf_layout *layout,
                              int *header, wf_error *error) {
    const int first = (int)layout->first_row, title = find_title_with_number(sample, layout);
    /* A spreadsheet pads a title to the table's width, so that it passes for a row. */
    const int numeric = (int)wf_larger(layout->first_row, sample->first_numeric);
    const bool is_doubtful = may_be_labels(sample, numeric);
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
        layout->header_is_guessed = header != NONE && rule == WF_HEADER_DETECT;
    }

    if (!check_titles(sample, header == NONE ? layout->first_row : (uint32_t)header, error))
        return false;
    if (header == NONE && rule != WF_HEADER_ABSENT && sample->row_count &&
        !resolve_first_row(sample, rule, layout, &header, error))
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
    for (uint32_t i = 0; i < layout->columns; i++)
        if (layout->traits[i] & WF_DATE_COLUMN) layout->header_is_guessed = false;
    return header == NONE || rule == WF_HEADER_PRESENT ||
           check_header(sample, header, anchor, layout, error);
}
