/* This machine: its processor's features and floating-point mode, and the share of its processors
 * and memory that this process may use. */
#ifndef WF_OS_MACHINE_H
#define WF_OS_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "warpfold.h"

/* The processor's model name, or its architecture where the kernel gives no model. */
void wf_machine_processor(char *name, size_t capacity);

/* How many processors the affinity mask and the control group's quota allow: at least 1. */
uint32_t wf_machine_processors(void);

/* Physical memory, or the limit of the process's control group if that is lower; 0 if unknown. */
uint64_t wf_machine_memory_bytes(void);

/* Fills up to 256 bytes with unpredictable ones. False leaves the cause in errno. */
bool wf_machine_random(void *bytes, size_t size);

/* Writes a range of memory back from every level of the processor's cache, and drops it there. */
void wf_machine_flush_cache(const void *start, size_t bytes);

/* ---- Vector instructions ---- */

/* A tier is a set of instructions that the CPU kernels are built for. */
typedef enum wf_tier { WF_TIER_PORTABLE, WF_TIER_NEON, WF_TIER_AVX2, WF_TIER_AVX512 } wf_tier;
enum { WF_TIERS = WF_TIER_AVX512 + 1 };

/* Whether this build has it and this processor can run it. runtime.h's wf_tier_current chooses. */
bool wf_tier_is_supported(wf_tier tier);

/* "portable", "neon", "avx2" or "avx512". */
const char *wf_tier_name(wf_tier tier);

/* ---- The calling thread's floating-point mode and exception flags ----
 *
 * Compilers move arithmetic freely past these functions, so whatever depends on the mode belongs
 * behind a call that they can't see into, such as one through a pointer. */

typedef struct wf_float_mode {
    uint64_t control, flags;
} wf_float_mode;

/* Sets the default mode (round to nearest, subnormals kept, no traps), and returns what
 * wf_float_mode_restore needs to bring back the mode and the flags as they were. */
wf_float_mode wf_float_mode_enter_default(void);
void wf_float_mode_restore(wf_float_mode saved);

/* ---- Linux's control groups, apart so that tests can hand them files ---- */

/* The tightest CPU quota, version 1 or 2, of the process's group and its ancestors, rounded up to
 * whole processors; UINT32_MAX if there is none or it can't be read. The arguments name files in
 * the formats of /proc/self/cgroup and /proc/self/mountinfo. */
uint32_t wf_quota_processors(const char *groups_path, const char *mounts_path);

/* Likewise the tightest memory limit. With none, it is UINT64_MAX, or near 2^63 in version 1. */
uint64_t wf_quota_memory_bytes(const char *groups_path, const char *mounts_path);

#endif
