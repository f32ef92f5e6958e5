/* The kernels that read the outputs' cells: to round them, or to give the host their aggregates.
 * One generic compilation serves every type, map and number of operands. */
#include "gpu/kernels/keyed/round.cuh"

/* Asks the L2 cache for a line. Unlike a load that is issued early, this takes no registers. */
DEVICE void prefetch_line(uint64_t address) {
#ifdef WF_EMULATED
    (void)address;
#else
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
}

DEVICE void clear_cell(const wf_keyed_params *keyed, uint32_t cell) {
    const wf_cell_layout *layout = &keyed->cell;
    for (uint32_t i = 0; i < layout->flags; i++) keyed->cells[cell * layout->flags + i] = 0;
    for (uint32_t word = layout->flags; word < layout->words; word++)
        *word_of(cells_in(keyed), cell, word) = 0;
    if (keyed->positions) keyed->positions[2 * cell] = keyed->positions[2 * cell + 1] = 0;
}

/* After a bad key, no result is written. */
KEYED_KERNEL(wf_round_cells_kernel, WF_KEYED_THREADS, 3) {
    const bool has_bad_key = keyed.flags->bad_position;
#pragma unroll 1
    for (uint64_t first = warp_in_grid() * WF_WARP; first < keyed.outputs;
         first += warps_in_grid() * WF_WARP) {
        const uint32_t output = (uint32_t)first + lane_index();
        const bool is_there = output < keyed.outputs;
        const uint64_t next = first + warps_in_grid() * WF_WARP;
        const uint32_t word = keyed.cell.flags + lane_index();
        if (next < keyed.outputs && word < keyed.cell.words)
            prefetch_line((uint64_t)word_of(cells_in(&keyed), (uint32_t)next, word));
        const bool is_marked =
            round_cell(&params, &keyed, is_there && !has_bad_key ? output : NO_OUTPUT, output);
        if (keyed.clears_cells && is_there) clear_cell(&keyed, output);
        if (!keyed.marks) continue;
        const uint32_t marked = __ballot_sync(ALL_LANES, is_marked);
        if (lane_index()) continue;
        keyed.marks[first / WF_WARP].bits = marked;
        if (marked && !__ldcg(&keyed.flags->has_marks)) atomicOr(&keyed.flags->has_marks, 1);
    }
    /* With no redo to follow there is no window, so only a bad key leaves a flag to clear. */
    if (!keyed.marks && has_bad_key) end_call(&params, &keyed);
}

/* The aggregates are zeros at first, and have exact.aggregate_words each. */
KEYED_KERNEL(wf_export_cells_kernel, WF_KEYED_THREADS, 1) {
    const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x, cell = (uint32_t)keyed.first + i;
    if (i < keyed.count) {
        wf_aggregate *to = (wf_aggregate *)(params.aggregates + i * params.exact.aggregate_words);
        copy_moments(to, &keyed, cell);
        for (int which = WF_LEAST; which <= WF_GREATEST; which++)
            if (keyed.cell.extreme_words && to->count)
                to->extreme[which] = extreme_of(read_extreme(&keyed, cell, which),
                                                kind_of(&params.within, 0), which, params.origin);
    }
    end_call(&params, &keyed);
}
