#include "state/decimal.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "state/possible.h"

enum { HEAD_BYTES = offsetof(wf_big, limb), LIMB_BYTES = sizeof(uint64_t) };

struct wf_packed_decimal {
    wf_element extreme[2];
    size_t room;
    char totals[]; /* each up to its last limb */
};

static size_t bytes_of(const wf_big *big) {
    return HEAD_BYTES + (size_t)big->count * LIMB_BYTES;
}

void wf_decimal_unpack(const wf_packed_decimal *packed, wf_decimal *decimal) {
    if (!packed) {
        for (int i = 0; i < WF_TOTALS; i++) wf_big_clear(&decimal->total[i]);
        memset(decimal->extreme, 0, sizeof decimal->extreme);
        return;
    }
    memcpy(decimal->extreme, packed->extreme, sizeof packed->extreme);
    const char *next = packed->totals;
    for (wf_big *big = decimal->total; big < decimal->total + WF_TOTALS; big++) {
        memcpy(big, next, HEAD_BYTES);
        memcpy(big->limb, next + HEAD_BYTES, bytes_of(big) - HEAD_BYTES);
        next += bytes_of(big);
    }
}

wf_status wf_decimal_reserve(wf_packed_decimal **packed, const wf_decimal *decimal) {
    const size_t needed =
        bytes_of(&decimal->total[WF_SUMS]) + bytes_of(&decimal->total[WF_PRODUCTS]);
    if (*packed && (*packed)->room >= needed) return WF_OK;
    const size_t room = needed + (size_t)4 * LIMB_BYTES; /* so that growing sums seldom move */
    wf_packed_decimal *larger = realloc(*packed, sizeof *larger + room);
    if (!larger) return wf_fail(WF_ERROR_MEMORY, "out of host memory for a decimal state");
    larger->room = room;
    *packed = larger;
    return WF_OK;
}

void wf_decimal_pack(wf_packed_decimal *packed, const wf_decimal *decimal) {
    memcpy(packed->extreme, decimal->extreme, sizeof packed->extreme);
    char *next = packed->totals;
    for (const wf_big *big = decimal->total; big < decimal->total + WF_TOTALS; big++) {
        memcpy(next, big, bytes_of(big));
        next += bytes_of(big);
    }
}

wf_status wf_fail_for_decimal_on_gpu(void) {
    return wf_fail(
        WF_ERROR_ARGUMENT,
        "a state of decimal numbers can't live on a GPU: use an accumulator on the host");
}

void wf_decimal_merge(wf_decimal *decimal, wf_decimal *other, uint32_t parts, uint64_t shift) {
    for (int i = 0; i < WF_TOTALS; i++)
        if (wf_keeps_total(parts, i)) wf_big_add(&decimal->total[i], &other->total[i]);
    for (int which = WF_LEAST; which <= WF_GREATEST && (parts & WF_PART_EXTREMES); which++) {
        wf_element shifted = other->extreme[which];
        shifted.index += shift;
        wf_element_merge(&decimal->extreme[which], &shifted, which);
    }
}

void wf_decimal_gather(wf_decimal *decimal, wf_state *state) {
    wf_aggregate *aggregate = &state->aggregate;
    wf_decimal binary;
    wf_big_from_digits(&binary.total[WF_SUMS], wf_aggregate_sum(aggregate));
    wf_big_from_digits(&binary.total[WF_PRODUCTS], wf_aggregate_products(aggregate));
    memset(aggregate->sum.digit, 0, sizeof aggregate->sum.digit);
    memset(aggregate->product, 0, sizeof aggregate->product);
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        binary.extreme[which] = wf_element_of_extreme(&aggregate->extreme[which]);
    wf_decimal_merge(decimal, &binary, wf_parts_for(state->operations), 0);
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        const wf_element *element = &decimal->extreme[which];
        aggregate->extreme[which] =
            wf_finite_extreme(element->negative, element->magnitude != 0, 0, element->index);
        aggregate->extreme[which].kind = element->kind;
    }
}

wf_status wf_decimal_subtract(wf_decimal *decimal, wf_state *outline, wf_decimal *other,
                              const wf_state *other_outline) {
    const wf_status status = wf_state_subtract(outline, other_outline);
    if (status) return status;
    for (int i = 0; i < WF_TOTALS; i++) wf_big_negate(&other->total[i]);
    wf_decimal_merge(decimal, other, wf_parts_for(outline->operations), 0);
    return wf_check_remainder(wf_decimal_flaw(decimal, outline));
}

int wf_decimal_scale(wf_decimal *decimal, uint32_t operations) {
    int scale = 0;
    for (int i = 0; i < WF_TOTALS; i++) {
        wf_big_simplify(&decimal->total[i], 0);
        const int five = decimal->total[i].five, needed = i == WF_SUMS ? five : (five - 1) / 2;
        if (needed < scale) scale = needed;
    }
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!wf_keeps_extreme(operations, which)) continue;
        wf_big extreme;
        wf_element_to_big(&decimal->extreme[which], &extreme);
        wf_big_simplify(&extreme, 0);
        if (extreme.five < scale) scale = extreme.five;
    }
    return scale;
}
