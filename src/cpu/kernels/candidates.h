/* Candidates for the extremes of groups, one in each lane: an element's key, and its position.
 *
 * Keys order as signed integers: first no element, then the numbers from the worst to the best,
 * with -0 below +0, and then NaN. `which` is WF_LEAST or WF_GREATEST, and says what is best. */
#ifndef WF_CPU_KERNELS_CANDIDATES_H
#define WF_CPU_KERNELS_CANDIDATES_H

#include "cpu/kernels/kernels.h"
#include "cpu/simd/functions.h"
#include "exact/double_double.h"

typedef struct candidate {
    vector_i64 key, position;
} candidate;

static inline vector_i64 no_keys(void) {
    return (vector_i64){0} + INT64_MIN;
}

/* Doubles order as integers once the negative ones' magnitudes are inverted. This undoes itself. */
static inline vector_i64 in_order(vector_i64 bits) {
    return bits ^ ((bits < 0) & INT64_MAX);
}

static inline int64_t reversal(int which) {
    return which == WF_LEAST ? -1 : 0;
}

static inline vector_i64 key_of(int which, vector_f64 value) {
    const vector_f64 same = value;
    return wf_select_bits(value != same, ~no_keys(), in_order((vector_i64)value) ^ reversal(which));
}

/* No element gives a NaN. */
static inline vector_f64 value_of_key(int which, vector_i64 key) {
    return (vector_f64)in_order(key ^ reversal(which));
}

static inline candidate candidate_if(vector_i64 condition, candidate a, candidate b) {
    return (candidate){wf_select_bits(condition, a.key, b.key),
                       wf_select_bits(condition, a.position, b.position)};
}

static inline candidate better_candidate(candidate a, candidate b) {
    return candidate_if((a.key > b.key) | ((a.key == b.key) & (a.position < b.position)), a, b);
}

/* Stored keys have the sign flipped, so that zeroed memory means no element. */
static inline candidate load_candidate(const wf_candidates *stored, size_t slot) {
    return (candidate){(vector_i64)vector_load(stored->key + slot) ^ no_keys(),
                       (vector_i64)vector_load(stored->position + slot)};
}

static inline void store_candidate(candidate best, wf_candidates *stored, size_t slot) {
    vector_store(stored->key + slot, (vector_u64)(best.key ^ no_keys()));
    vector_store(stored->position + slot, (vector_u64)best.position);
}

#endif
