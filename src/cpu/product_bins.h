/* For the floating templates: products too far apart, too large or too small for any window. The
 * significands are multiplied as integers, and summed in a counter for every few exponents. */
#ifndef WF_CPU_PRODUCT_BINS_H
#define WF_CPU_PRODUCT_BINS_H

#include "cpu/bins.h"
#include "cpu/kernels.h"
#include "cpu/wide.h"

typedef enum job { DOT, SQUARES, SQUARES_AND_SUM } job;

enum {
    /* A product below 2^106 moves up by at most 7 places, so a tile's 2^12 sum below 2^125. */
    PLACES_PER_BIN = 8,
    SUM_BINS = BINS / PLACES_PER_BIN,
    PRODUCT_BINS = 2 * SUM_BINS,
    BINS_PER_DIGIT = WF_DIGIT_BITS / PLACES_PER_BIN
};

static inline void add_to_bin(__int128 *bins, size_t place, int64_t significand, int64_t factor) {
    const int64_t moved = (int64_t)((uint64_t)significand << place % PLACES_PER_BIN);
    bins[place / PLACES_PER_BIN] += (__int128)moved * factor;
}

/* The first bin counts units of 2^position. Each passes all but its own places on to the next. */
static void add_bins_to_digits(const __int128 *bins, int count, int64_t *digit, int position) {
    __int128 carry = 0;
    for (int first = 0; first < count; first += BINS_PER_DIGIT, position += WF_DIGIT_BITS) {
        int64_t word = 0;
        UNROLLED for (int i = 0; i < BINS_PER_DIGIT; i++) {
            carry += bins[first + i];
            word |= (int64_t)(carry & ((1 << PLACES_PER_BIN) - 1)) << i * PLACES_PER_BIN;
            carry >>= PLACES_PER_BIN;
        }
        wf_digits_add(digit, word, position);
    }
    wf_digits_add_wide(digit, carry, position);
}

/* The elements are finite, and `count` is a multiple of LINE. */
__attribute__((noinline)) static void add_products_by_bins(job kind, const element *x,
                                                           const element *y, size_t count,
                                                           wf_aggregate *aggregate) {
    __int128 products[PRODUCT_BINS] = {0}, sums[SUM_BINS] = {0};
    batch of_x, of_y;
    const batch *second = kind == DOT ? &of_y : &of_x;
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t length = unpack(x + done, count - done, &of_x);
        if (kind == DOT) unpack(y + done, length, &of_y);
        for (size_t i = 0; i < length; i++) {
            prefetch(x + done + i, WF_TILE_BYTES);
            add_to_bin(products, (size_t)of_x.place[i] + second->place[i], of_x.significand[i],
                       second->significand[i]);
            if (kind == SQUARES_AND_SUM) add_to_bin(sums, of_x.place[i], of_x.significand[i], 1);
            if (kind == DOT) prefetch(y + done + i, WF_TILE_BYTES);
        }
    }
    add_bins_to_digits(products, PRODUCT_BINS, aggregate->product,
                       2 * TYPE_BOTTOM - WF_PRODUCT_LOW_EXPONENT);
    if (kind == SQUARES_AND_SUM)
        add_bins_to_digits(sums, SUM_BINS, aggregate->sum.digit, TYPE_BOTTOM - WF_SUM_LOW_EXPONENT);
}

#endif
