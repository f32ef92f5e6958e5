/* Listing and opening devices. Only successes are remembered, so a failure can be retried. */
#include "runtime/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "emulator/emu.h"
#include "runtime/cuda/loader.h"
#include "runtime/facts.h"

enum { FIRST_EMULATOR_SLOT = WF_MAX_GPUS, CPU_SLOT = FIRST_EMULATOR_SLOT + WF_EMU_DEVICES };
_Static_assert(CPU_SLOT + 1 <= WF_MAX_DEVICES, "every device needs a slot");

static wf_device devices[CPU_SLOT + 1];

static const char *const emulator_ids[WF_EMU_DEVICES] = {
    [WF_EMU_SMALL] = "emu", [WF_EMU_T4] = "emu:t4", [WF_EMU_H100] = "emu:h100"};

const wf_device_info *wf_device_properties(const wf_device *device) {
    return &device->facts;
}

bool wf_device_shares_managed_memory(const wf_device *device) {
    return device->shares_managed_memory;
}

uint32_t wf_device_slot(const wf_device *device) {
    return (uint32_t)(device - devices);
}

const wf_driver *wf_emulator_in_use(void) {
    for (int slot = FIRST_EMULATOR_SLOT; slot < CPU_SLOT; slot++)
        if (atomic_load(&devices[slot].open)) return devices[slot].driver;
    return NULL;
}

/* ---- Finding a device ---- */

typedef struct candidate {
    const wf_driver *driver;
    cu_device handle;
    int shares_managed_memory;
    wf_device_info facts;
} candidate;

/* On success there is at least one. */
static wf_status count_gpus(const wf_driver **driver, int *count) {
    wf_status status = wf_cuda_start(driver);
    if (status) return status;
    cu_result result = (*driver)->device_count(count);
    if (!result && *count < 1) result = CU_NO_DEVICE;
    if (result) return wf_driver_failure(*driver, "cuda", result, "counting GPUs");
    if (*count > WF_MAX_GPUS) *count = WF_MAX_GPUS;
    return WF_OK;
}

static wf_status examine(int ordinal, candidate *found) {
    cu_result result = found->driver->device_get(&found->handle, ordinal);
    if (!result)
        result = found->driver->device_attribute(
            &found->shares_managed_memory, CU_DEVICE_CONCURRENT_MANAGED_ACCESS, found->handle);
    if (result) return wf_driver_failure(found->driver, found->facts.id, result, "finding it");
    return wf_gpu_facts(found->driver, found->handle, &found->facts);
}

static wf_status find_gpu(int ordinal, candidate *found) {
    *found = (candidate){.facts = {.size = sizeof found->facts, .kind = WF_DEVICE_CUDA}};
    int count = 0;
    wf_status status = count_gpus(&found->driver, &count);
    if (status) {
        snprintf(found->facts.id, sizeof found->facts.id, "cuda");
        snprintf(found->facts.name, sizeof found->facts.name, "NVIDIA GPU");
        return status;
    }
    snprintf(found->facts.id, sizeof found->facts.id, "cuda:%d", ordinal);
    if (ordinal >= count)
        return wf_fail(WF_ERROR_UNAVAILABLE, "cuda:%d: no such GPU; the last one is cuda:%d",
                       ordinal, count - 1);
    return examine(ordinal, found);
}

static wf_status find_emulator(int ordinal, candidate *found) {
    *found = (candidate){.driver = wf_emu_driver(),
                         .facts = {.size = sizeof found->facts, .kind = WF_DEVICE_EMULATOR}};
    snprintf(found->facts.id, sizeof found->facts.id, "%s", emulator_ids[ordinal]);
    cu_result result = found->driver->init(0);
    if (result)
        return wf_driver_failure(found->driver, found->facts.id, result, "starting the driver");
    return examine(ordinal, found);
}

static wf_status find(int32_t kind, int ordinal, candidate *found) {
    if (kind == WF_DEVICE_CUDA) return find_gpu(ordinal, found);
    if (kind == WF_DEVICE_EMULATOR) return find_emulator(ordinal, found);
    *found = (candidate){0};
    return wf_cpu_facts(&found->facts);
}

/* ---- Opening ---- */

static wf_status open_slot(wf_device *device, int32_t kind, int ordinal) {
    candidate found;
    wf_status status = find(kind, ordinal, &found);
    if (status) return status;
    wf_runtime_lock();
    if (!atomic_load(&device->open)) {
        device->driver = found.driver;
        device->handle = found.handle;
        device->shares_managed_memory = found.shares_managed_memory;
        device->facts = found.facts;
        atomic_store(&device->open, true);
    }
    wf_runtime_unlock();
    return WF_OK;
}

wf_status wf_device_at(int32_t kind, int ordinal, wf_device **device) {
    int slot = kind == WF_DEVICE_EMULATOR ? FIRST_EMULATOR_SLOT + ordinal : CPU_SLOT;
    if (kind == WF_DEVICE_CUDA) {
        if (wf_cuda_lineage() == WF_FORKED_AFTER_CUDA) return wf_cuda_fork_failure("cuda");
        if (ordinal < 0 || ordinal >= WF_MAX_GPUS)
            return wf_fail(WF_ERROR_UNAVAILABLE, "cuda:%d: no such GPU; warpfold uses at most %d",
                           ordinal, WF_MAX_GPUS);
        slot = ordinal;
    }
    wf_status status = WF_OK;
    if (!atomic_load(&devices[slot].open)) status = open_slot(&devices[slot], kind, ordinal);
    if (!status) *device = &devices[slot];
    return status;
}

/* With no usable GPU, the status is the first one's, and the message has every reason. */
static wf_status open_first_usable_gpu(wf_device **device) {
    const wf_driver *driver = NULL;
    int count = 0;
    wf_status first = count_gpus(&driver, &count);
    if (first) return first;
    char reasons[768] = "";
    for (int ordinal = 0; ordinal < count; ordinal++) {
        wf_status status = wf_device_at(WF_DEVICE_CUDA, ordinal, device);
        if (!status) return WF_OK;
        if (!first) first = status;
        size_t used = strlen(reasons);
        snprintf(reasons + used, sizeof reasons - used, "%s%s", used ? ". " : "", wf_last_error());
    }
    wf_set_message("%s", reasons);
    return first;
}

static bool parse_gpu_id(const char *id, int *ordinal) {
    enum { MOST_DIGITS = 9 }; /* so that it fits an int */
    static const char prefix[] = "cuda:";
    if (strncmp(id, prefix, sizeof prefix - 1) != 0) return false;
    const char *number = id + sizeof prefix - 1;
    size_t digits = strspn(number, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS || number[digits]) return false;
    *ordinal = (int)strtol(number, NULL, 10);
    return true;
}

wf_status wf_device_open(const char *id, wf_device **device) {
    if (!id || !device)
        return wf_fail(WF_ERROR_ARGUMENT, "wf_device_open: %s is NULL", id ? "device" : "id");
    if (strcmp(id, "cpu") == 0) return wf_device_at(WF_DEVICE_CPU, 0, device);
    if (strcmp(id, "cuda") == 0) return open_first_usable_gpu(device);
    int ordinal = 0;
    if (parse_gpu_id(id, &ordinal)) return wf_device_at(WF_DEVICE_CUDA, ordinal, device);
    for (ordinal = 0; ordinal < WF_EMU_DEVICES; ordinal++)
        if (strcmp(id, emulator_ids[ordinal]) == 0)
            return wf_device_at(WF_DEVICE_EMULATOR, ordinal, device);
    return wf_fail(WF_ERROR_ARGUMENT,
                   "unknown device \"%s\": use cpu, cuda, cuda:N, emu, emu:t4 or emu:h100", id);
}

/* ---- Describing ---- */

static wf_status check_info(const wf_device_info *info) {
    return wf_check_sized(info, WF_END_OF(wf_device_info, max_grid), "wf_device_info");
}

/* The latest failure, less the id that it starts with. */
static void note_problem(wf_device_info *facts) {
    const char *message = wf_last_error();
    size_t length = strlen(facts->id);
    if (strncmp(message, facts->id, length) == 0 && strncmp(message + length, ": ", 2) == 0)
        message += length + 2;
    snprintf(facts->problem, sizeof facts->problem, "%s", message);
}

/* With no GPU there is still one entry, to say why. */
static uint32_t count_gpu_entries(void) {
    const wf_driver *driver = NULL;
    int count = 0;
    return count_gpus(&driver, &count) ? 1 : (uint32_t)count;
}

uint32_t wf_device_count(void) {
    return count_gpu_entries() + 2;
}

wf_status wf_device_describe(uint32_t index, wf_device_info *info) {
    wf_status status = check_info(info);
    if (status) return status;
    uint32_t gpus = index ? count_gpu_entries() : 0;
    if (index > gpus + 1)
        return wf_fail(WF_ERROR_ARGUMENT, "%s: the index is %u, but the list has %u devices",
                       __func__, index, gpus + 2);
    candidate found;
    if (index == 0)
        status = find(WF_DEVICE_CPU, 0, &found);
    else if (index <= gpus)
        status = find(WF_DEVICE_CUDA, (int)index - 1, &found);
    else
        status = find(WF_DEVICE_EMULATOR, WF_EMU_SMALL, &found);
    if (status) note_problem(&found.facts);
    wf_write_sized(info, &found.facts, sizeof found.facts);
    return WF_OK;
}

wf_status wf_device_get_info(const wf_device *device, wf_device_info *info) {
    if (!device) return wf_fail(WF_ERROR_ARGUMENT, "%s: device is NULL", __func__);
    wf_status status = check_info(info);
    if (status) return status;
    /* The CPU's threads follow the affinity mask, and a fork makes a GPU unusable. */
    wf_device_info facts = device->facts;
    if (device->driver ? wf_device_check(device, __func__) : wf_cpu_facts(&facts))
        note_problem(&facts);
    wf_write_sized(info, &facts, sizeof facts);
    return WF_OK;
}
