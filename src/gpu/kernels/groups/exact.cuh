/* A group's exact aggregate, of which every thread has its own in shared memory. So a warp rounds
 * 32 short groups at once, and the speed doesn't depend on the exponents. */
#include "gpu/kernels/keys.cuh"
#include "gpu/kernels/number.cuh"
#include "gpu/kernels/result.cuh"

/* A team's additions to a digit stay below 2^30 if each lane settles after this many batches. */
enum { BATCHES_BETWEEN_CARRIES = WF_ADDITIONS_BETWEEN_CARRIES / WF_WARP / VALUES / 2 };

struct state {
    wf_aggregate *aggregate; /* only its first job->slot_words words are there */
    uint32_t batches;
    order_key bar[2]; /* no key above these is an extreme */
};

DEVICE wf_aggregate *aggregate_of(unsigned thread, const wf_group_job *job) {
    return (wf_aggregate *)((int64_t *)dynamic_shared() +
                            thread * WF_EXACT_THREAD_WORDS(job->slot_words));
}

DEVICE state start_state(const wf_group_job *job) {
    const state fresh = {aggregate_of(threadIdx.x, job), 0, {HIGHEST_KEY, HIGHEST_KEY}};
    for (uint32_t i = 0; i < job->slot_words; i++) ((int64_t *)fresh.aggregate)[i] = 0;
    return fresh;
}

DEVICE void settle(wf_aggregate *aggregate, const wf_group_job *job) {
    wf_superaccumulator_carry(&aggregate->sum);
    if (job->slot_words > WF_SHORT_AGGREGATE_WORDS)
        wf_digits_carry(aggregate->product, WF_PRODUCT_DIGITS);
}

/* Adds a magnitude of `length` 32-bit words, times 2^position. */
DEVICE void add_words(int64_t *digit, uint64_t low, uint64_t high, int length, int position,
                      bool negative) {
    const uint32_t word[] = {
        0, (uint32_t)low, (uint32_t)(low >> 32), (uint32_t)high, (uint32_t)(high >> 32), 0};
#pragma unroll
    for (int k = 0; k <= length; k++) {
        const int64_t part = __funnelshift_l(word[k], word[k + 1], position);
        digit[(position >> 5) + k] += negative ? -part : part;
    }
}

DEVICE number number_in(const batch *values, int factor, int i) {
    const value bits = values->factor[factor][i];
    if (VALUE_BITS == 32) return number_from_float((uint32_t)bits);
    const value_kind kind = values->kind[factor];
    return kind == FLOATING ? number_from_double(bits)
                            : number_from_integer(bits, kind == SIGNED, 0);
}

DEVICE void add_moments(wf_aggregate *aggregate, number x, number y, uint32_t parts) {
    if (x.is_special || y.is_special) {
        const bool is_nan = x.is_nan || y.is_nan || !x.magnitude || !y.magnitude;
        const bool negative = x.negative != (IS_DOT && y.negative);
        aggregate->sum.special[is_nan     ? WF_NAN
                               : negative ? WF_NEGATIVE_INFINITY
                                          : WF_POSITIVE_INFINITY]++;
        return;
    }
    if (!IS_DOT && parts & WF_PART_SUM)
        add_words(aggregate->sum.digit, x.magnitude, 0, 2, x.exponent - WF_SUM_LOW_EXPONENT,
                  x.negative);
    if (parts & (WF_PART_SQUARES | WF_PART_DOT))
        add_words(aggregate->product, x.magnitude * y.magnitude,
                  __umul64hi(x.magnitude, y.magnitude), 4,
                  x.exponent + y.exponent - WF_PRODUCT_LOW_EXPONENT, x.negative != y.negative);
}

DEVICE void add_extremes(state *mine, const batch *values, const tile *in,
                         const wf_group_job *job) {
#pragma unroll
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        order_key key[VALUES];
        const order_key lowest = find_keys(key, values, which);
        if (lowest > mine->bar[which]) continue;
        mine->bar[which] = lowest;
        const wf_candidate best = {
            lowest, first_index(key, lowest, values, in, &job->within, job->indices_rise)};
        const wf_extreme found = extreme_of(best, values->kind[0], which, job->origin);
        wf_extreme_merge(&mine->aggregate->extreme[which], &found, which);
    }
}

DEVICE void add_batch(state *mine, batch *values, const tile *in, const wf_group_job *job) {
    const uint32_t parts = job->parts_of_aggregate;
    mine->aggregate->count += __popc(values->included);
    if (!IS_DOT && parts & WF_PART_EXTREMES) add_extremes(mine, values, in, job);
    if (!(parts & ~WF_PART_EXTREMES)) return;
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        if (values->included >> i & 1)
            add_moments(mine->aggregate, number_in(values, 0, i), number_in(values, FACTORS - 1, i),
                        parts);
    if (++mine->batches % BATCHES_BETWEEN_CARRIES == 0) settle(mine->aggregate, job);
}

DEVICE void put_state(const state *mine, int64_t *slot, const wf_group_job *job) {
    settle(mine->aggregate, job);
    for (uint32_t i = 0; i < job->slot_words; i++) slot[i] = ((const int64_t *)mine->aggregate)[i];
}

DEVICE void merge_slot(state *mine, const volatile int64_t *slot, const wf_group_job *job) {
    const uint32_t words = min(job->slot_words, (uint32_t)WF_AGGREGATE_WORDS);
#pragma unroll 8
    for (uint32_t i = 0; i < words; i++) ((int64_t *)mine->aggregate)[i] += slot[i];
    if (!(job->parts_of_aggregate & WF_PART_EXTREMES)) return;
    int64_t word[WF_WHOLE_AGGREGATE_WORDS - WF_AGGREGATE_WORDS];
#pragma unroll
    for (int i = 0; i < WF_WHOLE_AGGREGATE_WORDS - WF_AGGREGATE_WORDS; i++)
        word[i] = slot[WF_AGGREGATE_WORDS + i];
    wf_extreme other[2];
    memcpy(other, word, sizeof other);
#pragma unroll
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        wf_extreme_merge(&mine->aggregate->extreme[which], &other[which], which);
}

DEVICE void merge_partner(state *mine, int distance, const wf_group_job *job) {
    __syncwarp(); /* the partner's aggregate is complete */
    if (!(lane_index() & distance))
        merge_slot(mine, (const int64_t *)aggregate_of(threadIdx.x + distance, job), job);
    __syncwarp(); /* and now it may change */
}

/* An integer result may have the mark's bits by chance; doing it again does no harm. */
DEVICE bool is_wanted(const wf_group_job *job, uint64_t output) {
    if (job->aggregates) return true;
    const int bytes = min(job->answer.spec.format.bytes, 8);
    const void *result = result_of(job, output);
    const int64_t bits = bytes == 8   ? *(const int64_t *)result
                         : bytes == 4 ? *(const int32_t *)result
                         : bytes == 2 ? *(const int16_t *)result
                                      : *(const int8_t *)result;
    return (uint64_t)bits == REDO_MARK;
}

DEVICE bool deliver(state *mine, const wf_group_job *job, uint64_t group, uint64_t output) {
    if (job->aggregates)
        put_state(mine, job->aggregates + group * job->slot_words, job);
    else
        give_answer(mine->aggregate,
                    (wf_finish_scratch *)((int64_t *)mine->aggregate + job->slot_words),
                    &job->answer, result_of(job, output));
    return true;
}

/* The last block clears the flags, once every block has read them. */
DEVICE bool has_work(const wf_group_job *job) {
    if (job->aggregates) return true;
    wf_group_flags *flags = job->flags;
    const bool redo = flags->redo;
    if (!redo && !flags->refused) return false;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0 && atomicInc(&flags->ticket, gridDim.x - 1) == gridDim.x - 1) {
        __threadfence();
        flags->redo = flags->refused = 0;
    }
    return redo;
}

DEVICE void sign_off(const wf_group_job *, bool) {}
