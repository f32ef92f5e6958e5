/* Device and pinned memory: allocating, copying and filling. */
#include <inttypes.h>

#include "core/status.h"
#include "runtime/device.h"

typedef enum memory_kind { DEVICE_MEMORY, PINNED_MEMORY } memory_kind;

static const char *const memory_names[] = {"device memory", "pinned host memory"};

static wf_status allocate(wf_device *device, memory_kind kind, uint64_t bytes, void **pointer,
                          const char *caller) {
    if (!pointer) return wf_fail(WF_ERROR_ARGUMENT, "%s: pointer is NULL", caller);
    wf_scope scope;
    wf_status status = wf_scope_enter(&scope, device, caller);
    if (status) return status;
    union {
        void *host;
        cu_pointer device;
    } memory = {0};
    cu_result result = CU_OK;
    if (bytes && kind == DEVICE_MEMORY) result = scope.driver->alloc(&memory.device, bytes);
    if (bytes && kind == PINNED_MEMORY)
        result = scope.driver->alloc_host(&memory.host, bytes, CU_HOST_PORTABLE | CU_HOST_MAPPED);
    wf_scope_leave(&scope);
    if (!result) *pointer = memory.host;
    return wf_device_status(device, result, "allocating %" PRIu64 " bytes of %s", bytes,
                            memory_names[kind]);
}

static wf_status release(wf_device *device, memory_kind kind, void *pointer, const char *caller) {
    if (!pointer) return wf_device_check(device, caller);
    wf_scope scope;
    wf_status status = wf_scope_enter(&scope, device, caller);
    if (status) return status;
    cu_result result = kind == DEVICE_MEMORY ? scope.driver->free((uintptr_t)pointer)
                                             : scope.driver->free_host(pointer);
    wf_scope_leave(&scope);
    return wf_device_status(device, result, "freeing the %s at %p", memory_names[kind], pointer);
}

wf_status wf_alloc(wf_device *device, uint64_t bytes, void **pointer) {
    return allocate(device, DEVICE_MEMORY, bytes, pointer, __func__);
}

wf_status wf_free(wf_device *device, void *pointer) {
    return release(device, DEVICE_MEMORY, pointer, __func__);
}

wf_status wf_alloc_pinned(wf_device *device, uint64_t bytes, void **pointer) {
    return allocate(device, PINNED_MEMORY, bytes, pointer, __func__);
}

wf_status wf_free_pinned(wf_device *device, void *pointer) {
    return release(device, PINNED_MEMORY, pointer, __func__);
}

typedef struct transfer {
    wf_direction direction;
    void *to;
    const void *from;
    uint64_t bytes;
    wf_stream *stream;
    bool wait;
} transfer;

static cu_result queue_copy(const wf_driver *driver, const transfer *copy) {
    cu_pointer to = (uintptr_t)copy->to;
    cu_pointer from = (uintptr_t)copy->from;
    switch (copy->direction) {
    case WF_TO_DEVICE: return driver->copy_to(to, copy->from, copy->bytes, copy->stream);
    case WF_FROM_DEVICE: return driver->copy_from(copy->to, from, copy->bytes, copy->stream);
    default: return driver->copy_within(to, from, copy->bytes, copy->stream);
    }
}

static wf_status run_copy(wf_device *device, const transfer *copy, const char *caller) {
    static const char *const prepositions[] = {
        [WF_TO_DEVICE] = "to", [WF_FROM_DEVICE] = "from", [WF_WITHIN_DEVICE] = "within"};
    if (copy->direction < WF_TO_DEVICE || copy->direction > WF_WITHIN_DEVICE)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "%s: the direction is %d, not WF_TO_DEVICE, WF_FROM_DEVICE or "
                       "WF_WITHIN_DEVICE",
                       caller, copy->direction);
    if (!copy->bytes) return wf_device_check(device, caller);
    if (!copy->to || !copy->from)
        return wf_fail(WF_ERROR_ARGUMENT, "%s: the %s is NULL", caller,
                       copy->to ? "source" : "destination");
    wf_scope scope;
    wf_status status = copy->wait ? wf_scope_enter_to_wait(&scope, device, copy->stream, caller)
                                  : wf_scope_enter(&scope, device, caller);
    if (status) return status;
    cu_result result = queue_copy(scope.driver, copy);
    if (!result && copy->wait) result = scope.driver->stream_synchronize(copy->stream);
    wf_scope_leave(&scope);
    return wf_device_status(device, result, "copying %" PRIu64 " bytes %s the device", copy->bytes,
                            prepositions[copy->direction]);
}

wf_status wf_copy(wf_device *device, wf_direction direction, void *to, const void *from,
                  uint64_t bytes, wf_stream *stream) {
    return run_copy(device, &(transfer){direction, to, from, bytes, stream, true}, __func__);
}

wf_status wf_copy_async(wf_device *device, wf_direction direction, void *to, const void *from,
                        uint64_t bytes, wf_stream *stream) {
    return run_copy(device, &(transfer){direction, to, from, bytes, stream, false}, __func__);
}

wf_status wf_fill_async(wf_device *device, void *to, uint8_t value, uint64_t bytes,
                        wf_stream *stream) {
    if (!bytes) return wf_device_check(device, __func__);
    if (!to) return wf_fail(WF_ERROR_ARGUMENT, "%s: the destination is NULL", __func__);
    wf_scope scope;
    wf_status status = wf_scope_enter(&scope, device, __func__);
    if (status) return status;
    cu_result result = scope.driver->fill((uintptr_t)to, value, bytes, stream);
    wf_scope_leave(&scope);
    return wf_device_status(device, result, "filling %" PRIu64 " bytes", bytes);
}
