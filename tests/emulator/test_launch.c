/* Launches: their arguments and limits, and several at once. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"
#include "support/asserts.h"

enum { COUNT = 500, THREADS = 128, BLOCKS = 4, POISON = 0x7b7b7b7b };

/* As in scale.cu. */
typedef struct affine {
    char unused;
    double offset;
} affine;

/* Asserts nothing, so that any thread or process may call it. */
static bool scales_by(cu_function *kernel, unsigned factor, unsigned *found) {
    unsigned values[COUNT], *pointer = values;
    short count = COUNT;
    affine terms = {.offset = 7};
    for (unsigned i = 0; i < COUNT; i++) values[i] = i;
    if (launch(kernel, BLOCKS, THREADS, 0, (void *[]){&count, &terms, &pointer, &found}))
        return false;
    for (unsigned i = 0; i < COUNT; i++)
        if (values[i] != i * factor + 7) return false;
    return true;
}

static void images_of_one_source_keep_apart(void **state) {
    (void)state;
    assert_true(scales_by(load_kernel(&wf_image_emu_times2, "scale"), 2, NULL));
    assert_true(scales_by(load_kernel(&wf_image_emu_times3, "scale"), 3, NULL));
}

static void every_block_finds_shared_memory_poisoned(void **state) {
    (void)state;
    unsigned found[BLOCKS * THREADS] = {0}, *pointer = found;
    assert_true(scales_by(load_kernel(&wf_image_emu_times2, "scale"), 2, found));
    for (int i = 0; i < BLOCKS * THREADS; i++) assert_int_equal(found[i], POISON);

    cu_function *dynamic = load_kernel(&wf_image_emu_faults, "writes_shared");
    int index = 0;
    for (int turn = 0; turn < 2; turn++) {
        found[0] = 0;
        assert_driver(launch(dynamic, 1, 1, 20, (void *[]){&pointer, &index}));
        assert_int_equal(found[0], POISON);
    }
}

static void shapes_beyond_the_limits_are_refused(void **state) {
    (void)state;
    static const unsigned shapes[][6] = {
        {0, 1, 1, 1, 1, 1},     {1, 1, 1, 1, 0, 1},     {1U << 31, 1, 1, 1, 1, 1},
        {1, 65536, 1, 1, 1, 1}, {1, 1, 65536, 1, 1, 1}, {1, 1, 1, 1025, 1, 1},
        {1, 1, 1, 1, 1, 65},    {1, 1, 1, 32, 33, 1},   {1, 1, 1, 65536, 65536, 1}};
    cu_function *kernel = load_kernel(&wf_image_emu_faults, "writes_global");
    unsigned word = 1, *pointer = &word;
    int index = 0;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        const unsigned *size = shapes[i];
        assert_int_equal(driver->launch(kernel, size[0], size[1], size[2], size[3], size[4],
                                        size[5], 0, NULL, (void *[]){&pointer, &index}, NULL),
                         CU_INVALID_VALUE);
    }
    assert_int_equal(launch(kernel, 1, 1, 0, NULL), CU_INVALID_VALUE);
    assert_int_equal(word, 1);
}

static cu_result launch_on_nothing(cu_function *scale, unsigned threads, unsigned shared_bytes) {
    affine zeros = {0};
    return launch(scale, 1, threads, shared_bytes,
                  (void *[]){&zeros, &zeros, &zeros.offset, &zeros.offset});
}

static void launch_bounds_are_enforced(void **state) {
    (void)state;
#ifdef __clang__
    skip_because("the emulator ignores __launch_bounds__ in a Clang build");
#endif
    cu_function *kernel = load_kernel(&wf_image_emu_times2, "scale");
    int threads;
    assert_driver(driver->function_attribute(&threads, CU_FUNCTION_MAX_THREADS, kernel));
    assert_int_equal(threads, THREADS);
    assert_int_equal(launch_on_nothing(kernel, THREADS + 1, 0), CU_INVALID_VALUE);
}

static void static_shared_memory_counts_toward_the_limit(void **state) {
    (void)state;
    cu_function *kernel = load_kernel(&wf_image_emu_times2, "scale");
    int bytes;
    assert_driver(driver->function_attribute(&bytes, CU_FUNCTION_STATIC_SHARED, kernel));
    assert_int_equal(bytes, 1024);
    assert_driver(launch_on_nothing(kernel, THREADS, 47 << 10));
    assert_int_equal(launch_on_nothing(kernel, THREADS, (47 << 10) + 1), CU_INVALID_VALUE);
}

static void check_shared_limit(cu_device device, int limit) {
    use_device(device);
    cu_function *kernel = load_kernel(&wf_image_emu_faults, "writes_shared");
    unsigned word, *pointer = &word;
    int last = limit / 4 - 1, which = CU_FUNCTION_MAX_DYNAMIC_SHARED;
    void *arguments[] = {&pointer, &last};
    assert_int_equal(launch(kernel, 1, 1, (48 << 10) + 1, arguments), CU_INVALID_VALUE);
    assert_int_equal(driver->function_set_attribute(kernel, which, limit + 1), CU_INVALID_VALUE);
    assert_driver(driver->function_set_attribute(kernel, which, limit));
    assert_int_equal(launch(kernel, 1, 1, limit + 1, arguments), CU_INVALID_VALUE);
    assert_driver(launch(kernel, 1, 1, limit, arguments));
    assert_driver(driver->stream_synchronize(NULL));
}

static void more_shared_memory_must_be_asked_for(void **state) {
    (void)state;
    check_shared_limit(WF_EMU_H100, 227 << 10);
    check_shared_limit(WF_EMU_T4, 64 << 10);
    check_shared_limit(WF_EMU_SMALL, 64 << 10);
}

static int occupancy(cu_device device, int threads, size_t shared_bytes) {
    int blocks;
    use_device(device);
    cu_function *kernel = load_kernel(&wf_image_emu_faults, "writes_shared");
    assert_driver(driver->occupancy(&blocks, kernel, threads, shared_bytes));
    use_device(WF_EMU_SMALL);
    return blocks;
}

static void occupancy_follows_the_tightest_limit(void **state) {
    (void)state;
    assert_int_equal(occupancy(WF_EMU_T4, 32, 0), 16);
    assert_int_equal(occupancy(WF_EMU_T4, 225, 0), 4);
    assert_int_equal(occupancy(WF_EMU_T4, 32, 32 << 10), 2);
    assert_int_equal(occupancy(WF_EMU_T4, 32, (32 << 10) + 1), 1);
    assert_int_equal(occupancy(WF_EMU_T4, 32, 49 << 10), 0);
    assert_int_equal(occupancy(WF_EMU_H100, 32, 0), 32);
    assert_int_equal(occupancy(WF_EMU_H100, 1024, 0), 2);
    assert_int_equal(occupancy(WF_EMU_H100, 32, 37 << 10), 6);
    assert_int_equal(occupancy(WF_EMU_H100, 32, 38 << 10), 5);
}

typedef struct launcher {
    pthread_t thread;
    cu_context *context;
    cu_function *kernel;
    unsigned factor, right;
} launcher;

enum { LAUNCHERS = 4, LAUNCHES = 100 };

static void *launch_often(void *argument) {
    launcher *self = argument;
    if (driver->context_push(self->context)) return NULL;
    for (int i = 0; i < LAUNCHES; i++) self->right += scales_by(self->kernel, self->factor, NULL);
    return NULL;
}

static void start_launchers(launcher *launchers) {
    for (unsigned i = 0; i < LAUNCHERS; i++) {
        const wf_image *image = i % 2 ? &wf_image_emu_times3 : &wf_image_emu_times2;
        launchers[i] = (launcher){.kernel = load_kernel(image, "scale"), .factor = 2 + i % 2};
        assert_driver(driver->context_current(&launchers[i].context));
        assert_int_equal(pthread_create(&launchers[i].thread, NULL, launch_often, &launchers[i]),
                         0);
    }
}

static void join_launchers(launcher *launchers) {
    for (int i = 0; i < LAUNCHERS; i++) pthread_join(launchers[i].thread, NULL);
    for (int i = 0; i < LAUNCHERS; i++) assert_int_equal(launchers[i].right, LAUNCHES);
}

static void several_threads_launch_at_once(void **state) {
    (void)state;
    launcher launchers[LAUNCHERS];
    start_launchers(launchers);
    join_launchers(launchers);
}

static void a_child_forked_amid_launches_can_launch(void **state) {
    (void)state;
#if defined(UNDER_QEMU) || defined(__SANITIZE_THREAD__)
    skip_because("qemu-user and ThreadSanitizer can't start threads in a threaded process's child");
#endif
    cu_function *kernel = load_kernel(&wf_image_emu_times2, "scale");
    launcher launchers[LAUNCHERS];
    start_launchers(launchers);
    int right = 0;
    for (int i = 0; i < 5; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(scales_by(kernel, 2, NULL) ? 0 : 1);
        }
        int status;
        right += child > 0 && waitpid(child, &status, 0) == child && status == 0;
    }
    join_launchers(launchers);
    assert_int_equal(right, 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(images_of_one_source_keep_apart),
        cmocka_unit_test(every_block_finds_shared_memory_poisoned),
        cmocka_unit_test(shapes_beyond_the_limits_are_refused),
        cmocka_unit_test(launch_bounds_are_enforced),
        cmocka_unit_test(static_shared_memory_counts_toward_the_limit),
        cmocka_unit_test(more_shared_memory_must_be_asked_for),
        cmocka_unit_test(occupancy_follows_the_tightest_limit),
        cmocka_unit_test(several_threads_launch_at_once),
        cmocka_unit_test(a_child_forked_amid_launches_can_launch),
    };
    return cmocka_run_group_tests(tests, start_driver, NULL);
}
