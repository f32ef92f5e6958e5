/* Starts, merges and subtracts states, and converts them to and from aggregates and words. */
#include "state/state.h"

#include <inttypes.h>
#include <string.h>

#include "core/status.h"

/* ---- The order of elements ------------------------------------------------------------------- */

/* In 4096ths, less than a bit above the logarithm, but for an error below 0.1 bit: 9511 / 4096 is
 * within 0.0001 of log2(5), and `five` is within 1000 of 0. */
static int rough_logarithm(const wf_element *element) {
    return 4096 * (wf_bit_length(element->magnitude) + element->two) + 9511 * element->five;
}

static int compare_magnitudes(const wf_element *a, const wf_element *b) {
    if (a->kind != b->kind) return a->kind > b->kind ? 1 : -1;
    if (!a->magnitude || !b->magnitude || (a->two == b->two && a->five == b->five))
        return (a->magnitude > b->magnitude) - (a->magnitude < b->magnitude);
    const int gap = rough_logarithm(a) - rough_logarithm(b), decisive = 4096 * 5 / 4;
    if (gap > decisive || gap < -decisive) return gap > 0 ? 1 : -1;
    wf_big first, second;
    wf_element_to_big(a, &first);
    wf_element_to_big(b, &second);
    return wf_big_compare(&first, &second);
}

int wf_element_lead(const wf_element *kept, const wf_element *other, int which) {
    if (other->kind == WF_EXTREME_NONE) return -1;
    if (kept->kind == WF_EXTREME_NAN || other->kind == WF_EXTREME_NAN)
        return (other->kind == WF_EXTREME_NAN) - (kept->kind == WF_EXTREME_NAN);
    if (kept->kind == WF_EXTREME_NONE) return 1;
    const int outwards = kept->negative != other->negative ? 1 : compare_magnitudes(other, kept);
    return (which == WF_LEAST) == (bool)other->negative ? outwards : -outwards;
}

void wf_element_merge(wf_element *kept, const wf_element *other, int which) {
    const int lead = wf_element_lead(kept, other, which);
    if (lead > 0 || (lead == 0 && other->index < kept->index)) *kept = *other;
}

/* ---- Starting and copying -------------------------------------------------------------------- */

uint32_t wf_fields_for(uint32_t operations) {
    uint32_t fields = wf_parts_for(operations) & WF_PART_MOMENTS;
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (wf_keeps_extreme(operations, which)) fields |= WF_FIELD_LEAST << which;
        if (wf_keeps_index(operations, which)) fields |= WF_FIELD_ARGMIN << which;
    }
    return fields;
}

wf_status wf_header_for(uint32_t operations, wf_state_header *header) {
    if (!operations || (operations & ~WF_ALL_OPS))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "0x%x is not a set of operations: use WF_KEEP(op) for each", operations);
    /* A state could hold any set, but one pass of a back end has one moment of each degree. */
    if (wf_needs_y(operations) && wf_parts_for(operations) != WF_PART_DOT)
        return wf_fail(WF_ERROR_ARGUMENT, "an accumulator that keeps dot keeps no other operation");
    *header = (wf_state_header){.operations = operations | WF_KEEP(WF_COUNT),
                                .fields = wf_fields_for(operations)};
    return WF_OK;
}

size_t wf_state_size(uint32_t fields) {
    const uint32_t moments = fields & WF_PART_MOMENTS;
    return offsetof(wf_state, moment) + (moments ? wf_bit_length(moments) * sizeof(wf_big) : 0);
}

void wf_state_start(wf_state *state, wf_state_header header) {
    state->header = header;
    state->count = 0;
    state->positions = 0;
    memset(state->special, 0, sizeof state->special);
    memset(state->extreme, 0, sizeof state->extreme);
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++)
        if (wf_has_moment(header.fields, m)) wf_big_clear(&state->moment[m]);
}

void wf_state_copy(wf_state *to, const wf_state *from) {
    memcpy(to, from, offsetof(wf_state, moment));
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++)
        if (wf_has_moment(from->header.fields, m)) wf_big_copy(&to->moment[m], &from->moment[m]);
}

/* ---- Combining ------------------------------------------------------------------------------- */

wf_status wf_fail_for_merge(bool is_count) {
    return wf_fail(WF_ERROR_OVERFLOW, "overflow: the merged %s",
                   is_count ? "count would reach 2^63" : "positions would reach 2^64");
}

wf_status wf_fail_for_decimal_on_gpu(void) {
    return wf_fail(
        WF_ERROR_ARGUMENT,
        "a state of decimal numbers can't live on a GPU: use an accumulator on the host");
}

wf_status wf_header_combine(wf_state_header *header, const wf_state_header *other,
                            wf_combination how) {
    if (how == WF_COMBINE_SUBTRACT && (header->fields & WF_FIELD_EXTREMES))
        return wf_fail(WF_ERROR_ARGUMENT,
                       "can't subtract from an accumulator that keeps a minimum or maximum");
    const uint32_t missing = header->operations & ~other->operations;
    if (missing)
        return wf_fail(WF_ERROR_ARGUMENT, "the other accumulator does not keep %s",
                       wf_op_name(__builtin_ctz(missing)));
    header->is_floating |= other->is_floating;
    header->is_decimal |= other->is_decimal;
    header->is_placed |= how == WF_COMBINE_MERGE && other->is_placed;
    return WF_OK;
}

/* Adds the other's count, special counts and moments, times a sign of 1 or -1. */
static void add_moments(wf_state *state, const wf_state *other, int64_t sign) {
    const uint32_t fields = state->header.fields;
    state->count += sign * other->count;
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        const int variables = wf_variables_of(m);
        for (int kind = 0; kind < WF_SPECIAL_KINDS && wf_owns_specials(fields, m); kind++)
            state->special[variables][kind] += sign * other->special[variables][kind];
        wf_big term;
        wf_big_copy(&term, &other->moment[m]);
        if (sign < 0) wf_big_negate(&term);
        wf_big_add(&state->moment[m], &term);
    }
}

static wf_status merge(wf_state *state, const wf_state *other, bool is_placed) {
    const uint32_t fields = state->header.fields;
    if (other->count > INT64_MAX - state->count) return wf_fail_for_merge(true);
    const uint64_t shift = is_placed ? 0 : state->positions;
    const uint64_t span = wf_span_of(other->positions, (uint64_t)other->count, is_placed);
    uint64_t end;
    if (__builtin_add_overflow(shift, span, &end) && (fields & WF_FIELD_INDICES))
        return wf_fail_for_merge(false);
    if (end > state->positions) state->positions = end;
    add_moments(state, other, 1);
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!wf_has_extreme(fields, which)) continue;
        wf_element shifted = other->extreme[which];
        shifted.index += shift;
        wf_element_merge(&state->extreme[which], &shifted, which);
    }
    return WF_OK;
}

static wf_status subtract(wf_state *state, const wf_state *other, wf_state_header header) {
    wf_state rest;
    wf_state_copy(&rest, state);
    rest.header = header;
    add_moments(&rest, other, -1);
    const char *error = wf_state_validate(&rest);
    if (error)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "can't subtract elements that were never added: it would leave %s", error);
    wf_state_copy(state, &rest);
    return WF_OK;
}

wf_status wf_state_combine(wf_state *state, const wf_state *other, wf_combination how) {
    wf_state_header header = state->header;
    wf_status status = wf_header_combine(&header, &other->header, how);
    if (status) return status;
    if (how == WF_COMBINE_SUBTRACT) return subtract(state, other, header);
    status = merge(state, other, how == WF_COMBINE_MERGE && other->header.is_placed);
    if (!status) state->header = header;
    return status;
}

/* ---- Aggregates ------------------------------------------------------------------------------ */

/* The digits of the superaccumulator that holds a moment. */
static int digit_count(wf_moment moment) {
    return wf_moment_degree(moment) == 1 ? WF_SUM_DIGITS : WF_PRODUCT_DIGITS;
}

static int low_exponent(wf_moment moment) {
    return wf_moment_degree(moment) == 1 ? WF_SUM_LOW_EXPONENT : WF_PRODUCT_LOW_EXPONENT;
}

static void add_digits(wf_state *state, wf_moment moment, const int64_t *digits) {
    int64_t scratch[WF_PRODUCT_DIGITS];
    const wf_wide all = {scratch, digit_count(moment), low_exponent(moment)};
    memcpy(scratch, digits, (size_t)all.count * sizeof *digits);
    wf_big term;
    wf_big_from_digits(&term, wf_wide_narrow(all));
    wf_big_add(&state->moment[moment], &term);
}

/* Writes a moment as a normalised superaccumulator. */
static void put_digits(const wf_state *state, wf_moment moment, int64_t *digits) {
    const int count = digit_count(moment), low = low_exponent(moment);
    memset(digits, 0, (size_t)count * sizeof *digits);
    if (!state->moment[moment].count) return;
    wf_big value;
    wf_big_copy(&value, &state->moment[moment]);
    wf_big_simplify(&value, 0);
    const int first = (value.two - low) / WF_DIGIT_BITS;
    wf_big_lower(&value, low + WF_DIGIT_BITS * first, 0);
    /* This may write a zero above the magnitude, for which there is at least the sign's digit. */
    wf_big_to_digits(&value, digits + first);
    if (!value.negative) return;
    /* The two's complement. The 1 that it adds stops at the first digit, which is not 0. */
    for (int i = first; i < count; i++) digits[i] ^= WF_DIGIT_MASK;
    digits[first]++;
    digits[count - 1] = -1;
}

void wf_state_add_aggregate(wf_state *state, const wf_aggregate *aggregate) {
    const uint32_t fields = state->header.fields;
    state->count += aggregate->count;
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        for (int kind = 0; kind < WF_SPECIAL_KINDS && wf_owns_specials(fields, m); kind++)
            state->special[wf_variables_of(m)][kind] += aggregate->sum.special[kind];
        add_digits(state, m, wf_moment_degree(m) == 1 ? aggregate->sum.digit : aggregate->product);
    }
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!wf_has_extreme(fields, which)) continue;
        const wf_element element = wf_element_of_extreme(&aggregate->extreme[which]);
        wf_element_merge(&state->extreme[which], &element, which);
    }
}

void wf_state_to_aggregate(const wf_state *state, wf_aggregate *aggregate) {
    *aggregate = (wf_aggregate){.count = state->count};
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(state->header.fields, m)) continue;
        memcpy(aggregate->sum.special, state->special[wf_variables_of(m)],
               sizeof aggregate->sum.special);
        put_digits(state, m, wf_moment_degree(m) == 1 ? aggregate->sum.digit : aggregate->product);
    }
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        aggregate->extreme[which] = wf_extreme_of_element(&state->extreme[which]);
}

/* ---- Words: integers that merge by addition. docs/state-format.md lists them. ---------------- */

/* A normalised digit is below 2^32, so this many of them, and a carry, add up to less than 2^63. */
#define MAX_ADDENDS INT64_C(0x7fffffff)

uint32_t wf_word_count(uint32_t fields) {
    if (fields & WF_FIELD_EXTREMES) return 0;
    uint32_t count = 2; /* the count of elements, and that of floating states */
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++)
        if (wf_has_moment(fields, m))
            count +=
                (uint32_t)digit_count(m) + (wf_owns_specials(fields, m) ? WF_SPECIAL_KINDS : 0);
    return count;
}

wf_status wf_check_words(uint32_t fields, uint64_t outputs, const int64_t *words, uint64_t count) {
    const uint64_t each = wf_word_count(fields);
    if (!each)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "a minimum or maximum can't be added up as words: save the state instead");
    if (count != each * outputs)
        return wf_fail(WF_ERROR_ARGUMENT, "the accumulator has %" PRIu64 " words, not %" PRIu64,
                       each * outputs, count);
    return words || !count ? WF_OK : wf_fail(WF_ERROR_ARGUMENT, "the pointer to the words is NULL");
}

void wf_state_export(const wf_state *state, int64_t *words) {
    const uint32_t fields = state->header.fields;
    *words++ = state->count;
    *words++ = state->header.is_floating;
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        for (int kind = 0; kind < WF_SPECIAL_KINDS && wf_owns_specials(fields, m); kind++)
            *words++ = state->special[wf_variables_of(m)][kind];
        put_digits(state, m, words);
        words += digit_count(m);
    }
}

/* The last digit of a normalised number is its sign: 0 or -1. */
static bool are_sums_of_digits(const int64_t *words, int count) {
    for (int i = 0; i + 1 < count; i++)
        if (words[i] < 0 || words[i] > MAX_ADDENDS * WF_DIGIT_MASK) return false;
    return words[count - 1] <= 0 && words[count - 1] >= -MAX_ADDENDS;
}

static wf_status refuse_words(const char *error) {
    return wf_fail(WF_ERROR_ARGUMENT, "the words are not a sum of exported states: they hold %s",
                   error);
}

wf_status wf_state_import(wf_state *state, const int64_t *words) {
    const uint32_t fields = state->header.fields;
    const int64_t count = *words++, floating_states = *words++;
    wf_state_start(state, (wf_state_header){state->header.operations, fields,
                                            .is_floating = floating_states != 0});
    state->count = count;
    state->positions = (uint64_t)count;
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        for (int kind = 0; kind < WF_SPECIAL_KINDS && wf_owns_specials(fields, m); kind++)
            state->special[wf_variables_of(m)][kind] = *words++;
        if (!are_sums_of_digits(words, digit_count(m))) return refuse_words("a digit out of range");
        add_digits(state, m, words);
        words += digit_count(m);
    }
    if (floating_states < 0) return refuse_words("a negative count of floating states");
    const char *error = wf_state_validate(state);
    return error ? refuse_words(error) : WF_OK;
}
