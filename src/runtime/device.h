/* A device's insides, shared by the runtime's own files. */
#ifndef WF_RUNTIME_DEVICE_H
#define WF_RUNTIME_DEVICE_H

#include <stdatomic.h>

#include "os/machine.h"
#include "runtime/failure.h"
#include "runtime/runtime.h"

enum { WF_MAX_GPUS = 64, WF_MODULE_BUCKETS = 64 };

struct wf_device {
    atomic_bool open; /* once it is set, the fields that aren't atomic are constant */
    bool shares_managed_memory;
    cu_device handle;
    const wf_driver *driver;               /* NULL for the CPU */
    _Atomic(cu_context *) context;         /* NULL until first needed */
    _Atomic unsigned long long context_id; /* stored before `context`; a reset changes it */
    wf_device_info facts;
    _Atomic(wf_module *) modules[WF_MODULE_BUCKETS];
};

/* Opens a device of WF_DEVICE_CUDA or WF_DEVICE_EMULATOR by its driver's ordinal. */
wf_status wf_device_at(int32_t kind, int ordinal, wf_device **device);

/* The emulator's table once one of its devices is open, else NULL. */
const wf_driver *wf_emulator_in_use(void);

/* The lock of whatever is done once. A forked child finds it free, whoever held it, so each change
 * under it must become visible through one atomic store, made last. */
void wf_runtime_lock(void);
void wf_runtime_unlock(void);

/* Fails, naming `caller`, unless `device` is a GPU or an emulated one that this process can use. */
wf_status wf_device_check(const wf_device *device, const char *caller);

/* The span of some driver calls, during which a device's context is current. The thread's capture
 * mode is relaxed too: otherwise an allocation, a free or a wait would fail, and ruin any graph
 * that any thread of the process is capturing. */
typedef struct wf_scope {
    const wf_driver *driver;
    bool pushed, relaxed;
    int capture_mode;   /* the caller's */
    wf_float_mode mode; /* the caller's: the driver's own arithmetic would raise its flags */
} wf_scope;

/* Checks `device` too. Call wf_scope_leave only after a success. */
wf_status wf_scope_enter(wf_scope *scope, wf_device *device, const char *caller);
/* For calls that wait for `stream`, which they can't while it is being captured. */
wf_status wf_scope_enter_to_wait(wf_scope *scope, wf_device *device, wf_stream *stream,
                                 const char *caller);
void wf_scope_leave(const wf_scope *scope);

/* WF_OK for CU_OK; otherwise as wf_driver_failure. */
#define wf_device_status(device, result, ...)                                                      \
    ((result) ? wf_driver_failure((device)->driver, (device)->facts.id, result, __VA_ARGS__)       \
              : (wf_status)WF_OK)

#endif
