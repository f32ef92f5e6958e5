/* Every driver call of a first use fails in turn, each time in a new process. */
#include <sys/mman.h>

#include "emulator/emu.h"
#include "runtime/child.h"
#include "runtime/runtime.h"
#include "support/test.h"

extern const wf_image wf_image_runtime;

enum { THREADS = 32, BYTES = THREADS * sizeof(unsigned) };

typedef struct job {
    wf_device *device;
    void *buffer, *pinned;
    wf_stream *stream;
    wf_event *event;
    wf_kernel *kernel;
    wf_location location;
    uint32_t blocks;
    double seconds;
    unsigned marks[THREADS];
} job;

enum { STEPS = 19 };

static wf_status take_step(job *work, int step) {
    wf_device *device = work->device;
    wf_stream *stream = work->stream;
    const wf_launch launch = {
        .size = sizeof launch, .grid = {1}, .block = {THREADS}, .stream = stream};
    switch (step) {
    case 0: return wf_device_open("emu", &work->device);
    case 1: return wf_alloc(device, BYTES, &work->buffer);
    case 2: return wf_alloc_pinned(device, BYTES, &work->pinned);
    case 3: return wf_stream_create(device, &work->stream);
    case 4: return wf_event_create(device, &work->event);
    case 5: return wf_locate(work->buffer, &work->location);
    case 6: return wf_image_kernel(device, &wf_image_runtime, "mark", &work->kernel);
    case 7: return wf_kernel_occupancy(work->kernel, THREADS, 0, &work->blocks);
    case 8: return wf_fill_async(device, work->buffer, 0, BYTES, stream);
    case 9: return wf_kernel_launch(work->kernel, &launch, (void *[]){&work->buffer});
    case 10: return wf_event_record(device, work->event, stream);
    case 11: return wf_stream_wait_event(device, NULL, work->event);
    case 12: return wf_event_seconds(device, work->event, work->event, &work->seconds);
    case 13: return wf_copy(device, WF_FROM_DEVICE, work->marks, work->buffer, BYTES, stream);
    case 14: return wf_stream_synchronize(device, stream);
    case 15: return wf_event_destroy(device, work->event);
    case 16: return wf_stream_destroy(device, stream);
    case 17: return wf_free_pinned(device, work->pinned);
    default: return wf_free(device, work->buffer);
    }
}

/* Shared with the child, which reports how many calls it made. */
typedef struct trial {
    uint64_t failing_call, calls;
} trial;

static void run_trial(void *argument) {
    trial *plan = argument;
    job work = {0};
    int failures = 0;
    wf_emu_fail_call(plan->failing_call, CU_UNKNOWN);
    for (int step = 0; step < STEPS; step++) {
        const wf_status status = take_step(&work, step);
        if (!status) continue;
        failures++;
        assert_fails(status, WF_ERROR_DEVICE, "emu: ");
        assert_fails(status, WF_ERROR_DEVICE, "CUDA_ERROR_UNKNOWN");
        assert_ok(take_step(&work, step));
    }
    plan->calls = wf_emu_calls(NULL);
    assert_int_equal(failures, plan->failing_call ? 1 : 0);
    for (int i = 0; i < THREADS; i++) assert_int_equal(work.marks[i], 1);
    assert_int_equal(wf_emu_live_objects(), 1); /* the module */
    cu_context *current = NULL;
    assert_int_equal(wf_emu_driver()->context_current(&current), CU_OK);
    assert_null(current);
}

static void any_failure_is_reported_leaks_nothing_and_can_be_retried(void **state) {
    (void)state;
    trial *plan =
        mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(plan != MAP_FAILED);
    assert_true(passes_in_child(run_trial, plan));
    const uint64_t calls = plan->calls;
    assert_true(calls > STEPS);
    for (plan->failing_call = 1; plan->failing_call <= calls; plan->failing_call++)
        if (!passes_in_child(run_trial, plan))
            fail_msg("with driver call %d failing", (int)plan->failing_call);
    munmap(plan, sizeof *plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_failure_is_reported_leaks_nothing_and_can_be_retried)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
