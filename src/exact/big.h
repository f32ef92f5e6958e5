/* Numbers with a power of two and a power of five: wide enough for sums of decimals and of binary
 * elements together. For the host only. */
#ifndef WF_EXACT_BIG_H
#define WF_EXACT_BIG_H

#include "exact/round.h"

typedef unsigned __int128 wf_u128;

/* The widest is a variance's numerator: below 2^(2 * (1622 + 63)), in units of 2^-2176 * 5^-900,
 * which is above 2^-4266. That is 7636 bits, or 120 limbs. */
enum { WF_BIG_LIMBS = 128, WF_BIG_DIGITS = 2 * WF_BIG_LIMBS };

/* +-(limbs, the least significant first) * 2^two * 5^five. The top limb is not 0, and zero has no
 * limbs and no sign. Adding and comparing may re-express an operand, which keeps its value. */
typedef struct wf_big {
    int count, two, five;
    bool negative;
    uint64_t limb[WF_BIG_LIMBS];
} wf_big;

/* 5^27 is the highest that a limb holds. */
enum { WF_FIVES_IN_LIMB = 27 };
extern const uint64_t wf_powers_of_five[WF_FIVES_IN_LIMB + 1];

/* Drops zeros from the top, after the limbs were written by hand. */
static inline void wf_big_trim(wf_big *big) {
    while (big->count && !big->limb[big->count - 1]) big->count--;
    if (big->count) return;
    big->two = big->five = 0;
    big->negative = false;
}

static inline void wf_big_set(wf_big *big, wf_u128 magnitude, int two, int five, bool negative) {
    big->count = 2;
    big->two = two;
    big->five = five;
    big->negative = negative;
    big->limb[0] = (uint64_t)magnitude;
    big->limb[1] = (uint64_t)(magnitude >> 64);
    wf_big_trim(big);
}

static inline void wf_big_clear(wf_big *big) {
    big->count = 0;
    wf_big_trim(big);
}

static inline void wf_big_negate(wf_big *big) {
    big->negative = big->count && !big->negative;
}

/* These convert to and from digits, which have no power of five. Reading overwrites them. */
void wf_big_from_digits(wf_big *big, wf_wide number);
wf_wide wf_big_to_digits(const wf_big *big, int64_t scratch[WF_BIG_DIGITS]);

void wf_big_copy(wf_big *to, const wf_big *from);

/* Re-expresses it with exponents no higher than these. */
void wf_big_lower(wf_big *big, int two, int five);
/* Re-expresses it with odd limbs, and takes fives out of them until big->five is `most_five`. */
void wf_big_simplify(wf_big *big, int most_five);

void wf_big_add(wf_big *sum, wf_big *other);
/* `product` is neither operand. */
void wf_big_multiply(wf_big *product, const wf_big *a, const wf_big *b);
/* These two work on the limbs alone. The word is not 0, and dividing gives the remainder. */
void wf_big_multiply_word(wf_big *big, uint64_t factor);
uint64_t wf_big_divide_word(wf_big *big, uint64_t divisor);

/* -1, 0 or 1 as |a| is below, equal to or above |b|. */
int wf_big_compare(wf_big *a, wf_big *b);

/* |big| / (first * second), rounded to odd as by wf_wide_quotient. It overwrites `big`. */
wf_wide wf_big_quotient(wf_big *big, uint64_t first, uint64_t second,
                        int64_t scratch[WF_BIG_DIGITS]);

#endif
