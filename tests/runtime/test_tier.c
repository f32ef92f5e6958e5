#include <stdlib.h>

#include "os/machine.h"
#include "runtime/runtime.h"
#include "support/test.h"

static wf_tier tier_under(const char *cap) {
    wf_tier tier;
    assert_int_equal(cap ? setenv("WARPFOLD_CPU", cap, 1) : unsetenv("WARPFOLD_CPU"), 0);
    assert_ok(wf_tier_current(&tier));
    return tier;
}

static void detection_agrees_with_the_compilers(void **state) {
    (void)state;
#ifdef __x86_64__
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    assert_int_equal(tier_under(NULL), avx512 ? WF_TIER_AVX512
                                       : avx2 ? WF_TIER_AVX2
                                              : WF_TIER_PORTABLE);
    assert_false(wf_tier_is_supported(WF_TIER_NEON));
#else
    assert_int_equal(tier_under(NULL), WF_TIER_NEON);
#endif
}

static void a_cap_gives_the_best_supported_tier_up_to_it(void **state) {
    (void)state;
    wf_tier best = WF_TIER_PORTABLE;
    for (int cap = 0; cap < WF_TIERS; cap++) {
        if (wf_tier_is_supported((wf_tier)cap)) best = (wf_tier)cap;
        assert_int_equal(tier_under(wf_tier_name((wf_tier)cap)), best);
    }
    assert_int_equal(tier_under(""), best);
}

static void an_unknown_cap_is_an_error_that_lists_the_choices(void **state) {
    (void)state;
    wf_tier tier;
    setenv("WARPFOLD_CPU", "avx", 1);
    assert_fails(wf_tier_current(&tier), WF_ERROR_ARGUMENT,
                 "WARPFOLD_CPU is 'avx': it must be portable, neon");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(detection_agrees_with_the_compilers),
        cmocka_unit_test(a_cap_gives_the_best_supported_tier_up_to_it),
        cmocka_unit_test(an_unknown_cap_is_an_error_that_lists_the_choices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
