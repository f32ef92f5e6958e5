#include "api/request.h"

#include <inttypes.h>

#include "api/shape.h"
#include "core/status.h"
#include "core/types.h"
#include "os/machine.h"
#include "state/state.h"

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
                            .needs_y = operations & WF_KEEP(WF_DOT)};
    return options->map ? take_map(request) : WF_OK;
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

static wf_status check_mask_type(wf_type type) {
    if (type == WF_I8 || type == WF_U8 || type == WF_I32 || type == WF_U32) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT, "a mask has bools, or integers of 1 or 4 bytes, not %s",
                   wf_type_name(type));
}

static wf_status take_operand(wf_input *input, int which, const wf_array *array,
                              const wf_array *x) {
    wf_task *task = &input->task;
    const char *what = wf_operand_names[which];
    wf_status status = wf_check_array(array, what, &task->count, &input->reach[which]);
    if (!status) status = check_same_shape(x, array, what);
    if (status) return status;
    task->operand[which] = (wf_operand){array->data, wf_type_stored(array->type)};
    task->rank = array->rank;
    for (uint32_t d = 0; d < array->rank; d++) {
        task->dimension[d].extent = array->shape[d];
        task->dimension[d].stride[which] = array->strides[d];
    }
    if (which == WF_MASK) return check_mask_type(task->operand[which].type);
    task->is_bool[which] = array->type == WF_BOOL;
    input->is_integer &= !wf_type_is_floating(array->type);
    if (array->type == WF_F64 || !wf_type_is_floating(array->type)) task->map_type = WF_F64;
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

wf_status wf_place_input(wf_input *input, const wf_placement *placement) {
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
    return status ? status : wf_place_input(input, request->options->placement);
}

wf_status wf_check_operands_addressable(const wf_reach reach[WF_OPERANDS],
                                        const wf_options *options) {
    wf_status status = WF_OK;
    for (int o = 0; o < WF_OPERANDS && !status; o++)
        if (reach[o].bytes) status = wf_check_addressable(reach[o], wf_operand_names[o], options);
    return status;
}
