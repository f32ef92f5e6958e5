/* Aggregating a batch of numbers. */
#ifndef WF_STATE_NUMBERS_H
#define WF_STATE_NUMBERS_H

#include "state/decimal.h"

typedef struct wf_numbers {
    const wf_number *x, *y; /* y is for WF_PART_DOT */
    uint64_t count;         /* below 2^63 */
    uint64_t origin, index_stride;
    uint32_t parts;
    bool skip_nan, wants_indices;
} wf_numbers;

/* What they add to the state itself. */
typedef struct wf_number_counts {
    int64_t used, special[WF_SPECIAL_KINDS];
    bool floating;
} wf_number_counts;

/* Adds their sums and extremes to the decimal, which a bad number leaves undefined. */
wf_status wf_aggregate_numbers(const wf_numbers *numbers, wf_decimal *decimal,
                               wf_number_counts *counts);

#endif
