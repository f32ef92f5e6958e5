/* What the files of the query engine share. A query goes through these stages:
 *
 *   validate.c checks the options;
 *   query.c    opens the files one after another;
 *   select.c   chooses each file's columns, and the operands that are read beside them;
 *   arrays.c   reduces binary arrays, whole or along an axis, from the blocks of inputs.c;
 *              under --keys, it hands them to keyed_arrays.c;
 *   tables.c   reduces tables, and anything that is paired with one;
 *              under --by and --where, grouping.c does;
 *   report.c   joins each file's columns to those of the files before it;
 *   finish.c   decides which columns are shown, and has results.c round them;
 *   saving.c   writes the results or the states to a file, and loads states for a merge.
 *
 * Another kind of operand, such as weights, is another wf_role. Another way to group
 * elements fills a wf_result_set as the reduction along an axis does. Work that needs several
 * passes can open a file again with wf_reopen. */
#ifndef WF_QUERY_ENGINE_H
#define WF_QUERY_ENGINE_H

#include "io/format.h"
#include "io/walk.h"
#include "query/query.h"
#include "state/state.h"

typedef struct wf_keys wf_keys;
typedef struct wf_grouping wf_grouping;

/* A query that is running. A function that takes one and returns false has set its error. */
typedef struct wf_job {
    const wf_query *query;
    wf_error *error;
    wf_options work; /* for the library */
    wf_open_options opening;
    wf_reader_options reading;
    wf_markers markers;    /* the numbers that mark an array's element as missing */
    const wf_keys *keys;   /* under --keys; else NULL */
    wf_grouping *grouping; /* under --by or --where; else NULL */
} wf_job;

static inline bool wf_is_standard_input(const char *path) {
    return path && strcmp(path, "-") == 0;
}

static inline bool wf_has_keys(const wf_query *query) {
    return query->keys || query->keys_column;
}

static inline bool wf_has_clauses(const wf_query *query) {
    return query->by_count || query->where_count;
}

/* What messages call a file. */
const char *wf_name_of(const wf_query *query, const char *path);
/* Close it even after a failure. */
bool wf_open(const wf_job *job, wf_data_file *file, const char *path);
/* Opens it again if it has been consumed. A pipe can't be. */
bool wf_reopen(const wf_job *job, wf_data_file *file);

/* The operations that the query's accumulators keep. */
uint32_t wf_kept_operations(const wf_query *query);

/* ---- Checking the options (validate.c) ------------------------------------------------------- */

/* Fails for options that are wrong whatever the files hold. */
bool wf_check_query(const wf_query *query, wf_error *error);
/* Makes any map, and checks it and its y against each other. The caller destroys it, even after a
 * failure. Sets *mistake as for a report's map_mistake. */
bool wf_make_map(const wf_query *query, wf_map **map, size_t *mistake, wf_error *error);

/* ---- Selecting columns (select.c) ------------------------------------------------------------ */

/* What an operand is for. */
typedef enum wf_role { WF_ROLE_X, WF_ROLE_Y, WF_ROLE_MASK, WF_ROLES } wf_role;

typedef struct wf_column_ref {
    wf_data_file *file; /* NULL if there is no such operand */
    uint32_t index;
} wf_column_ref;

static inline wf_label wf_label_of(wf_column_ref column) {
    return wf_column_label(column.file, column.index);
}

/* Sets the index of the column that the user's word names or, failing that, numbers from 1. */
bool wf_find_column(const wf_job *job, wf_column_ref *ref, const char *word);
/* Fails, with a list of the columns that the option could choose. */
bool wf_ask_for_column(const wf_job *job, const wf_data_file *file, const char *option_name);

/* The work on one column of one file. */
typedef struct wf_selection {
    wf_report_column *into;
    wf_column_ref operands[WF_ROLES];
    bool required[WF_ROLES]; /* a word in that operand is an error, not a reason to leave it out */
} wf_selection;

/* Where an operand other than x comes from. With a column but no path, it is the data's own file.
 */
typedef struct wf_role_source {
    const char *path, *column;
    const char *option_name; /* of the option that gives the column */
    wf_data_file file;
} wf_role_source;

static inline bool wf_is_given(const wf_role_source *source) {
    return source->path || source->column;
}

/* What the options ask for, of every file. */
typedef struct wf_selector {
    const wf_job *job;
    uint32_t data_files;        /* how many of the query's files give x */
    const char *const *columns; /* for x */
    size_t column_count;
    bool columns_were_used;
    wf_role_source sources[WF_ROLES]; /* that of x is unused */
} wf_selector;

/* Gives the options their roles, and for an operation on two arrays the files too. */
bool wf_start_selector(wf_selector *selector, const wf_job *job);
uint32_t wf_selection_count(const wf_selector *selector, const wf_data_file *file);
/* Makes the file's selection `number`, with a new column in `part`. One that can't be made, and
 * wasn't asked for by name, gives a column with a problem. `earlier` is of the files before. */
bool wf_select(wf_selector *selector, wf_data_file *file, uint32_t number, const wf_report *earlier,
               wf_report *part, wf_selection *made);
/* Selects the single array that a file gives to a join along axis 0. */
bool wf_select_part(wf_selector *selector, wf_data_file *file, wf_column_ref *part);

/* ---- The arrays of one reduction (inputs.c, masks.c) ----------------------------------------- */

/* The data, and the second operand and mask that are read beside it. The caller sets the fields
 * down to `mask`, and leaves the rest zero. */
typedef struct wf_inputs {
    const wf_job *job;
    const wf_column_ref *parts; /* joined along axis 0 */
    uint32_t part_count;
    wf_column_ref y, mask; /* either may be absent; `y` goes with a single part */

    wf_join join;
    wf_reader *mask_reader;
    bool has_floats, has_signed; /* in the data or `y`; booleans count as signed, as in NumPy */
    uint32_t current_part;       /* the one that `walk` is over, unless that is over them all */
    wf_walk *walk;
    wf_buffer mask_scratch, marked_scratch;
    uint64_t missing; /* the elements so far that a marker matched */
} wf_inputs;

/* Checks that their shapes fit together. Close them even after a failure. */
bool wf_open_inputs(wf_inputs *inputs);
/* Checks that the data has the query's axis, and gives it as counted from 0. */
bool wf_find_axis(const wf_inputs *inputs, uint32_t *axis);
/* Blocks then come from one part, in its own coordinates. Earlier parts are closed. */
bool wf_walk_part(wf_inputs *inputs, uint32_t part, wf_need need);
/* Blocks then come from the whole join. */
bool wf_walk_join(wf_inputs *inputs, wf_slabs slabs, uint32_t axis);
/* As wf_walk_next. The mask has a type that the library takes, and leaves out missing elements. */
bool wf_next_block(wf_inputs *inputs, wf_block *block);
void wf_close_inputs(wf_inputs *inputs);

/* Of a block's views, these give the second operand and the mask, or NULL. */
static inline const wf_array *wf_y_among(const wf_inputs *inputs, const wf_array *views) {
    return inputs->y.file ? views + 1 : NULL;
}

static inline const wf_array *wf_mask_among(const wf_inputs *inputs, const wf_array *views) {
    if (!inputs->mask.file && !inputs->job->markers.count) return NULL;
    return views + (inputs->y.file ? 2 : 1);
}

/* These three give false if out of memory. */

/* Makes the block's last input a mask of integers of 1 or 4 bytes, in `scratch` if need be. As in
 * NumPy, -0.0 is zero and NaN is not. */
bool wf_narrow_mask(wf_block *block, wf_buffer *scratch);
/* Clears present[i] where element i equals a marker. For a floating type the marker is rounded to
 * it first, unless that would make it zero or infinite. */
bool wf_clear_marked(const wf_markers *markers, const void *elements, wf_type type, size_t count,
                     uint8_t *present);
/* Makes the input after the block's `operands` a mask in `scratch` that leaves out their marked
 * elements too, and adds how many those are to *missing. Any mask that it has is narrow already. */
bool wf_mask_marked(wf_block *block, uint32_t operands, const wf_markers *markers,
                    wf_buffer *scratch, uint64_t *missing);

/* ---- Reducing (arrays.c, tables.c) ----------------------------------------------------------- */

/* `parts` takes the place of the selection's x. They are joined along axis 0. */
bool wf_reduce_arrays(const wf_job *job, const wf_selection *selection, const wf_column_ref *parts,
                      uint32_t count);
/* For selections of which some operand is a table's. In each role, they all have one file. */
bool wf_reduce_rows(const wf_job *job, const wf_selection *selections, uint32_t count);

/* As a table's start_rows, but the error names the file. */
bool wf_start_rows(const wf_job *job, wf_data_file *table, const wf_column_request *requests,
                   uint32_t count);
/* Records in the selection's column what reading found in one of its operands, which was the
 * table's request of this number. */
bool wf_take_summary(const wf_job *job, const wf_selection *selection, wf_role role,
                     uint32_t request);

/* The exact number that an element's bits stand for. */
wf_number wf_number_of_bits(uint64_t bits, const wf_type_row *type);
/* Whether any is not an integer. `cells` may be NULL. */
bool wf_has_fractions(const wf_number *cells, size_t count);

static inline bool wf_is_nonzero(const wf_number *cell) {
    return cell->kind >= WF_NUMBER_INFINITY ||
           (cell->kind != WF_NUMBER_MISSING && (cell->low || cell->high));
}

/* ---- Arrays by key (keys.c, keyed_arrays.c) -------------------------------------------------- */

/* Keys that have all been checked. Starts as {0}. */
struct wf_keys {
    const wf_array_info *info;
    uint64_t groups;
    wf_label label;
    int64_t own_column; /* their index, if they are in the data's own file; else -1 */
    struct wf_key_file *file;
};

/* Close them even after a failure. */
bool wf_open_keys(const wf_job *job, wf_keys *keys);
/* Gives a run of them, in row-major order, which lasts until the next call. */
bool wf_read_key_run(const wf_keys *keys, uint64_t first, uint64_t count, wf_array *view,
                     wf_error *error);
void wf_close_keys(wf_keys *keys);

/* For open inputs. `axis` is 0 if the query has none. With --save, the states stay in the column.
 */
bool wf_reduce_by_keys(wf_inputs *inputs, uint32_t axis, wf_report_column *into);

/* ---- Tables by key (grouping.c) -------------------------------------------------------------- */

/* Free it even after a failure; NULL is allowed. */
bool wf_start_grouping(const wf_job *job, wf_grouping **grouping);
void wf_free_grouping(wf_grouping *grouping);
/* For each file in turn: finds the columns of --by and --where, and then reads the rows. The
 * selections' operands are all in that file. */
bool wf_bind_grouping(wf_grouping *grouping, wf_data_file *file, wf_report *report);
bool wf_is_key_column(const wf_grouping *grouping, uint32_t column);
bool wf_group_rows(wf_grouping *grouping, wf_data_file *file, const wf_selection *selections,
                   uint32_t count);
/* After the last file. Gives the report its keys or, without --by, its columns their states. */
bool wf_finish_grouping(wf_grouping *grouping, wf_report *report);
/* A column's state in one of the report's groups. For any thread. */
void wf_grouped_state(const wf_grouping *grouping, const wf_report_column *column, uint64_t group,
                      wf_state *state);

/* ---- The report (report.c, finish.c) --------------------------------------------------------- */

enum { WF_DECIMAL_POINT = 1, WF_DECIMAL_COMMA = 2 }; /* in a column's sets of marks */

typedef struct wf_packed_state {
    uint64_t size;
    bool is_integer;
    char bytes[];
} wf_packed_state;

/* Each does nothing if the state is in that form already, or if there is none. */
bool wf_pack_state(wf_column_state *state, wf_error *error);
bool wf_unpack_state(wf_column_state *state, wf_error *error);
/* As wf_accumulator_is_integer, in either form. */
bool wf_is_integer_state(const wf_column_state *state);
void wf_drop_state(wf_column_state *state);
/* Packs the state of one of the report's columns, if they are many. */
bool wf_spare_memory(const wf_report *report, wf_report_column *column, wf_error *error);

static inline bool wf_is_usable(const wf_report_column *column) {
    return column->is_wanted && !column->problem;
}

/* NULL on failure. A name that is taken gets the number after it. */
wf_report_column *wf_report_add(wf_report *report, const char *name, uint32_t number,
                                wf_error *error);
/* Leaves the column out for this reason, unless it has an earlier one. Fails only for want of
 * memory. The arguments may include error->text. */
bool wf_set_problem(wf_report_column *column, wf_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

typedef enum wf_join_rule {
    WF_JOIN_BY_NAME,   /* or by number, where either has no name */
    WF_JOIN_BY_CHOICE, /* in the order of the --column options */
    WF_JOIN_SAVED      /* by name, and indices that were placed stay where they are */
} wf_join_rule;

/* Sets the `joins` of each of the part's columns, for wf_join_report to follow. */
void wf_match_columns(wf_report *report, wf_report *part, wf_join_rule rule);
/* Joins what came of one more file, of this name. The caller still frees the part. */
bool wf_join_report(const wf_job *job, wf_report *report, wf_report *part, const char *name,
                    wf_join_rule rule);

/* Rounds the usable columns. Fails if there is none, or if leaving one out could go unnoticed. */
bool wf_round_report(const wf_job *job, wf_report *report);
/* Makes notes of what was left out, and moves the columns that were to the end. */
bool wf_set_aside_the_rest(const wf_job *job, wf_report *report);

/* ---- Rounding (results.c) -------------------------------------------------------------------- */

/* Data of mixed kinds is of the earliest. */
typedef enum wf_data_kind { WF_FLOATING_DATA, WF_SIGNED_DATA, WF_UNSIGNED_DATA } wf_data_kind;

static inline wf_data_kind wf_kind_of_inputs(const wf_inputs *inputs) {
    if (inputs->has_floats || inputs->job->work.map) return WF_FLOATING_DATA;
    return inputs->has_signed ? WF_SIGNED_DATA : WF_UNSIGNED_DATA;
}

/* Whether the operation's result has finitely many digits, and is a value, not a count or index. */
static inline bool wf_has_decimal_digits(wf_op operation) {
    return wf_is_whole(operation, true) && !wf_is_whole(operation, false);
}

/* The rounding of one column. The caller sets the first two fields, and frees the scratch. */
typedef struct wf_rounding {
    const wf_job *job;
    wf_report_column *column;
    wf_buffer scratch;
    const wf_group_keys *keys; /* for wf_round_grouped */
} wf_rounding;

/* Whole slices, as for wf_reduce_axes. */
typedef struct wf_slices {
    const wf_array *x, *y;
    uint32_t axis;
    wf_options work;
} wf_slices;

/* Allocates the column's results, for those of `operations` that are shown. Integers start at 64
 * bits. */
bool wf_start_results(wf_rounding *rounding, uint32_t operations, const wf_box *groups,
                      wf_data_kind kind);
/* Each of these rounds the results of a box of groups, as the query says. An integer that doesn't
 * fit widens all its operation's results, unless they are for a file. */
bool wf_round_state(wf_rounding *rounding, const wf_box *groups, const wf_accumulator *state);
/* This reads the data once for all the operations. It isn't for as_decimal. */
bool wf_round_slices(wf_rounding *rounding, const wf_box *groups, const wf_slices *slices);
/* This rounds all the groups of --by. */
bool wf_round_grouped(wf_rounding *rounding, const wf_box *groups);
/* Only its rank, shape and count are set. */
wf_array_info wf_result_shape(const wf_result_set *results);
void wf_free_results(wf_result_set *results);

/* ---- Files of results and states (saving.c) -------------------------------------------------- */

/* Refuses an output that is one of the query's inputs. */
bool wf_protect_inputs(const wf_job *job);
/* Finds what would keep the outputs from being written, so that a long read doesn't end in that. */
bool wf_check_outputs(const wf_job *job);
bool wf_write_results(const wf_job *job, const wf_report *report);
bool wf_save_states(const wf_job *job, wf_report *report);
/* Adds a column to `part` for each state of an open file. */
bool wf_load_states(const wf_job *job, const wf_data_file *file, wf_report *part);

#endif
