/* Kernels that lean on volatile. Each runs as blocks of 64 threads; the sums add 1 to 64. */
#define KERNEL extern "C" __global__ void

__device__ int *staged() {
    __shared__ int values[96];
    values[threadIdx.x] = threadIdx.x + 1;
    if (threadIdx.x < 32) values[threadIdx.x + 64] = 0;
    __syncthreads();
    return values;
}

KERNEL unrolled(int *memory, int) {
    const unsigned tid = threadIdx.x;
    int *values = staged();
    if (tid < 32) {
        volatile int *v = values;
        v[tid] += v[tid + 32];
        v[tid] += v[tid + 16];
        v[tid] += v[tid + 8];
        v[tid] += v[tid + 4];
        v[tid] += v[tid + 2];
        v[tid] += v[tid + 1];
    }
    if (tid == 0) *memory = values[0];
}

__device__ __noinline__ void warp_reduce(volatile int *v, unsigned tid) {
    for (unsigned step = 32; step > 0; step /= 2) v[tid] += v[tid + step];
}

KERNEL in_a_function(int *memory, int) {
    int *values = staged();
    if (threadIdx.x < 32) warp_reduce(values, threadIdx.x);
    if (threadIdx.x == 0) *memory = values[0];
}

KERNEL guarded(int *memory, int) {
    const unsigned tid = threadIdx.x;
    volatile int *v = staged();
    if (tid < 32) v[tid] += v[tid + 32];
    if (tid < 16) v[tid] += v[tid + 16];
    if (tid < 8) v[tid] += v[tid + 8];
    for (unsigned step = 4; step > 0; step /= 2)
        if (tid < step) v[tid] += v[tid + step];
    if (tid == 0) *memory = v[0];
}

KERNEL running_sum(int *memory, int) {
    const unsigned tid = threadIdx.x;
    volatile int *v = staged();
    int sum = v[tid];
    if (tid < 32)
        for (unsigned step = 32; step > 0; step /= 2) v[tid] = sum = sum + v[tid + step];
    if (tid == 0) *memory = sum;
}

KERNEL in_global_memory(int *memory, int) {
    memory[threadIdx.x] = threadIdx.x + 1;
    __syncthreads();
    if (threadIdx.x < 32) warp_reduce(memory, threadIdx.x);
}

/* The lanes that skip the additions get to the result first. */
KERNEL broadcast(int *memory, int) {
    const unsigned tid = threadIdx.x;
    volatile int *v = staged();
    if (tid >= 32) return;
    for (unsigned step = 32; step > 0; step /= 2)
        if (tid < step) v[tid] += v[tid + step];
    const int total = v[0];
    if (tid == 31) *memory = total;
}

/* Lanes come to the same instruction in different turns of the loop. */
KERNEL fan_out(int *memory, int) {
    const unsigned tid = threadIdx.x;
    volatile int *v = staged();
    for (unsigned step = 1; step < 32; step *= 2)
        if (tid < step) v[tid + step] = v[tid];
    if (tid == 31) *memory = v[31];
}

KERNEL waits_for_thread(int *memory, int writer) {
    __shared__ volatile int ready;
    __shared__ int value;
    if (threadIdx.x == 0) ready = 0;
    __syncthreads();
    if (int(threadIdx.x) == writer) {
        value = 2080;
        __threadfence_block();
        ready = 1;
    } else if (threadIdx.x == 5) {
        while (!ready) continue;
        __threadfence_block();
        *memory = value;
    }
}

KERNEL waits_for_every_block(int *memory, int) {
    if (threadIdx.x == 0) atomicAdd(memory + 1, 1);
    while (*(volatile int *)(memory + 1) != int(gridDim.x)) continue;
    if (threadIdx.x == 0 && blockIdx.x == 0) *memory = 2080;
}

KERNEL takes_a_lock(int *memory, int) {
    __shared__ int lock;
    __shared__ volatile int total;
    if (threadIdx.x == 0) total = lock = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1) != 0) continue;
    total = total + threadIdx.x + 1;
    __threadfence_block();
    atomicExch(&lock, 0);
    __syncthreads();
    if (threadIdx.x == 0) *memory = total;
}
