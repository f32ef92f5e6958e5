/* Stores a column's results, and fills them: from exact states, or straight from slices of the
 * data. Integer results start at 64 bits, and are widened when one doesn't fit. */
#include <stdlib.h>

#include "api/accumulator.h"
#include "os/memory.h"
#include "os/pool.h"
#include "query/engine.h"

/* ---- Storage --------------------------------------------------------------------------------- */

enum {
    ALIGNMENT = 16,   /* of each operation's values, as malloc's */
    WIDEST_BYTES = 32 /* of a WF_I256, which a value of WF_AS_TEXT replaces in place */
};

static size_t size_of(wf_type type) {
    return type == WF_AS_TEXT ? WIDEST_BYTES : wf_types[type].bytes;
}

static size_t bytes_for(wf_type type, uint64_t count) {
    return wf_divide_up(count * size_of(type), ALIGNMENT) * ALIGNMENT;
}

/* For WF_OP_END, this is the size of all the values. */
static size_t offset_of(const wf_result_set *results, wf_op operation) {
    size_t offset = 0;
    for (wf_op each = 1; each < operation; each++)
        if (results->types[each]) offset += bytes_for(results->types[each], results->count);
    return offset;
}

void *wf_result_values(const wf_result_set *results, wf_op operation) {
    return results->values + offset_of(results, operation);
}

wf_array_info wf_result_shape(const wf_result_set *results) {
    wf_array_info shape = {.rank = results->rank, .count = results->count};
    for (uint32_t axis = 0; axis < results->rank; axis++) shape.shape[axis] = results->shape[axis];
    return shape;
}

static bool refuse_size(const wf_rounding *rounding) {
    const wf_array_info shape = wf_result_shape(&rounding->column->results);
    return wf_refuse(rounding->job->error, "out of memory for a result of shape %s",
                     wf_format_shape(&shape).text);
}

static bool set_shape(wf_rounding *rounding, const wf_box *groups) {
    wf_result_set *results = &rounding->column->results;
    results->count = 1;
    if (groups->rank == 0) return true;
    results->shape = calloc(groups->rank, sizeof *results->shape);
    if (!results->shape) return wf_out_of_memory(rounding->job->error);
    results->rank = (uint8_t)groups->rank;
    bool overflowed = false;
    for (uint32_t axis = 0; axis < groups->rank; axis++) {
        results->shape[axis] = groups->extent[axis];
        overflowed |= __builtin_mul_overflow(results->count, groups->extent[axis], &results->count);
    }
    /* Then no size overflows, even with every operation at its widest. */
    return (!overflowed && results->count <= PTRDIFF_MAX / WIDEST_BYTES / WF_OP_END) ||
           refuse_size(rounding);
}

static wf_type first_type(const wf_query *query, wf_op operation, wf_data_kind kind) {
    if (wf_is_whole(operation, false)) return WF_I64; /* a count or an index */
    if (query->as_decimal && wf_has_decimal_digits(operation)) return WF_AS_TEXT;
    if (query->result_type) return query->result_type;
    if (!wf_is_whole(operation, kind != WF_FLOATING_DATA)) return WF_F64;
    return kind == WF_UNSIGNED_DATA && query->output ? WF_U64 : WF_I64;
}

bool wf_start_results(wf_rounding *rounding, uint32_t operations, const wf_box *groups,
                      wf_data_kind kind) {
    const wf_query *query = rounding->job->query;
    wf_result_set *results = &rounding->column->results;
    if (!set_shape(rounding, groups)) return false;
    for (wf_op each = 1; each < WF_OP_END; each++)
        if (query->operation ? each == query->operation
                             : wf_ops[each].is_in_stats && operations & WF_KEEP(each))
            results->types[each] = (uint8_t)first_type(query, each, kind);
    const size_t bytes = offset_of(results, WF_OP_END);
    results->values = calloc(bytes + 1, 1);
    if (!results->values) return refuse_size(rounding);
    /* Faulting in small pages takes longer than summing short rows does. */
    wf_pages_prefer_huge(results->values, bytes);
    return true;
}

/* The next type for integers that have overflowed this one, or 0. */
static wf_type wider_than(wf_type type) {
    return type == WF_I64 ? WF_I128 : type == WF_I128 ? WF_I256 : type == WF_I256 ? WF_AS_TEXT : 0;
}

/* Any operation's values may move. Widening to WF_AS_TEXT loses this one's values so far. */
static bool widen(wf_rounding *rounding, wf_op operation) {
    wf_result_set *results = &rounding->column->results;
    const wf_type type = results->types[operation], wider = wider_than(type);
    const size_t later = offset_of(results, operation + 1), all = offset_of(results, WF_OP_END);
    const size_t growth = bytes_for(wider, results->count) - bytes_for(type, results->count);
    char *values = realloc(results->values, all + growth + 1);
    if (!values) return refuse_size(rounding);
    memmove(values + later + growth, values + later, all - later);
    results->values = values;
    results->types[operation] = (uint8_t)wider;
    if (wider == WF_AS_TEXT) return true;

    int8_t *own = wf_result_values(results, operation);
    const size_t from = size_of(type), to = size_of(wider);
    for (uint64_t i = results->count; i-- > 0;) {
        int8_t *value = memmove(own + i * to, own + i * from, from);
        memset(value + from, value[from - 1] < 0 ? 0xff : 0, to - from);
    }
    return true;
}

void wf_free_results(wf_result_set *results) {
    if (results->texts) wf_buffer_free(results->texts);
    free(results->texts);
    free(results->values);
    free(results->shape);
}

/* ---- Reading them ---------------------------------------------------------------------------- */

/* Only stats can have a group with no extremes, and it has the counts. */
static bool is_empty(const wf_result_set *results, uint64_t group) {
    return results->types[WF_COUNT] &&
           ((const uint64_t *)wf_result_values(results, WF_COUNT))[group] == 0;
}

const char *wf_result_text(const wf_result_set *results, wf_op operation, uint64_t group,
                           wf_digits *scratch) {
    const wf_type type = results->types[operation];
    if (!type || (wf_is_ordering(wf_ops[operation].formula) && is_empty(results, group)))
        return NULL;
    const char *value = (char *)wf_result_values(results, operation) + group * size_of(type);
    if (type != WF_AS_TEXT) {
        *scratch = wf_digits_of(type, value);
        return scratch->text;
    }
    size_t offset;
    memcpy(&offset, value, sizeof offset);
    return results->texts->bytes + offset;
}

/* Fields are shown by rising section, and within one in the order of wf_ops. */
enum { COUNTS, MOMENTS, DDOF, EXTREMES, SECTIONS };

static int section_of(wf_op field) {
    if (field == WF_FIELD_DDOF) return DDOF;
    const wf_formula formula = wf_ops[field].formula;
    return formula.kind == WF_KIND_COUNT ? COUNTS : wf_is_ordering(formula) ? EXTREMES : MOMENTS;
}

wf_stats_fields wf_list_stats_fields(void) {
    wf_stats_fields fields = {0};
    for (int section = 0; section < SECTIONS; section++)
        for (wf_op each = 0; each < WF_OP_END; each++)
            if ((each == WF_FIELD_DDOF || wf_ops[each].is_in_stats) && section_of(each) == section)
                fields.items[fields.count++] = each;
    return fields;
}

const char *wf_field_name(wf_op field) {
    return field == WF_FIELD_DDOF ? "ddof" : wf_ops[field].name;
}

const char *wf_field_text(const wf_report *report, const wf_result_set *results, wf_op field,
                          uint64_t group, wf_digits *scratch) {
    if (field != WF_FIELD_DDOF) return wf_result_text(results, field, group, scratch);
    *scratch = wf_digits_of(WF_U64, &report->ddof);
    return scratch->text;
}

/* ---- Filling them ---------------------------------------------------------------------------- */

/* What results are rounded from: one of the two or, with neither, the groups of --by. */
typedef struct origin {
    const wf_accumulator *state;
    const wf_slices *slices;
} origin;

/* Says where each operation's values for a box of groups are to be written: in place if the groups
 * are consecutive, and else in scratch. Stats never fails for an empty group, whose extremes get a
 * zero that wf_result_text hides. */
static bool aim(wf_rounding *rounding, const wf_box *groups, const wf_op *operations,
                uint32_t count, wf_statistic *statistics) {
    static const char zero[WIDEST_BYTES];
    const wf_result_set *results = &rounding->column->results;
    wf_buffer *scratch = &rounding->scratch;
    uint64_t first;
    const bool in_place = wf_box_is_run(groups, results->shape, false, &first);
    size_t needed = 0, used = 0;
    for (uint32_t i = 0; i < count && !in_place; i++)
        needed += bytes_for(results->types[operations[i]], wf_box_count(groups));
    if (scratch->size < needed && !wf_buffer_extend(scratch, needed - scratch->size))
        return refuse_size(rounding);

    for (uint32_t i = 0; i < count; i++) {
        const wf_type type = results->types[operations[i]];
        char *all = wf_result_values(results, operations[i]);
        statistics[i] = (wf_statistic){.op = operations[i],
                                       .result_type = type,
                                       .results = in_place ? all + first * size_of(type)
                                                           : scratch->bytes + used,
                                       .if_empty = rounding->job->query->operation ? NULL : zero};
        used += bytes_for(type, wf_box_count(groups));
    }
    return true;
}

/* Moves values that were written to scratch to their places. */
static void put_away(const wf_rounding *rounding, const wf_box *groups,
                     const wf_statistic *statistics, uint32_t count) {
    const wf_result_set *results = &rounding->column->results;
    uint64_t first;
    if (wf_box_is_run(groups, results->shape, false, &first)) return;
    for (const wf_statistic *each = statistics; each < statistics + count; each++)
        wf_box_scatter(groups, results->shape, size_of(each->result_type), each->results,
                       wf_result_values(results, each->op));
}

enum { GROUPS_A_TASK = 2048 };

typedef struct grouped_work {
    const wf_rounding *rounding;
    const wf_statistic *statistics;
    wf_result_spec specs[WF_MAX_STATISTICS];
    uint32_t count;
    atomic_uint_fast64_t next;
    atomic_int status;
} grouped_work;

static void round_groups(void *context, uint32_t worker) {
    (void)worker;
    grouped_work *work = context;
    const wf_report_column *column = work->rounding->column;
    const uint64_t count = column->results.count;
    for (uint64_t first;
         !work->status && (first = atomic_fetch_add(&work->next, GROUPS_A_TASK)) < count;)
        for (uint64_t group = first; group < wf_smaller(first + GROUPS_A_TASK, count); group++) {
            wf_state state;
            wf_grouped_state(work->rounding->job->grouping, column, group, &state);
            for (uint32_t i = 0; i < work->count; i++) {
                const wf_statistic *each = &work->statistics[i];
                const wf_status status =
                    wf_state_result(&state, &work->specs[i], each->result_type,
                                    (char *)each->results + group * size_of(each->result_type));
                if (status) work->status = status;
            }
        }
}

/* An operation fails in only one way, so which thread meets a failure doesn't matter. */
static wf_status compute_grouped(const wf_rounding *rounding, const wf_statistic *statistics,
                                 uint32_t count) {
    const wf_job *job = rounding->job;
    grouped_work work = {.rounding = rounding, .statistics = statistics, .count = count};
    for (uint32_t i = 0; i < count; i++) {
        work.specs[i] = wf_spec_for(statistics[i].op, statistics[i].result_type, job->query->ddof);
        work.specs[i].has_if_empty = statistics[i].if_empty != NULL;
    }
    const uint64_t tasks = wf_divide_up(rounding->column->results.count, GROUPS_A_TASK);
    wf_pool_run((uint32_t)wf_smaller(job->reading.threads, tasks), round_groups, &work);
    return work.status;
}

/* A state takes one statistic at a time. */
static wf_status compute(const wf_rounding *rounding, origin from, const wf_statistic *statistics,
                         uint32_t count) {
    if (!from.state && !from.slices) return compute_grouped(rounding, statistics, count);
    wf_options options = from.slices ? from.slices->work : (wf_options){.size = sizeof options};
    options.ddof = rounding->job->query->ddof;
    if (from.slices)
        return wf_reduce_axes_many(statistics, count, from.slices->x, from.slices->y,
                                   WF_AXIS(from.slices->axis), &options);
    options.if_empty = statistics->if_empty;
    return wf_accumulator_result(from.state, statistics->op, statistics->results,
                                 statistics->result_type, &options);
}

/* Names the first group with no numbers. */
static bool refuse_empty_group(const wf_rounding *rounding, wf_op operation) {
    const wf_job *job = rounding->job;
    const char *title = wf_column_title(rounding->column);
    wf_listing key = {0};
    for (uint64_t group = 0; !key.count; group++) {
        wf_state state;
        wf_grouped_state(job->grouping, rounding->column, group, &state);
        for (size_t i = 0; !state.count && i < job->query->by_count; i++)
            wf_listing_add(&key, "\"%.200s\"", wf_group_key(rounding->keys, group, i));
    }
    return wf_refuse(job->error,
                     "%s%s: there is no %s of \"%s\" for %s, since that group has no numbers; "
                     "stats shows such groups, and --where can leave them out",
                     wf_name_of(job->query, job->query->files[0]),
                     job->query->file_count > 1 ? " and the rest" : "", wf_op_name(operation),
                     title ? title : "1", key.text);
}

static bool explain(const wf_rounding *rounding, wf_op operation, wf_status status) {
    const wf_query *query = rounding->job->query;
    const wf_result_set *results = &rounding->column->results;
    wf_error *error = rounding->job->error;
    if (status == WF_ERROR_OVERFLOW && query->output)
        return wf_refuse(error,
                         "%s: overflow: a %s does not fit in %s; leave out -o to print every "
                         "digit, or round it with --as f64",
                         query->output, wf_op_name(operation),
                         wf_type_name(results->types[operation]));
    if (status != WF_ERROR_EMPTY) return wf_refuse(error, "%s", wf_last_error());
    if (query->by_count) return refuse_empty_group(rounding, operation);
    const char *title = wf_column_title(rounding->column);
    return wf_refuse(error, "%s%s: there is no %s%s%s%s, since %s no elements%s%s",
                     wf_name_of(query, query->files[0]),
                     query->file_count > 1 ? " and the rest" : "", wf_op_name(operation),
                     title ? " of \"" : "", title ? title : "", title ? "\"" : "",
                     rounding->job->keys ? "a group has"
                     : results->rank     ? "a slice along the axis has"
                                         : "there are",
                     query->mask || query->mask_column ? " that the mask selects" : "",
                     query->skip_nan ? " besides NaNs" : "");
}

static wf_status spell_grouped(const wf_rounding *rounding, wf_op operation, uint64_t group,
                               char text[WF_SPELLING_BYTES]) {
    wf_state state;
    wf_grouped_state(rounding->job->grouping, rounding->column, group, &state);
    return wf_state_spell(&state, wf_ops[operation].formula, text) ? WF_ERROR_EMPTY : WF_OK;
}

/* Keeps every digit of each of a state's values, and writes where they are kept. */
static bool write_texts(wf_rounding *rounding, const wf_accumulator *state,
                        const wf_statistic *statistic, uint64_t count) {
    wf_result_set *results = &rounding->column->results;
    if (!results->texts) results->texts = calloc(1, sizeof *results->texts);
    wf_buffer *texts = results->texts;
    for (uint64_t i = 0; texts && !texts->failed && i < count; i++) {
        char text[WF_SPELLING_BYTES];
        const wf_status status = state ? wf_accumulator_spell(state, statistic->op, i, text)
                                       : spell_grouped(rounding, statistic->op, i, text);
        if (status == WF_ERROR_EMPTY && statistic->if_empty) continue;
        if (status) return explain(rounding, statistic->op, status);
        memcpy((char *)statistic->results + i * WIDEST_BYTES, &texts->size, sizeof texts->size);
        wf_buffer_add(texts, text, strlen(text) + 1);
    }
    return (texts && !texts->failed) || refuse_size(rounding);
}

/* Rounds one operation, and widens its results until they fit. */
static bool round_alone(wf_rounding *rounding, const wf_box *groups, origin from, wf_op operation) {
    for (;;) {
        wf_statistic statistic;
        if (!aim(rounding, groups, &operation, 1, &statistic)) return false;
        const bool is_text = statistic.result_type == WF_AS_TEXT;
        if (is_text && !write_texts(rounding, from.state, &statistic, wf_box_count(groups)))
            return false;
        const wf_status status = is_text ? WF_OK : compute(rounding, from, &statistic, 1);
        if (status == WF_OK) {
            put_away(rounding, groups, &statistic, 1);
            return true;
        }
        const wf_type wider = wider_than(statistic.result_type);
        const bool may_widen =
            wider && (wider != WF_AS_TEXT || groups->rank == 0 || rounding->job->grouping);
        if (status != WF_ERROR_OVERFLOW || rounding->job->query->output || !may_widen)
            return explain(rounding, operation, status);
        if (!widen(rounding, operation)) return false;
    }
}

/* An overflow doesn't say whose it is, so the operations are then rounded one at a time. That
 * widens them for the later groups too. */
static bool round_together(wf_rounding *rounding, const wf_box *groups, origin from,
                           const wf_op *operations, uint32_t count) {
    if (count > 1 && !from.state && !rounding->job->query->as_decimal) {
        wf_statistic statistics[WF_MAX_STATISTICS];
        if (!aim(rounding, groups, operations, count, statistics)) return false;
        const wf_status status = compute(rounding, from, statistics, count);
        if (status == WF_OK) put_away(rounding, groups, statistics, count);
        if (status != WF_ERROR_OVERFLOW) return wf_succeeded(status, rounding->job->error);
    }
    for (uint32_t i = 0; i < count; i++)
        if (!round_alone(rounding, groups, from, operations[i])) return false;
    return true;
}

static bool round_all(wf_rounding *rounding, const wf_box *groups, origin from) {
    if (wf_box_count(groups) == 0) return true;
    wf_op operations[WF_OP_END];
    uint32_t count = 0;
    for (wf_op each = 1; each < WF_OP_END; each++)
        if (rounding->column->results.types[each]) operations[count++] = each;
    for (uint32_t done = 0; done < count; done += WF_MAX_STATISTICS)
        if (!round_together(rounding, groups, from, operations + done,
                            (uint32_t)wf_smaller(count - done, WF_MAX_STATISTICS)))
            return false;
    return true;
}

bool wf_round_state(wf_rounding *rounding, const wf_box *groups, const wf_accumulator *state) {
    return round_all(rounding, groups, (origin){.state = state});
}

bool wf_round_slices(wf_rounding *rounding, const wf_box *groups, const wf_slices *slices) {
    return round_all(rounding, groups, (origin){.slices = slices});
}

bool wf_round_grouped(wf_rounding *rounding, const wf_box *groups) {
    return round_all(rounding, groups, (origin){0});
}
