/* How the aggregate kernel's warps load their tiles. A typed kernel reads a list of contiguous
 * arrays in 16-byte vectors. A generic one reads strided operands, through common/strided.cuh. */
#ifndef WF_GPU_KERNELS_AGGREGATE_LOAD_CUH
#define WF_GPU_KERNELS_AGGREGATE_LOAD_CUH

#include "gpu/kernels/common/strided.cuh"

enum { TILE = ITEMS * WF_WARP };

#if IS_GENERIC

enum { LOADS_AHEAD = false };

/* There is no list, and so no entry to keep track of. */
DEVICE uint32_t find_entry(const input *, uint64_t) {
    return 0;
}

DEVICE void load_tile(tile *to, const input *from, uint32_t *, uint64_t number) {
    const location start = {};
    gather(to, from, &start, number * TILE + lane_index(), WF_WARP, from->count);
}

#else

typedef wf_array_list input;

enum { LOADS = ITEMS / PER_VECTOR, LOADS_AHEAD = true };

/* A lane's elements, as they were loaded. */
struct tile {
    uint4 vector[OPERANDS][LOADS];
    uint32_t included;
    uint64_t position; /* in the whole list, of this lane's first value */
};

/* The list's entry that holds a tile. */
DEVICE uint32_t find_entry(const input *from, uint64_t number) {
    uint32_t low = 0, high = from->length;
    while (high - low > 1) {
        const uint32_t middle = (low + high) / 2;
        if (from->entry[middle].first_tile <= number)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Loads the tile of that number. A warp's numbers only rise, and `entry` follows them. */
DEVICE void load_tile(tile *to, const input *from, uint32_t *entry, uint64_t number) {
    while (number >= from->entry[*entry + 1].first_tile) ++*entry;
    const wf_list_entry *here = &from->entry[*entry];
    const int64_t count = here[1].first_element - here->first_element;
    const int skew = (uint64_t)here->data[0] % WF_BODY_ALIGNMENT / sizeof(element_bits);
    const int64_t start = (number - here->first_tile) * TILE - skew;
    const int64_t mine = start + lane_index() * PER_VECTOR;
    to->position = here->first_element + mine;
    if (start >= 0 && start + TILE <= count) {
        to->included = ALL_ITEMS;
#pragma unroll
        for (int v = 0; v < LOADS; v++)
#pragma unroll
            for (int o = 0; o < OPERANDS; o++)
                to->vector[o][v] = __ldcs(
                    (const uint4 *)((const element_bits *)here->data[o] + mine) + v * WF_WARP);
        return;
    }
    const int before = start < 0 ? skew : 0,
              length = count - start < TILE ? count - start : (int64_t)TILE;
    to->included = 0;
#pragma unroll
    for (int v = 0; v < LOADS; v++) {
        const int at = (v * WF_WARP + lane_index()) * PER_VECTOR;
        const int first = min(max(before - at, 0), (int)PER_VECTOR);
        const int end = min(max(length - at, first), (int)PER_VECTOR);
        to->included |= ((1u << end) - (1u << first)) << v * PER_VECTOR;
#pragma unroll
        for (int o = 0; o < OPERANDS; o++)
            to->vector[o][v] =
                load_part((const element_bits *)here->data[o] + (start + at), first, end);
    }
}

#if MAP_BITS
/* A map is compiled for its own type, so here the signedness is a constant. */
DEVICE real load_real(const uint4 *vectors, int i) {
    const widened bits = widen(vectors, i, WF_ELEMENT_IS_SIGNED);
    if (ELEMENT_IS_INTEGER && !WF_ELEMENT_IS_SIGNED) return (real)bits;
    if (ELEMENT_IS_INTEGER) return ELEMENT_BITS == 64 ? (real)(int64_t)bits : (real)(int32_t)bits;
    return ELEMENT_BITS == 64 ? (real)__longlong_as_double(bits) : (real)__uint_as_float(bits);
}
#endif

/* A narrow integer of either kind fits a signed value. */
DEVICE value_kind kind_of(const input *from, int) {
    return !IS_INTEGER ? FLOATING : ELEMENT_BITS < 32 || from->is_signed ? SIGNED : UNSIGNED;
}

/* Unpacking bytes is too slow for a dot to keep up with memory, but one instruction adds the four
 * products of two words. So this makes a fragment with the same dot: their total, times 1. */
DEVICE void multiply_bytes(fragment *to, const uint4 *x, const uint4 *y, bool is_signed) {
    uint32_t total = 0; /* 32 products of bytes are below 2^21 */
#pragma unroll
    for (int v = 0; v < LOADS; v++) {
        const uint32_t a[] = {x[v].x, x[v].y, x[v].z, x[v].w},
                       b[] = {y[v].x, y[v].y, y[v].z, y[v].w};
#pragma unroll
        for (int k = 0; k < 4; k++)
            total = is_signed ? (uint32_t)__dp4a((int)a[k], (int)b[k], (int)total)
                              : __dp4a(a[k], b[k], total);
    }
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        to->factor[0][i] = i ? 0 : total;
        to->factor[FACTORS - 1][i] = !i;
    }
}

/* Turns loaded elements into values. */
DEVICE void unpack(fragment *to, const tile *from, const input *arrays,
                   const wf_kernel_scalars *scalars) {
    uint4 vector[OPERANDS][LOADS];
#pragma unroll
    for (int o = 0; o < OPERANDS; o++)
#pragma unroll
        for (int v = 0; v < LOADS; v++) vector[o][v] = from->vector[o][v];
    /* The outer test makes this a branch, which other bytes skip, rather than a selection. */
    if (MAY_BE_BOOL && (arrays->is_bool[0] || arrays->is_bool[OPERANDS - 1])) {
#pragma unroll
        for (int o = 0; o < OPERANDS; o++)
#pragma unroll
            for (int v = 0; v < LOADS; v++)
                if (arrays->is_bool[o]) vector[o][v] = to_ones(vector[o][v]);
    }
    to->included = from->included;
#pragma unroll
    for (int f = 0; f < FACTORS; f++) {
        to->kind[f] = kind_of(arrays, f);
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
#if MAP_BITS
            to->factor[f][i] =
                apply_map(load_real(vector[0], i), load_real(vector[OPERANDS - 1], i), scalars);
#else
            to->factor[f][i] = widen(vector[f], i, arrays->is_signed);
#endif
    }
#if IS_DOT && IS_INTEGER && ELEMENT_BITS == 8
    multiply_bytes(to, vector[0], vector[1], arrays->is_signed);
#endif
    (void)scalars;
}

/* The index of a lane's value i, counted from the launch's origin. */
DEVICE uint64_t index_of(const tile *in, const input *from, int i) {
    return (in->position + i / PER_VECTOR * (WF_WARP * PER_VECTOR) + i % PER_VECTOR) *
           from->index_stride;
}

#endif

#endif
