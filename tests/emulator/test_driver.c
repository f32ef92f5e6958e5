/* The driver calls that run no kernel. */
#include <pthread.h>
#include <string.h>

#include "harness.h"

static cu_result count_before_init;

static void calls_need_init(void **state) {
    (void)state;
    assert_int_equal(count_before_init, CU_NOT_INITIALIZED);
}

static int attribute(int which, cu_device device) {
    int value;
    assert_driver(driver->device_attribute(&value, which, device));
    return value;
}

static void devices_have_their_cards_limits(void **state) {
    (void)state;
    assert_int_equal(attribute(CU_DEVICE_MULTIPROCESSORS, WF_EMU_T4), 40);
    assert_int_equal(attribute(CU_DEVICE_MAX_SHARED_PER_BLOCK, WF_EMU_T4), 65536);
    assert_int_equal(attribute(CU_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR, WF_EMU_T4), 1024);
    assert_int_equal(attribute(CU_DEVICE_MULTIPROCESSORS, WF_EMU_H100), 132);
    assert_int_equal(attribute(CU_DEVICE_MAX_SHARED_PER_BLOCK, WF_EMU_H100), 232448);
    assert_int_equal(attribute(CU_DEVICE_SHARED_PER_MULTIPROCESSOR, WF_EMU_H100), 233472);
    int value;
    assert_int_equal(driver->device_attribute(&value, -1, 0), CU_INVALID_VALUE);
    assert_int_equal(driver->device_get(&value, WF_EMU_DEVICES), CU_INVALID_DEVICE);
}

static void *allocate_elsewhere(void *result) {
    cu_pointer pointer;
    *(cu_result *)result = driver->alloc(&pointer, 1);
    return NULL;
}

static void each_thread_has_its_own_stack_of_contexts(void **state) {
    (void)state;
    cu_result result;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, allocate_elsewhere, &result), 0);
    pthread_join(thread, NULL);
    assert_int_equal(result, CU_INVALID_CONTEXT);

    cu_context *outer, *inner, *seen;
    assert_driver(driver->context_current(&outer));
    assert_driver(driver->context_retain(&inner, WF_EMU_T4));
    assert_driver(driver->context_push(inner));
    assert_driver(driver->context_pop(&seen));
    assert_ptr_equal(seen, inner);
    assert_driver(driver->context_current(&seen));
    assert_ptr_equal(seen, outer);
    assert_int_equal(driver->context_push((cu_context *)&seen), CU_INVALID_CONTEXT);
}

static void a_full_device_refuses_more_until_memory_is_freed(void **state) {
    (void)state;
    size_t total;
    cu_pointer most, rest;
    assert_driver(driver->device_memory(&total, WF_EMU_SMALL));
    assert_driver(driver->alloc(&most, total - 1000));
    assert_int_equal(driver->alloc(&rest, 1001), CU_OUT_OF_MEMORY);
    assert_int_equal(driver->alloc(&rest, SIZE_MAX), CU_OUT_OF_MEMORY);
    assert_driver(driver->free(most));
    assert_driver(driver->alloc(&rest, 1001));
    assert_int_equal(rest % 256, 0);
    assert_int_equal(driver->free(rest + 1), CU_INVALID_VALUE);
    assert_driver(driver->free(rest));
    assert_int_equal(driver->free(rest), CU_INVALID_VALUE);
    assert_int_equal(driver->alloc(&rest, 0), CU_INVALID_VALUE);
}

static void copies_stay_inside_an_allocation(void **state) {
    (void)state;
    cu_pointer memory;
    char text[16] = "abc";
    assert_driver(driver->alloc(&memory, 10));
    assert_driver(driver->copy_to(memory, text, 3, NULL));
    assert_driver(driver->copy_within(memory + 3, memory, 3, NULL));
    assert_driver(driver->fill(memory + 6, '-', 2, NULL));
    assert_int_equal(driver->copy_to(memory + 8, text, 3, NULL), CU_INVALID_VALUE);
    assert_int_equal(driver->copy_within(memory, memory + 8, 3, NULL), CU_INVALID_VALUE);
    assert_int_equal(driver->fill(memory, 0, 11, NULL), CU_INVALID_VALUE);
    assert_int_equal(driver->copy_from(text, memory, 11, NULL), CU_INVALID_VALUE);
    assert_int_equal(driver->copy_from(text, (uintptr_t)text, 1, NULL), CU_INVALID_VALUE);
    assert_driver(driver->copy_from(text, memory, 10, NULL));
    assert_string_equal(text, "abcabc--{{"); /* the last two are still poison */
    assert_driver(driver->free(memory));
}

static void assert_located(cu_pointer pointer, unsigned type, int device, cu_pointer start,
                           size_t bytes) {
    unsigned seen_type = 9;
    int seen_device = 9;
    cu_pointer seen_start = 9;
    size_t seen_bytes = 9;
    int wanted[] = {CU_POINTER_MEMORY_TYPE, CU_POINTER_DEVICE_ORDINAL, CU_POINTER_RANGE_START,
                    CU_POINTER_RANGE_SIZE};
    void *values[] = {&seen_type, &seen_device, &seen_start, &seen_bytes};
    assert_driver(driver->pointer_attributes(4, wanted, values, pointer));
    assert_int_equal(seen_type, type);
    assert_int_equal(seen_device, device);
    assert_int_equal(seen_start, start);
    assert_int_equal(seen_bytes, bytes);
}

static void pointers_are_known_while_they_are_allocated(void **state) {
    cu_pointer blocks[40];
    void *pinned;
    use_device(WF_EMU_H100);
    for (size_t i = 0; i < 40; i++) assert_driver(driver->alloc(&blocks[i], i + 1));
    assert_driver(driver->alloc_host(&pinned, 100, CU_HOST_MAPPED));
    assert_located((uintptr_t)pinned + 99, CU_MEMORY_HOST, WF_EMU_H100, (uintptr_t)pinned, 100);
    assert_located((uintptr_t)state, 0, 0, 0, 0);
    assert_int_equal(driver->free((uintptr_t)pinned), CU_INVALID_VALUE);
    assert_driver(driver->free_host(pinned));
    for (size_t i = 0; i < 40; i++) {
        assert_located(blocks[i] + i, CU_MEMORY_DEVICE, WF_EMU_H100, blocks[i], i + 1);
        assert_located(blocks[i] + i + 1, 0, 0, 0, 0);
        assert_driver(driver->free(blocks[i]));
        assert_located(blocks[i], 0, 0, 0, 0);
    }
    use_device(WF_EMU_SMALL);
}

static void handles_are_checked_and_counted(void **state) {
    (void)state;
    uint64_t before = wf_emu_live_objects();
    wf_stream *stream;
    cu_module *module;
    cu_function *kernel;
    assert_driver(driver->stream_create(&stream, CU_STREAM_NON_BLOCKING));
    assert_int_equal(driver->module_load(&module, "not an image"), CU_INVALID_IMAGE);
    assert_driver(driver->module_load(&module, wf_image_emu_times2.emulator));
    assert_int_equal(driver->module_function(&kernel, module, "absent"), CU_NOT_FOUND);
    assert_driver(driver->module_function(&kernel, module, "scale"));
    assert_int_equal(wf_emu_live_objects(), before + 2);

    assert_int_equal(driver->event_synchronize((wf_event *)stream), CU_INVALID_HANDLE);
    use_device(WF_EMU_T4);
    assert_int_equal(driver->stream_synchronize(stream), CU_INVALID_HANDLE);
    assert_int_equal(launch(kernel, 1, 1, 0, NULL), CU_INVALID_HANDLE);
    use_device(WF_EMU_SMALL);

    assert_driver(driver->stream_destroy(stream));
    assert_driver(driver->module_unload(module));
    assert_int_equal(driver->stream_synchronize(stream), CU_INVALID_HANDLE);
    assert_int_equal(launch(kernel, 1, 1, 0, NULL), CU_INVALID_HANDLE);
    assert_int_equal(wf_emu_live_objects(), before);
}

static void events_time_what_lies_between_them(void **state) {
    (void)state;
    wf_event *start, *end;
    float milliseconds;
    assert_driver(driver->event_create(&start, 0));
    assert_driver(driver->event_create(&end, 0));
    assert_driver(driver->event_record(start, NULL));
    assert_int_equal(driver->event_elapsed(&milliseconds, start, end), CU_INVALID_HANDLE);
    nanosleep(&(struct timespec){.tv_nsec = 3000000}, NULL);
    assert_driver(driver->event_record(end, NULL));
    assert_driver(driver->stream_wait_event(NULL, end, 0));
    assert_driver(driver->event_elapsed(&milliseconds, start, end));
    assert_true(milliseconds >= 3 && milliseconds < 3000);
    assert_driver(driver->event_destroy(start));
    assert_driver(driver->event_destroy(end));
}

static void the_nth_call_fails_once_and_does_nothing(void **state) {
    (void)state;
    uint64_t calls = wf_emu_calls(NULL), allocs = wf_emu_calls("alloc");
    uint64_t objects = wf_emu_live_objects();
    cu_pointer memory;
    const char *name;
    wf_emu_fail_call(2, CU_ILLEGAL_ADDRESS);
    assert_driver(driver->stream_synchronize(NULL));
    assert_driver(driver->error_name(CU_ILLEGAL_ADDRESS, &name));
    assert_string_equal(name, "CUDA_ERROR_ILLEGAL_ADDRESS");
    assert_int_equal(driver->alloc(&memory, 8), CU_ILLEGAL_ADDRESS);
    assert_int_equal(wf_emu_live_objects(), objects);
    assert_driver(driver->alloc(&memory, 8));
    wf_emu_fail_call(1, CU_UNKNOWN);
    wf_emu_fail_call(0, CU_UNKNOWN);
    assert_driver(driver->free(memory));
    assert_int_equal(wf_emu_calls(NULL), calls + 4);
    assert_int_equal(wf_emu_calls("alloc"), allocs + 2);
}

int main(void) {
    int count;
    count_before_init = wf_emu_driver()->device_count(&count);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_need_init),
        cmocka_unit_test(devices_have_their_cards_limits),
        cmocka_unit_test(each_thread_has_its_own_stack_of_contexts),
        cmocka_unit_test(a_full_device_refuses_more_until_memory_is_freed),
        cmocka_unit_test(copies_stay_inside_an_allocation),
        cmocka_unit_test(pointers_are_known_while_they_are_allocated),
        cmocka_unit_test(handles_are_checked_and_counted),
        cmocka_unit_test(events_time_what_lies_between_them),
        cmocka_unit_test(the_nth_call_fails_once_and_does_nothing),
    };
    return cmocka_run_group_tests(tests, start_driver, NULL);
}
