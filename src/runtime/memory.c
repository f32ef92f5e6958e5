/* Device and pinned memory: allocating, copying and filling it, and finding out whose memory a
 * pointer is in. */
#include <inttypes.h>

#include "core/status.h"
#include "os/memory.h"
#include "runtime/device.h"

/* ---- Allocating ---- */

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

/* ---- Copying and filling ---- */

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

/* ---- Locating a pointer ---- */

typedef struct pointer_properties {
    unsigned memory_type;
    unsigned managed;
    int ordinal;
    cu_pointer start;
    size_t bytes;
    unsigned plain; /* from cuMemAlloc, rather than a pool or virtual memory */
} pointer_properties;

/* Asks a driver about a pointer, which needs no current context. All of the emulator's memory is
 * plain, so that isn't asked. */
static cu_result query_pointer(const wf_driver *driver, int32_t kind, const void *pointer,
                               pointer_properties *properties) {
    int attributes[] = {CU_POINTER_MEMORY_TYPE,    CU_POINTER_IS_MANAGED,
                        CU_POINTER_DEVICE_ORDINAL, CU_POINTER_RANGE_START,
                        CU_POINTER_RANGE_SIZE,     CU_POINTER_IS_LEGACY_IPC_CAPABLE};
    void *values[] = {&properties->memory_type, &properties->managed, &properties->ordinal,
                      &properties->start,       &properties->bytes,   &properties->plain};
    bool emulated = kind == WF_DEVICE_EMULATOR;
    *properties = (pointer_properties){.plain = emulated};
    unsigned count = (sizeof attributes / sizeof *attributes) - emulated;
    return driver->pointer_attributes(count, attributes, values, (uintptr_t)pointer);
}

/* Turns a driver's answer into a location, opening the device that it names. */
static wf_status fill_location(int32_t kind, const void *pointer,
                               const pointer_properties *properties, wf_location *location) {
    /* One array may span several ranges of virtual memory or of registered host memory, so only
     * the other kinds have a certain end. */
    uint64_t offset = (uintptr_t)pointer - properties->start;
    if ((properties->plain || properties->managed) && offset < properties->bytes)
        location->extent = properties->bytes - offset;
    location->managed = properties->managed;
    /* Any GPU can address managed memory, so one that belongs to none goes to the first. */
    if (properties->managed && properties->ordinal < 0)
        return wf_device_open("cuda", &location->device);
    if (properties->managed || properties->memory_type == CU_MEMORY_DEVICE)
        return wf_device_at(kind, properties->ordinal, &location->device);
    /* If we can't use the GPU that pinned it, it is host memory like any other. */
    if (properties->memory_type == CU_MEMORY_HOST)
        wf_device_at(kind, properties->ordinal < 0 ? 0 : properties->ordinal, &location->pinned_by);
    return WF_OK;
}

/* Without the driver's help, what the CPU can read is host memory. */
static wf_status locate_after_fork(const void *pointer) {
    if (wf_memory_is_readable(pointer)) return WF_OK;
    return wf_cuda_fork_failure("the pointer is not to host memory");
}

static wf_status locate_in_cuda(const void *pointer, wf_location *location) {
    wf_fork_state fork_state = wf_cuda_fork_state();
    if (fork_state == WF_FORKED_AFTER_CUDA) return locate_after_fork(pointer);
    const wf_driver *driver = wf_cuda_resident();
    if (!driver) return WF_OK;

    pointer_properties properties;
    cu_result result = query_pointer(driver, WF_DEVICE_CUDA, pointer, &properties);
    if (!result) {
        wf_cuda_note_started();
        return fill_location(WF_DEVICE_CUDA, pointer, &properties, location);
    }
    if (result == CU_NOT_INITIALIZED)
        return fork_state == WF_FORKED ? locate_after_fork(pointer) : WF_OK;
    /* A broken driver mustn't stop work on host memory. */
    if (wf_memory_is_readable(pointer)) return WF_OK;
    return wf_driver_failure(driver, "cuda", result, "looking up the pointer %p", pointer);
}

wf_status wf_locate(const void *pointer, wf_location *location) {
    pointer_properties properties = {0};
    const wf_driver *emulator = wf_emulator_in_use();
    cu_result result =
        emulator ? query_pointer(emulator, WF_DEVICE_EMULATOR, pointer, &properties) : CU_OK;
    if (result)
        return wf_driver_failure(emulator, "emu", result, "looking up the pointer %p", pointer);

    wf_location found = {.extent = UINT64_MAX};
    wf_status status = properties.memory_type
                           ? fill_location(WF_DEVICE_EMULATOR, pointer, &properties, &found)
                           : locate_in_cuda(pointer, &found);
    if (!status) *location = found;
    return status;
}

wf_status wf_check_mapped(wf_device *device, const void *pointer, const char *what) {
    wf_scope scope;
    const wf_status status = wf_scope_enter(&scope, device, __func__);
    if (status) return status;
    int attribute = CU_POINTER_DEVICE_POINTER;
    cu_pointer seen = 0;
    const cu_result result =
        scope.driver->pointer_attributes(1, &attribute, (void *[]){&seen}, (uintptr_t)pointer);
    wf_scope_leave(&scope);
    if (result || seen == (uintptr_t)pointer)
        return wf_device_status(device, result, "looking up the pointer %p", pointer);
    return wf_fail(WF_ERROR_ARGUMENT,
                   "the %s is pinned, but %s doesn't have it at the host's address: use "
                   "wf_alloc_pinned, or cudaHostGetDevicePointer",
                   what, device->properties.id);
}
