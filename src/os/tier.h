/* Which vector instructions the CPU kernels use. */
#ifndef WF_OS_TIER_H
#define WF_OS_TIER_H

#include <stdbool.h>

#include "warpfold.h"

typedef enum wf_tier { WF_TIER_PORTABLE, WF_TIER_NEON, WF_TIER_AVX2, WF_TIER_AVX512 } wf_tier;
enum { WF_TIERS = WF_TIER_AVX512 + 1 };

/* Whether this processor can run it. */
bool wf_tier_is_supported(wf_tier tier);

/* The best tier that the processor and the environment variable WARPFOLD_CPU allow. Fails if that
 * variable names no tier. It is read on each call, so one process can try every tier. */
wf_status wf_tier_current(wf_tier *tier);

/* "portable", "neon", "avx2" or "avx512". */
const char *wf_tier_name(wf_tier tier);

#endif
