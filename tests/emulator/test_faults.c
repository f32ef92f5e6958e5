/* A fault ruins its context for good, so each happens in a child process. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

enum { MEMORY_BYTES = 256, SHARED_BYTES = 100 };

typedef struct outcome {
    int status; /* the process's */
    cu_result launched, waited, later, elsewhere;
    char text[400];
} outcome;

static void observe(outcome *seen, cu_function *kernel, unsigned blocks, int argument) {
    cu_pointer memory;
    cu_context *other;
    const char *text = "";
    driver->alloc(&memory, MEMORY_BYTES);
    seen->launched = launch(kernel, blocks, 64, SHARED_BYTES, (void *[]){&memory, &argument});
    seen->waited = driver->stream_synchronize(NULL);
    driver->error_text(seen->waited, &text);
    snprintf(seen->text, sizeof seen->text, "%s", text);
    seen->later = driver->alloc(&memory, 1);
    driver->context_retain(&other, WF_EMU_T4);
    driver->context_push(other);
    seen->elsewhere = driver->alloc(&memory, 1);
}

static outcome run_in_child(const char *name, unsigned blocks, int argument) {
    cu_function *kernel = load_kernel(&wf_image_emu_faults, name);
    outcome *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared != MAP_FAILED);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        signal(SIGSEGV, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        observe(shared, kernel, blocks, argument);
        _exit(0);
    }
    assert_int_equal(waitpid(child, &shared->status, 0), child);
    outcome seen = *shared;
    munmap(shared, sizeof *shared);
    return seen;
}

static void assert_outcome(outcome seen, cu_result error, const char *words) {
    assert_int_equal(seen.status, 0);
    assert_driver(seen.launched);
    assert_int_equal(seen.waited, error);
    assert_int_equal(seen.later, error);
    assert_driver(seen.elsewhere);
    if (!strstr(seen.text, words)) fail_msg("\"%s\" lacks \"%s\"", seen.text, words);
}

static void assert_crash(outcome seen) {
    assert_true(WIFSIGNALED(seen.status));
    assert_int_equal(WTERMSIG(seen.status), SIGSEGV);
}

static void a_trap_names_its_thread_and_stops_blocks_that_spin(void **state) {
    (void)state;
    assert_outcome(run_in_child("traps", 8, 37), CU_LAUNCH_FAILED,
                   "in kernel traps, thread (37, 0, 0) of block (0, 0, 0) called __trap");
}

static void lanes_that_never_meet_are_a_deadlock(void **state) {
    (void)state;
    assert_outcome(run_in_child("deadlocks", 1, 40), CU_LAUNCH_FAILED,
                   "thread (40, 0, 0) of block (0, 0, 0) is deadlocked");
    assert_outcome(run_in_child("mismatches", 1, 5), CU_LAUNCH_FAILED, "is deadlocked");
}

static void a_lane_must_be_in_its_own_mask(void **state) {
    (void)state;
    assert_outcome(run_in_child("omits_itself", 1, 5), CU_LAUNCH_FAILED,
                   "thread (5, 0, 0) of block (0, 0, 0) is not in the mask");
}

static void a_misaligned_load_faults(void **state) {
    (void)state;
    assert_outcome(run_in_child("misaligns", 1, 4), CU_OK, "no error");
    assert_outcome(run_in_child("misaligns", 1, 2), CU_MISALIGNED_ADDRESS, "misaligned address");
}

static void a_write_outside_dynamic_shared_memory_faults(void **state) {
    (void)state;
    const char *words = "wrote outside its dynamic shared memory";
    assert_outcome(run_in_child("writes_shared", 1, SHARED_BYTES / 4 - 1), CU_OK, "no error");
    assert_outcome(run_in_child("writes_shared", 1, SHARED_BYTES / 4), CU_ILLEGAL_ADDRESS, words);
    assert_outcome(run_in_child("writes_shared", 1, -1), CU_ILLEGAL_ADDRESS, words);
}

static void guard_pages_end_allocations_and_stacks(void **state) {
    (void)state;
    assert_outcome(run_in_child("writes_global", 1, MEMORY_BYTES / 4 - 1), CU_OK, "no error");
    assert_crash(run_in_child("writes_global", 1, MEMORY_BYTES / 4));
    assert_outcome(run_in_child("recurses", 1, 50), CU_OK, "no error");
    assert_crash(run_in_child("recurses", 1, 5000));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trap_names_its_thread_and_stops_blocks_that_spin),
        cmocka_unit_test(lanes_that_never_meet_are_a_deadlock),
        cmocka_unit_test(a_lane_must_be_in_its_own_mask),
        cmocka_unit_test(a_misaligned_load_faults),
        cmocka_unit_test(a_write_outside_dynamic_shared_memory_faults),
        cmocka_unit_test(guard_pages_end_allocations_and_stacks),
    };
    return cmocka_run_group_tests(tests, start_driver, NULL);
}
