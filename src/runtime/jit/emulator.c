/* A module for the emulator: the source, between the prelude and a table of what it defines. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "emulator/calls.h"
#include "runtime/jit/host.h"
#include "runtime/jit/jit.h"
#include "runtime/jit/survey.h"
#include "runtime/jit/translate.h"

/* The qualifiers stay in the preprocessed text, for the survey to find. */
static const char preamble[] = "#include \"emulator/device/entry.h\"\n"
                               "#include \"emulator/device/prelude.h\"\n"
                               "#undef __global__\n"
                               "#undef __device__\n"
                               "#undef __constant__\n";

/* The trailer begins the list of kernels, with the instances, whose names may use the source's
 * macros. The survey's rows follow. Each list has a last row that isn't counted. */
static const char table_start[] = "static constexpr wf_emu_kernel wf_emu_kernels[] = {\n";
static const char table_rest[] =
    "\n#include \"emulator/device/rows.h\"\n"
    "%s{}};\n"
    "static const wf_emu_variable wf_emu_variables[] = {\n%s{}};\n"
    "static const wf_emu_module wf_emu_table = [] {\n"
    "    wf_emu_module table = wf_emu_module_of(wf_emu_kernels);\n"
    "    table.kernel_count--;\n"
    "    table.variable_count = sizeof wf_emu_variables / sizeof *wf_emu_variables - 1;\n"
    "    table.variables = wf_emu_variables;\n"
    "    return table;\n"
    "}();\n"
    "extern \"C\" __attribute__((visibility(\"default\"))) const void *const wf_emu_image =\n"
    "    &wf_emu_table;\n";

static wf_status rewrite(wf_buffer *text, const wf_host_unit *unit) {
    (void)unit;
    char *translated = NULL;
    size_t size = 0;
    wf_survey survey = {0};
    wf_status status =
        wf_translate(WF_TRANSLATE_KERNELS, text->bytes, text->size, &translated, &size);
    wf_buffer_free(text);
    if (!status) status = wf_survey_source(translated, size, text, &survey);
    wf_buffer_print(text, table_rest, wf_buffer_text(&survey.kernels),
                    wf_buffer_text(&survey.variables));
    wf_buffer_free(&survey.kernels);
    wf_buffer_free(&survey.variables);
    free(translated);
    return status;
}

static void add_instances(wf_buffer *trailer, const char *const *instances) {
    wf_buffer_print(trailer, "%s", table_start);
    for (; instances && *instances; instances++) {
        wf_buffer_print(trailer, "WF_EMU_NAMED_KERNEL(");
        wf_source_quote(trailer, *instances);
        wf_buffer_print(trailer, ", (%s)),\n", *instances);
    }
}

static bool asks_to_debug(const char *const *options) {
    for (; options && *options; options++)
        if (strcmp(*options, "-G") == 0 || strcmp(*options, "--device-debug") == 0) return true;
    return false;
}

static wf_status build(const wf_request *request, wf_buffer *object) {
    /* -z defs: a function that is only declared is an error now, as it is for a GPU. */
    const char *const flags[] = {"-fno-exceptions",
                                 "-fno-rtti",
                                 "-fno-threadsafe-statics",
                                 "-Wl,-z,defs",
                                 asks_to_debug(request->options.nvrtc_options) ? "-O0" : NULL,
                                 NULL};
    static const wf_file toolkit[] = {WF_TOOLKIT_HEADERS, {0}};
    wf_buffer before = {0}, after = {0}, headers = {0};
    wf_buffer_print(&before, "%s", preamble);
    wf_source_define(&before, request->options.defines);
    wf_buffer_print(&before, "#ifdef NDEBUG\n#include <assert.h>\n#endif\n");
    add_instances(&after, request->options.instances);
    wf_headers_add(&headers, toolkit);
    wf_headers_add(&headers, request->headers);
    wf_buffer_add(&headers, &(wf_file){0}, sizeof(wf_file));
    const wf_host_unit unit = {.name = request->options.name,
                               .source = request->source,
                               .preamble = before.bytes,
                               .trailer = after.bytes,
                               .headers = (const wf_file *)headers.bytes,
                               .include_folders = request->options.include_folders,
                               .flags = flags,
                               .rewrite = rewrite,
                               .check = request->options.flags & WF_COMPILE_CHECK};
    before.failed |= after.failed || headers.failed;
    wf_status status = wf_buffer_status(&before);
    if (!status) status = wf_host_build(&unit, object);
    wf_buffer_free(&before);
    wf_buffer_free(&after);
    wf_buffer_free(&headers);
    return status;
}

/* Overloads share a name, and each needs a symbol of its own to be seen as one. An instance that
 * names a plain kernel is no overload. */
static void list_kernels(const wf_emu_module *table, wf_buffer *symbols) {
    for (uint32_t i = 0; i < table->kernel_count; i++) {
        const wf_emu_kernel *kernel = &table->kernels[i], *first = table->kernels;
        while (strcmp(first->name, kernel->name) != 0) first++;
        wf_symbols_add(symbols, WF_SYMBOL_KERNEL, kernel->name,
                       first->run_thread == kernel->run_thread ? kernel->name : "");
    }
}

wf_status wf_compile_for_emulator(const wf_request *request, wf_code *code) {
    wf_status status = build(request, &code->bytes);
    if (!status) status = wf_host_load(&code->bytes, &code->library);
    if (status) return status;
    const wf_emu_module *const *image = dlsym(code->library, "wf_emu_image");
    if (!image) return wf_fail(WF_ERROR_SYSTEM, "loading compiled code failed: %s", dlerror());
    const wf_emu_module *table = code->image = *image;
    /* With several kernels, there is no telling whose shared memory it is. */
    if (table->kernel_count == 1 && table->static_shared() > WF_EMU_DEFAULT_SHARED)
        return wf_fail(WF_ERROR_COMPILE,
                       "%s: %s uses too much shared data: %zu bytes, and the limit is %d; use "
                       "extern __shared__ for more",
                       request->options.name, table->kernels->name, table->static_shared(),
                       WF_EMU_DEFAULT_SHARED);
    list_kernels(table, &code->symbols);
    for (uint32_t i = 0; i < table->variable_count; i++)
        wf_symbols_add(&code->symbols, WF_SYMBOL_VARIABLE, table->variables[i].name,
                       table->variables[i].name);
    return wf_buffer_status(&code->symbols);
}
