#include "state/element.h"

#include <inttypes.h>

#include "core/status.h"

/* Of a value that is not 0. */
static int length_of(wf_u128 value) {
    const uint64_t high = (uint64_t)(value >> 64);
    return high ? 128 - wf_leading_zeros(high) : 64 - wf_leading_zeros((uint64_t)value);
}

/* These give what is wrong with the number, or NULL. */
static const char *take_decimal(const wf_number *number, wf_element *element) {
    const uint64_t ten_to_19 = UINT64_C(10000000000000000000);
    if (element->magnitude >= (wf_u128)ten_to_19 * ten_to_19) return "has more than 38 digits";
    if (number->exponent < -WF_NUMBER_MAX_EXPONENT || number->exponent > WF_NUMBER_MAX_EXPONENT)
        return "has an exponent outside -450 to 450";
    element->two = element->five = (int16_t)number->exponent;
    if (number->kind == WF_NUMBER_DECIMAL) return NULL;
    if (!element->magnitude) element->negative = false;
    return number->exponent < 0 ? "is an integer with a negative exponent" : NULL;
}

static const char *take_binary(const wf_number *number, wf_element *element) {
    if (!element->magnitude) return NULL;
    const int zeros = length_of(element->magnitude & -element->magnitude) - 1;
    element->magnitude >>= zeros;
    const int64_t two = (int64_t)number->exponent + zeros, length = length_of(element->magnitude);
    if (length > 53 || two < WF_ELEMENT_LOW_TWO || two + length > 1024)
        return "is binary, but no f64 holds it";
    element->two = (int16_t)two;
    return NULL;
}

static const char *take_number(const wf_number *number, wf_element *element) {
    *element = (wf_element){0};
    if (number->kind == WF_NUMBER_MISSING) return NULL;
    if (number->kind > WF_NUMBER_NAN) return "has an unknown kind";
    if (number->negative > 1) return "has a `negative` that is neither 0 nor 1";
    element->negative = number->negative && number->kind != WF_NUMBER_NAN;
    if (number->kind >= WF_NUMBER_INFINITY) {
        element->kind = number->kind == WF_NUMBER_NAN ? WF_EXTREME_NAN : WF_EXTREME_INFINITE;
        return NULL;
    }
    element->kind = WF_EXTREME_FINITE;
    element->magnitude = (wf_u128)number->high << 64 | number->low;
    return number->kind == WF_NUMBER_BINARY ? take_binary(number, element)
                                            : take_decimal(number, element);
}

wf_status wf_element_of_number(const wf_number *number, char name, uint64_t position,
                               wf_element *element) {
    const char *flaw = take_number(number, element);
    if (!flaw) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT, "the number %c[%" PRIu64 "] %s", name, position, flaw);
}

wf_element wf_element_of_extreme(const wf_extreme *extreme) {
    const int zeros = extreme->significand ? __builtin_ctzll(extreme->significand) : 0;
    return (wf_element){.magnitude = extreme->significand >> zeros,
                        .index = extreme->index,
                        .two = (int16_t)(extreme->exponent + zeros),
                        .kind = extreme->kind,
                        .negative = extreme->negative};
}

/* In 4096ths, less than a bit above the logarithm, but for an error below 0.1 bit: 9511 / 4096 is
 * within 0.0001 of log2(5), and `five` is within 1000 of 0. */
static int rough_logarithm(const wf_element *element) {
    return 4096 * (length_of(element->magnitude) + element->two) + 9511 * element->five;
}

static int compare_magnitudes(const wf_element *a, const wf_element *b) {
    if (a->kind != b->kind) return a->kind > b->kind ? 1 : -1;
    if (!a->magnitude || !b->magnitude || (a->two == b->two && a->five == b->five))
        return (a->magnitude > b->magnitude) - (a->magnitude < b->magnitude);
    const int gap = rough_logarithm(a) - rough_logarithm(b), decisive = 4096 * 5 / 4;
    if (gap > decisive || gap < -decisive) return gap > 0 ? 1 : -1;
    wf_big first, second;
    wf_element_to_big(a, &first);
    wf_element_to_big(b, &second);
    return wf_big_compare(&first, &second);
}

int wf_element_lead(const wf_element *kept, const wf_element *other, int which) {
    if (other->kind == WF_EXTREME_NONE) return -1;
    if (kept->kind == WF_EXTREME_NAN || other->kind == WF_EXTREME_NAN)
        return (other->kind == WF_EXTREME_NAN) - (kept->kind == WF_EXTREME_NAN);
    if (kept->kind == WF_EXTREME_NONE) return 1;
    const int outwards = kept->negative != other->negative ? 1 : compare_magnitudes(other, kept);
    return (which == WF_LEAST) == (bool)other->negative ? outwards : -outwards;
}

void wf_element_merge(wf_element *kept, const wf_element *other, int which) {
    const int lead = wf_element_lead(kept, other, which);
    if (lead > 0 || (lead == 0 && other->index < kept->index)) *kept = *other;
}

/* value * 2^exponent, where a value that is not exact has at least 63 bits and is rounded to odd.
 */
static uint64_t round_two_limbs(wf_u128 value, int exponent, wf_format format) {
    const int shift = 128 - length_of(value);
    value <<= shift;
    return wf_round_head((uint64_t)(value >> 64) | ((uint64_t)value != 0), exponent - shift + 64,
                         format);
}

static uint64_t round_magnitude(const wf_element *element, wf_format format) {
    const int fives = element->five < 0 ? -element->five : element->five;
    if (element->magnitude >> 64 || fives > WF_FIVES_IN_LIMB) {
        wf_big big;
        int64_t room[WF_BIG_DIGITS];
        wf_element_to_big(element, &big);
        return wf_wide_round(wf_big_quotient(&big, 1, 1, room), false, format);
    }
    const uint64_t power = wf_powers_of_five[fives];
    if (element->five >= 0)
        return round_two_limbs(element->magnitude * power, element->two, format);
    /* The quotient has 63 or 64 bits. */
    const int shift = 63 + length_of(power) - length_of(element->magnitude);
    const wf_u128 dividend = element->magnitude << shift, quotient = dividend / power;
    return round_two_limbs(quotient | (quotient * power != dividend), element->two - shift, format);
}

uint64_t wf_element_round(const wf_element *element) {
    const wf_format f64 = {.bytes = 8, .precision = 53, .is_signed = true};
    const uint64_t sign = wf_sign_bit(f64, element->negative);
    if (element->kind == WF_EXTREME_NAN) return wf_nan_bits(f64);
    if (element->kind == WF_EXTREME_INFINITE) return sign | wf_infinity_bits(f64);
    return sign | (element->magnitude ? round_magnitude(element, f64) : 0);
}
