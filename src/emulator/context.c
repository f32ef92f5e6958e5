/* The devices' primary contexts, each thread's stack of them, and the faults that stick to them. */
#include <stdio.h>

#include "emulator/calls.h"

struct cu_context {
    atomic_bool retained;
    _Atomic cu_result fault;
    char message[WF_EMU_MESSAGE_BYTES]; /* written before `fault` */
};

enum { MAX_DEPTH = 64 };

static cu_context contexts[WF_EMU_DEVICES];
static _Thread_local unsigned char stack[MAX_DEPTH], depth;
static _Thread_local const cu_context *last_faulted;

cu_result wf_emu_enter_context(wf_emu_call call, cu_device *device) {
    last_faulted = NULL;
    cu_result error = wf_emu_enter(call);
    if (error) return error;
    if (depth == 0) return CU_INVALID_CONTEXT;
    *device = stack[depth - 1];
    error = contexts[*device].fault;
    if (error) last_faulted = &contexts[*device];
    return error ? error : wf_emu_check_capture(call);
}

void wf_emu_set_fault(cu_device device, cu_result error, const char *message) {
    cu_context *context = &contexts[device];
    wf_emu_lock();
    if (context->fault == CU_OK) {
        (void)snprintf(context->message, sizeof context->message, "%s", message);
        context->fault = error;
    }
    wf_emu_unlock();
}

void wf_emu_clear_fault(cu_device device) {
    contexts[device].fault = CU_OK;
}

const char *wf_emu_fault_message(cu_result error) {
    return last_faulted && last_faulted->fault == error ? last_faulted->message : NULL;
}

cu_result wf_emu_context_retain(cu_context **context, cu_device device) {
    cu_result error = wf_emu_enter(WF_CALL_context_retain);
    if (error) return error;
    if (!context) return CU_INVALID_VALUE;
    if (!wf_emu_is_device(device)) return CU_INVALID_DEVICE;
    contexts[device].retained = true;
    *context = &contexts[device];
    return CU_OK;
}

cu_result wf_emu_context_id(cu_context *context, unsigned long long *id) {
    *id = (uintptr_t)context;
    return CU_OK;
}

cu_result wf_emu_context_current(cu_context **context) {
    cu_result error = wf_emu_enter(WF_CALL_context_current);
    if (error) return error;
    if (!context) return CU_INVALID_VALUE;
    *context = depth == 0 ? NULL : &contexts[stack[depth - 1]];
    return CU_OK;
}

cu_result wf_emu_context_push(cu_context *context) {
    cu_result error = wf_emu_enter(WF_CALL_context_push);
    if (error) return error;
    if (depth == MAX_DEPTH) return CU_OUT_OF_MEMORY;
    for (int device = 0; device < WF_EMU_DEVICES; device++) {
        if (context != &contexts[device] || !contexts[device].retained) continue;
        stack[depth++] = (unsigned char)device;
        return CU_OK;
    }
    return CU_INVALID_CONTEXT;
}

cu_result wf_emu_context_pop(cu_context **context) {
    if (depth == 0) return CU_INVALID_CONTEXT;
    depth--;
    if (context) *context = &contexts[stack[depth]];
    return CU_OK;
}
