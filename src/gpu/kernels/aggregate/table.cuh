/* A block's moments as digits in shared memory, which any number of warps add to at once.
 *
 * There are 32 copies of the digits, and each lane keeps to its own, so no two lanes meet in a
 * bank. A copy is two unsigned numbers, for the positive and the negative terms, in 32-bit cells:
 * the only width that shared memory adds natively. An addition finds its carry from what the cell
 * held before, so nothing overflows and nothing needs normalising. */
#ifndef WF_GPU_KERNELS_AGGREGATE_TABLE_CUH
#define WF_GPU_KERNELS_AGGREGATE_TABLE_CUH

#include "gpu/kernels/common/element.cuh"

enum {
    COLUMNS = WF_WARP,
    TABLE_CELLS = 2 * WF_AGGREGATE_ROWS * COLUMNS,
    /* The bit that weighs 2^0 in each moment. The sum's rows come first, then the products'. */
    SUM_PLACE = -WF_SUM_LOW_EXPONENT,
    PRODUCT_PLACE = WF_SUM_DIGITS * WF_DIGIT_BITS - WF_PRODUCT_LOW_EXPONENT
};

/* A thread's copy of the digits, and its counts of the values that go to none. */
struct table_writer {
    uint32_t *column;
    special_counts specials;
};

/* A magnitude, the least significant word first, and the place of its lowest bit. */
struct term {
    uint32_t word[4];
    int place;
    bool negative;
};

enum { MOST_AT_ONCE = 4 };

/* Adds `count` terms of `length` words. Each word waits for the carry from the one below, so the
 * terms take turns, to hide that wait. */
DEVICE void deposit(table_writer *to, const term *terms, int count, int length) {
    uint32_t *cell[MOST_AT_ONCE], carry[MOST_AT_ONCE] = {}, carries = 0;
#pragma unroll
    for (int t = 0; t < count; t++)
        cell[t] = to->column +
                  ((terms[t].negative ? WF_AGGREGATE_ROWS : 0) + (terms[t].place >> 5)) * COLUMNS;
#pragma unroll
    for (int k = 0; k <= length; k++)
#pragma unroll
        for (int t = 0; t < count; t++) {
            const uint32_t *word = terms[t].word;
            const uint64_t addend =
                (uint64_t)__funnelshift_l(k ? word[k - 1] : 0, k < length ? word[k] : 0,
                                          terms[t].place) +
                carry[t];
            carry[t] = (addend + atomicAdd(cell[t] + k * COLUMNS, (uint32_t)addend)) >> 32;
            if (k == length) carries |= carry[t];
        }
    if (!carries) return;
#pragma unroll
    for (int t = 0; t < count; t++)
#pragma unroll 1
        for (int k = length + 1; carry[t]; k++)
            carry[t] = atomicAdd(cell[t] + k * COLUMNS, 1) == ~0u;
}

/* In the functions below, `count` and `bits` (the most that a magnitude has) are constants, so that
 * the loops unroll. NaNs and infinities add nothing to the digits. */
DEVICE void deposit_numbers(table_writer *to, const number *x, int count, int bits,
                            int zero_place) {
    term terms[MOST_AT_ONCE];
#pragma unroll
    for (int t = 0; t < count; t++) {
        const uint64_t size = x[t].is_special ? 0 : x[t].magnitude;
        terms[t] = term{{(uint32_t)size, (uint32_t)(size >> 32), 0, 0},
                        zero_place + x[t].exponent,
                        x[t].negative};
    }
    deposit(to, terms, count, (bits + 31) / 32);
}

DEVICE void deposit_number(table_writer *to, number x, int zero_place) {
    deposit_numbers(to, &x, 1, 64, zero_place);
}

DEVICE void deposit_products(table_writer *to, const number *x, const number *y, int count,
                             int bits) {
    term terms[MOST_AT_ONCE];
#pragma unroll
    for (int t = 0; t < count; t++) {
        const uint64_t size = x[t].is_special || y[t].is_special ? 0 : x[t].magnitude;
        const uint64_t low = size * y[t].magnitude;
        const uint64_t high = bits > 32 ? __umul64hi(size, y[t].magnitude) : 0;
        terms[t] =
            term{{(uint32_t)low, (uint32_t)(low >> 32), (uint32_t)high, (uint32_t)(high >> 32)},
                 PRODUCT_PLACE + x[t].exponent + y[t].exponent,
                 x[t].negative != y[t].negative};
    }
    deposit(to, terms, count, (2 * bits + 31) / 32);
}

/* Adds any elements to the parts of an aggregate. `y` is x, unless they make a dot. */
DEVICE void deposit_elements(table_writer *to, const number *x, const number *y, int count,
                             int bits, uint32_t parts) {
    bool any_special = false;
#pragma unroll
    for (int t = 0; t < count; t++) any_special |= x[t].is_special || y[t].is_special;
    if (any_special) {
#pragma unroll
        for (int t = 0; t < count; t++) {
            const bool is_special = x[t].is_special || y[t].is_special;
            const bool is_nan = x[t].is_nan || y[t].is_nan || !x[t].magnitude || !y[t].magnitude;
            count_special(&to->specials, is_special && is_nan, is_special && !is_nan,
                          x[t].negative != (parts & WF_PART_DOT && y[t].negative));
        }
    }
    if (parts & WF_PART_SUM) deposit_numbers(to, x, count, bits, SUM_PLACE);
    if (parts & (WF_PART_SQUARES | WF_PART_DOT)) deposit_products(to, x, y, count, bits);
}

/* One digit of the whole table. Lanes start at different columns, to keep to different banks. */
DEVICE int64_t table_digit(const uint32_t *table, int row) {
    int64_t digit = 0;
#pragma unroll 8
    for (int k = 0; k < COLUMNS; k++) {
        const uint32_t *cell = table + row * COLUMNS + (k + threadIdx.x) % COLUMNS;
        digit += (int64_t)cell[0] - cell[WF_AGGREGATE_ROWS * COLUMNS];
    }
    return digit;
}

#endif
