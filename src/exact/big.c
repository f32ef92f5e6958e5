#include "exact/big.h"

#include <stddef.h>
#include <string.h>

const uint64_t wf_powers_of_five[WF_FIVES_IN_LIMB + 1] = {1,
                                                          5,
                                                          25,
                                                          125,
                                                          625,
                                                          3125,
                                                          15625,
                                                          78125,
                                                          390625,
                                                          1953125,
                                                          9765625,
                                                          48828125,
                                                          244140625,
                                                          1220703125,
                                                          6103515625,
                                                          30517578125,
                                                          152587890625,
                                                          762939453125,
                                                          3814697265625,
                                                          19073486328125,
                                                          95367431640625,
                                                          476837158203125,
                                                          2384185791015625,
                                                          11920928955078125,
                                                          59604644775390625,
                                                          298023223876953125,
                                                          1490116119384765625,
                                                          7450580596923828125};

static int lower_of(int a, int b) {
    return a < b ? a : b;
}

void wf_big_from_digits(wf_big *big, wf_wide number) {
    big->negative = wf_wide_take_magnitude(&number);
    big->count = (number.count + 1) / 2;
    big->two = number.exponent;
    big->five = 0;
    for (int i = 0; i < big->count; i++)
        big->limb[i] = wf_wide_digit(number, 2 * i) | wf_wide_digit(number, 2 * i + 1) << 32;
    wf_big_trim(big);
}

wf_wide wf_big_to_digits(const wf_big *big, int64_t scratch[WF_BIG_DIGITS]) {
    wf_wide magnitude = {scratch, 0, big->two};
    for (int i = 0; i < big->count; i++)
        magnitude.count = 2 * i + wf_wide_from_word(big->limb[i], scratch + 2 * i).count;
    return magnitude;
}

void wf_big_copy(wf_big *to, const wf_big *from) {
    memcpy(to, from, offsetof(wf_big, limb) + (size_t)from->count * sizeof *from->limb);
}

void wf_big_multiply_word(wf_big *big, uint64_t factor) {
    uint64_t carry = 0;
    for (int i = 0; i < big->count; i++) {
        const wf_u128 product = (wf_u128)big->limb[i] * factor + carry;
        big->limb[i] = (uint64_t)product;
        carry = (uint64_t)(product >> 64);
    }
    if (carry) big->limb[big->count++] = carry;
}

uint64_t wf_big_divide_word(wf_big *big, uint64_t divisor) {
    uint64_t remainder = 0;
    for (int i = big->count - 1; i >= 0; i--) {
        const uint64_t limb = big->limb[i];
        big->limb[i] = (uint64_t)(((wf_u128)remainder << 64 | limb) / divisor);
        remainder = limb - big->limb[i] * divisor;
    }
    wf_big_trim(big);
    return remainder;
}

void wf_big_lower(wf_big *big, int two, int five) {
    if (!big->count) return;
    while (big->five > five) {
        const int step = lower_of(big->five - five, WF_FIVES_IN_LIMB);
        wf_big_multiply_word(big, wf_powers_of_five[step]);
        big->five -= step;
    }
    if (big->two <= two) return;
    const int limbs = (big->two - two) / 64, bits = (big->two - two) % 64;
    big->two = two;
    if (bits) wf_big_multiply_word(big, (uint64_t)1 << bits);
    if (!limbs) return;
    memmove(big->limb + limbs, big->limb, (size_t)big->count * sizeof *big->limb);
    memset(big->limb, 0, (size_t)limbs * sizeof *big->limb);
    big->count += limbs;
}

static void take_out_twos(wf_big *big) {
    int limbs = 0;
    while (!big->limb[limbs]) limbs++;
    const int bits = __builtin_ctzll(big->limb[limbs]);
    for (int i = limbs; i < big->count; i++) {
        const uint64_t above = i + 1 < big->count ? big->limb[i + 1] : 0;
        big->limb[i - limbs] = (uint64_t)(((wf_u128)above << 64 | big->limb[i]) >> bits);
    }
    big->count -= limbs;
    big->two += 64 * limbs + bits;
    wf_big_trim(big);
}

void wf_big_simplify(wf_big *big, int most_five) {
    if (!big->count) return;
    take_out_twos(big);
    /* Each step that fails is halved. */
    for (int step = WF_FIVES_IN_LIMB; step && big->five < most_five;) {
        step = lower_of(step, most_five - big->five);
        wf_big quotient;
        wf_big_copy(&quotient, big);
        if (wf_big_divide_word(&quotient, wf_powers_of_five[step])) {
            step /= 2;
        } else {
            wf_big_copy(big, &quotient);
            big->five += step;
        }
    }
}

/* Neither is zero. */
static void align(wf_big *a, wf_big *b) {
    if (a->two == b->two && a->five == b->five) return;
    wf_big_lower(a, b->two, b->five);
    wf_big_lower(b, a->two, a->five);
}

int wf_big_compare(wf_big *a, wf_big *b) {
    if (a->count && b->count) align(a, b);
    if (a->count != b->count) return a->count < b->count ? -1 : 1;
    for (int i = a->count - 1; i >= 0; i--)
        if (a->limb[i] != b->limb[i]) return a->limb[i] < b->limb[i] ? -1 : 1;
    return 0;
}

static uint64_t limb_at(const wf_big *big, int i) {
    return i < big->count ? big->limb[i] : 0;
}

void wf_big_add(wf_big *sum, wf_big *other) {
    if (!other->count) return;
    if (!sum->count) {
        wf_big_copy(sum, other);
        return;
    }
    const bool is_other_larger = wf_big_compare(sum, other) < 0;
    const bool subtracts = sum->negative != other->negative;
    const wf_big *larger = is_other_larger ? other : sum, *smaller = is_other_larger ? sum : other;
    /* Subtracting adds the complement and 1, and drops the last carry. */
    const uint64_t flip = subtracts ? UINT64_MAX : 0;
    const int count = larger->count;
    uint64_t carry = subtracts;
    for (int i = 0; i < count; i++) {
        const wf_u128 limb = (wf_u128)larger->limb[i] + (limb_at(smaller, i) ^ flip) + carry;
        sum->limb[i] = (uint64_t)limb;
        carry = (uint64_t)(limb >> 64);
    }
    sum->negative = larger->negative;
    sum->count = count;
    if (carry && !subtracts) sum->limb[sum->count++] = carry;
    wf_big_trim(sum);
}

void wf_big_multiply(wf_big *product, const wf_big *a, const wf_big *b) {
    product->count = a->count + b->count;
    product->two = a->two + b->two;
    product->five = a->five + b->five;
    product->negative = a->negative != b->negative;
    memset(product->limb, 0, (size_t)product->count * sizeof *product->limb);
    for (int i = 0; i < a->count; i++) {
        uint64_t carry = 0;
        for (int j = 0; j < b->count; j++) {
            /* A product of two limbs and two more limbs come to at most 2^128 - 1. */
            const wf_u128 limb = (wf_u128)a->limb[i] * b->limb[j] + product->limb[i + j] + carry;
            product->limb[i + j] = (uint64_t)limb;
            carry = (uint64_t)(limb >> 64);
        }
        product->limb[i + b->count] = carry;
    }
    wf_big_trim(product);
}

wf_wide wf_big_quotient(wf_big *big, uint64_t first, uint64_t second,
                        int64_t scratch[WF_BIG_DIGITS]) {
    if (!big->count) return wf_big_to_digits(big, scratch);
    wf_big_lower(big, big->two, 0);
    /* A division takes at most a limb, and three are left: 129 bits, of which a root reads 108. */
    const int divisions = 2 + (WF_FIVES_IN_LIMB - 1 - big->five) / WF_FIVES_IN_LIMB;
    wf_big_lower(big, big->two - 64 * (divisions + 3 - big->count), 0);
    /* Floors compose: the result is the floor of the whole quotient, and exact if each step is. */
    uint64_t dropped = wf_big_divide_word(big, first);
    dropped |= wf_big_divide_word(big, second);
    while (big->five < 0) {
        const int step = lower_of(-big->five, WF_FIVES_IN_LIMB);
        dropped |= wf_big_divide_word(big, wf_powers_of_five[step]);
        big->five += step;
    }
    big->limb[0] |= dropped != 0;
    return wf_big_to_digits(big, scratch);
}
