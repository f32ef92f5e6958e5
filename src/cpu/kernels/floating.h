/* What the exact sums and the exact products of floating elements share: measuring a tile's span,
 * summing doubles in the slices of a window, and unpacking elements for bins.
 *
 * Wherever a function takes elements, their `count` is a multiple of LINE. */
#ifndef WF_CPU_KERNELS_FLOATING_H
#define WF_CPU_KERNELS_FLOATING_H

#include "cpu/kernels/element.h"
#include "cpu/kernels/window.h"
#include "cpu/simd/functions.h"
#include "exact/aggregate.h"

/* ---- Spans, NaNs and infinities -------------------------------------------------------------- */

enum {
    /* The span of all the finite values. */
    TYPE_BOTTOM = 1 - EXPONENT_BIAS - FRACTION_BITS,
    TYPE_TOP = EXPONENT_BIAS + 1
};

/* The largest and the smallest nonzero magnitude so far. Every type's exponent lies in its top 16
 * bits, so 16-bit comparisons serve them all, and the lower bits of each lane mean nothing. */
typedef struct magnitudes {
    vector_i16 largest;
    /* Of magnitude - 1 with the sign flipped, which makes zero the greatest, and so ignores it. */
    vector_i16 smallest;
} magnitudes;

static inline magnitudes magnitudes_start(void) {
    return (magnitudes){.smallest = (vector_i16){0} + INT16_MAX};
}

SPECIALISED void magnitudes_add_line(magnitudes *seen, const element *line) {
    UNROLLED for (int i = 0; i < LINE; i += LANES) {
        const vector_bits magnitude = (vector_bits)vector_load(line + i) & MAGNITUDE_BITS;
        seen->largest = vector_max_i16(seen->largest, (vector_i16)magnitude);
        seen->smallest = vector_min_i16(seen->smallest, (vector_i16)(magnitude + MAGNITUDE_BITS));
    }
}

/* The span of the elements seen. Its top is above TYPE_TOP if there was a NaN or an infinity. */
static inline wf_span magnitudes_span(magnitudes seen) {
    signed_bits largest[LANES], smallest[LANES], high = 0, low = 0;
    memcpy(largest, &seen.largest, sizeof largest);
    memcpy(smallest, &seen.smallest, sizeof smallest);
    for (int i = 0; i < LANES; i++) {
        high = (signed_bits)(largest[i] > high ? largest[i] : high);
        low = (signed_bits)(smallest[i] < low ? smallest[i] : low);
    }
    if (!low) return WF_EMPTY_SPAN;
    /* Subnormals have the same last place as field 1. */
    const int low_field = (int)(((element_bits)low & MAGNITUDE_BITS) >> FRACTION_BITS);
    return (wf_span){TYPE_BOTTOM + (low_field ? low_field - 1 : 0),
                     (int)(high >> FRACTION_BITS) - EXPONENT_BIAS + 1};
}

static inline bool has_specials(wf_span span) {
    return span.top > TYPE_TOP;
}

static inline wf_span measure_span(const element *data, size_t count) {
    magnitudes seen = magnitudes_start();
    for (size_t i = 0; i < count; i += LINE) magnitudes_add_line(&seen, data + i);
    return magnitudes_span(seen);
}

/* Copies fewer than 2^15 elements, with zeros for the NaNs and infinities, which it adds to the
 * total's counts. Says whether there were any. */
static inline bool take_specials(const element *data, size_t count, element *finite,
                                 wf_superaccumulator *total) {
    /* A true comparison is -1. */
    vector_signed finites = {0}, ups = {0}, downs = {0};
    for (size_t line = 0; line < count; line += LINE) {
        prefetch(data + line, PREFETCH_BYTES);
        UNROLLED for (size_t i = 0; i < LINE; i += LANES) {
            const vector_bits bits = (vector_bits)vector_load(data + line + i);
            const vector_signed keep =
                (vector_signed)(bits & MAGNITUDE_BITS) < (signed_bits)INFINITY_BITS;
            const vector_signed kept = (vector_signed)bits & keep;
            memcpy(finite + line + i, &kept, sizeof kept);
            finites -= keep;
            ups -= bits == INFINITY_BITS;
            downs -= bits == (element_bits)(INFINITY_BITS | SIGN_BIT);
        }
    }
    int64_t specials = (int64_t)count, up = 0, down = 0;
    for (int i = 0; i < LANES; i++) {
        specials -= finites[i];
        up += ups[i];
        down += downs[i];
    }
    total->special[WF_NAN] += specials - up - down;
    total->special[WF_POSITIVE_INFINITY] += up;
    total->special[WF_NEGATIVE_INFINITY] += down;
    return specials != 0;
}

/* ---- Slices ---------------------------------------------------------------------------------- */

/* A slicer cuts doubles into a window's slices, and sums each slice as integers.
 *
 * Adding a slice's *anchor*, 1.5 * 2^52 of its units, rounds a value to those units and leaves
 * their number in the sum's low bits. What the rounding left is exact, and at most half a unit, so
 * it fits the slice below. The lowest slice leaves nothing, if the window holds the value. */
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
SPECIALISED void slicer_start(slicer *state, wf_window window) {
    UNROLLED for (int i = 0; i < window.slices; i++) {
        state->sum[i] = (vector_u64){0};
        state->anchor[i] = (vector_f64)((vector_u64){0} + anchor_bits(window, i));
    }
    if (window.slices > 1) state->lowest_anchors = state->anchor[1] + state->anchor[0];
}

SPECIALISED void slicer_add(slicer *state, int slices, vector_f64 rest) {
    UNROLLED for (int i = slices - 1; i > 1; i--) {
        const vector_f64 anchored = rest + state->anchor[i];
        state->sum[i] += (vector_u64)anchored;
        rest -= anchored - state->anchor[i];
    }
    if (slices == 1) {
        state->sum[0] += (vector_u64)(rest + state->anchor[0]);
        return;
    }
    /* One addition both removes slice 1 and anchors slice 0. The difference is exact, being a
     * whole number of slice 1's units below 2^52. */
    const vector_f64 anchored = rest + state->anchor[1];
    state->sum[1] += (vector_u64)anchored;
    state->sum[0] += (vector_u64)(rest + (state->lowest_anchors - anchored));
}

/* As slicer_add of x * y, where that product is exact. */
SPECIALISED void slicer_add_product(slicer *state, int slices, vector_f64 x, vector_f64 y) {
    if (!HAS_FMA || slices > 2) {
        slicer_add(state, slices, x * y);
        return;
    }
    const vector_f64 anchored = vector_multiply_add(x, y, state->anchor[slices - 1]);
    state->sum[slices - 1] += (vector_u64)anchored;
    if (slices == 2)
        state->sum[0] += (vector_u64)vector_multiply_add(x, y, state->lowest_anchors - anchored);
}

/* Adds the slices to digits that start at 2^low_exponent. `count` values were added, and each
 * slice's true sum is below 2^63 in magnitude. */
SPECIALISED void slicer_finish(const slicer *state, wf_window window, size_t count, int64_t *digit,
                               int low_exponent) {
    UNROLLED for (int i = 0; i < window.slices; i++) {
        const uint64_t units = vector_sum_u64(state->sum[i]) - count * anchor_bits(window, i);
        wf_digits_add(digit, (int64_t)units, window.bottom + i * WF_SLICE_BITS - low_exponent);
    }
}

/* ---- Bins ------------------------------------------------------------------------------------ */

/* Finite values that are too far apart for any window are summed in *bins*: integer counters of
 * significands, indexed by exponent, as in Neal's large superaccumulator. */
enum {
    BINS = SPECIAL_FIELD + 1, /* one for each exponent field */
    /* For fewer elements, clearing and emptying the bins costs more than they save. */
    BINS_WORTHWHILE = BINS / 4,
    /* Vector code unpacks this many elements, which scalar code then adds a burst at a time. */
    UNPACKED = 256,
    BURST = 8,
    /* A whole tile: the next one is measured in one quick pass, which would wait for memory. */
    BIN_PREFETCH_BYTES = 16 << 10
};

/* Element i is significand[i] * 2^(TYPE_BOTTOM + place[i]). */
typedef struct unpacked_elements {
    _Alignas(LINE_BYTES) signed_bits significand[UNPACKED];
    element_bits place[UNPACKED];
} unpacked_elements;

/* Unpacks up to UNPACKED elements, and returns how many. */
static inline size_t unpack(const element *data, size_t count, unpacked_elements *unpacked) {
    if (count > UNPACKED) count = UNPACKED;
    for (size_t i = 0; i < count; i += LANES) {
        const vector_bits bits = (vector_bits)vector_load(data + i),
                          magnitude = bits & MAGNITUDE_BITS;
        const vector_bits field = magnitude >> (int)FRACTION_BITS;
        /* A true comparison is -1. Subnormals have the same last place as field 1. */
        const vector_bits place = field + (vector_bits)((vector_signed)field > 0);
        /* That leaves a normal value a field of 1, which is its hidden bit. */
        const vector_bits size = magnitude - (place << (int)FRACTION_BITS);
        const vector_bits negative = (vector_bits)((vector_signed)bits < 0);
        const vector_bits significand = (size ^ negative) - negative;
        memcpy(unpacked->significand + i, &significand, sizeof significand);
        memcpy(unpacked->place + i, &place, sizeof place);
    }
    return count;
}

#endif
