/* The values that sums give, wherever the data is. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/ways.h"

static bool is_floating(wf_type type) {
    return oracle_type_kind(type) == WF_TYPE_FLOATING;
}

static void every_type_gives_every_result_type(void **state) {
    wf_device *device = device_under_test(state);
    const uint64_t counts[] = {0, 1, 3001};
    for (wf_type type = 0; (type = wf_next_element_type(type));) {
        void *values = new_samples(3001, type, WF_SAMPLE_WIDE);
        for (wf_type result_type = 0; (result_type = next_result_type(result_type));) {
            if (is_floating(type) && !is_floating(result_type)) continue;
            for (size_t i = 0; i < COUNT_OF(counts); i++)
                assert_array(device, values, counts[i], type, result_type);
        }
        free(values);
    }
}

static void every_kind_of_data_is_exact(void **state) {
    wf_device *device = device_under_test(state);
    enum { COUNT = 70001 };
    for (wf_type type = 0; (type = wf_next_element_type(type));)
        for (wf_sample_kind kind = 0; kind < WF_SAMPLE_KINDS; kind++) {
            void *values = new_samples(COUNT, type, kind);
            assert_array(device, values, COUNT, type, is_floating(type) ? WF_F64 : WF_I256);
            free(values);
        }
}

static void special_values_and_ties_round_once(void **state) {
    wf_device *device = device_under_test(state);
    const double rows[][3] = {{1e308, 1e308, -1e308},
                              {DBL_MAX, 0x1p970, 0},
                              {DBL_MAX, 0x1p970, -0x1p-1074},
                              {1, 0x1p-53, 0},
                              {1, 0x1p-53, 0x1p-1074},
                              {1, 0x1p-24, 0x1p-100},
                              {1, 0x1p-11, 0x1p-100},
                              {1, 0x1p-8, 0x1p-100},
                              {-0.0, -0.0, -0.0},
                              {-1, 1, -0x1p-1074},
                              {1, -NAN, 2},
                              {INFINITY, -1e308, -1e308},
                              {INFINITY, -INFINITY, 0},
                              {-INFINITY, 1, 1}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        for (wf_type result_type = 0; (result_type = next_floating_type(result_type));)
            assert_array(device, rows[i], 3, WF_F64, result_type);
}

static void integers_overflow_just_past_each_limit(void **state) {
    wf_device *device = device_under_test(state);
    for (wf_type result_type = 0; (result_type = next_integer_type(result_type));) {
        const bool is_signed = oracle_type_kind(result_type) == WF_TYPE_SIGNED;
        const uint64_t highest = UINT64_MAX >> (64 - 8 * wf_type_size(result_type) + is_signed);
        const int64_t lowest = is_signed ? -(int64_t)highest - 1 : 0;
        for (int beyond = 0; beyond <= 1; beyond++) {
            assert_array(device, (uint64_t[]){highest, beyond}, 2, WF_U64, result_type);
            assert_array(device, (int64_t[]){lowest, -beyond}, 2, WF_I64, result_type);
        }
    }
}

static void data_is_summed_where_asked_wherever_it_lives(void **state) {
    wf_device *gpu = device_under_test(state);
    enum { COUNT = 100003, BYTES = COUNT * sizeof(float) };
    float *host = new_samples(COUNT, WF_F32, WF_SAMPLE_WIDE);
    void *pinned = NULL;
    assert_ok(wf_alloc_pinned(gpu, BYTES, &pinned));
    memcpy(pinned, host, BYTES);
    float *on_gpu = upload(gpu, host, BYTES);
    oracle_result expected;
    assert_true(oracle_sum(host + 1, COUNT - 1, WF_F32, WF_F64, &expected));

    const float *const homes[] = {host, pinned, on_gpu};
    wf_device *const devices[] = {NULL, open_or_skip("cpu"), gpu, open_or_skip("emu:t4")};
    for (size_t home = 0; home < COUNT_OF(homes); home++)
        for (size_t i = 0; i < COUNT_OF(devices); i++)
            for (sum_way way = BLOCKING; way <= ACCUMULATED; way++) {
                oracle_result result;
                assert_ok(
                    sum_by(way, devices[i], homes[home] + 1, COUNT - 1, WF_F32, &result, WF_F64));
                assert_bits(&result, &expected, WF_F64);
            }
    free_upload(gpu, on_gpu);
    assert_ok(wf_free_pinned(gpu, pinned));
    free(host);
}

/* Whichever device sums it, the data is read after the work that the stream already holds. */
static void a_sum_is_ordered_on_the_callers_stream(void **state) {
    wf_device *gpu = device_under_test(state);
    enum { BYTES = 1 << 20 };
    wf_options options = {.size = sizeof options};
    void *data = NULL;
    assert_ok(wf_stream_create(gpu, &options.stream));
    assert_ok(wf_alloc(gpu, BYTES, &data));
    wf_device *const devices[] = {NULL, gpu, open_or_skip("cpu"), open_or_skip("emu:t4")};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        uint64_t sum = 0;
        options.device = devices[i];
        assert_ok(wf_fill_async(gpu, data, i + 1, BYTES, options.stream));
        assert_ok(wf_sum(data, BYTES, WF_U8, &sum, WF_U64, &options));
        assert_int_equal(sum, (i + 1) * BYTES);
    }
    assert_ok(wf_free(gpu, data));
    assert_ok(wf_stream_destroy(gpu, options.stream));
}

static void an_accumulator_joins_types_and_devices(void **state) {
    wf_device *devices[] = {device_under_test(state), open_or_skip("cpu")};
    enum { COUNT = 1001 };
    wf_accumulator *accumulator = NULL;
    assert_ok(wf_accumulator_create(WF_KEEP(WF_SUM), NULL, &accumulator));
    oracle expected;
    oracle_init(&expected);
    for (wf_type type = 0; (type = wf_next_element_type(type));) {
        wf_device *device = devices[type % 2];
        void *values = new_samples(COUNT, type, WF_SAMPLE_WIDE);
        void *data = upload(device, values, COUNT * wf_type_size(type));
        assert_ok(wf_accumulator_add(accumulator, data, COUNT, type, NULL));
        oracle_add(&expected, values, COUNT, type);
        assert_int_equal(wf_accumulator_is_integer(accumulator), !is_floating(type));
        const wf_type result_type = is_floating(type) ? WF_F64 : WF_I256;
        oracle_result result;
        assert_ok(wf_accumulator_result(accumulator, WF_SUM, &result, result_type, NULL));
        assert_result(&result, result_type, &expected);
        free_upload(device, data);
        free(values);
    }
    oracle_clear(&expected);
    wf_accumulator_destroy(accumulator);
}

static void an_accumulator_goes_on_after_an_overflow(void **state) {
    const wf_options options = {.size = sizeof options, .device = device_under_test(state)};
    wf_accumulator *accumulator = NULL;
    assert_ok(wf_accumulator_create(WF_KEEP(WF_SUM), NULL, &accumulator));
    int8_t sum = 1;
    assert_ok(wf_accumulator_result(accumulator, WF_SUM, &sum, WF_I8, NULL));
    assert_int_equal(sum, 0);
    assert_ok(wf_accumulator_add(accumulator, (int8_t[]){100, 100}, 2, WF_I8, &options));
    assert_fails(wf_accumulator_result(accumulator, WF_SUM, &sum, WF_I8, NULL), WF_ERROR_OVERFLOW,
                 "i8");
    assert_ok(wf_accumulator_add(accumulator, (int8_t[]){-73}, 1, WF_I8, &options));
    assert_ok(wf_accumulator_result(accumulator, WF_SUM, &sum, WF_I8, NULL));
    assert_int_equal(sum, 127);
    assert_ok(wf_accumulator_add(accumulator, NULL, 0, WF_F32, &options));
    assert_int_equal(wf_accumulator_is_integer(accumulator), 0);
    wf_accumulator_destroy(accumulator);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(every_type_gives_every_result_type),
        ON_EVERY_DEVICE(every_kind_of_data_is_exact),
        ON_EVERY_DEVICE(special_values_and_ties_round_once),
        ON_EVERY_DEVICE(integers_overflow_just_past_each_limit),
        ON_GPUS(data_is_summed_where_asked_wherever_it_lives),
        ON_GPUS(a_sum_is_ordered_on_the_callers_stream),
        ON_EVERY_DEVICE(an_accumulator_joins_types_and_devices),
        ON_EVERY_DEVICE(an_accumulator_goes_on_after_an_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
