#include "api/rationals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_finite(const wf_number *number) {
    return number->kind < WF_NUMBER_INFINITY;
}

static bool is_zero(const wf_number *number) {
    return is_finite(number) && !number->low && !number->high;
}

static bool is_negative(const wf_number *number) {
    return number->negative && !(number->kind == WF_NUMBER_INTEGER && is_zero(number));
}

/* An infinity or a NaN gives a value beyond every finite one. */
static void init_value(mpq_t value, const wf_number *number) {
    const wf_number huge = {1, 0, 500, WF_NUMBER_DECIMAL, number->negative};
    if (!is_finite(number)) number = &huge;
    mpq_t power;
    mpq_inits(value, power, NULL);
    mpz_import(mpq_numref(value), 2, -1, 8, 0, 0, (uint64_t[]){number->low, number->high});
    mpz_ui_pow_ui(mpq_numref(power), number->kind == WF_NUMBER_BINARY ? 2 : 10,
                  abs(number->exponent));
    (number->exponent < 0 ? mpq_div : mpq_mul)(value, value, power);
    if (number->negative) mpq_neg(value, value);
    mpq_clear(power);
}

static bool beats(const wf_number *number, const wf_number *kept, int which) {
    if (kept->kind == WF_NUMBER_MISSING) return true;
    if (kept->kind == WF_NUMBER_NAN || number->kind == WF_NUMBER_NAN)
        return kept->kind != WF_NUMBER_NAN;
    mpq_t a, b;
    init_value(a, number);
    init_value(b, kept);
    int order = mpq_cmp(a, b);
    mpq_clears(a, b, NULL);
    if (!order) order = is_negative(kept) - is_negative(number);
    return which == WF_LEAST ? order < 0 : order > 0;
}

static void enter(rational_truth *known, const wf_number *x, const wf_number *y) {
    const wf_number *factor = y ? y : x;
    known->count++;
    for (int which = WF_LEAST; which <= WF_GREATEST && !y; which++) {
        if (!beats(x, &known->extreme[which], which)) continue;
        known->extreme[which] = *x;
        known->index[which] = known->positions;
    }
    if (!is_finite(x) || !is_finite(factor)) {
        const bool is_nan = x->kind == WF_NUMBER_NAN || factor->kind == WF_NUMBER_NAN ||
                            is_zero(x) || is_zero(factor);
        const bool negative = x->negative != (y && y->negative);
        known->has_special[is_nan ? WF_NAN : WF_POSITIVE_INFINITY + negative] = true;
        return;
    }
    mpq_t a, b;
    init_value(a, x);
    init_value(b, factor);
    mpq_add(known->sum, known->sum, a);
    mpq_mul(a, a, b);
    mpq_add(known->products, known->products, a);
    mpq_clears(a, b, NULL);
}

void rational_truth_init(rational_truth *known, const wf_number *x, const wf_number *y,
                         uint64_t count, bool skip_nan) {
    *known = (rational_truth){0};
    mpq_inits(known->sum, known->products, NULL);
    for (uint64_t i = 0; i < count; i++, known->positions++) {
        const int first = x[i].kind, second = y ? y[i].kind : first;
        known->floating |= first > WF_NUMBER_INTEGER || second > WF_NUMBER_INTEGER;
        if (first && second && !(skip_nan && (first == WF_NUMBER_NAN || second == WF_NUMBER_NAN)))
            enter(known, &x[i], y ? &y[i] : NULL);
    }
}

void rational_truth_clear(rational_truth *known) {
    mpq_clears(known->sum, known->products, NULL);
}

/* The value or its root, to so many bits and a sticky one that it rounds as the true one does. */
static bool round_value(const mpq_t value, bool takes_root, wf_type type, oracle_result *result) {
    const long shift = 2 * (long)mpz_sizeinbase(mpq_denref(value), 2) + 256;
    mpz_t whole, rest;
    mpz_inits(whole, rest, NULL);
    mpz_abs(whole, mpq_numref(value));
    mpz_mul_2exp(whole, whole, shift);
    mpz_tdiv_qr(whole, rest, whole, mpq_denref(value));
    const bool is_inexact = mpz_sgn(rest);
    if (takes_root) mpz_sqrtrem(whole, rest, whole);
    if (is_inexact || mpz_sgn(rest)) mpz_setbit(whole, 0);
    if (mpq_sgn(value) < 0) mpz_neg(whole, whole);
    oracle near = {0};
    mpfr_init2(near.finite, (mpfr_prec_t)mpz_sizeinbase(whole, 2) + 1);
    mpfr_set_z_2exp(near.finite, whole, takes_root ? -shift / 2 : -shift, MPFR_RNDN);
    const bool fits = oracle_round(&near, type, result);
    mpfr_clear(near.finite);
    mpz_clears(whole, rest, NULL);
    return fits;
}

static void divide(mpq_t value, uint64_t divisor) {
    mpz_mul_ui(mpq_denref(value), mpq_denref(value), divisor);
    mpq_canonicalize(value);
}

/* Initialises `value` to the number. Returns 0, or else the number: NaN, an infinity or -0. */
static double init_extreme(mpq_t value, const wf_number *extreme) {
    init_value(value, extreme);
    if (extreme->kind == WF_NUMBER_NAN) return NAN;
    const double special = is_finite(extreme) ? 0 : INFINITY;
    return is_negative(extreme) && (is_zero(extreme) || !is_finite(extreme)) ? -special : special;
}

/* The functions below each set `value`, which starts as 0, to an operation's value before any root.
 * They return 0, or else the result: NaN, an infinity or -0. */

static double find_extreme(mpq_t value, const wf_number *extreme) {
    mpq_clear(value);
    return init_extreme(value, extreme);
}

/* The sum, whose special values follow IEEE 754, over `divisor`. */
static double find_sum(mpq_t value, const mpq_t sum, const bool *has, uint64_t divisor) {
    const bool up = has[WF_POSITIVE_INFINITY], down = has[WF_NEGATIVE_INFINITY];
    if (has[WF_NAN] || !divisor || (up && down)) return NAN;
    if (up || down) return up ? INFINITY : -INFINITY;
    mpq_set(value, sum);
    divide(value, divisor);
    return 0;
}

static double find_squares(mpq_t value, const rational_truth *known, uint64_t divisor) {
    const bool *has = known->has_special;
    const bool among_squares[WF_SPECIAL_KINDS] = {
        [WF_NAN] = has[WF_NAN],
        [WF_POSITIVE_INFINITY] = has[WF_POSITIVE_INFINITY] || has[WF_NEGATIVE_INFINITY]};
    return find_sum(value, known->products, among_squares, divisor);
}

static double find_variance(mpq_t value, const rational_truth *known, uint64_t ddof) {
    if (known->count <= ddof || find_squares(value, known, 1) != 0) return NAN;
    mpq_mul(value, known->sum, known->sum);
    divide(value, known->count);
    mpq_sub(value, known->products, value);
    divide(value, known->count - ddof);
    return 0;
}

static double find_integer(mpq_t value, uint64_t integer) {
    mpq_set_ui(value, integer, 1);
    return 0;
}

typedef struct answer {
    double special;
    bool takes_root;
} answer;

/* The switch has no default, so the tests don't compile until a new operation has its case. */
static answer find_answer(mpq_t value, const rational_truth *known, wf_op op, uint64_t ddof) {
    const bool *has = known->has_special;
    switch ((enum wf_op_constant)op) {
    case WF_SUM: return (answer){find_sum(value, known->sum, has, 1), false};
    case WF_COUNT: return (answer){find_integer(value, known->count), false};
    case WF_MEAN: return (answer){find_sum(value, known->sum, has, known->count), false};
    case WF_VAR: return (answer){find_variance(value, known, ddof), false};
    case WF_STD: return (answer){find_variance(value, known, ddof), true};
    case WF_SUMSQ: return (answer){find_squares(value, known, 1), false};
    case WF_NORM2: return (answer){find_squares(value, known, 1), true};
    case WF_DOT: return (answer){find_sum(value, known->products, has, 1), false};
    case WF_MIN: return (answer){find_extreme(value, &known->extreme[WF_LEAST]), false};
    case WF_MAX: return (answer){find_extreme(value, &known->extreme[WF_GREATEST]), false};
    case WF_ARGMIN: return (answer){find_integer(value, known->index[WF_LEAST]), false};
    case WF_ARGMAX: return (answer){find_integer(value, known->index[WF_GREATEST]), false};
    }
    fail_msg("the oracle knows no operation %d", op);
    abort();
}

static void assert_digits(const wf_accumulator *accumulator, wf_op op, const mpq_t value) {
    char digits[WF_DIGITS_BYTES], expected[WF_DIGITS_BYTES];
    assert_ok(wf_accumulator_result_digits(accumulator, op, digits, sizeof digits, NULL));
    assert_string_equal(digits, mpq_get_str(expected, 10, value));
}

static void assert_operation(const wf_accumulator *accumulator, const rational_truth *known,
                             wf_op op, const wf_options *options) {
    const bool is_whole = gives_integer(op, !known->floating);
    oracle_result got, expected;
    if (needs_an_element(op) && !known->count) {
        assert_fails(wf_accumulator_result(accumulator, op, &got, WF_F64, options), WF_ERROR_EMPTY,
                     "no elements");
        return;
    }
    mpq_t value;
    mpq_init(value);
    const answer found = find_answer(value, known, op, options->ddof);
    const double special = found.special;
    if (is_whole) assert_digits(accumulator, op, value);
    for (wf_type type = 0; (type = is_whole ? next_result_type(type) : next_floating_type(type));) {
        const bool fits = special == 0 ? round_value(value, found.takes_root, type, &expected)
                                       : oracle_sum(&special, 1, WF_F64, type, &expected);
        if (special == 0 && signbit(special))
            expected.word[0] = UINT64_C(1) << (8 * wf_type_size(type) - 1);
        const wf_status status = wf_accumulator_result(accumulator, op, &got, type, options);
        if (!status_matches(status, fits ? WF_OK : WF_ERROR_OVERFLOW, NULL) ||
            (fits && !bits_match(&got, &expected, type)))
            fail_msg("the %s as %s", wf_op_name(op), wf_type_name(type));
    }
    mpq_clear(value);
}

void assert_results_are(const wf_accumulator *accumulator, const rational_truth *known,
                        uint64_t ddof) {
    const wf_options options = {.size = sizeof options, .ddof = ddof};
    assert_int_equal(wf_accumulator_is_integer(accumulator), !known->floating);
    for (wf_op op = 1; op < WF_OP_END; op++)
        if (wf_accumulator_operations(accumulator) & WF_KEEP(op))
            assert_operation(accumulator, known, op, &options);
}

void assert_numbers(uint32_t operations, const wf_number *x, const wf_number *y, uint64_t count) {
    rational_truth known;
    rational_truth_init(&known, x, y, count, false);
    wf_accumulator *accumulator = accumulator_of(operations, x, y, count);
    assert_results_are(accumulator, &known, 0);
    accumulator = reloaded(accumulator);
    assert_results_are(accumulator, &known, 1);
    wf_accumulator_destroy(accumulator);
    rational_truth_clear(&known);
}

double nearest_double(const wf_number *number) {
    mpq_t value;
    double nearest = init_extreme(value, number);
    oracle_result bits;
    if (is_finite(number) && !is_zero(number) && round_value(value, false, WF_F64, &bits))
        memcpy(&nearest, bits.word, sizeof nearest);
    mpq_clear(value);
    return nearest;
}
