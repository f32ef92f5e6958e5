/* The elements of arrays, one at a time: decoding one, and adding one to a cell in place. */
#ifndef WF_STATE_ELEMENTS_H
#define WF_STATE_ELEMENTS_H

#include "state/cells.h"

/* ---- Decoding -------------------------------------------------------------------------------- */

/* `precision` is 0 for an integer type. `bits` is zero above the type's `width` bits. */
WF_CELL_INLINE wf_element wf_element_of_bits(uint64_t bits, int width, int precision,
                                             bool is_signed) {
    const bool negative = is_signed & bits >> (width - 1);
    if (!precision) {
        const uint64_t flip = -(uint64_t)negative, magnitude = (bits ^ flip) - flip;
        return (wf_element){magnitude << (64 - width) >> (64 - width), .kind = WF_EXTREME_FINITE,
                            .negative = negative};
    }
    const int all_ones = (1 << (width - precision)) - 1;
    const int field = (int)(bits >> (precision - 1)) & all_ones;
    const uint64_t hidden = (uint64_t)1 << (precision - 1), fraction = bits & (hidden - 1);
    if (field == all_ones)
        return (wf_element){.kind = fraction ? WF_EXTREME_NAN : WF_EXTREME_INFINITE,
                            .negative = negative && !fraction};
    /* Subnormals have the same last place as field 1. */
    return (wf_element){field ? hidden | fraction : fraction,
                        .two = (int16_t)(field + !field - all_ones / 2 - (precision - 1)),
                        .kind = WF_EXTREME_FINITE, .negative = negative};
}

/* The element at an address. Its index is 0. */
WF_CELL_INLINE wf_element wf_element_at(const void *at, wf_format format, bool is_bool) {
    uint64_t bits = 0;
    if (format.bytes == 8) {
        memcpy(&bits, at, 8);
        if (format.precision) return wf_element_of_bits(bits, 64, 53, true);
    } else if (format.bytes == 4) {
        memcpy(&bits, at, 4);
    } else if (format.bytes == 2) {
        memcpy(&bits, at, 2);
    } else {
        memcpy(&bits, at, 1);
    }
    return wf_element_of_bits(is_bool ? bits != 0 : bits, 8 * format.bytes, format.precision,
                              format.is_signed);
}

/* ---- Adding ---------------------------------------------------------------------------------- */

/* Adds ±magnitude * 2^two to a window, unless that would move or widen it. The magnitude is below
 * 2^(64 * degree), so shifting it by up to 62 or 126 bits leaves the sign's bit alone. */
WF_CELL_INLINE bool wf_window_add_term(int degree, uint64_t *words, wf_u128 magnitude,
                                       bool negative, int two) {
    /* An empty window starts so far down that smaller terms will seldom have to move it. */
    enum { ROOM_BELOW = 16 };
    wf_window sum = wf_window_load(degree, words);
    if (sum.exponent == WF_WINDOW_WIDE) return false;
    const int lowest = two - WF_WINDOW_EXPONENT_BITS - degree * ROOM_BELOW;
    sum.exponent = ((wf_u128)sum.high | sum.low) ? sum.exponent : lowest;
    const int shift = magnitude ? two - sum.exponent : WF_WINDOW_EXPONENT_BITS;
    if (shift < WF_WINDOW_EXPONENT_BITS || shift > 64 * degree - 2) return false;
    wf_window term = {
        (__int128)(degree == 1 ? magnitude << (shift & 63) : magnitude >> (128 - shift)),
        degree == 1 ? 0 : magnitude << shift, 0};
    term = wf_window_negate_if(negative, term);
    /* The term is below 2^126 in magnitude, so it takes the carry without overflowing. */
    term.high += __builtin_add_overflow(sum.low, term.low, &sum.low);
    if (__builtin_add_overflow(sum.high, term.high, &sum.high)) return false;
    wf_window_store(degree, sum, words);
    return true;
}

/* Rises with a finite extreme's value, though not strictly. Exponents are from -1137 to 960. */
WF_CELL_INLINE int64_t wf_rough_value(const wf_extreme *extreme) {
    const int64_t magnitude =
        (int64_t)(extreme->exponent + 2048) << 48 | (int64_t)(extreme->significand >> 16);
    const int64_t sign = -(int64_t)extreme->negative;
    return ((extreme->significand ? magnitude : 0) ^ sign) - sign;
}

/* As merging the cell of one element does, but quicker, and it leaves the positions alone. The
 * count must fit. After a failure for want of memory the cell is sound, but partly changed. */
WF_CELL_INLINE bool wf_cell_add_element(wf_cells *home, uint32_t fields, uint64_t *cell,
                                        const wf_element *x, const wf_element *y) {
    uint64_t one[WF_MAX_CELL_WORDS];
    if (x->kind != WF_EXTREME_FINITE || y->kind != WF_EXTREME_FINITE) {
        wf_cell_of_element(fields, one, x, y);
        return wf_cell_merge(home, fields, cell, cell, one, true);
    }
    int at = fields & WF_FIELD_INDICES ? 2 : 1;
    cell[WF_CELL_COUNT]++;
#pragma GCC unroll 8
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++) {
        if (!wf_has_moment(fields, m)) continue;
        const wf_element *a = wf_power_of_x(m) ? x : y, *b = wf_power_of_y(m) ? y : x;
        const int degree = wf_moment_degree(m);
        const wf_u128 first = (uint64_t)a->magnitude;
        at += wf_owns_specials(fields, m);
        if (!(degree == 1 ? wf_window_add_term(1, cell + at, first, a->negative, a->two)
                          : wf_window_add_term(2, cell + at, first * (uint64_t)b->magnitude,
                                               a->negative != b->negative, a->two + b->two))) {
            wf_window_of_term(m, x, y, one);
            if (!wf_add_windows(home, degree, cell + at, cell + at, one)) return false;
        }
        at += 2 * degree;
    }
    const wf_extreme extreme = wf_extreme_of_element(x);
#pragma GCC unroll 2
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!wf_has_extreme(fields, which)) continue;
        wf_extreme kept;
        memcpy(&kept, cell + at, sizeof kept);
        const int64_t rise = wf_rough_value(&extreme) - wf_rough_value(&kept);
        if (kept.kind != WF_EXTREME_FINITE || (which == WF_LEAST ? rise <= 0 : rise >= 0)) {
            wf_extreme_merge(&kept, &extreme, which);
            memcpy(cell + at, &kept, sizeof kept);
        }
        at += WF_EXTREME_WORDS;
    }
    return true;
}

#endif
