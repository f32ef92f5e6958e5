/* Writing a rounded result to memory. */
#ifndef WF_GPU_KERNELS_RESULT_CUH
#define WF_GPU_KERNELS_RESULT_CUH

#include "gpu/kernels/answer_job.h"
#include "gpu/kernels/intrinsics.cuh"

DEVICE void store_result(void *result, const wf_result_bits *bits, int bytes) {
    if (bytes == 1) *(uint8_t *)result = (uint8_t)bits->word[0];
    if (bytes == 2) *(uint16_t *)result = (uint16_t)bits->word[0];
    if (bytes == 4) *(uint32_t *)result = (uint32_t)bits->word[0];
#pragma unroll
    for (int i = 0; i < WF_RESULT_WORDS; i++)
        if (8 * i + 8 <= bytes) ((uint64_t *)result)[i] = bits->word[i];
}

/* Overwrites the aggregate. */
DEVICE void give_answer(wf_aggregate *aggregate, wf_finish_scratch *room, const wf_answer *answer,
                        void *result) {
    wf_result_bits bits = {};
    const int outcome = wf_finish(aggregate, &answer->spec, room, &bits);
    if (outcome == WF_FINISHED)
        store_result(result, &bits, answer->spec.format.bytes);
    else
        atomicCAS(answer->status, 0,
                  outcome == WF_FINISH_EMPTY ? answer->empty_status : answer->overflow_status);
}

#endif
