/* Listing and opening devices, and reading their properties. Only successes are remembered, so a
 * failure can be retried. */
#include "runtime/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "os/pool.h"

enum { FIRST_EMULATOR_SLOT = WF_MAX_GPUS, CPU_SLOT = FIRST_EMULATOR_SLOT + WF_EMU_DEVICES };
_Static_assert(CPU_SLOT + 1 <= WF_MAX_DEVICES, "every device needs a slot");

#ifdef WF_WITHOUT_EMULATOR
const wf_emulator *const wf_built_in_emulator = NULL;
#endif

static wf_device devices[CPU_SLOT + 1];

static const char *const emulator_ids[WF_EMU_DEVICES] = {
    [WF_EMU_SMALL] = "emu", [WF_EMU_T4] = "emu:t4", [WF_EMU_H100] = "emu:h100"};

const wf_device_info *wf_device_properties(const wf_device *device) {
    return &device->properties;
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

/* ---- Properties ---- */

/* Compute capabilities are written as 10 * major + minor. */
enum { OLDEST_CAPABILITY = 75 };

static const struct {
    int attribute;
    size_t offset;
} attributes[] = {
    {CU_DEVICE_COMPUTE_MAJOR, offsetof(wf_device_info, compute_major)},
    {CU_DEVICE_COMPUTE_MINOR, offsetof(wf_device_info, compute_minor)},
    {CU_DEVICE_MULTIPROCESSORS, offsetof(wf_device_info, multiprocessors)},
    {CU_DEVICE_WARP_SIZE, offsetof(wf_device_info, warp_size)},
    {CU_DEVICE_CONSTANT_MEMORY, offsetof(wf_device_info, constant_bytes)},
    {CU_DEVICE_SHARED_PER_BLOCK, offsetof(wf_device_info, shared_bytes_per_block)},
    {CU_DEVICE_MAX_SHARED_PER_BLOCK, offsetof(wf_device_info, max_shared_bytes_per_block)},
    {CU_DEVICE_SHARED_PER_MULTIPROCESSOR,
     offsetof(wf_device_info, shared_bytes_per_multiprocessor)},
    {CU_DEVICE_L2_CACHE, offsetof(wf_device_info, l2_cache_bytes)},
    {CU_DEVICE_MAX_THREADS_PER_BLOCK, offsetof(wf_device_info, max_threads_per_block)},
    {CU_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR,
     offsetof(wf_device_info, max_threads_per_multiprocessor)},
    {CU_DEVICE_MAX_BLOCK_X, offsetof(wf_device_info, max_block[0])},
    {CU_DEVICE_MAX_BLOCK_X + 1, offsetof(wf_device_info, max_block[1])},
    {CU_DEVICE_MAX_BLOCK_X + 2, offsetof(wf_device_info, max_block[2])},
    {CU_DEVICE_MAX_GRID_X, offsetof(wf_device_info, max_grid[0])},
    {CU_DEVICE_MAX_GRID_X + 1, offsetof(wf_device_info, max_grid[1])},
    {CU_DEVICE_MAX_GRID_X + 2, offsetof(wf_device_info, max_grid[2])},
};

/* The CUDA cores (f32 units) of a multiprocessor, which the driver doesn't report. */
static const struct {
    uint32_t first, last, cores;
} cores_by_capability[] = {
    {30, 37, 192}, {50, 53, 128}, {60, 60, 64}, {61, 62, 128}, {70, 80, 64}, {86, 121, 128},
};

static uint32_t capability(const wf_device_info *properties) {
    return (10 * properties->compute_major) + properties->compute_minor;
}

static uint32_t count_cores(const wf_device_info *properties) {
    for (size_t i = 0; i < sizeof cores_by_capability / sizeof *cores_by_capability; i++)
        if (capability(properties) >= cores_by_capability[i].first &&
            capability(properties) <= cores_by_capability[i].last)
            return cores_by_capability[i].cores * properties->multiprocessors;
    return 0;
}

static cu_result read_properties(const wf_driver *driver, cu_device device,
                                 wf_device_info *properties) {
    size_t memory = 0;
    cu_result result = driver->device_name(properties->name, sizeof properties->name - 1, device);
    if (!result) result = driver->device_memory(&memory, device);
    properties->memory_bytes = memory;
    for (size_t i = 0; !result && i < sizeof attributes / sizeof *attributes; i++) {
        int value = 0;
        result = driver->device_attribute(&value, attributes[i].attribute, device);
        memcpy((char *)properties + attributes[i].offset, &value, sizeof value);
    }
    properties->cores = count_cores(properties);
    return result;
}

/* The caller has set the kind and the id. Fails if warpfold can't use this GPU, and leaves what it
 * has learnt so far. */
static wf_status describe_gpu(const wf_driver *driver, cu_device device,
                              wf_device_info *properties) {
    int mode = 0;
    cu_result result = read_properties(driver, device, properties);
    if (!result) result = driver->device_attribute(&mode, CU_DEVICE_COMPUTE_MODE, device);
    if (result) return wf_driver_failure(driver, properties->id, result, "reading its properties");

    if (capability(properties) < OLDEST_CAPABILITY)
        return wf_fail(WF_ERROR_UNAVAILABLE,
                       "%s: its compute capability is %u.%u, and warpfold needs %d.%d or later",
                       properties->id, properties->compute_major, properties->compute_minor,
                       OLDEST_CAPABILITY / 10, OLDEST_CAPABILITY % 10);
    if (mode == CU_COMPUTE_PROHIBITED)
        return wf_fail(WF_ERROR_UNAVAILABLE,
                       "%s: its compute mode is prohibited; nvidia-smi -c DEFAULT allows its use",
                       properties->id);
    if (properties->kind == WF_DEVICE_CUDA && WF_CUDA_TOOLKIT_MAJOR == 0)
        return wf_fail(WF_ERROR_UNAVAILABLE,
                       "%s: warpfold was built without nvcc, so it has no GPU kernels; install the "
                       "CUDA toolkit and rebuild",
                       properties->id);
    return WF_OK;
}

wf_status wf_tier_current(wf_tier *tier) {
    const char *cap = getenv("WARPFOLD_CPU");
    int best = WF_TIERS - 1;
    while (cap && *cap && strcmp(cap, wf_tier_name((wf_tier)best)) != 0)
        if (--best < 0)
            return wf_fail(WF_ERROR_ARGUMENT,
                           "WARPFOLD_CPU is '%.64s': it must be portable, neon, avx2 or avx512",
                           cap);
    while (!wf_tier_is_supported((wf_tier)best)) best--;
    *tier = (wf_tier)best;
    return WF_OK;
}

static wf_status describe_cpu(wf_device_info *properties) {
    *properties = (wf_device_info){.size = sizeof *properties,
                                   .kind = WF_DEVICE_CPU,
                                   .id = "cpu",
                                   .memory_bytes = wf_machine_memory_bytes(),
                                   .cores = wf_default_threads()};
    wf_machine_processor(properties->name, sizeof properties->name);
    wf_tier tier = WF_TIER_PORTABLE;
    wf_status status = wf_tier_current(&tier);
    if (!status)
        snprintf(properties->vectors, sizeof properties->vectors, "%s", wf_tier_name(tier));
    return status;
}

/* ---- Finding a device ---- */

/* A device that has been looked up, and may yet be opened. */
typedef struct candidate {
    const wf_driver *driver;
    cu_device handle;
    int shares_managed_memory;
    wf_device_info properties;
} candidate;

/* Starts the driver. On success there is at least one GPU. */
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
    if (result) return wf_driver_failure(found->driver, found->properties.id, result, "finding it");
    return describe_gpu(found->driver, found->handle, &found->properties);
}

static wf_status find_gpu(int ordinal, candidate *found) {
    *found = (candidate){.properties = {.size = sizeof found->properties, .kind = WF_DEVICE_CUDA}};
    int count = 0;
    wf_status status = count_gpus(&found->driver, &count);
    if (status) {
        snprintf(found->properties.id, sizeof found->properties.id, "cuda");
        snprintf(found->properties.name, sizeof found->properties.name, "NVIDIA GPU");
        return status;
    }
    snprintf(found->properties.id, sizeof found->properties.id, "cuda:%d", ordinal);
    if (ordinal >= count)
        return wf_fail(WF_ERROR_UNAVAILABLE, "cuda:%d: no such GPU; the last one is cuda:%d",
                       ordinal, count - 1);
    return examine(ordinal, found);
}

static wf_status find_emulator(int ordinal, candidate *found) {
    *found =
        (candidate){.properties = {.size = sizeof found->properties, .kind = WF_DEVICE_EMULATOR}};
    snprintf(found->properties.id, sizeof found->properties.id, "%s", emulator_ids[ordinal]);
    if (!wf_built_in_emulator)
        return wf_fail(WF_ERROR_UNAVAILABLE,
                       "%s: warpfold was built without the emulator; rebuild it with "
                       "-DWARPFOLD_EMULATOR=ON",
                       found->properties.id);
    found->driver = wf_built_in_emulator->driver;
    cu_result result = found->driver->init(0);
    if (result)
        return wf_driver_failure(found->driver, found->properties.id, result,
                                 "starting the driver");
    return examine(ordinal, found);
}

static wf_status find(int32_t kind, int ordinal, candidate *found) {
    if (kind == WF_DEVICE_CUDA) return find_gpu(ordinal, found);
    if (kind == WF_DEVICE_EMULATOR) return find_emulator(ordinal, found);
    *found = (candidate){0};
    return describe_cpu(&found->properties);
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
        device->properties = found.properties;
        atomic_store(&device->open, true);
    }
    wf_runtime_unlock();
    return WF_OK;
}

wf_status wf_device_at(int32_t kind, int ordinal, wf_device **device) {
    int slot = kind == WF_DEVICE_EMULATOR ? FIRST_EMULATOR_SLOT + ordinal : CPU_SLOT;
    if (kind == WF_DEVICE_CUDA) {
        if (wf_cuda_fork_state() == WF_FORKED_AFTER_CUDA) return wf_cuda_fork_failure("cuda");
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
    return wf_fail(WF_ERROR_ARGUMENT, "unknown device \"%s\": use cpu, cuda%s", id,
                   wf_built_in_emulator ? ", cuda:N, emu, emu:t4 or emu:h100" : " or cuda:N");
}

/* ---- Describing ---- */

static wf_status check_info(const wf_device_info *info) {
    return wf_check_sized(info, WF_END_OF(wf_device_info, max_grid), "wf_device_info");
}

/* Copies the latest failure's message into `problem`, less the id that it starts with. */
static void note_problem(wf_device_info *properties) {
    const char *message = wf_last_error();
    size_t length = strlen(properties->id);
    if (strncmp(message, properties->id, length) == 0 && strncmp(message + length, ": ", 2) == 0)
        message += length + 2;
    snprintf(properties->problem, sizeof properties->problem, "%s", message);
}

/* With no GPU there is still one entry, to say why. */
static uint32_t count_gpu_entries(void) {
    const wf_driver *driver = NULL;
    int count = 0;
    return count_gpus(&driver, &count) ? 1 : (uint32_t)count;
}

/* The list has the CPU, the GPUs, and then the small emulated GPU if the build has it. */
static uint32_t count_entries(uint32_t gpus) {
    return 1 + gpus + (wf_built_in_emulator != NULL);
}

uint32_t wf_device_count(void) {
    return count_entries(count_gpu_entries());
}

wf_status wf_device_describe(uint32_t index, wf_device_info *info) {
    wf_status status = check_info(info);
    if (status) return status;
    uint32_t gpus = index ? count_gpu_entries() : 0;
    if (index >= count_entries(gpus))
        return wf_fail(WF_ERROR_ARGUMENT, "%s: the index is %u, but the list has %u devices",
                       __func__, index, count_entries(gpus));
    candidate found;
    if (index == 0)
        status = find(WF_DEVICE_CPU, 0, &found);
    else if (index <= gpus)
        status = find(WF_DEVICE_CUDA, (int)index - 1, &found);
    else
        status = find(WF_DEVICE_EMULATOR, WF_EMU_SMALL, &found);
    if (status) note_problem(&found.properties);
    wf_write_sized(info, &found.properties, sizeof found.properties);
    return WF_OK;
}

wf_status wf_device_get_info(const wf_device *device, wf_device_info *info) {
    if (!device) return wf_fail(WF_ERROR_ARGUMENT, "%s: device is NULL", __func__);
    wf_status status = check_info(info);
    if (status) return status;
    /* The CPU's threads follow the affinity mask, and a fork makes a GPU unusable. */
    wf_device_info properties = device->properties;
    if (device->driver ? wf_device_check(device, __func__) : describe_cpu(&properties))
        note_problem(&properties);
    wf_write_sized(info, &properties, sizeof properties);
    return WF_OK;
}
