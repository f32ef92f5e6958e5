/* The choice of a back end for a blocking call with many outputs. */
#include <inttypes.h>

#include "api/dispatch.h"
#include "api/grouping.h"
#include "api/loans.h"
#include "api/result.h"
#include "core/ops.h"
#include "core/status.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "gpu/workspace.h"

typedef struct call {
    wf_route route;
    wf_loans loans;
    wf_groups groups;        /* where the worker can read them */
    wf_operand host_offsets; /* its data is NULL if the host has no copy */
} call;

static wf_status check_offsets(wf_operand offsets, const wf_groups *groups) {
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

/* Offsets that the host never sees are checked by the kernel. */
static wf_status bring_offsets(call *work, wf_reach reach, bool host_needs_them) {
    wf_device *worker = work->route.worker;
    wf_location location;
    wf_status status = wf_check_location(reach, "list of offsets", &location);
    if (status || (worker && location.device == worker && !host_needs_them)) return status;
    if (!work->route.stream_owner) work->route.stream_owner = location.device;
    /* A copy into pinned memory may still be queued on the caller's stream. */
    if (location.pinned_by && work->route.stream)
        status = wf_stream_synchronize(work->route.stream_owner ? work->route.stream_owner
                                                                : location.pinned_by,
                                       work->route.stream);
    work->host_offsets = work->groups.offsets;
    const void **on_host = &work->host_offsets.data;
    if (!status) status = wf_loan_copy(&work->loans, reach, location.device, NULL, on_host);
    if (!status) status = check_offsets(work->host_offsets, &work->groups);
    if (status || location.device == worker) return status;
    reach.start = work->groups.offsets.data = *on_host;
    return wf_loan_copy(&work->loans, reach, NULL, worker, &work->groups.offsets.data);
}

static wf_stream *working_stream(const call *work) {
    return wf_route_stream(&work->route, work->route.worker);
}

/* end() follows, whatever this returns. */
static wf_status begin(call *work, const wf_grouped *input, const wf_options *options,
                       bool host_needs_offsets) {
    *work = (call){.loans.route = &work->route, .groups = input->groups};
    wf_route *route = &work->route;
    wf_status status = wf_plan_route(input->reach, options, route);
    if (!status && route->worker)
        status = wf_workspace_borrow(route->worker, working_stream(work), &route->workspace);
    if (!status && input->groups.offsets.data)
        status = bring_offsets(work, input->offsets_reach, host_needs_offsets);
    for (int o = 0; o < WF_OPERANDS && !status; o++)
        status = wf_loan_copy(&work->loans, input->reach[o], route->home[o], route->worker,
                              &work->groups.task.operand[o].data);
    return status;
}

static wf_status end(call *work, wf_status status) {
    if (work->route.workspace)
        wf_workspace_give_back(work->route.workspace, working_stream(work), status);
    wf_loans_end(&work->loans);
    return status;
}

static wf_status round_at_worker(call *work, const wf_output *outputs, uint32_t count,
                                 int *outcome) {
    wf_workspace *workspace = work->route.workspace;
    if (!workspace)
        return wf_cpu_round_groups(&work->groups, outputs, count, work->route.threads, outcome);
    wf_status status =
        wf_gpu_round_groups(workspace, &work->groups, outputs, count, working_stream(work));
    if (!status) status = wf_workspace_check(workspace, working_stream(work));
    if (status == WF_ERROR_EMPTY) *outcome = WF_FINISH_EMPTY;
    if (status == WF_ERROR_OVERFLOW) *outcome = WF_FINISH_OVERFLOW;
    return *outcome == WF_FINISHED ? status : WF_OK;
}

/* Back ends don't say which statistic failed, so this names one that could have. */
static wf_status explain(int outcome, const wf_statistic *statistics, uint32_t count) {
    const wf_statistic *culprit = NULL;
    for (const wf_statistic *each = statistics; each < statistics + count; each++) {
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

wf_status wf_round_groups(const wf_grouped *input, const wf_options *options,
                          const wf_statistic *statistics, wf_output *outputs, uint32_t count) {
    if (!input->groups.outputs) return WF_OK;
    wf_status status = WF_OK;
    wf_location place[WF_MAX_STATISTICS];
    uint64_t bytes[WF_MAX_STATISTICS];
    for (uint32_t i = 0; i < count && !status; i++) {
        void *results = statistics[i].results;
        bytes[i] = input->groups.outputs * wf_type_size(statistics[i].result_type);
        status = wf_check_aligned_result(results, statistics[i].result_type);
        if (!status)
            status = wf_check_location((wf_reach){results, bytes[i], 0}, "result", &place[i]);
    }
    if (status) return status;
    call work;
    status = begin(&work, input, options, false);
    wf_device *worker = work.route.worker;
    for (uint32_t i = 0; i < count && !status; i++) {
        if (!work.route.stream_owner) work.route.stream_owner = place[i].device;
        if (place[i].device != worker)
            status = wf_loan_room(&work.loans, worker, bytes[i], &outputs[i].results);
    }
    int outcome = WF_FINISHED;
    if (!status) status = round_at_worker(&work, outputs, count, &outcome);
    for (uint32_t i = 0; i < count && !status && outcome == WF_FINISHED; i++)
        if (outputs[i].results != statistics[i].results)
            status = wf_loan_transfer(&work.loans, statistics[i].results, place[i].device,
                                      outputs[i].results, worker, bytes[i]);
    status = end(&work, status);
    return status ? status : explain(outcome, statistics, count);
}

wf_status wf_aggregate_groups(const wf_grouped *input, const wf_options *options,
                              wf_aggregate_sink sink) {
    if (!input->groups.outputs) return WF_OK;
    call work;
    wf_status status = begin(&work, input, options, true);
    if (!status)
        status = work.route.worker
                     ? wf_gpu_aggregate_groups(work.route.workspace, &work.groups,
                                               work.host_offsets, working_stream(&work), sink)
                     : wf_cpu_aggregate_groups(&work.groups, work.route.threads, sink);
    return end(&work, status);
}
