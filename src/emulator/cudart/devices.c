/* The CUDA runtime's calls about errors, the program's one device, streams and events. */
#include "emulator/cudart/cudart.h"

/* ---- Each host thread's last error, and the errors' names ---- */

static _Thread_local cudaError_t last_error;

cudaError_t wf_cuda_record(int error) {
    if (error) last_error = (cudaError_t)error;
    return (cudaError_t)error;
}

/* A kernel's fault outlasts every attempt to clear it. */
cudaError_t cudaPeekAtLastError(void) {
    const cu_result fault = wf_cudart_driver()->stream_synchronize(NULL);
    return fault ? (cudaError_t)fault : last_error;
}

cudaError_t cudaGetLastError(void) {
    const cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

typedef struct description {
    cudaError_t error;
    const char *name, *text;
} description;

#define DESCRIPTION(name, value, text) {name, #name, text},

static description describe(cudaError_t error) {
    static const description known[] = {WF_CUDA_ERRORS(DESCRIPTION)};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (known[i].error == error) return known[i];
    return (description){error, "unrecognized error code", "unrecognized error code"};
}

const char *cudaGetErrorName(cudaError_t error) {
    return describe(error).name;
}

const char *cudaGetErrorString(cudaError_t error) {
    return describe(error).text;
}

/* ---- The device ---- */

cu_device wf_cudart_device;

const wf_driver *wf_cudart_driver(void) {
    static _Thread_local cu_context *context;
    const wf_driver *driver = wf_emu_driver();
    /* Should one of these fail, so does the call that follows. */
    if (!context && !driver->init(0) && !driver->context_retain(&context, wf_cudart_device))
        driver->context_push(context);
    return driver;
}

static cudaError_t answer(int *result, int value) {
    if (result) *result = value;
    return wf_cuda_record(result ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t cudaDriverGetVersion(int *version) {
    return wf_cuda_record(wf_cudart_driver()->version(version));
}

cudaError_t cudaRuntimeGetVersion(int *version) {
    return answer(version, CUDART_VERSION);
}

cudaError_t cudaGetDeviceCount(int *count) {
    return answer(count, 1);
}

cudaError_t cudaGetDevice(int *device) {
    return answer(device, 0);
}

cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *wanted) {
    return answer(wanted ? device : NULL, 0);
}

cudaError_t cudaSetDevice(int device) {
    return wf_cuda_record(device == 0 ? cudaSuccess : cudaErrorInvalidDevice);
}

/* The flags say how the host waits, which here it never does. */
cudaError_t cudaSetDeviceFlags(unsigned flags) {
    return wf_cuda_record(flags <= 0xff ? cudaSuccess : cudaErrorInvalidValue);
}

/* The driver's value for an attribute, or `nominal` if it has none. */
static int attribute_or(int attribute, int nominal) {
    if (attribute == cudaDevAttrMaxBlocksPerMultiprocessor)
        return wf_emu_models[wf_cudart_device].resident_blocks;
    int value;
    return wf_cudart_driver()->device_attribute(&value, attribute, wf_cudart_device) ? nominal
                                                                                     : value;
}

#define ATTRIBUTE_CASE(name, number, field, nominal)                                               \
    case number: return answer(value, attribute_or(number, nominal));

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    if (device != 0) return wf_cuda_record(cudaErrorInvalidDevice);
    switch (attribute) { WF_CUDA_ATTRIBUTES(ATTRIBUTE_CASE) }
    return wf_cuda_record(cudaErrorInvalidValue);
}

#define PROPERTY(name, number, field, nominal) .field = attribute_or(number, nominal),

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    if (!properties) return wf_cuda_record(cudaErrorInvalidValue);
    if (device != 0) return wf_cuda_record(cudaErrorInvalidDevice);
    *properties = (struct cudaDeviceProp){.totalGlobalMem = wf_emu_models[wf_cudart_device].memory,
                                          WF_CUDA_ATTRIBUTES(PROPERTY)};
    return wf_cuda_record(wf_cudart_driver()->device_name(properties->name, sizeof properties->name,
                                                          wf_cudart_device));
}

/* CUDA's defaults. They are remembered, but the stacks, printf and malloc are the host's. */
static _Atomic size_t limits[] = {[cudaLimitStackSize] = 1024,
                                  [cudaLimitPrintfFifoSize] = 1 << 20,
                                  [cudaLimitMallocHeapSize] = 8 << 20};

cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit) {
    if (limit > cudaLimitMallocHeapSize) return wf_cuda_record(cudaErrorUnsupportedLimit);
    if (!value) return wf_cuda_record(cudaErrorInvalidValue);
    *value = limits[limit];
    return cudaSuccess;
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
    if (limit > cudaLimitMallocHeapSize) return wf_cuda_record(cudaErrorUnsupportedLimit);
    limits[limit] = value;
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void) {
    return cudaStreamSynchronize(NULL);
}

cudaError_t cudaDeviceReset(void) {
    wf_emu_clear_fault(wf_cudart_device);
    wf_cudart_free_all();
    cudaGetLastError();
    return cudaSuccess;
}

/* ---- Streams and events, which are the driver's ---- */

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return wf_cuda_record(wf_cudart_driver()->stream_create(stream, flags));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return wf_cuda_record(wf_cudart_driver()->stream_destroy(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return wf_cuda_record(wf_cudart_driver()->stream_synchronize(stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return wf_cuda_record(wf_cudart_driver()->stream_wait_event(stream, event, flags));
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                                  unsigned flags) {
    if (!callback || flags) return wf_cuda_record(cudaErrorInvalidValue);
    const cudaError_t error = cudaStreamSynchronize(stream);
    if (!error) callback(stream, cudaSuccess, data);
    return error;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    if (!function) return wf_cuda_record(cudaErrorInvalidValue);
    const cudaError_t error = cudaStreamSynchronize(stream);
    if (!error) function(data);
    return error;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return wf_cuda_record(wf_cudart_driver()->event_create(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return wf_cuda_record(wf_cudart_driver()->event_destroy(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return wf_cuda_record(wf_cudart_driver()->event_record(event, stream));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return wf_cuda_record(wf_cudart_driver()->event_synchronize(event));
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return wf_cuda_record(wf_cudart_driver()->event_elapsed(milliseconds, start, end));
}
