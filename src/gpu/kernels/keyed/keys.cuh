/* From elements to their outputs, and what becomes of a key that is out of range. A warp takes a
 * tile of consecutive elements, of which a lane has every 32nd. */
#ifndef WF_GPU_KERNELS_KEYED_KEYS_CUH
#define WF_GPU_KERNELS_KEYED_KEYS_CUH

#include "gpu/kernels/common/device.cuh"
#include "gpu/kernels/keyed/params.h"

#define KEYED_KERNEL(name, threads, blocks)                                                        \
    extern "C" __global__ void __launch_bounds__(threads, blocks)                                  \
        name(IN_PLACE(wf_group_params) params, IN_PLACE(wf_keyed_params) keyed)

enum { TILE_ITEMS = WF_STRIDED_ITEMS, TILE = WF_KEYED_TILE };
#define NO_OUTPUT 0xffffffffu

/* Without its sign extended. */
DEVICE uint64_t load_integer(const void *address, int bytes) {
    if (bytes == 4) return *(const uint32_t *)address;
    if (bytes == 8) return *(const uint64_t *)address;
    return bytes == 2 ? *(const uint16_t *)address : *(const uint8_t *)address;
}

DEVICE uint64_t extend_integer(uint64_t bits, wf_format format) {
    const int spare = 64 - 8 * format.bytes;
    return format.is_signed ? (uint64_t)((int64_t)(bits << spare) >> spare) : bits;
}

/* Every lane takes part, and gets the sum over itself and the lanes below it. */
DEVICE uint32_t warp_prefix_sum(uint32_t value) {
#pragma unroll
    for (uint32_t distance = 1; distance < WF_WARP; distance *= 2) {
        const uint32_t below = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane_index() >= distance) value += below;
    }
    return value;
}

/* Gives each lane the start of `count` places of its own, of which *taken counts those gone. */
DEVICE uint32_t allot(uint32_t *taken, uint32_t count) {
    const uint32_t end = warp_prefix_sum(count);
    const uint32_t first = lane_index() == WF_WARP - 1 && end ? atomicAdd(taken, end) : 0;
    return __shfl_sync(ALL_LANES, first, WF_WARP - 1) + end - count;
}

/* Registers can't be indexed, so this chooses between halves. */
template <typename T> DEVICE T item_of(const T *item, int i) {
    const T pair[] = {i & 1 ? item[1] : item[0], i & 1 ? item[3] : item[2],
                      i & 1 ? item[5] : item[4], i & 1 ? item[7] : item[6]};
    static_assert(TILE_ITEMS == 8, "there are four pairs");
    return i & 4 ? (i & 2 ? pair[3] : pair[2]) : i & 2 ? pair[1] : pair[0];
}

/* Where the order of a tile's elements doesn't matter, a lane takes *runs* of them instead. That
 * needs fewer loads, and equal keys that are neighbours meet less often in one instruction. */
enum { RUN = WF_KEYED_RUN };

template <typename T> struct alignas(RUN *(sizeof(T) < 4 ? sizeof(T) : 4)) run_of {
    T element[RUN];
};

template <typename T, typename Wide> DEVICE void load_runs(Wide *to, const T *tile_start) {
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i += RUN) {
        const run_of<T> run = ((const run_of<T> *)tile_start)[i / RUN * WF_WARP + lane_index()];
#pragma unroll
        for (int j = 0; j < RUN; j++) to[i + j] = run.element[j];
    }
}

/* ---- Keys ------------------------------------------------------------------------------------ */

DEVICE uint64_t load_key(const wf_keyed_params *keyed, uint64_t position) {
    return load_integer(keyed->keys + (int64_t)position * keyed->key_step, keyed->key_format.bytes);
}

DEVICE uint64_t group_of(uint64_t key, const wf_keyed_params *keyed) {
    return keyed->key_is_bool ? key != 0 : key;
}

DEVICE uint64_t position_of(uint64_t element, const wf_keyed_params *keyed) {
    return keyed->is_vector ? element : element / keyed->inner % keyed->length;
}

/* Raises a word that holds 0 or the complement of a position to the complement of an earlier one.
 * Looking first spares many threads a queue for that word. */
DEVICE void keep_first(uint64_t *complement, uint64_t position) {
    unsigned long long *word = (unsigned long long *)complement;
    const unsigned long long mine = ~position;
    if (__ldcg(word) < mine) atomicMax(word, mine);
}

DEVICE_OUTLINED void note_bad_key(const wf_keyed_params *keyed, uint64_t element) {
    keep_first(&keyed->flags->bad_position, position_of(element, keyed));
}

template <bool IN_RUNS, typename Key, typename Wide>
DEVICE void load_keys(Wide *key, const wf_keyed_params *keyed, uint64_t first) {
    const Key *keys = (const Key *)keyed->keys + first;
    if (IN_RUNS) load_runs(key, keys);
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++)
        if (!IN_RUNS) key[i] = keys[lane_index() + i * WF_WARP];
}

/* For a whole tile of a vector. Returns false if any of the lane's keys may be bad. */
template <bool IN_RUNS>
DEVICE bool find_outputs_quickly(uint32_t *output, const wf_keyed_params *keyed, uint64_t first) {
    const int bytes = keyed->key_format.bytes;
    uint32_t highest = 0;
    if (bytes == 4) {
        load_keys<IN_RUNS, uint32_t>(output, keyed, first);
    } else if (bytes == 8) {
        uint64_t key[TILE_ITEMS];
        load_keys<IN_RUNS, uint64_t>(key, keyed, first);
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++) {
            output[i] = (uint32_t)key[i];
            highest |= (uint32_t)(key[i] >> 32);
        }
        if (highest) return false;
    } else if (!IN_RUNS) {
        return false;
    } else if (bytes == 2) {
        load_keys<IN_RUNS, uint16_t>(output, keyed, first);
    } else {
        load_keys<IN_RUNS, uint8_t>(output, keyed, first);
    }
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) highest = max(highest, output[i]);
    return highest < keyed->key_limit;
}

/* Gives the outputs of a lane's elements in the tile that starts at element `first`. Those from
 * `count` on, and those whose keys are bad, have NO_OUTPUT. */
DEVICE void find_outputs(uint32_t *output, const wf_keyed_params *keyed, uint64_t first,
                         uint32_t count) {
    if (keyed->is_vector && count >= TILE && find_outputs_quickly<false>(output, keyed, first))
        return;
    const uint32_t inner = keyed->inner, slab_outputs = keyed->groups * inner;
    const uint64_t row = inner > 1 ? first / inner : first;
    const uint32_t slab = keyed->outer > 1 ? (uint32_t)(row / keyed->length) : 0;
    const uint32_t first_column = (uint32_t)(first - row * inner);
    uint64_t key[TILE_ITEMS];
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        const uint32_t at = lane_index() + i * WF_WARP, rows = (first_column + at) / inner;
        uint64_t position = row - slab * keyed->length + rows;
        output[i] = slab * slab_outputs + (first_column + at - rows * inner);
        if (position >= keyed->length) {
            const uint32_t slabs = 1 + (uint32_t)(position - keyed->length) /
                                           (uint32_t)min(keyed->length, (uint64_t)TILE);
            position -= slabs * keyed->length;
            output[i] += slabs * slab_outputs;
        }
        key[i] = load_key(keyed, position);
    }
    uint32_t bad = 0;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        const uint64_t group = group_of(key[i], keyed);
        const bool is_there = lane_index() + i * WF_WARP < count,
                   is_good = group < keyed->key_limit;
        output[i] = is_there && is_good ? output[i] + (uint32_t)group * inner : NO_OUTPUT;
        bad |= (uint32_t)(is_there && !is_good) << i;
    }
#pragma unroll 1
    for (; bad; bad &= bad - 1)
        note_bad_key(keyed, first + lane_index() + (__ffs(bad) - 1) * WF_WARP);
}

/* Every lane takes part. The tile's outputs may go to any lanes. */
DEVICE void find_outputs_in_any_order(uint32_t *output, const wf_keyed_params *keyed,
                                      uint64_t first, uint32_t count) {
    if (!keyed->keys_in_runs || count < TILE ||
        !__all_sync(ALL_LANES, find_outputs_quickly<true>(output, keyed, first)))
        find_outputs(output, keyed, first, count);
}

/* ---- The end of a launch --------------------------------------------------------------------- */

/* Every thread takes part. Returns true in the block that comes last, which sees what the others
 * have written. */
DEVICE bool is_last_block(wf_keyed_flags *flags) {
    __threadfence();
    __syncthreads();
    const bool is_last = !threadIdx.x && atomicInc(&flags->ticket, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
    return __syncthreads_or(is_last);
}

/* Every thread of a call's last kernel comes here. One reports any bad key, and clears the flags.
 */
DEVICE void end_call(const wf_group_params *params, const wf_keyed_params *keyed) {
    wf_keyed_flags *flags = keyed->flags;
    if (!is_last_block(flags) || threadIdx.x) return;
    if (flags->bad_position && !*params->errors.status) {
        const uint64_t position = ~flags->bad_position;
        const uint64_t key = group_of(load_key(keyed, position), keyed);
        *keyed->bad_key = wf_bad_key{extend_integer(key, keyed->key_format), position,
                                     keyed->groups, (uint32_t)keyed->key_format.is_signed};
        record_error(&params->errors, params->errors.bad_offsets);
    }
    flags->bad_position = 0;
    flags->top = 0;
    flags->has_marks = flags->allotted = flags->marked = flags->begun = flags->ended = 0;
}

#endif
