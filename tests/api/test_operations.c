/* Every operation, on every type, against MPFR. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "api/calls.h"
#include "core/hostile_mode.h"

static void every_operation_on_every_type_gives_every_result_type(void **state) {
    wf_device *device = device_under_test(state);
    for (wf_type type = 0; (type = wf_next_element_type(type));) {
        mirror x = random_mirror(device, 211, type, WF_SAMPLE_NORMAL, 1);
        truth known;
        truth_init(&known);
        truth_add(&known, &x.view, NULL, NULL);
        for (wf_op op = 1; op < WF_OP_END; op++)
            for (wf_type result_type = 0; (result_type = next_result_type(result_type));) {
                const wf_options options = {.size = sizeof options, .ddof = result_type % 3};
                const route_set ways = (type + result_type) % 2 ? CALLS : ACCUMULATORS;
                if (truth_allows(&known, op, result_type))
                    assert_reduces_by(ways, &known, op, &x, takes_y(op) ? &x : NULL, result_type,
                                      &options);
            }
        truth_clear(&known);
        free_mirror(&x);
    }
}

static void data_of_every_kind_and_length_reduces_exactly(void **state) {
    wf_device *device = device_under_test(state);
    const uint64_t counts[] = {0, 1, 2, 33, 1025, 4099, 20011};
    size_t turn = 0;
    for (wf_type type = 0; (type = wf_next_element_type(type));)
        for (wf_sample_kind kind = 0; kind < WF_SAMPLE_KINDS; kind++) {
            const uint64_t count = counts[turn++ % COUNT_OF(counts)];
            mirror x = random_mirror(device, count, type, kind, turn);
            assert_all_reduce(&x, NULL, NULL);
            free_mirror(&x);
        }
}

static void a_dot_product_takes_any_two_types(void **state) {
    wf_device *device = device_under_test(state);
    for (wf_type first = 0; (first = wf_next_element_type(first));)
        for (wf_type second = 0; (second = wf_next_element_type(second));) {
            const wf_sample_kind kind = (first + second) % WF_SAMPLE_KINDS;
            mirror x = random_mirror(device, 1201, first, kind, 1);
            mirror y = random_mirror(device, 1201, second, kind, 2);
            assert_all_reduce(&x, &y, NULL);
            free_mirror(&x);
            free_mirror(&y);
        }
}

/* Normal values but for two, the second of which is in the tail. */
static mirror with_two(wf_device *device, wf_type type, const double *pair) {
    enum { COUNT = 2051 };
    void *values = new_samples(COUNT, type, WF_SAMPLE_LOGNORMAL);
    wf_sample_store(values, 700, type, pair[0]);
    wf_sample_store(values, COUNT - 1, type, pair[1]);
    const mirror array = mirror_of(device, values, COUNT, type);
    free(values);
    return array;
}

static void nans_infinities_and_zeros_follow_the_rules_skipped_or_not(void **state) {
    wf_device *device = device_under_test(state);
    const double pairs[][2] = {
        {-NAN, NAN}, {INFINITY, -INFINITY}, {0.0, -0.0}, {-INFINITY, NAN}, {INFINITY, INFINITY}};
    for (wf_type type = 0; (type = next_floating_type(type));)
        for (size_t i = 0; i < COUNT_OF(pairs); i++)
            for (uint32_t flags = 0; flags <= WF_SKIP_NAN; flags++) {
                const wf_options options = {.size = sizeof options, .flags = flags};
                mirror x = with_two(device, type, pairs[i]);
                mirror y =
                    with_two(device, flags ? type : WF_F32, pairs[(i + 1) % COUNT_OF(pairs)]);
                assert_all_reduce(&x, NULL, &options);
                assert_all_reduce(&x, &y, &options);
                free_mirror(&x);
                free_mirror(&y);
            }
}

static void assert_values_reduce(wf_device *device, const void *values, uint64_t count,
                                 wf_type type, uint32_t flags) {
    const wf_options options = {.size = sizeof options, .flags = flags, .ddof = 1};
    mirror x = mirror_of(device, values, count, type);
    assert_all_reduce(&x, NULL, &options);
    assert_all_reduce(&x, &x, &options);
    free_mirror(&x);
}

static void nothing_overflows_underflows_or_cancels_on_the_way(void **state) {
    wf_device *device = device_under_test(state);
    assert_values_reduce(device, (double[]){DBL_MAX, DBL_MAX, -DBL_MAX}, 3, WF_F64, 0);
    assert_values_reduce(device, (double[]){0x3p-1074, -0x4p-1074}, 2, WF_F64, 0);
    assert_values_reduce(device, (double[]){1e15 + 1, 1e15 + 2, 1e15 + 3}, 3, WF_F64, 0);
    assert_values_reduce(device, (float[]){FLT_MAX, 0x1p-149F, -FLT_MAX}, 3, WF_F32, 0);
    assert_values_reduce(device, (int64_t[]){INT64_MIN, INT64_MIN, INT64_MAX}, 3, WF_I64, 0);
    assert_values_reduce(device, (uint64_t[]){UINT64_MAX - 1, UINT64_MAX}, 2, WF_U64, 0);
    assert_values_reduce(device, (float[]){NAN, NAN}, 2, WF_F32, WF_SKIP_NAN);
    assert_values_reduce(device, (float[]){NAN, -INFINITY}, 2, WF_F32, WF_SKIP_NAN);
}

static void the_callers_floating_point_mode_is_ignored_and_kept(void **state) {
    wf_device *device = device_under_test(state);
    const wf_options options = options_for(device);
    for (int trial = 0; trial < 4 * ROUNDING_MODES; trial++) {
        const wf_sample_kind kind = trial % 3 ? WF_SAMPLE_NORMAL : WF_SAMPLE_ANY;
        mirror x = random_mirror(
            device, 9001, some_type(next_floating_type, trial / ROUNDING_MODES), kind, trial);
        const wf_array view = device_view(&x);
        truth known;
        truth_init(&known);
        truth_add(&known, &x.view, NULL, NULL);
        for (wf_op op = 1; op < WF_OP_END; op++) {
            double result = 0;
            const raw_mode usual = get_raw_mode(),
                           hostile = set_hostile_mode(trial % ROUNDING_MODES);
            const wf_status status =
                wf_reduce(op, &view, takes_y(op) ? &view : NULL, &result, WF_F64, &options);
            const raw_mode after = get_raw_mode();
            set_raw_mode(usual);
            assert_int_equal(after, hostile);
            assert_answer(status, &result, WF_F64, &known, op, 0);
        }
        truth_clear(&known);
        free_mirror(&x);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_KIND(every_operation_on_every_type_gives_every_result_type),
        ON_EACH_KIND(data_of_every_kind_and_length_reduces_exactly),
        ON_EACH_KIND(a_dot_product_takes_any_two_types),
        ON_EACH_KIND(nans_infinities_and_zeros_follow_the_rules_skipped_or_not),
        ON_EVERY_DEVICE(nothing_overflows_underflows_or_cancels_on_the_way),
        ON_EACH_KIND(the_callers_floating_point_mode_is_ignored_and_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
