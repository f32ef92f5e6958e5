/* Makes the tasks that back ends get from a caller's arrays, with simplified shapes. */
#include "api/request.h"

#include <inttypes.h>
#include <string.h>

#include "core/integers.h"
#include "core/status.h"
#include "os/machine.h"

/* ---- Simplifying a shape --------------------------------------------------------------------- */

/* Whether the loop over `a` should enclose that over `b`: the longer stride goes outside. A stride
 * of 0 says nothing about locality, so it counts as the longest. */
static bool is_outside(const wf_dimension *a, const wf_dimension *b) {
    for (int o = 0; o < WF_OPERANDS; o++)
        if (wf_magnitude(a->stride[o]) != wf_magnitude(b->stride[o]))
            return wf_magnitude(a->stride[o]) - 1 > wf_magnitude(b->stride[o]) - 1;
    return false;
}

bool wf_continues(const wf_dimension *outer, const wf_dimension *inner) {
    for (int o = 0; o < WF_OPERANDS; o++)
        if ((uint64_t)outer->stride[o] != (uint64_t)inner->stride[o] * inner->extent) return false;
    return outer->index_stride == inner->index_stride * inner->extent;
}

void wf_simplify(wf_task *task) {
    wf_dimension sorted[WF_MAX_RANK];
    uint32_t count = 0;
    for (uint32_t d = 0; d < task->rank; d++) {
        wf_dimension next = task->dimension[d];
        if (next.extent == 1) continue;
        /* Where no index depends on it, a dimension may as well be read forwards. */
        if (next.stride[WF_X] < 0 && !next.index_stride) {
            wf_advance(task, &next, next.extent - 1);
            for (int o = 0; o < WF_OPERANDS; o++) next.stride[o] = -next.stride[o];
        }
        uint32_t at = count++;
        for (; at && is_outside(&next, &sorted[at - 1]); at--) sorted[at] = sorted[at - 1];
        sorted[at] = next;
    }
    task->rank = 0;
    for (uint32_t d = 0; d < count; d++) {
        if (task->rank && wf_continues(&task->dimension[task->rank - 1], &sorted[d]))
            sorted[d].extent *= task->dimension[--task->rank].extent;
        task->dimension[task->rank++] = sorted[d];
    }
    if (task->rank) return;
    /* One element. An index stride of 1 lets it join a list of vectors. */
    wf_dimension *only = &task->dimension[task->rank++];
    *only = (wf_dimension){.extent = 1, .index_stride = task->wants_indices};
    for (int o = 0; o < WF_OPERANDS; o++) only->stride[o] = task->operand[o].data != NULL;
}

/* ---- One array, or one pair ------------------------------------------------------------------ */

const char *const wf_operand_names[WF_OPERANDS] = {"data", "second array", "mask"};

static wf_status take_map(wf_request *request) {
    const wf_options *options = request->options;
    if (request->needs_y) return wf_fail(WF_ERROR_ARGUMENT, "dot takes no map");
    const uint32_t needed = wf_map_scalar_count(options->map);
    const uint32_t given = options->scalars ? options->scalar_count : 0;
    if (given < needed)
        return wf_fail(WF_ERROR_ARGUMENT, "the map uses p%u, but the options have %u scalars",
                       needed - 1, given);
    for (uint32_t i = 0; i < needed; i++) request->model.scalars[i] = options->scalars[i];
    request->model.map = options->map;
    request->needs_y = wf_map_uses_y(options->map);
    return WF_OK;
}

wf_status wf_request_start(wf_request *request, uint32_t operations, const wf_options *options) {
    *request = (wf_request){.options = options,
                            .model = {.parts = wf_parts_for(operations),
                                      .skip_nan = options->flags & WF_SKIP_NAN,
                                      .wants_indices = wf_needs_indices(operations)},
                            .needs_y = wf_needs_y(operations)};
    return options->map ? take_map(request) : WF_OK;
}

wf_status wf_request_statistics(wf_request *request, const wf_statistic *statistics, uint32_t count,
                                const wf_options *options) {
    if (!statistics) return wf_fail(WF_ERROR_ARGUMENT, "the list of statistics is NULL");
    if (!count || count > WF_MAX_STATISTICS)
        return wf_fail(WF_ERROR_ARGUMENT, "a call takes from 1 to %d statistics, not %u",
                       WF_MAX_STATISTICS, count);
    uint32_t operations = 0;
    for (uint32_t i = 0; i < count; i++) {
        const wf_status status = wf_check_op(statistics[i].op);
        if (status) return status;
        operations |= WF_KEEP(statistics[i].op);
    }
    if (wf_needs_y(operations) && wf_parts_for(operations) != WF_PART_DOT)
        return wf_fail(WF_ERROR_ARGUMENT, "dot goes with no other statistic but the count");
    return wf_request_start(request, operations, options);
}

wf_status wf_check_second(bool needs_y, bool has_y, bool has_map) {
    if (needs_y && !has_y)
        return wf_fail(WF_ERROR_ARGUMENT, "%s needs a second array, y",
                       has_map ? "the map" : "dot");
    if (has_y && !needs_y)
        return wf_fail(WF_ERROR_ARGUMENT, "a second array is only for dot, or a map that uses y");
    return WF_OK;
}

static wf_status check_same_shape(const wf_array *x, const wf_array *other, const char *what) {
    if (other->rank != x->rank)
        return wf_fail(WF_ERROR_ARGUMENT, "the shapes differ: the data has rank %u, and the %s %u",
                       x->rank, what, other->rank);
    for (uint32_t d = 0; d < x->rank; d++)
        if (other->shape[d] != x->shape[d])
            return wf_fail(WF_ERROR_ARGUMENT,
                           "the shapes differ: along axis %u the data has %" PRIu64
                           " elements, and the %s %" PRIu64,
                           d, x->shape[d], what, other->shape[d]);
    return WF_OK;
}

/* For an element type. */
static bool is_integer_of(wf_type type, uint32_t bytes, uint32_t other_bytes) {
    const uint32_t size = wf_types[type].bytes;
    return !wf_type_is_floating(type) && (size == bytes || size == other_bytes);
}

static wf_status check_mask_type(wf_type type) {
    if (is_integer_of(type, 1, 4)) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT, "a mask has bools, or integers of 1 or 4 bytes, not %s",
                   wf_type_name(type));
}

static wf_status take_operand(wf_input *input, int which, const wf_array *array,
                              const wf_array *x) {
    wf_task *task = &input->task;
    const char *what = wf_operand_names[which];
    wf_status status = wf_check_array(array, what, &task->count, &input->span[which]);
    if (!status) status = check_same_shape(x, array, what);
    if (status) return status;
    task->operand[which] = (wf_operand){array->data, wf_type_stored(array->type)};
    task->rank = array->rank;
    for (uint32_t d = 0; d < array->rank; d++) {
        task->dimension[d].extent = array->shape[d];
        task->dimension[d].stride[which] = array->strides[d];
    }
    if (which == WF_MASK) return check_mask_type(task->operand[which].type);
    task->is_bool[which] = wf_types[array->type].kind == WF_TYPE_BOOLEAN;
    input->is_integer &= !wf_type_is_floating(array->type);
    const uint32_t precision = wf_types[array->type].precision;
    if (!precision || precision > wf_types[WF_F32].precision) task->map_type = WF_F64;
    return WF_OK;
}

static void round_scalars_to_float(wf_task *task) {
    const wf_float_mode mode = wf_float_mode_enter_default();
    volatile double *scalar = task->scalars; /* so that the rounding stays between the two calls */
    for (int i = 0; i < WF_MAX_SCALARS; i++) scalar[i] = (float)scalar[i];
    wf_float_mode_restore(mode);
}

wf_status wf_request_operands(const wf_request *request, const wf_array *x, const wf_array *y,
                              const wf_array *mask, wf_input *input) {
    *input = (wf_input){.task = request->model, .is_integer = !request->model.map};
    wf_task *task = &input->task;
    task->map_type = WF_F32;
    if (!x) return wf_fail(WF_ERROR_ARGUMENT, "the array is NULL");
    wf_status status = wf_check_second(request->needs_y, y, task->map);
    if (!status) status = take_operand(input, WF_X, x, x);
    if (!status && y) status = take_operand(input, WF_Y, y, x);
    if (!status && mask) status = take_operand(input, WF_MASK, mask, x);
    if (task->map && task->map_type == WF_F32) round_scalars_to_float(task);
    if (input->is_integer) task->skip_nan = false;
    return status;
}

/* Gives those dimensions their indices, from input->end unless there is a placement, and then
 * simplifies them. */
static wf_status place_input(wf_input *input, const wf_placement *placement) {
    wf_task *task = &input->task;
    if (!task->count) return WF_OK;
    const uint64_t origin = placement ? placement->origin : input->end;
    uint64_t last = origin, row_major = 1;
    bool overflowed = false;
    for (uint32_t d = task->rank; d--;) {
        wf_dimension *dimension = &task->dimension[d];
        const uint64_t stride = placement ? placement->strides[d] : row_major;
        uint64_t span;
        overflowed |= __builtin_mul_overflow(dimension->extent - 1, stride, &span);
        overflowed |= __builtin_add_overflow(last, span, &last);
        dimension->index_stride = task->wants_indices ? stride : 0;
        row_major *= dimension->extent;
    }
    if (overflowed || last >= INT64_MAX)
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the indices of the data reach 2^63");
    task->origin = task->wants_indices ? origin : 0;
    input->end = last + 1;
    wf_simplify(task);
    return WF_OK;
}

wf_status wf_request_input(const wf_request *request, const wf_array *x, const wf_array *y,
                           const wf_array *mask, uint64_t origin, wf_input *input) {
    const wf_status status = wf_request_operands(request, x, y, mask, input);
    input->end = origin;
    return status ? status : place_input(input, request->options->placement);
}

wf_status wf_check_operands_addressable(const wf_span span[WF_OPERANDS],
                                        const wf_options *options) {
    wf_status status = WF_OK;
    for (int o = 0; o < WF_OPERANDS && !status; o++)
        if (span[o].bytes) status = wf_check_addressable(span[o], wf_operand_names[o], options);
    return status;
}

/* ---- Axes and segments ----------------------------------------------------------------------- */

wf_status wf_check_axes(uint32_t axes, uint32_t rank) {
    if (!(axes >> rank)) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT, "the data has rank %u, so it has no axis %d", rank,
                   31 - __builtin_clz(axes));
}

static wf_status count_outputs(wf_grouped_input *input) {
    const wf_status status = wf_check_output_shape(&input->shape);
    input->groups.outputs = input->shape.outputs;
    return status;
}

/* `between` has the dimensions that are not reduced. Its indices become the numbers of outputs. */
static void step_through_outputs(wf_groups *groups, wf_task *between) {
    uint64_t row_major = 1;
    for (uint32_t d = between->rank; d--;) {
        between->dimension[d].index_stride = row_major;
        row_major *= between->dimension[d].extent;
    }
    wf_simplify(between);
    groups->rank = between->rank;
    memcpy(groups->dimension, between->dimension, sizeof groups->dimension);
}

/* Sorts the dimensions into those within a group and those between groups. */
static wf_status take_axes(wf_input *whole, uint32_t axes, const wf_placement *placement,
                           wf_grouped_input *input) {
    const wf_task all = whole->task;
    wf_status status = wf_check_axes(axes, all.rank);
    if (status) return status;
    wf_task *within = &whole->task, between = all;
    wf_placement reduced = {.origin = placement ? placement->origin : 0};
    within->rank = between.rank = 0;
    for (uint32_t d = 0; d < all.rank; d++) {
        if (axes & WF_AXIS(d)) {
            reduced.strides[within->rank] = placement ? placement->strides[d] : 0;
            within->dimension[within->rank++] = all.dimension[d];
        } else {
            input->shape.extent[input->shape.rank++] = all.dimension[d].extent;
            between.dimension[between.rank++] =
                all.count ? all.dimension[d] : (wf_dimension){.extent = all.dimension[d].extent};
        }
    }
    status = count_outputs(input);
    if (status || !input->groups.outputs) return status;
    step_through_outputs(&input->groups, &between);
    within->count = all.count / input->groups.outputs;
    return place_input(whole, placement ? &reduced : NULL);
}

static wf_status check_offsets(const wf_array *offsets, wf_grouped_input *input) {
    if (!offsets) return wf_fail(WF_ERROR_ARGUMENT, "the list of offsets is NULL");
    uint64_t count;
    const wf_status status =
        wf_check_array(offsets, "list of offsets", &count, &input->offsets_span);
    if (status) return status;
    const wf_type type = offsets->type;
    if (!is_integer_of(type, 4, 8))
        return wf_fail(WF_ERROR_ARGUMENT, "offsets are integers of 4 or 8 bytes, not %s",
                       wf_type_name(type));
    if (offsets->rank != 1 || !count || (count > 1 && offsets->strides[0] != 1))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "the offsets of n segments are a vector of n + 1 consecutive integers");
    input->groups.offsets = (wf_operand){offsets->data, type};
    input->shape.extent[input->shape.rank++] = count - 1;
    return count_outputs(input);
}

static wf_status take_segments(wf_input *whole, const wf_array *offsets,
                               const wf_placement *placement, wf_grouped_input *input) {
    const wf_task forwards = whole->task;
    if (forwards.rank != 1)
        return wf_fail(WF_ERROR_ARGUMENT, "segments are of a vector, but the data has rank %u",
                       forwards.rank);
    wf_status status = check_offsets(offsets, input);
    if (!status) status = place_input(whole, placement);
    /* Simplifying may have turned it round. */
    memcpy(whole->task.operand, forwards.operand, sizeof forwards.operand);
    memcpy(whole->task.dimension[0].stride, forwards.dimension[0].stride,
           sizeof forwards.dimension[0].stride);
    return status;
}

wf_status wf_request_groups(const wf_request *request, const wf_array *x, const wf_array *y,
                            wf_grouping grouping, wf_grouped_input *input) {
    const wf_options *options = request->options;
    wf_input whole;
    *input = (wf_grouped_input){0};
    wf_status status = wf_request_operands(request, x, y, options->mask, &whole);
    if (status) return status;
    status = grouping.has_segments
                 ? take_segments(&whole, grouping.offsets, options->placement, input)
                 : take_axes(&whole, grouping.axes, options->placement, input);
    if (!whole.task.count) {
        whole.task.rank = 1;
        whole.task.dimension[0] = (wf_dimension){0};
    }
    input->groups.task = whole.task;
    input->is_integer = whole.is_integer;
    input->end = whole.end;
    memcpy(input->span, whole.span, sizeof input->span);
    return status;
}
