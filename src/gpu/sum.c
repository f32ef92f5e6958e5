#include "gpu/gpu.h"

#include <string.h>

#include "core/types.h"
#include "gpu/workspace.h"

/* Watching the mailbox sees a short kernel's answer microseconds before the driver does. This many
 * looks last some tens of microseconds; the driver does any longer wait, and sees any fault. */
enum { MAILBOX_LOOKS = 1 << 15 };

static wf_status launch_sum(const wf_plan *plan, wf_sum_job job, wf_stream *stream) {
    wf_launch launch = {.size = sizeof launch, .stream = stream};
    const wf_status status = wf_plan_shape(plan, job.count, &launch);
    void *arguments[] = {&job};
    return status ? status : wf_kernel_launch(plan->fit.kernel, &launch, arguments);
}

wf_status wf_gpu_sum_async(wf_workspace *workspace, const void *data, uint64_t count, wf_type type,
                           void *result, wf_format format, wf_stream *stream) {
    const wf_plan *plan;
    const wf_status status = wf_workspace_plan(workspace, wf_type_stored(type), &plan);
    const wf_sum_job job = {
        data, count, &workspace->scratch->sum, result, format, WF_ERROR_OVERFLOW, type == WF_BOOL};
    return status ? status : launch_sum(plan, job, stream);
}

static bool watch_mailbox(const uint64_t *mailbox, uint32_t words) {
    uint32_t arrived = 0;
    for (int look = 0; look < MAILBOX_LOOKS && arrived < words; look++)
        if (__atomic_load_n(&mailbox[arrived], __ATOMIC_ACQUIRE)) arrived++;
    return arrived == words;
}

wf_status wf_gpu_sum(wf_workspace *workspace, const void *data, uint64_t count, wf_type type,
                     wf_stream *stream, wf_superaccumulator *total) {
    const wf_plan *plan;
    wf_status status = wf_workspace_plan(workspace, wf_type_stored(type), &plan);
    if (status) return status;
    uint64_t *mailbox = workspace->mailbox->word;
    const uint32_t words = WF_SPECIAL_KINDS + plan->family->digits;
    memset(mailbox, 0, words * sizeof *mailbox);
    const wf_sum_job job = {.data = data,
                            .count = count,
                            .scratch = &workspace->scratch->sum,
                            .result = mailbox,
                            .is_bool = type == WF_BOOL};
    status = launch_sum(plan, job, stream);
    const bool may_watch = wf_device_shares_managed_memory(workspace->device);
    if (!status && !(may_watch && watch_mailbox(mailbox, words)))
        status = wf_stream_synchronize(workspace->device, stream);
    if (status) return status;
    for (uint32_t i = 0; i < WF_SPECIAL_KINDS; i++)
        total->special[i] += (int64_t)mailbox[i] >> WF_ARRIVAL_BITS;
    for (uint32_t i = 0; i < plan->family->digits; i++)
        total->digit[plan->family->first_digit + i] +=
            (int64_t)mailbox[WF_SPECIAL_KINDS + i] >> WF_ARRIVAL_BITS;
    wf_superaccumulator_carry(total);
    return WF_OK;
}
