/* Signals and limits. Each case changes a whole process, so it runs in a copy of this one. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/buffer.h"
#include "os/application.h"
#include "os/memory.h"
#include "support/test.h"

static void assert_child(int (*run)(void *context), const char *expected, int expected_code) {
    wf_descriptor output;
    wf_process child;
    wf_buffer text = {0};
    assert_true(wf_process_fork(run, NULL, &output, &child));
    assert_true(wf_buffer_read_all(&text, output));
    wf_descriptor_close(output);
    const wf_exit end = wf_process_wait(child);
    assert_int_equal(end.code, expected_code);
    assert_int_equal(end.signal != NULL, expected_code > 128);
    assert_string_equal(wf_buffer_text(&text), expected);
    wf_buffer_free(&text);
}

static void say_goodbye(void) {
    (void)wf_descriptor_write(WF_STANDARD_OUTPUT, "bye", 3);
}

static int be_terminated(void *context) {
    (void)context;
    signal(SIGHUP, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    wf_on_termination(say_goodbye);
    raise(SIGHUP);
    raise(SIGTERM);
    return 0;
}

static void termination_cleans_up_and_then_ends_the_process(void **state) {
    (void)state;
    assert_child(be_terminated, "bye", 128 + SIGTERM);
}

static bool repair_page(uintptr_t address) {
    return wf_pages_replace_with_zeros((void *)address, 1);
}

static int read_a_lost_page(void *context) {
    (void)context;
    const wf_descriptor file = wf_file_open_in_memory();
    if (!wf_descriptor_write(file, "x", 1) || !wf_catch_lost_pages(repair_page)) return 1;
    const volatile char *mapped = wf_file_map(file, 0, 1);
    return mapped && ftruncate(file, 0) == 0 ? *mapped : 2;
}

static void a_page_that_its_file_has_lost_is_repaired(void **state) {
    (void)state;
    assert_child(read_a_lost_page, "", 0);
}

static void exit_with_fault(wf_fault fault) {
    _Exit(fault == WF_FAULT_UNMAPPED ? 3 : 4);
}

static int touch_a_forbidden_page(void *context) {
    (void)context;
    const volatile char *page = wf_pages_allocate(1);
    wf_catch_faults(exit_with_fault);
    return page && wf_pages_forbid((void *)page, 1) ? *page : 1;
}

static void a_fault_reaches_its_handler(void **state) {
    (void)state;
    assert_child(touch_a_forbidden_page, "", 3);
}

static int write_past_a_limit(void *context) {
    (void)context;
    const wf_descriptor file = wf_file_open_in_memory();
    wf_signal_ignore(WF_SIGNAL_FILE_TOO_LARGE);
    wf_limit_lower(WF_LIMIT_FILE_BYTES, 2);
    wf_limit_lower(WF_LIMIT_FILE_BYTES, 100);
    return (int)wf_descriptor_write_some(file, "abc", 3) + wf_descriptor_write(file, "d", 1);
}

static void a_limit_only_falls(void **state) {
    (void)state;
    assert_child(write_past_a_limit, "", 2);
}

static void a_pipe_is_no_terminal(void **state) {
    (void)state;
    wf_descriptor ends[2];
    assert_true(wf_pipe_open(ends));
    assert_false(wf_is_terminal(ends[1]) || wf_terminal_is_in_background(ends[1]));
    assert_int_equal(wf_terminal_columns(ends[1]), 0);
    wf_descriptor_close(ends[0]);
    wf_descriptor_close(ends[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(termination_cleans_up_and_then_ends_the_process),
        cmocka_unit_test(a_page_that_its_file_has_lost_is_repaired),
        cmocka_unit_test(a_fault_reaches_its_handler),
        cmocka_unit_test(a_limit_only_falls),
        cmocka_unit_test(a_pipe_is_no_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
