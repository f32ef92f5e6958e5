/* Reductions on a device that fails. Each trial has a new process, so it can be a first use. */
#include <stdlib.h>
#include <sys/mman.h>

#include "api/calls.h"
#include "emulator/emu.h"
#include "runtime/child.h"

/* The driver calls are the same for any length, and one block is the cheapest to emulate. */
enum { COUNT = 203 };

typedef enum route {
    RESIDENT,
    UPLOADED,
    DOWNLOADED,
    ACCUMULATING,
    QUEUED,
    KEPT_ON_GPU,
    ROUTES
} route;

/* Shared with the child. */
typedef struct trial {
    route route;
    bool warm;
    cu_result error;
    uint64_t failing_call;   /* 0 for the clean run, which sets the next two */
    uint64_t calls, objects; /* made by one sum; alive at the end */
} trial;

typedef struct job {
    wf_device *device;
    float *values, *data;
    double *result; /* pinned */
    wf_accumulator *accumulator;
    wf_workspace *workspace;
    uint64_t calls; /* made before keep_on_gpu cleaned up */
} job;

static wf_status queue_and_wait(job *work) {
    wf_status status = WF_OK;
    if (!work->workspace) status = wf_workspace_create(work->device, &work->workspace);
    if (!status)
        status =
            wf_sum_async(work->data, COUNT, WF_F32, work->result, WF_F64, work->workspace, NULL);
    return status ? status : wf_workspace_check(work->workspace, NULL);
}

/* The whole life of an accumulator on the GPU, with a strided view among its arrays. */
static wf_status keep_on_gpu(job *work) {
    const wf_options options = options_for(work->device);
    const wf_array halves[] = {{work->data, WF_F32, 1, {COUNT / 2 + 1}, {2}},
                               {work->data + 1, WF_F32, 1, {COUNT / 2}, {2}}};
    wf_accumulator *stats = NULL;
    wf_status status = wf_accumulator_create(WF_KEEP_STATS, &options, &stats);
    if (!status) status = wf_accumulator_add_arrays(stats, halves, NULL, 2, NULL);
    if (!status) status = wf_accumulator_merge(stats, work->accumulator, NULL);
    if (!status) status = wf_accumulator_result(stats, WF_SUM, work->result, WF_F64, NULL);
    wf_emu_fail_call(0, CU_OK); /* destroying has no status to report a failure with */
    work->calls = wf_emu_calls(NULL);
    wf_accumulator_destroy(stats);
    return status;
}

static wf_status attempt(job *work, route way) {
    wf_options options = {.size = sizeof options, .device = work->device};
    if (way == DOWNLOADED) options.device = open_or_skip("cpu");
    if (way == QUEUED) return queue_and_wait(work);
    if (way == KEPT_ON_GPU) return keep_on_gpu(work);
    if (way == ACCUMULATING)
        return wf_accumulator_add(work->accumulator, work->values, COUNT, WF_F32, &options);
    const float *data = way == UPLOADED ? work->values : work->data;
    return wf_sum(data, COUNT, WF_F32, work->result, WF_F64, &options);
}

static void prepare_job(job *work, const char *id) {
    *work = (job){.device = open_or_skip(id), .values = new_samples(COUNT, WF_F32, WF_SAMPLE_WIDE)};
    work->data = upload(work->device, work->values, COUNT * sizeof(float));
    assert_ok(wf_alloc_pinned(work->device, sizeof(double), (void **)&work->result));
    assert_ok(wf_accumulator_create(WF_KEEP_STATS, NULL, &work->accumulator));
}

/* An accumulator must hold the data once for each success, and nothing of a failure. */
static void assert_right(job *work, route way, uint64_t successes) {
    if (way != ACCUMULATING) {
        assert_sum(work->result, WF_F64, work->values, COUNT, WF_F32);
        return;
    }
    truth known;
    truth_init(&known);
    for (uint64_t i = 0; i < successes; i++) truth_add_vector(&known, work->values, COUNT, WF_F32);
    assert_accumulated(work->accumulator, &known);
    truth_clear(&known);
}

static void run_trial(void *argument) {
    trial *plan = argument;
    job work;
    prepare_job(&work, "emu");
    if (plan->warm) assert_ok(attempt(&work, plan->route));
    *work.result = -1;
    const uint64_t calls = wf_emu_calls(NULL);
    wf_emu_fail_call(plan->failing_call, plan->error);
    wf_status status = attempt(&work, plan->route);
    if (plan->failing_call) {
        const bool memory = plan->error == CU_OUT_OF_MEMORY;
        assert_fails(status, memory ? WF_ERROR_MEMORY : WF_ERROR_DEVICE,
                     memory ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_UNKNOWN");
        assert_true(plan->route == QUEUED || *work.result == -1);
        status = attempt(&work, plan->route);
    } else {
        plan->calls = (plan->route == KEPT_ON_GPU ? work.calls : wf_emu_calls(NULL)) - calls;
        plan->objects = wf_emu_live_objects();
    }
    assert_ok(status);
    assert_right(&work, plan->route, 1 + plan->warm);
    assert_int_equal(wf_emu_live_objects(), plan->objects);
    cu_context *current = NULL;
    assert_int_equal(wf_emu_driver()->context_current(&current), CU_OK);
    assert_null(current);
}

static void sweep(bool warm, cu_result error) {
    trial *plan =
        mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(plan != MAP_FAILED);
    for (route way = 0; way < ROUTES; way++) {
        *plan = (trial){.route = way, .warm = warm, .error = error};
        for (; plan->failing_call <= plan->calls; plan->failing_call++)
            if (!passes_in_child(run_trial, plan))
                fail_msg("on route %d, with driver call %d of %d failing", way,
                         (int)plan->failing_call, (int)plan->calls);
        assert_true(plan->calls > 0);
    }
    munmap(plan, sizeof *plan);
}

static void any_call_of_a_first_reduction_may_fail(void **state) {
    (void)state;
    sweep(false, CU_UNKNOWN);
    sweep(false, CU_OUT_OF_MEMORY);
}

static void any_call_of_a_later_reduction_may_fail(void **state) {
    (void)state;
    sweep(true, CU_UNKNOWN);
}

/* Two segments of host data, whose copies and results are on the device for each call. */
typedef struct segments {
    wf_array x, offsets;
    wf_options options;
    wf_accumulator *sums; /* NULL for wf_reduce_segments */
    double results[2];
} segments;

static wf_status sum_segments(segments *work) {
    if (!work->sums)
        return wf_reduce_segments(WF_SUM, &work->x, NULL, &work->offsets, work->results, WF_F64,
                                  &work->options);
    return wf_accumulator_add_segments(work->sums, &work->x, NULL, &work->offsets, &work->options);
}

static void sweep_segments(void *argument) {
    static const float values[] = {1, 2, 4, 8, 16};
    static const int32_t ends[] = {0, 2, 5};
    segments work = {wf_vector(values, 5, WF_F32),
                     wf_vector(ends, 3, WF_I32),
                     options_for(open_or_skip("emu")),
                     argument,
                     {0}};
    assert_ok(sum_segments(&work));
    const uint64_t before = wf_emu_calls(NULL);
    assert_ok(sum_segments(&work));
    const uint64_t calls = wf_emu_calls(NULL) - before;
    uint64_t successes = 2;
    for (uint64_t failing = 1; failing <= calls; failing++) {
        const uint64_t objects = wf_emu_live_objects();
        wf_emu_fail_call(failing, CU_UNKNOWN);
        const wf_status status = sum_segments(&work);
        wf_emu_fail_call(0, CU_OK);
        /* Only a failure to free a copy, when the results are complete, goes unreported. */
        if (status) assert_fails(status, WF_ERROR_DEVICE, "CUDA_ERROR_UNKNOWN");
        assert_ok(sum_segments(&work));
        assert_in_range(wf_emu_live_objects(), objects, objects + !status);
        successes += 1 + !status;
        if (work.sums)
            assert_ok(wf_accumulator_result(work.sums, WF_SUM, work.results, WF_F64, NULL));
        const double times = work.sums ? (double)successes : 1;
        assert_true(work.results[0] == 3 * times && work.results[1] == 28 * times);
    }
    assert_true(successes < 2 + 2 * calls);
}

static void any_call_of_a_reduction_of_segments_may_fail(void **state) {
    (void)state;
    wf_accumulator *sums = NULL;
    assert_ok(wf_accumulator_create_shaped(WF_KEEP(WF_SUM), 1, (uint64_t[]){2}, NULL, &sums));
    assert_true(passes_in_child(sweep_segments, NULL));
    assert_true(passes_in_child(sweep_segments, sums));
    wf_accumulator_destroy(sums);
}

static void fail_after_bad_offsets(void *unused) {
    (void)unused;
    typedef struct pinned {
        float values[3], sums[2];
        int32_t good[3], bad[3];
    } pinned;
    wf_device *device = open_or_skip("emu");
    wf_workspace *workspace;
    pinned *at;
    assert_ok(wf_workspace_create(device, &workspace));
    assert_ok(wf_alloc_pinned(device, sizeof *at, (void **)&at));
    const wf_array x = wf_vector(at->values, 3, WF_F32), good = wf_vector(at->good, 3, WF_I32),
                   bad = wf_vector(at->bad, 3, WF_I32);
    wf_status status = WF_ERROR_DEVICE;
    for (uint64_t failing = 1; status; failing++) {
        *at = (pinned){{1, 2, 4}, {0}, {0, 1, 3}, {0, 3, 1}};
        wf_emu_fail_call(failing, CU_UNKNOWN);
        status =
            wf_reduce_segments_async(WF_SUM, &x, NULL, &bad, at->sums, WF_F32, workspace, NULL);
        wf_emu_fail_call(0, CU_OK);
        (void)wf_workspace_check(workspace, NULL);
        assert_ok(
            wf_reduce_segments_async(WF_SUM, &x, NULL, &good, at->sums, WF_F32, workspace, NULL));
        assert_ok(wf_workspace_check(workspace, NULL));
        assert_true(at->sums[0] == 1 && at->sums[1] == 6);
    }
    assert_ok(wf_free_pinned(device, at));
    wf_workspace_destroy(workspace);
}

static void a_failed_launch_after_bad_offsets_leaves_the_workspace_sound(void **state) {
    (void)state;
    assert_true(passes_in_child(fail_after_bad_offsets, NULL));
}

static void lose_the_device(void *unused) {
    (void)unused;
    job work;
    prepare_job(&work, "emu");
    wf_emu_fail_call(2, CU_ILLEGAL_ADDRESS);
    assert_fails(attempt(&work, RESIDENT), WF_ERROR_DEVICE_LOST, "restart");
    double sum = 0;
    assert_ok(wf_sum(work.values, COUNT, WF_F32, &sum, WF_F64, NULL));
    assert_sum(&sum, WF_F64, work.values, COUNT, WF_F32);
}

static void a_lost_device_leaves_the_cpu_working(void **state) {
    (void)state;
    assert_true(passes_in_child(lose_the_device, NULL));
}

/* Last in the list, since it uses a device in this process. */
static void a_full_gpu_gives_an_error_and_recovers(void **state) {
    job work;
    prepare_job(&work, *state);
    void *ballast[4096];
    size_t held = 0;
    for (uint64_t bytes = UINT64_C(1) << 40; bytes; bytes /= 2)
        while (held < COUNT_OF(ballast) && !wf_alloc(work.device, bytes, &ballast[held])) held++;
    const wf_status status = attempt(&work, UPLOADED);
    const bool reported = status_matches(status, WF_ERROR_MEMORY, "out of memory");
    while (held) assert_ok(wf_free(work.device, ballast[--held]));
    assert_true(reported);
    assert_ok(attempt(&work, UPLOADED));
    assert_right(&work, UPLOADED, 1);

    wf_accumulator_destroy(work.accumulator);
    assert_ok(wf_free_pinned(work.device, work.result));
    free_upload(work.device, work.data);
    free(work.values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_call_of_a_first_reduction_may_fail),
        cmocka_unit_test(any_call_of_a_later_reduction_may_fail),
        cmocka_unit_test(any_call_of_a_reduction_of_segments_may_fail),
        cmocka_unit_test(a_failed_launch_after_bad_offsets_leaves_the_workspace_sound),
        cmocka_unit_test(a_lost_device_leaves_the_cpu_working),
        ON_DEVICE(a_full_gpu_gives_an_error_and_recovers, "emu"),
        ON_DEVICE(a_full_gpu_gives_an_error_and_recovers, "cuda"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
