/* Makes and destroys workspaces, reads their status word, and keeps the pool of idle ones that
 * blocking calls borrow from. */
#include "gpu/workspace.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/ops.h"
#include "core/status.h"
#include "gpu/gpu.h"

/* ---- Making and destroying ------------------------------------------------------------------- */

/* `busy`, unless NULL, points to a stream that may still be using the workspace. */
static void discard(wf_workspace *workspace, wf_stream *const *busy) {
    if (!workspace) return;
    /* This often follows a failure, whose message must outlast any of ours. */
    wf_hold_message();
    if (busy) wf_stream_synchronize(workspace->device, *busy);
    wf_free(workspace->device, workspace->staging);
    wf_free(workspace->device, workspace->partials.tickets);
    wf_free(workspace->device, workspace->scratch);
    wf_free_pinned(workspace->device, workspace->pinned);
    wf_stream_destroy(workspace->device, workspace->own_stream);
    free(workspace);
    wf_release_message();
}

void wf_workspace_destroy(wf_workspace *workspace) {
    discard(workspace, NULL);
}

static wf_status make(wf_device *device, wf_workspace **made) {
    *made = calloc(1, sizeof **made);
    if (!*made) return wf_fail(WF_ERROR_MEMORY, "out of host memory for a workspace");
    (*made)->device = device;
    /* The cards with fast doubles are those of compute capability 8.0, 9.0 and 10.0. */
    const wf_device_info *info = wf_device_properties(device);
    (*made)->has_slow_doubles = info->compute_minor || info->compute_major > 10;
    (*made)->saves_launches = info->kind == WF_DEVICE_CUDA;
    return WF_OK;
}

static wf_status make_scratch(wf_workspace *workspace, wf_stream *stream) {
    wf_device *device = workspace->device;
    const wf_status status = wf_alloc(device, sizeof(wf_gpu_scratch), (void **)&workspace->scratch);
    return status ? status
                  : wf_fill_async(device, workspace->scratch, 0, sizeof(wf_gpu_scratch), stream);
}

wf_status wf_workspace_pin(wf_workspace *workspace) {
    const wf_status status = wf_alloc_pinned(
        workspace->device, sizeof(wf_pinned_result) + sizeof(int32_t), (void **)&workspace->pinned);
    if (status) return status;
    workspace->has_failed = (int32_t *)(workspace->pinned + 1);
    *workspace->has_failed = 0;
    return WF_OK;
}

/* Gives the caller the workspace, or destroys it if `status` is a failure. */
static wf_status hand_over(wf_status status, wf_workspace *made, wf_workspace **workspace) {
    if (status)
        wf_workspace_destroy(made);
    else
        *workspace = made;
    return status;
}

/* However a module is loaded, NVIDIA's driver first waits for all the work on the GPU. So a
 * device's first workspace loads every kernel, and no asynchronous call is left to wait for one. */
static wf_status load_kernels(wf_workspace *workspace) {
    static atomic_bool are_loaded[WF_MAX_DEVICES];
    atomic_bool *is_done = &are_loaded[wf_device_slot(workspace->device)];
    if (*is_done || !wf_device_has_machine_code(workspace->device)) return WF_OK;
    wf_status status = WF_OK;
    for (wf_type type = 0; !status && (type = wf_next_element_type(type));)
        for (wf_op op = 1; !status && wf_op_name(op); op++)
            status = wf_gpu_prepare(workspace, type, wf_parts_for(WF_KEEP(op)));
    if (!status) *is_done = true;
    return status;
}

wf_status wf_workspace_create(wf_device *device, wf_workspace **workspace) {
    if (!device) return wf_fail(WF_ERROR_ARGUMENT, "the device is NULL");
    if (!workspace) return wf_fail(WF_ERROR_ARGUMENT, "the place for the workspace is NULL");
    if (wf_device_properties(device)->kind == WF_DEVICE_CPU)
        return wf_fail(WF_ERROR_ARGUMENT, "a workspace is for a GPU or the emulator, not the cpu");
    wf_workspace *made;
    wf_status status = make(device, &made);
    /* The default stream would wait for the caller's work, and can't be used during a capture. */
    if (!status) status = wf_stream_create(device, &made->own_stream);
    if (!status) status = make_scratch(made, made->own_stream);
    if (!status) status = wf_workspace_partials(made, made->own_stream);
    if (!status) status = wf_stream_synchronize(device, made->own_stream);
    if (!status) status = load_kernels(made);
    return hand_over(status, made, workspace);
}

/* ---- What is made on first use --------------------------------------------------------------- */

wf_status wf_workspace_sum_plan(wf_workspace *workspace, wf_type type, const wf_gpu_plan **plan) {
    wf_gpu_plan *kept = &workspace->sum_plans[type];
    *plan = kept;
    return kept->kernel ? WF_OK : wf_gpu_plan_sum(workspace->device, type, kept);
}

wf_status wf_workspace_staging(wf_workspace *workspace, char **staging) {
    const wf_status status =
        workspace->staging ? WF_OK
                           : wf_alloc(workspace->device, WF_STAGING_BYTES, &workspace->staging);
    *staging = workspace->staging;
    return status;
}

wf_status wf_workspace_partials(wf_workspace *workspace, wf_stream *stream) {
    /* For each multiprocessor: a fast kernel's slot for each of 1,024 threads, and 16 tickets a
     * warp. */
    enum { SLOT_WORDS = 1024 * WF_FAST_SLOT_WORDS, TICKETS = 512 };
    wf_partials *partials = &workspace->partials;
    if (partials->tickets) return WF_OK;
    const uint32_t multiprocessors = wf_device_properties(workspace->device)->multiprocessors;
    partials->ticket_count = TICKETS * multiprocessors;
    partials->slot_words = SLOT_WORDS * multiprocessors;
    const uint64_t ticket_bytes = partials->ticket_count * sizeof *partials->tickets;
    const uint64_t zeroed = ticket_bytes + WF_SMALL_CELLS_BYTES;
    const wf_status status =
        wf_alloc(workspace->device, zeroed + partials->slot_words * sizeof *partials->slots,
                 (void **)&partials->tickets);
    if (status) return status;
    partials->cells = (char *)partials->tickets + ticket_bytes;
    partials->slots = (int64_t *)(partials->cells + WF_SMALL_CELLS_BYTES);
    return wf_fill_async(workspace->device, partials->tickets, 0, zeroed, stream);
}

/* ---- The status word ------------------------------------------------------------------------- */

wf_kernel_errors wf_workspace_errors(const wf_workspace *workspace) {
    return (wf_kernel_errors){&workspace->scratch->status, workspace->has_failed, WF_ERROR_OVERFLOW,
                              WF_ERROR_EMPTY, WF_ERROR_ARGUMENT};
}

const wf_status *wf_workspace_status_word(const wf_workspace *workspace) {
    return workspace ? &workspace->scratch->status : NULL;
}

/* Waits for the stream, and then reads and clears the word and any key that it is about. */
static wf_status take_status(wf_workspace *workspace, wf_stream *stream, wf_status *recorded,
                             wf_bad_key *key) {
    wf_device *device = workspace->device;
    wf_status *word = &workspace->scratch->status;
    if (workspace->has_failed) {
        const wf_status status = wf_stream_synchronize(device, stream);
        if (status || !*workspace->has_failed) return status;
    }
    wf_status status = wf_copy(device, WF_FROM_DEVICE, recorded, word, sizeof *word, stream);
    if (status || !*recorded) return status;
    wf_bad_key *kept = &workspace->scratch->bad_key;
    status = wf_copy(device, WF_FROM_DEVICE, key, kept, sizeof *kept, stream);
    if (!status) status = wf_fill_async(device, kept, 0, sizeof *kept, stream);
    if (!status) status = wf_fill_async(device, word, 0, sizeof *word, stream);
    if (!status) status = wf_stream_synchronize(device, stream);
    if (!status && workspace->has_failed) *workspace->has_failed = 0;
    return status;
}

wf_status wf_workspace_check(wf_workspace *workspace, wf_stream *stream) {
    if (!workspace) return wf_fail(WF_ERROR_ARGUMENT, "the workspace is NULL");
    wf_device *device = workspace->device;
    wf_status recorded = WF_OK;
    wf_bad_key bad = {0};
    const wf_status status = take_status(workspace, stream, &recorded, &bad);
    if (status || !recorded) return status;
    if (bad.groups) return wf_fail_for_key(bad.key, bad.is_signed, bad.position, bad.groups);
    if (recorded == WF_ERROR_ARGUMENT)
        return wf_fail(recorded, "the offsets of segments on %s fall, or lie outside the data",
                       wf_device_properties(device)->id);
    if (recorded == WF_ERROR_EMPTY)
        return wf_fail(recorded, "a minimum or maximum on %s had no elements",
                       wf_device_properties(device)->id);
    return wf_fail(recorded, "overflow: an integer result on %s did not fit the type asked for",
                   wf_device_properties(device)->id);
}

/* ---- The pool -------------------------------------------------------------------------------- */

/* Idle workspaces. Slots are exchanged rather than locked, so a fork can't leave them stuck. */
enum { IDLE_SLOTS = 32 };
static _Atomic(wf_workspace *) idle[WF_MAX_DEVICES][IDLE_SLOTS];

wf_status wf_workspace_borrow(wf_device *device, wf_stream *stream, wf_workspace **workspace) {
    wf_status status = wf_stream_check_waitable(device, stream);
    if (status) return status;
    _Atomic(wf_workspace *) *slots = idle[wf_device_slot(device)];
    for (int i = 0; i < IDLE_SLOTS; i++) {
        *workspace = atomic_load(&slots[i]) ? atomic_exchange(&slots[i], NULL) : NULL;
        if (*workspace) return WF_OK;
    }
    wf_workspace *made;
    status = make(device, &made);
    if (!status) status = make_scratch(made, stream);
    if (!status) status = wf_workspace_pin(made);
    return hand_over(status, made, workspace);
}

void wf_workspace_give_back(wf_workspace *workspace, wf_stream *stream, wf_status status) {
    _Atomic(wf_workspace *) *slots = idle[wf_device_slot(workspace->device)];
    for (int i = 0; i < IDLE_SLOTS && !status; i++) {
        wf_workspace *empty = NULL;
        if (atomic_compare_exchange_strong(&slots[i], &empty, workspace)) return;
    }
    discard(workspace, &stream);
}
