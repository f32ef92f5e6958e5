/* Reading a record from any bytes, without leaving them or the aggregate. */
#include <string.h>

#include "exact/finish.h"
#include "state/possible.h"
#include "state/record.h"

/* Far beyond any number that an aggregate holds, and far from overflowing an int. */
enum { MAX_NUMBER_FIELD = 1 << 16 };

/* The value +-(bytes, least significant first) * 2^exponent. */
typedef struct number {
    const uint8_t *bytes;
    int length, exponent;
    bool negative;
} number;

static void note(wf_decoder *in, const char *flaw) {
    if (!in->flaw) in->flaw = flaw;
    in->next = in->end;
}

static bool pass(wf_decoder *in, int size) {
    if (in->end - in->next < size) {
        note(in, "a field that runs past its end");
        return false;
    }
    in->next += size;
    return true;
}

uint64_t wf_decoder_field(wf_decoder *in, int size) {
    return pass(in, size) ? wf_fetch_field(in->next - size, size) : 0;
}

/* Bits beyond the 64th are dropped here, and so fail the comparison with the canonical bytes. */
static uint64_t get_long_varint(wf_decoder *in, uint64_t most) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        const uint64_t byte = wf_decoder_field(in, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) break;
    }
    if (value <= most) return value;
    note(in, "a number out of range");
    return 0;
}

/* Most have one byte, which is within any `most`. */
static inline uint64_t get_varint(wf_decoder *in, uint64_t most) {
    return in->next < in->end && *in->next < 0x80 ? *in->next++ : get_long_varint(in, most);
}

static number get_number(wf_decoder *in) {
    const int head = (int)get_varint(in, MAX_NUMBER_FIELD);
    const int folded = head > 1 ? (int)get_varint(in, MAX_NUMBER_FIELD) : 0;
    const uint8_t *bytes = in->next;
    const int length = pass(in, head / 2) ? head / 2 : 0;
    return (number){bytes, length, folded & 1 ? -(folded + 1) / 2 : folded / 2, head & 1};
}

/* The last digit is only for the sign. */
static void get_digits(wf_decoder *in, wf_wide digits) {
    const number value = get_number(in);
    memset(digits.digit, 0, (size_t)digits.count * sizeof *digits.digit);
    if (!value.length) return;
    const int position = value.exponent - digits.exponent;
    if (position < 0 || position + 8 * (value.length - 1) >= WF_DIGIT_BITS * (digits.count - 1)) {
        note(in, "a sum out of range");
        return;
    }
    const int64_t sign = value.negative ? -1 : 1;
    int64_t *digit = digits.digit + position / WF_DIGIT_BITS;
    uint64_t pending = 0; /* below 2^31 between turns */
    for (int at = 0; at < value.length; at += 4, pending >>= WF_DIGIT_BITS) {
        const uint64_t part = value.length - at >= 4
                                  ? wf_fetch_field(value.bytes + at, 4)
                                  : wf_fetch_field(value.bytes + at, value.length - at);
        pending |= part << position % WF_DIGIT_BITS;
        *digit++ = sign * (int64_t)(pending & WF_DIGIT_MASK);
    }
    *digit = sign * (int64_t)pending;
}

static wf_extreme get_extreme(wf_decoder *in, bool with_index) {
    const uint64_t kind = wf_decoder_field(in, 1);
    if (kind == WF_EXTREME_NONE) return (wf_extreme){0};
    const number value = get_number(in);
    if (kind > WF_EXTREME_NAN || value.length > (kind == WF_EXTREME_FINITE ? 8 : 0)) {
        note(in, wf_no_such_element);
        return (wf_extreme){0};
    }
    wf_extreme extreme = wf_finite_extreme(
        value.negative, wf_fetch_field(value.bytes, value.length), value.exponent, 0);
    extreme.kind = (int16_t)kind;
    if (with_index) extreme.index = get_varint(in, UINT64_MAX);
    return extreme;
}

static void get_counts(wf_decoder *in, wf_state *state, uint32_t parts) {
    wf_aggregate *aggregate = &state->aggregate;
    aggregate->count = (int64_t)get_varint(in, INT64_MAX);
    state->positions = wf_needs_indices(state->operations) ? get_varint(in, UINT64_MAX)
                                                           : (uint64_t)aggregate->count;
    for (int kind = 0; kind < WF_SPECIAL_KINDS && (parts & ~WF_PART_EXTREMES); kind++)
        aggregate->sum.special[kind] = (int64_t)get_varint(in, INT64_MAX);
}

void wf_record_read(wf_decoder *in, wf_state *state) {
    const uint32_t parts = wf_parts_for(state->operations);
    wf_aggregate *aggregate = &state->aggregate;
    get_counts(in, state, parts);
    if (parts & WF_PART_SUM) get_digits(in, wf_aggregate_sum(aggregate));
    if (parts & (WF_PART_SQUARES | WF_PART_DOT)) get_digits(in, wf_aggregate_products(aggregate));
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        aggregate->extreme[which] = wf_keeps_extreme(state->operations, which)
                                        ? get_extreme(in, wf_keeps_index(state->operations, which))
                                        : (wf_extreme){0};
}

/* A sum of products of `factors` elements. Returns false, with zero, if it is far out of range. */
static bool take_scaled(number value, int scale, int factors, wf_big *big) {
    enum { FIVES_BITS = 1045, COUNT_BITS = 63 }; /* 5^450 is below 2^1045 */
    const int two = value.exponent + factors * scale;
    wf_big_clear(big);
    if (two < factors * WF_ELEMENT_LOW_TWO ||
        two + 8 * (value.length - 1) > factors * (WF_ELEMENT_CEILING + FIVES_BITS) + COUNT_BITS)
        return false;
    for (int at = 0; at < value.length; at += 8)
        big->limb[big->count++] =
            wf_fetch_field(value.bytes + at, value.length - at < 8 ? value.length - at : 8);
    big->two = two;
    big->five = factors * scale;
    big->negative = value.negative;
    wf_big_trim(big);
    return true;
}

static wf_element get_element(wf_decoder *in, int scale, bool with_index) {
    const uint64_t kind = wf_decoder_field(in, 1);
    if (kind == WF_EXTREME_NONE) return (wf_element){0};
    const number value = get_number(in);
    wf_big big;
    const bool is_in_range = take_scaled(value, scale, 1, &big);
    wf_big_simplify(&big, WF_NUMBER_MAX_EXPONENT + 54); /* 5^55 has more than 38 digits */
    if (!is_in_range || kind > WF_EXTREME_NAN || big.count > (kind == WF_EXTREME_FINITE ? 2 : 0)) {
        note(in, wf_no_such_element);
        return (wf_element){0};
    }
    wf_element element = {.index = with_index ? get_varint(in, UINT64_MAX) : 0,
                          .two = (int16_t)big.two,
                          .five = (int16_t)big.five,
                          .kind = (int16_t)kind,
                          .negative = value.negative};
    for (int i = 0; i < big.count; i++) element.magnitude |= (wf_u128)big.limb[i] << 64 * i;
    return element;
}

void wf_decimal_record_read(wf_decoder *in, int scale, wf_decimal *decimal, wf_state *state) {
    const uint32_t parts = wf_parts_for(state->operations);
    wf_decimal_unpack(NULL, decimal);
    get_counts(in, state, parts);
    for (int i = 0; i < WF_TOTALS; i++)
        if (wf_keeps_total(parts, i) &&
            !take_scaled(get_number(in), scale, i == WF_SUMS ? 1 : 2, &decimal->total[i]))
            note(in, "a sum out of range");
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        if (wf_keeps_extreme(state->operations, which))
            decimal->extreme[which] =
                get_element(in, scale, wf_keeps_index(state->operations, which));
}
