/* Adds elements to a table of cells in shared memory, and the table to the outputs' own cells.
 *
 * Atomics on one word go one by one. So where there is room, lanes have different copies of each
 * cell. Where there isn't, each warp has copies of one more cell, which stands in for its *hot*
 * output: the commonest of skewed keys, or the current one of sorted keys. */
#ifndef WF_GPU_KERNELS_KEYED_TABLE_CUH
#define WF_GPU_KERNELS_KEYED_TABLE_CUH

#include "gpu/kernels/keyed/deal.cuh"
#include "gpu/kernels/keyed/ordinary.cuh"

/* ---- Emptying a table ------------------------------------------------------------------------ */

/* Moves one word of `copies` neighbouring cells to an output's cell; words 0 and 1 stand for the
 * extremes. Threads start at different copies, which are in different banks. */
DEVICE void move_word(shared_cells table, uint32_t first_cell, uint32_t copies, uint32_t word,
                      const wf_keyed_params *keyed, uint32_t output) {
    const global_cells cells = cells_in(keyed);
    if (word < keyed->cell.flags) {
        if (word > WF_GREATEST) return;
        value best = 0;
#pragma unroll 1
        for (uint32_t i = 0; i < copies; i++) {
            value *rank = ranks_of(table, first_cell + ((i + threadIdx.x) & (copies - 1))) + word;
            best = max(best, *rank);
            *rank = 0;
        }
        if (best) raise_rank(ranks_of(cells, output) + word, best);
        return;
    }
    int32_t *words = word_of(table, first_cell, word), flags = 0;
    int64_t total = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < copies; i++) {
        int32_t *copy = words + ((i + threadIdx.x) & (copies - 1));
        total += *copy;
        flags |= *copy;
        *copy = 0;
    }
    if (!flags) return;
    if (word == keyed->cell.flags)
        atomicOr(word_of(cells, output, word), flags);
    else
        add_to_digits(word_of(cells, output, word), cells.count, total);
}

/* The outputs that a block's table has at present. */
struct slice {
    uint32_t first, keys;
    uint32_t first_key; /* what the loader calls the first; a dealt key counts from its part */
    bool is_dealt;
};

DEVICE uint32_t first_hot_cell(const wf_table_plan *plan) {
    return (plan->keys << plan->copy_bits) + warp_index() * plan->hot_copies;
}

/* Every lane takes part. */
DEVICE void empty_hot_cell(shared_cells table, const wf_keyed_params *keyed, const slice *of,
                           uint32_t hot) {
    if (hot == NO_OUTPUT) return;
    __syncwarp();
#pragma unroll 1
    for (uint32_t word = lane_index(); word < keyed->cell.words; word += WF_WARP)
        move_word(table, first_hot_cell(&keyed->table), keyed->table.hot_copies, word, keyed,
                  of->first + hot);
    __syncwarp();
}

/* Every thread takes part. */
DEVICE void empty_table(shared_cells table, const wf_keyed_params *keyed, const slice *of) {
    const uint32_t bits = keyed->table.copy_bits;
    __syncthreads();
    uint32_t word = threadIdx.x / of->keys, key = threadIdx.x % of->keys;
    const uint32_t word_step = blockDim.x / of->keys, key_step = blockDim.x % of->keys;
#pragma unroll 1
    while (word < keyed->cell.words) {
        move_word(table, key << bits, 1u << bits, word, keyed, of->first + key);
        key += key_step;
        word += word_step + (key >= of->keys);
        if (key >= of->keys) key -= of->keys;
    }
    __syncthreads();
}

/* ---- Filling it ------------------------------------------------------------------------------ */

/* Looks at one key of each lane, and returns that of lane `turn` if it is clearly commoner there
 * than the hot one. Otherwise it returns the hot one. */
DEVICE uint32_t choose_hot(uint32_t key, uint32_t hot, uint32_t turn, uint32_t keys) {
    enum { CLEAR_LEAD = 6 };
    const uint32_t rival = __shfl_sync(ALL_LANES, key, turn % WF_WARP);
    const int lead = __popc(__ballot_sync(ALL_LANES, key == rival)) -
                     __popc(__ballot_sync(ALL_LANES, key == hot));
    return lead >= CLEAR_LEAD && rival < keys ? rival : hot;
}

/* Adds elements `begin` to `end` - 1 of the launch, or of the dealt arrays. */
DEVICE void fill_table(shared_cells table, const wf_group_params *params,
                       const wf_keyed_params *keyed, const slice *of, uint32_t begin,
                       uint32_t end) {
    const wf_table_plan *plan = &keyed->table;
    const window in_window = window_of(keyed);
    const uint32_t step = blockDim.x * TILE_ITEMS;
    const uint32_t copies = 1u << plan->copy_bits, copy = lane_index() & (copies - 1);
    const uint32_t hot_cell = first_hot_cell(plan) + (lane_index() & (plan->hot_copies - 1));
    const uint32_t spare_cell = plan->cells - WF_WARP + lane_index();
    const ordinary_range range = range_of(&keyed->cell, &in_window);
    uint32_t hot = NO_OUTPUT, turn = 0;
    /* In the input itself, what this adds before `begin` is in earlier parts, and so not ours. */
    uint32_t at = begin / RUN * RUN + warp_index() * TILE;
    lookahead ahead = of->is_dealt ? look_at_dealt(&keyed->deal, at, step)
                                   : look_at(params, keyed, keyed->first + at, step);
#pragma unroll 1
    for (; at < end; at += step) {
        keyed_tile in;
        if (at + step + TILE <= end) look_ahead(&ahead);
        if (of->is_dealt)
            load_dealt_tile(&in, params, &keyed->deal, at, begin, end);
        else
            load_tile_in_any_order(&in, params, keyed, keyed->first + at, end - at);
        drop_outputs(&in);
        if (plan->hot_copies) {
            const uint32_t next =
                choose_hot(in.output[TILE_ITEMS / 2] - of->first_key, hot, turn++, of->keys);
            if (next != hot) empty_hot_cell(table, keyed, of, hot);
            hot = next;
        }
        uint32_t cell[TILE_ITEMS], highest = 0;
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++) {
            const uint32_t key = in.output[i] - of->first_key, usual = key * copies + copy;
            cell[i] = key == hot ? hot_cell : usual;
            highest = max(highest, key);
        }
        if (highest >= of->keys) {
#pragma unroll
            for (int i = 0; i < TILE_ITEMS; i++) {
                const bool is_ours = in.output[i] - of->first_key < of->keys;
                cell[i] = is_ours ? cell[i] : spare_cell;
                in.values.factor[0][i] = is_ours ? in.values.factor[0][i] : 0;
            }
        }
        add_count_and_extremes(table, cell, &in.values, &keyed->cell);
        if (!IS_DOT && __all_sync(ALL_LANES, are_ordinary(&in.values, range)))
            add_ordinary_moments(table, cell, &in.values, &keyed->cell, &in_window);
        else
            add_any_moments(table, cell, &in.values, &keyed->cell, &in_window);
        __syncwarp(); /* so that the lanes go on together */
    }
    empty_hot_cell(table, keyed, of, hot);
}

/* The last part that starts at or before a place. */
DEVICE uint32_t find_part(const wf_deal_plan *deal, uint32_t place) {
    uint32_t part = 0;
#pragma unroll 1
    for (uint32_t step = WF_MOST_PARTS / 2; step; step /= 2)
        if (part + step < deal->parts && deal->starts[part + step] <= place) part += step;
    return part;
}

/* Each x of the grid takes an equal share of the elements, whatever parts those are in, and each y
 * takes a slice of a part's outputs. Without a deal, all the outputs are one part. */
DEVICE void add_through_table(const wf_group_params *params, const wf_keyed_params *keyed) {
    const wf_deal_plan *deal = &keyed->deal;
    const shared_cells table = {(int32_t *)dynamic_shared(), keyed->table.cells};
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < table.count * keyed->cell.words / 4; i += blockDim.x)
        ((uint4 *)table.words)[i] = make_uint4(0, 0, 0, 0);
    __syncthreads();
    const uint32_t count = deal->parts ? deal->starts[deal->parts] : keyed->count;
    const uint32_t share = (count / gridDim.x / TILE + 1) * TILE;
    const uint32_t end = min((blockIdx.x + 1) * share, count);
    uint32_t begin = blockIdx.x * share;
#pragma unroll 1
    for (uint32_t part = find_part(deal, begin); begin < end; part++) {
        const uint32_t part_end = deal->parts ? min(deal->starts[part + 1], end) : end;
        const uint32_t part_start = part << deal->part_bits,
                       skipped = blockIdx.y * keyed->table.keys;
        uint32_t outputs = keyed->outputs - part_start;
        if (deal->parts) outputs = min(outputs, 1u << deal->part_bits);
        if (begin < part_end && skipped < outputs) {
            const bool is_dealt = deal->parts && *deal->is_dealt;
            const slice mine = {part_start + skipped, min(outputs - skipped, keyed->table.keys),
                                is_dealt ? skipped : part_start + skipped, is_dealt};
            fill_table(table, params, keyed, &mine, begin, part_end);
            empty_table(table, keyed, &mine);
        }
        begin = part_end;
    }
}

#endif
