/* Adding elements by key to an accumulator with an output shape.
 *
 * Where the outputs get many elements each, a back end makes their aggregates, which are staged and
 * merged in. Otherwise the host adds each element to its cell, so that the time follows the piece
 * and not the number of outputs. */
#include "api/accumulator.h"
#include "api/keyed.h"
#include "core/integers.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "state/cells.h"

enum {
    /* From so many elements an output, aggregates take less time. A sum seldom needs one. */
    LONG_GROUP = 48,
    LONG_SUM = 6,
    /* A GPU sends an aggregate for each output. Less data than this is quicker to send itself. */
    GPU_BYTES_PER_OUTPUT = 800
};

typedef struct staging {
    const wf_shaped *shaped;
    wf_cells *cells;
} staging;

static uint64_t *staged_cell(const staging *job, uint64_t output) {
    return job->cells->words + output * job->shaped->cell_words;
}

static bool take_aggregate(void *context, uint64_t output, uint64_t length,
                           const wf_aggregate *aggregate) {
    (void)length;
    const staging *job = context;
    return wf_cell_of_aggregate(job->cells, staged_cell(job, output), job->shaped->header,
                                aggregate, 0);
}

static bool take_sum(void *context, uint64_t output, uint64_t count, double high, double low) {
    const staging *job = context;
    return wf_cell_of_sum(job->cells, staged_cell(job, output), count, high, low);
}

static wf_status add_at_worker(wf_shaped *shaped, const wf_keyed_call *call) {
    const wf_keyed *keyed = &call->keyed;
    const wf_route *route = &call->route;
    const uint64_t long_group = shaped->header.fields == WF_PART_SUM ? LONG_SUM : LONG_GROUP;
    if (!route->worker && keyed->task.count / keyed->outputs < long_group)
        return wf_cpu_add_keyed(keyed, route->threads, shaped);
    staging job = {shaped, NULL};
    const wf_aggregate_sink sink = {take_aggregate, &job, take_sum, NULL};
    wf_status status = wf_shaped_stage_empty(shaped, keyed->task.count, &job.cells);
    if (!status)
        status = route->worker ? wf_gpu_aggregate_keyed(route->workspace, keyed,
                                                        wf_route_stream(route, route->worker), sink)
                               : wf_cpu_aggregate_keyed(keyed, route->threads, sink);
    return wf_shaped_merge_staged(shaped, job.cells, NULL, keyed->outputs, true, route->threads,
                                  status);
}

/* There are elements. */
static wf_status add_elements(wf_shaped *shaped, const wf_keyed_input *input, wf_options options) {
    uint64_t bytes = input->keys_span.bytes;
    for (int o = 0; o < WF_OPERANDS; o++) bytes += input->span[o].bytes;
    wf_status status = bytes / input->keyed.outputs < GPU_BYTES_PER_OUTPUT
                           ? wf_device_open("cpu", &options.device)
                           : WF_OK;
    if (status) return status;
    wf_keyed_call call;
    status = wf_keyed_call_begin(&call, input, &options);
    if (!status) status = add_at_worker(shaped, &call);
    return wf_keyed_call_end(&call, status);
}

/* Unless they are placed, moves the indices past the accumulator's. The end becomes its new one. */
static wf_status continue_indices(const wf_shaped *shaped, bool is_placed, wf_keyed_input *input) {
    const uint64_t positions = wf_shaped_positions(shaped);
    if (is_placed) {
        input->end = wf_larger(input->end, positions);
        return WF_OK;
    }
    if (positions > INT64_MAX - input->end)
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the indices of the data reach 2^63");
    input->keyed.task.origin += positions;
    input->end += positions;
    return WF_OK;
}

/* The groups take the place of the first of the axes. If the accumulator has no such axis, any
 * number will do to show that the shapes differ. */
static uint64_t count_groups(const wf_shape *shape, uint32_t axes) {
    const uint32_t axis = axes ? (uint32_t)__builtin_ctz(axes) : 0;
    return axis < shape->rank ? shape->extent[axis] : 1;
}

wf_status wf_accumulator_add_by_key(wf_accumulator *accumulator, const wf_array *x,
                                    const wf_array *y, uint32_t axes, const wf_array *keys,
                                    const wf_options *options) {
    wf_options settings;
    wf_request request;
    wf_keyed_input input;
    wf_status status = wf_check_accumulator(accumulator, options, &settings);
    if (status) return status;
    wf_shaped *shaped = &accumulator->shaped;
    if (!wf_is_shaped(accumulator))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "adding by key needs an accumulator with an output shape, "
                       "which gives the number of groups");
    status = wf_request_start(&request, shaped->header.operations, &settings);
    if (!status)
        status = wf_request_keyed(&request, x, y, axes, keys, count_groups(&shaped->shape, axes),
                                  &input);
    if (!status) status = wf_shape_match(&shaped->shape, &input.shape, "the groups");
    if (status) return status;
    if (input.keyed.task.count) {
        const bool has_indices = shaped->header.fields & WF_FIELD_INDICES;
        if (has_indices) status = continue_indices(shaped, settings.placement, &input);
        if (!status) status = add_elements(shaped, &input, settings);
        if (status) return status;
        if (has_indices) shaped->positions = input.end;
    }
    shaped->header.is_placed |= settings.placement != NULL;
    shaped->header.is_floating |= !input.is_integer;
    return WF_OK;
}
