/* Making modules, from an embedded image or from source. */
#include "runtime/module.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "runtime/cuda/nvrtc.h"

void wf_module_destroy(wf_module *module) {
    if (!module) return;
    wf_scope scope;
    wf_hold_message();
    if (module->handle && !wf_scope_enter(&scope, module->device, __func__)) {
        if (!scope.driver->module_unload(module->handle)) module->handle = NULL;
        wf_scope_leave(&scope);
    }
    wf_release_message();
    /* An emulator that refused to unload it still points into the library. */
    if (module->code.library && !module->handle) dlclose(module->code.library);
    for (wf_kernel *kernel = atomic_load(&module->kernels), *next; kernel; kernel = next) {
        next = kernel->next;
        free(kernel);
    }
    wf_buffer_free(&module->code.bytes);
    wf_buffer_free(&module->code.symbols);
    free(module->name);
    free(module->source);
    free(module);
}

static wf_status load(wf_module *module, const void *image) {
    wf_scope scope;
    const wf_status status = wf_scope_enter(&scope, module->device, "loading a module");
    if (status) return status;
    cu_module *handle = NULL;
    const cu_result result = scope.driver->module_load(&handle, image);
    wf_scope_leave(&scope);
    if (!result) module->handle = handle;
    return wf_device_status(module->device, result, "loading %s", module->name);
}

static wf_status make(wf_device *device, const char *name, wf_module **made) {
    wf_module *module = *made = calloc(1, sizeof *module);
    if (module) module->device = device;
    if (module && (module->name = strdup(name))) return WF_OK;
    return wf_fail(WF_ERROR_MEMORY, "out of host memory loading %s", name);
}

wf_status wf_module_load(wf_device *device, const void *image, const char *name, wf_module **made) {
    const wf_status status = make(device, name, made);
    return status ? status : load(*made, image);
}

static wf_status compile_for_gpu(wf_device *device, const wf_request *request, wf_code *code) {
    int version = 0;
    const cu_result result = device->driver->version(&version);
    if (result) return wf_device_status(device, result, "reading the driver's version");
    const wf_gpu_target target = {
        (int)(device->facts.compute_major * 10 + device->facts.compute_minor), version / 1000};
    return wf_compile_for_gpu(request, target, code);
}

wf_status wf_module_build(wf_device *device, const wf_request *request, wf_module **made) {
    wf_status status = make(device, request->options.name, made);
    if (status) return status;
    wf_code *code = &(*made)->code;
    const wf_float_mode mode = wf_float_mode_enter_default(); /* NVRTC folds constants in-process */
    status = device->facts.kind == WF_DEVICE_CUDA ? compile_for_gpu(device, request, code)
                                                  : wf_compile_for_emulator(request, code);
    wf_float_mode_restore(mode);
    if (!status) status = load(*made, code->image);
    wf_buffer_free(&code->bytes);
    return status;
}

/* ---- The caller's modules ---- */

/* Each item becomes part of one line of source, or an option. */
static wf_status check_list(const char *const *items, const char *field, bool are_names) {
    for (size_t i = 0; items && items[i]; i++) {
        const char *item = items[i], *problem = *item ? NULL : "is empty";
        if (*item && are_names && (strpbrk(item, "\r\n") || item[strlen(item) - 1] == '\\'))
            problem = "must be one line";
        if (problem)
            return wf_fail(WF_ERROR_ARGUMENT, "wf_compile_options.%s[%zu] %s", field, i, problem);
    }
    return WF_OK;
}

static wf_status read_options(const wf_compile_options *theirs, wf_compile_options *ours) {
    wf_status status =
        wf_read_sized(ours, sizeof *ours, theirs, WF_END_OF(wf_compile_options, nvrtc_options),
                      "wf_compile_options");
    if (status) return status;
    if (ours->flags & ~WF_COMPILE_CHECK)
        return wf_fail(WF_ERROR_ARGUMENT, "wf_compile_options.flags has an unknown bit set: %#x",
                       ours->flags);
    if (!ours->name || !*ours->name) ours->name = "kernel.cu";
    status = check_list(ours->defines, "defines", true);
    if (!status) status = check_list(ours->instances, "instances", true);
    if (!status) status = check_list(ours->include_folders, "include_folders", false);
    return status ? status : check_list(ours->nvrtc_options, "nvrtc_options", false);
}

wf_status wf_module_compile(wf_device *device, const char *source,
                            const wf_compile_options *options, wf_module **module) {
    if (!source || !module)
        return wf_fail(WF_ERROR_ARGUMENT, "%s: %s is NULL", __func__,
                       source ? "the place for the module" : "source");
    wf_request request = {.source = source};
    wf_module *made = NULL;
    wf_status status = wf_device_check(device, __func__);
    if (!status) status = read_options(options, &request.options);
    if (!status && request.options.flags & WF_COMPILE_CHECK && device->facts.kind == WF_DEVICE_CUDA)
        status = wf_fail(WF_ERROR_ARGUMENT, "WF_COMPILE_CHECK is for the emulator, not for %s",
                         device->facts.id);
    if (!status) status = wf_module_build(device, &request, &made);
    if (status)
        wf_module_destroy(made);
    else
        *module = made;
    return status;
}
