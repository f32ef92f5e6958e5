/* Built twice into one program, so every name here is used twice. */
struct affine {
    char unused;
    double offset;
};

inline __device__ int factor() {
    return FACTOR;
}

__device__ unsigned scaled(unsigned value) {
    return value * factor();
}

/* Also hands back what it finds in shared memory at first. */
extern "C" __global__ void __launch_bounds__(128, 2)
    scale(short count, affine terms, unsigned *__restrict__ values, unsigned *found) {
    __shared__ volatile unsigned staged[256];
    if (found) found[blockIdx.x * blockDim.x + threadIdx.x] = staged[threadIdx.x];
    staged[threadIdx.x] = threadIdx.x;
    __syncthreads();
    unsigned index = blockIdx.x * blockDim.x + staged[blockDim.x - 1 - threadIdx.x];
    if (index < unsigned(count)) values[index] = scaled(values[index]) + unsigned(terms.offset);
}
