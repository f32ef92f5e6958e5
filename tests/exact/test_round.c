/* The final rounding, against MPFR. */
#include <string.h>

#include "exact/round.h"
#include "support/test.h"

typedef struct result_type {
    wf_type type;
    wf_format format;
    int least_exponent, greatest_exponent; /* of the bits that a floating type can hold */
} result_type;

static const result_type floats[] = {{WF_F16, {2, 11, 1}, -24, 15},
                                     {WF_BF16, {2, 8, 1}, -133, 127},
                                     {WF_F32, {4, 24, 1}, -149, 127},
                                     {WF_F64, {8, 53, 1}, -1074, 1023}};

static const result_type integers[] = {{WF_I8, {1, 0, 1}, 0, 0},    {WF_I16, {2, 0, 1}, 0, 0},
                                       {WF_I32, {4, 0, 1}, 0, 0},   {WF_I64, {8, 0, 1}, 0, 0},
                                       {WF_I128, {16, 0, 1}, 0, 0}, {WF_I256, {32, 0, 1}, 0, 0},
                                       {WF_U8, {1, 0, 0}, 0, 0},    {WF_U16, {2, 0, 0}, 0, 0},
                                       {WF_U32, {4, 0, 0}, 0, 0},   {WF_U64, {8, 0, 0}, 0, 0}};

static void check_stretch(const wf_superaccumulator *total, int first, int end,
                          const result_type *target, const oracle *sum) {
    /* The stretch lies between nonzero digits, so that reading beyond it changes the result. */
    int64_t digit[WF_SUM_DIGITS + 2];
    memset(digit, 0x55, sizeof digit);
    memcpy(digit + 1, total->digit + first, (size_t)(end - first) * sizeof digit[0]);
    wf_result_bits result = {{0}};
    oracle_result expected;
    const bool fits =
        wf_round_sum(digit + 1, end - first, WF_SUM_LOW_EXPONENT + WF_DIGIT_BITS * first,
                     total->special, target->format, &result);
    assert_int_equal(fits, oracle_round(sum, target->type, &expected));
    if (fits && !result_matches(&result, target->type, sum))
        fail_msg("with digits %d to %d", first, end - 1);
}

/* Rounds all the digits, and the shortest stretch allowed: the nonzero ones and a zero on top. */
static void check_total(const wf_superaccumulator *total, const result_type *target) {
    oracle sum;
    oracle_init(&sum);
    oracle_add_total(&sum, total);
    check_stretch(total, 0, WF_SUM_DIGITS, target, &sum);
    int first = 0, end = WF_SUM_DIGITS;
    while (end > 1 && !total->digit[end - 1] && !total->digit[end - 2]) end--;
    while (first + 1 < end && !total->digit[first]) first++;
    check_stretch(total, first, end, target, &sum);
    oracle_clear(&sum);
}

/* Checks value * 2^exponent + nudge * 2^nudge_exponent, and its negation. */
static void check_terms(int64_t value, int exponent, int nudge, int nudge_exponent,
                        const result_type *target) {
    for (int64_t sign = -1; sign <= 1; sign += 2) {
        wf_superaccumulator total = {0};
        wf_superaccumulator_add(&total, sign * value, exponent);
        wf_superaccumulator_add(&total, sign * nudge, nudge_exponent);
        check_total(&total, target);
    }
}

/* Checks the midpoint above significand * 2^exponent, and the nearest numbers on either side. */
static void check_tie(int64_t significand, int exponent, const result_type *target) {
    for (int nudge = -1; nudge <= 1; nudge++)
        check_terms(2 * significand + 1, exponent - 1, nudge, WF_SUM_LOW_EXPONENT, target);
}

/* The last exponent is the overflow edge: the midpoint above the largest finite value. */
static void ties_go_to_even_in_every_binade(void **state) {
    (void)state;
    for (const result_type *target = floats; target < floats + COUNT_OF(floats); target++) {
        const int precision = target->format.precision;
        const int64_t least = INT64_C(1) << (precision - 1);
        for (int exponent = target->least_exponent;
             exponent + precision - 1 <= target->greatest_exponent; exponent++) {
            check_tie(least, exponent, target);
            check_tie(least + 1, exponent, target);
            check_tie(2 * least - 1, exponent, target);
        }
    }
}

static void any_one_lower_bit_decides_a_tie_at_every_alignment(void **state) {
    (void)state;
    for (const result_type *target = floats; target < floats + COUNT_OF(floats); target++) {
        const int64_t even_tie = (INT64_C(1) << target->format.precision) + 1;
        for (int exponent = -26; exponent < -26 + WF_DIGIT_BITS; exponent++) {
            for (int below = exponent - 1; below > exponent - 5 * WF_DIGIT_BITS; below--) {
                check_terms(even_tie, exponent, 1, below, target);
                check_terms(even_tie + 2, exponent, -1, below, target);
            }
        }
    }
}

static void subnormals_round_once(void **state) {
    (void)state;
    for (const result_type *target = floats; target < floats + COUNT_OF(floats); target++) {
        for (int bit = 0; bit < target->format.precision; bit++) {
            for (int64_t offset = -1; offset <= 1; offset++) {
                const int64_t significand = (INT64_C(1) << bit) + offset;
                check_terms(significand, target->least_exponent, 0, 0, target);
                check_tie(significand, target->least_exponent, target);
            }
        }
    }
}

static void powers_of_two_and_their_neighbours_round_from_underflow_to_overflow(void **state) {
    (void)state;
    for (const result_type *target = floats; target < floats + COUNT_OF(floats); target++) {
        for (int exponent = WF_SUM_LOW_EXPONENT; exponent < 1088; exponent++) {
            const int shift = exponent > 1024 ? 40 : 0;
            for (int nudge = -1; nudge <= 1; nudge++)
                check_terms(INT64_C(1) << shift, exponent - shift, nudge, WF_SUM_LOW_EXPONENT,
                            target);
        }
    }
}

static void random_sums_round_as_mpfr_does(void **state) {
    (void)state;
    wf_random random = {3};
    for (int trial = 0; trial < 40000; trial++) {
        const result_type *target = &floats[trial % COUNT_OF(floats)];
        const int low = target->least_exponent - 14;
        const int top = wf_random_between(&random, low, target->greatest_exponent);
        wf_superaccumulator total = {0};
        for (int terms = wf_random_between(&random, 1, 4); terms > 0; terms--) {
            const int dropped = wf_random_between(&random, 0, 63);
            const int64_t value = (int64_t)wf_random_bits(&random) >> dropped;
            wf_superaccumulator_add(&total, value, wf_random_between(&random, low, top));
        }
        check_total(&total, target);
    }
}

static void the_fullest_digit_carries_into_the_zero_above_it(void **state) {
    (void)state;
    for (int index = 0; index + 1 < WF_SUM_DIGITS; index++) {
        for (int negative = 0; negative <= 1; negative++) {
            const int64_t fullest = WF_DIGIT_MASK * (WF_ADDITIONS_BETWEEN_CARRIES + 1LL);
            wf_superaccumulator total = {0};
            total.digit[index] = negative ? -fullest : fullest;
            for (size_t i = 0; i < COUNT_OF(floats); i++) check_total(&total, &floats[i]);
            if (WF_SUM_LOW_EXPONENT + WF_DIGIT_BITS * index < 0) continue;
            for (size_t i = 0; i < COUNT_OF(integers); i++) check_total(&total, &integers[i]);
        }
    }
}

static void nans_and_infinities_override_the_digits(void **state) {
    (void)state;
    for (const result_type *target = floats; target < floats + COUNT_OF(floats); target++) {
        for (int present = 0; present < 1 << WF_SPECIAL_KINDS; present++) {
            for (int value = -1; value <= 1; value++) {
                wf_superaccumulator total = {0};
                /* Counts whose low words are zero. */
                for (int kind = 0; kind < WF_SPECIAL_KINDS; kind++)
                    total.special[kind] = (int64_t)(present >> kind & 1) << 32;
                wf_superaccumulator_add(&total, value, 1030);
                check_total(&total, target);
            }
        }
    }
}

static void integers_fit_or_overflow_around_every_power_of_two(void **state) {
    (void)state;
    for (const result_type *target = integers; target < integers + COUNT_OF(integers); target++) {
        for (int exponent = 0; exponent < 300; exponent++) {
            for (int nudge = -2; nudge <= 2; nudge++) check_terms(1, exponent, nudge, 0, target);
            check_terms(3, exponent, 0, 0, target);
        }
        /* One lower bit, wherever it is, takes the most negative value out of range. */
        const int sign_bit = 8 * target->format.bytes - 1;
        for (int bit = 0; bit < sign_bit; bit++) {
            check_terms(1, sign_bit, 1, bit, target);
            check_terms(1, sign_bit, -1, bit, target);
        }
    }
}

static void random_integers_come_out_in_twos_complement(void **state) {
    (void)state;
    wf_random random = {4};
    for (int trial = 0; trial < 20000; trial++) {
        const result_type *target = &integers[trial % COUNT_OF(integers)];
        wf_superaccumulator total = {0};
        for (int exponent = 0; exponent < 8 * target->format.bytes; exponent += 8)
            wf_superaccumulator_add(&total, wf_random_between(&random, -200, 200), exponent);
        check_total(&total, target);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ties_go_to_even_in_every_binade),
        cmocka_unit_test(any_one_lower_bit_decides_a_tie_at_every_alignment),
        cmocka_unit_test(subnormals_round_once),
        cmocka_unit_test(powers_of_two_and_their_neighbours_round_from_underflow_to_overflow),
        cmocka_unit_test(random_sums_round_as_mpfr_does),
        cmocka_unit_test(the_fullest_digit_carries_into_the_zero_above_it),
        cmocka_unit_test(nans_and_infinities_override_the_digits),
        cmocka_unit_test(integers_fit_or_overflow_around_every_power_of_two),
        cmocka_unit_test(random_integers_come_out_in_twos_complement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
