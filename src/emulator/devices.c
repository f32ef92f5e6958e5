/* The emulated GPUs and their limits. */
#include <limits.h>
#include <stdio.h>

#include "emulator/calls.h"

/* The limits of compute capabilities 7.5 and 9.0, as in the toolkit's cuda_occupancy.h. */
const wf_emu_model wf_emu_models[WF_EMU_DEVICES] = {
    [WF_EMU_SMALL] = {"Emulated GPU", (size_t)8 << 30, 7, 5, 4, 1 << 20, 1024, 16, 64 << 10, 0,
                      256},
    [WF_EMU_T4] = {"Emulated T4", (size_t)15 << 30, 7, 5, 40, 4 << 20, 1024, 16, 64 << 10, 0, 256},
    [WF_EMU_H100] = {"Emulated H100", (size_t)80 << 30, 9, 0, 132, 50 << 20, 2048, 32,
                     WF_EMU_MAX_SHARED + 1024, 1024, 128},
};

/* -1 for an unknown one. */
static int attribute_of(const wf_emu_model *model, int attribute) {
    switch (attribute) {
    case CU_DEVICE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_MAX_BLOCK_X:
    case CU_DEVICE_MAX_BLOCK_X + 1: return WF_EMU_MAX_THREADS;
    case CU_DEVICE_MAX_BLOCK_X + 2: return WF_EMU_MAX_BLOCK_Z;
    case CU_DEVICE_MAX_GRID_X: return INT_MAX;
    case CU_DEVICE_MAX_GRID_X + 1:
    case CU_DEVICE_MAX_GRID_X + 2: return WF_EMU_MAX_GRID_YZ;
    case CU_DEVICE_SHARED_PER_BLOCK: return WF_EMU_DEFAULT_SHARED;
    case CU_DEVICE_CONSTANT_MEMORY: return 64 << 10;
    case CU_DEVICE_WARP_SIZE: return WF_EMU_WARP_SIZE;
    case CU_DEVICE_MULTIPROCESSORS: return model->multiprocessors;
    case CU_DEVICE_COMPUTE_MODE: return 0;
    case CU_DEVICE_CONCURRENT_MANAGED_ACCESS: return 1;
    case CU_DEVICE_L2_CACHE: return model->l2_cache;
    case CU_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR: return model->resident_threads;
    case CU_DEVICE_COMPUTE_MAJOR: return model->major;
    case CU_DEVICE_COMPUTE_MINOR: return model->minor;
    case CU_DEVICE_SHARED_PER_MULTIPROCESSOR: return model->shared;
    case CU_DEVICE_MAX_SHARED_PER_BLOCK: return wf_emu_block_shared_limit(model);
    default: return -1;
    }
}

static cu_result enter_query(wf_emu_call call, const void *answer, cu_device device) {
    cu_result error = wf_emu_enter(call);
    if (error) return error;
    if (!answer) return CU_INVALID_VALUE;
    return wf_emu_is_device(device) ? CU_OK : CU_INVALID_DEVICE;
}

cu_result wf_emu_device_count(int *count) {
    cu_result error = enter_query(WF_CALL_device_count, count, 0);
    if (!error) *count = WF_EMU_DEVICES;
    return error;
}

cu_result wf_emu_device_get(cu_device *device, int ordinal) {
    cu_result error = enter_query(WF_CALL_device_get, device, ordinal);
    if (!error) *device = ordinal;
    return error;
}

cu_result wf_emu_device_name(char *name, int length, cu_device device) {
    cu_result error = enter_query(WF_CALL_device_name, name, device);
    if (error) return error;
    if (length <= 0) return CU_INVALID_VALUE;
    (void)snprintf(name, (size_t)length, "%s", wf_emu_models[device].name);
    return CU_OK;
}

cu_result wf_emu_device_memory(size_t *bytes, cu_device device) {
    cu_result error = enter_query(WF_CALL_device_memory, bytes, device);
    if (!error) *bytes = wf_emu_models[device].memory;
    return error;
}

cu_result wf_emu_device_attribute(int *value, int attribute, cu_device device) {
    cu_result error = enter_query(WF_CALL_device_attribute, value, device);
    if (error) return error;
    int answer = attribute_of(&wf_emu_models[device], attribute);
    if (answer < 0) return CU_INVALID_VALUE;
    *value = answer;
    return CU_OK;
}
