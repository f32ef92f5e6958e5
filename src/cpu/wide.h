/* Adding 128-bit integers to wide fixed-point numbers. */
#ifndef WF_CPU_WIDE_H
#define WF_CPU_WIDE_H

#include "exact/wide.h"

/* As two calls of wf_digits_add, for a value below 2^126 in magnitude. */
static inline void wf_digits_add_wide(int64_t *digit, __int128 value, int position) {
    /* The low word is taken as signed, and the high one repays what that lost. */
    const int64_t low = (int64_t)(uint64_t)value;
    wf_digits_add(digit, low, position);
    wf_digits_add(digit, (int64_t)(value >> 64) + (low < 0), position + 64);
}

#endif
