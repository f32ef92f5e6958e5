/* Redoes the marked outputs, in cells that have no window. It ends at once if there are none.
 *
 * Only the device knows how many are marked, and the scratch may not hold all their cells. So one
 * launch makes as many *rounds* as that takes, each of several steps. A step is a task for each
 * block of the grid. Blocks take tasks in order, and start one when those of the earlier steps have
 * ended. Running blocks have taken all of those, so none waits for a block that has not started. */
#include "gpu/kernels/keyed/round.cuh"

/* A task's warps, among all those of its step. */
struct task_warps {
    uint32_t warp, warps;
};

/* The marked outputs are numbered, and a round has a cell for each of a range of those. */
struct redo_round {
    uint32_t first, count;
    uint32_t copies; /* of each cell, so that the elements of a few large groups don't all queue */
};

DEVICE wf_marks read_marks(const wf_keyed_params *keyed, uint32_t word) {
    const uint64_t both = __ldcg((const unsigned long long *)&keyed->marks[word]);
    return wf_marks{(uint32_t)both, (uint32_t)(both >> 32)};
}

DEVICE uint32_t count_mark_words(const wf_keyed_params *keyed) {
    return (keyed->outputs + WF_WARP - 1) / WF_WARP;
}

DEVICE bool has_any_of(wf_marks marks, const redo_round *round) {
    return marks.bits && marks.first < round->first + round->count &&
           marks.first + __popc(marks.bits) > round->first;
}

/* The first copy of an output's cell in this round, or NO_OUTPUT. */
DEVICE uint32_t cell_of(wf_marks marks, uint32_t output, const redo_round *round) {
    const uint32_t bit = 1u << output % WF_WARP;
    const uint32_t number = marks.first + __popc(marks.bits & (bit - 1)) - round->first;
    return marks.bits & bit && number < round->count ? number * round->copies : NO_OUTPUT;
}

/* ---- The steps ------------------------------------------------------------------------------- */

DEVICE void number_marks(const wf_keyed_params *keyed, task_warps us) {
    const uint32_t words = count_mark_words(keyed);
#pragma unroll 1
    for (uint32_t first = us.warp * WF_WARP; first < words; first += us.warps * WF_WARP) {
        const uint32_t word = first + lane_index(),
                       bits = word < words ? keyed->marks[word].bits : 0;
        if (!__any_sync(ALL_LANES, bits)) continue;
        const uint32_t number = allot(&keyed->flags->marked, __popc(bits));
        if (bits) keyed->marks[word].first = number;
    }
}

DEVICE void clear_cells(const wf_keyed_params *keyed, const redo_round *round, task_warps us) {
    const uint64_t cells = round->count * round->copies;
#pragma unroll 1
    for (uint64_t cell = us.warp * WF_WARP + lane_index(); cell < cells; cell += us.warps * WF_WARP)
        for (uint32_t word = 0; word < keyed->cell.words; word++)
            *word_of(cells_in(keyed), (uint32_t)cell, word) = 0;
}

/* Every lane takes part. The values are loaded only if some of them are wanted. */
DEVICE void add_marked(const wf_group_params *params, const wf_keyed_params *keyed,
                       const redo_round *round, uint64_t first, uint32_t count) {
    uint32_t cell[TILE_ITEMS];
    wf_marks marks[TILE_ITEMS];
    find_outputs(cell, keyed, first, count);
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++)
        marks[i] = cell[i] == NO_OUTPUT ? wf_marks{} : read_marks(keyed, cell[i] / WF_WARP);
    bool has_any = false;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        cell[i] = cell_of(marks[i], cell[i], round);
        has_any |= cell[i] != NO_OUTPUT;
    }
    if (!has_any) return;
    keyed_fragment values;
    load_values(&values, params, first, count);
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++)
        if (cell[i] != NO_OUTPUT)
            cell[i] = values.included >> i & 1 ? cell[i] + lane_index() % round->copies : NO_OUTPUT;
    const window whole = window_of(keyed);
    add_to_cells(cells_in(keyed), cell, &values, &keyed->cell, &whole);
}

/* The elements of wide rows are taken a tile of one row at a time. One lane looks at the marks of
 * all that tile's outputs, so an unmarked group costs little more than reading its keys. */
DEVICE void add_elements(const wf_group_params *params, const wf_keyed_params *keyed,
                         const redo_round *round, task_warps us) {
    const uint64_t elements = params->within.count;
    const uint32_t inner = keyed->inner, row_tiles = (inner + TILE - 1) / TILE;
    const bool are_wide = inner >= WF_WARP;
    const uint64_t tiles = are_wide ? elements / inner * row_tiles : (elements + TILE - 1) / TILE;
    const uint32_t at_once = are_wide ? WF_WARP : 1;
#pragma unroll 1
    for (uint64_t turn = us.warp * at_once; turn < tiles; turn += us.warps * at_once) {
        uint64_t first = turn * TILE;
        uint32_t count = lane_index() ? 0 : (uint32_t)min(elements - first, (uint64_t)TILE);
        if (are_wide) {
            const uint64_t mine = min(turn + lane_index(), tiles - 1), row = mine / row_tiles;
            const uint32_t column = (uint32_t)(mine - row * row_tiles) * TILE;
            const uint32_t slab = (uint32_t)(row / keyed->length);
            const uint64_t group = group_of(load_key(keyed, row - slab * keyed->length), keyed);
            const uint32_t output = (slab * keyed->groups + (uint32_t)group) * inner + column;
            first = row * inner + column;
            count = min(inner - column, (uint32_t)TILE);
            bool is_wanted = false;
            for (uint32_t word = output / WF_WARP; word * WF_WARP < output + count; word++)
                is_wanted |= has_any_of(read_marks(keyed, word), round);
            if (!is_wanted || turn + lane_index() >= tiles) count = 0;
        }
#pragma unroll 1
        for (uint32_t wanted = __ballot_sync(ALL_LANES, count); wanted; wanted &= wanted - 1) {
            const int lane = __ffs(wanted) - 1;
            add_marked(params, keyed, round, __shfl_sync(ALL_LANES, first, lane),
                       __shfl_sync(ALL_LANES, count, lane));
            __syncwarp(); /* so that the lanes go on together */
        }
    }
}

DEVICE void merge_copies(const wf_keyed_params *keyed, const redo_round *round, task_warps us) {
    const global_cells cells = cells_in(keyed);
    const uint32_t words = keyed->cell.words;
    if (round->copies == 1) return;
#pragma unroll 1
    for (uint32_t i = us.warp; i < round->count * words; i += us.warps) {
        const uint32_t cell = i / words * WF_WARP, word = i % words;
        const int32_t mine = lane_index() ? read_word(keyed, cell + lane_index(), word) : 0;
        const int64_t total = warp_sum(mine);
        if (word == keyed->cell.flags && mine) atomicOr(word_of(cells, cell, word), mine);
        if (word != keyed->cell.flags && !lane_index())
            add_to_digits(word_of(cells, cell, word), cells.count, total);
    }
}

DEVICE void round_marked(const wf_group_params *params, const wf_keyed_params *keyed,
                         const redo_round *round, task_warps us) {
    const uint32_t words = count_mark_words(keyed);
#pragma unroll 1
    for (uint64_t first = us.warp; first < words; first += (uint64_t)us.warps * WF_WARP) {
        const uint64_t mine = first + lane_index() * us.warps;
        const bool is_wanted = mine < words && has_any_of(read_marks(keyed, (uint32_t)mine), round);
#pragma unroll 1
        for (uint32_t wanted = __ballot_sync(ALL_LANES, is_wanted); wanted; wanted &= wanted - 1) {
            const uint32_t word = (uint32_t)first + (__ffs(wanted) - 1) * us.warps;
            const uint32_t output = word * WF_WARP + lane_index();
            round_cell(params, keyed, cell_of(read_marks(keyed, word), output, round), output);
        }
    }
}

/* ---- The order of the steps ------------------------------------------------------------------ */

/* Every thread takes part. Ends the block's task, if it has one, and waits to start the next. */
DEVICE uint32_t next_task(wf_keyed_flags *flags, bool has_task) {
    __shared__ uint32_t task;
    __threadfence();
    __syncthreads();
    if (!threadIdx.x) {
        if (has_task) atomicAdd(&flags->ended, 1);
        task = atomicAdd(&flags->begun, 1);
        while (atomicAdd(&flags->ended, 0) < task - task % gridDim.x) __nanosleep(200);
        __threadfence();
    }
    __syncthreads();
    return task;
}

DEVICE void redo_marked(const wf_group_params *params, const wf_keyed_params *keyed) {
    enum { CLEAR, ADD, MERGE, ROUND, STEPS, MOST_COPIED = 1024 };
    const uint32_t capacity = keyed->cell_count;
#pragma unroll 1
    for (uint32_t task = next_task(keyed->flags, false);; task = next_task(keyed->flags, true)) {
        const task_warps us = {task % gridDim.x * warps_in_block() + warp_index(), warps_in_grid()};
        if (task < gridDim.x) {
            number_marks(keyed, us);
            continue;
        }
        const uint32_t step = task / gridDim.x - 1, marked = __ldcg(&keyed->flags->marked);
        const uint64_t first = (uint64_t)(step / STEPS) * capacity;
        /* A block takes one task past the last round, so all of those are in one step. */
        if (first >= marked) return;
        const bool is_copied = marked <= min(capacity / WF_WARP, (uint32_t)MOST_COPIED);
        const redo_round round = {(uint32_t)first, min(marked - (uint32_t)first, capacity),
                                  is_copied ? (uint32_t)WF_WARP : 1};
        if (step % STEPS == CLEAR) clear_cells(keyed, &round, us);
        if (step % STEPS == ADD) add_elements(params, keyed, &round, us);
        if (step % STEPS == MERGE) merge_copies(keyed, &round, us);
        if (step % STEPS == ROUND) round_marked(params, keyed, &round, us);
    }
}

/* After a bad key nothing is marked, so the keys that this reads are good. */
KEYED_KERNEL(wf_redo_kernel, WF_KEYED_THREADS, 3) {
    if (keyed.flags->has_marks) redo_marked(&params, &keyed);
    end_call(&params, &keyed);
}
