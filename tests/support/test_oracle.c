/* The oracle itself, against values worked out from IEEE 754 and against the processor. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "support/test.h"

static void known_sums_have_known_bits(void **state) {
    (void)state;
    static const struct {
        double terms[3];
        wf_type result_type;
        uint64_t bits;
    } cases[] = {
        {{DBL_MAX, DBL_MAX, -DBL_MAX}, WF_F64, 0x7fefffffffffffff},
        {{DBL_MAX, 0x1p970}, WF_F64, 0x7ff0000000000000},
        {{1, 0x1p-53, 0x1p-1074}, WF_F64, 0x3ff0000000000001},
        {{-0.0, -0.0, -0.0}, WF_F64, 0},
        {{INFINITY, -INFINITY}, WF_F32, 0x7fc00000},
        {{-NAN}, WF_F16, 0x7e00},
        {{-INFINITY, 1}, WF_BF16, 0xff80},
        {{1, 0x1p-8, 0x1p-99}, WF_BF16, 0x3f81},
        {{65519}, WF_F16, 0x7bff},
        {{65520}, WF_F16, 0x7c00},
        {{-0x1p-25}, WF_F16, 0x8000},
        {{0x1p-25, 0x1p-99}, WF_F16, 0x0001},
        {{0x3p-25, -0x1p-99}, WF_F16, 0x0001},
        {{-100, -28}, WF_I8, 0x80},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        oracle_result result;
        assert_true(oracle_sum(cases[i].terms, 3, WF_F64, cases[i].result_type, &result));
        assert_int_equal(result.word[0], cases[i].bits);
    }
}

static void a_sum_of_two_is_the_processors(void **state) {
    (void)state;
    for (int seed = 0; seed < 5000; seed++) {
        double wide[2];
        float narrow[2];
        wf_sample_fill(wide, 2, WF_F64, seed % WF_SAMPLE_KINDS, seed);
        wf_sample_fill(narrow, 2, WF_F32, seed % WF_SAMPLE_KINDS, seed);
        assert_sum(&(double){wide[0] + wide[1]}, WF_F64, wide, 2, WF_F64);
        assert_sum(&(float){narrow[0] + narrow[1]}, WF_F32, narrow, 2, WF_F32);
        assert_sum(&(float){(float)wide[0]}, WF_F32, wide, 1, WF_F64);
    }
}

static void integers_keep_their_sign_and_never_wrap(void **state) {
    (void)state;
    const uint64_t ones[2] = {UINT64_MAX, UINT64_MAX};
    for (wf_type type = 0; (type = next_integer_type(type));) {
        const __int128 element =
            wf_type_name(type)[0] == 'i' ? -1 : ((__int128)1 << 8 * wf_type_size(type)) - 1;
        oracle sum;
        oracle_result result;
        oracle_init(&sum);
        oracle_add_repeated(&sum, ones, 2, type, UINT64_C(1) << 40);
        assert_result(&(__int128){element * (INT64_C(1) << 41)}, WF_I128, &sum);
        assert_false(oracle_round(&sum, WF_I32, &result));
        assert_false(oracle_round(&sum, WF_U32, &result));
        oracle_clear(&sum);
    }
}

static void assert_known(const truth *known, wf_op op, uint64_t ddof, double expected) {
    assert_answer(WF_OK, &expected, WF_F64, known, op, ddof);
}

static void known_statistics_have_known_bits(void **state) {
    (void)state;
    truth known;
    truth_init(&known);
    assert_known(&known, WF_MEAN, 0, NAN);
    assert_answer(WF_ERROR_EMPTY, NULL, WF_F64, &known, WF_MIN, 0);
    truth_add_vector(&known, (int8_t[]){4, 9, -2, 9}, 4, WF_I8);
    truth_add_vector(&known, (float[]){-2, 0.5F}, 2, WF_F32);
    assert_known(&known, WF_SUM, 0, 18.5);
    assert_known(&known, WF_COUNT, 0, 6);
    assert_known(&known, WF_MEAN, 0, 18.5 / 6);
    assert_known(&known, WF_VAR, 0, 775.25 / 36);
    assert_known(&known, WF_SUMSQ, 0, 186.25);
    assert_known(&known, WF_NORM2, 0, sqrt(186.25));
    assert_known(&known, WF_MIN, 0, -2);
    assert_known(&known, WF_MAX, 0, 9);
    assert_known(&known, WF_ARGMIN, 0, 2);
    assert_known(&known, WF_ARGMAX, 0, 1);
    assert_known(&known, WF_VAR, 1, 775.25 / 30);
    assert_known(&known, WF_STD, 6, NAN);
    truth_clear(&known);
}

static void views_zeros_and_nans_follow_the_rules(void **state) {
    (void)state;
    const double values[] = {NAN, 0.0, -0.0, INFINITY};
    const wf_array columns = {values, WF_F64, 2, {2, 2}, {1, 2}};
    const wf_array backwards = {values + 3, WF_F64, 2, {2, 2}, {-2, -1}};
    const wf_options skipping = {.flags = WF_SKIP_NAN};
    truth known;
    truth_init(&known);
    truth_add(&known, &columns, NULL, &skipping);
    assert_known(&known, WF_MIN, 0, -0.0);
    assert_known(&known, WF_ARGMIN, 0, 1);
    assert_known(&known, WF_NORM2, 0, INFINITY);
    assert_known(&known, WF_VAR, 0, NAN);
    truth_add(&known, &backwards, NULL, NULL);
    assert_known(&known, WF_ARGMAX, 0, 7);
    assert_known(&known, WF_MAX, 0, NAN);
    truth_clear(&known);
    truth_init(&known);
    truth_add(&known, &columns, &backwards, &skipping);
    assert_known(&known, WF_COUNT, 0, 2);
    assert_known(&known, WF_DOT, 0, 0);
    truth_clear(&known);
}

static void the_tables_agree_with_the_oracle(void **state) {
    (void)state;
    for (wf_op op = 1; op < WF_OP_END; op++) {
        wf_op_info info = {.size = sizeof info};
        assert_ok(wf_op_describe(op, &info));
        if (info.result != (int32_t)truth_result_kind(op) || info.operands != 1u + takes_y(op))
            fail_msg("src/core/ops.h and tests/support/truth.c disagree about %s", info.name);
    }
    for (wf_type type = 1; type < WF_TYPE_END; type++)
        if (wf_types[type].kind != oracle_type_kind(type))
            fail_msg("src/core/types.h and tests/support/oracle.c disagree about %s",
                     wf_type_name(type));
}

/* A loop that ended early would pass every test. */
static void the_loops_reach_every_type(void **state) {
    (void)state;
    for (wf_type wanted = 1; wanted < WF_TYPE_END; wanted++) {
        wf_type_info info = {.size = sizeof info};
        assert_ok(wf_type_describe(wanted, &info));
        const bool has_kernels = wf_type_is_element(wanted);
        uint32_t floating = 0, integer = 0, result = 0, some = 0;
        for (wf_type type = 0; (type = next_floating_type(type));) floating += type == wanted;
        for (wf_type type = 0; (type = next_integer_type(type));) integer += type == wanted;
        for (wf_type type = 0; (type = next_result_type(type));) result += type == wanted;
        for (uint64_t i = 0; i < WF_TYPE_END; i++) some |= some_element_type(i) == wanted;
        assert_int_equal(floating, info.kind == WF_TYPE_FLOATING);
        assert_int_equal(floating + integer, has_kernels);
        assert_int_equal(result, info.is_result);
        assert_int_equal(some, has_kernels);
    }
    assert_int_equal(keep_unary() & WF_KEEP_STATS, WF_KEEP_STATS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_sums_have_known_bits),
        cmocka_unit_test(a_sum_of_two_is_the_processors),
        cmocka_unit_test(integers_keep_their_sign_and_never_wrap),
        cmocka_unit_test(known_statistics_have_known_bits),
        cmocka_unit_test(views_zeros_and_nans_follow_the_rules),
        cmocka_unit_test(the_tables_agree_with_the_oracle),
        cmocka_unit_test(the_loops_reach_every_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
