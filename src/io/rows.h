/* How a table hands its rows to code that groups or selects them: in batches, on several threads at
 * once, with some columns as exact numbers and some as text. Nothing here depends on a format. */
#ifndef WF_IO_ROWS_H
#define WF_IO_ROWS_H

#include <stdint.h>

#include "io/error.h"

enum {
    WF_MAX_BATCH_ROWS = 2048,
    WF_PIECE_BITS = 24, /* a piece has fewer than 2^24 rows, and fewer lines */
    WF_TEXT_SLACK = 24  /* so many bytes can be read after any text */
};

/* A cell as UTF-8, with no NUL, no quoting, and no spaces around it. */
typedef struct wf_text {
    const char *bytes;
    size_t size;
} wf_text;

/* Consecutive rows of one piece of a table. Pieces are read at the same time, so the place of each
 * in the table is known only later. */
typedef struct wf_rows {
    size_t count, stride;
    const wf_number *numbers; /* row r of request c is at [c * stride + r] */
    const wf_text *texts;     /* likewise, for the sink's text columns */
    const uint32_t *lines;    /* of each row in its piece, from 1 */
    uint64_t piece;           /* from 0 */
    uint32_t first;           /* the rows of the piece that came before these */
} wf_rows;

/* A cell that the sink has no use for. The table makes the message, which has its line. */
typedef struct wf_bad_text {
    const char *problem; /* what follows the quoted cell, as in "is not a date"; NULL for none */
    size_t row;
    uint32_t text; /* which of the text columns */
} wf_bad_text;

typedef struct wf_row_sink {
    const uint32_t *text_columns; /* no column twice */
    uint32_t text_count;
    /* Runs on several threads, which are numbered from 0. A failure sets `bad`, or else `error`. */
    bool (*take)(void *context, uint32_t worker, const wf_rows *rows, wf_bad_text *bad,
                 wf_error *error);
    /* Runs for one piece at a time, in order, after its last batch. False if out of memory. */
    bool (*end_piece)(void *context, uint64_t rows, uint64_t lines_above);
    void *context;
    bool may_count_rows; /* it does if none of the first `value_count` requests holds numbers */
    uint32_t value_count;
} wf_row_sink;

#endif
