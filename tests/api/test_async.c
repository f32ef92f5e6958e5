/* Workspaces, and sums that don't wait. */
#include <stdlib.h>

#include "api/ways.h"
#include "emulator/emu.h"

static void a_prepared_sum_only_launches_one_kernel(void **state) {
    wf_device *device = device_under_test(state);
    static const char *const allowed[] = {"context_current", "context_push", "pointer_attributes",
                                          "launch"};
    enum { COUNT = 50001 };
    wf_workspace *workspace = NULL;
    assert_ok(wf_workspace_create(device, &workspace));
    double sum = 0;
    void *result = upload(device, &sum, sizeof sum);
    for (wf_type type = 0; (type = wf_next_element_type(type));) {
        void *values = new_samples(COUNT, type, WF_SAMPLE_NORMAL);
        void *data = upload(device, values, COUNT * wf_type_size(type));
        assert_ok(wf_workspace_prepare(workspace, WF_SUM, type));

        const uint64_t launches = wf_emu_calls("launch");
        uint64_t others = -wf_emu_calls(NULL);
        for (size_t i = 0; i < COUNT_OF(allowed); i++) others += wf_emu_calls(allowed[i]);
        assert_ok(wf_sum_async(data, COUNT, type, result, WF_F64, workspace, NULL));
        others += wf_emu_calls(NULL);
        for (size_t i = 0; i < COUNT_OF(allowed); i++) others -= wf_emu_calls(allowed[i]);
        assert_int_equal(others, 0);
        assert_int_equal(wf_emu_calls("launch"), launches + 1);

        download(device, &sum, result, sizeof sum);
        assert_sum(&sum, WF_F64, values, COUNT, type);
        free_upload(device, data);
        free(values);
    }
    free_upload(device, result);
    wf_workspace_destroy(workspace);
}

static void sums_on_one_stream_share_a_workspace_and_write_to_pinned_memory(void **state) {
    wf_device *device = device_under_test(state);
    enum { SUMS = 12, STEP = 7001, COUNT = SUMS * STEP };
    wf_options options = {.size = sizeof options};
    wf_workspace *workspace = NULL;
    void *results = NULL;
    assert_ok(wf_stream_create(device, &options.stream));
    assert_ok(wf_workspace_create(device, &workspace));
    assert_ok(wf_alloc_pinned(device, SUMS * sizeof(double), &results));
    void *bits = new_samples(COUNT, WF_F64, WF_SAMPLE_NORMAL);
    void *data = upload(device, bits, COUNT * sizeof(double));
    /* Read as narrower floats, the bits hold NaNs, which must not reach the next sum. */
    for (int i = 0; i < SUMS; i++)
        assert_ok(wf_sum_async(data, COUNT - i * STEP, some_element_type(i * 5),
                               (double *)results + i, WF_F64, workspace, &options));
    assert_ok(wf_workspace_check(workspace, options.stream));
    for (int i = 0; i < SUMS; i++)
        assert_sum((double *)results + i, WF_F64, bits, COUNT - i * STEP, some_element_type(i * 5));
    free_upload(device, data);
    free(bits);
    assert_ok(wf_free_pinned(device, results));
    wf_workspace_destroy(workspace);
    assert_ok(wf_stream_destroy(device, options.stream));
}

static wf_status read_status_word(wf_device *device, const wf_workspace *workspace) {
    wf_status word = -1;
    download(device, &word, wf_workspace_status_word(workspace), sizeof word);
    return word;
}

static void an_overflow_stays_in_the_status_word_until_checked(void **state) {
    wf_device *device = device_under_test(state);
    wf_workspace *workspace = NULL;
    assert_ok(wf_workspace_create(device, &workspace));
    assert_int_equal(read_status_word(device, workspace), WF_OK);
    uint8_t sums[] = {1, 2};
    void *data = upload(device, (uint8_t[]){200, 55, 1}, 3);
    uint8_t *results = upload(device, sums, sizeof sums);

    assert_ok(wf_sum_async(data, 3, WF_U8, &results[0], WF_U8, workspace, NULL));
    assert_ok(wf_sum_async(data, 2, WF_U8, &results[1], WF_U8, workspace, NULL));
    download(device, sums, results, sizeof sums);
    assert_memory_equal(sums, ((uint8_t[]){1, 255}), sizeof sums);
    assert_int_equal(read_status_word(device, workspace), WF_ERROR_OVERFLOW);
    assert_fails(wf_workspace_check(workspace, NULL), WF_ERROR_OVERFLOW, "fit");
    assert_int_equal(read_status_word(device, workspace), WF_OK);
    assert_ok(wf_workspace_check(workspace, NULL));

    free_upload(device, results);
    free_upload(device, data);
    wf_workspace_destroy(workspace);
}

static void a_workspace_frees_what_it_made(void **state) {
    wf_device *device = device_under_test(state);
    const uint64_t objects = wf_emu_live_objects();
    wf_workspace *workspace = NULL;
    assert_ok(wf_workspace_create(device, &workspace));
    assert_true(wf_emu_live_objects() > objects);
    wf_workspace_destroy(workspace);
    wf_workspace_destroy(NULL);
    assert_int_equal(wf_emu_live_objects(), objects);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EMULATORS(a_prepared_sum_only_launches_one_kernel),
        ON_GPUS(sums_on_one_stream_share_a_workspace_and_write_to_pinned_memory),
        ON_GPUS(an_overflow_stays_in_the_status_word_until_checked),
        ON_DEVICE(a_workspace_frees_what_it_made, "emu"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
