#include "runtime/facts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "os/machine.h"
#include "os/pool.h"
#include "runtime/failure.h"
#include "runtime/runtime.h"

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

/* The f32 lanes of a multiprocessor, which the driver doesn't report. */
static const struct {
    uint32_t first, last, lanes;
} lanes_by_capability[] = {
    {30, 37, 192}, {50, 53, 128}, {60, 60, 64}, {61, 62, 128}, {70, 80, 64}, {86, 121, 128},
};

static uint32_t capability(const wf_device_info *facts) {
    return (10 * facts->compute_major) + facts->compute_minor;
}

static uint32_t count_cores(const wf_device_info *facts) {
    for (size_t i = 0; i < sizeof lanes_by_capability / sizeof *lanes_by_capability; i++)
        if (capability(facts) >= lanes_by_capability[i].first &&
            capability(facts) <= lanes_by_capability[i].last)
            return lanes_by_capability[i].lanes * facts->multiprocessors;
    return 0;
}

static cu_result read_facts(const wf_driver *driver, cu_device device, wf_device_info *facts) {
    size_t memory = 0;
    cu_result result = driver->device_name(facts->name, sizeof facts->name - 1, device);
    if (!result) result = driver->device_memory(&memory, device);
    facts->memory_bytes = memory;
    for (size_t i = 0; !result && i < sizeof attributes / sizeof *attributes; i++) {
        int value = 0;
        result = driver->device_attribute(&value, attributes[i].attribute, device);
        memcpy((char *)facts + attributes[i].offset, &value, sizeof value);
    }
    facts->cores = count_cores(facts);
    return result;
}

wf_status wf_gpu_facts(const wf_driver *driver, cu_device device, wf_device_info *facts) {
    int mode = 0;
    cu_result result = read_facts(driver, device, facts);
    if (!result) result = driver->device_attribute(&mode, CU_DEVICE_COMPUTE_MODE, device);
    if (result) return wf_driver_failure(driver, facts->id, result, "reading its properties");

    if (capability(facts) < OLDEST_CAPABILITY)
        return wf_fail(WF_ERROR_UNAVAILABLE,
                       "%s: its compute capability is %u.%u, and warpfold needs %d.%d or later",
                       facts->id, facts->compute_major, facts->compute_minor,
                       OLDEST_CAPABILITY / 10, OLDEST_CAPABILITY % 10);
    if (mode == CU_COMPUTE_PROHIBITED)
        return wf_fail(WF_ERROR_UNAVAILABLE,
                       "%s: its compute mode is prohibited; nvidia-smi -c DEFAULT allows its use",
                       facts->id);
    if (facts->kind == WF_DEVICE_CUDA && WF_CUDA_TOOLKIT_MAJOR == 0)
        return wf_fail(WF_ERROR_UNAVAILABLE,
                       "%s: warpfold was built without nvcc, so it has no GPU kernels; install the "
                       "CUDA toolkit and rebuild",
                       facts->id);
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

wf_status wf_cpu_facts(wf_device_info *facts) {
    *facts = (wf_device_info){.size = sizeof *facts,
                              .kind = WF_DEVICE_CPU,
                              .id = "cpu",
                              .memory_bytes = wf_machine_memory_bytes(),
                              .cores = wf_default_threads()};
    wf_machine_processor(facts->name, sizeof facts->name);
    wf_tier tier = WF_TIER_PORTABLE;
    wf_status status = wf_tier_current(&tier);
    if (!status) snprintf(facts->vectors, sizeof facts->vectors, "%s", wf_tier_name(tier));
    return status;
}
