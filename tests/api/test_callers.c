/* Callers with their own floating-point modes, threads and children. */
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "api/ways.h"
#include "runtime/child.h"

/* The control register, and its bits that flush subnormal inputs and results to zero. */
#if defined(__x86_64__)
enum { FLUSH_TO_ZERO = 0x8040 };
#define read_control __builtin_ia32_stmxcsr
#define write_control __builtin_ia32_ldmxcsr
#else
enum { FLUSH_TO_ZERO = 1 << 24 };

static unsigned read_control(void) {
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return (unsigned)control;
}

static void write_control(unsigned control) {
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)control));
}
#endif

enum { COUNT = 300007 }; /* enough for several threads and blocks */

static void assert_sum_in_every_mode(wf_device *device, const void *values, wf_type type) {
    static const int roundings[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    oracle_result expected;
    assert_true(oracle_sum(values, COUNT, type, type, &expected));
    void *data = upload(device, values, COUNT * wf_type_size(type));
    const sum_way ways = count_ways(device);
    for (size_t i = 0; i < COUNT_OF(roundings); i++)
        for (sum_way way = BLOCKING; way < ways; way++) {
            fesetround(roundings[i]);
            feclearexcept(FE_ALL_EXCEPT);
            if (roundings[i] != FE_UPWARD) write_control(read_control() | FLUSH_TO_ZERO);
            const unsigned before = read_control();
            oracle_result result = {0};
            const wf_status status = sum_by(way, device, data, COUNT, type, &result, type);
            const unsigned after = read_control();
            fesetenv(FE_DFL_ENV);
            assert_ok(status);
            assert_int_equal(after, before);
            assert_bits(&result, &expected, type);
        }
    free_upload(device, data);
}

static void the_callers_mode_is_ignored_and_kept(void **state) {
    wf_device *device = device_under_test(state);
    for (wf_type type = 0; (type = next_floating_type(type));) {
        void *values = new_samples(COUNT, type, WF_SAMPLE_NORMAL);
        assert_sum_in_every_mode(device, values, type);
        /* Subnormal in every type, and sparse, so that f32's and f64's sums are subnormal too. */
        for (uint64_t i = 0; i < COUNT; i++)
            wf_sample_store_bits(values, i, type, i % 7 ? 0 : i % 101);
        assert_sum_in_every_mode(device, values, type);
        free(values);
    }
}

typedef struct caller {
    pthread_t thread;
    wf_options options;
    wf_type type;
    void *data;
    oracle_result expected;
    atomic_bool stop;
    int faults;
} caller;

static bool sum_is_right(const caller *task) {
    oracle_result result = {0};
    const wf_status status = wf_sum(task->data, COUNT, task->type, &result, WF_F64, &task->options);
    return status == WF_OK && result.word[0] == task->expected.word[0];
}

static void *keep_summing(void *argument) {
    caller *task = argument;
    for (int round = 0; round < 8 || !atomic_load(&task->stop); round++)
        task->faults += !sum_is_right(task);
    return NULL;
}

/* `home` has the data, and `device` sums it. */
static void prepare_caller(caller *task, wf_device *home, wf_device *device, wf_type type) {
    *task = (caller){.options = {.size = sizeof(wf_options), .device = device}, .type = type};
    void *values = new_samples(COUNT, type, WF_SAMPLE_WIDE);
    assert_true(oracle_sum(values, COUNT, type, WF_F64, &task->expected));
    task->data = upload(home, values, COUNT * wf_type_size(type));
    free(values);
}

static void start_caller(caller *task) {
    assert_int_equal(pthread_create(&task->thread, NULL, keep_summing, task), 0);
}

static void stop_caller(caller *task) {
    atomic_store(&task->stop, true);
    pthread_join(task->thread, NULL);
}

static void several_threads_sum_at_once(void **state) {
    wf_device *homes[] = {device_under_test(state), open_or_skip("cpu")};
    static caller callers[6];
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        prepare_caller(&callers[i], homes[i % 2], homes[0], WF_F64 - (wf_type)i);
    for (size_t i = 0; i < COUNT_OF(callers); i++) start_caller(&callers[i]);
    for (size_t i = 0; i < COUNT_OF(callers); i++) stop_caller(&callers[i]);
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        assert_int_equal(callers[i].faults, 0);
        free_upload(homes[i % 2], callers[i].data);
    }
}

static void sum_in_child(void *task) {
    assert_true(sum_is_right(task));
}

static void a_child_forked_during_a_sum_can_sum(void **state) {
    wf_device *device = device_under_test(state);
    static caller task;
    prepare_caller(&task, device, device, WF_F32);
    start_caller(&task);
    bool passed = true;
    for (int i = 0; passed && i < 20; i++) passed = passes_in_child(sum_in_child, &task);
    stop_caller(&task);
    assert_true(passed);
    assert_int_equal(task.faults, 0);
    free_upload(device, task.data);
}

static void only_the_cpu_works(void *argument) {
    const caller *task = argument;
    const double host[] = {1, 2};
    double sum = 0;
    assert_fails(wf_sum(task->data, COUNT, task->type, &sum, WF_F64, NULL), WF_ERROR_UNAVAILABLE,
                 "fork");
    assert_fails(wf_sum(host, 2, WF_F64, &sum, WF_F64, &task->options), WF_ERROR_UNAVAILABLE,
                 "fork");
    assert_ok(wf_sum(host, 2, WF_F64, &sum, WF_F64, NULL));
    assert_true(sum == 3);
}

static void a_child_is_refused_its_parents_gpu(void **state) {
    wf_device *device = device_under_test(state);
    caller task;
    prepare_caller(&task, device, device, WF_F32);
    assert_true(sum_is_right(&task));
    assert_true(passes_in_child(only_the_cpu_works, &task));
    assert_true(sum_is_right(&task));
    free_upload(device, task.data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DEVICE(several_threads_sum_at_once, "cpu"),
        ON_DEVICE(several_threads_sum_at_once, "emu"),
        ON_DEVICE(several_threads_sum_at_once, "cuda"),
        ON_DEVICE(the_callers_mode_is_ignored_and_kept, "cpu"),
        ON_DEVICE(the_callers_mode_is_ignored_and_kept, "emu"),
        ON_DEVICE(the_callers_mode_is_ignored_and_kept, "cuda"),
        ON_DEVICE(a_child_forked_during_a_sum_can_sum, "cpu"),
        ON_DEVICE(a_child_forked_during_a_sum_can_sum, "emu"),
        ON_DEVICE(a_child_is_refused_its_parents_gpu, "cuda"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
