/* Quotients of wide numbers, to as many bits as a rounding needs.
 *
 * Each step *rounds to odd*: it sets the lowest bit if it dropped anything. The true value and the
 * odd one then lie between the same two even numbers. A whole divisor times a rounding boundary is
 * such an even number, so later divisions, a root and the final rounding can't tell them apart. */
#ifndef WF_EXACT_DIVIDE_H
#define WF_EXACT_DIVIDE_H

#include "exact/wide.h"

enum {
    /* Five digits have at least 129 bits, and the root of an f64 reads 108. */
    WF_QUOTIENT_DIGITS = 5,
    /* Two divisors of two digits each, and one digit for a top digit of 63 bits to spill into. */
    WF_QUOTIENT_SCRATCH = WF_QUOTIENT_DIGITS + 2 * 2 + 1
};

/* The top `count` digits of a nonzero magnitude, rounded to odd or filled out with zeros. They go
 * to `room`, which has one digit more: the top digit may have 63 bits. */
WF_INLINE wf_wide wf_wide_head(wf_wide magnitude, int count, int64_t *room) {
    const int dropped = magnitude.count - count;
    for (int i = 0; i < count; i++) room[i] = (int64_t)wf_wide_digit(magnitude, dropped + i);
    room[count] = room[count - 1] >> WF_DIGIT_BITS;
    room[count - 1] &= WF_DIGIT_MASK;
    bool sticky = false;
    for (int i = 0; i < dropped && !sticky; i++) sticky = magnitude.digit[i] != 0;
    room[0] |= (int64_t)sticky;
    const wf_wide head = {room, count + (room[count] != 0),
                          magnitude.exponent + WF_DIGIT_BITS * dropped};
    return head;
}

/* One step of long division: brings `digit` down to a remainder that is below the divisor. */
WF_INLINE uint64_t wf_divide_digit(uint64_t *remainder, uint64_t digit, uint64_t divisor) {
    uint64_t rest = *remainder, quotient = 0;
    if (rest <= WF_DIGIT_MASK) {
        rest = rest << WF_DIGIT_BITS | digit;
        quotient = rest / divisor;
        rest -= quotient * divisor;
    } else {
        for (int bit = WF_DIGIT_BITS - 1; bit >= 0; bit--) {
            rest = rest << 1 | (digit >> bit & 1); /* below 2^64, as the divisor is at most 2^63 */
            const bool fits = rest >= divisor;
            rest -= fits ? divisor : 0;
            quotient = quotient << 1 | (uint64_t)fits;
        }
    }
    *remainder = rest;
    return quotient;
}

/* Divides a magnitude in place by 1 to 2^63, rounding to odd. */
WF_INLINE void wf_wide_divide(wf_wide *magnitude, uint64_t divisor) {
    if (divisor == 1) return;
    uint64_t remainder = 0;
    for (int i = magnitude->count - 1; i >= 0; i--)
        magnitude->digit[i] =
            (int64_t)wf_divide_digit(&remainder, (uint64_t)magnitude->digit[i], divisor);
    if (remainder) magnitude->digit[0] |= 1;
    while (magnitude->count && !magnitude->digit[magnitude->count - 1]) magnitude->count--;
}

/* How many digits a division can take away. */
WF_INLINE int wf_divisor_digits(uint64_t divisor) {
    return (divisor > 1) + (divisor > WF_DIGIT_MASK);
}

/* magnitude / (first * second), rounded to odd in WF_QUOTIENT_SCRATCH digits of `room`. */
WF_INLINE wf_wide wf_wide_quotient(wf_wide magnitude, uint64_t first, uint64_t second,
                                   int64_t *room) {
    if (!magnitude.count) return magnitude;
    const int count = WF_QUOTIENT_DIGITS + wf_divisor_digits(first) + wf_divisor_digits(second);
    wf_wide quotient = wf_wide_head(magnitude, count, room);
    wf_wide_divide(&quotient, first);
    wf_wide_divide(&quotient, second);
    return quotient;
}

#endif
