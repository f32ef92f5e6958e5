#include "runtime/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/status.h"

static const char *advice(cu_result error) {
    if (error == CU_CONTEXT_DESTROYED)
        return "; the device was reset, as by cudaDeviceReset, and the process must restart for "
               "warpfold to use it again";
    if (wf_driver_status(error) == WF_ERROR_DEVICE_LOST)
        return "; the context is damaged, and the process must restart to use the device again";
    switch (error) {
    case CU_STUB_LIBRARY: return "; take the toolkit's stubs folder off the library path";
    case CU_DEVICE_UNAVAILABLE: return "; another process may have exclusive use of the GPU";
    case CU_NO_BINARY_FOR_GPU: return "; rebuild warpfold for this GPU";
    case CU_UNSUPPORTED_PTX:
        return "; the NVIDIA driver is too old: update it, or rebuild warpfold for this GPU";
    case CU_NO_PTX_COMPILER:
        return "; install the driver's libnvidia-ptxjitcompiler, or rebuild warpfold for this GPU";
    case CU_PTX_DISABLED: return "; unset CUDA_DISABLE_PTX_JIT, or rebuild warpfold for this GPU";
    case CU_NEEDS_NEWER_DRIVER: return "; the NVIDIA driver is too old: update it";
    case CU_INVALID_HANDLE: return "; check that each stream and event exists, on this device";
    case CU_SYSTEM_NOT_READY: return "; with NVSwitch, nvidia-fabricmanager must be running";
    case CU_DRIVER_MISMATCH: return "; after a driver update, reboot";
    case CU_CAPTURE_IMPLICIT:
        return "; the default stream can't be used while a blocking stream is being captured into "
               "a CUDA graph: name another stream";
    default: return "";
    }
}

void wf_set_driver_message(const wf_driver *driver, const char *subject, cu_result error,
                           const char *action, ...) {
    char doing[384];
    va_list arguments;
    va_start(arguments, action);
    vsnprintf(doing, sizeof doing, action, arguments);
    va_end(arguments);

    const char *name = NULL;
    const char *text = NULL;
    if (driver->error_name(error, &name) || !name) name = "an unnamed error";
    if (driver->error_text(error, &text) || !text) text = "no description";
    wf_set_message("%s: %s failed: %s (%s, %d)%s", subject, doing, text, name, error,
                   advice(error));

    const char *visible = error == CU_NO_DEVICE ? getenv("CUDA_VISIBLE_DEVICES") : NULL;
    if (visible) wf_set_message("%s; CUDA_VISIBLE_DEVICES is \"%s\"", wf_last_error(), visible);
}
