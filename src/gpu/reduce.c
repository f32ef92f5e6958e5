/* One task, from the choice of its kernel to its result. */
#include "gpu/gpu.h"

#include "gpu/batch.h"
#include "gpu/group_kernels.h"

extern const wf_image wf_image_answer;
enum { ANSWER_THREADS = 256 };

/* The sum kernel is as fast on data of any exponent, and starts sooner. */
static bool is_plain_sum(const wf_task *task) {
    return task->parts == WF_PART_SUM && !task->map && wf_task_is_contiguous(task);
}

static wf_type summed_type(const wf_task *task) {
    return task->is_bool[WF_X] ? WF_BOOL : task->operand[WF_X].type;
}

static wf_status queue(wf_workspace *workspace, const wf_task *task, wf_aggregate *aggregate,
                       wf_stream *stream) {
    wf_batch batch;
    wf_batch_start(&batch, workspace, aggregate, false, stream);
    const wf_status status = task ? wf_batch_add(&batch, task) : WF_OK;
    return status ? status : wf_batch_finish(&batch);
}

static wf_status add_plain_sum(wf_workspace *workspace, const wf_task *task, wf_stream *stream,
                               wf_aggregate *aggregate) {
    int64_t *nans = &aggregate->sum.special[WF_NAN];
    const int64_t nans_before = *nans;
    const wf_status status = wf_gpu_sum(workspace, task->operand[WF_X].data, task->count,
                                        summed_type(task), stream, &aggregate->sum);
    if (status) return status;
    const int64_t skipped = task->skip_nan ? *nans - nans_before : 0;
    *nans -= skipped;
    aggregate->count += (int64_t)task->count - skipped;
    return WF_OK;
}

wf_status wf_gpu_reduce(wf_workspace *workspace, const wf_task *task, wf_stream *stream,
                        wf_aggregate *aggregate) {
    if (is_plain_sum(task)) return add_plain_sum(workspace, task, stream, aggregate);
    wf_status status = queue(workspace, task, &workspace->mailbox->aggregate, stream);
    if (!status) status = wf_stream_synchronize(workspace->device, stream);
    if (!status) wf_aggregate_merge(aggregate, &workspace->mailbox->aggregate, task->parts);
    return status;
}

static wf_status answer_kernel(wf_workspace *workspace, wf_kernel **kernel) {
    return wf_image_kernel(workspace->device, &wf_image_answer, "wf_answer_kernel", kernel);
}

wf_status wf_gpu_answer(wf_workspace *workspace, const wf_aggregate *aggregate, wf_result_spec spec,
                        void *result, wf_stream *stream) {
    wf_answer answer = wf_workspace_answer(workspace, spec, result);
    const wf_launch shape = {
        .size = sizeof shape, .grid = {1}, .block = {ANSWER_THREADS}, .stream = stream};
    void *arguments[] = {&aggregate, &answer};
    wf_kernel *kernel;
    const wf_status status = answer_kernel(workspace, &kernel);
    return status ? status : wf_kernel_launch(kernel, &shape, arguments);
}

wf_status wf_gpu_reduce_async(wf_workspace *workspace, const wf_task *task, wf_result_spec spec,
                              void *result, wf_stream *stream) {
    if (task && spec.formula.kind == WF_KIND_MOMENT && !spec.formula.is_root &&
        is_plain_sum(task) && !task->skip_nan)
        return wf_gpu_sum_async(workspace, task->operand[WF_X].data, task->count, summed_type(task),
                                result, spec.format, stream);
    wf_aggregate *aggregate = &workspace->scratch->unrounded;
    const wf_status status = queue(workspace, task, aggregate, stream);
    return status ? status : wf_gpu_answer(workspace, aggregate, spec, result, stream);
}

wf_status wf_gpu_prepare(wf_workspace *workspace, wf_type type, uint32_t parts) {
    const uint32_t operands = parts & WF_PART_DOT ? 2 : 1;
    const wf_plan *plan;
    wf_kernel *kernel;
    wf_fit fit;
    wf_status status = answer_kernel(workspace, &kernel);
    if (!status && parts == WF_PART_SUM) status = wf_workspace_plan(workspace, type, &plan);
    for (int packed = 0; packed < 2 && !status; packed++)
        status = wf_variant_fit(
            workspace->device, (wf_variant){.type = packed ? type : 0, .operands = operands}, &fit);
    return status ? status : wf_load_group_kernels(workspace->device, type, parts);
}
