/* The exact state of one reduction on the host: all that an accumulator with no shape knows.
 *
 * A state has a count, a list of moments and up to two extremes. It takes the aggregates that back
 * ends make of arrays, and decimal numbers too, so each moment is a big number with a power of two
 * and a power of five. Only the fields that the operations need, and only the limbs that are in
 * use, are ever read or written. A function that fails sets the message and changes nothing. */
#ifndef WF_STATE_STATE_H
#define WF_STATE_STATE_H

#include <stddef.h>

#include "core/ops.h"
#include "exact/aggregate.h"
#include "exact/big.h"

/* ---- Elements -------------------------------------------------------------------------------- */

enum {
    /* Every element is a multiple of 2^-1074 * 5^-450, and below 10^488, which is below 2^1622. */
    WF_ELEMENT_LOW_TWO = -1074,
    WF_ELEMENT_LOW_FIVE = -WF_NUMBER_MAX_EXPONENT,
    WF_ELEMENT_CEILING = 1622
};

/* A decimal number or an array's element, and where it was. A finite one is magnitude * 2^two *
 * 5^five, and the others have those 0. An array's has no fives, and a magnitude below 2^64. */
typedef struct wf_element {
    wf_u128 magnitude;
    uint64_t index;
    int16_t two, five;
    int16_t kind, negative; /* as in a wf_extreme */
} wf_element;

/* The place of a nonzero value's top bit, plus one. */
static inline int wf_bit_length(wf_u128 value) {
    const uint64_t high = (uint64_t)(value >> 64);
    return high ? 128 - wf_leading_zeros(high) : 64 - wf_leading_zeros((uint64_t)value);
}

static inline wf_element wf_element_of_extreme(const wf_extreme *extreme) {
    return (wf_element){.magnitude = extreme->significand,
                        .index = extreme->index,
                        .two = (int16_t)extreme->exponent,
                        .kind = extreme->kind,
                        .negative = extreme->negative};
}

/* For an array's element. */
static inline wf_extreme wf_extreme_of_element(const wf_element *element) {
    wf_extreme extreme = wf_finite_extreme(element->negative, (uint64_t)element->magnitude,
                                           element->two, element->index);
    extreme.kind = element->kind;
    return extreme;
}

static inline void wf_element_to_big(const wf_element *element, wf_big *big) {
    wf_big_set(big, element->magnitude, element->two, element->five, element->negative);
}

/* Gives a missing number the kind WF_EXTREME_NONE. Fails if the number breaks the rules of
 * wf_number, and then calls it name[position]. */
wf_status wf_element_of_number(const wf_number *number, char name, uint64_t position,
                               wf_element *element);

/* 1, 0 or -1 as `other` beats, ties with or loses to `kept` as WF_LEAST or WF_GREATEST, by the
 * rules of wf_extreme_merge, indices aside. */
int wf_element_lead(const wf_element *kept, const wf_element *other, int which);
/* As wf_extreme_merge. */
void wf_element_merge(wf_element *kept, const wf_element *other, int which);

/* The bits of the nearest f64, in any floating-point mode. */
uint64_t wf_element_round(const wf_element *element);

/* ---- Fields ---------------------------------------------------------------------------------- */

/* The fields that a state keeps besides its count are a set of bits: 1 << moment for each moment,
 * as in a set of parts, and then two for the extremes and two for their indices. */
enum {
    WF_FIELD_LEAST = 1 << WF_MOMENTS,
    WF_FIELD_ARGMIN = WF_FIELD_LEAST << 2,
    WF_FIELD_EXTREMES = 3 * WF_FIELD_LEAST,
    WF_FIELD_INDICES = 3 * WF_FIELD_ARGMIN
};

uint32_t wf_fields_for(uint32_t operations);

static inline bool wf_has_moment(uint32_t fields, wf_moment moment) {
    return fields >> moment & 1;
}

/* `which` is WF_LEAST or WF_GREATEST. */
static inline bool wf_has_extreme(uint32_t fields, int which) {
    return fields & WF_FIELD_LEAST << which;
}

static inline bool wf_has_index(uint32_t fields, int which) {
    return fields & WF_FIELD_ARGMIN << which;
}

/* The positions that a merged state takes up. Placements may overlap, but a state that is appended
 * loses its placement, and then needs a position for each element. */
static inline uint64_t wf_span_of(uint64_t positions, uint64_t count, bool is_placed) {
    return is_placed || positions > count ? positions : count;
}

/* NaNs and infinities are counted among the x, among the y, or among the products of the two. The
 * moments of the same variables share those counts. */
enum { WF_AMONG_X, WF_AMONG_Y, WF_AMONG_XY, WF_VARIABLE_SETS };

static inline int wf_variables_of(wf_moment moment) {
    return (wf_power_of_x(moment) > 0) + 2 * (wf_power_of_y(moment) > 0) - 1;
}

#define WF_IF_OF_VARIABLES(moment, a, b)                                                           \
    | (wf_variables_of(moment) == variables ? 1u << (moment) : 0)
static inline uint32_t wf_moments_of(int variables) {
    return 0 WF_MOMENT_TABLE(WF_IF_OF_VARIABLES);
}

/* Whether a moment is the first in the list with its variables. Wherever a state is laid out, their
 * special counts come just before that moment. */
static inline bool wf_owns_specials(uint32_t fields, wf_moment moment) {
    return !(fields & wf_moments_of(wf_variables_of(moment)) & ((1u << moment) - 1));
}

/* The special value that x, y or their product is, or WF_NOT_SPECIAL. */
static inline int wf_special_of(int variables, const wf_element *x, const wf_element *y) {
    const wf_element *a = variables == WF_AMONG_Y ? y : x, *b = variables == WF_AMONG_X ? x : y;
    if (a->kind == WF_EXTREME_FINITE && b->kind == WF_EXTREME_FINITE) return WF_NOT_SPECIAL;
    const wf_element *other = a->kind == WF_EXTREME_FINITE ? a : b;
    if (a->kind == WF_EXTREME_NAN || b->kind == WF_EXTREME_NAN ||
        (other->kind == WF_EXTREME_FINITE && !other->magnitude))
        return WF_NAN;
    const bool negative = variables == WF_AMONG_XY ? a->negative != b->negative : a->negative;
    return negative ? WF_NEGATIVE_INFINITY : WF_POSITIVE_INFINITY;
}

/* ---- States ---------------------------------------------------------------------------------- */

/* What a state is for and what it has seen. The outputs of a shaped state share one. */
typedef struct wf_state_header {
    uint32_t operations; /* always with WF_COUNT */
    uint32_t fields;
    bool is_floating; /* some of the data was not integers */
    bool is_placed;   /* its indices are global, so merging doesn't shift them */
    bool is_decimal;  /* it has taken numbers, so an aggregate may be unable to hold it */
} wf_state_header;

typedef struct wf_state {
    wf_state_header header;
    int64_t count;      /* of the elements used: NaNs too, unless they were skipped */
    uint64_t positions; /* the next array's first index: skipped elements count too */
    /* These two are zero where they aren't kept. */
    int64_t special[WF_VARIABLE_SETS][WF_SPECIAL_KINDS];
    wf_element extreme[2];
    /* Sums of the finite terms. One that isn't kept is undefined, and may be unallocated. */
    wf_big moment[WF_MOMENTS];
} wf_state;

/* The header of a state with no elements. Fails unless an accumulator can keep `operations`. */
wf_status wf_header_for(uint32_t operations, wf_state_header *header);

/* How many bytes of a wf_state those fields can touch. */
size_t wf_state_size(uint32_t fields);

/* Gives it that header, and no elements. */
void wf_state_start(wf_state *state, wf_state_header header);
void wf_state_copy(wf_state *to, const wf_state *from);

/* As the public functions of these names. */
typedef enum wf_combination {
    WF_COMBINE_MERGE,
    WF_COMBINE_APPEND,
    WF_COMBINE_SUBTRACT
} wf_combination;

/* `other` may be `state` itself. */
wf_status wf_state_combine(wf_state *state, const wf_state *other, wf_combination how);
/* Its first step: checks that the two can be combined so, and merges their flags. */
wf_status wf_header_combine(wf_state_header *header, const wf_state_header *other,
                            wf_combination how);
/* The failure of a merge whose count, or else whose positions, are too many. */
wf_status wf_fail_for_merge(bool is_count);
wf_status wf_fail_for_decimal_on_gpu(void);

/* Adds what one pass of a back end gave, whose digits need not be normalised. The pass had the
 * state's moments, and the counts fit. Indices are taken as they stand. */
void wf_state_add_aggregate(wf_state *state, const wf_aggregate *aggregate);
/* The reverse, for a state that is not decimal. The aggregate is normalised. */
void wf_state_to_aggregate(const wf_state *state, wf_aggregate *aggregate);

/* ---- Words, as wf_accumulator_export gives them ---- */

/* 0 if a state with those fields has none. */
uint32_t wf_word_count(uint32_t fields);
/* Fails unless those are the words of that many such states. */
wf_status wf_check_words(uint32_t fields, uint64_t outputs, const int64_t *words, uint64_t count);
/* These take words that have passed that check. Only a state that is not decimal can be exported.
 * Importing keeps the operations and the fields, and a failure leaves the rest undefined. */
void wf_state_export(const wf_state *state, int64_t *words);
wf_status wf_state_import(wf_state *state, const int64_t *words);

/* ---- Decimal numbers (numbers.c) ---- */

typedef struct wf_numbers {
    const wf_number *x, *y; /* y is there if a moment of the state needs it */
    uint64_t count;
    uint64_t origin, index_stride; /* their indices, which are below 2^63 */
    bool skip_nan;
} wf_numbers;

/* Adds them to all but the positions. Their count fits. A bad number leaves the state undefined. */
wf_status wf_state_add_numbers(wf_state *state, const wf_numbers *numbers);

/* ---- Validation (validate.c) ---- */

/* NULL if some data could have given the state; otherwise a phrase for what is impossible about it.
 * The states that pass can be merged and finished without overflowing a digit or a wf_big. */
const char *wf_state_validate(const wf_state *state);
extern const char wf_no_such_element[];

/* ---- Results (finish.c) ---- */

/* Rounds the result of a state that has the formula's fields, and writes it; or fails, and writes
 * nothing. `type` is the spec's, to name it. */
wf_status wf_state_result(const wf_state *state, const wf_result_spec *spec, wf_type type,
                          void *result);

/* The status and the message for an outcome of wf_finish. */
wf_status wf_outcome_status(int outcome, wf_op op, wf_type type);

/* count * (a moment of degree 2) - (the product of the sums of its two factors): the numerator of a
 * variance or a covariance. */
void wf_central_numerator(const wf_state *state, wf_moment moment, uint64_t count,
                          wf_big *numerator);

/* The most is 2^63 squares below 2^3244 each, with 996 digits, and 2176 more after the point. */
enum { WF_SPELLING_BYTES = 3200 };
/* Writes every digit of a count, an index, a moment or an extreme. A floating one has a point, or
 * is nan or inf. Returns WF_FINISHED or WF_FINISH_EMPTY. */
int wf_state_spell(const wf_state *state, wf_formula formula, char text[WF_SPELLING_BYTES]);

#endif
