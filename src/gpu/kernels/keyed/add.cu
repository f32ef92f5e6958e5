/* The kernels that read elements on the route through cells. params.h explains the terms, and
 * common/fragment.cuh lists what a compilation defines. */
#include "gpu/kernels/keyed/table.cuh"

/* ---- Choosing the window --------------------------------------------------------------------- */

/* An element counts in the bin of the exponent that its magnitude is below; a product, in that of
 * half its exponent. */
enum { BIN_EXPONENTS = 4, BINS = (1024 - WF_SUM_LOW_EXPONENT) / BIN_EXPONENTS + 1 };

DEVICE void count_exponents(uint32_t *bins, const keyed_fragment *values) {
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        const number x = number_at(values, 0, i), y = number_at(values, FACTORS - 1, i);
        const int twice = x.exponent + magnitude_bits(values->kind[0]) + y.exponent +
                          magnitude_bits(values->kind[FACTORS - 1]) - 2 * WF_SUM_LOW_EXPONENT;
        if (x.magnitude && y.magnitude && !x.is_special && !y.is_special)
            atomicAdd(&bins[(twice - 1) / (2 * BIN_EXPONENTS) + 1], 1);
    }
}

/* One block samples the data. The window goes a margin above the largest values that it finds,
 * since those decide their groups, unless they are outliers: it must hold at least half as many of
 * the samples as it could. */
KEYED_KERNEL(wf_window_kernel, WF_TABLE_THREADS, 1) {
    enum { TURNS = 2 };
    __shared__ uint32_t bins[BINS], most_held, top_bin;
    for (uint32_t bin = threadIdx.x; bin < BINS; bin += blockDim.x) bins[bin] = 0;
    if (!threadIdx.x) most_held = top_bin = 0;
    __syncthreads();
    const uint64_t count = params.within.count, samples = TURNS * warps_in_block();
    const uint64_t spacing = max(count / samples, (uint64_t)TILE);
#pragma unroll 1
    for (uint64_t first = warp_index() * spacing; first < count;
         first += warps_in_block() * spacing) {
        keyed_tile in;
        load_tile(&in, &params, &keyed, first, (uint32_t)min(count - first, (uint64_t)TILE));
        count_exponents(bins, &in.values);
    }
    __syncthreads();
    static_assert((int)BINS <= WF_TABLE_THREADS, "a thread tries each bin");
    const int span = keyed.cell.span, margin = span / 4, bin = (int)threadIdx.x;
    uint32_t held = 0;
    if (bin < BINS && bins[bin])
        for (int below = max(bin - span / 3 / BIN_EXPONENTS, 0); below <= bin; below++)
            held += bins[below];
    if (held) atomicMax(&most_held, held);
    __syncthreads();
    if (held && 2 * held >= most_held) atomicMax(&top_bin, (uint32_t)bin);
    __syncthreads();
    if (threadIdx.x) return;
    /* Where the sample is all zeros, the guess is that other values are near 1. */
    const int found = most_held ? (int)top_bin * BIN_EXPONENTS + WF_SUM_LOW_EXPONENT : 0;
    keyed.flags->top = max(min(found + margin, keyed.cell.highest_top), WF_SUM_LOW_EXPONENT + span);
}

/* ---- Adding ---------------------------------------------------------------------------------- */

KEYED_KERNEL(wf_table_kernel, WF_TABLE_THREADS, 1) {
    add_through_table(&params, &keyed);
}

KEYED_KERNEL(wf_deal_kernel, WF_TABLE_THREADS, 1) {
    deal_elements(&params, &keyed);
}

KEYED_KERNEL(wf_direct_kernel, WF_KEYED_THREADS, 3) {
    const window in_window = window_of(&keyed);
#pragma unroll 1
    for (uint32_t at = warp_in_grid() * TILE; at < keyed.count; at += warps_in_grid() * TILE) {
        keyed_tile in;
        load_tile(&in, &params, &keyed, keyed.first + at, keyed.count - at);
        drop_outputs(&in);
        add_to_cells(cells_in(&keyed), in.output, &in.values, &keyed.cell, &in_window);
        __syncwarp(); /* so that the lanes go on together */
    }
}

/* ---- Finding the extremes' positions --------------------------------------------------------- */

struct alignas(2 * sizeof(value)) rank_pair {
    value of[2];
};

/* Once the extremes are known, the data is read again. That keeps positions out of the tables and
 * the dealt arrays, and needs no atomic that is wider than a value. */
KEYED_KERNEL(wf_positions_kernel, WF_TABLE_THREADS, 1) {
    const rank_pair *best = (const rank_pair *)keyed.cells;
    rank_pair *cache = (rank_pair *)dynamic_shared();
    if (keyed.caches_extremes) {
        for (uint32_t i = threadIdx.x; i < keyed.outputs; i += blockDim.x) cache[i] = best[i];
        __syncthreads();
    }
    const uint32_t step = warps_in_grid() * TILE;
#pragma unroll 1
    for (uint32_t at = warp_in_grid() * TILE; at < keyed.count; at += step) {
        keyed_tile in;
        load_tile(&in, &params, &keyed, keyed.first + at, keyed.count - at);
        drop_outputs(&in);
        rank_pair ranks[TILE_ITEMS];
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++) {
            const uint32_t output = in.output[i] == NO_OUTPUT ? 0 : in.output[i];
            ranks[i] = keyed.caches_extremes ? cache[output] : best[output];
        }
        uint32_t found = 0;
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++)
#pragma unroll
            for (int which = WF_LEAST; which <= WF_GREATEST; which++)
                if (rank_of(in.values.factor[0][i], in.values.kind[0], which) == ranks[i].of[which])
                    found |= 1u << (2 * i + which);
#pragma unroll 1
        for (; found; found &= found - 1) {
            const int i = (__ffs(found) - 1) / 2, which = (__ffs(found) - 1) % 2;
            const uint32_t output = item_of(in.output, i);
            if (output != NO_OUTPUT)
                keep_first(&keyed.positions[2 * (uint64_t)output + which],
                           position_of(keyed.first + at + lane_index() + i * WF_WARP, &keyed));
        }
        __syncwarp(); /* or the lanes that found some might run apart from the others for good */
    }
}
