/* The device layer: blocks merge their words, and the last to arrive delivers the result.
 * Each function is called by all the lanes of one warp, with the block's words in shared memory. */
#ifndef WF_GPU_KERNELS_FINISH_CUH
#define WF_GPU_KERNELS_FINISH_CUH

#include "gpu/kernels/result.cuh"

enum { WORDS_PER_LANE = (WF_MAX_WORDS + WF_WARP - 1) / WF_WARP };

DEVICE bool is_complete(uint64_t word) {
    return (word & WF_MAX_BLOCKS) == gridDim.x;
}

/* Adds the block's words to the grid's. In the one block that completes word 0, returns true with
 * the grid's totals in `words` and the scratch space cleared. Counting arrivals in the words
 * themselves makes this one trip to memory, where a fence and a ticket would take three. */
DEVICE bool merge_grid(int64_t *words, int count, wf_sum_scratch *scratch) {
    if (gridDim.x == 1) return true;
    uint64_t seen[WORDS_PER_LANE] = {};
#pragma unroll
    for (int k = 0; k < WORDS_PER_LANE; k++) {
        const int i = k * WF_WARP + lane_index();
        if (i >= count) continue;
        const uint64_t mine = ((uint64_t)words[i] << WF_ARRIVAL_BITS) + 1;
        seen[k] = atomic_add(&scratch->word[i], mine) + mine;
    }
    if (!__shfl_sync(ALL_LANES, (int)is_complete(seen[0]), 0)) return false;
#pragma unroll
    for (int k = 0; k < WORDS_PER_LANE; k++) {
        const int i = k * WF_WARP + lane_index();
        if (i >= count) continue;
        /* Every block has reached this function, so what is missing is on its way. */
        while (!is_complete(seen[k])) {
            __nanosleep(20);
            seen[k] = atomic_add(&scratch->word[i], 0);
        }
        words[i] = (int64_t)seen[k] >> WF_ARRIVAL_BITS;
        scratch->word[i] = 0;
    }
    __syncwarp();
    return true;
}

/* Hands the words to the host, which watches for all of them to turn nonzero. */
DEVICE void deliver_words(const int64_t *words, int count, uint64_t *mailbox) {
    /* The host may then start another launch at once, on any stream: the clearing comes first. */
    if (gridDim.x > 1) __threadfence();
    for (int i = lane_index(); i < count; i += WF_WARP)
        ((volatile uint64_t *)mailbox)[i] = ((uint64_t)words[i] << WF_ARRIVAL_BITS) + 1;
}

/* One lane rounds, so the warp first finds the few digits that matter. */
DEVICE void deliver_rounded(int64_t *words, int first_digit, int digits, const wf_sum_job *job) {
    int64_t *digit = words + WF_SPECIAL_KINDS;
    int lowest = digits - 1, highest = 0;
#pragma unroll
    for (int base = 0; base < digits; base += WF_WARP) {
        const int i = base + lane_index();
        const unsigned nonzero = __ballot_sync(ALL_LANES, i < digits && digit[i]);
        if (!nonzero) continue;
        lowest = min(lowest, base + __ffs(nonzero) - 1);
        highest = base + WF_WARP - 1 - __clz(nonzero);
    }
    __syncwarp();
    if (lane_index() != 0) return;
    /* A word has 52 bits, so one more digit takes all its carries. */
    const int count = max(min(highest + 2, digits) - lowest, 1);
    const int exponent = WF_SUM_LOW_EXPONENT + WF_DIGIT_BITS * (first_digit + lowest);
    wf_result_bits bits = {};
    if (wf_round_sum(digit + lowest, count, exponent, words, job->format, &bits))
        store_result(job->result, &bits, job->format.bytes);
    else
        atomicCAS(&job->scratch->status, 0, job->overflow_status);
}

#endif
