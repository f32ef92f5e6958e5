/* Making a device's primary context current, and the lock of what is done only once. */
#include <pthread.h>

#include "core/status.h"
#include "runtime/cuda/loader.h"
#include "runtime/device.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Taking the lock before a fork could deadlock, since its holder may be waiting for a driver's
 * lock that the driver's own fork handler has taken. */
static void free_lock_in_child(void) {
    pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, free_lock_in_child);
}

void wf_runtime_lock(void) {
    pthread_mutex_lock(&lock);
}

void wf_runtime_unlock(void) {
    pthread_mutex_unlock(&lock);
}

wf_status wf_device_check(const wf_device *device, const char *caller) {
    if (!device) return wf_fail(WF_ERROR_ARGUMENT, "%s: device is NULL", caller);
    if (!device->driver)
        return wf_fail(WF_ERROR_ARGUMENT, "%s needs a GPU or the emulator, not the cpu", caller);
    if (device->facts.kind == WF_DEVICE_CUDA && wf_cuda_lineage() == WF_FORKED_AFTER_CUDA)
        return wf_cuda_fork_failure(device->facts.id);
    return WF_OK;
}

/* It is never released: other libraries share it, and our modules live in it. */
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
        return wf_driver_failure(device->driver, device->facts.id, result, "using a stream");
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
