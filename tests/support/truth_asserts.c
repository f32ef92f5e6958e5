/* Comparing results and aggregates with the truth. */
#include <inttypes.h>
#include <stdio.h>

#include "support/asserts.h"
#include "support/truth.h"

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
