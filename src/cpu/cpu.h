/* The CPU back end.
 *
 * reduce.h declares the exact reduction of one task, and batch.h the reduction of groups, both
 * of which share out their work with chunks.h. Their inner loops are in kernels/, written once over
 * the vectors of simd/. Reductions by key are in keyed/. */
#ifndef WF_CPU_CPU_H
#define WF_CPU_CPU_H

#include "core/keyed.h"
#include "exact/finish.h"
#include "state/shaped.h"
#include "warpfold.h"

/* Adds `count` elements in host memory to a normalised total, which stays normalised, and is
 * unchanged on failure. The arguments have been checked. `threads` is an upper limit; 0 means the
 * default. */
wf_status wf_cpu_sum(const void *data, uint64_t count, wf_type type, uint32_t threads,
                     wf_superaccumulator *total);

/* Adds a task on host memory to the parts of a normalised aggregate that it names. After a failure
 * the aggregate may hold some of the elements. */
wf_status wf_cpu_reduce(const wf_task *task, uint32_t threads, wf_aggregate *aggregate);

/* Rounds each group into each of `count` outputs, from one reading of the data. Any offsets have
 * been validated. *outcome is WF_FINISHED, or else what wf_finish says of some result that doesn't
 * exist. */
wf_status wf_cpu_round_groups(const wf_groups *groups, const wf_output *outputs, uint32_t count,
                              uint32_t threads, int *outcome);

/* Whether wf_cpu_round is likely to be quicker than finishing an aggregate. */
bool wf_cpu_prefers_rounding(const wf_task *task);

/* As wf_cpu_round_groups, for one result of a whole task. */
wf_status wf_cpu_round(const wf_task *task, const wf_result_spec *spec, uint32_t threads,
                       wf_result_bits *bits, int *outcome);

/* Gives each group's exact state to the sink. */
wf_status wf_cpu_aggregate_groups(const wf_groups *groups, uint32_t threads,
                                  wf_aggregate_sink sink);

/* As wf_cpu_round_groups, by key. It checks the keys. */
wf_status wf_cpu_round_keyed(const wf_keyed *keyed, const wf_output *outputs, uint32_t count,
                             uint32_t threads, int *outcome);

/* Gives the sink the exact state of each output that has used an element. A key that is out of
 * range is an error, before any is given. */
wf_status wf_cpu_aggregate_keyed(const wf_keyed *keyed, uint32_t threads, wf_aggregate_sink sink);

/* Adds each element to its output's cell, which is quicker where outputs get few. The shapes match,
 * and there are elements. It leaves the positions and the header alone, and a failure everything.
 */
wf_status wf_cpu_add_keyed(const wf_keyed *keyed, uint32_t threads, wf_shaped *shaped);

#endif
