/* A thread's sum of f64: a fixed-point number in a column of 52-bit digits.
 *
 * A significand shifted by less than 52 spans two digits and changes each by at most 2^52, so a
 * 64-bit cell takes 2^11 - 2 additions on top of a normalised digit and a carry. The last row gets
 * less than 2^19 from each element. Only integer units are used: some GPUs have few for doubles. */
#ifndef WF_GPU_KERNELS_SUM_DOUBLE_CUH
#define WF_GPU_KERNELS_SUM_DOUBLE_CUH

#include "gpu/kernels/sum/table.cuh"

enum {
    ROWS = WF_DOUBLE_ROWS,
    LOADS = WF_DOUBLE_LOADS,
    LOADS_AHEAD = true,
    THREADS = WF_DOUBLE_THREADS,
    RESIDENT_BLOCKS = 1,
    FIRST_DIGIT = WF_DOUBLE_FIRST_DIGIT,
    DIGITS = WF_DOUBLE_DIGITS,
    LOW_EXPONENT = -1074,
    ROW_BITS = 52,
    ADDITIONS_BETWEEN_CARRIES = (1 << 11) - 2,
    /* In the upper half of a double. */
    MAGNITUDE_MASK = 0x7fffffff,
    INFINITY_MAGNITUDE = 0x7ff00000
};
#define ROW_MASK (((int64_t)1 << ROW_BITS) - 1)

struct thread_sum {
    int64_t *column;
    special_counts specials;
};

DEVICE thread_sum start_sum() {
    return thread_sum{(int64_t *)table_start(ROWS), {}};
}

DEVICE void add_finite(thread_sum *sum, uint32_t lower, uint32_t upper) {
    const int magnitude = upper & MAGNITUDE_MASK;
    /* The position of the significand's last bit. Taking it off the exponent field leaves just the
     * hidden bit there. */
    const int position = max((magnitude >> 20) - 1, 0);
    const int64_t size = (int64_t)((uint64_t)(magnitude - (position << 20)) << 32 | lower);
    const int64_t significand = (int32_t)upper < 0 ? -size : size;
    const int row = position * 20165 >> 20; /* equals position / 52 for every position below 2046 */
    const int shift = position - row * ROW_BITS;
    int64_t *cell = sum->column + row * ROW_STRIDE;
    cell[0] += (int64_t)((uint64_t)significand << shift) & ROW_MASK;
    cell[ROW_STRIDE] += significand >> (ROW_BITS - shift);
}

/* Counts a NaN or an infinity, and puts zero in its place. */
DEVICE void remove_special(thread_sum *sum, uint32_t *lower, uint32_t *upper) {
    const uint32_t magnitude = *upper & MAGNITUDE_MASK;
    const bool is_special = magnitude >= INFINITY_MAGNITUDE;
    const bool is_infinite = magnitude == INFINITY_MAGNITUDE && !*lower;
    count_special(&sum->specials, is_special && !is_infinite, is_infinite, (int32_t)*upper < 0);
    if (is_special) *lower = *upper = 0;
}

DEVICE void add_vectors(thread_sum *sum, uint4 *vectors, int count) {
    uint32_t largest = 0;
#pragma unroll
    for (int i = 0; i < count; i++)
        largest = max(largest, max(vectors[i].y & MAGNITUDE_MASK, vectors[i].w & MAGNITUDE_MASK));
    if (largest >= INFINITY_MAGNITUDE) {
#pragma unroll
        for (int i = 0; i < count; i++) {
            remove_special(sum, &vectors[i].x, &vectors[i].y);
            remove_special(sum, &vectors[i].z, &vectors[i].w);
        }
    }
#pragma unroll
    for (int i = 0; i < count; i++) {
        add_finite(sum, vectors[i].x, vectors[i].y);
        add_finite(sum, vectors[i].z, vectors[i].w);
    }
}

DEVICE void normalise(thread_sum *sum) {
    int64_t carry = 0;
#pragma unroll 8
    for (int row = 0; row + 1 < ROWS; row++) {
        const int64_t value = sum->column[row * ROW_STRIDE] + carry;
        sum->column[row * ROW_STRIDE] = value & ROW_MASK;
        carry = value >> ROW_BITS;
    }
    sum->column[(ROWS - 1) * ROW_STRIDE] += carry;
}

DEVICE void store_rows(const thread_sum *) {}

DEVICE int64_t row_value(const void *column, int row) {
    return ((const int64_t *)column)[row * ROW_STRIDE];
}

#endif
