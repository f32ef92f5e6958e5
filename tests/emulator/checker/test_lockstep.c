#include "planted.h"

static planted unchecked, checked;

static const char *const sums[] = {"unrolled", "in_a_function", "guarded", "running_sum",
                                   "in_global_memory"};

static int compile(void **state) {
    plant(&unchecked, "lockstep.cu", false);
    plant(&checked, "lockstep.cu", true);
    return start_driver(state);
}

static void last_warp_sums_are_right(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
        assert_right(&unchecked, (trial){.kernel = sums[i]});
}

static void the_checker_asks_them_for_syncwarp(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
        assert_stops(&checked, (trial){.kernel = sums[i]}, "put __syncwarp() between them");
}

static void lanes_that_must_reconverge_are_stopped(void **state) {
    (void)state;
    assert_stops(&unchecked, (trial){.kernel = "broadcast"}, "put __syncwarp() between them");
    assert_stops(&unchecked, (trial){.kernel = "fan_out"}, "put __syncwarp() between them");
}

static void spin_waits_end_and_are_no_race(void **state) {
    (void)state;
    const planted *files[] = {&unchecked, &checked};
    for (size_t i = 0; i < 2; i++) {
        for (int writer = 0; writer < 64; writer += 21)
            assert_right(files[i], (trial){.kernel = "waits_for_thread", .argument = writer});
        assert_right(files[i], (trial){.kernel = "takes_a_lock"});
        assert_right(files[i], (trial){.kernel = "waits_for_every_block", .more_blocks = 7});
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(last_warp_sums_are_right),
        cmocka_unit_test(the_checker_asks_them_for_syncwarp),
        cmocka_unit_test(lanes_that_must_reconverge_are_stopped),
        cmocka_unit_test(spin_waits_end_and_are_no_race),
    };
    return cmocka_run_group_tests(tests, compile, NULL);
}
