#include "os/tier.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"

static const char *const names[WF_TIERS] = {"portable", "neon", "avx2", "avx512"};

#ifdef WF_PORTABLE_ONLY

static unsigned detect_tiers(void) {
    return 1U << WF_TIER_PORTABLE;
}

#elif defined(__x86_64__)

#include <cpuid.h>

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* A bit for each tier whose instructions exist, and whose registers the kernel preserves. */
static unsigned detect_tiers(void) {
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xe6 };
    unsigned tiers = 1U << WF_TIER_PORTABLE, eax, ebx, ecx, edx, state;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) ||
        !has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_POPCNT))
        return tiers;
    __asm__ volatile("xgetbv" : "=a"(state), "=d"(edx) : "c"(0));
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !has_all(state, YMM_STATE) ||
        !has_all(ebx, bit_AVX2 | bit_BMI | bit_BMI2))
        return tiers;
    tiers |= 1U << WF_TIER_AVX2;
    if (has_all(state, ZMM_STATE) &&
        has_all(ebx, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL))
        tiers |= 1U << WF_TIER_AVX512;
    return tiers;
}

#else

/* NEON is part of AArch64's Linux ABI. */
static unsigned detect_tiers(void) {
    return 1U << WF_TIER_PORTABLE | 1U << WF_TIER_NEON;
}

#endif

bool wf_tier_is_supported(wf_tier tier) {
    /* Under a hypervisor CPUID takes microseconds. */
    static atomic_uint known_tiers;
    unsigned tiers = known_tiers;
    if (!tiers) known_tiers = tiers = detect_tiers();
    return tiers >> tier & 1;
}

wf_status wf_tier_current(wf_tier *tier) {
    const char *cap = getenv("WARPFOLD_CPU");
    int best = WF_TIERS - 1;
    while (cap && *cap && strcmp(cap, names[best]) != 0)
        if (--best < 0)
            return wf_fail(WF_ERROR_ARGUMENT,
                           "WARPFOLD_CPU is '%.64s': it must be portable, neon, avx2 or avx512",
                           cap);
    while (!wf_tier_is_supported((wf_tier)best)) best--;
    *tier = (wf_tier)best;
    return WF_OK;
}

const char *wf_tier_name(wf_tier tier) {
    return names[tier];
}
