/* Reduces wide rows by key, once sort.cu has put their positions in order. Neighbouring lanes take
 * neighbouring columns of a group, and keep the fast path's state for each. No atomic is needed,
 * and each result is written once. params.h explains the terms. Besides what common/fragment.cuh
 * lists, a compilation defines FAMILY. */
#include "gpu/kernels/groups/work_item.cuh"
#include "gpu/kernels/keyed/load.cuh"
#include "gpu/kernels/keyed/results.cuh"

DEVICE void merge_subwarp(state *mine, const wf_group_params *params, const work_item *at) {
#pragma unroll 1
    for (uint32_t distance = at->spacing; distance < WF_WARP; distance *= 2)
        merge_lane(mine, distance, params);
}

#include "gpu/kernels/groups/splits.cuh"

/* ---- Reading --------------------------------------------------------------------------------- */

/* The rows that a lane has loaded: every `step`th of the sorted order, from one place on. */
struct loaded_rows {
    const uint32_t *order;
    uint32_t step;
    uint64_t index_stride;
};

DEVICE uint64_t index_of(const loaded_rows *in, const wf_strided_input *, int i) {
    return in->order[i * in->step] * in->index_stride;
}

/* Where an operand has a column's element at position 0. */
DEVICE const char *column_start(const wf_group_params *params, const wf_rows_plan *rows, int o,
                                uint32_t slab, uint32_t column) {
    return (const char *)params->within.data[o] + slab * rows->outer[o] + column * rows->inner[o];
}

#if IS_GENERIC

template <int WIDTH>
DEVICE void add_rows(state *mine, const uint32_t *position, uint32_t included,
                     const loaded_rows *from, const wf_group_params *params,
                     const wf_rows_plan *rows, uint32_t slab, uint32_t column) {
    const wf_strided_input *within = &params->within;
    if (within->data[WF_KERNEL_MASK]) {
        const char *mask = column_start(params, rows, WF_KERNEL_MASK, slab, column);
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++)
            if (!load_flag(mask + position[i] * rows->along[WF_KERNEL_MASK],
                           within->format[WF_KERNEL_MASK].bytes))
                included &= ~(1u << i);
    }
    tile in = {{}, included, 0, 0};
#pragma unroll
    for (int o = 0; o < OPERANDS; o++) {
        const char *start = column_start(params, rows, o, slab, column);
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++)
            if (included >> i & 1)
                in.bits[o][i] =
                    load_bits(start + position[i] * rows->along[o], within->format[o].bytes);
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++)
            in.bits[o][i] = with_low_word_at_most(in.bits[o][i], within->is_bool[o] ? 1 : ~0u);
    }
    keyed_fragment values;
    unpack(&values, &in, within, &params->scalars);
    drop_excluded(&values, params->skip_nan);
    add_fragment(mine, &values, from, params);
}

#else

template <int WIDTH> struct alignas(WIDTH *WF_ELEMENT_BYTES) columns { element_bits of[WIDTH]; };

template <int WIDTH>
DEVICE void add_rows(state *mine, const uint32_t *position, uint32_t included,
                     const loaded_rows *from, const wf_group_params *params,
                     const wf_rows_plan *rows, uint32_t slab, uint32_t column) {
    const char *start = column_start(params, rows, 0, slab, column);
    columns<WIDTH> row[TILE_ITEMS] = {};
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++)
        if (included >> i & 1)
            row[i] = *(const columns<WIDTH> *)(start + position[i] * rows->along[0]);
#pragma unroll
    for (int w = 0; w < WIDTH; w++) {
        element_bits bits[TILE_ITEMS];
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++) bits[i] = row[i].of[w];
        keyed_fragment values;
        take_values(&values, bits, included, params);
        add_fragment(&mine[w], &values, from, params);
    }
}

#endif

/* Starts WIDTH states, and adds every `step`th row from place `begin` of the order up to `end`. */
template <int WIDTH>
DEVICE void read_rows(state *mine, const wf_group_params *params, const wf_keyed_params *keyed,
                      uint32_t slab, uint32_t column, uint32_t begin, uint32_t end, uint32_t step) {
#pragma unroll
    for (int w = 0; w < WIDTH; w++) mine[w] = start_state(params);
#pragma unroll 1
    for (; begin < end; begin += TILE_ITEMS * step) {
        const loaded_rows from = {keyed->rows.order + begin, step, keyed->index_stride};
        uint32_t position[TILE_ITEMS], included = 0;
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++) {
            const bool is_there = begin + i * step < end;
            position[i] = is_there ? __ldg(from.order + i * step) : 0;
            included |= (uint32_t)is_there << i;
        }
        add_rows<WIDTH>(mine, position, included, &from, params, &keyed->rows, slab, column);
    }
}

DEVICE void write_or_mark(state *mine, const wf_group_params *params, const wf_keyed_params *keyed,
                          uint32_t output) {
    if (!try_results(mine, params, keyed, output)) return;
    atomicOr(&keyed->marks[output / WF_WARP].bits, 1u << output % WF_WARP);
    if (!__ldcg(&keyed->flags->has_marks)) atomicOr(&keyed->flags->has_marks, 1);
}

/* ---- Dealing the groups out ------------------------------------------------------------------ */

/* A lane reads its columns of a short group by itself. */
template <int WIDTH>
DEVICE void reduce_short_groups(const wf_group_params *params, const wf_keyed_params *keyed) {
    const wf_rows_plan *rows = &keyed->rows;
#pragma unroll 1
    for (uint64_t first = warp_in_grid() * WF_WARP * WIDTH; first < keyed->outputs;
         first += warps_in_grid() * WF_WARP * WIDTH) {
        const uint32_t output = (uint32_t)first + lane_index() * WIDTH, row = output / keyed->inner;
        const uint32_t slab = keyed->outer > 1 ? row / keyed->groups : 0;
        const uint32_t group = output < keyed->outputs ? row - slab * keyed->groups : 0;
        const uint32_t count = __ldg(&rows->counts[group]), end = __ldg(&rows->ends[group]);
        if (output < keyed->outputs && count <= rows->stretch) {
            state mine[WIDTH];
            read_rows<WIDTH>(mine, params, keyed, slab, output - row * keyed->inner, end - count,
                             end, 1);
#pragma unroll
            for (int w = 0; w < WIDTH; w++) write_or_mark(&mine[w], params, keyed, output + w);
        }
        __syncwarp(); /* so that the lanes go on together */
    }
}

/* A warp reads one stretch of a long group, in one tile of its columns. A group that crosses from
 * stretch a to b has tickets 2a to a + b, and the next starts at 2b, so no two share one. */
template <int WIDTH>
DEVICE void reduce_split(const wf_group_params *params, const wf_keyed_params *keyed,
                         uint32_t group, uint32_t stretch, uint32_t slab, uint32_t tile_number) {
    const wf_rows_plan *rows = &keyed->rows;
    const uint32_t count = __ldg(&rows->counts[group]), end = __ldg(&rows->ends[group]);
    if (count <= rows->stretch) return;
    const uint32_t begin = end - count, first_stretch = begin / rows->stretch;
    work_item at = {};
    at.subwarps = at.spacing = rows->subwarps;
    at.lanes = WF_WARP / at.subwarps;
    at.subwarp = lane_index() & (at.subwarps - 1);
    at.rank = lane_index() / at.subwarps;
    at.split = stretch - first_stretch;
    at.splits = (end - 1) / rows->stretch - first_stretch + 1;
    const uint32_t column = (tile_number * at.subwarps + at.subwarp) * WIDTH;
    const bool is_there = column < keyed->inner;
    state mine[WIDTH];
    read_rows<WIDTH>(mine, params, keyed, slab, column,
                     max(begin, stretch * rows->stretch) + at.rank,
                     is_there ? min(end, (stretch + 1) * rows->stretch) : 0, at.lanes);
#pragma unroll 1
    for (int w = 0; w < WIDTH; w++) {
        state next = mine[0];
#pragma unroll
        for (int i = 0; i + 1 < WIDTH; i++) mine[i] = mine[i + 1];
        at.first_ticket = 2 * (((slab * rows->tiles + tile_number) * WIDTH + w) * rows->stretches +
                               first_stretch);
        if (merge_splits(&next, params, &at) && is_there && !at.rank)
            write_or_mark(&next, params, keyed,
                          (slab * keyed->groups + group) * keyed->inner + column + w);
        __syncwarp();
    }
}

/* A group that is longer than a stretch has the first or the last place of each that it crosses. */
template <int WIDTH>
DEVICE void reduce_long_groups(const wf_group_params *params, const wf_keyed_params *keyed) {
    const wf_rows_plan *rows = &keyed->rows;
    const uint32_t slab_items = rows->stretches * rows->tiles;
#pragma unroll 1
    for (uint32_t item = warp_in_grid(); item < keyed->outer * slab_items;
         item += warps_in_grid()) {
        const uint32_t stretch = item % slab_items / rows->tiles, first = stretch * rows->stretch;
        const uint32_t last = min(first + rows->stretch, (uint32_t)keyed->length) - 1;
        const uint32_t before = (uint32_t)group_of(load_key(keyed, rows->order[first]), keyed),
                       after = (uint32_t)group_of(load_key(keyed, rows->order[last]), keyed);
#pragma unroll 1
        for (uint32_t group = before;; group = after) {
            reduce_split<WIDTH>(params, keyed, group, stretch, item / slab_items,
                                item % rows->tiles);
            if (group == after) break;
        }
    }
}

/* After a bad key, no result is written. */
template <int WIDTH>
DEVICE void reduce_rows(const wf_group_params *params, const wf_keyed_params *keyed) {
    if (keyed->flags->bad_position) return;
    reduce_long_groups<WIDTH>(params, keyed);
    reduce_short_groups<WIDTH>(params, keyed);
}

KEYED_KERNEL(wf_rows_kernel, WF_KEYED_THREADS, HAS_ONE_MOMENT ? 4 : IS_GENERIC ? 2 : 3) {
    reduce_rows<1>(&params, &keyed);
}

#if HAS_ONE_MOMENT
KEYED_KERNEL(wf_wide_rows_kernel, WF_KEYED_THREADS, 3) {
    reduce_rows<WF_ROW_WIDTH(WF_ELEMENT_BYTES)>(&params, &keyed);
}
#endif
