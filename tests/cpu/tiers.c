#include "cpu/tiers.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "runtime/runtime.h"

void use_tier(void **state) {
    const char *name = *state;
    wf_tier tier;
    assert_int_equal(setenv("WARPFOLD_CPU", name, 1), 0);
    assert_ok(wf_tier_current(&tier));
    if (strcmp(wf_tier_name(tier), name) != 0)
        skip_because("this processor can't run the %s kernels", name);
}

wf_superaccumulator cpu_total(const void *data, uint64_t count, wf_type type, uint32_t threads) {
    wf_superaccumulator total = {0};
    assert_ok(wf_cpu_sum(data, count, type, threads, &total));
    for (int i = 0; i + 1 < WF_SUM_DIGITS; i++) assert_in_range(total.digit[i], 0, WF_DIGIT_MASK);
    return total;
}

void check_sum(const void *data, uint64_t count, wf_type type) {
    const wf_superaccumulator total = cpu_total(data, count, type, 1);
    if (!total_matches_array(&total, data, count, type))
        fail_msg("%llu elements of %s at %p", (unsigned long long)count, wf_type_name(type), data);
}
