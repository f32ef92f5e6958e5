#include <inttypes.h>
#include <stdlib.h>

#include "core/status.h"
#include "ladder/rungs.h"

/* The filler is this many times the L2 cache, which does not drop strictly the oldest line. */
enum { FILLER_FACTOR = 4 };

static wf_status allocate(uint64_t bytes, void **pointer) {
    *pointer = malloc(bytes);
    return *pointer ? WF_OK
                    : wf_fail(WF_ERROR_MEMORY, "out of host memory for %" PRIu64 " bytes", bytes);
}

static bool uses_gpu(const wf_ladder_session *session) {
    return session->options.rungs & WF_GPU_RUNGS;
}

static bool is_pinned(const wf_ladder_session *session) {
    return uses_gpu(session) && (session->options.flags & WF_LADDER_PINNED);
}

static wf_status open_gpu(wf_ladder_session *session) {
    const wf_ladder_options *options = &session->options;
    wf_device *device = options->device;
    const uint64_t grid = options->rungs & WF_RUNG(WF_RUNG_BLOCKS)
                              ? (uint64_t)options->threads * options->blocks
                              : options->threads + options->blocks;
    const uint64_t partial_bytes = grid * sizeof(wf_ladder_sum);
    wf_status status = wf_stream_create(device, &session->stream);
    if (!status) status = wf_event_create(device, &session->start);
    if (!status) status = wf_event_create(device, &session->end);
    if (!status) status = wf_workspace_create(device, &session->workspace);
    if (!status) status = wf_workspace_prepare(session->workspace, WF_SUM, options->type);
    if (!status)
        status = wf_alloc(device, options->count * WF_LADDER_VALUE_BYTES, &session->device_values);
    if (!status) status = wf_alloc(device, partial_bytes, &session->device_partials);
    return status ? status : wf_alloc_pinned(device, partial_bytes, &session->host_partials);
}

static wf_status make_filler(wf_ladder_session *session) {
    wf_device *device = session->options.device;
    const uint64_t bytes = (uint64_t)FILLER_FACTOR * session->device.l2_cache_bytes;
    session->filler_bytes = bytes;
    const wf_status status = wf_alloc(device, bytes, &session->filler);
    return status ? status : wf_fill_async(device, session->filler, 0, bytes, session->stream);
}

wf_status wf_ladder_open(wf_ladder_session *session) {
    const wf_ladder_options *options = &session->options;
    const uint64_t bytes = options->count * WF_LADDER_VALUE_BYTES;
    wf_status status = uses_gpu(session) ? open_gpu(session) : WF_OK;
    const bool evicts = uses_gpu(session) && !(options->flags & WF_LADDER_KEEP_CACHE);
    if (!status && evicts && session->device.kind == WF_DEVICE_CUDA) status = make_filler(session);
    if (status) return status;
    return is_pinned(session) ? wf_alloc_pinned(options->device, bytes, &session->values)
                              : allocate(bytes, &session->values);
}

static void close_gpu(const wf_ladder_session *session) {
    wf_device *device = session->options.device;
    (void)wf_stream_synchronize(device, session->stream);
    (void)wf_free(device, session->filler);
    (void)wf_free(device, session->device_partials);
    (void)wf_free(device, session->device_values);
    (void)wf_free_pinned(device, session->host_partials);
    if (is_pinned(session)) (void)wf_free_pinned(device, session->values);
    wf_workspace_destroy(session->workspace);
    (void)wf_event_destroy(device, session->start);
    (void)wf_event_destroy(device, session->end);
    (void)wf_stream_destroy(device, session->stream);
}

void wf_ladder_close(wf_ladder_session *session) {
    /* After a failure these calls may fail too, and must not hide its cause. */
    wf_hold_message();
    if (session->stream) close_gpu(session);
    if (!is_pinned(session)) free(session->values);
    wf_release_message();
}

wf_status wf_ladder_tell_progress(wf_ladder_session *session, uint32_t rung, uint64_t done,
                                  uint64_t count, double seconds) {
    if (!session->options.on_progress) return WF_OK;
    const wf_ladder_progress progress = {
        .size = sizeof progress,
        .number = rung,
        .fraction = (double)done / (double)count,
        .seconds_left = done ? seconds * (double)(count - done) / (double)done : 0};
    wf_float_mode_restore(session->callers_mode);
    const int32_t cancel = session->options.on_progress(session->options.user, &progress);
    session->callers_mode = wf_float_mode_enter_default();
    return cancel ? WF_LADDER_CANCELLED : WF_OK;
}

wf_status wf_ladder_tell_result(wf_ladder_session *session, const wf_rung_result *result) {
    wf_float_mode_restore(session->callers_mode);
    const int32_t cancel = session->options.on_result(session->options.user, result);
    session->callers_mode = wf_float_mode_enter_default();
    return cancel ? WF_LADDER_CANCELLED : WF_OK;
}
