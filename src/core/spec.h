/* A wanted result, described by value. Kernels get one as an argument, so they need no list of
 * operations or types, and a new row in core/ops.h changes none of them. */
#ifndef WF_CORE_SPEC_H
#define WF_CORE_SPEC_H

#include "core/freestanding.h"

/* A moment is the sum of x^a * y^b over the elements. X(constant, a, b) */
#define WF_MOMENT_TABLE(X)                                                                         \
    X(WF_MOMENT_X, 1, 0)                                                                           \
    X(WF_MOMENT_XX, 2, 0)                                                                          \
    X(WF_MOMENT_XY, 1, 1)                                                                          \
    X(WF_MOMENT_Y, 0, 1)                                                                           \
    X(WF_MOMENT_YY, 0, 2)

#define WF_MOMENT_CONSTANT(constant, ...) constant,
typedef enum wf_moment { WF_MOMENT_TABLE(WF_MOMENT_CONSTANT) } wf_moment;
#define WF_MOMENT_SLOT(constant, ...) constant##_SLOT,
enum { WF_MOMENT_TABLE(WF_MOMENT_SLOT) WF_MOMENTS };

#define WF_POWER_OF_X(constant, a, b) | (a) << 2 * (constant)
#define WF_POWER_OF_Y(constant, a, b) | (b) << 2 * (constant)
#define WF_IF_SECOND_DEGREE(constant, a, b) | ((a) + (b) == 2) << (constant)
#define WF_IF_SQUARE(constant, a, b) | ((a) == 2 || (b) == 2) << (constant)

/* Each of these packs a column of the table into a word, since a kernel can't read a host's array.
 */
WF_INLINE int wf_power_of_x(wf_moment moment) {
    return (0 WF_MOMENT_TABLE(WF_POWER_OF_X)) >> 2 * moment & 3;
}

WF_INLINE int wf_power_of_y(wf_moment moment) {
    return (0 WF_MOMENT_TABLE(WF_POWER_OF_Y)) >> 2 * moment & 3;
}

/* 1 for a sum of elements; 2 for a sum of squares or products. */
WF_INLINE int wf_moment_degree(wf_moment moment) {
    return 1 + ((0 WF_MOMENT_TABLE(WF_IF_SECOND_DEGREE)) >> moment & 1);
}

WF_INLINE bool wf_is_square(wf_moment moment) {
    return (0 WF_MOMENT_TABLE(WF_IF_SQUARE)) >> moment & 1;
}

/* The parts of the data's exact state that a reduction fills in, besides the count: a bit for each
 * moment, and one for the extremes. */
enum {
    WF_PART_SUM = 1 << WF_MOMENT_X,
    WF_PART_SQUARES = 1 << WF_MOMENT_XX,
    WF_PART_DOT = 1 << WF_MOMENT_XY,
    WF_PART_EXTREMES = 1 << WF_MOMENTS,
    WF_PART_MOMENTS = WF_PART_EXTREMES - 1
};

enum { WF_LEAST, WF_GREATEST };

/* Code that tells kinds apart does so in a switch with no default, so that the compiler finds every
 * place that a new kind must reach. */
typedef enum wf_op_kind {
    WF_KIND_COUNT,
    WF_KIND_MOMENT,         /* the moment itself */
    WF_KIND_MEAN,           /* the moment over the count */
    WF_KIND_CENTRAL_MOMENT, /* the moment of the deviations from the mean, over count - ddof */
    WF_KIND_EXTREME,        /* the least or the greatest element */
    WF_KIND_INDEX           /* where that element first is */
} wf_op_kind;

/* An operation's whole meaning. */
typedef struct wf_formula {
    wf_op_kind kind;
    wf_moment moment; /* of the three kinds that have one */
    int32_t is_root;  /* the result is the square root of their value */
    int32_t which;    /* WF_LEAST or WF_GREATEST, for an extreme or an index */
} wf_formula;

/* A result type. */
typedef struct wf_format {
    int32_t bytes;
    int32_t precision; /* significant bits of a floating type; 0 for an integer type */
    int32_t is_signed;
} wf_format;

/* A result's bits, least significant word first; a format uses its first `bytes` bytes. */
enum { WF_RESULT_WORDS = 4 };
typedef struct wf_result_bits {
    uint64_t word[WF_RESULT_WORDS];
} wf_result_bits;

typedef struct wf_result_spec {
    wf_formula formula;
    wf_format format;
    int16_t op; /* only to name it in messages */
    int16_t has_if_empty;
    uint64_t ddof;
    wf_result_bits if_empty; /* the caller's extreme or index for a group with no elements */
} wf_result_spec;

WF_INLINE bool wf_is_ordering(wf_formula formula) {
    return formula.kind == WF_KIND_EXTREME || formula.kind == WF_KIND_INDEX;
}

/* Whether the result is floating even for integer data. */
WF_INLINE bool wf_is_fractional(wf_formula formula) {
    return formula.is_root || formula.kind == WF_KIND_MEAN ||
           formula.kind == WF_KIND_CENTRAL_MOMENT;
}

/* The parts that the formula reads. */
WF_INLINE uint32_t wf_formula_parts(wf_formula formula) {
    switch (formula.kind) {
    case WF_KIND_COUNT: break;
    case WF_KIND_MOMENT:
    case WF_KIND_MEAN: return 1u << formula.moment;
    case WF_KIND_CENTRAL_MOMENT:
        return 1u << formula.moment | (wf_power_of_x(formula.moment) ? 1u << WF_MOMENT_X : 0) |
               (wf_power_of_y(formula.moment) ? 1u << WF_MOMENT_Y : 0);
    case WF_KIND_EXTREME:
    case WF_KIND_INDEX: return WF_PART_EXTREMES;
    }
    return 0;
}

/* Values that have no place in a fixed-point sum are counted beside it. */
enum { WF_NAN, WF_POSITIVE_INFINITY, WF_NEGATIVE_INFINITY, WF_SPECIAL_KINDS };
enum { WF_NOT_SPECIAL = WF_SPECIAL_KINDS };

/* The special value that a formula over a moment gives, or WF_NOT_SPECIAL. `seen` has a bit for
 * each kind of special value among the elements or, for products of x and y, among those. */
WF_INLINE int wf_special_result(wf_formula formula, uint32_t seen, uint64_t count, uint64_t ddof) {
    if (formula.kind == WF_KIND_CENTRAL_MOMENT)
        return seen || count <= ddof ? (int)WF_NAN : (int)WF_NOT_SPECIAL;
    if (seen >> WF_NAN & 1 || (formula.kind == WF_KIND_MEAN && !count)) return WF_NAN;
    if (!seen) return WF_NOT_SPECIAL;
    if (wf_is_square(formula.moment) || !(seen >> WF_NEGATIVE_INFINITY & 1))
        return WF_POSITIVE_INFINITY;
    return seen >> WF_POSITIVE_INFINITY & 1 || formula.is_root ? WF_NAN : WF_NEGATIVE_INFINITY;
}

#endif
