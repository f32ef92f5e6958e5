/* The modules of warpfold's own kernels, which a device keeps for the life of the process. */
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "runtime/module.h"

typedef struct identity {
    const wf_image *image;
    const char *source;
    const wf_file *headers;
} identity;

static _Atomic(wf_module *) *bucket(wf_device *device, identity wanted) {
    uintptr_t hash = (uintptr_t)wanted.image / sizeof *wanted.image;
    for (const char *text = wanted.source; text && *text; text++)
        hash = hash * 31 + (unsigned char)*text;
    return &device->modules[hash % WF_MODULE_BUCKETS];
}

static wf_module *find_kept(wf_device *device, identity wanted) {
    for (wf_module *module = atomic_load(bucket(device, wanted)); module; module = module->next)
        if (module->image == wanted.image && module->headers == wanted.headers &&
            (!wanted.source || strcmp(module->source, wanted.source) == 0))
            return module;
    return NULL;
}

/* Call it under the runtime's lock. */
static void keep(wf_module *module, identity known) {
    module->image = known.image;
    module->headers = known.headers;
    module->next = atomic_load(bucket(module->device, known));
    atomic_store(bucket(module->device, known), module);
}

/* The context must be current, since starting it takes the lock. */
static wf_status add_image(wf_device *device, const wf_image *image, const char *name,
                           wf_module **kept) {
    const void *code = device->facts.kind == WF_DEVICE_CUDA ? image->cuda : image->emulator;
    if (!code)
        return wf_fail(WF_ERROR_UNAVAILABLE, "%s: the kernel %s was not built for this device",
                       device->facts.id, name);
    const identity wanted = {.image = image};
    wf_status status = WF_OK;
    wf_runtime_lock();
    *kept = find_kept(device, wanted); /* another thread may have been first */
    if (!*kept) {
        status = wf_module_load(device, code, name, kept);
        if (status)
            wf_module_destroy(*kept);
        else
            keep(*kept, wanted);
    }
    wf_runtime_unlock();
    return status;
}

wf_status wf_image_kernel(wf_device *device, const wf_image *image, const char *name,
                          wf_kernel **kernel) {
    wf_status status = wf_device_check(device, __func__);
    if (status) return status;
    wf_module *module = find_kept(device, (identity){.image = image});
    if (!module) {
        wf_scope scope;
        status = wf_scope_enter(&scope, device, __func__);
        if (status) return status;
        status = add_image(device, image, name, &module);
        wf_scope_leave(&scope);
    }
    return status ? status : wf_module_kernel(module, name, kernel);
}

/* Compiling is too slow to do under the lock, so threads may race, and the first to finish wins. */
static wf_status add_source(wf_device *device, identity wanted, wf_module **kept) {
    const wf_request request = {wanted.source, {.name = "generated.cu"}, wanted.headers};
    wf_module *made = NULL;
    wf_status status = wf_module_build(device, &request, &made);
    if (!status && !(made->source = strdup(wanted.source)))
        status = wf_fail(WF_ERROR_MEMORY, "out of host memory keeping a compiled kernel");
    if (!status) {
        wf_runtime_lock();
        *kept = find_kept(device, wanted);
        if (!*kept) keep(*kept = made, wanted);
        wf_runtime_unlock();
    }
    if (*kept != made) wf_module_destroy(made);
    return status;
}

wf_status wf_source_kernel(wf_device *device, const char *source, const wf_file *headers,
                           const char *name, wf_kernel **kernel) {
    wf_status status = wf_device_check(device, __func__);
    if (status) return status;
    const identity wanted = {.source = source, .headers = headers};
    wf_module *module = find_kept(device, wanted);
    if (!module) status = add_source(device, wanted, &module);
    return status ? status : wf_module_kernel(module, name, kernel);
}
