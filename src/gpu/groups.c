/* The launches of a reduction with many outputs. */
#include "gpu/gpu.h"

#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "core/status.h"
#include "core/types.h"
#include "gpu/describe.h"
#include "gpu/group_plan.h"
#include "os/pool.h"

static void describe(wf_workspace *workspace, const wf_groups *groups, wf_group_job *job) {
    const wf_task *task = &groups->task;
    *job = (wf_group_job){.offsets = groups->offsets.data,
                          .outputs = groups->outputs,
                          .parts_of_aggregate = task->parts,
                          .skip_nan = task->skip_nan,
                          .indices_rise = wf_indices_rise(task),
                          .origin = task->origin,
                          .flags = &workspace->scratch->group_flags,
                          .refusal_status = WF_ERROR_ARGUMENT};
    wf_describe_source(task, &job->within);
    wf_describe_scalars(task, &job->scalars);
    if (job->offsets)
        job->offset_format = wf_format_of(groups->offsets.type);
    else
        wf_describe_shape(&job->within, groups->dimension, groups->rank, &job->between);
}

static wf_status launch(wf_workspace *workspace, const wf_group_kernel *kernel, wf_group_job *job,
                        wf_stream *stream) {
    wf_launch shape = {.size = sizeof shape, .stream = stream};
    wf_plan_groups(kernel, &workspace->meeting, job, &shape);
    void *arguments[] = {job};
    return wf_kernel_launch(kernel->fit.kernel, &shape, arguments);
}

static wf_status check_offsets(wf_device *device, wf_group_job *job, wf_stream *stream) {
    enum { THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 8 };
    const uint64_t most =
        (uint64_t)BLOCKS_PER_MULTIPROCESSOR * wf_device_properties(device)->multiprocessors;
    const wf_launch shape = {
        .size = sizeof shape,
        .grid = {(uint32_t)wf_smaller(wf_divide_up(job->outputs, THREADS), most)},
        .block = {THREADS},
        .stream = stream};
    void *arguments[] = {job};
    wf_kernel *kernel;
    const wf_status status = wf_find_offsets_kernel(device, &kernel);
    return status ? status : wf_kernel_launch(kernel, &shape, arguments);
}

static wf_status round_groups(wf_workspace *workspace, const wf_groups *groups, wf_result_spec spec,
                              void *results, wf_stream *stream) {
    wf_device *device = workspace->device;
    wf_group_job job;
    describe(workspace, groups, &job);
    job.answer = wf_workspace_answer(workspace, spec, results);
    /* Both are found first, so that no flag is raised unless the kernel that clears it is there. */
    wf_group_kernel quick, exact;
    wf_status status = wf_find_group_kernel(device, groups, false, &quick);
    if (!status) status = wf_find_group_kernel(device, groups, true, &exact);
    if (!status) status = wf_workspace_meeting(workspace, stream);
    if (!status && job.offsets) status = check_offsets(device, &job, stream);
    if (!status) status = launch(workspace, &quick, &job, stream);
    return status ? status : launch(workspace, &exact, &job, stream);
}

wf_status wf_gpu_round_groups(wf_workspace *workspace, const wf_groups *groups,
                              const wf_output *outputs, uint32_t count, wf_stream *stream) {
    wf_status status = WF_OK;
    for (uint32_t i = 0; i < count && !status; i++) {
        wf_groups own = *groups;
        own.task.parts = wf_formula_parts(outputs[i].spec.formula);
        status = round_groups(workspace, &own, outputs[i].spec, outputs[i].results, stream);
    }
    return status;
}

/* `words` has the aggregate of the group that comes at `position` in the order of the dimensions.
 */
static bool hand_over(const wf_groups *groups, wf_operand offsets, uint64_t position,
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

wf_status wf_gpu_aggregate_groups(wf_workspace *workspace, const wf_groups *groups,
                                  wf_operand offsets, wf_stream *stream, wf_aggregate_sink sink) {
    wf_group_kernel exact;
    char *staging;
    wf_status status = wf_find_group_kernel(workspace->device, groups, true, &exact);
    if (!status) status = wf_workspace_meeting(workspace, stream);
    if (!status) status = wf_workspace_staging(workspace, &staging);
    if (status) return status;
    wf_group_job job;
    describe(workspace, groups, &job);
    job.aggregates = (int64_t *)staging;
    const uint64_t bytes = exact.slot_words * sizeof(int64_t);
    const uint64_t at_once = wf_smaller(WF_STAGING_BYTES / bytes, groups->outputs);
    int64_t *words = malloc(at_once * bytes);
    bool has_memory = words;
    for (; job.first < groups->outputs && has_memory && !status; job.first += at_once) {
        job.outputs = wf_smaller(at_once, groups->outputs - job.first);
        status = wf_interrupt_status();
        if (!status) status = launch(workspace, &exact, &job, stream);
        if (!status)
            status = wf_copy(workspace->device, WF_FROM_DEVICE, words, staging, job.outputs * bytes,
                             stream);
        for (uint64_t i = 0; i < job.outputs && has_memory && !status; i++)
            has_memory = hand_over(groups, offsets, job.first + i, words + i * exact.slot_words,
                                   exact.slot_words, sink);
    }
    free(words);
    return has_memory ? status
                      : wf_fail(WF_ERROR_MEMORY, "out of host memory for the outputs' states");
}
