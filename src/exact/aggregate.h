/* An *aggregate* is the exact partial result of a reduction: what one pass of a back end over some
 * elements gives. It has their count, two of their moments as wide fixed-point numbers, and their
 * extremes. Aggregates merge by integer addition, so the order of the work can't change a result.
 */
#ifndef WF_EXACT_AGGREGATE_H
#define WF_EXACT_AGGREGATE_H

#include "core/spec.h"
#include "exact/wide.h"

/* ---- The superaccumulator: the exact sum of elements of any type ----------------------------- */

enum {
    /* The first multiple of 32 at or below the least f64, 2^-1074: integers start on a digit. */
    WF_SUM_LOW_EXPONENT = -1088,
    /* 2^64 elements below 2^1024 sum to less than 2^1088: 68 digits, and one for the sign. */
    WF_SUM_DIGITS = 69
};

/* All zeros is the empty sum. */
typedef struct wf_superaccumulator {
    int64_t special[WF_SPECIAL_KINDS];
    int64_t digit[WF_SUM_DIGITS];
} wf_superaccumulator;

/* Adds value * 2^exponent, for an exponent from -1088 to 1055. Whoever calls this propagates
 * the carries within WF_ADDITIONS_BETWEEN_CARRIES calls. */
WF_INLINE void wf_superaccumulator_add(wf_superaccumulator *sum, int64_t value, int exponent) {
    wf_digits_add(sum->digit, value, exponent - WF_SUM_LOW_EXPONENT);
}

WF_INLINE void wf_superaccumulator_carry(wf_superaccumulator *sum) {
    wf_digits_carry(sum->digit, WF_SUM_DIGITS);
}

/* `sum` is normalised before and after; `other` need not be. */
WF_INLINE void wf_superaccumulator_merge(wf_superaccumulator *sum,
                                         const wf_superaccumulator *other) {
    for (int i = 0; i < WF_SPECIAL_KINDS; i++) sum->special[i] += other->special[i];
    for (int i = 0; i < WF_SUM_DIGITS; i++) sum->digit[i] += other->digit[i];
    wf_superaccumulator_carry(sum);
}

/* ---- Aggregates ------------------------------------------------------------------------------ */

enum {
    /* The first multiple of 32 at or below the least product of two f64, 2^-2148. */
    WF_PRODUCT_LOW_EXPONENT = -2176,
    /* 2^64 products below 2^2048 sum to less than 2^2112: 134 digits, and one for the sign. */
    WF_PRODUCT_DIGITS = 135
};

enum { WF_EXTREME_NONE, WF_EXTREME_FINITE, WF_EXTREME_INFINITE, WF_EXTREME_NAN };

/* An element of any type, and where it was. A finite one is significand * 2^exponent, where the
 * significand has its top bit set. Zero, infinities and NaN have both fields 0; NaN is positive. */
typedef struct wf_extreme {
    uint64_t significand;
    uint64_t index;
    int32_t exponent;
    int16_t kind, negative;
} wf_extreme;

/* All zeros is the aggregate of nothing. */
typedef struct wf_aggregate {
    int64_t count; /* of the elements used: NaNs too, unless they were skipped */
    /* Its digits are WF_PART_SUM. Its special counts are kept with WF_PART_SUM or WF_PART_SQUARES,
     * for the elements, and with WF_PART_DOT, for the products (infinity times zero is a NaN). */
    wf_superaccumulator sum;
    int64_t product[WF_PRODUCT_DIGITS]; /* the finite squares, or the finite products */
    wf_extreme extreme[2];              /* the first NaN that was used, if any, is both */
} wf_aggregate;

/* The element magnitude * 2^exponent. */
WF_INLINE wf_extreme wf_finite_extreme(bool negative, uint64_t magnitude, int exponent,
                                       uint64_t index) {
    const int shift = magnitude ? wf_leading_zeros(magnitude) : 0;
    const wf_extreme extreme = {magnitude << shift, index, magnitude ? exponent - shift : 0,
                                WF_EXTREME_FINITE, (int16_t)negative};
    return extreme;
}

WF_INLINE wf_extreme wf_extreme_from_double_bits(uint64_t bits, uint64_t index) {
    const int field = (int)(bits >> 52 & 0x7ff);
    const uint64_t hidden = (uint64_t)1 << 52, fraction = bits & (hidden - 1);
    const bool negative = bits >> 63;
    if (field < 0x7ff)
        return wf_finite_extreme(negative, field ? hidden | fraction : fraction,
                                 (field ? field : 1) - 1075, index);
    const wf_extreme extreme = {0, index, 0,
                                (int16_t)(fraction ? WF_EXTREME_NAN : WF_EXTREME_INFINITE),
                                (int16_t)(negative && !fraction)};
    return extreme;
}

/* Of two numbers: -1, 0 or 1 as `a` is below, equal to or above `b`. -0 is below +0. */
WF_INLINE int wf_extreme_order(const wf_extreme *a, const wf_extreme *b) {
    if (a->negative != b->negative) return a->negative ? -1 : 1;
    bool larger = a->significand > b->significand;
    if (a->kind != b->kind)
        larger = a->kind > b->kind;
    else if (a->significand && b->significand && a->exponent != b->exponent)
        larger = a->exponent > b->exponent;
    else if (a->significand == b->significand)
        return 0;
    return larger == (bool)a->negative ? -1 : 1;
}

/* Keeps the better of the two as WF_LEAST or WF_GREATEST: a NaN beats any number, and the lower
 * index wins a tie. */
WF_INLINE void wf_extreme_merge(wf_extreme *kept, const wf_extreme *other, int which) {
    if (other->kind == WF_EXTREME_NONE) return;
    int lead = 1;
    if (kept->kind == WF_EXTREME_NAN || other->kind == WF_EXTREME_NAN)
        lead = (other->kind == WF_EXTREME_NAN) - (kept->kind == WF_EXTREME_NAN);
    else if (kept->kind != WF_EXTREME_NONE)
        lead = which == WF_LEAST ? wf_extreme_order(kept, other) : wf_extreme_order(other, kept);
    if (lead > 0 || (lead == 0 && other->index < kept->index)) *kept = *other;
}

/* Adds value * 2^exponent to the products, for an exponent from -2176 to 2079. Whoever calls this
 * propagates the carries within WF_ADDITIONS_BETWEEN_CARRIES calls. */
WF_INLINE void wf_aggregate_add_product(wf_aggregate *aggregate, int64_t value, int exponent) {
    wf_digits_add(aggregate->product, value, exponent - WF_PRODUCT_LOW_EXPONENT);
}

WF_INLINE void wf_aggregate_carry(wf_aggregate *aggregate) {
    wf_superaccumulator_carry(&aggregate->sum);
    wf_digits_carry(aggregate->product, WF_PRODUCT_DIGITS);
}

/* Merges the given parts, taking indices as they stand. `aggregate` is normalised before and after;
 * `other` need not be. */
WF_INLINE void wf_aggregate_merge(wf_aggregate *aggregate, const wf_aggregate *other,
                                  uint32_t parts) {
    aggregate->count += other->count;
    for (int i = 0; i < WF_SPECIAL_KINDS && (parts & ~WF_PART_EXTREMES); i++)
        aggregate->sum.special[i] += other->sum.special[i];
    if (parts & WF_PART_SUM) {
        for (int i = 0; i < WF_SUM_DIGITS; i++) aggregate->sum.digit[i] += other->sum.digit[i];
        wf_superaccumulator_carry(&aggregate->sum);
    }
    if (parts & (WF_PART_SQUARES | WF_PART_DOT)) {
        for (int i = 0; i < WF_PRODUCT_DIGITS; i++) aggregate->product[i] += other->product[i];
        wf_digits_carry(aggregate->product, WF_PRODUCT_DIGITS);
    }
    for (int which = WF_LEAST; which <= WF_GREATEST && (parts & WF_PART_EXTREMES); which++)
        wf_extreme_merge(&aggregate->extreme[which], &other->extreme[which], which);
}

#endif
