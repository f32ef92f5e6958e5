/* The public reductions along axes and over segments, blocking and asynchronous. */
#include "api/grouping.h"
#include "api/result.h"
#include "core/status.h"
#include "gpu/gpu.h"
#include "state/state.h"

static wf_status check_call(const wf_statistic *statistics, uint32_t count, const wf_array *x,
                            const wf_array *y, wf_grouping grouping, const wf_options *options,
                            wf_grouped *input, wf_output *outputs) {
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
    wf_request request;
    wf_status status = wf_request_start(&request, operations, options);
    if (!status) status = wf_request_groups(&request, x, y, grouping, input);
    for (uint32_t i = 0; i < count && !status; i++) {
        const wf_options own = {.ddof = options->ddof, .if_empty = statistics[i].if_empty};
        outputs[i].results = statistics[i].results;
        status = wf_check_question(statistics[i].op, statistics[i].result_type, input->is_integer,
                                   &own, &outputs[i].spec);
    }
    return status;
}

static wf_status reduce(const wf_statistic *statistics, uint32_t count, const wf_array *x,
                        const wf_array *y, wf_grouping grouping, const wf_options *options) {
    wf_grouped input;
    wf_output outputs[WF_MAX_STATISTICS];
    const wf_status status =
        check_call(statistics, count, x, y, grouping, options, &input, outputs);
    return status ? status : wf_round_groups(&input, options, statistics, outputs, count);
}

static wf_status queue(const wf_statistic *statistics, uint32_t count, const wf_array *x,
                       const wf_array *y, wf_grouping grouping, wf_workspace *workspace,
                       const wf_options *options) {
    wf_grouped input;
    wf_output outputs[WF_MAX_STATISTICS];
    wf_status status = check_call(statistics, count, x, y, grouping, options, &input, outputs);
    if (status || !input.groups.outputs) return status;
    status = wf_check_operands_addressable(input.reach, options);
    if (!status && input.groups.offsets.data)
        status = wf_check_addressable(input.offsets_reach, "list of offsets", options);
    for (uint32_t i = 0; i < count && !status; i++)
        status = wf_check_device_result(statistics[i].results, statistics[i].result_type,
                                        input.groups.outputs, options);
    if (status) return status;
    return wf_gpu_round_groups(workspace, &input.groups, outputs, count, options->stream);
}

wf_status wf_reduce_axes(wf_op op, const wf_array *x, const wf_array *y, uint32_t axes,
                         void *results, wf_type result_type, const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_options(options, &settings);
    if (status) return status;
    const wf_statistic only = {op, result_type, results, settings.if_empty};
    return reduce(&only, 1, x, y, (wf_grouping){.axes = axes}, &settings);
}

wf_status wf_reduce_segments(wf_op op, const wf_array *x, const wf_array *y,
                             const wf_array *offsets, void *results, wf_type result_type,
                             const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_options(options, &settings);
    if (status) return status;
    const wf_statistic only = {op, result_type, results, settings.if_empty};
    return reduce(&only, 1, x, y, (wf_grouping){true, 0, offsets}, &settings);
}

wf_status wf_reduce_axes_many(const wf_statistic *statistics, uint32_t count, const wf_array *x,
                              const wf_array *y, uint32_t axes, const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_options(options, &settings);
    if (status) return status;
    return reduce(statistics, count, x, y, (wf_grouping){.axes = axes}, &settings);
}

wf_status wf_reduce_segments_many(const wf_statistic *statistics, uint32_t count, const wf_array *x,
                                  const wf_array *y, const wf_array *offsets,
                                  const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_options(options, &settings);
    if (status) return status;
    return reduce(statistics, count, x, y, (wf_grouping){true, 0, offsets}, &settings);
}

wf_status wf_reduce_axes_async(wf_op op, const wf_array *x, const wf_array *y, uint32_t axes,
                               void *results, wf_type result_type, wf_workspace *workspace,
                               const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_async_options(options, workspace, &settings);
    if (status) return status;
    const wf_statistic only = {op, result_type, results, settings.if_empty};
    return queue(&only, 1, x, y, (wf_grouping){.axes = axes}, workspace, &settings);
}

wf_status wf_reduce_segments_async(wf_op op, const wf_array *x, const wf_array *y,
                                   const wf_array *offsets, void *results, wf_type result_type,
                                   wf_workspace *workspace, const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_async_options(options, workspace, &settings);
    if (status) return status;
    const wf_statistic only = {op, result_type, results, settings.if_empty};
    return queue(&only, 1, x, y, (wf_grouping){true, 0, offsets}, workspace, &settings);
}

wf_status wf_reduce_axes_many_async(const wf_statistic *statistics, uint32_t count,
                                    const wf_array *x, const wf_array *y, uint32_t axes,
                                    wf_workspace *workspace, const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_async_options(options, workspace, &settings);
    if (status) return status;
    return queue(statistics, count, x, y, (wf_grouping){.axes = axes}, workspace, &settings);
}

wf_status wf_reduce_segments_many_async(const wf_statistic *statistics, uint32_t count,
                                        const wf_array *x, const wf_array *y,
                                        const wf_array *offsets, wf_workspace *workspace,
                                        const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_async_options(options, workspace, &settings);
    if (status) return status;
    return queue(statistics, count, x, y, (wf_grouping){true, 0, offsets}, workspace, &settings);
}
