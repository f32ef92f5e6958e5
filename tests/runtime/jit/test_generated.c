/* The library's own kernels, compiled at run time. */
#include <pthread.h>

#include "emulator/emu.h"
#include "gpu/workspace.h"
#include "runtime/jit/sources.h"
#include "support/scratch.h"
#include "support/test.h"

static void *find_sum(void *device) {
    char source[] = SUM_SOURCE(8, 53, 11); /* at an address of its own in each thread */
    wf_kernel *kernel = NULL;
    if (wf_source_kernel(device, source, wf_files_kernels, "wf_sum_kernel", &kernel))
        print_error("%s\n", wf_last_error());
    return kernel;
}

static void a_source_is_kept_once_for_each_device(void **state) {
    wf_device *device = device_under_test(state);
    need_compiler(*state);
    pthread_t thread;
    void *theirs = NULL;
    assert_int_equal(pthread_create(&thread, NULL, find_sum, device), 0);
    void *ours = find_sum(device);
    pthread_join(thread, &theirs);
    assert_non_null(ours);
    assert_ptr_equal(ours, theirs);
    const uint64_t calls = wf_emu_calls(NULL);
    assert_ptr_equal(find_sum(device), ours);
    assert_int_equal(wf_emu_calls(NULL), calls);
    assert_ptr_not_equal(find_sum(open_or_skip("emu:t4")), ours);
}

static void the_compiled_sum_is_exact(void **state) {
    wf_device *device = device_under_test(state);
    need_compiler(*state);
    enum { COUNT = 50001 };
    static double values[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = (i % 3 ? 1e10 : -1e-3) / (i + 1);
    double total = 0;
    void *data = upload(device, values, sizeof values),
         *result = upload(device, &total, sizeof total);
    wf_workspace *workspace = NULL;
    assert_ok(wf_workspace_create(device, &workspace));
    assert_ok(wf_workspace_prepare(workspace, WF_SUM, WF_F64));
    workspace->sum_plans[WF_F64].kernel = find_sum(device);
    assert_non_null(workspace->sum_plans[WF_F64].kernel);
    assert_ok(wf_sum_async(data, COUNT, WF_F64, result, WF_F64, workspace, NULL));
    download(device, &total, result, sizeof total);
    assert_sum(&total, WF_F64, values, COUNT, WF_F64);
    wf_workspace_destroy(workspace);
    free_upload(device, data);
    free_upload(device, result);
}

int main(void) {
    use_scratch_folder();
    const struct CMUnitTest tests[] = {
        ON_DEVICE(a_source_is_kept_once_for_each_device, "emu"),
        ON_GPUS(the_compiled_sum_is_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
