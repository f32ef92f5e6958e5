/* The public reductions of one array, blocking and asynchronous. */
#include "api/dispatch.h"
#include "api/result.h"
#include "core/status.h"
#include "core/types.h"
#include "gpu/gpu.h"
#include "state/state.h"

static wf_status check_call(wf_op op, const wf_array *x, const wf_array *y, wf_type result_type,
                            const wf_options *options, wf_input *input, wf_result_spec *spec) {
    wf_request request;
    wf_status status = wf_check_op(op);
    if (!status) status = wf_request_start(&request, WF_KEEP(op), options);
    if (!status) status = wf_request_input(&request, x, y, options->mask, 0, input);
    return status ? status : wf_check_question(op, result_type, input->is_integer, options, spec);
}

wf_status wf_reduce(wf_op op, const wf_array *x, const wf_array *y, void *result,
                    wf_type result_type, const wf_options *options) {
    wf_options settings;
    wf_input input;
    wf_result_spec spec;
    wf_aggregate aggregate = {0};
    wf_status status = wf_check_options(options, &settings);
    if (!status) status = check_call(op, x, y, result_type, &settings, &input, &spec);
    if (!status) status = wf_check_host_result(result);
    if (!status) status = wf_dispatch(&input, &settings, &aggregate);
    return status ? status : wf_write_result(&aggregate, spec, result_type, result);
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
    if (!status) status = wf_check_operands_addressable(input.reach, &settings);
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
