/* Wrong calls: each names its cause, writes nothing, and leaves the library usable. */
#include "api/ways.h"

static const wf_status wrong = WF_ERROR_ARGUMENT;
static const int32_t values[] = {1, 2, 3, 4};

static void assert_refused(wf_device *device, const void *data, uint64_t count, wf_type type,
                           wf_type result_type, const char *words) {
    for (sum_way way = BLOCKING; way < count_ways(device); way++) {
        oracle_result result = {{77}};
        assert_fails(sum_by(way, device, data, count, type, &result, result_type), wrong, words);
        assert_int_equal(result.word[0], 77);
    }
}

static void bad_arrays_and_types_are_refused(void **state) {
    wf_device *device = device_under_test(state);
    char *data = upload(device, values, sizeof values);
    assert_refused(device, NULL, 1, WF_I32, WF_I64, "NULL");
    assert_refused(device, data + 2, 1, WF_I32, WF_I64, "align");
    assert_refused(device, data + 1, 1, WF_F16, WF_F64, "align");
    const wf_type unknown[] = {0, -1, WF_TYPE_END, INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        assert_refused(device, data, 1, unknown[i], WF_F64, "type");
        assert_refused(device, data, 1, WF_I32, unknown[i], "type");
    }
    assert_refused(device, data, 1, WF_I128, WF_I256, "type");
    assert_refused(device, data, 1, WF_F32, WF_I64, "float");
    assert_refused(device, NULL, 0, WF_F32, WF_I64, "float");
    /* The size in bytes wraps to 4; then the size fits, but the end wraps. */
    assert_refused(device, data, (UINT64_C(1) << 62) + 1, WF_I32, WF_I64, "address space");
    assert_refused(device, data, UINT64_MAX, WF_U8, WF_I64, "address space");
    free_upload(device, data);
    assert_array(device, values, COUNT_OF(values), WF_I32, WF_I64);
}

static void a_count_past_the_allocation_is_refused(void **state) {
    wf_device *device = device_under_test(state);
    int32_t *data = upload(device, values, sizeof values);
    assert_refused(device, data, 5, WF_I32, WF_I64, "allocation");
    assert_refused(device, data + 3, 2, WF_I32, WF_I64, "allocation");
    assert_refused(open_or_skip("cpu"), data, 5, WF_I32, WF_I64, "allocation");
    free_upload(device, data);
}

static void options_carry_their_size(void **state) {
    struct {
        wf_options options;
        uint64_t newer;
    } padded = {.options.device = device_under_test(state)};
    int64_t sum = 0;
    const uint32_t bad_sizes[] = {0, sizeof(wf_options) - 1, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(bad_sizes); i++) {
        wf_accumulator *accumulator = NULL;
        padded.options.size = bad_sizes[i];
        assert_fails(wf_sum(values, 4, WF_I32, &sum, WF_I64, &padded.options), wrong, "size");
        assert_fails(wf_accumulator_create(WF_KEEP(WF_SUM), &padded.options, &accumulator), wrong,
                     "size");
    }
    padded.options.size = offsetof(wf_options, flags); /* the oldest version */
    padded.options.flags = UINT32_MAX;
    assert_ok(wf_sum(values, 4, WF_I32, &sum, WF_I64, &padded.options));
    padded.options.flags = 0;
    padded.options.size = sizeof padded;
    padded.options.threads = UINT32_MAX;
    assert_ok(wf_sum(values, 4, WF_I32, &sum, WF_I64, &padded.options));
    assert_int_equal(sum, 10);
    padded.newer = 1;
    assert_fails(wf_sum(values, 4, WF_I32, &sum, WF_I64, &padded.options), wrong, "not know");
}

static void a_blocking_result_goes_to_any_host_address(void **state) {
    const wf_options options = {.size = sizeof options, .device = device_under_test(state)};
    assert_fails(wf_sum(values, 4, WF_I32, NULL, WF_I64, &options), wrong, "NULL");
    _Alignas(8) char bytes[9];
    assert_ok(wf_sum(values, 4, WF_I32, bytes + 1, WF_I64, &options));
    assert_memory_equal(bytes + 1, &(int64_t){10}, sizeof(int64_t));
}

static void a_blocking_result_in_device_memory_is_refused(void **state) {
    wf_device *device = device_under_test(state);
    void *data = upload(device, values, sizeof values);
    assert_fails(wf_sum(data, 4, WF_I32, data, WF_I64, NULL), wrong, "only an asynchronous call");
    free_upload(device, data);
}

static void bad_asynchronous_calls_are_refused(void **state) {
    wf_device *device = device_under_test(state);
    wf_workspace *workspace = NULL;
    assert_fails(wf_workspace_create(NULL, &workspace), wrong, "NULL");
    assert_fails(wf_workspace_create(open_or_skip("cpu"), &workspace), wrong, "GPU");
    assert_fails(wf_workspace_create(device, NULL), wrong, "NULL");
    assert_fails(wf_workspace_prepare(NULL, WF_SUM, WF_I32), wrong, "NULL");
    assert_fails(wf_workspace_check(NULL, NULL), wrong, "NULL");
    assert_null(wf_workspace_status_word(NULL));
    assert_ok(wf_workspace_create(device, &workspace));
    assert_fails(wf_workspace_prepare(workspace, 0, WF_I32), wrong, "operation");
    assert_fails(wf_workspace_prepare(workspace, WF_SUM, WF_I128), wrong, "type");

    int64_t on_host = 0;
    void *data = upload(device, values, sizeof values);
    char *result = upload(device, values, sizeof values);
    const wf_options elsewhere = {.size = sizeof elsewhere, .device = open_or_skip("emu:t4")};
    void *far_data = upload(elsewhere.device, values, sizeof values);
    assert_fails(wf_sum_async(data, 4, WF_I32, result, WF_I64, NULL, NULL), wrong, "NULL");
    assert_fails(wf_sum_async(data, 4, WF_I32, NULL, WF_I64, workspace, NULL), wrong, "NULL");
    assert_fails(wf_sum_async(values, 4, WF_I32, result, WF_I64, workspace, NULL), wrong, "data");
    assert_fails(wf_sum_async(far_data, 4, WF_I32, result, WF_I64, workspace, NULL), wrong, "data");
    assert_fails(wf_sum_async(data, 4, WF_I32, &on_host, WF_I64, workspace, NULL), wrong, "result");
    assert_fails(wf_sum_async(data, 4, WF_I32, result + 4, WF_I64, workspace, NULL), wrong,
                 "align");
    assert_fails(wf_sum_async(data, 4, WF_I32, result, WF_I256, workspace, NULL), wrong,
                 "allocation");
    assert_fails(wf_sum_async(data, 4, WF_I32, result, WF_I64, workspace, &elsewhere), wrong,
                 "device");
    assert_fails(wf_sum_async(data, 4, WF_I32, result, WF_I64, workspace, &(wf_options){0}), wrong,
                 "size");

    assert_ok(wf_sum_async(data, 4, WF_I32, result, WF_I64, workspace, NULL));
    assert_ok(wf_workspace_check(workspace, NULL));
    download(device, &on_host, result, sizeof on_host);
    assert_int_equal(on_host, 10);
    free_upload(elsewhere.device, far_data);
    free_upload(device, result);
    free_upload(device, data);
    wf_workspace_destroy(workspace);
}

static void bad_accumulator_calls_change_nothing(void **state) {
    (void)state;
    wf_accumulator *accumulator = NULL;
    int64_t sum = 0;
    assert_fails(wf_accumulator_create(0, NULL, &accumulator), wrong, "operation");
    assert_fails(wf_accumulator_create(WF_KEEP(31), NULL, &accumulator), wrong, "operation");
    assert_fails(wf_accumulator_create(WF_KEEP(WF_SUM), NULL, NULL), wrong, "NULL");
    assert_fails(wf_accumulator_add(NULL, values, 4, WF_I32, NULL), wrong, "NULL");
    assert_fails(wf_accumulator_result(NULL, WF_SUM, &sum, WF_I64, NULL), wrong, "NULL");
    assert_int_equal(wf_accumulator_is_integer(NULL), 0);
    wf_accumulator_destroy(NULL);

    assert_ok(wf_accumulator_create(WF_KEEP(WF_SUM), NULL, &accumulator));
    assert_ok(wf_accumulator_add(accumulator, values, 4, WF_I32, NULL));
    assert_fails(wf_accumulator_add(accumulator, NULL, 4, WF_F32, NULL), wrong, "NULL");
    assert_fails(wf_accumulator_add(accumulator, values, 4, WF_F32, &(wf_options){0}), wrong,
                 "size");
    assert_fails(wf_accumulator_result(accumulator, WF_SUM, NULL, WF_I64, NULL), wrong, "NULL");
    const wf_op unknown[] = {0, -1, WF_SUM + 32};
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        assert_fails(wf_accumulator_result(accumulator, unknown[i], &sum, WF_I64, NULL), wrong,
                     "operation");
    assert_ok(wf_accumulator_result(accumulator, WF_SUM, &sum, WF_I64, NULL));
    assert_int_equal(sum, 10);
    wf_accumulator_destroy(accumulator);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(bad_arrays_and_types_are_refused),
        ON_GPUS(a_count_past_the_allocation_is_refused),
        ON_EVERY_DEVICE(options_carry_their_size),
        ON_EVERY_DEVICE(a_blocking_result_goes_to_any_host_address),
        ON_GPUS(a_blocking_result_in_device_memory_is_refused),
        ON_DEVICE(bad_asynchronous_calls_are_refused, "emu"),
        ON_DEVICE(bad_asynchronous_calls_are_refused, "cuda"),
        cmocka_unit_test(bad_accumulator_calls_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
