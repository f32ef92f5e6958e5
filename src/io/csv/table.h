/* An open table, and the stages that read it. In order:
 *
 *     syntax.c     cuts the source into chunks, rows and cells
 *     dialect.c    guesses the separator and the decimal mark from a sample of the first rows
 *     layout.c     finds the header and the first row of data in that sample
 *     parse.c      turns rows into numbers, with cell.c for any cell that isn't a plain number
 *     texts.c      turns the cells that are wanted as text into plain UTF-8
 *     validate.c   counts what each column holds, and refuses what is wrong or ambiguous
 *
 * table.c opens a table and reads it in order, and reduce.c reads it on all threads. */
#ifndef WF_IO_CSV_TABLE_H
#define WF_IO_CSV_TABLE_H

#include "io/csv/cell.h"

/* ---- The sample and the dialect -------------------------------------------------------------- */

enum { WF_SAMPLE_ROWS = 1000 };

/* A summary of one row. A cell counts as a number if it is one in some notation, unless it ends in
 * a word that is no known unit: "2020 sales" is more likely a name. */
typedef struct wf_sample_row {
    wf_text_cursor start;
    uint32_t width;  /* with any empty cells at its end */
    uint32_t filled; /* without them */
    uint32_t numbers, words, number_bytes;
    bool follows_gap; /* a blank line or a comment is above it */
    bool is_spaced;   /* a space follows its first separator, as in prose */
} wf_sample_row;

/* The first rows of a table, from which its dialect and layout are guessed. */
typedef struct wf_sample {
    wf_text_cursor text; /* whole lines */
    wf_syntax syntax;
    wf_notation notation;
    wf_sample_row rows[WF_SAMPLE_ROWS]; /* without comments, blank lines and leading rules */
    uint32_t row_count;
    uint32_t first_numeric;            /* the first row with a number, or row_count */
    uint32_t width;                    /* the commonest among rows with numbers */
    uint32_t filled;                   /* the most that any row of that width fills */
    wf_cell cells[WF_CSV_MAX_COLUMNS]; /* of one row: see wf_sample_cells */
} wf_sample;

/* Reads enough of the stream into `chunk`, where the sample's text then lies. The caller has set
 * the notation, and its part of the syntax. */
bool wf_sample_read(wf_sample *sample, wf_text_stream *stream, wf_text_chunk *chunk, uint64_t line,
                    wf_error *error);

/* Drops the sample's first `count` rows, which must not be all of them. */
void wf_sample_drop_rows(wf_sample *sample, uint32_t count);
/* Puts the trimmed cells of the row at `start` into `cells`, and gives how many are there. */
uint32_t wf_sample_cells(wf_sample *sample, wf_text_cursor start);
/* Classifies one of `cells` as WF_CELL_NUMBER, WF_CELL_MISSING or WF_CELL_WORD. */
wf_cell_kind wf_sample_cell_kind(const wf_sample *sample, uint32_t column);

/* A column's traits: what most of its cells are, and whether some number has a unit. */
enum { WF_NUMBER_COLUMN = 1, WF_DATE_COLUMN = 2, WF_TEXT_COLUMN = 4, WF_UNIT_COLUMN = 8 };

/* Gives the traits of each column, going by a range of rows, or NULL for lack of memory. The caller
 * frees them. */
uint8_t *wf_sample_traits(wf_sample *sample, uint32_t first_row, uint32_t end_row,
                          uint32_t columns);

/* Whether a line is only a rule, such as "-----  -----" or "|---|---:|". */
bool wf_is_ruled_line(const char *line);

/* Finds the separator, unless the options or a first line such as "sep=;" state it, and splits the
 * sample by it. Fails if the text is ambiguous. */
bool wf_find_separator(wf_sample *sample, const wf_csv_options *options, wf_error *error);

/* Sets the decimal and thousands marks of the sample's notation, going by its rows from `first_row`
 * on. */
void wf_find_marks(wf_sample *sample, const wf_csv_options *options, uint32_t first_row,
                   bool has_header);

/* ---- The layout ------------------------------------------------------------------------------ */

typedef struct wf_layout {
    uint32_t columns;
    wf_text_cursor names; /* the row that names them, or NULL in `at` */
    bool has_header;      /* a comment above a single column names it, but is no header */
    bool header_is_guessed;
    bool has_row_names;  /* as R writes them: the header has no cell for the first column */
    uint32_t first_row;  /* of the data, in the sample */
    wf_text_cursor data; /* just after the titles and the header */
    uint64_t preamble_end, units_line; /* as in wf_csv_skipped */
    uint8_t *traits;                   /* of each column, as wf_sample_traits gives them */
} wf_layout;

/* Tells the titles, the header and the data apart. Fails if the first row could be either names or
 * data, or if there are too many columns. The caller frees the traits, even after a failure. */
bool wf_find_layout(wf_sample *sample, wf_header_rule rule, wf_layout *layout, wf_error *error);

/* ---- The table ------------------------------------------------------------------------------- */

/* Maps the table's columns to the caller's `columns`, here called requests. Several requests may
 * name one column. Threads share it. */
typedef struct wf_routes {
    uint32_t count; /* of the requests */
    int32_t *first; /* for each column: its first request, or -1 */
    int32_t *next;  /* for each request: the next for the same column, or -1 */
    int32_t *plain; /* as `first`, but -1 where the fast path can't serve: the column has several
                       requests, or its numbers have a unit */
} wf_routes;

struct wf_csv {
    wf_csv_options options;
    wf_text_stream stream;
    wf_syntax syntax;
    wf_notation notation;
    wf_strings names;
    uint8_t *traits; /* of each column, going by the first rows: WF_TEXT_COLUMN and so on */
    bool has_header, header_is_guessed;
    bool blank_lines_are_rows;
    bool may_split_characters; /* the separator could be the second byte of one */
    uint32_t usual_width;      /* of the header, or else of most rows, with any empty cells */
    uint32_t least_width;      /* of the first rows with numbers, and at most the table's */
    uint64_t first_line;       /* of the data */
    uint64_t header_like_line; /* of an early row with no number, or 0 */
    wf_csv_skipped skipped;
    wf_routes routes;
    /* For each request, the column's sum, to check a row of totals against. NULL where that isn't
     * needed, or where the caller's accumulator holds it. */
    wf_accumulator **sums;
    /* For wf_csv_read. */
    wf_text_chunk chunk;
    wf_text_cursor cursor;
    uint64_t rows_read;
};

/* Makes an array such as the table's `sums`, after the routes are set. `is_mapped` says that the
 * caller's accumulators don't hold the columns' own sums. Destroy the array even after a failure;
 * NULL is allowed. */
bool wf_create_sums(const wf_csv *table, const wf_csv_column *columns, bool is_mapped,
                    wf_accumulator ***sums, wf_error *error);
void wf_destroy_sums(const wf_csv *table, wf_accumulator **sums);

/* ---- Parsing --------------------------------------------------------------------------------- */

typedef enum wf_parse_fault_kind {
    WF_PARSE_OK,
    WF_PARSE_WORD,
    WF_PARSE_BAD_TEXT,
    WF_PARSE_QUOTE,
    WF_PARSE_QUOTED_ROW,
    WF_PARSE_COMMENTED_ROW,
    WF_PARSE_SPLIT_CHARACTER,
    WF_PARSE_MANY_CELLS,
    WF_PARSE_FEW_CELLS,
    WF_PARSE_LONG_ROW,
    WF_PARSE_MEMORY,
} wf_parse_fault_kind;

/* A parse error. It becomes a message only later, when its line in the file is known. */
typedef struct wf_parse_fault {
    wf_parse_fault_kind kind;
    wf_csv_example cell; /* its text may be empty */
    uint32_t column;     /* of a word or a bad text */
    wf_cell_kind word_kind;
    const char *problem; /* of a bad text */
} wf_parse_fault;

/* Sets the table's routes, on the first call. */
bool wf_route_columns(wf_csv *table, const wf_csv_column *columns, uint32_t count, wf_error *error);

/* Whether a separator in this row follows a byte that isn't UTF-8. */
bool wf_has_split_character(const wf_syntax *syntax, const char *row, const char *end);

/* Counts the blank lines so far as inner ones, since a row has followed them. */
void wf_close_blank_lines(wf_csv_skipped *skipped);

/* Where parsed rows go: that of row r and columns[c] to cells[c * stride + r]. */
typedef struct wf_row_batch {
    wf_number *cells;
    size_t stride, most;
    uint64_t rows_before; /* in the table, or else in the chunk */
    wf_csv_column *columns;
    wf_csv_skipped *skipped;
    wf_parse_fault *fault;
    /* For a row sink; else NULL. Cells go to `texts` as they stand, with any quotes and blanks. */
    const int32_t *text_of; /* for each column: its run in `texts`, or -1 */
    wf_text *texts;
    uint32_t *lines;
} wf_row_batch;

/* Parses up to batch->most rows, and adds their cells to the columns' counts. Returns how many, or
 * sets the fault. */
size_t wf_parse_rows(const wf_csv *table, wf_text_cursor *cursor, const wf_row_batch *batch);

/* Makes such cells into what a sink takes. Those that change are written at *scratch, which moves
 * on by at most WF_MAX_UTF8_GROWTH times their size. */
void wf_clean_texts(const wf_syntax *syntax, wf_text *texts, size_t count, char **scratch);

/* ---- Counting and validating ----------------------------------------------------------------- */

/* Keeps the cell as the example, unless there is one already. */
void wf_keep_example(wf_csv_example *example, wf_cell cell, uint64_t line);

/* Counts a cell that the fast path didn't take. wf_parse_rows counts every row as a number, so this
 * takes back those that aren't. */
void wf_count_cell(wf_csv_column *column, wf_cell cell, wf_cell_kind kind,
                   const wf_cell_value *value, uint64_t line);
/* Adds the label of a row of totals, unless it is known or the list is full. */
void wf_keep_label(wf_csv_skipped *skipped, wf_cell label, uint64_t line);

/* These add the counts of later rows, whose line 1 follows line `above` of the file. The total
 * of a column stays that of its first row of totals. */
void wf_join_columns(wf_csv_column *column, const wf_csv_column *more, uint64_t above);
void wf_join_skipped(wf_csv_skipped *skipped, const wf_csv_skipped *more, uint64_t above,
                     uint64_t rows_above);

/* Makes the checks that need every row: of each required column, and of rows of totals. */
bool wf_check_finished(const wf_csv *table, const wf_csv_column *columns, wf_error *error);

/* For a table whose rows are counted: fails if one is labelled as a total, which no sum can prove.
 */
bool wf_check_counted_rows(const wf_csv *table, wf_error *error);

/* Turns a fault into a message. */
void wf_explain_fault(const wf_csv *table, const wf_parse_fault *fault, wf_error *error);

#endif
