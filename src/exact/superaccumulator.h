/* The exact sum of elements of any type: what back ends produce, and what merges by addition. */
#ifndef WF_EXACT_SUPERACCUMULATOR_H
#define WF_EXACT_SUPERACCUMULATOR_H

#include "core/spec.h"
#include "exact/digits.h"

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

/* Adds value * 2^exponent, for an exponent from -1088 to 1055. Whoever calls this settles the
 * total within WF_ADDITIONS_BETWEEN_CARRIES calls. */
WF_INLINE void wf_superaccumulator_add(wf_superaccumulator *total, int64_t value, int exponent) {
    wf_digits_add(total->digit, value, exponent - WF_SUM_LOW_EXPONENT);
}

WF_INLINE void wf_superaccumulator_carry(wf_superaccumulator *total) {
    wf_digits_carry(total->digit, WF_SUM_DIGITS);
}

/* `total` is settled before and after; `other` need not be. */
WF_INLINE void wf_superaccumulator_merge(wf_superaccumulator *total,
                                         const wf_superaccumulator *other) {
    for (int i = 0; i < WF_SPECIAL_KINDS; i++) total->special[i] += other->special[i];
    for (int i = 0; i < WF_SUM_DIGITS; i++) total->digit[i] += other->digit[i];
    wf_superaccumulator_carry(total);
}

#endif
