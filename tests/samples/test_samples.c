/* Sample data is what its kind says, so that benchmarks measure what they claim to. */
#include <math.h>
#include <string.h>

#include "support/test.h"

enum { COUNT = 200000 };
static double first[COUNT], second[COUNT];

static void kinds_are_found_by_their_names(void **state) {
    (void)state;
    wf_sample_kind found = WF_SAMPLE_KINDS;
    assert_false(wf_sample_kind_find("norm", &found));
    assert_null(wf_sample_kind_name(WF_SAMPLE_KINDS));
    for (int kind = 0; kind < WF_SAMPLE_KINDS; kind++) {
        assert_true(wf_sample_kind_find(wf_sample_kind_name(kind), &found));
        assert_int_equal(found, kind);
    }
}

static void a_seed_fixes_finite_values_whatever_the_length(void **state) {
    (void)state;
    const size_t shorter = 70001;
    for (wf_type type = 0; (type = wf_next_element_type(type));) {
        for (int kind = 0; kind < WF_SAMPLE_KINDS; kind++) {
            const size_t bytes = shorter * wf_type_size(type);
            unsigned char *after = (unsigned char *)second + bytes;
            *after = 0xa5;
            wf_sample_fill(first, 2 * shorter, type, kind, 7);
            wf_sample_fill(second, shorter, type, kind, 7);
            assert_int_equal(memcmp((char *)first, (char *)second, bytes), 0);
            assert_int_equal(*after, 0xa5);
            wf_sample_fill(second, 100, type, kind, 8);
            assert_memory_not_equal(first, second, 100);
            oracle sum;
            oracle_init(&sum);
            oracle_add(&sum, first, 2 * shorter, type);
            assert_int_equal(sum.nans + sum.positive_infinities + sum.negative_infinities, 0);
            oracle_clear(&sum);
        }
    }
}

/* Within five standard errors. */
static void assert_share_below(wf_sample_kind kind, double limit, double share) {
    wf_sample_fill(first, COUNT, WF_F64, kind, 1);
    int below = 0;
    for (int i = 0; i < COUNT; i++) below += first[i] < limit;
    if (fabs(below - share * COUNT) > 5 * sqrt(COUNT * share * (1 - share)))
        fail_msg("%d %s values are below %g", below, wf_sample_kind_name(kind), limit);
}

static void values_follow_their_distributions(void **state) {
    (void)state;
    for (int step = -5; step <= 5; step++) {
        const double limit = 0.75 * step, share = erfc(-limit * M_SQRT1_2) / 2;
        assert_share_below(WF_SAMPLE_NORMAL, limit, share);
        assert_share_below(WF_SAMPLE_LOGNORMAL, exp(limit), share);
        assert_share_below(WF_SAMPLE_HALF_ZEROS, limit, (share + (limit > 0)) / 2);
    }
}

static void assert_exponents_span(wf_sample_kind kind, int low, int high) {
    wf_sample_fill(first, COUNT, WF_F64, kind, 2);
    int least = 0, greatest = 0;
    for (int i = 0; i < COUNT; i++) {
        const int exponent = isnormal(first[i]) ? ilogb(first[i]) : -1023;
        if (exponent < least) least = exponent;
        if (exponent > greatest) greatest = exponent;
    }
    assert_int_equal(least, low);
    assert_int_equal(greatest, high);
}

static void exponents_span_their_whole_range(void **state) {
    (void)state;
    assert_exponents_span(WF_SAMPLE_WIDE, -40, 40);
    assert_exponents_span(WF_SAMPLE_ANY, -1023, 1023);
}

static void every_bit_of_a_significand_is_random(void **state) {
    (void)state;
    static const struct {
        wf_type type;
        int bits;
    } types[] = {{WF_F64, 48}, {WF_I64, 8}, {WF_U64, 8}};
    uint64_t words[4000];
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        wf_sample_fill(words, COUNT_OF(words), types[t].type, WF_SAMPLE_NORMAL, 3);
        for (int bit = 0; bit < types[t].bits; bit++) {
            int ones = 0;
            for (size_t i = 0; i < COUNT_OF(words); i++) ones += (int)(words[i] >> bit & 1);
            assert_in_range(ones, 1800, 2200);
        }
    }
}

static void stored_floats_round_to_nearest(void **state) {
    (void)state;
    wf_sample_fill(first, 2000, WF_F64, WF_SAMPLE_WIDE, 4);
    const double edges[] = {NAN,   INFINITY, -INFINITY, 0,       65519,
                            65520, 2049,     2051,      0x1p-25, 0x3p-134};
    memcpy(first, edges, sizeof edges);
    for (wf_type type = 0; (type = next_floating_type(type));) {
        for (int i = 0; i < 2000; i++) {
            wf_sample_store(second, 0, type, first[i]);
            assert_sum(second, type, &first[i], 1, WF_F64);
        }
    }
}

static void stored_integers_saturate(void **state) {
    (void)state;
    const double values[] = {-1e30, -2.9, NAN, 2.9, 1e30};
    int8_t narrow[5];
    uint64_t wide[5];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        wf_sample_store(narrow, i, WF_I8, values[i]);
        wf_sample_store(wide, i, WF_U64, values[i]);
    }
    assert_memory_equal(narrow, ((int8_t[]){-128, -2, 0, 2, 127}), sizeof narrow);
    assert_memory_equal(wide, ((uint64_t[]){0, 0, 0, 2, UINT64_MAX}), sizeof wide);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kinds_are_found_by_their_names),
        cmocka_unit_test(a_seed_fixes_finite_values_whatever_the_length),
        cmocka_unit_test(values_follow_their_distributions),
        cmocka_unit_test(exponents_span_their_whole_range),
        cmocka_unit_test(every_bit_of_a_significand_is_random),
        cmocka_unit_test(stored_floats_round_to_nearest),
        cmocka_unit_test(stored_integers_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
