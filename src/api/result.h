/* From an aggregate to a value of the type that the caller asked for. */
#ifndef WF_API_RESULT_H
#define WF_API_RESULT_H

#include "exact/finish.h"
#include "state/records.h"

/* Checks that `op` can have that result type, given whether the data is all integers. */
wf_status wf_check_question(wf_op op, wf_type type, bool is_integer, const wf_options *options,
                            wf_result_spec *spec);

/* Check the place for a result that the host writes, or for `count` that a queued kernel does. */
wf_status wf_check_host_result(const void *result);
wf_status wf_check_device_result(const void *result, wf_type type, uint64_t count,
                                 const wf_options *options);

/* Counts the outputs, and fails if there are too many. */
wf_status wf_check_output_shape(wf_shape *shape);

/* Checks only that it is not NULL, and is aligned. */
wf_status wf_check_aligned_result(const void *result, wf_type type);

/* The status and message for what wf_finish returns. */
wf_status wf_outcome_status(int outcome, wf_op op, wf_type type);

/* Overwrites the aggregate. */
wf_status wf_write_result(wf_aggregate *aggregate, wf_result_spec spec, wf_type type, void *result);

#endif
