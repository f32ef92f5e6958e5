/* The results of a decimal state. finish.h still decides all that its outline can: counts, indices,
 * NaNs, infinities, signed zeros and the lack of elements. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "state/decimal.h"

static bool is_counting(wf_formula formula) {
    return formula.kind == WF_KIND_COUNT || formula.kind == WF_KIND_INDEX;
}

static bool is_decided_by_outline(const wf_decimal *decimal, const wf_aggregate *outline,
                                  const wf_result_spec *spec) {
    const wf_formula formula = spec->formula;
    if (is_counting(formula)) return true;
    if (formula.kind == WF_KIND_EXTREME) return !decimal->extreme[formula.which].magnitude;
    return !outline->count ||
           wf_special_result(formula, wf_specials_seen(outline->sum.special),
                             (uint64_t)outline->count, spec->ddof) != WF_NOT_SPECIAL;
}

void wf_decimal_spread(const wf_decimal *decimal, uint64_t count, wf_big *spread) {
    wf_big square;
    wf_big_set(&square, count, 0, 0, false);
    wf_big_multiply(spread, &square, &decimal->total[WF_PRODUCTS]);
    wf_big_multiply(&square, &decimal->total[WF_SUMS], &decimal->total[WF_SUMS]);
    wf_big_negate(&square);
    wf_big_add(spread, &square);
}

/* The result before any division or root. */
static void take_numerator(const wf_decimal *decimal, const wf_aggregate *outline,
                           wf_formula formula, wf_big *value) {
    const uint64_t count = (uint64_t)outline->count;
    const wf_element *extreme = &decimal->extreme[formula.which];
    switch (formula.kind) {
    case WF_KIND_COUNT: wf_big_set(value, count, 0, 0, false); break;
    case WF_KIND_INDEX: wf_big_set(value, extreme->index, 0, 0, false); break;
    case WF_KIND_EXTREME: wf_element_to_big(extreme, value); break;
    case WF_KIND_CENTRAL_MOMENT: wf_decimal_spread(decimal, count, value); break;
    case WF_KIND_MOMENT:
    case WF_KIND_MEAN:
        wf_big_copy(value,
                    &decimal->total[wf_moment_degree(formula.moment) == 1 ? WF_SUMS : WF_PRODUCTS]);
        break;
    }
}

int wf_decimal_finish(wf_decimal *decimal, wf_state *outline, wf_result_spec spec,
                      wf_result_bits *bits) {
    wf_finish_scratch unused;
    if (is_decided_by_outline(decimal, &outline->aggregate, &spec))
        return wf_finish(&outline->aggregate, &spec, &unused, bits);
    wf_big value;
    take_numerator(decimal, &outline->aggregate, spec.formula, &value);
    const bool negative = value.negative;
    int64_t scratch[WF_BIG_DIGITS];
    if (!spec.format.precision) {
        wf_big_lower(&value, 0, 0);
        return wf_finish_magnitude(wf_big_to_digits(&value, scratch), negative, spec.format, bits);
    }
    const wf_divisors divisors = wf_divisors_for(&spec, (uint64_t)outline->aggregate.count);
    return wf_finish_quotient(wf_big_quotient(&value, divisors.first, divisors.second, scratch),
                              negative, &spec, bits);
}

enum { GROUP_DIGITS = 19 };
static const uint64_t group_base = UINT64_C(10000000000000000000);

/* A whole number in base 10^19, the least significant group first. */
typedef struct groups {
    int count;
    uint64_t group[WF_SPELLING_BYTES / GROUP_DIGITS + 1];
} groups;

/* The factor is below the base, so a carry is too. */
static void multiply_groups(groups *number, uint64_t factor) {
    uint64_t carry = 0;
    for (int i = 0; i < number->count; i++) {
        const wf_u128 product = (wf_u128)number->group[i] * factor + carry;
        number->group[i] = (uint64_t)(product % group_base);
        carry = (uint64_t)(product / group_base);
    }
    if (carry) number->group[number->count++] = carry;
}

/* Writes |value| * 10^places, which is whole, and gives the end. It overwrites the value. */
static char *put_scaled(wf_big *value, int places, char *text) {
    enum { TWOS_IN_GROUP = 63 };
    int twos = value->two + places, fives = value->five + places;
    groups number = {0};
    do number.group[number.count++] = wf_big_divide_word(value, group_base);
    while (value->count);
    for (; twos > 0; twos -= TWOS_IN_GROUP)
        multiply_groups(&number, UINT64_C(1) << (twos < TWOS_IN_GROUP ? twos : TWOS_IN_GROUP));
    for (; fives > 0; fives -= WF_FIVES_IN_LIMB)
        multiply_groups(&number,
                        wf_powers_of_five[fives < WF_FIVES_IN_LIMB ? fives : WF_FIVES_IN_LIMB]);
    for (int width = 1; number.count; width = GROUP_DIGITS)
        text += sprintf(text, "%0*" PRIu64, width, number.group[--number.count]);
    return text;
}

/* The f64 of a result that the outline decides is NaN, an infinity or a zero. */
static void spell_special(uint64_t bits, char *text) {
    const uint64_t magnitude = bits & INT64_MAX, infinity = UINT64_C(0x7ff) << 52;
    if (magnitude != bits && magnitude <= infinity) *text++ = '-';
    (void)stpcpy(text, magnitude > infinity ? "nan" : magnitude ? "inf" : "0.0");
}

int wf_decimal_spell(wf_decimal *decimal, wf_state *outline, wf_result_spec spec,
                     char text[WF_SPELLING_BYTES]) {
    const wf_formula formula = spec.formula;
    const bool is_floating = outline->floating && !is_counting(formula);
    if (wf_is_ordering(formula) && decimal->extreme[formula.which].kind == WF_EXTREME_NONE)
        return WF_FINISH_EMPTY;
    if (is_floating && is_decided_by_outline(decimal, &outline->aggregate, &spec)) {
        wf_result_bits bits;
        const int outcome = wf_decimal_finish(decimal, outline, spec, &bits);
        if (outcome == WF_FINISHED) spell_special(bits.word[0], text);
        return outcome;
    }
    wf_big value;
    take_numerator(decimal, &outline->aggregate, formula, &value);
    wf_big_simplify(&value, 0);
    if (value.negative) *text++ = '-';
    const int lowest = value.two < value.five ? value.two : value.five;
    const int places = lowest < -(int)is_floating ? -lowest : is_floating;
    const int length = (int)(put_scaled(&value, places, text) - text);
    if (!is_floating) return WF_FINISHED;

    const int zeros = length > places ? 0 : places + 1 - length, whole = length + zeros - places;
    memmove(text + zeros, text, (size_t)length + 1);
    memset(text, '0', (size_t)zeros);
    memmove(text + whole + 1, text + whole, (size_t)places + 1);
    text[whole] = '.';
    return WF_FINISHED;
}
