/* The driver table, the counting and failing of its calls, and its errors' names. */
#include <string.h>

#include "emulator/calls.h"

static _Atomic uint64_t calls[WF_EMU_CALLS];
static _Atomic uint64_t calls_until_failure;
static _Atomic cu_result injected_error;
static atomic_bool initialized;

#define DRIVER_ENTRY(field, symbol, parameters) .field = wf_emu_##field,
#define FIELD_NAME(field, symbol, parameters) #field,

const wf_driver *wf_emu_driver(void) {
    static const wf_driver driver = {WF_DRIVER_FUNCTIONS(DRIVER_ENTRY)};
    return &driver;
}

void wf_emu_fail_call(uint64_t nth, cu_result error) {
    injected_error = error;
    calls_until_failure = nth;
}

uint64_t wf_emu_calls(const char *field) {
    static const char *const names[] = {WF_DRIVER_FUNCTIONS(FIELD_NAME)};
    uint64_t total = 0;
    for (int call = 0; call < WF_EMU_CALLS; call++)
        if (!field || strcmp(field, names[call]) == 0) total += calls[call];
    return total;
}

cu_result wf_emu_count(wf_emu_call call) {
    atomic_fetch_add_explicit(&calls[call], 1, memory_order_relaxed);
    uint64_t left = calls_until_failure;
    while (left != 0)
        if (atomic_compare_exchange_weak(&calls_until_failure, &left, left - 1)) break;
    return left == 1 ? injected_error : CU_OK;
}

cu_result wf_emu_enter(wf_emu_call call) {
    cu_result error = wf_emu_count(call);
    if (error) return error;
    return initialized ? CU_OK : CU_NOT_INITIALIZED;
}

cu_result wf_emu_init(unsigned flags) {
    cu_result error = wf_emu_count(WF_CALL_init);
    if (error) return error;
    if (flags != 0) return CU_INVALID_VALUE;
    initialized = true;
    return CU_OK;
}

cu_result wf_emu_version(int *version) {
    cu_result error = wf_emu_count(WF_CALL_version);
    if (error) return error;
    if (!version) return CU_INVALID_VALUE;
    *version = 13000;
    return CU_OK;
}

typedef struct description {
    cu_result error;
    const char *name, *text;
} description;

static const description descriptions[] = {
    {CU_OK, "CUDA_SUCCESS", "no error"},
    {CU_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {CU_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {CU_NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "the driver is not initialised"},
    {CU_DEINITIALIZED, "CUDA_ERROR_DEINITIALIZED", "the driver is shutting down"},
    {CU_NO_DEVICE, "CUDA_ERROR_NO_DEVICE", "there is no device"},
    {CU_INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "no such device"},
    {CU_INVALID_IMAGE, "CUDA_ERROR_INVALID_IMAGE", "invalid kernel image"},
    {CU_INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT", "no valid context"},
    {CU_NO_BINARY_FOR_GPU, "CUDA_ERROR_NO_BINARY_FOR_GPU", "no kernel image suits the device"},
    {CU_INVALID_HANDLE, "CUDA_ERROR_INVALID_HANDLE", "invalid handle"},
    {CU_NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "no such name"},
    {CU_NOT_READY, "CUDA_ERROR_NOT_READY", "the work has not finished"},
    {CU_ILLEGAL_ADDRESS, "CUDA_ERROR_ILLEGAL_ADDRESS", "illegal memory access"},
    {CU_LAUNCH_OUT_OF_RESOURCES, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "the launch needs too much"},
    {CU_ASSERT, "CUDA_ERROR_ASSERT", "a kernel's assertion failed"},
    {CU_MISALIGNED_ADDRESS, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"},
    {CU_LAUNCH_FAILED, "CUDA_ERROR_LAUNCH_FAILED", "a kernel failed"},
    {CU_CAPTURE_UNSUPPORTED, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "forbidden during a capture"},
    {CU_CAPTURE_INVALIDATED, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", "the capture has failed"},
    {CU_CAPTURE_IMPLICIT, "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT", "it would depend on a capture"},
    {CU_UNKNOWN, "CUDA_ERROR_UNKNOWN", "unknown error"},
};

static description describe(cu_result error) {
    for (size_t i = 0; i < sizeof descriptions / sizeof *descriptions; i++)
        if (descriptions[i].error == error) return descriptions[i];
    return (description){error, NULL, NULL};
}

cu_result wf_emu_error_name(cu_result error, const char **name) {
    if (!name) return CU_INVALID_VALUE;
    *name = describe(error).name;
    return *name ? CU_OK : CU_INVALID_VALUE;
}

cu_result wf_emu_error_text(cu_result error, const char **text) {
    if (!text) return CU_INVALID_VALUE;
    const char *detail = wf_emu_fault_message(error);
    *text = detail ? detail : describe(error).text;
    return *text ? CU_OK : CU_INVALID_VALUE;
}
