/* A clause is one --where or --by option.
 *
 *   clauses.c      finds each one's column in a file, and reads what it compares with;
 *   clause_rows.c  applies them to a batch of rows, and settles the order of day and month;
 *   grouping.c     runs them over the files, and hands the rows to the groups.
 *
 * A file is read once, so 01/02/2026 may come before the 13/02/2026 that shows its meaning. Until
 * then a row has two readings, and where they differ it goes to two more sets of groups. Only the
 * set of the right reading is kept. */
#ifndef WF_QUERY_CLAUSES_H
#define WF_QUERY_CLAUSES_H

#include "io/date.h"
#include "query/engine.h"

/* A comparison is the set of the outcomes that it accepts. */
enum { WF_LESS = 1, WF_EQUAL = 2, WF_GREATER = 4, WF_UNEQUAL = WF_LESS | WF_GREATER };

typedef struct wf_clause {
    const char *option;  /* as it was typed */
    size_t name_size;    /* how much of that names the column */
    uint32_t column;     /* in the current file */
    wf_date_part part;   /* after the column's name, or WF_NO_DATE */
    unsigned comparison; /* 0 for --by */

    /* What the cells are compared with. It is a number or a date only where they are read so. */
    wf_text text;
    bool is_number, is_date;
    wf_number number;
    wf_unit unit;
    wf_date date;

    /* Where a batch has the column: among the texts and, if is_number, among the numbers. */
    uint32_t text_run, number_run;
} wf_clause;

typedef struct wf_clauses {
    const wf_query *query;
    wf_clause *items; /* those of --where, and then those of --by */
    size_t count;
    wf_date_order order; /* that --date-format states */
    char decimal_mark;   /* of the current file */
} wf_clauses;

static inline bool wf_is_ordered_comparison(const wf_clause *clause) {
    return clause->comparison && clause->comparison != WF_EQUAL && clause->comparison != WF_UNEQUAL;
}

/* Checks what it can without a file. Free the items even after a failure. */
bool wf_start_clauses(const wf_job *job, wf_clauses *clauses);
/* Fills in all but the runs, for this file. `titles` gets the names of the first file's keys. */
bool wf_bind_clauses(const wf_job *job, wf_clauses *clauses, wf_data_file *file,
                     wf_strings *titles);

/* ---- Applying them --------------------------------------------------------------------------- */

/* One thread's memory for that, and what it has seen of the dates. */
typedef struct wf_clause_worker wf_clause_worker;

/* The rows of a batch that the clauses keep. The first two lists are those that depend on the
 * reading, and the last is the rest. */
enum { WF_EITHER_READING = WF_READINGS, WF_ROW_LISTS };

typedef struct wf_kept_rows {
    size_t count;
    uint16_t rows[WF_MAX_BATCH_ROWS];
    const wf_text *keys; /* by row */
} wf_kept_rows;

typedef struct wf_clause_batch {
    const wf_rows *rows;
    uint32_t value_runs; /* so many of its first runs of numbers are the values */
    bool counts_rows;    /* so a row with no value matters too */
    uint64_t piece;      /* counted over all the files */
    wf_kept_rows kept[WF_ROW_LISTS];
} wf_clause_batch;

/* Makes *worker on the first call. Fails as a wf_row_sink does. */
bool wf_apply_clauses(const wf_clauses *clauses, wf_clause_worker **worker, wf_clause_batch *batch,
                      wf_bad_text *bad, wf_error *error);
void wf_free_clause_worker(wf_clause_worker *worker);

/* Where a piece of a table starts. */
typedef struct wf_piece_start {
    uint64_t row, lines_above; /* the first counts over all the files */
    const char *file_name;
} wf_piece_start;

/* After the last row: the reading that holds, or WF_EITHER_READING if no row depends on it. Fails
 * if the dates prove neither, or both. Some of the workers may be NULL. */
bool wf_settle_reading(const wf_clauses *clauses, wf_clause_worker *const *workers, uint32_t count,
                       const wf_piece_start *pieces, int *reading, wf_error *error);

#endif
