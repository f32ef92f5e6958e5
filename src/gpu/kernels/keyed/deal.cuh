/* Deals elements into parts, each of as many outputs as a table holds, and reads them back. Exact
 * sums don't depend on the order, so a part's elements may land in any. sort.cu has counted them.
 *
 * A block sorts its tile by part in shared memory, so that it writes each part's share in one run.
 */
#ifndef WF_GPU_KERNELS_KEYED_DEAL_CUH
#define WF_GPU_KERNELS_KEYED_DEAL_CUH

#include "gpu/kernels/keyed/load.cuh"

/* An element that is left out is dealt like any other, with a key that no table has. */
enum { LEFT_OUT = 1 << WF_MOST_PART_BITS };
#define TAG_LEFT_OUT 0x80000000u

/* A block's shared memory. */
struct dealer {
    value *values;     /* an array for each factor */
    uint32_t *tags;    /* an element's output, perhaps with TAG_LEFT_OUT */
    uint32_t *cursors; /* for each part: its count, and then its next place in the tile */
    uint32_t *shifts;  /* from a place in the tile to one in the dealt arrays */
    uint32_t *used;
};

DEVICE dealer lay_out_dealer(const wf_deal_plan *deal) {
    value *values = (value *)dynamic_shared();
    uint32_t *tags = (uint32_t *)(values + FACTORS * deal->tile), *cursors = tags + deal->tile;
    return dealer{values, tags, cursors, cursors + deal->parts, cursors + 2 * deal->parts};
}

/* Counts the tile's elements of each part. */
DEVICE void count_tile(uint32_t *counts, const wf_keyed_params *keyed, uint64_t first,
                       uint32_t count) {
#pragma unroll 1
    for (uint32_t at = warp_index() * TILE; at < count; at += blockDim.x * TILE_ITEMS) {
        uint32_t output[TILE_ITEMS];
        find_outputs_in_any_order(output, keyed, first + at, count - at);
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++)
            if (output[i] != NO_OUTPUT) atomicAdd(&counts[output[i] >> keyed->deal.part_bits], 1);
    }
}

/* Gives each part its run in the tile, and in the dealt arrays. A thread's requests to global
 * memory are on their way together. */
DEVICE void reserve_runs(const dealer *mine, const wf_deal_plan *deal) {
    enum { AT_ONCE = 4 };
#pragma unroll 1
    for (uint32_t first = warp_index() * WF_WARP; first < deal->parts;
         first += AT_ONCE * blockDim.x) {
        uint32_t count[AT_ONCE], there[AT_ONCE], total = 0;
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            const uint32_t part = first + i * blockDim.x + lane_index();
            count[i] = part < deal->parts ? mine->cursors[part] : 0;
            there[i] = count[i] ? atomicAdd(&deal->cursors[part], count[i]) : 0;
            total += count[i];
        }
        uint32_t here = allot(mine->used, total);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            if (!count[i]) continue;
            const uint32_t part = first + i * blockDim.x + lane_index();
            mine->cursors[part] = here;
            mine->shifts[part] = there[i] - here;
            here += count[i];
        }
    }
}

/* Takes the next place of a part, unless it is NO_OUTPUT. The lanes that are in the first lane's
 * part share one atomic. */
DEVICE uint32_t share_place(uint32_t *cursors, uint32_t part) {
    const bool is_shared = part == __shfl_sync(ALL_LANES, part, 0);
    const uint32_t sharers = __ballot_sync(ALL_LANES, is_shared);
    uint32_t place = 0;
    if (part != NO_OUTPUT && (!is_shared || !lane_index()))
        place = atomicAdd(&cursors[part], is_shared ? __popc(sharers) : 1);
    const uint32_t first = __shfl_sync(ALL_LANES, place, 0);
    return is_shared ? first + __popc(sharers & ((1u << lane_index()) - 1)) : place;
}

/* Atomics on one word go one by one, so sharing them pays where many lanes are in one part, as they
 * are with clustered or skewed keys. */
DEVICE void take_places(uint32_t *place, uint32_t *cursors, const uint32_t *output, uint32_t bits) {
    enum { MANY_LANES = 8 };
    uint32_t highest = 0;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) highest = max(highest, output[i]);
    const uint32_t part = output[0] >> bits, first = __shfl_sync(ALL_LANES, part, 0);
    if (__any_sync(ALL_LANES, highest == NO_OUTPUT) ||
        __popc(__ballot_sync(ALL_LANES, part == first)) >= MANY_LANES) {
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++)
            place[i] = share_place(cursors, output[i] == NO_OUTPUT ? NO_OUTPUT : output[i] >> bits);
        return;
    }
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) place[i] = atomicAdd(&cursors[output[i] >> bits], 1);
}

DEVICE void sort_tile(const dealer *mine, const wf_group_params *params,
                      const wf_keyed_params *keyed, uint64_t first, uint32_t count) {
    const uint32_t bits = keyed->deal.part_bits;
#pragma unroll 1
    for (uint32_t at = warp_index() * TILE; at < count; at += blockDim.x * TILE_ITEMS) {
        keyed_tile in;
        load_tile_in_any_order(&in, params, keyed, first + at, count - at);
        uint32_t place[TILE_ITEMS];
        take_places(place, mine->cursors, in.output, bits);
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++) {
            if (in.output[i] == NO_OUTPUT) continue;
            mine->tags[place[i]] = in.output[i] | (in.values.included >> i & 1 ? 0 : TAG_LEFT_OUT);
#pragma unroll
            for (int f = 0; f < FACTORS; f++)
                mine->values[f * keyed->deal.tile + place[i]] = in.values.factor[f][i];
        }
    }
}

DEVICE void write_runs(const dealer *mine, const wf_deal_plan *deal, uint32_t count) {
#pragma unroll 4
    for (uint32_t at = threadIdx.x; at < count; at += blockDim.x) {
        const uint32_t tag = mine->tags[at], key = tag & ((1u << deal->part_bits) - 1);
        const uint32_t to = mine->shifts[(tag & ~TAG_LEFT_OUT) >> deal->part_bits] + at;
        deal->keys[to] = (uint16_t)(tag & TAG_LEFT_OUT ? (uint32_t)LEFT_OUT : key);
#pragma unroll
        for (int f = 0; f < FACTORS; f++)
            ((value *)deal->values)[f * deal->capacity + to] = mine->values[f * deal->tile + at];
    }
}

DEVICE void deal_elements(const wf_group_params *params, const wf_keyed_params *keyed) {
    const wf_deal_plan *deal = &keyed->deal;
    if (!*deal->is_dealt) return;
    const dealer mine = lay_out_dealer(deal);
#pragma unroll 1
    for (uint32_t part = threadIdx.x; part < deal->parts; part += blockDim.x)
        mine.cursors[part] = 0;
#pragma unroll 1
    for (uint32_t at = blockIdx.x * deal->tile; at < keyed->count; at += gridDim.x * deal->tile) {
        const uint32_t count = min(keyed->count - at, deal->tile);
        __syncthreads(); /* the counts are zero, and the last tile has been written */
        if (!threadIdx.x) *mine.used = 0;
        count_tile(mine.cursors, keyed, keyed->first + at, count);
        __syncthreads();
        reserve_runs(&mine, deal);
        __syncthreads();
        sort_tile(&mine, params, keyed, keyed->first + at, count);
        __syncthreads();
#pragma unroll 1
        for (uint32_t part = threadIdx.x; part < deal->parts; part += blockDim.x)
            mine.cursors[part] = 0;
        write_runs(&mine, deal, *mine.used);
    }
}

/* Loads the tile at a multiple of RUN. Places outside `begin` to `end` - 1 give `otherwise`.
 */
template <typename T, typename Wide>
DEVICE void load_dealt(Wide *to, const T *array, uint32_t first, uint32_t begin, uint32_t end,
                       Wide otherwise) {
    if (first >= begin && first + TILE <= end) return load_runs(to, array + first);
    first += lane_index() * RUN;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        const uint32_t place = first + i / RUN * RUN * WF_WARP + i % RUN;
        to[i] = place >= begin && place < end ? array[place] : otherwise;
    }
}

/* As load_tile. The outputs count from their part's first, and LEFT_OUT is beyond any table. */
DEVICE void load_dealt_tile(keyed_tile *to, const wf_group_params *params, const wf_deal_plan *deal,
                            uint32_t first, uint32_t begin, uint32_t end) {
    to->values.included = all_of(TILE_ITEMS);
#pragma unroll
    for (int f = 0; f < FACTORS; f++) {
        to->values.kind[f] = kind_of(&params->within, f);
        load_dealt(to->values.factor[f], (const value *)deal->values + f * deal->capacity, first,
                   begin, end, (value)0);
    }
    load_dealt(to->output, deal->keys, first, begin, end, (uint32_t)LEFT_OUT);
}

#endif
