/* The CPU's kernels, and the table that has a row of them for each element type and tier.
 *
 * They are written once, in the *_tmpl.c files, which the build compiles for each row. All of them
 * need the default floating-point mode. Those of the fast path are described in slots.h, and
 * those of reductions by key in bins.h. */
#ifndef WF_CPU_KERNELS_KERNELS_H
#define WF_CPU_KERNELS_KERNELS_H

#include <stddef.h>

#include "core/task.h"
#include "cpu/kernels/bins.h"
#include "cpu/kernels/slots.h"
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
/* Finds the extremes. */
typedef wf_bounds wf_bounds_kernel(const void *data, size_t count);
/* The position of the first element with these bits, or `count`. A NaN matches every NaN. */
typedef size_t wf_find_kernel(const void *data, size_t count, uint64_t bits);
/* Converts any number of elements to `type`: the same type, a wider integer type or f32 that holds
 * all of its values, or f64, which rounds integers beyond 2^53. */
typedef void wf_widen_kernel(const void *data, size_t count, wf_type type, void *wide);
/* Copies any number of elements, with the bits of `filler` wherever the mask is 0. */
typedef void wf_select_kernel(const void *data, const uint8_t *mask, size_t count, uint64_t filler,
                              void *selected);
/* Copies any number of elements that are `stride` apart to consecutive places. It prefetches
 * so many bytes `ahead`, or if that is 0, further along the stride. */
typedef void wf_gather_kernel(const void *data, int64_t stride, size_t count, int64_t ahead,
                              void *gathered);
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

/* ---- The table ------------------------------------------------------------------------------- */

typedef struct wf_cpu_kernels {
    wf_sum_kernel *sum;
    wf_squares_kernel *squares;
    wf_dot_kernel *dot;
    wf_bounds_kernel *bounds;
    wf_find_kernel *find;
    wf_widen_kernel *widen;
    wf_select_kernel *select;
    wf_gather_kernel *gather;
    wf_search_rows_kernel *search_rows;
    wf_search_columns_kernel *search_columns;
    wf_offer_columns_kernel *offer_columns;
    wf_decode_keys_kernel *decode_keys;
    /* Only integers have these. */
    wf_add_rows_kernel *add_rows;
    wf_add_columns_kernel *add_columns;
    /* Only floating types have these. */
    wf_sum_rows_kernel *sum_rows;
    wf_sum_columns_kernel *sum_columns;
    wf_sum_listed_rows_kernel *sum_listed_rows;
    /* Only f32 and f64 have this. */
    wf_map_kernel *map;
    /* Only f64 has these. */
    wf_flush_kernel *flush;
    wf_merge_kernel *merge;
    wf_finish_kernel *finish;
    wf_scatter_kernel *scatter;
    wf_scatter_rows_kernel *scatter_rows;
    wf_scatter_halves_kernel *scatter_halves;
    wf_collect_kernel *collect;
} wf_cpu_kernels;

/* For a supported tier and an element type. */
const wf_cpu_kernels *wf_cpu_kernels_for(wf_tier tier, wf_type type);

#endif
