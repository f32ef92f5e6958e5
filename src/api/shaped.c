/* Adding groups to an accumulator with an output shape, and rounding its outputs. */
#include <stdatomic.h>

#include "api/accumulator.h"
#include "api/grouping.h"
#include "api/result.h"
#include "core/integers.h"
#include "core/status.h"

typedef struct adding {
    const wf_accumulator *accumulator;
    const wf_grouped *input;
    bool is_placed;
    atomic_bool overflowed;
    wf_records changed;
} adding;

/* One past the highest index of a placed group that has elements. */
static uint64_t placed_end(const wf_grouped *input, uint64_t length) {
    const wf_task *task = &input->groups.task;
    if (!input->groups.offsets.data) return input->end;
    return task->origin + (length - 1) * task->dimension[0].index_stride + 1;
}

static bool take_group(void *context, uint64_t output, uint64_t length, const wf_aggregate *group) {
    adding *job = context;
    wf_state state;
    state.operations = job->accumulator->state.operations;
    wf_records_get(&job->accumulator->records, output, &state);
    const bool is_shifted = job->input->groups.task.wants_indices && !job->is_placed;
    if (group->count > INT64_MAX - state.aggregate.count ||
        (is_shifted && length && state.positions > INT64_MAX - length)) {
        job->overflowed = true;
        return true;
    }
    wf_aggregate_add(&state.aggregate, group, job->input->groups.task.parts,
                     is_shifted ? state.positions : 0);
    if (!job->is_placed)
        state.positions += length;
    else if (length)
        state.positions = wf_larger(state.positions, placed_end(job->input, length));
    return wf_records_put(&job->changed, output, &state);
}

static wf_status add_groups(wf_accumulator *accumulator, const wf_array *x, const wf_array *y,
                            wf_grouping grouping, const wf_options *given) {
    wf_options options;
    wf_request request;
    wf_grouped input;
    wf_status status = wf_check_accumulator(accumulator, given, &options);
    if (!status) status = wf_request_start(&request, accumulator->state.operations, &options);
    if (!status) status = wf_request_groups(&request, x, y, grouping, &input);
    if (!status) status = wf_shape_match(&accumulator->records.shape, &input.shape, "the groups");
    if (status) return status;
    if (!wf_is_shaped(accumulator)) return wf_accumulator_add_arrays(accumulator, x, y, 1, given);

    adding job = {.accumulator = accumulator, .input = &input, .is_placed = options.placement};
    status = wf_records_start(&accumulator->records, &job.changed);
    if (!status)
        status = wf_aggregate_groups(&input, &options, (wf_aggregate_sink){take_group, &job});
    if (!status && job.overflowed)
        status = wf_fail(WF_ERROR_OVERFLOW, "overflow: an output's count or indices reach 2^63");
    if (!status) {
        accumulator->state.is_placed |= job.is_placed;
        accumulator->state.floating |= !input.is_integer;
    }
    return wf_records_commit(&accumulator->records, &job.changed, status);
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

typedef struct rounding {
    const wf_accumulator *accumulator;
    wf_result_spec spec;
    wf_type type;
    char *results; /* NULL for a trial */
} rounding;

static wf_status round_output(void *context, uint64_t output) {
    const rounding *job = context;
    wf_state state;
    wf_result_bits unused;
    state.operations = job->accumulator->state.operations;
    wf_records_get(&job->accumulator->records, output, &state);
    void *result = &unused;
    if (job->results) result = job->results + output * (uint64_t)job->spec.format.bytes;
    return wf_write_result(&state.aggregate, job->spec, job->type, result);
}

wf_status wf_shaped_result(const wf_accumulator *accumulator, wf_result_spec spec, wf_type type,
                           uint32_t threads, void *results) {
    const uint64_t outputs = accumulator->records.shape.outputs;
    if (!outputs) return WF_OK;
    wf_status status = wf_check_host_result(results);
    rounding job = {accumulator, spec, type, NULL};
    /* Where a late output can fail, a trial keeps the caller's memory whole. */
    const bool can_fail =
        !spec.format.precision || (wf_is_ordering(spec.formula) && !spec.has_if_empty);
    if (!status && can_fail) status = wf_for_each_output(outputs, threads, round_output, &job);
    job.results = results;
    return status ? status : wf_for_each_output(outputs, threads, round_output, &job);
}
