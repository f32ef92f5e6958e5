/* The kernels of the fast path by key, which add elements to *bins*.
 *
 * A bin is one output's count, bounded sums and extremes, as a slot is (see slots.h). But a bin has
 * no rounds: each addition is compensated twice, and what the second compensation finds goes
 * straight into the bound. So a bound of 0 means that the sum is exact, whatever the exponents in
 * other bins. All zeros is an empty bin. */
#ifndef WF_CPU_KERNELS_BINS_H
#define WF_CPU_KERNELS_BINS_H

#include "cpu/kernels/slots.h"

/* A bin's words. All but the count come in twos: for WF_OF_ELEMENTS and WF_OF_PRODUCTS, or for
 * WF_LEAST and WF_GREATEST. A rank is a key of wf_ordering with its top bit flipped, so that the
 * floor is 0. Of equal elements a bin keeps the first, so they must come in the order of their
 * positions; one at the floor leaves no position. */
enum {
    WF_BIN_COUNT,
    WF_BIN_HIGH,
    WF_BIN_LOW = WF_BIN_HIGH + 2,
    WF_BIN_ERROR = WF_BIN_LOW + 2,
    WF_BIN_RANK = WF_BIN_ERROR + 2,
    WF_BIN_POSITION = WF_BIN_RANK + 2,
    WF_BIN_FIELDS = WF_BIN_POSITION + 2
};

enum {
    /* The most elements in one call of wf_scatter_kernel, and of wf_scatter_rows_kernel. */
    WF_SCATTERED_ELEMENTS = 1024,
    WF_ROW_ELEMENTS = 2048,
    /* The kernels may change this many bins after the last. */
    WF_SPARE_BINS = 8
};

/* A table of bins. Word f of bin b is field[f][b * step], and a word that isn't kept is NULL. */
typedef struct wf_bins {
    uint64_t *field[WF_BIN_FIELDS];
    size_t step, count;
} wf_bins;

/* Consecutive values, and where they go. */
typedef struct wf_binned {
    size_t rows, width;   /* a row's values go to consecutive bins */
    const double *x, *y;  /* y is x unless products are kept */
    const uint64_t *bits; /* of x in the plan's type, for the extremes */
    const uint8_t *mask;  /* or NULL */
    bool skip_nan;
    /* For each row: its first bin, and its position if those are kept. */
    const uint64_t *bin, *position;
    const uint64_t *weight; /* NULL, or how many elements each row's values stand for */
    /* Two streams that the caller reads next, and the bytes that an element takes in each. */
    const char *ahead[2];
    size_t ahead_bytes[2];
} wf_binned;

/* Adds what the plan keeps. The width is 1, and a bin's words are consecutive. They include the sum
 * if they have the products. Any weights are all the same. */
typedef void wf_scatter_kernel(const wf_fast_plan *plan, const wf_binned *values,
                               const wf_bins *bins);
/* The same for any width, and a table whose step is 1. It is quickest if rows of one bin are
 * together, and it reads up to a vector past the last value. Where values are left out, any
 * weights are 0. */
typedef void wf_scatter_rows_kernel(const wf_fast_plan *plan, const wf_binned *values,
                                    const wf_bins *bins);

/* Plain sums of the upper 26 bits of some doubles, and of their lower 27. That leaves each sum
 * about 26 bits for the spread of the exponents, so they are mostly exact. */
typedef struct wf_halves {
    double sum[2];
    uint64_t count, padding;
} wf_halves;

/* As wf_scatter_kernel for a sum, with no weights, into those, whose spare ones start at `spare`.
 * It raises the inexact flag unless they are exact. */
typedef void wf_scatter_halves_kernel(const wf_binned *values, wf_halves *halves, size_t spare);

/* Sets `count` slots from `slot` on to the bins from `first` on, and may spoil a vector more. Each
 * element adds `lost` to the bound of its sum and to that of its product. */
typedef void wf_collect_kernel(uint32_t keeps, const wf_bins *bins, size_t first, size_t count,
                               const double lost[2], wf_slots *slots, size_t slot);

/* Sets `sums` to the plain sums of the columns of `count` rows, and may spoil a vector more. It
 * prefetches the rows that are listed `ahead` places later. */
typedef void wf_sum_listed_rows_kernel(const char *const *rows, size_t count, size_t ahead,
                                       size_t width, double *sums);

#endif
