/* A double-double's bound must cover its true error, even one too small to change most results. */
#include <math.h>

#include "cpu/simd/functions.h"
#include "exact/double_double.h"
#include "support/test.h"

/* Sums and products are exact in this precision, and a quotient's or root's error is negligible. */
enum { PRECISION = 2000, TRIALS = 20000 };

typedef enum operation { ADD, MULTIPLY, DIVIDE, ROOT } operation;

/* With few bits, most terms of a bound are 0, and so can't cover for one that is missing. */
static double random_part(wf_random *random, int exponent) {
    const int bits = wf_random_between(random, 1, 53);
    return ldexp((double)(wf_random_bits(random) >> (64 - bits) | UINT64_C(1) << (bits - 1)),
                 exponent - bits);
}

/* It is positive, and its true value is off by its `error`, to either side. */
static wf_dd random_bounded(wf_random *random, mpfr_t value) {
    const int exponent = wf_random_between(random, -20, 20);
    const double sign = wf_random_below(random, 2) ? 1 : -1, high = random_part(random, exponent);
    const double low = sign * random_part(random, exponent - wf_random_between(random, 54, 70));
    const double error = wf_random_below(random, 2) ? 0 : random_part(random, exponent - 90);
    mpfr_set_d(value, high, MPFR_RNDN);
    mpfr_add_d(value, value, low, MPFR_RNDN);
    mpfr_add_d(value, value, wf_random_below(random, 2) ? error : -error, MPFR_RNDN);
    return (wf_dd){wf_real_of(high), wf_real_of(low), wf_real_of(error)};
}

static wf_dd apply(operation chosen, wf_random *random, mpfr_t value, mpfr_t other) {
    const wf_dd a = random_bounded(random, value), b = random_bounded(random, other);
    const double divisor = ceil(random_part(random, wf_random_between(random, 1, 53)));
    switch (chosen) {
    case ADD: mpfr_add(value, value, other, MPFR_RNDN); return wf_dd_add(a, b);
    case MULTIPLY: mpfr_mul(value, value, other, MPFR_RNDN); return wf_dd_multiply(a, b);
    case DIVIDE:
        mpfr_div_d(value, value, divisor, MPFR_RNDN);
        return wf_dd_divide(a, wf_real_of(divisor));
    default: mpfr_sqrt(value, value, MPFR_RNDN); return wf_dd_root(a);
    }
}

static void every_bound_covers_its_error(void **state) {
    (void)state;
    wf_random random = {1};
    mpfr_t value, other;
    mpfr_inits2(PRECISION, value, other, (mpfr_ptr)NULL);
    for (operation chosen = ADD; chosen <= ROOT; chosen++)
        for (int trial = 0; trial < TRIALS; trial++) {
            const wf_dd result = apply(chosen, &random, value, other);
            mpfr_sub_d(value, value, result.high[0], MPFR_RNDN);
            mpfr_sub_d(value, value, result.low[0], MPFR_RNDN);
            const double error = fabs(mpfr_get_d(value, MPFR_RNDA));
            if (!(error <= 2 * result.error[0]))
                fail_msg("operation %d is off by %a, with a bound of %a", chosen, error,
                         result.error[0]);
        }
    mpfr_clears(value, other, (mpfr_ptr)NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_bound_covers_its_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
