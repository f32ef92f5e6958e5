/* For the floating templates: what a tile's bits say about its span, NaNs and infinities. */
#ifndef WF_CPU_SCREEN_H
#define WF_CPU_SCREEN_H

#include "cpu/element.h"
#include "cpu/vector_functions.h"
#include "cpu/window.h"
#include "exact/aggregate.h"

enum {
    EXPONENT_BIAS = SPECIAL_FIELD / 2,
    /* The span of all the finite values. */
    TYPE_BOTTOM = 1 - EXPONENT_BIAS - FRACTION_BITS,
    TYPE_TOP = EXPONENT_BIAS + 1
};

/* Running extremes of the magnitudes. Every type's exponent lies in its top 16 bits, so 16-bit
 * comparisons serve them all, and the lower bits of each lane mean nothing. */
typedef struct screen {
    vector_i16 largest;
    /* Of magnitude - 1 with the sign flipped, which makes zero the greatest, and so ignores it. */
    vector_i16 smallest;
} screen;

static inline screen screen_start(void) {
    return (screen){.smallest = (vector_i16){0} + INT16_MAX};
}

SPECIALISED void screen_line(screen *extremes, const element *line) {
    UNROLLED for (int i = 0; i < LINE; i += LANES) {
        const vector_bits magnitude = (vector_bits)vector_load(line + i) & MAGNITUDE_BITS;
        extremes->largest = vector_max_i16(extremes->largest, (vector_i16)magnitude);
        extremes->smallest =
            vector_min_i16(extremes->smallest, (vector_i16)(magnitude + MAGNITUDE_BITS));
    }
}

/* Its top is above TYPE_TOP if there was a NaN or an infinity. */
static inline wf_span screen_span(screen extremes) {
    signed_bits largest[LANES], smallest[LANES], high = 0, low = 0;
    memcpy(largest, &extremes.largest, sizeof largest);
    memcpy(smallest, &extremes.smallest, sizeof smallest);
    for (int i = 0; i < LANES; i++) {
        high = (signed_bits)(largest[i] > high ? largest[i] : high);
        low = (signed_bits)(smallest[i] < low ? smallest[i] : low);
    }
    if (!low) return WF_EMPTY_SPAN;
    /* Subnormals have the same last place as field 1. */
    const int low_field = (int)(((element_bits)low & MAGNITUDE_BITS) >> FRACTION_BITS);
    return (wf_span){TYPE_BOTTOM + (low_field ? low_field - 1 : 0),
                     (int)(high >> FRACTION_BITS) - EXPONENT_BIAS + 1};
}

static inline bool has_specials(wf_span span) {
    return span.top > TYPE_TOP;
}

/* Here and below, `count` is a multiple of LINE. */
static inline wf_span measure_span(const element *data, size_t count) {
    screen extremes = screen_start();
    for (size_t i = 0; i < count; i += LINE) screen_line(&extremes, data + i);
    return screen_span(extremes);
}

/* Copies fewer than 2^15 elements, with zeros for the NaNs and infinities, which it adds to the
 * total's counts. Says whether there were any. */
static inline bool take_specials(const element *data, size_t count, element *finite,
                                 wf_superaccumulator *total) {
    /* A true comparison is -1. */
    vector_signed finites = {0}, ups = {0}, downs = {0};
    for (size_t line = 0; line < count; line += LINE) {
        prefetch(data + line, PREFETCH_BYTES);
        UNROLLED for (size_t i = 0; i < LINE; i += LANES) {
            const vector_bits bits = (vector_bits)vector_load(data + line + i);
            const vector_signed keep =
                (vector_signed)(bits & MAGNITUDE_BITS) < (signed_bits)INFINITY_BITS;
            const vector_signed kept = (vector_signed)bits & keep;
            memcpy(finite + line + i, &kept, sizeof kept);
            finites -= keep;
            ups -= bits == INFINITY_BITS;
            downs -= bits == (element_bits)(INFINITY_BITS | SIGN_BIT);
        }
    }
    int64_t specials = (int64_t)count, up = 0, down = 0;
    for (int i = 0; i < LANES; i++) {
        specials -= finites[i];
        up += ups[i];
        down += downs[i];
    }
    total->special[WF_NAN] += specials - up - down;
    total->special[WF_POSITIVE_INFINITY] += up;
    total->special[WF_NEGATIVE_INFINITY] += down;
    return specials != 0;
}

#endif
