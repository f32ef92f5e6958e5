/* The tables of operations and types, and the questions that are answered from them. */
#include <stdio.h>
#include <string.h>

#include "core/ops.h"
#include "core/status.h"
#include "core/types.h"

/* ---- Operations ------------------------------------------------------------------------------ */

_Static_assert(WF_OP_END < 32, "a set of operations is a uint32_t, in the API and in saved states");

#define OP_ROW(constant, word, in_stats, text, ...)                                                \
    [constant] = {#word, text, {.kind = __VA_ARGS__}, in_stats},
const wf_op_row wf_ops[WF_OP_END] = {WF_OP_TABLE(OP_ROW)};

/* A switch, so that a constant with no row is an error: the build has -Werror=switch. */
#define CASE(constant, ...) case constant:
const char *wf_op_name(wf_op op) {
    switch ((enum wf_op_constant)op) { WF_OP_TABLE(CASE) return wf_ops[op].name; }
    return NULL;
}

wf_op wf_op_named(const char *name) {
    for (wf_op op = 1; op < WF_OP_END; op++)
        if (!strcmp(name, wf_ops[op].name)) return op;
    return WF_NO_OP;
}

static enum wf_result_kind result_kind(wf_formula formula) {
    switch (formula.kind) {
    case WF_KIND_COUNT: return WF_RESULT_COUNT;
    case WF_KIND_EXTREME: return WF_RESULT_ELEMENT;
    case WF_KIND_INDEX: return WF_RESULT_INDEX;
    case WF_KIND_MOMENT:
    case WF_KIND_MEAN:
    case WF_KIND_CENTRAL_MOMENT: break;
    }
    return wf_is_fractional(formula) ? WF_RESULT_FLOATING : WF_RESULT_SUM;
}

bool wf_is_whole(wf_op op, bool is_integer) {
    const enum wf_result_kind kind = result_kind(wf_ops[op].formula);
    return is_integer ? kind != WF_RESULT_FLOATING
                      : kind == WF_RESULT_COUNT || kind == WF_RESULT_INDEX;
}

wf_status wf_op_describe(wf_op op, wf_op_info *info) {
    const wf_status status = wf_check_sized(info, WF_END_OF(wf_op_info, is_in_stats), "wf_op_info");
    if (status) return status;
    if (!wf_is_op(op)) return wf_fail(WF_ERROR_ARGUMENT, "%d is not an operation", op);
    const wf_op_row *row = &wf_ops[op];
    wf_op_info ours = {.result = result_kind(row->formula),
                       .operands = 1 + wf_needs_y(WF_KEEP(op)),
                       .uses_ddof = row->formula.kind == WF_KIND_CENTRAL_MOMENT,
                       .is_in_stats = row->is_in_stats};
    snprintf(ours.name, sizeof ours.name, "%s", row->name);
    snprintf(ours.summary, sizeof ours.summary, "%s", row->summary);
    wf_write_sized(info, &ours, sizeof ours);
    return WF_OK;
}

/* ---- Sets of operations ---------------------------------------------------------------------- */

/* These run for each group of a shaped state. Each expands the table in line, which the compiler
 * folds to a few masks. */
#define FORMULA(...) ((wf_formula){.kind = __VA_ARGS__})
#define IF_KIND(constant, word, in_stats, text, ...)                                               \
    | (FORMULA(__VA_ARGS__).kind == kind ? WF_KEEP(constant) : 0)
#define IF_WHICH(constant, word, in_stats, text, ...)                                              \
    | (FORMULA(__VA_ARGS__).which == which ? WF_KEEP(constant) : 0)
#define PARTS(constant, word, in_stats, text, ...)                                                 \
    | (operations & WF_KEEP(constant) ? wf_formula_parts(FORMULA(__VA_ARGS__)) : 0)
#define IF_READS_Y(constant, a, b) | ((b) ? 1u << (constant) : 0)

uint32_t wf_ops_of_kind(wf_op_kind kind) {
    return 0 WF_OP_TABLE(IF_KIND);
}

static uint32_t ops_of_end(int which) {
    return 0 WF_OP_TABLE(IF_WHICH);
}

uint32_t wf_parts_for(uint32_t operations) {
    return 0 WF_OP_TABLE(PARTS);
}

bool wf_needs_y(uint32_t operations) {
    return wf_parts_for(operations) & (0 WF_MOMENT_TABLE(IF_READS_Y));
}

bool wf_needs_indices(uint32_t operations) {
    return operations & wf_ops_of_kind(WF_KIND_INDEX);
}

bool wf_keeps_index(uint32_t operations, int which) {
    return wf_needs_indices(operations & ops_of_end(which));
}

bool wf_keeps_extreme(uint32_t operations, int which) {
    return operations & ops_of_end(which) &
           (wf_ops_of_kind(WF_KIND_EXTREME) | wf_ops_of_kind(WF_KIND_INDEX));
}

/* ---- Types ----------------------------------------------------------------------------------- */

#define ELEMENT_ROW(constant, word, ...) [constant] = {#word, __VA_ARGS__, true},
#define OTHER_ROW(constant, word, ...) [constant] = {#word, __VA_ARGS__, false},
const wf_type_row wf_types[WF_TYPE_END] = {WF_ELEMENT_TYPES(ELEMENT_ROW) WF_OTHER_TYPES(OTHER_ROW)};

const char *wf_type_name(wf_type type) {
    switch ((enum wf_type_constant)type) {
        WF_ELEMENT_TYPES(CASE) WF_OTHER_TYPES(CASE) return wf_types[type].name;
    }
    return NULL;
}

uint32_t wf_type_size(wf_type type) {
    return wf_is_type(type) ? wf_types[type].bytes : 0;
}

wf_type wf_type_named(const char *name) {
    for (wf_type type = 1; type < WF_TYPE_END; type++)
        if (!strcmp(name, wf_types[type].name)) return type;
    return WF_NO_TYPE;
}

wf_type wf_next_element_type(wf_type type) {
    while (++type < WF_TYPE_END)
        if (wf_types[type].has_kernels) return type;
    return WF_NO_TYPE;
}

wf_type wf_type_of_kind(enum wf_type_kind kind, uint32_t bytes) {
    wf_type best = WF_NO_TYPE;
    for (wf_type type = 1; type < WF_TYPE_END; type++) {
        const wf_type_row *row = &wf_types[type];
        if (wf_type_is_element(wf_type_stored(type)) && row->kind == kind && row->bytes == bytes &&
            row->precision >= wf_types[best].precision)
            best = type;
    }
    return best;
}

wf_status wf_type_describe(wf_type type, wf_type_info *info) {
    const wf_status status =
        wf_check_sized(info, WF_END_OF(wf_type_info, is_result), "wf_type_info");
    if (status) return status;
    if (!wf_is_type(type)) return wf_fail(WF_ERROR_ARGUMENT, "%d is not a type", type);
    const wf_type_row *row = &wf_types[type];
    wf_type_info ours = {.kind = row->kind,
                         .bytes = row->bytes,
                         .precision = row->precision,
                         .exponent_bits = row->exponent_bits,
                         .is_element = wf_type_is_element(wf_type_stored(type)),
                         .is_result = row->kind != WF_TYPE_BOOLEAN};
    snprintf(ours.name, sizeof ours.name, "%s", row->name);
    wf_write_sized(info, &ours, sizeof ours);
    return WF_OK;
}
