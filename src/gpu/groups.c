/* Reductions with results for each group: describes them to the kernels, and launches
 * those in turn. kernels/params.h explains the terms.
 *
 * However many statistics a call wants, it is at most a launch of a fast kernel and one of the
 * exact kernel, which ends at once if the first has decided every result. Segments have their
 * offsets validated by a launch before those. */
#include "gpu/groups.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "core/status.h"
#include "core/types.h"
#include "gpu/axes.h"
#include "gpu/exact_groups.h"
#include "gpu/gpu.h"
#include "os/pool.h"

void wf_gpu_describe_task(const wf_workspace *workspace, const wf_task *task,
                          wf_group_params *params) {
    *params = (wf_group_params){.parts = task->parts,
                                .skip_nan = task->skip_nan,
                                .indices_rise = wf_gpu_indices_rise(task),
                                .has_slow_doubles = workspace->has_slow_doubles,
                                .origin = task->origin,
                                .flags = &workspace->scratch->group_flags,
                                .errors = wf_workspace_errors(workspace)};
    wf_gpu_describe_input(task, &params->within);
    wf_gpu_describe_scalars(task, &params->scalars);
}

static void describe(wf_workspace *workspace, const wf_groups *groups, wf_group_params *params) {
    wf_gpu_describe_task(workspace, &groups->task, params);
    params->offsets = groups->offsets.data;
    params->groups = groups->outputs;
    if (params->offsets)
        params->offset_format = wf_format_of(groups->offsets.type);
    else
        wf_gpu_describe_shape(&params->within, groups->dimension, groups->rank, &params->between);
}

static wf_status validate_offsets(wf_device *device, wf_group_params *params, wf_stream *stream) {
    enum { THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 8 };
    const uint64_t most =
        (uint64_t)BLOCKS_PER_MULTIPROCESSOR * wf_device_properties(device)->multiprocessors;
    const wf_launch shape = {
        .size = sizeof shape,
        .grid = {(uint32_t)wf_smaller(wf_divide_up(params->groups, THREADS), most)},
        .block = {THREADS},
        .stream = stream};
    void *arguments[] = {params};
    wf_kernel *kernel;
    const wf_status status = wf_gpu_offsets_kernel(device, &kernel);
    return status ? status : wf_kernel_launch(kernel, &shape, arguments);
}

static bool are_narrow(const wf_output *outputs, uint32_t count) {
    for (uint32_t o = 0; o < count; o++)
        if (!wf_is_narrow(&outputs[o].spec)) return false;
    return true;
}

void wf_gpu_describe_outputs(const wf_output *outputs, uint32_t count, wf_group_params *params) {
    params->outputs = count;
    params->is_narrow = are_narrow(outputs, count);
    for (uint32_t o = 0; o < count; o++) {
        const wf_result_spec *spec = &outputs[o].spec;
        params->output[o] = (wf_kernel_output){*spec, outputs[o].results};
        params->wants_indices |= spec->formula.kind == WF_KIND_INDEX;
    }
}

/* Whether the fast kernel decides every result whatever the data, as it does any extreme or index
 * that is no error. */
static bool needs_no_redo(const wf_task *task, const wf_output *outputs, uint32_t count) {
    for (uint32_t o = 0; o < count; o++)
        if (!wf_is_ordering(outputs[o].spec.formula) || wf_gpu_can_fail(task, &outputs[o].spec))
            return false;
    return true;
}

/* The most specialised fast kernel that can do the segments. */
static wf_group_key key_for_segments(const wf_task *task, const wf_group_params *params) {
    wf_group_key key = {.family = wf_family_for(params->parts, params->outputs),
                        .layout = WF_LAYOUT_SEGMENTS,
                        .operands = task->operand[WF_Y].type ? 2 : 1,
                        .map = task->map,
                        .map_type = task->map_type};
    if (!task->map && !task->operand[WF_MASK].data) key.type = task->operand[WF_X].type;
    wf_group_key smaller = key;
    smaller.family = wf_gpu_typed_family(task, params);
    if (wf_gpu_has_group_kernel(smaller)) return smaller;
    if (!wf_gpu_has_group_kernel(key)) key.type = WF_NO_TYPE;
    return key;
}

static wf_status launch_segments(wf_workspace *workspace, const wf_task *task,
                                 wf_group_params *params, wf_stream *stream) {
    const wf_group_key key = key_for_segments(task, params);
    wf_gpu_plan plan;
    wf_status status = wf_gpu_plan_groups(workspace->device, key, &plan);
    if (!status) status = validate_offsets(workspace->device, params, stream);
    if (status) return status;
    const wf_partials *partials = &workspace->partials;
    params->in_vectors = key.type && wf_task_is_contiguous(task);
    params->slots = partials->slots;
    params->tickets = partials->tickets;
    params->slot_words = key.family == WF_FAMILY_STATS ? WF_STATS_SLOT_WORDS : WF_FAST_SLOT_WORDS;
    const uint64_t slots =
        wf_smaller(partials->slot_words / params->slot_words, partials->ticket_count);
    const uint32_t warps = plan.threads / WF_WARP;
    params->chunks = wf_gpu_count_chunks(params, (uint64_t)plan.blocks * warps, slots);
    const wf_launch shape = {
        .size = sizeof shape,
        .grid = {(uint32_t)wf_smaller(wf_divide_up(params->chunks, warps), plan.blocks)},
        .block = {(uint32_t)wf_smaller(params->chunks, warps) * WF_WARP},
        .stream = stream};
    void *arguments[] = {params};
    return wf_kernel_launch(plan.kernel, &shape, arguments);
}

/* The caller's floating-point mode may trap, or round the reciprocal another way. */
void wf_gpu_describe_length(uint64_t count, wf_group_params *params) {
    const wf_float_mode mode = wf_float_mode_enter_default();
    const volatile uint64_t elements = count; /* These keep the arithmetic between the two calls. */
    const volatile double length = (double)elements, inverse = count ? 1 / length : NAN;
    wf_float_mode_restore(mode);
    params->length = length;
    params->inverse_length = inverse;
}

/* Whether the exact kernel alone takes less time than a second launch would take the host. It does
 * for a few short rows of a type that it is compiled for. */
static bool is_small(const wf_groups *groups, const wf_group_params *params) {
    enum { LONGEST = 1024, MOST = 512 };
    const wf_task *row = &groups->task;
    const wf_exact_key key = {.type = row->operand[WF_X].type, .operands = 1};
    const wf_type y = row->operand[WF_Y].type;
    return !params->offsets && params->outputs == 1 && row->count <= LONGEST &&
           groups->outputs <= MOST && wf_task_is_contiguous(row) && !row->map &&
           (!y || y == key.type) && wf_gpu_has_exact_kernel(key);
}

wf_status wf_gpu_round_groups(wf_workspace *workspace, const wf_groups *groups,
                              const wf_output *outputs, uint32_t count, wf_stream *stream) {
    if (groups->outputs == 1 && !groups->offsets.data &&
        wf_gpu_suits_aggregate(workspace, &groups->task, are_narrow(outputs, count)))
        return wf_gpu_round_exactly(workspace, &groups->task, outputs, count, stream);
    wf_group_params params;
    describe(workspace, groups, &params);
    wf_gpu_describe_outputs(outputs, count, &params);
    wf_gpu_describe_length(groups->task.count, &params);
    wf_status status = wf_workspace_partials(workspace, stream);
    if (status) return status;
    if (!params.offsets && needs_no_redo(&groups->task, outputs, count))
        return wf_gpu_launch_axes(workspace, &groups->task, &params, stream);
    params.takes_all = workspace->saves_launches && is_small(groups, &params);
    wf_exact_plan exact;
    status = wf_gpu_plan_exact(workspace->device, groups, &params, &exact);
    if (!status && !params.takes_all)
        status = params.offsets ? launch_segments(workspace, &groups->task, &params, stream)
                                : wf_gpu_launch_axes(workspace, &groups->task, &params, stream);
    if (!status) status = wf_gpu_launch_exact(workspace, &exact, &params, stream);
    if (!status) return WF_OK;
    /* The next call must not find the flags that this one's first kernels raise. */
    wf_hold_message();
    wf_fill_async(workspace->device, params.flags, 0, offsetof(wf_group_flags, list), stream);
    wf_release_message();
    return status;
}

/* Gives the sink one aggregate, of `count` words: that of the group which comes at `position` in
 * the order of the dimensions. */
static bool give_to_sink(const wf_groups *groups, wf_operand offsets, uint64_t position,
                         const int64_t *words, uint32_t count, wf_aggregate_sink sink) {
    wf_aggregate aggregate = {0};
    memcpy(&aggregate, words, count * sizeof *words);
    if (offsets.data)
        return sink.take(sink.context, position,
                         wf_offset_at(offsets, position + 1) - wf_offset_at(offsets, position),
                         &aggregate);
    uint64_t output = 0;
    for (uint32_t d = groups->rank; d--; position /= groups->dimension[d].extent)
        output += position % groups->dimension[d].extent * groups->dimension[d].index_stride;
    return sink.take(sink.context, output, groups->task.count, &aggregate);
}

/* The aggregates come through the staging buffer, as many at a time as it holds. */
wf_status wf_gpu_aggregate_groups(wf_workspace *workspace, const wf_groups *groups,
                                  wf_operand offsets, wf_stream *stream, wf_aggregate_sink sink) {
    wf_group_params params;
    describe(workspace, groups, &params);
    params.takes_all = true;
    wf_exact_plan exact;
    char *staging;
    wf_status status = wf_gpu_plan_exact(workspace->device, groups, &params, &exact);
    if (!status) status = wf_workspace_partials(workspace, stream);
    if (!status) status = wf_workspace_staging(workspace, &staging);
    if (status) return status;
    params.aggregates = (int64_t *)staging;
    const uint32_t length = exact.params.aggregate_words;
    const uint64_t bytes = length * sizeof(int64_t);
    const uint64_t at_once = wf_smaller(WF_STAGING_BYTES / bytes, groups->outputs);
    int64_t *words = malloc(at_once * bytes);
    bool has_memory = words;
    for (; params.first < groups->outputs && has_memory && !status; params.first += at_once) {
        params.groups = wf_smaller(at_once, groups->outputs - params.first);
        status = wf_interrupt_status();
        if (!status) status = wf_gpu_launch_exact(workspace, &exact, &params, stream);
        if (!status)
            status = wf_copy(workspace->device, WF_FROM_DEVICE, words, staging,
                             params.groups * bytes, stream);
        for (uint64_t i = 0; i < params.groups && has_memory && !status; i++)
            has_memory =
                give_to_sink(groups, offsets, params.first + i, words + i * length, length, sink);
    }
    free(words);
    return has_memory ? status
                      : wf_fail(WF_ERROR_MEMORY, "out of host memory for the outputs' states");
}
