/* Streams and events, which are the driver's. */
#include "emulator/cudart/state.h"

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
