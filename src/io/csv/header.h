/* Rows that could be either the names of the columns or data. */
#ifndef WF_IO_CSV_HEADER_H
#define WF_IO_CSV_HEADER_H

#include "io/csv/layout.h"

/* Whether a row of numbers is a run of periods or of indices, as the rows below are not. */
bool wf_may_be_labels(wf_sample *sample, int row);

/* Fails if the row that was taken for the header could be data, or the next could be names.
 * `anchor` is the first row that is plainly data. */
bool wf_check_header(wf_sample *sample, int header, int anchor, const wf_layout *layout,
                     wf_error *error);

#endif
