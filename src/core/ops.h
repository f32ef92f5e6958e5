/* The table of operations. Every layer reads it, and bindings do through wf_op_describe. */
#ifndef WF_CORE_OPS_H
#define WF_CORE_OPS_H

#include "core/types.h"

typedef struct wf_op_row {
    const char *name;
    const char *summary; /* for help texts */
    wf_formula formula;
    bool is_in_stats; /* `stats` reports it, on the command line and in Python */
} wf_op_row;

/* X(constant, name, whether it is in stats, summary, the fields of its formula...). A constant of
 * warpfold.h that has no row here doesn't compile. */
#define WF_OP_TABLE(X)                                                                             \
    X(WF_SUM, sum, true, "the sum", WF_KIND_MOMENT, WF_MOMENT_X)                                   \
    X(WF_COUNT, count, true, "the number of elements used", WF_KIND_COUNT)                         \
    X(WF_MEAN, mean, true, "the mean", WF_KIND_MEAN, WF_MOMENT_X)                                  \
    X(WF_VAR, var, true, "the variance", WF_KIND_CENTRAL_MOMENT, WF_MOMENT_XX)                     \
    X(WF_STD, std, true, "the standard deviation", WF_KIND_CENTRAL_MOMENT, WF_MOMENT_XX,           \
      .is_root = 1)                                                                                \
    X(WF_SUMSQ, sumsq, false, "the sum of the squares", WF_KIND_MOMENT, WF_MOMENT_XX)              \
    X(WF_NORM2, norm2, false, "the square root of the sum of the squares", WF_KIND_MOMENT,         \
      WF_MOMENT_XX, .is_root = 1)                                                                  \
    X(WF_DOT, dot, false, "the sum of the products of two arrays", WF_KIND_MOMENT, WF_MOMENT_XY)   \
    X(WF_MIN, min, true, "the least element", WF_KIND_EXTREME, .which = WF_LEAST)                  \
    X(WF_MAX, max, true, "the greatest element", WF_KIND_EXTREME, .which = WF_GREATEST)            \
    X(WF_ARGMIN, argmin, true, "the first index of the least element", WF_KIND_INDEX,              \
      .which = WF_LEAST)                                                                           \
    X(WF_ARGMAX, argmax, true, "the first index of the greatest element", WF_KIND_INDEX,           \
      .which = WF_GREATEST)

/* Operations are numbered from 1 to WF_OP_END - 1. */
#define WF_OP_SLOT(constant, ...) constant##_SLOT,
enum { WF_NO_OP, WF_OP_TABLE(WF_OP_SLOT) WF_OP_END };

extern const wf_op_row wf_ops[WF_OP_END];

static inline bool wf_is_op(wf_op op) {
    return op > WF_NO_OP && op < WF_OP_END;
}

/* 0 if no operation has that name. */
wf_op wf_op_named(const char *name);

/* Whether the result is an integer, given whether the data is all integers. */
bool wf_is_whole(wf_op op, bool is_integer);

/* The spec of an operation's result in a type, with no value for empty groups. */
static inline wf_result_spec wf_spec_for(wf_op op, wf_type type, uint64_t ddof) {
    const wf_result_spec spec = {
        wf_ops[op].formula, wf_format_of(type), (int16_t)op, 0, ddof, {{0}}};
    return spec;
}

/* ---- Sets of operations, as WF_KEEP makes them ----------------------------------------------- */

#define WF_ALL_OPS (WF_KEEP(WF_OP_END) - WF_KEEP(WF_NO_OP + 1))

/* The operations of one kind. */
uint32_t wf_ops_of_kind(wf_op_kind kind);
/* The parts that a set needs. */
uint32_t wf_parts_for(uint32_t operations);
/* Whether any reads y. */
bool wf_needs_y(uint32_t operations);
bool wf_needs_indices(uint32_t operations);
/* `which` is WF_LEAST or WF_GREATEST. An index needs its extreme. */
bool wf_keeps_index(uint32_t operations, int which);
bool wf_keeps_extreme(uint32_t operations, int which);

#endif
