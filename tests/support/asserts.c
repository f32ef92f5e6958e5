/* Comparing statuses, results and exact states with what the oracle expects. */
#include "support/asserts.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void skip_because(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message("skipped: ");
    vprint_message(format, arguments);
    print_message("\n");
    va_end(arguments);
    skip();
}

/* ---- Statuses and sums ----------------------------------------------------------------------- */

bool status_matches(wf_status status, wf_status expected, const char *words) {
    const char *message = status == WF_OK ? "" : wf_last_error();
    if (status == expected && (!words || strstr(message, words))) return true;
    print_error("got status %d \"%s\", expected status %d \"%s\"\n", status, message, expected,
                words ? words : "");
    return false;
}

static void print_bits(const char *label, const unsigned char *bytes, wf_type type) {
    print_error("%8s %s 0x", label, wf_type_name(type));
    for (uint32_t i = wf_type_size(type); i-- > 0;) print_error("%02x", bytes[i]);
    print_error("\n");
}

bool bits_match(const void *result, const void *expected, wf_type result_type) {
    assert_true(wf_type_size(result_type) > 0);
    if (memcmp(result, expected, wf_type_size(result_type)) == 0) return true;
    print_bits("got", result, result_type);
    print_bits("expected", expected, result_type);
    return false;
}

static void print_exact(const char *label, const oracle *sum) {
    char text[700];
    mpfr_snprintf(text, sizeof text, "%Ra", sum->finite);
    print_error("%8s %s with %" PRId64 " NaN, %" PRId64 " +inf, %" PRId64 " -inf\n", label, text,
                sum->nans, sum->positive_infinities, sum->negative_infinities);
}

bool result_matches(const void *result, wf_type result_type, const oracle *sum) {
    oracle_result expected;
    if (!oracle_round(sum, result_type, &expected))
        print_error("expected an overflow of %s\n", wf_type_name(result_type));
    else if (bits_match(result, &expected, result_type))
        return true;
    print_exact("exactly", sum);
    return false;
}

bool total_matches(const wf_superaccumulator *total, const oracle *sum) {
    oracle got;
    oracle_init(&got);
    oracle_add_total(&got, total);
    const bool same = mpfr_equal_p(got.finite, sum->finite) && got.nans == sum->nans &&
                      got.positive_infinities == sum->positive_infinities &&
                      got.negative_infinities == sum->negative_infinities;
    if (!same) {
        print_exact("got", &got);
        print_exact("expected", sum);
    }
    oracle_clear(&got);
    return same;
}

/* Frees the array's sum, and names the array if the comparison failed. */
static bool conclude(bool same, oracle *sum, uint64_t count, wf_type type) {
    if (!same) print_error("in a sum of %" PRIu64 " %s\n", count, wf_type_name(type));
    oracle_clear(sum);
    return same;
}

bool sum_matches(const void *result, wf_type result_type, const void *data, uint64_t count,
                 wf_type type) {
    oracle sum;
    oracle_init(&sum);
    oracle_add(&sum, data, count, type);
    return conclude(result_matches(result, result_type, &sum), &sum, count, type);
}

bool total_matches_array(const wf_superaccumulator *total, const void *data, uint64_t count,
                         wf_type type) {
    oracle sum;
    oracle_init(&sum);
    oracle_add(&sum, data, count, type);
    return conclude(total_matches(total, &sum), &sum, count, type);
}

/* ---- Any operation, and aggregates ----------------------------------------------------------- */

bool answer_matches(wf_status status, const void *result, wf_type result_type, const truth *known,
                    wf_op op, uint64_t ddof) {
    oracle_result expected;
    if (status_matches(status, truth_round(known, op, ddof, result_type, &expected), NULL) &&
        (status != WF_OK || bits_match(result, &expected, result_type)))
        return true;
    print_error("in operation %d on %" PRIu64 " elements, with ddof %" PRIu64 ", to %s\n", op,
                known->count, ddof, wf_type_name(result_type));
    return false;
}

static bool count_matches(const char *what, uint64_t got, uint64_t expected) {
    if (got != expected)
        print_error("%s: %" PRIu64 ", expected %" PRIu64 "\n", what, got, expected);
    return got == expected;
}

static bool specials_match(const int64_t *special, const oracle *expected) {
    return count_matches("NaNs", special[WF_NAN], expected->nans) &&
           count_matches("+inf", special[WF_POSITIVE_INFINITY], expected->positive_infinities) &&
           count_matches("-inf", special[WF_NEGATIVE_INFINITY], expected->negative_infinities);
}

static void print_difference(const char *what, const mpfr_t got, const mpfr_t expected) {
    mpfr_fprintf(stderr, "%s: %Ra\nexpected %Ra\n", what, got, expected);
}

static bool digits_match(const char *what, const int64_t *digit, int count, int low_exponent,
                         const oracle *expected) {
    oracle got;
    oracle_init(&got);
    for (int i = 0; i < count; i++)
        if (digit[i]) oracle_add_scaled(&got, digit[i], low_exponent + WF_DIGIT_BITS * i);
    const bool same = mpfr_equal_p(got.finite, expected->finite);
    if (!same) print_difference(what, got.finite, expected->finite);
    oracle_clear(&got);
    return same;
}

static bool is_normalised(const wf_extreme *extreme) {
    if (extreme->kind == WF_EXTREME_FINITE && extreme->significand)
        return extreme->significand >> 63;
    return !extreme->significand && !extreme->exponent &&
           !(extreme->kind == WF_EXTREME_NAN && extreme->negative);
}

static bool extreme_matches(const wf_extreme *extreme, const truth *known, int which) {
    const char *what = which == WF_LEAST ? "the least" : "the greatest";
    if (!known->count || extreme->kind == WF_EXTREME_NONE)
        return count_matches("extremes", extreme->kind != WF_EXTREME_NONE, known->count != 0);
    MPFR_DECL_INIT(got, 64);
    if (extreme->kind == WF_EXTREME_INFINITE) mpfr_set_inf(got, 1);
    if (extreme->kind == WF_EXTREME_FINITE)
        mpfr_set_ui_2exp(got, extreme->significand, extreme->exponent, MPFR_RNDN);
    if (extreme->negative) mpfr_neg(got, got, MPFR_RNDN);
    mpfr_srcptr expected = known->extreme[which];
    const bool same = mpfr_nan_p(got) ? mpfr_nan_p(expected)
                                      : mpfr_equal_p(got, expected) &&
                                            !mpfr_signbit(got) == !mpfr_signbit(expected);
    if (!same) print_difference(what, got, expected);
    if (!is_normalised(extreme)) print_error("%s is not in its normal form\n", what);
    return same && is_normalised(extreme) &&
           count_matches("the index", extreme->index, known->index[which]);
}

bool aggregate_matches(const wf_aggregate *aggregate, uint32_t parts, const truth *known) {
    bool same = count_matches("the count", aggregate->count, known->count);
    if (parts & ~WF_PART_EXTREMES)
        same &= specials_match(aggregate->sum.special,
                               parts & WF_PART_DOT ? &known->products : &known->sum);
    if (parts & WF_PART_SUM)
        same &= digits_match("the sum", aggregate->sum.digit, WF_SUM_DIGITS, WF_SUM_LOW_EXPONENT,
                             &known->sum);
    if (parts & (WF_PART_SQUARES | WF_PART_DOT))
        same &= digits_match("the products", aggregate->product, WF_PRODUCT_DIGITS,
                             WF_PRODUCT_LOW_EXPONENT, &known->products);
    for (int which = WF_LEAST; which <= WF_GREATEST && (parts & WF_PART_EXTREMES); which++)
        same &= extreme_matches(&aggregate->extreme[which], known, which);
    return same;
}
