/* Kernels that reduce many groups in floating point, with a few doubles for each: its *lane*.
 *
 * A lane adds terms to a *partial* sum, and notes their range. From that range, folding works out
 * whether the partial is exact or how far off it may be, and adds it to the lane's *estimate*.
 * The kernels need the default floating-point mode. */
#ifndef WF_CPU_LANES_H
#define WF_CPU_LANES_H

#include "cpu/batch.h"
#include "exact/finish.h"

/* With room for a whole vector after the last, which also keeps the arrays in different sets of the
 * cache. All zeros is a lane with no terms. */
enum { WF_LANES = WF_WIDE_BATCH + 8 };

/* What lanes keep: an extreme, or else at most one sum and one kind of product. */
enum {
    WF_LANE_PLAIN_SUM = 1, /* in one double, which mostly holds a sum of narrow elements */
    WF_LANE_PAIRED_SUM = 2,
    WF_LANE_SQUARES = 4,
    WF_LANE_PRODUCTS = 8,
    WF_LANE_LEAST = 16,
    WF_LANE_GREATEST = 32,
    WF_LANE_ANY_SUM = WF_LANE_PLAIN_SUM | WF_LANE_PAIRED_SUM,
    WF_LANE_ANY_PRODUCT = WF_LANE_SQUARES | WF_LANE_PRODUCTS,
    WF_LANE_ANY_EXTREME = WF_LANE_LEAST | WF_LANE_GREATEST
};

/* The top 16 bits of `largest` are those of the largest magnitude. Those of `smallest` are those of
 * the smallest nonzero magnitude less one, inverted. */
typedef struct wf_partials {
    double high[WF_LANES], low[WF_LANES];
    uint64_t largest[WF_LANES], smallest[WF_LANES];
} wf_partials;

/* A bounded double-double for each lane. */
typedef struct wf_estimates {
    double high[WF_LANES], low[WF_LANES], error[WF_LANES];
} wf_estimates;

/* The greater key wins, and then the lower position. Key 0 is no element. */
typedef struct wf_leaders {
    uint64_t key[WF_LANES];
    int64_t position[WF_LANES];
} wf_leaders;

enum { WF_OF_ELEMENTS, WF_OF_PRODUCTS };

typedef struct wf_lanes {
    wf_partials partial[2]; /* the ranges are those of x and of y */
    wf_estimates estimate[2];
    wf_leaders leaders;
    wf_partials counter;    /* its high part counts the elements used */
    double terms[WF_LANES]; /* in the partials, at most */
    uint64_t bits[WF_LANES], is_certain[WF_LANES];
} wf_lanes;

/* What an operand's type says of its values as doubles. */
typedef struct wf_grain {
    double relative, absolute; /* 2^e * relative, and absolute, divide a value of 2^e or more */
    double limit;              /* from this magnitude on, the double may not be the value */
} wf_grain;

typedef struct wf_lane_plan {
    uint32_t keeps;
    wf_grain grain[2]; /* of x and y */
} wf_lane_plan;

/* Values of the kernel's type. Where `used` is 0 rather than 1, x and y are 0. */
typedef struct wf_values {
    const void *x, *y;  /* y is x unless products are kept */
    const double *used; /* laid out as x is; NULL if all are used */
} wf_values;

/* Consecutive elements for one lane. */
typedef struct wf_row {
    int64_t start[2]; /* in x and y */
    size_t length;
} wf_row;

/* Lines of consecutive elements, one for each lane. */
typedef struct wf_lines {
    size_t count, width;
    int64_t step[2];                 /* from line to line in x and y */
    int64_t position, position_step; /* of the first line, and from line to line */
} wf_lines;

/* The row kernels set lanes from `lane` on, and may clear up to 7 more. The line kernels add. */
typedef void wf_sum_rows_kernel(uint32_t keeps, wf_values values, const wf_row *rows, size_t count,
                                wf_partials *partials, size_t lane);
typedef void wf_sum_lines_kernel(uint32_t keeps, wf_values values, const wf_lines *lines,
                                 wf_partials *partials);
typedef void wf_search_rows_kernel(uint32_t keeps, wf_values values, const wf_row *rows,
                                   size_t count, wf_leaders *leaders, size_t lane);
typedef void wf_search_lines_kernel(uint32_t keeps, wf_values values, const wf_lines *lines,
                                    wf_leaders *leaders);

typedef struct wf_lane_kernels {
    wf_sum_rows_kernel *sum_rows;
    wf_sum_lines_kernel *sum_lines;
    wf_search_rows_kernel *search_rows;
    wf_search_lines_kernel *search_lines;
} wf_lane_kernels;

/* Zeroes x, and y unless it is NULL, where the mask, unless it is NULL, leaves them out, or
 * either is a NaN that is to be skipped. */
typedef void wf_mark_used_kernel(double *x, double *y, const uint8_t *mask, bool skip_nan,
                                 size_t count, double *used);
/* Moves the first `count` lanes' partials into their estimates, which the first fold sets. */
typedef void wf_fold_kernel(const wf_lane_plan *plan, wf_lanes *lanes, size_t count, bool is_first);
/* Adds `count` folded lanes from `first` on, whose positions are `shift` too low, to the first
 * of `into`. The two stretches don't overlap. */
typedef void wf_merge_kernel(uint32_t keeps, wf_lanes *into, const wf_lanes *from, size_t first,
                             size_t count, int64_t shift);
/* Sets `is_certain`, and where that isn't 0, `bits` to the result: for an integer format, as an
 * int64_t that fits it. Indices are those of the task's first dimension. Says whether all are
 * certain. */
typedef bool wf_finish_kernel(const wf_lane_plan *plan, const wf_task *task, wf_result_spec spec,
                              wf_lanes *lanes, size_t count);

typedef struct wf_lane_finishers {
    wf_mark_used_kernel *mark_used;
    wf_fold_kernel *fold;
    wf_merge_kernel *merge;
    wf_finish_kernel *finish;
} wf_lane_finishers;

/* For a supported tier, and WF_F32 or WF_F64. */
const wf_lane_kernels *wf_lane_kernels_for(wf_tier tier, wf_type type);
const wf_lane_finishers *wf_lane_finishers_for(wf_tier tier);

#endif
