/* Any set of statistics of a whole array, exactly, in one launch and one reading of the data.
 * common/fragment.cuh lists the ways to compile it. Which parts of the aggregate are wanted is a
 * run-time parameter.
 *
 * Threads add their moments to a table in shared memory, and each warp keeps its extremes. Blocks
 * add their tables to scratch memory, and the last to finish moves that to the aggregate. */
#include "gpu/kernels/aggregate/load.cuh"

#if IS_INTEGER
#include "gpu/kernels/aggregate/moments_integer.cuh"
#else
#include "gpu/kernels/aggregate/moments_floating.cuh"
#endif

/* ---- A warp's extremes ----------------------------------------------------------------------- */

/* The least and the greatest value so far, the same in all of a warp's lanes. */
struct extremes {
    order_key key[2];
    uint64_t index[2];
};

DEVICE extremes start_extremes() {
    return extremes{{HIGHEST_KEY, HIGHEST_KEY}, {NO_INDEX, NO_INDEX}};
}

/* For each extreme, gives a key that no value of the fragment is below, from their upper words. */
DEVICE void screen(const fragment *values, order_key *bound) {
    int32_t lowest = 0x7fffffff, highest = ~lowest;
    if (values->kind[0] == FLOATING) {
        /* As unsigned words, the positive floats come first, and then the negative ones, each in
         * order of magnitude. */
        uint32_t least_bits = ~0u, most_bits = 0;
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const uint32_t upper = values->factor[0][i] >> (VALUE_BITS - 32);
            highest = max(highest, (int32_t)upper);
            least_bits = min(least_bits, upper);
            most_bits = max(most_bits, upper);
        }
        const int32_t infinity = VALUE_INFINITY >> (VALUE_BITS - 32);
        if (highest >= infinity || most_bits >= (infinity | 1u << 31)) {
            bound[WF_LEAST] = bound[WF_GREATEST] = LOWEST_KEY;
            return;
        }
        highest = highest >= 0 ? highest : least_bits ^ 0x7fffffff;
        lowest = (int32_t)most_bits >= 0 ? least_bits : most_bits ^ 0x7fffffff;
    } else {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const int32_t upper =
                ordered(values->factor[0][i], values->kind[0]) >> (VALUE_BITS - 32);
            highest = max(highest, upper);
            lowest = min(lowest, upper);
        }
    }
    bound[WF_LEAST] = (order_key)((value)(uint32_t)lowest << (VALUE_BITS - 32));
    bound[WF_GREATEST] = (order_key)((value)(uint32_t)~highest << (VALUE_BITS - 32));
}

DEVICE void search(extremes *best, int which, const fragment *values, const tile *in,
                   const input *from, bool indices_rise) {
    order_key key[ITEMS];
    const order_key lowest = warp_min(find_keys(key, values, which));
    if (lowest > best->key[which]) return;
    const uint64_t index = warp_min(first_index(key, lowest, values, in, from, indices_rise));
    if (lowest < best->key[which] || index < best->index[which]) best->index[which] = index;
    best->key[which] = lowest;
}

/* A tile is only screened; the rare one that might hold a new extreme is then searched. Every lane
 * takes part. */
DEVICE void add_extremes(extremes *best, const fragment *values, const tile *in, const input *from,
                         bool indices_rise) {
    order_key bound[2];
    screen(values, bound);
#pragma unroll
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        const bool tie_counts = !indices_rise || best->index[which] == NO_INDEX;
        const order_key bar = best->key[which];
        if (__any_sync(ALL_LANES, bound[which] < bar || (bound[which] == bar && tie_counts)))
            search(best, which, values, in, from, indices_rise);
    }
}

/* ---- Threads: reading the input -------------------------------------------------------------- */

struct thread_aggregate {
    uint32_t count;
    table_writer table;
    moments sums;
    extremes best;
};

DEVICE void add_tile(thread_aggregate *mine, const tile *in, const input *from,
                     const wf_aggregate_params *params) {
    fragment values;
    unpack(&values, in, from, &params->scalars);
    drop_excluded(&values, params->skip_nan);
    mine->count += __popc(values.included);
    if (!IS_DOT && params->parts & WF_PART_EXTREMES)
        add_extremes(&mine->best, &values, in, from, params->indices_rise);
    if (params->parts & ~WF_PART_EXTREMES)
        add_moments(&mine->sums, &values, params->parts, &mine->table);
}

/* A block has a stretch of tiles, which its warps take in turn: so a warp seldom passes from one
 * array of a list to the next, whose values may need another window. */
DEVICE void add_tiles(thread_aggregate *mine, const input *from,
                      const wf_aggregate_params *params) {
    const uint64_t share = params->tiles / gridDim.x, spare = params->tiles % gridDim.x;
    const uint64_t first = blockIdx.x * share + min(blockIdx.x, (unsigned)spare);
    const uint64_t end = first + share + (blockIdx.x < spare);
    uint64_t number = first + warp_index();
    if (number >= end) return;
    uint32_t entry = find_entry(from, number);
    tile current, next;
    if (LOADS_AHEAD) load_tile(&next, from, &entry, number);
    while (number < end) {
        if (!LOADS_AHEAD) load_tile(&next, from, &entry, number);
        current = next;
        number += warps_in_block();
        if (LOADS_AHEAD && number < end) load_tile(&next, from, &entry, number);
        add_tile(mine, &current, from, params);
    }
}

/* ---- The block and the grid ------------------------------------------------------------------ */

struct block_state {
    /* The block's counters; in the last block, all the grid's words. */
    int64_t word[WF_AGGREGATE_WORDS];
    wf_key_index best[2][WF_AGGREGATE_THREADS / WF_WARP];
    bool is_last;
};

/* The best of `count` extremes. Every lane takes part, and every lane gets it. */
DEVICE wf_key_index best_of(const volatile wf_key_index *all, unsigned count) {
    int64_t key = HIGHEST_KEY;
    uint64_t index = NO_INDEX;
    for (unsigned i = lane_index(); i < count; i += WF_WARP) {
        const wf_key_index other = {all[i].key, all[i].index};
        if (other.key > key || (other.key == key && other.index > index)) continue;
        key = other.key;
        index = other.index;
    }
    const int64_t lowest = warp_min(key);
    return wf_key_index{lowest, warp_min(key == lowest ? index : NO_INDEX)};
}

/* Adds the block's share to the scratch memory. A block's digit is below 2^37 in magnitude. */
DEVICE void merge_block(block_state *block, const uint32_t *table, wf_aggregate_scratch *scratch) {
    for (unsigned i = threadIdx.x; i < WF_AGGREGATE_WORDS; i += blockDim.x) {
        const int64_t word =
            i < WF_COUNTER_WORDS ? block->word[i] : table_digit(table, i - WF_COUNTER_WORDS);
        if (word) atomic_add(&scratch->word[i], word);
    }
    if (warp_index() <= WF_GREATEST) {
        const wf_key_index best = best_of(block->best[warp_index()], warps_in_block());
        if (lane_index() == 0) scratch->best[warp_index()][blockIdx.x] = best;
    }
    __threadfence();
    __syncthreads(); /* all of that is visible before the ticket is taken */
    if (threadIdx.x == 0)
        block->is_last = atomicInc(&scratch->ticket, gridDim.x - 1) == gridDim.x - 1;
    __syncthreads();
}

/* In the last block: moves the scratch memory to the aggregate. */
DEVICE void write_aggregate(block_state *block, const wf_aggregate_params *params,
                            value_kind kind) {
    __threadfence();
    int64_t *word = &params->aggregate->count;
    for (unsigned i = threadIdx.x; i < WF_AGGREGATE_WORDS; i += blockDim.x) {
        const int64_t grid = atomicExch((unsigned long long *)&params->scratch->word[i], 0);
        block->word[i] = grid + (params->adds ? word[i] : 0);
    }
    if (warp_index() <= WF_GREATEST) {
        const int which = warp_index();
        const wf_key_index best = best_of(params->scratch->best[which], gridDim.x);
        if (lane_index() == 0) {
            const wf_extreme found = extreme_of(best, kind, which, params->origin);
            wf_extreme kept = params->adds ? params->aggregate->extreme[which] : wf_extreme{};
            wf_extreme_merge(&kept, &found, which);
            params->aggregate->extreme[which] = kept;
        }
    }
    __syncthreads(); /* each digit is about to read the one below it */
    /* One step of carrying, which all digits take at once, leaves space for the next launch. */
    enum { FIRST_PRODUCT = WF_COUNTER_WORDS + WF_SUM_DIGITS };
    for (unsigned i = threadIdx.x; i < WF_AGGREGATE_WORDS; i += blockDim.x) {
        const bool gives =
            i >= WF_COUNTER_WORDS && i != FIRST_PRODUCT - 1 && i != WF_AGGREGATE_WORDS - 1;
        const bool takes = i > WF_COUNTER_WORDS && i != FIRST_PRODUCT;
        word[i] = (gives ? block->word[i] & WF_DIGIT_MASK : block->word[i]) +
                  (takes ? block->word[i - 1] >> WF_DIGIT_BITS : 0);
    }
}

extern "C" __global__ void __launch_bounds__(WF_AGGREGATE_THREADS, 1)
    wf_aggregate_kernel(IN_PLACE(wf_aggregate_params) params, IN_PLACE(input) from) {
    __shared__ block_state block;
    uint32_t *table = (uint32_t *)dynamic_shared();
    for (unsigned i = threadIdx.x; i < TABLE_CELLS / 4; i += blockDim.x)
        ((uint4 *)table)[i] = make_uint4(0, 0, 0, 0);
    if (threadIdx.x < WF_COUNTER_WORDS) block.word[threadIdx.x] = 0;
    __syncthreads(); /* the table is clear */

    thread_aggregate mine = {0, {table + lane_index(), {}}, start_moments(), start_extremes()};
    add_tiles(&mine, &from, &params);
    flush(&mine.sums, params.parts, &mine.table);
    merge_specials(&mine.table.specials, block.word + 1);
    const int64_t count = warp_sum(mine.count);
    if (lane_index() == 0) {
        atomic_add(&block.word[0], count);
#pragma unroll
        for (int which = WF_LEAST; which <= WF_GREATEST; which++)
            block.best[which][warp_index()] = {mine.best.key[which], mine.best.index[which]};
    }
    __syncthreads(); /* the table, the counters and the warps' extremes are complete */
    merge_block(&block, table, params.scratch);
    if (block.is_last) write_aggregate(&block, &params, kind_of(&from, 0));
}
