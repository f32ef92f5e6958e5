/* Copies and fills. Symbols and registered memory are unknown to the driver, so these do their own
 * checking. */
#include <string.h>

#include "emulator/cudart/state.h"

/* `height` is not 0. Ordinary host memory has no known end. */
static bool is_valid(const void *start, size_t pitch, size_t width, size_t height, bool on_device) {
    size_t bytes;
    if (!start || __builtin_mul_overflow(pitch, height - 1, &bytes) ||
        __builtin_add_overflow(bytes, width, &bytes))
        return false;
    return wf_cudart_holds(start, bytes) || (!on_device && !wf_cudart_knows(start));
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
    const cudaError_t error = cudaStreamSynchronize(stream);
    if (error) return error;
    if (kind > cudaMemcpyDefault) return wf_cuda_record(cudaErrorInvalidMemcpyDirection);
    if (width == 0 || height == 0) return cudaSuccess;
    if (width > to_pitch || width > from_pitch) return wf_cuda_record(cudaErrorInvalidPitchValue);
    const bool within = kind == cudaMemcpyDeviceToDevice;
    if (!is_valid(to, to_pitch, width, height, within || kind == cudaMemcpyHostToDevice) ||
        !is_valid(from, from_pitch, width, height, within || kind == cudaMemcpyDeviceToHost))
        return wf_cuda_record(cudaErrorInvalidValue);
    for (size_t row = 0; row < height; row++)
        memmove((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
    const cudaError_t error = cudaStreamSynchronize(stream);
    if (error || width == 0 || height == 0) return error;
    if (width > pitch || !is_valid(to, pitch, width, height, true))
        return wf_cuda_record(cudaErrorInvalidValue);
    for (size_t row = 0; row < height; row++) memset((char *)to + row * pitch, value, width);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream);
}
