/* Rounds one statistic of an aggregate on the device. A launch has one block. */
#include "gpu/kernels/result.cuh"

extern "C" __global__ void wf_answer_kernel(const wf_aggregate *aggregate, wf_answer answer) {
    __shared__ wf_aggregate copy;
    __shared__ wf_finish_scratch room;
    for (unsigned i = threadIdx.x; i < sizeof copy / sizeof(int64_t); i += blockDim.x)
        ((int64_t *)&copy)[i] = ((const int64_t *)aggregate)[i];
    __syncthreads(); /* the copy is complete */
    if (threadIdx.x == 0) give_answer(&copy, &room, &answer, answer.result);
}
