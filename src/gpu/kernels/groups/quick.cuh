/* What the quick kernels share: their states are a few words in registers. Included after one. */

static_assert(sizeof(state) <= WF_QUICK_SLOT_WORDS * sizeof(int64_t), "a state fits a slot");
enum { STATE_WORDS = sizeof(state) / sizeof(int64_t) };

DEVICE void put_state(const state *mine, int64_t *slot, const wf_group_job *) {
    int64_t word[STATE_WORDS];
    memcpy(word, mine, sizeof word);
#pragma unroll
    for (int i = 0; i < STATE_WORDS; i++) slot[i] = word[i];
}

DEVICE void merge_slot(state *mine, const volatile int64_t *slot, const wf_group_job *job) {
    int64_t word[STATE_WORDS];
#pragma unroll
    for (int i = 0; i < STATE_WORDS; i++) word[i] = slot[i];
    state other;
    memcpy(&other, word, sizeof word);
    merge(mine, &other, job);
}

DEVICE bool is_wanted(const wf_group_job *, uint64_t) {
    return true;
}

/* Returns false if it could only mark the result. */
DEVICE bool deliver(state *mine, const wf_group_job *job, uint64_t, uint64_t output) {
    wf_result_bits bits = {};
    const bool is_sure = decide_result(mine, job, &bits);
    if (!is_sure) bits.word[0] = REDO_MARK;
    store_result(result_of(job, output), &bits, job->answer.spec.format.bytes);
    return is_sure;
}

DEVICE bool has_work(const wf_group_job *job) {
    return LAYOUT != LAYOUT_SEGMENTS || !job->flags->refused;
}

DEVICE void sign_off(const wf_group_job *job, bool all_sure) {
    if (!__all_sync(ALL_LANES, all_sure) && lane_index() == 0) atomicOr(&job->flags->redo, 1);
}
