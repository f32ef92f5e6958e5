/* What a compiled source defines, by name: the driver's symbols, and the module's variables. */
#include <inttypes.h>
#include <string.h>

#include "core/status.h"
#include "runtime/module.h"

static const char *next_text(const char *text) {
    return text + strlen(text) + 1;
}

static wf_status refuse_name(const wf_module *module, wf_symbol_kind kind, const char *name) {
    wf_buffer others = {0};
    for (const char *row = wf_buffer_text(&module->code.symbols); *row;
         row = next_text(next_text(row)))
        if (*row == (char)kind) wf_buffer_print(&others, "%s%s", others.size ? ", " : "", row + 1);
    const bool is_kernel = kind == WF_SYMBOL_KERNEL;
    wf_set_message("%s has no %s named %s; it has %s%s", module->name,
                   is_kernel ? "kernel" : "__device__ or __constant__ variable", name,
                   others.size ? others.bytes : "none",
                   is_kernel && strchr(name, '<')
                       ? " (a template's instance must be in wf_compile_options.instances)"
                       : "");
    wf_buffer_free(&others);
    return WF_ERROR_ARGUMENT;
}

wf_status wf_module_symbol(const wf_module *module, wf_symbol_kind kind, const char *name,
                           const char **symbol) {
    const char *found = NULL;
    for (const char *row = wf_buffer_text(&module->code.symbols); *row;
         row = next_text(next_text(row))) {
        if (*row != (char)kind || strcmp(row + 1, name) != 0) continue;
        if (found && strcmp(found, next_text(row)) != 0)
            return wf_fail(WF_ERROR_ARGUMENT,
                           "%s has several overloads of %s: give each a name of its own",
                           module->name, name);
        found = next_text(row);
    }
    if (!found) return refuse_name(module, kind, name);
    *symbol = found;
    return WF_OK;
}

wf_status wf_module_variable(wf_module *module, const char *name, void **address, uint64_t *bytes) {
    if (!module || !name)
        return wf_fail(WF_ERROR_ARGUMENT, "finding a variable: %s is NULL",
                       module ? "name" : "module");
    const char *symbol = NULL;
    wf_scope scope;
    wf_status status = wf_module_symbol(module, WF_SYMBOL_VARIABLE, name, &symbol);
    if (!status) status = wf_scope_enter(&scope, module->device, __func__);
    if (status) return status;
    cu_pointer start = 0;
    size_t size = 0;
    const cu_result result = scope.driver->module_variable(&start, &size, module->handle, symbol);
    wf_scope_leave(&scope);
    if (result) return wf_device_status(module->device, result, "finding the variable %s", name);
    if (address) *address = (void *)(uintptr_t)start;
    if (bytes) *bytes = size;
    return WF_OK;
}

static wf_status find_part(wf_module *module, const char *name, uint64_t offset, uint64_t bytes,
                           char **part) {
    void *start = NULL;
    uint64_t size = 0;
    const wf_status status = wf_module_variable(module, name, &start, &size);
    if (status) return status;
    if (offset > size || bytes > size - offset)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "%" PRIu64 " bytes at offset %" PRIu64
                       " don't fit in %s, which has %" PRIu64,
                       bytes, offset, name, size);
    *part = (char *)start + offset;
    return WF_OK;
}

wf_status wf_module_read(wf_module *module, const char *name, uint64_t offset, void *to,
                         uint64_t bytes, wf_stream *stream) {
    char *part = NULL;
    const wf_status status = find_part(module, name, offset, bytes, &part);
    return status ? status : wf_copy(module->device, WF_FROM_DEVICE, to, part, bytes, stream);
}

wf_status wf_module_write(wf_module *module, const char *name, uint64_t offset, const void *from,
                          uint64_t bytes, wf_stream *stream) {
    char *part = NULL;
    const wf_status status = find_part(module, name, offset, bytes, &part);
    return status ? status : wf_copy(module->device, WF_TO_DEVICE, part, from, bytes, stream);
}
