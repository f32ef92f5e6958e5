/* A clause is one --where or --by option.
 *
 *   clauses.c        finds each one's column in a file, and reads what it compares with;
 *   clause_rows.c    applies them to a batch of rows, and notes what the cells show;
 *   clause_checks.c  settles from that how they were to be read, or refuses;
 *   grouping.c       runs them over the files, and hands the rows to the groups.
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

    /* What the cells are compared with. Where it is both a number and a date, as 2026 is, it is a
     * number to the cells that are numbers. */
    wf_text text;
    bool is_number, is_date;
    bool may_be_date;   /* it is read as a number, but is also a likely date */
    bool may_be_slip;   /* it is unquoted and has a digit, so a number or a date may be meant */
    bool among_numbers; /* the column starts with numbers */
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
    wf_date_format format; /* that --date-format states */
    char decimal_mark;     /* of the current file */
} wf_clauses;

static inline bool wf_is_ordered_comparison(const wf_clause *clause) {
    return clause->comparison && clause->comparison != WF_EQUAL && clause->comparison != WF_UNEQUAL;
}

/* Whether it is = or != on whole cells, which a column of any text may be tested with. */
static inline bool wf_takes_any_text(const wf_clause *clause) {
    return clause->comparison && !wf_is_ordered_comparison(clause) && !clause->part;
}

/* Such as 007, which is not 7. */
static inline bool wf_is_code(wf_text text) {
    return text.size > 1 && text.bytes[0] == '0' && text.bytes[1] >= '0' && text.bytes[1] <= '9';
}

/* Checks what it can without a file. Free the items even after a failure. */
bool wf_start_clauses(const wf_job *job, wf_clauses *clauses);
/* Fills in all but the runs, for this file. `titles` gets the names of the first file's keys. */
bool wf_bind_clauses(const wf_job *job, wf_clauses *clauses, wf_data_file *file,
                     wf_strings *titles);

/* ---- Applying them --------------------------------------------------------------------------- */

/* One thread's memory for that, and what it has seen of the cells. */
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

/* ---- Checking them --------------------------------------------------------------------------- */

/* The first cell of some kind. */
typedef struct wf_first_cell {
    uint64_t place; /* its piece and then its line there; 0 if there is none */
    char text[WF_CSV_WORD_BYTES];
} wf_first_cell;

static inline void wf_keep_earlier(wf_first_cell *kept, const wf_first_cell *other) {
    if (other->place && (!kept->place || other->place < kept->place)) *kept = *other;
}

/* What one clause's cells have shown. */
typedef struct wf_evidence {
    wf_first_cell rules_out[WF_READINGS];
    wf_first_cell depends; /* on the reading */
    wf_first_cell doubts[WF_DATE_DOUBTS];
    bool settles[WF_DATE_DOUBTS];
    uint8_t first[2], last[2]; /* of 26-Jan-05 and its like: the least's complement, the greatest */

    /* The rest is about conditions. */
    uint64_t dates, others;        /* of the cells that were compared with a date */
    wf_first_cell bad_date;        /* among those, in a row that counts */
    bool has_other_doubt;          /* than the condition's date has */
    wf_first_cell stray_date;      /* one that wasn't compared as a date, though that matters */
    bool has_no_date;              /* some cell shows that the column isn't one of dates */
    bool has_text, has_respelling; /* of the condition's value */
} wf_evidence;

/* Joins what the workers have seen. Some of them may be NULL. */
wf_evidence wf_gather_evidence(wf_clause_worker *const *workers, uint32_t count, size_t clause);

/* After a file's last row: fails if a condition's number can't be compared with its column. */
bool wf_check_numbers(const wf_clause *clause, const wf_evidence *seen, const wf_data_file *file,
                      wf_error *error);

/* Where a piece of a table starts. */
typedef struct wf_piece_start {
    uint64_t row, lines_above; /* the first counts over all the files */
    const char *file_name;
} wf_piece_start;

/* After the last row: the reading that holds, or WF_EITHER_READING if no row depends on it. Fails
 * if the dates prove neither or both, or if a condition has no sure meaning. */
bool wf_settle_reading(const wf_clauses *clauses, wf_clause_worker *const *workers, uint32_t count,
                       const wf_piece_start *pieces, int *reading, wf_error *error);

#endif
