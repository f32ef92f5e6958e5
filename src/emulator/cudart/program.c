/* Builds a whole CUDA program for the emulator, and starts it: it is a shared object that runs in
 * this process. If it uses a part of CUDA that the emulator lacks, its compile error says so. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "emulator/cudart/cudart.h"
#include "emulator/jit/jit.h"
#include "os/application.h"

/* ---- What the emulator lacks ---- */

/* clang-format off */
#define REFUSED(name, what) {name, "#error \"" what " is not supported by the emulator\"\n"}

/* Headers that hold only an #error. The last rows are what the rest of a real toolkit's headers include. */
static const wf_file unsupported_headers[] = {
    REFUSED("cooperative_groups.h", "<cooperative_groups.h>"),
    REFUSED("cuda_fp16.h", "half precision"),
    REFUSED("cuda_bf16.h", "bfloat16"),
    REFUSED("mma.h", "<mma.h>"),
    REFUSED("cublas.h", "cuBLAS"),
    REFUSED("cublas_v2.h", "cuBLAS"),
    REFUSED("cufft.h", "cuFFT"),
    REFUSED("curand.h", "cuRAND"),
    REFUSED("curand_kernel.h", "cuRAND"),
    REFUSED("cusparse.h", "cuSPARSE"),
    REFUSED("cusolverDn.h", "cuSOLVER"),
    REFUSED("cudnn.h", "cuDNN"),
    REFUSED("cuComplex.h", "<cuComplex.h>"),
    REFUSED("nvrtc.h", "NVRTC"),
    REFUSED("nccl.h", "NCCL"),
    REFUSED("cuda_gl_interop.h", "OpenGL interoperation"),
    REFUSED("thrust/device_vector.h", "Thrust"),
    REFUSED("thrust/host_vector.h", "Thrust"),
    REFUSED("cub/cub.cuh", "CUB"),
    REFUSED("thrust/detail/config.h", "Thrust"),
    REFUSED("cub/config.cuh", "CUB"),
    REFUSED("cuda/std/detail/__config", "libcu++"),
    REFUSED("crt/host_defines.h", "this part of the CUDA toolkit"),
    {NULL, NULL}};

/* Patterns for the names of what is missing. The first that fits counts. */
static const struct { const char *pattern, *what; } lacking[] = {
    {"thrust*", "Thrust"}, {"cub", "CUB"}, {"cub/*", "CUB"}, {"cuda/*", "libcu++"},
    {"cooperative_groups*", "cooperative groups"}, {"cudaLaunchCooperative*", "cooperative groups"},
    {"cublas*", "cuBLAS"}, {"cufft*", "cuFFT"}, {"curand*", "cuRAND"}, {"cusparse*", "cuSPARSE"},
    {"cusolver*", "cuSOLVER"}, {"cudnn*", "cuDNN"}, {"npp*.h", "NPP"}, {"nvtx*", "NVTX"},
    {"nvToolsExt*", "NVTX"},
    {"texture", "textures"}, {"tex[123]D*", "textures"}, {"surf[123]D*", "surfaces"},
    {"cuda*Texture*", "textures"}, {"cuda*Surface*", "surfaces"}, {"cuda*Array*", "textures"},
    {"cuda*Channel*", "textures"}, {"cudaResource*", "textures"},
    {"cudaGraphics*", "graphics interoperation"}, {"cudaGraph*", "graphs"},
    {"cudaStream*Capture*", "graphs"},
    {"half", "half precision"}, {"half2", "half precision"}, {"__*half*", "half precision"},
    {"__nv_*", "narrow floating types"},
    {"__shfl", "use __shfl_sync"}, {"__shfl_down", "use __shfl_down_sync"},
    {"__shfl_up", "use __shfl_up_sync"}, {"__shfl_xor", "use __shfl_xor_sync"},
    {"__ballot", "use __ballot_sync"}, {"__any", "use __any_sync"}, {"__all", "use __all_sync"},
    {"cu[A-Z]*", "the driver API"}, {"CU[a-z]*", "the driver API"},
    {"cuda[A-Z_]*", "unless it is misspelt"}, {"__[a-z]*", "unless it is misspelt"}};

/* What GCC and Clang say of something that they can't find. */
static const char *const complaints[] = {
    "not declared", "not been declared", "does not name a type", "is not a namespace-name",
    "there are no arguments to", "undeclared identifier", "unknown type name", "no template named",
    "No such file", "file not found", NULL};
/* clang-format on */

static bool is_about_absence(const char *message) {
    for (const char *const *complaint = complaints; *complaint; complaint++)
        if (strstr(message, *complaint)) return true;
    return false;
}

/* The first thing in quotes, which depend on the locale; or else the message's first word. */
static const char *subject_of(const char *message) {
    static const char curly[] = "\xe2\x80\x98";
    const char *quote = strstr(message, curly);
    if (quote) return quote + strlen(curly);
    quote = strchr(message, '\'');
    return quote ? quote + 1 : message;
}

static bool explain_line(const char *line) {
    static const char label[] = "error: ";
    const char *error = strstr(line, label);
    char name[128];
    if (!error || !is_about_absence(error)) return false;
    if (sscanf(subject_of(error + strlen(label)), "%127[A-Za-z0-9_./]", name) != 1) return false;
    for (size_t i = 0; i < sizeof lacking / sizeof *lacking; i++) {
        if (!wf_name_matches(lacking[i].pattern, name)) continue;
        wf_set_message("%s\n%.*s%s%s is not supported by the emulator (%s)", wf_last_error(),
                       (int)(error - line), line, label, name, lacking[i].what);
        return true;
    }
    return false;
}

/* If the compiler's log in wf_last_error() misses a name or a header of CUDA's, adds a line that
 * says so. */
static void explain_unsupported(void) {
    for (const char *next = wf_last_error(); *next; next += *next == '\n') {
        char line[2 * WF_PATH_BYTES];
        const size_t length = strcspn(next, "\n");
        snprintf(line, sizeof line, "%.*s", (int)length, next);
        if (explain_line(line)) return;
        next += length;
    }
}

/* ---- Building and starting ---- */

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

/* The usual part of this header. */
static const wf_file math_constants = {"math_constants.h",
                                       "#include <float.h>\n"
                                       "#include <math.h>\n"
                                       "#define CUDART_INF HUGE_VAL\n"
                                       "#define CUDART_INF_F HUGE_VALF\n"
                                       "#define CUDART_NAN ((double)NAN)\n"
                                       "#define CUDART_NAN_F NAN\n"
                                       "#define CUDART_MAX_NORMAL_F FLT_MAX\n"
                                       "#define CUDART_PI M_PI\n"
                                       "#define CUDART_PI_F ((float)M_PI)\n"
                                       "#define CUDART_PIO2 M_PI_2\n"
                                       "#define CUDART_PIO2_F ((float)M_PI_2)\n"
                                       "#define CUDART_LN2 M_LN2\n"
                                       "#define CUDART_LN2_F ((float)M_LN2)\n"
                                       "#define CUDART_SQRT_TWO M_SQRT2\n"
                                       "#define CUDART_SQRT_TWO_F ((float)M_SQRT2)\n"};

/* Lists the headers that stand in for the toolkit's. They come before the system's, so a real
 * toolkit's are never read. */
static void list_headers(wf_file headers[MAX_HEADERS]) {
    size_t count = 0;
    for (const wf_file *file = wf_files_cudart; file->name; file++) headers[count++] = *file;
    for (const wf_file *file = unsupported_headers; file->name; file++) headers[count++] = *file;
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
    if (status == WF_ERROR_COMPILE) explain_unsupported();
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
    int (*start)(int, char **, char **) =
        (int (*)(int, char **, char **))wf_library_symbol(handle, "main");
    if (!start) return wf_fail(WF_ERROR_COMPILE, "%s has no main function", program->name);
    int count = 0;
    while (arguments[count]) count++;
    exit(start(count, arguments, wf_environment()));
}
