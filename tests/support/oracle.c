/* Exact sums in MPFR, and their rounding to each result type. */
#include "support/oracle.h"

#include <stdlib.h>
#include <string.h>

#include "core/types.h"
#include "support/framework.h"

/* Enough for every bit from 2^-2300 to 2^2300; each addition checks that it lost none. */
enum { EXACT_PRECISION = 4608, MAX_EXPONENT_FIELDS = 2048 };

typedef struct float_layout {
    int fraction_bits, exponent_bits;
} float_layout;

typedef struct definition {
    enum wf_type_kind kind;
    float_layout layout; /* of a floating type */
} definition;

/* The oracle's own account of each type, from IEEE 754 and not from the library's table. The switch
 * has no default, so the tests don't compile until a new type has its case. */
static definition definition_of(wf_type type) {
    switch ((enum wf_type_constant)type) {
    case WF_I8:
    case WF_I16:
    case WF_I32:
    case WF_I64:
    case WF_I128:
    case WF_I256: return (definition){.kind = WF_TYPE_SIGNED};
    case WF_U8:
    case WF_U16:
    case WF_U32:
    case WF_U64: return (definition){.kind = WF_TYPE_UNSIGNED};
    case WF_F16: return (definition){WF_TYPE_FLOATING, {10, 5}};
    case WF_BF16: return (definition){WF_TYPE_FLOATING, {7, 8}};
    case WF_F32: return (definition){WF_TYPE_FLOATING, {23, 8}};
    case WF_F64: return (definition){WF_TYPE_FLOATING, {52, 11}};
    case WF_BOOL: return (definition){.kind = WF_TYPE_BOOLEAN};
    }
    fail_msg("the oracle knows no type %d", type);
    abort();
}

static float_layout layout_of(wf_type type) {
    return definition_of(type).layout;
}

enum wf_type_kind oracle_type_kind(wf_type type) {
    return definition_of(type).kind;
}

static bool is_floating(wf_type type) {
    return oracle_type_kind(type) == WF_TYPE_FLOATING;
}

/* The exponent field of NaNs and infinities. */
static int special_field(float_layout layout) {
    return (1 << layout.exponent_bits) - 1;
}

/* The weight of a subnormal's last bit. */
static int least_exponent(float_layout layout) {
    return 1 - special_field(layout) / 2 - layout.fraction_bits;
}

static bool is_unsigned(wf_type type) {
    return oracle_type_kind(type) == WF_TYPE_UNSIGNED;
}

void oracle_init(oracle *sum) {
    memset(sum, 0, sizeof *sum);
    mpfr_init2(sum->finite, EXACT_PRECISION);
    mpfr_set_zero(sum->finite, 1);
}

void oracle_clear(oracle *sum) {
    mpfr_clear(sum->finite);
}

/* ---- Adding ---------------------------------------------------------------------------------- */

void oracle_add_term(oracle *sum, __int128 value, int exponent, uint64_t times) {
    MPFR_DECL_INIT(term, 192);
    int inexact = mpfr_set_si_2exp(term, (long)(value >> 64), 64, MPFR_RNDN);
    inexact |= mpfr_add_ui(term, term, (uint64_t)value, MPFR_RNDN);
    inexact |= mpfr_mul_ui(term, term, times, MPFR_RNDN);
    inexact |= mpfr_mul_2si(term, term, exponent, MPFR_RNDN);
    inexact |= mpfr_add(sum->finite, sum->finite, term, MPFR_RNDN);
    if (inexact) fail_msg("the oracle lost bits of a term at 2^%d", exponent);
}

static inline uint64_t load(const unsigned char *data, uint64_t index, uint32_t size) {
    uint64_t bits = 0;
    switch (size) {
    case 1: memcpy(&bits, data + index, 1); break;
    case 2: memcpy(&bits, data + 2 * index, 2); break;
    case 4: memcpy(&bits, data + 4 * index, 4); break;
    default: memcpy(&bits, data + 8 * index, 8); break;
    }
    return bits;
}

oracle_element oracle_decode(const void *element, wf_type type) {
    const uint32_t size = wf_type_size(type);
    const uint64_t bits = load(element, 0, size), sign_bit = UINT64_C(1) << (8 * size - 1);
    oracle_element value = {.negative = !is_unsigned(type) && (bits & sign_bit)};
    if (oracle_type_kind(type) == WF_TYPE_BOOLEAN) return (oracle_element){.magnitude = bits != 0};
    if (!is_floating(type)) {
        value.magnitude = value.negative ? 2 * sign_bit - bits : bits;
        return value;
    }
    const float_layout layout = layout_of(type);
    const uint64_t hidden_bit = UINT64_C(1) << layout.fraction_bits, fraction = bits % hidden_bit;
    const int field = (int)(bits >> layout.fraction_bits) & special_field(layout);
    if (field == special_field(layout)) {
        value.is_nan = fraction != 0;
        value.is_infinite = fraction == 0;
    } else {
        value.magnitude = field ? hidden_bit + fraction : fraction;
        value.exponent = least_exponent(layout) + (field ? field - 1 : 0);
    }
    return value;
}

static void add_integers(oracle *sum, const void *data, uint64_t count, wf_type type,
                         uint64_t times) {
    const uint32_t size = wf_type_size(type);
    const uint64_t sign_bit = is_unsigned(type) ? 0 : UINT64_C(1) << (8 * size - 1);
    __int128 total = 0;
    for (uint64_t i = 0; i < count; i++)
        total += (__int128)(load(data, i, size) ^ sign_bit) - sign_bit;
    oracle_add_term(sum, total, 0, times);
}

/* Significands of one exponent are summed as integers, so MPFR sees few terms. */
static void add_floats(oracle *sum, const void *data, uint64_t count, wf_type type,
                       uint64_t times) {
    const uint32_t size = wf_type_size(type);
    const float_layout layout = layout_of(type);
    const int special = special_field(layout);
    const int64_t hidden_bit = INT64_C(1) << layout.fraction_bits;
    __int128 by_field[MAX_EXPONENT_FIELDS] = {0};
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t bits = load(data, i, size);
        const int field = (int)(bits >> layout.fraction_bits) & special;
        const int64_t fraction = (int64_t)bits & (hidden_bit - 1);
        const int64_t sign = 1 - 2 * (int64_t)(bits >> (8 * size - 1));
        if (field != special) {
            const int64_t significand = sign * (field ? hidden_bit + fraction : fraction);
            by_field[field ? field : 1] += significand;
        } else if (fraction) {
            sum->nans += (int64_t)times;
        } else {
            *(sign > 0 ? &sum->positive_infinities : &sum->negative_infinities) += (int64_t)times;
        }
    }
    for (int field = 1; field < special; field++)
        if (by_field[field])
            oracle_add_term(sum, by_field[field], least_exponent(layout) + field - 1, times);
}

void oracle_add_repeated(oracle *sum, const void *data, uint64_t count, wf_type type,
                         uint64_t times) {
    assert_true(wf_type_is_element(type));
    if (is_floating(type))
        add_floats(sum, data, count, type, times);
    else
        add_integers(sum, data, count, type, times);
}

void oracle_add(oracle *sum, const void *data, uint64_t count, wf_type type) {
    oracle_add_repeated(sum, data, count, type, 1);
}

void oracle_add_scaled(oracle *sum, int64_t value, int exponent) {
    oracle_add_term(sum, value, exponent, 1);
}

void oracle_add_total(oracle *sum, const wf_superaccumulator *total) {
    sum->nans += total->special[WF_NAN];
    sum->positive_infinities += total->special[WF_POSITIVE_INFINITY];
    sum->negative_infinities += total->special[WF_NEGATIVE_INFINITY];
    for (int i = 0; i < WF_SUM_DIGITS; i++)
        if (total->digit[i])
            oracle_add_scaled(sum, total->digit[i], WF_SUM_LOW_EXPONENT + WF_DIGIT_BITS * i);
}

/* ---- Rounding -------------------------------------------------------------------------------- */

/* MPFR's own imitation of an IEEE format. Its exponents are one above IEEE's. */
static void round_to_layout(mpfr_t rounded, const mpfr_t exact, float_layout layout) {
    const mpfr_exp_t old_min = mpfr_get_emin(), old_max = mpfr_get_emax();
    int direction = mpfr_set(rounded, exact, MPFR_RNDN);
    mpfr_set_emin(least_exponent(layout) + 1);
    mpfr_set_emax(special_field(layout) / 2 + 1);
    direction = mpfr_check_range(rounded, direction, MPFR_RNDN);
    mpfr_subnormalize(rounded, direction, MPFR_RNDN);
    mpfr_set_emin(old_min);
    mpfr_set_emax(old_max);
}

/* The bits, without the sign, of a value that the format holds exactly. Overwrites the value. */
static uint64_t magnitude_bits(mpfr_t value, float_layout layout) {
    if (mpfr_zero_p(value)) return 0;
    if (mpfr_inf_p(value)) return (uint64_t)special_field(layout) << layout.fraction_bits;
    long field = mpfr_get_exp(value) - 1 + special_field(layout) / 2;
    if (field < 1) field = 0;
    mpfr_abs(value, value, MPFR_RNDN);
    mpfr_div_2si(value, value, least_exponent(layout) + (field ? field - 1 : 0), MPFR_RNDN);
    const uint64_t fraction = mpfr_get_ui(value, MPFR_RNDN) % (UINT64_C(1) << layout.fraction_bits);
    return (uint64_t)field << layout.fraction_bits | fraction;
}

static uint64_t round_floating(const oracle *sum, float_layout layout) {
    const uint64_t infinity = (uint64_t)special_field(layout) << layout.fraction_bits;
    const uint64_t minus = UINT64_C(1) << (layout.fraction_bits + layout.exponent_bits);
    if (sum->nans || (sum->positive_infinities && sum->negative_infinities))
        return infinity | UINT64_C(1) << (layout.fraction_bits - 1);
    if (sum->positive_infinities) return infinity;
    if (sum->negative_infinities) return minus | infinity;
    mpfr_t rounded;
    mpfr_init2(rounded, layout.fraction_bits + 1);
    round_to_layout(rounded, sum->finite, layout);
    const uint64_t bits = magnitude_bits(rounded, layout);
    mpfr_clear(rounded);
    return mpfr_sgn(sum->finite) < 0 ? minus | bits : bits;
}

static bool fit_integer(const oracle *sum, wf_type type, oracle_result *result) {
    const long bits = 8L * wf_type_size(type);
    const bool is_signed = !is_unsigned(type);
    assert_true(mpfr_integer_p(sum->finite));
    if (mpfr_cmp_si_2exp(sum->finite, 1, bits - is_signed) >= 0) return false;
    if (mpfr_cmp_si_2exp(sum->finite, -(long)is_signed, bits - 1) < 0) return false;
    mpz_t whole;
    mpz_init(whole);
    mpfr_get_z(whole, sum->finite, MPFR_RNDN);
    mpz_fdiv_r_2exp(whole, whole, bits);
    mpz_export(result->word, NULL, -1, sizeof result->word[0], 0, 0, whole);
    mpz_clear(whole);
    return true;
}

bool oracle_round(const oracle *sum, wf_type result_type, oracle_result *result) {
    memset(result, 0, sizeof *result);
    if (!is_floating(result_type)) return fit_integer(sum, result_type, result);
    result->word[0] = round_floating(sum, layout_of(result_type));
    return true;
}

bool oracle_sum(const void *data, uint64_t count, wf_type type, wf_type result_type,
                oracle_result *result) {
    oracle sum;
    oracle_init(&sum);
    oracle_add(&sum, data, count, type);
    const bool fits = oracle_round(&sum, result_type, result);
    oracle_clear(&sum);
    return fits;
}
