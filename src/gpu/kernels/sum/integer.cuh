/* A thread's sum of integers: in registers, since 2^30 values of 32 bits fit in 64. A 64-bit
 * element is summed as its two halves. */
#ifndef WF_GPU_KERNELS_SUM_INTEGER_CUH
#define WF_GPU_KERNELS_SUM_INTEGER_CUH

#include "gpu/kernels/sum/table.cuh"

enum {
    ROWS = ELEMENT_BITS == 64 ? WF_INTEGER_ROWS : 1,
    LOADS = WF_INTEGER_LOADS,
    LOADS_AHEAD = false,
    THREADS = WF_INTEGER_THREADS,
    RESIDENT_BLOCKS = 0, /* no limit on registers */
    FIRST_DIGIT = WF_INTEGER_FIRST_DIGIT,
    DIGITS = WF_INTEGER_DIGITS,
    LOW_EXPONENT = 0,
    ROW_BITS = 32,
    ADDITIONS_BETWEEN_CARRIES = WF_MAX_ELEMENTS_PER_THREAD
};

struct thread_sum {
    int64_t low, high;
    special_counts specials;
    bool is_signed, is_bool;
};

DEVICE thread_sum start_sum() {
    return thread_sum{};
}

/* Adds the 8-bit or 16-bit elements of a word to `partial`. */
template <typename word32> DEVICE word32 add_packed(word32 partial, uint32_t word) {
    const word32 ones = 0x01010101;
    return ELEMENT_BITS == 8 ? __dp4a((word32)word, ones, partial)
                             : __dp2a_lo((word32)word, ones, partial);
}

/* `word32` is int32_t or uint32_t, as the elements are signed or not. */
template <typename word32>
DEVICE void add_words(thread_sum *sum, const uint4 *vectors, int count, bool is_bool) {
    word32 partial = 0; /* a tile's narrow elements are far too few to overflow it */
#pragma unroll
    for (int i = 0; i < count; i++) {
        const uint4 v = is_bool ? to_ones(vectors[i]) : vectors[i];
        if (ELEMENT_BITS < 32) {
            partial = add_packed(add_packed(add_packed(add_packed(partial, v.x), v.y), v.z), v.w);
        } else if (ELEMENT_BITS == 32) {
            sum->low += (int64_t)(word32)v.x + (word32)v.y + (word32)v.z + (word32)v.w;
        } else {
            sum->low += (int64_t)v.x + v.z;
            sum->high += (int64_t)(word32)v.y + (word32)v.w;
        }
    }
    sum->low += partial;
}

DEVICE void add_vectors(thread_sum *sum, uint4 *vectors, int count) {
    if (sum->is_signed)
        add_words<int32_t>(sum, vectors, count, false);
    else
        add_words<uint32_t>(sum, vectors, count, MAY_BE_BOOL && sum->is_bool);
}

DEVICE void normalise(thread_sum *) {}

DEVICE void store_rows(const thread_sum *sum) {
    int64_t *column = (int64_t *)table_column(warp_index(), ROWS);
    column[0] = sum->low;
    if (ROWS > 1) column[ROW_STRIDE] = sum->high;
}

DEVICE int64_t row_value(const void *column, int row) {
    return ((const int64_t *)column)[row * ROW_STRIDE];
}

#endif
