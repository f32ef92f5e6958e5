/* The library's own reading of an array, stopped before its threads' sums are merged. */
#include "gpu/kernels/sum/sum.cu"

extern "C" __global__ void thread_sums(const element_bits *values, unsigned count, __int128 *sums) {
    thread_sum sum = start_sum();
    sum.is_signed = true;
    add_array(&sum, values, count);
    sums[blockIdx.x * blockDim.x + threadIdx.x] = sum.low;
}
