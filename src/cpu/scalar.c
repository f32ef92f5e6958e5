/* Elements of any type, one at a time, in integer arithmetic: for tasks too small for the kernels,
 * and for dot products of two types that no one type holds. */
#include "cpu/reduce.h"

#include <string.h>

#include "core/types.h"

/* ---- Decoding -------------------------------------------------------------------------------- */

static inline wf_cpu_number from_float(uint64_t bits, int width, int fraction_bits) {
    const int special = (1 << (width - 1 - fraction_bits)) - 1;
    const int field = (int)(bits >> fraction_bits) & special;
    const uint64_t hidden = (uint64_t)1 << fraction_bits, fraction = bits & (hidden - 1);
    const int16_t negative = (int16_t)(bits >> (width - 1) & 1);
    if (field == special && fraction) return (wf_cpu_number){.kind = WF_EXTREME_NAN};
    if (field == special) return (wf_cpu_number){.kind = WF_EXTREME_INFINITE, .negative = negative};
    /* Subnormals have the same last place as field 1. */
    return (wf_cpu_number){field ? hidden | fraction : fraction,
                           (field ? field : 1) - special / 2 - fraction_bits, WF_EXTREME_FINITE,
                           negative};
}

static inline wf_cpu_number from_unsigned(uint64_t value) {
    return (wf_cpu_number){value, 0, WF_EXTREME_FINITE, false};
}

static inline wf_cpu_number from_signed(int64_t value) {
    const uint64_t sign = (uint64_t)(value >> 63);
    return (wf_cpu_number){((uint64_t)value ^ sign) - sign, 0, WF_EXTREME_FINITE,
                           (int16_t)(value < 0)};
}

/* The arguments after `bits` are constants: a row of the table of types. */
static inline wf_cpu_number decode(uint64_t bits, int bytes, enum wf_type_kind kind,
                                   int precision) {
    const int unused = 64 - 8 * bytes;
    if (kind == WF_TYPE_FLOATING) return from_float(bits, 8 * bytes, precision - 1);
    if (kind == WF_TYPE_SIGNED) return from_signed((int64_t)(bits << unused) >> unused);
    return from_unsigned(bits << unused >> unused);
}

#define DECODE(constant, name, bytes, kind, precision, ...)                                        \
    case constant: return decode(bits, bytes, kind, precision);

wf_cpu_number wf_number_from_bits(uint64_t bits, wf_type type) {
    switch (type) { WF_ELEMENT_TYPES(DECODE) }
    return (wf_cpu_number){.kind = WF_EXTREME_NAN}; /* not an element type */
}

wf_extreme wf_number_extreme(wf_cpu_number number, uint64_t index) {
    if (number.kind != WF_EXTREME_FINITE)
        return (wf_extreme){.index = index, .kind = number.kind, .negative = number.negative};
    return wf_finite_extreme(number.negative, number.magnitude, number.exponent, index);
}

/* x86-64 and AArch64 are both little-endian. */
static inline uint64_t load_bits(const void *data, int64_t offset, int bytes) {
    const char *from = (const char *)data + offset * bytes;
    uint64_t bits = 0;
    switch (bytes) {
    case 1: memcpy(&bits, from, 1); break;
    case 2: memcpy(&bits, from, 2); break;
    case 4: memcpy(&bits, from, 4); break;
    case 8: memcpy(&bits, from, 8); break;
    }
    return bits;
}

/* ---- Adding ---------------------------------------------------------------------------------- */

/* What one addition changes: up to 128 bits, moved up by less than a digit. */
enum { CHANGED_DIGITS = 5 };

/* Adds ±magnitude * 2^position, as one addition, and returns the first digit that it changed. */
static inline int add_magnitude(int64_t *digit, unsigned __int128 magnitude, bool negative,
                                int position) {
    const int first = position / WF_DIGIT_BITS, shift = position % WF_DIGIT_BITS;
    const int64_t sign = negative ? -1 : 1;
    digit[first] += sign * (uint32_t)((uint32_t)magnitude << shift);
    magnitude >>= WF_DIGIT_BITS - shift;
    for (int i = 1; i < CHANGED_DIGITS; i++, magnitude >>= WF_DIGIT_BITS)
        digit[first + i] += sign * (uint32_t)magnitude;
    return first;
}

/* Normalises a number after one such addition, going no further than the carry does. */
static void carry_from(int64_t *digit, int count, int first) {
    int64_t carry = 0;
    int i = first;
    for (; i + 1 < count && (carry || i < first + CHANGED_DIGITS); i++) {
        const int64_t sum = digit[i] + carry;
        digit[i] = sum & WF_DIGIT_MASK;
        carry = sum >> WF_DIGIT_BITS;
    }
    digit[i] += carry;
}

/* For finite numbers. The highest exponent, 2 * 971, changes digits 128 to 132 of 135. */
static inline int add_product(wf_cpu_number x, wf_cpu_number y, wf_aggregate *aggregate) {
    return add_magnitude(aggregate->product, (unsigned __int128)x.magnitude * y.magnitude,
                         x.negative != y.negative,
                         x.exponent + y.exponent - WF_PRODUCT_LOW_EXPONENT);
}

static inline bool is_zero(wf_cpu_number number) {
    return number.kind == WF_EXTREME_FINITE && !number.magnitude;
}

/* Counts the product of two numbers that are not both finite, and neither a NaN. */
static void count_infinite_product(wf_cpu_number x, wf_cpu_number y, wf_aggregate *aggregate) {
    const int infinity = x.negative != y.negative ? WF_NEGATIVE_INFINITY : WF_POSITIVE_INFINITY;
    aggregate->sum.special[is_zero(x) || is_zero(y) ? WF_NAN : infinity]++;
}

size_t wf_add_number_pairs(const void *const data[WF_OPERANDS], const wf_type type[WF_OPERANDS],
                           size_t count, wf_aggregate *aggregate) {
    const int x_bytes = (int)wf_types[type[WF_X]].bytes, y_bytes = (int)wf_types[type[WF_Y]].bytes;
    size_t nans = 0;
    for (int64_t i = 0; i < (int64_t)count; i++) {
        const wf_cpu_number x = wf_number_from_bits(load_bits(data[WF_X], i, x_bytes), type[WF_X]);
        const wf_cpu_number y = wf_number_from_bits(load_bits(data[WF_Y], i, y_bytes), type[WF_Y]);
        if (x.kind == WF_EXTREME_FINITE && y.kind == WF_EXTREME_FINITE)
            add_product(x, y, aggregate);
        else if (x.kind == WF_EXTREME_NAN || y.kind == WF_EXTREME_NAN)
            nans++;
        else
            count_infinite_product(x, y, aggregate);
    }
    return nans;
}

static void add_finite(uint32_t parts, wf_cpu_number x, wf_cpu_number y, wf_aggregate *aggregate) {
    /* The highest exponent, 971, changes digits 64 to 68 of 69. */
    if (parts & WF_PART_SUM)
        carry_from(aggregate->sum.digit, WF_SUM_DIGITS,
                   add_magnitude(aggregate->sum.digit, x.magnitude, x.negative,
                                 x.exponent - WF_SUM_LOW_EXPONENT));
    if (parts & (WF_PART_SQUARES | WF_PART_DOT))
        carry_from(aggregate->product, WF_PRODUCT_DIGITS, add_product(x, y, aggregate));
}

static wf_cpu_number load(const wf_task *task, int operand, const wf_cursor *cursor) {
    const wf_operand *source = &task->operand[operand];
    const uint64_t bits =
        load_bits(source->data, cursor->offset[operand], (int)wf_types[source->type].bytes);
    const bool is_bool = operand != WF_MASK && task->is_bool[operand];
    return wf_number_from_bits(is_bool ? bits != 0 : bits, source->type);
}

static void add_element(const wf_task *task, const wf_cursor *cursor, wf_aggregate *aggregate) {
    if (task->operand[WF_MASK].data && is_zero(load(task, WF_MASK, cursor))) return;
    const bool dot = task->parts & WF_PART_DOT;
    const wf_cpu_number x = load(task, WF_X, cursor), y = dot ? load(task, WF_Y, cursor) : x;
    const bool nan = x.kind == WF_EXTREME_NAN || y.kind == WF_EXTREME_NAN;
    if (nan && task->skip_nan) return;
    aggregate->count++;
    if (task->parts & WF_PART_EXTREMES) {
        const wf_extreme element = wf_number_extreme(x, cursor->index);
        for (int which = WF_LEAST; which <= WF_GREATEST; which++)
            wf_extreme_merge(&aggregate->extreme[which], &element, which);
    }
    if (!(task->parts & ~WF_PART_EXTREMES)) return;
    if (x.kind == WF_EXTREME_FINITE && y.kind == WF_EXTREME_FINITE)
        add_finite(task->parts, x, y, aggregate);
    else if (nan)
        aggregate->sum.special[WF_NAN]++;
    else
        count_infinite_product(x, dot ? y : from_unsigned(1), aggregate);
}

void wf_add_numbers(const wf_task *task, wf_aggregate *aggregate) {
    for (uint64_t position = 0; position < task->count; position++) {
        wf_cursor cursor;
        wf_cursor_seek(&cursor, task, position);
        add_element(task, &cursor, aggregate);
    }
}
