/* The public reductions that take one call: of a whole array, along axes and over segments, each of
 * them blocking or asynchronous. */
#include <string.h>

#include "api/dispatch.h"
#include "core/status.h"
#include "exact/finish.h"
#include "gpu/gpu.h"

/* ---- One output ------------------------------------------------------------------------------ */

static wf_status check_call(wf_op op, const wf_array *x, const wf_array *y, wf_type result_type,
                            const wf_options *options, wf_input *input, wf_result_spec *spec) {
    wf_request request;
    wf_status status = wf_check_op(op);
    if (!status) status = wf_request_start(&request, WF_KEEP(op), options);
    if (!status) status = wf_request_input(&request, x, y, options->mask, 0, input);
    return status ? status : wf_check_spec(op, result_type, input->is_integer, options, spec);
}

wf_status wf_reduce(wf_op op, const wf_array *x, const wf_array *y, void *result,
                    wf_type result_type, const wf_options *options) {
    wf_options settings;
    wf_input input;
    wf_result_spec spec;
    wf_result_bits bits;
    int outcome;
    wf_status status = wf_check_options(options, &settings);
    if (!status) status = check_call(op, x, y, result_type, &settings, &input, &spec);
    if (!status) status = wf_check_host_result(result);
    if (!status) status = wf_round_whole(&input, &settings, &spec, &bits, &outcome);
    if (status) return status;
    if (outcome == WF_FINISHED) memcpy(result, &bits, (size_t)spec.format.bytes);
    return wf_outcome_status(outcome, op, result_type);
}

wf_status wf_sum(const void *data, uint64_t count, wf_type type, void *result, wf_type result_type,
                 const wf_options *options) {
    const wf_array x = wf_vector(data, count, type);
    return wf_reduce(WF_SUM, &x, NULL, result, result_type, options);
}

wf_status wf_workspace_prepare(wf_workspace *workspace, wf_op op, wf_type type) {
    if (!workspace) return wf_fail(WF_ERROR_ARGUMENT, "the workspace is NULL");
    wf_status status = wf_check_op(op);
    if (!status) status = wf_check_element_type(type);
    return status ? status
                  : wf_gpu_prepare(workspace, wf_type_stored(type), wf_parts_for(WF_KEEP(op)));
}

wf_status wf_reduce_async(wf_op op, const wf_array *x, const wf_array *y, void *result,
                          wf_type result_type, wf_workspace *workspace, const wf_options *options) {
    wf_options settings;
    wf_input input;
    wf_result_spec spec;
    wf_status status = wf_check_async_options(options, workspace, &settings);
    if (!status) status = check_call(op, x, y, result_type, &settings, &input, &spec);
    if (!status) status = wf_check_operands_addressable(input.span, &settings);
    if (!status) status = wf_check_device_result(result, result_type, 1, &settings);
    if (status) return status;
    return wf_gpu_reduce_async(workspace, input.task.count ? &input.task : NULL, spec, result,
                               settings.stream);
}

wf_status wf_sum_async(const void *data, uint64_t count, wf_type type, void *result,
                       wf_type result_type, wf_workspace *workspace, const wf_options *options) {
    const wf_array x = wf_vector(data, count, type);
    return wf_reduce_async(WF_SUM, &x, NULL, result, result_type, workspace, options);
}

/* ---- Many outputs ---------------------------------------------------------------------------- */

/* Queues the call if it has a workspace, and else waits for it. */
static wf_status reduce_groups(const wf_statistic *statistics, uint32_t count, const wf_array *x,
                               const wf_array *y, wf_grouping grouping, wf_workspace *workspace,
                               const wf_options *options) {
    wf_grouped_input input;
    wf_output outputs[WF_MAX_STATISTICS];
    wf_request request;
    wf_status status = wf_request_statistics(&request, statistics, count, options);
    if (!status) status = wf_request_groups(&request, x, y, grouping, &input);
    if (!status) status = wf_check_specs(statistics, count, input.is_integer, options, outputs);
    if (status || !input.groups.outputs) return status;
    if (!workspace) return wf_round_groups(&input, options, statistics, outputs, count);
    status = wf_check_operands_addressable(input.span, options);
    if (!status && input.groups.offsets.data)
        status = wf_check_addressable(input.offsets_span, "list of offsets", options);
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
    return reduce_groups(&only, 1, x, y, (wf_grouping){.axes = axes}, NULL, &settings);
}

wf_status wf_reduce_segments(wf_op op, const wf_array *x, const wf_array *y,
                             const wf_array *offsets, void *results, wf_type result_type,
                             const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_options(options, &settings);
    if (status) return status;
    const wf_statistic only = {op, result_type, results, settings.if_empty};
    return reduce_groups(&only, 1, x, y, (wf_grouping){true, 0, offsets}, NULL, &settings);
}

wf_status wf_reduce_axes_many(const wf_statistic *statistics, uint32_t count, const wf_array *x,
                              const wf_array *y, uint32_t axes, const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_options(options, &settings);
    if (status) return status;
    return reduce_groups(statistics, count, x, y, (wf_grouping){.axes = axes}, NULL, &settings);
}

wf_status wf_reduce_segments_many(const wf_statistic *statistics, uint32_t count, const wf_array *x,
                                  const wf_array *y, const wf_array *offsets,
                                  const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_options(options, &settings);
    if (status) return status;
    return reduce_groups(statistics, count, x, y, (wf_grouping){true, 0, offsets}, NULL, &settings);
}

wf_status wf_reduce_axes_async(wf_op op, const wf_array *x, const wf_array *y, uint32_t axes,
                               void *results, wf_type result_type, wf_workspace *workspace,
                               const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_async_options(options, workspace, &settings);
    if (status) return status;
    const wf_statistic only = {op, result_type, results, settings.if_empty};
    return reduce_groups(&only, 1, x, y, (wf_grouping){.axes = axes}, workspace, &settings);
}

wf_status wf_reduce_segments_async(wf_op op, const wf_array *x, const wf_array *y,
                                   const wf_array *offsets, void *results, wf_type result_type,
                                   wf_workspace *workspace, const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_async_options(options, workspace, &settings);
    if (status) return status;
    const wf_statistic only = {op, result_type, results, settings.if_empty};
    return reduce_groups(&only, 1, x, y, (wf_grouping){true, 0, offsets}, workspace, &settings);
}

wf_status wf_reduce_axes_many_async(const wf_statistic *statistics, uint32_t count,
                                    const wf_array *x, const wf_array *y, uint32_t axes,
                                    wf_workspace *workspace, const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_async_options(options, workspace, &settings);
    if (status) return status;
    return reduce_groups(statistics, count, x, y, (wf_grouping){.axes = axes}, workspace,
                         &settings);
}

wf_status wf_reduce_segments_many_async(const wf_statistic *statistics, uint32_t count,
                                        const wf_array *x, const wf_array *y,
                                        const wf_array *offsets, wf_workspace *workspace,
                                        const wf_options *options) {
    wf_options settings;
    const wf_status status = wf_check_async_options(options, workspace, &settings);
    if (status) return status;
    return reduce_groups(statistics, count, x, y, (wf_grouping){true, 0, offsets}, workspace,
                         &settings);
}
