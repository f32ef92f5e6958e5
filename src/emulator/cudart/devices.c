/* The program's one device. */
#include "emulator/cudart/state.h"

cu_device wf_cudart_device;

const wf_driver *wf_cudart_driver(void) {
    static _Thread_local cu_context *context;
    const wf_driver *driver = wf_emu_driver();
    /* Should one of these fail, so does the call that follows. */
    if (!context && !driver->init(0) && !driver->context_retain(&context, wf_cudart_device))
        driver->context_push(context);
    return driver;
}

static cudaError_t answer(int *place, int value) {
    if (place) *place = value;
    return wf_cuda_record(place ? cudaSuccess : cudaErrorInvalidValue);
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

/* They say how the host waits, which here it never does. */
cudaError_t cudaSetDeviceFlags(unsigned flags) {
    return wf_cuda_record(flags <= 0xff ? cudaSuccess : cudaErrorInvalidValue);
}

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
