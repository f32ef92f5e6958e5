/* From warps to the aggregate: the block and device layers of the aggregate kernel. */

struct block_state {
    int64_t
        word[WF_AGGREGATE_WORDS]; /* the block's counters; in the last block, the grid's words */
    wf_candidate best[2][WF_AGGREGATE_THREADS / WF_WARP];
    bool is_last;
};

/* Every lane takes part, and gets the best of `count` candidates. */
DEVICE wf_candidate best_of(const volatile wf_candidate *all, unsigned count) {
    int64_t key = HIGHEST_KEY;
    uint64_t index = NO_INDEX;
    for (unsigned i = lane_index(); i < count; i += WF_WARP) {
        const wf_candidate other = {all[i].key, all[i].index};
        if (other.key > key || (other.key == key && other.index > index)) continue;
        key = other.key;
        index = other.index;
    }
    const int64_t lowest = warp_least(key);
    return wf_candidate{lowest, warp_least(key == lowest ? index : NO_INDEX)};
}

/* Adds the block's share to the scratch space. A block's digit is below 2^37 in magnitude. */
DEVICE void merge_block(block_state *block, const uint32_t *table, wf_aggregate_scratch *scratch) {
    for (unsigned i = threadIdx.x; i < WF_AGGREGATE_WORDS; i += blockDim.x) {
        const int64_t word =
            i < WF_COUNTER_WORDS ? block->word[i] : table_digit(table, i - WF_COUNTER_WORDS);
        if (word) atomic_add(&scratch->word[i], word);
    }
    if (warp_index() <= WF_GREATEST) {
        const wf_candidate best = best_of(block->best[warp_index()], warps_in_block());
        if (lane_index() == 0) scratch->best[warp_index()][blockIdx.x] = best;
    }
    __threadfence();
    __syncthreads(); /* all of that is visible before the ticket is taken */
    if (threadIdx.x == 0)
        block->is_last = atomicInc(&scratch->ticket, gridDim.x - 1) == gridDim.x - 1;
    __syncthreads();
}

/* In the last block: moves the scratch space to the aggregate. */
DEVICE void deliver(block_state *block, const wf_aggregate_job *job, value_kind kind) {
    __threadfence();
    int64_t *word = &job->aggregate->count;
    for (unsigned i = threadIdx.x; i < WF_AGGREGATE_WORDS; i += blockDim.x) {
        const int64_t grid = atomicExch((unsigned long long *)&job->scratch->word[i], 0);
        block->word[i] = grid + (job->adds ? word[i] : 0);
    }
    if (warp_index() <= WF_GREATEST) {
        const int which = warp_index();
        const wf_candidate best = best_of(job->scratch->best[which], gridDim.x);
        if (lane_index() == 0) {
            const wf_extreme found = extreme_of(best, kind, which, job->origin);
            wf_extreme kept = job->adds ? job->aggregate->extreme[which] : wf_extreme{};
            wf_extreme_merge(&kept, &found, which);
            job->aggregate->extreme[which] = kept;
        }
    }
    __syncthreads(); /* each digit is about to read the one below it */
    /* One step of carrying, which all digits take at once, leaves room for the next launch. */
    enum { FIRST_PRODUCT = WF_COUNTER_WORDS + WF_SUM_DIGITS };
    for (unsigned i = threadIdx.x; i < WF_AGGREGATE_WORDS; i += blockDim.x) {
        const bool gives =
            i >= WF_COUNTER_WORDS && i != FIRST_PRODUCT - 1 && i != WF_AGGREGATE_WORDS - 1;
        const bool takes = i > WF_COUNTER_WORDS && i != FIRST_PRODUCT;
        word[i] = (gives ? block->word[i] & WF_DIGIT_MASK : block->word[i]) +
                  (takes ? block->word[i - 1] >> WF_DIGIT_BITS : 0);
    }
}
