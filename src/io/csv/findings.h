/* What the cells of a column add up to: whether it holds numbers, and whether they agree. */
#ifndef WF_IO_CSV_FINDINGS_H
#define WF_IO_CSV_FINDINGS_H

#include "io/csv/cell.h"
#include "io/csv/csv.h"

void wf_keep_example(wf_csv_example *example, wf_cell cell, uint64_t line);

/* Adds a cell that has been counted as a number so far. */
void wf_note_cell(wf_csv_column *column, wf_cell cell, wf_cell_kind kind,
                  const wf_cell_value *value, uint64_t line);
/* Adds the label of a row of totals, unless it is known or there is no room. */
void wf_note_label(wf_csv_skipped *skipped, wf_cell label, uint64_t line);

/* These add the findings of later rows, whose line 1 follows line `above` of the file. The total
 * of a column stays that of its first row of totals. */
void wf_join_columns(wf_csv_column *column, const wf_csv_column *more, uint64_t above);
void wf_join_skipped(wf_csv_skipped *skipped, const wf_csv_skipped *more, uint64_t above,
                     uint64_t rows_above);

bool wf_has_differing_units(const wf_csv_column *column);
/* Only a currency may be absent from some numbers. */
bool wf_lacks_some_units(const wf_csv_column *column);
bool wf_has_unproven_grouping(const wf_csv_column *column);

#endif
