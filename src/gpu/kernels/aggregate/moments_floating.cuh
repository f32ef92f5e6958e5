/* A thread's sum and products of floating values: start_moments, add_moments for each fragment,
 * and at the end flush, which leaves everything in the block's table.
 *
 * Each factor has a window of exponents, the same throughout a warp, which follows the largest
 * values. Zeros and the values inside it are summed in registers, in slices. The outliers, NaNs and
 * infinities among them, go straight to the table, which is slower. */
#ifndef WF_GPU_KERNELS_AGGREGATE_MOMENTS_FLOATING_CUH
#define WF_GPU_KERNELS_AGGREGATE_MOMENTS_FLOATING_CUH

#include "gpu/kernels/aggregate/slices.cuh"
#include "gpu/kernels/aggregate/table.cuh"

enum {
    BINADES = WINDOW_BITS - PRECISION + 1,
    FRAGMENTS_BETWEEN_FLUSHES = 128 / ITEMS,
    /* A window moves down only once it is this many binades too high, so that it seldom moves. */
    SLACK = 3,
    /* Outliers go to the table four neighbouring values at a time. */
    QUAD = MOST_AT_ONCE,
    /* Once every lane has outliers, the next fragments aren't worth searching for them. */
    SCATTERED_FRAGMENTS = 7
};
#define ALL_QUADS (0x11111111u >> (32 - ITEMS))

struct moments {
    slices sums;
    int top[FACTORS];
    int remaining; /* fragments until the next flush */
    int scattered; /* fragments that will go straight to the table */
};

DEVICE void restart(moments *state) {
    state->sums = start_slices(state->top);
    state->remaining = FRAGMENTS_BETWEEN_FLUSHES;
}

DEVICE moments start_moments() {
    moments state;
    state.scattered = 0;
#pragma unroll
    for (int f = 0; f < FACTORS; f++) state.top[f] = LOWEST_TOP;
    restart(&state);
    return state;
}

/* Moves the slices to the table. A loop over a copy keeps the code short. */
DEVICE void flush(moments *state, uint32_t parts, table_writer *to) {
    if (state->remaining == FRAGMENTS_BETWEEN_FLUSHES) return;
    double terms[SUM_TERMS + PRODUCT_TERMS];
    list_terms(&state->sums, state->top, terms);
    const int end = SUM_TERMS + (parts & (WF_PART_SQUARES | WF_PART_DOT) ? PRODUCT_TERMS : 0);
#pragma unroll 1
    for (int i = parts & WF_PART_SUM ? 0 : SUM_TERMS; i < end; i++)
        deposit_number(to, decode_double(__double_as_longlong(terms[i])),
                       i < SUM_TERMS ? SUM_PLACE : PRODUCT_PLACE);
}

/* The size word of 2^exponent. */
DEVICE uint32_t size_of_power(int exponent) {
    return (uint32_t)(exponent + BIAS) << FIELD_SHIFT;
}

/* Taking 1 from a size word makes zero's the largest, so that zero is never too small. */
DEVICE bool is_outside(uint32_t largest, uint32_t smallest_less_1, int top) {
    return largest >= size_of_power(top) || smallest_less_1 < size_of_power(top - BINADES) - 1;
}

DEVICE bool has_outliers(const value *values, int top) {
    uint32_t largest = 0, smallest_less_1 = ~0u;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        largest = max(largest, size_word(values[i]));
        smallest_less_1 = min(smallest_less_1, size_word(values[i]) - 1);
    }
    return is_outside(largest, smallest_less_1, top);
}

/* The window's top for a warp's values: one binade above the largest finite one, unless `top` will
 * do. */
DEVICE int fitted_top(const value *values, int top) {
    uint32_t largest = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        if (size_word(values[i]) < size_of_power(BIAS + 1))
            largest = max(largest, size_word(values[i]));
    largest = ~warp_min(~largest);
    const int needed = (int)(largest >> FIELD_SHIFT) - BIAS + 1;
    if (!largest || (needed <= top && top <= needed + 1 + SLACK)) return top;
    return min(max(needed + 1, (int)LOWEST_TOP), (int)HIGHEST_TOP);
}

/* A bit for each value that is outside its window. */
DEVICE uint32_t find_outliers(const fragment *values, const int *top) {
    uint32_t outliers = 0;
#pragma unroll
    for (int f = 0; f < FACTORS; f++)
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const uint32_t size = size_word(values->factor[f][i]);
            if (is_outside(size, size - 1, top[f])) outliers |= 1u << i;
        }
    return outliers;
}

/* The first bit of each quad in which any lane has an outlier. */
DEVICE uint32_t quads_with(uint32_t outliers) {
#pragma unroll
    for (int distance = WF_WARP / 2; distance; distance /= 2)
        outliers |= shuffle_xor(outliers, distance);
    return (outliers | outliers >> 1 | outliers >> 2 | outliers >> 3) & ALL_QUADS;
}

/* Adds the outliers of those quads to the table. Registers can't be indexed, so each quad's values
 * are picked out of them all. */
DEVICE void deposit_outliers(const fragment *values, uint32_t outliers, uint32_t quads,
                             uint32_t parts, table_writer *to) {
#pragma unroll 1
    for (; quads; quads &= quads - 1) {
        const int first = __ffs(quads) - 1;
        number picked[FACTORS][QUAD];
#pragma unroll
        for (int f = 0; f < FACTORS; f++)
#pragma unroll
            for (int k = 0; k < QUAD; k++) {
                value bits = values->factor[f][k];
#pragma unroll
                for (int i = QUAD; i < ITEMS; i += QUAD)
                    bits = first == i ? values->factor[f][i + k] : bits;
                picked[f][k] = number_of(outliers >> first >> k & 1 ? bits : 0, values->kind[f]);
            }
        deposit_elements(to, picked[0], picked[FACTORS - 1], QUAD, NUMBER_BITS,
                         IS_DOT ? (uint32_t)WF_PART_DOT : parts & ~WF_PART_DOT);
    }
}

DEVICE void add_fragment_to_slices(slices *to, const fragment *values, bool with_sum,
                                   bool with_products) {
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        add_to_slices(to, values->factor[0][i], values->factor[FACTORS - 1][i], with_sum,
                      with_products);
}

/* Adds a fragment, first moving the window if it has outliers. Every lane takes part. */
DEVICE void add_moments(moments *state, fragment *values, uint32_t parts, table_writer *to) {
    bool all_outliers = state->scattered > 0, irregular = false, moves = false;
    int top[FACTORS];
#pragma unroll
    for (int f = 0; f < FACTORS; f++) {
        top[f] = state->top[f];
        all_outliers |= values->kind[f] != FLOATING;
        irregular |= has_outliers(values->factor[f], top[f]);
    }
    if (all_outliers || __any_sync(ALL_LANES, irregular)) {
        uint32_t outliers = ALL_LANES, quads = ALL_QUADS;
        if (all_outliers) {
            state->scattered = max(state->scattered - 1, 0);
        } else {
#pragma unroll
            for (int f = 0; f < FACTORS; f++) {
                top[f] = fitted_top(values->factor[f], top[f]);
                moves |= top[f] != state->top[f];
            }
            outliers = find_outliers(values, top);
            quads = quads_with(outliers);
            if (__all_sync(ALL_LANES, outliers)) state->scattered = SCATTERED_FRAGMENTS;
        }
        deposit_outliers(values, outliers, quads, parts, to);
        if (all_outliers) return;
        leave_out(values, outliers);
    }
    if (moves || !state->remaining) {
        flush(state, parts, to);
#pragma unroll
        for (int f = 0; f < FACTORS; f++) state->top[f] = top[f];
        restart(state);
    }
    state->remaining--;
    if (IS_DOT || (!(parts & WF_PART_SUM) && !SUM_IS_FREE))
        add_fragment_to_slices(&state->sums, values, false, true);
    else if (parts & WF_PART_SQUARES)
        add_fragment_to_slices(&state->sums, values, true, true);
    else
        add_fragment_to_slices(&state->sums, values, true, false);
}

#endif
