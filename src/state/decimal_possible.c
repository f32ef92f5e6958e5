/* What possible.c does, with the wider range of decimal numbers. */
#include <stddef.h>

#include "state/decimal.h"
#include "state/possible.h"

static bool is_below(wf_big *value, uint64_t factor, int two, int five) {
    wf_big bound;
    wf_big_set(&bound, factor, two, five, false);
    return wf_big_compare(value, &bound) < 0;
}

/* Whether `count` terms, each the product of `factors` elements, can add up to it. Its exponents
 * are never below theirs, except among integers. */
static bool is_within(wf_big *total, int factors, int64_t count, bool floating) {
    if (!total->count) return true;
    wf_big_simplify(total, 0);
    return (floating || (total->two >= 0 && total->five >= 0)) &&
           is_below(total, (uint64_t)count, factors * WF_ELEMENT_CEILING, 0);
}

static const char *sums_flaw(wf_decimal *decimal, const wf_state *outline) {
    const uint32_t parts = wf_parts_for(outline->operations);
    int64_t finite = outline->aggregate.count;
    for (int kind = 0; kind < WF_SPECIAL_KINDS; kind++)
        finite -= outline->aggregate.sum.special[kind];
    if (decimal->total[WF_PRODUCTS].negative && (parts & WF_PART_SQUARES))
        return wf_negative_squares;
    if (!is_within(&decimal->total[WF_SUMS], 1, finite, outline->floating) ||
        !is_within(&decimal->total[WF_PRODUCTS], 2, finite, outline->floating))
        return wf_unreachable_sum;
    if (!(parts & WF_PART_SUM) || !(parts & WF_PART_SQUARES)) return NULL;
    wf_big spread;
    wf_decimal_spread(decimal, (uint64_t)finite, &spread);
    return wf_spread_flaw(spread.negative, spread.count, finite);
}

static bool is_element(const wf_element *element, bool floating) {
    if (!element->magnitude) return true;
    wf_big value;
    wf_element_to_big(element, &value);
    wf_big_simplify(&value, WF_NUMBER_MAX_EXPONENT);
    int ten = value.two < value.five ? value.two : value.five;
    if (ten > WF_NUMBER_MAX_EXPONENT) ten = WF_NUMBER_MAX_EXPONENT;
    if (ten < 0 && !floating) return false;
    if (ten >= -WF_NUMBER_MAX_EXPONENT &&
        is_below(&value, 1, ten + WF_NUMBER_DIGITS, ten + WF_NUMBER_DIGITS))
        return true;
    /* Or else an element of an array. */
    wf_big_simplify(&value, 0);
    wf_big_lower(&value, value.two, 0);
    return !value.five && value.count == 1 && is_below(&value, 1, floating ? 1024 : 64, 0);
}

const char *wf_decimal_flaw(wf_decimal *decimal, const wf_state *outline) {
    const char *flaw = wf_state_flaw(outline);
    if (!flaw) flaw = sums_flaw(decimal, outline);
    if (flaw) return flaw;
    const wf_element *least = &decimal->extreme[WF_LEAST];
    const wf_element *greatest = &decimal->extreme[WF_GREATEST];
    if (!is_element(least, outline->floating) || !is_element(greatest, outline->floating))
        return wf_no_such_element;
    const bool are_crossed = least->kind && wf_element_lead(least, greatest, WF_LEAST) > 0;
    return are_crossed ? wf_crossed_extremes : NULL;
}
