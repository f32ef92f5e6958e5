/* Finds a table's separator and decimal mark, where the options leave them open. */
#ifndef WF_IO_CSV_DIALECT_H
#define WF_IO_CSV_DIALECT_H

#include "io/csv/sample.h"

/* Leaves the sample split by the separator, and past any "sep=" line. Fails if it's ambiguous. */
bool wf_find_separator(wf_sample *sample, const wf_csv_options *options, wf_error *error);

/* Sets the marks of the sample's notation, going by its rows from `first_row` on. */
void wf_find_marks(wf_sample *sample, const wf_csv_options *options, uint32_t first_row,
                   bool has_header);

#endif
