#include "exact/states.h"

#include "core/types.h"
#include "exact/finish.h"

static void add_term(int64_t *digit, int position, uint64_t magnitude, bool negative) {
    const int64_t sign = negative ? -1 : 1;
    wf_digits_add(digit, sign * (int64_t)(magnitude & 1), position);
    wf_digits_add(digit, sign * (int64_t)(magnitude >> 1), position + 1);
}

static wf_aggregate aggregate_of(oracle_element x, oracle_element y, bool is_dot) {
    wf_aggregate one = {.count = 1};
    const bool negative = x.negative != y.negative;
    wf_extreme extreme = wf_finite_extreme(x.negative && !x.is_nan, x.magnitude, x.exponent, 0);
    if (x.is_nan || x.is_infinite) {
        extreme.kind = x.is_nan ? WF_EXTREME_NAN : WF_EXTREME_INFINITE;
        assert_false(is_dot);
        one.sum.special[x.is_nan ? WF_NAN : WF_POSITIVE_INFINITY + x.negative] = 1;
    }
    one.extreme[WF_LEAST] = one.extreme[WF_GREATEST] = extreme;
    add_term(one.sum.digit, x.exponent - WF_SUM_LOW_EXPONENT, x.magnitude, x.negative);
    const unsigned __int128 product = (unsigned __int128)x.magnitude * y.magnitude;
    const int position = x.exponent + y.exponent - WF_PRODUCT_LOW_EXPONENT;
    add_term(one.product, position, (uint64_t)product, negative);
    add_term(one.product, position + 64, (uint64_t)(product >> 64), negative);
    return one;
}

wf_state state_of(uint32_t operations, const void *data, uint64_t count, wf_type type) {
    wf_state_header header;
    assert_ok(wf_header_for(operations, &header));
    header.is_floating = wf_type_is_floating(type);
    wf_aggregate all = {0};
    const bool is_dot = operations & WF_KEEP(WF_DOT);
    const uint64_t size = wf_type_size(type);
    for (uint64_t i = 0; i < count; i++) {
        const char *bytes = data;
        wf_aggregate one =
            aggregate_of(oracle_decode(bytes + i * size, type),
                         oracle_decode(bytes + (is_dot ? count - 1 - i : i) * size, type), is_dot);
        one.extreme[WF_LEAST].index = one.extreme[WF_GREATEST].index = i;
        wf_aggregate_merge(&all, &one, wf_parts_for(operations));
    }
    wf_state state = {.header = header, .positions = count};
    wf_state_add_aggregate(&state, &all);
    return state;
}

wf_aggregate aggregate_in(const wf_state *state) {
    wf_aggregate aggregate;
    wf_state_to_aggregate(state, &aggregate);
    return aggregate;
}

saved save(const wf_state *state) {
    saved file = {0};
    assert_ok(wf_state_save(state, file.bytes, sizeof file.bytes, &file.size));
    return file;
}

void assert_same_state(const wf_state *state, const wf_state *other) {
    const saved first = save(state), second = save(other);
    assert_memory_equal(&first, &second, sizeof first);
}

void assert_finishes(const wf_aggregate *aggregate, const truth *known, wf_op op, uint64_t ddof) {
    static const wf_status statuses[] = {[WF_FINISHED] = WF_OK,
                                         [WF_FINISH_OVERFLOW] = WF_ERROR_OVERFLOW,
                                         [WF_FINISH_EMPTY] = WF_ERROR_EMPTY};
    wf_state state = {0};
    assert_ok(wf_header_for(WF_KEEP(op), &state.header));
    wf_state_add_aggregate(&state, aggregate);
    for (wf_type type = 0; (type = next_result_type(type));) {
        if (!truth_allows(known, op, type)) continue;
        wf_aggregate copy = *aggregate;
        wf_finish_scratch room;
        for (size_t i = 0; i < COUNT_OF(room.digit); i++) room.digit[i] = -77;
        wf_result_bits bits = {{0}};
        const wf_result_spec spec = wf_spec_for(op, type, ddof);
        const int end = wf_finish(&copy, &spec, &room, &bits);
        assert_answer(statuses[end], &bits, type, known, op, ddof);
        wf_result_bits of_state = {{0}};
        assert_answer(wf_state_result(&state, &spec, type, &of_state), &of_state, type, known, op,
                      ddof);
    }
}

void assert_state_is(const wf_state *state, const truth *known) {
    assert_int_equal(state->header.is_floating, known->floating);
    const wf_aggregate aggregate = aggregate_in(state);
    for (wf_op op = 1; op < WF_OP_END; op++)
        if (state->header.operations & WF_KEEP(op))
            assert_finishes(&aggregate, known, op, known->count % 3);
}
