/* What goes into a run-time compiler, and what comes out. */
#ifndef WF_RUNTIME_JIT_CODE_H
#define WF_RUNTIME_JIT_CODE_H

#include "os/files.h"

typedef struct wf_request {
    const char *source;
    wf_compile_options options; /* checked, and with a name */
    const wf_file *headers;     /* or NULL */
} wf_request;

typedef enum wf_symbol_kind { WF_SYMBOL_KERNEL = 'k', WF_SYMBOL_VARIABLE = 'v' } wf_symbol_kind;

/* It starts as {0}, and whoever asked for it frees its parts, even after a failure. */
typedef struct wf_code {
    const void *image; /* what module_load takes */
    wf_buffer bytes;   /* may hold the image */
    void *library;     /* or this may: a handle for dlclose, or NULL */
    /* For each symbol, its kind as a byte, then its names in the source and in the image, each
     * ending in a zero. A zero ends the list. */
    wf_buffer symbols;
} wf_code;

static inline void wf_symbols_add(wf_buffer *symbols, wf_symbol_kind kind, const char *name,
                                  const char *symbol) {
    wf_buffer_print(symbols, "%c%s%c%s%c", kind, name, 0, symbol, 0);
}

/* The headers that CUDA sources include by habit, which are empty here. */
/* clang-format off */
#define WF_TOOLKIT_HEADERS \
    {"cuda.h", ""}, {"cuda_runtime.h", ""}, {"cuda_runtime_api.h", ""}, \
    {"device_functions.h", ""}, {"device_launch_parameters.h", ""}
/* clang-format on */

/* Adds the rows of a table, or NULL, to a buffer of wf_file. */
static inline void wf_headers_add(wf_buffer *rows, const wf_file *files) {
    for (; files && files->name; files++) wf_buffer_add(rows, files, sizeof *files);
}

wf_status wf_compile_for_emulator(const wf_request *request, wf_code *code);

#endif
