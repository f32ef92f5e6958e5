/* The libcuda loader, against a stand-in. A process loads a driver only once, so each test runs in
 * a child of one that never does. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "gpu/workspace.h"
#include "runtime/child.h"
#include "runtime/fake_cuda/fake.h"
#include "runtime/runtime.h"
#include "support/test.h"

enum { RANGE_BYTES = 1 << 16 };

static const char driver_name[] = "libcuda.so.1";
static fake_state *fake;
static char *unreadable; /* as device memory is, for the CPU */
static int host_value;

static void *load_fake(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    assert_non_null(library);
    fake = dlsym(library, "fake_cuda");
    assert_non_null(fake);
    unreadable = mmap(NULL, RANGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(unreadable != MAP_FAILED);
    fake->range = (fake_range){(uintptr_t)unreadable, RANGE_BYTES, CU_MEMORY_DEVICE, .plain = true};
    return library;
}

/* As another library in the process would. */
static void initialise_fake(void *library) {
    cu_result (*init)(unsigned) = (cu_result(*)(unsigned))dlsym(library, "cuInit");
    assert_int_equal(init(0), CU_OK);
}

static wf_device_info describe(uint32_t index) {
    wf_device_info info = {.size = sizeof info};
    assert_ok(wf_device_describe(index, &info));
    return info;
}

static wf_location locate(const void *pointer) {
    wf_location location;
    assert_ok(wf_locate(pointer, &location));
    return location;
}

static void assert_unusable(const char *listed_id, const char *words) {
    wf_device *device = NULL;
    assert_fails(wf_device_open("cuda", &device), WF_ERROR_UNAVAILABLE, words);
    assert_fails(wf_device_open("cuda:0", &device), WF_ERROR_UNAVAILABLE, words);
    assert_null(device);
    assert_int_equal(wf_device_count(), 2 + (wf_built_in_emulator != NULL));
    wf_device_info info = describe(1);
    assert_string_equal(info.id, listed_id);
    assert_non_null(strstr(info.problem, words));
}

static void the_driver_is_found_on_the_library_path(void) {
    assert_string_equal(describe(1).name, "Fake GPU 0");
}

static void a_missing_symbol_is_named(void) {
    initialise_fake(load_fake("libcuda_incomplete.so.1"));
    assert_unusable("cuda", "too old: libcuda.so.1 lacks cuMemAlloc_v2");
    wf_location location;
    assert_fails(wf_locate(unreadable, &location), WF_ERROR_UNAVAILABLE, "too old");
    assert_null(locate(&host_value).device);
}

static void an_old_driver_is_refused_by_its_version(void) {
    load_fake(driver_name);
    fake->version = 10020;
    assert_unusable("cuda", "too old: it supports CUDA 10.2");
    fake->version = 12000; /* which limits a kernel's arguments to 4 KB */
    assert_unusable("cuda", "too old: it supports CUDA 12.0");
    fake->version = WF_CUDA_TOOLKIT_MAJOR == 12 ? 12010 : 1000 * WF_CUDA_TOOLKIT_MAJOR;
    open_or_skip("cuda");
}

static void a_version_is_named_before_a_missing_symbol(void) {
    load_fake("libcuda_incomplete.so.1");
    fake->version = 11080;
    assert_unusable("cuda", "too old: it supports CUDA 11.8");
}

static void a_driver_that_will_not_start_is_unavailable(void) {
    load_fake(driver_name);
    fake->init_error = CU_UNKNOWN;
    assert_unusable("cuda", "starting the driver failed");
    fake->init_error = CU_SYSTEM_NOT_READY;
    assert_unusable("cuda", "nvidia-fabricmanager");
}

static void no_device_mentions_the_variable_that_hides_them(void) {
    load_fake(driver_name);
    setenv("CUDA_VISIBLE_DEVICES", "7", 1);
    fake->init_error = CU_NO_DEVICE;
    assert_unusable("cuda", "CUDA_VISIBLE_DEVICES is \"7\"");
    fake->init_error = CU_OK;
    fake->gpu_count = 0;
    assert_unusable("cuda", "CUDA_VISIBLE_DEVICES is \"7\"");
    fake->gpu_count = 1;
    open_or_skip("cuda");
}

static void an_unusable_gpu_is_listed_with_its_reason(void) {
    load_fake(driver_name);
    fake->gpus[0] = (fake_gpu){.major = 6, .minor = 1};
    assert_unusable("cuda:0", "compute capability is 6.1, and warpfold needs 7.5");
    assert_string_equal(describe(1).name, "Fake GPU 0");
    fake->gpus[0] = (fake_gpu){.major = 9, .compute_mode = CU_COMPUTE_PROHIBITED};
    assert_unusable("cuda:0", "compute mode is prohibited");
}

static void cuda_is_the_first_usable_gpu(void) {
    load_fake(driver_name);
    fake->gpu_count = 2;
    fake->gpus[0] = (fake_gpu){.major = 7, .minor = 2};
    fake->gpus[1].compute_mode = CU_COMPUTE_PROHIBITED;
    fake->gpus[2] = (fake_gpu){.major = 7, .minor = 5};
    wf_device *device = NULL;
    assert_fails(wf_device_open("cuda", &device), WF_ERROR_UNAVAILABLE, "or later. cuda:1: its");
    fake->gpu_count = 4;
    assert_string_equal(wf_device_properties(open_or_skip("cuda"))->id, "cuda:2");
    assert_ptr_equal(open_or_skip("cuda"), open_or_skip("cuda:2"));
    assert_int_not_equal(wf_device_slot(open_or_skip("cuda:3")),
                         wf_device_slot(open_or_skip("cuda:2")));
    assert_fails(wf_device_open("cuda:4", &device), WF_ERROR_UNAVAILABLE, "last one is cuda:3");
}

static void listing_reads_each_attribute_and_starts_no_context(void) {
    load_fake(driver_name);
    fake->gpu_count = 2;
    assert_int_equal(wf_device_count(), 3 + (wf_built_in_emulator != NULL));
    const wf_device_info info = describe(2);
    assert_string_equal(info.id, "cuda:1");
    assert_string_equal(info.problem, "");
    assert_int_equal(info.memory_bytes, UINT64_C(1) << 34);
    /* From warp_size to max_grid, by cuda.h's numbers. */
    const uint32_t expected[] = {1010, 1009, 1008, 1097, 1081, 1038, 1001,
                                 1039, 1002, 1003, 1004, 1005, 1006, 1007};
    assert_memory_equal((const char *)&info + offsetof(wf_device_info, warp_size), expected,
                        sizeof expected);
    assert_int_equal(fake->gpus[0].retains + fake->gpus[1].retains, 0);
}

static void cores_follow_the_compute_capability(void) {
    load_fake(driver_name);
    const int rows[][3] = {{6, 1, 128}, {7, 5, 64},   {8, 0, 64},   {8, 6, 128}, {8, 9, 128},
                           {9, 0, 128}, {10, 0, 128}, {12, 0, 128}, {42, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        fake->gpus[0] = (fake_gpu){.major = rows[i][0], .minor = rows[i][1]};
        assert_int_equal(describe(1).cores, rows[i][2] * FAKE_MULTIPROCESSORS);
    }
}

static void the_callers_context_and_capture_mode_come_back(void) {
    load_fake(driver_name);
    wf_device *device = open_or_skip("cuda");
    cu_context *const callers[] = {NULL, (cu_context *)&host_value, (cu_context *)&fake->gpus[0]};
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        fake->current = callers[i];
        fake->capture_mode = (int)i;
        assert_ok(wf_stream_synchronize(device, NULL));
        assert_ptr_equal(fake->current, callers[i]);
        assert_int_equal(fake->capture_mode, i);
    }
    assert_int_equal(fake->pushes, 2); /* not when it was current already */
    assert_int_equal(fake->gpus[0].retains, 1);
}

static void a_sticky_error_says_to_restart_and_spares_host_memory(void) {
    load_fake(driver_name);
    wf_device *device = open_or_skip("cuda");
    const cu_result sticky[] = {214, 220, 226, 700, 702, 709, 710, 714,
                                715, 716, 717, 718, 719, 721, 810, 911};
    for (size_t i = 0; i < COUNT_OF(sticky); i++) {
        fake->sticky_error = sticky[i];
        assert_fails(wf_stream_synchronize(device, NULL), WF_ERROR_DEVICE_LOST, "must restart");
    }
    assert_null(fake->current);
    assert_null(locate(&host_value).device);
    wf_location location;
    assert_fails(wf_locate(unreadable, &location), WF_ERROR_DEVICE_LOST, "must restart");
}

static void a_reset_device_is_refused_and_the_others_work(void) {
    load_fake(driver_name);
    fake->gpu_count = 2;
    wf_device *first = open_or_skip("cuda:0"), *second = open_or_skip("cuda:1");
    fake->gpus[0].resets++; /* before warpfold held anything there */
    assert_ok(wf_stream_synchronize(first, NULL));
    assert_ok(wf_stream_synchronize(second, NULL));
    fake->gpus[0].resets++;
    assert_fails(wf_stream_synchronize(first, NULL), WF_ERROR_DEVICE_LOST, "cudaDeviceReset");
    assert_fails(wf_free(first, unreadable), WF_ERROR_DEVICE_LOST, "cudaDeviceReset");
    assert_null(fake->current);
    assert_ok(wf_stream_synchronize(second, NULL));
}

static void an_obstacle_outside_the_process_is_unavailable(void) {
    load_fake(driver_name);
    wf_device *device = open_or_skip("cuda");
    const cu_result errors[] = {36, 46, 102, 209, 221, 222, 223, 802, 805, 807, 809};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        fake->sticky_error = errors[i];
        assert_fails(wf_stream_synchronize(device, NULL), WF_ERROR_UNAVAILABLE, "cuda:0");
    }
}

static void a_gpu_may_not_share_managed_memory(void) {
    load_fake(driver_name);
    fake->gpu_count = 2;
    assert_true(wf_device_shares_managed_memory(open_or_skip("cuda:0")));
    fake->lacks_concurrent_access = true;
    assert_false(wf_device_shares_managed_memory(open_or_skip("cuda:1")));
}

static void pinned_memory_at_another_address_never_reaches_a_kernel(void) {
    load_fake(driver_name);
    fake->range.memory_type = CU_MEMORY_HOST;
    wf_workspace workspace = {.device = open_or_skip("cuda")};
    assert_ok(wf_check_mapped(workspace.device, unreadable, "data"));
    fake->range.device_shift = RANGE_BYTES;
    assert_fails(wf_sum_async(unreadable, 1, WF_F64, unreadable + 8, WF_F64, &workspace, NULL),
                 WF_ERROR_ARGUMENT, "the data is pinned, but cuda:0 doesn't have it");
}

static void a_message_has_the_device_the_action_and_the_drivers_words(void) {
    load_fake(driver_name);
    wf_device *device = open_or_skip("cuda");
    fake->sticky_error = CU_INVALID_VALUE;
    assert_fails(wf_stream_synchronize(device, NULL), WF_ERROR_DEVICE,
                 "cuda:0: waiting for a stream failed: fake text (FAKE_NAME, 1)");
    fake->sticky_error = CU_UNKNOWN;
    assert_fails(wf_stream_synchronize(device, NULL), WF_ERROR_DEVICE, "unnamed error, 999");
}

static void locating_neither_loads_nor_initialises_the_driver(void) {
    assert_null(locate(&host_value).device);
    assert_null(dlerror());
    assert_null(dlopen(driver_name, RTLD_NOW | RTLD_NOLOAD));
    void *library = load_fake(driver_name);
    assert_null(locate(&host_value).device);
    assert_int_equal(fake->initialised_by, 0);
    initialise_fake(library);
    assert_non_null(locate(unreadable).device);
    assert_int_equal(fake->gpus[0].retains, 0);
}

static void only_plain_and_managed_memory_have_a_certain_end(void) {
    load_fake(driver_name);
    fake->gpu_count = 2;
    fake->range.ordinal = 1;
    wf_device *second = open_or_skip("cuda:1");
    const char *inside = unreadable + 100;
    assert_ptr_equal(locate(inside).device, second);
    assert_int_equal(locate(inside).extent, RANGE_BYTES - 100);

    fake->range.plain = false; /* a pool, or virtual memory */
    assert_ptr_equal(locate(inside).device, second);
    assert_int_equal(locate(inside).extent, UINT64_MAX);

    fake->range.memory_type = CU_MEMORY_HOST;
    assert_null(locate(inside).device);
    assert_non_null(locate(inside).pinned_by);
    assert_int_equal(locate(inside).extent, UINT64_MAX);

    fake->range.managed = true;
    assert_true(locate(inside).managed);
    assert_ptr_equal(locate(inside).device, second);
    assert_int_equal(locate(inside).extent, RANGE_BYTES - 100);
    fake->range.ordinal = -1;
    assert_ptr_equal(locate(inside).device, open_or_skip("cuda:0"));
}

/* `device` is the parent's handle, or NULL if it never used the runtime. */
static void gpu_is_refused(void *device) {
    const int calls = fake->calls;
    wf_location location;
    assert_unusable("cuda", "fork");
    assert_fails(wf_locate(unreadable, &location), WF_ERROR_UNAVAILABLE, "fork");
    assert_null(locate(&host_value).device);
    if (!device) return;
    void *pointer = NULL;
    assert_fails(wf_alloc(device, 1, &pointer), WF_ERROR_UNAVAILABLE, "fork");
    assert_fails(wf_stream_synchronize(device, NULL), WF_ERROR_UNAVAILABLE, "fork");
    assert_int_equal(fake->calls, calls);
}

static void a_child_never_calls_its_parents_driver(void) {
    load_fake(driver_name);
    wf_device *device = open_or_skip("cuda");
    assert_true(passes_in_child(gpu_is_refused, device));
    assert_ok(wf_stream_synchronize(device, NULL));
}

static void a_child_is_refused_when_another_library_started_cuda(void) {
    initialise_fake(load_fake(driver_name));
    assert_true(passes_in_child(gpu_is_refused, NULL));
}

static void gpu_works(void *unused) {
    (void)unused;
    assert_ok(wf_stream_synchronize(open_or_skip("cuda"), NULL));
}

static void a_child_may_start_a_driver_that_its_parent_only_loaded(void) {
    load_fake(driver_name);
    assert_null(locate(&host_value).device);
    assert_true(passes_in_child(gpu_works, NULL));
}

static void *keep_locating(void *stop) {
    wf_location location;
    while (!atomic_load((atomic_bool *)stop)) wf_locate(&host_value, &location);
    return NULL;
}

static void host_memory_is_located(void *unused) {
    (void)unused;
    assert_null(locate(&host_value).device);
}

static void a_fork_while_another_thread_locates_does_not_deadlock(void) {
    host_memory_is_located(NULL);
    atomic_bool stop = false;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_locating, &stop), 0);
    for (int i = 0; i < 50; i++) assert_true(passes_in_child(host_memory_is_located, NULL));
    atomic_store(&stop, true);
    pthread_join(thread, NULL);
}

static void a_build_without_nvcc_says_so(void) {
    load_fake(driver_name);
    assert_unusable("cuda:0", "built without nvcc");
}

typedef struct scenario {
    void (*body)(void);
} scenario;

static void play(void *chosen) {
    ((scenario *)chosen)->body();
}

static void run_scenario(void **state) {
    assert_true(passes_in_child(play, *state));
}

#define SCENARIO(body)                                                                             \
    {                                                                                              \
#body, run_scenario, NULL, NULL, &(scenario) {                                             \
            body                                                                                   \
        }                                                                                          \
    }

int main(void) {
    if (WF_CUDA_TOOLKIT_MAJOR == 0) {
        const struct CMUnitTest without_kernels[] = {SCENARIO(a_build_without_nvcc_says_so)};
        return cmocka_run_group_tests(without_kernels, NULL, NULL);
    }
    const struct CMUnitTest tests[] = {
        SCENARIO(the_driver_is_found_on_the_library_path),
        SCENARIO(a_missing_symbol_is_named),
        SCENARIO(an_old_driver_is_refused_by_its_version),
        SCENARIO(a_version_is_named_before_a_missing_symbol),
        SCENARIO(a_driver_that_will_not_start_is_unavailable),
        SCENARIO(no_device_mentions_the_variable_that_hides_them),
        SCENARIO(an_unusable_gpu_is_listed_with_its_reason),
        SCENARIO(cuda_is_the_first_usable_gpu),
        SCENARIO(listing_reads_each_attribute_and_starts_no_context),
        SCENARIO(cores_follow_the_compute_capability),
        SCENARIO(the_callers_context_and_capture_mode_come_back),
        SCENARIO(a_reset_device_is_refused_and_the_others_work),
        SCENARIO(an_obstacle_outside_the_process_is_unavailable),
        SCENARIO(a_gpu_may_not_share_managed_memory),
        SCENARIO(pinned_memory_at_another_address_never_reaches_a_kernel),
        SCENARIO(a_sticky_error_says_to_restart_and_spares_host_memory),
        SCENARIO(a_message_has_the_device_the_action_and_the_drivers_words),
        SCENARIO(locating_neither_loads_nor_initialises_the_driver),
        SCENARIO(only_plain_and_managed_memory_have_a_certain_end),
        SCENARIO(a_child_never_calls_its_parents_driver),
        SCENARIO(a_child_is_refused_when_another_library_started_cuda),
        SCENARIO(a_child_may_start_a_driver_that_its_parent_only_loaded),
        SCENARIO(a_fork_while_another_thread_locates_does_not_deadlock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
