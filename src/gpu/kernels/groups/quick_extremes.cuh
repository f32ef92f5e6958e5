/* A group's minimum or maximum, and its index. */
#include "gpu/kernels/groups/verdict.cuh"
#include "gpu/kernels/keys.cuh"

typedef wf_candidate state;

DEVICE state start_state(const wf_group_job *) {
    return state{HIGHEST_KEY, NO_INDEX};
}

DEVICE int which_extreme(const wf_group_job *job) {
    return job->answer.spec.formula.which;
}

DEVICE bool wants_index(const wf_group_job *job) {
    return job->answer.spec.formula.kind == WF_KIND_INDEX;
}

DEVICE void merge(state *mine, const state *other, const wf_group_job *) {
    if (other->key < mine->key || (other->key == mine->key && other->index < mine->index))
        *mine = *other;
}

/* The key of the best of a whole batch of floating values. As integers, the values of one sign rise
 * with their magnitudes. So the extremes are among three, and any NaN shows in the first two. */
DEVICE order_key best_key(const batch *values, int which) {
    order_key most_positive = LOWEST_KEY;
    value most_negative = 0, lowest = ~(value)0;
#pragma unroll
    for (int i = 0; i < VALUES; i++) {
        const value bits = values->factor[0][i];
        most_positive = max(most_positive, (order_key)bits);
        most_negative = max(most_negative, bits);
        lowest = min(lowest, bits);
    }
    const order_key a = key_of((value)most_positive, FLOATING, which);
    const order_key b = key_of(most_negative, FLOATING, which), c = key_of(lowest, FLOATING, which);
    return min(a, min(b, c));
}

DEVICE void add_batch(state *mine, batch *values, const tile *in, const wf_group_job *job) {
    if (!STRIDED && values->included == EVERY_VALUE) {
        const order_key best = best_key(values, which_extreme(job));
        if (best > mine->key) return;
        if (!wants_index(job)) {
            *mine = state{best, 0};
            return;
        }
    }
    order_key key[VALUES];
    const order_key lowest = find_keys(key, values, which_extreme(job));
    const bool tie_counts = !job->indices_rise || mine->index == NO_INDEX;
    if (lowest > mine->key || (lowest == mine->key && !tie_counts)) return;
    const state found = {lowest,
                         first_index(key, lowest, values, in, &job->within, job->indices_rise)};
    merge(mine, &found, job);
}

DEVICE void merge_partner(state *mine, int distance, const wf_group_job *job) {
    const state other = {partner((order_key)mine->key, distance), partner(mine->index, distance)};
    merge(mine, &other, job);
}

DEVICE bool decide_result(const state *mine, const wf_group_job *job, wf_result_bits *bits) {
    const wf_result_spec *spec = &job->answer.spec;
    if (mine->index == NO_INDEX) return false;
    const bool is_index = wants_index(job);
    const value_kind kind = kind_of(&job->within, 0);
    const value best = value_of_key(mine->key, kind, which_extreme(job));
    wf_dd result = {as_double(best), 0, 0};
    if (is_index || kind != FLOATING)
        result = wf_dd_from_integer(is_index ? job->origin + mine->index : best, kind == SIGNED);
    else if (!wf_is_finite(result.head))
        return wf_finish_special(is_nan(best, kind) ? WF_NAN
                                 : result.head < 0  ? WF_NEGATIVE_INFINITY
                                                    : WF_POSITIVE_INFINITY,
                                 spec->format, bits) == WF_FINISHED;
    const bool is_sure = decide(result, spec->format, bits);
    /* An element keeps the sign of its zero. */
    if (!is_index && kind == FLOATING && best == VALUE_SIGN)
        bits->word[0] = wf_sign_bit(spec->format, true);
    return is_sure;
}
