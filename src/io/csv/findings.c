#include "io/csv/findings.h"

#include <string.h>

#include "io/csv/encoding.h"

void wf_keep_example(wf_csv_example *example, wf_cell cell, uint64_t line) {
    if (example->line) return;
    cell = wf_trim(cell);
    wf_copy_as_utf8(example->text, sizeof example->text, cell.text, cell.size);
    example->line = line;
}

static void note_number(wf_csv_column *column, wf_cell cell, const wf_cell_value *value,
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

void wf_note_cell(wf_csv_column *column, wf_cell cell, wf_cell_kind kind,
                  const wf_cell_value *value, uint64_t line) {
    if (kind == WF_CELL_NUMBER) {
        note_number(column, cell, value, line);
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

void wf_note_label(wf_csv_skipped *skipped, wf_cell label, uint64_t line) {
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

bool wf_has_differing_units(const wf_csv_column *column) {
    return column->other_unit.line != 0;
}

bool wf_lacks_some_units(const wf_csv_column *column) {
    return column->with_unit && column->unit.kind != WF_UNIT_CURRENCY &&
           column->with_unit + column->non_finite < column->numbers;
}

bool wf_has_unproven_grouping(const wf_csv_column *column) {
    const unsigned seen = column->grouping;
    if ((seen & WF_ASSUMES_FRACTION) && !(seen & WF_PROVES_FRACTION)) return true;
    return (seen & WF_ASSUMES_GROUPING) &&
           (!(seen & WF_PROVES_GROUPING) || (seen & WF_REFUTES_GROUPING));
}

bool wf_csv_holds_numbers(const wf_csv_column *column) {
    const uint64_t words = column->words - column->unclear;
    const uint64_t plain = column->numbers - column->with_letters - column->non_finite;
    if (column->with_letters && wf_has_differing_units(column))
        return plain + column->with_measure >= column->with_letters - column->with_measure + words;
    /* Among words, "2XL" is a name, and nan is what a program writes for no word. */
    return plain || (column->unclear && column->unclear >= words) ||
           (column->with_letters &&
            column->with_letters >= words * (column->unit.kind == WF_UNIT_WORD ? 9 : 1)) ||
           (column->non_finite && !words);
}
