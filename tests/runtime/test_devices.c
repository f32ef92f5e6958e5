/* Listing, opening and describing the devices of this machine. */
#include <string.h>

#include "os/pool.h"
#include "runtime/runtime.h"
#include "support/test.h"

static void the_list_is_the_cpu_then_gpus_then_the_emulator(void **state) {
    (void)state;
    open_or_skip("emu");
    const uint32_t count = wf_device_count();
    assert_true(count >= 3);
    wf_device_info info = {.size = sizeof info};
    for (uint32_t i = 0; i < count; i++) {
        assert_ok(wf_device_describe(i, &info));
        const int32_t later_kind = i == count - 1 ? WF_DEVICE_EMULATOR : WF_DEVICE_CUDA;
        assert_int_equal(info.kind, i == 0 ? WF_DEVICE_CPU : later_kind);
        assert_true(info.name[0]);
        wf_device *device = NULL;
        if (info.problem[0])
            assert_fails(wf_device_open(info.id, &device), WF_ERROR_UNAVAILABLE, info.problem);
        else
            assert_ok(wf_device_open(info.id, &device));
    }
    assert_string_equal(info.id, "emu");
    assert_fails(wf_device_describe(count, &info), WF_ERROR_ARGUMENT, "index");
    assert_fails(wf_device_describe(UINT32_MAX, &info), WF_ERROR_ARGUMENT, "index");
}

static void the_cpu_has_memory_threads_and_vectors(void **state) {
    wf_device_info info = {.size = sizeof info};
    assert_ok(wf_device_get_info(device_under_test(state), &info));
    assert_true(info.memory_bytes >= 1 << 26);
    assert_int_equal(info.cores, wf_default_threads());
    assert_true(info.vectors[0]);
    assert_int_equal(info.multiprocessors, 0);
}

static void a_gpu_has_cudas_limits(void **state) {
    wf_device_info info = {.size = sizeof info};
    assert_ok(wf_device_get_info(device_under_test(state), &info));
    assert_string_equal(info.problem, "");
    assert_int_equal(info.warp_size, 32);
    assert_int_equal(info.constant_bytes, 65536);
    assert_int_equal(info.max_threads_per_block, 1024);
    assert_int_equal(info.max_grid[0], INT32_MAX);
    assert_true(info.shared_bytes_per_block <= info.max_shared_bytes_per_block);
    assert_true(info.max_shared_bytes_per_block <= info.shared_bytes_per_multiprocessor);
}

static void posing_emulators_have_their_cards_cores(void **state) {
    (void)state;
    assert_int_equal(wf_device_properties(open_or_skip("emu:t4"))->cores, 2560);
    assert_int_equal(wf_device_properties(open_or_skip("emu:h100"))->cores, 16896);
}

static void bad_ids_are_refused(void **state) {
    (void)state;
    const char *const ids[] = {
        "",        "gpu",     "CPU",  "cpu:0",  "cuda:",           "cuda:-1", "cuda:+0",
        "cuda: 0", "cuda:0x", "emu:", "emu:a1", "cuda:4294967296", "%s%n"};
    wf_device *device = NULL;
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        assert_fails(wf_device_open(ids[i], &device), WF_ERROR_ARGUMENT, ids[i]);
    assert_fails(wf_device_open("cuda:999", &device), WF_ERROR_UNAVAILABLE, "no such GPU");
    assert_fails(wf_device_open(NULL, &device), WF_ERROR_ARGUMENT, "id is NULL");
    assert_fails(wf_device_open("cpu", NULL), WF_ERROR_ARGUMENT, "device is NULL");
    assert_null(device);
}

static void info_is_written_up_to_its_size(void **state) {
    wf_device *device = device_under_test(state);
    struct {
        wf_device_info info;
        uint64_t newer, beyond;
    } padded;
    memset(&padded, 0xff, sizeof padded);
    assert_fails(wf_device_get_info(device, &padded.info), WF_ERROR_ARGUMENT, "size");
    padded.info.size = 0;
    assert_fails(wf_device_describe(0, &padded.info), WF_ERROR_ARGUMENT, "size");
    assert_int_equal(padded.info.kind, -1);

    padded.info.size = sizeof padded - sizeof padded.beyond;
    assert_ok(wf_device_get_info(device, &padded.info));
    assert_int_equal(padded.info.size, sizeof padded - sizeof padded.beyond);
    assert_string_equal(padded.info.id, *state);
    assert_int_equal(padded.newer, 0);
    assert_int_equal(padded.beyond, UINT64_MAX);

    assert_fails(wf_device_get_info(device, NULL), WF_ERROR_ARGUMENT, "info is NULL");
    assert_fails(wf_device_get_info(NULL, &padded.info), WF_ERROR_ARGUMENT, "device is NULL");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_list_is_the_cpu_then_gpus_then_the_emulator),
        ON_DEVICE(the_cpu_has_memory_threads_and_vectors, "cpu"),
        ON_GPUS(a_gpu_has_cudas_limits),
        cmocka_unit_test(posing_emulators_have_their_cards_cores),
        cmocka_unit_test(bad_ids_are_refused),
        ON_DEVICE(info_is_written_up_to_its_size, "emu:t4"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
