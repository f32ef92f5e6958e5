#include "dialect.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A single character, or the name of one that is hard to type; else 0. */
static char parse_mark(const char *text) {
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0) return '\t';
    if (strcmp(text, "space") == 0) return ' ';
    return text[0] && text[1] ? '\0' : text[0];
}

bool set_separator(settings *chosen, const char *text) {
    const unsigned char mark = chosen->dialect.separator = parse_mark(text);
    return ispunct(mark) || isblank(mark);
}

bool set_header(settings *chosen, const char *text) {
    (void)text;
    chosen->dialect.header = WF_HEADER_PRESENT;
    return true;
}

bool set_no_header(settings *chosen, const char *text) {
    (void)text;
    chosen->dialect.header = WF_HEADER_ABSENT;
    return true;
}

bool set_decimal(settings *chosen, const char *text) {
    const char mark = chosen->dialect.decimal = parse_mark(text);
    return mark == '.' || mark == ',';
}

bool set_thousands(settings *chosen, const char *text) {
    const bool is_none = strcmp(text, "none") == 0;
    const char mark = chosen->dialect.thousands = is_none ? WF_NO_THOUSANDS : parse_mark(text);
    return is_none || (mark && strchr(",.'_ ", mark));
}

/* wf_csv_check_options judges the name. */
bool set_encoding(settings *chosen, const char *text) {
    chosen->dialect.encoding = text;
    return *text;
}

static bool parse_symbol(const char *text, const char *symbol, wf_symbol_rule *rule) {
    *rule = strcmp(text, "none") == 0 ? WF_SYMBOL_PLAIN : WF_SYMBOL_SPECIAL;
    return *rule == WF_SYMBOL_PLAIN || strcmp(text, symbol) == 0;
}

bool set_comment(settings *chosen, const char *text) {
    return parse_symbol(text, "#", &chosen->dialect.comments);
}

bool set_quote(settings *chosen, const char *text) {
    return parse_symbol(text, "\"", &chosen->dialect.quotes);
}

bool set_totals(settings *chosen, const char *text) {
    chosen->dialect.totals = strcmp(text, "skip") == 0 ? WF_TOTALS_SKIP : WF_TOTALS_COUNT;
    return chosen->dialect.totals == WF_TOTALS_SKIP || strcmp(text, "count") == 0;
}

/* A count past 64 bits saturates, which skips as much. */
bool set_skip_lines(settings *chosen, const char *text) {
    chosen->dialect.skip_lines = strtoull(text, NULL, 10);
    return wf_is_digits(text);
}

bool set_missing(settings *chosen, const char *text) {
    wf_strings_add(&chosen->missing, "%s", text);
    chosen->dialect.missing = chosen->missing.items;
    chosen->dialect.missing_count = chosen->missing.count;
    return !chosen->missing.failed;
}

bool set_skip_words(settings *chosen, const char *text) {
    (void)text;
    return chosen->dialect.skip_words = true;
}
