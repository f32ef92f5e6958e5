/* Turns chunks of rows into columns of numbers. */
#ifndef WF_IO_CSV_PARSE_H
#define WF_IO_CSV_PARSE_H

#include "io/csv/cell.h"
#include "io/csv/csv.h"
#include "io/csv/layout.h"
#include "io/csv/stream.h"

/* Where the cells of each of the table's columns go. Threads share it. */
typedef struct wf_routes {
    uint32_t count; /* of the columns asked for, which the numbers below are among */
    int32_t *first; /* for each of the table's: the first that asks for it, or -1 */
    int32_t *next;  /* for each of those: the next that asks for the same, or -1 */
    int32_t *plain; /* as `first`, but -1 if several ask, or if its numbers have a unit */
} wf_routes;

typedef enum wf_fault_kind {
    WF_FAULT_NONE,
    WF_FAULT_WORD,
    WF_FAULT_QUOTE,
    WF_FAULT_QUOTED_ROW,
    WF_FAULT_COMMENTED_ROW,
    WF_FAULT_SPLIT_CHARACTER,
    WF_FAULT_MANY_CELLS,
    WF_FAULT_FEW_CELLS,
    WF_FAULT_LONG_ROW,
    WF_FAULT_MEMORY,
} wf_fault_kind;

/* It becomes a message only later, when its line in the file is known. */
typedef struct wf_fault {
    wf_fault_kind kind;
    wf_csv_example cell; /* its text may be empty */
    uint32_t column;     /* of a word */
    wf_cell_kind word_kind;
} wf_fault;

struct wf_csv {
    wf_csv_options options;
    wf_text_stream stream;
    wf_syntax syntax;
    wf_notation notation;
    wf_strings names;
    uint8_t *traits; /* of each column, going by the first rows: WF_TEXT_COLUMN and so on */
    bool has_header;
    bool blank_lines_are_rows;
    bool may_split_characters; /* the separator could be the second byte of one */
    uint32_t usual_width;      /* of the header, or else of most rows, with any empty cells */
    uint32_t least_width;      /* of the first rows with numbers, and at most the table's */
    uint64_t first_line;       /* of the data */
    uint64_t wordy_line; /* of an early row with no number, which may be the true header; or 0 */
    wf_csv_skipped skipped;
    wf_routes routes;
    /* For each column asked for, its sum to check a row of totals by, or NULL where that isn't
     * needed, or is in the column's own accumulator. */
    wf_accumulator **sums;
    /* For wf_csv_read. */
    wf_text_chunk chunk;
    wf_text_cursor cursor;
    uint64_t rows_read;
};

/* Sets the table's routes, on the first call. */
bool wf_route_columns(wf_csv *table, const wf_csv_column *columns, uint32_t count, wf_error *error);

/* Makes an array such as the table's `sums`, once the routes are set. An accumulator with a map
 * doesn't hold its column's sum. Destroy the array even after a failure; NULL is allowed. */
bool wf_create_sums(const wf_csv *table, const wf_csv_column *columns, bool is_mapped,
                    wf_accumulator ***sums, wf_error *error);
void wf_destroy_sums(const wf_csv *table, wf_accumulator **sums);

/* Whether a separator in this row follows a byte that isn't UTF-8. */
bool wf_has_split_character(const wf_syntax *syntax, const char *row, const char *end);

/* Counts the blank lines so far as inner ones, since a row has followed them. */
void wf_close_blank_lines(wf_csv_skipped *skipped);

/* Where parsed rows go: that of row r and columns[c] to cells[c * stride + r]. */
typedef struct wf_batch_of_rows {
    wf_number *cells;
    size_t stride, most;
    uint64_t rows_before; /* in the table, or else in the chunk */
    wf_csv_column *columns;
    wf_csv_skipped *skipped;
    wf_fault *fault;
} wf_batch_of_rows;

/* Parses up to batch->most rows, and adds to the findings. It gives how many, or sets the fault. */
size_t wf_parse_rows(const wf_csv *table, wf_text_cursor *cursor, const wf_batch_of_rows *batch);

/* What can be checked only when all rows have been read. */
bool wf_check_finished(const wf_csv *table, const wf_csv_column *columns, wf_error *error);

void wf_explain_fault(const wf_csv *table, const wf_fault *fault, wf_error *error);

#endif
