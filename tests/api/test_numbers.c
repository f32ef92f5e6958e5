/* The results of decimal numbers, against GMP and MPFR. */
#include <fenv.h>
#include <float.h>
#include <math.h>

#include "api/rationals.h"

#define assert_cells(...) assert_spelled((const char *[]){__VA_ARGS__, NULL})

static void assert_spelled(const char *const *cells) {
    wf_number x[8];
    uint64_t count = 0;
    for (; cells[count]; count++) x[count] = spelled(cells[count]);
    assert_numbers(keep_unary(), x, NULL, count);
}

static double result_of(wf_op op, const wf_number *x, uint64_t count) {
    wf_accumulator *accumulator = accumulator_of(WF_KEEP(op), x, NULL, count);
    double result = NAN;
    assert_ok(wf_accumulator_result(accumulator, op, &result, WF_F64, NULL));
    wf_accumulator_destroy(accumulator);
    return result;
}

static void a_cell_is_the_decimal_that_it_spells(void **state) {
    (void)state;
    const wf_number tenths[] = {spelled("0.1"), spelled("0.2")};
    const wf_number bills[] = {spelled("19.99"), spelled("5.01"), spelled("-25.00")};
    const wf_number offset[] = {spelled("1000000000000000000000000000000.1"),
                                spelled("1000000000000000000000000000000.3")};
    const double got[] = {result_of(WF_SUM, tenths, 2), result_of(WF_SUM, bills, 3),
                          result_of(WF_VAR, offset, 2), result_of(WF_STD, offset, 2)};
    assert_memory_equal(got, ((double[]){0.3, 0, 0.01, 0.1}), sizeof got);
}

static void edges_give_the_true_results(void **state) {
    (void)state;
    assert_numbers(keep_unary(), NULL, NULL, 0);
    assert_cells("", "");
    assert_cells("0", "-0");
    assert_cells("0", "-0.0", "0.0", "-0e-7");
    assert_cells("", "1.5", "nan", "-nan");
    assert_cells("1e450", "inf", "-1e450", "-inf");
    assert_cells("-1e-450");
    assert_cells("1e450", "1e-450", "-1e450");
    assert_cells("1.7976931348623158079372897140530341507e308");
    assert_cells("1.7976931348623158079372897140530341508e308");
    assert_cells("2.4703282292062327208828439643411068618e-324");
    assert_cells("-2.4703282292062327208828439643411068619e-324");
    assert_cells("65519.999999999999999999999999999999999", "65520");
    assert_cells("9007199254740993");
    assert_cells("9007199254740993", "1e-450");
    assert_cells("-9223372036854775808", "18446744073709551615", "18446744073709551616");
    assert_cells("0.1", "0.10000000000000000000000000000000000001", "0.100");
}

/* Half a unit of each type's last place, at the overflow edge, among subnormals and in between. */
static void ties_are_decided_by_a_far_lower_digit(void **state) {
    (void)state;
    const double ties[][2] = {{1, 0x1p-53},           {1 + 0x1p-52, 0x1p-53},
                              {1, 0x1p-24},           {1 + 0x1p-23, 0x1p-24},
                              {1, 0x1p-11},           {1, 0x1p-8},
                              {DBL_MAX, 0x1p970},     {FLT_MAX, 0x1p103},
                              {0x1p-149, 0x1p-150},   {0, 0x1p-150},
                              {0, 0x1p-25},           {0, 0x1p-1074},
                              {0x1p-1073, 0x1p-1074}, {65504, 16}};
    const char *const nudges[] = {"0.0", "1e-450", "-1e-450"};
    for (size_t i = 0; i < COUNT_OF(ties); i++)
        for (size_t n = 0; n < COUNT_OF(nudges); n++) {
            /* The sum of all four is a tie. Below the least f64, only the mean of two can be. */
            const wf_number x[] = {binary(ties[i][0]), binary(ties[i][1]), spelled(nudges[n]),
                                   spelled("0.0")};
            assert_numbers(keep_unary(), x, NULL, 4);
            assert_numbers(keep_unary(), x + 1, NULL, 2);
        }
}

/* 0.6t and -0.8t have the norm t, and 0.1 and 2t + 0.1 the deviation t. */
static void roots_that_are_ties_round_to_even(void **state) {
    (void)state;
    const int precisions[] = {8, 11, 24, 53};
    for (size_t i = 0; i < COUNT_OF(precisions); i++)
        for (uint64_t odd = 1; odd <= 3; odd += 2) {
            const uint64_t tie = (UINT64_C(1) << precisions[i]) + odd;
            const wf_number x[] = {{6 * tie, 0, -1, WF_NUMBER_DECIMAL, 0},
                                   {8 * tie, 0, -1, WF_NUMBER_DECIMAL, 1},
                                   spelled("1e-450")};
            const wf_number pair[] = {spelled("0.1"), {20 * tie + 1, 0, -1, WF_NUMBER_DECIMAL, 0}};
            assert_numbers(keep_unary(), x, NULL, 2);
            assert_numbers(keep_unary(), x, NULL, 3);
            assert_numbers(keep_unary(), pair, NULL, 2);
        }
}

static void random_columns_give_the_true_results(void **state) {
    (void)state;
    wf_random random = {1};
    wf_number x[400], y[COUNT_OF(x)];
    for (int trial = 0; trial < 80 * STYLES; trial++) {
        const uint64_t count = wf_random_below(&random, trial % 10 ? 12 : COUNT_OF(x));
        const int other_style = wf_random_between(&random, 0, STYLES - 1);
        for (uint64_t i = 0; i < count; i++) {
            x[i] = random_number(&random, trial % STYLES);
            y[i] = random_number(&random, other_style);
        }
        const bool is_dot = trial % 3 == 0, skips = trial % 2;
        const uint32_t some = (wf_random_bits(&random) & keep_unary()) | WF_KEEP(WF_COUNT);
        const uint32_t operations = is_dot ? WF_KEEP(WF_DOT) : trial % 3 == 1 ? some : keep_unary();
        const wf_options options = {.size = sizeof options, .flags = skips ? WF_SKIP_NAN : 0};
        wf_accumulator *accumulator = accumulator_of(operations, NULL, NULL, 0);
        for (uint64_t done = 0, step; done < count; done += step) {
            step = 1 + wf_random_below(&random, count - done);
            assert_ok(wf_accumulator_add_numbers(accumulator, x + done, is_dot ? y + done : NULL,
                                                 step, &options));
        }
        rational_truth known;
        rational_truth_init(&known, x, is_dot ? y : NULL, count, skips);
        if (trial % 4 == 0) accumulator = reloaded(accumulator);
        assert_results_are(accumulator, &known, wf_random_below(&random, 3));
        rational_truth_clear(&known);
        wf_accumulator_destroy(accumulator);
    }
}

/* One exponent and kind, in narrow ranges that make ties, or up to the widest magnitudes. */
static void long_runs_give_the_true_results(void **state) {
    (void)state;
    static const uint64_t tops[] = {
        0, 1, 3, 99999, (UINT64_C(1) << 54) - 1, UINT64_C(1) << 54, UINT64_MAX};
    static wf_number x[1100];
    wf_random random = {3};
    for (size_t trial = 0; trial < 60 * COUNT_OF(tops); trial++) {
        const uint64_t top = tops[trial % COUNT_OF(tops)];
        const uint64_t count = trial % 5 ? 10 + wf_random_below(&random, 30) : COUNT_OF(x);
        const uint64_t negatives = wf_random_below(&random, 5), spread = top < 2 ? top + 1 : 3;
        const bool is_whole = wf_random_below(&random, 2);
        for (uint64_t i = 0; i < count; i++) {
            const bool negative = wf_random_below(&random, 4) < negatives;
            x[i] = (wf_number){top - wf_random_below(&random, spread), 0, is_whole ? 0 : -3,
                               is_whole ? WF_NUMBER_INTEGER : WF_NUMBER_DECIMAL, negative};
            if (top < 2 && negative == trial % 2) x[i].low = 0;
            if (trial % 3 == 0 && !wf_random_below(&random, 20))
                x[i] = random_number(&random, TIES);
        }
        assert_numbers(keep_unary(), x, NULL, count);
    }
}

static void equal_magnitudes_of_any_length_overflow_no_run(void **state) {
    (void)state;
    static wf_number x[1100];
    for (int bits = 50; bits <= 64; bits++) {
        for (size_t i = 0; i < COUNT_OF(x); i++)
            x[i] = (wf_number){UINT64_MAX >> (64 - bits), 0, -3, WF_NUMBER_DECIMAL, bits % 2};
        assert_numbers(keep_unary(), x, NULL, COUNT_OF(x));
    }
}

static void the_widest_state_is_exact(void **state) {
    (void)state;
    const wf_number most = spelled("99999999999999999999999999999999999999e450");
    const wf_number least[] = {spelled("-1e-450"), binary(0x1p-1074)};
    for (int floating = 0; floating < 2; floating++) {
        wf_number x = most;
        x.kind = floating ? WF_NUMBER_DECIMAL : WF_NUMBER_INTEGER;
        rational_truth known, rest;
        rational_truth_init(&known, &x, NULL, 1, false);
        rational_truth_init(&rest, least, NULL, 2, false);
        wf_accumulator *sums = accumulator_of(KEEP_ADDITIVE | WF_KEEP(WF_MAX), &x, NULL, 1);
        for (int i = 0; i < 62; i++) assert_ok(wf_accumulator_merge(sums, sums, NULL));
        assert_fails(wf_accumulator_merge(sums, sums, NULL), WF_ERROR_OVERFLOW, "2^63");
        known.count <<= 62;
        mpq_mul_2exp(known.sum, known.sum, 62);
        mpq_mul_2exp(known.products, known.products, 62);
        if (floating) {
            assert_ok(wf_accumulator_add_numbers(sums, least, NULL, 2, NULL));
            known.count += 2;
            mpq_add(known.sum, known.sum, rest.sum);
            mpq_add(known.products, known.products, rest.products);
        }
        sums = reloaded(sums);
        assert_results_are(sums, &known, 1);
        wf_accumulator_destroy(sums);
        rational_truth_clear(&known);
        rational_truth_clear(&rest);
    }
}

static void a_map_sees_the_nearest_double_in_any_rounding_mode(void **state) {
    (void)state;
    const char *const edges[] = {"9007199254740993",
                                 "9007199254740995",
                                 "4503599627370496.5",
                                 "4503599627370497.5",
                                 "4503599627370496.501",
                                 "1e23",
                                 "-0.0",
                                 "1e-450",
                                 "-1e450",
                                 "2.4703282292062328e-324",
                                 "1e-27",
                                 "1e27"};
    const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    wf_random random = {2};
    wf_map *map = NULL;
    assert_ok(wf_map_create("x", &map));
    const wf_options options = {.size = sizeof options, .map = map};
    for (size_t i = 0; i < 6000; i++) {
        const wf_number x =
            i < COUNT_OF(edges) ? spelled(edges[i]) : random_number(&random, (int)(i % STYLES));
        if (!x.kind) continue;
        wf_accumulator *least = accumulator_of(WF_KEEP(WF_MIN), NULL, NULL, 0);
        fesetround(modes[i % COUNT_OF(modes)]);
        const wf_status status = wf_accumulator_add_numbers(least, &x, NULL, 1, &options);
        fesetround(FE_TONEAREST);
        assert_ok(status);
        double got, expected = nearest_double(&x);
        assert_ok(wf_accumulator_result(least, WF_MIN, &got, WF_F64, NULL));
        assert_bits(&got, &expected, WF_F64);
        wf_accumulator_destroy(least);
    }
    wf_map_destroy(map);
}

static void a_map_leaves_out_pairs_with_a_missing_number(void **state) {
    (void)state;
    const wf_number x[] = {spelled(""), spelled("9"), spelled("0.1"), spelled("nan"), spelled("0")};
    const wf_number y[] = {spelled("9"), spelled(""), spelled("0.2"), spelled("1"), spelled("-1")};
    const wf_number sums[] = {{0}, {0}, binary(0.1 + 0.2), {0}, binary(-1)};
    wf_map *map = NULL;
    assert_ok(wf_map_create("x + y", &map));
    const wf_options options = {.size = sizeof options, .map = map, .flags = WF_SKIP_NAN};
    wf_accumulator *stats = accumulator_of(keep_unary(), NULL, NULL, 0);
    assert_fails(wf_accumulator_add_numbers(stats, x, NULL, 5, &options), WF_ERROR_ARGUMENT,
                 "the map needs");
    assert_ok(wf_accumulator_add_numbers(stats, NULL, NULL, 0, &options));
    assert_ok(wf_accumulator_add_numbers(stats, x, y, COUNT_OF(x), &options));
    rational_truth known;
    rational_truth_init(&known, sums, NULL, COUNT_OF(sums), false);
    assert_results_are(stats, &known, 0);
    rational_truth_clear(&known);
    wf_accumulator_destroy(stats);
    wf_map_destroy(map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cell_is_the_decimal_that_it_spells),
        cmocka_unit_test(edges_give_the_true_results),
        cmocka_unit_test(ties_are_decided_by_a_far_lower_digit),
        cmocka_unit_test(roots_that_are_ties_round_to_even),
        cmocka_unit_test(random_columns_give_the_true_results),
        cmocka_unit_test(long_runs_give_the_true_results),
        cmocka_unit_test(equal_magnitudes_of_any_length_overflow_no_run),
        cmocka_unit_test(the_widest_state_is_exact),
        cmocka_unit_test(a_map_sees_the_nearest_double_in_any_rounding_mode),
        cmocka_unit_test(a_map_leaves_out_pairs_with_a_missing_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
