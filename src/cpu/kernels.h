/* The table of kernels: one row for each element type and tier.
 *
 * Kernels take consecutive elements, need the default floating-point mode, and leave the settling
 * and the count to their caller. All but the sum take one tile, which is not empty. */
#ifndef WF_CPU_KERNELS_H
#define WF_CPU_KERNELS_H

#include <stddef.h>

#include "exact/aggregate.h"
#include "os/machine.h"

#ifdef WF_PORTABLE_ONLY
#define WF_EACH_TIER(X, type, name) X(type, name, WF_TIER_PORTABLE, portable)
#elif defined(__x86_64__)
#define WF_EACH_TIER(X, type, name)                                                                \
    X(type, name, WF_TIER_PORTABLE, portable)                                                      \
    X(type, name, WF_TIER_AVX2, avx2) X(type, name, WF_TIER_AVX512, avx512)
#else
#define WF_EACH_TIER(X, type, name)                                                                \
    X(type, name, WF_TIER_PORTABLE, portable) X(type, name, WF_TIER_NEON, neon)
#endif

/* The most that a tile has of one operand. Two, and the two being prefetched, fit in L1. */
enum { WF_TILE_BYTES = 8192 };

/* The bits of two elements, which mean nothing if there were only NaNs. */
typedef struct wf_bounds {
    uint64_t bits[2]; /* WF_LEAST and WF_GREATEST */
    size_t nans;
} wf_bounds;

/* Takes as much as a chunk (see chunks.h). */
typedef void wf_sum_kernel(const void *data, size_t count, wf_superaccumulator *total);
/* Adds the squares, counts the special values, and adds the sum too if asked. */
typedef void wf_squares_kernel(const void *data, size_t count, bool with_sum,
                               wf_aggregate *aggregate);
/* Leaves out the pairs that hold a NaN, and returns how many there were. */
typedef size_t wf_dot_kernel(const void *x, const void *y, size_t count, wf_aggregate *aggregate);
typedef wf_bounds wf_bounds_kernel(const void *data, size_t count);
/* The position of the first element with these bits, or `count`. A NaN matches every NaN. */
typedef size_t wf_find_kernel(const void *data, size_t count, uint64_t bits);
/* Converts to f64, or to a wider type other than f16 and bf16. It must hold these values. */
typedef void wf_widen_kernel(const void *data, size_t count, wf_type type, void *wide);
/* Copies the elements, with the bits of `filler` wherever the mask is 0. */
typedef void wf_select_kernel(const void *data, const uint8_t *mask, size_t count, uint64_t filler,
                              void *selected);

typedef struct wf_cpu_kernels {
    wf_sum_kernel *sum;
    wf_squares_kernel *squares;
    wf_dot_kernel *dot;
    wf_bounds_kernel *bounds;
    wf_find_kernel *find;
    wf_widen_kernel *widen;
    wf_select_kernel *select;
} wf_cpu_kernels;

/* For a supported tier and an element type. */
const wf_cpu_kernels *wf_cpu_kernels_for(wf_tier tier, wf_type type);

#endif
