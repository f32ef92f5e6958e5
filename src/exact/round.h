/* The one rounding: from a wide number to the bits of a floating or integer result. */
#ifndef WF_EXACT_ROUND_H
#define WF_EXACT_ROUND_H

#include "core/spec.h"
#include "exact/wide.h"

WF_INLINE int wf_exponent_bits(wf_format format) {
    return 8 * format.bytes - format.precision;
}

WF_INLINE uint64_t wf_sign_bit(wf_format format, bool negative) {
    return (uint64_t)negative << (8 * format.bytes - 1);
}

WF_INLINE uint64_t wf_infinity_bits(wf_format format) {
    return (((uint64_t)1 << wf_exponent_bits(format)) - 1) << (format.precision - 1);
}

WF_INLINE uint64_t wf_nan_bits(wf_format format) {
    return wf_infinity_bits(format) | (uint64_t)1 << (format.precision - 2);
}

/* Rounds head * 2^exponent to nearest, ties to even. `head` has its top bit set, and its lowest
 * bit is set if anything nonzero lies below: at least 11 bits are dropped, so that bit only ever
 * breaks a tie. */
WF_INLINE uint64_t wf_round_head(uint64_t head, int exponent, wf_format format) {
    const int bias = (1 << (wf_exponent_bits(format) - 1)) - 1;
    const int top = exponent + 63;
    if (top > bias) return wf_infinity_bits(format);
    const int binade = top > 1 - bias ? top : 1 - bias;
    const int dropped = binade - (format.precision - 1) - exponent;
    if (dropped > 64) return 0;
    const uint64_t half = (uint64_t)1 << (dropped - 1);
    const uint64_t rest = head & (half + (half - 1));
    uint64_t kept = head >> (dropped - 1) >> 1;
    kept += rest > half || (rest == half && (kept & 1));
    /* The hidden bit, and a carry out of the significand, each add one to the exponent field. */
    return ((uint64_t)(binade + bias - 1) << (format.precision - 1)) + kept;
}

/* Rounds a normalised magnitude whose digits are all below 2^32; digit[0] weighs 2^low_exponent. */
WF_INLINE uint64_t wf_round_magnitude(const int64_t *digit, int count, int low_exponent,
                                      wf_format format) {
    int top = count - 1;
    while (top >= 0 && !digit[top]) top--;
    if (top < 0) return 0;
    const uint64_t upper = (uint64_t)digit[top] << 32 | (top >= 1 ? (uint64_t)digit[top - 1] : 0);
    const int shift = wf_leading_zeros(upper);
    const uint64_t lower = (top >= 2 ? (uint64_t)digit[top - 2] : 0) << shift;
    bool sticky = (lower & WF_DIGIT_MASK) != 0;
    WF_UNROLL(1)
    for (int i = 0; i < top - 2 && !sticky; i++) sticky = digit[i] != 0;
    return wf_round_head(upper << shift | lower >> 32 | (uint64_t)sticky,
                         low_exponent + WF_DIGIT_BITS * (top - 1) - shift, format);
}

/* The bits of a magnitude, with a sign, in a floating format. */
WF_INLINE uint64_t wf_wide_round(wf_wide magnitude, bool negative, wf_format format) {
    return wf_round_magnitude(magnitude.digit, magnitude.count, magnitude.exponent, format) |
           wf_sign_bit(format, negative);
}

/* The bits of a magnitude's root in a floating format. The root is found a bit at a time, to one
 * bit more than the format keeps; all that lies below only breaks ties. */
WF_INLINE uint64_t wf_wide_round_root(wf_wide magnitude, wf_format format) {
    if (!magnitude.count) return 0;
    const int length = format.precision + 1;
    const int ceiling = wf_wide_ceiling(magnitude), top = ceiling + (ceiling & 1);
    uint64_t root = 0, remainder = 0, pairs = 0;
    WF_UNROLL(1)
    for (int i = 0; i < length; i++, pairs <<= 2) {
        if (i % 32 == 0) pairs = wf_wide_bits(magnitude, top - 2 * i - 64);
        /* The remainder is at most twice the root, so this is below 2^57. */
        remainder = remainder << 2 | pairs >> 62;
        const uint64_t step = root << 2 | 1; /* (2 root + 1)^2 - (2 root)^2 */
        const bool fits = remainder >= step;
        remainder -= fits ? step : 0;
        root = root << 1 | (uint64_t)fits;
    }
    const bool sticky = remainder || wf_wide_floor(magnitude) < top - 2 * length;
    return wf_round_head(root << (64 - length) | (uint64_t)sticky, top / 2 - 64, format);
}

/* Writes a whole number, given as wf_round_magnitude takes it, in two's complement. Returns false
 * if the format can't hold it. `low_exponent` is a multiple of 32. */
WF_INLINE bool wf_fit_integer(const int64_t *digit, int count, int low_exponent, bool negative,
                              wf_format format, wf_result_bits *result) {
    const int ones = -low_exponent / WF_DIGIT_BITS;
    int top = count - 1;
    while (top >= 0 && !digit[top]) top--;
    int length = 0;
    bool power_of_two = true;
    if (top >= 0) {
        length = WF_DIGIT_BITS * (top - ones) + 64 - wf_leading_zeros((uint64_t)digit[top]);
        power_of_two = !(digit[top] & (digit[top] - 1));
        WF_UNROLL(1)
        for (int i = 0; i < top && power_of_two; i++) power_of_two = !digit[i];
    }
    if (negative && !format.is_signed) return false;
    /* The most negative value is the one magnitude that may use the sign's bit. */
    if (length > 8 * format.bytes - (format.is_signed && !(negative && power_of_two))) return false;
    bool carry = negative;
    for (int i = 0; i < WF_RESULT_WORDS; i++) {
        const int low = ones + 2 * i, high = low + 1;
        const uint64_t word = (low >= 0 && low <= top ? (uint64_t)digit[low] : 0) |
                              (high >= 0 && high <= top ? (uint64_t)digit[high] << 32 : 0);
        result->word[i] = (negative ? ~word : word) + carry;
        carry = carry && !word;
    }
    return true;
}

/* The bits of a floating format's WF_NAN, WF_POSITIVE_INFINITY or WF_NEGATIVE_INFINITY. */
WF_INLINE uint64_t wf_special_bits(int special, wf_format format) {
    if (special == WF_NAN) return wf_nan_bits(format);
    return wf_infinity_bits(format) | wf_sign_bit(format, special == WF_NEGATIVE_INFINITY);
}

/* The set that wf_special_result takes, from a count of each kind. */
WF_INLINE uint32_t wf_specials_seen(const int64_t *special) {
    uint32_t seen = 0;
    for (int kind = 0; kind < WF_SPECIAL_KINDS; kind++)
        seen |= (uint32_t)(special[kind] != 0) << kind;
    return seen;
}

/* The value of a sum. The digits, which this overwrites, may be any nonempty stretch of a wide
 * number that holds all its nonzero digits and enough zeros on top to take their carries. Returns
 * false if an integer format can't hold the value. */
WF_INLINE bool wf_round_sum(int64_t *digit, int count, int low_exponent, const int64_t *special,
                            wf_format format, wf_result_bits *result) {
    const bool negative = wf_digits_take_magnitude(digit, count);
    if (!format.precision)
        return wf_fit_integer(digit, count, low_exponent, negative, format, result);
    const wf_formula sum = {WF_KIND_MOMENT, WF_MOMENT_X, 0, 0};
    const int kind = wf_special_result(sum, wf_specials_seen(special), 0, 0);
    result->word[0] =
        kind == WF_NOT_SPECIAL
            ? wf_round_magnitude(digit, count, low_exponent, format) | wf_sign_bit(format, negative)
            : wf_special_bits(kind, format);
    return true;
}

#endif
