/* Wide numbers keep their exact value through every addition, carry and merge. */
#include "exact/aggregate.h"
#include "support/test.h"

enum { HIGHEST_EXPONENT = 1055 };

static const int64_t edge_values[] = {
    0,           1,           -1,           INT32_MAX,    INT32_MIN, 0xffffffff, -0xffffffffLL,
    0x100000000, 0x100000001, -0x100000000, -0x100000001, INT64_MAX, INT64_MIN,  INT64_MIN + 1};

static void assert_settled(const wf_superaccumulator *total) {
    for (int i = 0; i + 1 < WF_SUM_DIGITS; i++) assert_in_range(total->digit[i], 0, UINT32_MAX);
}

static void add_to_both(wf_superaccumulator *total, oracle *sum, int64_t value, int exponent) {
    wf_superaccumulator_add(total, value, exponent);
    oracle_add_scaled(sum, value, exponent);
}

static void add_random_terms(wf_superaccumulator *total, oracle *sum, wf_random *random) {
    for (int terms = wf_random_between(random, 0, 40); terms > 0; terms--) {
        const int exponent = wf_random_between(random, WF_SUM_LOW_EXPONENT, 1000);
        add_to_both(total, sum, (int64_t)wf_random_bits(random), exponent);
    }
}

static void parts_stay_below_a_digit_at_every_alignment(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(edge_values); i++) {
        for (int position = 0; position < 3 * WF_DIGIT_BITS; position++) {
            const wf_digit_parts parts = wf_digits_cut(edge_values[i], position);
            assert_int_equal(parts.index, position / WF_DIGIT_BITS);
            for (int part = 0; part < 3; part++)
                assert_true(parts.part[part] >= -WF_DIGIT_MASK &&
                            parts.part[part] <= WF_DIGIT_MASK);
        }
    }
}

static void one_term_is_exact_at_every_exponent(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(edge_values); i++) {
        for (int exponent = WF_SUM_LOW_EXPONENT; exponent <= HIGHEST_EXPONENT; exponent++) {
            wf_superaccumulator total = {0};
            oracle sum;
            oracle_init(&sum);
            add_to_both(&total, &sum, edge_values[i], exponent);
            assert_total(&total, &sum);
            wf_superaccumulator_carry(&total);
            assert_settled(&total);
            assert_total(&total, &sum);
            oracle_clear(&sum);
        }
    }
}

static void a_borrow_and_a_carry_cross_every_digit(void **state) {
    (void)state;
    wf_superaccumulator total = {0};
    wf_superaccumulator_add(&total, -1, WF_SUM_LOW_EXPONENT);
    wf_superaccumulator_carry(&total);
    for (int i = 0; i + 1 < WF_SUM_DIGITS; i++) assert_int_equal(total.digit[i], UINT32_MAX);
    assert_int_equal(total.digit[WF_SUM_DIGITS - 1], -1);
    wf_superaccumulator_add(&total, 1, WF_SUM_LOW_EXPONENT);
    wf_superaccumulator_carry(&total);
    for (int i = 0; i < WF_SUM_DIGITS; i++) assert_int_equal(total.digit[i], 0);
}

/* Each digit starts at its settled maximum and takes the largest part the most times allowed. */
static wf_superaccumulator fullest_total(int64_t sign) {
    wf_superaccumulator total = {0};
    for (int i = 0; i + 1 < WF_SUM_DIGITS; i++)
        total.digit[i] = sign * WF_DIGIT_MASK * (WF_ADDITIONS_BETWEEN_CARRIES + 1LL);
    return total;
}

static void the_fullest_digits_settle_and_merge_without_wrapping(void **state) {
    (void)state;
    for (int negative = 0; negative <= 1; negative++) {
        const wf_superaccumulator fullest = fullest_total(negative ? -1 : 1);
        wf_superaccumulator total = fullest;
        oracle sum;
        oracle_init(&sum);
        oracle_add_total(&sum, &total);
        wf_superaccumulator_carry(&total);
        for (int merges = 0; merges < 10; merges++) {
            assert_settled(&total);
            assert_total(&total, &sum);
            wf_superaccumulator_merge(&total, &fullest);
            oracle_add_total(&sum, &fullest);
        }
        oracle_clear(&sum);
    }
}

static void merging_adds_values_and_counts(void **state) {
    (void)state;
    wf_random random = {1};
    wf_superaccumulator total = {0};
    oracle sum;
    oracle_init(&sum);
    for (int trial = 0; trial < 2000; trial++) {
        wf_superaccumulator other = {
            .special = {[WF_NAN] = 1, [WF_POSITIVE_INFINITY] = 2, [WF_NEGATIVE_INFINITY] = 3}};
        sum.nans += 1;
        sum.positive_infinities += 2;
        sum.negative_infinities += 3;
        add_random_terms(&other, &sum, &random);
        wf_superaccumulator_merge(&total, &other);
        assert_settled(&total);
        assert_total(&total, &sum);
    }
    oracle_clear(&sum);
}

static void the_magnitude_is_settled_and_the_sign_reported(void **state) {
    (void)state;
    wf_random random = {2};
    for (int trial = 0; trial < 2000; trial++) {
        wf_superaccumulator total = {0};
        oracle sum;
        oracle_init(&sum);
        add_random_terms(&total, &sum, &random);
        const bool negative = wf_digits_take_magnitude(total.digit, WF_SUM_DIGITS);
        assert_int_equal(negative, mpfr_sgn(sum.finite) < 0);
        mpfr_abs(sum.finite, sum.finite, MPFR_RNDN);
        assert_settled(&total);
        assert_total(&total, &sum);
        oracle_clear(&sum);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_stay_below_a_digit_at_every_alignment),
        cmocka_unit_test(one_term_is_exact_at_every_exponent),
        cmocka_unit_test(a_borrow_and_a_carry_cross_every_digit),
        cmocka_unit_test(the_fullest_digits_settle_and_merge_without_wrapping),
        cmocka_unit_test(merging_adds_values_and_counts),
        cmocka_unit_test(the_magnitude_is_settled_and_the_sign_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
