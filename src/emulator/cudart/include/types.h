/* The CUDA runtime's types and constants, with its names and values. Both C and C++. */
#ifndef WF_EMULATOR_CUDART_INCLUDE_TYPES_H
#define WF_EMULATOR_CUDART_INCLUDE_TYPES_H

#include <stddef.h>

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

#endif
