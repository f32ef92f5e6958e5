/* The results of a state: rounded once, or spelled out in full. This is exact/finish.h for big
 * numbers, and takes its rules for special values, divisors and the last rounding from there. */
#include "exact/finish.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/status.h"
#include "state/state.h"

/* ---- Rounding -------------------------------------------------------------------------------- */

/* Rounds value * 2^exponent. An inexact value has at least 63 bits, and is rounded to odd. */
static uint64_t round_two_limbs(wf_u128 value, int exponent, wf_format format) {
    const int shift = 128 - wf_bit_length(value);
    value <<= shift;
    return wf_round_head((uint64_t)(value >> 64) | ((uint64_t)value != 0), exponent - shift + 64,
                         format);
}

/* Rounds |value| / divisor, for a nonzero value with no fives. Its top 128 bits are enough: their
 * quotient has at least 64, and floors compose, so what lies below only makes it inexact. */
static uint64_t round_binary_quotient(const wf_big *value, uint64_t divisor, wf_format format) {
    const int top = value->count - 1, shift = wf_leading_zeros(value->limb[top]);
    const uint64_t second = top > 0 ? value->limb[top - 1] : 0;
    const uint64_t third = top > 1 ? value->limb[top - 2] : 0;
    const wf_u128 head =
        ((wf_u128)value->limb[top] << 64 | second) << shift | third >> 1 >> (63 - shift);
    const wf_u128 quotient = divisor == 1 ? head : head / divisor;
    bool is_inexact = third << shift || quotient * divisor != head;
    for (int i = 0; i < top - 2 && !is_inexact; i++) is_inexact = value->limb[i];
    return round_two_limbs(quotient | is_inexact, value->two + 64 * (top - 1) - shift, format);
}

static uint64_t round_element(const wf_element *element, wf_format format) {
    const int fives = element->five < 0 ? -element->five : element->five;
    if (element->magnitude >> 64 || fives > WF_FIVES_IN_LIMB) {
        wf_big big;
        int64_t scratch[WF_BIG_DIGITS];
        wf_element_to_big(element, &big);
        return wf_wide_round(wf_big_quotient(&big, 1, 1, scratch), false, format);
    }
    const uint64_t power = wf_powers_of_five[fives];
    if (element->five >= 0)
        return round_two_limbs(element->magnitude * power, element->two, format);
    /* The quotient has 63 or 64 bits. */
    const int shift = 63 + wf_bit_length(power) - wf_bit_length(element->magnitude);
    const wf_u128 dividend = element->magnitude << shift, quotient = dividend / power;
    return round_two_limbs(quotient | (quotient * power != dividend), element->two - shift, format);
}

uint64_t wf_element_round(const wf_element *element) {
    const wf_format f64 = {.bytes = 8, .precision = 53, .is_signed = true};
    const uint64_t sign = wf_sign_bit(f64, element->negative);
    if (element->kind == WF_EXTREME_NAN) return wf_nan_bits(f64);
    if (element->kind == WF_EXTREME_INFINITE) return sign | wf_infinity_bits(f64);
    return sign | (element->magnitude ? round_element(element, f64) : 0);
}

/* ---- Formulas -------------------------------------------------------------------------------- */

void wf_central_numerator(const wf_state *state, wf_moment moment, uint64_t count,
                          wf_big *numerator) {
    wf_big term;
    wf_big_set(&term, count, 0, 0, false);
    wf_big_multiply(numerator, &term, &state->moment[moment]);
    wf_big_multiply(&term, &state->moment[wf_power_of_x(moment) ? WF_MOMENT_X : WF_MOMENT_Y],
                    &state->moment[wf_power_of_y(moment) ? WF_MOMENT_Y : WF_MOMENT_X]);
    wf_big_negate(&term);
    wf_big_add(numerator, &term);
}

static bool is_missing(const wf_state *state, wf_formula formula) {
    return wf_is_ordering(formula) && state->extreme[formula.which].kind == WF_EXTREME_NONE;
}

/* The special value that a result is, or else WF_NOT_SPECIAL, and then its value before any
 * division or root. That has its sign even if it is zero, as an extreme may be -0. */
static int evaluate(const wf_state *state, wf_formula formula, uint64_t ddof, wf_big *value) {
    const uint64_t count = (uint64_t)state->count;
    const wf_element *extreme = &state->extreme[formula.which];
    switch (formula.kind) {
    case WF_KIND_COUNT: wf_big_set(value, count, 0, 0, false); return WF_NOT_SPECIAL;
    case WF_KIND_INDEX: wf_big_set(value, extreme->index, 0, 0, false); return WF_NOT_SPECIAL;
    case WF_KIND_EXTREME:
        wf_element_to_big(extreme, value);
        value->negative = extreme->negative;
        return wf_special_of(WF_AMONG_X, extreme, extreme);
    case WF_KIND_MOMENT:
    case WF_KIND_MEAN:
    case WF_KIND_CENTRAL_MOMENT: break;
    }
    if (formula.kind == WF_KIND_CENTRAL_MOMENT)
        wf_central_numerator(state, formula.moment, count, value);
    else
        wf_big_copy(value, &state->moment[formula.moment]);
    const uint32_t seen = wf_specials_seen(state->special[wf_variables_of(formula.moment)]);
    return wf_special_result(formula, seen, count, ddof);
}

/* As wf_finish. */
static int finish(const wf_state *state, const wf_result_spec *spec, wf_result_bits *bits) {
    const wf_format format = spec->format;
    if (is_missing(state, spec->formula)) return wf_finish_empty(spec, bits);
    if (!format.precision && wf_is_fractional(spec->formula)) return WF_FINISH_OVERFLOW;
    wf_big value;
    const int special = evaluate(state, spec->formula, spec->ddof, &value);
    if (special != WF_NOT_SPECIAL) return wf_finish_special(special, format, bits);
    const bool negative = value.negative;
    int64_t scratch[WF_BIG_DIGITS];
    if (!format.precision) {
        wf_big_simplify(&value, 0);
        wf_big_lower(&value, 0, 0);
        return wf_finish_magnitude(wf_big_to_digits(&value, scratch), negative, format, bits);
    }
    const wf_divisors by = wf_divisors_for(spec, (uint64_t)state->count);
    uint64_t divisor;
    if (value.count && !value.five && !spec->formula.is_root &&
        !__builtin_mul_overflow(by.first, by.second, &divisor)) {
        bits->word[0] =
            round_binary_quotient(&value, divisor, format) | wf_sign_bit(format, negative);
        return WF_FINISHED;
    }
    return wf_finish_quotient(wf_big_quotient(&value, by.first, by.second, scratch), negative, spec,
                              bits);
}

wf_status wf_outcome_status(int outcome, wf_op op, wf_type type) {
    if (outcome == WF_FINISH_OVERFLOW)
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the %s does not fit in %s", wf_op_name(op),
                       wf_type_name(type));
    if (outcome == WF_FINISH_EMPTY)
        return wf_fail(WF_ERROR_EMPTY, "there is no %s of no elements", wf_op_name(op));
    return WF_OK;
}

wf_status wf_state_result(const wf_state *state, const wf_result_spec *spec, wf_type type,
                          void *result) {
    wf_result_bits bits;
    const int outcome = finish(state, spec, &bits);
    if (outcome != WF_FINISHED) return wf_outcome_status(outcome, spec->op, type);
    memcpy(result, &bits, (size_t)spec->format.bytes);
    return WF_OK;
}

/* ---- Spelling -------------------------------------------------------------------------------- */

enum { LIMB_DIGITS = 19 };
static const uint64_t limb_base = UINT64_C(10000000000000000000);

/* A whole number in base 10^19, the least significant limb first. */
typedef struct decimal_integer {
    int count;
    uint64_t limb[WF_SPELLING_BYTES / LIMB_DIGITS + 1];
} decimal_integer;

/* The factor is below the base, so a carry is too. */
static void multiply_decimal(decimal_integer *number, uint64_t factor) {
    uint64_t carry = 0;
    for (int i = 0; i < number->count; i++) {
        const wf_u128 product = (wf_u128)number->limb[i] * factor + carry;
        number->limb[i] = (uint64_t)(product % limb_base);
        carry = (uint64_t)(product / limb_base);
    }
    if (carry) number->limb[number->count++] = carry;
}

/* Writes |value| * 10^places, which is whole, and gives the end. It overwrites the value. */
static char *put_scaled(wf_big *value, int places, char *text) {
    enum { TWOS_IN_LIMB = 63 };
    int twos = value->two + places, fives = value->five + places;
    decimal_integer number = {0};
    do number.limb[number.count++] = wf_big_divide_word(value, limb_base);
    while (value->count);
    for (; twos > 0; twos -= TWOS_IN_LIMB)
        multiply_decimal(&number, UINT64_C(1) << (twos < TWOS_IN_LIMB ? twos : TWOS_IN_LIMB));
    for (; fives > 0; fives -= WF_FIVES_IN_LIMB)
        multiply_decimal(&number,
                         wf_powers_of_five[fives < WF_FIVES_IN_LIMB ? fives : WF_FIVES_IN_LIMB]);
    for (int width = 1; number.count; width = LIMB_DIGITS)
        text += sprintf(text, "%0*" PRIu64, width, number.limb[--number.count]);
    return text;
}

int wf_state_spell(const wf_state *state, wf_formula formula, char text[WF_SPELLING_BYTES]) {
    static const char *const special_names[WF_SPECIAL_KINDS] = {
        [WF_NAN] = "nan", [WF_POSITIVE_INFINITY] = "inf", [WF_NEGATIVE_INFINITY] = "-inf"};
    if (is_missing(state, formula)) return WF_FINISH_EMPTY;
    wf_big value;
    const int special = evaluate(state, formula, 0, &value);
    if (special != WF_NOT_SPECIAL) {
        snprintf(text, WF_SPELLING_BYTES, "%s", special_names[special]);
        return WF_FINISHED;
    }
    const bool is_floating =
        state->header.is_floating && formula.kind != WF_KIND_COUNT && formula.kind != WF_KIND_INDEX;
    wf_big_simplify(&value, 0);
    if (value.negative) *text++ = '-';
    const int lowest = value.two < value.five ? value.two : value.five;
    const int places = lowest < -(int)is_floating ? -lowest : is_floating;
    const int length = (int)(put_scaled(&value, places, text) - text);
    if (!is_floating) return WF_FINISHED;

    const int zeros = length > places ? 0 : places + 1 - length, whole = length + zeros - places;
    memmove(text + zeros, text, (size_t)length + 1);
    memset(text, '0', (size_t)zeros);
    memmove(text + whole + 1, text + whole, (size_t)places + 1);
    text[whole] = '.';
    return WF_FINISHED;
}
