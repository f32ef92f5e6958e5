/* Counts what each column's cells are, decides from the counts whether it holds numbers that agree,
 * and writes the message, with the flag that would help, for whatever is refused. */
#include <inttypes.h>
#include <stdio.h>

#include "api/accumulator.h"
#include "io/csv/table.h"

/* ---- Counting cells -------------------------------------------------------------------------- */

void wf_keep_example(wf_csv_example *example, wf_cell cell, uint64_t line) {
    if (example->line) return;
    cell = wf_trim(cell);
    wf_copy_as_utf8(example->text, sizeof example->text, cell.text, cell.size);
    example->line = line;
}

static void count_number(wf_csv_column *column, wf_cell cell, const wf_cell_value *value,
                         uint64_t line) {
    column->grouping |= value->grouping;
    if (value->grouping & (WF_ASSUMES_GROUPING | WF_ASSUMES_FRACTION))
        wf_keep_example(&column->assumed_grouping, cell, line);
    if (value->number.kind >= WF_NUMBER_INFINITY) {
        column->non_finite++;
    } else if (!value->unit.kind) {
        wf_keep_example(&column->no_unit, cell, line);
    } else {
        column->with_letters += value->unit.kind >= WF_UNIT_MEASURE;
        column->with_measure += wf_is_surely_measure(&value->unit);
        if (column->with_unit++ == 0) column->unit = value->unit;
        const bool is_same = wf_same_unit(&column->unit, &value->unit);
        wf_keep_example(is_same ? &column->first_unit : &column->other_unit, cell, line);
    }
}

void wf_count_cell(wf_csv_column *column, wf_cell cell, wf_cell_kind kind,
                   const wf_cell_value *value, uint64_t line) {
    if (kind == WF_CELL_NUMBER) {
        count_number(column, cell, value, line);
        return;
    }
    column->numbers--;
    if (kind == WF_CELL_MISSING) {
        column->missing++;
        return;
    }
    if (column->words++ == 0) column->word_kind = (int)kind;
    wf_keep_example(&column->word, cell, line);
    column->unclear += kind == WF_CELL_UNCLEAR;
    column->past_limit += kind == WF_CELL_OUT_OF_RANGE || kind == WF_CELL_TOO_LONG;
}

static void join_example(wf_csv_example *example, const wf_csv_example *more, uint64_t above) {
    if (example->line || !more->line) return;
    *example = *more;
    example->line += above;
}

static void join_label(wf_csv_skipped *skipped, const wf_csv_example *label, uint64_t above) {
    for (wf_csv_example *each = skipped->labels; each < skipped->labels + WF_CSV_LABELS; each++) {
        join_example(each, label, above);
        if (strcmp(each->text, label->text) == 0) return;
    }
}

void wf_keep_label(wf_csv_skipped *skipped, wf_cell label, uint64_t line) {
    wf_csv_example example = {0};
    if (skipped->labels[WF_CSV_LABELS - 1].line) return;
    wf_keep_example(&example, label, line);
    join_label(skipped, &example, 0);
}

void wf_join_skipped(wf_csv_skipped *skipped, const wf_csv_skipped *more, uint64_t above,
                     uint64_t rows_above) {
    if (!skipped->totals) {
        skipped->rows_above_total = rows_above + more->rows_above_total;
        skipped->total_has_date = more->total_has_date;
    }
    skipped->commented_rows += more->commented_rows;
    skipped->totals += more->totals;
    join_example(&skipped->kept_total, &more->kept_total, above);
    for (int i = 0; i < WF_CSV_LABELS && more->labels[i].line; i++)
        join_label(skipped, &more->labels[i], above);
}

void wf_join_columns(wf_csv_column *column, const wf_csv_column *more, uint64_t above) {
    if (!column->words) column->word_kind = more->word_kind;
    if (!column->with_unit) column->unit = more->unit;
    if (!column->total.kind) column->total = more->total;
    const bool is_same = wf_same_unit(&column->unit, &more->unit);
    join_example(&column->word, &more->word, above);
    join_example(&column->first_unit, &more->first_unit, above);
    join_example(&column->other_unit, is_same ? &more->other_unit : &more->first_unit, above);
    join_example(&column->no_unit, &more->no_unit, above);
    join_example(&column->assumed_grouping, &more->assumed_grouping, above);
    column->numbers += more->numbers;
    column->missing += more->missing;
    column->words += more->words;
    column->unclear += more->unclear;
    column->past_limit += more->past_limit;
    column->with_unit += more->with_unit;
    column->with_letters += more->with_letters;
    column->with_measure += more->with_measure;
    column->non_finite += more->non_finite;
    column->grouping |= more->grouping;
}

/* ---- Judging a column ------------------------------------------------------------------------ */

static bool has_differing_units(const wf_csv_column *column) {
    return column->other_unit.line != 0;
}

/* Only a currency may be absent from some of a column's numbers. */
static bool lacks_some_units(const wf_csv_column *column) {
    return column->with_unit && column->unit.kind != WF_UNIT_CURRENCY &&
           column->with_unit + column->non_finite < column->numbers;
}

/* Whether some cell's point or comma was read in a way that no other cell proves. */
static bool has_unproven_grouping(const wf_csv_column *column) {
    const unsigned seen = column->grouping;
    if ((seen & WF_ASSUMES_FRACTION) && !(seen & WF_PROVES_FRACTION)) return true;
    return (seen & WF_ASSUMES_GROUPING) &&
           (!(seen & WF_PROVES_GROUPING) || (seen & WF_REFUTES_GROUPING));
}

bool wf_csv_holds_numbers(const wf_csv_column *column) {
    const uint64_t words = column->words - column->unclear;
    const uint64_t plain = column->numbers - column->with_letters - column->non_finite;
    if (column->with_letters && has_differing_units(column))
        return plain + column->with_measure >= column->with_letters - column->with_measure + words;
    /* Among words, "2XL" is a name, and nan is what a program writes for no word. */
    return plain || (column->unclear && column->unclear >= words) ||
           (column->with_letters &&
            column->with_letters >= words * (column->unit.kind == WF_UNIT_WORD ? 9 : 1)) ||
           (column->non_finite && !words);
}

enum { ADVICE_BYTES = 384, NAME_BYTES = 96 };

static const char *spell_mark(char mark) {
    return mark == ' ' ? "' '" : mark == '\'' ? "\"'\"" : mark == ',' ? "," : ".";
}

/* Lists the flags with which an unclear cell would be a number. */
static void advise_on_marks(wf_cell cell, char *advice) {
    char *at = stpcpy(advice, "is a number only if its marks are known; say so with ");
    const char *joint = "";
    for (const char *decimal = ".,"; *decimal; decimal++) {
        const char thousands = wf_find_thousands_mark(cell, *decimal);
        const bool has_decimal = memchr(cell.text, *decimal, cell.size);
        if (wf_is_number_with(cell, *decimal, 0))
            at += sprintf(at, "%s--decimal %c", joint, *decimal);
        else if (thousands && has_decimal)
            at += sprintf(at, "%s--thousands %s --decimal %c", joint, spell_mark(thousands),
                          *decimal);
        else if (thousands && !strstr(advice, "--thousands"))
            at += sprintf(at, "%s--thousands %s", joint, spell_mark(thousands));
        else
            continue;
        joint = " or ";
    }
    if (!*joint) (void)stpcpy(at, "--decimal and --thousands");
}

/* Whether a word has a digit, other than the 0 of #DIV/0!. */
static bool may_hold_number(const char *word) {
    return strpbrk(word, "0123456789") && !(word[0] == '#' && word[strlen(word) - 1] == '!');
}

/* Leaving a word out is advised only where no number would go with it. */
static void advise_on_word(const wf_csv *table, const wf_csv_example *word, char *advice) {
    const wf_cell cell = {word->text, strlen(word->text), false};
    char *at = stpcpy(advice, "is not a number; ");
    const bool is_label = wf_is_total_label(cell);
    /* Alone on its line, a label may belong to the number below it. */
    if (is_label && wf_csv_column_count(table) == 1 && !may_hold_number(word->text))
        at = stpcpy(at, "remove it from the file, with any total that it labels");
    else if (is_label && table->options.totals == WF_TOTALS_DETECT)
        at = stpcpy(at, "if this row is one of totals, leave it out with --totals skip");
    else if (may_hold_number(word->text))
        at = stpcpy(at, "correct it in the file");
    else
        at = stpcpy(at, "leave it out with --missing or --skip-words");
    if (word->line > 1 && word->line == table->header_like_line)
        (void)sprintf(at, ", or if this line is the header, use --skip-lines %" PRIu64,
                      word->line - 1);
}

static bool refuse_cell(const wf_csv *table, uint32_t column, const wf_csv_example *cell,
                        const char *advice, wf_error *error) {
    char name[NAME_BYTES];
    const char *full_name = wf_csv_column_name(table, column);
    wf_copy_as_utf8(name, sizeof name, full_name, strlen(full_name));
    const char *quote = table->has_header ? "\"" : "";
    return wf_refuse(error, "line %" PRIu64 ", column %s%s%s: \"%s\" %s", cell->line, quote, name,
                     quote, cell->text, advice);
}

static bool refuse_word(const wf_csv *table, uint32_t column, const wf_csv_example *word,
                        wf_cell_kind kind, wf_error *error) {
    char advice[ADVICE_BYTES];
    const char separator = table->syntax.separator;
    if (kind == WF_CELL_OUT_OF_RANGE) {
        (void)sprintf(advice, "has an exponent beyond the limit of %d", WF_MAX_WRITTEN_EXPONENT);
    } else if (kind == WF_CELL_TOO_LONG) {
        (void)sprintf(advice,
                      "is an integer of more than %d significant digits, which is the limit",
                      WF_NUMBER_DIGITS);
    } else if (kind == WF_CELL_UNCLEAR) {
        advise_on_marks((wf_cell){word->text, strlen(word->text), false}, advice);
        if (separator == WF_BLANKS || separator == WF_NO_SEPARATOR)
            (void)stpcpy(advice + strlen(advice), " (or split it with --separator)");
    } else {
        advise_on_word(table, word, advice);
    }
    return refuse_cell(table, column, word, advice, error);
}

/* Refuses `cell` for differing from the column's first number with a unit. */
static bool refuse_unit(const wf_csv *table, const wf_csv_column *column,
                        const wf_csv_example *cell, wf_error *error) {
    char advice[ADVICE_BYTES];
    const wf_csv_example *first = &column->first_unit;
    char *at = advice;
    if (cell->line)
        at += sprintf(at, "doesn't have the unit of \"%s\" on line %" PRIu64, first->text,
                      first->line);
    else
        at = stpcpy(at, "has a unit that other numbers in its column lack");
    (void)stpcpy(at, first->line == table->first_line && !table->has_header
                         ? "; give them one unit, or if that is the header, use --header"
                         : "; give them one unit, since none is converted");
    if (column->with_unit == 1 && column->unit.kind == WF_UNIT_WORD &&
        first->line == table->first_line)
        (void)stpcpy(at + strlen(at), " (or if that is no number, name it with --missing)");
    if (table->syntax.separator == WF_NO_SEPARATOR && strchr(first->text, ' '))
        (void)stpcpy(at + strlen(at), " (or split them with --separator space)");
    return refuse_cell(table, column->index, cell->line ? cell : first, advice, error);
}

bool wf_csv_check_column(const wf_csv *table, const wf_csv_column *column, wf_error *error) {
    if (column->words && !table->options.skip_words)
        return refuse_word(table, column->index, &column->word, (wf_cell_kind)column->word_kind,
                           error);
    if (has_differing_units(column)) return refuse_unit(table, column, &column->other_unit, error);
    if (lacks_some_units(column)) return refuse_unit(table, column, &column->no_unit, error);
    return !has_unproven_grouping(column) ||
           refuse_word(table, column->index, &column->assumed_grouping, WF_CELL_UNCLEAR, error);
}

/* ---- Judging the whole table ----------------------------------------------------------------- */

static const char totals_advice[] = "say which with --totals skip or --totals count";

static bool refuse_label(const wf_csv_example *label, wf_error *error) {
    return wf_refuse(error, "line %" PRIu64 ": the row \"%s\" could be a total or data; %s",
                     label->line, label->text, totals_advice);
}

bool wf_check_counted_rows(const wf_csv *table, wf_error *error) {
    const wf_csv_skipped *skipped = &table->skipped;
    const wf_csv_example *label = skipped->totals ? skipped->labels : &skipped->kept_total;
    return table->options.totals != WF_TOTALS_DETECT || !label->line || refuse_label(label, error);
}

/* Refuses rows that are labelled as totals, unless there is just one, and each of its numbers is
 * the exact sum of the other rows'. */
static bool check_totals(const wf_csv *table, const wf_csv_column *columns, wf_error *error) {
    const wf_csv_skipped *skipped = &table->skipped;
    if (table->options.totals != WF_TOTALS_DETECT || skipped->totals == 0) return true;
    const wf_csv_example *first = skipped->labels;
    if (skipped->totals > 1) {
        char list[WF_CSV_LABELS * (WF_CSV_WORD_BYTES + 4)], *at = list;
        for (int i = 0; i < WF_CSV_LABELS - 1 && first[i].line; i++)
            at += sprintf(at, "%s\"%s\"", i ? ", " : "", first[i].text);
        return wf_refuse(error,
                         "line %" PRIu64 ": %" PRIu64 " rows, labelled %s%s, could be totals or "
                         "data; %s",
                         first->line, skipped->totals, list,
                         first[WF_CSV_LABELS - 1].line ? " and in other ways" : "", totals_advice);
    }
    /* "Total Wine" may well equal the one row above it, and "Balance transfer" all of them. */
    const wf_cell label = {first->text, strlen(first->text), false};
    if (wf_total_label_kind(label) != WF_BARE_LABEL &&
        (skipped->rows_above_total < 2 || skipped->total_has_date ||
         strcasestr(first->text, "balance")))
        return refuse_label(first, error);
    for (uint32_t c = 0; c < table->routes.count; c++) {
        const wf_csv_column *column = &columns[c];
        const bool is_summed = !column->words || table->options.skip_words;
        if (column->total.kind && is_summed &&
            !wf_accumulator_sum_equals(table->sums[c] ? table->sums[c] : column->accumulator,
                                       &column->total))
            return wf_refuse(error,
                             "line %" PRIu64
                             ": the row \"%s\" could be a total or data, and is not "
                             "the sum of the others; %s",
                             first->line, first->text, totals_advice);
    }
    return true;
}

bool wf_check_finished(const wf_csv *table, const wf_csv_column *columns, wf_error *error) {
    if (!wf_source_check_unchanged(table->stream.source, error)) return false;
    for (const wf_csv_column *each = columns; each < columns + table->routes.count; each++) {
        /* Among words, 1e999 is one more label. Among numbers it is an error, asked for or not. */
        const bool is_past_limit = each->words && each->words == each->past_limit;
        if ((each->required || is_past_limit) && !wf_csv_check_column(table, each, error))
            return false;
    }
    return check_totals(table, columns, error);
}

/* ---- Messages for faults --------------------------------------------------------------------- */

static void explain_row(const wf_csv *table, const wf_parse_fault *fault, char *cause) {
    const uint32_t width = wf_csv_column_count(table);
    const char *flags = fault->cell.text[0] ? "--totals skip, --separator or --skip-lines"
                                            : "--separator or --skip-lines";
    switch (fault->kind) {
    case WF_PARSE_QUOTE:
        (void)stpcpy(cause, "a quote opens a cell and is not closed at its end; if quotes are "
                            "ordinary characters in this file, use --quote none");
        break;
    case WF_PARSE_QUOTED_ROW:
        (void)stpcpy(cause, "a quote opens a cell that swallows whole rows; say whether it is one "
                            "cell with --quote '\"', or rows with --quote none");
        break;
    case WF_PARSE_COMMENTED_ROW:
        (void)sprintf(cause,
                      "the row \"%s\" could be data or a comment; say which with --comment none or "
                      "--comment '#'",
                      fault->cell.text);
        break;
    case WF_PARSE_SPLIT_CHARACTER:
        (void)stpcpy(cause, "this is not UTF-8, and a separator here could be half of a character; "
                            "name the encoding, such as CP932 or CP1252, with --encoding");
        break;
    case WF_PARSE_MANY_CELLS:
        (void)sprintf(cause,
                      "this row has more cells than the table's %" PRIu32 "; quote any cell that "
                      "holds the separator, or correct the guess with %s",
                      width, flags);
        break;
    case WF_PARSE_FEW_CELLS:
        (void)sprintf(cause,
                      "this row has fewer cells than the table's %" PRIu32
                      ", and blanks don't show "
                      "which are missing; write NA for them, or correct the guess with %s",
                      width, flags);
        break;
    case WF_PARSE_LONG_ROW:
        (void)sprintf(cause,
                      "this row is longer than the limit of %d MiB, or has a quote that is not "
                      "closed, which --quote none would ignore",
                      WF_CSV_MAX_ROW_BYTES >> 20);
        break;
    case WF_PARSE_MEMORY: (void)stpcpy(cause, "out of memory"); break;
    case WF_PARSE_OK:
    case WF_PARSE_BAD_TEXT:
    case WF_PARSE_WORD: *cause = 0; break; /* these aren't about a row */
    }
}

void wf_explain_fault(const wf_csv *table, const wf_parse_fault *fault, wf_error *error) {
    if (fault->kind == WF_PARSE_WORD) {
        (void)refuse_word(table, fault->column, &fault->cell, fault->word_kind, error);
        return;
    }
    if (fault->kind == WF_PARSE_BAD_TEXT) {
        (void)refuse_cell(table, fault->column, &fault->cell, fault->problem, error);
        return;
    }
    char cause[ADVICE_BYTES];
    explain_row(table, fault, cause);
    wf_error_set(error, WF_BAD_INPUT, "line %" PRIu64 ": %s", fault->cell.line, cause);
}
