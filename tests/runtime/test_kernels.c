/* Finding and launching kernels. */
#include <pthread.h>

#include "emulator/emu.h"
#include "runtime/runtime.h"
#include "support/test.h"

extern const wf_image wf_image_runtime;

static wf_kernel *find(wf_device *device, const char *name) {
    wf_kernel *kernel = NULL;
    assert_ok(wf_image_kernel(device, &wf_image_runtime, name, &kernel));
    return kernel;
}

static void *find_mark(void *device) {
    wf_kernel *kernel = NULL;
    wf_image_kernel(device, &wf_image_runtime, "mark", &kernel);
    return kernel;
}

/* First in the list, so that the threads race to load the image. */
static void an_image_is_loaded_once(void **state) {
    wf_device *device = device_under_test(state);
    const uint64_t loads = wf_emu_calls("module_load");
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, find_mark, device), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *kernel = NULL;
        pthread_join(threads[i], &kernel);
        assert_ptr_equal(kernel, find(device, "mark"));
    }
    assert_ptr_not_equal(find(device, "relay"), find(device, "mark"));
    assert_int_equal(wf_emu_calls("module_load"), loads + 1);
    const uint64_t calls = wf_emu_calls(NULL);
    find(device, "relay");
    assert_int_equal(wf_emu_calls(NULL), calls);
}

static void a_launch_runs_each_thread_once(void **state) {
    wf_device *device = device_under_test(state);
    enum { FLAT = 3 * 5, SOLID = 2 * 3 * 4 * 5 * 6 * 7 };
    unsigned marks[SOLID + 1] = {0};
    void *buffer = upload(device, marks, sizeof marks);
    const wf_launch launches[] = {
        {.size = sizeof(wf_launch), .grid = {3}, .block = {5}},
        {.size = sizeof(wf_launch), .grid = {2, 3, 4}, .block = {5, 6, 7}}};
    for (size_t i = 0; i < COUNT_OF(launches); i++)
        assert_ok(wf_kernel_launch(find(device, "mark"), &launches[i], (void *[]){&buffer}));
    download(device, marks, buffer, sizeof marks);
    for (int i = 0; i <= SOLID; i++) assert_int_equal(marks[i], (i < FLAT) + (i < SOLID));
    free_upload(device, buffer);
}

static void a_kernel_may_have_all_the_shared_memory(void **state) {
    wf_device *device = device_under_test(state);
    wf_kernel *kernel = find(device, "relay");
    const uint32_t most = wf_device_properties(device)->max_shared_bytes_per_block;
    unsigned result = 0;
    unsigned value = 1234;
    unsigned words = most / sizeof value;
    void *buffer = upload(device, &result, sizeof result);
    void *arguments[] = {&buffer, &value, &words};
    wf_launch launch = {.size = sizeof launch, .shared_bytes = most + 1, .grid = {1}, .block = {2}};
    assert_fails(wf_kernel_launch(kernel, &launch, arguments), WF_ERROR_ARGUMENT,
                 "launching relay with 1x1x1 blocks of 2x1x1 threads");
    launch.shared_bytes = most;
    assert_ok(wf_kernel_launch(kernel, &launch, arguments));
    download(device, &result, buffer, sizeof result);
    assert_int_equal(result, value);
    free_upload(device, buffer);
}

static uint32_t occupancy(wf_device *device, uint32_t threads, uint32_t shared_bytes) {
    uint32_t blocks = UINT32_MAX;
    assert_ok(wf_kernel_occupancy(find(device, "relay"), threads, shared_bytes, &blocks));
    return blocks;
}

static void occupancy_follows_the_devices_limits(void **state) {
    wf_device *device = device_under_test(state);
    const wf_device_info *properties = wf_device_properties(device);
    assert_int_equal(occupancy(device, 256, 0), properties->max_threads_per_multiprocessor / 256);
    assert_int_equal(occupancy(device, 256, properties->max_shared_bytes_per_block), 1);
    assert_int_equal(occupancy(device, 256, properties->max_shared_bytes_per_block + 1), 0);
    assert_int_equal(occupancy(device, properties->max_threads_per_block + 1, 0), 0);
}

static void a_missing_kernel_and_a_bad_launch_are_named(void **state) {
    wf_device *device = device_under_test(state);
    static const wf_image unbuilt = {0};
    wf_kernel *kernel = NULL;
    assert_fails(wf_image_kernel(device, &wf_image_runtime, "absent", &kernel), WF_ERROR_DEVICE,
                 "finding the kernel absent");
    assert_fails(wf_image_kernel(device, &unbuilt, "mark", &kernel), WF_ERROR_UNAVAILABLE,
                 "not built");
    assert_null(kernel);
    kernel = find(device, "mark");
    assert_fails(wf_kernel_launch(kernel, NULL, NULL), WF_ERROR_ARGUMENT, "launch is NULL");
    assert_fails(wf_kernel_launch(kernel, &(wf_launch){0}, NULL), WF_ERROR_ARGUMENT, "size");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EMULATORS(an_image_is_loaded_once),
        ON_GPUS(a_launch_runs_each_thread_once),
        ON_GPUS(a_kernel_may_have_all_the_shared_memory),
        ON_GPUS(occupancy_follows_the_devices_limits),
        ON_GPUS(a_missing_kernel_and_a_bad_launch_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
