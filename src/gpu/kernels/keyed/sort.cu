/* The kernels that read only keys: they count the elements of each part, or sort positions by key.
 * params.h explains the terms. */
#include "gpu/kernels/keyed/keys.cuh"

/* ---- Parts ----------------------------------------------------------------------------------- */

/* Every thread takes part. This leaves the counts zero. */
DEVICE void place_parts(const wf_keyed_params *keyed) {
    enum { EACH = WF_MOST_PARTS / WF_TABLE_THREADS };
    __shared__ uint32_t warp_totals[WF_TABLE_THREADS / WF_WARP];
    const wf_deal_plan *deal = &keyed->deal;
    uint32_t count[EACH], total = 0;
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        count[i] = atomicExch(&keyed->flags->part_counts[threadIdx.x * EACH + i], 0);
        total += count[i];
    }
    const uint32_t end = warp_prefix_sum(total);
    if (lane_index() == WF_WARP - 1) warp_totals[warp_index()] = end;
    __syncthreads();
    uint32_t start = end - total;
    for (uint32_t warp = 0; warp < warp_index(); warp++) start += warp_totals[warp];
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        const uint32_t part = threadIdx.x * EACH + i;
        if (part < deal->parts) deal->starts[part] = deal->cursors[part] = start;
        start += count[i];
    }
    if (threadIdx.x != blockDim.x - 1) return;
    deal->starts[deal->parts] = start;
    *deal->is_dealt = atomicExch(&keyed->flags->is_shuffled, 0);
}

template <typename Key>
DEVICE bool are_in_order(const Key *keys, uint32_t part_bits, uint32_t count) {
    bool is_in_order = true;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        const uint32_t at = min(lane_index() + i * WF_WARP, count - 2);
        is_in_order &= (uint32_t)keys[at] >> part_bits <= (uint32_t)keys[at + 1] >> part_bits;
    }
    return is_in_order;
}

/* Every lane takes part. Whether no element of a vector's tile is in a later part than the next. A
 * bad key may give either answer. Keys of one byte are left to be dealt. */
DEVICE bool are_parts_in_order(const wf_keyed_params *keyed, uint64_t first, uint32_t count) {
    const uint32_t bits = keyed->deal.part_bits, bytes = keyed->key_format.bytes;
    const char *keys = keyed->keys + first * bytes;
    if (count < 2) return true;
    return __all_sync(
        ALL_LANES, bytes == 8   ? are_in_order((const uint64_t *)keys, bits, count)
                   : bytes == 4 ? are_in_order((const uint32_t *)keys, bits, count)
                                : bytes == 2 && are_in_order((const uint16_t *)keys, bits, count));
}

KEYED_KERNEL(wf_count_parts_kernel, WF_TABLE_THREADS, 1) {
    __shared__ uint32_t counts[WF_MOST_PARTS];
    (void)params;
    for (uint32_t part = threadIdx.x; part < keyed.deal.parts; part += blockDim.x) counts[part] = 0;
    __syncthreads();
    const uint32_t step = warps_in_grid() * TILE;
    bool is_in_order = keyed.is_vector;
#pragma unroll 1
    for (uint32_t at = warp_in_grid() * TILE; at < keyed.count; at += step) {
        uint32_t output[TILE_ITEMS];
        find_outputs_in_any_order(output, &keyed, keyed.first + at, keyed.count - at);
        if (is_in_order)
            is_in_order = are_parts_in_order(&keyed, keyed.first + at, keyed.count - at);
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++)
            if (output[i] != NO_OUTPUT) atomicAdd(&counts[output[i] >> keyed.deal.part_bits], 1);
    }
    if (__syncthreads_or(!is_in_order) && !threadIdx.x) atomicOr(&keyed.flags->is_shuffled, 1);
    for (uint32_t part = threadIdx.x; part < keyed.deal.parts; part += blockDim.x)
        if (counts[part]) atomicAdd(&keyed.flags->part_counts[part], counts[part]);
    if (is_last_block(keyed.flags)) place_parts(&keyed);
}

/* ---- Rows ------------------------------------------------------------------------------------ */

/* A counting sort, in three launches: count each key's positions, give each key a range of the
 * order, and put the positions there. Neither the ranges nor a key's positions are in any order.
 * For these, the host describes the keys as those of a vector. */

/* Advances each position's counter by one, and with `order`, puts the position at the counter's old
 * value. A common key would have the whole device queue for its counter. So the first key of a tile
 * to ask for each entry of a small cache gets that, and goes to its counter only once. */
DEVICE void tally(const wf_keyed_params *keyed, uint32_t *counters, uint32_t *order) {
    enum { CACHE_BITS = 9, ENTRIES = 1 << CACHE_BITS };
    __shared__ uint32_t owners[ENTRIES], counts[ENTRIES];
    for (uint32_t i = threadIdx.x; i < ENTRIES; i += blockDim.x) {
        owners[i] = NO_OUTPUT;
        counts[i] = 0;
    }
    __syncthreads();
    const uint32_t first = blockIdx.x * WF_SORT_TILE + warp_index() * TILE;
    uint32_t key[TILE_ITEMS], place[TILE_ITEMS], entry[TILE_ITEMS];
    find_outputs(key, keyed, first < keyed->count ? first : 0,
                 first < keyed->count ? keyed->count - first : 0);
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        /* Multiplying by 2^32 over the golden ratio spreads keys of any stride. */
        entry[i] = key[i] * 0x9e3779b9u >> (32 - CACHE_BITS);
        place[i] = 0;
        if (key[i] == NO_OUTPUT) continue;
        const uint32_t owner = atomicCAS(&owners[entry[i]], NO_OUTPUT, key[i]);
        if (owner == NO_OUTPUT || owner == key[i]) {
            place[i] = atomicAdd(&counts[entry[i]], 1);
        } else {
            place[i] = atomicAdd(&counters[key[i]], 1);
            entry[i] = ENTRIES;
        }
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < ENTRIES; i += blockDim.x)
        if (counts[i]) counts[i] = atomicAdd(&counters[owners[i]], counts[i]);
    if (!order) return;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++)
        if (key[i] != NO_OUTPUT)
            order[place[i] + (entry[i] < ENTRIES ? counts[entry[i]] : 0)] =
                first + lane_index() + i * WF_WARP;
}

KEYED_KERNEL(wf_count_rows_kernel, WF_KEYED_THREADS, 4) {
    (void)params;
    tally(&keyed, keyed.rows.counts, nullptr);
}

KEYED_KERNEL(wf_allot_rows_kernel, WF_KEYED_THREADS, 4) {
    (void)params;
    const uint32_t group = blockIdx.x * blockDim.x + threadIdx.x;
    const bool is_there = group < keyed.groups;
    const uint32_t start = allot(&keyed.flags->allotted, is_there ? keyed.rows.counts[group] : 0);
    if (is_there) keyed.rows.ends[group] = start;
}

KEYED_KERNEL(wf_order_rows_kernel, WF_KEYED_THREADS, 4) {
    (void)params;
    tally(&keyed, keyed.rows.ends, keyed.rows.order);
}
