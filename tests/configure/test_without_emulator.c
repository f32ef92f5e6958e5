/* What a build with -DWARPFOLD_EMULATOR=OFF does. That option changes only device.c, so this
 * program has a copy of its own, built that way, which takes the place of the library's. It links
 * only if nothing else in the library refers to the emulator, which defines wf_built_in_emulator
 * too. */
#include <string.h>

#include "support/test.h"
#include "warpfold_ladder.h"

#define NO_EMULATOR "built without the emulator; rebuild it with -DWARPFOLD_EMULATOR=ON"

static void the_emulator_is_not_listed(void **state) {
    (void)state;
    wf_device_info info = {.size = sizeof info};
    for (uint32_t i = 0; i < wf_device_count(); i++) {
        assert_ok(wf_device_describe(i, &info));
        assert_int_equal(info.kind, i == 0 ? WF_DEVICE_CPU : WF_DEVICE_CUDA);
    }
    assert_fails(wf_device_describe(wf_device_count(), &info), WF_ERROR_ARGUMENT, "the list has");
    assert_fails(wf_device_open("gpu", &(wf_device *){0}), WF_ERROR_ARGUMENT, "cuda or cuda:N");
    assert_null(strstr(wf_last_error(), "emu"));
}

static void opening_it_says_how_to_get_it(void **state) {
    (void)state;
    wf_device *device = NULL;
    assert_fails(wf_device_open("emu", &device), WF_ERROR_UNAVAILABLE, NO_EMULATOR);
    assert_fails(wf_device_open("emu:h100", &device), WF_ERROR_UNAVAILABLE, "emu:h100: ");
    assert_null(device);
}

static int32_t ignore_result(void *user, const wf_rung_result *result) {
    (void)user, (void)result;
    return 0;
}

static void the_ladder_says_so_too(void **state) {
    (void)state;
    if (wf_device_open("cuda", &(wf_device *){0}) == WF_OK) skip_because("a GPU runs the ladder");
    const wf_ladder_options options = {.size = sizeof options, .on_result = ignore_result};
    assert_fails(wf_ladder_run(&options), WF_ERROR_UNAVAILABLE, NO_EMULATOR);
}

static void the_cpu_works_as_ever(void **state) {
    (void)state;
    const double values[] = {1e308, 1e308, -1e308};
    double sum = 0;
    assert_ok(wf_sum(values, COUNT_OF(values), WF_F64, &sum, WF_F64, NULL));
    assert_bits(&sum, &values[0], WF_F64);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_emulator_is_not_listed),
        cmocka_unit_test(opening_it_says_how_to_get_it),
        cmocka_unit_test(the_ladder_says_so_too),
        cmocka_unit_test(the_cpu_works_as_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
