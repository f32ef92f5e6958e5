#include "map/token.h"

#include <fenv.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* Spelled out, because the classes of <ctype.h> depend on the locale. */
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* A symbol comes before any that is its prefix. */
static const struct {
    const char *text;
    wf_map_token_kind kind;
    wf_map_op op;
} symbols[] = {{"<=", WF_MAP_TOKEN_OPERATOR, WF_MAP_LESS_EQUAL},
               {">=", WF_MAP_TOKEN_OPERATOR, WF_MAP_GREATER_EQUAL},
               {"==", WF_MAP_TOKEN_OPERATOR, WF_MAP_EQUAL},
               {"!=", WF_MAP_TOKEN_OPERATOR, WF_MAP_NOT_EQUAL},
               {"<", WF_MAP_TOKEN_OPERATOR, WF_MAP_LESS},
               {">", WF_MAP_TOKEN_OPERATOR, WF_MAP_GREATER},
               {"+", WF_MAP_TOKEN_OPERATOR, WF_MAP_ADD},
               {"-", WF_MAP_TOKEN_OPERATOR, WF_MAP_SUBTRACT},
               {"**", WF_MAP_TOKEN_STRAY, 0},
               {"*", WF_MAP_TOKEN_OPERATOR, WF_MAP_MULTIPLY},
               {"/", WF_MAP_TOKEN_OPERATOR, WF_MAP_DIVIDE},
               {"(", WF_MAP_TOKEN_OPEN, 0},
               {")", WF_MAP_TOKEN_CLOSE, 0},
               {",", WF_MAP_TOKEN_COMMA, 0}};

const char *wf_map_function_name(wf_map_op op) {
    static const char *const names[] = {[WF_MAP_ABS] = "abs",
                                        [WF_MAP_SQRT] = "sqrt",
                                        [WF_MAP_MIN] = "min",
                                        [WF_MAP_MAX] = "max",
                                        [WF_MAP_WHERE] = "where"};
    return names[op];
}

static bool is_one_of(char letter, const char *set) {
    return letter && strchr(set, letter);
}

static bool spells(const wf_map_token *token, const char *word) {
    return word && strlen(word) == token->length && strncmp(token->start, word, token->length) == 0;
}

/* The C library rounds correctly, but by the caller's mode, which on x86-64 it reads from the x87
 * unit: os/float_mode.h would not do. */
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

static void read_number(wf_map_token *token) {
    const char *end = token->start + strspn(token->start, DIGITS);
    if (*end == '.') end += 1 + strspn(end + 1, DIGITS);
    bool is_whole = true;
    if (is_one_of(*end, "eE")) {
        end += 1 + is_one_of(end[1], "+-");
        is_whole = is_one_of(*end, DIGITS);
        end += strspn(end, DIGITS);
    }
    const size_t excess = strspn(end, LETTERS DIGITS ".");
    token->length = (size_t)(end - token->start) + excess;
    const bool is_good = is_whole && !excess && round_literal(token->start, &token->value);
    token->kind = is_good ? WF_MAP_TOKEN_VALUE : WF_MAP_TOKEN_BAD_NUMBER;
}

static void read_name(wf_map_token *token) {
    static const char *const scalars[WF_MAX_SCALARS] = {"p0",  "p1",  "p2",  "p3", "p4",  "p5",
                                                        "p6",  "p7",  "p8",  "p9", "p10", "p11",
                                                        "p12", "p13", "p14", "p15"};
    token->length = strspn(token->start, LETTERS DIGITS);
    token->kind = WF_MAP_TOKEN_VALUE;
    if (spells(token, "x") || spells(token, "y")) {
        token->value.kind = *token->start == 'x' ? WF_MAP_X : WF_MAP_Y;
        return;
    }
    token->value.kind = WF_MAP_SCALAR;
    for (; token->value.index < WF_MAX_SCALARS; token->value.index++)
        if (spells(token, scalars[token->value.index])) return;
    token->kind = WF_MAP_TOKEN_UNKNOWN_NAME;
    for (wf_map_op op = 0; op <= WF_MAP_WHERE; op++) {
        if (!spells(token, wf_map_function_name(op))) continue;
        token->kind = WF_MAP_TOKEN_FUNCTION;
        token->op = op;
    }
}

static void read_symbol(wf_map_token *token) {
    token->kind = WF_MAP_TOKEN_STRAY;
    token->length = 1;
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        const size_t length = strlen(symbols[i].text);
        if (strncmp(token->start, symbols[i].text, length) != 0) continue;
        token->kind = symbols[i].kind;
        token->op = symbols[i].op;
        token->length = length;
        return;
    }
}

wf_map_token wf_map_read_token(const char *text) {
    text += strspn(text, " \t\n\v\f\r");
    wf_map_token token = {.kind = WF_MAP_TOKEN_END, .start = text};
    if (is_one_of(text[*text == '.'], DIGITS))
        read_number(&token);
    else if (is_one_of(*text, LETTERS))
        read_name(&token);
    else if (*text)
        read_symbol(&token);
    return token;
}
