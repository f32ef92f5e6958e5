/* A user's source, for either device, with the kinds of declaration that must be found by name. */
#include <assert.h>
#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>

struct pair {
    int first, second;
};
template <typename A, typename B> struct box {
    A a;
    B b;
};

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ unsigned counter, spare[2][3];
static __device__ pair both = {5, 6};
__device__ __align__(16) box<char, double> boxed;
__constant__ const float fixed = 1.5F;
__device__ const float *pointer;
extern "C" {
__device__ int unmangled{7};
}

static __device__ __forceinline__ unsigned thread_number() {
    const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    return ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x +
           threadIdx.x;
}

extern "C" __global__ void number(int *out) {
    out[thread_number()] = (int)thread_number();
}

__global__ void weigh(int *out);
__global__ void weigh(int *out) {
    atomicAdd(&counter, 1U);
    *out = weights[0] + 10 * weights[1] + 100 * weights[2] + 1000 * weights[3] + both.second - 6;
}

namespace outer::inner {
__device__ int depth = 2;
__global__ static void __launch_bounds__(64) nested(int *out) {
    *out = depth;
}
} // namespace outer::inner

namespace {
__global__ void unnamed(int *out) {
    *out = 3;
}
} // namespace

#define DEFINE_KERNEL(name, value)                                                                 \
    __global__ void name##_kernel(int *out) {                                                      \
        *out = value;                                                                              \
    }
DEFINE_KERNEL(pasted, 4)

template <typename Value, int factor> __global__ void scale(Value *out) {
    *out = factor;
}

__device__ int add(int a, int b) {
    return a + b;
}
__device__ int (*operation)(int, int) = add;
__device__ int (&all_weights())[4] {
    return weights;
}
__global__ void add(int *out) {
    *out = add(2, 4);
}

__global__ void twice(int *out) {
    *out = 1;
}
__global__ void twice(float *out) {
    *out = 1;
}

__global__ void relay(int *out, unsigned words) {
    extern __shared__ int buffer[];
    if (threadIdx.x == 1) buffer[words - 1] = 77;
    __syncthreads();
    if (threadIdx.x == 0) *out = buffer[words - 1];
}

__global__ void compute(float *out, float x, float y) {
    out[0] = x * x + y;
    out[1] = sqrtf(x);
    out[2] = fmaxf(fabsf(y), floorf((float)M_PI)) + expf(0 * x) + (float)(uint8_t)INT32_MAX;
}

__global__ void speak(int value) {
    assert(value > 0);
    printf("value %d\n", value);
}
