#include "state/possible.h"

#include <stddef.h>

#include "exact/finish.h"

const char wf_negative_squares[] = "a negative sum of squares";
const char wf_unreachable_sum[] = "a sum that its elements can't add up to";
const char wf_no_such_element[] = "an extreme that no element can be";
const char wf_crossed_extremes[] = "a minimum above its maximum";

/* Every element is a multiple of 2^floor, and its magnitude is below 2^ceiling. */
typedef struct range {
    int floor, ceiling;
} range;

static range element_range(const wf_state *state) {
    return state->floating ? (range){-1074, 1024} : (range){0, 64};
}

/* Whether `count` terms within the range can add up to the magnitude. */
static bool is_within(wf_wide magnitude, range term, int64_t count) {
    return !magnitude.count || (wf_wide_floor(magnitude) >= term.floor &&
                                wf_wide_ceiling(magnitude) < term.ceiling + 64 &&
                                wf_wide_bits(magnitude, term.ceiling) < (uint64_t)count);
}

const char *wf_spread_flaw(bool is_negative, bool varies, int64_t finite) {
    if (is_negative) return "a negative variance";
    return finite == 1 && varies ? "one element that varies" : NULL;
}

static const char *sums_flaw(const wf_state *state, int64_t finite) {
    const uint32_t parts = wf_parts_for(state->operations);
    const range element = element_range(state);
    wf_aggregate aggregate = state->aggregate;
    wf_wide sum = wf_aggregate_sum(&aggregate), products = wf_aggregate_products(&aggregate);
    wf_wide_take_magnitude(&sum);
    if (wf_wide_take_magnitude(&products) && (parts & WF_PART_SQUARES)) return wf_negative_squares;
    if (!is_within(sum, element, finite) ||
        !is_within(products, (range){2 * element.floor, 2 * element.ceiling}, finite))
        return wf_unreachable_sum;
    if (!(parts & WF_PART_SUM) || !(parts & WF_PART_SQUARES)) return NULL;
    wf_wide spread = wf_aggregate_products(&aggregate);
    const bool is_negative = !wf_wide_spread(&spread, sum, (uint64_t)finite);
    return wf_spread_flaw(is_negative, spread.count, finite);
}

static bool is_element(const wf_state *state, const wf_extreme *extreme) {
    if (extreme->kind != WF_EXTREME_FINITE)
        return state->floating && !(extreme->kind == WF_EXTREME_NAN && extreme->negative);
    if (!extreme->significand) return state->floating || !extreme->negative;
    int64_t digits[2];
    wf_wide magnitude = wf_wide_from_word(extreme->significand, digits);
    magnitude.exponent = extreme->exponent;
    return is_within(magnitude, element_range(state), 1);
}

static const char *extreme_flaw(const wf_state *state, int which) {
    const wf_extreme *extreme = &state->aggregate.extreme[which];
    if ((extreme->kind == WF_EXTREME_NONE) != (state->aggregate.count == 0))
        return "an extreme that disagrees with its count";
    if (extreme->kind == WF_EXTREME_NONE) return NULL;
    if (!is_element(state, extreme)) return wf_no_such_element;
    if (wf_keeps_index(state->operations, which) && extreme->index >= state->positions)
        return "an index past its end";
    if (wf_parts_for(state->operations) != WF_PART_EXTREMES &&
        (extreme->kind == WF_EXTREME_NAN) != (state->aggregate.sum.special[WF_NAN] != 0))
        return "an extreme that disagrees with its count of NaNs";
    return NULL;
}

static const char *extremes_flaw(const wf_state *state) {
    int kept = 0;
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!wf_keeps_extreme(state->operations, which)) continue;
        const char *flaw = extreme_flaw(state, which);
        if (flaw) return flaw;
        kept++;
    }
    const wf_extreme *least = &state->aggregate.extreme[WF_LEAST];
    const wf_extreme *greatest = &state->aggregate.extreme[WF_GREATEST];
    if (kept == 2 && ((least->kind == WF_EXTREME_NAN) != (greatest->kind == WF_EXTREME_NAN) ||
                      wf_extreme_order(least, greatest) > 0))
        return wf_crossed_extremes;
    return NULL;
}

const char *wf_state_flaw(const wf_state *state) {
    int64_t finite = state->aggregate.count;
    if (finite < 0) return "a negative count";
    for (int kind = 0; kind < WF_SPECIAL_KINDS; kind++) {
        const int64_t count = state->aggregate.sum.special[kind];
        if (count < 0) return "a negative count of NaNs or infinities";
        if (count > finite) return "more NaNs and infinities than elements";
        if (count && !state->floating) return "NaNs or infinities among integers";
        finite -= count;
    }
    if (wf_needs_indices(state->operations) && !state->is_placed &&
        (uint64_t)state->aggregate.count > state->positions)
        return "more elements than positions";
    const char *flaw = sums_flaw(state, finite);
    return flaw ? flaw : extremes_flaw(state);
}
