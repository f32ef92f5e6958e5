#include "io/csv/dialect.h"

#include <inttypes.h>
#include <string.h>

#include "core/integers.h"
#include "io/csv/encoding.h"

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
    wf_sample_split(sample, separator);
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

/* The score of a mark that the options give to numbers: it separates only if they are quoted. */
static fit try_unless_in_numbers(wf_sample *sample, const wf_csv_options *options, char mark) {
    const fit found = try_separator(sample, mark);
    if (mark != options->decimal && mark != options->thousands) return found;
    if (count_marked(sample, mark, WF_CELL_NUMBER)) return found;
    /* Or if some row has it beside a word, as a header does. */
    const wf_sample_row *above =
        &sample->rows[sample->first_numeric ? sample->first_numeric - 1 : 0];
    const bool is_named = mark == ',' && sample->first_numeric && above->width > 1 &&
                          above->width == sample->width && !above->is_spaced;
    return is_named ? found : (fit){0};
}

static char guess_separator(wf_sample *sample, const wf_csv_options *options) {
    char best = WF_NO_SEPARATOR;
    fit lead = {0};
    for (const char *mark = "\t;|,"; *mark; mark++) {
        if (!memchr(sample->text.at, *mark, (size_t)(sample->text.end - sample->text.at))) continue;
        const fit found = try_unless_in_numbers(sample, options, *mark);
        if (found.score > lead.score || (best == WF_NO_SEPARATOR && found.divides &&
                                         sample->first_numeric == sample->row_count)) {
            best = *mark;
            lead = found;
        }
    }
    const fit blanks = try_unless_in_numbers(sample, options, WF_BLANKS);
    if (!lead.score) {
        if (blanks.score && (blanks.has_header || best == WF_NO_SEPARATOR)) return WF_BLANKS;
        /* A mark that leaves no numbers divides a table of words, but not a column of numbers. */
        wf_sample_split(sample, WF_NO_SEPARATOR);
        return sample->first_numeric < sample->row_count ? WF_NO_SEPARATOR : best;
    }
    if (!blanks.is_regular || blanks.score < lead.score) return best;
    /* Tabs that only line columns up; or commas that are all inside numbers, as in "1,5 2,5". */
    if (best == '\t' && (!lead.is_regular || lead.rows < blanks.rows)) return WF_BLANKS;
    if (best == ',' && blanks.score > lead.score && !count_marked(sample, ',', WF_CELL_WORD))
        return WF_BLANKS;
    return best;
}

/* Excel's way to name the separator: a first line of "sep=;". */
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

/* Whether anything in these rows is odd for a table: ragged rows, a lone name, a cell like 05 or "1
 * 234". */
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
        wf_sample_split(sample, WF_NO_SEPARATOR);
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

/* In a file of nothing but comments, none of them may be a row such as "#1001,5". */
static bool check_not_all_commented(wf_sample *sample, const wf_csv_options *options,
                                    wf_error *error) {
    if (sample->row_count || options->comments != WF_SYMBOL_DETECT) return true;
    const char chosen = sample->syntax.separator;
    uint64_t line = 0;
    sample->syntax.ignores_comments = true;
    for (const char *mark = "\t;|, "; *mark && !line; mark++) {
        wf_sample_split(sample, options->separator ? options->separator : *mark);
        const wf_sample_row *row = &sample->rows[sample->first_numeric];
        if (sample->first_numeric < sample->row_count && row->width > 1 &&
            (*mark != WF_BLANKS || row->words == 1) && row->start.at[1] != ' ')
            line = row->start.line;
    }
    sample->syntax.ignores_comments = false;
    wf_sample_split(sample, chosen);
    return !line || wf_refuse(error,
                              "line %" PRIu64 ": every row starts with #, and could be data or a "
                              "comment; say which with --comment none or --comment '#'",
                              line);
}

bool wf_find_separator(wf_sample *sample, const wf_csv_options *options, wf_error *error) {
    const char stated = take_separator_line(&sample->text);
    if (options->separator || stated) {
        wf_sample_split(sample, options->separator ? options->separator : stated);
        return check_not_all_commented(sample, options, error);
    }
    wf_sample_split(sample, sample->text.at < sample->text.end ? guess_separator(sample, options)
                                                               : WF_NO_SEPARATOR);
    if (is_column_with_units(sample)) wf_sample_split(sample, WF_NO_SEPARATOR);
    return check_not_all_commented(sample, options, error) &&
           check_not_one_column(sample, options, error);
}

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
