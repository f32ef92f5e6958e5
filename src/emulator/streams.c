/* Streams and events. Work is done as soon as it is given, so there is never any to wait for. */
#include <time.h>

#include "emulator/calls.h"

/* Handles up to this one name the default streams: NULL, legacy and per-thread. */
enum { LAST_DEFAULT_STREAM = 2 };
enum { EVENT_BLOCKING = 1, EVENT_UNTIMED = 2 };

typedef struct event_state {
    _Atomic int64_t nanoseconds; /* 0 until it is recorded */
    bool timed;
} event_state;

static bool is_handle(const void *handle, unsigned kind, wf_emu_object *object) {
    return wf_emu_find((uintptr_t)handle, kind, object) && object->start == handle;
}

cu_result wf_emu_enter_stream(wf_emu_call call, const wf_stream *stream, cu_device *device) {
    cu_result error = wf_emu_enter_context(call, device);
    if (!error) error = wf_emu_check_captured_stream(call, stream);
    if (error || (uintptr_t)stream <= LAST_DEFAULT_STREAM) return error;
    wf_emu_object object;
    bool valid = is_handle(stream, WF_EMU_STREAM, &object) && object.device == *device;
    return valid ? CU_OK : CU_INVALID_HANDLE;
}

cu_result wf_emu_stream_create(wf_stream **stream, unsigned flags) {
    cu_device device;
    cu_result error = wf_emu_enter_context(WF_CALL_stream_create, &device);
    if (error) return error;
    if (!stream || flags > CU_STREAM_NON_BLOCKING) return CU_INVALID_VALUE;
    *stream = wf_emu_handle_create(1, WF_EMU_STREAM, device);
    return *stream ? CU_OK : CU_OUT_OF_MEMORY;
}

cu_result wf_emu_stream_destroy(wf_stream *stream) {
    cu_device device;
    cu_result error = wf_emu_enter_context(WF_CALL_stream_destroy, &device);
    return error ? error : wf_emu_handle_destroy(stream, WF_EMU_STREAM);
}

cu_result wf_emu_stream_synchronize(wf_stream *stream) {
    cu_device device;
    return wf_emu_enter_stream(WF_CALL_stream_synchronize, stream, &device);
}

static cu_result check_event(const wf_event *event) {
    wf_emu_object object;
    return is_handle(event, WF_EMU_EVENT, &object) ? CU_OK : CU_INVALID_HANDLE;
}

cu_result wf_emu_stream_wait_event(wf_stream *stream, wf_event *event, unsigned flags) {
    cu_device device;
    cu_result error = wf_emu_enter_stream(WF_CALL_stream_wait_event, stream, &device);
    if (error) return error;
    return flags != 0 ? CU_INVALID_VALUE : check_event(event);
}

cu_result wf_emu_event_create(wf_event **event, unsigned flags) {
    cu_device device;
    cu_result error = wf_emu_enter_context(WF_CALL_event_create, &device);
    if (error) return error;
    if (!event || flags > (EVENT_BLOCKING | EVENT_UNTIMED)) return CU_INVALID_VALUE;
    event_state *state = wf_emu_handle_create(sizeof *state, WF_EMU_EVENT, device);
    if (!state) return CU_OUT_OF_MEMORY;
    state->timed = !(flags & EVENT_UNTIMED);
    *event = (wf_event *)state;
    return CU_OK;
}

cu_result wf_emu_event_destroy(wf_event *event) {
    cu_device device;
    cu_result error = wf_emu_enter_context(WF_CALL_event_destroy, &device);
    return error ? error : wf_emu_handle_destroy(event, WF_EMU_EVENT);
}

cu_result wf_emu_event_record(wf_event *event, wf_stream *stream) {
    cu_device device;
    cu_result error = wf_emu_enter_stream(WF_CALL_event_record, stream, &device);
    if (error) return error;
    wf_emu_object object;
    if (!is_handle(event, WF_EMU_EVENT, &object) || object.device != device)
        return CU_INVALID_HANDLE;
    event_state *state = (event_state *)event;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (state->timed) state->nanoseconds = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    return CU_OK;
}

cu_result wf_emu_event_synchronize(wf_event *event) {
    cu_device device;
    cu_result error = wf_emu_enter_context(WF_CALL_event_synchronize, &device);
    return error ? error : check_event(event);
}

cu_result wf_emu_event_elapsed(float *milliseconds, wf_event *start, wf_event *end) {
    cu_device device;
    cu_result error = wf_emu_enter_context(WF_CALL_event_elapsed, &device);
    if (error) return error;
    if (!milliseconds) return CU_INVALID_VALUE;
    if (check_event(start) || check_event(end)) return CU_INVALID_HANDLE;
    int64_t from = ((event_state *)start)->nanoseconds, to = ((event_state *)end)->nanoseconds;
    if (from == 0 || to == 0) return CU_INVALID_HANDLE;
    *milliseconds = (float)(to - from) / 1e6F;
    return CU_OK;
}
