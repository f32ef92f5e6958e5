/* Each host thread's last error, and the errors' names. */
#include "emulator/cudart/state.h"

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
