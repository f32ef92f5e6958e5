/* Wide fixed-point numbers as arrays of digits, the least significant first.
 *
 * Digit i weighs 2^(32 i), and sits in a signed 64-bit word so that additions need no carries.
 * A number is *settled* when every digit but the last is in [0, 2^32); the last holds the sign.
 * Integer arithmetic only, so the floating-point mode plays no part. */
#ifndef WF_EXACT_DIGITS_H
#define WF_EXACT_DIGITS_H

#include "core/freestanding.h"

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
    for (int i = 0; i + 1 < count; i++) {
        const int64_t sum = digit[i] + carry;
        digit[i] = sum & WF_DIGIT_MASK;
        carry = sum >> WF_DIGIT_BITS;
    }
    digit[count - 1] += carry;
}

/* Replaces a number by its settled magnitude, and says whether it was negative. */
WF_INLINE bool wf_digits_take_magnitude(int64_t *digit, int count) {
    wf_digits_carry(digit, count);
    if (digit[count - 1] >= 0) return false;
    for (int i = 0; i < count; i++) digit[i] = -digit[i];
    wf_digits_carry(digit, count);
    return true;
}

#endif
