/* Sorting a caller's dimensions into those within a group and those between groups. */
#include "api/grouping.h"

#include <string.h>

#include "api/result.h"
#include "api/shape.h"
#include "core/status.h"

static wf_status count_outputs(wf_grouped *input) {
    const wf_status status = wf_check_output_shape(&input->shape);
    input->groups.outputs = input->shape.outputs;
    return status;
}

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

static wf_status take_axes(wf_input *whole, uint32_t axes, const wf_placement *placement,
                           wf_grouped *input) {
    const wf_task all = whole->task;
    if (axes >> all.rank)
        return wf_fail(WF_ERROR_ARGUMENT, "the data has rank %u, so it has no axis %d", all.rank,
                       31 - __builtin_clz(axes));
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
    const wf_status status = count_outputs(input);
    if (status || !input->groups.outputs) return status;
    step_through_outputs(&input->groups, &between);
    within->count = all.count / input->groups.outputs;
    return wf_place_input(whole, placement ? &reduced : NULL);
}

static wf_status check_offsets(const wf_array *offsets, wf_grouped *input) {
    if (!offsets) return wf_fail(WF_ERROR_ARGUMENT, "the list of offsets is NULL");
    uint64_t count;
    const wf_status status =
        wf_check_array(offsets, "list of offsets", &count, &input->offsets_reach);
    if (status) return status;
    const wf_type type = offsets->type;
    if (type != WF_I32 && type != WF_U32 && type != WF_I64 && type != WF_U64)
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
                               const wf_placement *placement, wf_grouped *input) {
    const wf_task forwards = whole->task;
    if (forwards.rank != 1)
        return wf_fail(WF_ERROR_ARGUMENT, "segments are of a vector, but the data has rank %u",
                       forwards.rank);
    wf_status status = check_offsets(offsets, input);
    if (!status) status = wf_place_input(whole, placement);
    /* Simplifying may have turned it round. */
    memcpy(whole->task.operand, forwards.operand, sizeof forwards.operand);
    memcpy(whole->task.dimension[0].stride, forwards.dimension[0].stride,
           sizeof forwards.dimension[0].stride);
    return status;
}

wf_status wf_request_groups(const wf_request *request, const wf_array *x, const wf_array *y,
                            wf_grouping grouping, wf_grouped *input) {
    const wf_options *options = request->options;
    wf_input whole;
    *input = (wf_grouped){0};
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
    memcpy(input->reach, whole.reach, sizeof input->reach);
    return status;
}
