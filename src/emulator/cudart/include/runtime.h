/* cuda_runtime.h for the emulator. As under nvcc, every program starts with it. */
#ifndef WF_EMULATOR_CUDART_INCLUDE_RUNTIME_H
#define WF_EMULATOR_CUDART_INCLUDE_RUNTIME_H

#include <exception>
#include <new>
#include <stdlib.h>
#include <time.h>

#include "emulator/cudart/include/api.h"
#include "emulator/device/entry.h"
#include "emulator/device/prelude.h"

/* These are left in the preprocessed text, for jit/translate.c. */
#undef __global__
#undef __device__
#undef __launch_bounds__
#undef __noinline__

#define __managed__
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__
#define CUDA_VERSION CUDART_VERSION

/* ---- Launches ----
 *
 * This is what jit/translate.c makes of kernels and launches. As with nvcc, a launch leaves its
 * shape aside and calls the kernel as a host function, which captures its parameters and starts the
 * grid. */

/* A launch that is waiting for its kernel to be called. It lives until the launch's statement ends.
 * They nest, since an argument may launch too. */
struct wf_cuda_call {
    wf_cuda_launch launch = {};
    wf_cuda_kernel *kernel = nullptr; /* the one that has answered */
    bool only_asks = false;
    wf_cuda_call *outer;

    wf_cuda_call(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = nullptr)
        : outer(innermost()) {
        launch.grid = {grid.x, grid.y, grid.z};
        launch.block = {block.x, block.y, block.z};
        launch.shared_bytes = shared_bytes;
        launch.stream = stream;
        innermost() = this;
    }
    wf_cuda_call(const wf_cuda_call &) = delete;
    wf_cuda_call &operator=(const wf_cuda_call &) = delete;
    ~wf_cuda_call() {
        if (!kernel && !std::uncaught_exceptions()) wf_cuda_submit(nullptr, &launch);
        innermost() = outer;
    }

    static wf_cuda_call *&innermost() {
        static thread_local wf_cuda_call *call;
        return call;
    }

    static wf_cuda_call *unanswered() {
        wf_cuda_call *call = innermost();
        while (call && call->kernel) call = call->outer;
        return call;
    }
};

static constexpr unsigned wf_cuda_bound(unsigned threads = WF_EMU_MAX_THREADS,
                                        unsigned /* blocks */ = 0, unsigned /* cluster */ = 0) {
    return threads < WF_EMU_MAX_THREADS ? threads : unsigned(WF_EMU_MAX_THREADS);
}

/* A kernel's first act. False if it is to return at once. */
static inline bool wf_cuda_enter(wf_cuda_kernel *kernel) {
    wf_cuda_call *call = wf_cuda_call::unanswered();
    if (!call) wf_cuda_submit(kernel, nullptr);
    if (call && call->only_asks) call->kernel = kernel;
    return call && !call->only_asks;
}

/* A thread has its own copy of the parameters' bytes, and runs no constructor or destructor. */
template <typename Body> WF_EMU_UNWATCHED static void wf_cuda_run_thread(wf_emu_block *block) {
    alignas(Body) char copy[sizeof(Body)];
    __builtin_memcpy(copy, reinterpret_cast<wf_cuda_launch *>(block->arguments)->body, sizeof copy);
    wf_emu_resume(block);
    (*reinterpret_cast<Body *>(copy))();
}

template <typename Body> static void wf_cuda_run(wf_cuda_kernel &kernel, const Body &body) {
    wf_cuda_call *call = wf_cuda_call::unanswered();
    wf_cuda_launch &launch = call->launch;
    call->kernel = &kernel;
    launch.body = &body;
    launch.begin_block = wf_emu_begin_block;
    launch.run_thread = wf_cuda_run_thread<Body>;
    launch.locals = wf_emu_shared_start;
    launch.local_bytes = wf_emu_static_shared();
    wf_cuda_submit(&kernel, &launch);
    wf_emu_here = &wf_emu_no_block;
}

/* Asks a kernel for its record. It answers before it reads any parameter, so none is passed. */
template <typename Function> static wf_cuda_kernel *wf_cuda_identify(Function *function) {
    wf_cuda_call call(1, 1);
    call.only_asks = true;
    void (*plain)() = nullptr;
    __asm__("" : "=r"(plain) : "0"(function)); /* hides the mismatch from the optimiser */
    if (plain) plain();
    return call.kernel;
}

/* ---- Devices, streams and events. Work is done when it is given, so to ask is to wait. ---- */

inline cudaError_t cudaThreadSynchronize() {
    return cudaDeviceSynchronize();
}
inline cudaError_t cudaThreadExit() {
    return cudaDeviceReset();
}
inline cudaError_t cudaProfilerStart() {
    return cudaDeviceSynchronize();
}
inline cudaError_t cudaProfilerStop() {
    return cudaDeviceSynchronize();
}
inline cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /* hint */) {
    return cudaDeviceSynchronize();
}
inline cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return cudaStreamSynchronize(stream);
}
inline cudaError_t cudaEventQuery(cudaEvent_t event) {
    return cudaEventSynchronize(event);
}

inline cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags,
                                                int /* priority */) {
    return cudaStreamCreateWithFlags(stream, flags);
}

inline cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    if (least) *least = 0;
    if (greatest) *greatest = 0;
    return cudaSuccess;
}

inline cudaError_t cudaEventCreate(cudaEvent_t *event, unsigned flags = cudaEventDefault) {
    return cudaEventCreateWithFlags(event, flags);
}

/* ---- Memory ---- */

template <typename T> cudaError_t cudaMalloc(T **pointer, size_t bytes) {
    return cudaMalloc((void **)pointer, bytes);
}

template <typename T>
cudaError_t cudaMallocManaged(T **pointer, size_t bytes, unsigned flags = cudaMemAttachGlobal) {
    return cudaMallocManaged((void **)pointer, bytes, flags);
}

template <typename T>
cudaError_t cudaMallocPitch(T **pointer, size_t *pitch, size_t width, size_t height) {
    return cudaMallocPitch((void **)pointer, pitch, width, height);
}

template <typename T> cudaError_t cudaHostAlloc(T **pointer, size_t bytes, unsigned flags) {
    return cudaHostAlloc((void **)pointer, bytes, flags);
}

template <typename T> cudaError_t cudaMallocHost(T **pointer, size_t bytes, unsigned flags = 0) {
    return cudaHostAlloc(pointer, bytes, flags);
}

template <typename T>
cudaError_t cudaHostGetDevicePointer(T **on_device, void *on_host, unsigned flags) {
    return cudaHostGetDevicePointer((void **)on_device, on_host, flags);
}

template <typename T> cudaError_t cudaMallocAsync(T **pointer, size_t bytes, cudaStream_t stream) {
    const cudaError_t error = cudaStreamSynchronize(stream);
    return error ? error : cudaMalloc(pointer, bytes);
}

inline cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) {
    const cudaError_t error = cudaStreamSynchronize(stream);
    return error ? error : cudaFree(pointer);
}

/* Hints, in the forms of CUDA 12 and 13. With one memory there is nothing to move. */
inline cudaError_t cudaMemPrefetchAsync(const void * /* start */, size_t /* bytes */,
                                        int /* device */, cudaStream_t stream = nullptr) {
    return cudaStreamSynchronize(stream);
}

inline cudaError_t cudaMemPrefetchAsync(const void * /* start */, size_t /* bytes */,
                                        cudaMemLocation /* place */, unsigned /* flags */,
                                        cudaStream_t stream = nullptr) {
    return cudaStreamSynchronize(stream);
}

template <typename Place>
cudaError_t cudaMemAdvise(const void * /* start */, size_t /* bytes */,
                          cudaMemoryAdvise /* advice */, Place /* place */) {
    return cudaDeviceSynchronize();
}

inline cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    return cudaMemcpyAsync(to, from, bytes, kind);
}

inline cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                                size_t width, size_t height, cudaMemcpyKind kind) {
    return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind);
}

inline cudaError_t cudaMemset(void *to, int value, size_t bytes) {
    return cudaMemsetAsync(to, value, bytes);
}

inline cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
    return cudaMemset2DAsync(to, pitch, value, width, height);
}

/* ---- Symbols ---- */

template <typename T>
cudaError_t cudaMemcpyToSymbolAsync(const T &symbol, const void *from, size_t bytes,
                                    size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                    cudaStream_t stream = nullptr) {
    const cudaError_t error = wf_cuda_symbol((const void *)&symbol, sizeof symbol, offset, bytes);
    return error ? error : cudaMemcpyAsync((char *)&symbol + offset, from, bytes, kind, stream);
}

template <typename T>
cudaError_t cudaMemcpyFromSymbolAsync(void *to, const T &symbol, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                      cudaStream_t stream = nullptr) {
    const cudaError_t error = wf_cuda_symbol((const void *)&symbol, sizeof symbol, offset, bytes);
    return error ? error : cudaMemcpyAsync(to, (const char *)&symbol + offset, bytes, kind, stream);
}

template <typename T>
cudaError_t cudaMemcpyToSymbol(const T &symbol, const void *from, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
    return cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind);
}

template <typename T>
cudaError_t cudaMemcpyFromSymbol(void *to, const T &symbol, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
    return cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind);
}

template <typename T> cudaError_t cudaGetSymbolAddress(void **pointer, const T &symbol) {
    const cudaError_t error = wf_cuda_symbol((const void *)&symbol, sizeof symbol, 0, 0);
    if (!error) *pointer = (void *)&symbol;
    return error;
}

template <typename T> cudaError_t cudaGetSymbolSize(size_t *bytes, const T &symbol) {
    const cudaError_t error = wf_cuda_symbol((const void *)&symbol, sizeof symbol, 0, 0);
    if (!error) *bytes = sizeof symbol;
    return error;
}

/* ---- Kernels ---- */

template <typename T> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, T *kernel) {
    return wf_cuda_get_attributes(attributes, wf_cuda_identify(kernel));
}

template <typename T>
cudaError_t cudaFuncSetAttribute(T *kernel, cudaFuncAttribute attribute, int value) {
    return wf_cuda_set_attribute(wf_cuda_identify(kernel), attribute, value);
}

template <typename T> cudaError_t cudaFuncSetCacheConfig(T *kernel, cudaFuncCache /* hint */) {
    return cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                cudaSharedmemCarveoutDefault);
}

template <typename T>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, T *kernel, int threads,
                                                          size_t shared_bytes) {
    return wf_cuda_occupancy(blocks, wf_cuda_identify(kernel), threads, shared_bytes);
}

template <typename T>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int *blocks, int *threads, T *kernel,
                                               size_t shared_bytes = 0, int most_threads = 0) {
    return wf_cuda_best_block(blocks, threads, wf_cuda_identify(kernel), shared_bytes,
                              most_threads);
}

#endif
