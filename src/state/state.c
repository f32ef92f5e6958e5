#include "state/state.h"

#include <stddef.h>
#include <string.h>

#include "core/status.h"
#include "exact/finish.h"
#include "state/possible.h"

wf_status wf_state_start(wf_state *state, uint32_t operations) {
    const uint32_t dot = WF_KEEP(WF_DOT), count = WF_KEEP(WF_COUNT);
    if (!operations || (operations & ~WF_ALL_OPS))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "0x%x is not a set of operations: use WF_KEEP(op) for each", operations);
    if ((operations & dot) && (operations & ~(dot | count)))
        return wf_fail(WF_ERROR_ARGUMENT, "an accumulator that keeps dot keeps no other operation");
    *state = (wf_state){.operations = operations | count};
    return WF_OK;
}

void wf_state_empty(wf_state *state, bool uses_aggregate) {
    const uint32_t operations = state->operations;
    memset(state, 0, uses_aggregate ? sizeof *state : offsetof(wf_state, aggregate.sum.digit));
    state->operations = operations;
}

static wf_status check_covers(const wf_state *state, const wf_state *other) {
    const uint32_t missing = state->operations & ~other->operations;
    if (!missing) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT, "the other accumulator does not keep %s",
                   wf_op_name(__builtin_ctz(missing)));
}

static void add_counts(wf_aggregate *aggregate, const wf_aggregate *other, uint32_t parts) {
    aggregate->count += other->count;
    for (int i = 0; i < WF_SPECIAL_KINDS && (parts & ~WF_PART_EXTREMES); i++)
        aggregate->sum.special[i] += other->sum.special[i];
}

void wf_aggregate_add(wf_aggregate *aggregate, const wf_aggregate *other, uint32_t parts,
                      uint64_t shift) {
    add_counts(aggregate, other, parts);
    if (parts & WF_PART_SUM)
        for (int i = 0; i < WF_SUM_DIGITS; i++) aggregate->sum.digit[i] += other->sum.digit[i];
    if (parts & (WF_PART_SQUARES | WF_PART_DOT))
        for (int i = 0; i < WF_PRODUCT_DIGITS; i++) aggregate->product[i] += other->product[i];
    for (int which = WF_LEAST; which <= WF_GREATEST && (parts & WF_PART_EXTREMES); which++) {
        wf_extreme shifted = other->extreme[which];
        shifted.index += shift;
        wf_extreme_merge(&aggregate->extreme[which], &shifted, which);
    }
}

void wf_state_settle(wf_state *state) {
    const uint32_t parts = wf_parts_for(state->operations);
    if (parts & WF_PART_SUM) wf_superaccumulator_carry(&state->aggregate.sum);
    if (parts & (WF_PART_SQUARES | WF_PART_DOT))
        wf_digits_carry(state->aggregate.product, WF_PRODUCT_DIGITS);
}

wf_status wf_state_join(wf_state *state, const wf_state *other, bool is_placed,
                        bool uses_aggregate) {
    const wf_status status = check_covers(state, other);
    if (status) return status;
    if (other->aggregate.count > INT64_MAX - state->aggregate.count)
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the merged count would reach 2^63");
    const bool needs_indices = wf_needs_indices(state->operations);
    const uint64_t shift = is_placed ? 0 : state->positions;
    uint64_t end;
    if (__builtin_add_overflow(shift, other->positions, &end) && needs_indices)
        return wf_fail(WF_ERROR_OVERFLOW, "overflow: the merged positions would reach 2^64");
    const uint32_t parts = wf_parts_for(state->operations);
    if (uses_aggregate)
        wf_aggregate_add(&state->aggregate, &other->aggregate, parts, needs_indices ? shift : 0);
    else
        add_counts(&state->aggregate, &other->aggregate, parts);
    if (end > state->positions) state->positions = end;
    state->is_placed = state->is_placed || is_placed;
    state->floating = state->floating || other->floating;
    return WF_OK;
}

static wf_status join_and_settle(wf_state *state, const wf_state *other, bool is_placed) {
    const wf_status status = wf_state_join(state, other, is_placed, true);
    if (!status) wf_state_settle(state);
    return status;
}

wf_status wf_state_merge(wf_state *state, const wf_state *other) {
    return join_and_settle(state, other, other->is_placed);
}

wf_status wf_state_append(wf_state *state, const wf_state *other) {
    return join_and_settle(state, other, false);
}

wf_status wf_check_remainder(const char *flaw) {
    if (!flaw) return WF_OK;
    return wf_fail(WF_ERROR_ARGUMENT,
                   "can't subtract elements that were never added: it would leave %s", flaw);
}

static wf_aggregate negated(wf_aggregate aggregate) {
    aggregate.count = -aggregate.count;
    for (int i = 0; i < WF_SPECIAL_KINDS; i++) aggregate.sum.special[i] = -aggregate.sum.special[i];
    for (int i = 0; i < WF_SUM_DIGITS; i++) aggregate.sum.digit[i] = -aggregate.sum.digit[i];
    for (int i = 0; i < WF_PRODUCT_DIGITS; i++) aggregate.product[i] = -aggregate.product[i];
    return aggregate;
}

wf_status wf_state_subtract(wf_state *state, const wf_state *other) {
    const uint32_t parts = wf_parts_for(state->operations);
    if (parts & WF_PART_EXTREMES)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "can't subtract from an accumulator that keeps a minimum or maximum");
    wf_status status = check_covers(state, other);
    if (status) return status;
    wf_state rest = *state;
    const wf_aggregate opposite = negated(other->aggregate);
    wf_aggregate_merge(&rest.aggregate, &opposite, parts);
    rest.floating = state->floating || other->floating;
    status = wf_check_remainder(wf_state_flaw(&rest));
    if (!status) *state = rest;
    return status;
}
