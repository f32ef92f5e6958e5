#include "state/terms.h"

#include <string.h>

void wf_terms_flush(wf_terms *terms) {
    /* Insertion is the quickest sort for the usual handful. */
    int order[WF_WAITING_TERMS];
    for (int i = 0; i < terms->count; i++) {
        const int key = (2 * WF_NUMBER_MAX_EXPONENT - terms->term[i].five) * WF_WAITING_TERMS + i;
        int at = i;
        for (; at && order[at - 1] > key; at--) order[at] = order[at - 1];
        order[at] = key;
    }
    wf_big sum, next;
    wf_big_clear(&sum);
    for (int i = 0; i < terms->count; i++) {
        const wf_term *term = &terms->term[order[i] % WF_WAITING_TERMS];
        next.count = WF_TERM_LIMBS;
        next.two = term->two;
        next.five = term->five;
        next.negative = term->negative;
        memcpy(next.limb, term->limb, sizeof term->limb);
        wf_big_trim(&next);
        wf_big_add(&sum, &next);
    }
    wf_big_add(terms->total, &sum);
    terms->count = 0;
}

wf_term wf_term_of_element(const wf_element *element) {
    return (wf_term){{(uint64_t)element->magnitude, (uint64_t)(element->magnitude >> 64)},
                     element->two,
                     element->five,
                     element->negative};
}

wf_term wf_term_of_product(const wf_element *a, const wf_element *b) {
    const wf_u128 a_low = (uint64_t)a->magnitude, a_high = a->magnitude >> 64;
    const wf_u128 b_low = (uint64_t)b->magnitude, b_high = b->magnitude >> 64;
    const wf_u128 low = a_low * b_low;
    /* A high limb is below 10^38 / 2^64, less than a third of 2^64, so this fits. */
    const wf_u128 middle = a_low * b_high + a_high * b_low + (low >> 64);
    const wf_u128 high = a_high * b_high + (middle >> 64);
    return (wf_term){{(uint64_t)low, (uint64_t)middle, (uint64_t)high, (uint64_t)(high >> 64)},
                     (int16_t)(a->two + b->two),
                     (int16_t)(a->five + b->five),
                     a->negative != b->negative};
}
