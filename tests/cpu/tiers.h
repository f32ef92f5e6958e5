/* Running one test function on each tier, and checking wf_cpu_sum there. */
#ifndef WF_TESTS_CPU_TIERS_H
#define WF_TESTS_CPU_TIERS_H

#include "os/machine.h"
#include "support/tables.h"
#include "support/test.h"

/* Entries for a cmocka test list. Such a test begins with use_tier(state). */
#define ON_TIER(test, name)                                                                        \
    { #test " on " name, test, NULL, NULL, (void *)(name) }
#ifdef __x86_64__
#define ON_EVERY_TIER(test)                                                                        \
    ON_TIER(test, "portable"), ON_TIER(test, "avx2"), ON_TIER(test, "avx512")
#else
#define ON_EVERY_TIER(test) ON_TIER(test, "portable"), ON_TIER(test, "neon")
#endif

/* Selects the tier that the test's entry names, or skips the test if the processor lacks it. */
void use_tier(void **state);

/* Sums into an empty total, and checks that this succeeds and leaves it normalised. */
wf_superaccumulator cpu_total(const void *data, uint64_t count, wf_type type, uint32_t threads);

/* Checks one thread's sum against the oracle. */
void check_sum(const void *data, uint64_t count, wf_type type);

#endif
