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

/* Clears one word of `copies` neighbouring cells, and returns their sum if it is a digit. Flags go
 * straight to the output's cell, and so do the extremes, for which words 0 and 1 stand. Threads
 * start at different copies, which are in different banks. */
DEVICE int64_t take_word(shared_cells table, uint32_t first_cell, uint32_t copies, uint32_t word,
                         const wf_keyed_params *keyed, uint32_t output) {
    const global_cells cells = cells_in(keyed);
    if (word < keyed->cell.flags) {
        if (word > WF_GREATEST) return 0;
        value best = 0;
#pragma unroll 1
        for (uint32_t i = 0; i < copies; i++) {
            value *rank = ranks_of(table, first_cell + ((i + threadIdx.x) & (copies - 1))) + word;
            best = max(best, *rank);
            *rank = 0;
        }
        if (best) raise_rank(ranks_of(cells, output) + word, best);
        return 0;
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
    if (word != keyed->cell.flags) return total;
    if (flags) atomicOr(word_of(cells, output, word), flags);
    return 0;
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
    for (uint32_t word = lane_index(); word < keyed->cell.words; word += WF_WARP) {
        const int64_t total = take_word(table, first_hot_cell(&keyed->table),
                                        keyed->table.hot_copies, word, keyed, of->first + hot);
        add_to_digits(word_of(cells_in(keyed), of->first + hot, word), (uint64_t)keyed->cell_count,
                      total);
    }
    __syncwarp();
}

/* As add_to_digits, for several at once, so that a thread waits for global memory less often. */
template <int N> DEVICE void add_together(int32_t **digit, uint64_t stride, int64_t *term) {
#pragma unroll 1
    for (;;) {
        int64_t any = 0;
        uint32_t old[N];
#pragma unroll
        for (int i = 0; i < N; i++) any |= term[i];
        if (!any) return;
#pragma unroll
        for (int i = 0; i < N; i++)
            old[i] = term[i] ? atomicAdd((uint32_t *)digit[i], (uint32_t)term[i]) : 0;
#pragma unroll
        for (int i = 0; i < N; i++) {
            term[i] = carry_of(term[i], old[i]);
            digit[i] += stride;
        }
    }
}

/* Every thread takes part. */
DEVICE void empty_table(shared_cells table, const wf_keyed_params *keyed, const slice *of) {
    enum { AT_ONCE = 4 };
    const uint32_t bits = keyed->table.copy_bits;
    __syncthreads();
    uint32_t word = threadIdx.x / of->keys, key = threadIdx.x % of->keys;
    const uint32_t word_step = blockDim.x / of->keys, key_step = blockDim.x % of->keys;
#pragma unroll 1
    while (word < keyed->cell.words) {
        int32_t *digit[AT_ONCE];
        int64_t total[AT_ONCE] = {};
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            digit[i] = word_of(cells_in(keyed), of->first + key, word);
            /* Most words of a long cell are zero, and one load shows that. */
            if (word < keyed->cell.words &&
                (bits || word < keyed->cell.flags || *word_of(table, key, word)))
                total[i] = take_word(table, key << bits, 1u << bits, word, keyed, of->first + key);
            key += key_step;
            word += word_step + (key >= of->keys);
            if (key >= of->keys) key -= of->keys;
        }
        add_together<AT_ONCE>(digit, keyed->cell_count, total);
    }
    __syncthreads();
}

/* ---- Filling it ------------------------------------------------------------------------------ */

enum { BLOCK_TILE = WF_TABLE_THREADS * TILE_ITEMS };

/* A warp's way through a block's elements. */
struct filler {
    uint32_t at, begin, end; /* of the launch, or of the dealt arrays */
    uint32_t hot, turn;      /* the first is counted from the slice's first key */
    window in_window;
    ordinary_range range;
};

/* Looks at one key of each lane. One lane's, in turn, becomes the hot one if it is clearly commoner
 * there. Then this gives each key's cell. */
DEVICE void choose_cells(uint32_t *cell, const uint32_t *key, filler *warp, shared_cells table,
                         const wf_keyed_params *keyed, const slice *of) {
    enum { CLEAR_LEAD = 6 };
    const wf_table_plan *plan = &keyed->table;
    if (plan->hot_copies) {
        const uint32_t mine = key[TILE_ITEMS / 2];
        const uint32_t rival = __shfl_sync(ALL_LANES, mine, warp->turn++ % WF_WARP);
        const int lead = __popc(__ballot_sync(ALL_LANES, mine == rival)) -
                         __popc(__ballot_sync(ALL_LANES, mine == warp->hot));
        if (lead >= CLEAR_LEAD && rival < of->keys) {
            empty_hot_cell(table, keyed, of, warp->hot);
            warp->hot = rival;
        }
    }
    const uint32_t copies = 1u << plan->copy_bits, copy = lane_index() & (copies - 1);
    const uint32_t hot_cell = first_hot_cell(plan) + (lane_index() & (plan->hot_copies - 1));
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        const uint32_t usual = key[i] * copies + copy;
        cell[i] = key[i] == warp->hot ? hot_cell : usual;
    }
}

/* Makes outputs into the slice's keys. Returns whether they are all in it. */
DEVICE bool find_keys_in(const slice *of, uint32_t *output) {
    uint32_t highest = 0;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        output[i] -= of->first_key;
        highest = max(highest, output[i]);
    }
    return highest < of->keys;
}

DEVICE void add_any_tile(filler *warp, shared_cells table, const wf_group_params *params,
                         const wf_keyed_params *keyed, const slice *of) {
    keyed_tile in;
    if (of->is_dealt)
        load_dealt_tile(&in, params, &keyed->deal, warp->at, warp->begin, warp->end);
    else
        load_tile_in_any_order(&in, params, keyed, keyed->first + warp->at, warp->end - warp->at);
    drop_outputs(&in);
    const bool are_all_ours = find_keys_in(of, in.output);
    uint32_t cell[TILE_ITEMS];
    choose_cells(cell, in.output, warp, table, keyed, of);
    if (!are_all_ours) {
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++) {
            const bool is_ours = in.output[i] < of->keys;
            cell[i] = is_ours ? cell[i] : table.count - WF_WARP + lane_index();
            in.values.factor[0][i] = is_ours ? in.values.factor[0][i] : 0;
        }
    }
    add_count_and_extremes(table, cell, &in.values, &keyed->cell);
    if (!IS_DOT && __all_sync(ALL_LANES, are_ordinary(&in.values, warp->range))) {
        if (keyed->cell.sum)
            add_ordinary_sum(table, cell, &in.values, &keyed->cell, &warp->in_window);
        if (keyed->cell.products)
            add_ordinary_squares(table, cell, &in.values, &keyed->cell, &warp->in_window);
    } else {
        add_any_moments(table, cell, &in.values, &keyed->cell, &warp->in_window);
    }
    __syncwarp(); /* so that the lanes go on together */
}

#if !IS_GENERIC

/* The commonest work has a loop of its own, with half the instructions: a sum, and perhaps a count,
 * of whole tiles of ordinary values that are all in the slice. It stops at any other tile. */
DEVICE void add_plain_tiles(filler *warp, shared_cells table, const wf_group_params *params,
                            const wf_keyed_params *keyed, const slice *of) {
#pragma unroll 1
    for (; warp->at + TILE <= warp->end; warp->at += BLOCK_TILE) {
        keyed_fragment values;
        uint32_t key[TILE_ITEMS], cell[TILE_ITEMS];
        bool are_good = true;
        values.kind[0] = kind_of(&params->within, 0);
        if (of->is_dealt) {
            load_runs(values.factor[0], (const value *)keyed->deal.values + warp->at);
            load_runs(key, keyed->deal.keys + warp->at);
        } else {
            element_bits bits[TILE_ITEMS];
            load_runs(bits, (const element_bits *)params->within.data[0] + keyed->first + warp->at);
            are_good = find_outputs_quickly<true>(key, keyed, keyed->first + warp->at);
#pragma unroll
            for (int i = 0; i < TILE_ITEMS; i++)
                values.factor[0][i] = value_of(bits[i], &params->within);
        }
        const bool are_ours = find_keys_in(of, key), are_plain = are_ordinary(&values, warp->range);
        if (!__all_sync(ALL_LANES, are_good && are_ours && are_plain)) return;
        choose_cells(cell, key, warp, table, keyed, of);
        add_counts(table, cell, &keyed->cell);
        add_ordinary_sum(table, cell, &values, &keyed->cell, &warp->in_window);
    }
}

#endif

/* Adds elements `begin` to `end` - 1 of the launch, or of the dealt arrays. A tile starts on a run:
 * in the input itself, what comes before `begin` there is in earlier parts, and so is not added. */
DEVICE void fill_table(shared_cells table, const wf_group_params *params,
                       const wf_keyed_params *keyed, const slice *of, uint32_t begin,
                       uint32_t end) {
    const window in = window_of(keyed);
    filler warp = {begin / RUN * RUN + warp_index() * TILE,
                   begin,
                   end,
                   NO_OUTPUT,
                   0,
                   in,
                   range_of(&keyed->cell, &in)};
#pragma unroll 1
    for (; warp.at < end; warp.at += BLOCK_TILE) {
#if !IS_GENERIC
        if (keyed->table.is_plain && (of->is_dealt || keyed->values_in_runs) && warp.at >= begin)
            add_plain_tiles(&warp, table, params, keyed, of);
        if (warp.at >= end) break;
#endif
        add_any_tile(&warp, table, params, keyed, of);
    }
    empty_hot_cell(table, keyed, of, warp.hot);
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
