/* Parses a map's text into a tree, by the shunting-yard algorithm. Nothing recurses, and the stacks
 * are on the heap, so no text can exhaust the thread's own. */
#include <fenv.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/status.h"
#include "map/tree.h"

/* ---- Tokens ---------------------------------------------------------------------------------- */

typedef enum token_kind {
    TOKEN_END,
    TOKEN_VALUE,
    TOKEN_FUNCTION,
    TOKEN_OPERATOR, /* a minus is WF_MAP_SUBTRACT, wherever it stands */
    TOKEN_OPEN,
    TOKEN_CLOSE,
    TOKEN_COMMA,
    TOKEN_UNKNOWN_NAME,
    TOKEN_BAD_NUMBER,
    TOKEN_STRAY /* any other byte */
} token_kind;

typedef struct map_token {
    token_kind kind;
    const char *start;
    size_t length;
    wf_map_op op;       /* of a function or an operator */
    wf_map_value value; /* of a value */
} map_token;

/* Spelled out, because the classes of <ctype.h> depend on the locale. */
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

#define SYNTAX(constant, text, arity, precedence, ...) {text, precedence},
static const struct {
    const char *text;
    int precedence;
} syntax[] = {WF_MAP_OP_TABLE(SYNTAX)};

enum { OP_COUNT = sizeof syntax / sizeof *syntax };

/* NULL unless the operation is written as a function. */
static const char *function_name(wf_map_op op) {
    return syntax[op].precedence ? NULL : syntax[op].text;
}

static bool is_one_of(char letter, const char *set) {
    return letter && strchr(set, letter);
}

static bool spells(const map_token *token, const char *word) {
    return word && strlen(word) == token->length && strncmp(token->start, word, token->length) == 0;
}

/* Rounds a literal to both types. The C library rounds correctly, but in the caller's mode, which
 * on x86-64 it reads from the x87 unit. os/machine.h leaves that alone, so this uses fenv.h. */
static bool round_literal(const char *digits, wf_map_value *value) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return false;
    fenv_t saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    const float f32 = strtof_l(digits, NULL, plain);
    const double f64 = strtod_l(digits, NULL, plain);
    fesetenv(&saved);
    freelocale(plain);
    value->kind = WF_MAP_LITERAL;
    memcpy(&value->f32, &f32, sizeof f32);
    memcpy(&value->f64, &f64, sizeof f64);
    return true;
}

static void read_number(map_token *token) {
    const char *end = token->start + strspn(token->start, DIGITS);
    if (*end == '.') end += 1 + strspn(end + 1, DIGITS);
    bool is_complete = true;
    if (is_one_of(*end, "eE")) {
        end += 1 + is_one_of(end[1], "+-");
        is_complete = is_one_of(*end, DIGITS);
        end += strspn(end, DIGITS);
    }
    const size_t excess = strspn(end, LETTERS DIGITS ".");
    token->length = (size_t)(end - token->start) + excess;
    const bool is_good = is_complete && !excess && round_literal(token->start, &token->value);
    token->kind = is_good ? TOKEN_VALUE : TOKEN_BAD_NUMBER;
}

static void read_name(map_token *token) {
    static const char *const scalars[WF_MAX_SCALARS] = {"p0",  "p1",  "p2",  "p3", "p4",  "p5",
                                                        "p6",  "p7",  "p8",  "p9", "p10", "p11",
                                                        "p12", "p13", "p14", "p15"};
    token->length = strspn(token->start, LETTERS DIGITS);
    token->kind = TOKEN_VALUE;
    if (spells(token, "x") || spells(token, "y")) {
        token->value.kind = *token->start == 'x' ? WF_MAP_X : WF_MAP_Y;
        return;
    }
    token->value.kind = WF_MAP_SCALAR;
    for (; token->value.index < WF_MAX_SCALARS; token->value.index++)
        if (spells(token, scalars[token->value.index])) return;
    token->kind = TOKEN_UNKNOWN_NAME;
    for (int op = 0; op < OP_COUNT; op++) {
        if (!spells(token, function_name(op))) continue;
        token->kind = TOKEN_FUNCTION;
        token->op = op;
    }
}

/* Reads a bracket, a comma or the longest operator that matches. */
static void read_symbol(map_token *token) {
    const char first = *token->start;
    token->kind = first == '('   ? TOKEN_OPEN
                  : first == ')' ? TOKEN_CLOSE
                  : first == ',' ? TOKEN_COMMA
                                 : TOKEN_STRAY;
    /* Python's power is taken whole, so that the message can advise on it. */
    token->length = strncmp(token->start, "**", 2) == 0 ? 2 : 1;
    for (int op = 0; op < OP_COUNT; op++) {
        const char *symbol = syntax[op].text;
        const size_t length = symbol ? strlen(symbol) : 0;
        if (length < token->length || strncmp(token->start, symbol, length) != 0) continue;
        token->kind = TOKEN_OPERATOR;
        token->op = op;
        token->length = length;
    }
}

/* Reads the first token of `text`, past any white space. */
static map_token read_token(const char *text) {
    text += strspn(text, " \t\n\v\f\r");
    map_token token = {.kind = TOKEN_END, .start = text};
    if (is_one_of(text[*text == '.'], DIGITS))
        read_number(&token);
    else if (is_one_of(*text, LETTERS))
        read_name(&token);
    else if (*text)
        read_symbol(&token);
    return token;
}

/* ---- Syntax errors --------------------------------------------------------------------------- */

/* The most that a message quotes of the text before an error, and of the wrong token. */
enum { CONTEXT = 24, LONGEST_WORD = 24 };

static char printable(char letter) {
    if (letter >= '\t' && letter <= '\r') return ' ';
    return letter >= ' ' && letter <= '~' ? letter : '?';
}

/* Fails with a message that gives the column and quotes the text before it, in one line of
 * printable ASCII. Any byte outside ASCII is an error, so before the first, bytes are columns. */
__attribute__((format(printf, 3, 4))) static wf_status
syntax_error(const char *text, const char *place, const char *format, ...) {
    char cause[WF_MESSAGE_BYTES / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    if (place == text) return wf_fail(WF_ERROR_ARGUMENT, "bad map at column 1: %s", cause);
    const char *start = place - text > CONTEXT ? place - CONTEXT : text;
    char excerpt[CONTEXT + 1] = "";
    for (size_t i = 0; start + i < place; i++) excerpt[i] = printable(start[i]);
    return wf_fail(WF_ERROR_ARGUMENT, "bad map at column %td, after '%s%s': %s", place - text + 1,
                   start > text ? "..." : "", excerpt, cause);
}

/* Whether one letter inserted, dropped or changed, or two swapped, would make them the same. */
static bool is_one_slip_from(const char *a, const char *b) {
    for (; *a && *a == *b; a++) b++;
    if (!*a || !*b) return strlen(a) + strlen(b) <= 1;
    return !strcmp(a + 1, b) || !strcmp(a, b + 1) || !strcmp(a + 1, b + 1) ||
           (a[0] == b[1] && a[1] == b[0] && !strcmp(a + 2, b + 2));
}

/* The name that a misspelt one was meant to be, or NULL. */
static const char *near_name(const map_token *token) {
    char word[LONGEST_WORD + 1] = "";
    for (size_t i = 0; i < token->length && i < LONGEST_WORD; i++) {
        const char letter = token->start[i];
        word[i] = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
    }
    if (!strcmp(word, "x")) return "x";
    if (!strcmp(word, "y")) return "y";
    if (!strcmp(word, "sin")) return NULL; /* one slip from min, but surely meant */
    for (int op = 0; op < OP_COUNT; op++) {
        const char *name = function_name(op);
        if (name && (strstr(word, name) || is_one_slip_from(word, name))) return name;
    }
    return NULL;
}

static const char *advice_on_stray(char letter) {
    switch (letter) {
    case '^':
    case '*': return "; write a power as a product, such as x*x";
    case '=': return "; the comparisons are < <= > >= == !=";
    case '?': return "; write a choice as where(c, a, b)";
    case '&':
    case '|': return "; comparisons give 1 or 0, so join them with min or max";
    default: return "";
    }
}

/* Says what was expected and what was found, with advice if the token is a common slip. */
static wf_status unexpected(const char *text, const map_token *found, const char *expected) {
    const char *place = found->start;
    char word[LONGEST_WORD + sizeof "..."];
    const bool is_long = found->length > LONGEST_WORD;
    snprintf(word, sizeof word, "%.*s%s", is_long ? LONGEST_WORD : (int)found->length, place,
             is_long ? "..." : "");

    if (found->kind == TOKEN_END)
        return syntax_error(text, place, "expected %s, but the map ends", expected);
    if (printable(*place) != *place)
        return syntax_error(text, place, "expected %s, but found the byte 0x%02x; maps are ASCII",
                            expected, (unsigned char)*place);
    if (found->kind == TOKEN_BAD_NUMBER)
        return syntax_error(text, place, "'%s' is not a decimal number, such as 2, 0.5 or 1e-3",
                            word);
    if (found->kind != TOKEN_UNKNOWN_NAME)
        return syntax_error(text, place, "expected %s, but found '%s'%s", expected, word,
                            found->kind == TOKEN_STRAY ? advice_on_stray(*place) : "");
    const char *name = near_name(found);
    if (name) return syntax_error(text, place, "unknown name '%s'; did you mean '%s'?", word, name);
    char functions[128] = "";
    for (int op = 0; op < OP_COUNT; op++) {
        const size_t used = strlen(functions);
        if (function_name(op))
            snprintf(functions + used, sizeof functions - used, ", %s", function_name(op));
    }
    return syntax_error(text, place, "unknown name '%s'; the names are x, y, p0 to p15%s", word,
                        functions);
}

/* ---- Expressions ----------------------------------------------------------------------------- */

/* An operator or a bracket that operators for the rest of its operands. Plain parentheses are a
 * call of WF_MAP_COPY. */
typedef struct pending_op {
    wf_map_op op;
    const char *bracket; /* NULL for an operator */
    int commas;
} pending_op;

/* A token adds at most one entry to each array, so as many as the text has bytes are enough. */
typedef struct parser {
    const char *text;
    map_token token;
    wf_map_tree tree;
    wf_map_value *values;
    pending_op *operators;
    size_t value_count, operator_count, depth;
} parser;

static void advance(parser *p) {
    p->token = read_token(p->token.start + p->token.length);
}

static pending_op *innermost(const parser *p) {
    return p->operator_count ? &p->operators[p->operator_count - 1] : NULL;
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

/* Applies the stacked operators, back to the innermost bracket or to one of lower precedence. */
static void apply_operators(parser *p, int least_precedence) {
    for (const pending_op *last; (last = innermost(p)); p->operator_count--) {
        if (last->bracket || syntax[last->op].precedence < least_precedence) return;
        apply(p, last->op);
    }
}

static wf_status open_bracket(parser *p) {
    wf_map_op op = WF_MAP_COPY;
    if (p->token.kind == TOKEN_FUNCTION) {
        op = p->token.op;
        advance(p);
        if (p->token.kind != TOKEN_OPEN)
            return unexpected(p->text, &p->token, "'(' after the function's name");
    }
    if (++p->depth > WF_MAX_MAP_NESTING)
        return syntax_error(p->text, p->token.start, "parentheses nest more than %d deep",
                            WF_MAX_MAP_NESTING);
    p->operators[p->operator_count++] = (pending_op){.op = op, .bracket = p->token.start};
    return WF_OK;
}

/* Stacks a unary minus. Two in a row cancel. */
static void negate(parser *p) {
    const pending_op *last = innermost(p);
    if (last && last->op == WF_MAP_NEGATE)
        p->operator_count--;
    else
        p->operators[p->operator_count++] = (pending_op){.op = WF_MAP_NEGATE};
}

/* Reads any minus signs and opening brackets, then one value. */
static wf_status read_operand(parser *p) {
    for (advance(p); p->token.kind != TOKEN_VALUE; advance(p)) {
        wf_status status = WF_OK;
        if (p->token.kind == TOKEN_OPERATOR && p->token.op == WF_MAP_SUBTRACT)
            negate(p);
        else if (p->token.kind == TOKEN_OPEN || p->token.kind == TOKEN_FUNCTION)
            status = open_bracket(p);
        else
            status = unexpected(p->text, &p->token, "a number, a name or '('");
        if (status) return status;
    }
    p->values[p->value_count++] = p->token.value;
    return WF_OK;
}

/* The token that must end the current operand of this bracket, or with NULL, of the whole map. */
static token_kind delimiter(const pending_op *bracket) {
    if (!bracket) return TOKEN_END;
    return bracket->commas + 1 < wf_map_arity(bracket->op) ? TOKEN_COMMA : TOKEN_CLOSE;
}

static wf_status wrong_delimiter(const parser *p, const pending_op *bracket) {
    if (!bracket) return unexpected(p->text, &p->token, "an operator or the end");
    char expected[80];
    const int arity = wf_map_arity(bracket->op);
    if (bracket->op == WF_MAP_COPY)
        snprintf(expected, sizeof expected, "an operator or ')' to close column %td",
                 bracket->bracket - p->text + 1);
    else
        snprintf(expected, sizeof expected, "an operator or '%c' (%s takes %d argument%s)",
                 delimiter(bracket) == TOKEN_COMMA ? ',' : ')', function_name(bracket->op), arity,
                 arity > 1 ? "s" : "");
    return unexpected(p->text, &p->token, expected);
}

/* Reads any closing brackets, then an operator, a comma or the end. */
static wf_status read_after_operand(parser *p) {
    for (advance(p); p->token.kind != TOKEN_OPERATOR; advance(p)) {
        apply_operators(p, 0);
        pending_op *bracket = innermost(p);
        if (p->token.kind != delimiter(bracket)) return wrong_delimiter(p, bracket);
        if (!bracket) return WF_OK;
        if (p->token.kind == TOKEN_COMMA) {
            bracket->commas++;
            return WF_OK;
        }
        if (bracket->op != WF_MAP_COPY) apply(p, bracket->op);
        p->operator_count--;
        p->depth--;
    }
    apply_operators(p, syntax[p->token.op].precedence);
    p->operators[p->operator_count++] = (pending_op){.op = p->token.op};
    return WF_OK;
}

static wf_status read_expression(parser *p) {
    do {
        wf_status status = read_operand(p);
        if (!status) status = read_after_operand(p);
        if (status) return status;
    } while (p->token.kind != TOKEN_END);
    if (p->tree.count == 0) apply(p, WF_MAP_COPY);
    return WF_OK;
}

wf_status wf_map_parse(const char *text, wf_map_tree *tree) {
    const size_t length = strnlen(text, WF_MAX_MAP_BYTES + 1);
    if (length > WF_MAX_MAP_BYTES)
        return syntax_error(text, text + WF_MAX_MAP_BYTES, "a map may have at most %d bytes",
                            WF_MAX_MAP_BYTES);
    wf_map_node *nodes = calloc(length + 1, sizeof *nodes);
    wf_map_value *values = calloc(length + 1, sizeof *values);
    pending_op *operators = calloc(length + 1, sizeof *operators);
    parser p = {.text = text,
                .token.start = text,
                .tree.node = nodes,
                .values = values,
                .operators = operators};
    const wf_status status = nodes && values && operators
                                 ? read_expression(&p)
                                 : wf_fail(WF_ERROR_MEMORY, "out of host memory");
    free(values);
    free(operators);
    if (status)
        free(nodes);
    else
        *tree = p.tree;
    return status;
}
