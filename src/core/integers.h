/* Small arithmetic on counts and sizes. */
#ifndef WF_CORE_INTEGERS_H
#define WF_CORE_INTEGERS_H

#include <stdint.h>

static inline uint64_t wf_smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t wf_larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t wf_divide_up(uint64_t a, uint64_t b) {
    return a / b + (a % b != 0);
}

static inline uint64_t wf_magnitude(int64_t value) {
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

#endif
