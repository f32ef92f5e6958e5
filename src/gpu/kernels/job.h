/* What the host and the sum kernels agree on. */
#ifndef WF_GPU_KERNELS_JOB_H
#define WF_GPU_KERNELS_JOB_H

#include "exact/aggregate.h"
#include "exact/round.h"

enum {
    WF_WARP = 32,
    WF_VECTOR_BYTES = 16,
    /* The body of an array starts on a cache line, so that no warp's load straddles one. */
    WF_BODY_ALIGNMENT = 128,
    /* With this many elements a thread at most, no 64-bit cell or 32-bit counter overflows. */
    WF_MAX_ELEMENTS_PER_THREAD = 1 << 30
};

/* Blocks merge by adding words of the scratch space. A word is a signed value above a count of the
 * blocks that have added to it, so that each word tells by itself when it is complete. */
enum { WF_ARRIVAL_BITS = 12, WF_MAX_BLOCKS = (1 << WF_ARRIVAL_BITS) - 1 };

/* The words are the special counts, then the stretch of a total's digits that the type can reach.
 */
enum { WF_MAX_WORDS = WF_SPECIAL_KINDS + WF_SUM_DIGITS };

/* The three families of kernels. ROWS: 8-byte cells of shared memory a thread. LOADS: vectors a
 * thread in each tile. THREADS: the largest block. FIRST_DIGIT, DIGITS: that stretch of digits,
 * which runs from the first row's digit to three above the last row's. */
enum {
    WF_INTEGER_ROWS = 2,
    WF_INTEGER_LOADS = 4,
    WF_INTEGER_THREADS = 512,
    WF_INTEGER_FIRST_DIGIT = 34,
    WF_INTEGER_DIGITS = 5,

    WF_SINGLE_ROWS = 17,
    WF_SINGLE_LOADS = 4,
    WF_SINGLE_THREADS = 512,
    WF_SINGLE_FIRST_DIGIT = 29,
    WF_SINGLE_DIGITS = 12,

    WF_DOUBLE_ROWS = 41,
    WF_DOUBLE_LOADS = 8,
    WF_DOUBLE_THREADS = 384,
    WF_DOUBLE_FIRST_DIGIT = 0,
    WF_DOUBLE_DIGITS = 69
};

/* Zero between launches, apart from the status. */
typedef struct wf_sum_scratch {
    uint64_t word[WF_MAX_WORDS];
    int32_t status;
} wf_sum_scratch;

typedef struct wf_sum_job {
    const void *data;
    uint64_t count;
    wf_sum_scratch *scratch;
    /* Receives the rounded sum; or, if format.bytes is 0, the words, none of which is zero. */
    void *result;
    wf_format format;
    int32_t overflow_status;
    uint32_t is_bool; /* for the u8 kernel: a nonzero byte means 1 */
} wf_sum_job;

#endif
