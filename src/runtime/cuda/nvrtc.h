/* Compiling source for a GPU. It needs NVRTC, but neither a GPU nor a driver. */
#ifndef WF_RUNTIME_CUDA_NVRTC_H
#define WF_RUNTIME_CUDA_NVRTC_H

#include "runtime/jit/jit.h"

typedef struct wf_gpu_target {
    int architecture; /* 90 for compute capability 9.0 */
    int driver_major; /* 13 for a driver that supports CUDA 13.x */
} wf_gpu_target;

/* The image is a CUBIN, or PTX if the GPU is one that NVRTC doesn't know. */
wf_status wf_compile_for_gpu(const wf_request *request, wf_gpu_target target, wf_code *code);

/* Adds the kernels and variables that PTX defines to a wf_code's symbols, other than instances of
 * templates and what lies inside functions. */
void wf_ptx_symbols(const char *ptx, wf_buffer *symbols);

#endif
