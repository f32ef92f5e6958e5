// Spreads particles' charges over a grid, each among its four nearest nodes, with atomicAdd and
// with wf_atomic_add. Both run twice. On a GPU the threads' order changes by itself; the second run
// also takes the particles backwards, so that the emulator shows the same.
//     warpfold run particle_to_grid.cu
#include <random>

#include <warpfold_device.cuh>

#include "check.cuh"

constexpr int SIDE = 32, NODES = SIDE * SIDE, PARTICLES = 100000, THREADS = 256;

struct particle {
    float x, y, charge;
};

__device__ void add(float *node, float share) {
    atomicAdd(node, share);
}

__device__ void add(wf_planes<float> node, float share) {
    wf_atomic_add(node, share);
}

template <typename Grid>
__global__ void deposit(Grid grid, const particle *particles, bool backwards) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= PARTICLES) return;
    const particle p = particles[backwards ? PARTICLES - 1 - i : i];
    const int column = int(p.x), row = int(p.y);
    const float right = p.x - column, up = p.y - row;
    for (int dy = 0; dy < 2; dy++)
        for (int dx = 0; dx < 2; dx++) {
            const float weight = (dx ? right : 1 - right) * (dy ? up : 1 - up);
            add(&grid[(row + dy) % SIDE * SIDE + (column + dx) % SIDE], p.charge * weight);
        }
}

constexpr int BLOCKS = (PARTICLES + THREADS - 1) / THREADS;

void deposit_plainly(const particle *particles, bool backwards, float *grid) {
    CHECK(cudaMemset(grid, 0, NODES * sizeof(float)));
    deposit<<<BLOCKS, THREADS>>>(grid, particles, backwards);
    CHECK(cudaGetLastError());
}

void deposit_exactly(const particle *particles, bool backwards, float *grid) {
    void *memory;
    CHECK(cudaMalloc(&memory, NODES * sizeof(wf_cell<float>)));
    CHECK(cudaMemset(memory, 0, NODES * sizeof(wf_cell<float>)));
    const wf_planes<float> cells(memory, NODES);
    deposit<<<BLOCKS, THREADS>>>(cells, particles, backwards);
    CHECK(wf_round_cells(cells, NODES, grid));
    CHECK(cudaFree(memory));
}

void compare_two_runs(const char *name, void (*run)(const particle *, bool, float *),
                      const particle *particles) {
    float *grids;
    CHECK(cudaMallocManaged(&grids, 2 * NODES * sizeof(float)));
    run(particles, false, grids);
    run(particles, true, grids + NODES);
    CHECK(cudaDeviceSynchronize());
    int changed = 0;
    for (int i = 0; i < NODES; i++) changed += grids[i] != grids[NODES + i];
    printf("%-14s %d of %d nodes changed; the first is %.9g, then %.9g\n", name, changed, NODES,
           grids[0], grids[NODES]);
    CHECK(cudaFree(grids));
}

int main() {
    std::mt19937 random(1);
    const auto uniform = [&] { return float(random() >> 8) / (1 << 24); };
    particle *particles;
    CHECK(cudaMallocManaged(&particles, PARTICLES * sizeof(particle)));
    for (int i = 0; i < PARTICLES; i++)
        particles[i] = {SIDE * uniform(), SIDE * uniform(), 2 * uniform() - 1};
    compare_two_runs("atomicAdd:", deposit_plainly, particles);
    compare_two_runs("wf_atomic_add:", deposit_exactly, particles);
    CHECK(cudaFree(particles));
}
