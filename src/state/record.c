/* Records: one output's state in as few bytes as it needs. docs/state-format.md defines them. */
#include "state/saved.h"

/* ---- Writing, in the one canonical form ------------------------------------------------------ */

/* Each of these returns the end of what it wrote. */

static uint8_t *put_varint(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

/* The same for a value below 2^14, with no branch: real data falls on both sides of 2^7. */
static uint8_t *put_short_varint(uint8_t *out, int value) {
    const bool is_long = value >= 0x80;
    out[0] = (uint8_t)((value & 0x7f) | is_long << 7);
    out[1] = (uint8_t)(value >> 7);
    return out + 1 + is_long;
}

/* Writes +-(the limbs) * 2^two with an odd magnitude, and up to 15 bytes beyond it. A state's
 * numbers have fewer than 1,000 bytes, and exponents within +-8,000. */
static inline uint8_t *put_number(uint8_t *out, const uint64_t *limb, int count, int two,
                                  bool negative) {
    for (; count && !*limb; limb++, count--) two += 64;
    if (!count) return put_varint(out, negative);
    const int shift = __builtin_ctzll(*limb), exponent = two + shift;
    const int length = (64 * count - wf_leading_zeros(limb[count - 1]) - shift + 7) / 8;
    out = put_short_varint(out, 2 * length + negative);
    out = put_short_varint(out, exponent < 0 ? -2 * exponent - 1 : 2 * exponent);
    uint64_t word = limb[0] >> shift;
    for (int i = 1; i < count; i++) {
        wf_store_field(out + 8 * (i - 1), word | limb[i] << 1 << (63 - shift), 8);
        word = limb[i] >> shift;
    }
    wf_store_field(out + 8 * (count - 1), word, 8);
    return out + length;
}

/* In units of 10^ten, which leave no five in its denominator. */
static inline uint8_t *put_scaled(uint8_t *out, const wf_big *value, bool negative, int ten) {
    wf_big scaled;
    if (value->five != ten) {
        wf_big_copy(&scaled, value);
        wf_big_simplify(&scaled, ten);
        wf_big_lower(&scaled, scaled.two, ten);
        value = &scaled;
    }
    return put_number(out, value->limb, value->count, value->two - ten, negative);
}

size_t wf_record_write(const wf_state *state, int scale, uint8_t *bytes) {
    const uint32_t fields = state->header.fields;
    uint8_t *out = put_varint(bytes, (uint64_t)state->count);
    if (fields & WF_FIELD_INDICES) out = put_varint(out, state->positions);
#pragma GCC unroll 8
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        for (int kind = 0; kind < WF_SPECIAL_KINDS && wf_owns_specials(fields, m); kind++)
            out = put_varint(out, (uint64_t)state->special[wf_variables_of(m)][kind]);
        const wf_big *moment = &state->moment[m];
        out = put_scaled(out, moment, moment->negative, wf_moment_degree(m) * scale);
    }
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!wf_has_extreme(fields, which)) continue;
        const wf_element *extreme = &state->extreme[which];
        *out++ = (uint8_t)extreme->kind;
        if (extreme->kind == WF_EXTREME_NONE) continue;
        wf_big value;
        wf_element_to_big(extreme, &value);
        out = put_scaled(out, &value, extreme->negative, scale);
        if (wf_has_index(fields, which)) out = put_varint(out, extreme->index);
    }
    return (size_t)(out - bytes);
}

/* Lowers a scale until it leaves no five in the denominator of a sum of products of `degree`
 * elements. The value is overwritten. */
static int lower_scale(int scale, wf_big *value, int degree) {
    wf_big_simplify(value, 0);
    const int needed = (value->five - (degree - 1)) / degree;
    return needed < scale ? needed : scale;
}

int wf_record_scale(const wf_state *state) {
    if (!state->header.is_decimal) return 0;
    int scale = 0;
    wf_big value;
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(state->header.fields, m)) continue;
        wf_big_copy(&value, &state->moment[m]);
        scale = lower_scale(scale, &value, wf_moment_degree(m));
    }
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        wf_element_to_big(&state->extreme[which], &value);
        scale = lower_scale(scale, &value, 1);
    }
    return scale;
}

size_t wf_empty_record_size(wf_state_header header) {
    uint8_t bytes[WF_MAX_RECORD_BYTES];
    wf_state empty;
    wf_state_start(&empty, header);
    return wf_record_write(&empty, 0, bytes);
}

/* ---- Reading, from any bytes, without leaving them or the state ------------------------------ */

/* Far beyond any number that a state holds, and far from overflowing an int. */
enum { MAX_NUMBER_FIELD = 1 << 16 };

/* The value +-(bytes, least significant first) * 2^exponent. */
typedef struct number {
    const uint8_t *bytes;
    int length, exponent;
    bool negative;
} number;

static void note(wf_decoder *in, const char *error) {
    if (!in->error) in->error = error;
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

/* Whether a number can be a sum of products of `degree` elements, as far as its exponent and its
 * length show. Those that pass are short enough for wf_state_validate. */
static bool is_in_range(number value, int degree, bool is_decimal) {
    enum { FIVES_BITS = 1045, COUNT_BITS = 63 }; /* 5^450 is below 2^1045 */
    const int top_byte = value.exponent + 8 * (value.length - 1);
    if (is_decimal)
        return value.exponent >= degree * WF_ELEMENT_LOW_TWO &&
               top_byte <= degree * (WF_ELEMENT_CEILING + FIVES_BITS) + COUNT_BITS;
    /* Within a superaccumulator, whose last digit is only for the sign. */
    const int low = degree == 1 ? WF_SUM_LOW_EXPONENT : WF_PRODUCT_LOW_EXPONENT;
    const int digits = degree == 1 ? WF_SUM_DIGITS : WF_PRODUCT_DIGITS;
    return value.exponent >= low && top_byte < low + WF_DIGIT_BITS * (digits - 1);
}

/* Multiplies it by 10^(degree * scale). Returns false, with zero, if it is out of range. */
static bool take_scaled(number value, int scale, int degree, bool is_decimal, wf_big *big) {
    value.exponent += degree * scale;
    wf_big_clear(big);
    if (!is_in_range(value, degree, is_decimal)) return false;
    int at = 0;
    for (; at + 8 <= value.length; at += 8)
        big->limb[big->count++] = wf_fetch_field(value.bytes + at, 8);
    if (at < value.length)
        big->limb[big->count++] = wf_fetch_field(value.bytes + at, value.length - at);
    big->two = value.exponent;
    big->five = degree * scale;
    big->negative = value.negative;
    wf_big_trim(big);
    return true;
}

static wf_element get_extreme(wf_decoder *in, int scale, bool is_decimal, bool has_index) {
    const uint64_t kind = wf_decoder_field(in, 1);
    if (kind == WF_EXTREME_NONE) return (wf_element){0};
    const number value = get_number(in);
    wf_big big;
    const bool is_taken = take_scaled(value, scale, 1, is_decimal, &big);
    /* 5^55 has more than 38 digits. */
    if (is_decimal) wf_big_simplify(&big, WF_NUMBER_MAX_EXPONENT + 54);
    const int most_limbs = kind != WF_EXTREME_FINITE ? 0 : is_decimal ? 2 : 1;
    if (!is_taken || kind > WF_EXTREME_NAN || big.count > most_limbs) {
        note(in, wf_no_such_element);
        return (wf_element){0};
    }
    wf_element element = {.index = has_index ? get_varint(in, UINT64_MAX) : 0,
                          .two = (int16_t)big.two,
                          .five = (int16_t)big.five,
                          .kind = (int16_t)kind,
                          .negative = value.negative};
    for (int i = 0; i < big.count; i++) element.magnitude |= (wf_u128)big.limb[i] << 64 * i;
    return element;
}

void wf_record_read(wf_decoder *in, int scale, wf_state *state) {
    const uint32_t fields = state->header.fields;
    const bool is_decimal = state->header.is_decimal;
    state->count = (int64_t)get_varint(in, INT64_MAX);
    state->positions =
        fields & WF_FIELD_INDICES ? get_varint(in, UINT64_MAX) : (uint64_t)state->count;
#pragma GCC unroll 8
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        for (int kind = 0; kind < WF_SPECIAL_KINDS && wf_owns_specials(fields, m); kind++)
            state->special[wf_variables_of(m)][kind] = (int64_t)get_varint(in, INT64_MAX);
        if (!take_scaled(get_number(in), scale, wf_moment_degree(m), is_decimal, &state->moment[m]))
            note(in, "a sum out of range");
    }
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        if (wf_has_extreme(fields, which))
            state->extreme[which] = get_extreme(in, scale, is_decimal, wf_has_index(fields, which));
}
