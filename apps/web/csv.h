/* Statistics as CSV that is safe to open in a spreadsheet. */
#ifndef WF_WEB_CSV_H
#define WF_WEB_CSV_H

#include <jansson.h>

#include "core/buffer.h"

/* A header, and a row for each item of the two arrays that a worker printed. If any was left out,
 * a last column says why. */
void write_csv(wf_buffer *to, const json_t *series, const json_t *left_out);

#endif
