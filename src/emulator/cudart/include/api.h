/* The CUDA runtime's types and constants, with its names and values, and the functions that a
 * program finds in the warpfold executable. It is both C, for the runtime itself, and C++, for
 * programs. */
#ifndef WF_EMULATOR_CUDART_INCLUDE_API_H
#define WF_EMULATOR_CUDART_INCLUDE_API_H

#include <stdbool.h>
#include <stddef.h>

#include "emulator/device/interface.h"

#define CUDART_VERSION 13000
#define CUDART_CB

/* X(name, value, cudaGetErrorString's text). A driver's error has the same value. */
/* clang-format off */
#define WF_CUDA_ERRORS(X) \
    X(cudaSuccess, 0, "no error") \
    X(cudaErrorInvalidValue, 1, "invalid argument") \
    X(cudaErrorMemoryAllocation, 2, "out of memory") \
    X(cudaErrorInitializationError, 3, "initialization error") \
    X(cudaErrorCudartUnloading, 4, "driver shutting down") \
    X(cudaErrorInvalidConfiguration, 9, "invalid configuration argument") \
    X(cudaErrorInvalidPitchValue, 12, "invalid pitch argument") \
    X(cudaErrorInvalidSymbol, 13, "invalid device symbol") \
    X(cudaErrorInvalidDevicePointer, 17, "invalid device pointer") \
    X(cudaErrorInvalidMemcpyDirection, 21, "invalid copy direction for memcpy") \
    X(cudaErrorInsufficientDriver, 35, \
      "CUDA driver version is insufficient for CUDA runtime version") \
    X(cudaErrorMissingConfiguration, 52, "__global__ function call is not configured") \
    X(cudaErrorInvalidDeviceFunction, 98, "invalid device function") \
    X(cudaErrorNoDevice, 100, "no CUDA-capable device is detected") \
    X(cudaErrorInvalidDevice, 101, "invalid device ordinal") \
    X(cudaErrorUnsupportedLimit, 215, "limit is not supported on this architecture") \
    X(cudaErrorInvalidResourceHandle, 400, "invalid resource handle") \
    X(cudaErrorNotReady, 600, "device not ready") \
    X(cudaErrorIllegalAddress, 700, "an illegal memory access was encountered") \
    X(cudaErrorLaunchOutOfResources, 701, "too many resources requested for launch") \
    X(cudaErrorLaunchTimeout, 702, "the launch timed out and was terminated") \
    X(cudaErrorAssert, 710, "device-side assert triggered") \
    X(cudaErrorHostMemoryAlreadyRegistered, 712, \
      "part or all of the requested memory range is already mapped") \
    X(cudaErrorHostMemoryNotRegistered, 713, \
      "pointer does not correspond to a registered memory region") \
    X(cudaErrorMisalignedAddress, 716, "misaligned address") \
    X(cudaErrorLaunchFailure, 719, "unspecified launch failure") \
    X(cudaErrorNotSupported, 801, "operation not supported") \
    X(cudaErrorUnknown, 999, "unknown error")

/* X(attribute, value, field of cudaDeviceProp, the answer unless the driver has one). Clocks, buses
 * and registers are nominal: they limit nothing. */
#define WF_CUDA_ATTRIBUTES(X) \
    X(MaxThreadsPerBlock, 1, maxThreadsPerBlock, 0) \
    X(MaxBlockDimX, 2, maxThreadsDim[0], 0) \
    X(MaxBlockDimY, 3, maxThreadsDim[1], 0) \
    X(MaxBlockDimZ, 4, maxThreadsDim[2], 0) \
    X(MaxGridDimX, 5, maxGridSize[0], 0) \
    X(MaxGridDimY, 6, maxGridSize[1], 0) \
    X(MaxGridDimZ, 7, maxGridSize[2], 0) \
    X(MaxSharedMemoryPerBlock, 8, sharedMemPerBlock, 0) \
    X(TotalConstantMemory, 9, totalConstMem, 0) \
    X(WarpSize, 10, warpSize, 0) \
    X(MaxPitch, 11, memPitch, 0x7fffffff) \
    X(MaxRegistersPerBlock, 12, regsPerBlock, 65536) \
    X(ClockRate, 13, clockRate, 1000000) \
    X(TextureAlignment, 14, textureAlignment, 512) \
    X(GpuOverlap, 15, deviceOverlap, 1) \
    X(MultiProcessorCount, 16, multiProcessorCount, 0) \
    X(KernelExecTimeout, 17, kernelExecTimeoutEnabled, 0) \
    X(Integrated, 18, integrated, 0) \
    X(CanMapHostMemory, 19, canMapHostMemory, 1) \
    X(ComputeMode, 20, computeMode, 0) \
    X(ConcurrentKernels, 31, concurrentKernels, 1) \
    X(EccEnabled, 32, ECCEnabled, 0) \
    X(PciBusId, 33, pciBusID, 0) \
    X(PciDeviceId, 34, pciDeviceID, 0) \
    X(TccDriver, 35, tccDriver, 0) \
    X(MemoryClockRate, 36, memoryClockRate, 1000000) \
    X(GlobalMemoryBusWidth, 37, memoryBusWidth, 64) \
    X(L2CacheSize, 38, l2CacheSize, 0) \
    X(MaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor, 0) \
    X(AsyncEngineCount, 40, asyncEngineCount, 1) \
    X(UnifiedAddressing, 41, unifiedAddressing, 1) \
    X(PciDomainId, 50, pciDomainID, 0) \
    X(ComputeCapabilityMajor, 75, major, 0) \
    X(ComputeCapabilityMinor, 76, minor, 0) \
    X(StreamPrioritiesSupported, 78, streamPrioritiesSupported, 0) \
    X(MaxSharedMemoryPerMultiprocessor, 81, sharedMemPerMultiprocessor, 0) \
    X(MaxRegistersPerMultiprocessor, 82, regsPerMultiprocessor, 65536) \
    X(ManagedMemory, 83, managedMemory, 1) \
    X(IsMultiGpuBoard, 84, isMultiGpuBoard, 0) \
    X(PageableMemoryAccess, 88, pageableMemoryAccess, 0) \
    X(ConcurrentManagedAccess, 89, concurrentManagedAccess, 1) \
    X(CooperativeLaunch, 95, cooperativeLaunch, 0) \
    X(MaxSharedMemoryPerBlockOptin, 97, sharedMemPerBlockOptin, 0) \
    X(MaxBlocksPerMultiprocessor, 106, maxBlocksPerMultiProcessor, 0)
/* clang-format on */

#define WF_CUDA_ERROR(name, value, text) name = (value),
typedef enum cudaError { WF_CUDA_ERRORS(WF_CUDA_ERROR) } cudaError_t;

#define WF_CUDA_ATTRIBUTE(name, value, field, nominal) cudaDevAttr##name = (value),
enum cudaDeviceAttr { WF_CUDA_ATTRIBUTES(WF_CUDA_ATTRIBUTE) };

struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem, totalConstMem, memPitch, textureAlignment;
    size_t sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor;
    int major, minor, multiProcessorCount, warpSize, regsPerBlock, regsPerMultiprocessor;
    int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
    int maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor;
    int clockRate, memoryClockRate, memoryBusWidth, l2CacheSize;
    int deviceOverlap, asyncEngineCount, concurrentKernels, streamPrioritiesSupported;
    int kernelExecTimeoutEnabled, integrated, computeMode, ECCEnabled, tccDriver, isMultiGpuBoard;
    int pciBusID, pciDeviceID, pciDomainID, cooperativeLaunch;
    int canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess;
    int pageableMemoryAccess;
    /* Zeros, for the programs that print them. */
    int maxTexture1D, maxTexture2D[2], maxTexture3D[3];
};

enum cudaComputeMode {
    cudaComputeModeDefault,
    cudaComputeModeExclusive,
    cudaComputeModeProhibited,
    cudaComputeModeExclusiveProcess
};

enum cudaLimit { cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize };

enum cudaMemcpyKind {
    cudaMemcpyHostToHost,
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault
};

enum cudaMemoryType {
    cudaMemoryTypeUnregistered,
    cudaMemoryTypeHost,
    cudaMemoryTypeDevice,
    cudaMemoryTypeManaged
};

struct cudaPointerAttributes {
    enum cudaMemoryType type;
    int device;
    void *devicePointer, *hostPointer;
};

enum cudaMemLocationType { cudaMemLocationTypeDevice = 1, cudaMemLocationTypeHost };

struct cudaMemLocation {
    enum cudaMemLocationType type;
    int id;
};

enum cudaMemoryAdvise {
    cudaMemAdviseSetReadMostly = 1,
    cudaMemAdviseUnsetReadMostly,
    cudaMemAdviseSetPreferredLocation,
    cudaMemAdviseUnsetPreferredLocation,
    cudaMemAdviseSetAccessedBy,
    cudaMemAdviseUnsetAccessedBy
};

enum cudaFuncAttribute {
    cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
    cudaFuncAttributePreferredSharedMemoryCarveout
};

enum cudaFuncCache {
    cudaFuncCachePreferNone,
    cudaFuncCachePreferShared,
    cudaFuncCachePreferL1,
    cudaFuncCachePreferEqual
};

struct cudaFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, maxDynamicSharedSizeBytes;
};

enum { cudaCpuDeviceId = -1 };
enum { cudaSharedmemCarveoutDefault = -1, cudaSharedmemCarveoutMaxL1 };
enum { cudaSharedmemCarveoutMaxShared = 100 };
enum { cudaDeviceScheduleAuto, cudaDeviceScheduleSpin, cudaDeviceScheduleYield };
enum { cudaDeviceScheduleBlockingSync = 4, cudaDeviceMapHost = 8 };
enum { cudaHostAllocDefault, cudaHostAllocPortable, cudaHostAllocMapped };
enum { cudaHostAllocWriteCombined = 4 };
enum { cudaHostRegisterDefault, cudaHostRegisterPortable, cudaHostRegisterMapped };
enum { cudaMemAttachGlobal = 1, cudaMemAttachHost };
enum { cudaStreamDefault, cudaStreamNonBlocking };
enum { cudaEventDefault, cudaEventBlockingSync, cudaEventDisableTiming };

typedef struct wf_stream *cudaStream_t;
typedef struct wf_event *cudaEvent_t;
typedef void (*cudaHostFn_t)(void *data);
typedef void (*cudaStreamCallback_t)(cudaStream_t stream, cudaError_t status, void *data);

#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)

/* ---- Functions ---- */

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

/* What is known of a kernel. Each has one, as a static variable. */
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
