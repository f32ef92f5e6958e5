/* What surrounds every driver call: making the device's primary context current before it, and
 * wording its error afterwards. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/status.h"
#include "os/threads.h"
#include "runtime/device.h"

/* ---- The runtime's lock ---- */

static wf_mutex lock = WF_MUTEX_INIT;

/* Taking the lock before a fork could deadlock, since its holder may be waiting for a driver's
 * lock that the driver's own fork handler has taken. */
static void free_lock_in_child(void) {
    wf_mutex_init(&lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    wf_on_fork(NULL, NULL, free_lock_in_child);
}

void wf_runtime_lock(void) {
    wf_mutex_lock(&lock);
}

void wf_runtime_unlock(void) {
    wf_mutex_unlock(&lock);
}

/* ---- Contexts ---- */

wf_status wf_device_check(const wf_device *device, const char *caller) {
    if (!device) return wf_fail(WF_ERROR_ARGUMENT, "%s: device is NULL", caller);
    if (!device->driver)
        return wf_fail(WF_ERROR_ARGUMENT, "%s needs a GPU or the emulator, not the cpu", caller);
    if (device->properties.kind == WF_DEVICE_CUDA && wf_cuda_fork_state() == WF_FORKED_AFTER_CUDA)
        return wf_cuda_fork_failure(device->properties.id);
    return WF_OK;
}

/* Starts the primary context. It is never released: other libraries share it, and our modules live
 * in it. */
static wf_status retain_context(wf_device *device) {
    cu_result result = CU_OK;
    wf_runtime_lock();
    if (!atomic_load(&device->context)) {
        cu_context *context = NULL;
        unsigned long long id = 0;
        result = device->driver->context_retain(&context, device->handle);
        if (!result) result = device->driver->context_id(context, &id);
        if (!result) {
            atomic_store(&device->context_id, id);
            atomic_store(&device->context, context);
        }
    }
    wf_runtime_unlock();
    return wf_device_status(device, result, "starting its context");
}

/* A reset keeps the handle but frees all that we hold, whose addresses may then be the caller's. */
static cu_result check_for_reset(wf_device *device, cu_context *context) {
    unsigned long long id = 0;
    const cu_result result = device->driver->context_id(context, &id);
    if (result == CU_INVALID_CONTEXT || (!result && id != atomic_load(&device->context_id)))
        return CU_CONTEXT_DESTROYED;
    return result;
}

static wf_status make_current(wf_scope *scope, wf_device *device) {
    wf_status status = atomic_load(&device->context) ? WF_OK : retain_context(device);
    if (status) return status;

    cu_context *context = atomic_load(&device->context);
    cu_context *current = NULL;
    cu_result result = check_for_reset(device, context);
    if (!result) result = device->driver->context_current(&current);
    *scope = (wf_scope){.driver = device->driver, .pushed = current != context};
    if (!result && scope->pushed) result = device->driver->context_push(context);
    return wf_device_status(device, result, "making its context current");
}

wf_status wf_scope_enter(wf_scope *scope, wf_device *device, const char *caller) {
    wf_status status = wf_device_check(device, caller);
    if (status) return status;
    const wf_float_mode mode = wf_float_mode_enter_default();
    status = make_current(scope, device);
    if (status) {
        wf_float_mode_restore(mode);
        return status;
    }
    scope->mode = mode;
    scope->capture_mode = CU_CAPTURE_RELAXED;
    scope->relaxed = !scope->driver->exchange_capture_mode(&scope->capture_mode);
    return WF_OK;
}

wf_status wf_scope_enter_to_wait(wf_scope *scope, wf_device *device, wf_stream *stream,
                                 const char *caller) {
    wf_status status = wf_scope_enter(scope, device, caller);
    if (status) return status;
    int capture_status = 0;
    const cu_result result = scope->driver->stream_is_capturing(stream, &capture_status);
    if (!result && !capture_status) return WF_OK;
    wf_scope_leave(scope);
    if (result)
        return wf_driver_failure(device->driver, device->properties.id, result, "using a stream");
    return wf_fail(WF_ERROR_ARGUMENT, "the stream is being captured into a CUDA graph, which "
                                      "can't wait: use an asynchronous call");
}

void wf_scope_leave(const wf_scope *scope) {
    /* These fail only while the driver shuts down, when nothing is left to restore. */
    int capture_mode = scope->capture_mode;
    cu_context *popped = NULL;
    if (scope->relaxed) scope->driver->exchange_capture_mode(&capture_mode);
    if (scope->pushed) scope->driver->context_pop(&popped);
    wf_float_mode_restore(scope->mode);
}

/* ---- Errors ---- */

/* What the user can do about it, to end the message with. */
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
