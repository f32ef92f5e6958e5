/* Tells a table's titles, header and data apart. */
#ifndef WF_IO_CSV_LAYOUT_H
#define WF_IO_CSV_LAYOUT_H

#include "io/csv/sample.h"

typedef struct wf_layout {
    uint32_t columns;
    wf_text_cursor names; /* the row that names them, or NULL in `at` */
    bool has_header;      /* a comment above a single column names it, but is no header */
    bool has_row_names;   /* as R writes them: the header has no cell for the first column */
    uint32_t first_row;   /* of the data, in the sample */
    wf_text_cursor data;  /* just after the titles and the header */
    uint64_t preamble_end, units_line; /* as in wf_csv_skipped */
    uint8_t *traits;                   /* of each column, as wf_sample_traits gives them */
} wf_layout;

/* Fails if the first row could be either names or data, or if there are too many columns. The
 * caller frees the traits, even after a failure. */
bool wf_find_layout(wf_sample *sample, wf_header_rule rule, wf_layout *layout, wf_error *error);

#endif
