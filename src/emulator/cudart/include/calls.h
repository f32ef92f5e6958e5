/* The functions that a program finds in the warpfold executable. Both C and C++. */
#ifndef WF_EMULATOR_CUDART_INCLUDE_CALLS_H
#define WF_EMULATOR_CUDART_INCLUDE_CALLS_H

#include <stdbool.h>

#include "emulator/cudart/include/types.h"
#include "emulator/device/interface.h"

#ifdef __cplusplus
#define WF_OR(value) = value /* NOLINT(bugprone-macro-parentheses): a default argument */
extern "C" {
#else
#define WF_OR(value)
#endif
#pragma GCC visibility push(default)

cudaError_t cudaGetLastError(void);
cudaError_t cudaPeekAtLastError(void);
const char *cudaGetErrorName(cudaError_t error);
const char *cudaGetErrorString(cudaError_t error);

cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaRuntimeGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaSetDeviceFlags(unsigned flags);
cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *wanted);
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device);
cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit);
cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value);
cudaError_t cudaDeviceSynchronize(void);
cudaError_t cudaDeviceReset(void);

cudaError_t cudaMalloc(void **pointer, size_t bytes);
cudaError_t cudaMallocManaged(void **pointer, size_t bytes,
                              unsigned flags WF_OR(cudaMemAttachGlobal));
cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height);
cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags);
cudaError_t cudaFree(void *pointer);
cudaError_t cudaFreeHost(void *pointer);
cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned flags);
cudaError_t cudaHostUnregister(void *pointer);
cudaError_t cudaHostGetDevicePointer(void **on_device, void *on_host, unsigned flags);
cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer);
cudaError_t cudaMemGetInfo(size_t *available, size_t *total);

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream WF_OR(nullptr));
cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream WF_OR(nullptr));
cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream WF_OR(nullptr));
cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream WF_OR(nullptr));

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags WF_OR(0));
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                                  unsigned flags);
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream WF_OR(nullptr));
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);

/* ---- Behind the C++ functions and the launches ---- */

/* Keeps an error for cudaGetLastError, and gives it back. */
cudaError_t wf_cuda_record(int error);

/* Makes a __device__ or __constant__ variable known as device memory, if it holds this range. */
cudaError_t wf_cuda_symbol(const void *variable, size_t size, size_t offset, size_t bytes);

/* Each kernel has one. */
typedef struct wf_cuda_kernel {
    const char *name;
    unsigned max_threads;
    struct wf_cuda_loaded *loaded;
} wf_cuda_kernel;

typedef struct wf_cuda_launch {
    wf_emu_xyz grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    /* A running block's `arguments` is this struct's address. */
    const void *body;
    void (*begin_block)(wf_emu_block *block);
    void (*run_thread)(wf_emu_block *block);
    /* The calling thread's static shared memory, among which are its own thread_local variables. */
    char *locals;
    size_t local_bytes;
} wf_cuda_launch;

/* Errors go to cudaGetLastError. A NULL launch stands for a call without <<< >>>. */
void wf_cuda_submit(wf_cuda_kernel *kernel, const wf_cuda_launch *launch);

/* To these, a NULL kernel is a function that is no kernel. */
cudaError_t wf_cuda_get_attributes(struct cudaFuncAttributes *attributes, wf_cuda_kernel *kernel);
cudaError_t wf_cuda_set_attribute(wf_cuda_kernel *kernel, enum cudaFuncAttribute attribute,
                                  int value);
cudaError_t wf_cuda_occupancy(int *blocks, wf_cuda_kernel *kernel, int threads,
                              size_t shared_bytes);
cudaError_t wf_cuda_best_block(int *blocks, int *threads, wf_cuda_kernel *kernel,
                               size_t shared_bytes, int most_threads);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
