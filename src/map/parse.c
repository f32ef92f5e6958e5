/* Operator precedence parsing, with its stacks on the heap: no text can exhaust the thread's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "map/mistake.h"
#include "map/tree.h"

/* An operator or a bracket that waits for the rest of its operands. Plain parentheses are a call of
 * WF_MAP_COPY. */
typedef struct waiting {
    wf_map_op op;
    const char *bracket; /* NULL for an operator */
    int commas;
} waiting;

/* A token adds at most one entry to each array, so as many as the text has bytes are enough. */
typedef struct parser {
    const char *text;
    wf_map_token token;
    wf_map_tree tree;
    wf_map_value *values;
    waiting *waits;
    size_t value_count, wait_count, depth;
} parser;

static int precedence(wf_map_op op) {
    switch (op) {
    case WF_MAP_NEGATE: return 5;
    case WF_MAP_MULTIPLY:
    case WF_MAP_DIVIDE: return 4;
    case WF_MAP_ADD:
    case WF_MAP_SUBTRACT: return 3;
    case WF_MAP_EQUAL:
    case WF_MAP_NOT_EQUAL: return 1;
    default: return 2;
    }
}

static void advance(parser *p) {
    p->token = wf_map_read_token(p->token.start + p->token.length);
}

static waiting *innermost(const parser *p) {
    return p->wait_count ? &p->waits[p->wait_count - 1] : NULL;
}

/* Replaces the latest values with a node that has them as its operands. */
static void apply(parser *p, wf_map_op op) {
    wf_map_node node = {.op = op, .size = 1};
    for (int i = wf_map_arity(op); i-- > 0;) {
        node.operand[i] = p->values[--p->value_count];
        if (node.operand[i].kind == WF_MAP_RESULT)
            node.size += p->tree.node[node.operand[i].index].size;
    }
    p->values[p->value_count++] = (wf_map_value){.kind = WF_MAP_RESULT, .index = p->tree.count};
    p->tree.node[p->tree.count++] = node;
}

/* Back to the innermost bracket, or to an operator that binds less tightly. */
static void apply_operators(parser *p, int least_precedence) {
    for (const waiting *last; (last = innermost(p)); p->wait_count--) {
        if (last->bracket || precedence(last->op) < least_precedence) return;
        apply(p, last->op);
    }
}

static wf_status open_bracket(parser *p) {
    wf_map_op op = WF_MAP_COPY;
    if (p->token.kind == WF_MAP_TOKEN_FUNCTION) {
        op = p->token.op;
        advance(p);
        if (p->token.kind != WF_MAP_TOKEN_OPEN)
            return wf_map_unexpected(p->text, &p->token, "'(' after the function's name");
    }
    if (++p->depth > WF_MAX_MAP_NESTING)
        return wf_map_mistake(p->text, p->token.start, "parentheses nest more than %d deep",
                              WF_MAX_MAP_NESTING);
    p->waits[p->wait_count++] = (waiting){.op = op, .bracket = p->token.start};
    return WF_OK;
}

/* Two in a row cancel. */
static void negate(parser *p) {
    const waiting *last = innermost(p);
    if (last && last->op == WF_MAP_NEGATE)
        p->wait_count--;
    else
        p->waits[p->wait_count++] = (waiting){.op = WF_MAP_NEGATE};
}

/* Reads any minus signs and opening brackets, then one value. */
static wf_status read_operand(parser *p) {
    for (advance(p); p->token.kind != WF_MAP_TOKEN_VALUE; advance(p)) {
        wf_status status = WF_OK;
        if (p->token.kind == WF_MAP_TOKEN_OPERATOR && p->token.op == WF_MAP_SUBTRACT)
            negate(p);
        else if (p->token.kind == WF_MAP_TOKEN_OPEN || p->token.kind == WF_MAP_TOKEN_FUNCTION)
            status = open_bracket(p);
        else
            status = wf_map_unexpected(p->text, &p->token, "a number, a name or '('");
        if (status) return status;
    }
    p->values[p->value_count++] = p->token.value;
    return WF_OK;
}

/* What ends an operand of this bracket, or of none. */
static wf_map_token_kind delimiter(const waiting *bracket) {
    if (!bracket) return WF_MAP_TOKEN_END;
    return bracket->commas + 1 < wf_map_arity(bracket->op) ? WF_MAP_TOKEN_COMMA
                                                           : WF_MAP_TOKEN_CLOSE;
}

static wf_status wrong_delimiter(const parser *p, const waiting *bracket) {
    if (!bracket) return wf_map_unexpected(p->text, &p->token, "an operator or the end");
    char expected[80];
    const int arity = wf_map_arity(bracket->op);
    if (bracket->op == WF_MAP_COPY)
        snprintf(expected, sizeof expected, "an operator or ')' to close column %td",
                 bracket->bracket - p->text + 1);
    else
        snprintf(expected, sizeof expected, "an operator or '%c' (%s takes %d argument%s)",
                 delimiter(bracket) == WF_MAP_TOKEN_COMMA ? ',' : ')',
                 wf_map_function_name(bracket->op), arity, arity > 1 ? "s" : "");
    return wf_map_unexpected(p->text, &p->token, expected);
}

/* Reads any closing brackets, then an operator, a comma or the end. */
static wf_status read_joint(parser *p) {
    for (advance(p); p->token.kind != WF_MAP_TOKEN_OPERATOR; advance(p)) {
        apply_operators(p, 0);
        waiting *bracket = innermost(p);
        if (p->token.kind != delimiter(bracket)) return wrong_delimiter(p, bracket);
        if (!bracket) return WF_OK;
        if (p->token.kind == WF_MAP_TOKEN_COMMA) {
            bracket->commas++;
            return WF_OK;
        }
        if (bracket->op != WF_MAP_COPY) apply(p, bracket->op);
        p->wait_count--;
        p->depth--;
    }
    apply_operators(p, precedence(p->token.op));
    p->waits[p->wait_count++] = (waiting){.op = p->token.op};
    return WF_OK;
}

static wf_status read_expression(parser *p) {
    do {
        wf_status status = read_operand(p);
        if (!status) status = read_joint(p);
        if (status) return status;
    } while (p->token.kind != WF_MAP_TOKEN_END);
    if (p->tree.count == 0) apply(p, WF_MAP_COPY);
    return WF_OK;
}

wf_status wf_map_parse(const char *text, wf_map_tree *tree) {
    const size_t length = strnlen(text, WF_MAX_MAP_BYTES + 1);
    if (length > WF_MAX_MAP_BYTES)
        return wf_map_mistake(text, text + WF_MAX_MAP_BYTES, "a map may have at most %d bytes",
                              WF_MAX_MAP_BYTES);
    wf_map_node *nodes = calloc(length + 1, sizeof *nodes);
    wf_map_value *values = calloc(length + 1, sizeof *values);
    waiting *waits = calloc(length + 1, sizeof *waits);
    parser p = {
        .text = text, .token.start = text, .tree.node = nodes, .values = values, .waits = waits};
    const wf_status status = nodes && values && waits
                                 ? read_expression(&p)
                                 : wf_fail(WF_ERROR_MEMORY, "out of host memory");
    free(values);
    free(waits);
    if (status)
        free(nodes);
    else
        *tree = p.tree;
    return status;
}
