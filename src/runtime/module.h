/* Modules and kernels from the inside. They are in lists that only grow, at the head and under the
 * runtime's lock, so that finding one takes no lock. */
#ifndef WF_RUNTIME_MODULE_H
#define WF_RUNTIME_MODULE_H

#include "runtime/device.h"
#include "runtime/jit/jit.h"

struct wf_kernel {
    wf_kernel *next;
    wf_device *device;
    cu_function *function;
    uint32_t max_threads;
    uint32_t max_shared_bytes; /* dynamic */
    char name[];
};

struct wf_module {
    wf_device *device;
    cu_module *handle;
    _Atomic(wf_kernel *) kernels;
    wf_code code; /* if it was compiled at run time */
    char *name;   /* likewise */

    /* One that the device keeps is known by its image, or by its source and headers. */
    wf_module *next;
    const wf_image *image;
    char *source;
    const wf_file *headers;
};

/* From what module_load takes, and from source. Both set *made even on failure, for the caller to
 * destroy. */
wf_status wf_module_load(wf_device *device, const void *image, const char *name, wf_module **made);
wf_status wf_module_build(wf_device *device, const wf_request *request, wf_module **made);

/* The driver's name for something that the source calls `name`. */
wf_status wf_module_symbol(const wf_module *module, wf_symbol_kind kind, const char *name,
                           const char **symbol);

#endif
