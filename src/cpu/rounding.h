/* The statistics that a call with many outputs rounds each group to, however groups are made. */
#ifndef WF_CPU_ROUNDING_H
#define WF_CPU_ROUNDING_H

#include <stdatomic.h>

#include "core/groups.h"
#include "cpu/kernels/slots.h"
#include "exact/finish.h"

_Static_assert(WF_MAX_STATISTICS < 64, "a set of outputs is a uint64_t");

typedef struct wf_rounding {
    const wf_output *outputs;
    uint32_t count;
    uint32_t keeps[2];   /* what the fast path keeps for them all, at its two readings */
    atomic_uint outcome; /* a bit for each way in which wf_finish has failed */
} wf_rounding;

/* Sets the job's `keeps`. */
void wf_choose_keeps(wf_rounding *job, const wf_task *task);

/* Of several failures, the one that is reported doesn't depend on the threads' timing. */
static inline int wf_rounding_outcome(const wf_rounding *job) {
    return job->outcome ? __builtin_ctz(job->outcome) : WF_FINISHED;
}

/* The result of a group of `count` elements, where their values don't matter or there are none. */
int wf_finish_unread(const wf_result_spec *spec, uint64_t count, wf_result_bits *bits);

/* Whether a result is its first word, with the sign extended. */
bool wf_fits_word(const wf_result_bits *bits, wf_format format);

/* After the finishing kernel: decides the output that has this flag for the empty groups, which all
 * have one result, if they have any. */
void wf_decide_empty_groups(const wf_fast_plan *plan, const wf_result_spec *spec, uint64_t flag,
                            wf_slots *slots, size_t count);

/* ---- The exact path -------------------------------------------------------------------------- */

typedef struct wf_exact_rounding {
    wf_rounding *job;
    uint64_t wanted; /* a bit for each of the job's outputs */
} wf_exact_rounding;

/* The parts that the wanted outputs read. A dot's second operand is read in any case, as its NaNs
 * may change the count. */
uint32_t wf_parts_to_round(const wf_exact_rounding *exact, const wf_task *task);

/* A sink's `take`, whose context is a wf_exact_rounding. */
bool wf_round_aggregate(void *context, uint64_t group, uint64_t length,
                        const wf_aggregate *aggregate);

#endif
