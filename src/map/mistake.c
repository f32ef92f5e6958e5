#include "map/mistake.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/status.h"

/* The most that a message quotes of the text before a mistake, and of the mistake itself. */
enum { CONTEXT = 24, LONGEST_WORD = 24 };

static char printable(char letter) {
    if (letter >= '\t' && letter <= '\r') return ' ';
    return letter >= ' ' && letter <= '~' ? letter : '?';
}

/* Any byte outside ASCII is a mistake, so up to the first one, bytes are columns. */
wf_status wf_map_mistake(const char *text, const char *place, const char *format, ...) {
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

static const char *near_name(const wf_map_token *token) {
    char word[LONGEST_WORD + 1] = "";
    for (size_t i = 0; i < token->length && i < LONGEST_WORD; i++) {
        const char letter = token->start[i];
        word[i] = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
    }
    if (!strcmp(word, "x")) return "x";
    if (!strcmp(word, "y")) return "y";
    if (!strcmp(word, "sin")) return NULL; /* one slip from min, but surely meant */
    for (wf_map_op op = 0; op <= WF_MAP_WHERE; op++) {
        const char *name = wf_map_function_name(op);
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

wf_status wf_map_unexpected(const char *text, const wf_map_token *found, const char *expected) {
    const char *place = found->start;
    char word[LONGEST_WORD + sizeof "..."];
    const bool is_long = found->length > LONGEST_WORD;
    snprintf(word, sizeof word, "%.*s%s", is_long ? LONGEST_WORD : (int)found->length, place,
             is_long ? "..." : "");

    if (found->kind == WF_MAP_TOKEN_END)
        return wf_map_mistake(text, place, "expected %s, but the map ends", expected);
    if (printable(*place) != *place)
        return wf_map_mistake(text, place, "expected %s, but found the byte 0x%02x; maps are ASCII",
                              expected, (unsigned char)*place);
    if (found->kind == WF_MAP_TOKEN_BAD_NUMBER)
        return wf_map_mistake(text, place, "'%s' is not a decimal number, such as 2, 0.5 or 1e-3",
                              word);
    if (found->kind != WF_MAP_TOKEN_UNKNOWN_NAME)
        return wf_map_mistake(text, place, "expected %s, but found '%s'%s", expected, word,
                              found->kind == WF_MAP_TOKEN_STRAY ? advice_on_stray(*place) : "");
    const char *name = near_name(found);
    if (name)
        return wf_map_mistake(text, place, "unknown name '%s'; did you mean '%s'?", word, name);
    return wf_map_mistake(
        text, place, "unknown name '%s'; the names are x, y, p0 to p15, abs, sqrt, min, max, where",
        word);
}
