/* The part of a state that an aggregate is too narrow for: the sums and extremes of decimal
 * numbers.
 *
 * The state keeps the counts, the positions and the flags for everything, and its aggregate goes on
 * taking arrays. The two are *gathered* only to be rounded, saved or subtracted. */
#ifndef WF_STATE_DECIMAL_H
#define WF_STATE_DECIMAL_H

#include "exact/finish.h"
#include "state/element.h"
#include "state/state.h"

enum { WF_SUMS, WF_PRODUCTS, WF_TOTALS };

typedef struct wf_decimal {
    wf_big total[WF_TOTALS]; /* of the finite terms; zero if it isn't kept */
    wf_element extreme[2];
} wf_decimal;

static inline bool wf_keeps_total(uint32_t parts, int which) {
    return parts & (which == WF_SUMS ? WF_PART_SUM : WF_PART_SQUARES | WF_PART_DOT);
}

/* A wf_decimal in as little memory as its value needs. Free it with free(). */
typedef struct wf_packed_decimal wf_packed_decimal;

/* NULL unpacks as the decimal of nothing. */
void wf_decimal_unpack(const wf_packed_decimal *packed, wf_decimal *decimal);
/* Makes room to pack it, and keeps what is there. */
wf_status wf_decimal_reserve(wf_packed_decimal **packed, const wf_decimal *decimal);
void wf_decimal_pack(wf_packed_decimal *packed, const wf_decimal *decimal);

wf_status wf_fail_for_decimal_on_gpu(void);

/* Merges the given parts, after adding `shift` to the other's indices. */
void wf_decimal_merge(wf_decimal *decimal, wf_decimal *other, uint32_t parts, uint64_t shift);

/* Moves the sums and the extremes of the state's aggregate into the decimal. That leaves an
 * *outline*: its digits are zero, and each finite extreme stands as 0 or 1 with its sign and index.
 */
void wf_decimal_gather(wf_decimal *decimal, wf_state *state);
/* The rest take a gathered decimal and its outline. */

/* As wf_finish. It overwrites both. */
int wf_decimal_finish(wf_decimal *decimal, wf_state *outline, wf_result_spec spec,
                      wf_result_bits *bits);
/* The most is 2^63 squares below 2^3244 each, with 996 digits, and 2176 more after the point. */
enum { WF_SPELLING_BYTES = 3200 };
/* Every digit of a count, an index, a sum, a sum of products or an extreme. A floating one has a
 * point, or is nan or inf. The spec asks for an f64. Returns WF_FINISHED or WF_FINISH_EMPTY. */
int wf_decimal_spell(wf_decimal *decimal, wf_state *outline, wf_result_spec spec,
                     char text[WF_SPELLING_BYTES]);

/* count * squares - sum^2, the numerator of a variance. */
void wf_decimal_spread(const wf_decimal *decimal, uint64_t count, wf_big *spread);

/* As wf_state_flaw. The numbers that pass can be merged and finished within WF_BIG_LIMBS. */
const char *wf_decimal_flaw(wf_decimal *decimal, const wf_state *outline);
/* As wf_state_subtract, but a failure leaves the first two undefined. */
wf_status wf_decimal_subtract(wf_decimal *decimal, wf_state *outline, wf_decimal *other,
                              const wf_state *other_outline);

/* The highest scale, up to 0, that leaves the saved numbers with no five in a denominator. */
int wf_decimal_scale(wf_decimal *decimal, uint32_t operations);

#endif
