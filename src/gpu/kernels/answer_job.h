/* What the host and the answer kernel agree on. */
#ifndef WF_GPU_KERNELS_ANSWER_JOB_H
#define WF_GPU_KERNELS_ANSWER_JOB_H

#include "exact/finish.h"

/* Where a result goes, and where a failure to give one is recorded. */
typedef struct wf_answer {
    wf_result_spec spec;
    void *result;
    int32_t *status;
    int32_t overflow_status, empty_status;
} wf_answer;

#endif
