/* The quick way to add values and their squares to a table, for a tile that is all *ordinary*
 * values: integers, zeros, and normal floats within the window. It has no case to tell apart, and
 * adds to every digit that a term could reach. The host's headroom keeps those within the moment.
 */
#ifndef WF_GPU_KERNELS_KEYED_ORDINARY_CUH
#define WF_GPU_KERNELS_KEYED_ORDINARY_CUH

#include "gpu/kernels/keyed/cells.cuh"

/* In a floating value's upper word. With the exponent field f, its last bit weighs 2^(f - BIAS). */
enum {
    FIELD_SHIFT = VALUE_BITS == 32 ? 23 : 20,
    INFINITE_FIELD = VALUE_BITS == 32 ? 0xff : 0x7ff,
    LAST_BIT_BIAS = VALUE_BITS == 32 ? 150 : 1075,
    /* From here on, a float holds the power of two that makes a float whole. */
    LEAST_FIELD = VALUE_BITS == 32 ? 23 : 1
};

/* A nonzero ordinary magnitude's upper word is at least the first of these, and below the second.
 */
struct ordinary_range {
    uint32_t least, limit;
};

DEVICE ordinary_range range_of(const wf_cell_layout *layout, const window *in) {
    const int low = layout->products ? max(in->sum_low, in->products_low / 2) : in->sum_low;
    const int highest = in->sum_low + in->sum_span - magnitude_bits(FLOATING) + LAST_BIT_BIAS;
    return ordinary_range{(uint32_t)max(low + LAST_BIT_BIAS, (int)LEAST_FIELD) << FIELD_SHIFT,
                          (uint32_t)min(highest + 1, (int)INFINITE_FIELD) << FIELD_SHIFT};
}

DEVICE bool are_ordinary(const keyed_fragment *values, ordinary_range range) {
    if (values->kind[0] != FLOATING) return true;
    uint32_t least = ~0u, most = 0;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        const value bits = values->factor[0][i];
        uint32_t upper = (uint32_t)(bits >> (VALUE_BITS - 32)) & 0x7fffffff;
        if (VALUE_BITS == 64) upper |= min((uint32_t)bits, 1u);
        most = max(most, upper);
        least = min(least, upper - 1); /* a zero wraps round */
    }
    return most < range.limit && least >= range.least - 1;
}

/* An ordinary value is its significand times 2^exponent. A zero's exponent is below any window. */
struct ordinary {
    int64_t significand; /* of a u64, its bits */
    int exponent;
};

DEVICE ordinary take_apart(value bits, value_kind kind) {
    if (kind != FLOATING) return ordinary{kind == SIGNED ? (order_key)bits : (int64_t)bits, 0};
    const uint32_t field = (uint32_t)(bits >> (VALUE_BITS - 32)) & INFINITE_FIELD << FIELD_SHIFT;
    const int exponent = (int)(field >> FIELD_SHIFT) - LAST_BIT_BIAS;
    if (VALUE_BITS == 32) {
        /* For a zero this wraps round to some finite number. */
        const float scale = __uint_as_float(((LAST_BIT_BIAS + 127u) << FIELD_SHIFT) - field);
        return ordinary{(int32_t)(__uint_as_float((uint32_t)bits) * scale), exponent};
    }
    const uint32_t upper =
        ((uint32_t)(bits >> (VALUE_BITS - 32)) & 0xfffff) | min(field, 0x100000u);
    const int64_t magnitude = (int64_t)((uint64_t)upper << 32 | (uint32_t)bits);
    const int64_t sign = (order_key)bits >> (VALUE_BITS - 1);
    return ordinary{(magnitude ^ sign) - sign, exponent};
}

/* Adds a term that ends within the second digit, and leaves that less than 2^31. */
DEVICE void add_to_two_digits(int32_t *digit, uint32_t stride, int64_t term) {
    const uint32_t upper = (uint32_t)add_to_digit(digit, term);
    const uint32_t old = atomicAdd((uint32_t *)digit + stride, upper), sum = old + upper;
    /* A signed addition overflows if its terms both differ in sign from its result. */
    if ((int32_t)((old ^ sum) & (upper ^ sum)) < 0)
        add_to_digits(digit + 2 * stride, stride, (int32_t)upper < 0 ? -1 : 1);
}

/* Adds 64 bits, shifted left by `position` modulo 32. Only an integer uses all of them, and its
 * shift is 0. */
DEVICE void add_to_three_digits(int32_t *digit, uint32_t stride, uint64_t bits, bool is_signed,
                                uint32_t position) {
    const uint32_t low = (uint32_t)bits, high = (uint32_t)(bits >> 32);
    const uint32_t top = __funnelshift_l(high, is_signed ? (int32_t)high >> 31 : 0, position);
    const int64_t upper = (int64_t)((uint64_t)top << 32 | __funnelshift_l(low, high, position));
    add_to_two_digits(digit + stride, stride,
                      upper + add_to_digit(digit, __funnelshift_l(0, low, position)));
}

/* Shifts a significand of up to 32 bits left by `position` modulo 32. An integer's shift is 0. */
DEVICE int64_t shifted(int64_t significand, uint32_t position) {
    if (IS_INTEGER) return significand;
    const uint32_t word = (uint32_t)significand;
    return (int64_t)((uint64_t)__funnelshift_l(word, (int32_t)word >> 31, position) << 32 |
                     __funnelshift_l(0, word, position));
}

DEVICE void add_ordinary_sum(shared_cells table, const uint32_t *cell, const keyed_fragment *values,
                             const wf_cell_layout *layout, const window *in) {
    const value_kind kind = values->kind[0];
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        const ordinary x = take_apart(values->factor[0][i], kind);
        const uint32_t position = max(x.exponent - in->sum_low, 0);
        int32_t *digit = word_of(table, cell[i], layout->sum + position / 32);
        if (VALUE_BITS == 32)
            add_to_two_digits(digit, table.count, shifted(x.significand, position));
        else
            add_to_three_digits(digit, table.count, x.significand, kind != UNSIGNED, position);
    }
}

DEVICE void add_ordinary_squares(shared_cells table, const uint32_t *cell,
                                 const keyed_fragment *values, const wf_cell_layout *layout,
                                 const window *in) {
    const value_kind kind = values->kind[0];
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
        const ordinary x = take_apart(values->factor[0][i], kind);
        const int position = max(2 * x.exponent - in->products_low, 0);
        int32_t *digit = word_of(table, cell[i], layout->products + (uint32_t)position / 32);
        if (VALUE_BITS == 32) {
            const uint64_t square = (uint64_t)x.significand * (uint64_t)x.significand;
            add_to_three_digits(digit, table.count, square, false, position);
        } else {
            const uint64_t size = number_at(values, 0, i).magnitude;
            add_limbs<4, false>(digit, table.count,
                                term{size * size, __umul64hi(size, size), position, false});
        }
    }
}

#endif
