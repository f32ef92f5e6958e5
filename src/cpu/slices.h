/* For the floating templates: cuts doubles into a window's slices and sums each as integers.
 *
 * Adding a slice's *anchor*, 1.5 * 2^52 of its units, rounds a value to those units and leaves
 * their number in the sum's low bits. What the rounding left is exact, and at most half a unit, so
 * it fits the slice below. The lowest slice leaves nothing, if the window holds the value. */
#ifndef WF_CPU_SLICES_H
#define WF_CPU_SLICES_H

#include "cpu/vector_functions.h"
#include "cpu/window.h"
#include "exact/aggregate.h"

typedef struct slicer {
    vector_f64 anchor[WF_MOST_SLICES];
    /* anchor[1] + anchor[0], which is exact: the second is 3 of the first one's units. */
    vector_f64 lowest_anchors;
    vector_u64 sum[WF_MOST_SLICES]; /* of the anchored values' bits, wrapping */
} slicer;

static inline uint64_t anchor_bits(wf_window window, int slice) {
    const int field = window.bottom + slice * WF_SLICE_BITS + 52 + 1023;
    return (uint64_t)field << 52 | (uint64_t)1 << 51;
}

/* In all of these, window.slices or `slices` is a constant, so that the slicer is in registers. */
SPECIALISED void slicer_start(slicer *cutter, wf_window window) {
    UNROLLED for (int i = 0; i < window.slices; i++) {
        cutter->sum[i] = (vector_u64){0};
        cutter->anchor[i] = (vector_f64)((vector_u64){0} + anchor_bits(window, i));
    }
    if (window.slices > 1) cutter->lowest_anchors = cutter->anchor[1] + cutter->anchor[0];
}

SPECIALISED void slicer_add(slicer *cutter, int slices, vector_f64 rest) {
    UNROLLED for (int i = slices - 1; i > 1; i--) {
        const vector_f64 anchored = rest + cutter->anchor[i];
        cutter->sum[i] += (vector_u64)anchored;
        rest -= anchored - cutter->anchor[i];
    }
    if (slices == 1) {
        cutter->sum[0] += (vector_u64)(rest + cutter->anchor[0]);
        return;
    }
    /* One addition both removes slice 1 and anchors slice 0. The difference is exact, being a
     * whole number of slice 1's units below 2^52. */
    const vector_f64 anchored = rest + cutter->anchor[1];
    cutter->sum[1] += (vector_u64)anchored;
    cutter->sum[0] += (vector_u64)(rest + (cutter->lowest_anchors - anchored));
}

/* As slicer_add of x * y, where that product is exact. */
SPECIALISED void slicer_add_product(slicer *cutter, int slices, vector_f64 x, vector_f64 y) {
    if (!HAS_FMA || slices > 2) {
        slicer_add(cutter, slices, x * y);
        return;
    }
    const vector_f64 anchored = vector_multiply_add(x, y, cutter->anchor[slices - 1]);
    cutter->sum[slices - 1] += (vector_u64)anchored;
    if (slices == 2)
        cutter->sum[0] += (vector_u64)vector_multiply_add(x, y, cutter->lowest_anchors - anchored);
}

/* Adds the slices to digits that start at 2^low_exponent. `count` values were added, and each
 * slice's true sum is below 2^63 in magnitude. */
SPECIALISED void slicer_finish(const slicer *cutter, wf_window window, size_t count, int64_t *digit,
                               int low_exponent) {
    UNROLLED for (int i = 0; i < window.slices; i++) {
        const uint64_t units = vector_sum_u64(cutter->sum[i]) - count * anchor_bits(window, i);
        wf_digits_add(digit, (int64_t)units, window.bottom + i * WF_SLICE_BITS - low_exponent);
    }
}

#endif
