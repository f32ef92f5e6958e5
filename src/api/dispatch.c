/* Chooses the back end for a blocking call, and runs the call there. */
#include "api/dispatch.h"

#include <inttypes.h>

#include "core/integers.h"
#include "core/status.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "gpu/workspace.h"

wf_status wf_plan_route(const wf_span span[WF_OPERANDS], const wf_options *options,
                        wf_route *route) {
    wf_device *pinned_by = NULL;
    *route = (wf_route){.threads = options->threads, .stream = options->stream};
    for (int o = 0; o < WF_OPERANDS; o++) {
        if (!span[o].bytes) continue;
        wf_location location;
        const wf_status status = wf_check_location(span[o], wf_operand_names[o], &location);
        if (status) return status;
        route->home[o] = location.device;
        if (!route->stream_owner) route->stream_owner = location.device;
        if (location.pinned_by) pinned_by = location.pinned_by;
    }
    route->worker = options->device ? options->device : route->stream_owner;
    if (!wf_is_gpu(route->worker)) route->worker = NULL;
    if (!route->stream_owner) route->stream_owner = route->worker;
    /* A copy into pinned memory may still be queued on the stream that the caller named. */
    if (pinned_by && options->stream && !route->stream_owner)
        return wf_stream_synchronize(pinned_by, options->stream);
    return WF_OK;
}

wf_status wf_route_locate(wf_route *route, wf_span span, const char *what, wf_device **home) {
    wf_location location;
    const wf_status status = wf_check_location(span, what, &location);
    if (status) return status;
    *home = location.device;
    if (!route->stream_owner) route->stream_owner = location.device;
    /* A copy into pinned memory may still be queued on the caller's stream. */
    if (!location.pinned_by || !route->stream) return WF_OK;
    return wf_stream_synchronize(route->stream_owner ? route->stream_owner : location.pinned_by,
                                 route->stream);
}

/* ---- One output ------------------------------------------------------------------------------ */

static wf_status add_on_route(const wf_task *task, wf_route *route, wf_aggregate *aggregate) {
    if (!task->parts && !task->skip_nan && !task->operand[WF_MASK].data) {
        aggregate->count += (int64_t)task->count;
        return WF_OK;
    }
    if (!route->worker) return wf_reduce_on_route(task, route, aggregate);
    wf_stream *stream = wf_route_stream(route, route->worker);
    wf_status status = wf_workspace_borrow(route->worker, stream, &route->workspace);
    if (status) return status;
    status = wf_reduce_on_route(task, route, aggregate);
    wf_workspace_give_back(route->workspace, stream, status);
    return status;
}

wf_status wf_dispatch(const wf_input *input, const wf_options *options, wf_aggregate *aggregate) {
    const wf_task *task = &input->task;
    if (!task->count) return WF_OK;
    if (task->count > (uint64_t)(INT64_MAX - aggregate->count))
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the count of elements reaches 2^63");
    wf_route route;
    const wf_status status = wf_plan_route(input->span, options, &route);
    return status ? status : add_on_route(task, &route, aggregate);
}

/* As wf_finish, with a short cut for the commonest results: sums of finite terms. */
static int finish(wf_aggregate *aggregate, wf_result_spec spec, wf_result_bits *bits) {
    wf_finish_scratch scratch;
    if (spec.formula.kind != WF_KIND_MOMENT || spec.formula.is_root ||
        wf_specials_seen(aggregate->sum.special))
        return wf_finish(aggregate, &spec, &scratch, bits);
    const wf_wide sum = wf_wide_narrow(wf_moment_degree(spec.formula.moment) == 1
                                           ? wf_aggregate_sum(aggregate)
                                           : wf_aggregate_products(aggregate));
    const bool fits =
        wf_round_sum(sum.digit, sum.count, sum.exponent, aggregate->sum.special, spec.format, bits);
    return fits ? WF_FINISHED : WF_FINISH_OVERFLOW;
}

static bool is_all_on_gpu(const wf_task *task, const wf_route *route) {
    for (int o = 0; o < WF_OPERANDS; o++)
        if (task->operand[o].data && route->home[o] != route->worker) return false;
    return route->worker;
}

static wf_status round_on_gpu(const wf_task *task, const wf_route *route,
                              const wf_result_spec *spec, wf_result_bits *bits, int *outcome) {
    wf_stream *stream = wf_route_stream(route, route->worker);
    wf_workspace *workspace;
    wf_status status = wf_workspace_borrow(route->worker, stream, &workspace);
    if (status) return status;
    *outcome = WF_FINISHED;
    if (wf_gpu_prefers_rounding(workspace, task, spec)) {
        status = wf_gpu_round(workspace, task, spec, stream, bits);
    } else {
        wf_aggregate aggregate = {0};
        status = wf_gpu_reduce(workspace, task, stream, &aggregate);
        if (!status) *outcome = finish(&aggregate, *spec, bits);
    }
    wf_workspace_give_back(workspace, stream, status);
    return status;
}

wf_status wf_round_whole(const wf_input *input, const wf_options *options,
                         const wf_result_spec *spec, wf_result_bits *bits, int *outcome) {
    const wf_task *task = &input->task;
    wf_route route = {0};
    wf_status status = task->count ? wf_plan_route(input->span, options, &route) : WF_OK;
    if (status) return status;
    /* With no stream's owner, no GPU holds an operand or does the work. */
    if (task->count && !route.stream_owner && wf_cpu_prefers_rounding(task))
        return wf_cpu_round(task, spec, route.threads, bits, outcome);
    if (task->parts && is_all_on_gpu(task, &route))
        return round_on_gpu(task, &route, spec, bits, outcome);
    wf_aggregate aggregate = {0};
    if (task->count) status = add_on_route(task, &route, &aggregate);
    if (status) return status;
    *outcome = finish(&aggregate, *spec, bits);
    return WF_OK;
}

/* ---- Offsets --------------------------------------------------------------------------------- */

/* Names the first offset that is wrong. */
static wf_status find_bad_offset(wf_operand offsets, const wf_groups *groups) {
    uint64_t previous = 0;
    for (uint64_t i = 0; i <= groups->outputs; i++) {
        const uint64_t offset = wf_offset_at(offsets, i);
        if (offset > groups->task.count)
            return wf_fail(WF_ERROR_ARGUMENT,
                           "offsets[%" PRIu64 "] is %" PRId64 ", but the data has %" PRIu64
                           " elements",
                           i, (int64_t)offset, groups->task.count);
        if (offset < previous)
            return wf_fail(WF_ERROR_ARGUMENT,
                           "offsets[%" PRIu64 "] is %" PRIu64 ", which is below the %" PRIu64
                           " before it",
                           i, offset, previous);
        previous = offset;
    }
    return WF_OK;
}

/* Checks the host's offsets and measures the segments. This is the only work that an empty segment
 * costs, so the loop has no branch or comparison, and compilers vectorise it. */
static wf_status scan_offsets(wf_group_call *call) {
    const wf_operand offsets = call->host_offsets;
    const uint64_t count = call->groups.outputs, last = wf_offset_at(offsets, count);
    uint64_t starts = 0, lengths = 0, nonempty = 0;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t start = wf_offset_at(offsets, i),
                       length = wf_offset_at(offsets, i + 1) - start;
        starts |= start;
        lengths |= length;
        nonempty += -length >> 63;
    }
    call->nonempty = nonempty;
    call->length_bound = lengths;
    /* Between offsets below 2^63, a fall is a length of more than that. */
    const bool are_valid = !((starts | lengths) >> 63) && last <= call->groups.task.count;
    return are_valid ? WF_OK : find_bad_offset(offsets, &call->groups);
}

static wf_status read_offsets(wf_group_call *call, bool host_needs_them) {
    const wf_span span = call->input->offsets_span;
    wf_route *route = &call->route;
    wf_status status = wf_route_locate(route, span, "list of offsets", &call->offsets_home);
    if (status || (route->worker && call->offsets_home == route->worker && !host_needs_them))
        return status;
    call->host_offsets = call->groups.offsets;
    status =
        wf_copies_fetch(&call->copies, span, call->offsets_home, NULL, &call->host_offsets.data);
    return status ? status : scan_offsets(call);
}

wf_status wf_group_call_drop_empty(wf_group_call *call, const uint64_t **outputs) {
    enum { BLOCK = 64 }; /* offsets never fall, so one comparison shows that this many are empty */
    const wf_operand offsets = call->host_offsets;
    const uint64_t count = call->groups.outputs;
    void *memory;
    const wf_status status = wf_copies_allocate(
        &call->copies, NULL, (2 * call->nonempty + 1) * sizeof(uint64_t), &memory);
    if (status) return status;
    uint64_t *output = memory, *start = output + call->nonempty, kept = 0;
    start[0] = wf_offset_at(offsets, 0);
    for (uint64_t first = 0; first < count && kept < call->nonempty; first += BLOCK) {
        const uint64_t end = wf_smaller(first + BLOCK, count);
        if (wf_offset_at(offsets, end) == start[kept]) continue;
        for (uint64_t i = first; i < end && kept < call->nonempty; i++) {
            output[kept] = i;
            start[kept + 1] = wf_offset_at(offsets, i + 1);
            kept += start[kept + 1] != start[kept];
        }
    }
    call->groups.outputs = kept;
    call->groups.offsets = call->host_offsets = (wf_operand){start, WF_U64};
    call->offsets_home = NULL;
    *outputs = output;
    return WF_OK;
}

/* ---- Arrays of results ----------------------------------------------------------------------- */

static uint64_t result_bytes(const wf_results *results, uint32_t i) {
    return results->length * wf_type_size(results->statistics[i].result_type);
}

wf_status wf_results_locate(wf_results *results) {
    wf_status status = WF_OK;
    for (uint32_t i = 0; i < results->count && !status; i++) {
        const wf_statistic *each = &results->statistics[i];
        const wf_span span = {each->results, result_bytes(results, i), 0};
        wf_location location = {0};
        status = wf_check_aligned_result(each->results, each->result_type);
        if (!status) status = wf_check_location(span, "result", &location);
        results->home[i] = location.device;
    }
    return status;
}

wf_status wf_results_place(wf_results *results, wf_route *route, wf_copies *copies, bool are_read) {
    wf_status status = WF_OK;
    for (uint32_t i = 0; i < results->count && !status; i++) {
        void **there = &results->outputs[i].results;
        if (!route->stream_owner) route->stream_owner = results->home[i];
        if (results->home[i] == route->worker) continue;
        status = wf_copies_allocate(copies, route->worker, result_bytes(results, i), there);
        if (!status && are_read)
            status =
                wf_copies_transfer(copies, *there, route->worker, results->statistics[i].results,
                                   results->home[i], result_bytes(results, i));
    }
    return status;
}

wf_status wf_results_return(const wf_results *results, wf_copies *copies) {
    wf_status status = WF_OK;
    for (uint32_t i = 0; i < results->count && !status; i++)
        if (results->outputs[i].results != results->statistics[i].results)
            status = wf_copies_transfer(copies, results->statistics[i].results, results->home[i],
                                        results->outputs[i].results, copies->route->worker,
                                        result_bytes(results, i));
    return status;
}

wf_status wf_await_outcome(wf_workspace *workspace, wf_stream *stream, int *outcome) {
    const wf_status status = wf_workspace_check(workspace, stream);
    if (status == WF_ERROR_EMPTY) *outcome = WF_FINISH_EMPTY;
    if (status == WF_ERROR_OVERFLOW) *outcome = WF_FINISH_OVERFLOW;
    return *outcome == WF_FINISHED ? status : WF_OK;
}

wf_status wf_results_explain(const wf_results *results, int outcome) {
    const wf_statistic *statistics = results->statistics;
    const wf_statistic *culprit = NULL;
    for (const wf_statistic *each = statistics; each < statistics + results->count; each++) {
        if (outcome == WF_FINISH_EMPTY && wf_is_ordering(wf_ops[each->op].formula) &&
            !each->if_empty)
            return wf_outcome_status(outcome, each->op, each->result_type);
        if (outcome != WF_FINISH_OVERFLOW || wf_type_is_floating(each->result_type)) continue;
        if (culprit)
            return wf_fail(WF_ERROR_OVERFLOW, "overflow: an integer result does not fit its type");
        culprit = each;
    }
    if (!culprit) culprit = statistics;
    return wf_outcome_status(outcome, culprit->op, culprit->result_type);
}

/* ---- Many outputs ---------------------------------------------------------------------------- */

static wf_stream *working_stream(const wf_group_call *call) {
    return wf_route_stream(&call->route, call->route.worker);
}

wf_status wf_group_call_begin(wf_group_call *call, const wf_grouped_input *input,
                              const wf_options *options, bool host_needs_offsets) {
    *call = (wf_group_call){.input = input, .copies.route = &call->route, .groups = input->groups};
    wf_route *route = &call->route;
    wf_status status = wf_plan_route(input->span, options, route);
    if (!status && route->worker)
        status = wf_workspace_borrow(route->worker, working_stream(call), &route->workspace);
    if (!status && input->groups.offsets.data) status = read_offsets(call, host_needs_offsets);
    return status;
}

wf_status wf_group_call_move(wf_group_call *call) {
    const wf_route *route = &call->route;
    wf_operand *offsets = &call->groups.offsets;
    wf_status status = WF_OK;
    if (offsets->data && call->offsets_home != route->worker) {
        *offsets = call->host_offsets;
        const wf_span span = {offsets->data,
                              (call->groups.outputs + 1) * wf_type_size(offsets->type), 0};
        status = wf_copies_fetch(&call->copies, span, NULL, route->worker, &offsets->data);
    }
    for (int o = 0; o < WF_OPERANDS && !status; o++)
        status = wf_copies_fetch(&call->copies, call->input->span[o], route->home[o], route->worker,
                                 &call->groups.task.operand[o].data);
    return status;
}

wf_status wf_group_call_aggregate(wf_group_call *call, wf_aggregate_sink sink) {
    if (!call->route.worker)
        return wf_cpu_aggregate_groups(&call->groups, call->route.threads, sink);
    return wf_gpu_aggregate_groups(call->route.workspace, &call->groups, call->host_offsets,
                                   working_stream(call), sink);
}

wf_status wf_group_call_end(wf_group_call *call, wf_status status) {
    if (call->route.workspace)
        wf_workspace_give_back(call->route.workspace, working_stream(call), status);
    wf_copies_free(&call->copies);
    return status;
}

static wf_status round_at_worker(wf_group_call *call, const wf_output *outputs, uint32_t count,
                                 int *outcome) {
    wf_workspace *workspace = call->route.workspace;
    if (!workspace)
        return wf_cpu_round_groups(&call->groups, outputs, count, call->route.threads, outcome);
    const wf_status status =
        wf_gpu_round_groups(workspace, &call->groups, outputs, count, working_stream(call));
    return status ? status : wf_await_outcome(workspace, working_stream(call), outcome);
}

wf_status wf_round_groups(const wf_grouped_input *input, const wf_options *options,
                          const wf_statistic *statistics, wf_output *outputs, uint32_t count) {
    if (!input->groups.outputs) return WF_OK;
    wf_results results = {.statistics = statistics,
                          .outputs = outputs,
                          .count = count,
                          .length = input->groups.outputs};
    wf_status status = wf_results_locate(&results);
    if (status) return status;
    wf_group_call call;
    status = wf_group_call_begin(&call, input, options, false);
    if (!status) status = wf_group_call_move(&call);
    if (!status) status = wf_results_place(&results, &call.route, &call.copies, false);
    int outcome = WF_FINISHED;
    if (!status) status = round_at_worker(&call, outputs, count, &outcome);
    if (!status && outcome == WF_FINISHED) status = wf_results_return(&results, &call.copies);
    status = wf_group_call_end(&call, status);
    return status ? status : wf_results_explain(&results, outcome);
}
