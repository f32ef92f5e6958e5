/* The reader of tables in text: CSV and its relatives, aligned columns, or a number a line. This is
 * the only header for code outside its folder. The rules are in docs/tables.md. Messages name the
 * flags of the command line, and count lines from 1. */
#ifndef WF_IO_CSV_CSV_H
#define WF_IO_CSV_CSV_H

#include <string.h>

#include "io/rows.h"
#include "io/source.h"
#include "warpfold.h"

enum {
    WF_CSV_MAX_COLUMNS = 16384,
    WF_CSV_MAX_ROW_BYTES = 4 << 20, /* with any quoted line breaks; also of the header */
    WF_CSV_WORD_BYTES = 48,
    WF_CSV_LABELS = 7,
};

typedef enum wf_header_rule {
    WF_HEADER_DETECT,
    WF_HEADER_PRESENT,
    WF_HEADER_ABSENT
} wf_header_rule;

enum { WF_NO_THOUSANDS = 'n' };

/* Whether # starts a comment, or a quote encloses a cell. With WF_SYMBOL_DETECT it does, but a file
 * is refused where that could lose a row. */
typedef enum wf_symbol_rule { WF_SYMBOL_DETECT, WF_SYMBOL_SPECIAL, WF_SYMBOL_PLAIN } wf_symbol_rule;

typedef enum wf_totals_rule { WF_TOTALS_DETECT, WF_TOTALS_SKIP, WF_TOTALS_COUNT } wf_totals_rule;

/* Zero is the default of every field: a guess, where there is one to make. */
typedef struct wf_csv_options {
    char separator;        /* --separator: a tab, a punctuation mark, or ' ' for runs of blanks */
    char decimal;          /* --decimal: '.' or ',' */
    char thousands;        /* --thousands: one of , . ' _ and the space, or WF_NO_THOUSANDS */
    wf_header_rule header; /* --header, --no-header */
    wf_symbol_rule comments, quotes; /* --comment, --quote */
    wf_totals_rule totals;           /* --totals */
    const char *encoding;            /* --encoding: a name for iconv */
    uint64_t skip_lines;             /* --skip-lines */
    const char *const *missing;      /* --missing: they must outlast the table */
    size_t missing_count;
    bool skip_words; /* --skip-words: a word is a missing cell */
    uint32_t threads;
    size_t chunk_bytes; /* for tests: it changes no result */
} wf_csv_options;

/* Fails if the options are wrong whatever the file: a mark that can't be one, or has two jobs. */
bool wf_csv_check_options(const wf_csv_options *options, wf_error *error);

typedef struct wf_csv wf_csv;

/* Reads the start of `source`, which must outlast the table, to find the dialect and the header. A
 * file with no rows opens as one unnamed column. After a failure there is nothing to close. */
bool wf_csv_open(wf_source *source, const wf_csv_options *options, wf_csv **table, wf_error *error);
/* NULL is allowed. */
void wf_csv_close(wf_csv *table);

/* A table has at least one column. */
uint32_t wf_csv_column_count(const wf_csv *table);
bool wf_csv_has_header(const wf_csv *table);
/* Whether the header is only the first of some rows of words, with no numbers or dates below. */
bool wf_csv_header_is_guessed(const wf_csv *table);
/* A column's name, in valid UTF-8, though it may hold control characters. A column that the file
 * doesn't name is called by its number from 1. Names may repeat. Here and below, columns count from
 * 0. */
const char *wf_csv_column_name(const wf_csv *table, uint32_t column);
/* The decimal mark in use. Sets *is_known unless it is a default that no cell bears out. */
char wf_csv_decimal_mark(const wf_csv *table, bool *is_known);
/* Whether most of the column's cells in the first rows are numbers, or dates. */
bool wf_csv_starts_with_numbers(const wf_csv *table, uint32_t column);
bool wf_csv_starts_with_dates(const wf_csv *table, uint32_t column);

/* What stands beside a number in its cell. */
typedef enum wf_unit_kind {
    WF_UNIT_NONE,
    WF_UNIT_CURRENCY,
    WF_UNIT_PERCENT,
    WF_UNIT_MEASURE, /* one that is known, such as kg or m/s */
    WF_UNIT_WORD,    /* any other word, such as apples */
} wf_unit_kind;

/* Unused bytes are 0, so that two can be compared whole. Files of saved states hold these bytes. */
typedef struct wf_unit {
    char text[15];
    uint8_t kind;
} wf_unit;

static inline bool wf_same_unit(const wf_unit *a, const wf_unit *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

/* A cell that a message may quote. */
typedef struct wf_csv_example {
    uint64_t line;                /* 0 if there is none */
    char text[WF_CSV_WORD_BYTES]; /* its start, in valid UTF-8 */
} wf_csv_example;

/* A request to read a column. The caller sets the first three fields and zeroes the rest, in which
 * the reader counts what it finds. */
typedef struct wf_csv_column {
    uint32_t index;
    bool required;               /* the call fails unless wf_csv_check_column would pass */
    wf_accumulator *accumulator; /* empty, and on the host; for wf_csv_reduce only */

    uint64_t numbers, missing, words; /* every row is one of these */
    wf_unit unit;                     /* the first that a number has */

    /* The reader's own. Each example is the first of its kind. */
    uint64_t unclear, past_limit;                               /* among the words */
    uint64_t with_unit, with_letters, with_measure, non_finite; /* among the numbers */
    int word_kind;
    unsigned grouping;
    wf_csv_example word, first_unit, other_unit, no_unit, assumed_grouping;
    wf_number total; /* in the first row of totals */
} wf_csv_column;

/* Whether this is a column of numbers, and not one of text in which some cells start with a number,
 * as addresses do. Call this and the next function after all rows have been read. */
bool wf_csv_holds_numbers(const wf_csv_column *column);
/* Fails if the column is of no use: it has a word that isn't skipped, differing units, or
 * thousands marks that nothing proves. The message has the line, and any flag that would help. */
bool wf_csv_check_column(const wf_csv *table, const wf_csv_column *column, wf_error *error);

/* Reads the whole table on all threads, and adds each column to its accumulator; an index may
 * repeat. Of `options`, which may be NULL, the flags, the map and its scalars count. Neither the
 * counts nor the error depend on the threads. Call this once, and never with wf_csv_read. */
bool wf_csv_reduce(wf_csv *table, wf_csv_column *columns, uint32_t count, const wf_options *options,
                   uint64_t *rows, wf_error *error);

/* As wf_csv_reduce, but the rows go to a sink, and the columns have no accumulators. */
bool wf_csv_scan(wf_csv *table, wf_csv_column *columns, uint32_t count, const wf_row_sink *sink,
                 wf_error *error);

/* Gives the next rows of the same `columns` on each call: that of row r and columns[c] goes to
 * cells[c * capacity + r]. It gives fewer than `capacity` rows only at the end. A word that doesn't
 * fail the call comes as a missing cell. */
bool wf_csv_read(wf_csv *table, wf_csv_column *columns, uint32_t count, wf_number *cells,
                 size_t capacity, size_t *rows, wf_error *error);

/* What was left out of the rows. It is complete once they have all been read. */
typedef struct wf_csv_skipped {
    uint64_t preamble_end; /* the last line with a number above the header, or 0 */
    uint64_t units_line;   /* or 0 */
    uint64_t commented_rows;
    uint64_t totals;
    wf_csv_example labels[WF_CSV_LABELS]; /* the first that differ, among those rows' */
    uint64_t rows_above_total;            /* these two are of the first such row */
    bool total_has_date;
    wf_csv_example kept_total; /* the first such label in a row that stays, having no number */
    /* These are for wf_csv_read only. Tables with blank lines at the same places between their
     * rows have the same hash. */
    uint64_t blank_lines, inner_blank_lines, first_blank_line, blank_hash;
    uint64_t rows_above_last_blank;
    uint64_t row_hash; /* likewise, of the rows left out as comments or totals */
} wf_csv_skipped;

const wf_csv_skipped *wf_csv_skipped_rows(const wf_csv *table);

/* The numbers among the texts of --missing, for files that hold no text. Starts as {0}. */
typedef struct wf_markers {
    wf_number *numbers; /* the caller frees them */
    size_t count;
    const char *unreadable; /* the first text that has a digit but is no number, or NULL */
} wf_markers;

/* Reads each text as a cell with a decimal point would be read. False if out of memory. */
bool wf_read_markers(const char *const *texts, size_t count, wf_markers *markers);

/* Whether a cell of this text is missing, as an empty one is. */
bool wf_is_missing_text(const wf_csv_options *options, wf_text text);

/* Reads a number that goes with a table of this decimal mark, though it may show another itself.
 * False if it is no number, or is one such as 1.234 where that mark is a comma. */
bool wf_read_number(wf_text text, char decimal_mark, wf_number *number, wf_unit *unit);

#endif
