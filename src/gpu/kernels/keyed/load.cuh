/* How a lane loads its share of a tile. A typed kernel takes consecutive elements of one operand,
 * perhaps under a mask of consecutive bytes. A generic one takes anything. */
#ifndef WF_GPU_KERNELS_KEYED_LOAD_CUH
#define WF_GPU_KERNELS_KEYED_LOAD_CUH

#include "gpu/kernels/common/strided.cuh"
#include "gpu/kernels/keyed/keys.cuh"

typedef fragment_of<TILE_ITEMS> keyed_fragment;

/* An element that is left out has its output all the same. */
struct keyed_tile {
    keyed_fragment values;
    uint32_t output[TILE_ITEMS];
};

#if IS_GENERIC

DEVICE void load_values(keyed_fragment *to, const wf_group_params *params, uint64_t first,
                        uint32_t count) {
    const location start = {};
    tile in;
    gather(&in, &params->within, &start, first + lane_index(), WF_WARP, first + count);
    unpack(to, &in, &params->within, &params->scalars);
    drop_excluded(to, params->skip_nan);
}

DEVICE void load_tile(keyed_tile *to, const wf_group_params *params, const wf_keyed_params *keyed,
                      uint64_t first, uint32_t count) {
    find_outputs(to->output, keyed, first, count);
    load_values(&to->values, params, first, count);
}

#else

DEVICE value value_of(element_bits bits, const wf_strided_input *from) {
    if (ELEMENT_BITS >= 32) return bits;
    if (!ELEMENT_IS_INTEGER)
        return __float_as_uint(
            widen_float((uint32_t)bits, WF_ELEMENT_BYTES, WF_ELEMENT_EXPONENT_BITS));
    if (MAY_BE_BOOL && from->is_bool[0]) return bits != 0;
    return extend_bytes((uint32_t)bits, 0, WF_ELEMENT_BYTES, from->format[0].is_signed);
}

DEVICE void take_values(keyed_fragment *to, const element_bits *bits, uint32_t included,
                        const wf_group_params *params) {
    to->included = included;
    to->kind[0] = kind_of(&params->within, 0);
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) to->factor[0][i] = value_of(bits[i], &params->within);
    drop_excluded(to, params->skip_nan);
}

/* The elements are on their way while the keys are looked at. */
DEVICE void load_tile(keyed_tile *to, const wf_group_params *params, const wf_keyed_params *keyed,
                      uint64_t first, uint32_t count) {
    const wf_strided_input *from = &params->within;
    const element_bits *elements = (const element_bits *)from->data[0] + first + lane_index();
    const uint8_t *mask = (const uint8_t *)from->data[WF_KERNEL_MASK];
    element_bits bits[TILE_ITEMS];
    uint32_t included = all_of(TILE_ITEMS);
    if (count < TILE || mask) {
        included = 0;
#pragma unroll
        for (int i = 0; i < TILE_ITEMS; i++) {
            const uint32_t at = lane_index() + i * WF_WARP;
            included |= (uint32_t)(at < count && (!mask || __ldg(mask + first + at))) << i;
        }
    }
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++)
        bits[i] = included >> i & 1 ? __ldg(elements + i * WF_WARP) : 0;
    find_outputs(to->output, keyed, first, count);
    take_values(&to->values, bits, included, params);
}

#endif

/* Every lane takes part. As load_tile, but the elements may go to any lanes. */
DEVICE void load_tile_in_any_order(keyed_tile *to, const wf_group_params *params,
                                   const wf_keyed_params *keyed, uint64_t first, uint32_t count) {
#if !IS_GENERIC
    if (keyed->values_in_runs && count >= TILE) {
        element_bits bits[TILE_ITEMS];
        load_runs(bits, (const element_bits *)params->within.data[0] + first);
        if (__all_sync(ALL_LANES, find_outputs_quickly<true>(to->output, keyed, first)))
            return take_values(&to->values, bits, all_of(TILE_ITEMS), params);
    }
#endif
    load_tile(to, params, keyed, first, count);
}

DEVICE number number_of(value bits, value_kind kind) {
    if (kind == FLOATING)
        return VALUE_BITS == 32 ? decode_float((uint32_t)bits) : decode_double(bits);
    return decode_integer(kind == SIGNED ? (uint64_t)(int64_t)(order_key)bits : bits,
                          kind == SIGNED, 0);
}

DEVICE number number_at(const keyed_fragment *values, int factor, int i) {
    return number_of(values->factor[factor][i], values->kind[factor]);
}

/* Such a number's magnitude is below 2 to this power. */
DEVICE int magnitude_bits(value_kind kind) {
    return kind != FLOATING ? VALUE_BITS : VALUE_BITS == 32 ? 24 : 53;
}

#endif
