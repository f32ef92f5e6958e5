/* The emulator's driver functions, wf_emu_<field> for each field of wf_driver, and what they share.
 */
#ifndef WF_EMULATOR_CALLS_H
#define WF_EMULATOR_CALLS_H

#include "emulator/emu.h"
#include "emulator/grid.h"
#include "emulator/registry.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are a declarator's parts */
#define WF_EMU_DECLARE(field, symbol, parameters) cu_result wf_emu_##field parameters;
WF_DRIVER_FUNCTIONS(WF_EMU_DECLARE)

#define WF_EMU_NUMBER(field, symbol, parameters) WF_CALL_##field,
typedef enum wf_emu_call { WF_DRIVER_FUNCTIONS(WF_EMU_NUMBER) WF_EMU_CALLS } wf_emu_call;

/* A driver function starts with one of these, and returns any error that it gives. The first counts
 * the call and injects failures; the second also needs init to have been called; the third, a
 * current context in which no kernel has faulted. */
cu_result wf_emu_count(wf_emu_call call);
cu_result wf_emu_enter(wf_emu_call call);
cu_result wf_emu_enter_context(wf_emu_call call, cu_device *device);

/* As wf_emu_enter_context, for a call on a stream, which must be that context's. */
cu_result wf_emu_enter_stream(wf_emu_call call, const wf_stream *stream, cu_device *device);

/* The errors that a capture gives a call, and a call on a stream. */
cu_result wf_emu_check_capture(wf_emu_call call);
cu_result wf_emu_check_captured_stream(wf_emu_call call, const wf_stream *stream);

/* Makes every later call in the device's context fail. */
void wf_emu_set_fault(cu_device device, cu_result error, const char *message);

/* Undoes that, as resetting a device does. */
void wf_emu_clear_fault(cu_device device);

/* The message of the fault that gave this thread `error`, or NULL. */
const char *wf_emu_fault_message(cu_result error);

typedef struct wf_emu_model {
    const char *name;
    size_t memory;
    int major, minor, multiprocessors, l2_cache;
    int resident_threads, resident_blocks, shared; /* per multiprocessor */
    int reserved_shared, shared_step;              /* a block's overhead, and its unit */
} wf_emu_model;

extern const wf_emu_model wf_emu_models[WF_EMU_DEVICES];

/* Of a new allocation; the rest is zeros. Poisoning more would make a huge allocation real, when a
 * test may touch little of it. */
enum { WF_EMU_POISONED_BYTES = 4 << 20 };

/* Limits that all the models have. */
enum { WF_EMU_DEFAULT_SHARED = 48 << 10, WF_EMU_MAX_BLOCK_Z = 64, WF_EMU_MAX_GRID_YZ = 65535 };

static inline bool wf_emu_is_device(cu_device device) {
    return device >= 0 && device < WF_EMU_DEVICES;
}

static inline int wf_emu_block_shared_limit(const wf_emu_model *model) {
    return model->shared - model->reserved_shared;
}

#endif
