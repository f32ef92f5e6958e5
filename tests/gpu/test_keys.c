/* Each kernel of reductions by key, on so few inputs that the emulator's checker and
 * compute-sanitizer can run them all. api/test_keys.c has many more. */
#include "api/keyed_problems.h"

static void check_route(wf_device *device, shape_kind shape, key_kind keys, wf_random *random) {
    keyed_problem asked = problem_for(device, shape, random);
    asked.keys = keys;
    asked.type = WF_F32;
    asked.operations = WF_KEEP(WF_SUM);
    asked.floating = WF_F32;
    assert_keyed(device, &asked, BEST_SCRATCH, false);
    /* Outliers leave some groups to the redo. */
    asked.type = asked.floating = WF_F64;
    asked.data = OUTLIERS;
    asked.operations = WF_KEEP(WF_VAR) | WF_KEEP(WF_ARGMIN);
    assert_keyed(device, &asked, BEST_SCRATCH, false);
}

static void each_route_gives_sums_and_statistics(void **state) {
    wf_device *device = device_under_test(state);
    wf_random random = {1};
    check_route(device, FEW_GROUPS, UNIFORM_KEYS, &random);
    check_route(device, A_FEW_TABLES, SKEWED_KEYS, &random);
    check_route(device, MANY_GROUPS, UNIFORM_KEYS, &random);
    check_route(device, MANY_GROUPS, SORTED_KEYS, &random);
    check_route(device, SPARSE, UNIFORM_KEYS, &random);
    check_route(device, WIDE_ROWS, SKEWED_KEYS, &random);
}

/* This one's tables are nearly four times as large. */
static void a_large_shared_memory_holds_4096_sums(void **state) {
    wf_device *device = device_under_test(state);
    const keyed_problem asked = {.outer = 1,
                                 .length = 20001,
                                 .inner = 1,
                                 .groups = 4096,
                                 .type = WF_F32,
                                 .key_type = WF_I64,
                                 .keys = SKEWED_KEYS,
                                 .operations = WF_KEEP(WF_MEAN),
                                 .floating = WF_F64};
    assert_keyed(device, &asked, LEAST_SCRATCH, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_GPU(each_route_gives_sums_and_statistics),
        ON_DEVICE(a_large_shared_memory_holds_4096_sums, "emu:h100"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
