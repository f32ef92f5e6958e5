/* The memory that a reduction by key takes, and what it does when it gets none, is interrupted, or
 * meets a bad key. The linker sends the library's allocations through this file. */
#include <stdlib.h>
#include <string.h>

#include "cpu/rounds.h"
#include "support/test.h"

enum { COUNT = 1 << 19 };

static double values[COUNT], results[COUNT], whole[COUNT];
static int32_t keys[COUNT];

/* ---- Allocations ----------------------------------------------------------------------------- */

static _Atomic int64_t allocations_left = -1; /* the one that makes it 0 fails */
static _Atomic uint64_t allocated;

/* The buffers that a thread keeps from call to call are not counted. */
static bool allows(size_t bytes) {
    if (bytes != sizeof(wf_fast_scratch) + _Alignof(wf_fast_scratch)) allocated += bytes;
    return --allocations_left != 0;
}

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *old, size_t bytes);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
void *__real_wf_pages_allocate(size_t bytes);

void *__wrap_malloc(size_t bytes) {
    return allows(bytes) ? __real_malloc(bytes) : NULL;
}

void *__wrap_calloc(size_t count, size_t bytes) {
    return allows(count * bytes) ? __real_calloc(count, bytes) : NULL;
}

void *__wrap_realloc(void *old, size_t bytes) {
    return allows(bytes) ? __real_realloc(old, bytes) : NULL;
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
    return allows(bytes) ? __real_aligned_alloc(alignment, bytes) : NULL;
}

void *__wrap_wf_pages_allocate(size_t bytes) {
    return allows(bytes) ? __real_wf_pages_allocate(bytes) : NULL;
}

/* ---- Calls ----------------------------------------------------------------------------------- */

typedef struct call {
    uint64_t length, width, groups;
    uint32_t threads, flags;
    wf_accumulator *accumulator; /* NULL for a reduction in one call */
} call;

static void fill(const call *work, wf_sample_kind kind) {
    wf_random random = {work->groups};
    wf_sample_fill(values, work->length * work->width, WF_F64, kind, 1);
    for (uint64_t p = 0; p < work->length; p++)
        keys[p] = (int32_t)wf_random_below(&random, work->groups);
}

static wf_status run(const call *work) {
    const wf_array x = {values, WF_F64, 2, {work->length, work->width}, {(int64_t)work->width, 1}};
    const wf_array by = wf_vector(keys, work->length, WF_I32);
    const wf_options options = {
        .size = sizeof options, .threads = work->threads, .flags = work->flags};
    if (work->accumulator)
        return wf_accumulator_add_by_key(work->accumulator, &x, NULL, WF_AXIS(0), &by, &options);
    return wf_reduce_by_key(WF_SUM, &x, NULL, WF_AXIS(0), &by, work->groups, results, WF_F64,
                            &options);
}

static void a_sum_takes_the_input_and_64_bytes_a_group(void **state) {
    (void)state;
    const call calls[] = {{COUNT, 1, .groups = 30000},         {COUNT, 1, .groups = 150000},
                          {COUNT / 2, 1, .groups = COUNT},     {3000, 1, .groups = COUNT},
                          {COUNT / 4, 3, .groups = COUNT / 4}, {COUNT / 16, 16, .groups = 5000}};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        call work = calls[i];
        work.threads = 16;
        fill(&work, WF_SAMPLE_NORMAL);
        allocated = 0;
        assert_ok(run(&work));
        assert_in_range(allocated, 1, work.length * (work.width * 8 + 4) + 64 * work.groups);
    }
}

typedef struct countdown {
    wf_interrupt interrupt;
    int64_t polls_left;
} countdown;

static bool count_down(wf_interrupt *interrupt) {
    return --((countdown *)interrupt)->polls_left == 0;
}

/* Fails that poll or that allocation. Returns false if the call had fewer. */
static bool run_failing(const call *work, bool is_interrupt, int64_t number, wf_status *status) {
    countdown timer = {{.poll = count_down}, is_interrupt ? number : -1};
    allocations_left = is_interrupt ? -1 : number;
    wf_interrupt_set(&timer.interrupt);
    *status = run(work);
    wf_interrupt_set(NULL);
    const bool is_reached = is_interrupt ? timer.interrupt.requested : allocations_left <= 0;
    allocations_left = -1;
    if (is_interrupt && is_reached) assert_fails(*status, WF_ERROR_SYSTEM, "interrupted");
    if (!is_interrupt && *status) assert_fails(*status, WF_ERROR_MEMORY, "memory");
    assert_true(is_reached || !*status);
    return is_reached;
}

static void a_reduction_fails_or_is_whole(void **state) {
    (void)state;
    const call calls[] = {{100000, 1, 3, .threads = 3},
                          {100000, 1, 9000, .threads = 2},
                          {2000, 1, 90000, .threads = 1},
                          {5000, 20, 300, .threads = 3}};
    for (size_t i = 0; i < 2 * COUNT_OF(calls); i++) {
        const call *work = &calls[i / 2];
        const size_t bytes = work->groups * work->width * sizeof(double);
        fill(work, WF_SAMPLE_NORMAL);
        /* These cancel, and leave some sums to the exact path. */
        for (uint64_t p = 0; p < 200; p++) {
            keys[p] = keys[p - p % 4];
            values[p * work->width] = (p % 2 ? 1e100 : 1e200) * (p % 4 < 2 ? 1 : -1);
        }
        assert_ok(run(work));
        memcpy(whole, results, bytes);
        int64_t number = 1;
        for (bool goes_on = true; goes_on; number += 1 + number / 8) {
            wf_status status;
            memset(results, 0x33, bytes);
            goes_on = run_failing(work, i % 2, number, &status);
            if (!status) assert_memory_equal(results, whole, bytes);
        }
        assert_true(number > 3);
    }
}

static uint64_t save(const wf_accumulator *accumulator, void *bytes) {
    uint64_t size;
    assert_ok(wf_accumulator_save(accumulator, bytes, sizeof whole, &size, NULL));
    return size;
}

/* Pieces are added in place, to empty cells, and as aggregates. Any exponents make fields wide. */
static void an_accumulator_takes_all_or_nothing(void **state) {
    (void)state;
    const call calls[] = {{900, 1, 600, .threads = 1},
                          {4500, 1, 2300, .threads = 2},
                          {600, 1, 150, .threads = 1},
                          {9000, 2, 5, .threads = 2}};
    for (size_t i = 0; i < 4 * COUNT_OF(calls); i++) {
        call work = calls[i / 4];
        const uint64_t shape[] = {work.groups, work.width};
        assert_ok(wf_accumulator_create_shaped(i % 4 < 2 ? WF_KEEP(WF_SUM) : WF_KEEP_STATS, 2,
                                               shape, NULL, &work.accumulator));
        fill(&work, WF_SAMPLE_WIDE);
        assert_ok(run(&work));
        fill(&work, WF_SAMPLE_ANY);
        const uint64_t size = save(work.accumulator, whole);
        wf_status status;
        int64_t number = 1;
        for (; run_failing(&work, i % 2, number, &status) && status; number += 1 + number / 8) {
            assert_int_equal(save(work.accumulator, results), size);
            assert_memory_equal(results, whole, size);
        }
        assert_true(number > 1);
        wf_accumulator_destroy(work.accumulator);
    }
}

static void the_first_bad_key_is_named_whichever_thread_meets_it(void **state) {
    (void)state;
    const call calls[] = {
        {COUNT, 1, .groups = 9}, {COUNT / 8, 8, .groups = 9}, {COUNT / 4, 1, .groups = COUNT}};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        call work = calls[i];
        work.threads = 4;
        work.flags = WF_ADD_TO_RESULTS;
        fill(&work, WF_SAMPLE_NORMAL);
        keys[60001] = -7;
        for (uint64_t p = 60002; p < work.length; p += 999) keys[p] = (int32_t)work.groups;
        for (uint64_t g = 0; g < COUNT; g++) results[g] = whole[g] = -0.0;
        assert_fails(run(&work), WF_ERROR_ARGUMENT, "position 60001 is -7");
        assert_memory_equal(results, whole, sizeof whole);
    }
}

static void a_wide_cell_is_copied_once_however_many_elements_it_takes(void **state) {
    (void)state;
    call work = {2, 1, 100000, 1, 0, NULL};
    const uint64_t shape[] = {work.groups, 1};
    assert_ok(wf_accumulator_create_shaped(WF_KEEP(WF_VAR), 2, shape, NULL, &work.accumulator));
    memset(keys, 0, sizeof keys);
    values[0] = 1e300;
    values[1] = 1e-300;
    assert_ok(run(&work));
    work.length = work.groups;
    for (uint64_t i = 0; i < work.length; i++) values[i] = 1;
    allocated = 0;
    assert_ok(run(&work));
    assert_in_range(allocated, 0, 128 * work.length);
    wf_accumulator_destroy(work.accumulator);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reduction_fails_or_is_whole),
        cmocka_unit_test(a_sum_takes_the_input_and_64_bytes_a_group),
        cmocka_unit_test(an_accumulator_takes_all_or_nothing),
        cmocka_unit_test(a_wide_cell_is_copied_once_however_many_elements_it_takes),
        cmocka_unit_test(the_first_bad_key_is_named_whichever_thread_meets_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
