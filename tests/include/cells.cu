/* The kernels of test_device_header.c. SUMMED is float or double. */
#include <warpfold_device.cuh>

typedef wf_cell<SUMMED> cell;
typedef wf_planes<SUMMED> planes;

template <typename Cells, typename Addend>
__global__ void scatter(Cells cells, const int *keys, const Addend *values, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        wf_atomic_add(&cells[keys[i]], values[i]);
}

/* Each block sums a share of the values in shared memory, some cells at a time, and merges them. */
__global__ void scatter_in_blocks(planes cells, const int *keys, const SUMMED *values, int count) {
    constexpr int AT_ONCE = 128;
    __shared__ cell local[AT_ONCE];
    const int share = count / gridDim.x + 1, start = blockIdx.x * share;
    for (int first = 0; first < int(cells.stride); first += AT_ONCE) {
        for (int k = threadIdx.x; k < AT_ONCE; k += blockDim.x) local[k] = {};
        __syncthreads();
        for (int i = start + threadIdx.x; i < min(start + share, count); i += blockDim.x)
            if (keys[i] >= first && keys[i] < first + AT_ONCE)
                wf_atomic_add(local + (keys[i] - first), values[i]);
        __syncthreads();
        for (int k = threadIdx.x; k < min(AT_ONCE, int(cells.stride) - first); k += blockDim.x)
            wf_atomic_merge(cells + first + k, &local[k]);
        __syncthreads();
    }
}

/* A block of one thread for each cell multiplies its sum by 2^times. */
__global__ void double_up(cell *cells, int times) {
    __shared__ cell copy;
    for (int i = 0; i < times; i++) {
        copy = cells[blockIdx.x];
        wf_atomic_merge(&cells[blockIdx.x], &copy);
        __threadfence();
    }
}
