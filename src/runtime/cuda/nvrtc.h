/* Compiling source for a GPU with NVRTC, the CUDA toolkit's run-time compiler. That needs neither a
 * GPU nor a driver. */
#ifndef WF_RUNTIME_CUDA_NVRTC_H
#define WF_RUNTIME_CUDA_NVRTC_H

#include "runtime/jit/jit.h"

typedef struct wf_gpu_target {
    int architecture; /* 90 for compute capability 9.0 */
    int driver_major; /* 13 for a driver that supports CUDA 13.x */
} wf_gpu_target;

/* Fills `code`, from the disk cache if it can. The image is a CUBIN, or PTX if the GPU is one that
 * NVRTC doesn't know. */
wf_status wf_compile_for_gpu(const wf_compile_request *request, wf_gpu_target target,
                             wf_code *code);

/* ---- NVRTC as a table of functions. As with the driver, only the names are ours. ---- */

typedef int rtc_result;
typedef struct rtc_program rtc_program;

enum { RTC_OUT_OF_MEMORY = 1, RTC_INVALID_OPTION = 5, RTC_COMPILATION = 6 };

/* X(field, symbol, result, parameters) */
/* clang-format off */
#define WF_NVRTC_FUNCTIONS(X) \
    X(error_text, nvrtcGetErrorString, const char *, (rtc_result error)) \
    X(version, nvrtcVersion, rtc_result, (int *major, int *minor)) \
    X(architecture_count, nvrtcGetNumSupportedArchs, rtc_result, (int *count)) \
    X(architectures, nvrtcGetSupportedArchs, rtc_result, (int *ascending)) \
    X(create, nvrtcCreateProgram, rtc_result, \
      (rtc_program **program, const char *source, const char *name, int header_count, \
       const char *const *headers, const char *const *header_names)) \
    X(destroy, nvrtcDestroyProgram, rtc_result, (rtc_program **program)) \
    X(add_name, nvrtcAddNameExpression, rtc_result, (rtc_program *program, const char *name)) \
    X(compile, nvrtcCompileProgram, rtc_result, \
      (rtc_program *program, int count, const char *const *options)) \
    X(lowered_name, nvrtcGetLoweredName, rtc_result, \
      (rtc_program *program, const char *name, const char **symbol)) \
    X(log_size, nvrtcGetProgramLogSize, rtc_result, (rtc_program *program, size_t *bytes)) \
    X(log, nvrtcGetProgramLog, rtc_result, (rtc_program *program, char *text)) \
    X(ptx_size, nvrtcGetPTXSize, rtc_result, (rtc_program *program, size_t *bytes)) \
    X(ptx, nvrtcGetPTX, rtc_result, (rtc_program *program, char *text)) \
    X(cubin_size, nvrtcGetCUBINSize, rtc_result, (rtc_program *program, size_t *bytes)) \
    X(cubin, nvrtcGetCUBIN, rtc_result, (rtc_program *program, char *bytes))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are a declarator's parts */
#define WF_NVRTC_FIELD(field, symbol, result, parameters) result(*field) parameters;
typedef struct wf_nvrtc {
    WF_NVRTC_FUNCTIONS(WF_NVRTC_FIELD)
} wf_nvrtc;

/* Adds a folder of Python's packages, where pip may have put NVRTC, after those added before. */
wf_status wf_nvrtc_add_package_folder(const char *path);

/* Loads, for the rest of the process, an NVRTC whose code a driver for CUDA `driver_major` can run,
 * and adds its identity to `key`. */
wf_status wf_nvrtc_load(int driver_major, wf_nvrtc *nvrtc, wf_sha256 *key);

#endif
