/* Every operation's final value, against MPFR. */
#include <float.h>
#include <math.h>

#include "exact/finish.h"
#include "exact/states.h"

typedef struct float_range {
    int precision, least, greatest; /* the exponents of the bits that it can hold */
} float_range;

static const float_range ranges[] = {
    {11, -24, 15}, {8, -133, 127}, {24, -149, 127}, {53, -1074, 1023}};

/* Every digit is then disturbed, keeping the value, as a back end's unsettled digits are. */
static void set_digits(int64_t *digit, int count, int low_exponent, const mpfr_t value,
                       wf_random *random) {
    mpz_t rest;
    mpz_init(rest);
    const long shift = mpfr_zero_p(value) ? 0 : mpfr_get_z_2exp(rest, value) - low_exponent;
    assert_true(shift >= 0 || mpz_divisible_2exp_p(rest, -shift));
    (shift >= 0 ? mpz_mul_2exp : mpz_fdiv_q_2exp)(rest, rest, shift >= 0 ? shift : -shift);
    for (int i = 0; i + 1 < count; i++)
        digit[i] = (int64_t)mpz_fdiv_q_ui(rest, rest, UINT64_C(1) << WF_DIGIT_BITS);
    digit[count - 1] = mpz_get_si(rest);
    mpz_clear(rest);
    for (uint64_t moves = wf_random_below(random, 4); moves > 0; moves--) {
        const int at = wf_random_between(random, 0, count - 2);
        const int64_t moved = wf_random_between(random, -(1 << 28), 1 << 28);
        digit[at] += moved * (INT64_C(1) << WF_DIGIT_BITS);
        digit[at + 1] -= moved;
    }
}

static void assert_from_sums(const truth *known, wf_op op, uint64_t ddof, wf_random *random) {
    wf_aggregate aggregate = {.count = (int64_t)known->count};
    set_digits(aggregate.sum.digit, WF_SUM_DIGITS, WF_SUM_LOW_EXPONENT, known->sum.finite, random);
    set_digits(aggregate.product, WF_PRODUCT_DIGITS, WF_PRODUCT_LOW_EXPONENT,
               known->products.finite, random);
    assert_finishes(&aggregate, known, op, ddof);
}

/* Of any length up to `bits`, and often all ones or a power of two. */
static uint64_t random_word(wf_random *random, int bits) {
    const uint64_t top = UINT64_C(1) << wf_random_below(random, (uint64_t)bits);
    const uint64_t shapes[] = {0, UINT64_MAX, wf_random_bits(random), wf_random_bits(random)};
    return top | (shapes[wf_random_below(random, COUNT_OF(shapes))] & (top - 1));
}

/* A value of the format, or one halfway between two: a third of them subnormal, and a third in the
 * top binade, where the last tie rounds to infinity. */
static void choose_boundary(mpfr_t value, wf_random *random) {
    const float_range range = ranges[wf_random_below(random, COUNT_OF(ranges))];
    const int lowest = range.least - 1, highest = range.greatest - range.precision;
    const int exponents[] = {lowest, highest, wf_random_between(random, lowest, highest)};
    const int exponent = exponents[wf_random_below(random, COUNT_OF(exponents))];
    uint64_t significand = random_word(random, range.precision + 1);
    if (exponent > lowest) significand <<= __builtin_clzll(significand) - (63 - range.precision);
    mpfr_set_ui_2exp(value, significand, exponent, MPFR_RNDN);
}

/* Moves a positive value up, down or not at all, by one bit that may be far below it. */
static void nudge(oracle *value, int least, wf_random *random) {
    const int top = (int)mpfr_get_exp(value->finite) - 1;
    if (top < least) return;
    const int near = top - 300 > least ? top - 300 : least;
    const int places[] = {least, wf_random_between(random, near, top)};
    oracle_add_scaled(value, wf_random_between(random, -1, 1), places[wf_random_below(random, 2)]);
}

static void means_round_at_and_beside_every_kind_of_boundary(void **state) {
    (void)state;
    wf_random random = {1};
    for (int trial = 0; trial < 6000; trial++) {
        truth known;
        truth_init(&known);
        known.floating = true;
        known.count = random_word(&random, 63);
        choose_boundary(known.sum.finite, &random);
        mpfr_mul_ui(known.sum.finite, known.sum.finite, known.count, MPFR_RNDN);
        nudge(&known.sum, WF_SUM_LOW_EXPONENT, &random);
        if (trial % 2) mpfr_neg(known.sum.finite, known.sum.finite, MPFR_RNDN);
        assert_from_sums(&known, WF_MEAN, 0, &random);
        assert_from_sums(&known, WF_SUM, 0, &random);
        truth_clear(&known);
    }
}

static void roots_round_at_and_beside_perfect_squares(void **state) {
    (void)state;
    wf_random random = {2};
    for (int trial = 0; trial < 6000; trial++) {
        truth known;
        truth_init(&known);
        known.floating = true;
        known.count = 2;
        mpfr_ptr squares = known.products.finite;
        choose_boundary(squares, &random);
        if (trial % 4) mpfr_sqr(squares, squares, MPFR_RNDN);
        nudge(&known.products, WF_PRODUCT_LOW_EXPONENT, &random);
        assert_from_sums(&known, WF_NORM2, 0, &random);
        assert_from_sums(&known, WF_SUMSQ, 0, &random);
        mpfr_neg(squares, squares, MPFR_RNDN);
        if (!mpfr_zero_p(squares)) assert_from_sums(&known, WF_DOT, 0, &random);
        truth_clear(&known);
    }
}

static void one_bit_at_any_depth_decides_a_root_that_would_tie(void **state) {
    (void)state;
    wf_random random = {5};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        for (int depth = 1; depth <= 200; depth++) {
            const __int128 tie = ((__int128)1 << ranges[i].precision) + 1;
            truth known;
            truth_init(&known);
            known.floating = true;
            known.count = 2;
            oracle_add_term(&known.products, tie * tie, 0, 1);
            oracle_add_scaled(&known.products, 1, -depth);
            assert_from_sums(&known, WF_NORM2, 0, &random);
            truth_clear(&known);
        }
}

static void the_highest_digit_in_use_may_be_unsettled(void **state) {
    (void)state;
    for (int bits = WF_DIGIT_BITS - 1; bits < 62; bits++)
        for (int sign = -1; sign <= 1; sign += 2) {
            const int64_t value = sign * ((INT64_C(1) << bits) + 1);
            wf_aggregate aggregate = {.count = 3};
            truth known;
            truth_init(&known);
            known.count = 3;
            aggregate.sum.digit[1 - WF_SUM_LOW_EXPONENT / WF_DIGIT_BITS] = value;
            aggregate.product[1 - WF_PRODUCT_LOW_EXPONENT / WF_DIGIT_BITS] = value;
            oracle_add_scaled(&known.sum, value, WF_DIGIT_BITS);
            oracle_add_scaled(&known.products, value, WF_DIGIT_BITS);
            assert_finishes(&aggregate, &known, WF_SUM, 0);
            assert_finishes(&aggregate, &known, WF_MEAN, 0);
            assert_finishes(&aggregate, &known, WF_DOT, 0);
            truth_clear(&known);
        }
}

/* The sums of data with a random mean, and the deviations that known->products already holds. */
static void add_a_mean(truth *known, wf_random *random) {
    const int exponents[] = {-1074, 971, wf_random_between(random, -1074, 971)};
    const int exponent = exponents[wf_random_below(random, COUNT_OF(exponents))];
    const __int128 mean = (__int128)random_word(random, 53) * wf_random_between(random, -1, 1);
    oracle_add_term(&known->sum, mean, exponent, known->count);
    oracle_add_term(&known->products, mean * mean, 2 * exponent, known->count);
}

static void variances_round_at_and_beside_boundaries_whatever_cancels(void **state) {
    (void)state;
    wf_random random = {3};
    for (int trial = 0; trial < 12000; trial++) {
        truth known;
        truth_init(&known);
        known.floating = true;
        known.count = random_word(&random, 63);
        const uint64_t ddof = trial % 3 ? random_word(&random, 63) % known.count : 0;
        mpfr_ptr squares = known.products.finite;
        choose_boundary(squares, &random);
        if (trial % 2) mpfr_sqr(squares, squares, MPFR_RNDN);
        mpfr_mul_ui(squares, squares, known.count - ddof, MPFR_RNDN);
        nudge(&known.products, WF_PRODUCT_LOW_EXPONENT, &random);
        add_a_mean(&known, &random);
        assert_from_sums(&known, trial % 2 ? WF_STD : WF_VAR, ddof, &random);
        truth_clear(&known);
    }
}

static void assert_array_finishes(const void *data, uint64_t count, wf_type type) {
    truth known;
    truth_init(&known);
    truth_add_vector(&known, data, count, type);
    const wf_state all = state_of(keep_unary(), data, count, type);
    const wf_aggregate aggregate = aggregate_in(&all);
    assert_aggregate(&aggregate, wf_parts_for(keep_unary()), &known);
    assert_state_is(&all, &known);
    const uint64_t ddofs[] = {0, count - 1, count, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(ddofs); i++)
        assert_finishes(&aggregate, &known, WF_STD, ddofs[i]);
    truth_clear(&known);
}

static void random_arrays_of_every_type_finish_in_every_type(void **state) {
    (void)state;
    for (int seed = 0; seed < 1200; seed++) {
        uint64_t data[23];
        const wf_type type = some_element_type(seed);
        wf_sample_fill(data, COUNT_OF(data), type, seed % WF_SAMPLE_KINDS, seed);
        assert_array_finishes(data, seed % COUNT_OF(data), type);
    }
}

static void every_triple_of_edge_values_follows_the_rules(void **state) {
    (void)state;
    const double edges[] = {0.0,      -0.0,      1,    DBL_MAX,   -DBL_MAX,
                            INFINITY, -INFINITY, -NAN, 0x1p-1074, -0x1p-1074};
    for (int i = 0; i < 1000; i++)
        assert_array_finishes((double[]){edges[i % 10], edges[i / 10 % 10], edges[i / 100]}, 3,
                              WF_F64);
    for (int bits = 0; bits < 64; bits++) {
        const uint64_t power = UINT64_C(1) << bits, values[] = {power, power - 1, -power, ~power};
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            assert_array_finishes(&values[i], 1, WF_I64);
            assert_array_finishes(&values[i], 1, WF_U64);
        }
    }
}

static void counts_and_indices_of_any_length_fit_or_overflow(void **state) {
    (void)state;
    wf_random random = {4};
    for (int trial = 0; trial < 1000; trial++) {
        truth known;
        truth_init(&known);
        known.count = random_word(&random, 63);
        known.index[WF_GREATEST] = random_word(&random, 64);
        wf_aggregate aggregate = {.count = (int64_t)known.count};
        aggregate.extreme[WF_GREATEST] = wf_finite_extreme(false, 1, 0, known.index[WF_GREATEST]);
        assert_finishes(&aggregate, &known, WF_COUNT, 0);
        assert_finishes(&aggregate, &known, WF_ARGMAX, 0);
        truth_clear(&known);
    }
}

static void sums_that_no_data_has_give_a_variance_of_nan(void **state) {
    (void)state;
    for (int digit = 0; digit < WF_SUM_DIGITS; digit++) {
        wf_aggregate aggregate = {.count = 2, .product = {digit % 2}};
        aggregate.sum.digit[digit] = 3;
        wf_finish_scratch room;
        wf_result_bits bits = {{0}};
        const wf_result_spec spec = wf_spec_for(WF_STD, WF_F64, 0);
        assert_int_equal(wf_finish(&aggregate, &spec, &room, &bits), WF_FINISHED);
        assert_bits(&bits, &(double){NAN}, WF_F64);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(means_round_at_and_beside_every_kind_of_boundary),
        cmocka_unit_test(roots_round_at_and_beside_perfect_squares),
        cmocka_unit_test(one_bit_at_any_depth_decides_a_root_that_would_tie),
        cmocka_unit_test(the_highest_digit_in_use_may_be_unsettled),
        cmocka_unit_test(variances_round_at_and_beside_boundaries_whatever_cancels),
        cmocka_unit_test(random_arrays_of_every_type_finish_in_every_type),
        cmocka_unit_test(every_triple_of_edge_values_follows_the_rules),
        cmocka_unit_test(counts_and_indices_of_any_length_fit_or_overflow),
        cmocka_unit_test(sums_that_no_data_has_give_a_variance_of_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
