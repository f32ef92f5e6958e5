/* Elements of any type, one at a time, in integer arithmetic: for tasks too small for the kernels,
 * and for pairs that no one type holds. */
#ifndef WF_CPU_NUMBERS_H
#define WF_CPU_NUMBERS_H

#include <stddef.h>

#include "core/task.h"
#include "exact/aggregate.h"

/* So few elements take less time one by one than the kernels take to start and finish. */
enum { WF_FEW_ELEMENTS = 8 };

/* A finite one is magnitude * 2^exponent. The others have both fields 0, and NaN is positive. */
typedef struct wf_cpu_number {
    uint64_t magnitude;
    int32_t exponent;
    int16_t kind, negative; /* as in a wf_extreme */
} wf_cpu_number;

/* Bits beyond the type's own are ignored. */
wf_cpu_number wf_number_from_bits(uint64_t bits, wf_type type);

/* `value` is finite. */
void wf_add_double(wf_superaccumulator *total, double value);

wf_extreme wf_number_extreme(wf_cpu_number number, uint64_t index);

/* As a wf_dot_kernel, for any two types. */
size_t wf_add_number_pairs(const void *const data[WF_OPERANDS], const wf_type type[WF_OPERANDS],
                           size_t count, wf_aggregate *aggregate);

/* Adds a task that has no map to a settled aggregate, which stays settled. */
void wf_add_numbers(const wf_task *task, wf_aggregate *aggregate);

#endif
