/* Tells a state that some data could have given from one that no data could. Loading, importing and
 * subtracting all depend on it. docs/state-format.md lists the rules. */
#include "state/state.h"

const char wf_no_such_element[] = "an extreme that no element can be";

/* Every term is a multiple of 2^two * 5^five, and its magnitude is below 2^ceiling. */
typedef struct range {
    int two, five, ceiling;
} range;

/* Of a product of `degree` elements. */
static range range_of(const wf_state_header *header, int degree) {
    const bool is_floating = header->is_floating;
    const int ceiling = header->is_decimal ? WF_ELEMENT_CEILING : is_floating ? 1024 : 64;
    return (range){is_floating ? degree * WF_ELEMENT_LOW_TWO : 0,
                   is_floating && header->is_decimal ? degree * WF_ELEMENT_LOW_FIVE : 0,
                   degree * ceiling};
}

/* Whether |value| is below factor * 2^two * 5^five. */
static bool is_below(wf_big *value, uint64_t factor, int two, int five) {
    if (factor && value->five == five && value->two + 64 * value->count <= two) return true;
    wf_big bound;
    wf_big_set(&bound, factor, two, five, false);
    return wf_big_compare(value, &bound) < 0;
}

/* Whether `count` terms within the range can add up to the total. */
static bool is_within(const wf_big *total, range term, int64_t count) {
    if (!total->count) return true;
    wf_big value;
    wf_big_copy(&value, total);
    if (value.two < term.two || value.five < 0) wf_big_simplify(&value, 0);
    return value.two >= term.two && value.five >= term.five &&
           is_below(&value, (uint64_t)count, term.ceiling, 0);
}

/* Also gives how many of the terms are finite, for each set of variables. */
static const char *validate_counts(const wf_state *state, int64_t finite[WF_VARIABLE_SETS]) {
    const wf_state_header *header = &state->header;
    if (state->count < 0) return "a negative count";
    for (int variables = 0; variables < WF_VARIABLE_SETS; variables++) {
        finite[variables] = state->count;
        for (int kind = 0; kind < WF_SPECIAL_KINDS; kind++) {
            const int64_t count = state->special[variables][kind];
            if (!count) continue;
            if (count < 0) return "a negative count of NaNs or infinities";
            if (count > finite[variables]) return "more NaNs and infinities than elements";
            if (!header->is_floating) return "NaNs or infinities among integers";
            finite[variables] -= count;
        }
    }
    if ((header->fields & WF_FIELD_INDICES) && !header->is_placed &&
        (uint64_t)state->count > state->positions)
        return "more elements than positions";
    return NULL;
}

static const char *validate_moments(const wf_state *state, const int64_t finite[WF_VARIABLE_SETS]) {
    const uint32_t fields = state->header.fields;
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++)
        if (wf_has_moment(fields, m) && wf_is_square(m) && state->moment[m].negative)
            return "a negative sum of squares";
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        const range term = range_of(&state->header, wf_moment_degree(m));
        if (!is_within(&state->moment[m], term, finite[wf_variables_of(m)]))
            return "a sum that its elements can't add up to";
    }
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        const wf_formula variance = {.kind = WF_KIND_CENTRAL_MOMENT, .moment = m};
        if (!wf_is_square(m) || (wf_formula_parts(variance) & ~fields)) continue;
        const int64_t count = finite[wf_variables_of(m)];
        wf_big numerator;
        wf_central_numerator(state, m, (uint64_t)count, &numerator);
        if (numerator.negative) return "a negative variance";
        if (count == 1 && numerator.count) return "one element that varies";
    }
    return NULL;
}

/* Whether a wf_number can spell the value in decimal. */
static bool is_decimal_number(wf_big *value, bool is_floating) {
    wf_big_simplify(value, WF_NUMBER_MAX_EXPONENT);
    int ten = value->two < value->five ? value->two : value->five;
    if (ten > WF_NUMBER_MAX_EXPONENT) ten = WF_NUMBER_MAX_EXPONENT;
    return ten >= (is_floating ? -WF_NUMBER_MAX_EXPONENT : 0) &&
           is_below(value, 1, ten + WF_NUMBER_DIGITS, ten + WF_NUMBER_DIGITS);
}

static bool is_element(const wf_element *element, wf_state_header header) {
    if (element->kind != WF_EXTREME_FINITE)
        return header.is_floating && !(element->kind == WF_EXTREME_NAN && element->negative);
    if (!element->magnitude) return header.is_floating || !element->negative;
    wf_big value;
    wf_element_to_big(element, &value);
    if (header.is_decimal) {
        if (is_decimal_number(&value, header.is_floating)) return true;
        /* Or else it is an element of an array. */
        wf_big_simplify(&value, 0);
        wf_big_lower(&value, value.two, 0);
        header.is_decimal = false;
    }
    return value.count == 1 && is_within(&value, range_of(&header, 1), 1);
}

static const char *validate_extreme(const wf_state *state, int which) {
    const uint32_t fields = state->header.fields;
    const wf_element *extreme = &state->extreme[which];
    if ((extreme->kind == WF_EXTREME_NONE) != (state->count == 0))
        return "an extreme that disagrees with its count";
    if (extreme->kind == WF_EXTREME_NONE) return NULL;
    if (!is_element(extreme, state->header)) return wf_no_such_element;
    if (wf_has_index(fields, which) && extreme->index >= state->positions)
        return "an index past its end";
    if ((fields & wf_moments_of(WF_AMONG_X)) &&
        (extreme->kind == WF_EXTREME_NAN) != (state->special[WF_AMONG_X][WF_NAN] != 0))
        return "an extreme that disagrees with its count of NaNs";
    return NULL;
}

static const char *validate_extremes(const wf_state *state) {
    const uint32_t fields = state->header.fields;
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        const char *error = wf_has_extreme(fields, which) ? validate_extreme(state, which) : NULL;
        if (error) return error;
    }
    if ((fields & WF_FIELD_EXTREMES) != WF_FIELD_EXTREMES) return NULL;
    const wf_element *least = &state->extreme[WF_LEAST], *greatest = &state->extreme[WF_GREATEST];
    const bool are_crossed =
        (least->kind == WF_EXTREME_NAN) != (greatest->kind == WF_EXTREME_NAN) ||
        wf_element_lead(least, greatest, WF_LEAST) > 0;
    return are_crossed ? "a minimum above its maximum" : NULL;
}

const char *wf_state_validate(const wf_state *state) {
    int64_t finite[WF_VARIABLE_SETS];
    const char *error = validate_counts(state, finite);
    if (!error) error = validate_moments(state, finite);
    return error ? error : validate_extremes(state);
}
