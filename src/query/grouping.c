/* Reduces tables under --by and --where. Every file's rows go through the clauses, and into one set
 * of groups. Without --by there is a single group, whose states become the columns' accumulators.
 *
 * A row's place in the input isn't known while threads read it. So an index is kept as a piece and
 * a row in that piece, which are in the same order, and is put right when a state is read. */
#include <stdlib.h>

#include "api/accumulator.h"
#include "query/clauses.h"
#include "query/groups.h"

/* Among the groups' columns, this one has a zero for every row. */
enum { ROW_COLUMN = 0 };

/* Where a selection's operands are among a batch's runs of numbers. */
typedef struct operand_runs {
    int32_t of[WF_ROLES]; /* -1 for one that it doesn't have */
} operand_runs;

typedef struct worker {
    wf_clause_batch batch;
    double operands[2][WF_MAX_BATCH_ROWS], mapped[WF_MAX_BATCH_ROWS];
    /* These have an item, or a run of them, for each selection of the current file. The first has
     * one more, for ROW_COLUMN. */
    wf_row_values *values;
    bool *has_floats;
    wf_number *changed; /* by a mask or a map */
} worker;

struct wf_grouping {
    const wf_job *job;
    wf_clauses clauses;
    wf_groups *groups[WF_ROW_LISTS];
    uint32_t threads, column_count;
    wf_clause_worker **clause_workers;
    wf_buffer pieces; /* a wf_piece_start for each */
    uint64_t rows;
    wf_number *zeros; /* for ROW_COLUMN, if the query may end as a count of rows; else NULL */
    uint32_t *order;  /* at the end: the groups by key */
    uint64_t group_count;

    /* Of the current file. */
    const char *file_name;
    const wf_selection *selections;
    operand_runs *runs;
    uint32_t count, value_runs;
    uint64_t first_piece;
    worker **workers;
};

/* ---- Starting -------------------------------------------------------------------------------- */

bool wf_start_grouping(const wf_job *job, wf_grouping **made) {
    const wf_query *query = job->query;
    wf_grouping *grouping = *made = calloc(1, sizeof *grouping);
    if (!grouping) return wf_out_of_memory(job->error);
    grouping->job = job;
    if (!wf_start_clauses(job, &grouping->clauses)) return false;
    const uint32_t threads = job->reading.threads;
    grouping->clause_workers = calloc(threads, sizeof(wf_clause_worker *));
    grouping->workers = calloc(threads, sizeof(worker *));
    if (!grouping->clause_workers || !grouping->workers) return wf_out_of_memory(job->error);
    grouping->threads = threads;
    const wf_state_layout layout = wf_layout_for(wf_kept_operations(query), query->skip_nan);
    const uint64_t most = query->groups ? wf_smaller(query->groups, INT32_MAX) : WF_MOST_GROUPS;
    for (int i = 0; i < WF_ROW_LISTS; i++) {
        grouping->groups[i] = wf_groups_create(&layout, threads, most);
        if (!grouping->groups[i]) return wf_out_of_memory(job->error);
    }
    if (query->operation != WF_COUNT || query->column_count || query->map || query->mask_column)
        return true;
    grouping->zeros = calloc(WF_MAX_BATCH_ROWS, sizeof *grouping->zeros);
    for (size_t i = 0; grouping->zeros && i < WF_MAX_BATCH_ROWS; i++)
        grouping->zeros[i].kind = WF_NUMBER_INTEGER;
    return grouping->zeros || wf_out_of_memory(job->error);
}

void wf_free_grouping(wf_grouping *grouping) {
    if (!grouping) return;
    for (uint32_t i = 0; i < grouping->threads; i++)
        wf_free_clause_worker(grouping->clause_workers[i]);
    for (int i = 0; i < WF_ROW_LISTS; i++) wf_groups_destroy(grouping->groups[i]);
    wf_buffer_free(&grouping->pieces);
    free(grouping->clause_workers);
    free(grouping->workers);
    free(grouping->clauses.items);
    free(grouping->order);
    free(grouping->zeros);
    free(grouping);
}

bool wf_bind_grouping(wf_grouping *grouping, wf_data_file *file, wf_report *report) {
    if (file->format->scan_rows)
        return wf_bind_clauses(grouping->job, &grouping->clauses, file, &report->keys.titles);
    return wf_refuse(
        grouping->job->error,
        "%s: --by and --where are for tables, and this is %s; for an array, use --keys or --mask",
        file->name, file->format->name);
}

bool wf_is_key_column(const wf_grouping *grouping, uint32_t column) {
    const wf_clauses *clauses = &grouping->clauses;
    for (size_t i = clauses->query->where_count; i < clauses->count; i++)
        if (clauses->items[i].column == column) return true;
    return false;
}

/* ---- A batch --------------------------------------------------------------------------------- */

static const wf_number *run_of(const wf_rows *rows, int32_t run) {
    return run < 0 ? NULL : rows->numbers + (size_t)run * rows->stride;
}

static void round_numbers(const wf_number *numbers, size_t count, double *to) {
    for (size_t i = 0; i < count; i++) {
        wf_element element;
        (void)wf_element_of_number(&numbers[i], 'x', i, &element); /* a table's keep the rules */
        const uint64_t bits = wf_element_round(&element);
        memcpy(&to[i], &bits, sizeof bits);
    }
}

/* The library applies a map only within a reduction, so this takes the greatest of each row of one.
 */
static bool apply_map(const wf_job *job, worker *own, const wf_row_values *values, size_t count,
                      wf_number *to, wf_error *error) {
    wf_array views[2];
    for (int i = 0; i < 2; i++)
        views[i] = (wf_array){own->operands[i], WF_F64, 2, {count, 1}, {1, 1}};
    round_numbers(values->x, count, own->operands[0]);
    if (values->y) round_numbers(values->y, count, own->operands[1]);
    const wf_options options = {.size = sizeof options, .threads = 1, .map = job->work.map};
    if (!wf_succeeded(wf_reduce_axes(WF_MAX, views, values->y ? views + 1 : NULL, WF_AXIS(1),
                                     own->mapped, WF_F64, &options),
                      error))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &own->mapped[i], sizeof bits);
        const bool is_missing = !values->x[i].kind || (values->y && !values->y[i].kind);
        to[i] = is_missing ? (wf_number){0} : wf_number_of_bits(bits, &wf_types[WF_F64]);
    }
    return true;
}

static bool prepare_values(const wf_grouping *grouping, worker *own, const wf_rows *rows,
                           uint32_t number, wf_error *error) {
    const int32_t *runs = grouping->runs[number].of;
    wf_row_values *values = &own->values[number];
    *values = (wf_row_values){rows->numbers + (size_t)runs[WF_ROLE_X] * rows->stride,
                              run_of(rows, runs[WF_ROLE_Y]),
                              grouping->selections[number].into->group_column};
    /* A fraction makes its column floating, even in a row that is left out. */
    own->has_floats[number] = own->has_floats[number] || wf_has_fractions(values->x, rows->count) ||
                              wf_has_fractions(values->y, rows->count);
    const wf_number *mask = run_of(rows, runs[WF_ROLE_MASK]);
    if (!mask && !grouping->job->work.map) return true;

    if (!own->changed) own->changed = calloc(grouping->count * rows->stride, sizeof *own->changed);
    if (!own->changed) return wf_out_of_memory(error);
    wf_number *changed = own->changed + number * rows->stride;
    if (grouping->job->work.map) {
        if (!apply_map(grouping->job, own, values, rows->count, changed, error)) return false;
        *values = (wf_row_values){changed, NULL, values->column};
    }
    for (size_t i = 0; mask && i < rows->count; i++)
        changed[i] = wf_is_nonzero(&mask[i]) ? values->x[i] : (wf_number){0};
    values->x = changed;
    return true;
}

static worker *find_worker(wf_grouping *grouping, uint32_t number) {
    if (!grouping->workers[number]) grouping->workers[number] = calloc(1, sizeof(worker));
    worker *own = grouping->workers[number];
    if (own && !own->values) own->values = calloc(grouping->count + 1, sizeof *own->values);
    if (own && !own->has_floats)
        own->has_floats = calloc(grouping->count + 1, sizeof *own->has_floats);
    return own && own->values && own->has_floats ? own : NULL;
}

static bool take_rows(void *context, uint32_t number, const wf_rows *rows, wf_bad_text *bad,
                      wf_error *error) {
    wf_grouping *grouping = context;
    worker *own = find_worker(grouping, number);
    if (!own) return wf_out_of_memory(error);
    wf_clause_batch *batch = &own->batch;
    batch->rows = rows;
    batch->value_runs = grouping->value_runs;
    batch->counts_rows = grouping->zeros;
    batch->piece = grouping->first_piece + rows->piece;
    if (!wf_apply_clauses(&grouping->clauses, &grouping->clause_workers[number], batch, bad, error))
        return false;
    for (uint32_t i = 0; i < grouping->count; i++)
        if (!prepare_values(grouping, own, rows, i, error)) return false;
    own->values[grouping->count] = (wf_row_values){grouping->zeros, NULL, ROW_COLUMN};
    for (int i = 0; i < WF_ROW_LISTS; i++) {
        const wf_kept_rows *kept = &batch->kept[i];
        const wf_keyed_rows keyed = {kept->count,
                                     kept->rows,
                                     kept->keys,
                                     own->values,
                                     grouping->count + batch->counts_rows,
                                     batch->piece << WF_PIECE_BITS | rows->first};
        if (!wf_groups_add(grouping->groups[i], number, &keyed, error)) return false;
    }
    return true;
}

static bool end_piece(void *context, uint64_t rows, uint64_t lines_above) {
    wf_grouping *grouping = context;
    const wf_piece_start start = {grouping->rows, lines_above, grouping->file_name};
    wf_buffer_add(&grouping->pieces, &start, sizeof start);
    grouping->rows += rows;
    return !grouping->pieces.failed;
}

/* ---- A file ---------------------------------------------------------------------------------- */

/* The columns that are read from it, each of them once as numbers and once as text. */
typedef struct plan {
    wf_column_request *requests;
    uint32_t *text_columns, *request_of; /* for each column: its request's number plus 1, or 0 */
    uint32_t request_count, text_count;
} plan;

static uint32_t request(plan *reading, uint32_t column, bool required) {
    if (!reading->request_of[column]) reading->request_of[column] = ++reading->request_count;
    wf_column_request *found = &reading->requests[reading->request_of[column] - 1];
    found->index = column;
    found->required |= required;
    return reading->request_of[column] - 1;
}

static void make_plan(wf_grouping *grouping, plan *reading) {
    for (uint32_t i = 0; i < grouping->count; i++)
        for (int role = WF_ROLE_X; role < WF_ROLES; role++) {
            const wf_selection *each = &grouping->selections[i];
            grouping->runs[i].of[role] =
                each->operands[role].file
                    ? (int32_t)request(reading, each->operands[role].index, each->required[role])
                    : -1;
        }
    grouping->value_runs = reading->request_count;
    for (size_t i = 0; i < grouping->clauses.count; i++) {
        wf_clause *each = &grouping->clauses.items[i];
        if (each->is_number)
            each->number_run =
                request(reading, each->column, wf_is_ordered_comparison(each) && !each->is_date);
        each->text_run = 0;
        while (each->text_run < reading->text_count &&
               reading->text_columns[each->text_run] != each->column)
            each->text_run++;
        if (each->text_run == reading->text_count)
            reading->text_columns[reading->text_count++] = each->column;
    }
}

static bool check_numbers(const wf_grouping *grouping, const wf_data_file *file) {
    for (size_t i = 0; i < grouping->clauses.count; i++) {
        const wf_clause *each = &grouping->clauses.items[i];
        if (!each->is_number) continue;
        const wf_evidence seen = wf_gather_evidence(grouping->clause_workers, grouping->threads, i);
        if (!wf_check_numbers(each, &seen, file, grouping->job->error)) return false;
    }
    return true;
}

/* The column's accumulator stays empty, but says whether the column is floating. */
static bool take_summaries(const wf_grouping *grouping, uint32_t number) {
    const wf_job *job = grouping->job;
    const wf_selection *selection = &grouping->selections[number];
    wf_state_header *header = &selection->into->state.accumulator->state.header;
    header->is_floating = job->work.map;
    for (uint32_t i = 0; i < grouping->threads; i++)
        if (grouping->workers[i]) header->is_floating |= grouping->workers[i]->has_floats[number];
    const int32_t *runs = grouping->runs[number].of;
    for (int role = WF_ROLE_X; role < WF_ROLES; role++)
        if (runs[role] >= 0 && (role == WF_ROLE_X || runs[role] != runs[WF_ROLE_X]) &&
            !wf_take_summary(job, selection, (wf_role)role, (uint32_t)runs[role]))
            return false;
    return true;
}

static bool scan(wf_grouping *grouping, wf_data_file *file, plan *reading) {
    const wf_job *job = grouping->job;
    make_plan(grouping, reading);
    const wf_row_sink sink = {
        reading->text_columns,   reading->text_count, take_rows, end_piece, grouping,
        grouping->zeros != NULL, grouping->value_runs};
    bool done =
        wf_start_rows(job, file, reading->requests, reading->request_count) &&
        (file->format->scan_rows(file, &sink, job->error) || wf_blame(job->error, file->name));
    for (uint32_t i = 0; i < grouping->count && done; i++) done = take_summaries(grouping, i);
    return done && check_numbers(grouping, file);
}

bool wf_group_rows(wf_grouping *grouping, wf_data_file *file, const wf_selection *selections,
                   uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        wf_report_column *each = selections[i].into;
        each->group_column = each->joins && each->joins->group_column ? each->joins->group_column
                                                                      : ++grouping->column_count;
        if (each->joins) each->joins->group_column = each->group_column;
    }
    grouping->file_name = file->name;
    grouping->selections = selections;
    grouping->count = count;
    grouping->first_piece = grouping->pieces.size / sizeof(wf_piece_start);
    grouping->runs = calloc(count + 1, sizeof *grouping->runs);
    plan reading = {.requests = calloc(file->column_count, sizeof *reading.requests),
                    .text_columns = calloc(file->column_count, sizeof *reading.text_columns),
                    .request_of = calloc(file->column_count, sizeof *reading.request_of)};
    const bool done =
        grouping->runs && reading.requests && reading.text_columns && reading.request_of
            ? scan(grouping, file, &reading)
            : wf_out_of_memory(grouping->job->error);
    for (worker **each = grouping->workers; each < grouping->workers + grouping->threads; each++) {
        if (!*each) continue;
        free((*each)->values);
        free((*each)->has_floats);
        free((*each)->changed);
        free(*each);
        *each = NULL;
    }
    free(reading.requests);
    free(reading.text_columns);
    free(reading.request_of);
    free(grouping->runs);
    return done;
}

/* ---- The end --------------------------------------------------------------------------------- */

static const wf_piece_start *pieces_of(const wf_grouping *grouping) {
    return (const void *)grouping->pieces.bytes;
}

void wf_grouped_state(const wf_grouping *grouping, const wf_report_column *column, uint64_t group,
                      wf_state *state) {
    enum { AHEAD = 8 }; /* callers go through the groups in order */
    const wf_groups *groups = grouping->groups[WF_EITHER_READING];
    if (group + AHEAD < grouping->group_count)
        wf_groups_prefetch_state(groups, grouping->order[group + AHEAD], column->group_column);
    wf_groups_state(groups, grouping->order[group], column->group_column, state);
    state->header.is_floating = !column->is_integer;
    state->positions = grouping->rows;
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        uint64_t *index = &state->extreme[which].index;
        const bool is_kept =
            state->extreme[which].kind && wf_has_index(state->header.fields, which);
        *index = is_kept ? pieces_of(grouping)[*index >> WF_PIECE_BITS].row +
                               *index % (1 << WF_PIECE_BITS)
                         : 0;
    }
}

static bool fill_accumulator(const wf_grouping *grouping, wf_report_column *column) {
    if (column->problem) return true;
    if (!wf_unpack_state(&column->state, grouping->job->error)) return false;
    wf_state state;
    column->is_integer = wf_is_integer_state(&column->state);
    wf_grouped_state(grouping, column, 0, &state);
    return wf_succeeded(wf_accumulator_write(column->state.accumulator, NULL, &state),
                        grouping->job->error);
}

/* Where every column but the keys is text, count has nothing to count but the rows. */
static bool add_row_column(const wf_grouping *grouping, wf_report *report) {
    wf_error *error = grouping->job->error;
    for (size_t i = 0; i < report->count; i++)
        if (report->columns[i]->is_wanted || !report->columns[i]->has_bad_cell) return true;
    wf_report_column *rows = wf_report_add(report, "count", 0, error);
    if (!rows) return false;
    rows->is_wanted = true;
    rows->group_column = ROW_COLUMN;
    return wf_succeeded(wf_accumulator_create(WF_KEEP(WF_COUNT), NULL, &rows->state.accumulator),
                        error);
}

bool wf_finish_grouping(wf_grouping *grouping, wf_report *report) {
    const wf_job *job = grouping->job;
    wf_groups *groups = grouping->groups[WF_EITHER_READING];
    int reading;
    if (!wf_settle_reading(&grouping->clauses, grouping->clause_workers, grouping->threads,
                           pieces_of(grouping), &reading, job->error) ||
        !wf_groups_finish(groups, reading == WF_EITHER_READING ? NULL : grouping->groups[reading],
                          &report->keys.count, job->error))
        return false;
    if (report->keys.count == 0 && grouping->rows && job->query->where_count)
        wf_note(&job->query->notes, "note: --where keeps no row");
    grouping->group_count = report->keys.count;
    grouping->order = wf_sort_groups(groups, &report->keys);
    if (!grouping->order) return wf_out_of_memory(job->error);
    if (grouping->zeros && !add_row_column(grouping, report)) return false;
    if (job->query->by_count) return true;
    report->keys.count = 0;
    for (size_t i = 0; i < report->count; i++)
        if (!fill_accumulator(grouping, report->columns[i])) return false;
    return true;
}
