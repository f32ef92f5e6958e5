/* The CPU's kernels, and the table that has a row of them for each element type and tier.
 *
 * They are written once, in the *_tmpl.c files, which the build compiles for each row. All of them
 * need the default floating-point mode. */
#ifndef WF_CPU_KERNELS_KERNELS_H
#define WF_CPU_KERNELS_KERNELS_H

#include <stddef.h>

#include "core/task.h"
#include "exact/aggregate.h"
#include "os/machine.h"

/* ---- Kernels for tiles ----------------------------------------------------------------------- */

/* A tile is some consecutive elements: at least one, and unless a kernel says otherwise, at most
 * this many bytes. Two tiles, and the two being prefetched, fit in L1. The kernels that add to an
 * aggregate leave its count and its carries to their caller. */
enum { WF_TILE_BYTES = 8192 };

/* The least and the greatest element, as bits, which mean nothing if there were only NaNs. */
typedef struct wf_bounds {
    uint64_t bits[2]; /* WF_LEAST and WF_GREATEST */
    size_t nans;
} wf_bounds;

/* Adds the elements. It takes as many as a chunk has (see chunks.h). */
typedef void wf_sum_kernel(const void *data, size_t count, wf_superaccumulator *total);
/* Adds the squares, counts the special values, and adds the sum too if asked. */
typedef void wf_squares_kernel(const void *data, size_t count, bool with_sum,
                               wf_aggregate *aggregate);
/* Adds the products. Leaves out the pairs that hold a NaN, and returns how many there were. */
typedef size_t wf_dot_kernel(const void *x, const void *y, size_t count, wf_aggregate *aggregate);
/* Finds the extremes. For f32 and f64 it takes as many elements as a chunk has. */
typedef wf_bounds wf_bounds_kernel(const void *data, size_t count);
/* The position of the first element with these bits, or `count`. A NaN matches every NaN. */
typedef size_t wf_find_kernel(const void *data, size_t count, uint64_t bits);
/* Converts to `type`: the same type, a wider integer type or f32 that holds all of its values, or
 * f64, which rounds integers beyond 2^53. */
typedef void wf_widen_kernel(const void *data, size_t count, wf_type type, void *wide);
/* Copies the elements, with the bits of `filler` wherever the mask is 0. */
typedef void wf_select_kernel(const void *data, const uint8_t *mask, size_t count, uint64_t filler,
                              void *selected);
/* Writes to `values` the task's map of any number of consecutive elements, computed in the kernel's
 * type. x and y have the types of the task's operands, and must not overlap `values`; one that the
 * map doesn't use may be NULL. Which NaN it gives is unspecified. It needs 20 KB of stack. */
typedef void wf_map_kernel(const wf_task *task, const void *x, const void *y, size_t count,
                           void *values);

/* For the kernels: adds a finite double. */
static inline void wf_add_double(wf_superaccumulator *total, double value) {
    const union {
        double value;
        uint64_t bits;
    } number = {value};
    const int field = (int)(number.bits >> 52 & 0x7ff);
    const int64_t hidden = (int64_t)1 << 52;
    const int64_t magnitude = (int64_t)(number.bits & (hidden - 1)) | (field ? hidden : 0);
    /* Subnormals have the same last place as field 1. */
    wf_superaccumulator_add(total, number.bits >> 63 ? -magnitude : magnitude,
                            (field ? field : 1) - 1075);
}

/* For the kernels: as two calls of wf_digits_add, for a value below 2^126 in magnitude. */
static inline void wf_digits_add_wide(int64_t *digit, __int128 value, int position) {
    /* The low word is taken as signed, and the high one repays what that lost. */
    const int64_t low = (int64_t)(uint64_t)value;
    wf_digits_add(digit, low, position);
    wf_digits_add(digit, (int64_t)(value >> 64) + (low < 0), position + 64);
}

/* ---- Kernels for many groups at once: the fast path ------------------------------------------ */

/* Here a group has no superaccumulator, but a *slot*: a few doubles, at one index in each array of
 * a wf_slots. Terms are added to the slot's *partial sum*, and their largest and smallest
 * magnitudes are noted. *Flushing* works out from those whether the partial sum is exact, or how
 * far off it may be, and moves it into a bounded double-double. */

enum {
    WF_MOST_SLOTS = 4096,
    /* A whole vector fits after the last slot. That also keeps the arrays in different sets of the
     * cache. */
    WF_PADDED_SLOTS = WF_MOST_SLOTS + 8
};

/* What slots keep: any extremes, with either the products or else the squares, one sum, or both. */
enum {
    WF_FAST_PLAIN_SUM = 1,       /* in one double, which mostly holds a sum of narrow elements */
    WF_FAST_COMPENSATED_SUM = 2, /* with a second double for the rounding errors */
    WF_FAST_SQUARES = 4,
    WF_FAST_PRODUCTS = 8,
    WF_FAST_LEAST = 16,
    WF_FAST_GREATEST = WF_FAST_LEAST << WF_GREATEST,
    WF_FAST_POSITIONS = 64, /* of the extremes */
    WF_FAST_ANY_SUM = WF_FAST_PLAIN_SUM | WF_FAST_COMPENSATED_SUM,
    WF_FAST_ANY_PRODUCT = WF_FAST_SQUARES | WF_FAST_PRODUCTS,
    WF_FAST_ANY_MOMENT = WF_FAST_ANY_SUM | WF_FAST_ANY_PRODUCT,
    WF_FAST_ANY_EXTREME = WF_FAST_LEAST | WF_FAST_GREATEST
};

/* The top 16 bits of `largest` are those of the largest magnitude. Those of `smallest` are those of
 * the smallest nonzero magnitude less one, inverted. */
typedef struct wf_partials {
    double high[WF_PADDED_SLOTS], low[WF_PADDED_SLOTS];
    uint64_t largest[WF_PADDED_SLOTS], smallest[WF_PADDED_SLOTS];
} wf_partials;

/* A bounded double-double for each slot. */
typedef struct wf_bounded_sums {
    double high[WF_PADDED_SLOTS], low[WF_PADDED_SLOTS], error[WF_PADDED_SLOTS];
} wf_bounded_sums;

/* The best element so far. The greater key wins, and then the lower position. Key 0 is none. */
typedef struct wf_candidates {
    uint64_t key[WF_PADDED_SLOTS];
    int64_t position[WF_PADDED_SLOTS];
} wf_candidates;

enum { WF_OF_ELEMENTS, WF_OF_PRODUCTS };

/* All zeros is a slot with no elements. */
typedef struct wf_slots {
    wf_partials partial[2]; /* their magnitudes are those of x and of y */
    wf_bounded_sums bounded[2];
    wf_candidates best[2];          /* WF_LEAST and WF_GREATEST */
    wf_partials counter;            /* its high part counts the elements used */
    double terms[WF_PADDED_SLOTS];  /* in the partial sums, at most */
    wf_bounded_sums value;          /* of the statistic being finished */
    uint64_t bits[WF_PADDED_SLOTS]; /* of that value, rounded */
    /* A flag for each statistic that needs the exact path, and the union of those. While that is 0,
     * the array means nothing. */
    uint64_t undecided[WF_PADDED_SLOTS], any_undecided;
} wf_slots;

/* What an operand's type says of its values, once they are doubles. */
typedef struct wf_resolution {
    /* A value of 2^e or more is a multiple of 2^e * relative, and also of absolute. */
    double relative, absolute;
    double limit; /* from this magnitude on, the conversion may have rounded */
} wf_resolution;

typedef struct wf_fast_plan {
    uint32_t keeps;
    wf_resolution resolution[2];       /* of x and y */
    uint64_t index_origin, index_step; /* an index is origin + position * step */
} wf_fast_plan;

/* Values of the kernel's type. Where `used` is 0 rather than 1, x and y are 0. */
typedef struct wf_values {
    const void *x, *y;  /* y is x unless products are kept */
    const double *used; /* laid out as x is; NULL if all are used */
} wf_values;

/* Consecutive elements for one slot. */
typedef struct wf_row {
    int64_t start[2]; /* in x and y */
    size_t length;
} wf_row;

/* Some rows of a table, which has a slot for each of its `width` consecutive columns. */
typedef struct wf_block {
    size_t rows, width;
    int64_t step[2];                 /* from row to row in x and y */
    int64_t position, position_step; /* of the first row, and from row to row */
} wf_block;

/* The kernels for rows set the slots from `slot` on, and may clear up to 7 more. Those for columns
 * add to what the slots have. */
typedef void wf_sum_rows_kernel(uint32_t keeps, wf_values values, const wf_row *rows, size_t count,
                                wf_partials *partials, size_t slot);
typedef void wf_sum_columns_kernel(uint32_t keeps, wf_values values, const wf_block *block,
                                   wf_partials *partials);
typedef void wf_search_rows_kernel(uint32_t keeps, wf_values values, const wf_row *rows,
                                   size_t count, wf_candidates best[2], size_t slot);
typedef void wf_search_columns_kernel(uint32_t keeps, wf_values values, const wf_block *block,
                                      wf_candidates best[2]);

/* Sets `used` to 0, and zeroes x and y, where the mask leaves an element out or either value is a
 * NaN to be skipped. Sets it to 1 elsewhere. y and the mask may be NULL. */
typedef void wf_mark_used_kernel(double *x, double *y, const uint8_t *mask, bool skip_nan,
                                 size_t count, double *used);
/* Moves the first `count` slots' partial sums into their bounded sums. The first flush sets those,
 * and later ones add to them. */
typedef void wf_flush_kernel(const wf_fast_plan *plan, wf_slots *slots, size_t count,
                             bool is_first);
/* Merges `count` flushed slots of `from`, starting at `first`, into the first `count` of `into`,
 * adding `shift` to their positions. The two ranges don't overlap. */
typedef void wf_merge_kernel(uint32_t keeps, wf_slots *into, const wf_slots *from, size_t first,
                             size_t count, int64_t shift);
/* Sets `bits` to a statistic of each flushed slot; for an integer format, as an int64_t that fits
 * it. Where the result isn't sure to be right, adds `flag` to `undecided`. */
typedef void wf_finish_kernel(const wf_fast_plan *plan, const wf_result_spec *spec, uint64_t flag,
                              wf_slots *slots, size_t count);

/* ---- The table ------------------------------------------------------------------------------- */

typedef struct wf_cpu_kernels {
    wf_sum_kernel *sum;
    wf_squares_kernel *squares;
    wf_dot_kernel *dot;
    wf_bounds_kernel *bounds;
    wf_find_kernel *find;
    wf_widen_kernel *widen;
    wf_select_kernel *select;
    /* Only f32 and f64 have these. Other types are widened first. */
    wf_map_kernel *map;
    wf_sum_rows_kernel *sum_rows;
    wf_sum_columns_kernel *sum_columns;
    wf_search_rows_kernel *search_rows;
    wf_search_columns_kernel *search_columns;
    /* Only f64 has these. */
    wf_mark_used_kernel *mark_used;
    wf_flush_kernel *flush;
    wf_merge_kernel *merge;
    wf_finish_kernel *finish;
} wf_cpu_kernels;

/* For a supported tier and an element type. */
const wf_cpu_kernels *wf_cpu_kernels_for(wf_tier tier, wf_type type);

#endif
