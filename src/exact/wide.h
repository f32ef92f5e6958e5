/* Wide fixed-point numbers: adding to them, multiplying them and dividing them.
 *
 * A number is an array of digits, the least significant first. Digit i weighs 2^(32 i), and sits in
 * a signed 64-bit word, so that additions can put off their carries. A number is *normalised* when
 * every digit but the last is in [0, 2^32); the last holds the sign. All of this is integer
 * arithmetic, so the floating-point mode plays no part. */
#ifndef WF_EXACT_WIDE_H
#define WF_EXACT_WIDE_H

#include "core/freestanding.h"

/* ---- Digits and carries ---------------------------------------------------------------------- */

enum {
    WF_DIGIT_BITS = 32,
    /* An addition changes a digit by less than 2^32, so this many keep it below 2^62 + 2^32. */
    WF_ADDITIONS_BETWEEN_CARRIES = 1 << 30
};
#define WF_DIGIT_MASK 0xffffffffLL

/* A 64-bit value cut at digit boundaries: the parts go to digits index, index + 1 and index + 2. */
typedef struct wf_digit_parts {
    int index;
    int64_t part[3];
} wf_digit_parts;

/* Cuts value * 2^position, for position >= 0. Each part is below 2^32 in magnitude. */
WF_INLINE wf_digit_parts wf_digits_cut(int64_t value, int position) {
    const int shift = position % WF_DIGIT_BITS;
    const int64_t above = value >> (WF_DIGIT_BITS - shift);
    wf_digit_parts parts;
    parts.index = position / WF_DIGIT_BITS;
    parts.part[0] = (int64_t)((uint64_t)value << shift) & WF_DIGIT_MASK;
    parts.part[1] = above & WF_DIGIT_MASK;
    parts.part[2] = above >> WF_DIGIT_BITS;
    return parts;
}

/* Adds value * 2^position. The number must have digits up to position / 32 + 2. */
WF_INLINE void wf_digits_add(int64_t *digit, int64_t value, int position) {
    const wf_digit_parts parts = wf_digits_cut(value, position);
    for (int i = 0; i < 3; i++) digit[parts.index + i] += parts.part[i];
}

WF_INLINE void wf_digits_carry(int64_t *digit, int count) {
    int64_t carry = 0;
    WF_UNROLL(4)
    for (int i = 0; i + 1 < count; i++) {
        const int64_t sum = digit[i] + carry;
        digit[i] = sum & WF_DIGIT_MASK;
        carry = sum >> WF_DIGIT_BITS;
    }
    digit[count - 1] += carry;
}

/* Replaces a number by its normalised magnitude, and says whether it was negative. */
WF_INLINE bool wf_digits_take_magnitude(int64_t *digit, int count) {
    wf_digits_carry(digit, count);
    if (digit[count - 1] >= 0) return false;
    WF_UNROLL(4)
    for (int i = 0; i < count; i++) digit[i] = -digit[i];
    wf_digits_carry(digit, count);
    return true;
}

/* ---- Views of the digits in use -------------------------------------------------------------- */

/* A view of digits, of which digit[0] weighs 2^exponent. A *magnitude* has every digit in
 * [0, 2^32) and no zero on top; zero has no digits. */
typedef struct wf_wide {
    int64_t *digit;
    int count;
    int exponent;
} wf_wide;

/* Digits `first` to `end` - 1, or as many of them as there are. */
WF_INLINE wf_wide wf_wide_stretch(wf_wide number, int first, int end) {
    const wf_wide stretch = {number.digit + first,
                             (end < number.count ? end : number.count) - first,
                             number.exponent + WF_DIGIT_BITS * first};
    return stretch;
}

/* From the lowest nonzero digit to `spare` above the highest. No load waits for another, which
 * matters to a lone GPU thread. */
WF_INLINE wf_wide wf_wide_trim(wf_wide number, int spare) {
    int first = 0, end = 0;
    WF_UNROLL(4)
    for (int i = 0; i < number.count; i++) {
        const bool is_used = number.digit[i] != 0;
        first = is_used && !end ? i : first;
        end = is_used ? i + 1 : end;
    }
    return wf_wide_stretch(number, first, end ? end + spare : 0);
}

/* Replaces a number, normalised or not, by its magnitude, and says whether it was negative. The
 * digits that drop out of the view are zeros. Only a last digit that was too large stays above
 * 2^32. */
WF_INLINE bool wf_wide_take_magnitude(wf_wide *number) {
    /* A carry out of a 64-bit digit is at most 2^31, so one more digit holds it. */
    *number = wf_wide_trim(*number, 1);
    if (!number->count) return false;
    const bool negative = wf_digits_take_magnitude(number->digit, number->count);
    *number = wf_wide_trim(*number, 0);
    return negative;
}

/* The place of a nonzero magnitude's top bit, plus one: it is below 2^that. */
WF_INLINE int wf_wide_ceiling(wf_wide magnitude) {
    const int top = magnitude.count - 1;
    return magnitude.exponent + WF_DIGIT_BITS * top + 64 -
           wf_leading_zeros((uint64_t)magnitude.digit[top]);
}

/* The place of a nonzero magnitude's lowest set bit. */
WF_INLINE int wf_wide_floor(wf_wide magnitude) {
    int first = 0;
    while (!magnitude.digit[first]) first++;
    const uint64_t digit = (uint64_t)magnitude.digit[first];
    return magnitude.exponent + WF_DIGIT_BITS * first + 63 - wf_leading_zeros(digit & (0 - digit));
}

WF_INLINE uint64_t wf_wide_digit(wf_wide magnitude, int index) {
    return index >= 0 && index < magnitude.count ? (uint64_t)magnitude.digit[index] : 0;
}

/* The 64 bits of a magnitude from the one that weighs 2^place upwards. */
WF_INLINE uint64_t wf_wide_bits(wf_wide magnitude, int place) {
    const int offset = place - magnitude.exponent;
    const int shift = offset & (WF_DIGIT_BITS - 1), index = (offset - shift) / WF_DIGIT_BITS;
    const uint64_t upper = wf_wide_digit(magnitude, index + 1) | wf_wide_digit(magnitude, index + 2)
                                                                     << WF_DIGIT_BITS;
    return wf_wide_digit(magnitude, index) >> shift | upper << (WF_DIGIT_BITS - shift);
}

/* A 64-bit whole number as a magnitude, in two digits of `scratch`. */
WF_INLINE wf_wide wf_wide_from_word(uint64_t value, int64_t *scratch) {
    scratch[0] = (int64_t)(value & WF_DIGIT_MASK);
    scratch[1] = (int64_t)(value >> WF_DIGIT_BITS);
    const wf_wide magnitude = {scratch, scratch[1] ? 2 : value != 0, 0};
    return magnitude;
}

#ifndef __CUDACC__
static inline bool wf_four_digits_are(const int64_t *digit, int64_t value) {
    return !((digit[0] ^ value) | (digit[1] ^ value) | (digit[2] ^ value) | (digit[3] ^ value));
}

/* As wf_wide_trim, but as is quickest on a CPU: a stretch with the number's value, and a zero on
 * top for a carry unless it ends with the number. The digits need not be normalised, and those
 * outside the stretch become undefined. */
static inline wf_wide wf_wide_narrow(wf_wide number) {
    int64_t *digit = number.digit;
    int first = 0, end = number.count;
    while (end - first > 4 && wf_four_digits_are(digit + first, 0)) first += 4;
    /* A normalised negative number ends with full digits and a -1, which add up to a -1 in the
     * place of the lowest. */
    if (digit[end - 1] == -1) {
        while (end - first > 4 && wf_four_digits_are(digit + end - 5, WF_DIGIT_MASK)) end -= 4;
        digit[end - 1] = -1;
        if (end < number.count) digit[end] = 0;
    }
    while (end - first > 4 && wf_four_digits_are(digit + end - 4, 0)) end -= 4;
    return wf_wide_stretch(number, first, end + 1);
}
#endif

/* ---- Products -------------------------------------------------------------------------------- */

/* These work in place. A number's last digit takes whatever is left over, so it may grow to 63
 * bits. */

/* Multiplies a normalised number that is not negative, and leaves it normalised. */
WF_INLINE void wf_wide_multiply(wf_wide number, uint64_t factor) {
    const uint64_t low = factor & WF_DIGIT_MASK, high = factor >> WF_DIGIT_BITS;
    const int last = number.count - 1;
    uint64_t carry = 0;
    WF_UNROLL(4)
    for (int i = 0; i < last; i++) {
        /* A product of two digits and two more digits come to at most 2^64 - 1. */
        const uint64_t digit = (uint64_t)number.digit[i];
        const uint64_t lower = digit * low + (carry & WF_DIGIT_MASK);
        carry = digit * high + (carry >> WF_DIGIT_BITS) + (lower >> WF_DIGIT_BITS);
        number.digit[i] = (int64_t)(lower & WF_DIGIT_MASK);
    }
    number.digit[last] = (int64_t)((uint64_t)number.digit[last] * factor + carry);
}

/* Takes away the square of a magnitude, leaving the number unnormalised. The number has a digit of
 * the weight of each product of two digits. */
WF_INLINE void wf_wide_subtract_square(wf_wide number, wf_wide root) {
    const int offset = (2 * root.exponent - number.exponent) / WF_DIGIT_BITS;
    WF_UNROLL(1)
    for (int i = 0; i < root.count; i++) {
        int at = offset + i;
        uint64_t carry = 0;
        for (int j = 0; j < root.count; j++, at++) {
            /* The carry is a digit, so this is below 2^64. */
            const uint64_t product = (uint64_t)root.digit[i] * (uint64_t)root.digit[j] + carry;
            number.digit[at] -= (int64_t)(product & WF_DIGIT_MASK);
            carry = product >> WF_DIGIT_BITS;
        }
        if (at < number.count)
            number.digit[at] -= (int64_t)carry;
        else
            number.digit[at - 1] -= (int64_t)(carry << WF_DIGIT_BITS);
    }
}

/* Replaces `squares`, the sum of the squares of `count` numbers whose sum has the magnitude `sum`,
 * by count * squares - sum^2: the numerator of their variance, as wf_wide_take_magnitude leaves it.
 * Returns false if no real numbers have such sums. `squares` starts at twice the exponent of the
 * number that `sum` is a stretch of, and must be able to hold the numerator. */
WF_INLINE bool wf_wide_spread(wf_wide *squares, wf_wide sum, uint64_t count) {
    wf_wide used = *squares;
    if (wf_wide_take_magnitude(&used)) return false;
    if (!used.count) {
        *squares = used;
        return !sum.count;
    }
    /* The count adds two digits. */
    int first = (int)(used.digit - squares->digit), end = first + used.count + 2;
    if (sum.count) {
        const int lowest = (2 * sum.exponent - squares->exponent) / WF_DIGIT_BITS;
        const int highest = lowest + 2 * (sum.count - 1);
        if (highest >= end || highest >= squares->count) return false;
        if (lowest < first) first = lowest;
    }
    /* And one more lets every digit end below 2^32, where the number has one. */
    *squares = wf_wide_stretch(*squares, first, end + 1);
    wf_wide_multiply(*squares, count);
    wf_wide_subtract_square(*squares, sum);
    return !wf_wide_take_magnitude(squares);
}

/* ---- Quotients ------------------------------------------------------------------------------- */

/* A quotient is found to as many bits as a rounding needs. Each step *rounds to odd*: it sets the
 * lowest bit if it dropped anything. The true value and the odd one then lie between the same two
 * even numbers. A whole divisor times a rounding boundary is such an even number, so later
 * divisions, a root and the final rounding can't tell them apart. */

enum {
    /* Five digits have at least 129 bits, and the root of an f64 reads 108. */
    WF_QUOTIENT_DIGITS = 5,
    /* Two divisors of two digits each, and one digit for a top digit of 63 bits to spill into. */
    WF_QUOTIENT_SCRATCH = WF_QUOTIENT_DIGITS + 2 * 2 + 1
};

/* The top `count` digits of a nonzero magnitude, rounded to odd or filled out with zeros. They go
 * to `scratch`, which has one digit more: the top digit may have 63 bits. */
WF_INLINE wf_wide wf_wide_head(wf_wide magnitude, int count, int64_t *scratch) {
    const int dropped = magnitude.count - count;
    WF_UNROLL(1)
    for (int i = 0; i < count; i++) scratch[i] = (int64_t)wf_wide_digit(magnitude, dropped + i);
    scratch[count] = scratch[count - 1] >> WF_DIGIT_BITS;
    scratch[count - 1] &= WF_DIGIT_MASK;
    bool sticky = false;
    WF_UNROLL(1)
    for (int i = 0; i < dropped && !sticky; i++) sticky = magnitude.digit[i] != 0;
    scratch[0] |= (int64_t)sticky;
    const wf_wide head = {scratch, count + (scratch[count] != 0),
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
        WF_UNROLL(1)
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
    WF_UNROLL(1)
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

/* magnitude / (first * second), rounded to odd in WF_QUOTIENT_SCRATCH digits of `scratch`. */
WF_INLINE wf_wide wf_wide_quotient(wf_wide magnitude, uint64_t first, uint64_t second,
                                   int64_t *scratch) {
    if (!magnitude.count) return magnitude;
    const int count = WF_QUOTIENT_DIGITS + wf_divisor_digits(first) + wf_divisor_digits(second);
    wf_wide quotient = wf_wide_head(magnitude, count, scratch);
    wf_wide_divide(&quotient, first);
    wf_wide_divide(&quotient, second);
    return quotient;
}

#endif
