/* Adding many short numbers with different exponents to a wide one. Aligning each with the total
 * would be slow, so they wait, and are then added by Horner's rule from the highest power down. */
#ifndef WF_STATE_TERMS_H
#define WF_STATE_TERMS_H

#include "state/element.h"

enum { WF_TERM_LIMBS = 4, WF_WAITING_TERMS = 128 };

/* As a wf_big, but it may have zeros on top. */
typedef struct wf_term {
    uint64_t limb[WF_TERM_LIMBS];
    int16_t two, five;
    bool negative;
} wf_term;

typedef struct wf_terms {
    wf_big *total;
    int count;
    wf_term term[WF_WAITING_TERMS];
} wf_terms;

/* Adds all that waits to the total. */
void wf_terms_flush(wf_terms *terms);

/* The place for one more. */
static inline wf_term *wf_terms_next(wf_terms *terms) {
    if (terms->count == WF_WAITING_TERMS) wf_terms_flush(terms);
    return &terms->term[terms->count++];
}

/* Of finite elements. */
wf_term wf_term_of_element(const wf_element *element);
wf_term wf_term_of_product(const wf_element *a, const wf_element *b);

#endif
