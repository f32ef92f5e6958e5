/* Guesses a table's separator and decimal mark, where the options leave them open. It splits a
 * sample of the first rows by each likely separator, and takes the one that yields most numbers. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/integers.h"
#include "io/csv/table.h"

/* ---- The sample ------------------------------------------------------------------------------ */

enum {
    FIRST_BYTES = 1 << 17,
    MOST_BYTES = 2 * WF_CSV_MAX_ROW_BYTES, /* for the longest header and a row */
    ENOUGH_ROWS = 32,
};

static uint32_t count_rows(wf_syntax syntax, wf_text_cursor cursor) {
    wf_syntax_start(&syntax, ',');
    uint32_t count = 0;
    while (cursor.at < cursor.end && count < ENOUGH_ROWS) {
        if (wf_skip_ignored_line(&syntax, &cursor)) continue;
        if (!wf_take_row(&syntax, &cursor, NULL, 0)) break;
        count++;
    }
    return count;
}

static bool has_worded_comment(wf_syntax syntax, wf_text_cursor text) {
    wf_syntax_start(&syntax, WF_NO_SEPARATOR);
    for (const char *at = text.at; at < text.end; at = wf_pass_line_end(wf_find_line_end(at)))
        if (wf_is_comment(&syntax, at)) return true;
    return false;
}

bool wf_sample_read(wf_sample *sample, wf_text_stream *stream, wf_text_chunk *chunk, uint64_t line,
                    wf_error *error) {
    for (size_t size = FIRST_BYTES;; size *= 2) {
        if (!wf_text_fill(stream, chunk, size, error)) return false;
        const char *end = chunk->text + chunk->size;
        if (!chunk->is_last) end = wf_find_last_line(chunk->text, end - 1);
        sample->text = (wf_text_cursor){chunk->text, end, line};
        if (chunk->is_last || size >= MOST_BYTES ||
            count_rows(sample->syntax, sample->text) == ENOUGH_ROWS)
            break;
    }
    sample->syntax.has_banners |= has_worded_comment(sample->syntax, sample->text);
    return true;
}

static uint32_t trim_cells(wf_sample *sample, size_t width) {
    const uint32_t count = (uint32_t)wf_smaller(width, WF_CSV_MAX_COLUMNS);
    for (uint32_t i = 0; i < count; i++) sample->cells[i] = wf_trim(sample->cells[i]);
    return count;
}

uint32_t wf_sample_cells(wf_sample *sample, wf_text_cursor start) {
    return trim_cells(sample,
                      wf_take_row(&sample->syntax, &start, sample->cells, WF_CSV_MAX_COLUMNS));
}

wf_cell_kind wf_sample_cell_kind(const wf_sample *sample, uint32_t column) {
    wf_cell_value value;
    const wf_cell_kind kind = wf_read_cell(&sample->notation, sample->cells[column], &value);
    if (kind == WF_CELL_MISSING) return kind;
    return kind == WF_CELL_WORD || value.unit.kind == WF_UNIT_WORD ? WF_CELL_WORD : WF_CELL_NUMBER;
}

bool wf_is_ruled_line(const char *line) {
    const size_t length = strspn(line, "-=+|: \t");
    return wf_is_line_end(line[length]) &&
           (memmem(line, length, "---", 3) || memmem(line, length, "===", 3));
}

/* Fills in the summary of the row whose cells are in the sample. */
static void describe(wf_sample *sample, wf_sample_row *row) {
    const uint32_t count = trim_cells(sample, row->width);
    for (uint32_t i = 0; i < count; i++) {
        const wf_cell_kind kind = wf_sample_cell_kind(sample, i);
        if (sample->cells[i].size) row->filled = i + 1;
        row->words += kind == WF_CELL_WORD;
        row->numbers += kind == WF_CELL_NUMBER;
        if (kind == WF_CELL_NUMBER) row->number_bytes += (uint32_t)sample->cells[i].size;
    }
    if (row->width > count) row->filled = row->width;
    row->is_spaced = sample->syntax.separator != WF_BLANKS && count > 1 && sample->cells[1].size &&
                     sample->cells[1].text[-1] == ' ';
}

/* Sets the sample's `width` and `filled`. A tie goes to the later row, which is less likely a
 * title, or to a wider one with no words. */
static void find_common_width(wf_sample *sample) {
    const bool has_numbers = sample->first_numeric < sample->row_count;
    uint32_t most = 0;
    sample->width = 1;
    sample->filled = 1;
    for (uint32_t i = sample->row_count; i-- > 0;) {
        const uint32_t width = sample->rows[i].width;
        if (most && width == sample->width) continue;
        uint32_t count = 0, filled = 1;
        for (const wf_sample_row *row = sample->rows; row <= sample->rows + i; row++) {
            if (row->width != width || (has_numbers && !row->numbers)) continue;
            count++;
            filled = (uint32_t)wf_larger(filled, row->filled);
        }
        const bool wins_tie = count && width > sample->width && !sample->rows[i].words;
        if (count + wins_tie <= most) continue;
        most = count;
        sample->width = width;
        sample->filled = filled;
    }
}

/* Finds the sample's rows afresh, with this separator. They stop before any that can't be read. */
static void split_sample(wf_sample *sample, char separator) {
    wf_syntax_start(&sample->syntax, separator);
    sample->row_count = sample->first_numeric = 0;
    wf_text_cursor cursor = sample->text;
    for (bool gap = false; cursor.at < cursor.end && sample->row_count < WF_SAMPLE_ROWS;) {
        if (wf_skip_ignored_line(&sample->syntax, &cursor)) {
            gap = true;
            continue;
        }
        wf_sample_row row = {.start = cursor, .follows_gap = gap};
        row.width =
            (uint32_t)wf_take_row(&sample->syntax, &cursor, sample->cells, WF_CSV_MAX_COLUMNS);
        if (!row.width || cursor.at - row.start.at > WF_CSV_MAX_ROW_BYTES) break;
        const bool is_above_numbers = sample->first_numeric == sample->row_count;
        if (is_above_numbers && wf_is_ruled_line(row.start.at)) continue;
        describe(sample, &row);
        sample->rows[sample->row_count++] = row;
        sample->first_numeric += is_above_numbers && !row.numbers;
        gap = false;
    }
    find_common_width(sample);
}

void wf_sample_drop_rows(wf_sample *sample, uint32_t count) {
    sample->text = sample->rows[count].start;
    split_sample(sample, sample->syntax.separator);
}

/* Counts each column's numbers, dates and other words, and marks in `traits` those with units. Both
 * arrays start at zero. */
static void count_kinds(wf_sample *sample, uint32_t first_row, uint32_t end_row, uint32_t columns,
                        uint16_t (*counts)[3], uint8_t *traits) {
    for (uint32_t r = first_row; r < end_row; r++) {
        const uint32_t width = wf_sample_cells(sample, sample->rows[r].start);
        for (uint32_t i = 0; i < width && i < columns; i++) {
            wf_cell_value value;
            const wf_cell_kind kind = wf_read_cell(&sample->notation, sample->cells[i], &value);
            if (kind == WF_CELL_MISSING) continue;
            const bool is_word = kind == WF_CELL_WORD || value.unit.kind == WF_UNIT_WORD;
            counts[i][!is_word ? 0 : wf_is_date(sample->cells[i]) ? 1 : 2]++;
            if (kind != WF_CELL_WORD && value.unit.kind) traits[i] |= WF_UNIT_COLUMN;
        }
    }
}

uint8_t *wf_sample_traits(wf_sample *sample, uint32_t first_row, uint32_t end_row,
                          uint32_t columns) {
    uint8_t *traits = calloc(columns + 1, 1);
    uint16_t(*counts)[3] = calloc(columns + 1, sizeof *counts);
    if (traits && counts) count_kinds(sample, first_row, end_row, columns, counts, traits);
    for (uint32_t i = 0; traits && counts && i < columns; i++) {
        const uint16_t numbers = counts[i][0], dates = counts[i][1], words = counts[i][2];
        if (numbers && numbers >= dates + words)
            traits[i] |= WF_NUMBER_COLUMN;
        else if (dates + words)
            traits[i] |= dates >= words ? WF_DATE_COLUMN : WF_TEXT_COLUMN;
    }
    if (!counts) free(traits);
    free(counts);
    return counts ? traits : NULL;
}

/* ---- The separator --------------------------------------------------------------------------- */

enum { HEADER_WEIGHT = 16 }; /* how much a matching header adds to a separator's case */

/* How well a separator divides the sample. */
typedef struct fit {
    uint64_t score;  /* from the bytes that become numbers; 0 if it doesn't divide their rows */
    uint32_t rows;   /* with numbers, and of the commonest width */
    bool is_regular; /* those are nearly all the rows with numbers */
    bool has_header;
    bool divides; /* most rows, with numbers or not */
} fit;

static bool is_separator(char mark) {
    return mark && strchr(" \t!$%&'()*,/:;<=>?@[\\]^_`{|}~", mark);
}

bool wf_csv_check_options(const wf_csv_options *options, wf_error *error) {
    if (options->separator && !is_separator(options->separator))
        return wf_refuse(error, "--separator takes a tab, a space, or a punctuation mark other "
                                "than . + - # and \"");
    if (options->decimal && !strchr(".,", options->decimal))
        return wf_refuse(error, "--decimal takes a point or a comma");
    if (options->thousands && options->thousands != WF_NO_THOUSANDS &&
        !strchr(",.'_ ", options->thousands))
        return wf_refuse(error, "--thousands takes one of , . ' _ or a space");
    if (options->decimal && options->decimal == options->thousands)
        return wf_refuse(error, "--decimal and --thousands can't be the same mark");
    if (options->encoding && !wf_is_encoding(options->encoding))
        return wf_refuse(error,
                         "there is no encoding \"%.100s\"; iconv -l lists those that "
                         "--encoding takes",
                         options->encoding);
    return true;
}

static fit try_separator(wf_sample *sample, char separator) {
    split_sample(sample, separator);
    uint32_t divided = 0, divided_below = 0, numeric = 0, regular = 0;
    uint64_t bytes = 0;
    bool has_header = false;
    for (uint32_t i = 0; i < sample->row_count; i++) {
        const wf_sample_row *row = &sample->rows[i];
        divided += row->width > 1;
        divided_below += row->width > 1 && i >= sample->first_numeric;
        if (!row->numbers) continue;
        numeric++;
        if (row->width > 1) bytes += row->number_bytes;
        if (row->width != sample->width || regular++ || i == 0) continue;
        has_header = row->width > 1 && row[-1].width == row->width && !row[-1].numbers;
    }
    /* Spaces are common in titles, so they need a majority. */
    const uint32_t below = sample->row_count - sample->first_numeric + (separator == WF_BLANKS);
    if (2 * divided_below < below) bytes = 0;
    return (fit){bytes * (has_header ? HEADER_WEIGHT : 1), regular, 10 * regular >= 9 * numeric,
                 has_header, 2 * divided > sample->row_count};
}

/* Counts the cells that hold a mark, in rows with numbers. */
static uint32_t count_marked(wf_sample *sample, char mark, wf_cell_kind kind) {
    uint32_t count = 0;
    for (const wf_sample_row *row = sample->rows; row < sample->rows + sample->row_count; row++) {
        const uint32_t width = row->numbers ? wf_sample_cells(sample, row->start) : 0;
        for (uint32_t i = 0; i < width; i++)
            count += wf_cell_has(sample->cells[i], mark) && wf_sample_cell_kind(sample, i) == kind;
    }
    return count;
}

/* Scores a separator. If the options make it a decimal or thousands mark, it can be the separator
 * only where the numbers are quoted, or a header is divided by it. */
static fit try_unless_in_numbers(wf_sample *sample, const wf_csv_options *options, char mark) {
    const fit found = try_separator(sample, mark);
    if (mark != options->decimal && mark != options->thousands) return found;
    if (count_marked(sample, mark, WF_CELL_NUMBER)) return found;

    const wf_sample_row *above =
        &sample->rows[sample->first_numeric ? sample->first_numeric - 1 : 0];
    const bool is_named = mark == ',' && sample->first_numeric && above->width > 1 &&
                          above->width == sample->width && !above->is_spaced;
    return is_named ? found : (fit){0};
}

static char guess_separator(wf_sample *sample, const wf_csv_options *options) {
    char best = WF_NO_SEPARATOR;
    fit best_fit = {0};
    for (const char *mark = "\t;|,"; *mark; mark++) {
        if (!memchr(sample->text.at, *mark, (size_t)(sample->text.end - sample->text.at))) continue;
        const fit found = try_unless_in_numbers(sample, options, *mark);
        if (found.score > best_fit.score || (best == WF_NO_SEPARATOR && found.divides &&
                                             sample->first_numeric == sample->row_count)) {
            best = *mark;
            best_fit = found;
        }
    }
    const fit blanks = try_unless_in_numbers(sample, options, WF_BLANKS);
    if (!best_fit.score) {
        if (blanks.score && (blanks.has_header || best == WF_NO_SEPARATOR)) return WF_BLANKS;
        /* A mark that leaves no numbers divides a table of words, but not a column of numbers. */
        split_sample(sample, WF_NO_SEPARATOR);
        return sample->first_numeric < sample->row_count ? WF_NO_SEPARATOR : best;
    }
    if (!blanks.is_regular || blanks.score < best_fit.score) return best;
    /* Tabs that only line columns up; or commas that are all inside numbers, as in "1,5 2,5". */
    if (best == '\t' && (!best_fit.is_regular || best_fit.rows < blanks.rows)) return WF_BLANKS;
    if (best == ',' && blanks.score > best_fit.score && !count_marked(sample, ',', WF_CELL_WORD))
        return WF_BLANKS;
    return best;
}

/* Takes a first line such as "sep=;", which is Excel's way to name the separator. 0 if none. */
static char take_separator_line(wf_text_cursor *text) {
    if (text->at >= text->end) return 0;
    const size_t quotes = *text->at == '"';
    const char *at = text->at + quotes;
    if (strncmp(at, "sep=", 4) != 0 || !is_separator(at[4])) return 0;
    const char *end = wf_find_line_end(at);
    for (const char *rest = at + 5 + quotes; rest < end; rest++)
        if (*rest != at[4]) return 0;
    text->at = wf_pass_line_end(end);
    text->line++;
    return at[4];
}

static wf_cell whole_line(const wf_sample_row *row) {
    const char *start = row->start.at;
    return wf_trim((wf_cell){start, (size_t)(wf_find_line_end(start) - start), false});
}

/* Whether these rows are odd for a table: they are ragged, have a single name above them, or have
 * a cell like 05 or "1 234". */
static bool is_odd_table(wf_sample *sample) {
    const wf_sample_row *first = &sample->rows[sample->first_numeric];
    if (sample->first_numeric && first[-1].width == 1) return true;
    for (const wf_sample_row *row = first; row < sample->rows + sample->row_count; row++) {
        if (!row->numbers) continue;
        if (row->width != sample->width) return true;
        if (wf_sample_cells(sample, row->start) < 2) continue;
        if (wf_cell_has(sample->cells[0], ' ')) return true;
        const wf_cell second = sample->cells[1];
        if (second.size > 1 && second.text[0] == '0' && wf_is_digit(second.text[1])) return true;
    }
    return false;
}

/* Refuses rows that could each be one number, with the separator as a mark inside it. Where they
 * can only be that, as with $1,234.50, it makes them one column. */
static bool check_not_one_column(wf_sample *sample, const wf_csv_options *options,
                                 wf_error *error) {
    const char mark = sample->syntax.separator;
    if ((mark != ',' && mark != WF_BLANKS) || sample->first_numeric == sample->row_count)
        return true;
    const wf_sample_row *first = &sample->rows[sample->first_numeric], *example = NULL;
    if (sample->first_numeric && first[-1].filled > 1 && first[-1].filled == sample->filled)
        return true;
    bool is_grouped = !options->thousands, is_decimal = mark == ',' && !options->decimal;
    bool is_proven = false, has_currency = false, has_unit = false, has_spaces = false;
    for (const wf_sample_row *row = first; row < sample->rows + sample->row_count; row++) {
        if (!row->numbers) continue;
        const wf_cell line = whole_line(row);
        if (!example && row->filled > 1) example = row;
        is_grouped &= wf_is_number_with(line, '.', mark) || wf_is_number_with(line, ',', mark);
        is_proven |= row->filled > 1 && wf_shown_decimal_mark(line) == '.';
        has_currency |= row->filled > 1 && !wf_is_digit(line.text[line.text[0] == '-']);
        has_unit |= row->filled > 1 && !wf_is_digit(line.text[line.size - 1]);
        has_spaces |= !wf_is_number_with(line, ',', '.');
        is_decimal &= wf_is_number_with(line, ',', '.') || wf_is_number_with(line, ',', ' ');
    }
    if (!example || (!is_grouped && !is_decimal)) return true;
    if (!(mark == ',' && (is_grouped || has_currency || has_unit)) && !is_odd_table(sample))
        return true;
    const bool has_lone_name = sample->first_numeric && first[-1].width == 1;
    if (is_grouped && mark == ',' && is_proven && (has_currency || has_lone_name)) {
        split_sample(sample, WF_NO_SEPARATOR);
        return true;
    }

    char text[WF_CSV_WORD_BYTES];
    wf_copy_as_utf8(text, sizeof text, whole_line(example).text, whole_line(example).size);
    const char *thousands = mark == ',' ? "--thousands , or " : "--thousands ' ' or ";
    return wf_refuse(
        error, "line %" PRIu64 ": \"%s\" could be one number or several; say which with %s%s%s",
        example->start.line, text, is_grouped ? thousands : "",
        !is_decimal  ? ""
        : has_spaces ? "--decimal , --thousands space or "
                     : "--decimal , or ",
        mark == ',' ? "--separator ," : "--separator ' '");
}

/* Whether the blank in each row only stands between a number and its unit, as in "5 kg". Under a
 * name for each, the unit is a column of its own, unless that would add grams to kilograms. */
static bool is_column_with_units(wf_sample *sample) {
    if (sample->syntax.separator != WF_BLANKS || sample->width > 3) return false;
    const wf_sample_row *first = &sample->rows[sample->first_numeric];
    wf_unit unit = {0};
    bool differ = false, are_measures = true, are_letters = true;
    for (const wf_sample_row *row = first; row < sample->rows + sample->row_count; row++) {
        wf_cell_value value;
        if (!row->numbers || row->width == 1) continue;
        if (wf_read_cell(&sample->notation, whole_line(row), &value) == WF_CELL_WORD ||
            value.unit.kind == WF_UNIT_NONE || value.unit.kind == WF_UNIT_WORD ||
            (value.unit.kind == WF_UNIT_MEASURE && *row->start.at == ' '))
            return false;
        differ |= unit.kind && !wf_same_unit(&unit, &value.unit);
        unit = value.unit;
        are_measures &= wf_is_surely_measure(&unit);
        are_letters &= unit.kind == WF_UNIT_MEASURE && !wf_is_surely_measure(&unit);
    }
    if (!unit.kind || (differ && are_letters)) return false;
    return (differ && are_measures) || !sample->first_numeric || first[-1].width != first->width;
}

/* Refuses a file of nothing but comments if one of them could be a row, such as "#1001,5". */
static bool check_not_all_commented(wf_sample *sample, const wf_csv_options *options,
                                    wf_error *error) {
    if (sample->row_count || options->comments != WF_SYMBOL_DETECT) return true;
    const char chosen = sample->syntax.separator;
    uint64_t line = 0;
    sample->syntax.ignores_comments = true;
    for (const char *mark = "\t;|, "; *mark && !line; mark++) {
        split_sample(sample, options->separator ? options->separator : *mark);
        const wf_sample_row *row = &sample->rows[sample->first_numeric];
        if (sample->first_numeric < sample->row_count && row->width > 1 &&
            (*mark != WF_BLANKS || row->words == 1) && row->start.at[1] != ' ')
            line = row->start.line;
    }
    sample->syntax.ignores_comments = false;
    split_sample(sample, chosen);
    return !line || wf_refuse(error,
                              "line %" PRIu64 ": every row starts with #, and could be data or a "
                              "comment; say which with --comment none or --comment '#'",
                              line);
}

bool wf_find_separator(wf_sample *sample, const wf_csv_options *options, wf_error *error) {
    const char stated = take_separator_line(&sample->text);
    if (options->separator || stated) {
        split_sample(sample, options->separator ? options->separator : stated);
        return check_not_all_commented(sample, options, error);
    }
    split_sample(sample, sample->text.at < sample->text.end ? guess_separator(sample, options)
                                                            : WF_NO_SEPARATOR);
    if (is_column_with_units(sample)) split_sample(sample, WF_NO_SEPARATOR);
    return check_not_all_commented(sample, options, error) &&
           check_not_one_column(sample, options, error);
}

/* ---- Decimal and thousands marks ------------------------------------------------------------- */

static bool has_currency_sign(wf_cell cell) {
    const wf_notation commas = {.comma = WF_MARK_DECIMAL};
    wf_cell_value value;
    (void)wf_read_cell(&commas, cell, &value);
    return value.unit.kind == WF_UNIT_CURRENCY;
}

void wf_find_marks(wf_sample *sample, const wf_csv_options *options, uint32_t first_row,
                   bool has_header) {
    wf_notation *notation = &sample->notation;
    char decimal = options->decimal;
    if (options->thousands != WF_NO_THOUSANDS) notation->thousands = options->thousands;
    if (!decimal && options->thousands == '.') decimal = ',';
    if (!decimal && options->thousands == ',') decimal = '.';
    notation->point = decimal == ',' ? WF_MARK_NEVER : WF_MARK_DECIMAL;
    notation->comma = decimal == ',' ? WF_MARK_DECIMAL : WF_MARK_NEVER;
    const char separator = sample->syntax.separator;
    notation->infers_thousands = !options->thousands;
    notation->decimal_is_stated = notation->decimal_is_known = decimal != 0;
    notation->spaces_may_group = separator != WF_NO_SEPARATOR;
    if (decimal) return;

    bool has_points = false, has_commas = false;
    for (uint32_t r = first_row; r < sample->row_count; r++) {
        const uint32_t width = wf_sample_cells(sample, sample->rows[r].start);
        uint32_t commas = 0;
        for (const wf_cell *cell = sample->cells; cell < sample->cells + width; cell++) {
            const char mark = wf_shown_decimal_mark(*cell);
            has_points |= mark == '.';
            commas += mark == ',' &&
                      (separator != WF_NO_SEPARATOR || cell->is_quoted || has_currency_sign(*cell));
        }
        /* The one comma of "Room 101,5" may well be a separator. */
        has_commas |= commas > (separator == WF_BLANKS && !has_header && !options->separator);
    }
    notation->decimal_is_known = has_points || has_commas;
    const wf_mark_use other =
        options->thousands == WF_NO_THOUSANDS ? WF_MARK_DECIMAL : WF_MARK_DOUBTED;
    if (separator == ';' && has_points && !has_commas) {
        notation->comma = other;
    } else if (separator == ';' || (has_commas && !has_points)) {
        notation->comma = WF_MARK_DECIMAL;
        notation->point = other;
        /* Between commas, the "1,2" of some other column may be a list. */
        notation->doubts_fractions = separator == ',';
    }
}
