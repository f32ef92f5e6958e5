/* Device memory and pinned host memory, both of which are this process's. */
#include <string.h>

#include "emulator/calls.h"
#include "emulator/pages.h"

enum { ALIGNMENT = 256 };
enum { HOST_WRITE_COMBINED = 4 };

enum { QUARANTINED = 64, LARGEST_QUARANTINED = 64 << 20 };

static atomic_size_t used[WF_EMU_DEVICES];

static bool reserve(cu_device device, size_t bytes) {
    size_t before = used[device];
    do {
        if (bytes > wf_emu_models[device].memory - before) return false;
    } while (!atomic_compare_exchange_weak(&used[device], &before, before + bytes));
    return true;
}

static char *allocate(size_t bytes, unsigned kind, cu_device device) {
    if (bytes > SIZE_MAX / 2) return NULL;
    size_t padded = wf_emu_round_up(bytes, ALIGNMENT);
    char *start = wf_emu_map(padded);
    if (!start) return NULL;
    memset(start, WF_EMU_POISON, padded < WF_EMU_POISONED_BYTES ? padded : WF_EMU_POISONED_BYTES);
    if (wf_emu_register((wf_emu_object){start, bytes, kind, device})) return start;
    wf_emu_unmap(start, padded);
    return NULL;
}

/* The latest freed buffers keep their addresses, so that a stale pointer can't reach a new one. */
static void quarantine(wf_emu_object object) {
    static _Atomic uintptr_t starts[QUARANTINED];
    static atomic_uint next;
    size_t padded = wf_emu_round_up(object.bytes, ALIGNMENT);
    object.kind = WF_EMU_FREED_MEMORY;
    if (padded <= LARGEST_QUARANTINED && wf_emu_seal(object.start, padded) &&
        wf_emu_register(object)) {
        uintptr_t oldest = atomic_exchange(&starts[next++ % QUARANTINED], (uintptr_t)object.start);
        if (!wf_emu_unregister(oldest, WF_EMU_FREED_MEMORY, &object)) return;
    }
    wf_emu_unmap(object.start, wf_emu_round_up(object.bytes, ALIGNMENT));
}

static cu_result release(wf_emu_call call, uintptr_t address, unsigned kind) {
    cu_device device;
    cu_result error = wf_emu_enter_context(call, &device);
    if (error || address == 0) return error;
    wf_emu_object object;
    if (!wf_emu_unregister(address, kind, &object)) return CU_INVALID_VALUE;
    quarantine(object);
    if (kind == WF_EMU_DEVICE_MEMORY) used[object.device] -= object.bytes;
    return CU_OK;
}

cu_result wf_emu_alloc(cu_pointer *pointer, size_t bytes) {
    cu_device device;
    cu_result error = wf_emu_enter_context(WF_CALL_alloc, &device);
    if (error) return error;
    if (!pointer || bytes == 0) return CU_INVALID_VALUE;
    if (!reserve(device, bytes)) return CU_OUT_OF_MEMORY;
    char *start = allocate(bytes, WF_EMU_DEVICE_MEMORY, device);
    if (!start) {
        used[device] -= bytes;
        return CU_OUT_OF_MEMORY;
    }
    *pointer = (uintptr_t)start;
    return CU_OK;
}

cu_result wf_emu_free(cu_pointer pointer) {
    return release(WF_CALL_free, pointer, WF_EMU_DEVICE_MEMORY);
}

cu_result wf_emu_alloc_host(void **pointer, size_t bytes, unsigned flags) {
    cu_device device;
    cu_result error = wf_emu_enter_context(WF_CALL_alloc_host, &device);
    if (error) return error;
    if (!pointer || flags > (CU_HOST_PORTABLE | CU_HOST_MAPPED | HOST_WRITE_COMBINED))
        return CU_INVALID_VALUE;
    *pointer = bytes == 0 ? NULL : allocate(bytes, WF_EMU_HOST_MEMORY, device);
    return *pointer || bytes == 0 ? CU_OK : CU_OUT_OF_MEMORY;
}

cu_result wf_emu_free_host(void *pointer) {
    return release(WF_CALL_free_host, (uintptr_t)pointer, WF_EMU_HOST_MEMORY);
}

static cu_result describe(const wf_emu_object *object, cu_pointer pointer, int attribute,
                          void *value) {
    unsigned type = object->kind == WF_EMU_HOST_MEMORY ? CU_MEMORY_HOST : CU_MEMORY_DEVICE;
    if (!value) return CU_INVALID_VALUE;
    switch (attribute) {
    case CU_POINTER_MEMORY_TYPE: *(unsigned *)value = object->start ? type : 0; break;
    case CU_POINTER_DEVICE_POINTER: *(cu_pointer *)value = object->start ? pointer : 0; break;
    case CU_POINTER_IS_MANAGED: *(unsigned *)value = 0; break;
    case CU_POINTER_DEVICE_ORDINAL: *(int *)value = object->device; break;
    case CU_POINTER_RANGE_START: *(cu_pointer *)value = (uintptr_t)object->start; break;
    case CU_POINTER_RANGE_SIZE: *(size_t *)value = object->bytes; break;
    default: return CU_INVALID_VALUE;
    }
    return CU_OK;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver's signature */
cu_result wf_emu_pointer_attributes(unsigned count, int *attributes, void **values,
                                    cu_pointer pointer) {
    cu_result error = wf_emu_enter(WF_CALL_pointer_attributes);
    if (error) return error;
    if (!attributes || !values) return CU_INVALID_VALUE;
    wf_emu_object object = {0};
    wf_emu_find(pointer, WF_EMU_MEMORY, &object);
    for (unsigned i = 0; i < count && !error; i++)
        error = describe(&object, pointer, attributes[i], values[i]);
    return error;
}

/* NULL unless one allocation holds all the bytes. */
static char *device_range(cu_pointer pointer, size_t bytes) {
    wf_emu_object object;
    if (!wf_emu_find(pointer, WF_EMU_MEMORY, &object)) return NULL;
    size_t offset = pointer - (uintptr_t)object.start;
    return bytes <= object.bytes - offset ? object.start + offset : NULL;
}

/* Only pinned memory has a known end. */
static bool is_host_range(const void *pointer, size_t bytes) {
    wf_emu_object object;
    if (!wf_emu_find((uintptr_t)pointer, WF_EMU_MEMORY, &object)) return true;
    return object.kind == WF_EMU_HOST_MEMORY && device_range((uintptr_t)pointer, bytes);
}

/* NULL stands for a bad range. */
static cu_result copy(wf_emu_call call, void *to, const void *from, size_t bytes,
                      const wf_stream *stream) {
    cu_device device;
    cu_result error = wf_emu_enter_stream(call, stream, &device);
    if (error || bytes == 0) return error;
    if (!to || !from) return CU_INVALID_VALUE;
    memmove(to, from, bytes);
    return CU_OK;
}

cu_result wf_emu_copy_to(cu_pointer to, const void *from, size_t bytes, wf_stream *stream) {
    if (!is_host_range(from, bytes)) from = NULL;
    return copy(WF_CALL_copy_to, device_range(to, bytes), from, bytes, stream);
}

cu_result wf_emu_copy_from(void *to, cu_pointer from, size_t bytes, wf_stream *stream) {
    if (!is_host_range(to, bytes)) to = NULL;
    return copy(WF_CALL_copy_from, to, device_range(from, bytes), bytes, stream);
}

cu_result wf_emu_copy_within(cu_pointer to, cu_pointer from, size_t bytes, wf_stream *stream) {
    return copy(WF_CALL_copy_within, device_range(to, bytes), device_range(from, bytes), bytes,
                stream);
}

cu_result wf_emu_fill(cu_pointer to, unsigned char value, size_t bytes, wf_stream *stream) {
    cu_device device;
    cu_result error = wf_emu_enter_stream(WF_CALL_fill, stream, &device);
    if (error || bytes == 0) return error;
    char *start = device_range(to, bytes);
    if (!start) return CU_INVALID_VALUE;
    memset(start, value, bytes);
    return CU_OK;
}
