/* The window's thread, with no window, so that it also runs under the sanitizers. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "desktop/compiler.h"
#include "os/threads.h"
#include "support/scratch.h"
#include "support/test.h"
#include "worker.h"

enum { PARTICLES = 500, PATIENCE_SECONDS = 120 };

static worker *thread;
static report latest;
static double deadline;

static void ignore(void *user) {
    (void)user;
}

static void start_on(const char *id) {
    need_compiler("emu");
    deadline = wf_clock_seconds() + PATIENCE_SECONDS;
    thread = worker_start(PARTICLES, ignore, NULL);
    assert_non_null(thread);
    worker_choose(thread, id);
}

static const report *look(void) {
    assert_true(wf_clock_seconds() < deadline);
    usleep(1000);
    free(worker_take(thread, &latest));
    return &latest;
}

/* This comes first, while the cache is empty. */
static void the_outcome_for_a_device_that_was_left_is_dropped(void **state) {
    (void)state;
    set_compiler(true, true);
    start_on("emu");
    while (!compiler_is_waiting()) assert_int_equal(look()->smoke.stage, WAITING);
    worker_run_ladder(thread);
    worker_choose(thread, "nonsense");
    set_compiler(false, true);
    while (look()->smoke.stage != FAILED) assert_int_equal(latest.ladder.stage, IDLE);
    assert_non_null(strstr(latest.smoke.problem, "nonsense"));

    worker_choose(thread, "cpu");
    while (look()->smoke.stage != FAILED) continue;
    assert_non_null(strstr(latest.smoke.problem, BROKEN_COMPILER_SAYS));
    set_compiler(false, false);
    worker_stop(thread);
}

static void switching_at_any_moment_starts_afresh_and_skips_no_frame(void **state) {
    (void)state;
    start_on("emu");
    smoke_figures first = {0};
    for (int round = 0; round < 12; round++) {
        while (!look()->smoke.frame) assert_int_not_equal(latest.smoke.stage, FAILED);
        assert_int_equal(latest.smoke.frame, 1);
        if (round == 0) first = latest.smoke.figures;
        assert_memory_equal(&latest.smoke.figures, &first, sizeof first);
        usleep(2000 * round);
        worker_choose(thread, round % 2 ? "emu" : "cpu");
    }
    worker_stop(thread);
}

static void a_ladder_can_be_cancelled_left_or_stopped(void **state) {
    (void)state;
    start_on("emu");
    worker_run_ladder(thread);
    while (look()->ladder.stage == WAITING) continue;
    worker_cancel_ladder(thread);
    const uint32_t frame = look()->smoke.frame;
    while (look()->smoke.frame == frame) assert_int_equal(latest.ladder.stage, CANCELLED);
    assert_int_equal(latest.ladder.rungs[WF_RUNG_EXACT_GPU].number, 0);

    worker_run_ladder(thread);
    while (look()->ladder.stage == WAITING) continue;
    worker_choose(thread, "cpu");
    while (!look()->smoke.frame) assert_int_equal(latest.ladder.stage, IDLE);

    worker_run_ladder(thread);
    while (look()->ladder.stage == WAITING) continue;
    worker_stop(thread);
}

int main(void) {
    use_scratch_folder();
    use_tame_compiler();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_outcome_for_a_device_that_was_left_is_dropped),
        cmocka_unit_test(switching_at_any_moment_starts_afresh_and_skips_no_frame),
        cmocka_unit_test(a_ladder_can_be_cancelled_left_or_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
