/* Rounds one statistic of an aggregate that is in device memory. A launch has one block. */
#include "gpu/kernels/common/device.cuh"

extern "C" __global__ void wf_finish_kernel(const wf_aggregate *aggregate, wf_kernel_output output,
                                            wf_kernel_errors errors) {
    __shared__ wf_aggregate copy;
    __shared__ wf_finish_scratch scratch;
    for (unsigned i = threadIdx.x; i < sizeof copy / sizeof(int64_t); i += blockDim.x)
        ((int64_t *)&copy)[i] = ((const int64_t *)aggregate)[i];
    __syncthreads(); /* the copy is complete */
    if (threadIdx.x == 0) finish_exactly(&copy, &scratch, &output.spec, output.results, &errors);
}
