/* What the host and the aggregate kernels, which gather every statistic, agree on. */
#ifndef WF_GPU_KERNELS_AGGREGATE_JOB_H
#define WF_GPU_KERNELS_AGGREGATE_JOB_H

#include "exact/aggregate.h"
#include "gpu/kernels/job.h"

enum {
    /* With more, a thread has too few registers for two tiles, and spills halve the speed. */
    WF_AGGREGATE_THREADS = 384,
    WF_MAX_AGGREGATE_BLOCKS = 1024,
    /* An aggregate starts with this many 64-bit words, which merge by addition. */
    WF_COUNTER_WORDS = 1 + WF_SPECIAL_KINDS,
    WF_AGGREGATE_ROWS = WF_SUM_DIGITS + WF_PRODUCT_DIGITS,
    WF_AGGREGATE_WORDS = WF_COUNTER_WORDS + WF_AGGREGATE_ROWS,
    /* A block's table has a 32-bit cell for each digit, sign and lane. */
    WF_AGGREGATE_TABLE_BYTES = WF_AGGREGATE_ROWS * 2 * WF_WARP * 4,
    WF_MAX_PIECES = 512,
    WF_JOB_SCALARS = 16,
    WF_JOB_RANK = 8,
    WF_JOB_MASK = 2 /* its place after the operands x and y */
};

/* The elements that a lane takes from each tile: at most 32, for a mask of them to fit a word. */
#define WF_PACKED_VALUES(bytes, operands) ((bytes) >= 4 ? 128 / (bytes) / (operands) : 32)
enum { WF_STRIDED_VALUES = 8 };

/* An extreme within one launch. The lowest key wins, then the lowest index. */
typedef struct wf_candidate {
    int64_t key;
    uint64_t index;
} wf_candidate;

/* The words and the ticket are zero between launches. */
typedef struct wf_aggregate_scratch {
    int64_t word[WF_AGGREGATE_WORDS];
    uint32_t ticket;
    wf_candidate best[2][WF_MAX_AGGREGATE_BLOCKS];
} wf_aggregate_scratch;

/* A map's, in the type that it computes in. */
typedef union wf_job_scalars {
    float as_float[WF_JOB_SCALARS];
    double as_double[WF_JOB_SCALARS];
} wf_job_scalars;

typedef struct wf_aggregate_job {
    wf_aggregate_scratch *scratch;
    wf_aggregate *aggregate; /* gets digits below 2^33 in magnitude, not settled ones */
    uint32_t adds;           /* to what the aggregate holds, rather than replacing it */
    uint32_t parts, skip_nan;
    uint32_t indices_rise; /* they never fall from one element to the next */
    uint64_t tiles;
    uint64_t origin;
    wf_job_scalars scalars;
} wf_aggregate_job;

/* A contiguous array, or two of one type that are equally aligned to a vector. Its tiles start at
 * the cache line that holds x's first element. */
typedef struct wf_piece {
    const void *data[2];
    uint64_t first_element, first_tile; /* how many the earlier pieces have */
} wf_piece;

/* A kernel argument, so that a launch needs no other memory and a graph can replay it. */
typedef struct wf_packed_source {
    uint64_t index_stride;
    uint32_t pieces;
    uint32_t is_bool[2];               /* of x and y, for the u8 kernels: a nonzero byte means 1 */
    wf_piece piece[WF_MAX_PIECES + 1]; /* one more gives the totals */
} wf_packed_source;

typedef struct wf_job_dimension {
    uint64_t extent;
    int64_t bytes[WF_JOB_MASK + 1]; /* the strides */
    uint64_t index_stride;
} wf_job_dimension;

typedef struct wf_job_shape {
    uint32_t rank;
    wf_job_dimension dimension[WF_JOB_RANK]; /* the innermost first */
} wf_job_shape;

/* Any other arrays. */
typedef struct wf_strided_source {
    const void *data[WF_JOB_MASK + 1]; /* NULL for no mask */
    wf_format format[WF_JOB_MASK + 1];
    uint32_t is_bool[WF_JOB_MASK]; /* of x and y: a nonzero byte means 1 */
    uint64_t count;
    wf_job_shape shape;
} wf_strided_source;

#endif
