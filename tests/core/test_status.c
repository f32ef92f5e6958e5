#include <pthread.h>
#include <string.h>

#include "core/status.h"
#include "support/test.h"

enum { LONG = 100 * WF_MESSAGE_BYTES };

static void a_message_has_any_length(void **state) {
    (void)state;
    for (int length = WF_MESSAGE_BYTES - 2; length < WF_MESSAGE_BYTES + 2; length++) {
        wf_set_message("%*s", length, "");
        assert_int_equal(strlen(wf_last_error()), length);
    }
    wf_set_message("%*s", LONG, "");
    wf_set_message("%send", wf_last_error());
    assert_string_equal(wf_last_error() + LONG, "end");
    wf_set_message("short");
    assert_string_equal(wf_last_error(), "short");
}

static void a_held_message_outlasts_failures(void **state) {
    (void)state;
    wf_set_message("first");
    wf_hold_message();
    wf_hold_message();
    wf_release_message();
    assert_int_equal(wf_free(NULL, NULL), WF_ERROR_ARGUMENT);
    wf_release_message();
    assert_string_equal(wf_last_error(), "first");
    assert_fails(wf_free(NULL, NULL), WF_ERROR_ARGUMENT, "device is NULL");
}

static void *fail_at_length(void *unused) {
    wf_set_message("%*s", LONG, "theirs");
    return unused;
}

/* The sanitizers' build also sees that the thread's end frees it. */
static void a_long_message_is_its_threads_own(void **state) {
    (void)state;
    pthread_t thread;
    wf_set_message("%*sours", LONG, "");
    assert_int_equal(pthread_create(&thread, NULL, fail_at_length, NULL), 0);
    pthread_join(thread, NULL);
    assert_string_equal(wf_last_error() + LONG, "ours");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_has_any_length),
        cmocka_unit_test(a_held_message_outlasts_failures),
        cmocka_unit_test(a_long_message_is_its_threads_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
