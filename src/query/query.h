/* The query engine: files and options in, results and notes out. It prints nothing, and keeps
 * nothing between calls. The command line and the web server are its callers.
 *
 *     const char *files[] = {"prices.csv"};
 *     const wf_query query = {.operation = WF_SUM, .files = files, .file_count = 1};
 *     wf_report report;
 *     wf_error error;
 *     wf_digits scratch;
 *     if (wf_query_run(&query, &report, &error))
 *         puts(wf_result_text(&report.columns[0]->results, WF_SUM, 0, &scratch));
 *     wf_report_free(&report);
 *
 * docs/cli.md gives each option's meaning. Messages name options by their flags there. */
#ifndef WF_QUERY_QUERY_H
#define WF_QUERY_QUERY_H

#include "core/buffer.h"
#include "core/ops.h"
#include "io/array.h"
#include "io/csv/csv.h"
#include "io/text.h"

/* The most groups that a query's data may make, unless its `groups` says otherwise. */
enum { WF_MOST_GROUPS = 1 << 24 };

struct wf_data_file;

/* Zero is the default of every field but the files. */
typedef struct wf_query {
    wf_op operation;          /* 0 for stats: every operation that is marked so in wf_ops */
    const char *const *files; /* at least one; "-" is standard input */
    uint32_t file_count;
    const char *input_name; /* standard input's, in messages and as a hint of its format */

    /* How the files are read. */
    wf_type element_type; /* --dtype */
    bool is_raw;
    wf_csv_options text; /* its `missing` applies to arrays too, and its `threads` is ignored */

    /* Which elements are reduced. */
    const char *const *columns; /* names, or numbers from 1; by default, all */
    size_t column_count;
    const char *map;
    const char *with, *with_column; /* the map's y: a file, a column of it or of the data's own */
    const char *mask, *mask_column;
    bool skip_nan;
    const char *const *where; /* conditions on a table's rows, such as "amount>=5" */
    size_t where_count;
    const char *date_format;

    /* How they are grouped: by default, into one result for each column. */
    bool has_axis;
    int32_t axis;
    const char *const *by; /* a table's columns, such as "account" or "date:month" */
    size_t by_count;
    const char *keys, *keys_column; /* an array's keys: a file, a column of it or of the data's */
    uint64_t groups;                /* with keys, how many there are; with `by`, the most allowed */

    /* How results are rounded. */
    uint64_t ddof;
    wf_type result_type; /* a floating type */
    bool as_decimal;     /* in place of a result type: every digit */

    /* Where the work is done. */
    const char *device; /* an id for wf_device_open; by default, the CPU */
    uint32_t threads;

    /* Files to write. */
    const char *output; /* one operation's results, as .npy */
    const char *save;   /* the exact states of stats */

    /* What the caller hears meanwhile. The callbacks run on the calling thread. */
    wf_notes notes;
    wf_progress *progress; /* for another thread to watch */
    /* Called before the first file is opened, and with false after the last has been closed. */
    void (*on_reading)(const struct wf_query *query, bool is_reading);
    /* Called with each table of data, before its rows are read. */
    void (*on_table)(const struct wf_data_file *table);
} wf_query;

/* ---- Results --------------------------------------------------------------------------------- */

/* In place of a type, for values that are kept as text: under as_decimal, and an integer that 256
 * bits don't hold, as a table can give. */
enum { WF_AS_TEXT = UINT8_MAX };

/* A column's rounded results: for each operation, an array with a value for each group. It is
 * small, since an archive may have half a million columns. */
typedef struct wf_result_set {
    uint64_t count, *shape;   /* of the groups; with no axis the count is 1, and the rank 0 */
    char *values;             /* those of each operation in turn */
    wf_buffer *texts;         /* or NULL; a value of WF_AS_TEXT is an offset into it */
    uint8_t types[WF_OP_END]; /* 0 for an operation that wasn't asked for */
    uint8_t rank;
} wf_result_set;

/* An operation's values, of its type, in row-major order. */
void *wf_result_values(const wf_result_set *results, wf_op operation);
/* One value as text, which may be in `scratch`. NULL if it doesn't exist: it wasn't asked for, or
 * it is an extreme or index of no elements. */
const char *wf_result_text(const wf_result_set *results, wf_op operation, uint64_t group,
                           wf_digits *scratch);

/* An accumulator, or else its saved bytes, which mostly take a tenth of the memory. At most one of
 * the two is set. */
typedef struct wf_column_state {
    wf_accumulator *accumulator;
    struct wf_packed_state *packed;
} wf_column_state;

/* A table's column or an array, joined across the files. One from an .npy or raw file has neither a
 * name nor a number. */
typedef struct wf_report_column {
    char *name;      /* first, since the tree of names takes a column for a pointer to a name */
    uint32_t number; /* in its table, from 1 */
    char digits[11]; /* that number, which stands for a name that it lacks */
    bool is_integer; /* every element was */
    bool is_wanted;  /* it is an array, was chosen, or has a number in it */
    char *problem;   /* the message that says why it is of no use, or NULL */
    uint64_t missing, skipped_words;
    wf_result_set results;

    /* The engine's own. */
    wf_column_state state;
    bool has_signed;
    bool has_bad_cell;      /* that is its problem */
    bool hides_numbers;     /* its problem is something else, but it is known to be numeric */
    bool has_plain_numbers; /* it is a table's column of numbers with no unit */
    wf_unit unit;
    /* Sets of its files' decimal marks: those that their cells show, and those that fractions such
     * as 1.200 were read with by default. */
    uint8_t known_marks, assumed_marks;
    const char *absent_from;               /* the name of the first file that lacks it */
    size_t last_file;                      /* the count of files when it was last added to */
    struct wf_report_column *next_present; /* in the report's list */
    /* Under --by and --where: the column of the files before that it joins, which is known before
     * it is read; and its number among the groups' columns, from 1. */
    struct wf_report_column *joins;
    uint32_t group_column;
} wf_report_column;

/* NULL for a column with neither name nor number. */
static inline const char *wf_column_title(const wf_report_column *column) {
    return column->name ? column->name : column->number ? column->digits : NULL;
}

/* The groups that `by` made of a table's rows, sorted by key. Every column's results are then a
 * vector with a value for each. All the texts are UTF-8, but may hold control characters. */
typedef struct wf_group_keys {
    wf_strings titles;  /* one for each of `by`, such as "date:month"; none without it */
    uint64_t count;     /* of the groups, which may be 0 */
    const char **first; /* each group's first key; its others follow, each after a NUL */
    char *text;         /* which those point into */
} wf_group_keys;

/* A group's key in one of the `by` columns. That of empty cells is "". */
static inline const char *wf_group_key(const wf_group_keys *keys, uint64_t group, size_t column) {
    const char *key = keys->first[group];
    while (column-- > 0) key += strlen(key) + 1;
    return key;
}

typedef struct wf_report {
    /* The first `count` have results, and there is at least one. Then come those that were left
     * out, for a problem or for having no numbers. */
    wf_report_column **columns;
    size_t count, left_out_count;
    bool is_vector; /* --axis made the columns of a table into one result */
    wf_group_keys keys;
    uint64_t ddof;
    size_t map_mistake; /* after a bad map: the position of the mistake, from 1; else 0 */

    /* The engine's own. */
    size_t capacity;
    void *names, *numbers;     /* search trees of the columns; the first of each number */
    wf_report_column *present; /* those that every file so far has had */
    size_t file_count;
    const char *first_name; /* of those files */
} wf_report;

/* Reduces the query's files, and writes any that it names. Free the report even after a failure. */
bool wf_query_run(const wf_query *query, wf_report *report, wf_error *error);
/* Likewise, for files of saved states, which are joined in order. It gives stats. */
bool wf_query_merge(const wf_query *query, wf_report *report, wf_error *error);
void wf_report_free(wf_report *report);

/* ---- The fields of stats --------------------------------------------------------------------- */

/* A field is an operation, or this. */
enum { WF_FIELD_DDOF = WF_NO_OP };

typedef struct wf_stats_fields {
    int count;
    wf_op items[WF_OP_END];
} wf_stats_fields;

/* In the order in which they are shown: the count, the moments, the ddof, and the extremes. */
wf_stats_fields wf_list_stats_fields(void);
const char *wf_field_name(wf_op field);
/* As wf_result_text. */
const char *wf_field_text(const wf_report *report, const wf_result_set *results, wf_op field,
                          uint64_t group, wf_digits *scratch);

#endif
