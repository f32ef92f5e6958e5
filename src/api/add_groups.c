/* Adding groups of elements, along axes or over segments, to an accumulator with an output shape.
 *
 * Each group that has elements becomes a staged cell, and those cells are then merged into their
 * outputs all together, so a failure changes nothing. Long groups go to a back end, which hands
 * each to a sink. That costs a fixed time for each group, so on the host short ones are added
 * here instead, an element at a time. */
#include "api/accumulator.h"
#include "api/dispatch.h"
#include "core/integers.h"
#include "core/status.h"
#include "state/elements.h"

typedef struct staging {
    const wf_shaped *shaped;
    const wf_groups *groups;
    wf_cells *cells; /* one for each of those groups */
    bool is_placed;
    uint64_t placed_end; /* along axes: one past the highest index of any group */
} staging;

/* The positions of a group with that many elements, at least one, whether they are used or not. */
static uint64_t positions_of(const staging *job, uint64_t length) {
    const wf_task *task = &job->groups->task;
    if (!job->is_placed) return length;
    if (!job->groups->offsets.data) return job->placed_end;
    return task->origin + (length - 1) * task->dimension[0].index_stride + 1;
}

/* ---- Groups from a back end ------------------------------------------------------------------ */

static bool take_aggregate(void *context, uint64_t group, uint64_t length,
                           const wf_aggregate *aggregate) {
    const staging *job = context;
    return wf_cell_of_aggregate(job->cells, job->cells->words + group * job->shaped->cell_words,
                                job->shaped->header, aggregate, positions_of(job, length));
}

static bool take_sum(void *context, uint64_t group, uint64_t count, double high, double low) {
    const staging *job = context;
    uint64_t *cell = job->cells->words + group * job->shaped->cell_words;
    return wf_cell_of_sum(job->cells, cell, count, high, low);
}

/* ---- Short groups ---------------------------------------------------------------------------- */

/* Groups are short up to this average length. Sums along axes are an exception, since the CPU back
 * end adds them across its vectors. A long segment among short ones would hold up one thread. */
enum { SHORT_GROUP = 12, SHORT_SUM = 2, LONGEST_SEGMENT = 127 };

/* Adding to a wide moment takes a pass over all its limbs, but a back end's superaccumulator
 * changes only a few digits. So once the groups' blocks average more than this, a back end starts
 * again. */
enum { MOST_WIDE_BYTES = 128 };

/* Where an operand's elements are, and how they are read. */
typedef struct source {
    const char *data; /* NULL if there is no such operand */
    wf_format format;
    bool is_bool;
    int64_t offset[LONGEST_SEGMENT]; /* of each element of a group from its first, in bytes */
} source;

typedef struct short_job {
    staging staged;
    source operand[WF_OPERANDS];
    uint64_t index[LONGEST_SEGMENT]; /* of each element of a group */
    atomic_bool is_too_wide;
} short_job;

/* The length of the longest group, or a little more, if they should be added here; else 0. */
static uint64_t short_length(const wf_group_call *call) {
    const wf_groups *groups = &call->groups;
    const wf_task *task = &groups->task;
    if (call->route.worker || task->map) return 0;
    for (int o = WF_X; o <= WF_Y; o++) {
        /* Not every floating type of one byte has IEEE 754's infinities, as wf_element_at expects.
         */
        const wf_type type = task->operand[o].type;
        if (wf_type_is_floating(type) && wf_type_size(type) == 1) return 0;
    }
    if (!groups->offsets.data)
        return task->count <= (task->parts == WF_PART_SUM ? SHORT_SUM : SHORT_GROUP) ? task->count
                                                                                     : 0;
    const uint64_t elements =
        wf_offset_at(groups->offsets, groups->outputs) - wf_offset_at(groups->offsets, 0);
    const bool are_short =
        call->length_bound <= LONGEST_SEGMENT && elements <= SHORT_GROUP * groups->outputs;
    return are_short ? wf_smaller(call->length_bound, task->count) : 0;
}

/* Every group has the same layout, so it is worked out once. */
static void lay_out(short_job *job, uint64_t length) {
    const wf_task *task = &job->staged.groups->task;
    for (int o = 0; o < WF_OPERANDS; o++) {
        job->operand[o].data = task->operand[o].data;
        job->operand[o].format = wf_format_of(task->operand[o].type);
        job->operand[o].is_bool = o == WF_MASK || task->is_bool[o];
    }
    for (uint64_t i = 0; i < length; i++) {
        int64_t offset[WF_OPERANDS] = {0};
        job->index[i] = task->origin;
        for (uint64_t d = task->rank, rest = i; d--; rest /= task->dimension[d].extent) {
            const wf_dimension *along = &task->dimension[d];
            const uint64_t steps = rest % along->extent;
            job->index[i] += steps * along->index_stride;
            for (int o = 0; o < WF_OPERANDS; o++) offset[o] += (int64_t)steps * along->stride[o];
        }
        for (int o = 0; o < WF_OPERANDS; o++)
            job->operand[o].offset[i] = offset[o] * job->operand[o].format.bytes;
    }
}

/* Element i of the group that starts `start` elements into the operand. */
WF_CELL_INLINE wf_element read_element(const source *from, int64_t start, uint64_t i) {
    const wf_format format = from->format;
    const char *at = from->data + start * format.bytes + from->offset[i];
    return wf_element_at(at, format, from->is_bool);
}

WF_CELL_INLINE bool stage_group(const short_job *job, uint32_t fields, uint64_t group,
                                const int64_t start[WF_OPERANDS], uint64_t length) {
    const staging *staged = &job->staged;
    const source *operand = job->operand;
    const uint64_t words = staged->shaped->cell_words;
    uint64_t *cell = staged->cells->words + group * words, next[WF_MAX_CELL_WORDS];
    bool is_empty = true;
    for (uint64_t i = 0; i < length; i++) {
        if (operand[WF_MASK].data && !read_element(&operand[WF_MASK], start[WF_MASK], i).magnitude)
            continue;
        wf_element x = read_element(&operand[WF_X], start[WF_X], i), y = x;
        if (fields & WF_PART_MOMENTS & ~wf_moments_of(WF_AMONG_X))
            y = read_element(&operand[WF_Y], start[WF_Y], i);
        if ((x.kind == WF_EXTREME_NAN || y.kind == WF_EXTREME_NAN) && staged->groups->task.skip_nan)
            continue;
        x.index = job->index[i];
        wf_cell_of_element(fields, is_empty ? cell : next, &x, &y);
        if (!is_empty && !wf_cell_merge(staged->cells, fields, cell, cell, next, true))
            return false;
        is_empty = false;
    }
    if (is_empty) memset(cell, 0, words * sizeof *cell);
    if (fields & WF_FIELD_INDICES) cell[WF_CELL_POSITIONS] = positions_of(staged, length);
    return true;
}

/* Consecutive groups in the order of the dimensions between them, all along the last one. */
typedef struct run {
    uint64_t count;
    uint64_t group, group_step; /* the number of the first, and from one to the next */
    int64_t start[WF_OPERANDS], step[WF_OPERANDS];
} run;

/* The run that starts with the group at `position` in that order, and ends by `end`. Segments are
 * all one run, in which the steps are those of an element. */
static run find_run(const wf_groups *groups, uint64_t position, uint64_t end) {
    run found = {end - position, position, 1, {0}, {0}};
    const wf_dimension *last =
        groups->offsets.data ? groups->task.dimension : &groups->dimension[groups->rank - 1];
    memcpy(found.step, last->stride, sizeof found.step);
    if (groups->offsets.data) return found;
    found.count = wf_smaller(found.count, last->extent - position % last->extent);
    found.group = 0;
    found.group_step = last->index_stride;
    for (uint32_t d = groups->rank; d--; position /= groups->dimension[d].extent) {
        const wf_dimension *along = &groups->dimension[d];
        const uint64_t steps = position % along->extent;
        found.group += steps * along->index_stride;
        for (int o = 0; o < WF_OPERANDS; o++) found.start[o] += (int64_t)steps * along->stride[o];
    }
    return found;
}

WF_CELL_INLINE bool stage_run(const short_job *job, uint32_t fields, run all) {
    const wf_operand offsets = job->staged.groups->offsets;
    uint64_t length = job->staged.groups->task.count;
    for (uint64_t i = 0, group = all.group; i < all.count; i++, group += all.group_step) {
        const uint64_t steps = offsets.data ? wf_offset_at(offsets, group) : i;
        if (offsets.data) length = wf_offset_at(offsets, group + 1) - steps;
        int64_t start[WF_OPERANDS];
        for (int o = 0; o < WF_OPERANDS; o++)
            start[o] = all.start[o] + (int64_t)steps * all.step[o];
        if (!stage_group(job, fields, group, start, length)) return false;
    }
    return true;
}

static wf_status stage_range(void *context, uint64_t first, uint64_t end) {
    short_job *job = context;
    const uint32_t fields = job->staged.shaped->header.fields;
    if (job->staged.cells->arena_used > MOST_WIDE_BYTES * end) job->is_too_wide = true;
    while (first < end && !job->is_too_wide) {
        const run next = find_run(job->staged.groups, first, end);
        if (!(fields == WF_PART_SUM ? stage_run(job, WF_PART_SUM, next)
                                    : stage_run(job, fields, next)))
            return wf_shaped_fail_for_memory(job->staged.shaped);
        first += next.count;
    }
    return WF_OK;
}

/* ---- The call -------------------------------------------------------------------------------- */

static wf_status stage_groups(wf_group_call *call, staging *job) {
    const uint64_t length = short_length(call);
    if (length) {
        short_job all;
        all.staged = *job;
        atomic_init(&all.is_too_wide, false);
        lay_out(&all, length);
        const wf_status status =
            wf_for_each_range(call->groups.outputs, call->route.threads, stage_range, &all);
        if (status || !all.is_too_wide) return status;
        job->cells->arena_used = 0;
    }
    return wf_group_call_aggregate(call, (wf_aggregate_sink){take_aggregate, job, take_sum, NULL});
}

/* Some of the groups have elements. */
static wf_status add_elements(wf_shaped *shaped, wf_group_call *call, bool is_placed) {
    staging job = {shaped, &call->groups, NULL, is_placed, call->input->end};
    const uint64_t *outputs = NULL;
    wf_status status = WF_OK;
    if (call->groups.offsets.data && call->nonempty < call->groups.outputs)
        status = wf_group_call_drop_empty(call, &outputs);
    if (!status) status = wf_group_call_move(call);
    if (!status) status = wf_shaped_stage(shaped, call->groups.outputs, &job.cells);
    if (!status) status = stage_groups(call, &job);
    return wf_shaped_merge_staged(shaped, job.cells, outputs, call->groups.outputs, is_placed,
                                  call->route.threads, status);
}

static wf_status add_groups(wf_accumulator *accumulator, const wf_array *x, const wf_array *y,
                            wf_grouping grouping, const wf_options *given) {
    wf_options options;
    wf_request request;
    wf_grouped_input input;
    wf_status status = wf_check_accumulator(accumulator, given, &options);
    if (status) return status;
    wf_shaped *shaped = &accumulator->shaped;
    status = wf_request_start(&request, wf_accumulator_operations(accumulator), &options);
    if (!status) status = wf_request_groups(&request, x, y, grouping, &input);
    if (!status) status = wf_shape_match(&shaped->shape, &input.shape, "the groups");
    if (status) return status;
    if (!wf_is_shaped(accumulator)) return wf_accumulator_add_arrays(accumulator, x, y, 1, given);
    if (input.groups.outputs) {
        wf_group_call call;
        status = wf_group_call_begin(&call, &input, &options, true);
        if (!status && (grouping.has_segments ? call.nonempty : input.groups.task.count))
            status = add_elements(shaped, &call, options.placement);
        status = wf_group_call_end(&call, status);
    }
    if (status) return status;
    shaped->header.is_placed |= options.placement != NULL;
    shaped->header.is_floating |= !input.is_integer;
    return WF_OK;
}

wf_status wf_accumulator_add_axes(wf_accumulator *accumulator, const wf_array *x, const wf_array *y,
                                  uint32_t axes, const wf_options *options) {
    return add_groups(accumulator, x, y, (wf_grouping){.axes = axes}, options);
}

wf_status wf_accumulator_add_segments(wf_accumulator *accumulator, const wf_array *x,
                                      const wf_array *y, const wf_array *offsets,
                                      const wf_options *options) {
    return add_groups(accumulator, x, y, (wf_grouping){true, 0, offsets}, options);
}
