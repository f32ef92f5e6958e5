/* Vectors of candidates for an extreme. Keys order as signed integers: first no element, then the
 * numbers from the worst to the best, with -0 below +0, and then NaN. */
#ifndef WF_CPU_LEADER_H
#define WF_CPU_LEADER_H

#include "cpu/lanes.h"
#include "cpu/vector_double_double.h"

typedef struct leader {
    vector_i64 key, position;
} leader;

static inline vector_i64 no_keys(void) {
    return (vector_i64){0} + INT64_MIN;
}

/* Doubles order as integers once the negative ones' magnitudes are inverted. This undoes itself. */
static inline vector_i64 in_order(vector_i64 bits) {
    return bits ^ ((bits < 0) & INT64_MAX);
}

static inline int64_t reversal(uint32_t keeps) {
    return keeps & WF_LANE_LEAST ? -1 : 0;
}

static inline vector_i64 key_of(uint32_t keeps, vector_f64 value) {
    const vector_f64 same = value;
    return wf_select_bits(value != same, ~no_keys(), in_order((vector_i64)value) ^ reversal(keeps));
}

/* No element gives a NaN. */
static inline vector_f64 value_of_key(uint32_t keeps, vector_i64 key) {
    return (vector_f64)in_order(key ^ reversal(keeps));
}

static inline leader leader_if(vector_i64 condition, leader a, leader b) {
    return (leader){wf_select_bits(condition, a.key, b.key),
                    wf_select_bits(condition, a.position, b.position)};
}

static inline leader better_leader(leader a, leader b) {
    return leader_if((a.key > b.key) | ((a.key == b.key) & (a.position < b.position)), a, b);
}

static inline leader load_leader(const wf_leaders *leaders, size_t lane) {
    return (leader){(vector_i64)vector_load(leaders->key + lane) ^ no_keys(),
                    (vector_i64)vector_load(leaders->position + lane)};
}

static inline void store_leader(leader best, wf_leaders *leaders, size_t lane) {
    vector_store(leaders->key + lane, (vector_u64)(best.key ^ no_keys()));
    vector_store(leaders->position + lane, (vector_u64)best.position);
}

#endif
