/* Reduces a batch in lanes where that settles the answer, and with aggregates where it doesn't. */
#ifndef WF_CPU_QUICK_H
#define WF_CPU_QUICK_H

#include <stdatomic.h>

#include "cpu/sweep.h"

/* Needs the default floating-point mode. Returns false if memory ran out. */
typedef bool wf_batch_reducer(const wf_batch *batch, wf_crew *crew, void *context);

typedef struct wf_rounding {
    wf_result_spec spec;
    char *results;
    atomic_int outcome; /* changed only by a group that has no result */
} wf_rounding;

/* The context is a wf_rounding. */
wf_batch_reducer wf_quick_round;
/* The context is a wf_aggregate_sink. */
wf_batch_reducer wf_quick_aggregate;

#endif
