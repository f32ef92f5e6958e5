/* The cells of a column have few different exponents. Those of one *form* (exponent, kind and sign)
 * with magnitudes of one limb go to a *bin*, which needs only plain integer arithmetic, and is
 * checked and widened once a batch. */
#ifndef WF_STATE_BINS_H
#define WF_STATE_BINS_H

#include <stddef.h>
#include <string.h>

#include "state/element.h"

enum { WF_SLOT_BITS = 7, WF_SLOTS = 1 << WF_SLOT_BITS };

/* Fewer than 2^63 magnitudes below 2^64 overflow nothing here. */
typedef struct wf_bin {
    wf_u128 sum, products;
    uint64_t product_carries;
    uint64_t smallest, largest; /* of the magnitudes that may be the batch's extremes */
    uint64_t first;             /* a position no later than that of any of its numbers */
} wf_bin;

typedef struct wf_bins {
    int count;
    uint8_t opened[WF_SLOTS];
    uint64_t form[WF_SLOTS]; /* a free slot has one that belongs elsewhere, with no kind */
    wf_bin bin[WF_SLOTS];
} wf_bins;

_Static_assert(sizeof(wf_number) - offsetof(wf_number, exponent) == sizeof(uint64_t),
               "a form is one word");

static inline uint64_t wf_form_of(const wf_number *number) {
    uint64_t form;
    memcpy(&form, (const char *)number + offsetof(wf_number, exponent), sizeof form);
    return form;
}

static inline wf_number wf_zero_of_form(uint64_t form) {
    wf_number number = {0};
    memcpy((char *)&number + offsetof(wf_number, exponent), &form, sizeof form);
    return number;
}

/* 2 * exponent - kind - (exponent < 0) + 64 * negative, so 30 exponents in a row never collide. */
static inline uint64_t wf_slot_of(uint64_t form) {
    return form * ((UINT64_C(1) << 58) - (1 << 25) + (1 << 15)) >> (64 - WF_SLOT_BITS);
}

static inline void wf_bins_start(wf_bins *bins) {
    bins->count = 0;
    memset(bins->form, 0, sizeof bins->form);
    bins->form[0] = wf_form_of(&(wf_number){.exponent = 1});
}

/* The bin of a form that has been checked, or NULL if another form has its slot. */
static inline wf_bin *wf_bins_find(wf_bins *bins, uint64_t form, uint64_t position) {
    const uint64_t slot = wf_slot_of(form);
    if (bins->form[slot] == form) return &bins->bin[slot];
    if (wf_zero_of_form(bins->form[slot]).kind) return NULL;
    bins->form[slot] = form;
    bins->opened[bins->count++] = (uint8_t)slot;
    bins->bin[slot] = (wf_bin){.smallest = UINT64_MAX, .first = position};
    return &bins->bin[slot];
}

static inline void wf_bin_add_product(wf_bin *bin, wf_u128 product) {
    bin->product_carries += __builtin_add_overflow(bin->products, product, &bin->products);
}

static inline void wf_bin_cover(wf_bin *bin, uint64_t magnitude) {
    bin->smallest = magnitude < bin->smallest ? magnitude : bin->smallest;
    bin->largest = magnitude > bin->largest ? magnitude : bin->largest;
}

static inline void wf_bin_add(wf_bin *bin, uint64_t magnitude) {
    bin->sum += magnitude;
    wf_bin_add_product(bin, (wf_u128)magnitude * magnitude);
    wf_bin_cover(bin, magnitude);
}

/* These add x[position] and on, and return the position of the first that they leave. Each stops at
 * a form with no bin. The second is for a *run* of one exponent and kind, which it adds faster. */
uint64_t wf_bins_add(wf_bins *bins, const wf_number *x, uint64_t position, uint64_t end);
uint64_t wf_bins_add_run(wf_bins *bins, const wf_number *x, uint64_t position, uint64_t end);

#endif
