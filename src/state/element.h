/* One number of wf_accumulator_add_numbers, or one element of an array, held exactly. */
#ifndef WF_STATE_ELEMENT_H
#define WF_STATE_ELEMENT_H

#include "exact/aggregate.h"
#include "exact/big.h"
#include "warpfold.h"

enum {
    /* Every element is a multiple of 2^-1074 * 5^-450, and below 10^488, which is below 2^1622. */
    WF_ELEMENT_LOW_TWO = -1074,
    WF_ELEMENT_LOW_FIVE = -WF_NUMBER_MAX_EXPONENT,
    WF_ELEMENT_CEILING = 1622
};

/* A wider wf_extreme. A finite one is magnitude * 2^two * 5^five; the others have those 0. */
typedef struct wf_element {
    wf_u128 magnitude;
    uint64_t index;
    int16_t two, five;
    int16_t kind, negative;
} wf_element;

/* Gives a missing number the kind WF_EXTREME_NONE. Fails if it breaks the rules of wf_number, and
 * then names it as name[position]. */
wf_status wf_element_of_number(const wf_number *number, char name, uint64_t position,
                               wf_element *element);
wf_element wf_element_of_extreme(const wf_extreme *extreme);

static inline void wf_element_to_big(const wf_element *element, wf_big *big) {
    wf_big_set(big, element->magnitude, element->two, element->five, element->negative);
}

/* 1, 0 or -1 as `other` beats, ties or loses to `kept` as WF_LEAST or WF_GREATEST, by the rules of
 * wf_extreme_merge, indices aside. */
int wf_element_lead(const wf_element *kept, const wf_element *other, int which);
/* As wf_extreme_merge. */
void wf_element_merge(wf_element *kept, const wf_element *other, int which);

/* The bits of the nearest f64, in any floating-point mode. */
uint64_t wf_element_round(const wf_element *element);

#endif
