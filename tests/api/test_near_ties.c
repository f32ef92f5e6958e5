/* Rows that the quick paths hold without error, and whose results turn on the smallest terms of
 * their error bounds. */
#include "api/calls.h"

enum { ROWS = 300, LONGEST = 4 };

static double rows[ROWS][LONGEST];

static void assert_rows(wf_device *device, wf_op op, uint64_t length) {
    const wf_options options = {.size = sizeof options, .device = device};
    const wf_array x = {rows, WF_F64, 2, {ROWS, length}, {LONGEST, 1}};
    double results[ROWS];
    assert_ok(wf_reduce_axes(op, &x, NULL, WF_AXIS(1), results, WF_F64, &options));
    for (int i = 0; i < ROWS; i++) {
        truth known;
        truth_init(&known);
        truth_add_vector(&known, rows[i], length, WF_F64);
        assert_answer(WF_OK, &results[i], WF_F64, &known, op, 0);
        truth_clear(&known);
    }
}

/* For r = a^2 + b^2 of 53 bits, the squares of r, a and b add up to (r + 1/2)^2 - 1/4. */
static void norms_lie_a_hair_from_a_tie(void **state) {
    wf_random random = {1};
    for (int i = 0; i < ROWS; i++) {
        const double a = wf_random_between(&random, 3 << 24, (1 << 26) - 1);
        const double b = wf_random_between(&random, 3 << 24, (1 << 26) - 1);
        rows[i][0] = a * a + b * b;
        rows[i][1] = a;
        rows[i][2] = b;
        rows[i][3] = i % 3 / 2.0;
    }
    assert_rows(device_under_test(state), WF_NORM2, LONGEST);
}

/* The sum needs a second double, whose square is as large as the variance. */
static void neighbouring_doubles_vary_in_their_last_bits(void **state) {
    wf_device *device = device_under_test(state);
    wf_random random = {2};
    for (int i = 0; i < ROWS; i++) {
        const double middle = 0x1p52 + (double)wf_random_below(&random, UINT64_C(1) << (i % 52));
        for (int k = 0; k < LONGEST; k++) rows[i][k] = middle + wf_random_between(&random, 0, 3);
    }
    for (uint64_t length = 2; length <= LONGEST; length++) {
        assert_rows(device, WF_VAR, length);
        assert_rows(device, WF_STD, length);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(norms_lie_a_hair_from_a_tie),
        ON_EACH_KIND(neighbouring_doubles_vary_in_their_last_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
