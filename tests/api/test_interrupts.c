/* A call that is interrupted at any of its polls fails, and leaves its accumulator as it was. */
#include <stdlib.h>
#include <string.h>

#include "os/pool.h"
#include "os/threads.h"
#include "support/test.h"

enum { ROWS = 700, COLUMNS = 600, COUNT = ROWS * COLUMNS };

static double values[COUNT], results[ROWS];

typedef struct countdown {
    wf_interrupt interrupt;
    uint64_t polls_left;
} countdown;

static bool count_down(wf_interrupt *interrupt) {
    assert_true(wf_thread_is_main());
    return --((countdown *)interrupt)->polls_left == 0;
}

typedef struct job {
    wf_op op;
    uint32_t axes, threads;
    wf_accumulator *accumulator; /* NULL for a reduction in one call */
} job;

static wf_status run(const job *work) {
    const wf_array x = {values, WF_F64, 2, {ROWS, COLUMNS}, {COLUMNS, 1}};
    const wf_options options = {.size = sizeof options, .threads = work->threads};
    if (work->accumulator)
        return wf_accumulator_add_axes(work->accumulator, &x, NULL, work->axes, &options);
    return wf_reduce_axes(work->op, &x, NULL, work->axes, results, WF_F64, &options);
}

/* Whether the call had that many polls. */
static bool is_stopped_at(const job *work, uint64_t poll) {
    countdown timer = {{.poll = count_down}, poll};
    wf_interrupt_set(&timer.interrupt);
    const wf_status status = run(work);
    wf_interrupt_set(NULL);
    if (timer.interrupt.requested)
        assert_fails(status, WF_ERROR_SYSTEM, "interrupted");
    else
        assert_ok(status);
    return timer.interrupt.requested;
}

static void a_reduction_fails_or_is_whole(void **state) {
    (void)state;
    static double whole[ROWS];
    for (wf_op op = 1; op < WF_OP_END; op++)
        for (uint32_t axes = 1; axes <= 3 && !takes_y(op) && op != WF_COUNT; axes++) {
            const job work = {op, axes, 1 + (op + axes) % 3, NULL};
            memset(results, 0, sizeof results);
            assert_ok(run(&work));
            memcpy(whole, results, sizeof whole);
            uint64_t poll = 1;
            for (; is_stopped_at(&work, poll); poll += 1 + poll / 3)
                memset(results, 0, sizeof results);
            assert_true(poll > 1);
            assert_memory_equal(results, whole, sizeof whole);
        }
}

static void *saved(const wf_accumulator *accumulator, uint64_t *size) {
    assert_ok(wf_accumulator_save(accumulator, NULL, 0, size, NULL));
    void *bytes = malloc(*size);
    assert_ok(wf_accumulator_save(accumulator, bytes, *size, size, NULL));
    return bytes;
}

static void check_accumulator(uint32_t operations, uint32_t axes) {
    job work = {.axes = axes, .threads = axes};
    const uint64_t shape = axes == WF_AXIS(0) ? COLUMNS : ROWS;
    assert_ok(wf_accumulator_create_shaped(operations, axes != 3, &shape, NULL, &work.accumulator));
    assert_ok(run(&work));
    uint64_t size, size_now, poll = 1;
    void *before = saved(work.accumulator, &size);
    for (; is_stopped_at(&work, poll); poll += 1 + poll / 3) {
        void *now = saved(work.accumulator, &size_now);
        assert_int_equal(size_now, size);
        assert_memory_equal(now, before, size);
        free(now);
    }
    assert_true(poll > 1);
    assert_ok(wf_accumulator_result(work.accumulator, WF_COUNT, results, WF_F64, NULL));
    assert_true(results[0] == 2.0 * COUNT / (axes == 3 ? 1 : (double)shape));
    free(before);
    wf_accumulator_destroy(work.accumulator);
}

static void an_accumulator_takes_all_or_nothing(void **state) {
    (void)state;
    for (uint32_t axes = 1; axes <= 3; axes++) {
        check_accumulator(WF_KEEP(WF_SUM), axes);
        check_accumulator(WF_KEEP_STATS, axes);
    }
}

int main(void) {
    for (int i = 0; i < COUNT; i++) values[i] = 1.0 / (i % 1009 - 500.5);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reduction_fails_or_is_whole),
        cmocka_unit_test(an_accumulator_takes_all_or_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
