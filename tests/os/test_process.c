#include <signal.h>

#include "os/process.h"
#include "runtime/jit/jit.h"
#include "support/test.h"

static void assert_run(const char **arguments, const char *expected, int expected_code) {
    wf_path program;
    wf_buffer output = {0};
    int code = 0;
    assert_true(wf_program_find(arguments[0], &program));
    arguments[0] = program.text;
    assert_ok(wf_program_run(arguments, &output, &code));
    arguments[0] = NULL;
    assert_string_equal(wf_buffer_text(&output), expected);
    assert_int_equal(code, expected_code);
    wf_buffer_free(&output);
}

static void arguments_arrive_as_they_are(void **state) {
    (void)state;
    assert_run((const char *[]){"printf", "[%s]", "a b", "$HOME;*", "", NULL}, "[a b][$HOME;*][]",
               0);
}

static void both_outputs_and_the_end_are_reported(void **state) {
    (void)state;
    assert_run((const char *[]){"sh", "-c", "cat; echo a; echo b >&2; exit 3", NULL}, "a\nb\n", 3);
    assert_run((const char *[]){"sh", "-c", "kill -TERM $$", NULL}, "", 128 + SIGTERM);
}

static void a_host_that_ignores_its_children_still_waits(void **state) {
    (void)state;
    signal(SIGCHLD, SIG_IGN);
    assert_run((const char *[]){"sh", "-c", "sleep 0.05; echo late", NULL}, "late\n",
               WF_EXIT_UNKNOWN);
    signal(SIGCHLD, SIG_DFL);
}

static void only_programs_are_found(void **state) {
    (void)state;
    wf_path path;
    assert_false(wf_program_find("warpfold-has-no-such-program", &path));
    assert_false(wf_program_find("/", &path));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_arrive_as_they_are),
        cmocka_unit_test(both_outputs_and_the_end_are_reported),
        cmocka_unit_test(a_host_that_ignores_its_children_still_waits),
        cmocka_unit_test(only_programs_are_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
