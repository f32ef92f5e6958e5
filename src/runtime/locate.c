/* Finding out whose memory a pointer is in. */
#include "core/status.h"
#include "os/memory.h"
#include "runtime/cuda/loader.h"
#include "runtime/device.h"

typedef struct pointer_facts {
    unsigned memory_type;
    unsigned managed;
    int ordinal;
    cu_pointer start;
    size_t bytes;
    unsigned plain; /* from cuMemAlloc, rather than a pool or virtual memory */
} pointer_facts;

/* It needs no current context. All of the emulator's memory is plain, so that isn't asked. */
static cu_result ask(const wf_driver *driver, int32_t kind, const void *pointer,
                     pointer_facts *facts) {
    int attributes[] = {CU_POINTER_MEMORY_TYPE,    CU_POINTER_IS_MANAGED,
                        CU_POINTER_DEVICE_ORDINAL, CU_POINTER_RANGE_START,
                        CU_POINTER_RANGE_SIZE,     CU_POINTER_IS_LEGACY_IPC_CAPABLE};
    void *values[] = {&facts->memory_type, &facts->managed, &facts->ordinal,
                      &facts->start,       &facts->bytes,   &facts->plain};
    bool emulated = kind == WF_DEVICE_EMULATOR;
    *facts = (pointer_facts){.plain = emulated};
    unsigned count = (sizeof attributes / sizeof *attributes) - emulated;
    return driver->pointer_attributes(count, attributes, values, (uintptr_t)pointer);
}

static wf_status interpret(int32_t kind, const void *pointer, const pointer_facts *facts,
                           wf_location *location) {
    /* One array may span several ranges of virtual memory or of registered host memory, so only
     * the other kinds have a certain end. */
    uint64_t offset = (uintptr_t)pointer - facts->start;
    if ((facts->plain || facts->managed) && offset < facts->bytes)
        location->extent = facts->bytes - offset;
    location->managed = facts->managed;
    /* Any GPU can address managed memory, so one that belongs to none goes to the first. */
    if (facts->managed && facts->ordinal < 0) return wf_device_open("cuda", &location->device);
    if (facts->managed || facts->memory_type == CU_MEMORY_DEVICE)
        return wf_device_at(kind, facts->ordinal, &location->device);
    /* If we can't use the GPU that pinned it, it is host memory like any other. */
    if (facts->memory_type == CU_MEMORY_HOST)
        wf_device_at(kind, facts->ordinal < 0 ? 0 : facts->ordinal, &location->pinned_by);
    return WF_OK;
}

/* Without the driver's help, what the CPU can read is host memory. */
static wf_status locate_after_fork(const void *pointer) {
    if (wf_memory_is_readable(pointer)) return WF_OK;
    return wf_cuda_fork_failure("the pointer is not to host memory");
}

static wf_status locate_in_cuda(const void *pointer, wf_location *location) {
    wf_lineage lineage = wf_cuda_lineage();
    if (lineage == WF_FORKED_AFTER_CUDA) return locate_after_fork(pointer);
    const wf_driver *driver = wf_cuda_resident();
    if (!driver) return WF_OK;

    pointer_facts facts;
    cu_result result = ask(driver, WF_DEVICE_CUDA, pointer, &facts);
    if (!result) {
        wf_cuda_note_started();
        return interpret(WF_DEVICE_CUDA, pointer, &facts, location);
    }
    if (result == CU_NOT_INITIALIZED)
        return lineage == WF_FORKED ? locate_after_fork(pointer) : WF_OK;
    /* A broken driver mustn't stop work on host memory. */
    if (wf_memory_is_readable(pointer)) return WF_OK;
    return wf_driver_failure(driver, "cuda", result, "looking up the pointer %p", pointer);
}

wf_status wf_locate(const void *pointer, wf_location *location) {
    pointer_facts facts = {0};
    const wf_driver *emulator = wf_emulator_in_use();
    cu_result result = emulator ? ask(emulator, WF_DEVICE_EMULATOR, pointer, &facts) : CU_OK;
    if (result)
        return wf_driver_failure(emulator, "emu", result, "looking up the pointer %p", pointer);

    wf_location found = {.extent = UINT64_MAX};
    wf_status status = facts.memory_type ? interpret(WF_DEVICE_EMULATOR, pointer, &facts, &found)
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
                   what, device->facts.id);
}
