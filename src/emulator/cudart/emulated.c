/* On the emulator, a program is a shared object that runs in this process. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/status.h"
#include "emulator/cudart/program.h"
#include "emulator/cudart/state.h"
#include "emulator/cudart/unsupported.h"
#include "runtime/jit/host.h"
#include "runtime/jit/translate.h"

extern const wf_file wf_files_cudart[];

enum { MAX_HEADERS = 128 };

/* The toolkit's headers whose contents every program has from the start. */
static const char *const supported_headers[] = {"builtin_types.h",     "cuda.h",
                                                "cuda_profiler_api.h", "cuda_runtime.h",
                                                "cuda_runtime_api.h",  "device_atomic_functions.h",
                                                "device_functions.h",  "device_launch_parameters.h",
                                                "device_types.h",      "driver_functions.h",
                                                "driver_types.h",      "host_defines.h",
                                                "math_functions.h",    "vector_functions.h",
                                                "vector_types.h",      NULL};

static const wf_file math_constants = {"math_constants.h",
                                       "#include \"emulator/cudart/include/constants.h\"\n"};

/* They come before the system's, so a real toolkit's are never read. */
static void list_headers(wf_file headers[MAX_HEADERS]) {
    size_t count = 0;
    for (const wf_file *file = wf_files_cudart; file->name; file++) headers[count++] = *file;
    for (const wf_file *file = wf_unsupported_headers; file->name; file++) headers[count++] = *file;
    for (const char *const *name = supported_headers; *name; name++)
        headers[count++] = (wf_file){*name, ""};
    headers[count++] = math_constants;
    headers[count] = (wf_file){0};
}

static wf_status translate(wf_buffer *text, const wf_host_unit *unit) {
    (void)unit;
    char *translated;
    size_t bytes;
    const wf_status status =
        wf_translate(WF_TRANSLATE_PROGRAM, text->bytes, text->size, &translated, &bytes);
    if (status) return status;
    wf_buffer_cut(text, 0);
    wf_buffer_add(text, translated, bytes);
    free(translated);
    return wf_buffer_status(text);
}

wf_status wf_build_for_emulator(const wf_whole_program *program, wf_buffer *object) {
    wf_file headers[MAX_HEADERS];
    list_headers(headers);
    char architecture[40];
    snprintf(architecture, sizeof architecture, "-D__CUDA_ARCH__=%u%u0",
             program->device->compute_major, program->device->compute_minor);
    /* Visible, so that main can be found. nvcc is as lenient about narrowing. */
    const char *flags[] = {
        architecture,     "-fvisibility=default",        "-fno-semantic-interposition",
        "-Wno-narrowing", program->debug ? "-O0" : NULL, NULL};
    const wf_host_unit unit = {.name = program->name,
                               .source = program->source,
                               .preamble = "#include \"emulator/cudart/include/runtime.h\"",
                               .headers = headers,
                               .include_folders = (const char *[]){program->folder, NULL},
                               .only_quoted = true,
                               .flags = flags,
                               .rewrite = translate,
                               .check = program->check};
    const wf_status status = wf_host_build(&unit, object);
    if (status == WF_ERROR_COMPILE) wf_explain_unsupported();
    return status;
}

wf_status wf_become_emulated(const wf_whole_program *program, const wf_buffer *object,
                             char **arguments) {
    /* Before loading, since a global's constructor may launch a kernel. */
    for (cu_device device = 0; device < WF_EMU_DEVICES; device++)
        if (strcmp(wf_emu_models[device].name, program->device->name) == 0)
            wf_cudart_device = device;
    wf_cudart_checking = program->check;
    wf_cudart_catch_signals();
    wf_library *handle;
    const wf_status status = wf_host_load(object, &handle);
    if (status) return status;
    int (*start)(int, char **, char **) = (int (*)(int, char **, char **))dlsym(handle, "main");
    if (!start) return wf_fail(WF_ERROR_COMPILE, "%s has no main function", program->name);
    int count = 0;
    while (arguments[count]) count++;
    exit(start(count, arguments, environ));
}
