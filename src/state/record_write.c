/* Writing a record in its one canonical form. */
#include "exact/finish.h"
#include "exact/round.h"
#include "state/record.h"

typedef struct writer {
    uint8_t *bytes;
    size_t size;
} writer;

static void put_fixed(writer *out, uint64_t value, int size) {
    wf_store_field(out->bytes + out->size, value, size);
    out->size += (size_t)size;
}

static void put_varint(writer *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) put_fixed(out, value | 0x80, 1);
    put_fixed(out, value, 1);
}

static void put_magnitude(writer *out, wf_wide magnitude, bool negative) {
    const int exponent = magnitude.count ? wf_wide_floor(magnitude) : 0;
    const int length = magnitude.count ? (wf_wide_ceiling(magnitude) - exponent + 7) / 8 : 0;
    put_varint(out, 2 * (uint64_t)length + negative);
    if (length) put_varint(out, (uint64_t)(exponent < 0 ? -2 * exponent - 1 : 2 * exponent));
    for (int i = 0; i < length; i += 8)
        wf_store_field(out->bytes + out->size + i, wf_wide_bits(magnitude, exponent + 8 * i), 8);
    out->size += (size_t)length;
}

static void put_number(writer *out, wf_wide number) {
    number = wf_wide_narrow(number);
    const bool negative = wf_wide_take_magnitude(&number);
    put_magnitude(out, number, negative);
}

static void put_extreme(writer *out, const wf_extreme *extreme, bool with_index) {
    put_fixed(out, (uint64_t)extreme->kind, 1);
    if (extreme->kind == WF_EXTREME_NONE) return;
    int64_t digits[2];
    wf_wide magnitude = wf_wide_from_word(extreme->significand, digits);
    magnitude.exponent = extreme->exponent;
    put_magnitude(out, magnitude, extreme->negative);
    if (with_index) put_varint(out, extreme->index);
}

static void put_counts(writer *out, const wf_state *state, uint32_t parts) {
    const wf_aggregate *aggregate = &state->aggregate;
    put_varint(out, (uint64_t)aggregate->count);
    if (wf_needs_indices(state->operations)) put_varint(out, state->positions);
    for (int kind = 0; kind < WF_SPECIAL_KINDS && (parts & ~WF_PART_EXTREMES); kind++)
        put_varint(out, (uint64_t)aggregate->sum.special[kind]);
}

static void put_record(writer *out, wf_state *state) {
    const uint32_t parts = wf_parts_for(state->operations);
    wf_aggregate *aggregate = &state->aggregate;
    put_counts(out, state, parts);
    if (parts & WF_PART_SUM) put_number(out, wf_aggregate_sum(aggregate));
    if (parts & (WF_PART_SQUARES | WF_PART_DOT)) put_number(out, wf_aggregate_products(aggregate));
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        if (wf_keeps_extreme(state->operations, which))
            put_extreme(out, &aggregate->extreme[which], wf_keeps_index(state->operations, which));
}

size_t wf_record_write(wf_state *state, uint8_t bytes[WF_MAX_RECORD_BYTES]) {
    writer out = {bytes, 0};
    put_record(&out, state);
    return out.size;
}

/* In units of 10^ten, which leave no five in its denominator. This overwrites the value. */
static void put_scaled(writer *out, wf_big *value, bool negative, int ten) {
    int64_t room[WF_BIG_DIGITS];
    wf_big_simplify(value, ten);
    wf_big_lower(value, value->two, ten);
    wf_wide magnitude = wf_big_to_digits(value, room);
    magnitude.exponent -= ten;
    put_magnitude(out, magnitude, negative);
}

size_t wf_decimal_record_write(const wf_decimal *decimal, const wf_state *outline, int scale,
                               uint8_t bytes[WF_MAX_DECIMAL_RECORD_BYTES]) {
    const uint32_t parts = wf_parts_for(outline->operations);
    writer out = {bytes, 0};
    wf_big value;
    put_counts(&out, outline, parts);
    for (int i = 0; i < WF_TOTALS; i++) {
        if (!wf_keeps_total(parts, i)) continue;
        wf_big_copy(&value, &decimal->total[i]);
        put_scaled(&out, &value, value.negative, i == WF_SUMS ? scale : 2 * scale);
    }
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        const wf_element *extreme = &decimal->extreme[which];
        if (!wf_keeps_extreme(outline->operations, which)) continue;
        put_fixed(&out, (uint64_t)extreme->kind, 1);
        if (extreme->kind == WF_EXTREME_NONE) continue;
        wf_element_to_big(extreme, &value);
        put_scaled(&out, &value, extreme->negative, scale);
        if (wf_keeps_index(outline->operations, which)) put_varint(&out, extreme->index);
    }
    return out.size;
}

size_t wf_empty_record_size(uint32_t operations) {
    uint8_t bytes[WF_MAX_RECORD_BYTES];
    return wf_record_write(&(wf_state){.operations = operations}, bytes);
}
