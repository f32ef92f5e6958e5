/* The public reductions by key, blocking and asynchronous. */
#include "api/keyed.h"

#include <string.h>

#include "core/integers.h"
#include "core/types.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "gpu/workspace.h"

/* ---- The request ----------------------------------------------------------------------------- */

enum { OUTER, ALONG, INNER, ROLES };

/* Puts a dimension inside those of a task. */
static void append(wf_task *task, const wf_dimension *next) {
    if (next->extent == 1) return;
    wf_dimension joined = *next;
    if (task->rank && wf_continues(&task->dimension[task->rank - 1], next))
        joined.extent *= task->dimension[--task->rank].extent;
    task->dimension[task->rank++] = joined;
}

static int role_of(uint32_t d, uint32_t axes) {
    if (axes & WF_AXIS(d)) return ALONG;
    return axes & (WF_AXIS(d) - 1) ? INNER : OUTER;
}

/* `all` has the caller's dimensions, none of them empty. */
static void order_dimensions(const wf_task *all, uint32_t axes, wf_keyed *keyed) {
    wf_dimension *const roles[ROLES] = {&keyed->outer, &keyed->along, &keyed->inner};
    keyed->is_regular = true;
    keyed->task.rank = 0;
    for (int role = 0; role < ROLES; role++) {
        wf_task own;
        own.rank = 0;
        for (uint32_t d = 0; d < all->rank; d++) {
            if (role_of(d, axes) != role) continue;
            append(&own, &all->dimension[d]);
            append(&keyed->task, &all->dimension[d]);
        }
        keyed->is_regular &= own.rank <= 1;
        if (own.rank) memcpy(roles[role]->stride, own.dimension[0].stride, sizeof roles[0]->stride);
    }
    if (!keyed->task.rank) wf_simplify(&keyed->task);
    keyed->task.dimension[0].index_stride = 0;
}

/* The groups take the place of the first of the axes. Unless there are no outputs, their limit
 * keeps the other two extents from overflowing. */
static wf_status shape_outputs(const wf_task *all, uint32_t axes, wf_keyed_input *input) {
    wf_keyed *keyed = &input->keyed;
    uint64_t extent[ROLES] = {1, 1, 1};
    for (uint32_t d = 0; d < all->rank; d++) {
        const int role = role_of(d, axes);
        extent[role] *= all->dimension[d].extent;
        if (role != ALONG || d == (uint32_t)__builtin_ctz(axes))
            input->shape.extent[input->shape.rank++] =
                role == ALONG ? keyed->groups : all->dimension[d].extent;
    }
    keyed->outer.extent = extent[OUTER];
    keyed->along.extent = extent[ALONG];
    keyed->inner.extent = extent[INNER];
    const wf_status status = wf_check_output_shape(&input->shape);
    keyed->outputs = input->shape.outputs;
    return status;
}

static wf_status take_keys(const wf_array *keys, wf_keyed_input *input) {
    if (!keys) return wf_fail(WF_ERROR_ARGUMENT, "the list of keys is NULL");
    wf_keyed *keyed = &input->keyed;
    uint64_t count;
    const wf_status status = wf_check_array(keys, "list of keys", &count, &input->keys_span);
    if (status) return status;
    if (wf_type_is_floating(keys->type))
        return wf_fail(WF_ERROR_ARGUMENT, "keys are integers, not %s", wf_type_name(keys->type));
    if (keys->rank != 1)
        return wf_fail(WF_ERROR_ARGUMENT, "the keys are a vector, but these have rank %u",
                       keys->rank);
    if (count != keyed->along.extent)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "there are %" PRIu64 " keys, but the data has %" PRIu64
                       " positions along the axes that are reduced",
                       count, keyed->along.extent);
    if (count && !keyed->groups)
        return wf_fail(WF_ERROR_ARGUMENT, "there are no groups, so every key is out of range");
    keyed->keys = (wf_keys){keys->data, wf_type_stored(keys->type), keys->type == WF_BOOL,
                            count > 1 ? keys->strides[0] : 1};
    return WF_OK;
}

static wf_status place_positions(const wf_task *all, uint32_t axes, const wf_placement *placement,
                                 wf_keyed_input *input) {
    wf_keyed *keyed = &input->keyed;
    const uint64_t origin = placement ? placement->origin : 0;
    uint64_t stride = 1, positions = 1, last;
    for (uint32_t d = all->rank; placement && d--;) {
        if (role_of(d, axes) != ALONG || all->dimension[d].extent == 1) continue;
        if (positions == 1) stride = placement->strides[d];
        if (placement->strides[d] != stride * positions)
            return wf_fail(WF_ERROR_ARGUMENT,
                           "with keys, a placement's indices must rise evenly from key to key");
        positions *= all->dimension[d].extent;
    }
    if (__builtin_mul_overflow(keyed->along.extent - 1, stride, &last) ||
        __builtin_add_overflow(last, origin, &last) || last >= INT64_MAX)
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the indices of the data reach 2^63");
    input->end = last + 1;
    if (!all->wants_indices) return WF_OK;
    keyed->task.origin = origin;
    keyed->along.index_stride = stride;
    return WF_OK;
}

wf_status wf_request_keyed(const wf_request *request, const wf_array *x, const wf_array *y,
                           uint32_t axes, const wf_array *keys, uint64_t groups,
                           wf_keyed_input *input) {
    const wf_options *options = request->options;
    wf_input whole;
    wf_status status = wf_request_operands(request, x, y, options->mask, &whole);
    if (!status) status = wf_check_axes(axes, whole.task.rank);
    if (status) return status;
    if (!axes) return wf_fail(WF_ERROR_ARGUMENT, "keys need at least one axis to lie along");
    *input = (wf_keyed_input){.keyed = {.task = whole.task, .groups = groups},
                              .is_integer = whole.is_integer,
                              .end = options->placement ? options->placement->origin : 0};
    memcpy(input->span, whole.span, sizeof input->span);
    status = shape_outputs(&whole.task, axes, input);
    if (!status) status = take_keys(keys, input);
    if (status) return status;
    if (!whole.task.count) {
        input->keyed.task.rank = 1;
        input->keyed.task.dimension[0] = (wf_dimension){0};
        return WF_OK;
    }
    order_dimensions(&whole.task, axes, &input->keyed);
    return place_positions(&whole.task, axes, options->placement, input);
}

/* ---- Blocking calls -------------------------------------------------------------------------- */

static wf_stream *working_stream(const wf_keyed_call *call) {
    return wf_route_stream(&call->route, call->route.worker);
}

wf_status wf_keyed_call_begin(wf_keyed_call *call, const wf_keyed_input *input,
                              const wf_options *options) {
    *call = (wf_keyed_call){.copies.route = &call->route, .keyed = input->keyed};
    wf_route *route = &call->route;
    wf_device *keys_home = NULL;
    wf_status status = wf_plan_route(input->span, options, route);
    if (!status && route->worker)
        status = wf_workspace_borrow(route->worker, working_stream(call), &route->workspace);
    if (!status && input->keys_span.bytes)
        status = wf_route_locate(route, input->keys_span, "list of keys", &keys_home);
    if (!status)
        status = wf_copies_fetch(&call->copies, input->keys_span, keys_home, route->worker,
                                 &call->keyed.keys.data);
    for (int o = 0; o < WF_OPERANDS && !status; o++)
        status = wf_copies_fetch(&call->copies, input->span[o], route->home[o], route->worker,
                                 &call->keyed.task.operand[o].data);
    return status;
}

wf_status wf_keyed_call_end(wf_keyed_call *call, wf_status status) {
    if (call->route.workspace)
        wf_workspace_give_back(call->route.workspace, working_stream(call), status);
    wf_copies_free(&call->copies);
    return status;
}

/* Takes the caller's scratch, or else allocates what is quickest, as far as the options and the
 * device's free memory allow. */
static wf_status find_scratch(wf_keyed_call *call, wf_scratch_size size, const wf_options *options,
                              wf_scratch *scratch) {
    *scratch = (wf_scratch){options->scratch, options->scratch_bytes};
    if (scratch->memory) {
        const wf_options there = {.device = call->route.worker, .stream = working_stream(call)};
        return wf_check_addressable((wf_span){scratch->memory, scratch->bytes, 0}, "scratch",
                                    &there);
    }
    scratch->bytes = scratch->bytes ? wf_smaller(scratch->bytes, size.best) : size.best;
    if (!scratch->bytes) return WF_OK;
    if (scratch->bytes <= WF_STAGING_BYTES)
        return wf_workspace_staging(call->route.workspace, &scratch->memory);
    for (;;) {
        const wf_status status = wf_copies_allocate(&call->copies, call->route.worker,
                                                    scratch->bytes, (void **)&scratch->memory);
        if (status != WF_ERROR_MEMORY || scratch->bytes <= size.least) return status;
        scratch->bytes = wf_larger(scratch->bytes / 2, size.least);
    }
}

static wf_status round_at_worker(wf_keyed_call *call, const wf_output *outputs, uint32_t count,
                                 const wf_options *options, int *outcome) {
    wf_workspace *workspace = call->route.workspace;
    if (!workspace)
        return wf_cpu_round_keyed(&call->keyed, outputs, count, call->route.threads, outcome);
    wf_scratch_size size;
    wf_scratch scratch;
    wf_status status = wf_gpu_keyed_scratch(workspace->device, &call->keyed, outputs, count, &size);
    if (!status) status = find_scratch(call, size, options, &scratch);
    if (!status)
        status = wf_gpu_round_keyed(workspace, &call->keyed, outputs, count, scratch,
                                    working_stream(call));
    return status ? status : wf_await_outcome(workspace, working_stream(call), outcome);
}

static wf_status round_and_wait(const wf_keyed_input *input, const wf_statistic *statistics,
                                wf_output *outputs, uint32_t count, const wf_options *options) {
    wf_results results = {.statistics = statistics,
                          .outputs = outputs,
                          .count = count,
                          .length = input->keyed.outputs};
    wf_keyed_call call;
    wf_status status = wf_results_locate(&results);
    if (status) return status;
    status = wf_keyed_call_begin(&call, input, options);
    if (!status)
        status = wf_results_place(&results, &call.route, &call.copies, call.keyed.adds_to_results);
    int outcome = WF_FINISHED;
    if (!status) status = round_at_worker(&call, outputs, count, options, &outcome);
    if (!status && outcome == WF_FINISHED) status = wf_results_return(&results, &call.copies);
    status = wf_keyed_call_end(&call, status);
    return status ? status : wf_results_explain(&results, outcome);
}

/* ---- The public functions -------------------------------------------------------------------- */

typedef struct arguments {
    const wf_statistic *statistics;
    uint32_t count;
    const wf_array *x, *y;
    uint32_t axes;
    const wf_array *keys;
    uint64_t groups;
} arguments;

static wf_status check_call(const arguments *given, const wf_options *options,
                            wf_keyed_input *input, wf_output *outputs) {
    wf_request request;
    wf_status status = wf_request_statistics(&request, given->statistics, given->count, options);
    if (!status)
        status = wf_request_keyed(&request, given->x, given->y, given->axes, given->keys,
                                  given->groups, input);
    if (!status)
        status =
            wf_check_specs(given->statistics, given->count, input->is_integer, options, outputs);
    if (status || !(options->flags & WF_ADD_TO_RESULTS)) return status;
    if (given->count > 1 || given->statistics->op != WF_SUM ||
        wf_type_size(given->statistics->result_type) > sizeof(uint64_t))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "WF_ADD_TO_RESULTS is for a sum alone, whose results have up to 64 bits");
    input->keyed.adds_to_results = true;
    return WF_OK;
}

static wf_status queue(const wf_keyed_input *input, const wf_statistic *statistics,
                       const wf_output *outputs, uint32_t count, wf_workspace *workspace,
                       const wf_options *options) {
    const wf_scratch scratch = {options->scratch, options->scratch ? options->scratch_bytes : 0};
    wf_status status = wf_check_operands_addressable(input->span, options);
    if (!status && input->keys_span.bytes)
        status = wf_check_addressable(input->keys_span, "list of keys", options);
    if (!status && scratch.bytes)
        status =
            wf_check_addressable((wf_span){scratch.memory, scratch.bytes, 0}, "scratch", options);
    for (uint32_t i = 0; i < count && !status; i++)
        status = wf_check_device_result(statistics[i].results, statistics[i].result_type,
                                        input->keyed.outputs, options);
    if (status) return status;
    return wf_gpu_round_keyed(workspace, &input->keyed, outputs, count, scratch, options->stream);
}

/* `lone` is NULL, or the one statistic, which takes the options' if_empty. */
static wf_status reduce(const arguments *given, wf_statistic *lone, bool is_queued,
                        wf_workspace *workspace, const wf_options *given_options) {
    wf_options options;
    wf_keyed_input input;
    wf_output outputs[WF_MAX_STATISTICS];
    wf_status status = wf_read_options(given_options, WF_ADD_TO_RESULTS, &options);
    if (!status && is_queued) status = wf_check_workspace(workspace, &options);
    if (status) return status;
    if (lone) lone->if_empty = options.if_empty;
    status = check_call(given, &options, &input, outputs);
    if (status || !input.keyed.outputs) return status;
    return is_queued ? queue(&input, given->statistics, outputs, given->count, workspace, &options)
                     : round_and_wait(&input, given->statistics, outputs, given->count, &options);
}

wf_status wf_reduce_by_key(wf_op op, const wf_array *x, const wf_array *y, uint32_t axes,
                           const wf_array *keys, uint64_t groups, void *results,
                           wf_type result_type, const wf_options *options) {
    wf_statistic only = {op, result_type, results, NULL};
    return reduce(&(arguments){&only, 1, x, y, axes, keys, groups}, &only, false, NULL, options);
}

wf_status wf_reduce_by_key_many(const wf_statistic *statistics, uint32_t count, const wf_array *x,
                                const wf_array *y, uint32_t axes, const wf_array *keys,
                                uint64_t groups, const wf_options *options) {
    return reduce(&(arguments){statistics, count, x, y, axes, keys, groups}, NULL, false, NULL,
                  options);
}

wf_status wf_reduce_by_key_async(wf_op op, const wf_array *x, const wf_array *y, uint32_t axes,
                                 const wf_array *keys, uint64_t groups, void *results,
                                 wf_type result_type, wf_workspace *workspace,
                                 const wf_options *options) {
    wf_statistic only = {op, result_type, results, NULL};
    return reduce(&(arguments){&only, 1, x, y, axes, keys, groups}, &only, true, workspace,
                  options);
}

wf_status wf_reduce_by_key_many_async(const wf_statistic *statistics, uint32_t count,
                                      const wf_array *x, const wf_array *y, uint32_t axes,
                                      const wf_array *keys, uint64_t groups,
                                      wf_workspace *workspace, const wf_options *options) {
    return reduce(&(arguments){statistics, count, x, y, axes, keys, groups}, NULL, true, workspace,
                  options);
}

wf_status wf_scratch_by_key(const wf_statistic *statistics, uint32_t count, const wf_array *x,
                            const wf_array *y, uint32_t axes, const wf_array *keys, uint64_t groups,
                            const wf_options *options, uint64_t *least, uint64_t *best) {
    wf_options settings;
    wf_keyed_input input;
    wf_output outputs[WF_MAX_STATISTICS];
    wf_status status = wf_read_options(options, WF_ADD_TO_RESULTS, &settings);
    if (!status)
        status = check_call(&(arguments){statistics, count, x, y, axes, keys, groups}, &settings,
                            &input, outputs);
    if (status) return status;
    if (!wf_is_gpu(settings.device))
        return wf_fail(WF_ERROR_ARGUMENT, "scratch is for a GPU, which the options must name");
    wf_scratch_size size = {0};
    if (input.keyed.outputs)
        status = wf_gpu_keyed_scratch(settings.device, &input.keyed, outputs, count, &size);
    if (status) return status;
    if (least) *least = size.least;
    if (best) *best = size.best;
    return WF_OK;
}
